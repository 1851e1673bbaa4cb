"""Decides which bakes are kept or deleted, and finds the files that use them.

Nobody can know all the files that use a bake, since they are copied, archived and restored. So a
bake is deleted unasked only if this Blender made it and has not saved it in any file. What is known
of its other users is only ever a reason to keep it.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.base.files import remove, write_failure
from ...core.cache import root_record, take_record
from ...core.cache.bake_folder import Bake
from ...core.cache.manifest import Manifest
from ...core.pipeline import blend_files
from ..base import cache_location
from . import storage
from .storage import session


def create(name: str) -> Bake:
    """Return a new bake of the open file. Unless it is saved, it is deleted once replaced."""
    cache_location.require_there()
    cache_location.settle(cache_location.current())
    bake = Bake(storage.root() / name)
    session.never_saved.add(bake)
    return bake


def keep(bake: Bake) -> None:
    """Let a bake stay as a take after it has been replaced, though no file has saved it."""
    session.never_saved.discard(bake)
    unlock(bake.folder)


def dismiss(bake: Bake) -> None:
    """Make an unclaimed bake an ordinary take, which is neither offered nor adopted."""
    session.used.add(bake.folder.name)


def lock(bake: Bake) -> bool:
    """Lock a bake for this Blender. Returns False if another one has it."""
    if bake.folder not in session.held:
        new = bake.lock()
        if not new.acquire():
            return False
        session.held[bake.folder] = new
    return True


def is_busy(bake: Bake) -> bool:
    """Return whether another Blender is baking it, or holds it unsaved."""
    return bake.folder not in session.held and bake.is_locked()


def unlock(folder: Path) -> None:
    """Release this Blender's lock on a bake's folder, if it has one."""
    if held := session.held.pop(folder, None):
        held.release()


def delete(bake: Bake) -> None:
    unlock(bake.folder)
    bake.delete()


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
    return storage.named_by_objects().union(storage.writing, *session.assigned.values())


def is_this_file(blend: Path | str) -> bool:
    return bool(blend and bpy.data.filepath) and identity.same(blend, bpy.data.filepath)


def made_by_this_file(manifest: Manifest) -> bool:
    """Return whether the open file made a bake, even if it was since renamed, moved or copied."""
    if not (manifest.blend and bpy.data.filepath):
        return False
    maker = Path(manifest.blend)
    if is_this_file(maker) or not os.path.exists(maker):
        return True
    has_same_name = maker.name == Path(bpy.data.filepath).name
    caches = map(cache_location.beside, (manifest.blend, bpy.data.filepath))
    return has_same_name and not identity.same(*caches)


def unclaimed() -> list[tuple[Bake, Manifest]]:
    """Return the bakes that were made for this file and that it does not know of.

    Blender was killed before it saved, or the file was saved over by one that had not seen them.
    """
    known, found = _in_use() | session.used, []
    for bake in storage.bakes_under(storage.roots()) if bpy.data.filepath else ():
        if bake.folder.name in known:
            continue
        recorded = bake.take_record.exists()
        if recorded and not take_record.is_saved_by(bake, Path(bpy.data.filepath)):
            continue
        manifest = storage.readable_manifest(bake)
        if manifest and (recorded or made_by_this_file(manifest)):
            found.append((bake, manifest))
    return found


def users(bake: Bake) -> list[Path]:
    """Return the saved files known to use a bake, or that may adopt it. There may be more."""
    manifest = storage.readable_manifest(bake)
    projects, created = {bake.folder.parent.parent}, manifest.created if manifest else 0
    if bpy.data.filepath and storage.is_own(bake.folder.parent):
        projects.add(Path(bpy.data.filepath).parent)
    beside = (blend for project in projects for blend in project.glob("*.blend"))
    found = [*take_record.saved_by(bake), *blend_files.users(beside, bake.folder.name, created)]
    if manifest and bake.folder.name not in session.used and not bake.take_record.exists():
        maker = bpy.data.filepath if made_by_this_file(manifest) else manifest.blend
        found += [Path(maker)] if maker else []
    return list({os.path.realpath(blend): blend for blend in found}.values())


def other_users(bake: Bake) -> list[Path]:
    return [blend for blend in users(bake) if not is_this_file(blend)]


def sweep() -> None:
    """Delete the bakes that this Blender made, never saved, and has since replaced."""
    in_use = _in_use()
    for bake in [b for b in session.never_saved if b.folder.name in session.used - in_use]:
        if any(blend_files.users(_autosaves(), bake.folder.name, 0)):
            continue  # It goes after the next autosave.
        if not users(bake):
            delete(bake)
        session.never_saved.discard(bake)
    _finish_first_save()


def _autosaves() -> Iterator[Path]:
    """Return this Blender's autosave files. No handler is told when it writes one."""
    return Path(bpy.app.tempdir).parent.glob(f"*{os.getpid()}_autosave.blend")


def _is_copy(copy: Bake, original: Bake) -> bool:
    """Return whether `copy` is another folder that has all that `original` has."""
    ours, theirs = map(storage.readable_manifest, (original, copy))
    if not (ours and theirs) or identity.same(original.folder, copy.folder):
        return False
    if theirs.finished > ours.finished:  # It has been resumed.
        return theirs.created == ours.created
    results = {name for name in original.sizes() if name.endswith((".ply", ".vdb", ".npy", ".npz"))}
    return theirs == ours and results <= copy.sizes().keys()


def _finish_first_save() -> None:
    """Delete an untitled file's bakes once its first save has copied them out."""
    for name in storage.named_by_objects() - storage.writing.keys() if bpy.data.filepath else ():
        for original in (Bake(root / name) for root in cache_location.untitled_roots()):
            if _is_copy(Bake(storage.root() / name), original) and not other_users(original):
                delete(original)


def finish_move() -> None:
    """Delete the originals of moved bakes, now that the file has been saved with the copies.

    After Save As, they stay for the file that was opened.
    """
    playing = {bake.folder.name: bake for bake in storage.bakes_under(storage.roots())}
    for original in session.moved:
        copy = playing.get(original.folder.name, original)
        if not _is_copy(copy, original):
            continue
        unlock(original.folder)
        take_record.record_use(original, Path(bpy.data.filepath), uses=False)
        is_untitled = cache_location.is_untitled(original.folder.parent)
        if (is_untitled or storage.is_own(original.folder.parent)) and not other_users(original):
            with contextlib.suppress(OSError):  # Without the record it has to stay.
                if not is_untitled:
                    root_record.record_move(original.folder.parent, copy.folder.parent)
                delete(original)
    for copy in [copy for copy in session.spare_copies if storage.is_own(copy.folder.parent)]:
        del session.spare_copies[copy]
    session.moved.clear()


def abandon_move() -> None:
    """Delete the copies of a move that was never saved."""
    for copy, original in reversed(session.spare_copies.items()):
        recorded = {os.path.realpath(blend) for blend in take_record.saved_by(copy)}
        recorded -= {os.path.realpath(blend) for blend in take_record.saved_by(original)}
        if _is_copy(original, copy) and not recorded:
            copy.delete()


def free(obj: bpy.types.Object, also: list[Bake]) -> dict[Bake, list[Path]]:
    """Forget an object's bakes and delete them. Returns those that other files use, which stay."""
    bakes = [*storage.bakes_of(obj), *also]
    storage.assign(obj, "")
    for bake in also:
        dismiss(bake)
    in_use, kept = _in_use(), {}
    for bake in bakes:
        ours = storage.is_own(bake.folder.parent) or cache_location.is_untitled(bake.folder.parent)
        if not ours or bake.folder.name in in_use:
            continue
        if others := other_users(bake):
            kept[bake] = others
        elif not is_busy(bake):
            delete_as_asked(bake)
    return kept
