"""Finds the frames in which a collider or a member's animation jumps.

Each is watched through a *track*: a fixed number of its points. Member i has the tracks 2 i, for
its pins, and 2 i + 1, for its whole mesh. Those of the colliders follow.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....base.job import CHUNK_FRAMES, SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ....geometry.arrays import spread
from ....physics.colliders import settings as colliders
from ... import group
from ..member import Member
from ..settings import MATRIX, VERTICES

_POINTS = 125
_BOX = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 3), axis=-1).reshape(_POINTS, 3)
#: A jump between two samples, as on a constant key, is this many times the unevenness of the motion
#: round it, and at least this fraction of the track's radius.
_SHARP_RATIO, _SHARP_SIZE = 6, 0.15
#: A jump that takes a whole frame, as in baked keys, is this many times as fast as the motion just
#: before and after it, at least this fraction of the radius, and at least this many m/s.
_SPREAD_RATIO, _SPREAD_SIZE, _SPREAD_SPEED = 5, 0.3, 3.0
_OTHERS = np.array([np.delete(np.arange(SAMPLES_PER_FRAME + 1), i + 1) for i in range(4)])


class Cut(NamedTuple):
    """A frame in which some of t tracks jump. Points are (t, k, 3), in metres in the world."""

    frame: int
    start: np.ndarray
    end: np.ndarray
    strides: np.ndarray  # How far the points would have moved in the frame with no jump.
    jumps: np.ndarray  # (t,) bool.


def rms(vectors: np.ndarray) -> np.ndarray:
    """Return the root mean square length of vectors (..., k, 3)."""
    return np.sqrt(np.einsum("...ka,...ka->...", vectors, vectors) / vectors.shape[-2])


def radii(points: np.ndarray) -> np.ndarray:
    return rms(points - points.mean(axis=-2, keepdims=True))


class Cuts:
    """Watches a group's animation. Its one piece of state is how that moved last."""

    def __init__(self, job: Job, members: list[Member]) -> None:
        self._job, self._members = job, members
        self._collider_shapes = job.static.get(colliders.KINDS, np.zeros((0, 1)))[:, 0]
        self._shape = (2 * len(members) + len(self._collider_shapes), _POINTS, 3)
        #: How far the tracks moved between the last two samples.
        self._last_move = np.zeros(self._shape)
        #: What `_tracks` were made from; they are None if nothing moves in that chunk.
        self._sources: list[object] = []
        self._tracks: np.ndarray | None = None

    def frames(self, frame: int, inputs: Chunk) -> Iterator[Chunk]:
        """Yield the inputs with which to solve `frame`: those given, unless it holds a cut.

        A cut moves the members first, and may have the frame solved several times over.
        """
        cut = self._find(frame, inputs)
        if cut is None:
            yield inputs
            return
        from .carrying import carry

        strides = yield from carry(cut, inputs, self._members)
        self._last_move[cut.jumps] = strides[cut.jumps] / SAMPLES_PER_FRAME

    def _find(self, frame: int, inputs: Chunk) -> Cut | None:
        tracks = self._tracks_of(inputs)
        if tracks is None:
            self._last_move[:] = 0
            return None
        row = first_row(inputs, frame)
        last = row + SAMPLES_PER_FRAME
        start, end, moves = tracks[row], tracks[last], np.diff(tracks[row : last + 1], axis=0)
        after = tracks[min(last + 1, len(tracks) - 1)] - end
        before = after if frame == self._job.first_frame else self._last_move
        self._last_move = moves[-1].copy()

        sizes, speeds = radii(start), rms(moves)
        sizes[: 2 * len(self._members) : 2] = sizes[1 : 2 * len(self._members) : 2]
        strides, whole = before * SAMPLES_PER_FRAME, rms(end - start)
        around = np.maximum(rms(before), rms(after)) * SAMPLES_PER_FRAME
        least = np.maximum(_SPREAD_SIZE * sizes, _SPREAD_SPEED / self._job.fps)
        jumps = whole > np.maximum(_SPREAD_RATIO * around, least)
        if last == len(tracks) - 1:
            # What follows is unknown here, but a move that is still gathering speed will go on.
            jumps &= speeds[-1] < 1.2 * whole / SAMPLES_PER_FRAME

        series = np.concatenate([before[None], moves])
        for i in np.flatnonzero(speeds.max(axis=0) > _SHARP_SIZE * sizes):
            fastest = speeds[:, i].argmax()
            others = series[_OTHERS[fastest], i]
            usual = np.median(others, axis=0)
            excess, unevenness = rms(moves[fastest, i] - usual), rms(others - usual).max()
            if excess > max(_SHARP_RATIO * unevenness, _SHARP_SIZE * sizes[i], rms(usual)):
                jumps[i], strides[i] = True, usual * SAMPLES_PER_FRAME
        # A lone pin stays where it is as its object turns about it.
        jumps[: 2 * len(self._members) : 2] |= jumps[1 : 2 * len(self._members) : 2]
        return Cut(frame, start, end, strides, jumps) if jumps.any() else None

    def _tracks_of(self, inputs: Chunk) -> np.ndarray | None:
        """Return the tracks at a chunk's samples, as (s, t, k, 3), or None if all are still."""
        sources = [inputs, *(member.body for member in self._members)]
        if list(map(id, sources)) != list(map(id, self._sources)):
            self._sources, movers = sources, list(self._movers(inputs))
            self._tracks = None
            if any(local.ndim == 3 or (rows != rows[0]).any() for rows, local in movers):
                self._tracks = np.stack([transformed(*mover) for mover in movers], axis=1)
        return self._tracks

    def _movers(self, inputs: Chunk) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each track's matrices, and its points in its own space: (k, 3) or (s, k, 3)."""
        views = group.member_chunks(inputs, [member.job for member in self._members])
        for member, view in zip(self._members, views, strict=True):
            body, vertices = member.body, view.arrays.get(VERTICES, view.job.static[VERTICES])
            everything, held = body.mesh.vertex_of_point, body.held
            for chosen in (everything[held] if len(held) else everything, everything):
                yield view.arrays[MATRIX], vertices[..., chosen[spread(_POINTS, len(chosen))], :]
        for i, shape in enumerate(self._collider_shapes):
            local, name = _BOX * (1, 1, shape != colliders.PLANE), colliders.vertices(i)
            if shape == colliders.MESH:
                vertices = inputs.arrays.get(name, self._job.static[name])
                local = vertices[..., spread(_POINTS, vertices.shape[-2]), :]
            yield inputs.arrays[colliders.MATRICES][:, i], local

    def state(self) -> Arrays:
        return {"last_move": self._last_move.copy()}

    def restore(self, state: Arrays) -> None:
        self._last_move = state["last_move"].copy()


def first_row(inputs: Chunk, frame: int) -> int:
    """Return the row of a chunk's arrays at which a frame begins."""
    return (frame - inputs.job.first_frame - inputs.index * CHUNK_FRAMES) * SAMPLES_PER_FRAME


def transformed(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return points (..., k, 3) under matrices (..., 4, 4)."""
    return points @ matrices[..., :3, :3].swapaxes(-1, -2) + matrices[..., None, :3, 3]
