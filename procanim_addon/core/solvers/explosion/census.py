"""Counts the particles that have left their charges, and finds how fast they are."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...compute.bits import count_bits
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, bits, dot, load, load_vec, splat, where
from ...physics.gas.layout import sum_lanes
from ...physics.particle_buffer import ParticleBuffer
from .particle_rows import FUEL, SOOT, STATE, VELOCITY

#: The fuel is spent once it is less than this share of the particles.
_SPENT = 0.01
_BLOCK = 8192


class Census(NamedTuple):
    is_spent: bool
    rms_speed: float  # m/s.


def census(buffers: Iterable[ParticleBuffer]) -> Census:
    total = np.zeros(3)
    for particles in buffers:
        sums = np.empty((-(-particles.count // _BLOCK), 3))
        parallel(_sum_blocks, len(sums), particles.table, particles.count, sums, grain=1)
        total += sums.sum(axis=0)
    fuel, soot, squares = total.tolist()
    return Census(fuel < _SPENT * (fuel + soot), math.sqrt(squares / max(fuel + soot, 1)))


@bare_kernel
def _sum_blocks(start: int, stop: int, particles: np.ndarray, count: int, sums: np.ndarray) -> None:
    """Store each block's counts of fuel and of soot, and the sum of their speeds squared."""
    for block in range(start, stop):
        fuel, soot, squares = 0, 0, splat(0.0)
        for n in range(block * _BLOCK, min((block + 1) * _BLOCK, count), WIDTH):
            state, velocity = load(particles, STATE, n), load_vec(particles, VELOCITY, n)
            fuel += count_bits(bits(state == FUEL))
            soot += count_bits(bits(state == SOOT))
            squares += where((state == FUEL) | (state == SOOT), dot(velocity, velocity), 0.0)
        sums[block, 0], sums[block, 1], sums[block, 2] = fuel, soot, sum_lanes(squares)
