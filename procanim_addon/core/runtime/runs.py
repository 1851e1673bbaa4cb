"""`Run`, the interface of all background work, and the loop that blocks until a run ends.

Blender's process starts no thread, so background work is a child process that is polled. Scripts
and commands poll with `run_to_end`. A window polls from a timer: `blender/base/run_timer.py`.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ..base.progress import Notifier, Progress, Reporter, ignore

#: The seconds of work that a blocking poll may do, and the step in which pauses are slept.
_BUDGET_SECONDS, _SLEEP_SECONDS = 0.1, 0.005


class Run(ABC):
    """Work in the background. Making one starts it, and whoever polls it calls `stop` last."""

    cancelled = False
    #: What it produced, once `poll` has returned False.
    result: Any = None
    #: Its messages for the user so far. The list only grows.
    notes: Sequence[str] = ()
    #: Whether `poll` changes Blender's data, which is unsafe while Blender's own render reads it.
    uses_open_file = False
    #: The longest pause between two polls, in seconds.
    interval = 0.1

    @abstractmethod
    def poll(self, seconds: float = 0.05) -> bool:
        """Do what is due, for about `seconds` at most. Return True until the work has ended.

        Raises `ProcAnimError` if the work failed.
        """

    @abstractmethod
    def progress(self) -> Progress:
        """Return how far the work has come."""

    @abstractmethod
    def cancel(self) -> None:
        """Ask the work to stop, and set `cancelled`. Polling on sees it end within a second."""

    @abstractmethod
    def stop(self) -> None:
        """End the work now, if it has not ended, and clean up. Calling it again does nothing."""

    @property
    def ready(self) -> bool:
        """Whether a poll would get something done now, so that the pause should be cut short."""
        return False

    def all_progress(self) -> list[Progress]:
        """Return the progress of each part, for work whose parts run side by side."""
        return [self.progress()]


def run_to_end(run: Run, progress: Reporter = ignore, notify: Notifier = ignore) -> Any:
    """Poll a run until it ends, pass on its progress and notes, and return its result.

    The run is stopped however this ends, so `progress` can cancel it by raising.
    """
    began, notes_sent = time.monotonic(), 0
    try:
        while True:
            try:
                running = run.poll(_BUDGET_SECONDS)
            finally:
                for note in run.notes[notes_sent:]:
                    notify(note)
                notes_sent = len(run.notes)
            for part in run.all_progress():
                progress(part)
            if not running:
                return run.result
            # Polling takes a core from the worker, so long work is polled less often.
            now = time.monotonic()
            until = now + min(0.01 + (now - began) / 5, run.interval)
            while not run.ready and time.monotonic() < until:
                time.sleep(_SLEEP_SECONDS)
    finally:
        run.stop()
