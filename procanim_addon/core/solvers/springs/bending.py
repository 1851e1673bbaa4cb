"""Bending forces on the dihedral angle between two triangles, which make a *hinge*.

See Bridson, Marino and Fedkiw (2003) and Grinspun et al. (2003).

Hinges are solved as *fans*: a triangle with the flaps on its three sides. That reads and writes
six rows for three hinges, which apart would take twelve.
"""

from __future__ import annotations

import numpy as np

from ...compute.float4 import gather, scatter_add
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_math import fma
from ...compute.lanes import (
    WIDTH,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    sqrt,
    store,
    vec,
)
from ...compute.vectors import Lanes, Record, Vec
from .model import Batch
from .topology import Hinges

_TINY = 1e-30
#: A sheet is stable while, for each hinge alone, (ω t)² + 2 * damping * t is under this.
_STABILITY_LIMIT = 0.4

# Rows of a fan's data, for each flap in turn. A triangle counts as being crushed once its squared
# height times _CRUSH_SCALE is under 1.
_WEIGHT, _COSINE, _SINE, _CRUSH_SCALE = range(4)
_FLAP_ROWS = 4
# Rows of the scratch table, for each corner of the middle triangle in turn.
_POSITION, _DISPLACEMENT, _FORCE = 0, 3, 6  # 3 rows each.
_INVERSE_MASS = 9
_NORMAL_MOTION, _NORMAL_FORCE = 10, 11  # The displacement, and a further force, along the normal.
_CORNER_ROWS = 12


def build_fans(triangles: np.ndarray, hinges: Hinges) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the vertices (m, 6) and the data of fans that hold each hinge once."""
    one, other = hinges.sides.T
    across = np.full(triangles.size, -1, np.int32)
    across[other], across[one] = one // 3, other // 3
    middle = np.zeros(len(triangles), np.int8)
    _choose_middle_triangles(across, middle, np.empty(len(triangles), np.int32))
    # Where more than two faces meet, a side has two hinges, and has room only for its own.
    taken = np.zeros(triangles.size, bool)
    taken[one] = True
    sides = np.where((middle[other // 3] > 0) & ~taken[other], other, one)
    swapped = sides != one
    # The angle changes its sign with the order of the triangles, and with the edge's direction.
    mirrored = swapped & (triangles.ravel()[other] == hinges.corners[:, 0])

    used = np.bincount(sides // 3, minlength=len(triangles)) > 0
    fan, flap = (np.cumsum(used) - 1)[sides // 3], sides % 3
    # A flap that is missing lies on the middle triangle, and has no weight.
    rows = triangles[used][:, [0, 1, 2, 2, 0, 1]]
    rows[fan, 3 + flap] = np.where(swapped, hinges.corners[:, 2], hinges.corners[:, 3])
    data = np.zeros((3 * _FLAP_ROWS, len(rows)), np.float32)
    sines = np.where(mirrored, -hinges.sines, hinges.sines)
    for row, values in enumerate((hinges.weights, hinges.cosines, sines, 4 / hinges.heights**2)):
        data[flap * _FLAP_ROWS + row, fan] = values
    return rows, list(data)


@bare_kernel
def _choose_middle_triangles(across: np.ndarray, middle: np.ndarray, queue: np.ndarray) -> None:
    """Mark an independent set of triangles with 1, and the others with -1.

    A breadth-first search finds every second triangle, where the mesh allows that.
    """
    first = last = 0
    for seed in range(len(middle)):
        if not middle[seed]:
            queue[last], middle[seed], last = seed, -1, last + 1
        while first < last:
            own, first = queue[first], first + 1
            middle[own] = 1
            for side in range(3 * own, 3 * own + 3):
                neighbour = across[side]
                if neighbour >= 0 and middle[neighbour] > 0:
                    middle[own] = -1
                elif neighbour >= 0 and not middle[neighbour]:
                    queue[last], middle[neighbour], last = neighbour, -1, last + 1


@bare_helper
def _cross(a: Vec, b: Vec) -> Vec:
    x, y = fma(a.y, b.z, -(a.z * b.y)), fma(a.z, b.x, -(a.x * b.z))
    return vec(x, y, fma(a.x, b.y, -(a.y * b.x)))


@bare_helper
def _add_scaled(a: Vec, b: Vec, factor: Lanes) -> Vec:
    return vec(fma(b.x, factor, a.x), fma(b.y, factor, a.y), fma(b.z, factor, a.z))


@routine
def add_hinge_forces(
    fans: Batch,
    patch: Record,
    positions: np.ndarray,
    displacements: np.ndarray,
    out: np.ndarray,
    step: Record,
) -> None:
    """Add the forces of a patch's hinges to `out`, as changes of displacement.

    This is always explicit, since one implicit pass would soften hinges severalfold. With XPBD the
    force is reused for some substeps, so stiffness and damping are limited to what is then stable.
    """
    rows, data, work = fans.indices, fans.data, scratch()
    spring, damper = step.bend_spring, step.bend_damper
    reuse = np.float32(step.implicit * step.bend_interval)
    lead, max_spring_ratio = np.float32(0.5 * reuse - 0.5), np.float32(0.7 / reuse)
    for i in range(patch.hinges[0], patch.hinges[1], WIDTH):
        for corner in range(3):
            top, (dx, inverse_mass) = corner * _CORNER_ROWS, gather(displacements, rows, corner, i)
            store(work, top + _DISPLACEMENT, 0, dx)
            store(work, top + _INVERSE_MASS, 0, inverse_mass)
            store(work, top + _POSITION, 0, gather(positions, rows, corner, i)[0])
        origin = load_vec(work, _POSITION, 0)
        normal = _cross(
            load_vec(work, _CORNER_ROWS + _POSITION, 0) - origin,
            load_vec(work, 2 * _CORNER_ROWS + _POSITION, 0) - origin,
        )
        normal_sq = dot(normal, normal)
        for top in range(0, 3 * _CORNER_ROWS, _CORNER_ROWS):
            dx = load_vec(work, top + _DISPLACEMENT, 0)
            store(work, top + _NORMAL_MOTION, 0, dot(normal, dx))
            store(work, top + _FORCE, 0, vec(0.0, 0.0, 0.0))
            store(work, top + _NORMAL_FORCE, 0, splat(0.0))

        # The hinge is from a to b; c is the middle triangle's far corner, and d the flap's.
        a, b, c = 0, _CORNER_ROWS, 2 * _CORNER_ROWS
        for flap in range(3):
            top, origin = flap * _FLAP_ROWS, load_vec(work, a + _POSITION, 0)
            far = gather(positions, rows, 3 + flap, i)[0] - origin
            edge = load_vec(work, b + _POSITION, 0) - origin
            edge_sq = maximum(dot(edge, edge), 1e-14)
            edge_length = sqrt(edge_sq)
            inverse_edge_sq = 1.0 / edge_sq
            epsilon = 1e-7 * edge_sq * edge_sq
            # How far along the hinge c and d stand, as fractions, from a and from b.
            cb = dot(load_vec(work, c + _POSITION, 0) - origin, edge) * inverse_edge_sq
            db = dot(far, edge) * inverse_edge_sq
            flap_normal = _cross(far, edge)
            height = dot(far, normal)
            flap_sq, normals_dot = dot(flap_normal, flap_normal), dot(normal, flap_normal)
            inverse_normal = 1.0 / sqrt(normal_sq + epsilon)
            inverse_flap = 1.0 / sqrt(flap_sq + epsilon)
            ca, da = 1.0 - cb, 1.0 - db

            dx_d, wd = gather(displacements, rows, 3 + flap, i)
            dx_a = load_vec(work, a + _DISPLACEMENT, 0)
            motion_d = dot(
                flap_normal,
                _add_scaled(dx_d - dx_a, dx_a - load_vec(work, b + _DISPLACEMENT, 0), db),
            )
            motion_a = load(work, a + _NORMAL_MOTION, 0)
            motion_c = fma(
                motion_a - load(work, b + _NORMAL_MOTION, 0),
                cb,
                load(work, c + _NORMAL_MOTION, 0) - motion_a,
            )
            # The angle's gradient is -gc * normal at c, and -gd * flap_normal at d; a and b
            # balance those.
            gc = edge_length * inverse_normal * inverse_normal
            gd = edge_length * inverse_flap * inverse_flap
            closing = fma(gc, motion_c, gd * motion_d)

            scale = inverse_normal * inverse_flap
            cosine, sine = normals_dot * scale, height * scale * -edge_length
            rest_cosine, rest_sine = load(data, top + _COSINE, i), load(data, top + _SINE, i)
            # Twice the sine of half the angle from rest: nearly that angle, with no arctangent.
            half_cosine = sqrt(
                maximum(0.5 + 0.5 * fma(cosine, rest_cosine, sine * rest_sine), 1e-4)
            )
            angle = fma(sine, rest_cosine, -(cosine * rest_sine)) / half_cosine
            # A triangle that is being crushed has no direction left to keep.
            min_height_sq = minimum(normal_sq, flap_sq) * inverse_edge_sq
            intact = minimum(min_height_sq * load(data, top + _CRUSH_SCALE, i), 1.0)
            weight = load(data, top + _WEIGHT, i) * intact * intact
            if reuse:
                wa, wb = load(work, a + _INVERSE_MASS, 0), load(work, b + _INVERSE_MASS, 0)
                at_a, at_b = wa * ca, wb * cb
                w_middle = fma(at_a, ca, fma(at_b, cb, load(work, c + _INVERSE_MASS, 0)))
                w_flap = fma(wa * da, da, fma(wb * db, db, wd))
                inverse_mass = fma(w_middle, gc * normal_sq * gc, w_flap * (gd * flap_sq * gd))
                inverse_mass = fma(
                    fma(at_a, da, at_b * db), 2.0 * (gc * normals_dot * gd), inverse_mass
                )
                limit = _STABILITY_LIMIT / maximum(inverse_mass * (weight * reuse), _TINY)
                stiffness = minimum(limit * max_spring_ratio, spring)
                damping = minimum(0.5 * (limit - stiffness * reuse), damper)
                torque = weight * (stiffness * (angle - closing * lead) - damping * closing)
            else:
                torque = weight * (angle * spring - closing * damper)

            normal_force, force = gc * torque, flap_normal * (gd * torque)
            scatter_add(out, rows, 3 + flap, i, force * wd)
            store(work, c + _NORMAL_FORCE, 0, load(work, c + _NORMAL_FORCE, 0) + normal_force)
            store(
                work, a + _NORMAL_FORCE, 0, fma(normal_force, -ca, load(work, a + _NORMAL_FORCE, 0))
            )
            store(
                work, b + _NORMAL_FORCE, 0, fma(normal_force, -cb, load(work, b + _NORMAL_FORCE, 0))
            )
            store(work, a + _FORCE, 0, _add_scaled(load_vec(work, a + _FORCE, 0), force, -da))
            store(work, b + _FORCE, 0, _add_scaled(load_vec(work, b + _FORCE, 0), force, -db))
            a, b, c = b, c, a

        for corner in range(3):
            top = corner * _CORNER_ROWS
            force = _add_scaled(
                load_vec(work, top + _FORCE, 0), normal, load(work, top + _NORMAL_FORCE, 0)
            )
            scatter_add(out, rows, corner, i, force * load(work, top + _INVERSE_MASS, 0))
