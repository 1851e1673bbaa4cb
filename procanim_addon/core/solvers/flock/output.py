"""Turns the flock's state into the rows of a cache file."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ...base.errors import ProcAnimError
from ...cache.ply import UNIT
from ...compute.float4 import scatter
from ...compute.jit import kernel, parallel
from ...compute.lane_memory import prefetch
from ...compute.lanes import WIDTH, bits, floor, load, load_vec, minimum, splat, vec
from ...compute.recycling import Recycler
from ...compute.vectors import triple
from ...physics.flocking.boid_state import (
    DRIFT,
    ID,
    POSITION,
    SINCE_STARTLE,
    STARTLE_OVER,
    VELOCITY,
)
from .orientation import load_orientation, rotated
from .records import POINT

#: Boids are written all over the frame, so their places are fetched this many boids before.
_AHEAD = 2 * WIDTH


@intrinsic
def _two_shorts(_: Any, low: Any, high: Any) -> Any:
    """Pack two lanes of whole numbers as int16 pairs, in the bits of one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        ints = ir.VectorType(ir.IntType(32), WIDTH)
        first, second = (builder.fptosi(lanes, ints) for lanes in args)
        first = builder.and_(first, ints([0xFFFF] * WIDTH))
        both = builder.or_(first, builder.shl(second, ints([16] * WIDTH)))
        return builder.bitcast(both, args[0].type)

    return low(low, high), generate


def to_points(
    state: np.ndarray, count: int, origin: np.ndarray, startle_roll: float, memory: Recycler
) -> np.ndarray:
    """Return the boids as POINT records in id order, in world space.

    `startle_roll` is the roll in radians at the height of a startle.
    """
    if len(state) > DRIFT:
        state = state.copy()
        state[VELOCITY : VELOCITY + 3] += state[DRIFT:]
    floats, broken = memory.empty("points", 2 * count + 2, 4), np.zeros(1, bool)
    args = state, origin, math.tan(startle_roll / 2), floats, broken
    parallel(_pack, state.shape[1] // WIDTH, *args, grain=512)
    refuse_non_finite(broken[0])
    return floats.reshape(-1).view(POINT)[:-1]


def refuse_non_finite(is_broken: bool) -> None:
    if is_broken:
        raise ProcAnimError(
            "the boids' motion is no longer a finite number. Bring extreme values of the "
            "gains, max_force, mass or the leader's position back toward their defaults."
        )


@kernel
def _pack(
    start: int,
    stop: int,
    state: np.ndarray,
    origin: np.ndarray,
    startle: float,
    floats: np.ndarray,
    broken: np.ndarray,
) -> None:
    """Write leaves into `floats`, a POINT array seen as (2 n + 2, 4), in id order.

    The last point is a spare, for the padding. `startle` is tan(roll / 2) at the height of a
    startle. Sets `broken[0]` on a non-finite value.
    """
    count, ids = len(floats) // 2 - 1, state[ID].view(np.int32)
    halves, total = np.empty((2, WIDTH), np.int32), splat(0.0)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        progress = minimum(load(state, SINCE_STARTLE, i) / STARTLE_OVER, 1.0)
        swell = 4.0 * progress * (1.0 - progress)
        w, v = rotated(load_orientation(state, i), vec(swell * swell * startle, 0.0, 0.0))
        position = load_vec(state, POSITION, i) + triple(origin)
        velocity = load_vec(state, VELOCITY, i)
        # Zero times anything finite is zero. A bad velocity reaches the position at once.
        total += (position.x + position.y + position.z + w) * 0.0
        w, v = floor(w * UNIT + 0.5), floor(v * UNIT + 0.5)
        for lane in range(WIDTH):
            row = 2 * (ids[np.uint64(i + lane)] if i + lane < count else count)
            halves[0, lane], halves[1, lane] = row, row + 1
        for ahead in range(i + _AHEAD, min(i + _AHEAD + WIDTH, count)):
            prefetch(floats, 2 * ids[np.uint64(ahead)], 0)
        scatter(floats, halves, 0, 0, position, velocity.x)
        rest = vec(velocity.y, velocity.z, _two_shorts(w, v.x))
        scatter(floats, halves, 1, 0, rest, _two_shorts(v.y, v.z))
    if bits(~(total == 0.0)):
        broken[0] = True
