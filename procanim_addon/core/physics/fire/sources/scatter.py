"""Scatters points over moving triangles, edges or vertices, and along their paths.

This one code path serves every source. The points are stratified along the list of elements, and
their other coordinates follow a Kronecker sequence, so that few are needed for an even cover.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....compute.jit import kernel, parallel

#: Points for each cell that an element covers or sweeps.
_PER_CELL = 3.0
#: A source thinner than a cell has little area, but still needs points along its length.
_MIN_POINTS, _MAX_POINTS = 1024, 1_000_000
_STRIDES = np.sqrt(np.array([5.0, 2.0, 3.0, 7.0, 11.0])) % 1
#: Points that are worth a thread.
_GRAIN = 1000


class Sweep(NamedTuple):
    """Elements that move in straight lines for a while. Positions are in the domain's space."""

    early: np.ndarray  # (v, 3): the vertices at the start.
    late: np.ndarray  # And at the end.
    elements: np.ndarray  # (e, 3), (e, 2) or (e, 1) int32.
    shares: np.ndarray  # (e,): each element's part of what is given.
    #: (3, 3): turns a ball of radius 1 into the one round each point of an edge or a vertex.
    ball: np.ndarray
    #: (v, 3): coordinates that stay with the vertices, in metres. By default, `early`.
    rest: np.ndarray | None = None
    weights: np.ndarray | None = None  # (v,): they scale the shares.


class Points(NamedTuple):
    """Points that stand for a `Sweep`. Vectors are (3, n)."""

    position: np.ndarray
    displacement: np.ndarray  # Over the whole sweep.
    normal: np.ndarray  # On a ball, the direction from its centre.
    rest: np.ndarray
    time: np.ndarray  # (n,): when each is given, as a fraction of the sweep.
    shares: np.ndarray  # (n,): they sum to those of the elements, less what the weights take.

    def kept(self, which: np.ndarray) -> Points:
        return self if which.all() else Points(*(rows.compress(which, axis=-1) for rows in self))


def scatter(sweep: Sweep, cell: float, random: np.random.Generator) -> Points:
    """Return enough points to leave no gap between cells of that size."""
    early, late = (np.ascontiguousarray(ends, float) for ends in sweep[:2])
    elements, ball = np.ascontiguousarray(sweep.elements, np.int32), np.array(sweep.ball, float)
    radius = float(np.linalg.norm(ball, axis=0).max())
    wanted = _wanted(early, late, elements, radius / cell, 1 / cell) * (sweep.shares > 0)
    total = float(wanted.sum())
    count = min(max(math.ceil(total), _MIN_POINTS), _MAX_POINTS) if 0 < total < math.inf else 0
    rest = early if sweep.rest is None else np.ascontiguousarray(sweep.rest, float)
    weights = np.ones(len(early)) if sweep.weights is None else np.array(sweep.weights, float)
    table, shares = np.empty((14, count), np.float32), np.empty(count)
    if count:
        wanted *= count / total
        mesh = early, late, rest, weights, elements, np.array(sweep.shares, float), wanted
        parallel(_scatter, count, *mesh, ball, random.random(6), table, shares, grain=_GRAIN)
        shares *= table[13] * (sweep.shares.sum() / shares.sum())
    return Points(table[:3], table[3:6], table[6:9], table[9:12], table[12], shares)


def balls(early: np.ndarray, late: np.ndarray, radius: float, shares: np.ndarray) -> Sweep:
    """Return the sweep of balls that go from `early` to `late`, each (n, 3)."""
    return Sweep(early, late, np.arange(len(early))[:, None], shares, radius * np.eye(3))


@kernel
def _cross(points: np.ndarray, a: int, b: int, c: int) -> tuple[float, float, float]:
    """Return a triangle's normal times twice its area."""
    x, y, z = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
    p, q, r = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
    return y * r - z * q, z * p - x * r, x * q - y * p


@kernel
def _distance(first: np.ndarray, a: int, second: np.ndarray, b: int) -> float:
    x, y, z = first[a, 0] - second[b, 0], first[a, 1] - second[b, 1], first[a, 2] - second[b, 2]
    return math.sqrt(x * x + y * y + z * z)


@kernel
def measures(points: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """Return the areas of triangles, the lengths of edges, or 1 for each vertex."""
    result = np.ones(len(elements))
    for e in range(len(elements)):
        if elements.shape[1] == 3:
            x, y, z = _cross(points, elements[e, 0], elements[e, 1], elements[e, 2])
            result[e] = 0.5 * math.sqrt(x * x + y * y + z * z)
        elif elements.shape[1] == 2:
            result[e] = _distance(points, elements[e, 0], points, elements[e, 1])
    return result


@kernel
def _wanted(
    early: np.ndarray, late: np.ndarray, elements: np.ndarray, radius: float, inv_cell: float
) -> np.ndarray:
    """Return how many points each element needs. `radius` is in cells."""
    result, corners = measures(early, elements), elements.shape[1]
    width = max(1.7 * radius, 0.7)
    for e in range(len(elements)):
        travel = 0.0
        for corner in range(corners):
            vertex = elements[e, corner]
            travel = max(travel, _distance(early, vertex, late, vertex) * inv_cell)
        if corners == 3:
            cells = result[e] * inv_cell * inv_cell * (1 + travel)
        else:
            across = result[e] * inv_cell if corners == 2 else width
            cells = across * width * (width + travel)
        result[e] = _PER_CELL * cells
        if corners == 1:  # A whole number, so that each gets just its own share.
            result[e] = math.ceil(result[e])
    return result


@kernel
def _scatter(
    start: int,
    stop: int,
    early: np.ndarray,
    late: np.ndarray,
    rest: np.ndarray,
    weights: np.ndarray,
    elements: np.ndarray,
    given: np.ndarray,
    wanted: np.ndarray,
    ball: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill `table` with the rows of `Points` and then the weight. `wanted` sums to its length."""
    e, passed, corners = 0, 0.0, elements.shape[1]
    radius = math.sqrt(ball[0, 0] ** 2 + ball[1, 0] ** 2 + ball[2, 0] ** 2)
    last = len(wanted) - 1
    while wanted[last] == 0:
        last -= 1
    for i in range(start, stop):
        while e < last and passed + wanted[e] <= i + offsets[5]:
            e, passed = e + 1, passed + wanted[e]
        along = min((i + offsets[5] - passed) / wanted[e], 1.0)
        a, b, c = elements[e, 0], elements[e, min(1, corners - 1)], elements[e, corners - 1]
        time = offsets[1] + i * _STRIDES[1]
        time, other = time - math.floor(time), offsets[0] + i * _STRIDES[0]
        other -= math.floor(other)
        if corners == 3:
            root = math.sqrt(along)
            of_b, of_c, depth = root * other, root * (1 - other), 0.0
            x, y, z = _cross(early, a, b, c)
            scale = 1 / max(math.sqrt(x * x + y * y + z * z), 1e-30)
            x, y, z = x * scale, y * scale, z * scale
        else:
            of_b, of_c, time = (along, 0.0, time) if corners == 2 else (0.0, 0.0, along)
            turn, depth = offsets[2] + i * _STRIDES[2], offsets[3] + i * _STRIDES[3]
            turn, z = 2 * math.pi * (turn - math.floor(turn)), 2 * other - 1
            ring, depth = math.sqrt(1 - z * z), (depth - math.floor(depth)) ** (1 / 3)
            x, y = ring * math.cos(turn), ring * math.sin(turn)
        of_a = 1 - of_b - of_c
        table[6, i], table[7, i], table[8, i] = x, y, z
        for axis in range(3):
            begun = of_a * early[a, axis] + of_b * early[b, axis] + of_c * early[c, axis]
            moved = of_a * late[a, axis] + of_b * late[b, axis] + of_c * late[c, axis] - begun
            aside = depth * (ball[axis, 0] * x + ball[axis, 1] * y + ball[axis, 2] * z)
            table[axis, i], table[3 + axis, i] = begun + moved * time + aside, moved
            centre = of_a * rest[a, axis] + of_b * rest[b, axis] + of_c * rest[c, axis]
            table[9 + axis, i] = centre + depth * radius * table[6 + axis, i]
        table[12, i] = time
        table[13, i] = max(of_a * weights[a] + of_b * weights[b] + of_c * weights[c], 0.0)
        shares[i] = given[e] / wanted[e]


def uncover(
    position: np.ndarray, normal: np.ndarray, is_gas: np.ndarray, cell: float
) -> np.ndarray:
    """Move points that are just inside a solid, or just outside the grid, into the gas.

    Return which are in the gas now. A collider's cells reach up to a cell beyond its surface, so
    without this a source that is also a collider would give nothing.
    """
    found = np.zeros(position.shape[1], bool)
    parallel(_uncover, len(found), position, normal, is_gas, cell, found, grain=_GRAIN)
    return found


@kernel
def _uncover(
    start: int,
    stop: int,
    position: np.ndarray,
    normal: np.ndarray,
    is_gas: np.ndarray,
    cell: float,
    found: np.ndarray,
) -> None:
    at = np.empty(3)
    for i in range(start, stop):
        # Where it is; out along its normal; back along that; then along each axis.
        for attempt in range(25):
            way, distance = (attempt - 1) // 3, 0.7 * ((attempt - 1) % 3 + 1) if attempt else 0.0
            inside = True
            for axis in range(3):
                direction = normal[axis, i] if way < 2 else 1.0 * (axis == 3 - way // 2)
                at[axis] = position[axis, i] / cell
                inside &= -0.5 <= at[axis] <= is_gas.shape[axis] + 0.5
                at[axis] += distance * direction * (1 - 2 * (way & 1))
                at[axis] = min(max(at[axis], 0.01), is_gas.shape[axis] - 0.01)
            if not inside:
                break
            if is_gas[int(at[0]), int(at[1]), int(at[2])]:
                for axis in range(3):
                    position[axis, i] = at[axis] * cell
                found[i] = True
                break
