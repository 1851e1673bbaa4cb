"""What the commands print: their own lines and progress, without Blender's chatter."""

from __future__ import annotations

import atexit
import ctypes
import io
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from .core.base.progress import ConcurrentProgress, Progress

#: Phases that speak for themselves. Any other but rendering is one of a bake's.
_PLAIN = (
    *("preparing", "waiting", "checking", "cutting"),
    *("publishing", "packing", "comparing", "estimating"),
)
#: The length of the progress line that the cursor is on.
_drawn = 0


def use_utf8() -> None:
    """Print any text. On Windows a pipe or a file would get the code page, and fail on the rest."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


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


def leave(code: int) -> NoReturn:
    """Exit the process.

    `sys.exit` hangs in the bpy wheel once a file's drivers or scripts have run.
    """
    bpy = sys.modules.get("bpy")
    if bpy is None or bpy.app.binary_path:
        sys.exit(code)
    atexit._run_exitfuncs()
    if Path(bpy.app.tempdir).name.startswith("blender_"):  # Else it is not this process's own.
        shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def note(text: str) -> None:
    """Print a line that stays.

    It takes the place of the progress line, which is then drawn anew.
    """
    global _drawn
    print("\r" * bool(_drawn) + text.ljust(_drawn), file=sys.stderr, flush=True)
    _drawn = 0


def _draw(text: str) -> None:
    global _drawn
    print(f"\r{text.ljust(_drawn)}", end="", file=sys.stderr, flush=True)
    _drawn = len(text)


class ProgressLine:
    """One line redrawn in a terminal; in a log, a line every few seconds for each task.

    Tasks that run side by side, as on a cluster, share the line.
    """

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        #: By the task's name: what was last shown, and when.
        self._shown: dict[str, tuple[Progress, float]] = {}
        self._concurrent = ConcurrentProgress()

    def __call__(self, progress: Progress) -> None:
        now, finished = time.monotonic(), progress.done == progress.total
        running = sorted(self._concurrent.add(progress), key=lambda each: each.name)
        last, shown_at = self._shown.get(progress.name, (None, 0.0))
        due = now - shown_at > (0.1 if self._live else 5)
        if progress == last or (last and last.phase == progress.phase and not (due or finished)):
            return
        self._shown[progress.name] = progress, now
        if self._live and not finished:
            text = " | ".join(_line(each) for each in running if each.done != each.total)
            _draw(text[: shutil.get_terminal_size().columns - 1])  # A wrapped line would scroll.
        else:
            note(_line(progress))

    def close(self) -> None:
        global _drawn
        if _drawn:
            print(file=sys.stderr)
        _drawn = 0


def _line(progress: Progress) -> str:
    verb = "Rendering" if progress.phase == "rendering" else "Baking"
    text = f"{progress.name}: {progress}"
    return text if progress.phase in _PLAIN else f"{verb} {text}"
