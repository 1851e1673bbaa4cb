"""The tiling 3D noise that `breakup` displaces a volume by: curl noise and billows."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from ...compute import randomness

#: Texels along a side of the tile.
PERIOD = 64
#: For each octave of the billows: its Worley cells along a side of the tile, and its height.
_OCTAVES = ((4, 1.0), (8, 0.9), (16, 0.6))
#: Waves along a side of the tile, of the longest and the shortest eddies.
_MIN_WAVES, _MAX_WAVES = 4, 18


@functools.cache
def texture() -> np.ndarray:
    """Return float32 [x, y, z, 4]: a displacement without divergence, and a height.

    Each has a mean of 0 and an RMS of 1. The last layer on each axis repeats the first, so that a
    look-up need not wrap.
    """
    height = sum(gain * _billows(cells) for cells, gain in _OCTAVES)
    height = (height - np.mean(height)) / np.std(height)
    tile = np.stack([*_curl_noise(), height], axis=-1).astype(np.float32)
    return np.pad(tile, [(0, 1)] * 3 + [(0, 0)], mode="wrap")


def _uniforms(side: int, stream: int) -> np.ndarray:
    keys = np.arange(side**3, dtype=np.uint32)
    return randomness.uniforms(0, keys, 3 * stream, 3).reshape(3, side, side, side)


def _billows(cells: int) -> np.ndarray:
    """Return domes with creases between: minus the squared distance to the nearest seed."""
    seeds, texels = _uniforms(cells, cells), PERIOD // cells
    within = (np.arange(texels, dtype=np.float32) + 0.5) / texels
    nearest = np.full((texels,) * 3 + (cells,) * 3, np.inf, np.float32)
    for step in itertools.product((-1, 0, 1), repeat=3):
        shifted = np.roll(seeds, np.negative(step), (1, 2, 3))
        x, y, z = (np.subtract.outer(within - step[a], shifted[a]) ** 2 for a in range(3))
        np.minimum(nearest, x[:, None, None] + y[:, None] + z, out=nearest)
    return -nearest.transpose(3, 0, 4, 1, 5, 2).reshape((PERIOD,) * 3)


def _curl_noise() -> np.ndarray:
    """Return (3, x, y, z), with the spectrum of Kolmogorov's turbulence."""
    waves = np.fft.fftfreq(PERIOD, 1 / PERIOD)
    k = np.array(np.meshgrid(waves, waves, waves[: PERIOD // 2 + 1], indexing="ij"))
    length = np.maximum(np.linalg.norm(k, axis=0), 1)
    band = (length >= _MIN_WAVES) & (length <= _MAX_WAVES)
    potential = np.fft.rfftn(_uniforms(PERIOD, 0), axes=(1, 2, 3)) * band * length ** (-17 / 6)
    curl = np.fft.irfftn(1j * np.cross(k, potential, axis=0), (PERIOD,) * 3, axes=(1, 2, 3))
    return curl / np.sqrt(3 * np.mean(curl**2))
