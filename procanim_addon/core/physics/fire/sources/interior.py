"""Fills the inside of a closed mesh with upright edges, for `scatter` to put points on."""

from __future__ import annotations

import math

import numpy as np

from ....compute.jit import kernel
from .scatter import Sweep

#: The spacing of the columns, in cells, and the fewest and the most that are cast.
_SPACING, _MIN_COLUMNS, _MAX_COLUMNS = 0.7, 256, 250_000


def filled(sweep: Sweep, closed: np.ndarray, cell: float, random: np.random.Generator) -> Sweep:
    """Return a sweep through the inside of the oriented triangles `closed`, with the same total.

    Each edge's ends move with the surface there. Where there is no inside, return `sweep` itself.
    """
    low, span = sweep.early.min(axis=0), np.ptp(sweep.early, axis=0)
    outline = float(span[0] * span[1])
    if not len(closed) or not outline > 0:
        return sweep
    spacing = min(_SPACING * cell, math.sqrt(outline / _MIN_COLUMNS))
    spacing = max(spacing, math.sqrt(outline / _MAX_COLUMNS))
    found = _crossings((sweep.early - low) / spacing + random.random(3), closed)
    x, y, z, sign, triangle = found[:, :5].T
    order = np.lexsort((z, y, x))
    x, y, z = x[order], y[order], z[order]
    lengths = np.diff(z) * ((np.diff(x) == 0) & (np.diff(y) == 0))
    # The winding number is zero again at the top of each column, so one sum serves them all.
    starts = np.flatnonzero((np.cumsum(sign[order])[:-1] != 0) & (lengths > 1e-6))
    if not len(starts):
        return sweep
    corners, weights = closed[triangle[order].astype(int)], found[order, 5:]

    def at_crossings(values: np.ndarray) -> np.ndarray:
        return np.einsum("nc,nc...->n...", weights, values[corners])

    return Sweep(
        at_crossings(sweep.early),
        at_crossings(sweep.late),
        np.column_stack([starts, starts + 1]),
        lengths[starts] * (sweep.shares.sum() / lengths[starts].sum()),
        np.zeros((3, 3)),
        None if sweep.rest is None else at_crossings(sweep.rest),
        None if sweep.weights is None else at_crossings(sweep.weights),
    )


@kernel
def _crossings(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Find where the lines along Z through whole X and Y cross triangles.

    A row holds x, y, z, the sign of the crossing, the triangle and three barycentric weights.
    """
    found, count = np.empty((0, 8)), 0
    for writing in range(2):
        found, count = np.empty((count, 8)), 0
        for t in range(len(triangles)):
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
            cx, cy = points[c, 0], points[c, 1]
            area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
            if area == 0:
                continue
            for x in range(math.ceil(min(ax, bx, cx)), math.floor(max(ax, bx, cx)) + 1):
                for y in range(math.ceil(min(ay, by, cy)), math.floor(max(ay, by, cy)) + 1):
                    of_a = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                    of_b = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                    of_c = ((ax - x) * (by - y) - (ay - y) * (bx - x)) / area
                    if min(of_a, of_b, of_c) < 0:
                        continue
                    if writing:
                        row = found[count]
                        row[0], row[1], row[3], row[4] = x, y, 1.0 if area > 0 else -1.0, t
                        row[2] = of_a * points[a, 2] + of_b * points[b, 2] + of_c * points[c, 2]
                        row[5], row[6], row[7] = of_a, of_b, of_c
                    count += 1
    return found
