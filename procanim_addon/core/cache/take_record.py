"""A bake's take.json: which .blend files use it. A bake without one may never have been saved.

The paths are relative to the cache folder, so they hold when the project is moved.
"""

from __future__ import annotations

import contextlib
import json
import os
from pathlib import Path

from ..base import identity
from ..base.files import atomic, read_bytes, relative
from .bake_folder import Bake

FORMAT = 1


def _root(bake: Bake) -> Path:
    return Path(os.path.realpath(bake.folder.parent))


def saved_by(bake: Bake) -> list[Path]:
    """Return the files that used the bake when they were last saved. They may have moved."""
    try:
        names = json.loads(read_bytes(bake.take_record))["saved_by"]
        return [Path(os.path.normpath(_root(bake) / name)) for name in names]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return []


def is_saved_by(bake: Bake, blend: Path) -> bool:
    return any(identity.same(blend, other) for other in saved_by(bake))


def record_use(bake: Bake, blend: Path, uses: bool) -> None:
    """Record whether `blend`, as saved, uses the bake. A read-only cache is left alone."""
    if bake.is_redirected or not (bake.folder / "bake.json").exists():
        return
    if bake.take_record.exists() and is_saved_by(bake, blend) == uses:
        return
    files = [other for other in saved_by(bake) if not identity.same(blend, other)]
    names = [relative(os.path.realpath(file), _root(bake)) for file in files + [blend] * uses]
    with contextlib.suppress(OSError), atomic(bake.take_record) as file:
        file.write(json.dumps({"format": FORMAT, "saved_by": names}).encode())
