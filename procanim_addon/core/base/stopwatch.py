"""Times the parts of a bake. They overlap, so they add up to more than the whole."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FILE = "timings"


class Stopwatch:
    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self.seconds = {"sampling": 0.0, "starting": 0.0, "solving": 0.0, "writing": 0.0}
        self._made, self._started = time.time(), 0.0

    @contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        """Add the time spent inside to `part`. The times of several threads add up."""
        began = self._clock()
        yield
        spent = self._clock() - began  # First, since the GIL may change hands at a call.
        self.seconds[part] += spent

    def stepped(self) -> None:
        """Note that a step has finished. The first counts as start-up, since kernels load in it."""
        if not self._started:
            self._started, self.seconds["solving"] = time.time(), 0.0

    def save(self, job_folder: Path) -> None:
        with suppress(OSError):  # No bake fails for want of these.
            (job_folder / _FILE).write_text(json.dumps([self._started, self.seconds]))

    def add_worker_times(self, job_folder: Path) -> None:
        """Add the times that the worker saved, if it got that far."""
        with suppress(OSError, ValueError):
            started, seconds = json.loads((job_folder / _FILE).read_bytes())
            self.seconds |= {part: seconds[part] for part in ("solving", "writing")}
            self.seconds["starting"] = max(started - self._made, 0.0)
