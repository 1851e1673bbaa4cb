"""A gas carries boids off. Its drift adds to their own flight, so their limits do not hold it."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import power
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, splat, store, vec
from ...compute.vectors import Lanes, Record, Vec, clamp, length, unit
from ...physics.gas_wind.baked_wind import wind_at
from . import layout as at

#: Seconds in which a gust takes hold of a boid.
_CAUGHT = 0.08
#: In m/s²: air that speeds up by less goes unnoticed, and by more frightens a boid in full.
_FAINT, _VIOLENT = 2.0, 12.0


@bare_helper
def _lacking(drift: Vec, wanted: Vec) -> Vec:
    """What `drift` falls short of `wanted`, along that."""
    return unit(wanted) * maximum(length(wanted) - dot(drift, unit(wanted)), 0.0)


@bare_helper
def _bolt(field: Record, winds: np.ndarray, position: Vec, speed: Lanes) -> Vec:
    """The flight from a blast, which is air that speeds up at once: a steady wind is none."""
    early = wind_at(field, winds, position, splat(field.seconds))
    late = wind_at(field, winds, position, splat(field.seconds + 1 / field.fps))
    alarm = (length(late) - length(early)) * field.fps
    return unit(late) * (speed * clamp((alarm - _FAINT) / (_VIOLENT - _FAINT), 0.0, 1.0))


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
    fright: float,
) -> None:
    """Move the leaves from `start` to `stop` by their drift, for the step about `seconds`."""
    caught = -np.expm1(-h / _CAUGHT)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, old = load_vec(state, at.POSITION, i), load_vec(state, at.DRIFT, i)
        # Boids differ in this, or the flock would be moved as one and not scattered.
        nerves, air = 0.5 + load(state, at.QUIRK, i), vec(0.0, 0.0, 0.0)
        if field.strength and fright:
            old += _lacking(old, _bolt(field, winds, position, nerves * fright))
        if field.strength:
            middle = position + (load_vec(state, at.VELOCITY, i) + old) * (0.5 * h)
            air = wind_at(field, winds, middle, splat(seconds))
        drift = air + (old - air) * power(splat(np.e), (-h / recovery) / nerves)
        drift += _lacking(drift, air) * caught
        store(state, at.DRIFT, i, drift)
        store(state, at.POSITION, i, position + (old + drift) * (0.5 * h))
