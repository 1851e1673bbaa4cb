"""File operations among other programs, links and bad names."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from procanim_addon.core.base import files
from procanim_addon.core.base.errors import InputError
from support.held_files import held, held_for_a_moment

with_links = pytest.mark.skipif(sys.platform == "win32", reason="links take a privilege there")


def start(source, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    opening = "import sys; from pathlib import Path; from procanim_addon.core.base import files\n"
    command = [sys.executable, "-c", opening + source, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def write(path, data, **options):
    with files.atomic(path, **options) as file:
        file.write(data)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def video(tmp_path):
    (tmp_path / "shot.mp4").write_bytes(b"old")
    return tmp_path / "shot.mp4"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(files, "_WRITE_TIMEOUT", 0.02)


def test_a_file_held_for_a_moment_is_waited_for(video):
    with held_for_a_moment(video):
        write(video, b"new")
    assert contents(video.parent) == {"shot.mp4": b"new"}
    with held_for_a_moment(video):
        files.remove(video)
    assert not video.exists()


def test_a_file_that_stays_held_is_named_and_left_whole(video, impatient):
    with held(video):
        for change in (lambda: write(video, b"new"), lambda: files.remove(video)):
            with pytest.raises(files.InUse, match=r"shot\.mp4 is open in another") as raised:
                change()
            assert files.write_failure(video.parent, raised.value) is raised.value
        files.discard(video)
    assert contents(video.parent) == {"shot.mp4": b"old"}


def test_every_finished_result_is_kept_beside_a_held_file(video, impatient):
    with held(video):
        for data, name in ((b"first", r"shot-new\.mp4"), (b"second", r"shot-new2\.mp4")):
            with pytest.raises(files.InUse, match=rf"shot\.mp4 is open.*kept as .*{name}"):
                write(video, data, keep=True)
    expected = {"shot.mp4": b"old", "shot-new.mp4": b"first", "shot-new2.mp4": b"second"}
    assert contents(video.parent) == expected


def test_a_file_is_read_whole_while_another_process_keeps_replacing_it(tmp_path):
    path = tmp_path / "order.json"
    write(path, b"0" * 100)
    source = """for number in range(300):
    with files.atomic(Path(sys.argv[1])) as file:
        file.write(b"%d" % (number % 10) * 100)"""
    with start(source, path) as writer:
        while writer.poll() is None:
            data = files.read_bytes(path)
            assert data == data[:1] * 100 != b""
            time.sleep(0.001)
    assert writer.returncode == 0


@pytest.mark.parametrize("link", [os.link, pytest.param(os.symlink, marks=with_links)])
def test_nothing_is_written_through_a_link_at_the_temporary_name(video, link):
    target = video.with_name("bake.json")
    link(video, f"{target}{files.TEMPORARY}")
    write(target, b"new")
    assert contents(video.parent) == {"shot.mp4": b"old", "bake.json": b"new"}


@with_links
def test_a_lock_makes_no_file_through_a_link(tmp_path):
    (tmp_path / "lock").symlink_to(tmp_path / "elsewhere")
    lock = files.Lock(tmp_path / "lock")
    assert lock.acquire()
    lock.release()
    assert list(contents(tmp_path)) == ["lock"]


@pytest.mark.parametrize("can_link", [True, False])
def test_a_copy_replaces_its_target_and_never_harms_its_source(video, monkeypatch, can_link):
    if not can_link:
        monkeypatch.setattr(os, "link", lambda source, _: os.rmdir(source))
    files.link_or_copy(video, video)
    copy = video.with_name("copy")
    source = video.rename(f"{copy}{files.TEMPORARY}")
    copy.write_bytes(b"earlier")
    for _ in range(2):
        files.link_or_copy(source, copy)
    assert contents(video.parent) == {"copy.tmp": b"old", "copy": b"old"}


@pytest.mark.parametrize("name", ["x" * 300, "new/" + "x" * 300, "ab/" * 20_000, "nul\0l"], ids=len)
def test_an_impossible_name_is_refused_in_a_short_message(tmp_path, name):
    with pytest.raises(InputError, match="too long") as raised:
        files.require_writable(tmp_path / name)
    assert len(str(raised.value)) < 300


def test_a_lock_holds_against_another_process_and_ends_with_it(tmp_path):
    lock = files.Lock(tmp_path / "lock")
    source = "lock = files.Lock(Path(sys.argv[1])); print(lock.acquire(), flush=True); input()"
    with start(source, tmp_path / "lock") as holder:
        assert holder.stdout.readline().strip() == b"True"
        assert not lock.acquire()
        holder.kill()
    assert lock.acquire()
    assert not files.Lock(tmp_path / "lock").acquire()
    with start(source, tmp_path / "lock") as other:
        assert other.communicate(b"\n")[0].strip() == b"False"
    lock.release()
    assert lock.acquire()
    lock.release()
