"""Saves the open file into a pack, with paths that lead to the pack's files and nowhere else."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import bpy

from ....core.base import files
from ....core.base.errors import ProcAnimError, reason
from ....core.base.progress import Notifier
from ....core.cache.manifest import Manifest
from ....core.pipeline import blend_paths
from ...bake import storage, usd_readers
from ...bake.handlers import scratch_save
from ...base import cache_location, externals
from ...kinds import adapters
from ...nodes import playback
from ...scene import simulation
from .contents import Contents, is_a_file

#: Where a new scene renders to, on every system.
_DEFAULT_OUTPUT = ("/tmp/", "/tmp\\")


def save(
    blend: PurePosixPath,
    place: Path,
    contents: Contents,
    manifests: dict[PurePosixPath, Manifest],
    notify: Notifier,
) -> None:
    """Save the open file at `place`, as the pack's file `blend`.

    `manifests` are those of the pack's bakes, by folder.
    """

    def from_blend(name: PurePosixPath, old: str) -> str:
        slash = "/" if old.endswith(("/", "\\")) else ""
        return "//" + posixpath.relpath(f"/{name}", f"/{blend.parent}") + slash

    def rename(old: str) -> str:
        """Return a relative path for what is not packed, such as an output.

        It keeps its place in the project if it has one, and otherwise only its file name.
        """
        if old in _DEFAULT_OUTPUT:
            return old
        path = Path(os.path.normpath(old))
        if path.is_relative_to(contents.project):
            return from_blend(contents.name(path), old)
        return "//" + (old.replace("\\", "/").rpartition("/")[2] or "output/")

    storage.make_portable()
    changes = [
        (owner, name, from_blend(target, getattr(owner, name)))
        for owner, name, target in _named_files(contents)
    ]
    if changes := [change for change in changes if getattr(*change[:2]) != change[2]]:
        # Blender looks at a path as it is set: a clip that is not there forgets its size, and a
        # physics cache would be written among the artist's files. So the file goes there first.
        _save(place)
    for change in changes:
        setattr(*change)
    _point_at_bakes(blend, manifests)
    storage.make_portable()
    for block in (*bpy.data.scenes, *bpy.data.objects):
        if not block.library:
            _rename_settings(block, rename)
    output = bpy.context.scene.render.filepath
    is_shot = blend not in map(contents.name, contents.libraries)
    if is_shot and blend_paths.ABSOLUTE.match(output) and rename(output) != output:
        notify(f"The pack renders to {rename(output)}, in place of {output}.")
    _save(place)

    saved = bytearray(files.read_bytes(place))
    blend_paths.rewrite(saved, rename)
    with files.atomic(place) as file:
        file.write(saved)
    for folder in (contents.project, Path.home()):
        forms = (os.fsencode(form) for form in (folder, folder.as_posix()))
        if len(folder.parts) > 2 and any(form in saved for form in forms):
            notify(f"{blend.name} still names {folder}, in a text, node or custom property.")
            break


def _named_files(contents: Contents) -> list[tuple[Any, str, PurePosixPath]]:
    """Return each owner and property that names a file, and that file's path in the pack."""
    found = [
        (each.owner, each.name, contents.name_of(each))
        for each in externals.all_externals()
        if not each.block.library and not contents.is_in_bake(each.path)
    ]
    for library in filter(is_a_file, bpy.data.libraries):
        found.append((library, "filepath", contents.name(externals.library_path(library))))
    return found


def _point_at_bakes(blend: PurePosixPath, manifests: dict[PurePosixPath, Manifest]) -> None:
    """Play the pack's copies of the open file's own bakes, and forget where the originals are."""
    for obj in (obj for obj in simulation.all_simulations() if not obj.library):
        playing = storage.readable_manifest(storage.playing(obj))
        obj.procanim.home = ""
        if simulation.is_linked(obj):
            continue
        obj.procanim.spare, modifier = "", playback.modifier_of(obj)
        folder = f"{cache_location.CACHE_FOLDER}/{obj.procanim.bake}"
        manifest = manifests.get(blend.parent / folder) or playing
        if modifier and manifest:
            storage.play(modifier, f"//{folder}", manifest)
            if not usd_readers.plays(obj):
                adapters.result_of(obj).follow(obj, f"//{folder}")
        elif modifier:
            _forget_cache(modifier, folder)
    cache_location.choose(cache_location.Location())


def _forget_cache(modifier: bpy.types.NodesModifier, folder: str) -> None:
    """Make relative the inputs that still lead to a cache that is lost."""
    name = PurePosixPath(folder).name
    for item in modifier.node_group.interface.items_tree if modifier.node_group else ():
        if getattr(item, "socket_type", "") == "NodeSocketString" and item.in_out == "INPUT":
            _, found, rest = playback.get_input(modifier, item.name).rpartition(f"/{name}/")
            if found:
                playback.set_inputs(modifier, {item.name: f"//{folder}/{rest}"})


def _rename_settings(owner: Any, rename: Callable[[str], str]) -> None:
    """Rename the absolute paths in add-ons' settings, which a .blend stores as plain text."""
    for setting in owner.bl_rna.properties:
        name = setting.identifier
        if not (setting.is_runtime and owner.is_property_set(name)):
            continue
        value = getattr(owner, name)
        is_path = setting.type == "STRING" and setting.subtype in ("FILE_PATH", "DIR_PATH")
        if is_path and blend_paths.ABSOLUTE.match(value):
            setattr(owner, name, rename(value))
        for part in value if setting.type == "COLLECTION" else [value]:
            if isinstance(part, bpy.types.PropertyGroup):
                _rename_settings(part, rename)


def _save(path: Path) -> None:
    files.remove(path)  # Or Blender would keep it as a .blend1.
    try:
        with scratch_save():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), relative_remap=False, compress=False)
    except RuntimeError as error:
        raise ProcAnimError(
            f"Cannot save {path.name} in the pack. Make room. {reason(error)}"
        ) from None
