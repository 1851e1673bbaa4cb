"""A gas's domain: the box that its grid fills. No Numba here.

Solvers work in the domain's space: metres along its own axes, from the grid's lowest corner.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.errors import InputError
from ...base.job import Chunk, Job
from ..colliders.settings import MATRICES
from .settings import openings

#: Static, (4, 4): to the world from a cube that spans -1 to 1 on each axis.
MATRIX = "domain.matrix"
_MIN_CELLS = 2


@dataclass(frozen=True)
class Domain:
    """A box of cubic cells, placed in the world: the artist's whole box, or a window of it."""

    shape: tuple[int, int, int]  # Cells along its X, Y and Z.
    cell: float  # Their side, in metres.
    to_world: np.ndarray  # (4, 4), a rotation and a translation.
    open: np.ndarray  # (3, 2) bool: the low and the high side of each axis.
    first: tuple[int, int, int] = (0, 0, 0)  # The index of its first cell in the whole box.
    parent: Domain | None = None  # The whole box, if this is a window.

    @staticmethod
    def of(job: Job) -> Domain:
        """Fit the grid to a job's box. Raises InputError for a box that can hold no grid."""
        matrix, resolution = job.static[MATRIX], job.settings["resolution"]
        if not np.isfinite(matrix).all():
            raise InputError("its domain is not at a finite place. Check its keys and constraints.")
        sizes = 2 * np.linalg.norm(matrix[:3, :3], axis=0)
        thinnest = "XYZ"[sizes.argmin()]
        if sizes.min() <= max(1e-4 * sizes.max(), 1e-6):
            raise InputError(
                f"its domain is flat along {thinnest}. Give the object a box for a mesh, "
                "and a scale above zero on every axis."
            )
        cell = float(sizes.max() / resolution)
        x, y, z = (int(count) for count in np.rint(sizes / cell))
        if min(x, y, z) < _MIN_CELLS:
            enough = math.ceil(_MIN_CELLS * sizes.max() / sizes.min())
            raise InputError(
                f"its domain is too flat: under {_MIN_CELLS} cells along {thinnest}. "
                f"Thicken it, or raise resolution to {enough:,}."
            )
        # A mirrored box is the same box. Under a sheared parent, this is the nearest true one.
        axes = matrix[:3, :3] / sizes
        axes[:, 0] *= math.copysign(1, np.linalg.det(axes))
        left, _, right = np.linalg.svd(axes)
        to_world = np.eye(4)
        to_world[:3, :3] = left @ right
        # Whole cells seldom fit exactly. The floor is kept, since that is where it would show.
        to_world[:3, 3] = matrix[:3, 3] - to_world[:3, :3] @ [x * cell, y * cell, sizes[2]] / 2
        return Domain((x, y, z), cell, to_world, np.array(openings(job.settings)))

    @property
    def whole(self) -> Domain:
        """The artist's box, which stays the same through a bake."""
        return self.parent or self

    @cached_property
    def from_world(self) -> np.ndarray:
        return np.linalg.inv(self.to_world)

    @property
    def corner(self) -> np.ndarray:
        """Its origin in the whole box's space. Add it to positions that pick a lasting pattern."""
        return np.array(self.first) * self.cell

    def window(self, low: np.ndarray, high: np.ndarray) -> Domain:
        """Return the whole box's cells from `low` up to `high`. Sides inside the box are open."""
        whole = self.whole
        to_world = whole.to_world.copy()
        to_world[:3, 3] += to_world[:3, :3] @ low * self.cell
        inner = np.stack([low > 0, high < whole.shape], axis=1)
        (i, j, k), (x, y, z) = low.tolist(), (high - low).tolist()
        return Domain((x, y, z), self.cell, to_world, whole.open | inner, (i, j, k), whole)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> np.ndarray:
        return np.array(self.shape) * self.cell

    def direction(self, vector: np.ndarray | tuple[float, ...]) -> np.ndarray:
        """Return a world-space vector along the domain's axes."""
        return np.asarray(vector, float) @ self.to_world[:3, :3]

    def matrices(self, in_world: np.ndarray) -> np.ndarray:
        """Turn local-to-world matrices (..., 4, 4) into local-to-domain ones."""
        return self.from_world @ in_world

    def localised(self, inputs: Chunk) -> Chunk:
        """Return the chunk with its colliders in the domain's space."""
        if MATRICES not in inputs.arrays:
            return inputs
        advected = {MATRICES: self.matrices(inputs.arrays[MATRICES])}
        return Chunk(inputs.job, inputs.index, inputs.arrays | advected)

    def voxels_to_world(self, size: np.ndarray | float) -> np.ndarray:
        """Return the matrix from indices to world centres, for voxels of `size` that fill it."""
        x, y, z = size.tolist() if isinstance(size, np.ndarray) else (size, size, size)
        matrix = (x, 0, 0, x / 2), (0, y, 0, y / 2), (0, 0, z, z / 2), (0, 0, 0, 1)
        return self.to_world @ np.array(matrix, float)
