"""A cache folder's folder.json: that a saved file uses it, and where its bakes were moved to."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..base.files import atomic, read_bytes, relative

FORMAT = 1
_NAME = "folder.json"


def is_claimed(root: Path) -> bool:
    return os.path.exists(root / _NAME)


def claim(root: Path) -> None:
    """Make the folder, and keep any other project from being given it."""
    if not is_claimed(root):
        root.mkdir(parents=True, exist_ok=True)
        _write(root, [])


def record_move(root: Path, target: Path) -> None:
    """Leave word of where bakes went, for the backups and old versions that look for them here."""
    moved_to = dict.fromkeys([Path(os.path.realpath(target)), *_moved_to(root)])
    _write(root, [relative(each, Path(os.path.realpath(root))) for each in moved_to])


def successors(roots: list[Path]) -> list[Path]:
    """Return the folders that bakes have gone to from these, in any number of moves."""
    found = list(roots)
    for root in found:
        found.extend(each for each in _moved_to(root) if each not in found)
    return found[len(roots) :]


def _moved_to(root: Path) -> list[Path]:
    try:
        names = json.loads(read_bytes(root / _NAME))["moved_to"]
        return [Path(os.path.normpath(Path(os.path.realpath(root), name))) for name in names]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return []


def _write(root: Path, moved_to: list[str]) -> None:
    with atomic(root / _NAME) as file:
        file.write(json.dumps({"format": FORMAT, "moved_to": moved_to}).encode())
