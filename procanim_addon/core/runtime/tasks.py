"""Tasks: work done in a second Blender, so that the first one's file and window stay as they are.

This module needs no bpy, so a cluster's worker can start a task too. `task_child.py` is the
script that the second Blender runs.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..base import resources
from ..base.errors import ProcAnimError
from ..base.files import read_bytes
from ..base.progress import Progress
from .child import Child
from .runs import Run

#: The files through which a task and its parent talk.
TASK, PROGRESS, NOTES, RESULT = "task.json", "progress.json", "notes.jsonl", "result.json"
VERSIONS = "versions.json"
#: The add-on's package, whose name depends on how it was installed.
ADDON = __name__.removesuffix(".core.runtime.tasks")


@dataclass(frozen=True)
class Versions:
    """What a Blender on another machine must have, for its results to be those of this one."""

    code: str  # `release.digest`
    blender: str  # As "4.5".


def entry_point(function: Callable[..., Any]) -> str:
    """Return a function's name for `Task.function`, which holds in any installation."""
    return f"{function.__module__.removeprefix(f'{ADDON}.')}:{function.__name__}"


@dataclass(frozen=True)
class Task:
    """A call of one of the add-on's functions, in plain values that any Blender can be sent."""

    #: From `entry_point`. It is called with `progress`, `notify` and the arguments, with the add-on
    #: registered, and returns plain values.
    function: str
    name: str  # For messages.
    arguments: dict[str, Any] = field(default_factory=dict)  # Plain values.
    blend: str = ""  # Opened first. With none, the file is empty.
    scene: str = ""
    trusted: bool = False  # Whether the file's own Python runs.
    #: Files that a cluster's worker must see, besides `blend`: one in each folder that it writes.
    shared: Sequence[str] = ()
    #: `blend` is a scratch copy for this task alone, which it deletes if its parent dies.
    owns_blend: bool = False
    #: `blend` is a scratch copy for several tasks. A cluster's worker deletes it on a cancel.
    shares_blend: bool = False


class TaskRun(Run):
    """A task in a second Blender. `blender` is the program; without it, this Python's bpy is used.

    The run takes over `cleanup`, which holds what the task needs while it lasts, such as a scratch
    copy of the open file.
    """

    def __init__(
        self,
        task: Task,
        blender: str = "",
        cleanup: ExitStack | None = None,
        versions: Versions | None = None,
        temporary_folder: str | None = None,
    ) -> None:
        self.task = task
        self.notes: list[str] = []
        self._notes_read = 0
        with cleanup or ExitStack() as stack:
            temporary = tempfile.TemporaryDirectory(
                "", "procanim-task-", temporary_folder, ignore_cleanup_errors=True
            )
            self._folder = Path(stack.enter_context(temporary))
            (self._folder / TASK).write_text(json.dumps(asdict(task)))
            if versions:
                (self._folder / VERSIONS).write_text(json.dumps(asdict(versions)))
            # It would have only the preferences that have been saved.
            threads = {"NUMBA_NUM_THREADS": str(resources.threads())}
            self._child = Child([*_command(blender), str(self._folder)], threads)
            stack.callback(self._child.close)
            self._cleanup = stack.pop_all()

    @property
    def ready(self) -> bool:
        return not self._child.running()

    def progress(self) -> Progress:
        """Return the progress of one part, and of the same one while that lasts."""
        return min(self.all_progress(), key=lambda each: (each.done == each.total, each.name))

    def all_progress(self) -> list[Progress]:
        """Return the progress of each part. There are several if the task itself uses a cluster."""
        try:
            return [Progress(**each) for each in json.loads(read_bytes(self._folder / PROGRESS))]
        except (OSError, ValueError):
            return [Progress(self.task.name, "preparing", 0, 1)]

    def poll(self, seconds: float = 0.05) -> bool:
        running = self._child.running()
        self._read_notes()
        if running:
            return True
        if (self._folder / RESULT).exists():
            self.result = json.loads(read_bytes(self._folder / RESULT))
        elif not self.cancelled:
            raise self._error(self._child)
        return False

    def _read_notes(self) -> None:
        with suppress(OSError):
            lines = (self._folder / NOTES).read_bytes().split(b"\n")[:-1]
            self.notes += map(json.loads, lines[self._notes_read :])
            self._notes_read = len(lines)

    def _error(self, child: Child) -> ProcAnimError:
        return child.error(f"Blender stopped while working on {self.task.name}", "Try again.")

    def cancel(self) -> None:
        self.cancelled = True
        self._child.ask_to_stop()

    def stop(self) -> None:
        self._cleanup.close()


def _command(blender: str) -> list[str]:
    script = str(Path(__file__).parents[2] / "task_child.py")
    if blender:
        cores = resources.cores()  # Blender counts the machine's, whatever a container allows.
        limit = ["--threads", str(cores)] if cores < (os.cpu_count() or 1) else []
        python = ["--python-exit-code", "1", "--python", script]
        return [blender, "--background", *limit, *python, "--"]
    return [sys.executable, "-P", script]
