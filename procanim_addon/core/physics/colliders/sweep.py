"""Questions to all the colliders at once. `world` is `Colliders.world`."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, load, load_vec, maximum, minimum, scratch, splat, store, where
from ...compute.vectors import Lanes, Mask, Record, Vec, max_component, triple
from . import layout as at
from .carrying import carry_of
from .hits import skin_of
from .meshes import carried_by, sweep_mesh
from .primitives import sweep_primitive
from .settings import MESH

#: The records of the colliders, the table of triangles and the table of boxes.
World: TypeAlias = Any


@bare_helper
def ask(
    table: np.ndarray, start: Vec, end: Vec, start_time: Lanes, end_time: Lanes, radius: Lanes
) -> None:
    store(table, at.START, 0, start)
    store(table, at.END, 0, end)
    store(table, at.START_TIME, 0, start_time)
    store(table, at.END_TIME, 0, end_time)
    store(table, at.RADIUS, 0, radius)


@bare_helper
def apart(collider: Record, start: Vec, end: Vec) -> Lanes:
    """At most the distance from a path to all that the collider sweeps."""
    under, above = (
        triple(collider.low) - maximum(start, end),
        minimum(start, end) - triple(collider.high),
    )
    return max_component(maximum(under, above))


@routine
def sweep(world: World, table: np.ndarray, lanes: Mask, sliding: Mask, skip: int) -> Mask:
    """Answer what was `ask`ed with the first hit of each lane, and return which have one."""
    colliders, triangles, boxes = world
    start, end = load_vec(table, at.START, 0), load_vec(table, at.END, 0)
    radius = load(table, at.RADIUS, 0)
    store(table, at.ORDER, 0, splat(np.inf))
    curved = lanes & ~lanes
    for index in range(len(colliders)):
        collider = colliders[index]
        skin = skin_of(collider, start, end, radius)
        near = lanes & (apart(collider, start, end) < radius + skin)
        if index == skip or not bits(near):
            continue
        if collider.shape == MESH:
            sweep_mesh(collider, triangles, boxes, table, near, skin)
        else:
            sweep_primitive(collider, index, table, near, sliding, skin)
        if collider.turning or collider.bending:
            curved |= near
    store(table, at.CURVED, 0, where(curved, 1.0, 0.0))
    return load(table, at.ORDER, 0) < np.inf


@bare_helper
def owner(world: World, anchor: float) -> int:
    """The index of the collider that an anchor is on."""
    index, column = max(int(anchor) - 1, 0), -1 - int(anchor)
    while anchor < 0 and not 0 <= column - world[0][index].first < world[0][index].count:
        index += 1
    return index


@routine
def follow(world: World, position: Vec, anchor: Lanes, stuck: Mask) -> Vec:
    """Where points that stick to colliders are at the end of the step."""
    colliders, triangles, _ = world
    work = scratch()
    store(work, 0, 0, anchor)
    waiting = bits(stuck)
    while waiting:
        which = work[0, trailing_zeros(waiting)]
        same = stuck & (anchor == which)
        waiting &= ~bits(same)
        index = owner(world, which)
        moved = position + carry_of(colliders[index], position)
        if colliders[index].bending:
            moved = carried_by(triangles, -1 - int(which), moved)
        position = where(same, moved, position)
    return position
