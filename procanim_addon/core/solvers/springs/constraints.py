"""Distance constraints and Cosserat rod constraints, solved sixteen at a time.

Each is a stiffness and a damping on some measure of the shape, and serves both kinds of integrator:

- Implicitly, it measures the shape one substep ahead and corrects the displacements, so `out` is
  `displacements`. That is one iteration of XPBD (Macklin, Müller and Chentanez 2016).
- Explicitly, it measures the shape as it is, and adds the change of displacement to `out`.

`spring` is a stiffness times h², `damper` a damping times h, and `w` an inverse mass.
"""

from __future__ import annotations

import numpy as np

from ...compute.float4 import gather, gather_edges, scatter_add
from ...compute.jit import bare_helper, routine
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, sqrt, vec, where
from ...compute.vectors import Lanes, Record, Vec, cross
from .model import END_WEIGHTS, REST_LENGTH, REST_VECTOR, WEIGHT, Batch, Springs

_TINY = 1e-30


@bare_helper
def solve_springs(
    springs: Springs,
    families: np.ndarray,
    patch: Record,
    positions: np.ndarray,
    displacements: np.ndarray,
    out: np.ndarray,
    step: Record,
) -> None:
    """Solve a patch's elastic springs, family by family."""
    ahead = np.float32(step.implicit)
    for i in range(len(families)):
        family, first, last = families[i], patch.springs[i], patch.springs[i + 1]
        if not family.is_limit:
            _solve_distance(
                springs, first, last, family, positions, displacements, out, step.h, ahead
            )


@bare_helper
def solve_limits(
    springs: Springs,
    families: np.ndarray,
    seams: Record,
    positions: np.ndarray,
    displacements: np.ndarray,
) -> None:
    """Keep vertices within their maximum distances of their targets, under any integrator."""
    one = np.float32(1)
    for i in range(len(families)):
        family, first, last = families[i], seams.springs[i], seams.springs[i + 1]
        if family.is_limit:
            _solve_distance(
                springs, first, last, family, positions, displacements, displacements, one, one
            )


@routine
def _solve_distance(
    springs: Springs,
    first: int,
    last: int,
    family: Record,
    positions: np.ndarray,
    displacements: np.ndarray,
    out: np.ndarray,
    h: float,
    ahead: float,
) -> None:
    """Solve the columns from `first` to `last`: implicitly if `ahead` is 1, explicitly if 0."""
    ends, data = springs.indices, springs.data
    spring, damper = family.stiffness * h * h, family.damping * h
    response = (spring + damper) * ahead
    rest_scale, unilateral = family.rest_scale, family.unilateral
    max_scale = family.max_ratio * rest_scale * ahead
    next_edge, prefetched = vec(0.0, 0.0, 0.0), False
    for i in range(first, last, WIDTH):
        edge = (
            next_edge if prefetched else gather_edges(positions, displacements, ahead, ends, 1, i)
        )
        wa, wb = load(data, END_WEIGHTS, i), load(data, END_WEIGHTS + 1, i)
        length = sqrt(maximum(dot(edge, edge), _TINY))
        stretch = length - load(data, REST_LENGTH, i) * rest_scale
        force = stretch * spring
        if damper:
            relative = gather(displacements, ends, 1, i)[0] - gather(displacements, ends, 0, i)[0]
            force += dot(edge, relative) * damper / length
        if unilateral:
            force = where(stretch > 0.0, maximum(force, 0.0), 0.0)
        force /= length * (1.0 + response * (wa + wb))
        if max_scale:
            excess = length - load(data, REST_LENGTH, i) * max_scale
            rigid = where(wa + wb > 0.0, excess / (length * (wa + wb)), 0.0)
            force = where(excess > 0.0, maximum(force, rigid), force)
        # Reading the next sixteen hides the latency of that root and that quotient.
        prefetched = i + WIDTH < last and springs.independent[i // WIDTH + 1]
        if prefetched:
            next_edge = gather_edges(positions, displacements, ahead, ends, 1, i + WIDTH)
        scatter_add(out, ends, 0, i, edge * (force * wa))
        scatter_add(out, ends, 1, i, edge * (force * -wb))


@bare_helper
def _rotate(axis: Vec, w: Lanes, v: Vec) -> Vec:
    """Return `v` rotated by the unit quaternion (axis, w)."""
    twice = cross(axis, v) * 2.0
    return v + twice * w + cross(axis, twice)


@routine
def solve_stretch_shear(
    rods: Batch, positions: np.ndarray, displacements: np.ndarray, out: np.ndarray, step: Record
) -> None:
    """Match each rod's edge to its rotated rest vector (Kugelstadt and Schömer 2016)."""
    rows, data = rods.indices, rods.data
    spring, damper = step.stiffness * step.h * step.h, step.damping * step.h
    ahead = np.float32(step.implicit)
    for i in range(0, rows.shape[1], WIDTH):
        (da, wa), (db, wb) = gather(displacements, rows, 0, i), gather(displacements, rows, 1, i)
        axis, real = gather(positions, rows, 2, i)
        spin, inverse_inertia = gather(displacements, rows, 2, i)
        rod, weight = _rotate(axis, real, load_vec(data, REST_VECTOR, i)), load(data, WEIGHT, i)
        relative = db - da - cross(spin, rod)
        error = gather(positions, rows, 1, i)[0] - gather(positions, rows, 0, i)[0] - rod
        force = ((error + relative * ahead) * spring + relative * damper) * weight
        if ahead:
            square, response = dot(rod, rod), weight * (spring + damper)
            along = rod * (dot(force, rod) / maximum(square, _TINY))
            w_across = wa + wb + inverse_inertia * square
            across = (force - along) * (1.0 / (1.0 + response * w_across))
            force = across + along * (1.0 / (1.0 + response * (wa + wb)))
        scatter_add(out, rows, 0, i, force * wa)
        scatter_add(out, rows, 1, i, force * -wb)
        scatter_add(out, rows, 2, i, cross(rod, force) * inverse_inertia)


@routine
def solve_bend_twist(
    joints: Batch,
    positions: np.ndarray,
    displacements: np.ndarray,
    out: np.ndarray,
    spring: float,
    damper: float,
    step: Record,
) -> None:
    """Turn each two rods that meet toward the same rotation from rest."""
    rows, ahead = joints.indices, np.float32(step.implicit)
    for i in range(0, rows.shape[1], WIDTH):
        (da, wa), (db, wb) = gather(displacements, rows, 0, i), gather(displacements, rows, 1, i)
        (p, p_real), (q, q_real) = gather(positions, rows, 0, i), gather(positions, rows, 1, i)
        shorter_way = where(dot(p, q) + p_real * q_real < 0.0, -2.0, 2.0)
        error = (q * p_real - p * q_real - cross(q, p)) * shorter_way
        weight = load(joints.data, WEIGHT, i)
        torque = ((error + (db - da) * ahead) * spring + (db - da) * damper) * weight
        if ahead:
            torque *= 1.0 / (1.0 + weight * (spring + damper) * (wa + wb))
        scatter_add(out, rows, 0, i, torque * wa)
        scatter_add(out, rows, 1, i, torque * -wb)
