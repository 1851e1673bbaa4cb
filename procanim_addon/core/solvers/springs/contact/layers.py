"""Says on which side of each other two members belong."""

from __future__ import annotations

import numpy as np

from ....geometry.arrays import area_vectors, unit
from ..member import Member
from .inside import nearest_faces
from .layout import Layout
from .records import Points
from .shapes import FACES
from .untangling import Nudges, onto_faces

#: In edge lengths: how far apart two members may lie and still be layers.
LAYER_REACH = 4
#: Against the contour's own vote of at most 1. Folds can put layers truly out of order, so what is
#: only found from the starting pose yields to a clear contour.
_FOUND_WEIGHT, _GIVEN_WEIGHT = 0.6, 2.0
#: The least majority of the vertices over a part that says which side of it they belong on.
_MIN_MAJORITY = 0.5


class Layers:
    """The order of the members that have faces. Making it refits their trees of faces."""

    def __init__(self, members: list[Member], layout: Layout, points: Points) -> None:
        self._members, self._layout = members, layout
        sheets = [i for i, shape in enumerate(layout.members) if len(shape.faces)]
        self._pairs = [(a, b) for a in sheets for b in sheets if a != b]
        self._numbers = [member.job.settings["layer"] for member in members]
        layout.refit(layout.trees(sheets, (FACES,)), points.reference, points.strides, 0)
        #: For two members: which side of each of the second's faces the first belongs on.
        self._sides = {}
        for a, b in self._pairs:
            order = np.sign(self._numbers[a] - self._numbers[b])
            sides = order * _GIVEN_WEIGHT * self.outward(b) if order else self._found(a, b, points)
            if sides is not None:
                self._sides[a, b] = sides

    def _parts(self, member: int) -> np.ndarray:
        """Return the connected part that each of a member's faces is in."""
        return self._members[member].body.mesh.parts[self._layout.members[member].faces[:, 0]]

    def outward(self, member: int) -> np.ndarray:
        """Return for each face whether its normal points away from the middle, or else up."""
        shape, parts = self._layout.members[member], self._parts(member)
        arms = shape.points[shape.faces].mean(axis=1) - shape.points.mean(axis=0)
        arms[:, 2] += 0.05 * np.ptp(shape.points, axis=0).max()
        areas = area_vectors(shape.points, shape.faces) * shape.facing[:, None]
        return np.sign(np.bincount(parts, np.sum(arms * areas, axis=1)))[parts] * shape.facing

    def _over(self, a: int, b: int, positions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the rows of `a` that lie over faces of `b`, those faces, weights and heights."""
        layout, own = self._layout, self._layout.rows(a)
        rows = np.arange(own.start, own.stop)
        radius = LAYER_REACH * self._members[b].body.mesh.spacing
        columns, weights = np.empty(len(rows), np.int64), np.zeros((len(rows), 3), np.float32)
        radii = radius / 2, radius
        nearest_faces(
            layout.forest, layout.solids([b]), positions, rows, radii, 0.0, columns, weights
        )
        over = (columns >= 0) & (weights.min(axis=1) > 0)
        rows, columns, weights = rows[over], columns[over], weights[over]
        corners = layout.forest.indices[:, columns].T
        offsets = positions[rows, :3] - positions[corners[:, 0], :3]
        heights = np.sum(offsets * unit(area_vectors(positions, corners)), axis=1)
        return rows, columns - layout.columns(b, FACES).start, weights, heights

    def _found(self, a: int, b: int, points: Points) -> np.ndarray | None:
        """Return the sides of `b` on which most of `a` starts, or None if they start apart."""
        if any((seams := self._members[i].body.seams) and seams.closing_time for i in (a, b)):
            return None  # Panels start where they were laid out, not where they are worn.
        _, faces, _, heights = self._over(a, b, points.reference)
        if not len(faces):
            return None
        parts, facing = self._parts(b), self._layout.members[b].facing
        votes = np.bincount(parts[faces], np.sign(heights) * facing[faces], parts.max() + 1)
        clear = np.abs(votes) > _MIN_MAJORITY * np.bincount(parts[faces], minlength=len(votes))
        return (np.sign(votes) * clear * _FOUND_WEIGHT)[parts] * facing

    def sides(self, members: np.ndarray, others: np.ndarray, faces: np.ndarray) -> np.ndarray:
        """Return how far toward the front of each of the others' faces the members belong."""
        result = np.zeros(len(faces))
        for (a, b), sides in self._sides.items():
            chosen = (members == a) & (others == b)
            result[chosen] = sides[faces[chosen]]
        return result

    def out_of_order(self, positions: np.ndarray) -> list[Nudges]:
        """Return nudges for vertices that lie on the wrong side of a layer that was given."""
        nudges, layout = [], self._layout
        for a, b in self._pairs:
            if self._numbers[a] == self._numbers[b]:
                continue
            rows, faces, weights, heights = self._over(a, b, positions)
            corners = layout.members[b].faces[faces] + layout.starts[b]
            toward = area_vectors(positions, corners) * self._sides[a, b][faces, None]
            # In a fold the two face the same way, and no order holds there.
            own, back = layout.members[a].faces + layout.starts[a], np.zeros((len(positions), 3))
            np.add.at(
                back, own, (area_vectors(positions, own) * self._sides[b, a][:, None])[:, None]
            )
            opposed = np.sum(unit(toward) * unit(back[rows]), axis=1) < -0.3
            wrong = opposed & (heights * self._sides[a, b][faces] < 0)
            beyond = self._members[a].body.self_thickness
            nudges.append(
                onto_faces(positions, rows[wrong], corners[wrong], weights[wrong], beyond)
            )
        return nudges
