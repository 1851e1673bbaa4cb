"""The code that runs in a Dask worker: it starts a task's Blender, and publishes its status.

bpy never loads here. It is not safe in threads, and a crash would take the worker along.
"""

from __future__ import annotations

import importlib.util
import os
import shutil
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from distributed import Status, get_worker

from ...base import release
from ...base.errors import InputError, ProcAnimError
from ..child import Crashed
from ..child_side import Unfit
from ..runs import run_to_end
from ..tasks import Task, TaskRun, Versions
from .task_status import BUSY, CRASHED, DONE, FAILED, LOST, REFUSED, TOPIC, UNFIT, TaskStatus

_STATUS_SECONDS = 0.25
_GOING_DOWN = (Status.closing, Status.closed, Status.failed)
#: A task uses all the cores, however many threads the worker has and clients it serves.
_one_at_a_time = threading.Lock()


def run_task(key: str, code: str, blender: str, task: dict[str, Any]) -> dict[str, Any]:
    """Run a task and return its last `TaskStatus`.

    These arguments must never change: through them a worker finds that its version differs.
    """
    if code != release.digest():
        status = TaskStatus(
            key, UNFIT, "has another version of ProcAnim. Install this one and restart it."
        )
    elif not _one_at_a_time.acquire(blocking=False):
        status = TaskStatus(key, BUSY)
    else:
        try:
            status = _attempt(key, Task(**task), Versions(code, blender))
        finally:
            _one_at_a_time.release()
    get_worker().log_event(TOPIC, asdict(status))  # A cancelled task's result reaches nobody.
    return asdict(status)


def _attempt(key: str, task: Task, versions: Versions) -> TaskStatus:
    status = TaskStatus(key)
    try:
        _require_shared(task)
        # Dask clears its own folder after a worker that was killed.
        run = TaskRun(task, _blender(), None, versions, get_worker().local_directory)
        _follow(run, status)
        # A client that was killed cannot, and the copy would keep old bakes from being cleared.
        if task.shares_blend and _is_cancelled(key):
            Path(task.blend).unlink(missing_ok=True)
    except OSError as error:
        status.outcome, status.text = UNFIT, f"cannot start Blender ({error})."
    except ProcAnimError as error:
        outcomes = {Unfit: UNFIT, Crashed: CRASHED, InputError: REFUSED}
        fitting = (outcome for kind, outcome in outcomes.items() if isinstance(error, kind))
        status.outcome, status.text = next(fitting, FAILED), str(error)
    return status


def _follow(run: TaskRun, status: TaskStatus) -> None:
    """Run to the end, publish `status` now and then, and cancel if Dask asks for that."""
    worker, sent_at = get_worker(), 0.0

    def on_progress(_: object) -> None:
        nonlocal sent_at
        status.progress = asdict(run.progress())
        if _is_cancelled(status.key) or worker.status in _GOING_DOWN:
            run.cancel()
        elif time.monotonic() > sent_at + _STATUS_SECONDS:
            worker.log_event(TOPIC, asdict(status))
            sent_at = time.monotonic()

    status.result = run_to_end(run, on_progress, status.notes.append)
    status.outcome = LOST if run.cancelled else DONE


def _is_cancelled(key: str) -> bool:
    """Return whether Dask has marked the task as cancelled, on Cancel or when the client died.

    Dask cannot stop a thread itself.
    """
    known = get_worker().state.tasks.get(key)
    return known is not None and known.state == "cancelled"


def _require_shared(task: Task) -> None:
    """Refuse a task whose files are not visible here. Blender would silently work without them."""
    paths = filter(None, [task.blend, *task.shared])
    if lacking := [path for path in paths if not _is_readable(path)]:
        more = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
        raise Unfit(
            f"cannot see or read {lacking[0]}{more}. "
            "Keep the project's files on storage that every machine has at the same path."
        )


def _is_readable(path: str) -> bool:
    try:
        (os.scandir(path) if os.path.isdir(path) else open(path, "rb")).close()  # noqa: SIM115
    except OSError:
        return False
    return True


def _blender() -> str:
    """Return Blender's program, or an empty string for this Python's bpy."""
    chosen = os.environ.get("PROCANIM_BLENDER")
    if not chosen and importlib.util.find_spec("bpy"):
        return ""
    if program := shutil.which(os.path.expanduser(chosen or "blender")):
        return program
    lack = f"has no program {chosen}" if chosen else "has neither bpy nor Blender"
    raise Unfit(f"{lack}. Set PROCANIM_BLENDER to Blender's program and restart it.")
