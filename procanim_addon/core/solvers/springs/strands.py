"""Strands as Cosserat rods: each edge has a turn of its own, so a curl keeps its shape."""

from __future__ import annotations

import numpy as np

from ...geometry.neighbours import padded
from .batches import batch
from .mesh import Mesh

#: `hold` is the length that would droop by its own weight on Earth, as a share of the strand's.
EARTH = 9.81


def roots(mesh: Mesh) -> np.ndarray:
    """Of each part, the end with the lowest number in the artist's mesh; of a ring, any point."""
    inner = mesh.summed(mesh.edges, np.ones(len(mesh.edges))) != 1
    order = np.lexsort((mesh.first, inner, mesh.parts))
    return order[np.unique(mesh.parts[order], return_index=True)[1]]


class Strands:
    """Its turns start at row `first`: one for each edge, one for each clamp, and spare ones."""

    def __init__(
        self, mesh: Mesh, masses: np.ndarray, held: np.ndarray, first: int, spare: int
    ) -> None:
        self._mesh, self._first = mesh, first
        edges, lengths = mesh.edges, mesh.lengths(mesh.edges)
        self._rest = mesh.points[edges[:, 1]] - mesh.points[edges[:, 0]]
        self._clamped = np.flatnonzero(held[edges].any(axis=1))
        self._clamps = first + len(edges) + np.arange(len(self._clamped))
        self.rows = padded(len(edges) + len(self._clamped) + 1)
        last, turns = first + self.rows - 1, first + np.arange(len(edges))

        part = mesh.parts[edges[:, 0]]
        whole = np.bincount(part, lengths)[part]
        density = np.bincount(mesh.parts, masses)[part] / whole
        #: The inverse moments of inertia. More than a thin rod's, which lets steps be longer.
        self.ease = 2 / (density * lengths**3)
        rigidity = density * EARTH * whole**3  # In N·m², at a hold of 1.
        self.rods = batch(
            np.column_stack([edges, turns]), [1 / lengths, *self._rest.T], [spare, spare, last]
        )

        order = np.argsort(edges.ravel(), kind="stable")
        meets = np.flatnonzero(edges.ravel()[order[1:]] == edges.ravel()[order[:-1]])
        a, b = order[meets] // 2, order[meets + 1] // 2
        pairs = [
            np.column_stack([turns[a], turns[b]]),
            np.column_stack([self._clamps, turns[self._clamped]]),
        ]
        weights = [
            2 * rigidity[a] / (lengths[a] + lengths[b]),
            (2 * rigidity / lengths)[self._clamped],
        ]
        self.joints = batch(np.vstack(pairs), [np.concatenate(weights)], [last, last])
        #: Squared rates of each rod's fastest bending at a hold of 1, and its shearing at 1 N.
        self.bending, self.shearing = 4 * rigidity / lengths * self.ease, lengths * self.ease

    def clamp(
        self, state: np.ndarray, ends: list[tuple[np.ndarray, np.ndarray]], steps: int
    ) -> None:
        """Turn the clamps through a stage, given the object's turn and points at both its ends."""
        before, after = (self._turns(*end) for end in ends)
        stride = _product(after, before * [-1, -1, -1, 1])
        state[0, self._clamps] = before
        state[1, self._clamps, :3] = stride[:, :3] * np.copysign(2 / steps, stride[:, 3:])

    def _turns(self, linear: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The object's own turn, then the shortest from there to each animated edge."""
        edges = self._mesh.edges[self._clamped]
        was, now = self._rest[self._clamped] @ linear.T, points[edges[:, 1]] - points[edges[:, 0]]
        sizes = np.linalg.norm(was, axis=1) * np.linalg.norm(now, axis=1)
        arcs = np.column_stack(
            [np.cross(was, now), sizes * (1 + 1e-9) + np.sum(was * now, axis=1) + 1e-30]
        )
        return _product(
            arcs / np.linalg.norm(arcs, axis=1, keepdims=True), _nearest_turn(linear)[None]
        )


def _product(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    axis = p[:, :3] * q[:, 3:] + q[:, :3] * p[:, 3:] + np.cross(p[:, :3], q[:, :3])
    return np.column_stack([axis, p[:, 3] * q[:, 3] - np.sum(p[:, :3] * q[:, :3], axis=1)])


def _nearest_turn(m: np.ndarray) -> np.ndarray:
    """The quaternion of the rotation nearest a matrix, by Davenport's eigenvector."""
    axis = (m - m.T)[[2, 0, 1], [1, 2, 0]]
    table = np.block([[m + m.T - np.trace(m) * np.eye(3), axis[:, None]], [axis, np.trace(m)]])
    return np.linalg.eigh(table)[1][:, -1]
