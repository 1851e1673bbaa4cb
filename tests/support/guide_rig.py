"""Guide curves for the solvers' rigs, and brute-force measures against them."""

import numpy as np
from scipy.spatial import cKDTree

from procanim_addon.core.physics.guides import layout


def helix(turns=5, radius=0.5, height=2.5, start=(3, 0, 1)):
    angle = np.linspace(0, 2 * np.pi * turns, 48 * turns)
    rise = angle * height / angle[-1]
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), rise]) + start


def eight(size=4.0):
    """Return a flat figure of eight, whose last point is left out."""
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    return size * np.column_stack([np.sin(angle), np.sin(2 * angle) / 2, 0 * angle])


def line(start=(0, 0, 0), end=(10, 0, 0), points=2):
    return np.linspace(start, end, points)


def guide(*splines, closed=False, widths=1, tilts=0, matrix=None):
    """Return a rig's `static` and `animated`. `matrix` is a function of seconds."""
    points, edges, first = np.vstack(splines), [], 0
    for spline in splines:
        numbers = first + np.arange(len(spline))
        edges += [*zip(numbers, np.roll(numbers, -1), strict=True)][: None if closed else -1]
        first += len(spline)
    profile = (np.broadcast_to(each, len(points)) for each in (widths, tilts))
    static = {
        layout.POINTS: np.column_stack([points, *profile]),
        layout.SEGMENTS: layout.chained(np.array(edges)),
        layout.OWNERS: np.zeros(len(points), np.int32),
    }
    animated = {layout.MATRIX: lambda t: [matrix(t) if matrix else np.eye(4)]}
    return {"static": static, "animated": animated}


def together(*parts):
    """Join the keywords of a guide and of a goal."""
    return {key: {n: a for part in parts for n, a in part[key].items()} for key in parts[0]}


def measured(points, positions, closed=False):
    """Return each position's distance from a polyline, and the share of it that lies before."""
    points = np.vstack([points, points[:1]]) if closed else points
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    shares = np.linspace(0, 1, 20_000)
    dense = np.column_stack([np.interp(shares * along[-1], along, axis) for axis in points.T])
    distance, nearest = cKDTree(dense).query(positions)
    return distance, shares[nearest]
