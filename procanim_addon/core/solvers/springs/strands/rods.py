"""Strands as Cosserat rods: each edge has its own orientation, so a curl keeps its shape."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ....base.settings import Values
from ....compute.padding import padded
from ....geometry.arrays import unit
from ..batches import coloured_batch
from ..mesh import Mesh, Pose
from ..settings import EARTH_GRAVITY
from ..state import State
from . import quaternions

#: A strand that strays from a straight line by less than this fraction does not show its twist.
_MIN_BOW = 0.02
#: Hair with volume bends no more sharply than a lone strand of this hold: over about a twelfth of
#: its length. Its neighbours would be in the way, on a scale that their grid is too coarse for.
_HOLD_OF_VOLUME = 0.2


def rigidity_factor(settings: Values) -> float:
    """Return what the weights of joints are multiplied by."""
    return max(settings["hold"] ** 3, settings["hair_volume"] * _HOLD_OF_VOLUME**3)


def find_roots(mesh: Mesh) -> np.ndarray:
    """Return each part's root: its first end in the artist's mesh, or any point of a ring."""
    inner = mesh.sum_at_points(mesh.edges, np.ones(len(mesh.edges))) != 1
    order = np.lexsort((mesh.vertex_of_point, inner, mesh.parts))
    return order[np.unique(mesh.parts[order], return_index=True)[1]]


class Strands:
    """The rods and joints of a mesh's edges.

    Their orientations start at row `first`: one for each rod, one for each clamp, then spare ones.
    A *clamp* is an animated orientation, joined to a rod that has a pinned end.
    Each strand resists stretching as `bundle` of the artist's do.
    """

    def __init__(
        self, mesh: Mesh, masses: np.ndarray, pinned: np.ndarray, first: int, bundle: float = 1
    ) -> None:
        self._mesh = mesh
        edges, lengths = mesh.edges, mesh.lengths(mesh.edges)
        self._rest = mesh.points[edges[:, 1]] - mesh.points[edges[:, 0]]
        self._clamped = np.flatnonzero(pinned[edges].any(axis=1))
        self._clamp_rows = first + len(edges) + np.arange(len(self._clamped))
        self.rows = padded(len(edges) + len(self._clamped) + 1)
        self.rod_rows = slice(first, first + len(edges))
        orientations = first + np.arange(len(edges))
        spare, last = first - 1, first + self.rows - 1  # A spare position, and a spare orientation.

        part = mesh.parts[edges[:, 0]]
        strand_length = np.bincount(part, lengths)[part]
        density = np.bincount(mesh.parts, masses)[part] / strand_length
        #: The inverse moments of inertia. The inertia is more than a thin rod's, which lets
        #: substeps be longer.
        self.inverse_inertias = 2 / (density * lengths**3)
        rigidity = density * EARTH_GRAVITY * strand_length**3  # In N·m², at a hold of 1.
        self.rods = coloured_batch(
            np.column_stack([edges, orientations]),
            [bundle / lengths, *self._rest.T],
            [spare, spare, last],
        )

        order = np.argsort(edges.ravel(), kind="stable")
        meets = np.flatnonzero(edges.ravel()[order[1:]] == edges.ravel()[order[:-1]])
        a, b = order[meets] // 2, order[meets + 1] // 2
        pairs = [
            np.column_stack([orientations[a], orientations[b]]),
            np.column_stack([self._clamp_rows, orientations[self._clamped]]),
        ]
        weights = [
            2 * rigidity[a] / (lengths[a] + lengths[b]),
            (2 * rigidity / lengths)[self._clamped],
        ]
        self.joints = coloured_batch(np.vstack(pairs), [np.concatenate(weights)], [last, last])
        #: Each rod's largest ω² (see `time_step`): of bending at a hold of 1, and of shear at 1 N.
        self.bend_bounds = 4 * rigidity / lengths * self.inverse_inertias
        self.shear_bounds = bundle * lengths * self.inverse_inertias

    def drive_clamps(self, state: State, start: Pose, end: Pose, substeps: int) -> None:
        """Give the clamps the angular velocity that reaches the pose `end` in `substeps`."""
        before, after = self._clamp_orientations(start), self._clamp_orientations(end)
        rotation = quaternions.product(after, quaternions.inverse(before))
        state.positions[self._clamp_rows] = before
        state.displacements[self._clamp_rows, :3] = rotation[:, :3] * np.copysign(
            2 / substeps, rotation[:, 3:]
        )

    def _clamp_orientations(self, pose: Pose) -> np.ndarray:
        """Return the object's rotation, followed by that which the animation gives each root."""
        linear, points, (a, b) = pose.linear, pose.points, self._mesh.edges[self._clamped].T
        was, now = self._rest[self._clamped] @ linear.T, points[b] - points[a]
        turns = quaternions.shortest_arcs(was, now)
        # An edge cannot show a twist about itself, as when a skinned head turns under its crown.
        side, root, rows = self._sides
        before = (self._mesh.points[side] - self._mesh.points[root]) @ linear.T
        after = points[side] - points[root]
        if np.abs(after - before).max(initial=0) > 1e-4 * self._mesh.spacing:
            axes = now[rows]
            across = np.cross(axes, quaternions.rotated(before, turns[rows]))
            twists = _twists(axes, across, np.cross(axes, after))
            turns[rows] = quaternions.product(twists, turns[rows])
        return quaternions.product(turns, quaternions.nearest_rotation(linear)[None])

    @cached_property
    def _sides(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points that show a clamp's twist, that clamp's own points, and its row.

        Each is its strand's furthest from the clamp's axis. A rope has none: what animates its end
        may leave the rest of it behind.
        """
        mesh, roots = self._mesh, self._mesh.edges[self._clamped, 0]
        if not len(roots) or not mesh.parts.any():
            return roots[:0], roots[:0], roots[:0]
        clamps = np.zeros(mesh.parts.max() + 1, int)
        clamps[mesh.parts[roots]] = np.arange(len(roots))
        own = clamps[mesh.parts]
        axes, arms = self._rest[self._clamped][own], mesh.points - mesh.points[roots[own]]
        offsets = np.linalg.norm(np.cross(axes, arms), axis=1) / np.linalg.norm(axes, axis=1)
        order = np.lexsort((-offsets, mesh.parts))
        furthest = order[np.unique(mesh.parts[order], return_index=True)[1]]
        is_curved = offsets[furthest] > _MIN_BOW * np.linalg.norm(arms[furthest], axis=1)
        rows = np.flatnonzero(is_curved[mesh.parts[roots]])
        return furthest[mesh.parts[roots[rows]]], roots[rows], rows


def _twists(axes: np.ndarray, was: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return the rotations about axes between vectors that are at right angles to them."""
    units = unit(axes)
    halves = np.arctan2(np.sum(np.cross(was, now) * units, axis=1), np.sum(was * now, axis=1)) / 2
    return np.column_stack([units * np.sin(halves)[:, None], np.cos(halves)])
