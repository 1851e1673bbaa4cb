"""A gas carries boids off. Its drift adds to their own flight, so their limits do not hold it."""

from __future__ import annotations

import numpy as np

from ..gas_wind.air import air_at
from ..jit import bare_kernel
from ..lane_math import power
from ..lanes import WIDTH, dot, load, load_vec, most, splat, store, vec
from ..vectors import Record, length, unit
from . import layout as at

#: Seconds in which a gust takes hold of a boid.
_CAUGHT = 0.08


@bare_kernel
def carry(
    start: int,
    stop: int,
    state: np.ndarray,
    field: Record,
    winds: np.ndarray,
    seconds: float,
    h: float,
    recovery: float,
) -> None:
    """Move the leaves from `start` to `stop` by their drift, for the step about `seconds`."""
    caught = -np.expm1(-h / _CAUGHT)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, old = load_vec(state, at.POSITION, i), load_vec(state, at.DRIFT, i)
        air = vec(0.0, 0.0, 0.0)
        if field.strength:
            middle = position + (load_vec(state, at.VELOCITY, i) + old) * (0.5 * h)
            air = air_at(field, winds, middle, splat(seconds))
        # Some recover sooner than others, or the flock would be moved as one and not scattered.
        kept = power(splat(np.e), (-h / recovery) / (0.5 + load(state, at.QUIRK, i)))
        drift = air + (old - air) * kept
        drift += unit(air) * (most(length(air) - dot(drift, unit(air)), 0.0) * caught)
        store(state, at.DRIFT, i, drift)
        store(state, at.POSITION, i, position + (old + drift) * (0.5 * h))
