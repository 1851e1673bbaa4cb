"""Hits a body with an explosion's shock: a kick as the front passes, and then a short wind."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from ...base.settings import Values
from ...physics.gas_wind.shock_fronts import Gust, ShockFronts
from .body import Body
from .state import State
from .surface import update_area_vectors
from .time_step import Interval

#: The share of its area that a sheet presents when it is edge-on.
_EDGE_ON = 0.02
#: How much more of a solid's kick its near side takes, and its far side less. That shakes it.
_DENT = 0.35


def hit(
    fronts: ShockFronts,
    body: Body,
    state: State,
    inputs: Chunk,
    settings: Values,
    interval: Interval,
) -> np.ndarray | None:
    """Change the displacements before a step. Return its wind, (3, points), if there is any."""
    mesh, positions, displacements = body.mesh, state.positions, state.displacements

    def locate(seconds: float) -> tuple[np.ndarray, np.ndarray]:
        # By the artist's vertices, which a weld or a rip does not renumber.
        rows = mesh.point_of_vertex
        moved = positions[rows, :3] + displacements[rows, :3] * (seconds / interval.h)
        return np.arange(len(rows)), moved.T

    start, end = interval.frame + interval.start, interval.frame + interval.end
    gusts = fronts.gusts(inputs, start, end, mesh.vertex_of_point, locate)
    wind = np.zeros((3, body.count)) if gusts else None
    for gust in gusts:
        assert wind is not None
        wind[:, gust.points] += gust.air * gust.wind
        if gust.kick.any():
            shares = _shares(gust, body, state, settings) * ~body.pinned[gust.points]
            displacements[gust.points, :3] += (gust.air * (gust.kick * shares * interval.h)).T
    return wind


def _shares(gust: Gust, body: Body, state: State, settings: Values) -> np.ndarray:
    """Return how much of the air's velocity each of a gust's points gets."""
    surface, points, masses = body.model.surface, gust.points, body.masses[gust.points]
    if not len(body.mesh.triangles):  # A length of rope at each point.
        width = 2 * body.thickness(settings)
        return gust.shock.share(width * body.mesh.spacing / masses)
    patches, now = body.partition.count, np.float32(0)
    update_area_vectors(0, patches, surface, state.positions, state.displacements, now)
    vectors = surface.area_vectors[points, :3].T.astype(float)
    areas = np.linalg.norm(vectors, axis=0)
    facing = -np.sum(vectors * gust.air, axis=0)
    facing /= np.maximum(np.linalg.norm(gust.air, axis=0), 1e-30)
    if settings["topology"] != "solid":
        return gust.shock.share(np.maximum(np.abs(facing), _EDGE_ON * areas) / masses)

    # Only a solid's near side is hit, but all of its mass is behind that.
    parts = body.mesh.parts[points]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(parts, values)[parts]

    cosines = facing / np.maximum(areas, 1e-30)
    cosines -= total(cosines * masses) / total(masses)
    return gust.shock.share(total(np.abs(facing)) / 2 / total(masses)) * (1 + _DENT * cosines)
