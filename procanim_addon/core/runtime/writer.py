"""Writes a bake's files behind the solver: several frames at once, and counted only in order.

A write has two parts. Its files can be made beside any others. What it changes in the manifest
waits for every earlier write, and is never done if one of those failed.
"""

from __future__ import annotations

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..base.files import InUse, save_arrays
from ..base.job import Arrays, Chunk
from ..base.stopwatch import Stopwatch
from ..cache.bake_folder import Bake
from ..cache.manifest import Manifest
from ..cache.outputs import Outputs
from ..compute import pool
from ..solvers import group
from ..solvers.result_types import FrameSequence

#: In a loop's checkpoint: the names of the files without which it cannot be gone on from.
LEAD_IN = "lead_in_files"
#: How long the manifest is left alone after another program would not let go of it.
_HELD_SECONDS = 30.0
_MOST_WRITERS = 16
#: While writes take longer than this, fewer are begun. The disk is then the limit, and Cancel's
#: checkpoint, which comes after them all, has only `child_side.GRACE_SECONDS`.
_SLOW_SECONDS = 0.2

Members: TypeAlias = list[tuple[Bake, Manifest]]
_Part: TypeAlias = Callable[[], None]


def most_writers(threads: int) -> int:
    """Return how many writes may be under way. Half of the threads are left to the solver."""
    return max(min(threads // 2, _MOST_WRITERS), 1)


def _nothing() -> None:
    pass


def _size(value: object) -> int:
    """Return the bytes of all the arrays in outputs or a state."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        value = list(value.values())
    return sum(map(_size, value)) if isinstance(value, list | tuple) else 0


class _Queue:
    """Runs writes on threads. Together they hold at most `room` bytes, unless there is only one."""

    def __init__(self, room: int, watch: Stopwatch) -> None:
        self._room, self._watch = room, watch
        self._threads = ThreadPoolExecutor(most_writers(pool.THREADS))
        #: Each write under way and its bytes, the oldest first.
        self._writes: deque[tuple[Future[float], int]] = deque()
        self._allowed = 1

    def add(self, size: int, files: _Part, in_order: _Part, undo: _Part = _nothing) -> None:
        """Begin a write once there is room. `undo` follows `files` if an earlier write failed."""
        self.check()
        while self._writes and (
            len(self._writes) >= self._allowed
            or size + sum(held for _, held in self._writes) > self._room
        ):
            self._end_oldest()
        earlier = self._writes[-1][0] if self._writes else None
        parts = [files, in_order, undo]
        self._writes.append((self._threads.submit(self._write, parts, earlier), size))

    def _write(self, parts: list[_Part], earlier: Future[float] | None) -> float:
        """Do a write, and return how long it took."""
        began, (files, in_order, undo) = time.monotonic(), parts
        parts.clear()  # So that its arrays are free by the time that it counts as done.
        try:
            with self._watch("writing"):
                files()
        finally:
            if earlier and (failure := earlier.exception()):
                undo()
                raise failure
        with self._watch("writing"):
            in_order()
        return time.monotonic() - began

    def _end_oldest(self) -> None:
        is_slow = self._writes[0][0].result() > _SLOW_SECONDS
        self._writes.popleft()
        self._allowed = max(self._allowed // 2, 1) if is_slow else self._allowed + 1
        self._allowed = min(self._allowed, most_writers(pool.threads_now()))

    def check(self) -> None:
        """Raise what a write failed with, if any has."""
        while self._writes and self._writes[0][0].done():
            self._end_oldest()

    def wait(self) -> None:
        """Wait for every write, and end the threads."""
        self._threads.shutdown()


class Writer:
    """Writes the bakes of a job's members. Their manifests are saved every `interval` seconds."""

    def __init__(
        self, result: FrameSequence, members: Members, interval: float, room: int, watch: Stopwatch
    ) -> None:
        self._result, self._members, self._interval = result, members, interval
        self._queue, self._saved_at = _Queue(room, watch), 0.0
        self.check = self._queue.check

    def _shares(self, outputs: Outputs) -> list[tuple[Bake, Manifest, Outputs]]:
        shares = group.split(outputs, len(self._members))
        return [(*member, own) for member, own in zip(self._members, shares, strict=True)]

    def frame(self, frame: int, outputs: Outputs) -> None:
        shares = self._shares(outputs)

        def write_files() -> None:
            if len(shares) > 1:
                shares[:] = [each for each in shares if not each[0].has_frame(each[1], frame)]
            for bake, _, own in shares:
                self._result.write_files(bake, frame, own)

        def record() -> None:
            for bake, manifest, own in shares:
                self._result.record_frame(bake, manifest, frame, own)
            self._count(frame)

        def undo() -> None:  # On a full disk, the manifest needs their room.
            for bake, manifest, own in shares:
                if frame >= manifest.frame_start + manifest.finished:
                    bake.discard_frame(frame, own)

        self._queue.add(_size(outputs), write_files, record, undo)

    def _count(self, frame: int) -> None:
        for _, manifest in self._members:
            manifest.finished = max(manifest.finished, frame - manifest.frame_start + 1)
        if time.monotonic() - self._saved_at > self._interval:
            try:
                self._save_manifests()
            except InUse:  # It only shows progress, until `close`.
                self._saved_at = time.monotonic() + _HELD_SECONDS

    def statics(self, outputs: Arrays) -> None:
        self._queue.add(_size(outputs), _nothing, partial(self._write_statics, outputs))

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
        state = state | {"frame": np.array(frame)}
        self._queue.add(_size(state), _nothing, partial(self._write_checkpoint, state))

    def _write_checkpoint(self, state: Arrays) -> None:
        with suppress(InUse):  # The one before it is still sound.
            # After the manifest, which must know every chunk that went into the state.
            self._save_manifests()
            bake = self._members[0][0]
            if names := [path.name for path in bake.lead_in_files()]:
                state = state | {LEAD_IN: np.array(names)}
            save_arrays(bake.checkpoint, state)

    def state(self, path: Path, frame: int, state: Arrays) -> None:
        state = state | {"frame": np.array(frame)}
        self._queue.add(_size(state), _nothing, partial(save_arrays, path, state))

    def _save_manifests(self) -> None:
        # The first one last: a frame that it counts is then there for every member.
        for bake, manifest in reversed(self._members):
            bake.save_manifest(manifest)
        self._saved_at = time.monotonic()

    def flush_manifest(self) -> None:
        """Record the frames so far in the manifest, without waiting for the next frame."""
        self._queue.add(0, _nothing, self._save_manifests)

    def close(self) -> None:
        self._queue.wait()
        for bake, manifest in reversed(self._members):
            try:
                bake.save_manifest(manifest)
            except InUse:
                stored = bake.manifest()  # Either of its two files will do.
                if stored is None or stored.finished != manifest.finished:
                    raise
        self._queue.check()
