"""One simulation with Live on: its worker, the preview on screen, and the one being baked."""

from __future__ import annotations

import math
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import bpy

from ....core.base.errors import ProcAnimError
from ....core.base.files import write_failure
from ....core.cache.bake_folder import Bake
from ....core.runtime.compiling.flag import percent_compiled
from ....core.runtime.preview_requests import PreviewRequest
from ....core.runtime.workers import Work, start_worker
from ...base import preparing, timeline, user_folders
from ...base.scenes import scene_of
from ...curves import live as curves
from ...kinds import adapters
from ...nodes import playback
from ...scene import simulation
from .. import baking, graph, groups, memo, status, storage
from ..fingerprint import fingerprint, matches
from ..jobs import sampler
from .draft import Draft

#: Frames past the playhead that a preview must have before it is shown, and that are baked at all.
_LEAD, _AHEAD = 6, 96
#: Seconds of sampling at a time: for a preview that is waited for, and for one that is playing.
_HURRIED, _UNHURRIED, _MAX_SECONDS = 0.1, 0.01, 0.3
#: Edits closer together than this are a drag, which lets each preview reach the screen.
_DRAG_SECONDS = 0.08
#: After this long without an edit, the whole take replaces a branch.
_STILL_SECONDS = 0.15
#: The fingerprint of a large mesh is slow, and may take one part in so many of the time.
_CHECK_COST = 5


class Session:
    """Keeps the preview of a simulation and its group in step with their inputs.

    It holds no bpy data between polls.
    """

    def __init__(self, obj: bpy.types.Object) -> None:
        self.uid, self._kind = obj.session_uid, simulation.kind_of(obj).name
        #: The names of its group's members by session_uid, as last seen.
        self.members = {member.session_uid: member.name for member in groups.members(obj)}
        self.error = ""
        #: Whether the inputs may have changed since the fingerprint was taken.
        self.touched = True
        self.shown: Draft | None = None
        #: What it has put into `storage.previews`.
        self._playing: dict[int, Bake] = {}
        self._newest: Draft | None = None
        self._count = 0
        self._inputs, self._tried, self._changed_at = "", "", 0.0
        self._is_baked = False
        self._frame, self._next_check, self._polled_at = 0, 0.0, time.monotonic()
        self._start_worker()

    def _start_worker(self) -> None:
        preparing.give_way()
        self._folder = Path(tempfile.mkdtemp(prefix=storage.PREVIEW_PREFIX))
        Bake(self._folder).job_folder.mkdir()
        self.worker: Work = start_worker(
            self._folder, user_folders.kernels(), "runtime.preview_loop", self._kind
        )

    @property
    def compiled(self) -> int | None:
        """The percentage of its kernels that are compiled, or None if it waits for none."""
        return percent_compiled(Bake(self._folder))

    @property
    def behind(self) -> bool:
        """Whether the screen has yet to show the inputs as they were last seen."""
        if self.error or self._is_baked or self.uid in baking.running:
            return False
        return self.shown is None or self.shown.fingerprint != self._inputs

    @property
    def settling(self) -> bool:
        """Whether a branch is on screen."""
        return not self.error and self.shown is not None and self.shown.branch is not None

    def is_waiting(self, obj: bpy.types.Object) -> bool:
        """Return whether the frame on screen is not yet the one that the inputs give."""
        if self.uid in baking.running:
            return False
        held = self.shown and not self.error and not self.shown.reaches(_playhead(obj))
        return self.touched or self.behind or self.settling or bool(held)

    def poll(self, obj: bpy.types.Object) -> None:
        """Notice edits, start or feed a preview, and show new frames. Errors go to `error`."""
        if self.uid in baking.running:
            self._hide()
            self.touched, self.error, self._inputs, self._tried = True, "", "", ""
            return
        try:
            with groups.about_any(obj.name, self.members.values()):
                self._follow(obj)
        except (ProcAnimError, OSError) as error:
            failure = write_failure(self._folder, error) if isinstance(error, OSError) else error
            self.error, self._newest = str(failure), None  # The last good preview plays on.
        self._polled_at = time.monotonic()

    def _follow(self, obj: bpy.types.Object) -> None:
        # While the animation plays, Blender may evaluate an edit along with the next frame, and
        # then tells no handler of it.
        now = scene_of(obj).frame_current
        self.touched, self._frame = self.touched or now != self._frame, now
        if self.touched and time.monotonic() >= self._next_check:
            self._check_inputs(obj)
        frame = _playhead(obj)
        if not self._playing or self._playing.keys() - storage.previews.keys():
            self.show()  # A script's bake has come and gone.
        try:
            if self._newest:
                self._collect(obj, self._newest, frame)
        except ProcAnimError:
            if not (self._newest and self._newest.branch):
                raise
            # A sudden change can be too much for a solver that would take it from the start.
            self._begin(obj, frame, None)
        draft, still = self._newest, time.monotonic() - self._changed_at
        if self._tried != self._inputs:
            due = draft and draft is not self.shown and not draft.lacks_inputs(frame + _LEAD)
            if not (due and still < _DRAG_SECONDS):
                self._begin(obj, frame, self.shown)
        elif draft is None or self._is_baked:
            return
        elif draft.branch and self._is_branch_done(draft, draft.branch, frame, still):
            self._begin(obj, frame, None)
        else:
            self._feed(obj, draft, frame)

    def _is_branch_done(self, draft: Draft, branch: range, frame: int, still: float) -> bool:
        """Return whether a branch should now be replaced by a preview from the first frame."""
        return frame < branch[0] or (draft.reaches(branch[-1]) and still > _STILL_SECONDS)

    def _check_inputs(self, obj: bpy.types.Object) -> None:
        """Fingerprint the inputs, and note whether they changed and whether the full bake fits."""
        began, self.touched = time.monotonic(), False
        curves.refresh()
        with memo.unchanging():
            own, members = fingerprint(obj), groups.members(obj)
            sources = graph.sources(obj, graph.CACHED)  # Their bakes are inputs too, once they end.
            was_baked, self._is_baked = self._is_baked, all(map(_is_baked, members))
        self.members.clear()
        self.members.update((member.session_uid, member.name) for member in members)
        inputs = own + "".join(
            s.procanim.bake for s in sources if s.session_uid not in baking.running
        )
        if inputs != self._inputs:
            self._inputs, self._changed_at = inputs, time.monotonic()
        self._next_check = began + _CHECK_COST * (time.monotonic() - began)
        if self._is_baked:  # Which is better than any preview.
            self._hide()
            self.error = ""
            if self._count:  # Else one is made all the same, to warm the worker.
                self._tried = inputs
        elif was_baked:
            self._tried = ""

    def _begin(self, obj: bpy.types.Object, frame: int, trunk: Draft | None) -> None:
        """Start a new preview, as a branch off `trunk` if that saves time."""
        self._tried, self.error = self._inputs, ""
        if not self.worker.running():
            self.close()
            self._start_worker()
            trunk = None
        for member in groups.members(obj):
            adapters.of(member).ensure_playback(member)
        self._count += 1
        deadline = self._deadline(_HURRIED)
        with sampler(obj) as sample:
            self._newest = Draft(obj, sample, self._folder / str(self._count), self._inputs)
            if trunk:
                self._newest.branch_off(trunk, frame, simulation.kind_of(obj))
            shown = self.shown.bake.folder.name if self.shown else ""
            branch = self._newest.branch
            PreviewRequest(str(self._count), shown, branch[0] if branch else None).write(
                self._folder
            )
            if not self._is_baked:
                self._newest.feed(sample, frame + _AHEAD // 2, deadline)

    def _feed(self, obj: bpy.types.Object, draft: Draft, frame: int) -> None:
        # Not for each chunk as it falls due, since setting up a sampler costs more than a chunk.
        # A branch is fed to its end wherever the playhead is, or it would never have served.
        if draft.lacks_inputs(draft.branch[-1] if draft.branch else frame + _AHEAD // 2):
            self._check_inputs(obj)
            if draft.fingerprint == self._inputs:
                seconds = _HURRIED if draft.lacks_inputs(frame + _LEAD) else _UNHURRIED
                with sampler(obj) as sample:
                    draft.feed(sample, frame + _AHEAD, self._deadline(seconds))

    def _deadline(self, seconds: float) -> float:
        """Return when sampling must pause. A slow viewport polls seldom, so each poll does more."""
        now = time.monotonic()
        return now + max(seconds, min((now - self._polled_at) / 3, _MAX_SECONDS))

    def _collect(self, obj: bpy.types.Object, draft: Draft, frame: int) -> None:
        """Read the worker's progress, and show the draft once it is ahead of the playhead."""
        if not self.worker.running():
            raise self.worker.error(
                "the preview's solver stopped", "Change a setting to try again."
            )
        before = draft.last_frame
        draft.catch_up()
        if self._is_baked:
            return
        if draft is not self.shown and draft.reaches(frame + _LEAD):
            self.shown = draft
        elif draft is not self.shown or draft.last_frame == before:
            return
        self.show()

    def show(self) -> None:
        """Have the members play the preview. One that has left the group gets its bake back."""
        bakes = self.shown.bakes if self.shown else {}
        wanted = {uid: bake for uid, bake in bakes.items() if uid not in baking.running}
        self._take_back(self._playing.keys() - wanted.keys())
        self._playing = wanted
        storage.previews.update(wanted)
        for obj in _simulations(wanted):
            storage.relink(obj)

    def withdraw(self, relink: bool = True) -> None:
        """Give the members their full bakes back, until `show`."""
        self._take_back(set(self._playing), relink)
        self._playing = {}

    def _take_back(self, uids: set[int], relink: bool = True) -> None:
        ours = {uid for uid in uids if storage.previews.get(uid) == self._playing[uid]}
        for uid in ours:
            del storage.previews[uid]
        for obj in _simulations(ours) if relink else ():
            with suppress(ProcAnimError):
                storage.relink(obj)

    def _hide(self) -> None:
        self.withdraw()
        if self.shown:
            self.shown, self._newest, self._tried = None, None, ""

    def close(self, relink: bool = True) -> None:
        self.withdraw(relink)
        self.shown = self._newest = None
        self.worker.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


def _simulations(uids: Iterable[int]) -> list[bpy.types.Object]:
    found = (simulation.by_uid(bpy.data.objects, uid) for uid in uids)
    return list(filter(simulation.is_simulation, found))


def _is_baked(obj: bpy.types.Object) -> bool:
    full = storage.readable_manifest(storage.playing(obj))
    same = full is not None and matches(obj, full, fingerprint(obj))
    return same and status.status(obj).state == status.BAKED


def _playhead(obj: bpy.types.Object) -> int:
    """Return the bake's frame that is on screen. Before the bake begins, that is its first."""
    scene = scene_of(obj)
    shown = playback.frame_shown(obj, timeline.key_frame(scene, scene.frame_current))
    return max(math.ceil(shown), simulation.frame_range(obj)[0])
