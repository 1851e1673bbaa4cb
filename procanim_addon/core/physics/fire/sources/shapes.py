"""The shapes of sources: each tells what it sweeps between two times."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from ....base.job import CHUNK_FRAMES, SAMPLES_PER_FRAME, Chunk, Job
from ....geometry import solids
from ...gas.domain import Domain
from . import interior, layout, sizes
from .boxes import CUBE, box_corners, placed
from .layout import EDGES, VERTICES, VOLUME, named
from .scatter import Sweep, balls, measures


class Body(NamedTuple):
    """A sweep whose shares count sources of one size: 1 in all for a mesh, and 1 a particle."""

    sweep: Sweep
    size: float  # That size, in m.
    area: float  # The surface for a share of 1, in m².
    is_sheet: bool = False  # Whether it has no inside.
    is_mirrored: bool = False  # Whether its triangles face the wrong way.


class Shape(Protocol):
    def corners(self, inputs: Chunk, start: float, end: float, radius: float) -> np.ndarray:
        """Return world points (n, 3) round all that it sweeps between two frames."""

    def times(self, inputs: Chunk, start: float, end: float, cell: float) -> list[float]:
        """Return frames from `start` to `end`, between which it moves in straight lines."""

    def body(
        self, inputs: Chunk, start: float, end: float, domain: Domain, radius: float
    ) -> Body | None:
        """Return what it sweeps between two of those, if anything."""

    def inside(self, body: Body, cell: float, random: np.random.Generator) -> Sweep:
        """Return a sweep through the volume of the last body."""


def split(start: float, end: float, per_frame: int = SAMPLES_PER_FRAME) -> list[float]:
    """Return two frames, and between them those at which the inputs were sampled."""
    first, last = math.floor(start * per_frame + 1e-6), math.ceil(end * per_frame - 1e-6)
    return [start, *(sample / per_frame for sample in range(first + 1, last)), end]


class Ball:
    """The sphere of an empty."""

    def __init__(self, index: int) -> None:
        self._index = index

    def _matrix(self, inputs: Chunk, frame: float) -> np.ndarray:
        return inputs.at(layout.MATRICES, frame)[self._index]

    def corners(self, inputs: Chunk, start: float, end: float, radius: float) -> np.ndarray:
        return np.vstack([placed(self._matrix(inputs, t), CUBE) for t in split(start, end)])

    def times(self, inputs: Chunk, start: float, end: float, cell: float) -> list[float]:
        path = self.corners(inputs, start, end, 0).reshape(-1, 8, 3)
        return split(start, end) if np.ptp(path, axis=0).max() > cell / 2 else [start, end]

    def body(
        self, inputs: Chunk, start: float, end: float, domain: Domain, radius: float
    ) -> Body | None:
        early, late = (domain.matrices(self._matrix(inputs, t)) for t in (start, end))
        size = (sizes.ball_size(early) + sizes.ball_size(late)) / 2
        sweep = balls(early[None, :3, 3], late[None, :3, 3], 1, np.ones(1))
        sweep = sweep._replace(ball=early[:3, :3], rest=np.zeros((1, 3)))
        return Body(sweep, size, math.pi * size**2) if size else None

    def inside(self, body: Body, cell: float, random: np.random.Generator) -> Sweep:
        return body.sweep


class _Pose(NamedTuple):
    """A mesh in its own space at two times."""

    early: np.ndarray
    late: np.ndarray
    elements: np.ndarray
    weights: np.ndarray | None
    #: Equal for poses with equal elements. None for those of the job's first frame.
    topology: tuple[int, int] | None
    rest: np.ndarray  # The vertices as they first were with those elements.


class Mesh(Ball):
    """The surface, volume, edges or vertices of a mesh, which may deform or be remade."""

    def __init__(self, job: Job, index: int) -> None:
        super().__init__(index)
        self._job, self._shape = job, int(job.static[layout.KINDS][index, 0])
        self._positions, self._weights, self._elements, self._counts = (
            named(index, name)
            for name in (layout.POSITIONS, layout.WEIGHTS, layout.ELEMENTS, layout.COUNTS)
        )
        scales = np.linalg.norm(job.static[layout.MATRICES][index, :3, :3], axis=0)
        self._scales = np.where(scales > 0, scales, 1)  # It may grow from nothing.
        first = job.static[self._positions]
        self._box = box_corners(first) if len(first) else first
        self._mended: tuple[tuple[int, int] | None, solids.Solid] | None = None
        #: The last body of a mesh that does not deform, and what it was made from.
        self._last: tuple[bytes, Body | None] | None = None
        #: The last chunk's samples of the matrices, and whether its own stays the same in them.
        self._parked: tuple[np.ndarray | None, bool] = None, False

    def _pose(self, inputs: Chunk, start: float, end: float) -> _Pose:
        static, arrays = self._job.static, inputs.arrays
        weights = static.get(self._weights)
        if self._counts not in arrays:
            first = static[self._positions]
            early = late = first
            if self._positions in arrays:
                early, late = (inputs.at(self._positions, t)[: len(first)] for t in (start, end))
            if self._weights in arrays:
                weights = inputs.at(self._weights, (start + end) / 2)[: len(first)]
            return _Pose(early, late, static[self._elements], weights, None, first)
        begins = self._job.first_frame + inputs.index * CHUNK_FRAMES
        low, high = ((t - begins) * SAMPLES_PER_FRAME for t in (start, end))
        row = min(round((low + high) / 2), len(arrays[self._counts]) - 1)
        vertices, elements, number = arrays[self._counts][row].tolist()
        early = late = arrays[self._positions][row]
        if (arrays[self._counts][math.floor(low) : math.ceil(high) + 1, 2] == number).all():
            early, late = (inputs.at(self._positions, t) for t in (start, end))
        if weights is not None:
            weights = arrays[self._weights][row, :vertices]
        rows = arrays[self._elements][row, :elements]
        rest = arrays[self._positions][np.argmax(arrays[self._counts][:, 2] == number), :vertices]
        return _Pose(early[:vertices], late[:vertices], rows, weights, (inputs.index, number), rest)

    def corners(self, inputs: Chunk, start: float, end: float, radius: float) -> np.ndarray:
        found = [np.zeros((0, 3))]
        for frame in [start] if self._is_still(inputs) else split(start, end):
            box = self._box
            if self._positions in inputs.arrays:
                points = self._pose(inputs, frame, frame).early
                box = box_corners(points) if len(points) else points
            found.append(placed(self._matrix(inputs, frame), box))
        points = np.vstack(found)
        return (points[:, None] + CUBE * radius).reshape(-1, 3) if self._shape >= EDGES else points

    def _is_still(self, inputs: Chunk) -> bool:
        if (samples := inputs.arrays[layout.MATRICES]) is not self._parked[0]:
            self._parked = samples, bool((samples[:, self._index] == samples[0, self._index]).all())
        return self._parked[1] and self._positions not in inputs.arrays

    def times(self, inputs: Chunk, start: float, end: float, cell: float) -> list[float]:
        if self._is_still(inputs):
            return [start, end]
        times = split(start, end)
        if self._counts in inputs.arrays:
            return times
        path = np.array([placed(self._matrix(inputs, t), self._box) for t in times])
        travel = np.ptp(path, axis=0).max(initial=0)
        if self._positions in inputs.arrays:
            pose = self._pose(inputs, start, end)
            scale = np.abs(self._matrix(inputs, start)[:3, :3]).max()
            travel += np.abs(pose.late - pose.early).max(initial=0) * scale
        return times if travel > cell / 2 else [start, end]

    def body(
        self, inputs: Chunk, start: float, end: float, domain: Domain, radius: float
    ) -> Body | None:
        early, late = (domain.matrices(self._matrix(inputs, t)) for t in (start, end))
        if self._positions in inputs.arrays or self._weights in inputs.arrays:
            return self._body(self._pose(inputs, start, end), early, late, radius)
        key = np.array([*early.flat, *late.flat, radius]).tobytes()
        if not self._last or self._last[0] != key:
            self._last = key, self._body(self._pose(inputs, start, end), early, late, radius)
        return self._last[1]

    def _solid(self, pose: _Pose) -> solids.Solid:
        if not self._mended or self._mended[0] != pose.topology:
            self._mended = pose.topology, solids.mend(pose.rest, pose.elements)
        return self._mended[1]

    def _body(self, pose: _Pose, early: np.ndarray, late: np.ndarray, radius: float) -> Body | None:
        if not len(pose.elements):
            return None
        ends = placed(early, pose.early), placed(late, pose.late)
        shares = measures((ends[0] + ends[1]) / 2, pose.elements)
        if not (total := float(shares.sum())):
            return None
        rest = pose.rest * self._scales
        ball = np.eye(3) * (radius if self._shape >= EDGES else 0)
        sweep = Sweep(*ends, pose.elements, shares / total, ball, rest, pose.weights)
        if self._shape == VERTICES:
            return Body(sweep._replace(shares=shares), 2 * radius, 4 * math.pi * radius**2)
        if self._shape == EDGES:
            area = 2 * math.pi * radius * total
            return Body(sweep, sizes.mesh_size(area, pose.early, early, radius), area)
        sheets = float(shares[~self._solid(pose).solid].sum())
        size = sizes.mesh_size(total + sheets, pose.early, early)
        return Body(sweep, size, total, sheets > total / 2, bool(np.linalg.det(early) < 0))

    def inside(self, body: Body, cell: float, random: np.random.Generator) -> Sweep:
        if self._shape > VOLUME or not self._mended:
            return body.sweep
        solid = self._mended[1]
        closed = np.vstack([solid.triangles[solid.solid], solid.caps])
        return interior.filled(body.sweep, closed, cell, random)
