"""Reads an uncompressed .blend: a dump of C structs with a description of them, its DNA."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

#: What no render depends on: fields of any struct, whole structs, and fields of certain ones.
_IGNORED_FIELDS = re.compile(r"_pad.*|.*runtime|session_uu?id|recalc.*|changed_timestamp")
IGNORED_STRUCTS = ("View3DCursor", "ToolSettings", "PreviewImage")
_IGNORED_BY_STRUCT = {
    "ID": ("us", "tag", "icon_id"),
    "IDProperty": ("totallen",),
    "bNode": ("identifier",),
    "Mesh": ("face_sets_color_seed",),  # For Sculpt Mode's overlay, and taken from the clock.
}


class Block(NamedTuple):
    """One file block: `rows` structs of one type, which lay at `address` in memory."""

    code: bytes
    address: int
    struct: int
    rows: int
    data: memoryview


@dataclass
class Layout:
    """Where a struct's fields and pointers lie."""

    kept: np.ndarray  # Whether each byte counts as it is.
    pointers: list[int] = field(default_factory=list)
    texts: list[int] = field(default_factory=list)  # Those of the pointers that lead to strings.
    spans: dict[str, slice] = field(default_factory=dict)  # Each field's bytes.


def blocks_of(blend: bytes) -> Iterator[Block]:
    long_headers = blend[7:9].isdigit()  # From Blender 5.0.
    at = int(blend[7:9]) if long_headers else 12
    while blend[at : at + 4] != b"ENDB":
        if long_headers:
            code, index, address, size, rows = struct.unpack_from("<4siQqq", blend, at)
        else:
            code, size, address, index, rows = struct.unpack_from("<4siQii", blend, at)
        at += (32 if long_headers else 24) + size
        yield Block(code, address, index, rows, memoryview(blend)[at - size : at])


class Dna:
    """A file's description of its structs."""

    def __init__(self, data: bytes, opaque: tuple[str, ...]) -> None:
        """Parse a DNA1 block. Nothing in the `opaque` structs counts, not even their pointers."""
        self._opaque = opaque

        def words(at: int) -> tuple[list[str], int]:
            (count,) = struct.unpack_from("<i", data, at + 4)
            *found, rest = data[at + 8 :].split(b"\0", count)
            return [word.decode() for word in found], (len(data) - len(rest) + 3) & ~3

        names, at = words(4)
        types, at = words(at)
        sizes = struct.unpack_from(f"<{len(types)}H", data, at + 4)
        self._sizes = dict(zip(types, sizes, strict=True))
        at = (at + 4 + 2 * len(types) + 3) & ~3
        (count,) = struct.unpack_from("<i", data, at + 4)
        shorts = iter(np.frombuffer(data, "<u2", offset=at + 8).tolist())
        self.fields: dict[str, list[tuple[str, str]]] = {}
        for _ in range(count):
            name, members = types[next(shorts)], range(next(shorts))
            self.fields[name] = [(types[next(shorts)], names[next(shorts)]) for _ in members]
        self.structs = list(self.fields)
        self._layouts: dict[str, Layout] = {}

    def layout(self, name: str) -> Layout:
        if name not in self._layouts:
            self._layouts[name] = self._lay_out(name)
        return self._layouts[name]

    def _lay_out(self, name: str) -> Layout:
        layout, at = Layout(np.full(self._sizes[name], name not in self._opaque)), 0
        for kind, declared in self.fields.get(name, ()) if name not in self._opaque else ():
            if "*" in declared:
                is_text = kind == "char" and declared.count("*") == 1
                inner = Layout(np.zeros(8, bool), [0], [0] * is_text)
            else:
                inner = self.layout(kind)
            count = math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
            member, size = re.findall(r"\w+", declared)[0], len(inner.kept)
            end = at + count * size
            layout.spans[member] = slice(at, end)
            if _IGNORED_FIELDS.fullmatch(member) or member in _IGNORED_BY_STRUCT.get(name, ()):
                layout.kept[at:end] = False
            else:
                layout.kept[at:end] = np.tile(inner.kept, count)
                layout.pointers += [n + to for to in inner.pointers for n in range(at, end, size)]
                layout.texts += [n + to for to in inner.texts for n in range(at, end, size)]
            at = end
        return layout


def addresses(rows: np.ndarray, offsets: list[int]) -> list[int]:
    """Return the pointers at these byte offsets of each row."""
    if not offsets:
        return []
    columns = [at + byte for at in offsets for byte in range(8)]
    return list(rows[:, columns].ravel().view("<u8").tolist())


def table_of(block: Block, dna: Dna) -> tuple[str, Layout, np.ndarray] | None:
    """Return a block's type, layout and bytes, one row per struct. None for a bare array."""
    name = dna.structs[block.struct]
    layout = dna.layout(name)
    if not block.struct or len(block.data) != block.rows * len(layout.kept):
        return None
    return name, layout, np.frombuffer(block.data, np.uint8).reshape(block.rows, len(layout.kept))
