"""The seats on one shape, and how they carry over when its topology changes."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...geometry.arrays import spread
from . import spreading
from .layout import SEAT
from .matching import match
from .shapes import Shape

#: Seen from above, an upright face counts for this share of its area, so that it gives a line.
_UPRIGHT = 1e-3
#: Seats stay on a new mesh while its size is within this share of the one that they were spread on,
_SIZE_TOLERANCE = 0.15
#: and at most this share of it is bare: further from the first seats than so many of their gaps.
_BARE, _GAPS, _PROBES = 0.01, 1.3, 512
_ALL = slice(None)


class Seating:
    """Places seats on a shape as it stands at the start of a frame. With `in_plan`, from above."""

    def __init__(self, shape: Shape, seed: int, in_plan: bool) -> None:
        self.shape, self._seed, self._in_plan = shape, seed, in_plan
        self.seats = np.zeros(0, SEAT)
        #: The elements that the seats are on, and their vertices as they were last posed.
        self._elements, self._vertices = shape.elements, np.zeros((0, 3), np.float32)
        #: As they were spread: their number, the shape's area or length, and its vertices' scatter.
        self._spread = np.zeros(3)

    @property
    def spacing(self) -> float:
        """The usual distance between seats, at the shape's present scale."""
        _, size, scatter = self._spread
        return self._gap(size, len(self.seats)) * _scatter(self._vertices) / max(scatter, 1e-30)

    def points(self, which: np.ndarray | slice = _ALL) -> np.ndarray:
        """Return where seats were last posed, (n, 3)."""
        return spreading.points_of(self.seats[which], self._vertices)

    def pose(self, fraction: float) -> np.ndarray:
        """Return `Shape.pose`."""
        pose = self.shape.pose(fraction)
        self._vertices = pose[:, :3]
        return pose

    def _gap(self, size: float, count: int) -> float:
        return (size / max(count, 1)) ** (1 if spreading.is_wire(self._elements) else 0.5)

    def _measured(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices between which distances count, and the size of each element."""
        vertices, elements = self._vertices, self._elements
        sizes = spreading.sizes_of(vertices, elements)
        if not sizes.any():  # Scaled to nothing for now.
            vertices = self.shape.unplaced()
            return vertices, spreading.sizes_of(vertices, elements)
        if self._in_plan:
            vertices = vertices * np.array([1, 1, 0], np.float32)
            sizes = spreading.sizes_of(vertices, elements) + _UPRIGHT * sizes
        return vertices, sizes

    def _new_seats(self, taken: np.ndarray, count: int) -> np.ndarray:
        """Return the seats that follow `taken`, or none if the shape has no size."""
        vertices, sizes = self._measured()
        if not sizes.any():
            return taken[:0]
        if not len(taken):
            self._spread = np.array([count, sizes.sum(), _scatter(vertices)])
        if spreading.is_wire(self._elements):
            numbers = np.arange(len(taken), count)
            return spreading.along_edges(self._elements, sizes, numbers, int(self._spread[0]))
        return spreading.over_triangles(vertices, self._elements, sizes, taken, count, self._seed)

    def _matched(self, seats: np.ndarray, partners: np.ndarray) -> np.ndarray:
        if not len(seats) or len(seats) != len(partners):
            return seats
        return seats[match(partners, spreading.points_of(seats, self._vertices), smooth=True)]

    def extend(self, count: int, previous: Seating | None) -> None:
        """Add seats up to `count`, each near those that its neighbours on `previous` have."""
        done = len(self.seats)
        partners = previous.points(slice(done, None)) if previous else np.zeros((0, 3))
        added = self._matched(self._new_seats(self.seats, count), partners)
        self.seats = np.concatenate([self.seats, added])

    def follow(self) -> bool:
        """Take the shape as just prepared. Return whether the seats had to be spread anew."""
        old, new = self._elements, self.shape.elements
        is_alike = not len(self.seats) or old is new or np.array_equal(old, new)
        was, self._elements = None if is_alike else self.points(), new
        self.pose(0)
        if was is None or self._slide(was):
            return False
        self.seats = self._matched(self._new_seats(self.seats[:0], len(was)), was)
        return True

    def _slide(self, was: np.ndarray) -> bool:
        """Move the seats to the nearest points of the new mesh, if that leaves them even."""
        from ...geometry.nearest import Nearest  # Only here, as it has kernels to compile.

        vertices, sizes = self._measured()
        size, elements = sizes.sum(), self._elements
        if spreading.is_wire(elements) or not abs(size / self._spread[1] - 1) < _SIZE_TOLERANCE:
            return False
        found = Nearest(self._vertices, elements).find(was)
        seats = np.zeros(len(was), SEAT)
        seats["corners"], seats["weights"] = found.triangles, found.weights[:, 1:]
        some = spreading.points_of(seats[: 4 * _PROBES], vertices)
        chosen = np.searchsorted(np.cumsum(sizes), spread(_PROBES, 2**30) * (size / 2**30), "right")
        probes = vertices[elements[chosen]].mean(axis=1)
        squares = sum((probes[:, None, axis] - some[:, axis]) ** 2 for axis in range(3))
        if np.mean(np.min(squares, axis=1) > (_GAPS * self._gap(size, len(some))) ** 2) > _BARE:
            return False
        self.seats = seats
        return True

    def state(self) -> Arrays:
        state = {"seats": self.seats, "elements": self._elements, "vertices": self._vertices}
        return {name: array.copy() for name, array in (state | {"spread": self._spread}).items()}

    def restore(self, state: Arrays) -> None:
        self.seats, self._elements = state["seats"].copy(), state["elements"].copy()
        self._vertices, self._spread = state["vertices"].copy(), state["spread"].copy()


def _scatter(vertices: np.ndarray) -> float:
    """Return a measure of a mesh's size that turning does not change."""
    return float(np.sqrt(vertices.var(axis=0, dtype=float).sum())) if len(vertices) else 0.0
