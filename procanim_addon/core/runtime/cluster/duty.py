"""What runs in a Dask worker: it starts an errand's Blender, and passes on what that says.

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
from ..tasks import Crashed, Errand, ErrandRun, Terms, Unfit
from .news import BUSY, CRASHED, DONE, FAILED, LOST, REFUSED, TOPIC, UNFIT, News

_POLL_SECONDS, _NEWS_SECONDS = 0.05, 0.25
_GOING_DOWN = (Status.closing, Status.closed, Status.failed)
#: An errand uses all the cores, however many threads the worker has and clients it serves.
_turn = threading.Lock()


def perform(key: str, code: str, blender: str, errand: dict[str, Any]) -> dict[str, Any]:
    """The last `News`. These arguments must never change: they are how other versions are found."""
    if code != release.digest():
        news = News(key, UNFIT, "has another version of ProcAnim. Install this one and restart it.")
    elif not _turn.acquire(blocking=False):
        news = News(key, BUSY)
    else:
        try:
            news = _attempt(key, Errand(**errand), Terms(code, blender))
        finally:
            _turn.release()
    get_worker().log_event(TOPIC, asdict(news))  # A cancelled task's result reaches nobody.
    return asdict(news)


def _attempt(key: str, errand: Errand, terms: Terms) -> News:
    news = News(key)
    try:
        _require_shared(errand)
        # Dask clears its own folder after a worker that was killed.
        run = ErrandRun(errand, _blender(), terms, get_worker().local_directory)
        try:
            _follow(run, news)
        finally:
            run.stop()
        # A client that was killed cannot, and the copy would keep old bakes from being cleared.
        if errand.shares_blend and _is_called_off(key):
            Path(errand.blend).unlink(missing_ok=True)
    except OSError as error:
        news.outcome, news.text = UNFIT, f"cannot start Blender ({error})."
    except ProcAnimError as error:
        outcomes = {Unfit: UNFIT, Crashed: CRASHED, InputError: REFUSED}
        fitting = (outcome for kind, outcome in outcomes.items() if isinstance(error, kind))
        news.outcome, news.text = next(fitting, FAILED), str(error)
    return news


def _follow(run: ErrandRun, news: News) -> None:
    worker, told = get_worker(), 0.0
    while True:
        try:
            going = run.poll()
        finally:
            news.notes += run.notes()
        news.progress = asdict(run.progress())
        if not going:
            break
        if _is_called_off(news.key) or worker.status in _GOING_DOWN:
            run.cancel()
        elif time.monotonic() > told + _NEWS_SECONDS:
            worker.log_event(TOPIC, asdict(news))
            told = time.monotonic()
        time.sleep(_POLL_SECONDS)
    news.outcome, news.result = LOST if run.cancelled else DONE, run.result


def _is_called_off(key: str) -> bool:
    """Dask cannot stop a thread. It only marks the task, on Cancel or when the client dies."""
    task = get_worker().state.tasks.get(key)
    return task is not None and task.state == "cancelled"


def _require_shared(errand: Errand) -> None:
    """Blender would work on without a texture or a library, and say nothing."""
    paths = filter(None, [errand.blend, *errand.shared])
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
    """The program, or "" for this Python's bpy."""
    chosen = os.environ.get("PROCANIM_BLENDER")
    if not chosen and importlib.util.find_spec("bpy"):
        return ""
    if program := shutil.which(os.path.expanduser(chosen or "blender")):
        return program
    lack = f"has no program {chosen}" if chosen else "has neither bpy nor Blender"
    raise Unfit(f"{lack}. Set PROCANIM_BLENDER to Blender's program and restart it.")
