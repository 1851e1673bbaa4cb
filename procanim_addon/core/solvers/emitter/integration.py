"""The kernels on either side of the collisions: integrating, and finishing the step.

Each particle moves only for the part of the step in which it is alive.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_memory import prefetch, store_where
from ...compute.lanes import WIDTH, bits, dot, load, load_vec, maximum, minimum, store, vec, where
from ...compute.vectors import Lanes, Record, Vec, clamp, cross
from ...physics.colliders import sphere_rows
from ...physics.forces import acceleration, gyrofrequency
from ...physics.gas_wind.baked_wind import wind_at
from .layout import (
    AGE,
    ANCHOR,
    DEAD,
    DIED,
    FLIGHT_TIME,
    ID,
    LIFETIME,
    LINEAGE,
    MASS,
    POSITION,
    RADIUS,
    VELOCITY,
)

#: Ages are sums of rounded steps. With this, a lifetime of whole frames ends on its frame.
_LIFETIME_TOLERANCE = 1 - 1e-5
#: In columns.
_PREFETCH_DISTANCE = 8 * WIDTH


class ForceModel(NamedTuple):
    """All that acts on the particles during one step."""

    forces: Record  # A `forces.FORCES`.
    fields: np.ndarray  # Blender's force fields, as `field_layout.FIELD`.
    wind: Record  # A baked gas's wind, and its voxels: see `BakedWind`.
    wind_table: np.ndarray
    #: Newtons, (3 * stages, n), on the first n particles. Children born in the step feel none.
    pair_forces: np.ndarray


NO_PAIR_FORCES = np.zeros((0, 0), np.float32)


@bare_helper
def _acceleration(
    model: ForceModel,
    position: Vec,
    velocity: Vec,
    seconds: Lanes,
    inverse_mass: Lanes,
    radius: Lanes,
) -> Vec:
    """Return the acceleration from the force settings, the force fields and a gas's wind."""
    forces = model.forces
    total = acceleration(forces, model.fields, position, velocity, seconds, inverse_mass, radius)
    if model.wind.strength:
        wind = wind_at(model.wind, model.wind_table, position, seconds)
        total += wind * (inverse_mass * forces.drag)
    return total


@bare_helper
def _boris_rotation(velocity: Vec, axis: Vec) -> Vec:
    """Return a magnetic field's change to the mid-step velocity, by Boris's method.

    It keeps the speed, where a push along the tangent would spiral out. `axis` is qB/m times half
    the step.
    """
    return cross(velocity + cross(velocity, axis), axis) * (2.0 / (1.0 + dot(axis, axis)))


@bare_kernel
def integrate(
    particles: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    step: Record,
    method: Record,
    model: ForceModel,
    stages: int,
) -> None:
    """Integrate the particles from `first` to `last`, and write their paths to `block`.

    Colliders are ignored, and `particles` is not changed; `block` has `sphere_rows`. With fewer
    `stages` than the method has, it stops early, and END is where the next stage's forces are
    wanted.
    """
    forces, pair_forces = model.forces, model.pair_forces
    inverse_h = np.float32(1) / step.h
    inverse_steps = np.float32(1) / np.float32(step.integrator_steps)
    for i in range(first, last, WIDTH):
        j = i - first
        for row in range(ID):
            prefetch(particles, row, i + _PREFETCH_DISTANCE)
        age = load(particles, AGE, i) + step.elapsed
        unborn = load(particles, FLIGHT_TIME, i) < 0.0
        begin = where(unborn, clamp(-age * inverse_h, 0.0, 1.0), 0.0)
        lifetime = load(particles, LIFETIME, i)
        end = clamp((lifetime - age) * inverse_h, begin, step.fraction)
        active = (lifetime > 0.0) & (-age * inverse_h <= step.fraction + 1e-3)
        store(block, sphere_rows.START_TIME, j, minimum(begin, end))
        store(block, sphere_rows.END_TIME, j, where(active, end, -1.0))
        if not bits(active):
            continue

        start, velocity = load_vec(particles, POSITION, i), load_vec(particles, VELOCITY, i)
        inverse_mass, radius = 1.0 / load(particles, MASS, i), load(particles, RADIUS, i)
        store(block, sphere_rows.START, j, start)
        store(block, sphere_rows.START_VELOCITY, j, velocity)
        h = maximum(end - begin, 0.0) * (step.h * inverse_steps)
        seconds = begin * step.h + step.seconds
        displacement = vec(0.0, 0.0, 0.0)
        for _ in range(step.integrator_steps):
            trial_velocity, accel = velocity, vec(0.0, 0.0, 0.0)
            mean_velocity = mean_accel = vec(0.0, 0.0, 0.0)
            for stage in range(min(stages + 1, method.stages)):
                ahead = h * method.when[stage]
                position = start + (displacement + trial_velocity * ahead)
                trial_velocity = velocity + accel * ahead
                if stage == stages:
                    store(block, sphere_rows.END, j, position)
                    break
                accel = _acceleration(
                    model, position, trial_velocity, seconds + ahead, inverse_mass, radius
                )
                if i < pair_forces.shape[1]:
                    accel += load_vec(pair_forces, 3 * stage, i) * inverse_mass
                if forces.charge != 0 and not method.symplectic:
                    accel += cross(trial_velocity, gyrofrequency(forces, inverse_mass))
                mean_velocity += trial_velocity * method.weight[stage]
                mean_accel += accel * method.weight[stage]
            if forces.charge != 0 and method.symplectic:
                axis = gyrofrequency(forces, inverse_mass) * (0.5 * h)
                velocity += _boris_rotation(velocity + accel * (0.5 * h), axis)
            velocity += mean_accel * h
            displacement += (velocity if method.symplectic else mean_velocity) * h
            seconds += h
        if stages < method.stages:
            continue

        store(block, sphere_rows.END, j, start + displacement)
        store(block, sphere_rows.END_VELOCITY, j, velocity)
        if step.has_colliders:
            # The drag's rate, less what a whole step of it would overdo.
            rate = inverse_mass * forces.drag
            store(block, sphere_rows.DRAG_RATE, j, rate / (1.0 + rate * (0.5 * step.h)))
            store(block, sphere_rows.RADIUS, j, radius)
            spawn = where(
                load(particles, LINEAGE, i) < 256.0,
                sphere_rows.SPAWN_FROM_SOURCE,
                sphere_rows.SPAWN_IN_PLACE,
            )
            store(block, sphere_rows.SPAWN, j, where(unborn, spawn, sphere_rows.NO_SPAWN))
            store(block, sphere_rows.ANCHOR, j, load(particles, ANCHOR, i))


@bare_kernel
def finish_step(
    particles: np.ndarray, first: int, last: int, block: np.ndarray, step: Record
) -> None:
    """Copy the ends of the paths in `block` to the particles, age them, and mark the dead."""
    for i in range(first, last, WIDTH):
        j = i - first
        begin, end = load(block, sphere_rows.START_TIME, j), load(block, sphere_rows.END_TIME, j)
        active, age = begin <= end, load(particles, AGE, i)
        store(particles, AGE, i, age + step.aging)
        lifetime, flight_time = load(particles, LIFETIME, i), load(particles, FLIGHT_TIME, i)
        final_age = age + (step.elapsed + step.fraction * step.h)
        died = active & (final_age >= lifetime * _LIFETIME_TOLERANCE)
        removed = died
        airborne = maximum(flight_time, 0.0) + (end - begin) * step.h
        touched = active & (load(block, sphere_rows.TOUCHED, j) > 0.0)
        if step.has_colliders and bits(touched):
            kill_time = where(touched, load(block, sphere_rows.KILL_TIME, j), np.inf)
            removed |= kill_time < np.inf
            died = removed & (kill_time >= 0.0)
            store_where(block, sphere_rows.END_TIME, j, died, minimum(kill_time, end))
            since_bounce = load(block, sphere_rows.SINCE_BOUNCE, j)
            airborne = where(touched, minimum(since_bounce, airborne), airborne)
            store_where(particles, ANCHOR, i, touched, load(block, sphere_rows.ANCHOR, j))
        store(block, DIED, j, where(died, 1.0, 0.0))
        if bits(removed):
            store_where(particles, LIFETIME, i, removed, DEAD)
        store_where(particles, FLIGHT_TIME, i, active, airborne)
        store_where(particles, POSITION, i, active, load_vec(block, sphere_rows.END, j))
        store_where(particles, VELOCITY, i, active, load_vec(block, sphere_rows.END_VELOCITY, j))
