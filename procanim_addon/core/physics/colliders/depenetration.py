"""Moves spheres that spawn on the wrong side of a collider to the nearest free position."""

from __future__ import annotations

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, lane_numbers, load, scratch, splat, splat_vec, store, vec, where
from ...compute.vectors import Lanes, Mask, Record, Vec
from ...geometry.mesh_queries import closest_surface, contains
from .hits import skin_width
from .motion import to_end_of_step
from .primitives import signed_distance
from .records import World
from .settings import MESH
from .sweep import distance_to_bounds, set_paths, sweep

#: Each try goes twice as far, so this many reach across any collider from within its skin.
_MAX_TRIES = 24


@bare_helper
def _inside_mesh(world: World, collider: Record, point: Vec, time: Lanes, lanes: Mask) -> Mask:
    work = scratch()
    store(work, 0, 0, to_end_of_step(collider, point, time))
    store(work, 3, 0, time)
    store(work, 4, 0, splat(0.0))
    waiting = bits(lanes & (distance_to_bounds(collider, point, point) <= 0.0))
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        one = splat_vec(work, 0, lane)
        work[4, lane] = contains(
            collider, world.triangles, world.boxes, one, splat(work[3, lane]), 1.0
        )
    return load(work, 4, 0) > 0.0


@routine
def _penetration(
    world: World, index: int, point: Vec, source: Vec, time: Lanes, lanes: Mask
) -> tuple[Mask, Lanes, Vec]:
    """Return the lanes on the wrong side of one collider, and the distance and direction out.

    A container claims only what comes from a `source` inside it; to all else it is solid.
    """
    collider = world.colliders[index]
    skin = skin_width(collider, point, point, splat(0.0))
    if collider.shape != MESH:
        posed = to_end_of_step(collider, point, time)
        distance, outward = signed_distance(collider, posed, skin, True)
        if not collider.container:
            return lanes & (distance < 0.0), skin - distance, outward
        posed = to_end_of_step(collider, source, time)
        claimed = signed_distance(collider, posed, skin, True)[0] < skin
        return lanes & claimed & (distance > -0.25 * skin), distance + skin, -outward

    wrong = _inside_mesh(world, collider, point, time, lanes)
    if collider.container:
        wrong = _inside_mesh(world, collider, source, time, lanes & ~wrong)
    work = scratch()
    store(work, 0, 0, to_end_of_step(collider, point, time))
    store(work, 3, 0, time)
    store(work, 4, 0, skin)
    depth, direction = splat(0.0), vec(0.0, 0.0, 0.0)
    waiting = bits(wrong)
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        one, when = splat_vec(work, 0, lane), splat(work[3, lane])
        distance, toward = closest_surface(
            collider, world.triangles, world.boxes, one, when, splat(work[4, lane])
        )
        own, distance = lane_numbers() == lane, distance + splat(work[4, lane])
        if not collider.container:
            distance = _distance_to_outside(world, collider, one, toward, distance, when)
        depth, direction = where(own, distance, depth), where(own, toward, direction)
    return wrong, depth, direction


@bare_helper
def _distance_to_outside(
    world: World, collider: Record, point: Vec, direction: Vec, distance: Lanes, time: Lanes
) -> Lanes:
    """Return `distance`, or more if the face there is an inner one of parts that overlap."""
    inside, outside = distance, distance
    for _ in range(_MAX_TRIES):
        if not contains(
            collider, world.triangles, world.boxes, point + direction * outside, time, 1.0
        ):
            break
        inside, outside = outside, outside * 2.0
    for _ in range(8 if bits(outside > inside) else 0):
        middle = 0.5 * (inside + outside)
        if contains(collider, world.triangles, world.boxes, point + direction * middle, time, 1.0):
            inside = middle
        else:
            outside = middle
    return outside


@routine
def depenetrate(
    world: World, point: Vec, source: Vec, time: Lanes, lanes: Mask
) -> tuple[Vec, Mask]:
    """Return free positions for the centres of new spheres, and the lanes that have none."""
    colliders, table = world.colliders, scratch()
    retreat = vec(0.0, 0.0, 0.0)
    cornered = lanes & ~lanes
    for _ in range(_MAX_TRIES):
        again = lanes & ~lanes
        for index in range(len(colliders)):
            collider = colliders[index]
            near = lanes & ~again
            if not collider.container:
                near &= distance_to_bounds(collider, point, point) <= 0.0
            if not collider.closed or not bits(near):
                continue
            wrong, depth, direction = _penetration(world, index, point, source, time, near)
            if not bits(wrong):
                continue
            # The nearest way out of a box that stands on a floor may be through that floor.
            set_paths(table, point, point + direction * depth, time, time, splat(0.0))
            blocked = wrong & sweep(world, table, wrong, wrong, index)
            if collider.container:
                blocked &= ~blocked
            retreat = where(blocked, where(cornered, 2.0 * retreat, direction * -depth), retreat)
            point = where(blocked, point + retreat, where(wrong, point + direction * depth, point))
            cornered |= blocked
            again |= wrong
        lanes = again
        if not bits(lanes):
            break
    return point, lanes
