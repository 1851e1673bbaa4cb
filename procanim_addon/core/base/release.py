"""Identifies the exact state of ProcAnim's code, however it was installed."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path


@functools.cache
def digest() -> str:
    """Return a hash of the sources: checkouts with one version number can bake differently."""
    top = Path(__file__).parents[2]
    names = sorted(path.relative_to(top).as_posix() for path in top.rglob("[!.]*.py"))
    whole = hashlib.sha256()
    for name in names:
        whole.update((top / name).read_bytes().replace(b"\r\n", b"\n"))  # Git's, on Windows.
    return whole.hexdigest()[:8]
