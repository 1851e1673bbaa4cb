"""Runs one bake: samples its inputs, feeds the worker, and decides what plays afterwards."""

from __future__ import annotations

import errno
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

import bpy

from ...core.base import resources
from ...core.base.errors import InputError, ProcAnimError, about
from ...core.base.files import NO_SPACE, link_or_copy, save_arrays, write_failure
from ...core.base.job import Chunk, chunk_path
from ...core.base.progress import Notifier, Progress, TimeEstimator
from ...core.base.stopwatch import Stopwatch
from ...core.cache.bake_folder import Bake, new_bake_name
from ...core.cache.manifest import Manifest
from ...core.runtime.child_side import DISK_FULL
from ...core.runtime.compiling.flag import percent_compiled
from ...core.runtime.runs import Run
from ...core.runtime.workers import Work, start_worker, warm_up
from ...core.solvers import group
from ...core.solvers.registry import KINDS
from ..base import compat, preparing, timeline, user_folders
from ..base.scenes import scene_of
from ..curves import live
from ..kinds import adapters
from ..nodes import playback
from ..sampling.idle_modifiers import switched_off
from ..sampling.mesh_proxy import flush_edits
from ..scene import simulation
from . import file_events, groups, memo, retention, status, storage, takes
from .fingerprint import fingerprint, matches, members_in_order
from .jobs import SampledJob, sampler

#: By the session_uid of each object that it bakes.
running: dict[int, BakeRun] = {}

#: Sampling waits while the solver has this many bytes of chunks unread. A small job is still read
#: at once, so that the artist can go on editing.
_BACKLOG = 64_000_000
#: Each poll that samples first checks the inputs, which for a rig takes longer than a chunk. So it
#: samples for this many times as long as that, but for no more than this many times its budget.
_STRETCH = 4

CHANGED = "its inputs changed since this bake began, so it cannot be resumed. Bake it afresh."
_UPDATED = (
    "this bake was begun by an earlier version of the solver, so it cannot be resumed. "
    "Its finished frames still play. Bake it afresh."
)


@dataclass
class _Share:
    """One member's part of a bake."""

    uid: int
    bake: Bake
    manifest: Manifest

    def object(self) -> bpy.types.Object | None:
        """Return its object, even one that has been deleted from the scene."""
        obj = simulation.by_uid(bpy.data.objects, self.uid)
        return obj if simulation.is_simulation(obj) else None


class BakeRun(Run):
    """The bake of an object and all that it is solved with. Making one starts it, or raises.

    It holds no bpy data between polls.

    `on_behalf` is for baking in a copy of a file: that file's path, and the name of each
    object's new folder. It is refused unless it fits in memory and on disk `beside` those bakes.
    """

    uses_open_file = True

    def __init__(
        self,
        obj: bpy.types.Object,
        frames: tuple[int, int] | None = None,
        resume: bool = False,
        on_behalf: tuple[str, dict[str, str]] | None = None,
        beside: Sequence[BakeRun] = (),
    ) -> None:
        self.name, self._uid = obj.name, obj.session_uid
        self.cancelled = False
        #: Whether finishing writes the result into the file, which the sidebar makes an undo step.
        self.edits_file = not adapters.result_of(obj).plays_from_cache
        self._estimator, self._began = TimeEstimator(), time.monotonic()
        self._watch = Stopwatch()
        prints = prepare(obj)
        self._check_seconds = self.age
        members, self.kind = list(prints), simulation.kind_of(obj).name
        compat.has_openvdb()  # It may add to sys.path, which would outdate the worker.
        preparing.give_way()
        warm_up(user_folders.kernels(), self.kind)
        #: The names of all the objects that it bakes.
        self.names = [member.name for member in members]
        with groups.about_any(self.name, self.names):
            attempt = status.unfinished(obj, prints[obj]) if resume else None
            if attempt and frames is None:
                frames = attempt[1].frame_start, attempt[1].frame_end
            with self._watch("sampling"), sampler(obj) as sample:
                self._job = sample.job(*(frames or simulation.frame_range(obj)))
                first = sample.first_chunk(self._job)
            for member in members:
                adapters.of(member).ensure_playback(member)
            if attempt:
                self._require_resumable(obj, attempt[1], prints[obj])
            # If a member's part has been freed, all start again.
            begun = status.of_one_solve(*attempt) if attempt else []
            bakes = begun or _new_bakes(prints, self._job, on_behalf)
            self._shares = [
                _Share(member.session_uid, *made)
                for member, made in zip(members, bakes, strict=True)
            ]
            self._refuse_early(beside)
            self._next_chunk = 0
            self._unread: dict[int, int] = {}  # Bytes by chunk.
            self._worker = self._start(obj, first, fresh=not begun)
        for member, share in zip(members, self._shares, strict=True):
            running[share.uid] = self
            storage.writing[share.bake.folder.name] = share.bake
            take_over(member, share.bake)
        share_threads()

    @property
    def age(self) -> float:
        """The seconds since it began."""
        return time.monotonic() - self._began

    def limit_threads(self, count: int) -> None:
        self._worker.limit_threads(count)

    @property
    def uids(self) -> list[int]:
        """The session_uids of all the objects that it bakes."""
        return [share.uid for share in self._shares]

    @property
    def frames(self) -> range:
        return range(self._manifest.frame_start, self._manifest.frame_end + 1)

    @property
    def finished_frames(self) -> range:
        """The frames that all members could play at the last poll."""
        return self.frames[: min(share.manifest.finished for share in self._shares)]

    @property
    def _bake(self) -> Bake:
        """The first member's bake, which holds the job and the checkpoint."""
        return self._shares[0].bake

    @property
    def _manifest(self) -> Manifest:
        return self._shares[0].manifest

    def _require_resumable(self, obj: bpy.types.Object, manifest: Manifest, current: str) -> None:
        revision = self._job.revision_of(manifest)
        if revision is None or not matches(obj, manifest, current):
            raise InputError(CHANGED)
        if revision != self._job.revision:
            raise InputError(_UPDATED)

    def _refuse_early(self, beside: Sequence[BakeRun]) -> None:
        for bake in (share.bake for share in self._shares):
            if bake.folder.name in storage.writing:
                raise InputError("a copy of it is already resuming this bake. Wait for that one.")
            if bake.is_redirected:
                raise InputError(
                    f"{bake.folder} is a link to another folder, so it is not written to. "
                    "Bake afresh, or link the whole procanim_cache folder in its place."
                )
        kind, left = KINDS[self._job.kind], len(self._manifest.frames) - self._manifest.finished
        self._needs = memory, disk = kind.total_needs(self._job, left)
        for other in beside:  # All that they need, as what they have taken so far is not known.
            memory += other._needs[0] + resources.WORKER_MEMORY
            disk += other._needs[1]
        try:
            resources.require(memory, disk, self._bake.folder, kind.bulk)
        except InputError as error:
            if len(self.names) > 1:
                error = type(error)(f"{error} That is for {groups.listed(self.names)} together.")
            is_disk = isinstance(error, resources.DiskTooFull)
            raise takes.with_clean_up_offer(error) if is_disk else error from None

    def _start(self, obj: bpy.types.Object, first: Chunk | None, fresh: bool) -> Work:
        bake = self._bake
        try:
            for share in self._shares:
                share.bake.folder.mkdir(parents=True, exist_ok=True)
                if not retention.lock(share.bake):
                    raise InputError(
                        "another Blender is working on this bake. Wait, or bake afresh."
                    )
                share.bake.clear_job()
                share.bake.save_manifest(share.manifest)
            bake.job_folder.mkdir(exist_ok=True)
            self._job.save(bake.job_folder)
            self._job.link_sources(bake.job_folder)
            _reuse_precomputed(obj, bake)
            if first:
                self._send(first)
        except OSError as error:
            for share in self._shares if fresh else ():
                retention.delete(share.bake)
            raise write_failure(bake.folder.parent, error) from None
        return start_worker(bake.folder, user_folders.kernels(), "runtime.bake_loop", self.kind)

    def _send(self, chunk: Chunk) -> None:
        known = self._manifest.chunk_hashes
        if chunk.index < len(known) and known[chunk.index] != chunk.digest():
            raise InputError(CHANGED)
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

    def _objects(self) -> list[bpy.types.Object]:
        """Return the members' objects, or none once any of them has been deleted."""
        found = [share.object() for share in self._shares]
        present = [obj for obj in found if obj and obj.users_collection]
        return present if len(present) == len(found) else []

    def poll(self, seconds: float = 0.05, unedited: bool = False) -> bool:
        """Sample for about `seconds` and show new frames. True until the bake ends or raises.

        With `unedited`, the caller knows that nothing has touched the scene since the bake began.
        """
        if running.get(self._uid) is not self:
            return False
        members = list(zip(self._objects(), self._shares, strict=False))
        if not members:
            self.cancel()
        try:
            with groups.about_any(self.name, self.names):
                if self._worker.running():
                    if members:
                        self._feed(members[0][0], seconds, unedited)
                    for obj, share in members:
                        self._show_new_frames(obj, share)
                    return True
                if not self.cancelled and self._worker.returncode:
                    raise self._worker_failure()
                for obj, share in () if self.cancelled else members:
                    adapters.result_of(obj).deliver(obj, share.bake)
        except Exception:
            self._finish(failed=True)
            raise
        self._finish(failed=False)
        return False

    def _feed(self, obj: bpy.types.Object, seconds: float, unedited: bool) -> None:
        if not self.sampling:
            return
        with self._watch("sampling"):
            if not (unedited or matches(obj, self._manifest, fingerprint(obj))):
                raise InputError(
                    "its inputs changed while they were being read. "
                    "Undo that and resume, or bake afresh."
                )
        deadline = time.monotonic() + max(seconds, _STRETCH * min(self._check_seconds, seconds))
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

    def _show_new_frames(self, obj: bpy.types.Object, share: _Share) -> None:
        before = share.manifest.finished
        share.manifest = storage.usable_manifest(share.bake) or share.manifest
        if share.manifest.finished == before:
            return
        storage.relink(obj)
        # Only if the frame on screen has just arrived: evaluating a big flock takes a while.
        shown = playback.frame_shown(obj, timeline.now(scene_of(obj)))
        shown = share.manifest.played(shown) - self._job.frame_start
        if before - 1 < shown < share.manifest.finished:
            adapters.result_of(obj).reload(obj)

    def _worker_failure(self) -> ProcAnimError:
        if self._worker.returncode == DISK_FULL:
            return self._write_failure(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
        error = self._worker.error("the solver stopped", "Resume to go on from there.")
        is_refusal = isinstance(error, InputError)
        failure = KINDS[self._job.kind].result.refusal if is_refusal else type(error)
        return failure(group.named(str(error), self.names, simulation.name_in))

    def progress(self) -> Progress:
        total = self._manifest.of_range(len(self._manifest.frames))
        done = min(self._manifest.finished, total)
        if (compiled := percent_compiled(self._bake)) is not None:
            return Progress(self.name, "compiling", done, total, compiled=compiled)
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
        self._watch.add_worker_times(self._bake.job_folder)
        for share in self._shares:
            running.pop(share.uid, None)
            storage.writing.pop(share.bake.folder.name, None)
            share.bake.clear_job()
        share_threads()

    def _finish(self, failed: bool) -> None:
        self.abandon()
        has_checkpoint = self._bake.checkpoint.exists()
        for share in self._shares:
            if (obj := share.object()) is None:
                continue
            share.manifest = storage.readable_manifest(share.bake) or share.manifest
            file_events.follow_file(obj, share.bake)
            settle(obj, share.bake, share.manifest, failed, self.cancelled, has_checkpoint)
        retention.sweep()


def runs() -> list[BakeRun]:
    """Return the running bakes, the oldest first."""
    return list(dict.fromkeys(running.values()))


def share_threads() -> None:
    """Divide the threads among the running bakes. Rounded up, as none is busy all the time."""
    for run in (among := runs()):
        run.limit_threads(math.ceil(resources.threads() / len(among)))


@memo.unchanging()
def tell_notices(members: list[bpy.types.Object], notify: Notifier) -> None:
    """Say what a bake of these objects will ignore."""
    for obj in members:
        for notice in (*adapters.notices(obj), *groups.notices(obj)):
            notify(f"'{obj.name}': {notice}")


def tell_remarks(members: list[bpy.types.Object], notify: Notifier) -> None:
    """Say what the finished bakes of these objects did not achieve."""
    for obj in members:
        for remark in adapters.result_of(obj).remarks(obj):
            notify(f"'{obj.name}': {remark}")


def prepare(obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
    """Make a simulation's group ready to be sampled, or refuse to.

    Returns each member's fingerprint, in the order of the job.
    """
    with about(obj.name):
        members = [obj, *groups.partners(obj)]
    for member in members:
        with about(member.name):
            _prepare_member(member)
    with about(obj.name):
        live.refresh()
        with switched_off(_players_without_frames()):
            flush_edits()
            bpy.context.view_layer.update()  # Some stored values settle on their first evaluation.
        with memo.unchanging():
            return {member: fingerprint(member) for member in members_in_order(obj)}


def _players_without_frames() -> list[bpy.types.Modifier]:
    """Return the modifiers that wait for a running bake, and would print errors if evaluated."""
    shares = (share for run in runs() for share in run._shares if not share.manifest.finished)
    objects = filter(None, (share.object() for share in shares))
    return list(filter(None, map(playback.modifier_of, objects)))


def _prepare_member(obj: bpy.types.Object) -> None:
    simulation.require_editable(obj)
    if obj.session_uid in running:
        raise InputError("it is already baking. Wait for that bake, or cancel it.")
    if simulation.kind_of(obj).result.moves_own_vertices:
        # The modifier's place in the stack decides which mesh is sampled.
        adapters.of(obj).ensure_playback(obj)
        storage.relink(obj)
    adapters.result_of(obj).prepare(obj)


def take_over(obj: bpy.types.Object, bake: Bake) -> None:
    """Play the new bake, and keep the best earlier one to fall back on."""
    storage.previews.pop(obj.session_uid, None)
    storage.note_written(bake)
    earlier = [name for name in storage.names(obj) if name != bake.folder.name]
    whole = [name for name in earlier if status.is_whole(storage.locate(obj, name))]
    storage.assign(obj, bake.folder.name, next(iter(whole + earlier), ""))


def settle(
    obj: bpy.types.Object,
    bake: Bake,
    manifest: Manifest,
    failed: bool,
    cancelled: bool,
    has_checkpoint: bool,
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
    elif not manifest.finished and not has_checkpoint:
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


def _new_bakes(
    prints: dict[bpy.types.Object, str],
    job: SampledJob,
    on_behalf: tuple[str, dict[str, str]] | None,
) -> list[tuple[Bake, Manifest]]:
    """Return a new bake for each member, given their fingerprints. Nothing is written yet."""
    blend, given = on_behalf or (bpy.data.filepath, {})
    names = [given.get(obj.name) or new_bake_name(obj.name) for obj in prints]
    own = zip(prints, group.member_settings(job), job.member_hashes(), strict=True)
    manifests = (
        Manifest(
            kind=job.kind,
            blend=blend,
            fps=job.fps,
            frame_start=job.frame_start,
            frame_end=job.frame_end,
            settings=settings,
            fingerprint=prints[obj],
            job_hash=job_hash,
            reads=list(dict.fromkeys(source.reference for source in job.sources)),
            unit_scale=job.unit_scale,
            unrepeating=job.unrepeating,
            owner=obj.name,
            lineage=takes.next_lineage(obj),
            group=names if len(names) > 1 else [],
        )
        for obj, settings, job_hash in own
    )
    return list(zip(map(retention.create, names), manifests, strict=True))
