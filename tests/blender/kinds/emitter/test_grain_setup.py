"""The artist's ways to grains, and how their rolling is played and published."""

import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from procanim_addon import api
from procanim_addon.blender.bake import storage
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.usd.library import pxr
from procanim_addon.core.cache import bake_folder
from procanim_addon.core.cache.manifest import Manifest
from procanim_addon.core.solvers.emitter import columns, extras
from procanim_addon.core.solvers.registry import KINDS
from support.drawn_panels import drawn
from support.helpers import go_to

#: Over half a turn a frame, so that the shortest way between two frames is the wrong one.
SPIN, START = np.array([60.0, -80.0, 30.0]), Rotation.from_rotvec([0.3, 1.0, -0.4])


def rolling_grain(**settings):
    """Return an emitter whose bake holds one grain that spins steadily."""
    obj = api.add("emitter", collide=True, model="cube", radius=0.2, **settings)
    bake = bake_folder.Bake(storage.root() / bake_folder.new_bake_name("Test"))
    bake.folder.mkdir(parents=True)
    manifest = Manifest("emitter", "", 24, 1, 6, {"lifetime": 9, "radius": 0.2}, "", "", finished=6)
    stored = extras.SPIN.column, extras.ROTATION.column
    for frame in manifest.frames:
        rows = np.zeros(1, columns.row(columns.OptionalColumns(False, False, False), stored))
        rows["age_code"], rows["flight_code"] = 32768, 224
        for column, values in zip(stored, (SPIN, np.roll(turned(frame).as_quat(), 1)), strict=True):
            for part, value in zip(column.parts, column.encode(values), strict=True):
                rows[part] = value
        bake.write_frame(manifest, frame, {"points": rows})
    bake.save_manifest(manifest)
    storage.assign(obj, bake.folder.name)
    return obj


def turned(frame):
    return Rotation.from_rotvec(SPIN * (frame - 1) / 24) * START


def drawn_rotation(frame):
    go_to(frame)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    (matrix,) = [
        np.array(each.matrix_world)
        for each in instances
        if each.is_instance and each.object.type == "MESH" and len(each.object.data.vertices) == 8
    ]
    return Rotation.from_matrix(matrix[:3, :3])


@pytest.mark.parametrize("speed", [1, 0.25])
def test_models_roll_at_their_spin_between_frames(shot, speed):
    rolling_grain(playback_speed=speed)
    for frame in (2, 2.2, 2.8, 4):
        expected = turned(1 + (frame - 1) * speed)
        assert (drawn_rotation(frame) * expected.inv()).magnitude() < 1e-3


def test_a_fixed_orientation_does_not_roll(shot):
    rolling_grain(orientation="fixed")
    assert drawn_rotation(3).magnitude() < 1e-6


def test_published_grains_have_their_orientation_and_spin(shot, tmp_path):
    obj = api.add("emitter", collide=True, burst=20, rate=0, frame_end=2)
    api.bake(obj)
    (file,) = api.publish(obj, tmp_path / "grains.usdc")
    stage, frame = pxr.Usd.Stage.Open(str(file)), api.read_frame(obj, 2)
    prim, order = stage.GetDefaultPrim().GetChild("Points"), np.argsort(frame["id"])
    quaternions = np.roll(np.array(prim.GetAttribute("primvars:orientations").Get(2)), 1, axis=1)
    np.testing.assert_allclose(quaternions, frame["rotation"][order], atol=1e-6)
    np.testing.assert_allclose(prim.GetAttribute("primvars:spin").Get(2), frame["spin"][order])


def test_ticking_collide_turns_sparks_into_sand_but_keeps_what_the_artist_set(scene):
    bpy.ops.procanim.add(kind="emitter")
    obj = bpy.context.object
    obj.procanim.emitter.rate = 0
    obj.procanim.emitter.collide = True
    now = api.settings(obj)
    assert (now["rate"], now["model"], now["orientation"]) == (0, "points", "roll")
    assert now["glow"] == now["hit_burst"] == now["drag"] == now["lifetime_random"] == 0
    assert now["lifetime"] > 100
    assert now["radius"] > 0.01
    assert now["color_ramp"][0][1:] == now["color_ramp"][-1][1:]

    assert "add_grain_floor" in "".join(drawn("PROCANIM_PT_simulation"))
    bpy.ops.procanim.add_grain_floor()
    assert "add_grain_floor" not in "".join(drawn("PROCANIM_PT_simulation"))
    assert api.colliders()[0].location.z < obj.location.z - 1


def test_a_chosen_preset_and_a_script_keep_their_settings(scene):
    leaves, plain = api.add("emitter", preset="leaves"), api.add("emitter")
    before = api.settings(leaves), api.settings(plain)
    leaves.procanim.emitter.collide = True
    api.update(plain, collide=True)
    assert api.settings(leaves) == before[0] | {"collide": True}
    assert api.settings(plain) == before[1] | {"collide": True, "orientation": "roll"}


def test_grains_suit_the_size_of_the_mesh_and_of_the_material(scene):
    radii = []
    for size in (0.1, 10):
        bpy.ops.mesh.primitive_cube_add(size=size)
        bpy.ops.procanim.emit_from_mesh()
        bpy.context.object.procanim.emitter.collide = True
        radii.append(api.settings(bpy.context.object)["radius"])
    assert radii[1] == pytest.approx(100 * radii[0])

    sand = api.settings(bpy.context.object)
    assert "material = 'sweets'" in "".join(drawn("PROCANIM_PT_emitter_grains"))
    bpy.ops.procanim.make_grains(material="sweets")
    assert api.settings(bpy.context.object)["radius"] > 2 * sand["radius"]
    api.make_grains(bpy.context.object, "dry_sand")
    assert api.settings(bpy.context.object) == sand
    with pytest.raises(api.InputError, match="wet_sand"):
        api.make_grains(bpy.context.object, "wet sand")


@pytest.mark.parametrize("shape", ["monkey", "text"])
def test_fill_with_grains_packs_the_artists_object_on_a_floor(shot, shape):
    bpy.context.scene.unit_settings.scale_length = 0.1
    if shape == "text":
        bpy.ops.object.text_add()
        with pytest.raises(RuntimeError, match="no inside to fill"):
            bpy.ops.procanim.fill_with_grains()
        bpy.context.object.data.extrude = 0.15
    else:
        bpy.ops.mesh.primitive_monkey_add()
    source = bpy.context.object
    source.scale, source.location = (2, 0.7, 1), (3, 0, 1)
    bpy.context.view_layer.update()
    corners = np.array([source.matrix_world @ v.co for v in source.to_mesh().vertices])
    bpy.ops.procanim.fill_with_grains()
    emitter = bpy.context.object
    api.bake(emitter, frames=(1, 1))
    frame = api.read_frame(emitter, 1)
    positions, radii = frame["position"], frame["radius"]
    assert len(radii) == pytest.approx(20_000, rel=0.25)
    gaps, nearest = (each[:, 1] for each in cKDTree(positions).query(positions, 2))
    assert (gaps / (radii + radii[nearest])).min() > 0.999
    bounds = [(points.min(axis=0), points.max(axis=0)) for points in (positions, corners)]
    np.testing.assert_allclose(*bounds, atol=4 * radii.max())
    assert (positions[:, 2] - radii).min() >= api.colliders()[0].location.z - 1e-4


@pytest.mark.parametrize(
    ("location", "floors"), [((3, 0, 0), 1), ((0, 0, 3), 1), ((0, 0, -3), 0), ((0, 0, 0), 0)]
)
def test_a_fill_gets_a_floor_unless_a_collider_is_under_or_round_it(scene, location, floors):
    bpy.ops.mesh.primitive_cube_add(location=location)
    api.add_collider(bpy.context.object)
    bpy.ops.mesh.primitive_cube_add(size=1)
    bpy.ops.procanim.fill_with_grains()
    assert len(api.colliders()) == 1 + floors


def test_the_estimates_and_live_follow_the_volume_that_is_filled(shot):
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube = api.add("emitter", bpy.context.object, fill=True, radius=0.005)
    with sampler(cube) as sample:
        job = sample.job(1, 2)
    count = 0.61 / (4 / 3 * np.pi * 0.005**3)
    assert KINDS["emitter"].needs(job, 2)[0] == pytest.approx(170 * count, rel=0.05)
    assert count * (0.005 / KINDS["emitter"].live_settings(job)["radius"]) ** 3 < 25_001
    api.update(cube, radius=1e-4)
    with pytest.raises(api.ProcAnimError, match="memory"):
        api.bake(cube)
