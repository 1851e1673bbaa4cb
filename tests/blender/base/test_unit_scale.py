"""A scene in centimetres gives the same shot as one in metres."""

import shutil

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.characters import mannequin
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.scene import simulation
from procanim_addon.blender.usd.library import pxr
from procanim_addon.core.characters import generated
from procanim_addon.core.solvers.registry import KINDS
from support import humanoids, stored_cases
from support.helpers import assert_plays, go_to, joints, key, mesh_object, reopen, save, shown
from support.simulation_cases import CASES, walker

CM = 0.01


def start_over(unit, frames=6):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.frame_end = unit, frames
    return scene


def in_both(make, frames=6):
    """Return what `make(unit)` returns in a scene in metres, and in one in centimetres."""
    found = []
    for unit in (1, CM):
        start_over(unit, frames)
        found.append(make(unit))
    return found


def drawn(obj, frame, unit):
    """Return the positions that Blender shows, and for models their axes too, in metres."""
    if obj.type == "ARMATURE":
        return np.array(list(joints(obj, frame).values())) * unit
    matrices = shown(obj, frame)[:, :3]
    has_models = obj.procanim.kind in ("flock", "emitter")
    return (matrices if has_models else matrices[:, :, 3]) * unit


def build_case(kind, unit, **settings):
    """Build a case, converting its own objects from metres. ProcAnim sizes what it makes."""
    obj = CASES[kind].build(**settings)
    source = bpy.data.objects["Input"]
    source.scale /= unit
    for curve in compat.fcurves(source):
        for point in curve.keyframe_points:
            point.co.y /= unit
    if kind == "flock":  # It was put where its leader then was.
        obj.location /= unit
    if kind == "motion":  # Else rounding decides with which foot it sets off.
        api.add_constraint(obj, "pose", 1, clip="walk", clip_frame=3)
    return obj


@pytest.mark.parametrize("kind", CASES)
def test_the_same_shot_at_any_scale(scene, kind):
    def shot(unit):
        obj = build_case(kind, unit)
        api.bake(obj)
        assert api.status(obj).state == "baked"
        return drawn(obj, 6, unit), drawn(obj, 4.5, unit), api.read_frame(obj, 6)

    (*metres, read), (*scaled, read_scaled) = in_both(shot)
    for expected, found in zip(metres, scaled, strict=True):
        assert len(expected)
        np.testing.assert_allclose(found, expected, atol=1e-3)
    np.testing.assert_allclose(read_scaled["position"] * CM, read["position"], atol=1e-3)
    np.testing.assert_allclose(read_scaled["velocity"] * CM, read["velocity"], atol=0.02)


def assert_same(make, frames=6, atol=1e-3):
    expected, found = in_both(make, frames)
    assert np.size(expected)
    np.testing.assert_allclose(found, expected, atol=atol)


def baked(obj, unit, frame=6):
    api.bake(obj)
    return drawn(obj, frame, unit)


def world_boxes(unit):
    """Return the corners of each object's bounding box on the present frame, in metres."""
    depsgraph, corners = bpy.context.evaluated_depsgraph_get(), []
    for obj in sorted(bpy.context.scene.objects, key=lambda obj: obj.name):
        own = obj.evaluated_get(depsgraph)
        box = np.array(own.bound_box) if obj.type == "MESH" else np.zeros((1, 3))
        if obj.type == "CURVE" and (points := obj.data.splines[0].bezier_points):
            box = np.array([point.co for point in points])
        matrix = np.array(own.matrix_world) * unit
        corners.append(box @ matrix[:3, :3].T + matrix[:3, 3])
    return np.vstack(corners)


def assert_adds_the_same(**button):
    def added(unit):
        bpy.context.scene.cursor.location = np.divide((1, 2, 3), unit)
        bpy.ops.procanim.add(**button)
        go_to(5)
        values = (value for obj in api.simulations() for value in api.settings(obj).values())
        return world_boxes(unit), [value for value in values if isinstance(value, float)]

    (boxes, numbers), (scaled_boxes, scaled_numbers) = in_both(added)
    np.testing.assert_allclose(scaled_boxes, boxes, atol=2e-3, rtol=1e-3)
    np.testing.assert_allclose(scaled_numbers, numbers, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_add_button_makes_the_same_things(scene, kind):
    assert_adds_the_same(kind=kind)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "preset",
    [
        "cape",
        "outfit",
        "sewing",
        "grass",
        "fish_school",
        "flamethrower",
        "powder_keg",
        "bouncing_ball",
    ],
)
def test_a_preset_makes_the_same_set(scene, preset):
    assert_adds_the_same(preset=preset, staged=True)


def test_the_panel_shows_what_the_api_was_given(scene):
    scene.unit_settings.scale_length = CM
    obj = api.add("emitter", radius=0.03, mass=2, velocity=(0, 0, 3))
    stored = simulation.stored(obj)
    # Blender shows these times Unit Scale, and would show a mass times its cube.
    assert (stored.radius, stored.velocity.z, stored.gravity.z) == pytest.approx((3, 300, -981))
    assert (stored.mass, stored.bl_rna.properties["mass"].unit) == (2, "NONE")
    assert [api.settings(obj)[name] for name in ("radius", "velocity")] == [0.03, (0, 0, 3)]
    stored.radius = 1e9
    assert stored.radius * CM == KINDS["emitter"].settings["radius"].maximum


def test_without_a_unit_system_blender_has_no_scale(scene):
    scene.unit_settings.scale_length, scene.unit_settings.system = CM, "NONE"
    assert simulation.stored(api.add("flock", range=3)).range == 3


@pytest.mark.parametrize("kind", ["emitter", "springs", "explosion"])
@pytest.mark.parametrize(
    ("unit", "typed", "expected"),
    [(1, -1.62, -1.62), (CM, -162, -1.62), (CM, -9.81, -9.81), (1, None, 0)],
)
def test_a_new_simulation_has_the_scenes_gravity(scene, kind, unit, typed, expected):
    scene.unit_settings.scale_length = unit
    scene.gravity, scene.use_gravity = (0, 0, typed or -5), typed is not None
    assert api.settings(api.add(kind))["gravity"] == (0, 0, expected)


def test_a_preset_or_an_argument_may_have_a_gravity_of_its_own(scene):
    scene.gravity = 0, 0, -1
    added = [api.add("emitter", preset=name) for name in ("sparks", "campfire")]
    added.append(api.add("emitter", gravity=(0, 0, -9.81)))
    assert [api.settings(obj)["gravity"][2] for obj in added] == [-1, 3.1, -9.81]


def test_fields_mesh_colliders_keys_and_the_artists_model(scene):
    def shot(unit):
        corners = np.array([(-3, -3, -0.3), (3, -3, -0.1), (0, 4, -0.2)]) / unit
        api.add_collider(mesh_object("Slope", corners, faces=[(0, 1, 2)]), shape="mesh")
        bpy.ops.object.effector_add(type="FORCE", location=np.divide((0.3, 0, 0), unit))
        field = bpy.context.object.field
        field.strength, field.falloff_power, field.use_max_distance = 20, 1, True
        field.distance_max = 0.5 / unit
        model = mesh_object("Model", corners, faces=[(0, 1, 2)])
        obj = api.add("emitter", burst=30, velocity=(0, 0, -2), spread=1, model_object=model)
        for frame, speed in ((1, 0), (6, 9)):
            key(simulation.stored(obj), "wind", frame, (speed / unit, 0, 0))
        api.update(obj, drag=2)
        matrices = baked(obj, unit)
        matrices[..., :3] /= unit  # The model is larger already.
        return matrices

    assert_same(shot)


def test_a_gas_blows_the_same_and_its_volume_stands_in_its_box(scene):
    def shot(unit):
        gas = api.add("explosion", resolution=16, particle_count=0)
        api.add_charge(gas, radius=0.5, shape="jet", speed=12, location=(0, 0, 1 / unit))
        dust = api.add("emitter", burst=30, velocity=(0, 1, 4), spread=1, drag=5, model="sphere")
        dust.location.z = 1 / unit
        api.update(dust, gas=gas)
        api.bake()
        positions = drawn(dust, 6, unit)[..., 3]
        return np.vstack([positions, world_volume(gas) * unit])

    assert_same(shot, atol=5e-3)


def world_volume(gas):
    volume = gas.procanim.volume.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array(volume.bound_box) @ np.array(volume.matrix_world)[:3, :3].T


def test_a_character_meets_its_constraints(scene):
    def shot(unit):
        obj = api.add("motion", obj=walker())
        api.add_constraint(obj, "position", 40, location=(0.3 / unit, -1.8 / unit, 0))
        api.bake(obj)
        assert not api.motion_report(obj).unmet
        return drawn(obj, 40, unit)[0, :2]

    for position in in_both(shot, frames=40):
        np.testing.assert_allclose(position, (0.3, -1.8), atol=0.05)


def test_imported_leaders_and_clips_have_their_true_size(scene, tmp_path):
    (tmp_path / "leader.txt").write_text("0 0 0 0\n1 4 0 1\n2 4 4 0\n3 0 0 0\n")
    figure = generated.figure()
    stroll = humanoids.motion(figure, np.arange(30) / 60)
    (tmp_path / "stroll.bvh").write_text(humanoids.bvh(figure, *stroll))

    def shot(unit):
        leader = api.import_leader(tmp_path / "leader.txt")
        rig = api.import_clips(tmp_path / "stroll.bvh")
        api.preview_clip(rig, "stroll")
        assert rig.scale[:] == (1, 1, 1)
        return np.vstack([drawn(rig, 9, unit), leader.location * unit])

    assert_same(shot)


def test_keyframes_stand_where_the_boids_did(scene):
    scene = start_over(CM)
    obj = build_case("flock", CM, count=5)
    expected = baked(obj, 1)
    boids = api.convert_to_keyframes(obj)
    scene.frame_set(6)
    found = [np.array(boid.matrix_world)[:3] for boid in boids]
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_live_preview_is_to_scale(scene):
    start_over(CM)
    obj = build_case("flock", CM, count=5)
    api.set_live(obj)
    try:
        api.update_live()
        previewed = drawn(obj, 6, 1)
    finally:
        api.set_live(obj, False)
    np.testing.assert_allclose(previewed, baked(obj, 1), atol=0.01)


def published_numbers(path):
    """Return the positions in a USD at frame 6, its models' sizes and its volumes' places."""
    stage, found = pxr.Usd.Stage.Open(str(path)), []
    assert pxr.UsdGeom.GetStageMetersPerUnit(stage) == 1
    for prim in stage.Traverse():
        for name in ("points", "positions", "scales", "widths", "translations"):
            if prim.HasAttribute(name) and (value := prim.GetAttribute(name).Get(6)):
                found.append(np.ravel(value))
        if prim.GetTypeName() == "Volume":
            found.append(np.ravel(pxr.UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(6)))
    return np.concatenate(found)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", CASES)
def test_a_published_shot_is_in_metres_and_plays_to_scale(scene, kind, tmp_path):
    def shot(unit):
        save(tmp_path / str(unit) / "shot.blend")
        obj = build_case(kind, unit)
        if kind == "motion":
            mannequin.add(obj)
        expected = baked(obj, unit)
        (path,) = api.publish(obj, play=kind != "motion")
        np.testing.assert_allclose(drawn(obj, 6, unit), expected, atol=1e-4)
        return published_numbers(path)

    assert_same(shot, atol=5e-3)


@pytest.mark.exhaustive
def test_an_old_file_plays_as_before_and_then_plays_new_bakes(scene, tmp_path):
    folder = shutil.copytree(stored_cases.FIXTURES / "first_release", tmp_path / "project")
    reopen(folder / "shot.blend")
    names = ["Explosion", "Snow", "Emitter", "Flock", "Springs"]
    before = {name: shown(bpy.data.objects[name], 3) for name in names}
    held = simulation.stored(bpy.data.objects["Flock"]).range
    bpy.context.scene.unit_settings.scale_length = 0.5
    save()
    reopen(folder / "shot.blend")
    assert simulation.stored(bpy.data.objects["Flock"]).range == held
    for index, name in enumerate(names):
        for old in names[index:]:  # Some share sub-groups with those that were baked again.
            np.testing.assert_array_equal(shown(bpy.data.objects[old], 3), before[old])
        obj = bpy.data.objects[name]
        group = playback.modifier_of(obj).node_group
        assert api.status(obj).state == "out of date"
        api.bake(obj)
        assert playback.modifier_of(obj).node_group == group
        assert playback.unit_played(obj) == 0.5
        if len(before[name]):
            assert_plays(obj, 3)


def test_a_change_of_scale_outdates_a_bake_which_plays_as_it_did(scene):
    obj, other = (api.add("flock", count=5) for _ in range(2))
    api.bake()
    expected = shown(obj, 6)
    scene.unit_settings.scale_length = CM
    api.bake(other)  # The two have one node group.
    assert api.status(obj).state == "out of date"
    np.testing.assert_array_equal(shown(obj, 6), expected)
    assert_plays(other, 6)


def test_a_bake_says_what_a_change_of_scale_took_out_of_range(scene):
    obj, told = api.add("flock", count=5, bounds_margin=0.01), []
    scene.unit_settings.scale_length = CM
    api.bake(obj, notify=told.append)
    assert len(told) == 1
    assert "Bounds Margin is out of range, so 0.001 m is used" in told[0]
