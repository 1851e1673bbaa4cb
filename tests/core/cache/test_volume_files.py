"""The volumes that we write, as OpenVDB itself reads them."""

import numpy as np
import pytest

from procanim_addon.blender.base import compat
from procanim_addon.core.base import files
from procanim_addon.core.cache import grids, vdb
from procanim_addon.core.cache.grids import Voxels
from procanim_addon.core.cache.voxel_rows import to_world_of

EYE = np.eye(4)
TURNED = np.array([[0, -0.2, 0, 1], [0.1, 0, 0, 2], [0, 0, 0.3, -3], [0, 0, 0, 1]])
SCALED = np.array([[0.1, 0, 0, 1], [0, 0.1, 0, 2], [0, 0, 0.1, -3], [0, 0, 0, 1]])


@pytest.fixture
def reread(scene, tmp_path):
    def reread(voxels):
        assert compat.has_openvdb()
        path = tmp_path / "volume.vdb"
        empty = Voxels(np.zeros((0, 0, 0), np.float32), (0, 0, 0), EYE)
        grids.write_volume(path, grids.Volume({"a": empty, "grid": voxels, "z": empty}))
        assert grids.is_whole_volume(path)
        assert [g.activeVoxelCount() for g in vdb.load().readAll(str(path))[0][::2]] == [0, 0]
        return vdb.load().read(str(path), "grid"), path.stat().st_size

    return reread


def dense(grid, first, shape):
    values = np.zeros(shape, np.float32)
    grid.copyToArray(values, first)
    return values


def smoke(shape, seed=0):
    """Return values of all sizes and both signs, with holes, and runs of all lengths."""
    random, count = np.random.default_rng(seed), np.prod(shape[:3])
    values = random.normal(size=(count, *shape[3:]))
    values *= 10.0 ** random.uniform(-8, 4, values.shape) * (random.random(values.shape) < 0.7)
    values = values.repeat(random.geometric(0.3, count), axis=0)[:count].reshape(shape)
    values[4:22, 2:20, 5:25] = 1.5
    values[25:34, :, :16] = 0
    return values.astype(np.float32)


@pytest.mark.parametrize(
    ("parts", "first", "to_world"),
    [((), (3, 0, 5), SCALED), ((), (-20, 4080, 110), TURNED), ((3,), (120, -7, 4090), TURNED)],
)
def test_openvdb_reads_the_nearest_half_floats(reread, parts, first, to_world):
    values = smoke((70, 45, 61, *parts))[1:-2, 1:, 3:]
    grid, _ = reread(Voxels(values, first, to_world))
    found = dense(grid, first, values.shape)
    assert (abs(found - values) <= abs(values.astype(np.float16) - values)).all()
    filled = (found != 0).reshape(*values.shape[:3], -1).any(axis=3)
    assert grid.activeVoxelCount() == filled.sum()
    assert grid.evalActiveVoxelBoundingBox() == (grid["file_bbox_min"], grid["file_bbox_max"])
    assert to_world_of(grid) == pytest.approx(to_world)
    assert grid.saveFloatAsHalf
    if parts:
        assert grid.vectorType == vdb.load().VectorType.CONTRAVARIANT_RELATIVE
    else:
        assert grid.gridClass == vdb.load().GridClass.FOG_VOLUME


def test_leaves_of_every_size_that_are_one_run(reread):
    values = (np.arange(512) <= np.arange(512)[:, None]).astype(np.float32).reshape(-1, 8, 8)
    grid, _ = reread(Voxels(values, (0, 0, 0), EYE))
    assert np.array_equal(dense(grid, (0, 0, 0), values.shape), values)


def test_rounding_keeps_three_bits_in_about_half_the_bytes(reread):
    values = np.geomspace(0.01, 6e4, 64_000, dtype=np.float32)
    values = np.random.default_rng(0).permutation(values).reshape(40, 40, 40)
    grid, size = reread(Voxels(values, (0, 0, 0), EYE, rounded=True))
    stored = dense(grid, (0, 0, 0), values.shape)
    assert np.abs(stored / values - 1).max() < 1 / 9 + 1e-6
    assert np.mean(stored / values) == pytest.approx(1, abs=0.005)
    assert not (stored.astype(np.float16).view(np.uint16) & 255).any()
    assert size < 0.7 * reread(Voxels(values, (0, 0, 0), EYE))[1]


def test_only_the_boxes_are_written_and_later_pieces_lie_on_top(reread):
    under = Voxels(np.full((9, 9, 9), 2, np.float32).T, (0, 0, 0), EYE)
    boxes = np.array([[(0, 0, 0), (3, 4, 5)], [(2, 2, 2), (6, 6, 6)], [(1, 1, 1), (1, 1, 1)]])
    top = Voxels(np.ones((7, 7, 7), np.float32), (5, 5, 5), EYE, boxes, (under,))
    wanted = np.zeros((12, 12, 12))
    wanted[:9, :9, :9], wanted[5:8, 5:9, 5:10], wanted[7:11, 7:11, 7:11] = 2, 1, 1
    assert np.array_equal(dense(reread(top)[0], (0, 0, 0), wanted.shape), wanted)


def test_a_full_disk_leaves_no_volume(tmp_path):
    resource = pytest.importorskip("resource")
    values = np.random.default_rng(0).random((20, 20, 20), np.float32)
    parts = {"density": values, "flame": values[:0], "velocity": np.stack([values] * 3, -1)}
    volume = grids.Volume({n: Voxels(v, (0, 0, 0), EYE) for n, v in parts.items()})
    path = tmp_path / "volume.vdb"
    grids.write_volume(path, volume)
    size, limits = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.unlink()
    for room in (*range(140), *range(140, size, size // 20), size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match="Errno") as caught:
                grids.write_volume(path, volume)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert caught.value.errno in files.NO_SPACE
        assert not list(tmp_path.glob("volume*"))
