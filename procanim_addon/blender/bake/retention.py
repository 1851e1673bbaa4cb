"""Decides which bakes are kept or deleted, and finds the files that use them.

Nobody can know all the files that use a bake, since they are copied, archived and restored. So a
bake is deleted unasked only if this Blender made it and has not saved it in any file. What is known
of its other users is only ever a reason to keep it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.base.files import remove, write_failure
from ...core.cache import take_record
from ...core.cache.bake_folder import Bake, bakes_in
from ...core.cache.manifest import Manifest
from ...core.pipeline import blend_files
from ..base import user_folders
from . import storage
from .storage import session


def create(name: str) -> Bake:
    """Return a new bake of the open file. Unless it is saved, it is deleted once replaced."""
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
    return has_same_name and not identity.same(storage.root_for(manifest.blend), storage.root())


def unclaimed() -> list[tuple[Bake, Manifest]]:
    """Return the bakes that were made for this file and that it does not know of.

    Blender was killed before it saved, or the file was saved over by one that had not seen them.
    """
    known, found = _in_use() | session.used, []
    for bake in bakes_in(storage.root()) if bpy.data.filepath else ():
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
    beside, created = bake.folder.parent.parent.glob("*.blend"), manifest.created if manifest else 0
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
    _finish_moves()


def _autosaves() -> Iterator[Path]:
    """Return this Blender's autosave files. No handler is told when it writes one."""
    return Path(bpy.app.tempdir).parent.glob(f"*{os.getpid()}_autosave.blend")


def _finish_moves() -> None:
    """Delete from Blender's user folder the bakes that the file's first save has copied out."""
    for name in storage.named_by_objects() - storage.writing.keys() if bpy.data.filepath else ():
        original, copy = Bake(user_folders.unsaved_bakes() / name), Bake(storage.root() / name)
        manifest = storage.readable_manifest(original)
        moved = manifest is not None and manifest == storage.readable_manifest(copy)
        if moved and not identity.same(original.folder, copy.folder) and not other_users(original):
            delete(original)


def free(obj: bpy.types.Object, also: list[Bake]) -> dict[Bake, list[Path]]:
    """Forget an object's bakes and delete them. Returns those that other files use, which stay."""
    bakes = [*storage.bakes_of(obj), *also]
    storage.assign(obj, "")
    for bake in also:
        dismiss(bake)
    in_use, kept = _in_use(), {}
    for bake in bakes:
        roots = storage.root(), user_folders.unsaved_bakes()
        ours = any(identity.same(bake.folder.parent, each) for each in roots)
        if not ours or bake.folder.name in in_use:
            continue
        if others := other_users(bake):
            kept[bake] = others
        elif not is_busy(bake):
            delete_as_asked(bake)
    return kept
