"""Compiling every listed kernel ahead of any bake. This is Blender's side, so it needs no Numba."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...base import resources
from ...base.files import Lock, discard, require_writable, write_failure
from ...base.progress import Progress
from .. import workers
from ..child_side import RETIRED
from ..runs import Run
from . import compilers, kernel_list

#: The bytes that all the kernels take, with room to spare.
_DISK = 100_000_000
_MOST_IN_BACKGROUND = 4


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Record:
    """What a kernel folder holds about its preparation for this machine and this installation."""

    def __init__(self, kernels: Path) -> None:
        name = _digest(platform.node(), sys.version, __file__)
        self.folder = kernels.absolute() / "procanim" / f"prepared.{name}"
        self.progress = self.folder / "progress"
        #: Held by the one window that is preparing.
        self.lock = Lock(self.folder / "lock")
        self._done = self.folder / "done"
        numba = importlib.util.find_spec("numba")
        files = [kernel_list.PATH, *([Path(numba.origin)] if numba and numba.origin else [])]
        self._state = _digest(
            workers.source_stamps(),
            [(path, path.stat().st_mtime_ns) for path in files],
            [os.environ.get(f"NUMBA_CPU_{part}") for part in ("NAME", "FEATURES")],
        )

    def is_done(self) -> bool:
        with suppress(OSError):
            return self._done.read_bytes() == self._state.encode()
        return False

    def note_done(self) -> None:
        with suppress(OSError):
            self._done.write_bytes(self._state.encode())

    def make_folder(self) -> None:
        """Make its folder, or refuse a kernel folder that is read-only or full."""
        require_writable(self.folder)
        resources.require_disk(_DISK, self.folder, "the solvers need", "Free some space.")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_failure(self.folder, error) from None


class Preparation(Run):
    """Compiles what a kernel folder lacks. In the `background` it has a low priority."""

    interval = 0.5

    def __init__(self, kernels: Path, background: bool = False) -> None:
        self._record, self._percent = Record(kernels), 0
        self._record.make_folder()
        discard(self._record.progress)
        wanted = min(resources.threads(), _MOST_IN_BACKGROUND if background else sys.maxsize)
        order = {"progress": str(self._record.progress), "low": background}
        self._start = partial(compilers.start, order, workers.environment(kernels))
        self._compilers = [self._start() for _ in range(max(compilers.room_for(wanted), 1))]

    def poll(self, seconds: float = 0.05) -> bool:
        ended = next((child for child in self._compilers if not child.running()), None)
        if ended is None:
            with suppress(OSError, ValueError):
                self._percent = max(self._percent, min(int(self._record.progress.read_text()), 99))
            return bool(self._compilers)
        if ended.process.returncode == RETIRED:
            ended.close()
            self._compilers[self._compilers.index(ended)] = self._start()
            return True
        try:
            if ended.process.returncode:
                raise ended.error("compiling stopped", "Try again to go on from there.")
            self._record.note_done()  # A compiler ends only when no kernel is left to anyone.
            self._percent = 100
        finally:
            self.stop()
        return False

    def progress(self) -> Progress:
        return Progress("Solvers", "preparing", self._percent, 100)

    def cancel(self) -> None:
        self.cancelled = True
        self.stop()

    def stop(self) -> None:
        for child in self._compilers:
            child.process.kill()
        while self._compilers:
            self._compilers.pop().close()
