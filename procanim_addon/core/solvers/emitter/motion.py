"""A particle's step: its free flight, and what becomes of it after the colliders.

Each particle flies only for the part of the step in which it is alive.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from ...compute.lane_memory import prefetch, store_where
from ...compute.lanes import WIDTH, bits, dot, load, load_vec, maximum, minimum, store, vec, where
from ...compute.vectors import Record, clamp, cross
from ...physics.colliders import sphere_rows
from ...physics.forces import acceleration, spin
from ...physics.gas_wind.baked_wind import wind_at
from . import layout as at

#: Ages are sums of rounded steps. With this, a lifetime of whole frames ends on its frame.
_EARLY = 1 - 1e-5
#: In columns: how far ahead a table is fetched.
_AHEAD = 8 * WIDTH


@bare_kernel
def fly(
    state: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    step: Record,
    method: Record,
    forces: Record,
    fields: np.ndarray,
    gas: Record,
    winds: np.ndarray,
    pairs: np.ndarray,
    stages: int,
) -> None:
    """Fill `block` with the flight of the columns from `first` to `last`.

    `pairs` has three rows of forces a stage. With fewer `stages` than the method has, TO is where
    the next stage's forces are wanted.
    """
    per_h, per_part = np.float32(1) / step.h, np.float32(1) / np.float32(step.parts)
    for i in range(first, last, WIDTH):
        j = i - first
        for row in range(at.ID):
            prefetch(state, row, i + _AHEAD)
        age, unborn = load(state, at.AGE, i) + step.elapsed, load(state, at.FLIGHT, i) < 0.0
        begin = where(unborn, clamp(-age * per_h, 0.0, 1.0), 0.0)
        lifetime = load(state, at.LIFETIME, i)
        end = clamp((lifetime - age) * per_h, begin, step.reach)
        due = (lifetime > 0.0) & (-age * per_h <= step.reach + 1e-3)
        store(block, sphere_rows.START_TIME, j, minimum(begin, end))
        store(block, sphere_rows.END_TIME, j, where(due, end, -1.0))
        if not bits(due):
            continue

        start, velocity = load_vec(state, at.POSITION, i), load_vec(state, at.VELOCITY, i)
        per_mass, radius = 1.0 / load(state, at.MASS, i), load(state, at.RADIUS, i)
        store(block, sphere_rows.START, j, start)
        store(block, sphere_rows.START_VELOCITY, j, velocity)
        h, seconds = maximum(end - begin, 0.0) * (step.h * per_part), begin * step.h + step.seconds
        moved = vec(0.0, 0.0, 0.0)
        for _ in range(step.parts):
            trial, pull = velocity, vec(0.0, 0.0, 0.0)
            mean_velocity = mean_pull = vec(0.0, 0.0, 0.0)
            for stage in range(min(stages + 1, method.stages)):
                ahead = h * method.when[stage]
                place, trial = start + (moved + trial * ahead), velocity + pull * ahead
                if stage == stages:
                    store(block, sphere_rows.END, j, place)
                    break
                pull = acceleration(forces, fields, place, trial, seconds + ahead, per_mass, radius)
                if gas.strength:
                    pull += wind_at(gas, winds, place, seconds + ahead) * (per_mass * forces.drag)
                if i < step.paired:
                    pull += load_vec(pairs, 3 * stage, i) * per_mass
                if forces.charge != 0 and not method.symplectic:
                    pull += cross(trial, spin(forces, per_mass))
                mean_velocity += trial * method.weight[stage]
                mean_pull += pull * method.weight[stage]
            if forces.charge != 0 and method.symplectic:
                # Boris's turn, which keeps the speed: a push along the tangent would spiral out.
                axis, half = spin(forces, per_mass) * (0.5 * h), velocity + pull * (0.5 * h)
                velocity += cross(half + cross(half, axis), axis) * (2.0 / (1.0 + dot(axis, axis)))
            velocity += mean_pull * h
            moved += (velocity if method.symplectic else mean_velocity) * h
            seconds += h
        if stages < method.stages:
            continue

        store(block, sphere_rows.END, j, start + moved)
        store(block, sphere_rows.END_VELOCITY, j, velocity)
        if step.collided:
            # The drag's rate, less what a whole step of it would overdo.
            rate = per_mass * forces.drag
            store(block, sphere_rows.DRAG_RATE, j, rate / (1.0 + rate * (0.5 * step.h)))
            store(block, sphere_rows.RADIUS, j, radius)
            origin = where(
                load(state, at.LINEAGE, i) < 256.0,
                sphere_rows.SPAWN_FROM_SOURCE,
                sphere_rows.SPAWN_IN_PLACE,
            )
            store(block, sphere_rows.SPAWN, j, where(unborn, origin, sphere_rows.NO_SPAWN))
            store(block, sphere_rows.ANCHOR, j, load(state, at.STUCK, i))


@bare_kernel
def land(state: np.ndarray, first: int, last: int, block: np.ndarray, step: Record) -> None:
    """Put the end of the flight in `block` into the state, and mark who died."""
    for i in range(first, last, WIDTH):
        j = i - first
        begin, end = load(block, sphere_rows.START_TIME, j), load(block, sphere_rows.END_TIME, j)
        due, age = begin <= end, load(state, at.AGE, i)
        store(state, at.AGE, i, age + step.aging)
        lifetime, flight = load(state, at.LIFETIME, i), load(state, at.FLIGHT, i)
        died = due & (age + (step.elapsed + step.reach * step.h) >= lifetime * _EARLY)
        gone, flown = died, maximum(flight, 0.0) + (end - begin) * step.h
        touched = due & (load(block, sphere_rows.TOUCHED, j) > 0.0)
        if step.collided and bits(touched):
            killed = where(touched, load(block, sphere_rows.KILL_TIME, j), np.inf)
            gone |= killed < np.inf
            died = gone & (killed >= 0.0)
            store_where(block, sphere_rows.END_TIME, j, died, minimum(killed, end))
            flown = where(touched, minimum(load(block, sphere_rows.SINCE_BOUNCE, j), flown), flown)
            store_where(state, at.STUCK, i, touched, load(block, sphere_rows.ANCHOR, j))
        store(block, at.DIED, j, where(died, 1.0, 0.0))
        if bits(gone):
            store_where(state, at.LIFETIME, i, gone, at.GONE)
        store_where(state, at.FLIGHT, i, due, flown)
        for row, result in (
            (at.POSITION, sphere_rows.END),
            (at.VELOCITY, sphere_rows.END_VELOCITY),
        ):
            store_where(state, row, i, due, load_vec(block, result, j))
