"""Refuses a job that would not fit in the available memory or disk space."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from pathlib import Path

from .errors import InputError
from .files import nearest_existing

_WORKER_MEMORY = 200_000_000


class DiskTooFull(InputError):
    """The disk has less free space than the work is estimated to need."""


def format_size(size: float) -> str:
    """Format a number of bytes, as in "1.5 GB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}" if size < 999 else f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def _linux_memory() -> int:
    lines = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    available = int(lines["MemAvailable"].split()[0]) * 1024
    # A container on a render farm may have far less than its machine.
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", limit)
        if path.exists() and (text := path.read_text().strip()).isdigit():
            available = min(available, int(text))
    return available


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
    memory += _WORKER_MEMORY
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
