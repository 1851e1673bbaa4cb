"""How far a bake or a render has come, and how long it has left."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

_COUNTED = ("baking", "rendering")


@dataclass(frozen=True)
class Progress:
    """One progress report of a named piece of work."""

    name: str
    #: starting, compiling, pre-roll, baking or rendering, which count frames; or a phase of
    #: character motion, which counts to 100.
    phase: str
    done: int
    total: int
    seconds_left: float | None = None
    #: While compiling, the percentage of that which is done.
    compiled: int = 0

    def __str__(self) -> str:
        has_share = self.share and self.phase not in _COUNTED
        return f"{self.caption} {self.share:.0%}" if has_share else self.caption

    @property
    def share(self) -> float:
        """How far the phase has come, from 0 to 1."""
        return self.compiled / 100 if self.phase == "compiling" else self.done / max(self.total, 1)

    @property
    def caption(self) -> str:
        if self.phase == "compiling":
            return "Compiling, just once…"
        if self.phase not in _COUNTED:
            return f"{self.phase.capitalize()}…"
        text = f"{self.done} / {self.total}"
        if self.seconds_left is None:
            return text
        minutes, seconds = divmod(round(self.seconds_left), 60)
        return f"{text}, {minutes}:{seconds:02} left"


Reporter = Callable[[Progress], None]
#: Receives messages for the user that are not errors.
Notifier = Callable[[str], None]


def say(text: str) -> None:
    """Print text, escaping letters outside the code page of a Windows pipe, where `print` fails."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def ignore(_: object) -> None:
    """Do nothing: a `Reporter` or a `Notifier` for when nobody listens."""


class ConcurrentProgress:
    """Groups the reports of work that runs side by side, and so reports in turn."""

    def __init__(self) -> None:
        self._latest: list[Progress] = []

    def add(self, progress: Progress) -> list[Progress]:
        """Record a report. Return the others made since its name last reported, and then itself."""
        names = [each.name for each in self._latest]
        if progress.name not in names:
            self._latest.append(progress)
            return [progress]
        self._latest = [*self._latest[names.index(progress.name) + 1 :], progress]
        return self._latest.copy()


class TimeEstimator:
    """Estimates the time left, from the rate since the first sign of progress."""

    def __init__(self) -> None:
        self._counts: list[tuple[float, int]] = []

    def left(self, done: int, total: int) -> float | None:
        """Record a count and return the seconds left, or None until the rate is known."""
        now = time.monotonic()
        if not self._counts or done != self._counts[-1][1]:
            # The first count is where it started from, and the wait for the second is start-up.
            self._counts = [*self._counts[:2], (now, done)]
        if len(self._counts) < 3 or done <= self._counts[1][1]:
            return None
        (since, first), (latest, _) = self._counts[1:]
        return max((latest - since) / (done - first) * (total - done) - (now - latest), 0)
