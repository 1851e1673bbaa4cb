"""Clears cloth out from behind pins that a limb is about to bury, as a thigh does a waistband.

Neither the pins nor the limb can yield. A fold that is left between them is pressed into the
limb, and is held there for as long as the pose lasts.
"""

from __future__ import annotations

import math

import numpy as np

from ....compute.lanes import WIDTH
from ....compute.padding import padded
from ....geometry.arrays import area_vectors, unit
from ..member import Member
from . import inside, untangling
from .layout import Layout
from .records import Points
from .shapes import CAPS, FACES
from .untangling import Nudges

#: As a fraction of the cloth's size: how far from a pin it is cleared, and how far off the limb
#: is foreseen.
_REACH = 0.09
#: In seconds: the least and the most time by which the limb is foreseen.
_MIN_WARNING, _MAX_WARNING = 0.08, 1.0
#: As fractions of the reach: how far behind the pins the wearer is looked for.
_PROBES = np.array([0.25, 0.5, 1])
#: Every vertex is compared with at most this many pins.
_MAX_PINS = 64


def _bounds(table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest of each column, over some rows."""
    columns = table.take(rows, axis=0).T.copy()
    return columns.min(axis=1), columns.max(axis=1)


class PinWatch:
    """Watches the pins of one member with faces. `solids` are the shapes that act on it."""

    def __init__(self, member: Member, number: int, layout: Layout, solids: list[int]) -> None:
        self._member, self._layout, self._solids = member, layout, solids
        self._shape, self._rows = layout.members[number], layout.rows(number)
        self._pins = np.flatnonzero(member.body.pinned)
        #: The faces with a pin.
        self._held = np.flatnonzero(member.body.pinned[self._shape.faces].any(axis=1))
        self._reach = _REACH * float(np.sqrt(member.body.area))

    def nudges(self, points: Points, moving: list[int], h: float) -> list[Nudges]:
        """Return a step's nudges. It refits the trees of the `moving` shapes."""
        moving, pins = [s for s in self._solids if s in moving], self._rows.start + self._pins
        speed = self._closing_speed(points, pins, moving) / h
        if not speed:
            return []
        substeps = np.float32(np.clip(self._reach / speed, _MIN_WARNING, _MAX_WARNING) / h)
        ahead = points.positions + points.displacements * substeps
        self._refit(moving, ahead)
        doomed = self._inside(ahead, ahead[pins])
        if not doomed.any():
            return []
        self._refit(moving, points.positions)
        doomed &= ~self._inside(points.positions, points.positions[pins])
        return self._outward(points.positions, self._pins[doomed]) if doomed.any() else []

    def _closing_speed(self, points: Points, pins: np.ndarray, moving: list[int]) -> float:
        """Return how far in a substep the pins and what is near them move among each other."""
        rows = [pins, *(self._near(points.positions, self._layout.rows(s), pins) for s in moving)]
        low, high = _bounds(points.displacements, np.concatenate(rows))
        return math.hypot(*(high - low)[:3].tolist())

    def _near(self, positions: np.ndarray, rows: slice, pins: np.ndarray) -> np.ndarray:
        """Return those of a shape's rows that are within reach of the box round some pins."""
        low, high = _bounds(positions, pins)
        limits = np.array([low - self._reach, high + self._reach])
        limits[:, 3] = -np.inf, np.inf
        # NumPy is slow along rows of four, so they go sixteen at a time, and each row's four
        # answers are read as one number.
        count, (low, high) = rows.stop - rows.start, np.tile(limits, WIDTH)
        table = positions[rows.start : rows.start + padded(count)].reshape(-1, 4 * WIDTH)
        outside = ((table <= low) | (table >= high)).view(np.uint32).ravel()
        return rows.start + np.flatnonzero(outside[:count] == 0)

    def _refit(self, shapes: list[int], positions: np.ndarray) -> None:
        self._layout.refit(self._layout.trees(shapes, (FACES, CAPS)), positions, positions, 0)

    def _inside(self, positions: np.ndarray, points: np.ndarray) -> np.ndarray:
        return inside.contains(
            self._layout.forest, self._layout.solids(self._solids), positions, points
        )

    def _outward(self, positions: np.ndarray, doomed: np.ndarray) -> list[Nudges]:
        """Return nudges that take the free vertices near some pins to the side that is open."""
        body, own = self._member.body, positions[self._rows, :3]
        pins = doomed[:: -(-len(doomed) // _MAX_PINS)]
        near = self._near(positions, self._rows, self._rows.start + pins) - self._rows.start
        near = near[~body.pinned[near]]
        distances = np.linalg.norm(own[near, None] - own[pins], axis=2)
        distances[body.mesh.parts[near, None] != body.mesh.parts[pins]] = np.inf
        within = distances.min(axis=1) < self._reach
        near, pins = near[within], pins[distances[within].argmin(axis=1)]

        normals = self._normals(positions)[pins]
        depths = np.sum((own[pins] - own[near]) * normals, axis=1) + body.mesh.spacing / 2
        rows = np.column_stack([near, pins, pins, pins]) + self._rows.start
        weights = np.full((len(rows), 3), 1 / 3)
        nudges = Nudges(rows, weights, normals, depths, untangling.FIRM_RISE_TIME)
        nudges = nudges.where((depths > 0) & normals.any(axis=1))
        return [nudges] if len(nudges.distances) else []

    def _normals(self, positions: np.ndarray) -> np.ndarray:
        """Return the pins' animated normals by vertex: away from the wearer, or else zero."""
        shape, pins, held, pose = self._shape, self._pins, self._held, self._member.pose
        assert pose is not None
        areas = area_vectors(pose.points, shape.faces[held]) * shape.facing[held, None]
        normals = np.zeros((len(shape.points), 3))
        np.add.at(normals, shape.faces[held], areas[:, None])
        normals[pins] = unit(normals[pins])

        offsets = np.multiply.outer(np.outer([-1, 1], _PROBES * self._reach), normals[pins])
        probes = np.zeros((*offsets.shape[:3], 4), np.float32)
        probes[..., :3] = positions[self._rows][pins, :3] + offsets
        found = self._inside(positions, probes.reshape(-1, 4)).reshape(probes.shape[:3])
        behind, ahead = found.any(axis=1).astype(float)
        parts = self._member.body.mesh.parts
        votes = np.bincount(parts[pins], behind - ahead, parts.max() + 1)
        worn = np.abs(votes) > np.bincount(parts[pins], minlength=len(votes)) / 3
        return normals * (np.sign(votes) * worn)[parts, None]
