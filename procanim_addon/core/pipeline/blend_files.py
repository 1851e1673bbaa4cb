"""Finds out which bakes a .blend file uses, without opening it.

A .blend copied in a file manager shares its original's cache, and nobody was told. Finding a
bake's name in a file is a reason to keep the bake; not finding it is never a reason to delete it.
"""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..cache.bake_folder import TOKEN

_TOKEN = re.compile(TOKEN.encode())
_BLOCK = 1 << 22
#: Allows for the clocks of a file server and this machine to disagree.
_CLOCK_SLACK = 24 * 3600

_known: dict[Path, tuple[tuple[int, int], set[str] | None]] = {}


def _stamp(blend: Path) -> tuple[int, int]:
    status = blend.stat()
    return status.st_mtime_ns, status.st_size


def _token(bake_name: str) -> str:
    return bake_name[bake_name.rfind("-") :]


def remember(blend: Path, bake_names: set[str]) -> None:
    """Note what a file just saved or opened uses, which spares reading it."""
    if blend.exists():
        _known[blend] = _stamp(blend), {_token(name) for name in bake_names}


def _blocks(blend: Path) -> Iterator[bytes]:
    """Yield a file's decompressed bytes in blocks, which overlap so that no token is split."""
    with blend.open("rb") as file:
        magic = file.read(4)
        file.seek(0)
        stream: Any = file
        if magic == b"\x28\xb5\x2f\xfd":
            import zstandard  # Blender's own builds have it.

            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        elif magic[:2] == b"\x1f\x8b":
            stream = gzip.GzipFile(fileobj=file)
        tail = b""
        while block := stream.read(_BLOCK):
            yield tail + block
            tail = block[-32:]


def _tokens(blend: Path) -> set[str] | None:
    """Return the bake names' tokens that occur in a file, or None if it cannot be read."""
    stamp = _stamp(blend)
    if blend not in _known or _known[blend][0] != stamp:
        try:
            found = {token.decode() for block in _blocks(blend) for token in _TOKEN.findall(block)}
        except Exception:  # Whatever the decompressor raises: in doubt, the bake stays.
            found = None
        _known[blend] = stamp, found
    return _known[blend][1]


def users(blends: Iterable[Path], bake_name: str, created: float) -> Iterator[Path]:
    """Yield those of these files that name the bake, or that cannot be read."""
    for blend in sorted(blends):
        try:
            if blend.stat().st_mtime < created - _CLOCK_SLACK:
                continue
            tokens = _tokens(blend)
        except FileNotFoundError:
            continue
        if tokens is None or _token(bake_name) in tokens:
            yield blend
