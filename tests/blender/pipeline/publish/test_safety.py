"""Publishing loses nothing, saves only what it changed, and says when a bake is out of date."""

import os
import shutil
import sys
import time

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import usd_readers
from procanim_addon.blender.base import run_timer
from procanim_addon.blender.pipeline.publish import usd_files
from procanim_addon.blender.pipeline.publish.publishing import plans
from procanim_addon.core.base import files
from procanim_addon.ui import background
from procanim_addon.ui.output import publishing
from support.helpers import assert_plays, reopen, save
from support.publish_rig import contents
from support.written_bakes import write_bake


@pytest.fixture
def flock(shot, scene):
    scene.frame_end = 3
    obj = api.add("flock", name="Sim", count=5)
    api.bake(obj)
    return obj


def click_publish(obj):
    publishing._start_publishing(bpy.context.scene, plans([obj], None, play=False))
    while run_timer.tick():
        time.sleep(0.05)
    return background.outcomes["publish"]


def is_open(file):
    """Return whether this process has the file open or mapped, so Windows cannot replace it."""
    if not os.path.exists("/proc/self/maps"):
        return False
    with open("/proc/self/maps") as maps:
        opened = (os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd"))
        return f"{file}\n" in maps.read() or str(file) in opened


def test_a_usd_that_plays_is_closed_to_be_replaced(flock, monkeypatch):
    [file] = api.publish(flock, play=True)
    deliver, were_open = files.deliver, []

    def watched(source, target):
        were_open.append(is_open(source) or is_open(target))
        deliver(source, target)

    monkeypatch.setattr(files, "deliver", watched)
    for publish in (api.publish, click_publish):
        assert_plays(flock, 2)
        before = file.stat()
        publish(flock)
        assert not os.path.samestat(before, file.stat())
        assert usd_readers.plays(flock)
        assert_plays(flock, 3)
    assert were_open == [False, False]
    assert list(file.parent.iterdir()) == [file]


def test_a_usd_that_another_program_holds_is_named_and_the_new_one_kept(shot, monkeypatch):
    blast = api.add("explosion", name="Blast")
    first = write_bake(blast)
    [file] = api.publish(blast)
    second = write_bake(blast)

    def held(*_):
        raise files.InUse("held")

    monkeypatch.setattr(files, "replace", held)
    with pytest.raises(files.InUse, match=r"Blast\.usdc is open .*Blast-new\.usdc"):
        api.publish(blast)
    volumes = {f"{bake.folder.name}_volume" for bake in (first, second)}
    assert {path.name for path in file.parent.iterdir()} == {file.name, "Blast-new.usdc", *volumes}


def test_volumes_are_not_written_or_deleted_through_a_link(shot, tmp_path):
    blast = api.add("explosion", name="Blast")
    write_bake(blast)
    [file] = api.publish(blast)
    [volumes] = file.parent.glob("*_volume")
    archive = volumes.rename(tmp_path / "archive")
    volumes.symlink_to(archive)
    (archive / "volume_2.vdb").unlink()
    before = contents(archive)
    with pytest.raises(api.InputError, match="is a link to another folder"):
        api.publish(blast)
    write_bake(blast)
    api.publish(blast)
    assert contents(archive) == before


def test_a_usd_that_plays_is_known_by_another_route(flock, tmp_path):
    [file] = api.publish(flock, play=True)
    (tmp_path / "route").symlink_to(file.parent)
    assert plans([flock], tmp_path / "route", play=False)[0].play


@pytest.mark.skipif(sys.platform == "win32", reason="It would look for that server")
def test_volumes_beside_a_usd_on_a_server_keep_the_network_path(shot):
    blast = api.add("explosion", name="Blast")
    name = write_bake(blast).folder.name
    api.publish(blast, play=True)
    for cache in bpy.data.cache_files:
        cache.filepath = r"\\server\share\Blast.usdc"
    assert usd_readers.follow(blast, name, has_cache=False) == rf"\\server\share\{name}_volume"
    api.play_from_cache(blast)


@pytest.mark.exhaustive
def test_the_api_the_command_and_the_panel_give_one_note_of_a_stale_bake(
    flock, shot, tmp_path, capfd
):
    api.update(flock, count=6)
    save()
    note, notes = "'Sim' has changed since it was baked; {} the bake as it is.".format, []
    assert note("publishing") in click_publish(flock)[0]
    api.publish(flock, notify=notes.append)
    api.pack(tmp_path / "farm", notify=notes.append)
    api.convert_to_keyframes(flock, notify=notes.append)
    assert notes == list(map(note, ("publishing", "packing", "converting")))
    assert cli.main(["publish", str(shot)]) == 0
    assert note("publishing") in capfd.readouterr().err


def test_the_command_saves_only_a_change_and_over_nobodys_save(flock, shot, monkeypatch, capfd):
    flock.name = "Edited"
    save(shot.with_name("edited.blend"), copy=True)
    flock.name = "Sim"
    save()
    write = usd_files.write

    def while_an_artist_saves(*arguments):
        write(*arguments)
        shutil.copy(shot.with_name("edited.blend"), shot)

    with monkeypatch.context() as patch:
        patch.setattr(usd_files, "write", while_an_artist_saves)
        assert cli.main(["publish", str(shot), "--play"]) == 1
    assert "saved by someone else" in capfd.readouterr().err
    assert shot.read_bytes() == shot.with_name("edited.blend").read_bytes()

    assert cli.main(["publish", str(shot), "--play"]) == 0
    saved = shot.stat().st_mtime_ns
    assert cli.main(["publish", str(shot), "--play"]) == 0
    assert shot.stat().st_mtime_ns == saved
    reopen(shot)
    assert usd_readers.plays(bpy.data.objects["Edited"])
