"""Inside tests and closest surface points on a triangle BVH (see `triangle_bvh`), for kernels.

Each query is about one point, given in every lane, and `time` is a fraction of the step.
"""

from __future__ import annotations

import numpy as np

from ..compute.bits import count_bits, trailing_zeros
from ..compute.jit import routine
from ..compute.lanes import (
    bits,
    dot,
    lane_numbers,
    maximum,
    reduce_max,
    scratch,
    splat,
    splat_vec,
    store,
    vec,
    where,
)
from ..compute.vectors import Lanes, Record, Vec, cross, length, max_component
from .bvh_traversal import next_node, root
from .closest_points import closest_on_triangle, project
from .triangle_bvh import boxes_at, triangles_at

#: The direction of the inside test's ray: oblique, so that it runs along no modelled edge.
_RAY = (0.5272159, 0.3419837, 0.7778751)


@routine
def contains(
    mesh: Record, triangles: np.ndarray, boxes: np.ndarray, point: Vec, time: Lanes, ray_sign: float
) -> bool:
    """Return whether a closed mesh holds a point.

    The test is the winding number along a ray, so parts may overlap. If the mesh is not oriented,
    it is the parity of the crossings. `ray_sign` is 1 or -1, for two opposite rays.
    """
    work, ray = scratch(), vec(_RAY[0], _RAY[1], _RAY[2]) * ray_sign
    winding = 0
    level, node, column = root(mesh)
    while level >= 0:
        children = 0
        if level:
            low, high = boxes_at(mesh, boxes, column, time)
            near, far = (low, high) if ray_sign > 0 else (high, low)
            exits = -max_component((point - far) * (1.0 / ray))
            enters = maximum(max_component((near - point) * (1.0 / ray)), 0.0)
            children = bits(enters <= exits * 1.0001 + 1e-6)
        else:
            a, b, c = triangles_at(mesh, triangles, column, time)
            a, b, c = a - point, b - point, c - point
            # Two triangles get exactly opposite numbers for the edge that they share.
            sides = vec(dot(cross(b, c), ray), dot(cross(c, a), ray), dot(cross(a, b), ray))
            volume = dot(cross(b - a, c - a), a)
            front = (max_component(-sides) < 0.0) & (volume > 0.0)
            back = (max_component(sides) < 0.0) & (volume < 0.0)
            real = lane_numbers() < mesh.first + mesh.count - column
            winding += count_bits(bits(front & real)) - count_bits(bits(back & real))
        level, node, column = next_node(mesh, work, level, node, children)
    return winding != 0 if mesh.oriented else winding % 2 != 0


@routine
def closest_surface(
    mesh: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    point: Vec,
    time: Lanes,
    tolerance: Lanes,
) -> tuple[Lanes, Vec]:
    """Return the distance and the direction from a point to the closest triangle.

    From the surface itself the direction is that triangle's normal.
    """
    work = scratch()
    best, bound, direction = np.float32(np.inf), np.float32(np.inf), vec(0.0, 0.0, 1.0)
    level, node, column = root(mesh)
    while level >= 0:
        children = 0
        if level:
            low, high = boxes_at(mesh, boxes, column, time)
            # Each box holds a triangle, so the answer is no further than its far corner.
            furthest = length(maximum(abs(low - point), abs(high - point)))
            bound = min(bound, -reduce_max(-furthest))
            children = bits(length(maximum(maximum(low - point, point - high), 0.0)) <= bound)
        else:
            corners = triangles_at(mesh, triangles, column, time)
            distance, away, _, _ = closest_on_triangle(point, corners, tolerance)
            shortest = -reduce_max(-distance)
            if shortest < best:
                best, bound = shortest, min(bound, max(shortest, np.float32(0)))
                on = distance < 0.25 * tolerance
                store(work, 1, 0, where(on, project(point, corners).normal, -away))
                direction = splat_vec(work, 1, trailing_zeros(bits(distance == shortest)))
        level, node, column = next_node(mesh, work, level, node, children)
    return splat(best), direction
