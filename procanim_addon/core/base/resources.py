"""The cores, memory and disk space that are to be had, and refusing a job that would not fit."""

from __future__ import annotations

import ctypes
import math
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from . import cgroups
from .errors import InputError
from .files import nearest_existing

WORKER_MEMORY = 200_000_000
#: Blender sets it to ask its preferences for a limit on threads, or 0 for none.
preferred_threads: Callable[[], int] | None = None


class DiskTooFull(InputError):
    """The disk has less free space than the work is estimated to need."""


def format_size(size: float) -> str:
    """Format a number of bytes, as in "1.5 GB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}" if size < 999 else f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def cores() -> int:
    """Return how many cores this process can keep busy, within any container's cpuset and quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return math.ceil(min(len(os.sched_getaffinity(0)), cgroups.cores()))


def threads() -> int:
    """Return how many threads bakes have between them. By default it is one for each core."""
    preferred = preferred_threads() if preferred_threads else 0
    return threads_from_environment() or min(preferred or sys.maxsize, cores())


def threads_from_environment() -> int:
    """Return NUMBA_NUM_THREADS, which overrides the preferences, or 0."""
    chosen = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    return int(chosen) if chosen.isdecimal() else 0


def _linux_memory() -> int:
    lines = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return int(min(int(lines["MemAvailable"].split()[0]) * 1024, cgroups.free_memory()))


def available_memory() -> int:
    """Return the bytes of memory that a new process can use."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which starts with its own size.
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[2]
    if sys.platform == "linux":
        return _linux_memory()
    # macOS compresses and gives back memory on demand, so its free figure means little.
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def require(memory: int, disk: int, folder: Path, bulk: str) -> None:
    """Raise unless `memory` bytes of memory and `disk` bytes on the disk of `folder` are free.

    `bulk` names the settings to lower, for the message.
    """
    memory += WORKER_MEMORY
    if memory > (available := available_memory()):
        raise InputError(
            f"this bake needs about {format_size(memory)} of memory and {format_size(available)} "
            f"is free. Lower {bulk}, or close other programs."
        )
    fix = f"Free some space, bake fewer frames, or lower {bulk}."
    require_disk(disk, folder, "this bake needs", fix)


def require_disk(size: int, folder: Path, who_needs: str, fix: str, purpose: str = "") -> None:
    """Raise `DiskTooFull` unless `size` bytes are free for `folder`, which need not exist yet."""
    existing = nearest_existing(folder)
    if size > (free := shutil.disk_usage(existing).free):
        raise DiskTooFull(
            f"{who_needs} about {format_size(size)} of disk{purpose} and {format_size(free)} "
            f"is free in {existing}. {fix}"
        )
