"""The one kernel through which every simulation meets the colliders.

It is compiled once, and only for scenes that have any. Solvers call it on blocks that stay in the
processor's cache (see `compute.blocks`).
"""

from __future__ import annotations

import numpy as np

from ...compute.bits import count_bits
from ...compute.compaction import new_table, store_set_bits
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_memory import store_where
from ...compute.lanes import WIDTH, bits, load, load_vec, scratch, splat, store, where
from ...compute.vectors import Mask, triple
from . import modes, response_rows, sweep_rows
from .depenetration import depenetrate
from .hits import skin_width
from .records import NO_COLLIDER, World
from .response import respond
from .sphere_rows import (
    ANCHOR,
    DRAG_RATE,
    END,
    END_TIME,
    END_VELOCITY,
    HIT_FRICTION,
    HIT_HEIGHT,
    HIT_NORMAL,
    HIT_POINT,
    HIT_TIME,
    HIT_VELOCITY,
    KILL_TIME,
    NO_SPAWN,
    RADIUS,
    ROWS,
    SINCE_BOUNCE,
    SPAWN,
    SPAWN_FROM_SOURCE,
    SPAWN_IN_PLACE,
    START,
    START_TIME,
    START_VELOCITY,
    TOUCHED,
)
from .sweep import distance_to_bounds, follow_anchors, set_paths, sweep

#: With more of sixteen spheres near one collider, copying them out saves nothing.
_MAX_TO_PACK = 11
#: Spheres queue by the first collider that they are near. Further colliders share these queues.
_QUEUES = 8
_QUEUE_LENGTH = 2 * WIDTH


@bare_kernel
def collide(
    world: World,
    spheres: np.ndarray,
    count: int,
    mode: int,
    seconds: float,
    min_hit_speed: float,
    source: np.ndarray,
) -> None:
    """Take the first `count` columns of `spheres` through a step of `seconds`.

    See `sphere_rows` and `modes`. Hits at `min_hit_speed` m/s or more are reported. `source` is
    the point (3,) that spawned spheres come from, which decides whether a container holds them.
    """
    table, packed, queues = scratch(), scratch(), new_table(_QUEUES, _QUEUE_LENGTH)
    # For each queue: its length, and a bit for each of the sixteen at hand that is to join it.
    waiting, joining = new_table(1, _QUEUES)[0], new_table(1, _QUEUES)[0]
    waiting[:] = 0
    store(table, response_rows.MIN_HIT_SPEED, 0, splat(min_hit_speed))
    for row in range(ROWS):
        store(packed, row, 0, splat(0.0))
    teleported, queue_count = np.bool_(False), max(min(len(world.colliders), _QUEUES), 1)
    for index in range(len(world.colliders)):
        teleported |= world.colliders[index].teleported > 0
    for i in range(0, count, WIDTH):
        start, end = load_vec(spheres, START, i), load_vec(spheres, END, i)
        first, last = load(spheres, START_TIME, i), load(spheres, END_TIME, i)
        lanes, radius = first <= last, load(spheres, RADIUS, i)
        store(spheres, TOUCHED, i, splat(0.0))
        if not bits(lanes):
            continue
        if mode == modes.CAST:
            set_paths(table, start, end, first, last, radius)
            seen = sweep(world, table, lanes, lanes & ~lanes, NO_COLLIDER)
            _report_cast(spheres, i, table, seen, seconds)
            continue

        near = bits(load(spheres, SPAWN, i) > NO_SPAWN) | -np.int64(teleported)
        near |= ~bits(load(spheres, ANCHOR, i) == 0.0)
        left = bits(lanes) & ~near
        joining[:] = 0
        joining[0] = bits(lanes) & near
        for index in range(len(world.colliders)):
            collider = world.colliders[index]
            reach = radius + skin_width(collider, start, end, radius)
            near = left & bits(distance_to_bounds(collider, start, end) < reach)
            joining[index % _QUEUES] |= near
            left &= ~near
        if left == bits(lanes):
            continue
        # Sixteen cost as much as one, so those that are near the same thing wait to go together.
        for queue in range(queue_count):
            near, columns = np.int64(joining[queue]), queues[queue]
            if count_bits(near) > _MAX_TO_PACK and (near | left) == bits(lanes):
                _collide_lanes(world, table, spheres, i, mode, seconds, source, teleported)
                break
            store_set_bits(queues, queue, waiting[queue], near, i)
            waiting[queue] += count_bits(near)
            if waiting[queue] >= WIDTH:
                waiting[queue] -= WIDTH
                columns = columns[waiting[queue] : waiting[queue] + WIDTH]
                _collide_packed(
                    world, table, spheres, packed, columns, mode, seconds, source, teleported
                )
    for queue in range(queue_count):
        if waiting[queue]:
            columns = queues[queue][: waiting[queue]]
            _collide_packed(
                world, table, spheres, packed, columns, mode, seconds, source, teleported
            )


@routine
def _collide_packed(
    world: World,
    table: np.ndarray,
    spheres: np.ndarray,
    packed: np.ndarray,
    columns: np.ndarray,
    mode: int,
    seconds: float,
    source: np.ndarray,
    teleported: bool,
) -> None:
    """Pack up to sixteen columns from anywhere in `spheres`, collide them and copy them back."""
    store(packed, END_TIME, 0, splat(-np.inf))
    store(packed, TOUCHED, 0, splat(0.0))
    for row in range(TOUCHED):
        origin, target = spheres[row], packed[row]
        for lane in range(len(columns)):
            target[lane] = origin[np.uint32(columns[lane])]
    _collide_lanes(world, table, packed, np.int64(0), mode, seconds, source, teleported)
    reported = (load(packed, TOUCHED, 0) > 0.0) & (load(packed, HIT_TIME, 0) < np.inf)
    for row in range(ROWS if bits(reported) else HIT_POINT):
        if row < START_VELOCITY or END_VELOCITY <= row < START_TIME or row >= ANCHOR:
            origin, target = packed[row], spheres[row]
            for lane in range(len(columns)):
                target[np.uint32(columns[lane])] = origin[lane]


@routine
def _collide_lanes(
    world: World,
    table: np.ndarray,
    spheres: np.ndarray,
    i: int,
    mode: int,
    seconds: float,
    source: np.ndarray,
    teleported: bool,
) -> None:
    """Take the sixteen columns from `i` through the step."""
    start, end = load_vec(spheres, START, i), load_vec(spheres, END, i)
    first, last = load(spheres, START_TIME, i), load(spheres, END_TIME, i)
    lanes = first <= last
    buried, spawn = lanes & ~lanes, load(spheres, SPAWN, i)
    if teleported:
        spawn = where(spawn > NO_SPAWN, spawn, SPAWN_IN_PLACE)
    if bits(lanes & (spawn > NO_SPAWN)):
        origin = where(spawn == SPAWN_FROM_SOURCE, triple(source), start)
        free, buried = depenetrate(world, start, origin, first, lanes & (spawn > NO_SPAWN))
        start, end = free, end + (free - start)
        store(spheres, START, i, start)

    anchor = load(spheres, ANCHOR, i)
    stuck = lanes & ~(anchor == 0.0)
    set_paths(table, start, end, first, last, load(spheres, RADIUS, i))
    store(table, response_rows.DRAG_RATE, 0, load(spheres, DRAG_RATE, i))
    start_velocity = load_vec(spheres, START_VELOCITY, i)
    end_velocity = load_vec(spheres, END_VELOCITY, i)
    flying = lanes & ~stuck & ~buried
    end, velocity, touched = respond(
        world, table, flying, start_velocity, end_velocity, seconds, mode == modes.SLIDE
    )
    if bits(stuck):
        carried = follow_anchors(world, start, anchor, stuck)
        end = where(stuck, start + (carried - start) * last, end)
        velocity = where(stuck, (carried - start) * (1.0 / seconds), velocity)
    store(spheres, END, i, end)
    store(spheres, END_VELOCITY, i, velocity)
    if bits(touched | stuck | buried):
        _report(spheres, i, table, touched, stuck, buried)


@bare_helper
def _report(
    spheres: np.ndarray, i: int, table: np.ndarray, touched: Mask, stuck: Mask, buried: Mask
) -> None:
    store(spheres, TOUCHED, i, where(touched | stuck | buried, 1.0, 0.0))
    store_where(spheres, ANCHOR, i, touched, load(table, response_rows.ANCHOR, 0))
    store(
        spheres, SINCE_BOUNCE, i, where(touched, load(table, response_rows.SINCE_BOUNCE, 0), np.inf)
    )
    killed = where(touched, load(table, response_rows.KILL_TIME, 0), np.inf)
    store(spheres, KILL_TIME, i, where(buried, -1.0, killed))
    hit_time = where(touched, load(table, response_rows.HIT_TIME, 0), np.inf)
    store(spheres, HIT_TIME, i, hit_time)
    if bits(hit_time < np.inf):
        for row in range(9):
            store(spheres, HIT_POINT + row, i, load(table, response_rows.HIT_POINT + row, 0))


@bare_helper
def _report_cast(spheres: np.ndarray, i: int, table: np.ndarray, hit: Mask, seconds: float) -> None:
    store(spheres, TOUCHED, i, where(hit, 1.0, 0.0))
    store(spheres, HIT_TIME, i, load(table, sweep_rows.SAFE, 0))
    store(spheres, ANCHOR, i, load(table, sweep_rows.ANCHOR, 0))
    store(spheres, HIT_HEIGHT, i, load(table, sweep_rows.HEIGHT, 0))
    store(spheres, HIT_FRICTION, i, load(table, sweep_rows.FRICTION, 0))
    store(spheres, HIT_NORMAL, i, load_vec(table, sweep_rows.NORMAL, 0))
    store(spheres, HIT_VELOCITY, i, load_vec(table, sweep_rows.DISPLACEMENT, 0) * (1.0 / seconds))
