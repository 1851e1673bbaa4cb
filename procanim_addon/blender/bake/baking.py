"""Runs one bake: samples its inputs, feeds the worker, and decides what plays afterwards."""

from __future__ import annotations

import errno
import os
import time

import bpy

from ...core.base import resources
from ...core.base.errors import InputError, ProcAnimError, about
from ...core.base.files import NO_SPACE, link_or_copy, save_arrays, write_failure
from ...core.base.job import Chunk, chunk_path
from ...core.base.progress import Notifier, Progress, Reporter, TimeEstimator, say
from ...core.base.stopwatch import Stopwatch
from ...core.cache.bake_folder import Bake, new_bake_name
from ...core.cache.manifest import Manifest
from ...core.runtime.child import Child, start_worker
from ...core.runtime.child_side import DISK_FULL
from ...core.runtime.runs import Run, run_to_end
from ...core.solvers.registry import KINDS
from ..base import timeline, user_folders
from ..base.scenes import scene_of
from ..curves import live
from ..kinds import adapters
from ..nodes import playback
from ..sampling.mesh_proxy import flush_edits
from ..scene import simulation
from . import file_events, retention, status, storage, takes
from .fingerprint import fingerprint, matches
from .jobs import SampledJob, sampler

#: By the object's session_uid.
running: dict[int, BakeRun] = {}

#: Sampling waits while the solver has this many bytes of chunks unread. A small job is still read
#: at once, so that the artist can go on editing.
_BACKLOG = 64_000_000

_CHANGED = "its inputs changed since this bake began, so it cannot be resumed. Bake it afresh."
_UPDATED = (
    "this bake was begun by an earlier version of the solver, so it cannot be resumed. "
    "Its finished frames still play. Bake it afresh."
)


class BakeRun(Run):
    """One bake in progress. Making one starts it, or raises and changes nothing.

    It holds no bpy data between polls.

    `on_behalf` is for baking in a copy of a file: that file's path, and the new folder's name.
    """

    uses_open_file = True

    def __init__(
        self,
        obj: bpy.types.Object,
        frames: tuple[int, int] | None = None,
        resume: bool = False,
        on_behalf: tuple[str, str] | None = None,
    ) -> None:
        self.name, self._uid = obj.name, obj.session_uid
        self.cancelled = False
        #: Whether finishing writes the result into the file, which the sidebar makes an undo step.
        self.edits_file = not adapters.result_of(obj).plays_from_cache
        self._estimator, self._began = TimeEstimator(), time.monotonic()
        self._watch = Stopwatch()
        with about(self.name):
            current = prepare(obj)
            attempt = status.unfinished(obj, current) if resume else None
            if attempt and frames is None:
                frames = attempt[1].frame_start, attempt[1].frame_end
            with self._watch("sampling"), sampler(obj) as sample:
                self._job = sample.job(*(frames or simulation.frame_range(obj)))
                first = sample.first_chunk(self._job)
            adapters.of(obj).ensure_playback(obj)
            self._bake, self._manifest = attempt or _new_bake(obj, self._job, current, on_behalf)
            self._refuse_early(obj, current)
            self._next_chunk = 0
            self._unread: dict[int, int] = {}  # Bytes by chunk.
            self._worker = self._start(obj, first, fresh=attempt is None)
        running[self._uid] = self
        storage.writing[self._bake.folder.name] = self._bake
        take_over(obj, self._bake)

    def _refuse_early(self, obj: bpy.types.Object, current: str) -> None:
        manifest = self._manifest
        revision = self._job.revision_of(manifest)
        if revision is None or not matches(obj, manifest, current):
            raise InputError(_CHANGED)
        if revision != self._job.revision:
            raise InputError(_UPDATED)
        if self._bake.folder.name in storage.writing:
            raise InputError("a copy of it is already resuming this bake. Wait for that one.")
        if self._bake.is_redirected:
            raise InputError(
                f"{self._bake.folder} is a link to another folder, so it is not written to. "
                "Bake afresh, or link the whole procanim_cache folder in its place."
            )
        left = len(manifest.frames) - manifest.finished
        memory, disk = simulation.kind_of(obj).needs(self._job, left)
        try:
            resources.require(memory, disk, self._bake.folder, simulation.kind_of(obj).bulk)
        except resources.DiskTooFull as error:
            raise takes.with_clean_up_offer(error) from None

    def _start(self, obj: bpy.types.Object, first: Chunk | None, fresh: bool) -> Child:
        bake = self._bake
        try:
            bake.folder.mkdir(parents=True, exist_ok=True)
            if not retention.lock(bake):
                raise InputError("another Blender is working on this bake. Wait, or bake afresh.")
            bake.clear_job()
            bake.job_folder.mkdir(exist_ok=True)
            bake.save_manifest(self._manifest)
            self._job.save(bake.job_folder)
            for source in self._job.sources:
                source.link_into(bake.job_folder)
            _reuse_precomputed(obj, bake)
            if first:
                self._send(first)
        except OSError as error:
            if fresh:
                retention.delete(bake)
            raise write_failure(bake.folder.parent, error) from None
        return start_worker(bake.folder, user_folders.kernels())

    def _send(self, chunk: Chunk) -> None:
        known = self._manifest.chunk_hashes
        if chunk.index < len(known) and known[chunk.index] != chunk.digest():
            raise InputError(_CHANGED)
        save_arrays(chunk_path(self._bake.job_folder, chunk.index), chunk.arrays)
        self._next_chunk = chunk.index + 1
        self._unread[chunk.index] = sum(array.nbytes for array in chunk.arrays.values())

    def _backlog(self) -> int:
        """Return the bytes of the chunks that the worker has yet to read and delete."""
        for index in list(self._unread):
            if chunk_path(self._bake.job_folder, index).exists():
                break
            del self._unread[index]
        return sum(self._unread.values())

    @property
    def worker_pid(self) -> int:
        return self._worker.process.pid

    @property
    def timings(self) -> dict[str, float]:
        """Seconds spent sampling, starting, solving and writing; complete once it has ended."""
        return self._watch.seconds

    @property
    def sampling(self) -> bool:
        """Whether there are inputs to sample, and room for them in the backlog."""
        has_more = not self.cancelled and self._next_chunk < self._job.chunk_count
        return has_more and self._backlog() < _BACKLOG

    @property
    def ready(self) -> bool:
        return self.sampling or not self._worker.running()

    def _object(self) -> bpy.types.Object | None:
        obj = simulation.by_uid(bpy.data.objects, self._uid)
        return obj if obj and obj.users_collection and simulation.is_simulation(obj) else None

    def poll(self, seconds: float = 0.05) -> bool:
        """Sample for about `seconds` and show new frames. True until the bake ends or raises."""
        if running.get(self._uid) is not self:
            return False
        obj = self._object()
        if obj is None:
            self.cancel()
        try:
            with about(self.name):
                if self._worker.running():
                    if obj:
                        self._feed(obj, time.monotonic() + seconds)
                        self._show_new_frames(obj)
                    return True
                if not self.cancelled and self._worker.process.returncode:
                    raise self._worker_failure()
                if obj and not self.cancelled:
                    adapters.result_of(obj).deliver(obj, self._bake)
        except Exception:
            self._finish(failed=True)
            raise
        self._finish(failed=False)
        return False

    def _feed(self, obj: bpy.types.Object, deadline: float) -> None:
        if not self.sampling:
            return
        if not matches(obj, self._manifest, fingerprint(obj)):
            raise InputError(
                "its inputs changed while they were being read. "
                "Undo that and resume, or bake afresh."
            )
        try:
            with self._watch("sampling"), sampler(obj) as sample:
                self._send(sample.chunk(self._job, self._next_chunk))
                while self.sampling and time.monotonic() < deadline:
                    self._send(sample.chunk(self._job, self._next_chunk))
        except OSError as error:
            raise self._write_failure(error) from None

    def _write_failure(self, error: OSError) -> ProcAnimError:
        failure = write_failure(self._bake.folder, error)
        return takes.with_clean_up_offer(failure) if error.errno in NO_SPACE else failure

    def _show_new_frames(self, obj: bpy.types.Object) -> None:
        before = self._manifest.finished
        self._manifest = storage.usable_manifest(self._bake) or self._manifest
        if self._manifest.finished == before:
            return
        storage.relink(obj)
        # Only if the frame on screen has just arrived: evaluating a big flock takes a while.
        shown = playback.frame_shown(obj, timeline.now(scene_of(obj)))
        shown = min(max(shown, self._job.frame_start), self._job.frame_end) - self._job.frame_start
        if before - 1 < shown < self._manifest.finished:
            adapters.result_of(obj).reload(obj)

    def _worker_failure(self) -> ProcAnimError:
        if self._worker.process.returncode == DISK_FULL:
            return self._write_failure(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
        error = self._worker.error("the solver stopped", "Resume to go on from there.")
        if isinstance(error, InputError):
            return KINDS[self._job.kind].result.refusal(str(error))
        return error

    def progress(self) -> Progress:
        done, total = self._manifest.finished, len(self._manifest.frames)
        if self._bake.compiling_flag.exists():
            return Progress(self.name, "compiling", done, total)
        if phase := self._bake.phase():
            return Progress(self.name, phase[0], min(int(100 * phase[1]), 99), 100)
        left = self._estimator.left(done, total)
        if done:
            return Progress(self.name, "baking", done, total, left)
        early = self._job.first_frame < self._job.frame_start and time.monotonic() > self._began + 1
        return Progress(self.name, "pre-roll" if early else "starting", done, total)

    def cancel(self) -> None:
        """Ask the worker to stop. Further polls see it end within a second."""
        self.cancelled = True
        self._worker.ask_to_stop()

    def stop(self) -> None:
        """Cancel, and wait for that."""
        if running.get(self._uid) is self:
            self.cancel()
            self._finish(failed=False)

    def abandon(self) -> None:
        """End the worker without touching Blender's data, for when that is going away."""
        self._worker.close()
        running.pop(self._uid, None)
        storage.writing.pop(self._bake.folder.name, None)
        self._watch.add_worker_times(self._bake.job_folder)
        self._bake.clear_job()

    def _finish(self, failed: bool) -> None:
        self.abandon()
        obj = simulation.by_uid(bpy.data.objects, self._uid)
        if obj is None or not simulation.is_simulation(obj):
            return
        self._manifest = storage.readable_manifest(self._bake) or self._manifest
        try:
            file_events.follow_file(self._bake)
        except OSError as error:
            say(f"ProcAnim: '{obj.name}' plays from its old cache folder, because: {error}")
        settle(obj, self._bake, self._manifest, failed, self.cancelled)
        retention.sweep()


def bake(
    obj: bpy.types.Object,
    frames: tuple[int, int] | None,
    resume: bool,
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Bake one simulation, and block."""
    run = BakeRun(obj, frames, resume)
    try:
        for notice in adapters.notices(obj):
            notify(f"'{obj.name}': {notice}")
        run_to_end(run, progress)
    finally:
        run.stop()
    for remark in adapters.result_of(obj).remarks(obj):
        notify(f"'{obj.name}': {remark}")


def prepare(obj: bpy.types.Object) -> str:
    """Make a simulation ready to be sampled, or refuse to. Returns its fingerprint."""
    simulation.require_editable(obj)
    if obj.session_uid in running:
        raise InputError("it is already baking. Wait for that bake, or cancel it.")
    if simulation.kind_of(obj).result.moves_own_vertices:
        # The modifier's place in the stack decides which mesh is sampled.
        adapters.of(obj).ensure_playback(obj)
        storage.relink(obj)
    adapters.result_of(obj).prepare(obj)
    live.refresh()
    flush_edits()
    bpy.context.view_layer.update()  # Some stored values settle on their first evaluation.
    return fingerprint(obj)


def take_over(obj: bpy.types.Object, bake: Bake) -> None:
    """Play the new bake, and keep the best earlier one to fall back on."""
    storage.previews.pop(obj.session_uid, None)
    storage.note_written(bake)
    earlier = [name for name in storage.names(obj) if name != bake.folder.name]
    whole = [name for name in earlier if status.is_whole(storage.locate(obj, name))]
    storage.assign(obj, bake.folder.name, next(iter(whole + earlier), ""))


def settle(
    obj: bpy.types.Object, bake: Bake, manifest: Manifest, failed: bool, cancelled: bool
) -> None:
    """Choose what plays and what is kept, now that the bake which took over has ended."""
    name, spare, result = bake.folder.name, obj.procanim.spare, adapters.result_of(obj)
    if not result.can_show(obj, name):
        # The earlier result never stopped playing. A cancelled bake keeps what it precomputed.
        kept = name if cancelled and bake.precomputed.exists() else ""
        storage.assign(obj, result.delivered(obj), kept)
    elif manifest.complete and not failed:
        storage.assign(obj, name)
        takes.dismiss_unclaimed(obj)
    elif not manifest.finished and not bake.checkpoint.exists():
        storage.assign(obj, spare)
    elif failed and status.is_whole(storage.locate(obj, spare)):
        storage.assign(obj, spare, name)
    else:
        storage.assign(obj, name, spare)
    result.reload(obj)


def _reuse_precomputed(obj: bpy.types.Object, bake: Bake) -> None:
    """Link what an earlier bake precomputed into this one.

    The solver uses it if it still fits the job, and otherwise replaces it.
    """
    for name in reversed(storage.names(obj)):
        earlier = storage.locate(obj, name)
        if earlier and earlier.precomputed.exists() and not bake.precomputed.exists():
            link_or_copy(earlier.precomputed, bake.precomputed)


def _new_bake(
    obj: bpy.types.Object, job: SampledJob, current: str, on_behalf: tuple[str, str] | None
) -> tuple[Bake, Manifest]:
    blend, name = on_behalf or (bpy.data.filepath, new_bake_name(obj.name))
    manifest = Manifest(
        kind=job.kind,
        blend=blend,
        fps=job.fps,
        frame_start=job.frame_start,
        frame_end=job.frame_end,
        settings=job.settings,
        fingerprint=current,
        job_hash=job.digest(),
        reads=list(dict.fromkeys(source.reference for source in job.sources)),
        unit_scale=job.unit_scale,
        owner=obj.name,
        lineage=takes.next_lineage(obj),
    )
    return retention.create(name), manifest
