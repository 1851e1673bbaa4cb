"""A turbulent velocity field: a sum of travelling shear waves, after Kraichnan (1970).

Each wave's amplitude is at right angles to its wave vector, so the sum has no divergence.
No two waves share a direction, length or period, so there is no lattice and nothing repeats.
Unlike lattice noise it needs no look-up for each lane, which would be slow.
"""

from __future__ import annotations

import functools

import numpy as np

from ..compute.jit import bare_helper, helper
from ..compute.lane_math import fma
from ..compute.lanes import splat, splat_vec, vec
from ..compute.vectors import Lanes, Vec, fraction

_WAVE_COUNT = 32
#: In turns a unit of length. An eddy is half a wavelength wide.
_MIN_WAVENUMBER, _MAX_WAVENUMBER = 0.38, 2.0
#: Turns that a wave as wide as an eddy makes in a lifetime, on average.
_MEAN_FREQUENCY = 0.3
#: The RMS of `_sine`.
_SINE_RMS = 0.017399

# Rows of the table, which has one column a wave.
_WAVE_VECTOR, _AMPLITUDE, _FREQUENCY, _PHASE = 0, 3, 6, 7


def _waves() -> np.ndarray:
    # Multiples of irrationals cover every direction more evenly than random numbers would.
    index = np.arange(_WAVE_COUNT) + 0.5
    height, azimuth, twist, speed, phase = np.outer(np.sqrt([2, 3, 13, 7, 11]), index) % 1
    z, azimuth, twist = 2 * height - 1, 2 * np.pi * azimuth, 2 * np.pi * twist
    horizontal = np.sqrt(1 - z * z)
    direction = np.array([horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), z])
    east = np.array([-np.sin(azimuth), np.cos(azimuth), 0 * z])
    amplitude = east * np.cos(twist) + np.cross(direction, east, axis=0) * np.sin(twist)

    # Long waves carry most of the strength, so they are the most numerous: a few would show as
    # stripes. Small eddies are weaker and die sooner, as in real air.
    wavenumber = _MIN_WAVENUMBER * (_MAX_WAVENUMBER / _MIN_WAVENUMBER) ** (
        (index / _WAVE_COUNT) ** 1.5
    )
    amplitude *= wavenumber**-0.5
    amplitude /= _SINE_RMS * np.sqrt(np.sum(amplitude**2))
    frequency = _MEAN_FREQUENCY * (0.1 + 1.8 * speed) * (2 * wavenumber) ** (2 / 3)
    return np.vstack([direction * wavenumber, amplitude, frequency, phase]).astype(np.float32)


_WAVES = _waves()


#: The type of a record's field that holds `frequencies`.
FREQUENCIES = ("f4", _WAVE_COUNT)


@functools.lru_cache(maxsize=16)
def frequencies(period: float = 0, drift: tuple[float, ...] = (0, 0, 0)) -> np.ndarray:
    """Return the turns that each wave makes in a lifetime, for `turbulence_at`.

    With a `period`, in lifetimes, each makes a whole number of turns in that, so the field repeats.
    It then also travels at `drift`, in eddy widths a lifetime, which could not be added afterwards.
    """
    if not period:
        return _WAVES[_FREQUENCY]
    free = _WAVES[_FREQUENCY] - np.dot(drift, _WAVES[_WAVE_VECTOR : _WAVE_VECTOR + 3])
    # Rounded up or down by chance, so that a short loop's waves do not all stand still.
    return (np.floor(free * period + _WAVES[_PHASE]) / period).astype(np.float32)


def shift_of(seed: int) -> np.ndarray:
    """Return the offset to add to positions so that a seed has its own pattern."""
    return seed * np.array([6.18, 4.14, 7.32]) % 50


@helper
def _sine(turns: Lanes) -> Lanes:
    """Approximate a sine's shape to 3%, smoothly enough for fourth-order steps."""
    x = fraction(turns) - 0.5
    square = x * x
    return x * fma(square, square - 5 / 6, splat(7 / 48))


@helper
def turbulence(position: Vec, time: Lanes) -> Vec:
    """Sample a smooth field without divergence, whose mean is 0 and whose RMS length is 1.

    `position` is in widths of the largest eddies, and `time` in their lifetimes.
    """
    return turbulence_at(position, time, _WAVES[_FREQUENCY])


@bare_helper
def turbulence_at(position: Vec, time: Lanes, rates: np.ndarray) -> Vec:
    """Sample `turbulence` with the waves at these `frequencies`."""
    x = y = z = splat(0.0)
    for wave in range(_WAVE_COUNT):
        wavenumber, amplitude = (
            splat_vec(_WAVES, _WAVE_VECTOR, wave),
            splat_vec(_WAVES, _AMPLITUDE, wave),
        )
        turns = fma(time, splat(rates[wave]), splat(_WAVES[_PHASE, wave]))
        turns = fma(wavenumber.x, position.x, turns)
        turns = fma(wavenumber.y, position.y, turns)
        height = _sine(fma(wavenumber.z, position.z, turns))
        x, y, z = (
            fma(amplitude.x, height, x),
            fma(amplitude.y, height, y),
            fma(amplitude.z, height, z),
        )
    return vec(x, y, z)
