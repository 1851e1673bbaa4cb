"""Keeps each object's bakes with it as the file is opened, saved, undone and closed."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import InputError, ProcAnimError
from ...core.base.progress import say
from ...core.cache import root_record, take_record
from ...core.cache.bake_folder import Bake, is_bake_name
from ...core.pipeline import blend_files
from ..base import cache_location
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


def follow_file(obj: bpy.types.Object, bake: Bake) -> None:
    """Copy a bake that has just ended to where the file was saved meanwhile."""
    if blend := bpy.data.filepath:
        copy = _copy_for_saving(obj, bake, blend)
        if copy != bake and any(copy.folder.name in saved for saved in session.on_disk.values()):
            take_record.record_use(copy, Path(blend), uses=True)


def _copy_for_saving(obj: bpy.types.Object, bake: Bake, blend: str) -> Bake:
    """Put a bake into the cache of `blend` if it can be, and return the one to play."""
    copy = storage.as_saved(bake, blend)
    if copy == bake or bake.folder.name in storage.writing or not bake.sizes():
        return bake
    try:
        if problem := cache_location.problem(blend):
            raise InputError(problem)
        bake.copy_to(copy)
    except (OSError, InputError) as error:
        say(f"ProcAnim: '{obj.name}' plays from its old cache folder, because: {error}")
        if not (copy.is_redirected or os.path.exists(copy.folder / "bake.json")):
            copy.delete()
    return storage.copy_for(bake, blend)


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
    cache_location.store()
    _remove_orphans()
    for obj in simulation.all_simulations():
        if latest := session.assigned.get(obj.session_uid):
            if latest[0] not in storage.writing:
                latest = adapters.result_of(obj).bakes_after_undo(obj, latest)
            obj.procanim.bake, obj.procanim.spare = latest
        with contextlib.suppress(ProcAnimError):
            storage.relink(obj)


def after_load() -> None:
    cache_location.load(has_bakes=bool(storage.named_by_objects()))
    _note_on_disk()
    relink_all()


def record_opened_file() -> None:
    """Make the file a known user of its bakes. It may be a copy, or from an earlier release."""
    blend = Path(bpy.data.filepath)
    if not blend.name or blend.name.startswith(cache_location.SCRATCH_PREFIX):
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


def relink_all() -> None:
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
    _claim_folder(blend)
    for obj in simulation.all_simulations():
        if simulation.is_linked(obj):
            continue
        for bake in storage.bakes_of(obj):
            played = _copy_for_saving(obj, bake, blend)
            # Before the save, so that a crash on the way errs towards keeping it.
            take_record.record_use(played, Path(blend), uses=True)
            if identity.same(played.folder, bake.folder):
                session.never_saved.discard(bake)
        with contextlib.suppress(ProcAnimError):
            storage.relink(obj, saving_to=blend)
    storage.make_portable()


def _claim_folder(blend: str) -> None:
    """Store the cache folder in the file that is being saved, if that has a use for one."""
    chosen = cache_location.for_file(blend).chosen(blend)
    is_there = chosen is not None and not cache_location.problem(blend)
    if storage.named_by_objects() or (is_there and storage.local_simulations()):
        cache_location.settle(cache_location.current())
    if cache_location.is_settled():
        cache_location.store_for_saving(blend)
        if is_there:
            with contextlib.suppress(OSError):  # A bake or a copy says what is wrong with it.
                root_record.claim(cache_location.for_file(blend).root(blend))
    else:
        cache_location.store()


def after_save(blend: str) -> None:
    """Record which bakes the saved file no longer uses, and delete those never saved."""
    saved, location = storage.named_by_objects(), cache_location.after_save(blend)
    blend_files.remember(Path(blend), saved | {location.subfolder})
    for name in filter(is_bake_name, session.used - saved):
        for bake in (Bake(root / name) for root in location.roots(blend)):
            if bake not in session.never_saved:
                take_record.record_use(bake, Path(blend), uses=False)
    if retention.is_this_file(blend):
        retention.finish_move()
        _note_on_disk()
        for folder in list(session.held):
            if folder.name in saved and folder.name not in storage.writing:
                retention.unlock(folder)
    relink_all()
    retention.sweep()


def close_file() -> None:
    """Forget the open file's bakes.

    Without a window, an untitled file's bakes are deleted too, since nothing can ever open them.
    """
    for folder in list(session.held):
        retention.unlock(folder)
    for bake in session.never_saved if bpy.app.background else ():
        if cache_location.is_untitled(bake.folder.parent) and not retention.users(bake):
            bake.delete()
    retention.abandon_move()
    for known in vars(session).values():
        known.clear()
