"""Random numbers that belong to a particle, and so do not depend on steps, order or threads."""

from __future__ import annotations

import numpy as np

from .jit import bare_helper, kernel


@bare_helper
def _mixed(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@bare_helper
def stream(seed: int, number: int) -> np.uint64:
    return _mixed((np.uint64(seed) << np.uint64(32)) + np.uint64(number) + np.uint64(1))


@bare_helper
def share(of_stream: np.uint64, key: np.uint32) -> np.float32:
    """A key's number in a stream, from 0 up to 1."""
    value = _mixed(of_stream + np.uint64(key) * np.uint64(0x9E3779B97F4A7C15))
    return np.float32(np.int32(value >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def shares(seed: int, keys: np.ndarray, first: int, count: int) -> np.ndarray:
    """The keys' numbers in `count` streams from `first` on, as (count, keys)."""
    result = np.empty((count, len(keys)), np.float32)
    for row in range(count):
        of_stream = stream(seed, first + row)
        for i in range(len(keys)):
            result[row, i] = share(of_stream, keys[i])
    return result


@kernel
def child_keys(parents: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    keys = np.empty(len(parents), np.uint32)
    for i in range(len(keys)):
        keys[i] = _mixed(_mixed(np.uint64(parents[i])) + np.uint64(numbers[i])) >> np.uint64(32)
    return keys


def about_one(numbers: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """From 1 - spread to 1 + spread."""
    return 1 + (2 * numbers - 1) * np.float32(spread)


def in_cone(axes: np.ndarray, angle: np.ndarray | float, numbers: np.ndarray) -> np.ndarray:
    """`axes` (3, n) turned by up to `angle`, evenly over that cap; two numbers each."""
    size = np.sqrt(np.sum(axes * axes, axis=0))
    x, y, z = axes / np.maximum(size, np.float32(1e-30))
    drop = numbers[0] * np.float32(2 * np.sin(np.divide(angle, 2)) ** 2)
    ring, turn = np.sqrt(drop * (2 - drop)) * size, np.float32(2 * np.pi) * numbers[1]
    a, b = ring * np.cos(turn), ring * np.sin(turn)
    # Two directions square to the axis, without a branch (Duff et al. 2017).
    sign = np.copysign(np.float32(1), z)
    bend = (a * sign * x + b * y) / (sign + z)
    aside = np.array([a - x * bend, b * sign - y * bend, -(sign + z) * bend])
    return axes * (1 - drop) + aside


def directions(numbers: np.ndarray) -> np.ndarray:
    """Unit vectors (3, n), evenly all round; two numbers each."""
    z, turn = 2 * numbers[0] - 1, np.float32(2 * np.pi) * numbers[1]
    ring = np.sqrt(1 - z * z)
    return np.array([ring * np.cos(turn), ring * np.sin(turn), z])
