"""Hinges: the angle between two triangles (Bridson, Marino and Fedkiw 2003; Grinspun et al. 2003).

They are solved as *fans*: a triangle with the flaps on its three sides. That reads and writes six
rows for three hinges, which apart would take twelve.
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
from ...compute.vectors import Lanes, Vec
from .batches import Batch
from .topology import Hinges

_TINY = 1e-30
#: A sheet is stable while, for each hinge alone, (rate * time)² + 2 * damping * time is under this.
_BEARABLE = 0.4

# Rows of a fan's numbers, for each flap in turn. Under _CRUSHED's inverse, a squared height is low.
_WEIGHT, _COSINE, _SINE, _CRUSHED = range(4)
_FLAP_ROWS = 4
# Rows of the scratch table, for each corner of the middle triangle in turn.
_PLACE, _MOVE, _FORCE = 0, 3, 6  # 3 rows each.
_EASE, _RISE, _LIFT = 9, 10, 11  # The last two are a move and a further force along the normal.
_CORNER_ROWS = 12


def fans(triangles: np.ndarray, hinges: Hinges) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows (m, 6) and the numbers of fans that hold each hinge once."""
    one, other = hinges.sides.T
    across = np.full(triangles.size, -1, np.int32)
    across[other], across[one] = one // 3, other // 3
    middle = np.zeros(len(triangles), np.int8)
    _choose_middles(across, middle, np.empty(len(triangles), np.int32))
    # Where more than two faces meet, a side has two hinges, and has room only for its own.
    taken = np.zeros(triangles.size, bool)
    taken[one] = True
    sides = np.where((middle[other // 3] > 0) & ~taken[other], other, one)
    swapped = sides != one
    # The angle changes its sign with the order of the triangles, and with the way of the edge.
    mirrored = swapped & (triangles.ravel()[other] == hinges.corners[:, 0])

    used = np.bincount(sides // 3, minlength=len(triangles)) > 0
    fan, flap = (np.cumsum(used) - 1)[sides // 3], sides % 3
    # A flap that is missing lies on the middle triangle, and has no weight.
    rows = triangles[used][:, [0, 1, 2, 2, 0, 1]]
    rows[fan, 3 + flap] = np.where(swapped, hinges.corners[:, 2], hinges.corners[:, 3])
    numbers = np.zeros((3 * _FLAP_ROWS, len(rows)), np.float32)
    sines = np.where(mirrored, -hinges.sines, hinges.sines)
    for row, values in enumerate((hinges.weights, hinges.cosines, sines, 4 / hinges.heights**2)):
        numbers[flap * _FLAP_ROWS + row, fan] = values
    return rows, list(numbers)


@bare_kernel
def _choose_middles(across: np.ndarray, middle: np.ndarray, queue: np.ndarray) -> None:
    """Give 1 to triangles of which no two are neighbours, and -1 to the others.

    Spreading from one triangle finds every second one, where the mesh allows that.
    """
    first = last = 0
    for seed in range(len(middle)):
        if not middle[seed]:
            queue[last], middle[seed], last = seed, -1, last + 1
        while first < last:
            own, first = queue[first], first + 1
            middle[own] = 1
            for side in range(3 * own, 3 * own + 3):
                next_to = across[side]
                if next_to >= 0 and middle[next_to] > 0:
                    middle[own] = -1
                elif next_to >= 0 and not middle[next_to]:
                    queue[last], middle[next_to], last = next_to, -1, last + 1


@bare_helper
def _cross(a: Vec, b: Vec) -> Vec:
    x, y = fma(a.y, b.z, -(a.z * b.y)), fma(a.z, b.x, -(a.x * b.z))
    return vec(x, y, fma(a.x, b.y, -(a.y * b.x)))


@bare_helper
def _plus(a: Vec, b: Vec, times: Lanes) -> Vec:
    return vec(fma(b.x, times, a.x), fma(b.y, times, a.y), fma(b.z, times, a.z))


@routine
def bend(
    batch: Batch,
    first: int,
    last: int,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    spring: float,
    damper: float,
    held: float,
) -> None:
    """Add the effect of some fans' forces on a move to `out`, as `constraints` do.

    Always explicit, since one implicit pass would soften hinges severalfold. Beside XPBD the force
    is `held` for some steps, and is no stiffer or more damped than that can bear; else `held` is 0.
    """
    (rows, numbers), work = batch, scratch()
    lead, stiffest = np.float32(0.5 * held - 0.5), np.float32(0.7 / held)
    for i in range(first, last, WIDTH):
        for corner in range(3):
            top, (move, ease) = corner * _CORNER_ROWS, gather(moves, rows, corner, i)
            store(work, top + _MOVE, 0, move)
            store(work, top + _EASE, 0, ease)
            store(work, top + _PLACE, 0, gather(places, rows, corner, i)[0])
        origin = load_vec(work, _PLACE, 0)
        one = _cross(
            load_vec(work, _CORNER_ROWS + _PLACE, 0) - origin,
            load_vec(work, 2 * _CORNER_ROWS + _PLACE, 0) - origin,
        )
        one_one = dot(one, one)
        for top in range(0, 3 * _CORNER_ROWS, _CORNER_ROWS):
            store(work, top + _RISE, 0, dot(one, load_vec(work, top + _MOVE, 0)))
            store(work, top + _FORCE, 0, vec(0.0, 0.0, 0.0))
            store(work, top + _LIFT, 0, splat(0.0))

        # The hinge is from a to b; c is the middle triangle's far corner, and d the flap's.
        a, b, c = 0, _CORNER_ROWS, 2 * _CORNER_ROWS
        for flap in range(3):
            top, origin = flap * _FLAP_ROWS, load_vec(work, a + _PLACE, 0)
            far = gather(places, rows, 3 + flap, i)[0] - origin
            edge = load_vec(work, b + _PLACE, 0) - origin
            square = maximum(dot(edge, edge), 1e-14)
            size, per_square, thinnest = sqrt(square), 1.0 / square, 1e-7 * square * square
            # How far along the hinge c and d stand, as shares, from a and from b.
            cb = dot(load_vec(work, c + _PLACE, 0) - origin, edge) * per_square
            db, other, height = dot(far, edge) * per_square, _cross(far, edge), dot(far, one)
            other_other, one_other = dot(other, other), dot(one, other)
            per_one, per_other = 1.0 / sqrt(one_one + thinnest), 1.0 / sqrt(other_other + thinnest)
            ca, da = 1.0 - cb, 1.0 - db

            (ud, wd), ua = gather(moves, rows, 3 + flap, i), load_vec(work, a + _MOVE, 0)
            rise_d = dot(other, _plus(ud - ua, ua - load_vec(work, b + _MOVE, 0), db))
            rise_a = load(work, a + _RISE, 0)
            rise_c = fma(rise_a - load(work, b + _RISE, 0), cb, load(work, c + _RISE, 0) - rise_a)
            # The angle's slope is -gc * one at c, and -gd * other at d; a and b balance those.
            gc, gd = size * per_one * per_one, size * per_other * per_other
            closing = fma(gc, rise_c, gd * rise_d)

            scale = per_one * per_other
            cosine, sine = one_other * scale, height * scale * -size
            rest_cosine, rest_sine = load(numbers, top + _COSINE, i), load(numbers, top + _SINE, i)
            # Twice the sine of half the turn from rest: the turn, nearly, with no arctangent.
            half_cosine = sqrt(
                maximum(0.5 + 0.5 * fma(cosine, rest_cosine, sine * rest_sine), 1e-4)
            )
            turn = fma(sine, rest_cosine, -(cosine * rest_sine)) / half_cosine
            # A triangle that is being crushed has no direction left to keep.
            lowest = minimum(one_one, other_other) * per_square
            sound = minimum(lowest * load(numbers, top + _CRUSHED, i), 1.0)
            weight = load(numbers, top + _WEIGHT, i) * sound * sound
            if held:
                wa, wb = load(work, a + _EASE, 0), load(work, b + _EASE, 0)
                at_a, at_b = wa * ca, wb * cb
                ease_c = fma(at_a, ca, fma(at_b, cb, load(work, c + _EASE, 0)))
                ease_d = fma(wa * da, da, fma(wb * db, db, wd))
                ease = fma(ease_c, gc * one_one * gc, ease_d * (gd * other_other * gd))
                ease = fma(fma(at_a, da, at_b * db), 2.0 * (gc * one_other * gd), ease)
                bearable = _BEARABLE / maximum(ease * (weight * held), _TINY)
                stiffness = minimum(bearable * stiffest, spring)
                damping = minimum(0.5 * (bearable - stiffness * held), damper)
                torque = weight * (stiffness * (turn - closing * lead) - damping * closing)
            else:
                torque = weight * (turn * spring - closing * damper)

            lift, force = gc * torque, other * (gd * torque)
            scatter_add(out, rows, 3 + flap, i, force * wd)
            store(work, c + _LIFT, 0, load(work, c + _LIFT, 0) + lift)
            store(work, a + _LIFT, 0, fma(lift, -ca, load(work, a + _LIFT, 0)))
            store(work, b + _LIFT, 0, fma(lift, -cb, load(work, b + _LIFT, 0)))
            store(work, a + _FORCE, 0, _plus(load_vec(work, a + _FORCE, 0), force, -da))
            store(work, b + _FORCE, 0, _plus(load_vec(work, b + _FORCE, 0), force, -db))
            a, b, c = b, c, a

        for corner in range(3):
            top = corner * _CORNER_ROWS
            force = _plus(load_vec(work, top + _FORCE, 0), one, load(work, top + _LIFT, 0))
            scatter_add(out, rows, corner, i, force * load(work, top + _EASE, 0))
