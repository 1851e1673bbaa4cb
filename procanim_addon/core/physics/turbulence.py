"""Swirling air: a sum of travelling shear waves, after Kraichnan (1970).

Each wave pushes at right angles to the way in which it varies, so the sum has no sources or sinks.
No two waves share a direction, length or period, so there is no lattice and nothing repeats.
Unlike lattice noise it needs no look-up for each lane, which would be slow.
"""

from __future__ import annotations

import numpy as np

from ..compute.jit import helper
from ..compute.lane_math import fma
from ..compute.lanes import splat, splat_vec, vec
from ..compute.vectors import Lanes, Vec, fraction

_COUNT = 32
#: In turns a unit of length. A swirl is half a wavelength wide.
_LONGEST, _SHORTEST = 0.38, 2.0
#: Turns that a wave as wide as a swirl makes in a lifetime, on average.
_PACE = 0.3
#: The RMS of `_sine`.
_SINE_RMS = 0.017399

# Rows of the table, which has one column a wave.
_NUMBER, _PUSH, _FREQUENCY, _PHASE = 0, 3, 6, 7


def _waves() -> np.ndarray:
    # Multiples of irrationals cover every direction more evenly than random numbers would.
    index = np.arange(_COUNT) + 0.5
    height, bearing, twist, pace, phase = np.outer(np.sqrt([2, 3, 13, 7, 11]), index) % 1
    z, bearing, twist = 2 * height - 1, 2 * np.pi * bearing, 2 * np.pi * twist
    level = np.sqrt(1 - z * z)
    direction = np.array([level * np.cos(bearing), level * np.sin(bearing), z])
    east = np.array([-np.sin(bearing), np.cos(bearing), 0 * z])
    push = east * np.cos(twist) + np.cross(direction, east, axis=0) * np.sin(twist)

    # Long waves carry most of the strength, so they are the most numerous: a few would show as
    # stripes. Small swirls are weaker and die sooner, as in real air.
    number = _LONGEST * (_SHORTEST / _LONGEST) ** ((index / _COUNT) ** 1.5)
    push *= number**-0.5
    push /= _SINE_RMS * np.sqrt(np.sum(push**2))
    frequency = _PACE * (0.1 + 1.8 * pace) * (2 * number) ** (2 / 3)
    return np.vstack([direction * number, push, frequency, phase]).astype(np.float32)


_WAVES = _waves()


def shift_of(seed: int) -> np.ndarray:
    """What to add to positions for a seed's own pattern."""
    return seed * np.array([6.18, 4.14, 7.32]) % 50


@helper
def _sine(turns: Lanes) -> Lanes:
    """A sine's shape to 3%. Unlike `vectors.wave` it is smooth enough for fourth-order steps."""
    x = fraction(turns) - 0.5
    square = x * x
    return x * fma(square, square - 5 / 6, splat(7 / 48))


@helper
def turbulence(position: Vec, time: Lanes) -> Vec:
    """A smooth field without divergence, whose mean is 0 and whose RMS length is 1.

    `position` is in widths of the largest swirls, and `time` in their lifetimes.
    """
    x = y = z = splat(0.0)
    for wave in range(_COUNT):
        number, push = splat_vec(_WAVES, _NUMBER, wave), splat_vec(_WAVES, _PUSH, wave)
        turns = fma(time, splat(_WAVES[_FREQUENCY, wave]), splat(_WAVES[_PHASE, wave]))
        turns = fma(number.x, position.x, turns)
        turns = fma(number.y, position.y, turns)
        height = _sine(fma(number.z, position.z, turns))
        x, y, z = fma(push.x, height, x), fma(push.y, height, y), fma(push.z, height, z)
    return vec(x, y, z)
