"""A digest of what an uncompressed .blend holds, the same however often it is saved.

Two saves of one scene differ in their pointers and in scraps of Blender's own, which are left out
here. All else counts, so unlike a walk through Blender's properties this cannot overlook a kind of
data.
"""

from __future__ import annotations

import hashlib
from collections import ChainMap
from collections.abc import Iterator, Mapping

import numpy as np

from . import session_state
from .blend_structs import IGNORED_STRUCTS, Block, Dna, Layout, addresses, blocks_of, table_of

_FILE_BLOCKS = (b"REND", b"TEST", b"GLOB", b"DNA1")
_STRING_PROPERTY = 0


def _texts(name: str, layout: Layout, rows: np.ndarray) -> list[int]:
    """Return the addresses of the strings that these rows point to."""
    if name == "IDProperty":
        strings = rows[rows[:, layout.spans["type"].start] == _STRING_PROPERTY]
        return addresses(strings, [layout.spans["data"].start])
    return addresses(rows, layout.texts)


def _parts(run: list[Block], dna: Dna, data_blocks: dict[int, int]) -> Iterator[tuple[str, bytes]]:
    """Yield the types and contents of a data-block and its data, with pointers as block numbers."""
    numbers = ChainMap({block.address: -n for n, block in enumerate(run, start=1)}, data_blocks)
    tables = [table_of(block, dna) for block in run]
    texts = {address for table in tables if table for address in _texts(*table)}
    for block, table in zip(run, tables, strict=True):
        data = np.frombuffer(block.data, np.uint8)
        if table:
            name, layout, rows = table
            targets = list(map(numbers.get, addresses(rows, layout.pointers)))
            yield name, rows[:, layout.kept].tobytes() + repr(targets).encode()
        elif block.address in texts and (end := data.tobytes().find(0)) >= max(len(data) - 4, 0):
            # Blender 4.3 pads a string to four bytes with whatever followed it in memory.
            yield "text", data[:end].tobytes()
        elif _is_pointer_array(data, numbers):
            yield "pointers", repr(list(map(numbers.get, data.view("<u8").tolist()))).encode()
        else:
            yield "raw", data.tobytes()


def _is_pointer_array(data: np.ndarray, numbers: Mapping[int, int]) -> bool:
    """Guess whether a bare array, such as a mesh's materials, holds pointers. No DNA says so."""
    if len(data) % 8:
        return False
    words = data.view("<u8")
    return all(int(word) in numbers for word in words[words != 0])


def parts(blend: bytes, in_session: bool = False) -> Iterator[tuple[str, bytes]]:
    """Yield the type and the stable contents of each block of a .blend."""
    blocks = list(blocks_of(blend))
    opaque = tuple(
        name for name in IGNORED_STRUCTS if not (in_session and name in session_state.DROPPED)
    )
    dna = Dna(bytes(next(block.data for block in blocks if block.code == b"DNA1")), opaque)
    blocks = [block for block in blocks if block.code not in _FILE_BLOCKS]
    # A data-block's own data follows it, and those addresses hold only within that run.
    starts = [n for n, block in enumerate(blocks) if block.code != b"DATA"]
    data_blocks = {blocks[start].address: n for n, start in enumerate(starts)}
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        run = blocks[start:end]
        yield from _parts(session_state.erased(run, dna) if in_session else run, dna, data_blocks)


def digest(blend: bytes, in_session: bool = False) -> str:
    """Return a .blend's hash. With `in_session`, the state of an artist's session is left out."""
    result = hashlib.sha256()
    for name, contents in parts(blend, in_session):
        result.update(f"{name} {len(contents)} ".encode() + contents)
    return result.hexdigest()
