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
SECTOR, _BUFFER = 4096, 8 << 20
#: The slower way is tried again, since both change with the machine's load. That may add this
#: share to the cost of writing, and is done no more often than every so many files.
_RETRY_SHARE, _RETRY_FILES = 0.05, 17
#: A second of the processor is taken from the solver, while waiting mostly overlaps with it.
_PROCESSOR_WEIGHT = 3

Pieces = Sequence[bytes | np.ndarray]


def _clock() -> float:
    return time.perf_counter() + _PROCESSOR_WEIGHT * time.thread_time()


class _Timings(threading.local):
    """Recent costs of buffered and direct writes, and the aligned buffer, for each thread."""

    def __init__(self) -> None:
        #: For the plain way and the direct: what it has cost of late, and for how many bytes.
        self._costs, self._sizes = [0.0, 0.0], [1.0, 1.0]
        #: Since the slower way was last tried.
        self._files = self._bytes = 0
        self.buffer: np.ndarray | None = None

    def choose_direct(self, size: int) -> bool:
        self._files, self._bytes = self._files + 1, self._bytes + size
        plain, direct = (cost / over for cost, over in zip(self._costs, self._sizes, strict=True))
        allowance = _RETRY_SHARE * min(plain, direct) * self._bytes
        is_retry = self._files >= _RETRY_FILES and abs(plain - direct) * size <= allowance
        if is_retry:
            self._files = self._bytes = 0
        return (direct <= plain) != is_retry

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
    direct, began = _timings.choose_direct(size), _clock()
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
    """Write whole sectors from aligned memory, as O_DIRECT requires.

    A piece goes through a buffer, unless its sectors in memory are those that it has in the file.
    """
    if _timings.buffer is None:
        memory = mmap.mmap(-1, _BUFFER, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):  # Fewer pages for the disk's driver to gather.
            memory.madvise(mmap.MADV_HUGEPAGE)
        _timings.buffer = np.frombuffer(memory, np.uint8)
    buffer, filled = _timings.buffer, 0

    def send(data: np.ndarray) -> None:
        done = 0
        while done < len(data):
            done += os.write(descriptor, data[done:].data)

    def copy(data: np.ndarray) -> None:
        nonlocal filled
        while len(data):
            part, data = data[: _BUFFER - filled], data[_BUFFER - filled :]
            buffer[filled : filled + len(part)] = part
            filled = (filled + len(part)) % _BUFFER
            if not filled:
                send(buffer)

    for piece in pieces:
        if len(piece) >= _LARGE and (piece.ctypes.data - filled) % SECTOR == 0:
            head = -filled % SECTOR
            tail = len(piece) - (len(piece) - head) % SECTOR
            copy(piece[:head])
            send(buffer[:filled])
            send(piece[head:tail])
            filled = 0
            copy(piece[tail:])
        else:
            copy(piece)
    send(buffer[: filled + -filled % SECTOR])
