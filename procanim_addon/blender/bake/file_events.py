"""Keeps each object's bakes with it as the file is opened, saved, undone and closed."""

from __future__ import annotations

import contextlib
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import ProcAnimError
from ...core.base.progress import say
from ...core.cache import take_record
from ...core.cache.bake_folder import Bake, is_bake_name
from ...core.pipeline import blend_files
from ..base import user_folders
from ..kinds import adapters
from ..scene import simulation
from . import retention, storage, usd_readers
from .storage import session


def copy_bakes(obj: bpy.types.Object, target: Path) -> None:
    """Give the cache root `target` its own copy of an object's bakes."""
    for name in storage.names(obj):
        bake = storage.locate(obj, name)
        if bake and name not in storage.writing and bake.sizes():
            bake.copy_to(Bake(target / name))


def follow_file(bake: Bake) -> None:
    """Copy a bake that has just ended to where the file was saved meanwhile."""
    copy = Bake(storage.root() / bake.folder.name)
    if bpy.data.filepath and not identity.same(bake.folder, copy.folder):
        bake.copy_to(copy)
        if any(copy.folder.name in saved for saved in session.on_disk.values()):
            take_record.record_use(copy, Path(bpy.data.filepath), uses=True)


def _remove_orphans() -> None:
    for result in adapters.all_results():
        result.remove_orphans()
    usd_readers.remove_orphans()


def after_objects_changed() -> None:
    """Give a duplicate its own Volume object and readers; those of a deleted simulation go."""
    _remove_orphans()
    for obj in simulation.all_simulations():
        if adapters.result_of(obj).shares_players(obj) or usd_readers.is_borrowed(obj):
            with contextlib.suppress(ProcAnimError):
                storage.relink(obj)


def before_update() -> None:
    for result in {id(each): each for each in adapters.all_results()}.values():  # Kinds share some.
        with contextlib.suppress(ProcAnimError):
            result.follow_edits()


def after_undo() -> None:
    """Put each object's bake names right, and relink its playback."""
    _remove_orphans()
    for obj in simulation.all_simulations():
        if latest := session.assigned.get(obj.session_uid):
            if latest[0] not in storage.writing:
                latest = adapters.result_of(obj).bakes_after_undo(obj, latest)
            obj.procanim.bake, obj.procanim.spare = latest
        with contextlib.suppress(ProcAnimError):
            storage.relink(obj)


def after_load() -> None:
    _note_on_disk()
    _relink_all()


def record_opened_file() -> None:
    """Make the file a known user of its bakes. It may be a copy, or from an earlier release."""
    blend = Path(bpy.data.filepath)
    if not blend.name or blend.name.startswith(storage.SCRATCH_PREFIX):
        return
    for obj in storage.local_simulations():
        for bake in storage.bakes_of(obj):
            take_record.record_use(bake, blend, uses=True)


def _note_on_disk() -> None:
    session.written.clear()
    session.on_disk.clear()
    session.on_disk.update(
        (obj.session_uid, (obj.procanim.bake, obj.procanim.spare))
        for obj in storage.local_simulations()
    )


def _relink_all() -> None:
    _remove_orphans()
    for obj in simulation.all_simulations():
        if not obj.library:
            session.assigned[obj.session_uid] = obj.procanim.bake, obj.procanim.spare
            session.used.update(storage.names(obj))
        with contextlib.suppress(ProcAnimError):  # An edited node group; the panel says so.
            storage.relink(obj)


def before_save(blend: str) -> None:
    """Copy the bakes to the cache folder of `blend`, and make the paths fit for saving there."""
    _remove_orphans()
    target = storage.root_for(blend)
    for obj in simulation.all_simulations():
        if simulation.is_linked(obj):
            continue
        try:
            copy_bakes(obj, target)
        except OSError as error:
            say(f"ProcAnim: '{obj.name}' plays from its old cache folder, because: {error}")
            for name in storage.names(obj):
                unfinished_copy = Bake(target / name)
                if not (unfinished_copy.is_redirected or (target / name / "bake.json").exists()):
                    unfinished_copy.delete()
        _record_use(obj, blend)
        with contextlib.suppress(ProcAnimError):
            storage.relink(obj, saving_to=target)
    storage.make_portable()


def _record_use(obj: bpy.types.Object, blend: str) -> None:
    """Record that `blend` uses the object's bakes.

    It is done before the save, so that a crash on the way errs towards keeping them.
    """
    for bake in storage.bakes_of(obj):
        copy = Bake(storage.root_for(blend) / bake.folder.name)
        played = copy if (copy.folder / "bake.json").exists() else bake
        take_record.record_use(played, Path(blend), uses=True)
        if identity.same(played.folder, bake.folder):
            session.never_saved.discard(bake)


def after_save(blend: str) -> None:
    """Record which bakes the saved file no longer uses, and delete those never saved."""
    saved = storage.named_by_objects()
    blend_files.remember(Path(blend), saved)
    for name in filter(is_bake_name, session.used - saved):
        bake = Bake(storage.root_for(blend) / name)
        if bake not in session.never_saved:
            take_record.record_use(bake, Path(blend), uses=False)
    if retention.is_this_file(blend):
        _note_on_disk()
        for folder in list(session.held):
            if folder.name in saved and folder.name not in storage.writing:
                retention.unlock(folder)
    _relink_all()
    retention.sweep()


def close_file() -> None:
    """Forget the open file's bakes.

    Without a window, an untitled file's bakes are deleted too, since nothing can ever open them.
    """
    for folder in list(session.held):
        retention.unlock(folder)
    for bake in session.never_saved if bpy.app.background else ():
        if bake.folder.parent == user_folders.unsaved_bakes() and not retention.users(bake):
            bake.delete()
    for known in vars(session).values():
        known.clear()
