"""Integrates the boids: sums steering forces, limits the velocity and applies the bounds."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import helper, kernel, parallel
from ...compute.lanes import (
    WIDTH,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    splat_vec,
    store,
    vec,
    where,
)
from ...compute.vectors import (
    TINY,
    Lanes,
    Record,
    Vec,
    clamp,
    fraction,
    length,
    limit,
    triple,
    unit,
    wave,
)
from ...physics.flocking.boid_state import (
    POSITION,
    RANDOM,
    SINCE_STARTLE,
    STARTLE_REST,
    VELOCITY,
)
from ...physics.flocking.local_rules import (
    ALARM,
    ALIGNMENT,
    AVOIDANCE,
    COHESION,
)
from .orientation import body_axes, load_orientation, turn_body
from .records import (
    BOUNCE,
    FORCE,
    SWERVE,
    WALL,
    WRAP,
)

_ALARM_THRESHOLD = 0.2  # A fraction of a boid's neighbours.


@helper
def delayed_leader(random: Lanes, trail: np.ndarray) -> tuple[Vec, Vec]:
    """Return the leader's position and velocity as they were each boid's own delay ago."""
    # More boids near the head than in the tail, like a comet.
    delay = random * (0.4 + 0.6 * random) * (trail.shape[1] - 1)
    position = velocity = vec(0.0, 0.0, 0.0)
    for index in range(trail.shape[1]):
        weight = maximum(1.0 - abs(delay - index), 0.0)
        position += splat_vec(trail, 0, index) * weight
        velocity += splat_vec(trail, 3, index) * weight
    return position, velocity


@helper
def _follow(offset: Vec, leader_velocity: Vec, velocity: Vec, step: Record) -> Vec:
    """Return the change of velocity that follows the leader, or returns to the roost."""
    if step.roost_radius <= 0:
        wanted = leader_velocity + offset / step.follow_time
        return limit(wanted, step.follow_speed) - velocity

    # Inside the roost a boid is free. The force to return sets in over the next half radius.
    inward = vec(offset.x, offset.y, 0.0)
    outside = clamp(2.0 * (length(inward) / step.roost_radius - 1.0), 0.0, 1.0)
    level = vec(velocity.x, velocity.y, 0.0)
    wanted = limit(leader_velocity + inward / step.follow_time, step.follow_speed)
    back = vec(wanted.x, wanted.y, 0.0) - level
    # A boid that may not slow down has to turn instead, or it would fly straight on out.
    left = unit(vec(-velocity.y, velocity.x, 0.0))
    sideways = left * where(dot(left, back) < 0.0, -length(back), length(back))
    back = where(length(level) * 0.8 < step.min_speed, sideways, back)
    # Altitude is held by a damped spring, slack within the roost's height.
    rise = offset.z - clamp(offset.z, -0.5 * step.roost_height, 0.5 * step.roost_height)
    climb = clamp(rise / step.follow_time, -step.follow_speed, step.follow_speed)
    hold = climb + 0.5 * (leader_velocity.z - velocity.z)
    return back * outside + vec(0.0, 0.0, hold)


@helper
def _wander(position: Vec, random: Lanes, step: Record) -> Vec:
    """Return a wander force of length up to 1: smooth in time, so independent of the step."""
    rates = vec(1.0, 0.83, 1.19)
    if step.wander_size > 0:
        p = position / step.wander_size
        warp = wave(0.37 * vec(p.z + p.y, p.x - p.z, p.y - p.x) + 0.61 * step.wander_phase * rates)
        phase = 0.5 * vec(p.y + 0.6 * p.z, p.x - 0.5 * p.z, 0.8 * p.x + 0.7 * p.y) + 0.3 * warp
    else:
        phase = vec(13.0, 173.0, 1931.0) * random
        rates = 0.6 + 0.8 * fraction(vec(7.0, 59.0, 641.0) * random)
    return wave(phase + rates * step.wander_phase) * (1 / math.sqrt(3))


@helper
def rules_force(
    state: np.ndarray,
    rules: np.ndarray,
    i: int,
    velocity: Vec,
    to_leader: Vec,
    leader_velocity: Vec,
    step: Record,
) -> Vec:
    """Return the sum of the four rules and of the wander, for the boids of one leaf."""
    max_force = step.max_force
    avoidance = step.avoidance_gain * load_vec(rules, AVOIDANCE, i)
    alignment = step.alignment_gain * load_vec(rules, ALIGNMENT, i)
    cohesion = step.cohesion_gain * load_vec(rules, COHESION, i)
    follow = step.follow_gain * _follow(to_leader, leader_velocity, velocity, step)
    force = (
        step.avoidance * limit(avoidance, max_force)
        + step.alignment * limit(alignment, max_force)
        + step.cohesion * limit(cohesion, max_force)
        + step.follow * limit(follow, max_force)
    )
    if step.wander > 0:
        position = load_vec(state, POSITION, i)
        force += _wander(position, load(state, RANDOM, i), step) * (step.wander * max_force)
    return force


@helper
def flee(position: Vec, predators: np.ndarray, step: Record) -> tuple[Vec, Lanes]:
    """Return the force away from all predators, and the threat: 0 out of reach, 1 on top."""
    flight, threat = vec(0.0, 0.0, 0.0), splat(0.0)
    for predator in range(predators.shape[1]):
        away = position - splat_vec(predators, 0, predator)
        closeness = maximum(1.0 - length(away) / step.fear_radius, 0.0)
        flight += unit(away) * closeness
        threat = maximum(threat, closeness)
    return flight, threat


@helper
def wall_force(position: Vec, velocity: Vec, step: Record) -> Vec:
    """Return an acceleration that grows across the margin, to stop a boid at top speed in time."""
    low, high = triple(step.low), triple(step.high)
    margin = minimum(0.5 * (high - low), step.bounds_margin)
    depth = (
        maximum(low + margin - position, 0.0) - maximum(position - high + margin, 0.0)
    ) / margin
    brake = step.max_speed * step.max_speed / margin
    # Full strength only on the way out, so that a boid is turned rather than flung back.
    leaving = clamp(0.5 - 4.0 * depth * velocity / step.max_speed, 0.25, 1.0)
    return clamp(depth, -1.0, 1.0) * leaving * (2.0 * brake + step.max_force / step.mass)


@helper
def _limit_velocity(old: Vec, new: Vec, forward: Vec, left: Vec, step: Record) -> Vec:
    """Return `new` within the limits on speed and on the turn from `old`."""
    speed = length(new)
    direction = where(speed > TINY, new / speed, forward)
    if step.max_turn > 0:
        was = unit(old)
        along = dot(direction, was)
        across = direction - was * along
        # Straight back has no side to it: turn left.
        across = unit(where(dot(across, across) > 1e-10, across, left - was * dot(left, was)))
        turned = was * math.cos(step.max_turn) + across * math.sin(step.max_turn)
        direction = where(
            (along < math.cos(step.max_turn)) & (dot(was, was) > 0.5), turned, direction
        )
    # In this order a NaN gets through, to be reported instead of hidden.
    return direction * minimum(step.max_speed, maximum(step.min_speed, speed))


@helper
def _confine(position: Vec, velocity: Vec, step: Record) -> tuple[Vec, Vec]:
    """Wrap or bounce boids that have left the bounds; return positions and velocities."""
    low, size = triple(step.low), triple(step.high) - triple(step.low)
    if step.bounds_mode == WRAP:
        inside = low + size * fraction((position - low) / size)
    else:
        # Mirrored at each bound, again and again, so that any overshoot ends up inside.
        sawtooth = 2.0 * fraction(0.5 * (position - low) / size) - 1.0
        inside = low + size * (1.0 - abs(sawtooth))
    below, above = low - position, position - low - size
    out = maximum(below, above)
    position = vec(
        where(out.x > 0.0, inside.x, position.x),
        where(out.y > 0.0, inside.y, position.y),
        where(out.z > 0.0, inside.z, position.z),
    )
    if step.bounds_mode == BOUNCE:
        v, size_of = velocity, abs(velocity)
        velocity = vec(
            where(below.x > 0.0, size_of.x, where(above.x > 0.0, -size_of.x, v.x)),
            where(below.y > 0.0, size_of.y, where(above.y > 0.0, -size_of.y, v.y)),
            where(below.z > 0.0, size_of.z, where(above.z > 0.0, -size_of.z, v.z)),
        )
    return position, velocity


def integrate(
    state: np.ndarray,
    rules: np.ndarray,
    obstacles: np.ndarray,
    trail: np.ndarray,
    predators: np.ndarray,
    step: Record,
) -> None:
    """Advance the boids by one step of semi-implicit Euler, in place.

    `rules` is from `evaluate_rules`, `obstacles` from `Obstacles.look_ahead` and `trail` from
    `Trail.knots`. `predators` holds positions as (3, n).
    """
    args = state, rules, obstacles, trail, predators, step
    parallel(_integrate, state.shape[1] // WIDTH, *args, grain=512)


@kernel
def _integrate(
    start: int,
    stop: int,
    state: np.ndarray,
    rules: np.ndarray,
    obstacles: np.ndarray,
    trail: np.ndarray,
    predators: np.ndarray,
    step: Record,
) -> None:
    max_force = step.max_force
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, old = load_vec(state, POSITION, i), load_vec(state, VELOCITY, i)
        leader, leader_velocity = delayed_leader(load(state, RANDOM, i), trail)
        force = rules_force(state, rules, i, old, leader - position, leader_velocity, step)
        flight, threat = flee(position, predators, step)
        acceleration = (force + flight * (step.fear * max_force)) / step.mass
        if step.bounds_mode == FORCE:
            acceleration += wall_force(position, old, step)
        if step.obstacles:
            # Near a collider, whatever pulls a boid into it has to wait: also the part along
            # its surface, which would hold the boid at the middle of a flat side.
            against = -dot(unit(acceleration), load_vec(obstacles, WALL, i))
            acceleration *= 1.0 - clamp(2.0 * against, 0.0, 1.0)
            acceleration += load_vec(obstacles, SWERVE, i)

        forward, left, _ = body_axes(load_orientation(state, i))
        velocity = _limit_velocity(old, old + acceleration * step.h, forward, left, step)
        turn_body(state, i, velocity, (velocity - old) / step.h, step)
        position += velocity * step.h
        if step.bounds_mode >= BOUNCE:
            position, velocity = _confine(position, velocity, step)
        store(state, POSITION, i, position)
        store(state, VELOCITY, i, velocity)

        since = load(state, SINCE_STARTLE, i) + step.h
        alarmed = (threat > 0.0) | (load(rules, ALARM, i) > _ALARM_THRESHOLD)
        store(state, SINCE_STARTLE, i, where(alarmed & (since > STARTLE_REST), 0.0, since))
