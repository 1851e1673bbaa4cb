"""What a worker does when its job calls a kernel that has not been compiled.

It starts compilers on the other cores, for what the job is likely to call next: the kernels of its
kind's Add button, and those in the package of any other that it calls. If one of them is at the
kernel that the worker needs, the worker compiles another meanwhile.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...base import thread_share
from ...base.files import is_writable
from ...cache.bake_folder import Bake
from ...compute import pool
from ..child import Child
from . import compilers, flag, kernel_list, signatures
from .claims import Backlog, Variant

#: No kernel takes so long, so whoever holds it is suspended.
_PATIENCE_SECONDS = 30.0
_WAIT_SECONDS, _REPORT_SECONDS = 0.02, 0.5


class Crew:
    """The compiling for one job."""

    def __init__(self, kind: str, bake: Bake) -> None:
        self._kind, self._bake = kind, bake
        self._backlog = Backlog()
        self._groups: list[str] = []
        self._compilers: list[Child] = []
        self._depth = self._percent = 0
        self._counted_at = 0.0

    @contextmanager
    def turn(self, kernel: Any, types: tuple[Any, ...]) -> Iterator[None]:
        """Wait until a kernel is this process's to compile, or another has saved it."""
        variant, deadline = Variant(kernel, types), time.monotonic() + _PATIENCE_SECONDS
        is_outermost = not self._depth
        self._depth += 1
        try:
            while True:
                with variant.claim() as is_ours:
                    if is_outermost:
                        self._foresee(kernel)
                    if is_ours or time.monotonic() > deadline:
                        yield
                        return
                self.report()
                # A kernel that is compiled in the middle of another would take on its options.
                if not (is_outermost and self._backlog.compile_one()):
                    time.sleep(_WAIT_SECONDS)
        finally:
            self._depth -= 1

    def report(self) -> None:
        if self._backlog.total and time.monotonic() > self._counted_at + _REPORT_SECONDS:
            percent = 100 - 100 * self._backlog.left() // self._backlog.total
            self._percent, self._counted_at = max(self._percent, min(percent, 99)), time.monotonic()
        flag.announce(self._bake, self._percent)

    def dismiss(self) -> None:
        while self._compilers:
            self._compilers.pop().kill()

    def _foresee(self, kernel: Any) -> None:
        module = kernel.__module__.removeprefix(f"{signatures.CORE}.")
        own = (e for e in kernel_list.entries() if (e.module, e.name) == (module, kernel.__name__))
        likely = (self._kind, *(entry.package for entry in own if not entry.kinds))
        new = [name for name in dict.fromkeys(likely) if name not in self._groups]
        if not new:
            return
        self._groups += new
        busy = [child for child in self._compilers if child.running()]
        for name in new:
            self._backlog.add(kernel_list.group(name))
            for child in busy:
                child.send(name)
        wanted = min(pool.THREADS, thread_share.offered, len(self._backlog)) - 1 - len(busy)
        if wanted > 0 and is_writable(Path(kernel.stats.cache_path)):
            with suppress(OSError):  # The system allows no more processes.
                for _ in range(compilers.room_for(wanted)):
                    self._compilers.append(compilers.start({"groups": self._groups}))
