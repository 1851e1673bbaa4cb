"""A worker stays warm between bakes, and nobody can tell, but for the time."""

import os
import subprocess
import time
from pathlib import Path

import bpy
import pytest

import procanim_addon
from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.core.runtime import workers
from support.gates import Gate
from support.helpers import ROOT, python_command
from support.promise_rig import cancel, differing, finish, finished_files, linux_only
from support.simulation_cases import CASES

pytestmark = pytest.mark.one_bpy


@pytest.fixture
def flock(shot):
    return CASES["flock"].build()


def bake(obj):
    """Bake, and return the worker's process."""
    finish(run := baking.BakeRun(obj))
    assert api.status(obj).state == "baked"
    return run._worker.process


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.exhaustive
def test_every_kind_gives_a_new_workers_bits_in_a_used_one(shot, monkeypatch):
    def bake_kind(kind):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.context.scene.frame_end = 12
        return bake(obj := CASES[kind].build()), finished_files(obj)

    fresh = {}
    for kind in CASES:
        workers.dismiss()
        fresh[kind] = bake_kind(kind)[1]
    # New memory holds zeros, and used memory anything. This makes glibc's hold the worst.
    monkeypatch.setenv("MALLOC_PERTURB_", "1")
    monkeypatch.setattr("procanim_addon.core.runtime.child.subprocess", subprocess)
    used = {kind: bake_kind(kind) for kind in CASES}
    assert len({process for process, _ in used.values()}) == 1
    assert not {kind: found for kind in CASES if (found := differing(fresh[kind], used[kind][1]))}


def test_it_stays_through_cancel_and_serves_live(flock):
    with Gate(3).holding() as gate:
        run = baking.BakeRun(flock)
        while run.progress().done < 3:
            assert run.poll()
            time.sleep(0.005)
        cancel(run)
        assert api.status(flock).can_resume
        gate.open()
        assert bake(flock) is run._worker.process
        api.set_live(flock)
        assert not workers._idle
        api.set_live(flock, False)


def test_it_is_replaced_when_its_threads_variables_or_code_change_or_it_dies(flock, monkeypatch):
    last = bake(flock)
    assert bake(flock) is last
    stamps = workers._stamps

    def kill():
        last.kill()
        last.wait()

    for change in (
        lambda: monkeypatch.setenv("NUMBA_NUM_THREADS", "7"),
        monkeypatch.undo,
        lambda: monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", "9"),
        lambda: monkeypatch.setattr(workers, "_stamps", lambda path: [*stamps(path)][1:]),
        kill,
    ):
        change()
        before, last = last, bake(flock)
        assert (before.poll() is None, last.poll()) == (False, None)
    procanim_addon.unregister()
    assert last.poll() is not None


def test_it_retires_and_a_job_that_just_missed_it_gets_another(flock, cold_workers, monkeypatch):
    monkeypatch.setenv("PROCANIM_IDLE_SECONDS", "1")
    (first := bake(flock)).wait(60)
    with monkeypatch.context() as patch:
        patch.setattr(workers.Child, "running", lambda _: True)
        run = baking.BakeRun(flock)
    assert run.worker_pid == first.pid
    finish(run)
    assert (api.status(flock).state, run.worker_pid != first.pid) == ("baked", True)


@linux_only
def test_an_idle_one_holds_nothing_and_does_nothing(flock, tmp_path, monkeypatch):
    def status(field):
        lines = (process / "status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field))

    def seconds_used():
        return (process / "stat").read_text().rpartition(")")[2].split()[11:13]

    monkeypatch.chdir(tmp_path)
    process = Path("/proc", str(bake(flock).pid))
    small = status("RssAnon")
    api.update(flock, count=200_000)
    bpy.context.scene.frame_end = 2
    bake(flock)
    wait_until(lambda: status("RssAnon") < small + 8_000)
    assert status("VmHWM") > status("VmRSS") + 20_000
    held = [*(process / "fd").iterdir(), process / "cwd"]
    assert str(tmp_path) not in " ".join([*map(os.readlink, held), (process / "maps").read_text()])
    time.sleep(0.2)
    before = seconds_used(), status("voluntary_ctxt_switches")
    time.sleep(0.3)
    assert (seconds_used(), status("voluntary_ctxt_switches")) == before


@linux_only
def test_an_idle_one_ends_with_a_parent_that_says_no_goodbye():
    source = """
        import os, pathlib
        from procanim_addon.core.runtime import workers
        workers.warm_up(pathlib.Path(os.environ["NUMBA_CACHE_DIR"]), "")
        print(workers._idle[0].child.process.pid, flush=True)
        os._exit(0)
    """
    pid = subprocess.check_output(python_command(source), cwd=ROOT, text=True).strip()
    command_line = Path("/proc", pid, "cmdline")
    wait_until(lambda: not command_line.exists() or not command_line.read_bytes())


def test_the_share_of_threads_changes_only_between_steps(tmp_path, monkeypatch):
    from procanim_addon.core.base import thread_share
    from procanim_addon.core.runtime import bake_loop, worker

    inbox, limits = worker._Inbox(), []

    def run(bake, stop, after_step):
        inbox.hear({"threads": 5})
        limits.append(thread_share.limit)
        after_step()
        limits.append(thread_share.limit)

    monkeypatch.setattr(bake_loop, "run", run)
    for name in ("offered", "limit"):
        monkeypatch.setattr(thread_share, name, 3)
    assert worker._run(worker._Job(str(tmp_path), "runtime.bake_loop", "flock")) == 0
    assert limits == [3, 5]
