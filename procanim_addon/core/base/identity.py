"""Compares paths by what they lead to, so that links, two routes and letter case do not matter."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from .files import PathLike

_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT, which `stat` has only on Windows.


def same(first: PathLike, second: PathLike) -> bool:
    """Return whether two paths lead to one file or folder, or would once it is made."""
    a, b = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    try:
        return a == b or os.path.samefile(a, b)
    except (OSError, ValueError):
        named_alike = os.path.normcase(a.name) == os.path.normcase(b.name)
        return bool(a.name) and named_alike and same(a.parent, b.parent)


def is_inside(path: PathLike, folder: PathLike) -> bool:
    """Return whether `path`, with every link followed, is `folder` or lies within it."""
    real = Path(os.path.realpath(path))
    return any(same(place, folder) for place in (real, *real.parents))


def is_link(path: Path) -> bool:
    """Return whether the last part of `path` is a symbolic link or a Windows junction."""
    try:
        status = path.lstat()
    except OSError:
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
