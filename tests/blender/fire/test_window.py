"""Bakes in a domain that is far larger than its smoke."""

import sys
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base import user_folders
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.cache import vdb
from procanim_addon.core.solvers.registry import KINDS
from support import warm_workers
from support.helpers import empty, frame_files


def sky(size, location):
    """Return smoke in a box, with cells of 10 cm."""
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = size
    return api.add("smoke", obj=bpy.context.object, resolution=10 * max(size))


def flare(frames):
    """Return a huge domain that a source crosses on a slant, at 4 cells a frame along each axis."""
    bpy.context.scene.frame_end = frames
    gas, source = sky((200,) * 3, (0, 0, 100)), empty(keys={1: (0, 0, 1), 51: (20, 20, 21)})
    source.empty_display_size = 0.25
    api.add_source(gas, source, smoke=5, color=(1, 0.5, 0))
    api.update(gas, volume_velocity=True)
    return gas


def test_a_trail_is_unbroken_and_its_voxels_keep_one_transform(shot):
    gas = flare(30)
    api.bake(gas)
    paths = (api.status(gas).folder / f"volume_{frame}.vdb" for frame in (1, 10, 30))
    places = [vdb.load().read(str(p), "density").transform.indexToWorld((3, 2, 1)) for p in paths]
    assert len(set(places)) == 1
    voxels = api.read_volume(gas, 30)
    layers = np.histogram(voxels["position"][:, 0], 10, (0.5, 10.5), weights=voxels["density"])[0]
    assert layers.min() > 0.8 * layers.max()
    assert np.abs(voxels["position"][:, 0] - voxels["position"][:, 1]).max() < 2
    thick = voxels["density"] > 0.5
    np.testing.assert_allclose(voxels["color"][thick] - (1, 0.5, 0), 0, atol=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="needs forked workers")
def test_a_bake_that_outgrows_the_memory_loses_nothing(shot, monkeypatch):
    gas = flare(24)
    api.bake(gas)
    unbroken = frame_files(gas)
    api.free(gas)
    with monkeypatch.context() as patch:
        patch.setenv("PROCANIM_TEST_MEMORY", "130000000")
        patch.setenv("PROCANIM_CHECKPOINT_SECONDS", "0")
        thrifty = Path(warm_workers.__file__).with_name("thrifty_worker.py")
        patch.setenv(warm_workers.PRELUDE, str(thrifty))
        with pytest.raises(api.ProcAnimError, match=r"smoke has spread .* 130 MB is free.* Resume"):
            api.bake(gas)
    assert len(api.read_volume(gas, 8)["density"])
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    api.bake(gas, resume=True)
    assert frame_files(gas) == unbroken


def test_particles_feel_a_small_plume_in_a_huge_domain(shot):
    bpy.context.scene.frame_end = 30
    gas, source = sky((200,) * 3, (0, 0, 100)), empty(location=(31, 17, 0.5))
    source.empty_display_size = 0.3
    api.add_source(gas, source, fuel=1)
    rises = []
    for x in (31, 35):
        ash = api.add("emitter", gas=gas, burst=20, rate=0, drag=5, gravity=(0, 0, 0))
        ash.location = x, 17, 1
        api.bake()
        rises.append(api.read_frame(ash, 30)["position"][:, 2].mean() - 1)
    assert rises[0] > 0.4
    assert abs(rises[1]) < 0.1


def test_an_older_preset_keeps_its_box_and_the_smoke_in_its_top(shot):
    path = user_folders.presets() / "explosion" / "older.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("format = 1\n[settings]\nresolution = 16\nparticle_count = 500\n")
    blast = api.add("explosion", preset="older")
    path.unlink()
    assert np.ptp([v.co for v in blast.data.vertices], axis=0) == pytest.approx([18, 16, 20.5])
    api.charges(blast)[0].location.z = 16

    def smoke():
        api.bake(blast, frames=(1, 8))
        return api.read_volume(blast, 8)["density"].sum()

    before = smoke()
    api.update(blast, dissolve=True)
    assert smoke() < 0.5 * before


def test_a_preview_of_a_large_domain_still_resolves_the_fireball(shot):
    blast = api.add("explosion", size=2, resolution=1800)
    blast.scale = 10, 10, 10  # 80 m.
    with sampler(blast) as sample:
        assert KINDS["explosion"].live_settings(sample.job(1, 2))["resolution"] == 240


def test_showing_a_sample_of_points_as_the_fire_is_noticed(shot):
    blast = api.add("explosion", show="points")
    assert "All Points" in " ".join(adapters.of(blast).notices(blast))
    api.update(blast, all_points=True)
    assert not adapters.of(blast).notices(blast)
