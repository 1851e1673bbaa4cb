"""Independent simulations bake at once where they fit, and give what they give in turn."""

import os
import re
import signal
import time

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking, side_by_side
from procanim_addon.blender.base import run_timer
from procanim_addon.core.base import resources
from procanim_addon.core.runtime import child, workers
from procanim_addon.ui.simulation import running
from support.chains import hail, hammock
from support.drawn_panels import drawn
from support.gates import Gate
from support.helpers import frame_files

pytestmark = pytest.mark.one_bpy


@pytest.fixture
def gate(shot, monkeypatch):
    """Holds every bake at its third frame, on a machine with six threads."""
    monkeypatch.setattr(side_by_side, "_WORTH_A_WORKER_SECONDS", 0)
    monkeypatch.setattr(child, "GRACE_SECONDS", 60)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "6")
    with Gate(3).holding() as held:
        yield held


@pytest.fixture
def flocks(gate):
    return [api.add("flock", name=name, count=50, seed=n) for n, name in enumerate("AB")]


def names():
    return [run.name for run in baking.runs()]


def when_held(count, action):
    """Return a reporter that calls `action` once, when so many bakes wait at the gate."""
    actions = [action]

    def report(_):
        if actions and sum(run.progress().done >= 3 for run in baking.runs()) == count:
            actions.pop()()

    return report


def test_a_chain_keeps_its_order_and_the_threads_are_shared(gate, monkeypatch):
    sheet, flock = hammock(), api.add("flock", name="Flock", count=50, colliders=nothing())
    api.add_collider(sheet, shape="mesh")
    objects, at_once, shares = [sheet, hail(), flock], set(), {}
    limit = workers.Work.limit_threads
    monkeypatch.setattr(
        workers.Work,
        "limit_threads",
        lambda work, count: (shares.setdefault(work, []).append(count), limit(work, count)),
    )
    opener, last = when_held(2, gate.open), {}

    def report(now):
        at_once.add(frozenset(names()))
        last[now.name] = now.done
        opener(now)

    api.bake(progress=report)
    assert {"Sheet", "Flock"} in at_once
    assert not any({"Sheet", "Hail"} <= each for each in at_once)
    assert last == dict.fromkeys(("Sheet", "Hail", "Flock"), 12)
    assert [6, 3] in [counts[:2] for counts in shares.values()]
    assert any(counts[-2:] == [3, 6] for counts in shares.values())  # The last one takes all.
    assert all(map(api.is_up_to_date, objects))
    together = list(map(frame_files, objects))
    for obj in objects:
        api.bake(obj)
    assert list(map(frame_files, objects)) == together


def nothing():
    return bpy.data.collections.new("Nothing")


def test_a_bake_that_has_no_frames_yet_prints_no_errors_as_another_begins(gate, capfd):
    hammock(), api.add("flock", count=50), hail(colliders=nothing())
    gate.shut(0)

    def report(_):
        if len(names()) == 3:
            gate.open()

    api.bake(progress=report)
    assert "Error" not in "".join(capfd.readouterr())


def test_cancel_stops_all_and_a_crash_only_one(gate, flocks):
    def interrupt():
        raise KeyboardInterrupt

    def crash():
        os.kill(baking.runs()[0].worker_pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    with pytest.raises(KeyboardInterrupt):
        api.bake(progress=when_held(2, interrupt))
    assert not baking.running
    assert all(api.status(obj).can_resume and api.status(obj).frames_done >= 3 for obj in flocks)

    notes = []
    with pytest.raises(api.ProcAnimError, match="'A': the solver stopped"):
        api.bake(progress=when_held(2, crash), notify=lambda n: (notes.append(n), gate.open()))
    assert ["Letting the bakes under way finish" in note for note in notes] == [True]
    assert (api.status("A").can_resume, api.status("B").state) == (True, "baked")


@pytest.mark.parametrize("how", ["script", "sidebar"])
def test_one_that_does_not_fit_beside_another_waits(gate, flocks, monkeypatch, how):
    def available():
        asked.append(names())
        if names():
            gate.open()
        return 1.5 * resources.WORKER_MEMORY

    asked = []
    monkeypatch.setattr(resources, "available_memory", available)
    if how == "script":
        api.bake()
    else:
        running.queue_if_needed(flocks)
        while run_timer.tick() is not None:
            time.sleep(0.005)
    assert asked == [[], ["A"], []]
    assert (all(map(api.is_up_to_date, flocks)), running.errors) == (True, {})


def test_the_sidebar_has_a_bar_for_each_and_cancels_one(gate, flocks):
    def tick_until(condition):
        while not condition():
            assert run_timer.tick() is not None
            time.sleep(0.005)

    api.update(flocks[1], frame_end=96)
    running.queue_if_needed(flocks)
    tick_until(lambda: [run.progress().done >= 3 for run in baking.runs()] == [True, True])
    bpy.context.view_layer.objects.active = None
    bars = re.findall(r"procanim_progress\w*", " ".join(drawn("PROCANIM_PT_scene")))
    first, second = (getattr(bpy.context.window_manager, bar) for bar in bars)
    assert first >= 25 > second > 0
    running.cancel_bakes(flocks[0])
    tick_until(lambda: names() == ["B"])
    gate.open()
    while run_timer.tick() is not None:
        time.sleep(0.005)
    assert (api.status("A").can_resume, api.status("B").state) == (True, "baked")
