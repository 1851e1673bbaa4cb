"""Volumes play from folders of any name. OpenVDB needs help with that on Windows."""

import shutil

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.base import user_folders
from procanim_addon.core.cache import vdb
from support.helpers import reopen, save
from support.written_bakes import volume_files, write_bake

#: Inside Western Europe's code page, and outside it.
NAMES = ("café", "爆発 взрыв")


def assert_reads(folder):
    (file,) = volume_files(3)
    assert file.samefile(folder / "volume_3.vdb")


@pytest.mark.parametrize("name", NAMES)
def test_volumes_play_unsaved_saved_moved_and_linked(scene, tmp_path, monkeypatch, name):
    monkeypatch.setattr(user_folders, "unsaved_bakes", lambda: tmp_path / f"user {name}")
    bake = write_bake(api.add("explosion", name="Blast"))
    assert_reads(bake.folder)

    saved, within = [], f"procanim_cache/{bake.folder.name}"

    def note(*_):
        saved.extend((v.filepath.replace("\\", "/"), dict(v.items())) for v in bpy.data.volumes)

    bpy.app.handlers.save_post.insert(0, note)
    try:
        save(tmp_path / name / "shot.blend")
        save()
    finally:
        bpy.app.handlers.save_post.remove(note)
    assert saved == [(f"//{within}/volume_1.vdb", {})] * 2
    assert_reads(tmp_path / name / within)

    moved = shutil.copytree(tmp_path / name, tmp_path / f"{name} 2")
    reopen(moved / "shot.blend")
    assert_reads(moved / within)

    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(moved / "shot.blend"), link=True) as (there, here):
        here.objects = there.objects
    for obj in here.objects:
        bpy.context.scene.collection.objects.link(obj)
    save(tmp_path / "linking" / "shot.blend")
    reopen(tmp_path / "linking" / "shot.blend")
    assert_reads(moved / within)


def test_a_folder_that_blender_cannot_read_is_refused_before_baking(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(vdb, "_opens_any_path", lambda: False)
    monkeypatch.setattr(vdb, "_short_path", str)  # A drive without 8.3 names.
    save(tmp_path / "café" / "shot.blend")
    obj = api.add("explosion", resolution=16, particle_count=100)
    with pytest.raises(api.InputError, match=r"cannot open volumes in .*café.* turn volume off"):
        api.bake(obj)
    assert not list(tmp_path.rglob("*.vdb"))


@pytest.mark.exhaustive
def test_a_usd_in_such_a_folder_plays_in_another_blender(scene, tmp_path):
    save(tmp_path / " ".join(NAMES) / "shot.blend")
    blast = api.add("explosion", name="Blast")
    name = write_bake(blast).folder.name
    api.publish(blast, play=True)
    api.publish(blast)  # Over the one that plays.
    reopen(api.pack(tmp_path / "färm"))
    assert_reads(tmp_path / "färm" / "shot_usd" / f"{name}_volume")
