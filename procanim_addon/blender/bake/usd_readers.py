"""Plays a simulation from its USD, through hidden objects with Mesh Sequence Cache modifiers.

Playback may need two neighbouring frames at once, and a modifier reads one. So one reader holds
the nearest even frame and another the nearest odd one, by drivers that need no Python.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

import bpy
from bpy.types import Collection, NodesModifier, Object

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.cache import grids
from ...core.cache.manifest import Manifest
from ...core.cache.outputs import RIPS, SERIES, STATICS, SURFACE
from ..base import externals
from ..base.dependencies import driven_by
from ..nodes import playback
from ..nodes.playback import FROM_USD, READERS
from ..scene import simulation
from ..usd import library, stamps
from .usd_rewiring import rewire

#: The prim under which the USD has the cache's own columns.
ROOT = "/ProcAnimPlayback"
#: A frame's sample holds for twice this long. Blender's rounding could miss the very frame.
HOLD = 0.25

#: On the readers' collection: its version, and the name of the bake that was published.
_MARK, _VERSION, _BAKE = "procanim_readers", 1, "procanim_bake"
_FRAMES = (
    f"2 * floor({{time}} / 2 + 0.5) + {HOLD}",
    f"2 * floor({{time}} / 2) + 1 + {HOLD}",
)


def _collection(obj: Object) -> Collection | None:
    modifier = playback.modifier_of(obj)
    found = playback.get_input(modifier, READERS) if playback.has_input(modifier, READERS) else None
    return found if found and found.get(_MARK) == _VERSION and _caches(found) else None


def _modifiers(readers: Collection) -> list[bpy.types.MeshSequenceCacheModifier]:
    """Return the readers' modifiers, in the order in which the nodes count them."""
    stacks = (reader.modifiers for reader in sorted(readers.objects, key=lambda o: o.name))
    return [m for stack in stacks for m in stack if m.type == "MESH_SEQUENCE_CACHE"]


def _caches(readers: Collection) -> list[bpy.types.CacheFile]:
    return list(dict.fromkeys(m.cache_file for m in _modifiers(readers) if m.cache_file))


def _owner(readers: Collection) -> Object | None:
    return driven_by(_caches(readers)[0], "frame")


def file_of(obj: Object) -> Path | None:
    """Return the USD file that it is set to play from, whether or not it can just now."""
    readers = _collection(obj)
    if readers is None:
        return None
    return _path(_caches(readers)[0])


def _path(cache: bpy.types.CacheFile) -> Path:
    return externals.absolute(cache.filepath, cache.library)


def is_given(obj: Object, file: Path) -> bool:
    """Return whether it is set to play from this file, by whatever path."""
    own = file_of(obj)
    return bool(own and identity.same(own, file))


def reading(file: Path) -> list[bpy.types.CacheFile]:
    """Return the cache files that may hold a file open: readers, and the artist's own imports."""
    caches = (cache for cache in bpy.data.cache_files if cache.filepath)
    return [cache for cache in caches if identity.same(_path(cache), file)]


@contextlib.contextmanager
def released(file: Path) -> Iterator[None]:
    """Close a USD file in this Blender, and read it anew afterwards.

    Windows cannot replace a file that is open.
    """
    paths = {cache: cache.filepath for cache in reading(file)}
    users = [
        modifier
        for obj in (bpy.data.objects if paths else ())
        for modifier in obj.modifiers
        if getattr(modifier, "cache_file", None) in paths and modifier.show_viewport
    ]
    try:
        for modifier in users:  # Or each would report that it has no file.
            modifier.show_viewport = False
        for cache in paths:
            cache.filepath = ""
        # Each view layer has its own handle, and closes it when it is next evaluated.
        for scene in bpy.data.scenes if paths else ():
            for layer in scene.view_layers:
                if layer.depsgraph:
                    layer.depsgraph.update()
        yield
    finally:
        for cache, path in paths.items():
            cache.filepath = path
        for modifier in users:
            modifier.show_viewport = True


def plays(obj: Object) -> bool:
    """Return whether it is playing from USD just now."""
    return bool(_collection(obj) and playback.get_input(playback.modifier_of(obj), FROM_USD))


def is_borrowed(obj: Object) -> bool:
    """Return whether it is a duplicate whose readers still follow the original's clock."""
    readers = _collection(obj)
    return bool(readers and not simulation.is_linked(obj) and _owner(readers) != obj)


def problem(obj: Object) -> str:
    """Return why its USD does not hold the bake that it has now, or "" if it does."""
    file = file_of(obj)
    if file is None:
        return "it has not been told to play from USD"
    if not library.available():
        return "this Blender was built without USD"
    stamp = None
    with contextlib.suppress(ProcAnimError):
        stamp = stamps.stamp_of(file)
    if stamp is None:
        return f"{file} is missing or cannot be read"
    if stamp.bake != obj.procanim.bake or not stamp.playable:
        return f"{file} holds another bake"
    broken = (path for path in stamp.volumes(file) if not grids.is_whole_volume(path))
    return next((f"{path} is missing or cut short" for path in broken), "")


def series_of(manifest: Manifest) -> list[str]:
    """Return the prims that change. A bake of volumes alone has an empty one to hold its file."""
    return [name for name in SERIES if name in manifest.outputs] or [SERIES[0]]


def attach(obj: Object, file: Path, manifest: Manifest) -> None:
    """Give it readers of `file`, which holds its present bake. `follow` turns them on."""
    detach(obj)
    path = str(file)
    if bpy.data.filepath:
        with contextlib.suppress(ValueError):  # On another drive.
            path = bpy.path.relpath(path)
    if layer := library.pxr.Sdf.Layer.Find(str(file)):
        layer.Reload(force=True)  # Something still has the earlier file of this name open.
    before = set(bpy.data.cache_files)
    bpy.ops.cachefile.open(filepath=str(file), relative_path=False)  # No function makes one.
    (cache,) = set(bpy.data.cache_files) - before
    cache.filepath, cache.override_frame, cache.use_fake_user = path, True, False
    series = [name for name in series_of(manifest) for _ in _FRAMES]
    statics = [name for name in STATICS if name in manifest.statics()]
    rewire(playback.require_modifier(obj).node_group)
    names = sorted(series + statics, key=lambda name: name == RIPS)
    _add_readers(obj, obj.procanim.bake, cache, [f"{ROOT}/{name}" for name in names])


def _add_readers(obj: Object, bake_name: str, cache: bpy.types.CacheFile, prims: list[str]) -> None:
    """Make a reader for each prim, and put them on the object's modifier."""
    modifier, caches = playback.modifier_of(obj), (cache, cache.copy())
    readers = bpy.data.collections.new(".ProcAnim Readers")  # A dot hides it from lists.
    readers[_MARK], readers[_BAKE] = _VERSION, bake_name
    for index, prim in enumerate(prims):
        name = f".ProcAnim Reader {index}"
        # Blender reads no attributes of a mesh without faces.
        blocks = bpy.data.meshes if prim.endswith(SURFACE) else bpy.data.pointclouds
        reader = bpy.data.objects.new(name, blocks.new(name))
        source = reader.modifiers.new("Published", "MESH_SEQUENCE_CACHE")
        source.cache_file, source.object_path = caches[prims[:index].count(prim)], prim
        readers.objects.link(reader)
    playback.set_inputs(modifier, {READERS: readers})
    _add_drivers(readers, modifier)


def _add_drivers(readers: Collection, modifier: NodesModifier) -> None:
    """Drive the readers' frames from the modifier's clock."""
    clock = {name: playback.input_path(modifier, label) for name, label in playback.CLOCK.items()}
    time = playback.time_expression(modifier.id_data)
    for cache, expression in zip(_caches(readers), _FRAMES, strict=False):
        playback.drive(cache, "frame", modifier.id_data, expression.format(time=time), clock)


def detach(obj: Object) -> None:
    """Remove its readers, so that it plays from the cache again. The published files stay."""
    readers = _collection(obj)
    if readers is None:
        return
    playback.set_inputs(playback.modifier_of(obj), {READERS: None, FROM_USD: False})
    if not readers.library and not any(_collection(o) == readers for o in bpy.data.objects):
        _discard(readers)


def _discard(readers: Collection) -> None:
    parts = list(readers.objects)
    bpy.data.batch_remove([*parts, *(part.data for part in parts), *_caches(readers), readers])


def follow(obj: Object, bake_name: str, has_cache: bool) -> str:
    """Play from the USD while that holds this bake, and else from the cache.

    Returns the folder of the published volumes, as Blender writes it, or "" for the cache.
    """
    readers, modifier = _collection(obj), playback.modifier_of(obj)
    if readers is None:
        return ""
    library.make_openable(_path(_caches(readers)[0]))
    if simulation.is_linked(obj):
        return ""
    published = readers[_BAKE]
    if published not in (obj.procanim.bake, obj.procanim.spare):
        detach(obj)
        return ""
    if is_borrowed(obj):
        prims = [each.object_path for each in _modifiers(readers)]
        _add_readers(obj, published, _caches(readers)[0].copy(), prims)
        readers = _collection(obj) or readers
    _add_drivers(readers, modifier)
    # With no cache to fall back on, it stays as it is: the USD may only be on its way here.
    wanted = published == bake_name and not (has_cache and problem(obj))
    playback.set_inputs(modifier, {FROM_USD: wanted})
    path = _caches(readers)[0].filepath  # Its slashes stay: to Blender, //server is relative.
    beside = path[: max(path.rfind("/"), path.rfind("\\")) + 1]
    return beside + stamps.volume_folder(published) if wanted else ""


def remove_orphans() -> None:
    """Delete the readers of simulations that are gone, whose files a packer would still take."""
    for readers in [c for c in bpy.data.collections if _MARK in c] if bpy.data.cache_files else ():
        if not readers.library and not any(_collection(o) == readers for o in bpy.data.objects):
            _discard(readers)
