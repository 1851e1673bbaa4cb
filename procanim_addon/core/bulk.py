"""Writes large files past the system's page cache, where that is the cheaper way.

Filling fresh pages of the cache can cost a core several times what solving the frame did, while a
direct write costs next to none. But a direct write waits for the disk, which the cache hides on a
slow one. So both ways are timed, and the cheaper is used.
"""

from __future__ import annotations

import contextlib
import errno
import mmap
import os
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .files import atomic

#: Smaller files are not worth waiting for.
_LARGE = 1 << 20
_SECTOR, _BUFFER = 4096, 8 << 20
#: Every so many files the dearer way is tried again, since both change with the machine's load.
_RETRY = 16

Pieces = Sequence[bytes | np.ndarray]


class _Ways(threading.local):
    """What each way has cost of late, a byte: the time waited, and the processor's time again."""

    def __init__(self) -> None:
        self.costs, self.files = {True: 0.0, False: 0.0}, 0
        self.buffer: np.ndarray | None = None

    def choose_direct(self) -> bool:
        self.files += 1
        return (self.costs[True] <= self.costs[False]) != (self.files % _RETRY == 0)

    def note(self, direct: bool, cost: float) -> None:
        self.costs[direct] = (cost + (self.costs[direct] or cost)) / 2


_ways = _Ways()


def write(path: Path, pieces: Pieces) -> None:
    """Write contiguous pieces as one file, which appears whole or not at all."""
    raw = [np.frombuffer(piece, np.uint8) for piece in pieces]
    size = sum(map(len, raw))
    if size < _LARGE or sys.platform != "linux":
        with atomic(path) as file:
            file.writelines(piece.data for piece in raw)
        return
    direct, began = _ways.choose_direct(), time.perf_counter() + time.thread_time()
    with atomic(path) as file:
        if not (direct and write_directly(file, raw)):
            file.writelines(piece.data for piece in raw)
    _ways.note(direct, (time.perf_counter() + time.thread_time() - began) / size)


def write_directly(file: BinaryIO, pieces: list[np.ndarray]) -> bool:
    """Fill an empty file with arrays of bytes, or return False if its file system will not."""
    try:
        descriptor = os.open(file.name, os.O_WRONLY | os.O_DIRECT)
    except OSError:
        return False
    try:
        _stream(descriptor, pieces)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        file.truncate(0)
        return False
    finally:
        os.close(descriptor)
    file.truncate(sum(map(len, pieces)))
    return True


def _stream(descriptor: int, pieces: list[np.ndarray]) -> None:
    """Through an aligned buffer and in whole sectors, as direct writes must be."""
    if _ways.buffer is None:
        memory = mmap.mmap(-1, _BUFFER, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):  # Fewer pages for the disk's driver to gather.
            memory.madvise(mmap.MADV_HUGEPAGE)
        _ways.buffer = np.frombuffer(memory, np.uint8)
    buffer, filled = _ways.buffer, 0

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
