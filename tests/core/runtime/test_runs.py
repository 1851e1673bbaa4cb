"""The blocking driver of background work, and the tasks that it runs."""

import tempfile
import time
from contextlib import ExitStack

import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.runtime.runs import run_to_end
from procanim_addon.core.runtime.tasks import Task, TaskRun, entry_point
from support.scripted_run import ScriptedRun


def test_it_passes_on_all_progress_and_each_note_once():
    run, reports, notes = ScriptedRun(), [], []
    assert run_to_end(run, reports.append, notes.append) == 42
    assert [report.done for report in reports] == [1, 2, 3]
    assert notes == ["note 1", "note 2", "note 3"]
    assert run.stopped


def test_a_failed_run_gives_its_last_notes_and_is_stopped():
    run, notes = ScriptedRun(2, InputError("no")), []
    with pytest.raises(InputError):
        run_to_end(run, notify=notes.append)
    assert (notes, run.stopped) == (["note 1", "note 2"], True)


def test_ctrl_c_in_the_reporter_stops_the_run():
    def interrupt(_):
        raise KeyboardInterrupt

    run = ScriptedRun()
    with pytest.raises(KeyboardInterrupt):
        run_to_end(run, interrupt)
    assert (run.done, run.stopped) == (1, True)


def test_a_ready_run_is_polled_without_a_pause(monkeypatch):
    class Ready(ScriptedRun):
        ready, interval = True, 1.0

    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it slept"))
    assert run_to_end(Ready()) == 42


def test_an_entry_point_leaves_out_the_name_of_the_installed_package():
    assert entry_point(run_to_end) == "core.runtime.runs:run_to_end"


def test_a_task_that_cannot_start_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cleanup, cleaned = ExitStack(), []
    cleanup.callback(cleaned.append, True)
    with pytest.raises(FileNotFoundError):
        TaskRun(Task(entry_point(run_to_end), "work"), str(tmp_path / "no_blender"), cleanup)
    assert (cleaned, list(tmp_path.iterdir())) == ([True], [])
