"""Digests of the files that inputs read. They go by content, so a copied project keeps them."""

from __future__ import annotations

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..base.externals import absolute, is_sequence, point_cache_files, series

#: Bytes to read for one path. Of more than that, evenly spaced pieces are read, with both ends.
_BUDGET, _PIECE = 1 << 28, 1 << 16
#: What each type reads in the folder that it names, which may hold much else.
_IN_FOLDERS = {
    "NodesModifier": ("*/meta/*", "*/blobs/*"),
    "NodesModifierBake": ("meta/*", "blobs/*"),
    "FluidDomainSettings": ("data/*", "mesh/*", "noise/*", "particles/*"),
    "OceanModifier": ("*.exr",),
}
#: Of packed files that are slow to copy out, by their data-block's session_uid, address and size.
_packed: dict[tuple[int, int, int], str] = {}


def files_of(owner: Any, name: str) -> list[Path]:
    """Return the files that Blender reads through a path property. Some may be missing."""
    if isinstance(owner, bpy.types.PointCache):
        return point_cache_files(owner)
    if not getattr(owner, name) or getattr(owner, name) == "<builtin>" or not _is_read(owner):
        return []
    path = absolute(getattr(owner, name), owner.id_data.library)
    if os.path.isdir(path):
        patterns = _IN_FOLDERS.get(owner.bl_rna.identifier, ())
        return sorted(file for pattern in patterns for file in path.glob(pattern))
    try:
        return series(path, is_sequence(owner))
    except OSError:  # Then Blender cannot read them either.
        return [path]


def _is_read(owner: Any) -> bool:
    if isinstance(owner, bpy.types.FluidDomainSettings):
        return owner.cache_type != "REPLAY"  # Then playing it writes there.
    if isinstance(owner, bpy.types.OceanModifier):
        return owner.is_cached
    return not _packed_files(owner) and getattr(owner, "source", "") not in ("GENERATED", "VIEWER")


def _packed_files(owner: Any) -> list[bpy.types.PackedFile]:
    if isinstance(owner, bpy.types.Image):
        return [each.packed_file for each in owner.packed_files]
    return list(filter(None, [getattr(owner, "packed_file", None)]))


def contents(owner: Any, files: list[Path]) -> list[Any]:
    """Return digests of `files`, or of what is packed or painted in their place."""
    if isinstance(owner, bpy.types.Image) and owner.is_dirty:
        return [of_pixels(owner)]
    if packed := _packed_files(owner):
        return [_of_packed(owner, each, _BUDGET // len(packed)) for each in packed]
    digests = [_of_file(path, _BUDGET // len(files)) for path in files]
    if len(files) > 1 and getattr(owner, "source", "") != "TILED":  # Tiles list their numbers.
        return [(re.findall(r"\d+", p.stem)[-2:], d) for p, d in zip(files, digests, strict=True)]
    return [digest for digest in digests if digest]


def of_pixels(image: bpy.types.Image) -> str:
    """Return a digest of an image with unsaved painting, which no file has."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return hashlib.sha256(pixels.data).hexdigest()


def _of_packed(owner: bpy.types.ID, packed: bpy.types.PackedFile, budget: int) -> str:
    key = owner.session_uid, packed.as_pointer(), packed.size
    if key not in _packed or packed.size < 1 << 20:
        data = packed.data
        _packed[key] = _sampled(lambda start, count: data[start : start + count], key[2], budget)
    return _packed[key]


def _of_file(path: Path, budget: int) -> str:
    try:
        now = path.stat()
        return _read(path, budget, now.st_size, (now.st_mtime_ns, now.st_ctime_ns, now.st_ino))
    except OSError:
        return ""


@functools.lru_cache(1 << 16)
def _read(path: Path, budget: int, size: int, _stamps: tuple[int, ...]) -> str:
    with path.open("rb") as file:

        def piece(start: int, count: int) -> bytes:
            file.seek(start)
            return file.read(count)

        return _sampled(piece, size, budget)


def _sampled(piece: Callable[[int, int], bytes], size: int, budget: int) -> str:
    digest, count = hashlib.sha256(str(size).encode()), max(budget // _PIECE, 2)
    spread = (index * (size - _PIECE) // (count - 1) for index in range(count))
    for start in range(0, size, _PIECE) if size <= count * _PIECE else spread:
        digest.update(piece(start, _PIECE))
    return digest.hexdigest()
