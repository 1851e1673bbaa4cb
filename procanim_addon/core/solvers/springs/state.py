"""The state of a body, and kernels that read it: NumPy is slow on rows only four long."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.float4 import load_rows
from ...compute.jit import aligned, bare_kernel, parallel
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


class State(NamedTuple):
    """Three (rows, 4) float32 tables (see `float4`), in this order in a checkpoint.

    The rows come in four sections, each padded to whole SIMD lanes:

    1. the vertices;
    2. the *targets*, which follow the animated mesh and hold soft pins and limits;
    3. spare rows, on which the padding of a batch acts;
    4. for strands, orientations. Their "position" is a quaternion x, y, z, w from the rest pose,
       their "displacement" a rotation vector, and their "inverse mass" an inverse inertia.
    """

    #: In metres from the body's origin.
    positions: np.ndarray
    #: The velocity times a substep's length, then the inverse mass, which is 0 if pinned. Working
    #: on these, not on positions, keeps a substep's small changes from being rounded away.
    displacements: np.ndarray
    #: What rounding has left out of the positions so far (Kahan summation).
    rounding_errors: np.ndarray


def new_state(rows: int) -> State:
    return State(*aligned(3, rows, 4))


@bare_kernel
def displacement_range(displacements: np.ndarray, count: int) -> tuple[float, float]:
    """Return the largest difference between two vertices' displacements, and the largest one.

    Both are along any one axis, and infinite if a displacement is not finite.
    """
    low = high = first = vec(displacements[0, 0], displacements[0, 1], displacements[0, 2])
    for i in range(0, count, WIDTH):
        each = where(lane_numbers() < count - i, load_rows(displacements, i)[0], first)
        if bits(~(dot(each, each) < np.inf)):
            return np.inf, np.inf
        low, high = minimum(low, each), maximum(high, each)
    below = vec(reduce_max(-low.x), reduce_max(-low.y), reduce_max(-low.z))
    return reduce_max(max_component(high + below)), reduce_max(max_component(maximum(high, below)))


def in_world(state: State, rows: np.ndarray, origin: np.ndarray, h: float) -> np.ndarray:
    """Return the world positions (m) and velocities (m/s) of some rows, as (n, 6) float32."""
    table = np.empty((len(rows), 6), np.float32)
    parallel(_fill, len(rows), state, rows, origin, np.float32(1 / h), table, grain=16384)
    return table


@bare_kernel
def _fill(
    start: int,
    stop: int,
    state: State,
    rows: np.ndarray,
    origin: np.ndarray,
    rate: np.float32,
    table: np.ndarray,
) -> None:
    for i in range(start, stop):
        row = np.uint32(rows[i])
        for axis in range(3):
            table[i, axis] = state.positions[row, axis] + origin[axis]
            table[i, 3 + axis] = state.displacements[row, axis] * rate
