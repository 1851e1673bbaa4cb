"""Strands as Cosserat rods: each edge has its own orientation, so a curl keeps its shape."""

from __future__ import annotations

import numpy as np

from ...compute.padding import padded
from .batches import coloured_batch
from .mesh import Mesh, Pose
from .state import State

#: In m/s². `hold` and `bend_length` say what droops under this, whatever the scene's gravity.
EARTH_GRAVITY = 9.81


def find_roots(mesh: Mesh) -> np.ndarray:
    """Return each part's root: its first end in the artist's mesh, or any point of a ring."""
    inner = mesh.sum_at_points(mesh.edges, np.ones(len(mesh.edges))) != 1
    order = np.lexsort((mesh.vertex_of_point, inner, mesh.parts))
    return order[np.unique(mesh.parts[order], return_index=True)[1]]


class Strands:
    """The rods and joints of a mesh's edges.

    Their orientations start at row `first`: one for each rod, one for each clamp, then spare ones.
    A *clamp* is an animated orientation, joined to a rod that has a pinned end.
    """

    def __init__(self, mesh: Mesh, masses: np.ndarray, pinned: np.ndarray, first: int) -> None:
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
            [1 / lengths, *self._rest.T],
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
        self.shear_bounds = lengths * self.inverse_inertias

    def drive_clamps(self, state: State, start: Pose, end: Pose, substeps: int) -> None:
        """Give the clamps the angular velocity that reaches the pose `end` in `substeps`."""
        before, after = self._clamp_orientations(start), self._clamp_orientations(end)
        rotation = _quaternion_product(after, before * [-1, -1, -1, 1])
        state.positions[self._clamp_rows] = before
        state.displacements[self._clamp_rows, :3] = rotation[:, :3] * np.copysign(
            2 / substeps, rotation[:, 3:]
        )

    def _clamp_orientations(self, pose: Pose) -> np.ndarray:
        """Return the object's rotation, followed by the shortest arc to each animated edge."""
        edges, linear, points = self._mesh.edges[self._clamped], pose.linear, pose.points
        was, now = self._rest[self._clamped] @ linear.T, points[edges[:, 1]] - points[edges[:, 0]]
        sizes = np.linalg.norm(was, axis=1) * np.linalg.norm(now, axis=1)
        arcs = np.column_stack(
            [np.cross(was, now), sizes * (1 + 1e-9) + np.sum(was * now, axis=1) + 1e-30]
        )
        return _quaternion_product(
            arcs / np.linalg.norm(arcs, axis=1, keepdims=True), _nearest_rotation(linear)[None]
        )


def _quaternion_product(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    axis = p[:, :3] * q[:, 3:] + q[:, :3] * p[:, 3:] + np.cross(p[:, :3], q[:, :3])
    return np.column_stack([axis, p[:, 3] * q[:, 3] - np.sum(p[:, :3] * q[:, :3], axis=1)])


def _nearest_rotation(m: np.ndarray) -> np.ndarray:
    """Return the quaternion of the rotation nearest a matrix, by Davenport's q-method."""
    axis = (m - m.T)[[2, 0, 1], [1, 2, 0]]
    table = np.block([[m + m.T - np.trace(m) * np.eye(3), axis[:, None]], [axis, np.trace(m)]])
    return np.linalg.eigh(table)[1][:, -1]
