"""Rewrites the absolute file paths in an uncompressed .blend.

It goes by the file's own description of its structs, because Python cannot reach them all: Blender
notes where data was appended from, and leaves the end of a longer path behind a shorter one.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .film.blend_structs import Dna, blocks_of

#: An absolute path on any system. To Blender, one that starts with two slashes is relative.
ABSOLUTE = re.compile(r"/(?!/)|\\\\|[A-Za-z]:[\\/]")

#: Blender's buffers for a path have at least this many bytes.
_BUFFER = 768
_PATH_FIELD = re.compile(r".*path.*|.*dir(ectory)?")
#: Old names of buffers for a path, and those of strings, which may once have held one.
_OTHER_BUFFERS = ("name", "filename", "pic", "value")
#: What starts with a slash here is a place inside an Alembic or USD file, or the user's own text.
_NOT_FILES = re.compile(r".*ObjectPath\.path|.*\.object_path|.*\.value")


class _Field(NamedTuple):
    start: int
    size: int
    is_pointer: bool
    is_file: bool


def rewrite(blend: bytearray, rename: Callable[[str], str]) -> None:
    """Put each absolute path through `rename`, and clear the bytes that follow any path."""
    for text, is_file in _strings(blend):
        old = bytes(text).partition(b"\0")[0]
        path = old.decode(errors="surrogateescape")
        is_absolute = is_file and ABSOLUTE.match(path)
        new = rename(path).encode(errors="surrogateescape") if is_absolute else old
        fits = new == old or len(new) < len(text)
        text[:] = (new if fits else b"").ljust(len(text), b"\0")


def _strings(blend: bytearray) -> Iterator[tuple[memoryview, bool]]:
    """Yield the bytes of each string that may hold a path, and whether that would be a file's."""
    blocks = list(blocks_of(blend))  # type: ignore[arg-type]  # Its views can then be written to.
    dna = Dna(bytes(next(block.data for block in blocks if block.code == b"DNA1")), opaque=())

    @functools.cache
    def fields(struct: str) -> list[_Field]:
        spans, found = dna.layout(struct).spans, []
        for kind, declared in dna.fields.get(struct, ()):
            member = re.findall(r"\w+", declared)[0]
            start, size = spans[member].start, spans[member].stop - spans[member].start
            is_file = not _NOT_FILES.fullmatch(f"{struct}.{member}")
            named = _PATH_FIELD.fullmatch(member)
            if kind != "char":
                inner = fields(kind) if declared == member else ()
                found += [each._replace(start=start + each.start) for each in inner]
            elif declared == f"*{member}" and (named or (struct, member) == ("Text", "name")):
                found.append(_Field(start, size, True, is_file))
            elif "*" not in declared and size >= _BUFFER and (named or member in _OTHER_BUFFERS):
                found.append(_Field(start, size, False, is_file))
        return found

    # A data-block's own data follows it, and those addresses hold only within that run.
    starts = [n for n, block in enumerate(blocks) if block.code != b"DATA"]
    for first, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        following = {block.address: block for block in blocks[first:end]}
        for block in blocks[first:end]:
            struct = dna.structs[block.struct]
            size = len(dna.layout(struct).kept)
            if not (block.struct and fields(struct) and len(block.data) == block.rows * size):
                continue
            for row in range(0, len(block.data), size):
                for start, length, is_pointer, is_file in fields(struct):
                    held = block.data[row + start : row + start + length]
                    if not is_pointer:
                        yield held, is_file
                    elif target := following.get(int.from_bytes(held, "little")):
                        yield target.data, is_file
