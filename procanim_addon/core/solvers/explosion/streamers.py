"""Throws some of a charge's fuel far out in narrow bunches, which leave spikes of fire and smoke.

A particle of a bunch flies unlit and without drag until its fuse runs out. Then it burns
and stops, as any other does. The fuses differ, so the bunch drops its fuel all along its path.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute import randomness
from .charges import Charge

#: The share of a charge's fuel in one streamer, and the most in all of them.
_SHARE, _MAX_SHARE = 0.003, 0.3
#: The range of their speeds, in throw speeds, and of their flights, in seconds at a size of 3 m.
_SPEEDS, _FLIGHTS = (0.6, 1.05), (0.12, 0.22)
#: How much the velocities in one bunch differ, as a share.
_SCATTER = 0.02
#: The size of their grains. Small ones burn at once, and so keep the tip alight.
GRAIN = 0.7
#: No streamer starts more steeply downward than this sine.
_LOWEST = -0.1
_GOLDEN = (math.sqrt(5) - 1) / 2
_FIRST_STREAM = 12


class Streamers(NamedTuple):
    """The particles of a charge that fly in streamers."""

    chosen: np.ndarray  # Indices among the charge's particles.
    leaders: np.ndarray  # For each, the index of the particle whose place it starts from.
    velocities: np.ndarray  # (3, n), in throw speeds.
    fuses: np.ndarray  # In seconds, at a size of 3 m.


def pick(charge: Charge, keys: np.ndarray, count: int, up: np.ndarray) -> Streamers:
    """Share some of the particles with these keys among `count` streamers. `up` has length 1."""
    draw = charge.uniforms(keys, _FIRST_STREAM, 1)[0] / min(_SHARE * count, _MAX_SHARE)
    chosen = np.flatnonzero(draw < 1)
    bunch, along = np.divmod(draw[chosen] * count, 1)
    bunch = np.minimum(bunch.astype(int), count - 1)
    numbers = charge.uniforms(np.arange(count), _FIRST_STREAM, 4)
    # A jittered Fibonacci spiral, since a few random directions would often be lopsided.
    height = _LOWEST + (1 - _LOWEST) * (np.arange(count) + numbers[0]) / count
    turns = np.arange(count) * _GOLDEN + 0.15 * numbers[1] + numbers[1, 0]
    axes = np.repeat(up[:, None], count, axis=1)
    directions = randomness.in_cone(axes, math.pi, np.array([(1 - height) / 2, turns % 1]))
    heads = directions * np.interp(numbers[2], (0, 1), _SPEEDS)
    aside = charge.uniforms(keys[chosen], _FIRST_STREAM + 1, 3) * 2 - 1
    # More is dropped early than late, which tapers the spike.
    fuses = np.interp(numbers[3], (0, 1), _FLIGHTS)[bunch] * (1 - 0.9 * np.sqrt(along))
    leaders = np.zeros(count, int)
    leaders[bunch] = chosen
    return Streamers(chosen, leaders[bunch], heads[:, bunch] + _SCATTER * aside, fuses)
