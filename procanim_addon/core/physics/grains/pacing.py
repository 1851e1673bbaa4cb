"""Chooses how long the grains' steps and substeps are, from their size, load and speed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from . import body_columns as columns
from .layout import HIGHEST, LOAD, LOADED, LOWEST, PAIR_SPEED, WALL_SPEED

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


@dataclass(frozen=True)
class Typical:
    """What the grains of a step are like, by a sample."""

    radius: float
    pull: float  # The outside acceleration, in m/s².
    down: np.ndarray
    mass_ratio: float  # Of the heaviest of them all to a typical one.

    @classmethod
    def of(cls, bodies: np.ndarray, order: np.ndarray, heaviest: float) -> Typical:
        sample = bodies[order[:: -(-len(order) // _SAMPLE)]].astype(float)
        pulls = sample[:, columns.ACCELERATION : columns.ACCELERATION + 3]
        middle, mean = len(sample) // 2, pulls.sum(axis=0)
        size = math.hypot(*mean)
        return cls(
            radius=np.sort(sample[:, columns.RADIUS])[middle],
            pull=math.sqrt(np.sort((pulls * pulls).sum(axis=1))[len(sample) * 9 // 10]),
            down=mean / size if size > 0 else np.array([0.0, 0.0, -1.0]),
            mass_ratio=heaviest * np.sort(sample[:, columns.INVERSE_MASS])[middle],
        )


def closing_speed(measures: np.ndarray) -> float:
    """Return the fastest approach in a step, given its (blocks, MEASURE_ROWS, 16) measurements."""
    return float(measures[:, [PAIR_SPEED, WALL_SPEED]].max())


def step_rate(radius: float, pull: float, closing: float, speed: float) -> float:
    """Return the steps a second for grains that close in at one speed, and move at another."""
    travel = _STEP_TRAVEL * radius
    flying = min(speed / travel, _FLYING_STEP_RATE)
    return min(max((closing + pull * _FORESIGHT) / travel, flying), _MAX_STEP_RATE)


def substep_rate(measures: np.ndarray, typical: Typical, bond: float, touching: bool) -> float:
    """Return the substeps a second that a step needs.

    A contact is as stiff as its mass over the substep squared. The load that a collider crushes
    grains with has no bound, so no more counts than their own weight and impacts can explain.
    """
    if not touching:
        return _MIN_RATE
    radius, sums = typical.radius, measures[:, [LOAD, LOADED]].sum(axis=2, dtype=float)
    load = float((sums[:, 0] / np.maximum(sums[:, 1], 1)).max()) ** 0.5
    height = max(float(measures[:, HIGHEST].max() - measures[:, LOWEST].min()), 0.0)
    weight = 2 * typical.pull  # As the acceleration of a pair, whose reduced mass is a half.
    explained = weight * (_CHAIN_FACTOR * height / (2 * radius) + typical.mass_ratio)

    def bearing(acceleration: float) -> float:
        depth = acceleration / (_DEEP_LOAD * weight) if weight else 1
        return math.sqrt(acceleration / (max(_OVERLAP / max(depth, 1), _DEEP_OVERLAP) * radius))

    impact = closing_speed(measures) / (_IMPACT_TRAVEL * radius)
    rates = (
        min(bearing(load), max(bearing(explained), impact)),
        bearing(max(weight * _MIN_LOAD * typical.mass_ratio ** (1 / 3), bond / 2)),
        closing_speed(measures) / (_SUBSTEP_TRAVEL * radius),
    )
    return min(max(_MIN_RATE, *rates), _MAX_RATE)
