"""Finds the vertices that colliders must let go of, lest they drag them out into spikes."""

from __future__ import annotations

import numpy as np

from ....base.settings import Values
from ..body import Body
from ..member import Member
from ..mesh import Pose
from .laplacians import Laplacians

#: A vertex this many edge lengths from its neighbours is snagged behind something.
_SNAG_DISTANCE = 1
#: Cloth that is already through a collider is let go beyond this strain, plus what this tension in
#: N/m explains.
_MAX_STRAIN, _MAX_TENSION = 0.3, 100.0
#: An edge in a tangle is a spike from this many times that length on.
_SPIKE, _SPIKE_PASSES = 1.1, 8


class Snags:
    """Watches one body."""

    def __init__(self, body: Body) -> None:
        self._body, mesh = body, body.mesh
        self._limited = np.flatnonzero(body.limit_weights < np.inf)
        self._laplacians = Laplacians(mesh.edges, body.vertex_rows)
        at_border = 4 * self._laplacians.lengths_at_rest(body.reference_points)
        around = mesh.sum_at_points(mesh.edges, body.reference_lengths)
        self._max_lengths = (_SNAG_DISTANCE * around + at_border).astype(np.float32)

    def find(self, positions: np.ndarray, pose: Pose | None, settings: Values) -> np.ndarray:
        """Return which vertices are snagged, or dragged past their limit."""
        body, limited = self._body, self._limited
        snagged = np.zeros(body.count, bool)
        if settings["topology"] in ("cloth", "solid"):
            snagged = self._laplacians.lengths(positions)[: body.count] > self._max_lengths
        if pose and len(limited):
            allowed = body.limit_weights[limited] * max(settings["limit_distance"], 1e-6)
            allowed += body.thickness(settings) + body.mesh.spacing
            distances = np.linalg.norm(positions[limited, :3] - pose.points[limited], axis=1)
            snagged[limited[distances > allowed]] = True
        return snagged


def overstretched(member: Member, settings: Values, flags: np.ndarray, substeps: int) -> np.ndarray:
    """Return the vertices of stiff cloth that a collider pulls too hard, as when it is caught."""
    edges, longest = _longest(member, settings)
    positions = member.state.positions
    found = _lengths(positions, edges) > longest
    # Beside a pin that a limb buries, an edge can double within the step.
    tangled = np.flatnonzero(flags[edges[:, 0]] | flags[edges[:, 1]])
    ahead = positions + member.state.displacements * (substeps // 2)
    found[tangled] |= _lengths(ahead, edges[tangled]) > longest[tangled]
    return edges[found].ravel()


def draw_in_spikes(member: Member, settings: Values, flags: np.ndarray) -> bool:
    """Shorten the edges that a tangle has drawn far out. Return whether there are any.

    In a pinch with no room left, contact throws single vertices further than springs bring back.
    """
    edges, longest = _longest(member, settings)
    positions, movable = member.state.positions, (flags > 0) & ~member.body.pinned
    chosen = movable[edges[:, 0]] | movable[edges[:, 1]]
    edges, longest = edges[chosen], longest[chosen] * _SPIKE
    for done in range(_SPIKE_PASSES):
        spans = np.subtract(*positions[edges.T, :3])
        excess = 1 - longest / np.maximum(np.linalg.norm(spans, axis=1), 1e-30)
        if not (long := excess > 1e-3).any():
            return done > 0
        ends = edges[long]
        shares = movable[ends] / movable[ends].sum(axis=1, keepdims=True) * (-1, 1)
        shares /= np.bincount(ends.ravel())[ends]
        moves = (shares * excess[long, None])[..., None] * spans[long, None]
        np.add.at(positions[:, :3], ends, moves)
    return True


def _lengths(positions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    spans = np.subtract(*(positions.take(ends, axis=0) for ends in edges.T))[:, :3]
    return np.sqrt(np.einsum("ea,ea->e", spans, spans))


def _longest(member: Member, settings: Values) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of cloth that cannot tear, and the most length that is sound for each."""
    body = member.body
    if settings["topology"] != "cloth" or settings["tear_strain"]:
        return np.zeros((0, 2), int), np.zeros(0)
    springs = body.material.stretch
    edges, rest = springs.pairs, body.mesh.lengths(springs.pairs)
    if (scales := body.rest_scales) is not None:
        rest = rest * np.maximum(np.maximum(*scales[edges.T]), 1)
    stiffness = settings["stiffness"] * np.minimum(springs.weights, 1)
    return edges, rest * (1 + _MAX_STRAIN + _MAX_TENSION / stiffness)
