"""What the commands print: their own lines and progress, without Blender's chatter."""

from __future__ import annotations

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .core.progress import Progress


@contextmanager
def quiet_blender() -> Iterator[None]:
    """Drop what Blender's C code writes to stdout, unless PROCANIM_VERBOSE is set."""
    if os.environ.get("PROCANIM_VERBOSE"):
        yield
        return
    sys.stdout.flush()
    real = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(real, 1)
        os.close(real)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class ProgressLine:
    """One line redrawn in a terminal; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown: Progress | None = None
        self._shown_at = 0.0
        self._open = False

    def __call__(self, progress: Progress) -> None:
        last, finished = self._shown, progress.done == progress.total
        same_task = last and (last.name, last.phase) == (progress.name, progress.phase)
        due = time.monotonic() - self._shown_at > (0.1 if self._live else 5)
        if progress == last or (same_task and not due and not finished):
            return
        self._shown, self._shown_at = progress, time.monotonic()
        verb = "Rendering" if progress.phase == "rendering" else "Baking"
        text = f"{verb} {progress.name}: {progress}"
        self._open = self._live and not finished
        start, end = "\r" * self._live, "" if self._open else "\n"
        print(start + text.ljust(70 * self._live), end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._open:
            print(file=sys.stderr)
