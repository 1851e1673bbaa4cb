"""A volume that OpenVDB cut short is never taken for whole."""

import importlib

import numpy as np
import pytest

from procanim_addon.blender.base import compat
from procanim_addon.core.base import files
from procanim_addon.core.cache import grids, vdb

resource = pytest.importorskip("resource")


def test_a_disk_that_is_full_only_while_openvdb_writes(scene, tmp_path, monkeypatch):
    assert compat.has_openvdb()
    values = np.random.default_rng(0).random((20, 20, 20), np.float32)
    parts = {"density": values, "flame": values[:0], "velocity": np.stack([values] * 3, -1)}
    volume = grids.Volume({n: grids.Voxels(v, (0, 0, 0), np.eye(4)) for n, v in parts.items()})
    path = tmp_path / "volume.vdb"
    grids.write_volume(path, volume)
    assert grids.is_whole_volume(path)
    size = path.stat().st_size - len(grids._END)
    path.unlink()

    openvdb = importlib.import_module(vdb.module_name())
    write, limits = openvdb.write, resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_in_little_room(*args):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            write(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(openvdb, "write", write_in_little_room)
    for room in (*range(140), *range(140, size, size // 20), size - 1):  # noqa: B007
        with pytest.raises(OSError, match="Errno") as caught:
            grids.write_volume(path, volume)
        assert caught.value.errno in files.NO_SPACE
        assert not list(tmp_path.glob("volume*"))
