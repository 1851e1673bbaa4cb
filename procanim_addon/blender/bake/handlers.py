"""Keeps caches in step with opening, saving and undo. Playback itself needs no handler."""

from __future__ import annotations

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app import handlers

from ...core.runtime import workers
from ..assets import models
from ..base import events, file_stamps, run_timer
from ..curves import live
from ..scene import simulation, vanishing
from . import baking, file_events, fingerprint, former_defaults, storage, takes
from .preview import live as previews

_saving_scratch_copy = False
#: How many objects the file and its scene had when last looked at.
_counts = (0, 0)


@contextmanager
def scratch_save() -> Iterator[None]:
    """Treat saves inside as throwaway copies, which play from the caches where they are."""
    global _saving_scratch_copy
    _saving_scratch_copy = True
    try:
        with previews.withdrawn():
            yield
    finally:
        _saving_scratch_copy = False


@handlers.persistent
def _before_load(blend: str, *_: Any) -> None:
    file_stamps.note(blend)  # Now, so that a save during a long load counts as a change.
    previews.stop_all()
    for run in list(baking.running.values()):
        run.stop()
    run_timer.stop_those_using_file()


def _find_bakes() -> None:
    former_defaults.store_all()
    file_events.after_load()
    file_events.record_opened_file()
    fingerprint.adopt_old_bakes()
    takes.adopt_unclaimed(simulation.all_simulations())


@handlers.persistent
def _after_load(*_: Any) -> None:
    file_events.close_file()
    _find_bakes()


@handlers.persistent
def _before_save(blend: str, *_: Any) -> None:
    if blend and not _saving_scratch_copy:
        takes.adopt_unclaimed(
            simulation.all_simulations()
        )  # Such as a batch job's, made meanwhile.
        file_events.before_save(blend)


@handlers.persistent
def _after_save(blend: str, *_: Any) -> None:
    if blend and not _saving_scratch_copy:
        file_stamps.note(blend)
        file_events.after_save(blend)


@handlers.persistent
def _relink(*_: Any) -> None:
    former_defaults.store_all()  # Undo may go back to before the add-on was enabled.
    file_events.after_undo()


@handlers.persistent
def _after_append(*_: Any) -> None:
    _relink()
    fingerprint.adopt_old_bakes()
    models.hide_appended()


@handlers.persistent
def _before_update(scene: bpy.types.Scene, *_: Any) -> None:
    """Detect Duplicate and Delete, for which Blender has no event, by counting objects.

    Only volumes, USD readers and vanishing sources need it.
    """
    global _counts
    follows_edits = bpy.data.volumes or vanishing.groups()
    has_helpers = follows_edits or bpy.data.cache_files
    if has_helpers and _counts != (len(bpy.data.objects), len(scene.objects)):
        file_events.after_objects_changed()
    if follows_edits:
        file_events.before_update()
    _counts = len(bpy.data.objects), len(scene.objects) if has_helpers else 0


@handlers.persistent
def _before_showing(*_: Any) -> None:
    """Complete the object that the sidebar shows, as Blender has no event for Reload Library."""
    if bpy.data.libraries:
        former_defaults.store(getattr(bpy.context, "object", None))


def _at_exit() -> None:
    previews.stop_all(relink=False)
    for run in list(baking.running.values()):
        run.abandon()
    run_timer.stop_those_using_file()
    workers.dismiss()
    file_events.close_file()


def _once_data_is_there() -> None:
    file_stamps.note(bpy.data.filepath, unless_known=True)
    _find_bakes()
    live.watch()


_HANDLERS = (
    ("load_pre", _before_load),
    ("load_post", _after_load),
    ("save_pre", _before_save),
    ("save_post", _after_save),
    ("save_post_fail", _relink),
    ("undo_post", _relink),
    ("redo_post", _relink),
    ("blend_import_post", _after_append),
    ("depsgraph_update_pre", _before_update),
    ("depsgraph_update_pre", _before_showing),
    *((name, live.watch) for name in ("load_post", "undo_post", "redo_post", "blend_import_post")),
)


def register() -> None:
    events.add_handlers(_HANDLERS)
    atexit.register(_at_exit)
    if hasattr(bpy.data, "objects"):
        _once_data_is_there()
    else:  # Blender hides the data while it enables an add-on.
        bpy.app.timers.register(_once_data_is_there)


def unregister() -> None:
    events.stop_timers(_once_data_is_there)
    atexit.unregister(_at_exit)
    live.stop()
    previews.stop_all()
    events.remove_handlers(_HANDLERS)
    storage.session.spare_copies.clear()  # The file stays open, and goes on playing them.
    _at_exit()
    run_timer.forget(*run_timer.runs())
