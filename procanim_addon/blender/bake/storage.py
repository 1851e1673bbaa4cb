"""Finds each object's bakes on disk, and points the object's playback at them.

An object stores only the names of its bakes' folders. Their place, and the paths in its modifier,
follow from where the .blend is, and from its `cache_location`.
"""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.base.files import Lock, for_blender, relative
from ...core.cache import root_record
from ...core.cache.bake_folder import Bake, bakes_in, is_bake_name
from ...core.cache.manifest import EditedManifest, Manifest, edited
from ...core.solvers.registry import read_manifest
from ..base import cache_location, compat
from ..base.cache_location import CACHE_FOLDER
from ..kinds import adapters
from ..nodes import playback
from ..scene import simulation
from . import usd_readers

PREVIEW_PREFIX = "procanim-live-"


@dataclass(frozen=True)
class Session:
    """What this Blender knows of the open file's bakes, beyond what the file holds."""

    #: Each object's (bake, spare) by session_uid. Undo does not bring back files, so it may not
    #: bring back their names; and a deleted object's bakes stay, since undo does bring it back.
    assigned: dict[int, tuple[str, str]] = field(default_factory=dict)
    #: The same, as the file on disk has them.
    on_disk: dict[int, tuple[str, str]] = field(default_factory=dict)
    #: Names that the file has used, or dismissed, since it was opened.
    used: set[str] = field(default_factory=set)
    #: Names that have been baked into since it was saved.
    written: set[str] = field(default_factory=set)
    #: Bakes that this Blender made and that no file has saved. No others go unasked.
    never_saved: set[Bake] = field(default_factory=set)
    #: The (session_uid, bake) pairs whose fingerprints match, but whose samples do not.
    refuted: set[tuple[int, str]] = field(default_factory=set)
    #: Locks on bakes that no saved file uses yet, so that no other Blender takes them.
    held: dict[Path, Lock] = field(default_factory=dict)
    #: Bakes that have been copied to a new cache folder, and are to go when the file is saved.
    moved: set[Bake] = field(default_factory=set)
    #: Those copies, with their originals. They go instead if the file is closed without saving.
    spare_copies: dict[Bake, Bake] = field(default_factory=dict)


session = Session()
#: Bakes being written now, by name.
writing: dict[str, Bake] = {}
#: Live previews by session_uid. One plays in place of the object's bake, but is never saved.
previews: dict[int, Bake] = {}


def root() -> Path:
    """Return the cache folder that the open file's new bakes go to."""
    return cache_location.current().root(bpy.data.filepath)


def roots() -> list[Path]:
    """Return all the open file's cache folders, starting with `root`."""
    return cache_location.current().roots(bpy.data.filepath)


def is_own(folder: Path) -> bool:
    """Return whether a folder is one of the open file's cache folders."""
    return cache_location.current().owns(bpy.data.filepath, folder)


def roots_of(obj: bpy.types.Object) -> list[Path]:
    """Return the open file's cache folders, or for a linked object the one beside its file."""
    library = obj.override_library.reference.library if obj.override_library else obj.library
    return [cache_location.beside(bpy.path.abspath(library.filepath))] if library else roots()


def bakes_under(folders: list[Path]) -> list[Bake]:
    """Return the bakes in these cache folders. Of copies of one bake, it has the first."""
    found: dict[str, Bake] = {}
    for bake in (bake for folder in folders for bake in bakes_in(folder)):
        found.setdefault(bake.folder.name, bake)
    return list(found.values())


def as_saved(bake: Bake, blend: str) -> Bake:
    """Return where a bake belongs once the open file is saved as `blend`."""
    location = cache_location.for_file(blend)
    if location.owns(blend, bake.folder.parent):
        return bake
    return Bake(location.root(blend) / bake.folder.name)


def names(obj: bpy.types.Object) -> list[str]:
    """Return the names of the object's bake and its spare, of those that it has."""
    return [name for name in (obj.procanim.bake, obj.procanim.spare) if is_bake_name(name)]


def locate(obj: bpy.types.Object, name: str) -> Bake | None:
    """Return one of an object's bakes, where it is or should be. None if the name is not valid."""
    if not is_bake_name(name):
        return None
    if name in writing:
        return writing[name]
    usual = roots_of(obj) + [Path(obj.procanim.home)] * bool(obj.procanim.home)
    return _first(name, usual) or _first(name, _further(usual)) or Bake(usual[0] / name)


def _first(name: str, folders: list[Path]) -> Bake | None:
    return next((Bake(f / name) for f in folders if os.path.exists(f / name / "bake.json")), None)


def _further(usual: list[Path]) -> list[Path]:
    """Return where a bake may be that is in none of the usual cache folders."""
    preferred = cache_location.preferred_root()
    return root_record.successors(usual) + ([preferred] if preferred else [])


def bakes_of(obj: bpy.types.Object) -> list[Bake]:
    """Return the object's bake and its spare, of those that it has."""
    return [bake for name in names(obj) if (bake := locate(obj, name))]


def playing(obj: bpy.types.Object) -> Bake | None:
    return locate(obj, obj.procanim.bake)


def playing_manifest(obj: bpy.types.Object) -> Manifest | None:
    """Return the playing bake's manifest. An edited one, or a newer ProcAnim's, raises."""
    bake = playing(obj)
    manifest = read_manifest(bake) if bake else None
    if bake and manifest and manifest.kind != obj.procanim.kind:
        raise edited(bake.folder / "bake.json", "kind")
    return manifest


def readable_manifest(bake: Bake | None) -> Manifest | None:
    """Return a bake's manifest, or None for any that cannot be read. For housekeeping."""
    with contextlib.suppress(ProcAnimError):
        return read_manifest(bake) if bake else None
    return None


def usable_manifest(bake: Bake | None) -> Manifest | None:
    """Return a bake's manifest, or None for an edited one. A newer ProcAnim's raises.

    It is for baking again and for freeing.
    """
    with contextlib.suppress(EditedManifest):
        return read_manifest(bake) if bake else None
    return None


def assign(obj: bpy.types.Object, bake: str, spare: str = "") -> None:
    """Make the object play one bake, and keep another to fall back on. "" is none."""
    session.used.update(names(obj), [bake, spare])
    obj.procanim.bake, obj.procanim.spare = bake, spare
    session.assigned[obj.session_uid] = bake, spare
    relink(obj)


def relink(obj: bpy.types.Object, saving_to: str = "") -> None:
    """Point the modifier at the playing bake; `saving_to` is the path of a file being saved."""
    modifier, bake, result = playback.modifier_of(obj), playing(obj), adapters.result_of(obj)
    if modifier is None:
        if bake and not result.plays_from_cache and not obj.library and readable_manifest(bake):
            obj.procanim.home = str(copy_for(bake, saving_to).folder.parent)
        return
    preview = None if saving_to else previews.get(obj.session_uid)
    bake = preview or bake
    if bake is None:
        playback.set_inputs(modifier, playback.cache_inputs("", None))
        playback.match_scales(modifier, None)
        usd_readers.follow(obj, "", False)
        result.follow(obj, "")
        return
    manifest = readable_manifest(bake)
    if preview and manifest and not manifest.complete:  # It holds the last frame that it has.
        manifest.settings = manifest.settings | {"loop": False}
        manifest.frame_end = manifest.frame_start + manifest.finished - 1
    folder = _path_to(obj, bake, manifest, saving_to)
    published = usd_readers.follow(obj, bake.folder.name, manifest is not None)
    if manifest:  # Otherwise keep the paths: the cache may only be on its way here.
        play(modifier, folder, manifest)
        home = str(copy_for(bake, saving_to).folder.parent)
        if preview is None and obj.procanim.home != home:  # Any assignment evaluates it anew.
            obj.procanim.home = home
    elif PREVIEW_PREFIX in playback.get_input(modifier, "Files"):  # But not a preview's.
        files = f"{folder}/points_"
        playback.set_inputs(modifier, {"Files": files, "Viewport Files": files})
        result.follow(obj, published or _before_remapping(folder, saving_to))
    if published or manifest:
        result.follow(obj, published or _before_remapping(folder, saving_to))


def copy_for(bake: Bake, blend: str) -> Bake:
    """Return the copy of a bake that has been made for saving as `blend`, or else the bake."""
    copy = as_saved(bake, blend) if blend and bake.folder.name not in writing else bake
    return copy if os.path.exists(copy.folder / "bake.json") else bake


def _path_to(obj: bpy.types.Object, bake: Bake, manifest: Manifest | None, saving_to: str) -> str:
    """Return the path to play a bake by. It is relative if the cache moves with the project."""
    blend, name = saving_to or bpy.data.filepath, bake.folder.name
    if saving_to:
        is_expected = name in writing or manifest is None
        bake = as_saved(bake, saving_to) if is_expected else copy_for(bake, saving_to)
    elif not (blend and compat.RELATIVE_IMPORT_PATHS):
        return for_blender(bake.folder)
    is_linked = simulation.is_linked(obj)
    if identity.same(
        bake.folder.parent, roots_of(obj)[0] if is_linked else cache_location.beside(blend)
    ):
        return f"//{CACHE_FOLDER}/{name}"
    location = cache_location.for_file(blend)
    is_inside = location.folder.startswith("//") and bake.folder.parent == location.root(blend)
    if is_inside and not is_linked:
        return f"//{relative(bake.folder, Path(blend).parent)}"
    return for_blender(bake.folder)


def play(modifier: bpy.types.NodesModifier, folder: str, manifest: Manifest) -> None:
    """Set a modifier's inputs to play the bake in `folder`, a path as Blender writes it."""
    adapter = adapters.named(manifest.kind)
    own = adapter.baked_inputs(folder, manifest)
    for label in adapter.optional_inputs:
        if not playback.has_input(modifier, label):
            del own[label]
    playback.set_inputs(modifier, playback.cache_inputs(folder, manifest) | own)
    playback.match_scales(modifier, manifest)
    adapter.follow_bake(modifier, manifest)


def make_portable() -> None:
    """Give all playback the paths that are to be saved, until the next `relink`."""
    for result in adapters.all_results():
        result.make_portable()


def _before_remapping(folder: str, saving_to: str) -> str:
    """Return the path that Save As will remap to `folder`.

    A volume's path is remapped, while a modifier's input is not.
    """
    if not (saving_to and bpy.data.filepath and folder.startswith("//")):
        return folder
    path = relative(Path(saving_to).parent / folder[2:], Path(bpy.data.filepath).parent)
    return path if Path(path).is_absolute() else f"//{path}"


def note_written(bake: Bake) -> None:
    session.written.add(bake.folder.name)


def on_disk(obj: bpy.types.Object) -> tuple[str, str]:
    """Return the object's bake and spare as the file was opened or last saved."""
    return session.on_disk.get(obj.session_uid, ("", ""))


def with_unsaved_bakes() -> list[bpy.types.Object]:
    """Return the simulations whose bakes have changed since the file was opened or saved."""
    return [
        obj
        for obj in local_simulations()
        if (obj.procanim.bake, obj.procanim.spare) != on_disk(obj)
        or session.written & set(names(obj))
    ]


def local_simulations() -> list[bpy.types.Object]:
    return [obj for obj in simulation.all_simulations() if not obj.library]


def named_by_objects() -> set[str]:
    """Return the names of the bakes and spares that the file's own objects have."""
    return {name for obj in local_simulations() for name in names(obj)}
