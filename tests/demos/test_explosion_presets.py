"""The explosion presets: that each does what it says, in view, even at a tiny resolution."""

from typing import NamedTuple

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.solvers.explosion import columns
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import local
from support.helpers import go_to

CURSOR = np.array((300, -200, 50))
ALIGHT = 1300  # Kelvin.


class Positions(NamedTuple):
    """Of a frame's particles, from the cursor."""

    all: np.ndarray
    fire: np.ndarray
    soot: np.ndarray


@pytest.fixture(autouse=True)
def _away_from_the_origin(scene):
    scene.cursor.location = CURSOR


def demo(name, resolution=32, particle_count=3000):
    return api.add_demo(name, resolution=resolution, particle_count=particle_count, volume=False)


def run(obj, frames):
    """Return `Positions` by frame, from the solver with no worker."""
    found = {}
    with sampler(obj) as sample:
        job = sample.job(1, max(frames))
        chunk = sample.chunk(job, 0)
        solver = KINDS["explosion"].solver(job, chunk)
        for frame in range(job.first_frame, max(frames)):
            if job.chunk_index(frame) != chunk.index:
                chunk = sample.chunk(job, job.chunk_index(frame))
            solver.advance(frame, chunk)
            if frame + 1 in frames:
                rows = solver.outputs()["points"]
                positions = np.column_stack([rows[axis] for axis in "xyz"]) - CURSOR
                hot = rows["temperature"] > ALIGHT
                cold_soot = ~hot & (rows["kind"] == columns.SOOT)
                found[frame + 1] = Positions(positions, positions[hot], positions[cold_soot])
    go_to(1)
    return found


def share_in_view(positions, frame):
    go_to(frame)
    scene, some = bpy.context.scene, positions[:: len(positions) // 100 + 1] + CURSOR
    seen = np.array(
        [world_to_camera_view(scene, scene.camera, Vector(position)) for position in some]
    )
    return np.all((seen > 0) & (seen < (1, 1, np.inf)), axis=1).mean()


def test_a_fireball_turns_to_rising_soot_and_lights_the_ground_meanwhile(scene):
    obj, last = demo("fireball", resolution=48), scene.frame_end
    found = run(obj, (8, last))
    (_, fire, early_soot), (_, embers, soot) = found[8], found[last]
    assert len(fire) > 5 * len(early_soot)
    assert len(soot) > 5 * len(embers)
    assert soot[:, 2].mean() > fire[:, 2].mean() + api.settings(obj)["size"]
    lamp = scene.objects["Firelight"]
    assert share_in_view(fire, 8) == 1
    assert lamp.data.energy > 1000
    assert np.linalg.norm(lamp.matrix_world.translation - Vector(CURSOR + fire.mean(axis=0))) < 4
    assert share_in_view(soot, last) > 0.95
    assert lamp.data.energy == 0


def test_a_ground_blast_goes_round_its_tank_and_over_its_wall(scene):
    positions = run(demo("ground_blast", 40), (24,))[24].all
    assert share_in_view(positions, 24) > 0.95
    tank, wall = (scene.objects[f"Ground Blast {name}"] for name in ("Tank", "Wall"))
    x, y, z = local(np.array(tank.matrix_world), positions + CURSOR).T / np.c_[tank.dimensions / 2]
    beside = np.abs(z) < 0.95
    assert np.hypot(x, y)[beside].min() > 0.95
    for across in (y - x, x - y):  # The charge lies toward +X and +Y.
        assert (beside & (across > 1.4) & (np.abs(x + y) < 1)).any()
    x, y, z = local(np.array(wall.matrix_world), positions + CURSOR).T / np.c_[wall.dimensions / 2]
    beyond = z[(np.abs(x) < 0.7) & (y < 0)]
    assert (beyond > 1).sum() > 10 + 3 * (beyond < 0.5).sum()


def test_heat_alone_sets_off_the_chains_drums_in_turn_and_the_tank_keeps_its_time():
    obj = demo("chain_reaction", 56)
    charges = sorted(api.charges(obj), key=lambda charge: charge.location.x)
    settings = list(map(api.charge_settings, charges))
    assert [each["trigger"] for each in settings] == ["time", *["heat"] * 5, "time"]
    found, burst = run(obj, range(2, 45)), []
    for charge in charges:
        position = np.array(charge.matrix_world.translation) - CURSOR
        reach = charge.dimensions.z / 2
        held = [(np.linalg.norm(f.all - position, axis=1) < reach).sum() for f in found.values()]
        burst.append(2 + np.flatnonzero(np.array(held) < held[0] / 2)[0])
    assert (np.diff(burst) > 0).all()
    assert burst[-1] == pytest.approx(2.5 + 24 * settings[-1]["time"], abs=1.5)
    assert share_in_view(found[44].all, 44) > 0.95


def test_the_flamethrower_reaches_far_sweeps_and_pauses(scene):
    obj = demo("flamethrower", 40)
    found, (jet,) = run(obj, (12, 36, 62)), api.charges(obj)
    mouth = np.array(jet.matrix_world.translation) - CURSOR
    early, late, paused = (found[frame].all - mouth for frame in found)
    assert np.percentile(found[36].fire[:, 0] - mouth[0], 90) > 4
    assert early[early[:, 0] < 3, 1].mean() > 0.05 > -0.05 > late[late[:, 0] < 3, 1].mean()
    assert (paused[:, 0] < 1.5).sum() < (late[:, 0] < 1.5).sum() / 4
    assert share_in_view(found[36].fire, 36) > 0.95
    assert scene.objects["Flamethrower Nozzle"].parent == jet


def test_the_plume_stands_from_the_first_frame_and_leans_downwind():
    _, fire, soot = run(demo("smoke_plume", particle_count=1000), (1,))[1]
    assert len(soot) > len(fire) > 100
    downwind, _, up = soot.mean(axis=0) - fire.mean(axis=0)
    assert min(downwind, up) > 3
    assert share_in_view(fire, 1) > 0.95


def test_the_drums_shrink_into_the_artists_box():
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 0))
    obj = api.add("explosion", obj="Cube", preset="chain_reaction")
    go_to(1)
    for charge in api.charges(obj):
        corners = [charge.matrix_world @ Vector(corner) for corner in charge.bound_box]
        assert np.abs(corners).max() < 1.001
