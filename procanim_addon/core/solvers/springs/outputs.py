"""Turns a body's state into the rows of a cached frame: one for each of the artist's vertices."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...cache import flaws
from ...cache.outputs import RIPS
from .body import Body
from .settings import POINT
from .state import State, in_world


def of_frame(
    body: Body, state: State, h: float, crossed: np.ndarray, stretched: np.ndarray, unmoved: bool
) -> Arrays:
    """Return a frame's outputs, given a bool a point for each flaw and the substep's length."""
    vertices = _vertices(body, state, h)
    if body.seams and unmoved:  # Seams that start nearly closed are welded already.
        vertices[:, :3] = body.starting_vertices + body.origin
    found = {flaws.CROSSED: crossed, flaws.STRETCHED: stretched}
    marks = {name: each[body.mesh.point_of_vertex] for name, each in found.items() if each.any()}
    outputs = {"points": flaws.marked(vertices.view(POINT)[:, 0], marks)}
    if body.rips:
        outputs[RIPS] = body.rips.table(in_world(state, body.rips.listed_points, body.origin, h))
    return outputs


def _vertices(body: Body, state: State, h: float) -> np.ndarray:
    """Return the vertices' world positions and velocities, as (v, 6) float32."""
    orientations = state.positions[body.orientation_start :]
    if body.groom:
        points = in_world(state, np.arange(body.count, dtype="i4"), np.zeros(3), h)
        return body.groom.carried(points, orientations[: len(body.mesh.edges)], body.origin)
    vertices = in_world(state, body.mesh.point_of_vertex, body.origin, h)
    if body.embedded:
        points = in_world(state, np.arange(body.count, dtype="i4"), body.origin, h)
        body.embedded.interpolate(body.mesh, points, orientations, vertices)
    return vertices
