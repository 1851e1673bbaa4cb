"""The one bake loop: feeds a solver its chunks, and writes its frames and checkpoints.

Each member of a job has a bake of its own. The first one's folder also holds the job and the
checkpoint.
"""

from __future__ import annotations

import os
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from ..base import resources
from ..base.errors import ProcAnimError
from ..base.files import discard, load_arrays
from ..base.job import CHUNK_FRAMES, Chunk, Job, chunk_path
from ..base.stopwatch import Stopwatch
from ..base.waiting import wait
from ..cache.bake_folder import Bake
from ..cache.manifest import Manifest
from ..cache.outputs import Outputs
from ..compute.pool import THREADS
from ..solvers.kind import Solver, load_kind
from ..solvers.result_types import FrameSequence
from .preview_requests import snapshot
from .writer import LEAD_IN, Writer, most_writers

_CHECKPOINT_SECONDS = float(os.environ.get("PROCANIM_CHECKPOINT_SECONDS", "10"))
_MANIFEST_SECONDS, _PREVIEW_MANIFEST_SECONDS = 0.05, 0.02
#: The most bytes that frames may hold while several are written.
_WRITING_BYTES = 512_000_000


class _Stopped(Exception):
    pass


def run(bake: Bake, stop: Event, after_step: Callable[[], None], preview: bool = False) -> None:
    """Bake the job in `bake`'s folder, going on from whatever is already there.

    A preview leaves a snapshot at each chunk in place of checkpoints. If it was given another
    preview's as its checkpoint, it has only the frames from there on.
    """
    job, manifest = Job.load(bake.job_folder), _manifest_of(bake)
    load_kind(job.kind).result.solve(_Loop(bake, job, manifest, stop, after_step, preview))


def _manifest_of(bake: Bake) -> Manifest:
    manifest = bake.manifest()
    if manifest is None:
        raise ProcAnimError(f"the cache folder {bake.folder} was removed. Bake again.")
    return manifest


@dataclass(frozen=True)
class _Loop:
    """One run of the worker on one bake. See `result_types.BakeLoop`."""

    bake: Bake
    job: Job
    manifest: Manifest
    stop: Event
    after_step: Callable[[], None]
    preview: bool

    def step_frames(self, result: FrameSequence) -> None:
        bake, manifest = self.bake, self.manifest
        others = bake.solved_with(manifest)[1:]
        members = [(bake, manifest), *((other, _manifest_of(other)) for other in others)]
        missing = {f for each, made in members for f in made.frames if not each.has_frame(made, f)}
        interval = _PREVIEW_MANIFEST_SECONDS if self.preview else _MANIFEST_SECONDS
        watch = Stopwatch()
        writer = Writer(result, members, interval, self._room_to_write(), watch)
        try:
            with suppress(_Stopped):
                self._fill(missing, result, writer, watch)
        finally:
            writer.close()
        watch.save(bake.job_folder)
        if not missing:
            for path in (bake.checkpoint, *bake.lead_in_files()):
                discard(path)

    def _room_to_write(self) -> int:
        """Return the bytes for frames that are written at once: some of what the solver leaves."""
        if most_writers(THREADS) == 1:
            return 0
        needed, _ = load_kind(self.job.kind).total_needs(self.job, 1)
        return min((resources.available_memory() - needed) // 4, _WRITING_BYTES)

    def _fill(
        self, missing: set[int], result: FrameSequence, writer: Writer, watch: Stopwatch
    ) -> None:
        """Solve and write the missing frames, and take each out of the set."""
        job, stop, preview = self.job, self.stop, self.preview
        chunk = self._next_chunk(writer, 0)
        solver = load_kind(job.kind).solver(job, chunk)
        if statics := result.statics(job, solver):
            writer.statics(statics)
        del statics
        before = job.last_frame + 1 if preview else min(missing, default=job.last_frame + 1)
        frame = _restore(self.bake, solver, before)
        frame = job.first_frame if frame is None else frame
        missing -= set(range(job.frame_start, frame))
        checkpointed = time.monotonic()
        while True:
            if frame in missing:
                with watch("solving"):
                    outputs = _outputs(solver, frame)
                writer.frame(frame, outputs)
                del outputs
                missing.remove(frame)
            if not missing:
                break
            due = stop.is_set() or time.monotonic() - checkpointed > _CHECKPOINT_SECONDS
            if due and not preview:
                writer.checkpoint(frame, solver.state())
                checkpointed = time.monotonic()
            if stop.is_set():
                break
            if job.chunk_index(frame) != chunk.index:
                if preview and not job.period and frame > job.frame_start - 2 * CHUNK_FRAMES:
                    writer.state(snapshot(self.bake, frame), frame, solver.state())
                chunk = self._next_chunk(writer, job.chunk_index(frame), after=chunk.index)
            with watch("solving"):
                solver.advance(frame, chunk)
            watch.stepped()
            self.after_step()
            frame += 1

    def _next_chunk(self, writer: Writer, index: int, after: int = -1) -> Chunk:
        """Wait for a chunk, load it and delete its file."""
        # Sampling waits while chunks lie unread, so those before a checkpoint must go too.
        for skipped in range(index if self.preview else after + 1, index):
            discard(self._wait_for_chunk(writer, skipped))
        path = self._wait_for_chunk(writer, index)
        chunk = Chunk(self.job, index, load_arrays(path))
        discard(path)
        writer.chunk(chunk)
        return chunk

    def _wait_for_chunk(self, writer: Writer, index: int) -> Path:
        path = chunk_path(self.bake.job_folder, index)
        if self.preview and not path.exists():  # It is fed only as the playhead moves on.
            writer.flush_manifest()
        while not path.exists():
            writer.check()
            if wait(self.stop, 0.002):
                raise _Stopped
        return path

    def solve_whole(self) -> None:
        # There are no checkpoints: the motion graph, once built, is all that is worth keeping.
        bake, manifest = self.bake, self.manifest
        last_phase, announced_at = "", 0.0

        def progress(phase: str, share: float) -> None:
            nonlocal last_phase, announced_at
            if self.stop.is_set():
                raise _Stopped
            if phase != last_phase or time.monotonic() - announced_at > _MANIFEST_SECONDS:
                bake.announce(phase, share)
                self.after_step()
                last_phase, announced_at = phase, time.monotonic()

        if manifest.complete and bake.has_statics(manifest):
            return
        with suppress(_Stopped):
            action = load_kind(self.job.kind).solve(self.job, bake.precomputed, progress)
            bake.write_action(manifest, action)
            bake.save_manifest(manifest)


def _outputs(solver: Solver, frame: int) -> Outputs:
    try:
        return solver.outputs()
    except ProcAnimError as error:
        raise ProcAnimError(f"at frame {frame} {error}") from None


def _restore(bake: Bake, solver: Solver, before: int) -> int | None:
    """Load the checkpoint if it is sound and early enough, and return its frame."""
    try:
        state = load_arrays(bake.checkpoint)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None  # Starting over gives the same frames; it only takes longer.
    frame = int(state.pop("frame"))
    has_lead_in = set(state.pop(LEAD_IN, ())) <= {path.name for path in bake.lead_in_files()}
    if frame >= before or not has_lead_in:
        return None
    solver.restore(state)
    return frame
