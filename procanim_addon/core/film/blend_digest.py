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
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_FILE_BLOCKS = (b"REND", b"TEST", b"GLOB", b"DNA1")
#: Fields of any struct, and whole structs, that no render depends on.
_IDLE_FIELDS = re.compile(r"_pad.*|.*runtime|session_uu?id|recalc.*|changed_timestamp")
_IDLE_STRUCTS = {"View3DCursor", "ToolSettings", "PreviewImage"}
_IDLE = {"ID": ("us", "tag", "icon_id"), "IDProperty": ("totallen",)}
#: Blender 4.3 pads a string to four bytes with whatever followed it in memory.
_PADDED_TEXT = re.compile(rb"([ -~\xc2-\xf4][ -~\x80-\xf4]+)\0.{0,3}", re.DOTALL)


class _Block(NamedTuple):
    code: bytes
    address: int
    struct: int
    rows: int
    data: memoryview


def _blocks(blend: bytes) -> Iterator[_Block]:
    long_headers = blend[7:9].isdigit()  # From Blender 5.0.
    at = int(blend[7:9]) if long_headers else 12
    while blend[at : at + 4] != b"ENDB":
        if long_headers:
            code, index, address, size, count = struct.unpack_from("<4siQqq", blend, at)
        else:
            code, size, address, index, count = struct.unpack_from("<4siQii", blend, at)
        at += (32 if long_headers else 24) + size
        yield _Block(code, address, index, count, memoryview(blend)[at - size : at])


class _Dna:
    def __init__(self, data: bytes) -> None:
        def words(at: int) -> tuple[list[str], int]:
            (count,) = struct.unpack_from("<i", data, at + 4)
            *found, rest = data[at + 8 :].split(b"\0", count)
            return [word.decode() for word in found], len(data) - len(rest) + 3 & ~3

        names, at = words(4)
        types, at = words(at)
        self._sizes = dict(
            zip(types, struct.unpack_from(f"<{len(types)}H", data, at + 4), strict=True)
        )
        at = at + 4 + 2 * len(types) + 3 & ~3
        (count,) = struct.unpack_from("<i", data, at + 4)
        shorts = iter(np.frombuffer(data, "<u2", offset=at + 8).tolist())
        self._fields: dict[str, list[tuple[str, str]]] = {}
        for _ in range(count):
            name, members = types[next(shorts)], range(next(shorts))
            self._fields[name] = [(types[next(shorts)], names[next(shorts)]) for _ in members]
        self.structs = list(self._fields)
        self._layouts: dict[str, tuple[np.ndarray, list[int]]] = {}

    def layout(self, name: str) -> tuple[np.ndarray, list[int]]:
        """Which bytes of a type count as they are, and where its pointers lie."""
        if name not in self._layouts:
            self._layouts[name] = self._lay_out(name)
        return self._layouts[name]

    def _lay_out(self, name: str) -> tuple[np.ndarray, list[int]]:
        kept = np.full(self._sizes[name], name not in _IDLE_STRUCTS)
        pointers: list[int] = []
        at = 0
        for kind, declared in self._fields.get(name, ()) if kept.any() else ():
            count = math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
            inner, offsets = (np.zeros(8, bool), [0]) if "*" in declared else self.layout(kind)
            field, end = re.findall(r"\w+", declared)[0], at + count * len(inner)
            if _IDLE_FIELDS.fullmatch(field) or field in _IDLE.get(name, ()):
                kept[at:end] = False
            else:
                kept[at:end] = np.tile(inner, count)
                pointers += [at + n * len(inner) + o for o in offsets for n in range(count)]
            at = end
        return kept, pointers


def parts(blend: bytes) -> Iterator[tuple[str, bytes]]:
    """Each block's type and contents, with pointers as the numbers of the blocks they lead to."""
    blocks, pads_text = list(_blocks(blend)), blend[9:12] in (b"403", b"404")
    dna = _Dna(bytes(next(block.data for block in blocks if block.code == b"DNA1")))
    blocks = [block for block in blocks if block.code not in _FILE_BLOCKS]
    ids = {block.address: n for n, block in enumerate(b for b in blocks if b.code != b"DATA")}
    starts = [n for n, block in enumerate(blocks) if block.code != b"DATA"]
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        # A data-block's own data follows it, and addresses hold only within that run.
        own = {block.address: -n for n, block in enumerate(blocks[start:end], start=1)}

        def numbered(addresses: np.ndarray, own: dict[int, int] = own) -> list[int | None]:
            return [own.get(address, ids.get(address)) for address in addresses.tolist()]

        for block in blocks[start:end]:
            data, name = np.frombuffer(block.data, np.uint8), dna.structs[block.struct]
            kept, pointers = dna.layout(name)
            if block.struct and len(data) == block.rows * len(kept):
                rows = data.reshape(block.rows, len(kept))
                columns = [at + byte for at in pointers for byte in range(8)]
                targets = numbered(rows[:, columns].ravel().view("<u8"))
                yield name, rows[:, kept].tobytes() + repr(targets).encode()
            elif _is_pointer_array(data, own, ids):
                yield "pointers", repr(numbered(data.view("<u8"))).encode()
            else:
                text = pads_text and _PADDED_TEXT.fullmatch(block.data)
                yield "raw", bytes(text[1] if text else block.data)


def _is_pointer_array(data: np.ndarray, own: dict[int, int], ids: dict[int, int]) -> bool:
    """The DNA does not describe bare arrays, such as a mesh's materials."""
    if len(data) % 8:
        return False
    words = data.view("<u8")
    return all(word in own or word in ids for word in map(int, words[words != 0]))


def digest(blend: bytes) -> str:
    result = hashlib.sha256()
    for name, contents in parts(blend):
        result.update(f"{name} {len(contents)} ".encode() + contents)
    return result.hexdigest()
