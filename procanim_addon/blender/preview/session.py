"""One simulation with Live on: its warm worker, the preview on screen, and the one on its way."""

from __future__ import annotations

import math
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.cache import Bake
from ...core.child import Child, start_worker
from ...core.errors import ProcAnimError, about
from ...core.files import write_failure
from ...core.preview_orders import Order
from .. import adapters, baking, playback, simulation, status, storage, user_folders
from ..curves import live as curves
from ..fingerprint import fingerprint
from ..sampling import sampler
from .draft import Draft

#: Frames past the playhead that a preview must have before it is shown, and that are baked at all.
_LEAD, _AHEAD = 6, 96
#: Seconds of sampling at a time: for a preview that is waited for, and for one that is playing.
_HURRIED, _UNHURRIED = 0.1, 0.01
#: Edits closer together than this are a drag, which lets each preview reach the screen.
_DRAG_SECONDS = 0.08


class Session:
    """Holds no bpy data between polls."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self.uid = obj.session_uid
        self.error = ""
        #: Whether the inputs may have changed since the fingerprint was taken.
        self.touched = True
        self.shown: Draft | None = None
        self._newest: Draft | None = None
        self._count = 0
        self._inputs, self._tried, self._changed_at = "", "", 0.0
        self._is_baked = False
        self._start_worker()

    def _start_worker(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="procanim-live-"))
        Bake(self._folder).job_folder.mkdir()
        self.worker: Child = start_worker(self._folder, user_folders.kernels(), "preview_loop")

    @property
    def compiling(self) -> bool:
        return Bake(self._folder).compiling_flag.exists()

    @property
    def behind(self) -> bool:
        """Whether the screen has yet to show the inputs as they were last seen."""
        if self.error or self._is_baked or self.uid in baking.running:
            return False
        return self.shown is None or self.shown.fingerprint != self._inputs

    def is_waiting(self, obj: bpy.types.Object) -> bool:
        """Whether the frame on screen is not yet the one that the inputs give."""
        held = self.shown and not self.error and not self.shown.reaches(_playhead(obj))
        return self.behind or bool(held)

    def poll(self, obj: bpy.types.Object) -> None:
        if self.uid in baking.running:
            self._hide(obj)
            self.touched, self.error, self._inputs = True, "", ""
            return
        try:
            with about(obj.name):
                self._follow(obj)
        except (ProcAnimError, OSError) as error:
            failure = write_failure(self._folder, error) if isinstance(error, OSError) else error
            self.error, self._newest = str(failure), None  # The last good preview plays on.

    def _follow(self, obj: bpy.types.Object) -> None:
        if self.touched:
            self._look(obj)
        if self.uid not in storage.previews:  # A script's bake has come and gone.
            self.show(obj)
        frame = _playhead(obj)
        if self._newest:
            self._collect(obj, self._newest, frame)
        awaited = self._newest is not None and self._newest is not self.shown
        dragging = time.monotonic() - self._changed_at < _DRAG_SECONDS
        can_arrive = self._newest is not None and not self._newest.lacks_inputs(frame + _LEAD)
        if self._tried != self._inputs:
            if not (awaited and dragging and can_arrive):
                self._begin(obj, frame)
        elif self._newest and not self._is_baked:
            self._feed(obj, self._newest, frame)

    def _look(self, obj: bpy.types.Object) -> None:
        curves.refresh()
        self.touched, inputs = False, fingerprint(obj)
        if inputs != self._inputs:
            self._inputs, self._changed_at = inputs, time.monotonic()
        full = storage.readable_manifest(storage.playing(obj))
        same = full is not None and full.fingerprint == inputs
        was_baked, self._is_baked = (
            self._is_baked,
            same and status.status(obj).state == status.BAKED,
        )
        if self._is_baked:  # Which is better than any preview.
            self._hide(obj)
            self.error = ""
            if self._count:  # Else one is made all the same, to warm the worker.
                self._tried = inputs
        elif was_baked:
            self._tried = ""

    def _begin(self, obj: bpy.types.Object, frame: int) -> None:
        self._tried, self.error = self._inputs, ""
        if not self.worker.running():
            self.close(obj)
            self._start_worker()
        adapters.of(obj).ensure_playback(obj)
        self._count += 1
        deadline = time.monotonic() + _HURRIED
        with sampler(obj) as sample:
            self._newest = Draft(obj, sample, self._folder / str(self._count), self._inputs)
            shown = self.shown.bake.folder.name if self.shown else ""
            Order(str(self._count), shown).write(self._folder)
            if not self._is_baked:
                self._newest.feed(sample, frame + 3 * _LEAD, deadline)

    def _feed(self, obj: bpy.types.Object, draft: Draft, frame: int) -> None:
        # Not for each chunk as it falls due, since setting up a sampler costs more than a chunk.
        if draft.lacks_inputs(frame + _AHEAD // 2):
            self._look(obj)
            if draft.fingerprint == self._inputs:
                seconds = _HURRIED if draft.lacks_inputs(frame + _LEAD) else _UNHURRIED
                with sampler(obj) as sample:
                    draft.feed(sample, frame + _AHEAD, time.monotonic() + seconds)

    def _collect(self, obj: bpy.types.Object, draft: Draft, frame: int) -> None:
        if not self.worker.running():
            reported, text = self.worker.failure()
            again = f"the preview's solver stopped ({text}). Change a setting to try again."
            raise ProcAnimError(text if reported else again)
        before = draft.last_frame
        draft.catch_up()
        if self._is_baked:
            return
        if draft is not self.shown and draft.reaches(frame + _LEAD):
            self.shown = draft
        elif draft is not self.shown or draft.last_frame == before:
            return
        self.show(obj)

    def show(self, obj: bpy.types.Object) -> None:
        if self.shown:
            storage.previews[self.uid] = self.shown.bake
            storage.relink(obj)
            if modifier := playback.modifier_of(obj):
                playback.set_inputs(modifier, {"Last Frame": self.shown.last_frame})

    def withdraw(self, obj: bpy.types.Object | None) -> None:
        """Give the object its full bake back, until `show`."""
        if storage.previews.pop(self.uid, None) and obj:
            with suppress(ProcAnimError):
                storage.relink(obj)

    def _hide(self, obj: bpy.types.Object | None) -> None:
        self.withdraw(obj)
        if self.shown:
            self.shown, self._newest, self._tried = None, None, ""

    def close(self, obj: bpy.types.Object | None) -> None:
        self.withdraw(obj)
        self.shown = self._newest = None
        self.worker.process.kill()  # It has nothing to put away.
        self.worker.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _playhead(obj: bpy.types.Object) -> int:
    """The frame of the bake that is on screen."""
    return math.ceil(playback.frame_shown(obj, simulation.scene_of(obj).frame_current))
