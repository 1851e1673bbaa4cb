"""A digest of what an uncompressed .blend holds, the same however often it is saved.

A .blend is a dump of C structs with a description of them, its DNA. Two saves of one scene differ
in their pointers and in scraps of the session, which are left out here. All else counts, so unlike
a walk through Blender's properties this cannot overlook a kind of data.
"""

from __future__ import annotations

import hashlib
import math
import re
import struct
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_FILE_BLOCKS = (b"REND", b"TEST", b"GLOB", b"DNA1")
#: What no render depends on: fields of any struct, whole structs, and fields of certain ones.
_IDLE_FIELDS = re.compile(r"_pad.*|.*runtime|session_uu?id|recalc.*|changed_timestamp")
_IDLE_STRUCTS = {"View3DCursor", "ToolSettings", "PreviewImage"}
_IDLE = {
    "ID": ("us", "tag", "icon_id"),
    "IDProperty": ("totallen",),
    "bNode": ("identifier",),
    "Mesh": ("face_sets_color_seed",),  # For Sculpt Mode's overlay, and taken from the clock.
}
_STRING_PROPERTY = 0


class _Block(NamedTuple):
    code: bytes
    address: int
    struct: int
    rows: int
    data: memoryview


@dataclass
class _Layout:
    kept: np.ndarray  # Whether each byte counts as it is.
    pointers: list[int] = field(default_factory=list)
    texts: list[int] = field(default_factory=list)  # Those of the pointers that lead to strings.
    offsets: dict[str, int] = field(default_factory=dict)


def _blocks(blend: bytes) -> Iterator[_Block]:
    long_headers = blend[7:9].isdigit()  # From Blender 5.0.
    at = int(blend[7:9]) if long_headers else 12
    while blend[at : at + 4] != b"ENDB":
        if long_headers:
            code, index, address, size, rows = struct.unpack_from("<4siQqq", blend, at)
        else:
            code, size, address, index, rows = struct.unpack_from("<4siQii", blend, at)
        at += (32 if long_headers else 24) + size
        yield _Block(code, address, index, rows, memoryview(blend)[at - size : at])


class _Dna:
    def __init__(self, data: bytes) -> None:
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
        self._fields: dict[str, list[tuple[str, str]]] = {}
        for _ in range(count):
            name, members = types[next(shorts)], range(next(shorts))
            self._fields[name] = [(types[next(shorts)], names[next(shorts)]) for _ in members]
        self.structs = list(self._fields)
        self._layouts: dict[str, _Layout] = {}

    def layout(self, name: str) -> _Layout:
        if name not in self._layouts:
            self._layouts[name] = self._lay_out(name)
        return self._layouts[name]

    def _lay_out(self, name: str) -> _Layout:
        layout, at = _Layout(np.full(self._sizes[name], name not in _IDLE_STRUCTS)), 0
        for kind, declared in self._fields.get(name, ()) if name not in _IDLE_STRUCTS else ():
            if "*" in declared:
                is_text = kind == "char" and declared.count("*") == 1
                inner = _Layout(np.zeros(8, bool), [0], [0] * is_text)
            else:
                inner = self.layout(kind)
            count = math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
            member, size = re.findall(r"\w+", declared)[0], len(inner.kept)
            layout.offsets[member], end = at, at + count * size
            if _IDLE_FIELDS.fullmatch(member) or member in _IDLE.get(name, ()):
                layout.kept[at:end] = False
            else:
                layout.kept[at:end] = np.tile(inner.kept, count)
                layout.pointers += [n + to for to in inner.pointers for n in range(at, end, size)]
                layout.texts += [n + to for to in inner.texts for n in range(at, end, size)]
            at = end
        return layout


def _addresses(rows: np.ndarray, offsets: list[int]) -> list[int]:
    if not offsets:
        return []
    columns = [at + byte for at in offsets for byte in range(8)]
    return list(rows[:, columns].ravel().view("<u8").tolist())


def _table(block: _Block, dna: _Dna) -> tuple[str, _Layout, np.ndarray] | None:
    """A block's type, and its bytes with a row for each struct. None for a bare array."""
    name = dna.structs[block.struct]
    layout = dna.layout(name)
    if not block.struct or len(block.data) != block.rows * len(layout.kept):
        return None
    return name, layout, np.frombuffer(block.data, np.uint8).reshape(block.rows, len(layout.kept))


def _texts(name: str, layout: _Layout, rows: np.ndarray) -> list[int]:
    if name == "IDProperty":
        strings = rows[rows[:, layout.offsets["type"]] == _STRING_PROPERTY]
        return _addresses(strings, [layout.offsets["data"]])
    return _addresses(rows, layout.texts)


def _parts(
    run: list[_Block], dna: _Dna, data_blocks: dict[int, int]
) -> Iterator[tuple[str, bytes]]:
    """The types and contents of a data-block and its data, with pointers as block numbers."""
    numbers = ChainMap({block.address: -n for n, block in enumerate(run, start=1)}, data_blocks)
    tables = [_table(block, dna) for block in run]
    texts = {address for table in tables if table for address in _texts(*table)}
    for block, table in zip(run, tables, strict=True):
        data = np.frombuffer(block.data, np.uint8)
        if table:
            name, layout, rows = table
            targets = list(map(numbers.get, _addresses(rows, layout.pointers)))
            yield name, rows[:, layout.kept].tobytes() + repr(targets).encode()
        elif block.address in texts and (end := data.tobytes().find(0)) >= max(len(data) - 4, 0):
            # Blender 4.3 pads a string to four bytes with whatever followed it in memory.
            yield "text", data[:end].tobytes()
        elif _is_pointer_array(data, numbers):
            yield "pointers", repr(list(map(numbers.get, data.view("<u8").tolist()))).encode()
        else:
            yield "raw", data.tobytes()


def _is_pointer_array(data: np.ndarray, numbers: Mapping[int, int]) -> bool:
    """The DNA does not describe bare arrays, such as a mesh's materials."""
    if len(data) % 8:
        return False
    words = data.view("<u8")
    return all(int(word) in numbers for word in words[words != 0])


def parts(blend: bytes) -> Iterator[tuple[str, bytes]]:
    blocks = list(_blocks(blend))
    dna = _Dna(bytes(next(block.data for block in blocks if block.code == b"DNA1")))
    blocks = [block for block in blocks if block.code not in _FILE_BLOCKS]
    # A data-block's own data follows it, and those addresses hold only within that run.
    starts = [n for n, block in enumerate(blocks) if block.code != b"DATA"]
    data_blocks = {blocks[start].address: n for n, start in enumerate(starts)}
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        yield from _parts(blocks[start:end], dna, data_blocks)


def digest(blend: bytes) -> str:
    result = hashlib.sha256()
    for name, contents in parts(blend):
        result.update(f"{name} {len(contents)} ".encode() + contents)
    return result.hexdigest()
