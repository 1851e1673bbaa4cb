"""Finds each animal a place of its own on the ground, round the flock object."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ....base.job import Job
from ....compute.vectors import Record
from ....physics.avoidance.bodies import Bodies
from ....physics.ground import layout, probe
from ..obstacles import Obstacles
from . import room, terrain, walls

#: The most stalls to try for each animal, and in any case.
_TRIES, _MIN_TRIES = 30, 200_000
#: The share of a stall's length and width by which an animal may stand off its middle.
_PLAY = np.array([0.08, 0.25])
_HEADWAY = 0.25  # Seconds between those that start at a run.


def places(
    job: Job,
    ground: probe.Ground,
    limits: Record,
    obstacles: Obstacles | None,
    heading: float,
    speed: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Return (count, 3) places in the world, within Spawn Radius or as near as there is room."""
    count, wanted, origin = (
        job.settings["count"],
        job.settings["spawn_radius"],
        job.static["origin"],
    )
    tight = room.stall(job)
    roomy = room.roomy_stall(job) + np.array([min(_HEADWAY * speed, tight[0]), 0])
    corners = np.array(list(itertools.product(*np.transpose(layout.bounds(job.static))[:2])))
    farthest = np.linalg.norm(corners - origin[:2], axis=1).max()
    radius = min(max(wanted, 1.2 * math.sqrt(count * roomy.prod() / math.pi)), farthest)
    stall = roomy * max(math.sqrt(math.pi * radius**2 / (3 * count * roomy.prod())), 1)
    while True:
        offsets = _stalls(
            stall, np.maximum(stall - roomy, 0) + _PLAY * tight, radius, heading, random
        )
        found = _standing(job, ground, limits, obstacles, origin[:2] + offsets, heading)
        if len(found) >= count:
            away = np.maximum(np.linalg.norm(found[:, :2] - origin[:2], axis=1), wanted)
            chosen = np.lexsort([random.random(len(found)), away])[:count]
            return found[random.permutation(chosen)]
        if len(offsets) > max(_TRIES * count, _MIN_TRIES):
            break
        if stall[0] > roomy[0]:
            stall = np.maximum(stall / 1.5, roomy)
        elif radius < farthest:
            radius = min(1.5 * radius, farthest)
        elif stall[0] > tight[0]:
            stall = tight
        else:
            break
    if len(found):
        raise room.too_small(job, len(found))
    raise layout.missing(
        "the herd that it can stand on", origin, f"{room.MOVE}, or raise max_slope"
    )


def _stalls(
    stall: np.ndarray, play: np.ndarray, radius: float, heading: float, random: np.random.Generator
) -> np.ndarray:
    """Return (n, 2) a point in each stall within `radius`. Files of stalls lie along `heading`."""
    along, across = (np.arange(-n, n + 1) for n in np.ceil(radius / stall).astype(int))
    x, y = np.broadcast_arrays(along[:, None] + random.random(len(across)) - 0.5, across)
    points = np.column_stack([x.ravel(), y.ravel()]) * stall
    points += (random.random(points.shape) - 0.5) * play
    turned = (points @ (1, 1j)) * np.exp(1j * heading)
    turned = turned[np.abs(turned) <= radius + stall[0] / 2]
    return np.column_stack([turned.real, turned.imag])


def _standing(
    job: Job,
    ground: probe.Ground,
    limits: Record,
    obstacles: Obstacles | None,
    plan: np.ndarray,
    heading: float,
) -> np.ndarray:
    """Return (n, 3) those of the places on which the largest animal stands with all its body."""
    radius, half_length, height = (float(each.max()) for each in room.capsules(job))
    origin, within = job.static["origin"], (plan >= limits["low"]) & (plan <= limits["high"])
    points = np.column_stack([plan, np.full(len(plan), origin[2])])[within.all(axis=1)]
    points[:, 2], _ = probe.probe(ground, points, height)
    points = points[np.isfinite(points[:, 2])]
    ahead = np.array([math.cos(heading), math.sin(heading), 0])
    left, reach = np.array([-ahead[1], ahead[0], 0]), radius + half_length
    for offset in (0 * ahead, reach * ahead, -reach * ahead, radius * left, -radius * left):
        ends = terrain.heights(ground, limits, points, points + offset, np.full(len(points), reach))
        points = points[np.isfinite(ends)]
    for share in np.linspace(-1, 1, 2 * math.ceil(half_length / radius) + 1) if obstacles else ():
        ball = points + share * half_length * ahead
        ball[:, 2], _ = probe.probe(ground, ball, reach)
        sizes = (np.full(len(points), size) for size in (radius, 0, height))
        ball = walls.centres(Bodies(np.nan_to_num(ball), ball[:, :2], *sizes))
        assert obstacles
        points = points[obstacles.are_free(ball - origin, radius)]
    return points
