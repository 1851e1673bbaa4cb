"""Chooses how long the grains' steps and substeps are, from their size, load and speed."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_kernel
from ...compute.lanes import WIDTH
from . import body_columns as columns
from .layout import (
    HIGHEST,
    LOAD,
    LOADED,
    LOWEST,
    MEASURE_ROWS,
    PAIR_SPEED,
    PLANE_COUNT,
    RESTLESS,
    WALL_SPEED,
)

#: In typical radii: how far grains may close in on each other in a step, and in a substep.
_STEP_TRAVEL, _SUBSTEP_TRAVEL = 4.0, 0.5
#: The same for a substep of a packed mass that hits something.
_IMPACT_TRAVEL = 0.15
#: In typical radii: the overlap aimed at in the block with the most load, and in a deep pile, whose
#: overlaps add up to a wobble. Fading doubles both.
_OVERLAP, _DEEP_OVERLAP = 0.03, 0.016
#: In weights of a grain: the load from which a pile starts to count as deep.
_DEEP_LOAD = 25
#: In weights of a grain: the least load that is provided for. Under a big grain it is as many times
#: more as that is wider.
_MIN_LOAD = 4
#: The load on a contact in a force chain, in weights of the grains straight above it.
_CHAIN_FACTOR = 1.5
#: A second: the fewest substeps, for a true free fall, and the most.
_MIN_RATE, _MAX_RATE = 240, 50_000
#: A second: the most steps, and the most for grains that are fast but not closing in on anything.
_MAX_STEP_RATE, _FLYING_STEP_RATE = 4000, 120
#: Seconds of free fall that a plan allows for.
_FORESIGHT = 1 / 24
_SAMPLE = 256


class Typical(NamedTuple):
    """What the grains of a step are like, by a sample."""

    radius: float
    pull: float  # The outside acceleration, in m/s².
    down: tuple[float, float, float]
    mass_ratio: float  # Of the heaviest of them all to a typical one.

    @classmethod
    def of(cls, bodies: np.ndarray, order: np.ndarray, heaviest: float) -> Typical:
        sample = bodies.take(order[:: -(-len(order) // _SAMPLE)], axis=0).T.astype(float, "C")
        pulls = sample[columns.ACCELERATION : columns.ACCELERATION + 3]
        x, y, z = np.add.reduce(pulls, axis=1).tolist()
        pulls[0] = np.add.reduce(pulls * pulls)
        ranked = sample.take((columns.RADIUS, columns.INVERSE_MASS, columns.ACCELERATION), axis=0)
        ranked.sort()
        count, size = ranked.shape[1], math.hypot(x, y, z)
        return cls(
            radius=ranked.item(0, count // 2),
            pull=math.sqrt(ranked.item(2, count * 9 // 10)),
            down=(x / size, y / size, z / size) if size > 0 else (0.0, 0.0, -1.0),
            mass_ratio=heaviest * ranked.item(1, count // 2),
        )


class Totals(NamedTuple):
    """What `Sorted.measures` come to over all the blocks."""

    closing_speed: float  #: The fastest approach.
    load: float  #: The root mean square of the contacts' accelerations, in the block with the most.
    height: float  #: Of the contacts that bear a load.
    planes: int
    restless: int


@bare_kernel
def add_up(measures: np.ndarray, first_planes: np.ndarray) -> tuple[float, float, float, int, int]:
    """Return the `Totals`, and write how many planes come before each block's."""
    closing, load, lowest, highest, planes, restless = 0.0, 0.0, np.inf, -np.inf, 0.0, 0.0
    for block in range(len(first_planes)):
        top, squares, loaded = block * MEASURE_ROWS, 0.0, 0.0
        first_planes[block] = planes
        for lane in range(WIDTH):
            closing = max(closing, measures[top + PAIR_SPEED, lane])
            closing = max(closing, measures[top + WALL_SPEED, lane])
            lowest = min(lowest, measures[top + LOWEST, lane])
            highest = max(highest, measures[top + HIGHEST, lane])
            squares += measures[top + LOAD, lane]
            loaded += measures[top + LOADED, lane]
            planes += measures[top + PLANE_COUNT, lane]
            restless += measures[top + RESTLESS, lane]
        load = max(load, squares / max(loaded, 1.0))
    return closing, math.sqrt(load), max(highest - lowest, 0.0), int(planes), int(restless)


def step_rate(radius: float, pull: float, closing: float, speed: float) -> float:
    """Return the steps a second for grains that close in at one speed, and move at another."""
    travel = _STEP_TRAVEL * radius
    flying = min(speed / travel, _FLYING_STEP_RATE)
    return min(max((closing + pull * _FORESIGHT) / travel, flying), _MAX_STEP_RATE)


def substep_rate(totals: Totals, typical: Typical, bond: float, touching: bool) -> float:
    """Return the substeps a second that a step needs.

    A contact is as stiff as its mass over the substep squared. The load that a collider crushes
    grains with has no bound, so no more counts than their own weight and impacts can explain.
    """
    if not touching:
        return _MIN_RATE
    radius, (closing, load, height, *_) = typical.radius, totals
    weight = 2 * typical.pull  # As the acceleration of a pair, whose reduced mass is a half.
    explained = weight * (_CHAIN_FACTOR * height / (2 * radius) + typical.mass_ratio)

    def bearing(acceleration: float) -> float:
        depth = acceleration / (_DEEP_LOAD * weight) if weight else 1
        return math.sqrt(acceleration / (max(_OVERLAP / max(depth, 1), _DEEP_OVERLAP) * radius))

    impact = closing / (_IMPACT_TRAVEL * radius)
    rates = (
        min(bearing(load), max(bearing(explained), impact)),
        bearing(max(weight * _MIN_LOAD * typical.mass_ratio ** (1 / 3), bond / 2)),
        closing / (_SUBSTEP_TRAVEL * radius),
    )
    return min(max(_MIN_RATE, *rates), _MAX_RATE)
