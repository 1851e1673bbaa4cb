"""Which bake belongs to which object, and keeping that true as the file is saved, moved or undone.

An object stores only the names of its bakes' folders. Their place, and the paths in its modifier,
follow from where the .blend is.

Nobody can know which files use a bake, since they are copied, archived and restored. So a bake
goes by itself only if this Blender made it and has not saved it in any file.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import bpy

from ..core import blend_files, identity, take_record
from ..core.cache import Bake, Manifest, bakes_in, is_bake_name
from ..core.errors import ProcAnimError
from ..core.files import Lock, for_blender, relative, remove, write_failure
from ..core.manifest import EditedManifest, edited
from ..core.progress import say
from . import adapters, compat, playback, simulation, user_folders
from .explosion import volume
from .publish import readers

CACHE_FOLDER = "procanim_cache"
PREVIEW_PREFIX = "procanim-live-"
#: How the names of throwaway copies of a .blend start.
SCRATCH_PREFIX = ".procanim-"

#: Each object's (bake, spare) by session_uid. Undo does not bring back files, so it is not allowed
#: to bring back their names; and a deleted object's bakes stay, since undo does bring it back.
_assigned: dict[int, tuple[str, str]] = {}
#: The same, as the file on disk has them.
_on_disk: dict[int, tuple[str, str]] = {}
#: Names that this file has used since it was opened, and those baked into since it was saved.
_used: set[str] = set()
_written: set[str] = set()
#: Bakes that this Blender made and that no file has saved. No others go unasked.
_never_saved: set[Bake] = set()
#: Locks on bakes that no saved file speaks for yet, so that no other Blender takes them.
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


def playing_manifest(obj: bpy.types.Object) -> Manifest | None:
    """That of the bake that plays. One that is edited, or a newer ProcAnim's, raises."""
    bake = playing(obj)
    manifest = bake.manifest() if bake else None
    if bake and manifest and manifest.kind != obj.procanim.kind:
        raise edited(bake.folder / "bake.json", "kind")
    return manifest


def readable_manifest(bake: Bake | None) -> Manifest | None:
    """For housekeeping, which passes over a newer ProcAnim's bakes."""
    with contextlib.suppress(ProcAnimError):
        return bake.manifest() if bake else None
    return None


def usable_manifest(bake: Bake | None) -> Manifest | None:
    """For baking again and freeing, which pass over an edited one but refuse a newer one."""
    with contextlib.suppress(EditedManifest):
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
        playback.suit_scene(modifier, None)
        readers.follow(obj, "", False)
        volume.follow(obj, "")
        return
    manifest = readable_manifest(bake)
    if preview and manifest:  # It holds the last frame that it has.
        manifest.frame_end = manifest.frame_start + manifest.finished - 1
    beside = bpy.data.filepath and identity.same(bake.folder.parent, root_of(obj))
    if saving_to:
        is_relative = bake.folder.name in writing or (saving_to / bake.folder.name).exists()
        is_relative = is_relative or manifest is None
    else:
        is_relative = beside and compat.RELATIVE_IMPORT_PATHS
    folder = f"//{CACHE_FOLDER}/{bake.folder.name}" if is_relative else for_blender(bake.folder)
    published = readers.follow(obj, bake.folder.name, manifest is not None)
    if manifest:  # Else leave the paths be: the cache may only be on its way here.
        play(modifier, folder, manifest)
        copied = saving_to and is_relative and bake.folder.name not in writing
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
    playback.suit_scene(modifier, manifest)


def _before_remapping(folder: str, saving_to: Path | None) -> str:
    """What Save As turns into `folder`: unlike a modifier's input, a volume's path is remapped."""
    if not (saving_to and bpy.data.filepath and folder.startswith("//")):
        return folder
    path = relative(saving_to.parent / folder[2:], Path(bpy.data.filepath).parent)
    return path if Path(path).is_absolute() else f"//{path}"


def bring(obj: bpy.types.Object, target: Path) -> None:
    """Give the cache root `target` its own copy of an object's bakes."""
    for name in names(obj):
        bake = locate(obj, name)
        if bake and name not in writing and bake.sizes():
            bake.copy_to(Bake(target / name))


def follow_file(bake: Bake) -> None:
    """Copy a bake that has just ended to where the file was saved meanwhile."""
    copy = Bake(root() / bake.folder.name)
    if bpy.data.filepath and not identity.same(bake.folder, copy.folder):
        bake.copy_to(copy)
        if any(copy.folder.name in saved for saved in _on_disk.values()):
            take_record.note(copy, Path(bpy.data.filepath), uses=True)


def create(name: str) -> Bake:
    """A new bake of the open file. Unless it is saved, it goes once it has been replaced."""
    bake = Bake(root() / name)
    _never_saved.add(bake)
    return bake


def keep(bake: Bake) -> None:
    """Let a bake stay as a take after it has been replaced, though no file has saved it."""
    _never_saved.discard(bake)
    let_go(bake.folder)


def pass_over(bake: Bake) -> None:
    """Let an unclaimed bake be an ordinary take, which is neither offered nor taken up."""
    _used.add(bake.folder.name)


def note_written(bake: Bake) -> None:
    _written.add(bake.folder.name)


def on_disk(obj: bpy.types.Object) -> tuple[str, str]:
    """The object's bake and spare as the file was opened or last saved."""
    return _on_disk.get(obj.session_uid, ("", ""))


def with_unsaved_bakes() -> list[bpy.types.Object]:
    """The simulations whose bakes the file on disk does not have as they now are."""
    return [
        obj
        for obj in _own()
        if (obj.procanim.bake, obj.procanim.spare) != on_disk(obj) or _written & set(names(obj))
    ]


def hold(bake: Bake) -> bool:
    """Lock a bake for this Blender; False if another one has it."""
    lock = _held.get(bake.folder)
    if lock is None:
        lock = bake.lock()
        if not lock.acquire():
            return False
        _held[bake.folder] = lock
    return True


def is_busy(bake: Bake) -> bool:
    """Whether another Blender is baking it, or holds it unsaved."""
    return bake.folder not in _held and bake.is_locked()


def let_go(folder: Path) -> None:
    if lock := _held.pop(folder, None):
        lock.release()


def delete(bake: Bake) -> None:
    let_go(bake.folder)
    bake.delete()


def _own() -> list[bpy.types.Object]:
    return [obj for obj in simulation.all_simulations() if not obj.library]


def named_by_objects() -> set[str]:
    return {name for obj in _own() for name in names(obj)}


def delete_as_asked(bake: Bake) -> None:
    """Delete a bake, or say which of its files will not go."""
    if is_busy(bake):
        raise ProcAnimError(f"another Blender is using {bake.folder}. Close that, then clean up.")
    delete(bake)
    for name in () if bake.is_redirected else bake.sizes():
        try:
            remove(bake.folder / name)  # This waits for a player or a scanner to let go.
        except OSError as error:
            raise write_failure(bake.folder, error) from None
    bake.delete()


def _in_use() -> set[str]:
    return named_by_objects().union(writing, *_assigned.values())


def is_this_file(blend: Path | str) -> bool:
    return bool(blend and bpy.data.filepath) and identity.same(blend, bpy.data.filepath)


def made_by_this_file(manifest: Manifest) -> bool:
    """Also if the file has been renamed since, or the project moved or copied."""
    if not (manifest.blend and bpy.data.filepath):
        return False
    maker = Path(manifest.blend)
    if is_this_file(maker) or not os.path.exists(maker):
        return True
    is_namesake = maker.name == Path(bpy.data.filepath).name
    return is_namesake and not identity.same(root_for(manifest.blend), root())


def unclaimed() -> list[tuple[Bake, Manifest]]:
    """Bakes that were made for this file and that it does not know of.

    Blender was killed before it saved, or the file was saved over by one that had not seen them.
    """
    known, found = _in_use() | _used, []
    for bake in bakes_in(root()) if bpy.data.filepath else ():
        if bake.folder.name in known:
            continue
        recorded = bake.take_record.exists()
        if recorded and not take_record.is_saved_by(bake, Path(bpy.data.filepath)):
            continue
        manifest = readable_manifest(bake)
        if manifest and (recorded or made_by_this_file(manifest)):
            found.append((bake, manifest))
    return found


def users(bake: Bake) -> list[Path]:
    """The saved files that are known to use a bake, or may yet take it up. There may be more."""
    manifest = readable_manifest(bake)
    beside, created = bake.folder.parent.parent.glob("*.blend"), manifest.created if manifest else 0
    found = [*take_record.saved_by(bake), *blend_files.users(beside, bake.folder.name, created)]
    if manifest and bake.folder.name not in _used and not bake.take_record.exists():
        maker = bpy.data.filepath if made_by_this_file(manifest) else manifest.blend
        found += [Path(maker)] if maker else []
    return list({os.path.realpath(blend): blend for blend in found}.values())


def other_users(bake: Bake) -> list[Path]:
    return [blend for blend in users(bake) if not is_this_file(blend)]


def sweep() -> None:
    """Delete the bakes that this Blender made, never saved, and has since replaced."""
    in_use = _in_use()
    for bake in [b for b in _never_saved if b.folder.name in _used - in_use]:
        if any(blend_files.users(_autosaves(), bake.folder.name, 0)):
            continue  # It goes after the next autosave.
        if not users(bake):
            delete(bake)
        _never_saved.discard(bake)
    _finish_moves()


def _autosaves() -> Iterator[Path]:
    """This Blender's own. No handler is told when it writes one."""
    return Path(bpy.app.tempdir).parent.glob(f"*{os.getpid()}_autosave.blend")


def _finish_moves() -> None:
    """Delete from Blender's user folder the bakes that the file's first save has copied out."""
    for name in named_by_objects() - writing.keys() if bpy.data.filepath else ():
        original, copy = Bake(user_folders.unsaved_bakes() / name), Bake(root() / name)
        manifest = readable_manifest(original)
        moved = manifest is not None and manifest == readable_manifest(copy)
        if moved and not identity.same(original.folder, copy.folder) and not other_users(original):
            delete(original)


def free(obj: bpy.types.Object, also: list[Bake]) -> dict[Bake, list[Path]]:
    """Forget an object's bakes and delete them. Returns those that stay for other files' sake."""
    bakes = [*filter(None, (locate(obj, name) for name in names(obj))), *also]
    assign(obj, "")
    for bake in also:
        pass_over(bake)
    in_use, kept = _in_use(), {}
    for bake in bakes:
        roots = root(), user_folders.unsaved_bakes()
        ours = any(identity.same(bake.folder.parent, each) for each in roots)
        if not ours or bake.folder.name in in_use:
            continue
        if others := other_users(bake):
            kept[bake] = others
        elif not is_busy(bake):
            delete_as_asked(bake)
    return kept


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
        with contextlib.suppress(ProcAnimError):
            relink(obj)


def after_load() -> None:
    _note_on_disk()
    _relink_all()


def record_opened_file() -> None:
    """Make the file a known user of its bakes. It may be a copy, or from an earlier release."""
    blend = Path(bpy.data.filepath)
    for obj in _own() if blend.name and not blend.name.startswith(SCRATCH_PREFIX) else ():
        for bake in filter(None, (locate(obj, name) for name in names(obj))):
            take_record.note(bake, blend, uses=True)


def _note_on_disk() -> None:
    _written.clear()
    _on_disk.clear()
    _on_disk.update((obj.session_uid, (obj.procanim.bake, obj.procanim.spare)) for obj in _own())


def _relink_all() -> None:
    _remove_orphans()
    for obj in simulation.all_simulations():
        if not obj.library:
            _assigned[obj.session_uid] = obj.procanim.bake, obj.procanim.spare
            _used.update(names(obj))
        with contextlib.suppress(ProcAnimError):  # An edited node group; the panel says so.
            relink(obj)


def before_save(blend: str) -> None:
    _remove_orphans()
    target = root_for(blend)
    for obj in simulation.all_simulations():
        if simulation.is_linked(obj):
            continue
        try:
            bring(obj, target)
        except OSError as error:
            say(f"ProcAnim: '{obj.name}' plays from its old cache folder, because: {error}")
            for name in names(obj):
                unfinished_copy = Bake(target / name)
                if not (unfinished_copy.is_redirected or (target / name / "bake.json").exists()):
                    unfinished_copy.delete()
        _record_use(obj, blend)
        with contextlib.suppress(ProcAnimError):
            relink(obj, saving_to=target)
    volume.make_portable()


def _record_use(obj: bpy.types.Object, blend: str) -> None:
    """Ahead of the save, so that a crash on the way errs towards keeping the bakes."""
    for bake in filter(None, (locate(obj, name) for name in names(obj))):
        copy = Bake(root_for(blend) / bake.folder.name)
        played = copy if (copy.folder / "bake.json").exists() else bake
        take_record.note(played, Path(blend), uses=True)
        if identity.same(played.folder, bake.folder):
            _never_saved.discard(bake)


def after_save(blend: str) -> None:
    saved = named_by_objects()
    blend_files.remember(Path(blend), saved)
    for bake in (Bake(root_for(blend) / name) for name in _used - saved if is_bake_name(name)):
        if bake not in _never_saved:
            take_record.note(bake, Path(blend), uses=False)
    if is_this_file(blend):
        _note_on_disk()
        for folder in [f for f in _held if f.name in saved and f.name not in writing]:
            let_go(folder)
    _relink_all()
    sweep()


def close_file() -> None:
    """Forget the open file. Without a window, nothing can ever open an untitled file's bakes."""
    for folder in list(_held):
        let_go(folder)
    for bake in _never_saved if bpy.app.background else ():
        if bake.folder.parent == user_folders.unsaved_bakes() and not users(bake):
            bake.delete()
    for known in (_assigned, _on_disk, _used, _written, _never_saved):
        known.clear()
