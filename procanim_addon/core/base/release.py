"""Tells one state of ProcAnim's code from another, however it was installed."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path


@functools.cache
def digest() -> str:
    """Of the sources: two checkouts can bear the same version number and bake differently."""
    top = Path(__file__).parents[2]
    names = sorted(path.relative_to(top).as_posix() for path in top.rglob("[!.]*.py"))
    whole = hashlib.sha256()
    for name in names:
        whole.update((top / name).read_bytes().replace(b"\r\n", b"\n"))  # Git's, on Windows.
    return whole.hexdigest()[:8]
