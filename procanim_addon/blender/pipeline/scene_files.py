"""The external files that one scene reads when it is rendered.

`base/externals.py` lists the paths of a whole .blend that a pack can relink. A render's signature
must miss none, so this starts from Blender's own list, and adds what nodes and physics read.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.cache.bake_folder import is_bake_name
from ..base import compat
from ..base.externals import absolute, is_sequence, library_path, series
from ..sampling import own_physics

#: What the Import nodes read.
_IMPORTED = (".csv", ".obj", ".ply", ".stl", ".txt", ".vdb")


def read_by(scene: bpy.types.Scene, blend: bytes) -> set[Path]:
    """Return the scene's files, except bakes and sounds. Some may be missing.

    `blend` is the bytes of a file of that scene alone.
    """
    every, local = (
        {Path(os.path.abspath(p)) for p in bpy.utils.blend_paths(absolute=True, local=only) if p}
        for only in (False, True)
    )
    used = {path for path in every if os.fsencode(path.name) in blend}
    libraries = set(map(library_path, bpy.data.libraries))
    has_links = bool(used & libraries)
    if has_links:  # What lies behind a link is not in `blend`.
        used |= (every - local) | libraries
    used -= {absolute(sound.filepath, sound.library) for sound in bpy.data.sounds}
    used -= set(_replayed_fluids(scene))
    files = {*used, *_series(used), *own_physics.disk_files(scene)}
    for owner, text in _node_texts():
        if has_links if owner.library else text.encode() in blend:
            files.update(_imported(absolute(text, owner.library)))
    return {path for path in files if not is_bake_name(path.parent.name)}


def _series(used: set[Path]) -> Iterator[Path]:
    """Yield the numbered files and tiles for which one of `used` stands."""
    data = bpy.data
    for block in (*data.images, *data.movieclips, *data.volumes, *data.cache_files):
        if (path := absolute(block.filepath, block.library)) in used:
            with suppress(OSError):  # Then Blender cannot read them either.
                yield from series(path, is_sequence(block))


def _replayed_fluids(scene: bpy.types.Scene) -> Iterator[Path]:
    """Yield the fluid cache folders that a render fills itself."""
    for obj in scene.objects:
        for domain in filter(None, (getattr(m, "domain_settings", None) for m in obj.modifiers)):
            if domain.cache_type == "REPLAY":
                yield absolute(domain.cache_directory, obj.library)


def _node_texts() -> Iterator[tuple[bpy.types.ID, str]]:
    """Return the texts in Geometry Nodes that look like paths, which Blender does not list."""
    found = []
    for tree in (tree for tree in bpy.data.node_groups if tree.type == "GEOMETRY"):
        for node in tree.nodes:
            found.append((tree, getattr(node, "string", "")))
            found += [(tree, s.default_value) for s in node.inputs if s.type == "STRING"]
    for obj in bpy.data.objects:
        for modifier in (m for m in obj.modifiers if m.type == "NODES" and m.node_group):
            for item in modifier.node_group.interface.items_tree:
                if (
                    getattr(item, "socket_type", "") == "NodeSocketString"
                    and item.in_out == "INPUT"
                ):
                    found.append((obj, compat.get_input(modifier, item.identifier)))
    return ((owner, text) for owner, text in found if text[:2] == "//" or os.path.isabs(text))


def _imported(path: Path) -> list[Path]:
    """Return the files that nodes can reach by joining or formatting this path with a number."""
    if is_bake_name(path.parent.name) or is_bake_name(path.name):
        return []
    if os.path.isfile(path):
        return [path]
    start = os.path.join(path, "") if os.path.isdir(path) else str(path).partition("{")[0]
    found = map(Path, glob.glob(f"{glob.escape(start)}*"))
    return [file for file in found if file.suffix.lower() in _IMPORTED]
