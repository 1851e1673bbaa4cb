"""The files on disk that a scene reads when it is rendered."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.cache.bake_folder import is_bake_name
from ..bake import storage
from ..base import compat
from ..sampling import own_physics

#: What the Import nodes read.
_IMPORTED = (".csv", ".obj", ".ply", ".stl", ".txt", ".vdb")


def read_by(scene: bpy.types.Scene, blend: bytes) -> set[Path]:
    """All but bakes and sounds. `blend` is a file of that scene alone. Some may be missing."""
    every, local = (
        set(map(os.path.normpath, filter(None, bpy.utils.blend_paths(absolute=True, local=only))))
        for only in (False, True)
    )
    used = {path for path in every if os.fsencode(Path(path).name) in blend}
    libraries = {_absolute(library.filepath) for library in bpy.data.libraries}
    has_links = bool(used & libraries)
    if has_links:  # What lies behind a link is not in `blend`.
        used |= (every - local) | libraries
    used -= {_absolute(sound.filepath, sound) for sound in bpy.data.sounds}
    used -= set(_replayed_fluids(scene))
    files = {*map(Path, used), *_series(used), *own_physics.disk_files(scene)}
    for owner, text in _node_texts():
        if has_links if owner.library else text.encode() in blend:
            files.update(_imported(Path(_absolute(text, owner))))
    return {path for path in files if path.parent.parent.name != storage.CACHE_FOLDER}


def _absolute(text: str, owner: bpy.types.ID | None = None) -> str:
    return os.path.normpath(bpy.path.abspath(text, library=owner and owner.library))


def _series(used: set[str]) -> Iterator[Path]:
    """The numbered files for which one of `used` stands."""
    series = [
        *(image for image in bpy.data.images if image.source in ("SEQUENCE", "TILED")),
        *(clip for clip in bpy.data.movieclips if clip.source == "SEQUENCE"),
        *(each for each in (*bpy.data.volumes, *bpy.data.cache_files) if each.is_sequence),
    ]
    for first in map(Path, used.intersection(_absolute(each.filepath, each) for each in series)):
        yield from first.parent.glob(re.sub(r"(\d|<UDIM>|<UVTILE>)+", "*", glob.escape(first.name)))


def _replayed_fluids(scene: bpy.types.Scene) -> Iterator[str]:
    """Folders that a render fills itself."""
    for obj in scene.objects:
        for domain in filter(None, (getattr(m, "domain_settings", None) for m in obj.modifiers)):
            if domain.cache_type == "REPLAY":
                yield _absolute(domain.cache_directory, obj)


def _node_texts() -> Iterator[tuple[bpy.types.ID, str]]:
    """The texts in Geometry Nodes that look like paths. Blender does not list those as files."""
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
    """The files that nodes can reach from this path, by joining or formatting it with a number."""
    if is_bake_name(path.parent.name) or is_bake_name(path.name):
        return []
    if os.path.isfile(path):
        return [path]
    start = os.path.join(path, "") if os.path.isdir(path) else str(path).partition("{")[0]
    found = map(Path, glob.glob(f"{glob.escape(start)}*"))
    return [file for file in found if file.suffix.lower() in _IMPORTED]
