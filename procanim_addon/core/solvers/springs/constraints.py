"""Springs, rods and joints, sixteen at a time.

Each is a stiffness and a damping on some measure of the shape, and serves both kinds of integrator.
Explicitly (`ahead` is 0) it adds its force's effect on a move to `out`. Implicitly (1) it looks at
the shape a step on and corrects the moves themselves, which is one iteration of XPBD (Macklin,
Müller and Chentanez 2016) in the small steps of Macklin et al. (2019); `out` is then `moves`.

`spring` and `damper` are the stiffness times the square of the step, and the damping times it.
"""

from __future__ import annotations

import numpy as np

from ...compute.float4 import gather, gather_edges, scatter_add
from ...compute.jit import bare_helper, routine
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, sqrt, vec, where
from ...compute.vectors import Lanes, Record, Vec, cross
from . import layout as at
from .batches import Batch

_TINY = 1e-30


@routine
def pull(
    springs: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    last: int,
    family: Record,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    h: float,
    ahead: float,
) -> None:
    """`springs` is a batch, and its `batches.independence`."""
    rows, numbers, independent = springs
    spring, damper = family.stiffness * h * h, family.damping * h
    both, scale, slack = (spring + damper) * ahead, family.scale, family.slack
    following, fetched = vec(0.0, 0.0, 0.0), False
    for i in range(first, last, WIDTH):
        span = following if fetched else gather_edges(places, moves, ahead, rows, 1, i)
        wa, wb = load(numbers, at.SHARES, i), load(numbers, at.SHARES + 1, i)
        size = sqrt(maximum(dot(span, span), _TINY))
        excess = size - load(numbers, at.LENGTH, i) * scale
        force = excess * spring
        if damper:
            parting = gather(moves, rows, 1, i)[0] - gather(moves, rows, 0, i)[0]
            force += dot(span, parting) * damper / size
        if slack:
            force = where(excess > 0.0, maximum(force, 0.0), 0.0)
        force /= size * (1.0 + both * (wa + wb))
        # Reading the next sixteen fills the wait for that root and that quotient.
        fetched = i + WIDTH < last and independent[i // WIDTH + 1]
        if fetched:
            following = gather_edges(places, moves, ahead, rows, 1, i + WIDTH)
        scatter_add(out, rows, 0, i, span * (force * wa))
        scatter_add(out, rows, 1, i, span * (force * -wb))


@bare_helper
def _rotated(axis: Vec, w: Lanes, v: Vec) -> Vec:
    twice = cross(axis, v) * 2.0
    return v + twice * w + cross(axis, twice)


@routine
def steer(
    batch: Batch,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    spring: float,
    damper: float,
    ahead: float,
) -> None:
    """A rod's two ends against its turned rest vector (Kugelstadt and Schömer 2016)."""
    rows, numbers = batch
    for i in range(0, rows.shape[1], WIDTH):
        (a, wa), (b, wb) = gather(moves, rows, 0, i), gather(moves, rows, 1, i)
        (axis, w), (spin, ease) = gather(places, rows, 2, i), gather(moves, rows, 2, i)
        rod, weight = _rotated(axis, w, load_vec(numbers, at.REST, i)), load(numbers, at.WEIGHT, i)
        parting = b - a - cross(spin, rod)
        excess = gather(places, rows, 1, i)[0] - gather(places, rows, 0, i)[0] - rod
        force = ((excess + parting * ahead) * spring + parting * damper) * weight
        if ahead:
            square, both = dot(rod, rod), weight * (spring + damper)
            along = rod * (dot(force, rod) / maximum(square, _TINY))
            across = (force - along) * (1.0 / (1.0 + both * (wa + wb + ease * square)))
            force = across + along * (1.0 / (1.0 + both * (wa + wb)))
        scatter_add(out, rows, 0, i, force * wa)
        scatter_add(out, rows, 1, i, force * -wb)
        scatter_add(out, rows, 2, i, cross(rod, force) * ease)


@routine
def twist(
    batch: Batch,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    spring: float,
    damper: float,
    ahead: float,
) -> None:
    """Two rods that meet want the same turn from rest."""
    rows, numbers = batch
    for i in range(0, rows.shape[1], WIDTH):
        (a, wa), (b, wb) = gather(moves, rows, 0, i), gather(moves, rows, 1, i)
        (p, pw), (q, qw) = gather(places, rows, 0, i), gather(places, rows, 1, i)
        apart = (q * pw - p * qw - cross(q, p)) * where(dot(p, q) + pw * qw < 0.0, -2.0, 2.0)
        weight = load(numbers, at.WEIGHT, i)
        torque = ((apart + (b - a) * ahead) * spring + (b - a) * damper) * weight
        if ahead:
            torque *= 1.0 / (1.0 + weight * (spring + damper) * (wa + wb))
        scatter_add(out, rows, 0, i, torque * wa)
        scatter_add(out, rows, 1, i, torque * -wb)
