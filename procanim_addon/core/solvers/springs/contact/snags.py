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


class Snags:
    """Watches one body."""

    def __init__(self, body: Body) -> None:
        self._body, mesh = body, body.mesh
        self._limited = np.flatnonzero(body.limit_weights < np.inf)
        self._laplacians = Laplacians(mesh.edges, body.vertex_rows)
        lengths = np.linalg.norm(np.diff(body.reference_points[mesh.edges], axis=1)[:, 0], axis=1)
        at_border = 4 * self._laplacians.lengths_at_rest(body.reference_points)
        self._max_lengths = _SNAG_DISTANCE * mesh.sum_at_points(mesh.edges, lengths) + at_border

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


def overstretched(member: Member, settings: Values, substeps: int) -> np.ndarray:
    """Return the edges (n, 2) of stiff cloth that will be pulled too hard within `substeps`."""
    body = member.body
    if settings["topology"] != "cloth" or settings["tear_strain"]:
        return np.zeros((0, 2), int)
    springs = body.material.stretch
    edges, rest = springs.pairs, body.mesh.lengths(springs.pairs)
    if (scales := body.rest_scales) is not None:
        rest = rest * np.maximum(np.maximum(*scales[edges.T]), 1)
    stiffness = settings["stiffness"] * np.minimum(springs.weights, 1)
    # Beside a pin that a limb buries, an edge can double within the step.
    ahead = member.state.positions + member.state.displacements * substeps
    spans = np.subtract(*(ahead.take(ends, axis=0) for ends in edges.T))[:, :3]
    longest = rest * (1 + _MAX_STRAIN + _MAX_TENSION / stiffness)
    return edges[np.einsum("ea,ea->e", spans, spans) > longest**2]
