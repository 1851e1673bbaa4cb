"""Flocks the separate parts of a mesh, each as a boid at its centre of mass."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.padding import padded
from ...geometry.neighbours import new_query
from ...geometry.point_bvh import PointBvh
from ...physics.flocking.boid_state import ID, RANDOM, STATE_ROWS
from ...physics.flocking.local_rules import (
    ALIGNMENT,
    AVOIDANCE,
    COHESION,
    RULE_ROWS,
    evaluate_rules,
)
from .body import Body

_RULES = {"avoidance": AVOIDANCE, "alignment": ALIGNMENT, "cohesion": COHESION}
_NEIGHBOURS = 7
#: In m/s². Parts whose centres meet would else be thrown without bound.
_MAX_ACCELERATION = 100


def accelerations(
    body: Body, positions: np.ndarray, velocities: np.ndarray, settings: Values
) -> np.ndarray:
    """Return each vertex's acceleration as (3, n), the same all over each part."""
    parts = body.mesh.parts
    totals = np.bincount(parts, body.masses)
    count = len(totals)
    boids = aligned(STATE_ROWS, padded(count))
    for row, values in enumerate([*positions.T, *velocities.T]):
        boids[row, :count] = np.bincount(parts, body.masses * values) / totals
    boids[RANDOM, :count] = np.arange(count) * 0.618 % 1
    boids[ID].view(np.int32)[:count] = np.arange(count)
    boids[:, count:] = boids[:, count - 1 : count]

    points, rules = PointBvh(count, STATE_ROWS).rebuild(boids), aligned(RULE_ROWS, padded(count))
    evaluate_rules(points, new_query(settings["flock_range"], _NEIGHBOURS), rules)
    steering = np.sum(
        [settings[rule] * rules[row : row + 3, :count] for rule, row in _RULES.items()], axis=0
    )
    steering *= _MAX_ACCELERATION / np.maximum(np.linalg.norm(steering, axis=0), _MAX_ACCELERATION)
    return steering[:, np.argsort(points.table[ID].view(np.int32)[:count])[parts]]
