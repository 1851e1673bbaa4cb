"""A resumed render uses the frames of the scene as it is now, all of those, and no others."""

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.base.overrides import set_format
from procanim_addon.blender.pipeline import changes
from procanim_addon.blender.pipeline.render_request import request
from procanim_addon.blender.pipeline.video import pixels
from support.helpers import camera, key, mesh_object, reopen, save

pytestmark = pytest.mark.each_bpy


def paint(path, value):
    image = bpy.data.images.new("Painted", 2, 2)
    image.pixels = [value, value, value, 1] * 4
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


@pytest.fixture
def wall(shot):
    """A glowing, textured wall that is in view on frame 1 only, so later frames tell nothing."""
    bpy.context.scene.frame_end = 4
    camera((0, -20, 0), size=(16, 16))
    obj = mesh_object("Wall", [(-50, 0, -20), (50, 0, -20), (0, 0, 50)], faces=[(0, 1, 2)])
    key(obj, "location", 1, (0, 0, 0))
    key(obj, "location", 2, (500, 0, 0))
    obj.data.materials.append(bpy.data.materials.new("Wall"))
    tree = compat.node_tree(obj.data.materials[0])
    paint(shot.with_name("wall.png"), 0.2)
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load("//wall.png")
    tree.links.new(texture.outputs[0], tree.nodes["Material Output"].inputs[0])
    return obj


def rendered(output, stop_at=None, **options):
    """Render, and return the counts of finished frames that were reported, and the notes."""
    counts, notes = [], []

    def watch(now):
        if now.phase == "rendering":
            counts.append(now.done)
            if now.done == stop_at:
                raise KeyboardInterrupt

    try:
        api.render(output, progress=watch, notify=notes.append, **options)
    except KeyboardInterrupt:
        assert stop_at is not None
    return counts, notes


def test_a_texture_that_only_an_early_frame_shows_starts_afresh(wall, shot):
    output = shot.with_name("out.mp4")
    rendered(output, stop_at=3)
    paint(shot.with_name("wall.png"), 0.9)
    bpy.data.images["wall.png"].reload()
    counts, notes = rendered(output, keep_frames="png")
    assert counts[0] == 0
    assert ["has changed since its last 3 frames" in note for note in notes] == [True]
    assert pixels(shot.with_name("out_frames") / "frame_0001.png")[8, 8, 0] > 0.6
    assert not shot.with_name("out_unfinished_final").exists()


def test_frames_come_back_when_a_slip_is_undone(wall, shot):
    output = shot.with_name("out.mp4")
    rendered(output, stop_at=3)
    for size in (2, 3):
        wall.scale.x = size
        assert rendered(output, stop_at=1)[0] == [0, 1]
    wall.scale.x = 1
    assert rendered(output)[0] == [3, 4]
    assert not list(shot.parent.glob("out_*"))


def test_every_kind_of_change_gives_another_signature(wall, shot):
    scene, folder = bpy.context.scene, shot.parent
    light = bpy.data.objects.new("Light", bpy.data.lights.new("Light", "POINT"))
    scene.collection.objects.link(light)
    scene.collection.children.link(bpy.data.collections.new("Set"))
    flock = api.add("flock", count=5)
    api.bake(flock)
    tree = bpy.data.node_groups.new("Rocks", "GeometryNodeTree")
    tree.nodes.new("FunctionNodeInputString").string = "//rock_"
    wall.modifiers.new("Rocks", "NODES").node_group = tree
    cloth = wall.modifiers.new("Cloth", "CLOTH").point_cache
    cloth.name, cloth.filepath, cloth.use_external = "flag", "//", True
    shader = compat.node_tree(wall.data.materials[0]).nodes["Principled BSDF"]

    def rebake():
        api.update(flock, seed=4)
        api.bake(flock)

    def draw():
        bpy.data.images["wall.png"].pixels[0] += 0.1

    def drive_by_the_end():
        target = light.driver_add("scale", 0).driver.variables.new().targets[0]
        target.id_type, target.id, target.data_path = "SCENE", scene, "frame_end"

    seen = [changes.session_signature(scene)]
    for change in (
        lambda: setattr(shader.inputs["Roughness"], "default_value", 0.1),
        lambda: setattr(light.data, "energy", 3),
        lambda: setattr(light, "hide_render", True),
        lambda: setattr(light, "visible_camera", not light.visible_camera),
        lambda: key(light.data, "color", 9, (1, 0, 0)),
        lambda: setattr(scene.view_settings, "exposure", 1),
        lambda: setattr(scene.view_layers[0].layer_collection.children["Set"], "holdout", True),
        lambda: setattr(scene.cycles, "seed", 3),
        lambda: setattr(scene.render, "frame_map_new", 50),
        lambda: setattr(scene.render, "frame_map_new", 101),
        lambda: wall.__setitem__("tint", {"red": 1}),
        lambda: wall["tint"].__setitem__("red", 2),
        lambda: paint(folder / "wall.png", 0.7),
        lambda: (folder / "rock_3.ply").write_text("ply"),
        lambda: (folder / "flag_000009_00.bphys").write_text("points"),
        *(draw, draw, rebake, drive_by_the_end),
        lambda: setattr(scene, "frame_end", 3),
    ):
        change()
        seen.append(changes.session_signature(scene))
        assert seen[-1] not in seen[:-1], f"change {len(seen) - 1} went unnoticed"


@pytest.mark.parametrize("file_format", ["PNG", "FFMPEG"])
def test_what_changes_no_picture_keeps_the_frames(wall, shot, file_format):
    scene, output = bpy.context.scene, shot.with_name("out.mp4")
    set_format(scene.render.image_settings, file_format)
    api.bake(api.add("flock", name="Flock", count=5, frame_end=4))
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    rendered(output, stop_at=2, keep_frames="exr")

    api.bake("Flock")
    api.render(shot.with_name("draft.mp4"), (1, 1), "draft")
    scene.frame_set(3)
    scene.frame_end, scene.cursor.location.x, scene.procanim_video.quality = 3, 1, "final"
    wall.select_set(True)
    bpy.context.view_layer.objects.active = wall
    scene.tool_settings.custom_bevel_profile_preset.points.add(0.3, 0.3)
    wall.data.materials[0].preview_ensure()
    assert wall.cycles.motion_steps  # As drawing a panel would.
    bpy.ops.procanim.film_add_scene(scene=bpy.data.scenes.new("Other").name)
    signature = changes.session_signature(scene)
    assert (scene.frame_current, scene.frame_end, wall.select_get()) == (3, 3, True)
    assert scene.procanim_film.shots[0].scene.name == "Other"
    assert signature == request(scene, output, None, "final", None).folder.signature()
    save()
    reopen(shot)
    assert rendered(output, keep_frames="exr") == ([2, 3], [])


@pytest.mark.parametrize(
    ("edit", "kept", "said"),
    [
        (lambda wall: None, 3, "3 frames of an earlier ProcAnim"),
        (lambda wall: key(wall, "location", 9, (1, 0, 0)), 0, "has changed"),
        (lambda wall: wall.data.materials.clear(), 0, "renders differently"),
    ],
    ids=["nothing", "key", "material"],
)
def test_the_first_releases_frames_are_used_if_they_still_hold(wall, shot, edit, kept, said):
    output = shot.with_name("out.mp4")
    rendered(output, stop_at=3)
    record = '{"format": 1, "signature": "f2fc6c3b141fbcad"}'  # As it wrote for this scene.
    (shot.with_name("out_unfinished_final") / "render.json").write_text(record)
    edit(wall)
    counts, notes = rendered(output, stop_at=kept)
    assert (counts, [said in note for note in notes]) == ([kept], [True])
    assert rendered(output, stop_at=kept) == ([kept], [])


def test_two_renders_do_not_share_a_folder(wall, shot):
    output = shot.with_name("out.mp4")
    with (
        request(bpy.context.scene, output, None, "final", None).folder.held(),
        pytest.raises(api.InputError, match="Another ProcAnim is rendering"),
    ):
        api.render(output)


def test_a_bake_that_is_out_of_date_is_named_before_the_first_frame(wall, shot):
    api.bake(api.add("flock", name="Flock", count=5))
    assert rendered(shot.with_name("out.mp4"), stop_at=0)[1] == []
    api.update("Flock", seed=3)
    assert rendered(shot.with_name("out.mp4"), stop_at=0)[1] == [
        "'Flock' has changed since it was baked; rendering the bake as it is."
    ]
    assert not list(shot.parent.glob("out*"))
