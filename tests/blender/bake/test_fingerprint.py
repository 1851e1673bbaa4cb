"""What outdates a bake besides a property, and what must not."""

import os
import shutil

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import old_fingerprint
from procanim_addon.blender.bake.fingerprint import files, fingerprint
from procanim_addon.blender.sampling import file_digests
from procanim_addon.blender.scene import simulation
from support import input_scenes
from support.helpers import empty, go_to, reopen, save, sheet
from support.input_scenes import beside, displaced, following, hitting, write_image
from support.input_sweep import EVERY, samples
from support.mesh_rig import sample


@pytest.fixture
def build(scene, tmp_path):
    (tmp_path / "project").mkdir()
    return lambda name: input_scenes.build(name, tmp_path / "project")


def sim():
    return bpy.data.objects["Sim"]


def rename_everything():
    for obj in bpy.data.objects:
        bones = obj.data.bones if obj.type == "ARMATURE" else ()
        keys = getattr(getattr(obj.data, "shape_keys", None), "key_blocks", ())
        for part in (*bones, *keys, *obj.constraints, *obj.modifiers):
            part.name = f"Renamed {part.name}"
    data = bpy.data
    for index, block in enumerate([*data.objects, *data.meshes, *data.actions, *data.textures]):
        block.name = f"{99 - index}"


def dress_up():
    for obj in bpy.data.objects:
        obj.color, obj.display_type, obj.show_name = (0.5, 0, 1, 1), "WIRE", True
        obj["note"] = "approved"
        obj.keyframe_insert("hide_render", frame=2)
        if obj.type == "MESH":
            obj.data.materials.append(bpy.data.materials.new("Paint"))
            for vertex in obj.data.vertices:
                vertex.select = not vertex.select
        if obj.name in bpy.context.view_layer.objects:
            obj.select_set(not obj.select_get())


def in_each_mode():
    for obj in [obj for obj in bpy.context.view_layer.objects if obj.data]:
        bpy.context.view_layer.objects.active = obj
        for mode in ("EDIT", "POSE") if obj.type == "ARMATURE" else ("EDIT",):
            bpy.ops.object.mode_set(mode=mode)
            yield
        bpy.ops.object.mode_set(mode="OBJECT")
        yield


@pytest.mark.parametrize("name", [p for p in EVERY if p.values != ("python_drivers",)])
def test_ordinary_work_outdates_nothing(build, tmp_path, name):
    before = fingerprint(build(name))
    for frame in (2, 3, 1, 4):
        go_to(frame)
        assert fingerprint(sim()) == before, "playing"
    samples(sim())
    assert fingerprint(sim()) == before, "sampling"
    bpy.ops.ed.undo_push()
    sim().location.x += 1
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert fingerprint(sim()) == before, "undo"
    for _ in in_each_mode():
        assert fingerprint(sim()) == before, f"{bpy.context.object.name}, {bpy.context.mode}"
    dress_up()
    assert fingerprint(sim()) == before, "looks and selection"
    (tmp_path / "elsewhere").mkdir()
    save(tmp_path / "elsewhere" / "v2.blend")
    reopen(tmp_path / "elsewhere" / "v2.blend")
    obj = sim()
    assert fingerprint(obj) == before, "Save As"
    rename_everything()
    assert fingerprint(obj) == before, "names"


def test_it_adds_nothing_to_the_file(build):
    obj = build("python_drivers")
    before = [list(block.keys()) for block in bpy.data.objects]
    updates = []
    bpy.app.handlers.depsgraph_update_post.append(note := lambda *_: updates.append(1))
    fingerprint(obj)
    bpy.context.view_layer.update()
    bpy.app.handlers.depsgraph_update_post.remove(note)
    assert ([list(block.keys()) for block in bpy.data.objects], updates) == (before, [])


def rewrite_script():
    text = bpy.data.texts[0]
    text.from_string(text.as_string().replace("* dial.color", "+ dial.color"))
    text.as_module()


def swap_groups():
    upper, lower = bpy.data.objects["Sheet"].vertex_groups
    upper.name, lower.name, upper.name = "Spare", "Upper", "Lower"


def rewritten(write, name):
    def edit():
        write(beside(name), 0.4)
        reopen(bpy.data.filepath)

    return edit


def export_elsewhere():
    blend = bpy.data.filepath
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    input_scenes.export_alembic(os.path.join(os.path.dirname(blend), "hero.abc"), 3)
    reopen(blend)


def paint():
    bpy.data.images["bumps.png"].pixels[:4] = (1, 1, 1, 1)
    bpy.data.images["bumps.png"].update()


def rehook():
    bpy.data.objects["Sheet"].modifiers["Hook"].vertex_indices_set([2, 5])


EDITS = {
    "a text block": ("python_drivers", rewrite_script),
    "a hook's vertices": ("hooks_and_lattices", rehook),
    "which bone a group follows": ("skin", swap_groups),
    "an image file": ("textures", rewritten(write_image, "bumps.png")),
    "painting": ("textures", paint),
    "a point cache": ("mesh_cache", rewritten(input_scenes.write_points, "points.pc2")),
    "an Alembic file": ("alembic", export_elsewhere),
}


@pytest.mark.parametrize("what", EDITS)
def test_what_no_property_shows_counts_too(build, what):
    name, edit = EDITS[what]
    before = fingerprint(build(name)), samples(sim())
    edit()
    assert samples(sim()) != before[1]
    assert fingerprint(sim()) != before[0]


def test_a_stray_node_does_not_count(build):
    before = fingerprint(build("nodes"))
    for kind in ("NodeFrame", "GeometryNodeViewer", "GeometryNodeMeshCube"):
        bpy.data.node_groups["Nodes"].nodes.new(kind)
    assert fingerprint(sim()) == before


class TestSampling:
    """What the fingerprint counts, the sampler must follow."""

    def leader(self, obj):
        return sample(following(obj), 1, 4).chunks[0].arrays["leader"][:, 0]

    def test_a_solo_track_plays_though_it_is_muted(self, scene):
        obj = input_scenes.keyed()
        input_scenes.to_strip(obj)
        track = obj.animation_data.nla_tracks[0]
        track.mute = track.is_solo = True
        assert self.leader(obj)[[0, -1]] == pytest.approx([0.5, 5])

    def test_a_function_in_a_text_block_sees_the_scene_move(self, shot):
        input_scenes.keyed()
        text = bpy.data.texts.new("rig.py")
        text.use_module = True
        text.write("import bpy\n")
        text.write("bpy.app.driver_namespace['now'] = lambda: bpy.context.scene.frame_current")
        input_scenes.drive(empty("Sim"), "location", "now() + 0 * frame", 0)
        save()
        assert self.leader(input_scenes.reopened(shot.parent))[[0, -1]].tolist() == [1, 4]


class TestFiles:
    def test_a_copied_project_and_a_pack_are_still_baked(self, build, tmp_path):
        api.bake(build("textures"))
        save()
        assert files(sim()) == [beside("bumps.png")]
        packed = api.pack(tmp_path / "pack")
        # Without their dates.
        shutil.copytree(tmp_path / "project", tmp_path / "copy", copy_function=shutil.copyfile)
        shutil.rmtree(tmp_path / "project")
        for blend in (packed, tmp_path / "copy" / "shot.blend"):
            reopen(blend)
            assert api.status("Sim").state == "baked"
        bpy.ops.file.pack_all()
        beside("bumps.png").unlink()
        assert api.status("Sim").state == "baked"
        bpy.data.images["bumps.png"].unpack(method="REMOVE")
        assert api.status("Sim").state == "out of date"

    @pytest.mark.parametrize("source", ["SEQUENCE", "TILED"])
    def test_every_frame_and_tile_counts(self, shot, source):
        for number in (1001, 1002):
            write_image(beside(f"bumps.{number}.png"), 0.9)
        image = bpy.data.images.load("//bumps.1001.png")
        image.source = source
        obj = hitting(displaced(image))
        before = fingerprint(obj)
        write_image(beside("unrelated.1002.png"), 0.4)
        assert fingerprint(obj) == before
        write_image(beside("bumps.1002.png"), 0.4)
        assert fingerprint(obj) != before

    def test_baked_physics_counts_by_its_files(self, build):
        obj, cloth = build("cloth"), bpy.data.objects["Sheet"]
        cache = cloth.modifiers["Cloth"].point_cache
        cache.frame_end, cache.use_disk_cache = input_scenes.LAST, True
        before = fingerprint(obj)
        samples(obj)
        assert fingerprint(obj) == before, "playing writes frames, which are no input"
        with bpy.context.temp_override(point_cache=cache, active_object=cloth):
            bpy.ops.ptcache.bake(bake=True)
        baked, frames = fingerprint(obj), files(obj)
        assert len(frames) == input_scenes.LAST
        frames[-1].write_bytes(frames[-2].read_bytes())
        assert len({before, baked, fingerprint(obj)}) == 3

    def test_a_folder_in_place_of_a_file_is_not_read(self, shot):
        obj = sheet(side=2)
        obj.modifiers.new("Cache", "MESH_CACHE").filepath = "//"
        assert files(hitting(obj)) == []

    def test_a_huge_file_is_read_in_part_and_only_once(self, build, monkeypatch):
        obj = build("mesh_cache")
        monkeypatch.setattr(file_digests, "_BUDGET", 1 << 18)
        seen = set()
        for end in (b"a", b"b"):
            with beside("points.pc2").open("wb") as file:
                file.seek(1 << 24)
                file.write(end)
            seen.add(fingerprint(obj))
        monkeypatch.setattr(file_digests, "_sampled", None)
        assert fingerprint(obj) in seen
        assert len(seen) == 2


#: Bakes hold these. The first of each pair is from the first release's own code.
KEPT = {
    "constraints": ("fc5767525031c903", "2-ec6d522b44a247f6"),
    "skin": ("d7699aa948ff279e", "2-843ea875a7c79b02"),
    "nla": ("b023d8656b9a8184", "2-a8b1686084d1599f"),
    "instances": ("ce71719672211b91", "2-2cfa5da6e1de01a7"),
    "mesh_cache": ("705e3a453220e5bc", "2-388198bad60b6a25"),
    "emitter_with_fields": ("5b65adecbe530c49", "2-ab833e87a19935d4"),
}


@pytest.mark.parametrize("name", KEPT)
def test_every_blender_and_later_release_agrees(build, name):
    obj = build(name)
    api.update(obj, **simulation.kind_of(obj).former_defaults)  # As a file of that release holds.
    assert (old_fingerprint.fingerprint(obj), fingerprint(obj)) == KEPT[name]
