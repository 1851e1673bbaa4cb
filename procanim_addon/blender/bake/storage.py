"""Finds each object's bakes on disk, and points the object's playback at them.

An object stores only the names of its bakes' folders. Their place, and the paths in its modifier,
follow from where the .blend is.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.base.files import Lock, for_blender, relative
from ...core.cache.bake_folder import Bake, is_bake_name
from ...core.cache.manifest import EditedManifest, Manifest, edited
from ...core.solvers.registry import read_manifest
from ..base import compat, user_folders
from ..kinds import adapters
from ..nodes import playback
from ..scene import simulation
from . import usd_readers

CACHE_FOLDER = "procanim_cache"
PREVIEW_PREFIX = "procanim-live-"
#: How the names of throwaway copies of a .blend start.
SCRATCH_PREFIX = ".procanim-"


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


session = Session()
#: Bakes being written now, by name.
writing: dict[str, Bake] = {}
#: Live previews by session_uid. One plays in place of the object's bake, but is never saved.
previews: dict[int, Bake] = {}


def root_for(blend: str) -> Path:
    """Return the cache folder of a .blend, or that of untitled files for ""."""
    return Path(blend).parent / CACHE_FOLDER if blend else user_folders.unsaved_bakes()


def root() -> Path:
    """Return the open file's cache folder."""
    return root_for(bpy.data.filepath)


def root_of(obj: bpy.types.Object) -> Path:
    """Return the cache folder of the file that an object comes from."""
    library = obj.override_library.reference.library if obj.override_library else obj.library
    return root_for(bpy.path.abspath(library.filepath)) if library else root()


def names(obj: bpy.types.Object) -> list[str]:
    """Return the names of the object's bake and its spare, of those that it has."""
    return [name for name in (obj.procanim.bake, obj.procanim.spare) if is_bake_name(name)]


def locate(obj: bpy.types.Object, name: str) -> Bake | None:
    """Return one of an object's bakes, where it is or should be. None if the name is not valid."""
    if not is_bake_name(name):
        return None
    if name in writing:
        return writing[name]
    beside = root_of(obj) / name
    elsewhere = Path(obj.procanim.home or beside.parent) / name
    found = [folder for folder in (beside, elsewhere) if (folder / "bake.json").exists()]
    return Bake(found[0] if found else beside)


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


def relink(obj: bpy.types.Object, saving_to: Path | None = None) -> None:
    """Point the modifier at the playing bake; `saving_to` is the root of a file being saved."""
    modifier, bake, result = playback.modifier_of(obj), playing(obj), adapters.result_of(obj)
    if modifier is None:
        if bake and not result.plays_from_cache and not obj.library and readable_manifest(bake):
            copied = saving_to and (saving_to / bake.folder.name / "bake.json").exists()
            obj.procanim.home = str(saving_to if copied else bake.folder.parent)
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
    beside = bpy.data.filepath and identity.same(bake.folder.parent, root_of(obj))
    if saving_to:
        is_relative = bake.folder.name in writing or (saving_to / bake.folder.name).exists()
        is_relative = is_relative or manifest is None
    else:
        is_relative = beside and compat.RELATIVE_IMPORT_PATHS
    folder = f"//{CACHE_FOLDER}/{bake.folder.name}" if is_relative else for_blender(bake.folder)
    published = usd_readers.follow(obj, bake.folder.name, manifest is not None)
    if manifest:  # Otherwise keep the paths: the cache may only be on its way here.
        play(modifier, folder, manifest)
        copied = saving_to and is_relative and bake.folder.name not in writing
        home = str(saving_to if copied else bake.folder.parent)
        if preview is None and obj.procanim.home != home:  # Any assignment evaluates it anew.
            obj.procanim.home = home
    elif PREVIEW_PREFIX in playback.get_input(modifier, "Files"):  # But not a preview's.
        files = f"{folder}/points_"
        playback.set_inputs(modifier, {"Files": files, "Viewport Files": files})
        result.follow(obj, published or _before_remapping(folder, saving_to))
    if published or manifest:
        result.follow(obj, published or _before_remapping(folder, saving_to))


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


def _before_remapping(folder: str, saving_to: Path | None) -> str:
    """Return the path that Save As will remap to `folder`.

    A volume's path is remapped, while a modifier's input is not.
    """
    if not (saving_to and bpy.data.filepath and folder.startswith("//")):
        return folder
    path = relative(saving_to.parent / folder[2:], Path(bpy.data.filepath).parent)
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
