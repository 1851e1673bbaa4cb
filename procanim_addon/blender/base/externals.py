"""The files outside a .blend that its data-blocks refer to."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from . import compat

_WITH_FILEPATH = ("images", "sounds", "fonts", "movieclips", "volumes", "cache_files")
_ALL = "**/*"
_TILE = re.compile(r"<UDIM>|<UVTILE>")


@dataclass(frozen=True)
class External:
    """A path in a data-block, which may refer to one file, a sequence, tiles or a folder."""

    block: bpy.types.ID
    owner: Any  # The block, or the part of it that has the path.
    name: str
    numbered: bool = False  # Whether it means all files that differ only in their last number.
    members: tuple[str, ...] = ()  # If it is a folder, the files that count.
    pattern: str = ""  # Or those that match this. With neither, it is not a folder.

    @property
    def path(self) -> Path:
        return absolute(getattr(self.owner, self.name), self.block.library)

    def files(self) -> list[Path]:
        """Return the files that the path refers to. Some may not exist."""
        path = self.path
        if self.members:
            return [path / name for name in self.members]
        if path.is_dir():  # With no pattern, this is a file path in which no file was chosen.
            return sorted(filter(Path.is_file, path.glob(self.pattern))) if self.pattern else []
        return series(path, self.numbered)


def is_sequence(block: Any) -> bool:
    """Return whether a data-block's path stands for a numbered file for each frame."""
    return getattr(block, "source", "") == "SEQUENCE" or getattr(block, "is_sequence", False)


def series(path: Path, numbered: bool) -> list[Path]:
    """Return the files that a path means: its UDIM tiles, its frames if `numbered`, or itself."""
    parts = _TILE.split(path.name)
    if len(parts) == 1 and numbered:
        parts = re.split(r"\d+(?=\D*$)", path.stem)
        parts[-1] += path.suffix
    if len(parts) == 1 or not path.parent.is_dir():
        return [path]
    pattern = re.compile(r"(-?\d+|u\d+_v\d+)".join(map(re.escape, parts)))
    return sorted(f for f in path.parent.iterdir() if pattern.fullmatch(f.name)) or [path]


def point_cache_files(cache: bpy.types.PointCache) -> list[Path]:
    """Return the files of a physics cache that is external or baked to disk.

    Frames that are not baked follow from the settings, and come and go with playing.
    """
    block = cache.id_data
    if cache.use_external:
        folder, start = absolute(cache.filepath, block.library), cache.name
    elif cache.is_baked and cache.use_disk_cache and bpy.data.filepath:
        library = block.library if cache.use_library_path else None
        blend = absolute(library.filepath if library else bpy.data.filepath)
        folder = blend.with_name(f"blendcache_{blend.stem}")
        start = cache.name or block.name.encode().hex().upper()
    else:
        return []
    end = f"_{cache.index:02}" if cache.index >= 0 else ""
    return sorted(folder.glob(f"{glob.escape(start)}_*{end}.bphys"))


def absolute(text: str, library: bpy.types.Library | None = None) -> Path:
    """Return a path made absolute. // is the folder of `library`, or else of the open file."""
    start = str(library_path(library).parent) if library else None
    return Path(os.path.abspath(bpy.path.abspath(text, start=start)))


def library_path(library: bpy.types.Library) -> Path:
    return absolute(library.filepath)


def all_externals() -> list[External]:
    """Return every external path in use, in linked data-blocks too, but not the libraries' own."""
    found = (*_of_blocks(), *_of_strips(), *_of_modifiers(), *_of_physics(), *_of_nodes())
    used = (each for each in found if each.block.users)
    return [each for each in used if getattr(each.owner, each.name) not in ("", "/", "<builtin>")]


def _of_blocks() -> Iterator[External]:
    for block in (block for name in _WITH_FILEPATH for block in getattr(bpy.data, name)):
        source = getattr(block, "source", "")
        if not getattr(block, "packed_file", None) and source not in ("GENERATED", "VIEWER"):
            # Assigning to an image's `filepath` would reload it.
            name = "filepath_raw" if hasattr(block, "filepath_raw") else "filepath"
            yield External(block, block, name, is_sequence(block))
            for layer in block.layers if isinstance(block, bpy.types.CacheFile) else ():
                yield External(block, layer, "filepath")


def _of_strips() -> Iterator[External]:
    for scene in bpy.data.scenes:
        waiting = list(compat.strips(scene)) if scene.sequence_editor else []
        for strip in waiting:
            if strip.type == "MOVIE":
                yield External(scene, strip, "filepath")
            elif strip.type == "IMAGE":
                names = tuple(element.filename for element in strip.elements)
                yield External(scene, strip, "directory", members=names)
            elif strip.type == "META":
                waiting += strip.strips if hasattr(strip, "strips") else strip.sequences


def _of_modifiers() -> Iterator[External]:
    for obj in bpy.data.objects:
        for modifier in obj.modifiers:
            if modifier.type == "MESH_CACHE":
                yield External(obj, modifier, "filepath")
            elif modifier.type == "OCEAN" and modifier.is_cached:
                yield External(obj, modifier, "filepath", pattern=_ALL)
            elif modifier.type == "FLUID" and modifier.domain_settings:
                yield External(obj, modifier.domain_settings, "cache_directory", pattern=_ALL)
            elif modifier.type == "NODES":
                folders = [External(obj, modifier, "bake_directory", pattern=_ALL)]
                folders += [External(obj, b, "directory", pattern=_ALL) for b in modifier.bakes]
                # Blender names these folders whether or not it has baked into them.
                yield from (folder for folder in folders if folder.path.is_dir())


def _of_physics() -> Iterator[External]:
    """Yield the point caches in a folder that the artist chose. Others are in `blendcache_NAME`."""
    for obj in bpy.data.objects:
        holders = [*obj.modifiers, *obj.particle_systems]
        for modifier in obj.modifiers:
            if modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
                holders += modifier.canvas_settings.canvas_surfaces
        for cache in (getattr(holder, "point_cache", None) for holder in holders):
            if cache and cache.use_external:
                yield External(obj, cache, "filepath", pattern="*.bphys")


def _of_nodes() -> Iterator[External]:
    data = bpy.data
    for block in (*data.node_groups, *data.materials, *data.lights, *data.worlds):
        tree = getattr(block, "node_tree", block)
        for node in tree.nodes if tree else ():
            if node.type in ("TEX_IES", "SCRIPT") and node.mode == "EXTERNAL":
                yield External(block, node, "filepath")
            for socket in node.inputs if node.bl_idname.startswith("GeometryNodeImport") else ():
                if socket.name == "Path" and not socket.is_linked:
                    yield External(block, socket, "default_value")
