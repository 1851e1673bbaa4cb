"""Lays the members and the colliders out in one table of points and one forest of BVHs."""

from __future__ import annotations

import numpy as np

from ....compute.jit import aligned, parallel
from ....compute.padding import padded
from ....geometry import broad_phase
from . import creases
from .collider_shapes import ColliderShape
from .inside import CAPPED, Solids
from .shapes import CAPS, EDGES, FACES, TREES, Shape


class Layout:
    """Numbers the shapes, members first. Shape `s` has the trees from `TREES * s` on."""

    def __init__(self, members: list[Shape], colliders: list[ColliderShape]) -> None:
        self.members, self.colliders = members, colliders
        self.shapes = shapes = [*members, *colliders]
        #: Each shape's first row, and the end of the last.
        self.starts = np.cumsum([0, *(padded(len(shape.points)) for shape in shapes)])
        self.cloth_rows = int(self.starts[len(members)])
        self.forest = broad_phase.build(
            [items + self.starts[s] for s, shape in enumerate(shapes) for items in shape.trees]
        )
        self._rows = [
            slice(start, start + len(shape.points))
            for start, shape in zip(self.starts.tolist(), shapes, strict=False)
        ]
        #: What `trees` has returned. Every step asks for the same few.
        self._trees: dict[tuple, np.ndarray] = {}
        #: The substeps of path that the moving trees enclose, or 0 once fitted to anything else.
        self.swept_steps = 0
        #: See `Solids.grades`.
        self.grades = aligned(1, self.forest.indices.shape[1])
        for s, shape in enumerate(colliders, len(members)):
            self.grades[0, self.columns(s, FACES)] = shape.grades
            self.grades[0, self.columns(s, CAPS)] = CAPPED
        self.creases = creases.new_creases(self.forest)

    def watch_creases(self, shape: int) -> None:
        """Spare the searches some edges of a sheet that meets itself, or of a deforming solid."""
        own, start, is_sheet = self.shapes[shape], self.starts[shape], shape < len(self.members)
        faces = own.faces if is_sheet else own.faces[self.grades[0, self.columns(shape, FACES)] > 0]
        if not len(faces) or not len(own.edges):
            return
        role, hinges = (
            creases.SHEET if is_sheet else creases.SOLID,
            creases.hinges(own.edges, faces),
        )
        columns = creases.add(
            self.creases, self.forest, TREES * shape + EDGES, role, hinges + start
        )
        if is_sheet:
            creases.describe_sheet(self.creases, self.forest, columns, own.points, start)

    def rows(self, shape: int) -> slice:
        return self._rows[shape]

    def columns(self, shape: int, tree: int) -> slice:
        """Return where one of a shape's trees has its items in the forest."""
        record = self.forest.trees[TREES * shape + tree]
        return slice(record["first"], record["first"] + record["count"])

    def shape_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, rows, "right") - 1

    def trees(self, shapes: list[int], kinds: tuple[int, ...]) -> np.ndarray:
        """Return the numbers of some trees of some shapes, but for the empty ones."""
        if (key := (kinds, *shapes)) not in self._trees:
            numbers = np.array([TREES * s + kind for s in shapes for kind in kinds], np.int64)
            self._trees[key] = numbers[self.forest.trees["count"][numbers] > 0]
        return self._trees[key]

    def refit(
        self, trees: np.ndarray, positions: np.ndarray, moves: np.ndarray, steps: int
    ) -> None:
        """Fit some trees, as `broad_phase.refit` does."""
        self.swept_steps = 0
        grain = 1 if self.forest.trees["count"][trees].sum() > 50_000 else max(len(trees), 1)
        args = trees, self.forest, positions, moves, steps, 0
        parallel(broad_phase.refit, len(trees), *args, grain=grain)

    def solids(self, shapes: list[int]) -> Solids:
        """Return some shapes as the queries of `inside` take them."""
        containers = sum(getattr(self.shapes[s], "is_container", False) for s in shapes)
        faces, closed = self.trees(shapes, (FACES,)), self.trees(shapes, (FACES, CAPS))
        exposed = np.zeros(self.grades.shape[1], np.int8)
        return Solids(faces, closed, containers, self.grades, exposed)
