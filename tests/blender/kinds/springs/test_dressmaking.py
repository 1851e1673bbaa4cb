"""Sewing, rest shape keys, painted cloth and Apply as Starting Shape, on the artist's object."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.solvers.springs import settings as names
from support.drawn_panels import drawn
from support.garments import gaps, sack, strains
from support.helpers import go_to, key, save, sheet
from support.publish_rig import opened

pytestmark = pytest.mark.usefixtures("scene")

SHAPE, STITCHES = sack(5, gap=0.1)


def linked(name, data):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def garment(**settings):
    mesh = bpy.data.meshes.new("Sack")
    mesh.from_pydata(SHAPE.points.tolist(), STITCHES.tolist(), SHAPE.triangles.tolist())
    bpy.context.scene.frame_end = 12
    return api.add("springs", obj=linked("Sack", mesh), gravity=(0, 0, 0), **settings)


def shown(obj, frame):
    go_to(frame)
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ v.co for v in evaluated.data.vertices])


def static(obj):
    with sampler(obj) as sample:
        return sample.job(1, 2).static


def coordinates(points):
    return np.array([point.co for point in points])


def add_key(obj, name, scale):
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis")
    block = obj.shape_key_add(name=name, from_mix=False)
    block.value = 0
    for point in block.data:
        point.co *= scale
    return block


def skinned(obj, preserve_volume=False):
    """Give it two bones, blended from its left to its right, of which one turns until frame 12."""
    rig = bpy.context.view_layer.objects.active = linked("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("Still", "Turning"):
        rig.data.edit_bones.new(name).tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    still, turning = (obj.vertex_groups.new(name=name) for name in ("Still", "Turning"))
    for vertex in obj.data.vertices:
        still.add([vertex.index], 0.5 - vertex.co.x, "REPLACE")
        turning.add([vertex.index], 0.5 + vertex.co.x, "REPLACE")
    bone = rig.pose.bones["Turning"]
    bone.rotation_mode = "XYZ"
    for frame, angle in ((1, 0.2), (12, 1.0)):
        bone.rotation_euler.x = angle
        bone.keyframe_insert("rotation_euler", frame=frame)
    modifier = obj.modifiers.new("Armature", "ARMATURE")
    modifier.object, modifier.use_deform_preserve_volume = rig, preserve_volume
    obj.modifiers.move(len(obj.modifiers) - 1, 0)


def test_new_cloth_is_sewn_and_a_file_from_before_sewing_is_not():
    obj = garment()
    api.bake(obj)
    assert np.abs(shown(obj, 1) - SHAPE.points).max() < 1e-6
    assert gaps(shown(obj, 12), STITCHES).max() == 0
    obj.procanim.springs.property_unset("sew")
    api.bake(obj)
    assert gaps(shown(obj, 12), STITCHES) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    ("setting", "array"),
    [
        ("shrink_group", names.SHRINK),
        ("stiffness_group", names.STIFFNESS),
        ("bend_group", names.BENDING),
    ],
)
def test_painted_weights_reach_the_job(setting, array):
    obj = garment()
    obj.vertex_groups.new(name="Paint").add([3], 0.5, "REPLACE")
    api.update(obj, **{setting: "Paint"})
    assert np.array_equal(static(obj)[array], 0.5 * (np.arange(50) == 3))


def test_cloth_relaxes_to_its_rest_key_and_a_change_to_that_outdates_the_bake():
    obj = garment(sew=False, rest_shape_key="Small")
    small, other = add_key(obj, "Small", 0.8), add_key(obj, "Other", 0.5)
    api.bake(obj)
    assert strains(SHAPE, STITCHES, shown(obj, 12)) == pytest.approx(-0.2, abs=0.01)
    small.name, other.name = "Was Small", "Small"
    assert not api.is_up_to_date(obj)
    other.name, small.name = "Other", "Small"
    assert api.is_up_to_date(obj)
    small.data[0].co.z += 0.01
    assert not api.is_up_to_date(obj)


def test_the_rest_key_goes_through_modifiers_that_make_geometry_but_is_not_posed():
    obj = sheet(side=3)
    obj.modifiers.new("Array", "ARRAY").relative_offset_displace = (1.5, 0, 0)
    expected = 0.5 * static(api.add("springs", obj=obj))[names.VERTICES]
    add_key(obj, "Small", 0.5)
    skinned(obj)
    api.update(obj, rest_shape_key="Small")
    keys = len(bpy.data.shape_keys)
    assert np.abs(static(obj)[names.REST_VERTICES] - expected).max() < 1e-6
    assert len(bpy.data.shape_keys) == keys


def test_a_missing_rest_key_is_refused():
    with pytest.raises(api.InputError, match="no shape key 'Flat'"):
        api.bake(garment(rest_shape_key="Flat"))


def test_applying_keeps_the_pattern_and_the_next_bake_starts_sewn():
    obj = garment(pressure=1)
    obj.location, obj.rotation_euler.z = (1, 2, 3), 0.7
    api.bake(obj)
    sewn, twin = shown(obj, 12), linked("Twin", obj.data)
    assert api.apply_starting_shape(obj) == "Starting Shape"
    assert np.abs(coordinates(obj.data.vertices) - SHAPE.points).max() < 1e-6
    assert np.abs(static(obj)[names.REST_VERTICES] - SHAPE.points).max() < 1e-6
    assert api.settings(obj)["rest_shape_key"] == "Basis"
    assert twin.data.shape_keys is None
    assert not api.is_up_to_date(obj)

    api.bake(obj)
    assert np.abs(shown(obj, 1) - sewn).max() < 1e-5
    assert gaps(shown(obj, 2), STITCHES).max() == 0
    assert np.abs(strains(SHAPE, STITCHES, shown(obj, 12))).max() < 0.01

    later = shown(obj, 6)
    assert api.apply_starting_shape(obj, frame=6) == "Starting Shape.001"
    api.free(obj)
    assert np.abs(shown(obj, 1) - later).max() < 1e-5
    assert [block.value for block in obj.data.shape_keys.key_blocks[1:]] == [0, 1]


@pytest.mark.parametrize("preserve_volume", [False, True])
def test_applying_undoes_the_pose_and_other_keys_and_keeps_the_rest_shape(preserve_volume):
    obj = garment()
    add_key(obj, "Larger", 1.2).value = 0.5
    skinned(obj, preserve_volume)
    key(obj, "location", 1, (0, 0, 0))
    key(obj, "location", 12, (1, 0, 0))
    rest = static(obj)[names.VERTICES]
    api.bake(obj)
    sewn = shown(obj, 12)
    go_to(3)
    api.apply_starting_shape(obj, frame=12)
    api.free(obj)
    assert np.abs(shown(obj, 12) - sewn).max() < 1e-5
    assert np.abs(static(obj)[names.REST_VERTICES] - rest).max() < 1e-5


def test_with_a_run_in_the_unposed_pattern_stays_the_rest_shape():
    obj = garment(run_in=0.2)
    skinned(obj)
    api.bake(obj, frames=(1, 2))
    api.apply_starting_shape(obj, frame=1)
    assert api.settings(obj)["rest_shape_key"] == "Basis"


def test_the_panel_offers_the_button_and_says_when_the_rest_key_is_gone():
    obj = bpy.context.view_layer.objects.active = garment(rest_shape_key="Flat")
    assert "no shape key 'Flat'" in " ".join(drawn("PROCANIM_PT_springs_dressmaking"))
    add_key(obj, "Flat", 1)
    calls = " ".join(drawn("PROCANIM_PT_springs_dressmaking"))
    assert "no shape key" not in calls
    assert "procanim.apply_starting_shape" in calls


@pytest.mark.parametrize("topology", ["cloth", "strands"])
def test_strands_have_no_empty_panels_for_cloth(topology):
    bpy.context.view_layer.objects.active = garment(topology=topology)
    panels = bpy.types.PROCANIM_PT_springs_dressmaking, bpy.types.PROCANIM_PT_springs_tearing
    assert [panel.poll(bpy.context) for panel in panels] == [topology == "cloth"] * 2


def test_the_button_applies_the_frame_that_is_shown_and_can_be_undone():
    obj = bpy.context.view_layer.objects.active = garment(time_offset=4)
    assert not bpy.ops.procanim.apply_starting_shape.poll()
    api.bake(obj)
    half_sewn = shown(obj, 7)
    bpy.ops.ed.undo_push()
    bpy.ops.procanim.apply_starting_shape()
    bpy.ops.ed.undo_push()
    applied = coordinates(obj.data.shape_keys.key_blocks["Starting Shape"].data)
    assert np.abs(applied - half_sewn).max() < 1e-5
    bpy.ops.ed.undo()
    assert bpy.data.objects["Sack"].data.shape_keys is None
    assert api.is_up_to_date("Sack")


def _mirrored(obj):
    obj.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
    obj.modifiers.move(1, 0)
    api.bake(obj)


def _shrinkwrapped(obj):
    obj.modifiers.new("Wrap", "SHRINKWRAP").target = sheet()
    obj.modifiers.move(1, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (api.free, "not baked"),
        (_mirrored, "adds or removes vertices"),
        (_shrinkwrapped, "no shape key gives this shape"),
        (lambda obj: obj.data.vertices.add(1), "not those that were baked"),
        (lambda obj: api.update(obj, topology="strands"), "Pre-roll"),
    ],
)
def test_what_cannot_be_applied_is_refused_and_nothing_changes(spoil, message):
    obj = garment()
    api.bake(obj)
    spoil(obj)
    with pytest.raises(api.InputError, match=message):
        api.apply_starting_shape(obj, frame=12)
    assert not bpy.data.shape_keys
    assert not api.settings(obj)["rest_shape_key"]


@pytest.mark.parametrize("sew", [True, False])
def test_stitches_are_not_published_as_strands(tmp_path, sew):
    obj = garment(sew=sew, self_collision=False, frame_end=2)
    api.bake(obj)
    save(tmp_path / "shot" / "shot.blend")
    api.publish(obj, tmp_path / "usd")
    (file,) = (tmp_path / "usd").rglob("*.usd*")
    stage = opened(file)
    prims = {prim.GetName() for prim in stage.Traverse()}
    assert prims & {"Mesh", "Strands"} == ({"Mesh"} if sew else {"Mesh", "Strands"})
