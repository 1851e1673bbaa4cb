"""The ladder of strides, from a step backward to the fastest run.

Each rung is a whole number of rows long, so that it plays without a skipped or a repeated pose.
An agent keeps to a speed between two rungs by taking some steps from each.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..locomotion import Gait
from ..skeleton import Skeleton
from . import strides
from .poses import Poses

#: Fractions of the slowest gait's speed, from a step backward to its own.
_SLOW = (-0.25, 0.0, 0.14, 0.3, 0.47, 0.64, 0.81)
_SPACING = 1.24  # The largest ratio of neighbouring rungs' speeds.
#: Times its own speed that a gait is hurried to, if there is a faster one and if there is not.
_FAST, _FASTEST = 1.5, 2.2
_SPRINT = 9.0  # m/s. Nobody is hurried far past this.
_LONGEST = 1.28  # Times its own stride. Past that, only the cadence rises.
_DISTINCT = 1.35  # A gait must be this much faster than the last to be worth a change.
_OVERLAP = 1.04  # Two gaits both reach this far past the speed at which they change.
_CHANGE_SECONDS = 0.2
_SIDESTEP = 0.2  # Of a leg's length in a stride, which keeps the feet from crossing.


@dataclass(frozen=True, eq=False)
class Rung:
    poses: Poses
    gait: int  # Counted from the slowest, and -1 in a change from one to the next.


@dataclass(frozen=True, eq=False)
class Ladder:
    rungs: list[Rung]
    sidesteps: list[Poses]  # To the left and to the right.
    speeds: list[float]  # Of the gaits, as they were animated.

    #: The index of the rung that steps on the spot.
    ON_THE_SPOT = _SLOW.index(0.0)


def of(skeleton: Skeleton, offered: list[Gait], square: Poses, rate: float) -> Ladder:
    """Return the ladder of gaits that are sorted by speed, at `rate` rows to a clip's second."""
    gaits = offered[:1]
    for gait in offered[1:]:
        if gait.speed > _DISTINCT * gaits[-1].speed:
            gaits.append(gait)
    changes = [
        min(np.sqrt(a.speed * b.speed), _FAST * a.speed) for a, b in itertools.pairwise(gaits)
    ]
    hurry = np.clip(_SPRINT * skeleton.size / gaits[-1].speed, _SPACING, _FASTEST)
    tops = [*(_OVERLAP * speed for speed in changes), hurry * gaits[-1].speed]
    rungs: list[Rung] = []
    sidesteps: list[Poses] = []
    cycle = None
    for index, gait in enumerate(gaits):
        cycle = strides.sampled(skeleton, gait, cycle)
        lower = _spaced(changes[index - 1] / _OVERLAP / gait.speed, 1.0)[:-1] if index else _SLOW
        own = []
        for fraction in (*lower, *_spaced(1.0, tops[index] / gait.speed)):
            count = _count(gait, fraction, rate)
            scale = fraction * count / (gait.period * rate)
            own.append(strides.refitted(skeleton, cycle, square, count, scale))
        if index:
            slower, count = rungs[-1].poses, min(round(_CHANGE_SECONDS * rate), 8)
            weights = np.arange(1, count) / count
            rungs += [Rung(strides.between(skeleton, slower, own[0], w), -1) for w in weights]
        else:
            count, aside = _count(gait, 1.0, rate), _SIDESTEP * skeleton.leg_length / gait.stride
            sidesteps = [
                strides.refitted(skeleton, cycle, square, count, 0.0, way * aside)
                for way in (1, -1)
            ]
        rungs += [Rung(poses, index) for poses in own]
    return Ladder(rungs, sidesteps, [gait.speed for gait in gaits])


def _spaced(low: float, high: float) -> np.ndarray:
    return np.geomspace(low, high, int(np.ceil(np.log(high / low) / np.log(_SPACING))) + 1)


def _count(gait: Gait, fraction: float, rate: float) -> int:
    """Return the rows of a stride at a fraction of the gait's speed, which cadence shares in."""
    cadence = max(abs(fraction) ** 0.45, fraction / _LONGEST, 0.9) if fraction else 1.1
    return max(round(gait.period * rate / cadence), 4)
