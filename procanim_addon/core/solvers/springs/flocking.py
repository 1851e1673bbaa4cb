"""Separate parts of a mesh as a flock: each is a boid at its centre of mass."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned
from ...geometry.neighbours import QUERY, Tree, padded
from ..flock import layout as boid
from ..flock.senses import sense
from .body import Body

_RULES = {"avoidance": boid.AVOIDANCE, "alignment": boid.ALIGNMENT, "cohesion": boid.COHESION}
_NEIGHBOURS = 7
#: In m/s². Parts whose centres meet would else be thrown without bound.
_HARDEST = 100


def accelerations(
    body: Body, positions: np.ndarray, velocities: np.ndarray, settings: Values
) -> np.ndarray:
    """(3, points), the same all over each part."""
    parts = body.mesh.parts
    totals = np.bincount(parts, body.masses)
    count = len(totals)
    boids = aligned(boid.STATE_ROWS, padded(count))
    for row, values in enumerate([*positions.T, *velocities.T]):
        boids[row, :count] = np.bincount(parts, body.masses * values) / totals
    boids[boid.QUIRK, :count] = np.arange(count) * 0.618 % 1
    boids[boid.ID].view(np.int32)[:count] = np.arange(count)
    boids[:, count:] = boids[:, count - 1 : count]

    tree, senses = Tree(count, boid.STATE_ROWS), aligned(boid.SENSE_ROWS, padded(count))
    boids, query = tree.rebuild(boids), np.zeros(1, QUERY)[0]
    query["count"], query["cap"], query["sight"] = count, _NEIGHBOURS, -1
    query["range"] = settings["flock_range"]
    sense(0, tree.leaves, boids, tree.boxes, tree.levels, query, senses)
    pull = np.sum(
        [settings[rule] * senses[row : row + 3, :count] for rule, row in _RULES.items()], axis=0
    )
    pull *= _HARDEST / np.maximum(np.linalg.norm(pull, axis=0), _HARDEST)
    return pull[:, np.argsort(boids[boid.ID].view(np.int32)[:count])[parts]]
