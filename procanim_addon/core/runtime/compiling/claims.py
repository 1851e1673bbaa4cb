"""Shares compiling among processes. Whoever holds a kernel's lock compiles it and saves it.

The locks are the operating system's, so a process that is killed leaves none behind. A busy
machine may starve a process of low priority, so those have locks of their own, which bakes ignore.
"""

from __future__ import annotations

import hashlib
import inspect
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.files import Lock
from ...compute.kernel_cache import is_shipped_numba
from . import kernel_list, signatures
from .kernel_list import Entry

#: The locks that this process holds.
_held: set[Path] = set()


@dataclass(frozen=True)
class Variant:
    """A kernel with the types of its arguments."""

    kernel: Any
    types: tuple[Any, ...]

    def is_ready(self) -> bool:
        """Return whether this process can call it without compiling."""
        return self.types in self.kernel.overloads or self.is_saved()

    def is_saved(self) -> bool:
        """Return whether it is in the kernel folder. Another Numba tells only by loading it."""
        if not is_shipped_numba():
            return self.types in self.kernel.signatures
        from ...compute.kernel_files import saved_size

        return bool(saved_size(self.kernel, self.types))

    @contextmanager
    def claim(self, low: bool = False) -> Iterator[bool]:
        """Hold its lock, and yield True; or yield False if another process has it."""
        # Machines that share a folder may differ in their processors, so none waits for another.
        key = f"{platform.node()} {self.kernel.__name__} {self.types} {low}".encode()
        path = Path(self.kernel.stats.cache_path, f"{hashlib.sha256(key).hexdigest()[:16]}.lock")
        if path in _held:
            yield True
            return
        lock, is_ours = Lock(path), True
        with suppress(OSError):  # In a folder that is read-only or full, each compiles for itself.
            is_ours = lock.acquire()
        if is_ours:
            _held.add(path)
        try:
            yield is_ours
        finally:
            _held.discard(path)
            lock.release()

    def is_claimed(self) -> bool:
        """Return whether another process of normal priority is compiling it."""
        with self.claim() as is_ours:
            return not is_ours


def variant_of(entry: Entry) -> Variant | None:
    """Import an entry's kernel. Return None if the entry no longer fits it."""
    with suppress(Exception):
        kernel = signatures.look_up(entry.module, entry.name)
        inspect.signature(kernel.py_func).bind(*entry.arguments)
        if kernel.stats.cache_path:
            return Variant(kernel, tuple(map(signatures.decode, entry.arguments)))
    return None


class Backlog:
    """Listed kernels that are yet to be compiled, by this process or another."""

    def __init__(self, low: bool = False) -> None:
        self._low = low
        self._waiting: dict[Entry, Variant] = {}
        self._seen: set[Entry] = set()
        #: The weight of all that were ever waiting, and of those that this process has compiled.
        self.total = self.compiled = 0
        self._last_module = ""

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            variant = None if entry in self._seen else variant_of(entry)
            self._seen.add(entry)
            if variant and not variant.is_ready():
                self._waiting[entry] = variant
                self.total += entry.weight

    def left(self) -> int:
        """Drop what has been compiled by now, and return the weight of the rest."""
        self._waiting = {e: v for e, v in self._waiting.items() if not v.is_ready()}
        return kernel_list.weight(self._waiting)

    def compile_one(self) -> Variant | None:
        """Compile a kernel that nobody else is compiling, and return it; None if there is none.

        The kernels of a module share helpers, which each process compiles for itself. So a process
        keeps to its module, and joins another process in one only when nothing else is left.
        """
        self.left()
        modules = kernel_list.by_module(self._waiting)
        modules.sort(key=lambda entries: entries[0].module != self._last_module)
        firsts = [entries[0] for entries in modules]
        for entry in (*firsts, *(entry for entries in modules for entry in entries[1:])):
            variant = self._waiting[entry]
            if self._low and variant.is_claimed():
                continue
            with variant.claim(self._low) as is_ours:
                if is_ours:
                    del self._waiting[entry]
                    self._last_module = entry.module
                    with suppress(Exception):  # The entry is out of date. A bake would say more.
                        variant.kernel.compile(variant.types)
                        if variant.kernel.stats.cache_misses[variant.types]:  # Not just loaded.
                            self.compiled += entry.weight
                        return variant
        return None
