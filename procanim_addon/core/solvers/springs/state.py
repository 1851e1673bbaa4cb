"""Reads a body's state (see `layout`), which NumPy is slow at: its rows are only four long."""

from __future__ import annotations

import numpy as np

from ...compute.float4 import load_rows
from ...compute.jit import bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    maximum,
    minimum,
    reduce_max,
    vec,
    where,
)
from ...compute.vectors import max_component


@bare_kernel
def extremes(moves: np.ndarray, count: int) -> tuple[float, float]:
    """On any axis, the most that two vertices' moves differ, and the longest; infinite for NaN."""
    low = high = own = vec(moves[0, 0], moves[0, 1], moves[0, 2])
    for i in range(0, count, WIDTH):
        move = where(lane_numbers() < count - i, load_rows(moves, i)[0], own)
        if bits(~(dot(move, move) < np.inf)):
            return np.inf, np.inf
        low, high = minimum(low, move), maximum(high, move)
    under = vec(reduce_max(-low.x), reduce_max(-low.y), reduce_max(-low.z))
    return reduce_max(max_component(high + under)), reduce_max(max_component(maximum(high, under)))


def in_world(state: np.ndarray, rows: np.ndarray, origin: np.ndarray, h: float) -> np.ndarray:
    """The positions and velocities of some rows, as (n, 6)."""
    table = np.empty((len(rows), 6), np.float32)
    _fill(state, rows, origin, np.float32(1 / h), table)
    return table


@bare_kernel
def _fill(
    state: np.ndarray, rows: np.ndarray, origin: np.ndarray, rate: np.float32, table: np.ndarray
) -> None:
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        for axis in range(3):
            table[i, axis] = state[0, row, axis] + origin[axis]
            table[i, 3 + axis] = state[1, row, axis] * rate
