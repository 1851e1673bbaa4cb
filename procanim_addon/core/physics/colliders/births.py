"""Moves what is born on the wrong side of a collider to the nearest free place."""

from __future__ import annotations

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, lane_numbers, load, scratch, splat, splat_vec, store, vec, where
from ...compute.vectors import Lanes, Mask, Record, Vec
from .carrying import carried
from .hits import skin_of
from .meshes import encloses, to_surface
from .primitives import probe
from .settings import MESH
from .sweep import World, apart, ask, sweep

#: Each try goes twice as far, so this many reach across any collider from within its skin.
_TRIES = 24


@bare_helper
def _inside_mesh(world: World, collider: Record, point: Vec, time: Lanes, lanes: Mask) -> Mask:
    work = scratch()
    store(work, 0, 0, carried(collider, point, time))
    store(work, 3, 0, time)
    store(work, 4, 0, splat(0.0))
    waiting = bits(lanes & (apart(collider, point, point) <= 0.0))
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        one = splat_vec(work, 0, lane)
        work[4, lane] = encloses(collider, world[1], world[2], one, splat(work[3, lane]), 1.0)
    return load(work, 4, 0) > 0.0


@routine
def _way_out(
    world: World, index: int, point: Vec, home: Vec, time: Lanes, lanes: Mask
) -> tuple[Mask, Lanes, Vec]:
    """Which points are on the wrong side of one collider, and how far and where its surface is.

    A container claims only what comes from a `home` inside it; to all else it is solid.
    """
    collider = world[0][index]
    skin = skin_of(collider, point, point, splat(0.0))
    if collider.shape != MESH:
        distance, outward = probe(collider, carried(collider, point, time), skin, True)
        if not collider.container:
            return lanes & (distance < 0.0), skin - distance, outward
        claimed = probe(collider, carried(collider, home, time), skin, True)[0] < skin
        return lanes & claimed & (distance > -0.25 * skin), distance + skin, -outward

    wrong = _inside_mesh(world, collider, point, time, lanes)
    if collider.container:
        wrong = _inside_mesh(world, collider, home, time, lanes & ~wrong)
    work = scratch()
    store(work, 0, 0, carried(collider, point, time))
    store(work, 3, 0, time)
    store(work, 4, 0, skin)
    depth, way = splat(0.0), vec(0.0, 0.0, 0.0)
    waiting = bits(wrong)
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        one, when = splat_vec(work, 0, lane), splat(work[3, lane])
        distance, toward = to_surface(collider, world[1], world[2], one, when, splat(work[4, lane]))
        own, distance = lane_numbers() == lane, distance + splat(work[4, lane])
        if not collider.container:
            distance = _right_out(world, collider, one, toward, distance, when)
        depth, way = where(own, distance, depth), where(own, toward, way)
    return wrong, depth, way


@bare_helper
def _right_out(
    world: World, collider: Record, point: Vec, way: Vec, distance: Lanes, time: Lanes
) -> Lanes:
    """`distance`, or further if the face there is an inner one of parts that overlap."""
    inside, outside = distance, distance
    for _ in range(_TRIES):
        if not encloses(collider, world[1], world[2], point + way * outside, time, 1.0):
            break
        inside, outside = outside, outside * 2.0
    for _ in range(8 if bits(outside > inside) else 0):
        middle = 0.5 * (inside + outside)
        if encloses(collider, world[1], world[2], point + way * middle, time, 1.0):
            inside = middle
        else:
            outside = middle
    return outside


@routine
def make_room(world: World, point: Vec, home: Vec, time: Lanes, lanes: Mask) -> tuple[Vec, Mask]:
    """Free places for the centres of newborn balls, and the lanes for which there is none."""
    colliders, table = world[0], scratch()
    retreat = vec(0.0, 0.0, 0.0)
    cornered = lanes & ~lanes
    for _ in range(_TRIES):
        again = lanes & ~lanes
        for index in range(len(colliders)):
            collider = colliders[index]
            near = lanes & ~again
            if not collider.container:
                near &= apart(collider, point, point) <= 0.0
            if not collider.closed or not bits(near):
                continue
            wrong, depth, way = _way_out(world, index, point, home, time, near)
            if not bits(wrong):
                continue
            # The nearest way out of a box that stands on a floor may be through that floor.
            ask(table, point, point + way * depth, time, time, splat(0.0))
            blocked = wrong & sweep(world, table, wrong, wrong, index)
            if collider.container:
                blocked &= ~blocked
            retreat = where(blocked, where(cornered, 2.0 * retreat, way * -depth), retreat)
            point = where(blocked, point + retreat, where(wrong, point + way * depth, point))
            cornered |= blocked
            again |= wrong
        lanes = again
        if not bits(lanes):
            break
    return point, lanes
