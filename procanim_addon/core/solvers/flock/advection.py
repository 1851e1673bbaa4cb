"""Advects boids by a gas. The drift adds to their own flight, so their limits do not hold it."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lane_math import power
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, splat, store, vec
from ...compute.vectors import Lanes, Record, Vec, clamp, length, unit
from ...physics.flocking.boid_state import DRIFT, POSITION, RANDOM, VELOCITY
from ...physics.gas_wind.baked_wind import wind_at

#: Seconds in which a gust takes hold of a boid.
_GUST_TIME = 0.08
#: In m/s²: air that speeds up by less goes unnoticed, and by more frightens a boid in full.
_FAINT, _VIOLENT = 2.0, 12.0


@bare_helper
def _shortfall(drift: Vec, wanted: Vec) -> Vec:
    """Return what `drift` lacks of `wanted`, along the direction of `wanted`."""
    return unit(wanted) * maximum(length(wanted) - dot(drift, unit(wanted)), 0.0)


@bare_helper
def _flee_blast(field: Record, winds: np.ndarray, position: Vec, speed: Lanes) -> Vec:
    """Return the velocity of fleeing a blast: air that speeds up at once, unlike a steady wind."""
    early = wind_at(field, winds, position, splat(field.seconds))
    late = wind_at(field, winds, position, splat(field.seconds + 1 / field.fps))
    alarm = (length(late) - length(early)) * field.fps
    return unit(late) * (speed * clamp((alarm - _FAINT) / (_VIOLENT - _FAINT), 0.0, 1.0))


def advect(
    state: np.ndarray,
    field: Record,
    winds: np.ndarray,
    seconds: float,
    h: float,
    recovery: float,
    fright: float,
) -> None:
    """Update the boids' DRIFT and move them by it, for a step of `h` centred on `seconds`.

    `field` and `winds` are from `BakedWind`. The drift decays in about `recovery` seconds, and a
    boid flees a blast at about `fright` m/s.
    """
    args = state, field, winds, seconds, h, recovery, fright
    parallel(_advect, state.shape[1] // WIDTH, *args, grain=512)


@bare_kernel
def _advect(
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
    gust_blend = -np.expm1(-h / _GUST_TIME)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, old = load_vec(state, POSITION, i), load_vec(state, DRIFT, i)
        # Boids differ in this, or the flock would be moved as one and not scattered.
        sensitivity, air = 0.5 + load(state, RANDOM, i), vec(0.0, 0.0, 0.0)
        if field.strength and fright:
            old += _shortfall(old, _flee_blast(field, winds, position, sensitivity * fright))
        if field.strength:
            middle = position + (load_vec(state, VELOCITY, i) + old) * (0.5 * h)
            air = wind_at(field, winds, middle, splat(seconds))
        drift = air + (old - air) * power(splat(np.e), (-h / recovery) / sensitivity)
        drift += _shortfall(drift, air) * gust_blend
        store(state, DRIFT, i, drift)
        store(state, POSITION, i, position + (old + drift) * (0.5 * h))
