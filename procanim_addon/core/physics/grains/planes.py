"""The planes that stand for the colliders during a step: a few for each grain that is near any.

Each has a convex piece of a collider wholly behind it, and moves as that piece does.
`primitive_planes` and `mesh_planes` find them.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_memory import store_where
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, cross, length
from ...compute.wide_rows import load_wide, store_wide
from ..colliders.motion import displacement_at
from .layout import (
    AWAKE,
    END,
    FORCE,
    FRICTION,
    GAP,
    LEAF_ROWS,
    MARGIN,
    MAX_PLANES,
    MEASURE_ROWS,
    NORMAL,
    PLANE_COUNT,
    PLANE_ROWS,
    PLANES,
    RADIUS,
    RESTITUTION,
    START,
    STATE_ROWS,
    SURFACE_SPIN,
    SURFACE_VELOCITY,
    TORQUE,
    WALL_SPEED,
    PlaneLedger,
    Sorted,
)
from .tiles import layer_count, layer_row, leaves_of

#: The gap of a lane that has no plane.
_NONE = 1e9
#: A plane takes over the force of the last step's if their normals' cosine is at least this.
_ALIKE = 0.7
#: Newton steps along a path, and the gap in radii at which they have arrived.
ITERATIONS, _ARRIVED = 3, 0.01
#: The value of AWAKE for a grain that may not sleep, as when a collider moves near it.
DISTURBED = 2.0
#: In radii. Nor may a grain that is this far in a collider.
_SUNK = 0.25


@bare_helper
def next_time(time: Lanes, gap: Lanes, normal: Vec, path: Vec, radius: Lanes) -> tuple[Mask, Lanes]:
    """Return where a tangent plane cuts the rest of a path, and the fraction at which it does.

    The plane nearest to a grain's start would stop one that only flies past an edge. So it is moved
    along the path until it is that of the hit, or leaves the path clear.
    """
    closing = -dot(normal, path)
    cuts = (gap > radius * _ARRIVED) & (gap < closing * (1.0 - time))
    return cuts, where(cuts, time + gap / closing, time)


@bare_helper
def next_plane(normal: Vec, new_gap: Lanes, new_normal: Vec, path: Vec) -> tuple[Lanes, Vec]:
    """Return the gap and normal at `next_time`, given the tangent plane there.

    Past the closest approach, that is blended with the last plane into one along the path.
    """
    closing, new_closing = -dot(normal, path), -dot(new_normal, path)
    weight = where(new_closing < 0.0, closing / (closing - new_closing), 1.0)
    blend = normal + (new_normal - normal) * weight
    scale = 1.0 / maximum(length(blend), TINY)
    return new_gap * weight * scale, blend * scale


@routine
def add_planes(
    grains: Sorted,
    leaf: int,
    lanes: Mask,
    collider: Record,
    normal: Vec,
    gap: Lanes,
    deformation: Vec,
    step: Record,
) -> None:
    """Give some grains of a leaf a plane each. One that has no room loses its furthest."""
    planes, top, layers = grains.planes, leaf * LEAF_ROWS, layer_count(grains, leaf)
    count = load(grains.leaves, top + PLANES, 0)
    target = count
    if layers == MAX_PLANES:
        furthest = gap
        for layer in range(layers):
            other = load(planes, layer_row(grains, leaf, layer) + GAP, 0)
            further = (count == MAX_PLANES) & (other > furthest)
            target, furthest = where(further, layer, target), where(further, other, furthest)
    elif bits(lanes & (count == layers)):
        row, layers = layer_row(grains, leaf, layers), layers + 1
        for offset in range(PLANE_ROWS):
            store(planes, row + offset, 0, splat(_NONE if offset == GAP else 0.0))
    store_where(grains.leaves, top + PLANES, 0, lanes, minimum(count + 1.0, MAX_PLANES))

    point = load_vec(grains.leaves, top + START, 0) - normal * load(grains.leaves, top + RADIUS, 0)
    velocity = (displacement_at(collider, point) + deformation) * (1 / step.seconds)
    turn = collider.spin
    spin = vec(turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1])
    surface = max(collider.friction, step.friction), collider.restitution
    for layer in range(layers):
        row, chosen = layer_row(grains, leaf, layer), lanes & (target == layer)
        if bits(chosen):
            store_where(planes, row + NORMAL, 0, chosen, normal)
            store_where(planes, row + GAP, 0, chosen, gap)
            store_where(planes, row + SURFACE_VELOCITY, 0, chosen, velocity)
            store_where(planes, row + SURFACE_SPIN, 0, chosen, spin * (0.5 / step.seconds))
            store_where(planes, row + FRICTION, 0, chosen, surface[0])
            store_where(planes, row + RESTITUTION, 0, chosen, surface[1])


@bare_helper
def _inherit(grains: Sorted, ledger: PlaneLedger, leaf: int, lane: int) -> None:
    """Hand each of a grain's forces from the last step to the plane that is most like its own."""
    planes, entries, former = grains.planes, ledger.entries, grains.former[leaf * WIDTH + lane]
    for entry in range(ledger.spans[former, 0], ledger.spans[former, 1]):
        best, likeness = -1, np.float32(_ALIKE)
        for layer in range(int(grains.leaves[leaf * LEAF_ROWS + PLANES, lane])):
            row, cosine = layer_row(grains, leaf, layer), np.float32(0)
            for axis in range(3):
                cosine += planes[row + NORMAL + axis, lane] * entries[entry, NORMAL + axis]
            touches = planes[row + GAP, lane] < 0.1 * grains.leaves[leaf * LEAF_ROWS + RADIUS, lane]
            if touches and cosine > likeness:
                best, likeness = row, cosine
        for offset in range(STATE_ROWS if best >= 0 else 0):
            planes[best + offset, lane] += entries[entry, offset]


@bare_kernel
def warm_start(start: int, stop: int, grains: Sorted, ledger: PlaneLedger, step: Record) -> None:
    """Load some blocks' planes with the last step's forces, and measure how fast they close in.

    A grain that a collider is about to hit counts as being that fast, and so gets a wide margin.
    """
    leaves, planes = grains.leaves, grains.planes
    for block in range(start, stop):
        fastest = total = splat(0.0)
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            top, layers = leaf * LEAF_ROWS, layer_count(grains, leaf)
            straying = length(load_vec(leaves, top + END, 0) - load_vec(leaves, top + START, 0))
            if layers:
                for lane in range(WIDTH):
                    if leaves[top + PLANES, lane] and grains.former[leaf * WIDTH + lane] >= 0:
                        _inherit(grains, ledger, leaf, lane)
                position, radius, velocity, spin, force, torque = load_wide(
                    grains.bodies, leaf * WIDTH
                )
                for layer in range(layers):
                    row = layer_row(grains, leaf, layer)
                    normal = load_vec(planes, row + NORMAL, 0)
                    own = load_vec(planes, row + FORCE, 0)
                    force += own
                    torque += load_vec(planes, row + TORQUE, 0) - cross(normal, own) * radius
                    surface = load_vec(planes, row + SURFACE_VELOCITY, 0)
                    fastest = maximum(fastest, dot(surface - velocity, normal))
                    straying = maximum(straying, length(surface) * step.seconds)
                    sunk = load(planes, row + GAP, 0) < radius * -_SUNK
                    disturbed = sunk | (dot(surface, surface) > 0.0)
                    store_where(leaves, top + AWAKE, 0, disturbed, DISTURBED)
                parts = position, radius, velocity, spin, force, torque
                store_wide(grains.bodies, leaf * WIDTH, parts)
                total += load(leaves, top + PLANES, 0)
            store(leaves, top + MARGIN, 0, straying)
        store(grains.measures, block * MEASURE_ROWS + WALL_SPEED, 0, fastest)
        store(grains.measures, block * MEASURE_ROWS + PLANE_COUNT, 0, total)


@bare_helper
def record(start: int, stop: int, grains: Sorted, firsts: np.ndarray, ledger: PlaneLedger) -> None:
    """Write the planes that bear a force into a ledger, each block's from entry `firsts[block]`."""
    planes = grains.planes
    for block in range(start, stop):
        entry = firsts[block]
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            for lane in range(WIDTH):
                ledger.spans[leaf * WIDTH + lane, 0] = entry
                for layer in range(int(grains.leaves[leaf * LEAF_ROWS + PLANES, lane])):
                    row = layer_row(grains, leaf, layer)
                    if planes[row, lane] or planes[row + 1, lane] or planes[row + 2, lane]:
                        for offset in range(NORMAL + 3):
                            ledger.entries[entry, offset] = planes[row + offset, lane]
                        entry += 1
                ledger.spans[leaf * WIDTH + lane, 1] = entry
