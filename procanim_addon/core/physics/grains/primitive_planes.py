"""Finds the grains' planes (see `planes`) on planes, spheres, cylinders and boxes."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import bits, dot, load, load_vec, maximum, splat, vec, where
from ...compute.vectors import Lanes, Mask, Record, Vec, triple
from ..colliders.hits import skin_width
from ..colliders.motion import matrix_row, to_end_of_step, transform
from ..colliders.primitives import direction_to_world, ellipsoid_distance, signed_distance
from ..colliders.records import World
from ..colliders.settings import BOX, CYLINDER, PLANE, SPHERE
from ..colliders.sweep import distance_to_bounds
from .layout import END, LEAF_ROWS, MARGIN, RADIUS, START, Sorted
from .planes import ITERATIONS, add_planes, next_plane, next_time
from .tiles import leaves_of, real_lanes

#: A round wall gets a second plane at the end of a path, if their normals' cosine is under this.
_SAME = 0.999


@bare_kernel
def find(
    start: int, stop: int, grains: Sorted, world: World, chosen: np.ndarray, step: Record
) -> None:
    """Add the planes of the `chosen` colliders to some blocks."""
    leaves = grains.leaves
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        top = leaf * LEAF_ROWS
        first, last = load_vec(leaves, top + START, 0), load_vec(leaves, top + END, 0)
        radius, margin = load(leaves, top + RADIUS, 0), load(leaves, top + MARGIN, 0)
        for index in chosen:
            collider = world.colliders[index]
            near = real_lanes(grains, leaf)
            near &= distance_to_bounds(collider, first, last) < radius + margin
            if not bits(near):
                continue
            posed = to_end_of_step(collider, first, splat(0.0))
            path, skin = last - posed, skin_width(collider, first, last, radius)
            distance, normal = signed_distance(collider, posed, skin, True)
            # A solid that has swallowed a grain's centre lets it be.
            inside = near & (distance < (-np.inf if collider.shape == PLANE else 0.0))
            if collider.container and bits(inside):
                _add_walls(grains, leaf, inside, collider, posed, path, step)
            near &= ~inside
            if not bits(near):
                continue
            time, gap = splat(0.0), distance - radius
            for _ in range(ITERATIONS):
                cuts, time = next_time(time, gap, normal, path, radius)
                if not bits(cuts & near):
                    break
                distance, outward = signed_distance(collider, posed + path * time, skin, True)
                new_gap, new_normal = next_plane(normal, distance - radius, outward, path)
                gap, normal = where(cuts, new_gap, gap), where(cuts, new_normal, normal)
            gap -= dot(normal, path) * time
            _add_if_near(grains, leaf, near, collider, normal, gap, path, step)


@bare_helper
def _add_if_near(
    grains: Sorted,
    leaf: int,
    lanes: Mask,
    collider: Record,
    normal: Vec,
    gap: Lanes,
    path: Vec,
    step: Record,
) -> None:
    margin = load(grains.leaves, leaf * LEAF_ROWS + MARGIN, 0)
    lanes &= gap - maximum(-dot(normal, path), 0.0) < margin
    if bits(lanes):
        add_planes(grains, leaf, lanes, collider, normal, gap, vec(0.0, 0.0, 0.0), step)


@routine
def _add_walls(
    grains: Sorted, leaf: int, lanes: Mask, collider: Record, start: Vec, path: Vec, step: Record
) -> None:
    """Add the planes of a container's walls to the grains inside it."""
    radius, half = load(grains.leaves, leaf * LEAF_ROWS + RADIUS, 0), triple(collider.half)
    offset = start - triple(collider.centre)
    if collider.shape != BOX:
        height = 0.0 if collider.shape == CYLINDER else 1.0
        half = vec(half.x, half.y, half.x) if collider.shape == CYLINDER else half
        earlier = vec(0.0, 0.0, 0.0)
        for end in range(2):
            local = transform(collider.axes, offset + path * end) * vec(1.0, 1.0, height)
            distance, outward = ellipsoid_distance(local, half, collider.elliptical)
            normal = -direction_to_world(collider, outward)
            gap = -distance - radius - dot(normal, path) * end
            new = lanes & (dot(normal, earlier) < _SAME)
            _add_if_near(grains, leaf, new, collider, normal, gap, path, step)
            earlier = normal
    for face in range(0 if collider.shape == BOX else 6 if collider.shape == SPHERE else 4, 6):
        normal = matrix_row(collider.axes, face // 2) * (2 * (face % 2) - 1)
        gap = dot(normal, offset) + collider.half[face // 2] - radius
        _add_if_near(grains, leaf, lanes, collider, normal, gap, path, step)
