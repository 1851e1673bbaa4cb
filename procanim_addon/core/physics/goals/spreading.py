"""Spreads seats evenly over triangles or edges, in an order of which every start is even too."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.randomness import stream, uniform
from ...geometry.arrays import area_vectors
from .layout import SEAT

#: The candidates for a seat: many while there are few seats, since each of those is seen.
_MIN_TRIES, _MAX_TRIES, _TRIES_IN_ALL = 4, 64, 2**19
#: No gap is much wider than this times the square root of the area for a seat.
_WIDEST_GAP = 0.9
#: Of many new seats, each is drawn from the share of the surface that so many would cover. That
#: window moves steadily on, which keeps the work in the processor's cache. They are then shuffled.
_WINDOW = 2048
_FIRST_STREAM = 300


def points_of(seats: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """Return where seats are, (n, 3), on a mesh with these vertices."""
    corners, weights = seats["corners"], seats["weights"]
    first = vertices[corners[:, 0]]
    along, across = (vertices[corners[:, corner]] - first for corner in (1, 2))
    return first + along * weights[:, :1] + across * weights[:, 1:]


def is_wire(elements: np.ndarray) -> bool:
    """Return whether elements (n, 3) are edges, which repeat their last vertex."""
    return bool((elements[:, 1] == elements[:, 2]).all())


def sizes_of(vertices: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """Return the area of each triangle, or the length of each edge."""
    vertices = vertices.astype(float)
    if is_wire(elements):
        return np.linalg.norm(vertices[elements[:, 1]] - vertices[elements[:, 0]], axis=1)
    return np.linalg.norm(area_vectors(vertices, elements), axis=1) / 2


def _van_der_corput(numbers: np.ndarray) -> np.ndarray:
    """Return the numbers' binary digits mirrored about the point: 0, 1/2, 1/4, 3/4, ..."""
    found = np.zeros(len(numbers))
    for digit in range(int(numbers.max(initial=0)).bit_length()):
        found += (numbers >> digit & 1) * 0.5 ** (digit + 1)
    return found


def along_edges(
    elements: np.ndarray, lengths: np.ndarray, numbers: np.ndarray, equal: int
) -> np.ndarray:
    """Return the seats with these numbers. The first `equal` are equally far apart.

    Later ones halve the gaps.
    """
    ranks = np.argsort(np.argsort(_van_der_corput(np.arange(equal))))
    rounds, number = np.divmod(numbers, equal)
    ends = np.cumsum(lengths)
    distance = (ranks[number] + 0.5 + _van_der_corput(rounds)) / equal % 1 * ends[-1]
    edge = np.searchsorted(ends[:-1], distance, "right")
    seats = np.zeros(len(numbers), SEAT)
    seats["corners"] = elements[edge]
    seats["weights"][:, 0] = 1 - (ends[edge] - distance) / np.maximum(lengths[edge], 1e-300)
    return seats


def over_triangles(
    vertices: np.ndarray,
    triangles: np.ndarray,
    areas: np.ndarray,
    taken: np.ndarray,
    count: int,
    seed: int,
) -> np.ndarray:
    """Return the seats that follow `taken`, up to `count` in all, as blue noise.

    Each is the candidate furthest from all before it (Mitchell 1991).
    """
    vertices = np.ascontiguousarray(vertices - vertices.min(axis=0), np.float32)
    points, done = np.empty((count, 4), np.float32), len(taken)
    points[:done, :3] = points_of(taken, vertices)
    seats, totals = np.zeros(count, SEAT), np.cumsum(areas)
    while done < count:
        stop = min(done + done // 2 + 1, count)
        reach = _WIDEST_GAP * math.sqrt(totals[-1] / max(done, 0.1))
        tries = min(max(_TRIES_IN_ALL // stop, _MIN_TRIES), _MAX_TRIES)
        cells = np.full(1 << stop.bit_length(), -1, np.int32)
        args = vertices, triangles, totals, reach, tries, seed
        _add_seats(done, stop, points, cells, seats, *args)
        if stop - done > _WINDOW:
            order = np.random.default_rng([seed, done]).permutation(stop - done)
            seats[done:stop] = seats[done:stop].take(order)
        done = stop
    return seats[len(taken) :]


@bare_helper
def _cell(cells: np.ndarray, x: int, y: int, z: int) -> int:
    return (x * 73856093 + y * 19349663 + z * 83492791) & (len(cells) - 1)


@bare_helper
def _insert(points: np.ndarray, cells: np.ndarray, index: int, scale: float) -> None:
    """Put a point at the head of its cell's list. Its last column links to the next."""
    point = points[index]
    cell = _cell(cells, int(point[0] * scale), int(point[1] * scale), int(point[2] * scale))
    point[3], cells[cell] = np.int32(cells[cell]).view(np.float32), index


@bare_helper
def _clearance(
    points: np.ndarray, cells: np.ndarray, at: tuple[float, ...], reach: float, to_beat: float
) -> float:
    """Return the squared distance to the nearest point, or any that is no more than `to_beat`."""
    scale, nearest = 0.5 / reach, reach * reach
    x, y, z = at[0] * scale, at[1] * scale, at[2] * scale
    for corner in range(8):  # Its own cell, and then those on the nearer sides.
        i = int(x) + (corner & 1) * (1 if x % 1 > 0.5 else -1)
        j = int(y) + (corner >> 1 & 1) * (1 if y % 1 > 0.5 else -1)
        k = int(z) + (corner >> 2) * (1 if z % 1 > 0.5 else -1)
        other = cells[_cell(cells, i, j, k)] if min(i, j, k) >= 0 else -1
        while other >= 0:
            point = points[other]
            square = (point[0] - at[0]) ** 2 + (point[1] - at[1]) ** 2 + (point[2] - at[2]) ** 2
            nearest = min(nearest, square)
            if nearest <= to_beat:
                return nearest
            other = np.float32(point[3]).view(np.int32)
    return nearest


@bare_kernel
def _add_seats(
    start: int,
    stop: int,
    points: np.ndarray,
    cells: np.ndarray,
    seats: np.ndarray,
    vertices: np.ndarray,
    triangles: np.ndarray,
    totals: np.ndarray,
    reach: float,
    tries: int,
    seed: int,
) -> None:
    """Choose the seats from `start` to `stop`. A hash grid takes the points as they come."""
    window = min(stop - start, _WINDOW)
    for index in range(start):
        _insert(points, cells, index, 0.5 / reach)
    for index in range(start, stop):
        best, state = -1.0, stream(seed, _FIRST_STREAM + index)
        for attempt in range(tries):
            ahead = index - start + uniform(state, np.uint32(2 * attempt)) * window
            drawn = ahead / (stop - start) % 1 * totals[-1]
            low, high = 0, len(totals) - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if totals[middle] <= drawn else (low, middle)
            before = totals[low - 1] if low else 0.0
            out = math.sqrt(min((drawn - before) / max(totals[low] - before, 1e-300), 1.0))
            v = out * uniform(state, np.uint32(2 * attempt + 1))
            u = out - v
            corners = triangles[low]
            a, b, c, w = vertices[corners[0]], vertices[corners[1]], vertices[corners[2]], 1 - u - v
            at = (
                a[0] * w + b[0] * u + c[0] * v,
                a[1] * w + b[1] * u + c[1] * v,
                a[2] * w + b[2] * u + c[2] * v,
            )
            clearance = _clearance(points, cells, at, reach, best)
            if clearance > best:
                best, seat = clearance, seats[index]
                seat.weights[0], seat.weights[1] = u, v
                for axis in range(3):
                    points[index, axis], seat.corners[axis] = at[axis], corners[axis]
        _insert(points, cells, index, 0.5 / reach)
