"""Hands out places to stand on a goal, the farthest first, so that latecomers find room."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.randomness import uniforms

#: What a cell of the lattice holds.
_NO_PLACE, _FREE, _TAKEN = 0, 1, 2
#: A goal gets this many places for each agent, if it is large enough.
_SPARE = 1.2
#: The random streams of `agents` that shift the places.
_STREAM = 4
#: A newcomer looks along these angles from the way that it came.
_RAYS = np.radians([0, *(side * angle for angle in range(12, 100, 12) for side in (-1, 1))])


class Places:
    """A lattice of places over one goal, each shifted a little so that no rows show.

    `points` (m, 2) cover the goal, `cell` metres apart. The lattice's pitch lies between the two
    `pitches`, and is as wide as `count` agents allow.
    """

    def __init__(
        self, points: np.ndarray, cell: float, count: int, pitches: tuple[float, float], seed: int
    ) -> None:
        self.area = len(points) * cell * cell
        self.pitch = pitch = float(np.clip(math.sqrt(self.area / (_SPARE * count)), *pitches))
        #: A few agents on a wide goal do not walk to its far end.
        self._depth = 1.3 * math.sqrt(count) + 1
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
        shape = np.maximum(np.rint((high - low + cell) / pitch), 1).astype(int)
        self._corner = (low + high - shape * pitch) / 2
        indices = np.indices(shape).reshape(2, -1).T
        shifts = uniforms(seed, np.arange(len(indices), dtype=np.uint32), _STREAM, 2).T - 0.5
        self.points = self._corner + (indices + 0.5) * pitch + shifts * (pitch - pitches[0])
        self.cells = np.zeros(shape, np.uint8)
        if len(points):
            self._keep_on_goal(points, cell)

    def _keep_on_goal(self, points: np.ndarray, cell: float) -> None:
        """Free the places that lie on the goal, and move those just off it onto it."""
        # The points may be coarser than the lattice, so each is offered to all that it covers.
        span = math.ceil(cell / self.pitch)
        offsets = (np.indices((span, span)).reshape(2, -1).T + 0.5) / span - 0.5
        points = (points[:, None] + offsets * cell).reshape(-1, 2)
        indices = np.floor((points - self._corner) / self.pitch).astype(int)
        owners = np.ravel_multi_index(tuple(indices.T), self.cells.shape, mode="clip")
        half = cell / span / 2
        moves = points - self.points[owners]
        moves -= np.clip(moves, -half, half)
        lengths = np.hypot(*moves.T)
        shortest = np.full(len(self.points), np.inf)
        np.minimum.at(shortest, owners, lengths)
        best = (lengths == shortest[owners]) & (lengths < 0.35 * self.pitch)
        self.points[owners[best]] += moves[best]
        self.cells.flat[owners[best]] = _FREE

    @property
    def is_full(self) -> bool:
        return not (self.cells == _FREE).any()

    def claim(self, positions: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
        """Take a place for each of `positions` (n, 2). Return its index, or -1 if none is left.

        It is the farthest in plain view, for one who comes along a direction, or else the nearest.
        """
        claimed, starts = (
            np.empty(len(positions), np.int64),
            (positions - self._corner) / self.pitch,
        )
        angles = np.zeros(len(starts)) if directions is None else np.arctan2(*directions.T[::-1])
        rays = _RAYS[: 0 if directions is None else None]
        free = int(np.count_nonzero(self.cells == _FREE))
        _claim(self.cells, free, starts, angles.astype(float), rays, self._depth, claimed)
        return claimed

    def release(self, claimed: np.ndarray) -> None:
        self.cells.flat[claimed[claimed >= 0]] = _FREE


@bare_helper
def _farthest_free(
    cells: np.ndarray, x: float, y: float, angle: float, depth: float
) -> tuple[int, float]:
    """Return the last free cell on a ray before it is blocked, and how far off that is."""
    found, reached, dx, dy = -1, 0.0, math.cos(angle), math.sin(angle)
    for step in range(int(2 * depth) + 1):
        distance = step / 2
        i, j = math.floor(x + dx * distance), math.floor(y + dy * distance)
        within = 0 <= i < cells.shape[0] and 0 <= j < cells.shape[1]
        state = cells[i, j] if within else _NO_PLACE
        if state == _FREE:
            found, reached = i * cells.shape[1] + j, distance
        elif state == _TAKEN or distance > 1.5:  # It may start just outside the lattice.
            break
    return found, reached


@bare_helper
def _nearest_free(cells: np.ndarray, x: float, y: float) -> int:
    rows, columns = cells.shape
    i0, j0 = min(max(math.floor(x), 0), rows - 1), min(max(math.floor(y), 0), columns - 1)
    found, best = -1, np.inf
    for ring in range(max(rows, columns)):
        if ring - 0.5 > math.sqrt(best):
            break
        for i in range(max(i0 - ring, 0), min(i0 + ring + 1, rows)):
            stride = 1 if abs(i - i0) == ring else 2 * ring
            for j in range(j0 - ring, j0 + ring + 1, stride):
                square = (i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2
                if 0 <= j < columns and cells[i, j] == _FREE and square < best:
                    found, best = i * columns + j, square
    return found


@bare_kernel
def _claim(
    cells: np.ndarray,
    free: int,
    starts: np.ndarray,
    angles: np.ndarray,
    rays: np.ndarray,
    depth: float,
    claimed: np.ndarray,
) -> None:
    claimed[:] = -1
    for item in range(min(len(starts), free)):
        x, y, found, best = starts[item, 0], starts[item, 1], -1, -1.0
        for ray in rays:
            cell, reached = _farthest_free(cells, x, y, angles[item] + ray, depth)
            score = reached * (2 + math.cos(ray))
            if cell >= 0 and score > best:
                found, best = cell, score
        claimed[item] = found = found if found >= 0 else _nearest_free(cells, x, y)
        cells[found // cells.shape[1], found % cells.shape[1]] = _TAKEN
