"""A pack holds none of the artist's paths, and changes nothing outside its folder."""

import json
import os
import shutil
from pathlib import Path

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.pipeline.publish.contents import gather
from procanim_addon.core.base import files
from procanim_addon.core.pipeline import pack_folder
from support.helpers import file_output, reopen, save, sheet
from support.publish_rig import contents, poster, props
from support.simulation_cases import CASES
from support.written_bakes import volume_files, write_bake


def traces(pack, *words):
    """Return the files of a pack that have one of the words in their name or bytes."""
    forms = [word.encode(code) for word in words for code in ("utf-8", "utf-16-le", "utf-32-le")]
    found = {}
    for path in filter(Path.is_file, pack.rglob("*")):
        name = path.relative_to(pack).as_posix()
        held = name.encode() + path.read_bytes()
        assert path.suffix != ".blend" or path.read_bytes().startswith(b"BLENDER")  # Uncompressed.
        if offsets := [at for at in map(held.find, forms) if at >= 0]:
            found[name] = held[max(offsets[0] - 80, 0) : offsets[0] + 80]
    return found


def test_no_byte_of_a_pack_names_the_artists_folders(scene, tmp_path):
    home, farm = tmp_path / "home" / "annabel_lee", tmp_path / "farm"
    project, assets = home / "secret_job", home / "secret_assets"
    project.mkdir(parents=True)
    scene.frame_end, scene.render.filepath = 3, str(assets / "previews") + os.sep
    api.bake(api.add("flock", name="Birds", count=3))
    lost = api.add("flock", name="Lost", count=3)
    api.bake(lost)
    shutil.rmtree(api.status(lost).folder)
    poster(assets / "green.png")
    bpy.data.materials.new("Appended").use_fake_user = True
    save(assets / "birds.blend", compress=True)

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.frame_end = 3
    save(project / "shot.blend")
    with bpy.data.libraries.load(str(assets / "birds.blend"), link=True) as (_, linked):
        linked.objects = ["Birds", "Poster"]
    for obj in linked.objects:
        scene.collection.objects.link(obj)
    shutil.copy(assets / "birds.blend", assets / "paints.blend")
    inside = assets / "paints.blend" / "Material"
    bpy.ops.wm.append(directory=f"{inside}{os.sep}", filename="Appended", set_fake=True)
    write_bake(api.add("explosion", name="Blast"), range(1, 4))
    sparks = api.add("emitter", name="Sparks", burst=5)
    api.bake(sparks)
    api.bake(CASES["motion"].build())
    api.publish([sparks, "Blast"], home / "secret_usd", play=True)
    props(scene, home / "secret_plates")
    shortened = bpy.data.images.load(str(shutil.copy(assets / "green.png", project / "a.png")))
    shortened.filepath, shortened.use_fake_user = "//a.png", True
    packed_in = bpy.data.images.load(str(assets / "green.png"))
    packed_in.pack()
    missing = bpy.data.images.new("Missing", 1, 1)
    missing.source, missing.filepath = "FILE", str(home / "secret_gone" / "gone.png")
    packed_in.use_fake_user = missing.use_fake_user = True
    (project / "notes.txt").write_text("Hello")
    bpy.data.texts.load(str(project / "notes.txt"))
    file_output(str(project / "passes"))
    scene.render.filepath = str(project / "renders" / "beauty_")
    scene.procanim_publish.pack_output = str(home / "secret_out" / "pack")
    scene.procanim_film.shots.add().file = str(project / "other.blend")
    save()

    notes = []
    api.pack(farm, notify=notes.append)
    assert traces(farm, "annabel", "secret_", tmp_path.name) == {}
    assert [note.split()[:3] for note in notes] == [
        ["The", "pack", "renders"],
        ["Not", "packed", "(missing,"],
    ]
    shutil.rmtree(home)
    reopen(farm / "shot.blend")
    assert bpy.context.scene.render.filepath == "//renders/beauty_"
    assert [api.status(obj).state for obj in api.simulations()] == ["baked"] * 4
    assert [farm in path.parents for path in volume_files(2)] == [True]
    [gone] = json.loads((farm / pack_folder.LISTING).read_text())["left_out"]
    assert bpy.data.images["Missing"].filepath == f"//{gone}"


@pytest.mark.exhaustive
def test_a_path_in_the_artists_own_text_stays_and_is_told_of(shot, scene, tmp_path):
    scene["reference"], notes = str(shot.with_name("board.pdf")), []
    reopen(api.pack(tmp_path / "farm", notify=notes.append))
    assert bpy.context.scene["reference"] == str(shot.with_name("board.pdf"))
    assert f"shot.blend still names {shot.parent}" in notes[0]


def fill(folder, texts):
    with pack_folder.filling(folder, "shot.blend") as pack:
        for name, text in texts.items():
            pack.path(name).write_text(text)
            pack.add(name)


@pytest.mark.parametrize("linked", ["textures", ".procanim-unfinished"])
def test_nothing_is_written_or_deleted_through_a_link(tmp_path, linked):
    farm, theirs = tmp_path / "farm", tmp_path / "theirs"
    fill(farm, {"shot.blend": "1", "textures/wood.png": "wood"})
    (farm / "textures").rename(theirs)
    shutil.copytree(theirs, theirs / "pack")
    (farm / linked).symlink_to(theirs)
    before = contents(theirs)
    with pytest.raises(api.InputError, match=f"{linked} is a link to another folder"):
        fill(farm, {"shot.blend": "2", "textures/wood.png": "oak"})
    assert (farm / "shot.blend").read_text() == "1"
    if linked == "textures":
        fill(farm, {"shot.blend": "3"})
    assert contents(theirs) == before


def test_a_file_that_is_held_open_is_named_and_its_new_version_kept(tmp_path, monkeypatch):
    farm, replace = tmp_path / "farm", files.replace
    fill(farm, {"shot.blend": "1", "same.png": "same", "old.png": "old"})

    def held(source, target):
        if target.name in ("shot.blend", "same.png"):
            raise files.InUse("held")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "replace", held)
        with pytest.raises(files.InUse, match=r"shot\.blend is open .*shot-new\.blend"):
            fill(farm, {"shot.blend": "2", "same.png": "same"})
    names = {"shot.blend", "shot-new.blend", "same.png", "old.png", pack_folder.LISTING}
    assert contents(farm).keys() == names
    assert (farm / "shot-new.blend").read_text() == "2"
    fill(farm, {"shot.blend": "3", "same.png": "same"})
    assert contents(farm).keys() == names - {"old.png"}


def test_an_overlong_name_gets_a_message(shot, tmp_path):
    with pytest.raises(api.InputError, match="too long"):
        api.pack(tmp_path / ("a" * 300))


def test_a_folder_where_a_file_should_be_is_not_taken(shot, tmp_path):
    cache = sheet().modifiers.new("Cache", "MESH_CACHE")
    cache.filepath = str(tmp_path)
    assert gather(shot).files == {}


@pytest.mark.exhaustive
def test_a_bake_with_a_file_as_input_is_still_baked_in_the_pack(shot, scene, tmp_path):
    scene.frame_end, ground = 3, sheet("Ground")
    bumps = bpy.data.textures.new("Bumps", "IMAGE")
    bumps.image = poster(tmp_path / "maps" / "bumps.png").active_material.node_tree.nodes[-1].image
    ground.modifiers.new("Bumps", "DISPLACE").texture = bumps
    api.add_collider(ground)
    api.bake(api.add("emitter", name="Sparks", burst=5))
    notes = []
    reopen(api.pack(tmp_path / "farm", notify=notes.append))
    assert (api.status("Sparks").state, notes) == ("baked", [])
