"""Turns the flock's state into the rows of a cache file."""

from __future__ import annotations

import numpy as np

from ..jit import kernel
from ..lanes import WIDTH, floor, least, load, load_vec, store, vec
from ..ply import UNIT
from ..vectors import triple
from . import layout as at
from .attitude import load_rotation, rotated


@kernel
def pack(
    start: int,
    stop: int,
    state: np.ndarray,
    origin: np.ndarray,
    startle: float,
    floats: np.ndarray,
    broken: np.ndarray,
) -> None:
    """Write leaves into `floats`, a `layout.POINT` array seen as (n, 8) float32, in id order.

    `startle` is tan(roll / 2) at the height of a startle. Sets `broken[0]` on a non-finite value.
    """
    shorts = floats.view(np.int16)
    ids = state[at.ID].view(np.uint32)
    leaf = np.empty((10, WIDTH), np.float32)
    total = np.float32(0)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        progress = least(load(state, at.STARTLED, i) / at.STARTLE_OVER, 1.0)
        swell = 4.0 * progress * (1.0 - progress)
        w, v = rotated(load_rotation(state, i), vec(swell * swell * startle, 0.0, 0.0))
        store(leaf, 0, 0, load_vec(state, at.POSITION, i) + triple(origin))
        store(leaf, 3, 0, load_vec(state, at.VELOCITY, i))
        store(leaf, 6, 0, floor(w * UNIT + 0.5))
        store(leaf, 7, 0, floor(v * UNIT + 0.5))
        for lane in range(min(WIDTH, len(floats) - i)):
            row = ids[i + lane]
            for column in range(6):
                floats[row, column] = leaf[column, lane]
            for column in range(4):
                shorts[row, 12 + column] = np.int16(leaf[6 + column, lane])
            # Zero times anything finite is zero. A bad velocity reaches the position at once.
            total += np.float32(0) * (leaf[0, lane] + leaf[1, lane] + leaf[2, lane] + leaf[6, lane])
    if total != 0:
        broken[0] = True
