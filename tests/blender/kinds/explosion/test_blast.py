"""An explosion's shock in Blender: on other simulations, in old files, and on rigid bodies."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.pipeline import blast_fields
from procanim_addon.core.cache.bake_folder import Bake
from support.helpers import frame_files, go_to, reopen, save


def blast(**settings):
    """Return a small explosion, which goes off at (0, 0, 1) between frames 3 and 4."""
    small = {"resolution": 12, "particle_count": 300, "volume": False}
    obj = api.add("explosion", name="Blast", **small | settings)
    for charge in api.charges(obj):
        api.remove_charge(charge)
    api.add_charge(obj, location=(0, 0, 1), time=0.1)
    return obj


def air(distance):
    return 24 / (1 + (distance / 1.5) ** 2) ** 0.75


def mote(gas, x):
    still = {"velocity": (0, 0, 0), "gravity": (0, 0, 0), "mass": 1e-6}
    obj = api.add("emitter", name="Mote", gas=gas, rate=0, burst=1, **still)
    obj.location = x, 0, 1
    return obj


def speed(obj):
    return api.read_frame(obj, 12)["velocity"][0, 0]


def box(location, mass=1.0, size=0.5):
    bpy.ops.mesh.primitive_cube_add(size=size, location=location)
    bpy.ops.rigidbody.object_add()
    body = bpy.context.object.rigid_body
    body.mass, body.linear_damping = mass, 0
    return bpy.context.object


def paths(*objects):
    """Return their positions on frames 1 to 12, as (objects, frames, 3)."""
    found = []
    for frame in range(1, 13):
        go_to(frame)
        found.append([obj.matrix_world.translation[:] for obj in objects])
    return np.swapaxes(found, 0, 1)


def speeds(*objects):
    return np.linalg.norm(np.diff(paths(*objects), axis=1)[:, -1], axis=1) * 24


class TestSimulations:
    def test_it_reaches_beyond_the_domain_and_a_wall_stops_it(self, scene):
        gas = blast()
        near, far, hidden = (mote(gas, x) for x in (8, 30, -8))
        bpy.ops.mesh.primitive_cube_add(location=(-6, 0, 1), scale=(0.1, 3, 3))
        api.add_collider(bpy.context.object)
        api.bake()
        assert [*map(speed, (near, far, hidden))] == pytest.approx([air(8), air(30), 0], abs=1e-2)

    def test_an_older_explosion_has_none_even_when_it_is_baked_again(self, shot):
        gas = blast(shock=0)
        gas.procanim.explosion.property_unset("shock")
        mote(gas, 8)
        api.bake()
        save()
        reopen(shot)
        gas, reader = bpy.data.objects["Blast"], bpy.data.objects["Mote"]
        assert [api.status(obj).state for obj in (gas, reader)] == ["baked"] * 2
        before = frame_files(reader)
        api.free()
        api.bake()
        assert (frame_files(reader), speed(reader)) == (before, 0)
        api.update(gas, shock=1)
        assert api.status(reader).state == "out of date"

    def test_filling_in_a_lost_frame_keeps_later_shocks(self, scene):
        gas = blast()
        api.bake(gas)
        bake = Bake(api.status(gas).folder)
        shocks = bake.manifest().outputs["wind"]["shocks"]
        bake.frame_path("wind", 2).unlink()
        api.bake(gas, resume=True)
        assert api.status(gas).folder == bake.folder
        assert bake.manifest().outputs["wind"]["shocks"] == shocks


class TestRigidBodies:
    @pytest.mark.parametrize(("fps", "substeps"), [(24, 10), (50, 3)])
    def test_they_fly_outward_as_it_goes_off_and_the_nearer_faster(self, scene, fps, substeps):
        scene.use_gravity, scene.render.fps = False, fps
        gas, starts = blast(), np.array([(2, 0, 1), (0, 4, 1), (-8, 0, 1), (0, -4, 1)])
        bodies = [box(at, mass) for at, mass in zip(starts, (50, 50, 50, 500), strict=True)]
        scene.rigidbody_world.substeps_per_frame = substeps
        api.bake(gas)
        assert not np.ptp(paths(*bodies), axis=1).any()
        assert bpy.ops.procanim.add_blast_fields() == {"FINISHED"}
        found, last_still = paths(*bodies), int(0.1 * fps)
        assert not np.ptp(found[:, : last_still + 1], axis=1).any()
        assert (found[:, last_still + 1] != starts).any(axis=1).all()
        distances, load = np.array([2, 4, 8, 4]), 300 * 0.5**2
        expected = air(distances) * load / (load + np.array([50, 50, 50, 500]))
        velocities = (found[:, -1] - found[:, -2]) * fps
        outward = (starts - (0, 0, 1)) / distances[:, None]
        np.testing.assert_allclose(velocities / expected[:, None], outward, atol=0.01)

    def test_a_wall_shelters_and_a_sheet_of_paper_does_not(self, scene):
        scene.use_gravity = False
        gas = blast()
        crates = [box(at, 50) for at in ((6, 0, 1), (-6, 0, 1), (0, 6, 1), (0, -6, 1))]
        wall, paper = box((4, 0, 1)), box((-3, 0, 1), 1e-3)
        wall.scale = paper.scale = 0.2, 8, 8
        wall.rigid_body.type = "PASSIVE"
        paper.rigid_body.collision_collections = [False, True] + [False] * 18
        bpy.ops.mesh.primitive_cube_add(location=(0, 4, 1), scale=(2, 0.1, 2))
        api.add_collider(bpy.context.object)
        api.bake(gas)
        api.add_blast_fields(gas)
        assert speeds(*crates) == pytest.approx(air(6) * 0.6 * np.array([0, 1, 0, 1]), abs=0.02)

    @pytest.mark.parametrize(("own", "error"), [(200, 0.02), (3, 0.3)])
    def test_neighbours_fly_by_their_own_size_and_mass(self, scene, monkeypatch, own, error):
        monkeypatch.setattr(blast_fields, "MAX_OWN", own)
        scene.use_gravity = False
        sizes, masses = np.array([[0.2, 0.2, 0.2, 0.2, 0.05, 0.2], [8, 8, 8, 8, 0.3, 400]])
        gas, turns = blast(), np.arange(6) * 0.13
        starts = np.column_stack([3 * np.cos(turns), 3 * np.sin(turns), np.ones(6)])
        bodies = [box(*each) for each in zip(starts, masses, sizes, strict=True)]
        for body, turn in zip(bodies, turns, strict=True):
            body.rotation_euler.z = turn
        api.bake(gas)
        assert len(api.add_blast_fields(gas)) == min(own + 1, 6)
        expected = air(3) / (1 + masses / (300 * sizes**2))
        assert speeds(*bodies) == pytest.approx(expected, rel=error, abs=error / 2)

    def test_a_second_shock_finds_a_body_where_the_first_has_thrown_it(self, scene):
        scene.use_gravity = False
        gas, body = blast(), box((2, 0, 1), 75)
        api.add_charge(gas, location=(-4, 0, 1), time=0.3)
        api.bake(gas)
        api.add_blast_fields(gas)
        x = paths(body)[0, :, 0]
        steps = np.diff(x) * 24
        assert steps[5] == pytest.approx(air(2) / 2, rel=0.01)
        assert steps[-1] - steps[5] == pytest.approx(air(x[7] + 4) / 2, rel=0.02)

    def test_making_them_again_updates_them(self, scene):
        scene.use_gravity = False
        gas, body = blast(), box((4, 0, 1))
        api.bake(gas)
        (field,) = api.add_blast_fields(gas)
        usual = np.diff(paths(body)[0, :, 0])
        api.update(gas, time_offset=2, playback_speed=0.5)
        assert api.add_blast_fields(gas, strength=0.4) == [field]
        late = np.diff(paths(body)[0, :, 0])
        assert [np.flatnonzero(steps)[0] for steps in (usual, late)] == [2, 6]
        assert late[-1] == pytest.approx(0.2 * usual[-1], 0.1)
        assert sorted(len(c.keyframe_points) for c in compat.fcurves(field)) == [1] * 7 + [3]

    def test_simulations_do_not_feel_them_as_well(self, scene):
        gas = blast()
        reader = mote(gas, 8)
        api.bake()
        with pytest.raises(api.InputError, match="no active rigid body"):
            api.add_blast_fields(gas)
        box((4, 0, 1))
        assert api.add_blast_fields(gas)
        assert [api.status(obj).state for obj in (gas, reader)] == ["baked"] * 2

    def test_they_need_a_bake_with_a_shock(self, scene):
        gas = blast(shock=0)
        with pytest.raises(api.InputError, match=r"'Blast': it is not baked\. Bake it first"):
            api.add_blast_fields(gas)
        api.bake(gas)
        with pytest.raises(api.InputError, match="its bake has no shock"):
            api.add_blast_fields(gas)
