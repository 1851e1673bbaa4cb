"""Which bake belongs to which object, and keeping that true as the file is saved, moved or undone.

An object stores only the names of its bakes' folders. Their place, and the paths in its modifier,
follow from where the .blend is.
"""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path

import bpy

from ..core import blend_files
from ..core.cache import Bake, Manifest, is_bake_name
from ..core.errors import ProcAnimError
from ..core.files import Lock
from . import adapters, compat, playback, simulation, user_folders
from .explosion import volume
from .publish import readers

CACHE_FOLDER = "procanim_cache"
PREVIEW_PREFIX = "procanim-live-"
_UNSAVED_DAYS = 7

#: Each object's (bake, spare) by session_uid. Undo does not bring back files, so it is not allowed
#: to bring back their names; and a deleted object's bakes stay, since undo does bring it back.
_assigned: dict[int, tuple[str, str]] = {}
#: Names that this file has used since it was opened.
_used: set[str] = set()
#: Locks on bakes that no saved file speaks for yet, so that no other Blender clears them.
_held: dict[Path, Lock] = {}
#: Bakes being written now, by name.
writing: dict[str, Bake] = {}
#: Live previews by session_uid. One plays in place of the object's bake, but is never saved.
previews: dict[int, Bake] = {}


def root_for(blend: str) -> Path:
    return Path(blend).parent / CACHE_FOLDER if blend else user_folders.unsaved_bakes()


def root() -> Path:
    return root_for(bpy.data.filepath)


def root_of(obj: bpy.types.Object) -> Path:
    library = obj.override_library.reference.library if obj.override_library else obj.library
    return root_for(bpy.path.abspath(library.filepath)) if library else root()


def names(obj: bpy.types.Object) -> list[str]:
    return [name for name in (obj.procanim.bake, obj.procanim.spare) if is_bake_name(name)]


def locate(obj: bpy.types.Object, name: str) -> Bake | None:
    """Where one of an object's bakes is, or should be."""
    if not is_bake_name(name):
        return None
    if name in writing:
        return writing[name]
    beside = root_of(obj) / name
    elsewhere = Path(obj.procanim.home or beside.parent) / name
    found = [folder for folder in (beside, elsewhere) if (folder / "bake.json").exists()]
    return Bake(found[0] if found else beside)


def playing(obj: bpy.types.Object) -> Bake | None:
    return locate(obj, obj.procanim.bake)


def readable_manifest(bake: Bake | None) -> Manifest | None:
    """For housekeeping, which passes over a newer ProcAnim's bakes."""
    with contextlib.suppress(ProcAnimError):
        return bake.manifest() if bake else None
    return None


def assign(obj: bpy.types.Object, bake: str, spare: str = "") -> None:
    _used.update(names(obj), [bake, spare])
    obj.procanim.bake, obj.procanim.spare = bake, spare
    _assigned[obj.session_uid] = bake, spare
    relink(obj)


def relink(obj: bpy.types.Object, saving_to: Path | None = None) -> None:
    """Point the modifier at the playing bake; `saving_to` is the root of a file being saved."""
    modifier, bake = playback.modifier_of(obj), playing(obj)
    if modifier is None:
        if bake and simulation.is_keyed(obj) and not obj.library and readable_manifest(bake):
            copied = saving_to and (saving_to / bake.folder.name / "bake.json").exists()
            obj.procanim.home = str(saving_to if copied else bake.folder.parent)
        return
    preview = None if saving_to else previews.get(obj.session_uid)
    bake = preview or bake
    if bake is None:
        playback.set_inputs(modifier, playback.cache_inputs("", None))
        readers.follow(obj, "", False)
        volume.follow(obj, "")
        return
    manifest = readable_manifest(bake)
    if preview and manifest:  # It holds the last frame that it has.
        manifest.frame_end = manifest.frame_start + manifest.finished - 1
    beside = bpy.data.filepath and bake.folder.parent == root_of(obj)
    if saving_to:
        relative = bake.folder.name in writing or (saving_to / bake.folder.name).exists()
        relative = relative or manifest is None
    else:
        relative = beside and compat.RELATIVE_IMPORT_PATHS
    folder = f"//{CACHE_FOLDER}/{bake.folder.name}" if relative else bake.folder.as_posix()
    published = readers.follow(obj, bake.folder.name, manifest is not None)
    if manifest:  # Else leave the paths be: the cache may only be on its way here.
        play(modifier, folder, manifest)
        copied = saving_to and relative and bake.folder.name not in writing
        home = str(saving_to if copied else bake.folder.parent)
        if preview is None and obj.procanim.home != home:  # Any assignment evaluates it anew.
            obj.procanim.home = home
    elif PREVIEW_PREFIX in playback.get_input(modifier, "Files"):  # But not a preview's.
        files = f"{folder}/points_"
        playback.set_inputs(modifier, {"Files": files, "Viewport Files": files})
        volume.follow(obj, published or _before_remapping(folder, saving_to))
    if published or manifest:
        volume.follow(obj, published or _before_remapping(folder, saving_to))


def play(modifier: bpy.types.NodesModifier, folder: str, manifest: Manifest) -> None:
    own = adapters.named(manifest.kind).baked_inputs(folder, manifest)
    if not playback.has_input(modifier, playback.HAS_COARSE_SURFACE):
        own.pop(playback.HAS_COARSE_SURFACE, None)
    playback.set_inputs(modifier, playback.cache_inputs(folder, manifest) | own)


def _before_remapping(folder: str, saving_to: Path | None) -> str:
    """What Save As turns into `folder`: unlike a modifier's input, a volume's path is remapped."""
    if not (saving_to and bpy.data.filepath and folder.startswith("//")):
        return folder
    target = saving_to.parent / folder[2:]
    try:
        return "//" + Path(os.path.relpath(target, Path(bpy.data.filepath).parent)).as_posix()
    except ValueError:  # On another drive.
        return target.as_posix()


def bring(obj: bpy.types.Object, target: Path) -> None:
    """Give the cache root `target` its own copy of an object's bakes."""
    for name in names(obj):
        bake = locate(obj, name)
        if bake and name not in writing and bake.folder.parent != target and bake.sizes():
            bake.copy_to(Bake(target / name))


def hold(bake: Bake) -> bool:
    """Lock a bake for this Blender; False if another one has it."""
    lock = _held.get(bake.folder)
    if lock is None:
        lock = bake.lock()
        if not lock.acquire():
            return False
        _held[bake.folder] = lock
    return True


def let_go(folder: Path) -> None:
    if lock := _held.pop(folder, None):
        lock.release()


def delete(bake: Bake) -> None:
    let_go(bake.folder)
    bake.delete()


def _named_by_objects() -> set[str]:
    local = (obj for obj in simulation.all_simulations() if not obj.library)
    return {name for obj in local for name in names(obj)}


def _in_use() -> set[str]:
    return _named_by_objects().union(writing, *_assigned.values())


def _bakes_in(folder: Path) -> list[Bake]:
    return [Bake(path) for path in sorted(folder.glob("*-pa*")) if is_bake_name(path.name)]


def strays() -> list[tuple[Bake, Manifest]]:
    """Bakes that this file made but never saved, as when Blender was killed while baking."""
    taken = _in_use() | _used
    found = []
    for bake in _bakes_in(root()) if bpy.data.filepath else ():
        manifest = None if bake.folder.name in taken else readable_manifest(bake)
        if manifest and manifest.blend == bpy.data.filepath:
            found.append((bake, manifest))
    return found


def _other_file_uses(bake: Bake, but: Path | None = None) -> bool:
    manifest = readable_manifest(bake)
    project = bake.folder.parent.parent
    return blend_files.any_uses(project, bake.folder.name, manifest.created if manifest else 0, but)


def _is_old(manifest: Manifest | None) -> bool:
    return manifest is not None and time.time() - manifest.created > _UNSAVED_DAYS * 24 * 3600


def sweep() -> None:
    """Delete this file's bakes that neither an object nor a saved .blend uses."""
    in_use = _in_use()
    # An unfinished stray may yet be resumed, so it gets some days.
    abandoned = [bake for bake, manifest in strays() if manifest.complete or _is_old(manifest)]
    for bake in [*(Bake(root() / name) for name in _used - in_use if name), *abandoned]:
        if is_bake_name(bake.folder.name) and bake.folder.exists() and not _other_file_uses(bake):
            delete(bake)
    for bake in _bakes_in(user_folders.unsaved_bakes()):
        name = bake.folder.name
        moved = bpy.data.filepath and name not in writing and (root() / name / "bake.json").exists()
        if moved or (name not in in_use and (name in _used or _is_old(readable_manifest(bake)))):
            delete(bake)


def free(obj: bpy.types.Object, also: list[Bake]) -> None:
    """Forget an object's bakes, and delete those that no other object or .blend uses."""
    bakes = [*filter(None, (locate(obj, name) for name in names(obj))), *also]
    assign(obj, "")
    in_use, this_file = _in_use(), Path(bpy.data.filepath)
    for bake in bakes:
        ours = bake.folder.parent in (root(), user_folders.unsaved_bakes())
        if ours and bake.folder.name not in in_use and not _other_file_uses(bake, but=this_file):
            delete(bake)


def _remove_orphans() -> None:
    volume.remove_orphans()
    readers.remove_orphans()


def after_objects_changed() -> None:
    """Give a duplicate its own Volume object and readers; those of a deleted simulation go."""
    _remove_orphans()
    for obj in simulation.all_simulations():
        if volume.is_borrowed(obj) or readers.is_borrowed(obj):
            with contextlib.suppress(ProcAnimError):
                relink(obj)


def after_undo() -> None:
    _remove_orphans()
    for obj in simulation.all_simulations():
        newest = _assigned.get(obj.session_uid)
        if newest and simulation.is_keyed(obj) and newest[0] not in writing:
            # Keys are the file's own data, which undo does bring back. The name follows them.
            obj.procanim.bake, obj.procanim.spare = adapters.keys_of(obj).delivered(obj), ""
        elif newest:
            obj.procanim.bake, obj.procanim.spare = newest
        relink(obj)


def after_load() -> None:
    _remove_orphans()
    for obj in simulation.all_simulations():
        if not obj.library:
            _assigned[obj.session_uid] = obj.procanim.bake, obj.procanim.spare
            _used.update(names(obj))
        with contextlib.suppress(ProcAnimError):  # An edited node group; the panel says so.
            relink(obj)


def before_save(blend: str) -> None:
    _remove_orphans()
    for obj in simulation.all_simulations():
        if simulation.is_linked(obj):
            continue
        try:
            bring(obj, root_for(blend))
        except OSError as error:
            print(f"ProcAnim: '{obj.name}' plays from its old cache folder, because: {error}")
            for name in names(obj):
                if not (root_for(blend) / name / "bake.json").exists():
                    Bake(root_for(blend) / name).delete()
        with contextlib.suppress(ProcAnimError):
            relink(obj, saving_to=root_for(blend))


def after_save(blend: str) -> None:
    saved = _named_by_objects()
    blend_files.remember(Path(blend), saved)
    for folder in [f for f in _held if f.name in saved and f.name not in writing]:
        if bpy.data.filepath:
            let_go(folder)
    after_load()
    sweep()


def close_file() -> None:
    """Forget the open file. Without a window there is no autosave to keep unsaved bakes for."""
    for folder in list(_held):
        let_go(folder)
        if bpy.app.background and folder.parent.name != CACHE_FOLDER:
            Bake(folder).delete()
    _assigned.clear()
    _used.clear()
