"""What Add Smoke & Fire makes of the selection."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.fire import domain
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.physics.fire.flame_look import EDGE
from support.helpers import empty, key, poly_line, sheet, vertices

FRAMES = 12


@pytest.fixture(autouse=True)
def _short(shot):
    bpy.context.scene.frame_end = FRAMES


def primitive(kind, **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    return bpy.context.object


def text():
    bpy.ops.object.text_add()
    return bpy.context.object


def click(*selected):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in selected)
    bpy.ops.procanim.add(kind="smoke")
    return bpy.context.object


def box(gas):
    """Return the domain's low and high corner."""
    ends = np.array([(-0.5, -0.5, 0, 1), (0.5, 0.5, 1, 1)])
    return (ends @ np.array(domain.to_world(gas)).T)[:, :3]


def cell(gas):
    return np.ptp(box(gas), axis=0).max() / api.settings(gas)["resolution"]


def clear_of_the_fade(gas, points):
    (low, high), fade = box(gas), api.settings(gas)["fade"]
    along = (np.asarray(points) - low) / (high - low)
    return bool(((along >= (fade, fade, -1e-6)) & (along < 1 - fade)).all())


def flames(gas, frame=FRAMES):
    api.update(gas, resolution=api.settings(gas)["resolution"] // 2)
    api.bake(gas)
    voxels = api.read_volume(gas, frame)
    assert voxels["density"].any()
    return voxels["position"][voxels["flame"] > EDGE]


SHAPES = {
    "cube": lambda: primitive("cube"),
    "monkey": lambda: primitive("monkey", location=(40, -7, 20), rotation=(1, 0, 1)),
    "text": text,
    "tiny": lambda: primitive("ico_sphere", radius=0.01),
    "circle without faces": lambda: primitive("circle"),
    "curve": lambda: poly_line("Wire", [(0, 0, 1), (2, 0, 1), (2, 1, 2)]),
    "empty": lambda: empty(location=(0, 3, 0)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_selection_burns_at_its_own_size(shape):
    obj = SHAPES[shape]()
    bpy.context.view_layer.update()
    middle, extent = np.array(obj.location), max(obj.dimensions) or 2
    gas = click(obj)
    assert api.sources(gas) == [obj]
    assert not adapters.notices(gas)
    assert extent / 100 < cell(gas) < extent / 7
    burning = flames(gas) - middle
    assert len(burning) > 20
    assert np.ptp(burning[:, :2], axis=0).max() > 0.5 * extent
    assert np.abs(burning[:, :2].mean(axis=0)).max() < extent


def test_a_huge_source_gets_the_same_grid_as_a_small_one():
    small, huge = (click(primitive("cube", size=size)) for size in (2, 200))
    np.testing.assert_allclose(box(huge), 100 * box(small), rtol=1e-4)
    assert cell(huge) == pytest.approx(100 * cell(small), 1e-3)


def test_a_bulky_source_gets_more_fuel_than_a_sheet():
    cube, plane = primitive("cube"), primitive("plane", location=(4, 0, 0))
    click(cube, plane)
    assert [api.source_settings(obj)["fuel"] for obj in (cube, plane)] == [1.6, 0.54]


def test_several_objects_burn_and_lamps_and_fields_are_passed_over():
    cones = [primitive("cone", location=(x, 0, 1.5)) for x in (-4, 4)]
    bpy.ops.object.light_add()
    bpy.ops.object.effector_add(type="FORCE", location=(0, 50, 0))
    bpy.context.object.field.strength = 0
    gas = click(*bpy.context.scene.objects)
    assert set(api.sources(gas)) == set(cones)
    assert box(gas)[0, 2] == pytest.approx(0, abs=1e-5), "the floor is the ground below them"
    assert set(np.sign(flames(gas)[:, 0])) == {-1, 1}


def test_the_whole_path_is_covered_with_cells_that_suit_the_object():
    scene, ball = bpy.context.scene, primitive("ico_sphere", radius=0.5)
    scene.frame_end = 100
    for frame, place in ((1, (0, 0, 0)), (37, (30, 9, -6)), (100, (100, 0, 8))):
        key(ball, "location", frame, place)
    scene.frame_set(20)
    ball.location = (1, 2, 3)  # Not keyed, so that a change of frame would lose it.
    gas = click(ball)
    assert (scene.frame_current, ball.location[:]) == (20, (1, 2, 3))
    assert cell(gas) < 0.15
    for frame in range(1, 101, 3):
        scene.frame_set(frame)
        assert clear_of_the_fade(gas, np.add(ball.location, [[-0.5], [0.5]]))


def test_a_mesh_that_deforms_and_gains_vertices_is_covered():
    cube = primitive("cube")
    row = cube.modifiers.new("Row", "ARRAY")
    for frame, count in ((1, 1), (FRAMES, 12)):
        row.count = count
        row.keyframe_insert("count", frame=frame)
    assert clear_of_the_fade(click(cube), vertices(cube, FRAMES))


@pytest.mark.one_bpy
@pytest.mark.parametrize("kind", ["emitter", "springs"])
def test_a_baked_simulation_is_covered_wherever_it_goes(kind):
    own = {"obj": sheet(side=4)} if kind == "springs" else {"burst": 5, "rate": 0}
    obj = api.add(kind, velocity=(30, 0, 0), **own)
    api.bake(obj)
    gas, last = click(obj), api.read_frame(obj, FRAMES)["position"]
    assert last[:, 0].min() > 5
    assert clear_of_the_fade(gas, last)
    assert flames(gas)[:, 0].max() > 5


def test_with_nothing_selected_a_sphere_burns_at_the_cursor():
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.cursor.location = 0.01, (500, 0, 300)
    burning = flames(click()) - (500, 0, 300)
    assert np.abs(burning[:, :2].mean(axis=0)).max() < 30
    assert 100 < np.ptp(burning[:, 0]) < 300


def test_an_object_that_is_a_source_already_keeps_its_settings():
    cube = primitive("cube")
    api.add_source(api.add("smoke"), cube, smoke=3)
    before = api.source_settings(cube)
    assert api.sources(click(cube)) == [cube]
    assert api.source_settings(cube) == before


@pytest.mark.parametrize(("before", "after"), [(64, 256), (100, 100)])
def test_eevee_gets_more_steps_unless_the_artist_has_chosen_them(before, after):
    bpy.context.scene.eevee.volumetric_samples = before
    click(primitive("cube"))
    assert bpy.context.scene.eevee.volumetric_samples == after


def test_a_smoke_without_a_source_says_so():
    gas = api.add("smoke", obj=primitive("cube"), resolution=8)
    assert "It has no source" in str(adapters.notices(gas))
    with pytest.raises(api.InputError, match=r"^'Cube': it has no source\. Select"):
        api.bake(gas)
