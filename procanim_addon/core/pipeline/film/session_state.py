"""Erases from a .blend's structs the state that viewing, playing and rendering leave there.

A second Blender can tidy its copy of a scene. The artist's own must be read as it is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .blend_structs import Block, Dna, addresses, table_of

#: ProcAnim's own panels keep these properties in a scene.
PANEL_PREFIX = "procanim_"
#: These go with all that they own, such as brush settings and thumbnails.
DROPPED = ("ToolSettings", "PreviewImage")

_SESSION_FIELDS = {
    "Base": ("flag", "flag_legacy", "local_view_bits", "local_collections_bits"),
    "Object": ("flag", "base_flag", "base_local_view_bits"),
    "ViewLayer": ("basact", "active_collection"),
    "ParticleSettings": ("trail_count",),  # For the viewport, and corrected on opening.
    "IDProperty": ("next", "prev"),  # Blocks are written in that order anyway.
    # Unless it is baked, it only remembers the frames that were played.
    "PointCache": ("flag", "simframe", "last_exact", "last_valid", "totpoint", "info", "mem_cache"),
    "Scene": (),
}
_BAKED = 1
_GROUP, _LIST = 6, 9  # Types of IDProperty.


class _DataBlock:
    """A data-block and the blocks of its data."""

    def __init__(self, blocks: list[Block], dna: Dna) -> None:
        self.dna, self.blocks = dna, {block.address: block for block in blocks[1:]}
        self.is_scene = blocks[0].code.startswith(b"SC")

    def field(self, block: Block, name: str) -> bytes:
        return bytes(block.data[self.dna.layout(self.dna.structs[block.struct]).spans[name]])

    def chain(self, head: bytes) -> Iterator[Block]:
        """Yield the members of the linked list that starts at this pointer."""
        while block := self.blocks.get(int.from_bytes(head[:8], "little")):
            yield block
            head = self.field(block, "next")

    def members(self, group: Block) -> Iterator[Block]:
        return self.chain(
            self.field(group, "data")[self.dna.layout("IDPropertyData").spans["group"]]
        )

    def is_empty(self, prop: Block) -> bool:
        """Return whether a property is an empty group, as reading an add-on's settings makes."""
        kind = self.field(prop, "type")[0]
        if kind == _LIST:
            return not any(self.field(prop, "len"))
        is_panel = self.is_scene and self.field(prop, "name").startswith(PANEL_PREFIX.encode())
        return kind == _GROUP and (is_panel or all(map(self.is_empty, self.members(prop))))

    def owned(self, tops: list[Block]) -> set[int]:
        """Return the addresses of these blocks and all that they own, but not their neighbours."""
        found = {block.address for block in tops}
        waiting = list(tops)
        for index, block in enumerate(waiting):
            if table := table_of(block, self.dna):
                _, layout, rows = table
                links = [at.start for name, at in layout.spans.items() if name in ("next", "prev")]
                links = links if index < len(tops) else []
                for address in addresses(rows, [at for at in layout.pointers if at not in links]):
                    if address in self.blocks and address not in found:
                        found.add(address)
                        waiting.append(self.blocks[address])
        return found


def _blanked(block: Block, dna: Dna, name: str, rows: np.ndarray, fields: Sequence[str]) -> Block:
    rows, spans = rows.copy(), dna.layout(name).spans
    for span in (spans[each] for each in fields if each in spans):
        rows[:, span] = 0
    if name == "IDProperty":  # A group's members follow it, but for the empty ones.
        groups = rows[:, spans["type"].start] == _GROUP
        rows[groups, spans["data"]] = rows[groups, spans["len"]] = 0
    elif name == "Scene":  # Blender fills these in when the output's format is put back.
        rows[:, spans["r"]][:, dna.layout("RenderData").spans["ffcodecdata"]] = 0
    return block._replace(data=rows.ravel().data)


def erased(blocks: list[Block], dna: Dna) -> list[Block]:
    """Return a data-block's blocks without selection, tools, panel settings and unbaked physics."""
    data_block, kept = _DataBlock(blocks, dna), list(blocks)
    ignored = [block for block in blocks if dna.structs[block.struct] in DROPPED]
    for index, block in enumerate(blocks):
        if dna.structs[block.struct] not in _SESSION_FIELDS or not (table := table_of(block, dna)):
            continue
        name, _, rows = table
        if name == "PointCache":
            if data_block.field(block, "flag")[0] & _BAKED:
                continue
            ignored += data_block.chain(data_block.field(block, "mem_cache"))
        elif name == "IDProperty" and block.rows == 1 and data_block.is_empty(block):
            ignored.append(block)
        kept[index] = _blanked(block, dna, name, rows, _SESSION_FIELDS[name])
    gone = data_block.owned(ignored)
    return [block for block in kept if block.address not in gone]
