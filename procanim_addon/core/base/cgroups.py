"""The limits that Linux's control groups set on this process, as in a container on a render farm.

A limit may stand on any group from the process's own up to the top of what is mounted. Versions 1
and 2 may both be in use, for different controllers.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
#: For versions 2 and 1: the files of the limit and the use, and the prefix of the statistics.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
#: A file is missing where a group has no such controller, and holds "max" where it has no limit.
_NO_LIMIT = OSError, ValueError


def cores() -> float:
    """Return how many cores' time the quota allows, or infinity."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(*_NO_LIMIT):
                quota, period = map(int, " ".join(_read(group / name) for name in names).split())
                if quota > 0:
                    quotas.append(quota / period)
    return min(quotas)


def free_memory() -> float:
    """Return the bytes that are left under the tightest limit, or infinity."""
    room = [math.inf]
    for group in _groups("memory"):
        for limit, used, prefix in _MEMORY_FILES:
            with suppress(*_NO_LIMIT):
                left = int(_read(group / limit)) - int(_read(group / used))
                # Cached files count as used, and a bake fills the limit with them, but they yield.
                lines = dict(map(str.split, _read(group / "memory.stat").splitlines()))
                cached = (lines.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                room.append(max(left + sum(map(int, cached)), 0))
    return min(room)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of the process's group and of those above it."""
    own: dict[str, PurePosixPath] = {}  # By controller. Version 2 names none.
    for line in _lines("cgroup"):
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in _lines("mountinfo"):
        mount, _, source = line.partition(" - ")
        system, *_, options = source.split(" ")
        has_it = system == "cgroup" and controller in options.split(",")
        if group := own.get(controller) if has_it else system == "cgroup2" and own.get(""):
            root, top = map(_unescaped, mount.split(" ")[3:5])
            # A container often has only its own group mounted, at the top.
            below = group.relative_to(root).parts if group.is_relative_to(root) else ()
            yield from (Path(top, *below[:depth]) for depth in range(len(below) + 1))


def _lines(name: str) -> list[str]:
    with suppress(OSError):
        return list(filter(None, _read(_PROCESS / name).split("\n")))
    return []


def _read(path: Path) -> str:
    return path.read_text("utf-8", "surrogateescape")


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)
