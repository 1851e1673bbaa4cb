"""The one kernel through which every simulation meets the colliders."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_memory import store_where
from ...compute.lanes import WIDTH, bits, load, load_vec, scratch, splat, store, where
from ...compute.vectors import Mask, triple
from . import layout as at
from . import travel as trip
from .births import make_room
from .hits import skin_of
from .sweep import World, apart, ask, follow, sweep

#: With more of sixteen balls near a collider, copying them out saves nothing.
_FEW = 11


@bare_kernel
def collide(
    world: World,
    balls: np.ndarray,
    count: int,
    mode: int,
    seconds: float,
    hard: float,
    home: np.ndarray,
) -> None:
    """Take the first `count` columns of `balls` (see `layout`) through a step of `seconds`.

    Hits at `hard` m/s or more are reported. Newborns come from `home`, for the containers.
    """
    table, crowd, places = scratch(), scratch(), scratch().view(np.int32)[0]
    store(table, trip.HARD, 0, splat(hard))
    for row in range(at.BALL_ROWS):
        store(crowd, row, 0, splat(0.0))
    jumped, waiting = np.bool_(False), 0
    for index in range(len(world[0])):
        jumped |= world[0][index].jumped > 0
    for i in range(0, count, WIDTH):
        start, end = load_vec(balls, at.FROM, i), load_vec(balls, at.TO, i)
        first, last = load(balls, at.FROM_TIME, i), load(balls, at.TO_TIME, i)
        lanes, radius = first <= last, load(balls, at.SIZE, i)
        store(balls, at.TOUCHED, i, splat(0.0))
        if not bits(lanes):
            continue
        if mode == at.LOOK:
            ask(table, start, end, first, last, radius)
            seen = sweep(world, table, lanes, lanes & ~lanes, at.NO_COLLIDER)
            _report_sight(balls, i, table, seen, seconds)
            continue

        concerned = bits(load(balls, at.NEWBORN, i) > at.OLD) | -np.int64(jumped)
        concerned |= ~bits(load(balls, at.STUCK, i) == 0.0)
        for index in range(len(world[0])):
            collider = world[0][index]
            reach = radius + skin_of(collider, start, end, radius)
            concerned |= bits(apart(collider, start, end) < reach)
        concerned &= bits(lanes)
        if _count_of(concerned) > _FEW:
            _travel(world, table, balls, i, mode, seconds, home, jumped)
            continue
        # Sixteen cost as much as one, so the few that are near anything wait to go together.
        while concerned:
            places[waiting] = i + trailing_zeros(concerned)
            concerned &= concerned - 1
            waiting += 1
            if waiting == WIDTH:
                _travel_together(world, table, balls, crowd, places, mode, seconds, home, jumped)
                waiting = 0
    if waiting:
        _travel_together(world, table, balls, crowd, places[:waiting], mode, seconds, home, jumped)


@intrinsic
def _count_of(_: Any, set_bits: Any) -> Any:
    return set_bits(set_bits), lambda context, builder, signature, args: builder.ctpop(args[0])


@routine
def _travel_together(
    world: World,
    table: np.ndarray,
    balls: np.ndarray,
    crowd: np.ndarray,
    places: np.ndarray,
    mode: int,
    seconds: float,
    home: np.ndarray,
    jumped: bool,
) -> None:
    """As `_travel`, for up to sixteen columns from anywhere in `balls`."""
    store(crowd, at.TO_TIME, 0, splat(-np.inf))
    store(crowd, at.TOUCHED, 0, splat(0.0))
    for row in range(at.TOUCHED):
        source, target = balls[row], crowd[row]
        for lane in range(len(places)):
            target[lane] = source[np.uint32(places[lane])]
    _travel(world, table, crowd, np.int64(0), mode, seconds, home, jumped)
    hard = (load(crowd, at.TOUCHED, 0) > 0.0) & (load(crowd, at.HIT_TIME, 0) < np.inf)
    for row in range(at.BALL_ROWS if bits(hard) else at.HIT_POINT):
        if row < at.FROM_VELOCITY or at.TO_VELOCITY <= row < at.FROM_TIME or row >= at.STUCK:
            source, target = crowd[row], balls[row]
            for lane in range(len(places)):
                target[np.uint32(places[lane])] = source[lane]


@routine
def _travel(
    world: World,
    table: np.ndarray,
    balls: np.ndarray,
    i: int,
    mode: int,
    seconds: float,
    home: np.ndarray,
    jumped: bool,
) -> None:
    """Take the sixteen columns from `i` through the step."""
    start, end = load_vec(balls, at.FROM, i), load_vec(balls, at.TO, i)
    first, last = load(balls, at.FROM_TIME, i), load(balls, at.TO_TIME, i)
    lanes = first <= last
    buried, newborn = lanes & ~lanes, load(balls, at.NEWBORN, i)
    if jumped:
        newborn = where(newborn > at.OLD, newborn, at.FROM_HERE)
    if bits(lanes & (newborn > at.OLD)):
        origin = where(newborn == at.FROM_HOME, triple(home), start)
        free, buried = make_room(world, start, origin, first, lanes & (newborn > at.OLD))
        start, end = free, end + (free - start)
        store(balls, at.FROM, i, start)

    anchor = load(balls, at.STUCK, i)
    stuck = lanes & ~(anchor == 0.0)
    ask(table, start, end, first, last, load(balls, at.SIZE, i))
    store(table, trip.GIVE, 0, load(balls, at.GIVE, i))
    velocities = load_vec(balls, at.FROM_VELOCITY, i), load_vec(balls, at.TO_VELOCITY, i)
    flying = lanes & ~stuck & ~buried
    end, velocity, touched = trip.travel(
        world, table, flying, velocities[0], velocities[1], seconds, mode == at.GLIDE
    )
    if bits(stuck):
        carried = follow(world, start, anchor, stuck)
        end = where(stuck, start + (carried - start) * last, end)
        velocity = where(stuck, (carried - start) * (1.0 / seconds), velocity)
    store(balls, at.TO, i, end)
    store(balls, at.TO_VELOCITY, i, velocity)
    if bits(touched | stuck | buried):
        _report(balls, i, table, touched, stuck, buried)


@bare_helper
def _report(
    balls: np.ndarray, i: int, table: np.ndarray, touched: Mask, stuck: Mask, buried: Mask
) -> None:
    store(balls, at.TOUCHED, i, where(touched | stuck | buried, 1.0, 0.0))
    store_where(balls, at.STUCK, i, touched, load(table, trip.ANCHOR, 0))
    store(balls, at.SINCE, i, where(touched, load(table, trip.SINCE, 0), np.inf))
    killed = where(touched, load(table, trip.KILLED, 0), np.inf)
    store(balls, at.KILLED, i, where(buried, -1.0, killed))
    hit_time = where(touched, load(table, trip.HIT_TIME, 0), np.inf)
    store(balls, at.HIT_TIME, i, hit_time)
    if bits(hit_time < np.inf):
        for row in range(9):
            store(balls, at.HIT_POINT + row, i, load(table, trip.HIT_POINT + row, 0))


@bare_helper
def _report_sight(balls: np.ndarray, i: int, table: np.ndarray, hit: Mask, seconds: float) -> None:
    store(balls, at.TOUCHED, i, where(hit, 1.0, 0.0))
    store(balls, at.HIT_TIME, i, load(table, at.SAFE, 0))
    store(balls, at.STUCK, i, load(table, at.ANCHOR, 0))
    store(balls, at.SEEN_HEIGHT, i, load(table, at.HEIGHT, 0))
    store(balls, at.SEEN_FRICTION, i, load(table, at.FRICTION, 0))
    store(balls, at.HIT_NORMAL, i, load_vec(table, at.NORMAL, 0))
    store(balls, at.HIT_VELOCITY, i, load_vec(table, at.CARRY, 0) * (1.0 / seconds))
