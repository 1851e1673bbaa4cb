"""The one bake loop: feeds a solver its chunks, and writes its frames and checkpoints.

Each member of a job has a bake of its own. The first one's folder also holds the job and the
checkpoint.
"""

from __future__ import annotations

import os
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, TypeAlias

import numpy as np

from ..base.errors import ProcAnimError
from ..base.files import InUse, discard, load_arrays, save_arrays
from ..base.job import CHUNK_FRAMES, Arrays, Chunk, Job, chunk_path
from ..base.stopwatch import Stopwatch
from ..base.waiting import wait
from ..cache.bake_folder import Bake
from ..cache.manifest import Manifest
from ..cache.outputs import Outputs
from ..solvers import group
from ..solvers.kind import Solver, load_kind
from ..solvers.result_types import FrameSequence
from .preview_requests import snapshot

_CHECKPOINT_SECONDS = float(os.environ.get("PROCANIM_CHECKPOINT_SECONDS", "10"))
_MANIFEST_SECONDS, _PREVIEW_MANIFEST_SECONDS = 0.05, 0.02
#: How long the manifest is left alone after another program would not let go of it.
_HELD_SECONDS = 30.0
#: In a loop's checkpoint: the names of the files without which it cannot be gone on from.
_LEAD_IN = "lead_in_files"

_Members: TypeAlias = list[tuple[Bake, Manifest]]


class _Stopped(Exception):
    pass


class _Writer:
    """Writes files on a second thread, one item behind the solver, so memory stays bounded."""

    def __init__(
        self, result: FrameSequence, members: _Members, interval: float, watch: Stopwatch
    ) -> None:
        self._result, self._watch = result, watch
        self._members, self._interval = members, interval
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        self._saved_at = 0.0

    def _submit(self, function: Callable[..., None], *args: Any) -> None:
        if self._last:
            self._last.result()
        self._last = self._thread.submit(self._timed, function, *args)

    def check(self) -> None:
        """Raise what the last write failed with, if it has ended."""
        if self._last and self._last.done():
            self._last.result()

    def _timed(self, function: Callable[..., None], *args: Any) -> None:
        with self._watch("writing"):
            function(*args)

    def frame(self, frame: int, outputs: Outputs) -> None:
        self._submit(self._write_frame, frame, outputs)

    def statics(self, outputs: Arrays) -> None:
        self._submit(self._write_statics, outputs)

    def _write_statics(self, outputs: Arrays) -> None:
        shares = group.split(outputs, len(self._members))
        for (bake, manifest), own in zip(self._members, shares, strict=True):
            bake.write_statics(manifest, own)

    def chunk(self, chunk: Chunk) -> None:
        """Record a chunk's hash in the manifest, unless an earlier run has."""
        lacking = [made for _, made in self._members if len(made.chunk_hashes) == chunk.index]
        digest = chunk.digest() if lacking else ""
        for manifest in lacking:
            manifest.chunk_hashes.append(digest)

    def checkpoint(self, frame: int, state: Arrays) -> None:
        self._submit(self._write_checkpoint, state | {"frame": np.array(frame)})

    def _write_checkpoint(self, state: Arrays) -> None:
        with suppress(InUse):  # The one before it is still sound.
            # After the manifest, which must know every chunk that went into the state.
            self._save_manifests()
            bake = self._members[0][0]
            if names := [path.name for path in bake.lead_in_files()]:
                state = state | {_LEAD_IN: np.array(names)}
            save_arrays(bake.checkpoint, state)

    def state(self, path: Path, frame: int, state: Arrays) -> None:
        self._submit(save_arrays, path, state | {"frame": np.array(frame)})

    def _write_frame(self, frame: int, outputs: Outputs) -> None:
        shares = group.split(outputs, len(self._members))
        for (bake, manifest), own in zip(self._members, shares, strict=True):
            if len(self._members) == 1 or not bake.has_frame(manifest, frame):
                self._result.write_frame(bake, manifest, frame, own)
        for _, manifest in self._members:
            manifest.finished = max(manifest.finished, frame - manifest.frame_start + 1)
        if time.monotonic() - self._saved_at > self._interval:
            try:
                self._save_manifests()
            except InUse:  # It only shows progress, until `close`.
                self._saved_at = time.monotonic() + _HELD_SECONDS

    def _save_manifests(self) -> None:
        # The first one last: a frame that it counts is then there for every member.
        for bake, manifest in reversed(self._members):
            bake.save_manifest(manifest)
        self._saved_at = time.monotonic()

    def flush_manifest(self) -> None:
        """Record the frames so far in the manifest, without waiting for the next frame."""
        self._submit(self._save_manifests)

    def close(self) -> None:
        self._thread.shutdown()
        for bake, manifest in reversed(self._members):
            try:
                bake.save_manifest(manifest)
            except InUse:
                stored = bake.manifest()  # Either of its two files will do.
                if stored is None or stored.finished != manifest.finished:
                    raise
        if self._last:
            self._last.result()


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
        writer = _Writer(result, members, interval, watch)
        try:
            with suppress(_Stopped):
                self._fill(missing, result, writer, watch)
        finally:
            writer.close()
        watch.save(bake.job_folder)
        if not missing:
            for path in (bake.checkpoint, *bake.lead_in_files()):
                discard(path)

    def _fill(
        self, missing: set[int], result: FrameSequence, writer: _Writer, watch: Stopwatch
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

    def _next_chunk(self, writer: _Writer, index: int, after: int = -1) -> Chunk:
        """Wait for a chunk, load it and delete its file."""
        # Sampling waits while chunks lie unread, so those before a checkpoint must go too.
        for skipped in range(index if self.preview else after + 1, index):
            discard(self._wait_for_chunk(writer, skipped))
        path = self._wait_for_chunk(writer, index)
        chunk = Chunk(self.job, index, load_arrays(path))
        discard(path)
        writer.chunk(chunk)
        return chunk

    def _wait_for_chunk(self, writer: _Writer, index: int) -> Path:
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
    has_lead_in = set(state.pop(_LEAD_IN, ())) <= {path.name for path in bake.lead_in_files()}
    if frame >= before or not has_lead_in:
        return None
    solver.restore(state)
    return frame
