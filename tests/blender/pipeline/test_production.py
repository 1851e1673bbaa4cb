"""A shot of each kind as a studio has it: at 30 fps from frame 1001, with assets from a library.

All are made by the buttons. Nothing is at rest in the world: it is parented, stretched or mirrored.
"""

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from support.helpers import (
    assert_plays,
    empty,
    go_to,
    joints,
    poly_line,
    reopen,
    save,
    sheet,
    shown,
    vertices,
)
from support.simulation_cases import walker

FIRST, LAST = 1001, 1016
TOP = 1.5  # Of the table, which is 4 m by 2 m.


def _start_shot():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end, scene.frame_start = 30, LAST, FIRST
    scene.frame_set(FIRST)


def _asset(obj, name=None):
    """Put an object, with its parent, in a collection of its name."""
    obj.name = name or obj.name
    collection = bpy.data.collections.new(obj.name)
    bpy.context.scene.collection.children.link(collection)
    for member in filter(None, (obj, obj.parent)):
        bpy.context.scene.collection.objects.unlink(member)
        collection.objects.link(member)
    return obj


def _cube(name, location, scale, parent=None):
    bpy.ops.mesh.primitive_cube_add(location=location)
    obj = bpy.context.object
    obj.scale, obj.parent = scale, parent
    obj.modifiers.new("Bevel", "BEVEL").width = 0.02
    return _asset(obj, name)


def _mirrored(obj, scale=(-1.5, 0.75, 1)):
    obj.parent = empty("Parent")
    obj.parent.scale = scale
    return obj


@pytest.fixture
def library(scene, tmp_path):
    """Write the assets' file, and open an empty shot beside it."""
    _start_shot()
    _cube("Table", (0, 0, TOP / 2), (2, -1, TOP / 2))
    hero = empty("Hero", {FIRST: (0, 0, 4), LAST: (2, 0, 4)})
    _cube("Torch", (0, 0, 0), (-0.2, 0.1, 0.1), hero)
    cloth = _asset(sheet("Cloth", side=9))
    cloth.location.z = TOP + 0.2
    cloth.modifiers.new("Solidify", "SOLIDIFY")
    _asset(walker("Actor"))
    _asset(poly_line("Path", [(0, 0, 0), (20, 0, 0)]))
    _asset(api.add("emitter", name="Sparks", burst=20))
    path = tmp_path / "assets" / "library.blend"
    save(path)
    _start_shot()
    save(tmp_path / "shots" / "shot.blend")
    return path


def bring(library, name, how):
    """Return the object that stands for an asset in the shot."""
    scene = bpy.context.scene
    with bpy.data.libraries.load(str(library), link=True, relative=True) as (_, wanted):
        wanted.collections = [name]
    [collection] = wanted.collections
    if how == "instance":
        instance = empty(f"{name} Instance")
        instance.instance_type, instance.instance_collection = "COLLECTION", collection
        return instance
    if how == "link":
        scene.collection.children.link(collection)
    else:
        layer = bpy.context.view_layer
        collection = collection.override_hierarchy_create(scene, layer, do_fully_editable=True)
    return collection.objects[name]


def click(operator, *selected, **options):
    """Run an operator on a selection, and return the object that is active afterwards."""
    layer = bpy.context.view_layer
    layer.update()
    for obj in layer.objects:
        obj.select_set(obj in selected)
    layer.objects.active = selected[-1] if selected else None
    assert getattr(bpy.ops.procanim, operator)(**options) == {"FINISHED"}
    return layer.objects.active


def made_local(obj):
    """Check that Add refuses a linked object, and make it local as the message says."""
    with pytest.raises(RuntimeError, match="Object > Relations > Make Local"):
        click("add", obj, kind="motion" if obj.type == "ARMATURE" else "springs")
    bpy.ops.object.make_local(type="SELECT_OBJECT")
    return bpy.context.object


def delivered(obj):
    """Bake, save and open again, which is when Blender drops what was stored on linked data."""
    name = obj.name
    click("bake", obj)
    save()
    reopen(bpy.data.filepath)
    obj = bpy.context.scene.objects[name]
    state = api.status(obj)
    assert (state.state, state.frame_start, state.frame_end) == ("baked", FIRST, LAST)
    return obj


def over_table(positions):
    return positions[(np.abs(positions[:, :2]) < (1.9, 0.9)).all(axis=1)]


def test_flock(library):
    flock = click("add", kind="flock")
    click("add_collider", bring(library, "Table", "link"))
    model = bring(library, "Table", "instance")
    leader = bring(library, "Torch", "override")
    api.update(flock, count=40, preroll=3, trail=0, leader=leader, model_object=model, scale=0.05)
    flock = delivered(_mirrored(flock))
    positions = api.read_frame(flock, LAST)["position"]
    assert shown(flock, LAST)[:, :3, 3] == pytest.approx(positions, abs=0.05 * TOP)
    assert np.linalg.norm(positions.mean(axis=0) - (2, 0, 4)) < 3


def test_emitter(library):
    click("add_collider", bring(library, "Table", "override"))
    emitter = click("emit_from_mesh", bring(library, "Torch", "link"))
    api.update(emitter, rate=300, normal_speed=0, velocity=(0, 0, -9), model="sphere")
    emitter = delivered(emitter)
    assert_plays(emitter, LAST)
    frame = api.read_frame(emitter, LAST)
    assert len(frame["id"]) == pytest.approx(300 * (LAST - FIRST) / 30, abs=2)
    assert frame["position"][frame["age"].argmin()] == pytest.approx((2, 0, 4), abs=0.3)
    assert TOP < over_table(frame["position"])[:, 2].min() < TOP + 0.5


def test_springs(library):
    click("add_collider", bring(library, "Table", "instance"))
    cloth = _mirrored(made_local(bring(library, "Cloth", "override")))
    with pytest.raises(api.InputError, match="Selected Objects and Data"):
        api.add("springs", obj=cloth, preset="flag")
    click("add", cloth, kind="springs")
    assert api.settings(cloth)["topology"] == "cloth", "Solidify comes after, and makes no jelly"
    positions = vertices(delivered(cloth), LAST)
    assert len(positions) == 2 * 9 * 9
    assert positions[:, 2] == pytest.approx(TOP, abs=0.06)
    assert np.ptp(positions[:, :2], axis=0) == pytest.approx((3, 1.5), abs=0.05)


def test_explosion(library):
    blast = _mirrored(click("add", kind="explosion"), (-0.5, 0.4, 0.4))
    api.update(blast, resolution=16, particle_count=400, size=2, show="points", charges=[])
    click("make_charge", bring(library, "Torch", "link"), blast)
    blast = delivered(blast)
    assert_plays(blast, FIRST + 1)
    middle = api.read_frame(blast, FIRST + 1)["position"].mean(axis=0)
    assert middle == pytest.approx((0, 0, 4), abs=0.4)
    api.remove_charge(*api.charges(blast))
    assert not api.charges(blast)


def test_snow(library):
    table = _mirrored(bring(library, "Table", "instance"), (-1, 1, 1))
    table.parent.location = (30, 0, 5)
    snow = click("add", table, kind="snow")
    assert (len(bpy.context.scene.objects), api.colliders()) == (4, [table]), "a ground, and no hut"
    api.update(snow, resolution=12, flake_count=500)
    snow = delivered(snow)
    assert_plays(snow, LAST)
    cells = api.read_frame(snow, LAST)["depth"] - (30, 0, 5, 0)
    assert cells[:, 2].min() == pytest.approx(0, abs=0.01)
    top = over_table(cells)
    assert top[top[:, 3] > 0, 2] == pytest.approx(TOP, abs=0.05)
    assert top[:, 3].max() > 0


def test_motion(library):
    actor = made_local(bring(library, "Actor", "override"))
    actor.parent = empty("Parent")
    actor.parent.rotation_euler.z = 2
    click("add", bring(library, "Path", "link"), actor, kind="motion")
    api.update(actor, speed=1.28)
    actor = delivered(actor)
    assert_plays(actor, LAST)
    start, end = (next(iter(joints(actor, frame).values())) for frame in (FIRST, LAST))
    assert (end - start)[:2] == pytest.approx((1.28 * (LAST - FIRST) / 30, 0), abs=0.2)


def test_curve(scene):
    _start_shot()
    lamp = _mirrored(empty("Lamp", {FIRST: (0, 0, 0), FIRST + 4: (2, 0, 0), FIRST + 8: (0, 0, 0)}))
    api.set_curve(lamp, "location", 0, wrap=True)
    positions = []
    for frame in (FIRST + 4, LAST + 1 + 4):
        go_to(frame)
        positions.append(lamp.matrix_world.translation.x)
    assert positions == pytest.approx([-3, -3])


def test_a_custom_range_starts_as_the_shots_and_then_keeps_its_own(scene):
    _start_shot()
    stored = api.add("emitter").procanim.emitter
    stored.custom_range = True
    assert (stored.frame_start, stored.frame_end) == (FIRST, LAST)
    stored.frame_end, stored.custom_range = FIRST + 3, False
    stored.custom_range = True
    assert (stored.frame_start, stored.frame_end) == (FIRST, FIRST + 3)


def test_a_staged_preset_lasts_as_many_seconds_as_at_24_fps(scene):
    _start_shot()
    ball = api.add_demo("bouncing_ball")  # Four seconds, with a bounce after the first.
    assert bpy.context.scene.frame_end == FIRST + 4 * 30 - 1
    go_to(FIRST + 30)
    assert (ball.location.z, ball.scale.z) == pytest.approx((0.38, 0.76))


@pytest.mark.parametrize("how", ["link", "override"])
def test_a_linked_collider_keeps_its_settings_here_and_is_shown_as_before(library, how):
    table = bring(library, "Table", how)
    api.add_collider(table, friction=0.25)
    api.add_collider(table, restitution=0.75)
    save()
    reopen(bpy.data.filepath)
    [table] = api.colliders()
    settings = api.collider_settings(table)
    assert (settings["friction"], settings["restitution"]) == (0.25, 0.75)
    bpy.context.view_layer.layer_collection.children["Table"].exclude = True
    assert not table.visible_get()
    api.remove_collider(table)
    assert (api.colliders(), bpy.context.scene.collection.children.keys()) == ([], ["Table"])


def test_a_linked_collider_that_is_made_local_is_still_one_collider(library):
    table = bring(library, "Table", "override")
    click("add_collider", table)
    api.add_collider(table, friction=0.25)
    bpy.ops.object.make_local(type="SELECT_OBJECT")
    table = api.add_collider(bpy.context.object, restitution=0.75)
    assert api.collider_settings(table)["friction"] == 0.25
    api.remove_collider(table)
    assert not api.colliders()


@pytest.mark.parametrize("whole", [False, True])
def test_a_linked_collider_acts_only_in_scenes_that_have_it(library, whole):
    table = bring(library, "Table", "link")
    [asset], first, second = table.users_collection, bpy.context.scene, bpy.data.scenes.new("Two")
    second.collection.children.link(asset)
    for scene in (first, second):
        with bpy.context.temp_override(scene=scene):
            api.add_collider(asset if whole else table)
        assert api.colliders(scene) == [table]
    first.collection.children.unlink(asset)
    assert (api.colliders(first), api.colliders(second)) == ([], [table])


def test_a_render_says_where_a_linked_simulation_is_to_be_baked(library, tmp_path):
    bring(library, "Sparks", "instance")
    with pytest.raises(api.InputError, match=r"not baked.* in its own file"):
        api.render(tmp_path / "shot.mp4")


def test_an_overridden_simulation_is_passed_over_and_plays(library, capfd):
    shot = bpy.data.filepath
    assert cli.main(["bake", str(library)]) == 0
    reopen(shot)
    bpy.context.scene.render.fps = 25  # Its own file's counts.
    bring(library, "Sparks", "override")
    api.add("emitter", name="Own", burst=5)
    api.add_collider(bring(library, "Table", "link"))
    save()
    assert cli.main(["bake", shot, "--set", "Table.friction=0.5"]) == 0
    assert "'Sparks' is linked from another file" in capfd.readouterr().err
    assert api.collider_settings(*api.colliders())["friction"] == 0.5
    assert [api.status(obj).state for obj in api.simulations()] == ["baked", "baked"]
    click("free", all=True)
    states = {obj.name: api.status(obj).state for obj in api.simulations()}
    assert states == {"Sparks": "baked", "Own": "not baked"}
