"""A moving window with all that can act in it at once."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import empty, poly_line

FRAMES = 14
CASES = {
    "markers": ("smoke", {"markers": 2000, "upres": 2}),
    "trails": ("smoke", {}),
    "particles": ("explosion", {"particle_count": 2000, "breakup": 1, "streamers": 4}),
    "grid": ("explosion", {"particle_count": 0}),
}


def build(kind, settings, unit=1.0):
    """Return a gas with a fast coloured source, a sink, a field, a guide and a collider."""
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.frame_end = unit, FRAMES

    def at(*metres):
        return np.divide(metres, unit).tolist()

    bpy.ops.mesh.primitive_cube_add(size=40 / unit, location=at(0, 0, 20))
    box = bpy.context.object
    guide = poly_line("Guide", [at(0, 0, 0.5), at(3, 0, 1), at(6, 0, 3)])
    gas = api.add(kind, obj=box, resolution=200, guide=guide, volume_velocity=True, **settings)
    if kind == "explosion":
        api.update(gas, size=1.5, dust=1, debris=4)
        api.add_charge(gas, location=at(0, 1, 0.3))
    source, sink = empty(keys={1: at(0, 0, 1), FRAMES: at(14, 0, 2)}), empty(location=at(1, 0, 1))
    source.empty_display_size = sink.empty_display_size = 0.3 / unit
    api.add_source(gas, source, smoke=20, fuel=1, color=(1, 0.5, 0))
    api.add_source(gas, sink, sink=1)
    bpy.ops.object.effector_add(type="VORTEX", location=at(2, 0, 1))
    bpy.ops.mesh.primitive_cube_add(size=0.6 / unit, location=at(4, 0, 1.9))
    api.add_collider(bpy.context.object)
    return gas


@pytest.mark.parametrize("case", CASES)
def test_a_checkpoint_holds_it_all(shot, case):
    kind, settings = CASES[case]
    with sampler(build(kind, settings)) as sample:
        job = sample.job(1, FRAMES)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]

    def run(solver, start, stop):
        for frame in range(start, stop):
            solver.advance(frame, chunks[job.chunk_index(frame)])
        return solver

    whole, resumed, later = (KINDS[kind].solver(job, chunks[0]) for _ in range(3))
    resumed.restore(run(whole, 1, 4).state())
    later.restore(run(resumed, 4, 12).state())
    first, second = run(whole, 4, FRAMES).state(), run(later, 12, FRAMES).state()
    assert whole.gas.domain.cells < whole.gas.domain.whole.cells / 8
    assert bool(whole.clouds.pieces) == (case in ("trails", "markers"))
    assert first.keys() == second.keys()
    for name, array in first.items():
        assert array.tobytes() == second[name].tobytes(), name


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", CASES)
def test_unit_scale_makes_no_difference(shot, case):
    found = []
    for unit in (1, 0.01):
        for obj in list(bpy.data.objects):
            bpy.data.objects.remove(obj)
        gas = build(*CASES[case], unit)
        api.bake(gas)
        voxels = api.read_volume(gas, FRAMES)
        area = voxels["density"].sum() * (voxels["voxel_size"] * unit) ** 3
        found.append([area, *np.average(voxels["position"] * unit, 0, voxels["density"])])
    np.testing.assert_allclose(*found, rtol=0.1, atol=0.1)
