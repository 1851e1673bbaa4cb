"""Compiling beside a cold bake and ahead of any, in a copy of `core` with four tiny kernels."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.base import preparing, run_timer
from procanim_addon.core.base.progress import Progress
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.runtime import workers
from procanim_addon.core.runtime.compiling import compilers
from procanim_addon.core.runtime.compiling.flag import percent_compiled
from procanim_addon.core.runtime.compiling.preparation import Preparation, Record
from support.helpers import ROOT

NAMES = ["a", "b", "c", "d"]
KERNELS = '''
import os, time
from pathlib import Path

from numba.extending import intrinsic

from ..compute.jit import kernel


@intrinsic(prefer_literal=True)
def noted(_, name):
    """Logs who compiles a kernel, and holds them for as long as a file of its name is there."""
    def generate(context, *_):
        folder = Path(os.environ["PROCANIM_TEST_FOLDER"])
        with open(folder / "log", "a") as log:
            print(name.literal_value, os.getpid(), file=log)
        while (folder / name.literal_value).exists():
            time.sleep(0.01)
        return context.get_dummy_value()

    from numba import types
    return types.none(name), generate


def run(bake, stop, after_step):
    assert [a(1), b(1), c(1), d(1)] == [2, 2, 2, 2]
''' + "".join(f'\n\n@kernel\ndef {n}(x):\n    noted("{n}")\n    return x + 1\n' for n in NAMES)
LISTED = [
    *(["toy.kernels", name, ["toy"], True, 10 + n, ["int64"]] for n, name in enumerate(NAMES)),
    ["toy.gone", "a", ["toy"], True, 1, ["int64"]],
    ["toy.kernels", "renamed", ["toy"], True, 1, ["int64"]],
    ["toy.kernels", "a", ["toy"], True, 1, ["int64", "int64"]],
    ["toy.kernels", "b", [], False, 1, [["", "int64", "float32 2C"]]],  # It cannot add one to that.
]


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    core = tmp_path_factory.mktemp("copy") / "procanim_addon" / "core"
    shutil.copytree(ROOT / "procanim_addon" / "core", core)
    (core.parent / "__init__.py").touch()
    with open(core / "runtime" / "compiling" / "crew.py", "a") as crew:
        crew.write("_PATIENCE_SECONDS = 1e9")  # So that no wait ends by itself.
    (core / "toy").mkdir()
    (core / "toy" / "kernels.py").write_text(KERNELS)
    (core / "runtime" / "compiling" / "kernels.json").write_text(json.dumps(LISTED))
    return core


@pytest.fixture
def toy(core, tmp_path, monkeypatch, cold_workers):
    monkeypatch.setattr(workers, "__file__", str(core / "runtime" / "workers.py"))
    monkeypatch.setattr(compilers, "__file__", str(core / "runtime" / "compiling" / "compilers.py"))
    monkeypatch.setenv("PROCANIM_TEST_FOLDER", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    (tmp_path / "log").touch()
    bake = Bake(tmp_path / "bake")
    bake.job_folder.mkdir(parents=True)

    def log():
        return [
            (n, int(pid)) for n, pid in map(str.split, (tmp_path / "log").read_text().splitlines())
        ]

    yield SimpleNamespace(
        bake=bake,
        kernels=tmp_path / "kernels",
        log=log,
        names=lambda: sorted(name for name, _ in log()),
        hold=lambda name: (tmp_path / name).touch(),
        free=lambda name: (tmp_path / name).unlink(),
        start=lambda: workers.start_worker(bake.folder, tmp_path / "kernels", "toy.kernels", "toy"),
    )
    preparing.unregister()
    workers.dismiss()


def until(condition):
    deadline = time.monotonic() + 600  # A compiler of low priority waits for the other tests.
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    if sys.platform == "win32":
        kernel32 = ctypes.windll.kernel32
        process = kernel32.OpenProcess(0x100000, False, pid)  # To wait on.
        return bool(process and kernel32.WaitForSingleObject(process, 0))
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_cold_job_shares_its_kernels_and_compiles_each_once(toy, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    toy.hold("a"), toy.hold("d")
    work = toy.start()
    until(lambda: toy.names() == ["a", "d"])  # The first that is called, and the heaviest.
    toy.free("a")
    until(lambda: percent_compiled(toy.bake) == 100 - 100 * 13 // 47)
    assert work.running()
    toy.free("d")
    until(lambda: not work.running())
    work.close()
    assert (work.returncode, toy.names()) == (0, NAMES)
    by = dict(toy.log())
    assert by["a"] == by["b"] == by["c"] != by["d"]
    assert not is_alive(by["d"])


def test_cancel_ends_the_worker_and_its_compilers(toy, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    toy.hold("a"), toy.hold("d")
    work = toy.start()
    until(lambda: toy.names() == ["a", "d"])
    work.close()
    until(lambda: not any(is_alive(pid) for _, pid in toy.log()))


def test_a_job_takes_over_the_kernel_of_a_compiler_that_is_killed(toy):
    toy.hold("d")
    preparation = Preparation(toy.kernels)
    until(lambda: toy.names() == ["d"])
    work = toy.start()
    until(lambda: toy.names() == NAMES)
    preparation.stop()
    toy.free("d")
    until(lambda: not work.running())
    work.close()
    assert (work.returncode, toy.names()) == (0, [*NAMES, "d"])
    assert not Record(toy.kernels).is_done()


def test_a_job_does_not_wait_for_a_compiler_of_low_priority(toy):
    toy.hold("d")
    preparation = Preparation(toy.kernels, background=True)
    try:
        until(lambda: toy.names() == ["d"])
        work = toy.start()
        until(lambda: toy.names() == [*NAMES, "d"])
        toy.free("d")
        until(lambda: not work.running())
        work.close()
    finally:
        preparation.stop()
    assert work.returncode == 0


def test_a_window_prepares_once_and_gives_way(toy, scene):
    assert not bpy.app.timers.is_registered(preparing.tick), "there is no window here"
    other_window = Record(toy.kernels)
    other_window.make_folder()
    assert other_window.lock.acquire()
    assert preparing.tick()
    assert preparing.percent() is None
    other_window.lock.release()

    toy.hold("b")
    until(lambda: preparing.tick() and "b" in toy.names() and preparing.percent())
    pid = dict(toy.log())["b"]
    if sys.platform == "linux":
        assert os.getpriority(os.PRIO_PROCESS, pid) > os.getpriority(os.PRIO_PROCESS, 0)
    run_timer.watch(bake := object())
    try:
        assert preparing.tick()
        assert preparing.percent() is None
        assert not is_alive(pid)
    finally:
        run_timer.forget(bake)

    toy.free("b")
    until(lambda: preparing.tick() is None)
    assert toy.names() == sorted([*NAMES, "b"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert preparing.tick() is None


def test_the_record_is_outdated_by_an_update_or_another_processor(toy, core, monkeypatch):
    def noted():
        (record := Record(toy.kernels)).make_folder()
        record.note_done()
        return Record(toy.kernels).is_done()

    assert noted()
    os.utime(core / "compute" / "jit.py")
    assert not Record(toy.kernels).is_done()
    assert noted()
    monkeypatch.setenv("NUMBA_CPU_NAME", "another")
    assert not Record(toy.kernels).is_done()


def test_the_command_prepares_with_another_numba_too(toy, scene, tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("import numba; numba.__version__ = '0.99.0'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_LOCATOR_CLASSES", raising=False)  # Set by importing a kernel.
    assert cli.main(["prepare"]) == 0
    assert str(toy.kernels) in capfd.readouterr().out
    assert list(toy.kernels.glob("procanim/all-*/*/*.nbc"))
    work = toy.start()
    until(lambda: not work.running())
    work.close()
    assert (work.returncode, toy.names()) == (0, NAMES)


def test_a_folder_that_cannot_be_written_in_is_named(toy, scene, capsys):
    toy.kernels.touch()
    with pytest.raises(api.InputError, match=r"Cannot write in .*kernels"):
        api.prepare()
    assert preparing.tick() is None
    assert "Cannot write in" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_preparing_ends_at_the_first_kernel_that_cannot_be_saved(toy, tmp_path, monkeypatch):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    (tmp_path / "sitecustomize.py").write_text(limit)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would save it cut short.
    with pytest.raises(api.ProcAnimError, match=r"cannot be saved.*Free some disk space"):
        api.prepare()
    assert toy.names() == ["d"]
    assert not Record(toy.kernels).is_done()


def test_compiling_shows_its_own_share_and_still_counts_frames():
    progress = Progress("Flock", "compiling", 3, 12, compiled=40)
    assert (str(progress), progress.share) == ("Compiling, just once… 40%", 0.4)
