"""Reads and rearranges an mp4 or mov, which is a tree of boxes that each state their size."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..base.files import PathLike

#: The way from the index to the tables of a track's samples.
_TO_TABLES = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
_OFFSET_TYPES = {b"stco": ">u4", b"co64": ">u8"}
_MAX_SHORT_OFFSET = 0xFFFFFFFF
#: In a picture's sample description: where its size is, and where its own boxes begin.
_SIZE_AT, _EXTENSIONS_AT = 24, 78
_COPIED_AT_ONCE = 1 << 22


class _Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


def _boxes(file: BinaryIO, at: int, end: int) -> Iterator[_Box]:
    while at + 8 <= end:
        file.seek(at)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        header, size = (16, long_size) if size == 1 else (8, size)
        if size < header:
            return
        yield _Box(kind, at, at + header, at + size)
        at += size


def _top(file: BinaryIO) -> Iterator[_Box]:
    """Yield the top-level boxes; none for a file of another format."""
    for box in _boxes(file, 0, os.fstat(file.fileno()).st_size):
        if box.start == 0 and box.kind != b"ftyp":
            return
        yield box


def is_cut_short(path: PathLike) -> bool:
    """Return whether a video's end is missing, which Blender plays as a frozen or black picture."""
    with open(path, "rb") as file:
        size = os.path.getsize(path)
        # Cameras append data of their own.
        return any(b.end > size and b.kind in (b"mdat", b"moov", b"moof") for b in _top(file))


def pixel_aspect(path: PathLike, size: tuple[int, int]) -> float:
    """Return a pixel's width over its height, in a picture shown at `size`. 1 if not stated."""
    with open(path, "rb") as file:
        found = list(_top(file))
        for kind in (*_TO_TABLES, b"stsd"):
            skip = 8 if kind == b"stsd" else 0  # Its version and its count.
            parents = [box for box in found if box.kind == kind]
            found = [box for each in parents for box in _boxes(file, each.body + skip, each.end)]
        for entry in found:
            for box in _boxes(file, entry.body + _EXTENSIONS_AT, entry.end):
                if box.kind == b"pasp" and all(sides := _pair(file, box.body, 4)):
                    is_turned = _pair(file, entry.body + _SIZE_AT, 2) == size[::-1] != size
                    return sides[1] / sides[0] if is_turned else sides[0] / sides[1]
    return 1.0


def _pair(file: BinaryIO, at: int, width: int) -> tuple[int, int]:
    file.seek(at)
    return int.from_bytes(file.read(width)), int.from_bytes(file.read(width))


def write_fast_start(source: Path, target: Path) -> None:
    """Copy a video with its index first, so that a player can begin before it has the whole file.

    `target` is made anew, so it gets its folder's permissions wherever `source` lies.
    """
    with source.open("rb") as old, target.open("xb") as new:
        size, top = source.stat().st_size, {box.kind: box for box in _top(old)}
        index, data = top.get(b"moov"), top.get(b"mdat")
        if not index or not data or index.start < data.start:
            _copy(old, new, 0, size)
            return
        old.seek(index.start)
        stored, moved, shift = old.read(index.end - index.start), b"", -1
        while shift != len(moved):  # Offsets that outgrow 32 bits lengthen the index in turn.
            shift = len(moved)
            moved = _shifted(stored, shift)
        _copy(old, new, 0, top[b"ftyp"].end)
        new.write(moved)
        _copy(old, new, top[b"ftyp"].end, index.start)
        _copy(old, new, index.end, size)


def _shifted(boxes: bytes, shift: int) -> bytes:
    """Return these boxes rewritten for samples that lie `shift` bytes further into the file."""
    parts = []
    for kind, _, start, end in _boxes(io.BytesIO(boxes), 0, len(boxes)):
        name, body = kind, boxes[start:end]
        if kind in _TO_TABLES:
            body = _shifted(body, shift)
        elif kind in _OFFSET_TYPES:
            offsets = np.frombuffer(body, _OFFSET_TYPES[kind], offset=8).astype(np.int64) + shift
            name = b"co64" if offsets.max(initial=0) > _MAX_SHORT_OFFSET else b"stco"
            body = body[:8] + offsets.astype(_OFFSET_TYPES[name]).tobytes()
        parts.append(struct.pack(">I4s", 8 + len(body), name) + body)
    return b"".join(parts)


def _copy(source: BinaryIO, target: BinaryIO, start: int, end: int) -> None:
    source.seek(start)
    for at in range(start, end, _COPIED_AT_ONCE):
        target.write(source.read(min(end - at, _COPIED_AT_ONCE)))
