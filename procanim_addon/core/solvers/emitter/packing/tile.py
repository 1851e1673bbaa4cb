"""A dense random packing of spheres in a cube whose opposite faces join, so that it tiles space.

Spheres are dropped in at random and their overlaps relaxed away (Jodrey and Tory 1985). That is
too quick for crystals to grow, even if all have one size. Copies of one tile then pack any number
of grains for the price of a few thousand.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute import randomness
from ....compute.jit import kernel
from .settings import PACKING_FRACTION, grain_volume

#: Spheres in a tile, which is then 15 of them wide.
COUNT = 4096
_FIRST_STREAM = 200
#: Spheres are relaxed as this much larger, so that their true overlaps end in a finite time.
_SWELLING = 1.003
#: Pairs are listed up to this gap, in mean radii, and anew for each run of sweeps.
_SKIN = 0.8
#: The sweeps of each run, and the share of its last move that a sphere repeats in each. That
#: speeds up the end, but at first it would throw spheres beyond the pairs that are listed.
_RUNS = ((3, 0.0), (6, 0.0), (12, 0.0), (20, 0.5), (40, 0.7), (80, 0.8), (150, 0.85))
_MAX_REPAIRS = 20
#: Leaves room for the rounding of positions.
_MARGIN = 1.0005


class Tile(NamedTuple):
    """Lengths are in mean radii."""

    centres: np.ndarray  #: (3, COUNT), from 0 to `width`.
    radii: np.ndarray
    width: float


def relaxed(seed: int, radius_random: float) -> Tile:
    """Return a tile in which no spheres overlap."""
    randoms = randomness.uniforms(seed, np.arange(COUNT, dtype=np.uint32), _FIRST_STREAM, 3)
    radii = randomness.random_factor((np.arange(COUNT) + 0.5) / COUNT, radius_random)
    width = (COUNT * grain_volume(1, radius_random) / PACKING_FRACTION) ** (1 / 3)
    centres = randoms.astype(float) * width
    for sweeps, momentum in _RUNS:
        _relax(centres, radii * _SWELLING, width, sweeps, momentum)
    for _ in range(_MAX_REPAIRS):  # A very small sphere may have been flung into another.
        if _relax(centres, radii, width, 0, 0.0) < _SWELLING:
            break
        _relax(centres, radii * _SWELLING, width, 40, 0.5)
    growth = _MARGIN * max(_relax(centres, radii, width, 0, 0.0), 1)
    return Tile(centres * growth, radii, width * growth)


@kernel
def _relax(
    centres: np.ndarray, radii: np.ndarray, width: float, sweeps: int, momentum: float
) -> float:
    """Push overlapping pairs apart. Return by what factor the tile had to grow to part them all."""
    x, y, z = centres[0], centres[1], centres[2]
    pairs, squares, growth = [], np.empty(len(x)), 0.0
    for i in range(len(x)):
        for j in range(i):  # On its own, so that it vectorises.
            dx, dy, dz = abs(x[i] - x[j]), abs(y[i] - y[j]), abs(z[i] - z[j])
            dx, dy, dz = min(dx, width - dx), min(dy, width - dy), min(dz, width - dz)
            squares[j] = dx * dx + dy * dy + dz * dz
        for j in range(i):
            if squares[j] < (radii[i] + radii[j] + _SKIN) ** 2:
                pairs.append((i, j))
                growth = max(growth, (radii[i] + radii[j]) / np.sqrt(squares[j]))
    inverse, before = 1 / width, centres.copy()
    for _ in range(sweeps):
        for axis in range(3):
            for i in range(len(x)):
                now = centres[axis, i]
                centres[axis, i] += momentum * (now - before[axis, i])
                before[axis, i] = now
        for i, j in pairs:
            dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            dx -= width * np.rint(dx * inverse)
            dy -= width * np.rint(dy * inverse)
            dz -= width * np.rint(dz * inverse)
            square, contact = dx * dx + dy * dy + dz * dz, radii[i] + radii[j]
            if 0 < square < contact * contact:
                push = 0.5 * (contact / np.sqrt(square) - 1)
                x[i], y[i], z[i] = x[i] + push * dx, y[i] + push * dy, z[i] + push * dz
                x[j], y[j], z[j] = x[j] - push * dx, y[j] - push * dy, z[j] - push * dz
    for axis in range(3):
        for i in range(len(x)):
            centres[axis, i] -= width * np.floor(centres[axis, i] * inverse)
    return growth
