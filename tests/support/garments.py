"""Flat panels with stitches between them, as `springs_rig.Shape`s."""

import numpy as np

from support.springs_rig import Shape, sheet, together


def panel(count, width, height, y=0.0, flipped=False):
    """Return an upright rectangle in the plane at `y`, about the Y axis, in rows from below."""
    shape = sheet(count, size=1.0)
    x, z, _ = shape.points.T
    points = np.column_stack([x * width, 0 * x + y, z * height])
    return Shape(points, shape.edges, shape.triangles[:, ::-1] if flipped else shape.triangles)


def stitched(panels, stitches):
    """Return the panels as one shape, with a loose edge for each stitch."""
    shape = together(*panels)
    return Shape(shape.points, np.vstack([shape.edges, stitches]), shape.triangles)


def sack(count=9, width=0.5, height=0.5, gap=0.4, sides="left right", flipped=True):
    """Return a front and a back that are stitched along some sides, and the stitches."""
    grid = np.arange(count**2).reshape(count, count)
    borders = {"left": grid[:, 0], "right": grid[:, -1], "bottom": grid[0], "top": grid[-1]}
    ends = np.unique([borders[side] for side in sides.split()])
    stitches = np.column_stack([ends, ends + count**2])
    front, back = (
        panel(count, width, height, -gap / 2),
        panel(count, width, height, gap / 2, flipped),
    )
    return stitched([front, back], stitches), stitches


def gaps(position, stitches):
    return np.linalg.norm(position[stitches[:, 0]] - position[stitches[:, 1]], axis=1)


def strains(shape, stitches, position):
    """Return the strain of every edge but the stitches, which come last."""
    return Shape(shape.points, shape.edges[: -len(stitches)], shape.triangles).strains(position)
