"""Takes balls through one step among the colliders: bouncing, sliding and coming to rest.

Two things are kept for each. Its *flight* is the ideal parabola, which is bounced at the exact time
off each touching plane found. Its *safe point* moves only along straight paths that a sweep has
found clear of every collider. The flight's end is accepted once the path to it is clear; if that
never happens the ball stays at its safe point, or rides along with what jams it. So accuracy comes
from the one and tightness from the other.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import (
    SCRATCH_ROWS,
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
from . import layout as at
from .hits import put
from .sweep import World, ask, follow, owner, sweep

# Rows of a trip's table, after those of its sweeps. What is asked:
GIVE = at.SWEEP_ROWS  # How fast drag answers a change of velocity, in 1/s.
HARD = GIVE + 1  # The least speed of a hit that is to be reported.
# What happened:
SINCE = HARD + 1  # Seconds from the last bounce to the end; infinite for none.
ANCHOR = SINCE + 1  # What it now sticks to, or 0.
KILLED = ANCHOR + 1  # The time at which it was killed, as a share of the step; infinite if not.
HIT_TIME = KILLED + 1  # The same for its first hard hit. Then 3 rows each:
HIT_POINT, HIT_NORMAL, HIT_VELOCITY = HIT_TIME + 1, HIT_TIME + 4, HIT_TIME + 7
assert HIT_VELOCITY + 3 <= SCRATCH_ROWS

#: A hop that would peak sooner than this, in seconds, is not made: half a millimetre on Earth.
_SHORTEST_HOP = 0.01
_MOST_HITS = 256
#: After so many hits in a row that take no time, a ball stops; after twice as many it is left.
_STALLS = 12


@bare_helper
def _time_to_plane(height: Lanes, speed: Lanes, pull: Lanes) -> Lanes:
    """When height + speed t + pull t² / 2 falls through zero, given that it does."""
    root = sqrt(maximum(speed * speed - 2.0 * pull * height, 0.0))
    return where(speed < 0.0, 2.0 * height / (root - speed), (speed + root) / maximum(-pull, TINY))


@bare_helper
def _slide(slip: Vec, pull: Vec, grip: Lanes, seconds: Lanes) -> tuple[Vec, Vec, Vec]:
    """Coulomb friction of up to `grip` m/s²: a jump in position, the velocity, the acceleration.

    What stops within the time jumps to where it stops.
    """
    free = slip + pull * seconds
    speed = maximum(length(free), TINY)
    stops = (speed <= grip * seconds) & (grip > 0.0)
    slowing = grip * length(slip) - dot(pull, slip)
    needs = minimum(dot(slip, slip) / maximum(slowing, TINY), seconds)
    return (
        where(stops, slip * (0.5 * needs), 0.0),
        where(stops, 0.0, slip),
        where(stops, 0.0, pull - free * (grip / speed)),
    )


@bare_helper
def _across(normal: Vec, other: Vec) -> Vec:
    """The shortest move in the plane of `other` that goes one unit along `normal`."""
    way = normal - other * dot(normal, other)
    square = dot(way, way)
    return where(square > 1e-4, way * (1.0 / square), normal)


@routine
def _ride(
    world: World, table: np.ndarray, lanes: Mask, carrier: Lanes, point: Vec, now: Lanes, end: Lanes
) -> Vec:
    """A whole step's move for balls that are jammed: with their carrier, unless that is blocked."""
    moves = where(lanes, follow(world, point, carrier, lanes) - point, 0.0)
    ask(table, point, point + moves * (end - now), now, end, splat(0.0))
    store(table, at.SPARE, 0, carrier)
    owners = splat(-1.0)
    for lane in range(WIDTH):
        if bits(lanes) >> lane & 1:
            owners = where(lane_numbers() == lane, owner(world, table[at.SPARE, lane]), owners)
    for index in range(len(world[0])):
        if bits(owners == index):
            hit = sweep(world, table, owners == index, lanes, index)
            blocked = hit & (load(table, at.HEIGHT, 0) < -load(table, at.SKIN, 0))
            moves = where(blocked, 0.0, moves)
    return moves


@routine
def travel(
    world: World,
    table: np.ndarray,
    lanes: Mask,
    velocity: Vec,
    end_velocity: Vec,
    step_seconds: float,
    soft: bool,
) -> tuple[Vec, Vec, Mask]:
    """The positions and velocities after the free flight that `table` was `ask`ed about.

    Also returns the lanes that touched anything; only for those is the rest of `table` filled.
    A `soft` ball never bounces, rubs, sticks or dies.
    """
    none = lanes & ~lanes
    safe, target = load_vec(table, at.START, 0), load_vec(table, at.END, 0)
    touched = active = sweep(world, table, lanes, none, at.NO_COLLIDER)
    if not bits(touched):
        return target, end_velocity, touched

    now, end = load(table, at.START_TIME, 0), load(table, at.END_TIME, 0)
    left, per_second = (end - now) * step_seconds, np.float32(1) / np.float32(step_seconds)
    position, pull = safe, (end_velocity - velocity) * (1.0 / maximum(left, 1e-9))
    free = pull  # As it would be with nothing to rest on.
    for row in (SINCE, KILLED, HIT_TIME):
        store(table, row, 0, splat(np.inf))
    store(table, ANCHOR, 0, splat(0.0))
    last = before_last = last_surface = vec(0.0, 0.0, 0.0)  # Planes that it rests on.
    sliding, late, jammed, stalls = none, none, none, splat(0.0)
    carrier = splat(0.0)  # The last moving thing that it hit, as an anchor.

    for count in range(_MOST_HITS):
        normal, surface = load_vec(table, at.NORMAL, 0), load_vec(table, at.CARRY, 0) * per_second
        clear = where(active & (load(table, at.CURVED, 0) == 0.0), load(table, at.SAFE, 0), 0.0)
        safe, now = where(active, safe + (target - safe) * clear, safe), now + (end - now) * clear

        # Onto the plane, if it starts behind it; along the last one, if they form a wedge.
        height = load(table, at.HEIGHT, 0) + dot(normal, position - target + surface * left)
        slack = 0.25 * load(table, at.SKIN, 0)
        wedge = sliding & (dot(normal, last) < 0.0)
        out = where(wedge, _across(normal, last), normal) if bits(wedge) else normal
        place = where(height < -slack, position - out * height, position)
        height = where(height < slack, 0.0, height)

        rise, lift = dot(velocity - surface, normal), dot(pull, normal)
        meets = height + (rise + 0.5 * lift * left) * left < 0.0
        wait = where(meets, minimum(_time_to_plane(height, rise, lift), left), 0.0)
        place += (velocity + pull * (0.5 * wait)) * wait
        arriving, remaining = velocity + pull * wait, left - wait
        stalls = where(wait > 0.0, 0.0, stalls + 1.0)

        impact = where(meets, maximum(-rise - lift * wait, 0.0), 0.0)
        friction = splat(0.0) if soft else load(table, at.FRICTION, 0)
        rebound = splat(0.0) if soft else impact * load(table, at.RESTITUTION, 0)
        press = maximum(-dot(free, normal), 0.0)
        rests = rebound <= press * _SHORTEST_HOP
        if count >= _MOST_HITS // 2:
            rests |= meets
        rebound, lying = where(rests, 0.0, rebound), meets & rests
        slip = arriving - surface + normal * impact
        slip *= maximum(1.0 - friction * (impact + rebound) / maximum(length(slip), TINY), 0.0)
        change = slip + surface + normal * rebound - arriving
        free = where(meets, free - change * load(table, GIVE, 0), free)
        pulled, halts = where(meets, free, pull), stalls > _STALLS
        if bits(lying & active):
            along = free - normal * minimum(dot(free, normal), 0.0)
            # Resting on two planes, it may move only along their crease; on three, not at all.
            both = sliding & lying & (dot(normal, last) < 0.9999)
            if bits(both & active):
                into, pushing = dot(slip + surface - last_surface, last), dot(along, last)
                returns = both & (into + 0.5 * pushing * remaining < 0.0)
                way = _across(last, normal)
                slip = where(returns | (both & (into < 0.0)), slip - way * into, slip)
                along = where(returns, along - way * minimum(pushing, 0.0), along)
                heading = dot(slip + along * remaining, before_last)
                halts |= returns & (dot(normal, before_last) < 0.9999) & (heading < -1e-4)
            jump, slipping, rubbed = _slide(slip, along, friction * press, remaining)
            place = where(lying, place + jump, place)
            slip, pulled = where(lying, slipping, slip), where(lying, rubbed, pulled)
        leaving = where(meets, slip + surface + normal * rebound, arriving)
        carrier = where(active & (dot(surface, surface) > 0.0), load(table, at.ANCHOR, 0), carrier)

        bounced = active & (impact > press * (2.0 * _SHORTEST_HOP))
        put(table, SINCE, bounced, remaining)
        fate = splat(0.0) if soft else where(active & meets, load(table, at.FATE, 0), 0.0)
        hard = bounced & (impact >= load(table, HARD, 0)) & (load(table, HIT_TIME, 0) == np.inf)
        if bits(hard):
            put(table, HIT_TIME, hard, now)
            put(table, HIT_POINT, hard, safe)
            put(table, HIT_NORMAL, hard, normal)
            put(table, HIT_VELOCITY, hard, leaving)
            late |= hard & (clear == 0.0)
        if bits(fate > 0.0):
            put(table, ANCHOR, fate == at.STICKS, load(table, at.ANCHOR, 0))
            halts |= fate == at.STICKS
            dies = fate == at.DIES
            end = where(dies, maximum(end - remaining * per_second, now), end)
            remaining = where(dies, 0.0, remaining)
            put(table, KILLED, dies, end)

        position, left = where(active, place, position), where(active, remaining, left)
        velocity = where(active, where(halts, surface, leaving), velocity)
        pull = where(active, where(halts, 0.0, pulled), pull)
        before_last = where(sliding, last, 0.0)
        last, last_surface, sliding = normal, surface, active & (lying | ~meets)
        target = where(active, position + (velocity + pull * (0.5 * left)) * left, target)

        ask(table, safe, target, now, end, load(table, at.RADIUS, 0))
        active = sweep(world, table, active, sliding, at.NO_COLLIDER)
        stuck = active if count == _MOST_HITS - 1 else active & (stalls > 2 * _STALLS)
        jammed, active = jammed | stuck, active & ~stuck
        if not bits(active):
            break

    if bits(jammed):
        ride = _ride(world, table, jammed & ~(carrier == 0.0), carrier, safe, now, end)
        target = where(jammed, safe + ride * (end - now), target)
        velocity, pull = where(jammed, ride * per_second, velocity), where(jammed, 0.0, pull)
    # Where no safe point at the hit is known, the end is the nearest that is.
    put(table, HIT_TIME, late, end)
    put(table, HIT_POINT, late, target)
    return target, where(touched, velocity + pull * left, end_velocity), touched
