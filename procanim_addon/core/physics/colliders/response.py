"""Collision response: takes spheres through a step of bouncing, sliding and coming to rest.

Two things are kept for each. Its *flight* is the ideal parabola, which is bounced at the exact time
off each contact plane found. Its *safe point* moves only along straight paths that a sweep has
found clear of every collider. The flight's end is accepted once the path to it is clear; if that
never happens the sphere stays at its safe point, or rides along with what jams it. So the flight
gives accuracy, and the safe point rules out tunnelling.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Mask, Vec, length
from . import response_rows
from .hits import store_lanes
from .records import DIES, NO_COLLIDER, STICKS, World
from .sweep import anchor_collider, follow_anchors, set_paths, sweep
from .sweep_rows import (
    ANCHOR,
    CURVED,
    DISPLACEMENT,
    END,
    END_TIME,
    FRICTION,
    HEIGHT,
    NORMAL,
    RADIUS,
    RESPONSE,
    RESTITUTION,
    SAFE,
    SKIN,
    SPARE,
    START,
    START_TIME,
)

#: A hop that would peak sooner than this, in seconds, is not made: half a millimetre on Earth.
_SHORTEST_HOP = 0.01
_MAX_HITS = 256
#: After so many hits in a row that take no time, a sphere stops; after twice as many it is left.
_MAX_STALLS = 12


@bare_helper
def _time_to_plane(height: Lanes, speed: Lanes, acceleration: Lanes) -> Lanes:
    """Return when height + speed t + acceleration t² / 2 falls through zero, given that it does."""
    root = sqrt(maximum(speed * speed - 2.0 * acceleration * height, 0.0))
    return where(
        speed < 0.0, 2.0 * height / (root - speed), (speed + root) / maximum(-acceleration, TINY)
    )


@bare_helper
def _slide(
    slip: Vec, acceleration: Vec, max_friction: Lanes, seconds: Lanes
) -> tuple[Vec, Vec, Vec]:
    """Apply Coulomb friction of up to `max_friction` m/s² for `seconds`.

    Returns a jump in position, the velocity and the acceleration. What stops within the time
    jumps to where it stops.
    """
    free = slip + acceleration * seconds
    speed = maximum(length(free), TINY)
    stops = (speed <= max_friction * seconds) & (max_friction > 0.0)
    slowing = max_friction * length(slip) - dot(acceleration, slip)
    needs = minimum(dot(slip, slip) / maximum(slowing, TINY), seconds)
    return (
        where(stops, slip * (0.5 * needs), 0.0),
        where(stops, 0.0, slip),
        where(stops, 0.0, acceleration - free * (max_friction / speed)),
    )


@bare_helper
def _across(normal: Vec, other: Vec) -> Vec:
    """Return the shortest displacement in the plane of `other` that goes 1 along `normal`."""
    way = normal - other * dot(normal, other)
    square = dot(way, way)
    return where(square > 1e-4, way * (1.0 / square), normal)


@routine
def _ride_carrier(
    world: World, table: np.ndarray, lanes: Mask, carrier: Lanes, point: Vec, now: Lanes, end: Lanes
) -> Vec:
    """Return a whole step's displacement for jammed spheres: their carrier's, unless blocked."""
    displacements = where(lanes, follow_anchors(world, point, carrier, lanes) - point, 0.0)
    set_paths(table, point, point + displacements * (end - now), now, end, splat(0.0))
    store(table, SPARE, 0, carrier)
    owners = splat(-1.0)
    for lane in range(WIDTH):
        if bits(lanes) >> lane & 1:
            owners = where(
                lane_numbers() == lane, anchor_collider(world, table[SPARE, lane]), owners
            )
    for index in range(len(world.colliders)):
        if bits(owners == index):
            hit = sweep(world, table, owners == index, lanes, index)
            blocked = hit & (load(table, HEIGHT, 0) < -load(table, SKIN, 0))
            displacements = where(blocked, 0.0, displacements)
    return displacements


@routine
def respond(
    world: World,
    table: np.ndarray,
    lanes: Mask,
    velocity: Vec,
    end_velocity: Vec,
    step_seconds: float,
    slide_only: bool,
) -> tuple[Vec, Vec, Mask]:
    """Resolve the collisions of the flights that `set_paths` wrote into `table`.

    Returns the end positions, the end velocities and the lanes that touched anything. Only for
    those are the `response_rows` filled. With `slide_only`, nothing bounces, rubs, sticks or dies.
    """
    none = lanes & ~lanes
    safe, target = load_vec(table, START, 0), load_vec(table, END, 0)
    touched = active = sweep(world, table, lanes, none, NO_COLLIDER)
    if not bits(touched):
        return target, end_velocity, touched

    now, end = load(table, START_TIME, 0), load(table, END_TIME, 0)
    time_left, per_second = (end - now) * step_seconds, np.float32(1) / np.float32(step_seconds)
    position, acceleration = safe, (end_velocity - velocity) * (1.0 / maximum(time_left, 1e-9))
    free = acceleration  # As it would be with nothing to rest on.
    for row in (response_rows.SINCE_BOUNCE, response_rows.KILL_TIME, response_rows.HIT_TIME):
        store(table, row, 0, splat(np.inf))
    store(table, response_rows.ANCHOR, 0, splat(0.0))
    plane = older_plane = plane_velocity = vec(0.0, 0.0, 0.0)  # Planes that it rests on.
    sliding, late, jammed, stalls = none, none, none, splat(0.0)
    carrier = splat(0.0)  # The last moving thing that it hit, as an anchor.

    for count in range(_MAX_HITS):
        normal = load_vec(table, NORMAL, 0)
        surface_velocity = load_vec(table, DISPLACEMENT, 0) * per_second
        clear = where(active & (load(table, CURVED, 0) == 0.0), load(table, SAFE, 0), 0.0)
        safe, now = where(active, safe + (target - safe) * clear, safe), now + (end - now) * clear

        # Onto the plane, if it starts behind it; along the last one, if they form a wedge.
        height = load(table, HEIGHT, 0) + dot(
            normal, position - target + surface_velocity * time_left
        )
        slack = 0.25 * load(table, SKIN, 0)
        wedge = sliding & (dot(normal, plane) < 0.0)
        out = where(wedge, _across(normal, plane), normal) if bits(wedge) else normal
        contact = where(height < -slack, position - out * height, position)
        height = where(height < slack, 0.0, height)

        rise, lift = dot(velocity - surface_velocity, normal), dot(acceleration, normal)
        meets = height + (rise + 0.5 * lift * time_left) * time_left < 0.0
        wait = where(meets, minimum(_time_to_plane(height, rise, lift), time_left), 0.0)
        contact += (velocity + acceleration * (0.5 * wait)) * wait
        arriving, remaining = velocity + acceleration * wait, time_left - wait
        stalls = where(wait > 0.0, 0.0, stalls + 1.0)

        impact = where(meets, maximum(-rise - lift * wait, 0.0), 0.0)
        friction = splat(0.0) if slide_only else load(table, FRICTION, 0)
        rebound = splat(0.0) if slide_only else impact * load(table, RESTITUTION, 0)
        pressing = maximum(-dot(free, normal), 0.0)
        rests = rebound <= pressing * _SHORTEST_HOP
        if count >= _MAX_HITS // 2:
            rests |= meets
        rebound, lying = where(rests, 0.0, rebound), meets & rests
        slip = arriving - surface_velocity + normal * impact
        slip *= maximum(1.0 - friction * (impact + rebound) / maximum(length(slip), TINY), 0.0)
        change = slip + surface_velocity + normal * rebound - arriving
        free = where(meets, free - change * load(table, response_rows.DRAG_RATE, 0), free)
        new_acceleration, halts = where(meets, free, acceleration), stalls > _MAX_STALLS
        if bits(lying & active):
            along = free - normal * minimum(dot(free, normal), 0.0)
            # Resting on two planes, it may move only along their crease; on three, not at all.
            both = sliding & lying & (dot(normal, plane) < 0.9999)
            if bits(both & active):
                into = dot(slip + surface_velocity - plane_velocity, plane)
                pushing = dot(along, plane)
                returns = both & (into + 0.5 * pushing * remaining < 0.0)
                way = _across(plane, normal)
                slip = where(returns | (both & (into < 0.0)), slip - way * into, slip)
                along = where(returns, along - way * minimum(pushing, 0.0), along)
                heading = dot(slip + along * remaining, older_plane)
                halts |= returns & (dot(normal, older_plane) < 0.9999) & (heading < -1e-4)
            jump, slipping, braked = _slide(slip, along, friction * pressing, remaining)
            contact = where(lying, contact + jump, contact)
            slip = where(lying, slipping, slip)
            new_acceleration = where(lying, braked, new_acceleration)
        leaving = where(meets, slip + surface_velocity + normal * rebound, arriving)
        carrier = where(
            active & (dot(surface_velocity, surface_velocity) > 0.0),
            load(table, ANCHOR, 0),
            carrier,
        )

        bounced = active & (impact > pressing * (2.0 * _SHORTEST_HOP))
        store_lanes(table, response_rows.SINCE_BOUNCE, bounced, remaining)
        response = (
            splat(0.0) if slide_only else where(active & meets, load(table, RESPONSE, 0), 0.0)
        )
        reported = (
            bounced
            & (impact >= load(table, response_rows.MIN_HIT_SPEED, 0))
            & (load(table, response_rows.HIT_TIME, 0) == np.inf)
        )
        if bits(reported):
            store_lanes(table, response_rows.HIT_TIME, reported, now)
            store_lanes(table, response_rows.HIT_POINT, reported, safe)
            store_lanes(table, response_rows.HIT_NORMAL, reported, normal)
            store_lanes(table, response_rows.HIT_VELOCITY, reported, leaving)
            late |= reported & (clear == 0.0)
        if bits(response > 0.0):
            store_lanes(table, response_rows.ANCHOR, response == STICKS, load(table, ANCHOR, 0))
            halts |= response == STICKS
            dies = response == DIES
            end = where(dies, maximum(end - remaining * per_second, now), end)
            remaining = where(dies, 0.0, remaining)
            store_lanes(table, response_rows.KILL_TIME, dies, end)

        position, time_left = where(active, contact, position), where(active, remaining, time_left)
        velocity = where(active, where(halts, surface_velocity, leaving), velocity)
        acceleration = where(active, where(halts, 0.0, new_acceleration), acceleration)
        older_plane = where(sliding, plane, 0.0)
        plane, plane_velocity, sliding = normal, surface_velocity, active & (lying | ~meets)
        target = where(
            active, position + (velocity + acceleration * (0.5 * time_left)) * time_left, target
        )

        set_paths(table, safe, target, now, end, load(table, RADIUS, 0))
        active = sweep(world, table, active, sliding, NO_COLLIDER)
        stuck = active if count == _MAX_HITS - 1 else active & (stalls > 2 * _MAX_STALLS)
        jammed, active = jammed | stuck, active & ~stuck
        if not bits(active):
            break

    if bits(jammed):
        ride = _ride_carrier(world, table, jammed & ~(carrier == 0.0), carrier, safe, now, end)
        target = where(jammed, safe + ride * (end - now), target)
        velocity = where(jammed, ride * per_second, velocity)
        acceleration = where(jammed, 0.0, acceleration)
    # Where no safe point at the hit is known, the end is the nearest that is.
    store_lanes(table, response_rows.HIT_TIME, late, end)
    store_lanes(table, response_rows.HIT_POINT, late, target)
    return target, where(touched, velocity + acceleration * time_left, end_velocity), touched
