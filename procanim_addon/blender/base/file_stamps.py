"""Tells whether a .blend has been saved by someone else since this Blender opened or saved it."""

from __future__ import annotations

import os

from ...core.base.files import PathLike

Stamp = tuple[int, int, int] | None

_seen: dict[str, Stamp] = {}


def _stamp(blend: PathLike) -> Stamp:
    """Return a file's time, size and inode, or None if it is missing.

    Blender saves by renaming a new file, so the inode changes even where the clock is coarse.
    """
    try:
        status = os.stat(blend)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def note(blend: PathLike, unless_known: bool = False) -> None:
    """Remember the file as it is now, or that there is none."""
    if blend and not (unless_known and os.path.realpath(blend) in _seen):
        _seen[os.path.realpath(blend)] = _stamp(blend)


def is_unchanged(blend: PathLike) -> bool:
    """Return whether the file is as it was when `note` last saw it."""
    return _seen.get(os.path.realpath(blend)) == _stamp(blend)
