"""Writes large files past the system's page cache, where that is the cheaper way.

Filling fresh pages of the cache can cost a core several times what solving the frame did, while a
direct write costs next to none. But a direct write waits for the disk, which the cache hides on a
slow one. So both ways are timed, and the cheaper is used.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..base.files import atomic

#: Smaller files are not worth waiting for.
_LARGE = 1 << 20
_SECTOR, _BUFFER = 4096, 8 << 20
#: Every so many files the slower way is tried again, since both change with the machine's load.
#: A prime, so that each of a frame's files has its turn.
_RETRY = 17
#: A second of the processor is taken from the solver, while waiting mostly overlaps with it.
_PROCESSOR_WEIGHT = 3

Pieces = Sequence[bytes | np.ndarray]


def _clock() -> float:
    return time.perf_counter() + _PROCESSOR_WEIGHT * time.thread_time()


class _Timings(threading.local):
    """Recent costs of buffered and direct writes, and the aligned buffer, for each thread."""

    def __init__(self) -> None:
        #: For the plain way and the direct: what it has cost of late, and for how many bytes.
        self._costs, self._sizes, self._files = [0.0, 0.0], [1.0, 1.0], 0
        self.buffer: np.ndarray | None = None

    def choose_direct(self) -> bool:
        self._files += 1
        plain, direct = (cost / size for cost, size in zip(self._costs, self._sizes, strict=True))
        return (direct <= plain) != (self._files % _RETRY == 0)

    def record(self, direct: bool, cost: float, size: int) -> None:
        self._costs[direct] = 0.7 * self._costs[direct] + cost
        self._sizes[direct] = 0.7 * self._sizes[direct] + size


_timings = _Timings()


def write(path: Path, pieces: Pieces) -> None:
    """Write contiguous pieces as one file, which appears whole or not at all."""
    raw = [np.frombuffer(piece, np.uint8) for piece in pieces]
    size = sum(map(len, raw))
    if size < _LARGE or sys.platform != "linux":
        with atomic(path) as file:
            file.writelines(piece.data for piece in raw)
        return
    direct, began = _timings.choose_direct(), _clock()
    with atomic(path) as file:
        if not (direct and write_directly(file, raw)):
            file.writelines(piece.data for piece in raw)
    _timings.record(direct, _clock() - began, size)


def write_directly(file: BinaryIO, pieces: list[np.ndarray]) -> bool:
    """Fill an empty file with arrays of bytes, or return False if its file system will not."""
    try:
        descriptor = os.open(file.name, os.O_WRONLY | os.O_DIRECT | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        _stream(descriptor, pieces)
    except OSError:  # File systems refuse in many ways, and a real fault recurs the plain way.
        file.truncate(0)
        return False
    finally:
        os.close(descriptor)
    file.truncate(sum(map(len, pieces)))
    return True


def _stream(descriptor: int, pieces: list[np.ndarray]) -> None:
    """Write through an aligned buffer and in whole sectors, as O_DIRECT requires."""
    if _timings.buffer is None:
        memory = mmap.mmap(-1, _BUFFER, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):  # Fewer pages for the disk's driver to gather.
            memory.madvise(mmap.MADV_HUGEPAGE)
        _timings.buffer = np.frombuffer(memory, np.uint8)
    buffer, filled = _timings.buffer, 0

    def flush(size: int) -> None:
        done = 0
        while done < size:
            done += os.write(descriptor, buffer[done:size].data)

    for piece in pieces:
        taken = 0
        while taken < len(piece):
            part = piece[taken : taken + _BUFFER - filled]
            buffer[filled : filled + len(part)] = part
            taken, filled = taken + len(part), (filled + len(part)) % _BUFFER
            if not filled:
                flush(_BUFFER)
    flush(filled + -filled % _SECTOR)
