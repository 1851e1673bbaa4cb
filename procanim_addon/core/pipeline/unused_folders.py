"""Reports folders that earlier runs left. They may have cost hours, so they are not deleted."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..base.resources import format_size

_NAMED = 3


def described(folders: Sequence[Path], what: str) -> str:
    """Return a sentence on the size and names of some sibling folders.

    `what` says, in the plural, what they hold.
    """
    size = 0
    for file in (file for folder in folders for file in folder.rglob("*")):
        with suppress(OSError):
            status = file.lstat()
            size += status.st_size // status.st_nlink  # Bakes share files by hard links.
    names = ", ".join(sorted(folder.name for folder in folders)[:_NAMED])
    more = f" and {len(folders) - _NAMED} more" * (len(folders) > _NAMED)
    return (
        f"{what} take {format_size(size)} in {folders[0].parent}: {names}{more}. "
        "Delete those that you will not want again."
    )
