"""The one kernel through which every simulation meets the colliders."""

from __future__ import annotations

import numpy as np

from ..jit import bare_helper, bare_kernel
from ..lanes import WIDTH, bits, load, load_vec, scratch, splat, store, where
from ..vectors import Mask, triple
from . import layout as at
from . import travel as trip
from .births import make_room
from .sweep import World, ask, follow, sweep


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
    table = scratch()
    store(table, trip.HARD, 0, splat(hard))
    jumped = False
    for index in range(len(world[0])):
        jumped |= world[0][index].jumped > 0
    for i in range(0, count, WIDTH):
        start, end = load_vec(balls, at.FROM, i), load_vec(balls, at.TO, i)
        first, last = load(balls, at.FROM_TIME, i), load(balls, at.TO_TIME, i)
        lanes = first <= last
        store(balls, at.TOUCHED, i, splat(0.0))
        if not bits(lanes):
            continue
        if mode == at.LOOK:
            ask(table, start, end, first, last, load(balls, at.SIZE, i))
            _report_sight(
                balls, i, table, sweep(world, table, lanes, lanes & ~lanes, at.NO_COLLIDER), seconds
            )
            continue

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
    store(balls, at.STUCK, i, where(touched, load(table, trip.ANCHOR, 0), load(balls, at.STUCK, i)))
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
