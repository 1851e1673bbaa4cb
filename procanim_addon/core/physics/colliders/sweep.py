"""Finds the first hits of sixteen swept spheres among all the colliders (see `sweep_rows`)."""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, load, load_vec, maximum, minimum, scratch, splat, store, where
from ...compute.vectors import Lanes, Mask, Record, Vec, max_component, triple
from .hits import skin_width
from .mesh_sweep import follow_triangle, sweep_mesh
from .motion import displacement_at
from .primitives import sweep_primitive
from .records import World
from .settings import MESH
from .sweep_rows import CURVED, END, END_TIME, ORDER, RADIUS, START, START_TIME


@bare_helper
def set_paths(
    table: np.ndarray, start: Vec, end: Vec, start_time: Lanes, end_time: Lanes, radius: Lanes
) -> None:
    """Write a sweep's input."""
    store(table, START, 0, start)
    store(table, END, 0, end)
    store(table, START_TIME, 0, start_time)
    store(table, END_TIME, 0, end_time)
    store(table, RADIUS, 0, radius)


@bare_helper
def distance_to_bounds(collider: Record, start: Vec, end: Vec) -> Lanes:
    """Return a lower bound on the distance from a path to all that the collider sweeps."""
    under = triple(collider.low) - maximum(start, end)
    above = minimum(start, end) - triple(collider.high)
    return max_component(maximum(under, above))


@routine
def sweep(world: World, table: np.ndarray, lanes: Mask, sliding: Mask, skip: int) -> Mask:
    """Write the first hit of each path that `set_paths` gave, and return the lanes that have one.

    `sliding` lanes already rest on something. The collider at index `skip` is ignored.
    """
    colliders = world.colliders
    start, end = load_vec(table, START, 0), load_vec(table, END, 0)
    radius = load(table, RADIUS, 0)
    store(table, ORDER, 0, splat(np.inf))
    curved = lanes & ~lanes
    for index in range(len(colliders)):
        collider = colliders[index]
        skin = skin_width(collider, start, end, radius)
        near = lanes & (distance_to_bounds(collider, start, end) < radius + skin)
        if index == skip or not bits(near):
            continue
        if collider.shape == MESH:
            sweep_mesh(world, collider, table, near, skin)
        else:
            sweep_primitive(collider, index, table, near, sliding, skin)
        if collider.rotating or collider.deforming:
            curved |= near
    store(table, CURVED, 0, where(curved, 1.0, 0.0))
    return load(table, ORDER, 0) < np.inf


@bare_helper
def anchor_collider(world: World, anchor: float) -> int:
    """Return the index of the collider that an anchor (see `sweep_rows.ANCHOR`) is on."""
    index, column = max(int(anchor) - 1, 0), -1 - int(anchor)
    while (
        anchor < 0 and not 0 <= column - world.colliders[index].first < world.colliders[index].count
    ):
        index += 1
    return index


@routine
def follow_anchors(world: World, position: Vec, anchor: Lanes, stuck: Mask) -> Vec:
    """Return where points that stick to colliders are at the end of the step."""
    colliders, triangles = world.colliders, world.triangles
    work = scratch()
    store(work, 0, 0, anchor)
    waiting = bits(stuck)
    while waiting:
        which = work[0, trailing_zeros(waiting)]
        same = stuck & (anchor == which)
        waiting &= ~bits(same)
        index = anchor_collider(world, which)
        moved = position + displacement_at(colliders[index], position)
        if colliders[index].deforming:
            moved = follow_triangle(triangles, -1 - int(which), moved)
        position = where(same, moved, position)
    return position
