"""Background work in a window: the one timer, the panels' outcomes, and opening another file."""

import time

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.blender.base import run_timer
from procanim_addon.core.base.errors import InputError
from procanim_addon.ui import background
from procanim_addon.ui.film import run as film_run
from procanim_addon.ui.kinds.motion.guesses import start_training
from procanim_addon.ui.simulation import running
from support.gates import Gate
from support.helpers import reopen, save
from support.scripted_run import ScriptedRun
from support.simulation_cases import walker


@pytest.fixture(autouse=True)
def _no_outcomes(scene):
    tick_to_end()
    background.outcomes.clear()


def tick_to_end():
    while (pause := run_timer.tick()) is not None:
        time.sleep(pause)


def test_a_panel_says_how_each_run_ended():
    runs = {"done": ScriptedRun(2), "failed": ScriptedRun(2, InputError("No.")), "x": ScriptedRun()}
    for key, run in runs.items():
        background.watch(key, run, "Got {}.".format)
    run_timer.tick()
    bpy.ops.procanim.cancel_task(key="x")
    tick_to_end()
    assert background.outcomes == {
        "done": ("Got 42.\nnote 1\nnote 2", False),
        "failed": ("No.", True),
        "x": ("Cancelled. Finished work is kept.\nnote 1", False),
    }
    assert all(run.stopped for run in runs.values())
    assert not background.runs


def test_a_result_is_taken_before_its_run_cleans_up():
    run = ScriptedRun(1)
    background.watch("key", run, lambda _: f"stopped: {run.stopped}")
    tick_to_end()
    assert background.outcomes["key"].text.startswith("stopped: False")


def test_a_bug_in_one_run_does_not_end_the_others(capsys):
    background.watch("poll", ScriptedRun(1, KeyError("oops")), str)
    background.watch("result", unlucky := ScriptedRun(1), lambda _: 1 / 0)
    background.watch("sound", ScriptedRun(), str)
    tick_to_end()
    assert "KeyError: 'oops'" in background.outcomes["poll"].text
    assert unlucky.stopped
    assert not background.outcomes["sound"].failed
    assert capsys.readouterr().err.count("Traceback") == 2


def test_each_run_keeps_its_own_interval():
    slow, quick = ScriptedRun(), ScriptedRun()
    slow.interval = 60
    for run in (slow, quick):
        run_timer.watch(run)
    pauses = [run_timer.tick() for _ in range(3)]
    run_timer.forget(slow)
    assert (slow.done, quick.done, pauses[0]) == (1, 3, 0)
    assert pauses[-1] > 50
    assert not bpy.app.timers.is_registered(run_timer.tick)


def test_opening_a_file_ends_only_the_work_on_the_open_one(shot):
    flocks = [api.add("flock", count=5) for _ in range(2)]
    character = walker(clips=("walk", "run"))
    save()
    background.watch("pack", elsewhere := ScriptedRun(), str)
    for flock in flocks:
        running.start_bake(flock, resume=False)
    start_training(character)
    bake_for_film([(bpy.context.scene.session_uid, (1, 3))])
    reopen(shot)
    assert (running.busy(), film_run.is_running(), elsewhere.stopped) == (False, False, False)
    tick_to_end()
    assert list(background.outcomes) == ["pack"]
    assert not running.errors


def bake_for_film(spans):
    background.watch(film_run.KEY, film_run._SceneBakes("film.mp4", spans), lambda _: "Baked.")


@pytest.mark.parametrize("ending", ["done", "refused", "cancel_bake", "cancel_film"])
def test_the_bakes_of_a_film(scene, ending):
    first = api.add("flock", name="A", count=5, min_speed=99 if ending == "refused" else 0)
    second = api.add("flock", name="B", count=5)
    bake_for_film([(scene.session_uid, (1, 3))])
    if ending.startswith("cancel"):
        with Gate(0).holding():
            run_timer.tick()
        assert first.session_uid in baking.running
        running.cancel_bakes(None) if ending == "cancel_bake" else background.cancel(film_run.KEY)
    tick_to_end()
    text, failed = background.outcomes[film_run.KEY]
    assert text.startswith({"done": "Baked", "refused": "'A': min_speed"}.get(ending, "Cancelled"))
    assert failed == (ending == "refused")
    assert api.status(second).state == ("baked" if ending == "done" else "not baked")
