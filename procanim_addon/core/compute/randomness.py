"""Counter-based random numbers: a hash of a seed, a stream number and a particle's key.

A particle's numbers therefore do not depend on steps, order or threads.
"""

from __future__ import annotations

import numpy as np

from .jit import bare_helper, kernel


@bare_helper
def _mixed(value: np.uint64) -> np.uint64:
    """Apply the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@bare_helper
def stream(seed: int, number: int) -> np.uint64:
    """Return the state of a seed's stream `number`, for `uniform`."""
    return _mixed((np.uint64(seed) << np.uint64(32)) + np.uint64(number) + np.uint64(1))


@bare_helper
def uniform(state: np.uint64, key: np.uint32) -> np.float32:
    """Return a key's uniform random number in [0, 1) from a stream."""
    value = _mixed(state + np.uint64(key) * np.uint64(0x9E3779B97F4A7C15))
    return np.float32(np.int32(value >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def uniforms(seed: int, keys: np.ndarray, first: int, count: int) -> np.ndarray:
    """Return the keys' uniform numbers in `count` streams from `first` on, as (count, keys)."""
    result = np.empty((count, len(keys)), np.float32)
    for row in range(count):
        state = stream(seed, first + row)
        for i in range(len(keys)):
            result[row, i] = uniform(state, keys[i])
    return result


@kernel
def child_keys(parents: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return a key for each (parent key, child number) pair."""
    keys = np.empty(len(parents), np.uint32)
    for i in range(len(keys)):
        keys[i] = _mixed(_mixed(np.uint64(parents[i])) + np.uint64(numbers[i])) >> np.uint64(32)
    return keys


def random_factor(numbers: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """Map uniform numbers in [0, 1) to factors from 1 - spread to 1 + spread."""
    return 1 + (2 * numbers - 1) * np.float32(spread)


def in_cone(axes: np.ndarray, angle: np.ndarray | float, numbers: np.ndarray) -> np.ndarray:
    """Return `axes` (3, n) tilted by up to `angle` radians, uniformly over the spherical cap.

    `numbers` is (2, n), uniform in [0, 1).
    """
    size = np.sqrt(np.sum(axes * axes, axis=0))
    x, y, z = axes / np.maximum(size, np.float32(1e-30))
    drop = numbers[0] * np.float32(2 * np.sin(np.divide(angle, 2)) ** 2)
    ring, azimuth = np.sqrt(drop * (2 - drop)) * size, np.float32(2 * np.pi) * numbers[1]
    a, b = ring * np.cos(azimuth), ring * np.sin(azimuth)
    # An orthonormal basis about the axis, without a branch (Duff et al. 2017).
    sign = np.copysign(np.float32(1), z)
    bend = (a * sign * x + b * y) / (sign + z)
    aside = np.array([a - x * bend, b * sign - y * bend, -(sign + z) * bend])
    return axes * (1 - drop) + aside


def directions(numbers: np.ndarray) -> np.ndarray:
    """Return unit vectors (3, n) uniform on the sphere, from uniform `numbers` (2, n)."""
    z, azimuth = 2 * numbers[0] - 1, np.float32(2 * np.pi) * numbers[1]
    ring = np.sqrt(1 - z * z)
    return np.array([ring * np.cos(azimuth), ring * np.sin(azimuth), z])
