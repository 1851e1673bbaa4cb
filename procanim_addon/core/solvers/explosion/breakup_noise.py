"""The tiling 3D noise that `breakup` displaces a volume by: curl noise and billows."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

from ...compute import randomness
from ...compute.jit import parallel

#: Texels along a side of the tile.
PERIOD = 64
#: For each octave of the billows: its Worley cells along a side of the tile, and its height.
_OCTAVES = ((4, 1.0), (8, 0.9), (16, 0.6))
#: Waves along a side of the tile, of the longest and the shortest eddies.
_MIN_WAVES, _MAX_WAVES = 4, 18
_WAVES = np.arange(-_MAX_WAVES, _MAX_WAVES + 1)


@functools.cache
def texture() -> np.ndarray:
    """Return float32 [x, y, z, 4]: a displacement without divergence, and a height.

    Each has a mean of 0 and an RMS of 1. The last layer on each axis repeats the first, so that a
    look-up need not wrap.
    """
    jobs = [functools.partial(_billows, cells) for cells, _ in _OCTAVES]
    *billows, x, y, z = _results(jobs + [functools.partial(_spectrum, axis) for axis in range(3)])
    curl = _curl_noise([x, y, z])
    height = sum(gain * each for (_, gain), each in zip(_OCTAVES, billows, strict=True))
    tile = np.empty((PERIOD,) * 3 + (4,), np.float32)
    for part, values in enumerate([*curl, (height - np.mean(height)) / np.std(height)]):
        tile[..., part] = values
    return np.pad(tile, [(0, 1)] * 3 + [(0, 0)], mode="wrap")


def _results(jobs: list[Callable[[], np.ndarray]]) -> list[np.ndarray]:
    """Run the jobs side by side."""
    results = {}

    def run(start: int, stop: int) -> None:
        results.update({n: jobs[n]() for n in range(start, stop)})

    parallel(run, len(jobs), grain=1)
    return [results[n] for n in range(len(jobs))]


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


def _spectrum(axis: int) -> np.ndarray:
    """Return one part of a random vector potential at the `_WAVES`."""
    noise = randomness.uniforms(0, np.arange(PERIOD**3, dtype=np.uint32), axis, 1)
    spectrum = np.fft.rfft(noise.reshape((PERIOD,) * 3))[..., : _MAX_WAVES + 1]
    return np.fft.fft(np.fft.fft(spectrum, axis=1)[:, _WAVES], axis=0)[_WAVES]


def _curl_noise(potential: list[np.ndarray]) -> list[np.ndarray]:
    """Return the three parts of its curl, with the spectrum of Kolmogorov's turbulence."""
    k = np.ix_(_WAVES, _WAVES, _WAVES[_WAVES >= 0])
    length = np.maximum(np.sqrt(k[0] ** 2 + k[1] ** 2 + k[2] ** 2), 1)
    gain = 1j * ((length >= _MIN_WAVES) & (length <= _MAX_WAVES)) * length ** (-17 / 6)
    curl = [gain * (k[a] * potential[b] - k[b] * potential[a]) for a, b in ((1, 2), (2, 0), (0, 1))]
    # By Parseval's theorem. Each wave that runs along Z stands for its mirror image too.
    squares = sum((np.abs(part) ** 2 * np.where(k[2], 2, 1)).sum() for part in curl)
    return _results([functools.partial(_in_space, p * (PERIOD**3 / squares**0.5)) for p in curl])


def _in_space(spectrum: np.ndarray) -> np.ndarray:
    whole = np.zeros((PERIOD, PERIOD, _MAX_WAVES + 1), complex)
    whole[np.ix_(_WAVES, _WAVES)] = spectrum
    return np.fft.irfftn(whole, (PERIOD,) * 3, axes=(0, 1, 2))
