"""The shark of the underwater set."""

from __future__ import annotations

from ...blender.assets.shapes import Point, Shape, loft, with_sheets


def shark() -> Shape:
    """Return the predator of the underwater set, 3 m long."""
    profile = [(1.4, 0), (1.32, 0.06), (1.1, 0.15), (0.75, 0.23), (0.3, 0.27), (-0.2, 0.23)]
    profile += [(-0.7, 0.13), (-1.1, 0.055), (-1.25, 0)]
    fin: list[Point] = [
        (0.72, 0.18, -0.1),
        (0.4, 0.5, -0.26),
        (0.08, 0.72, -0.38),
        (0.36, 0.2, -0.13),
    ]
    return with_sheets(
        loft([(x, 0.9 * height, height) for x, height in profile], 12),
        [(0.4, 0, 0.25), (0.15, 0, 0.54), (-0.1, 0, 0.68), (-0.06, 0, 0.4), (-0.14, 0, 0.22)],
        [(-1.05, 0, 0.05), (-1.35, 0, 0.38), (-1.68, 0, 0.6), (-1.34, 0, 0), (-1.05, 0, 0)],
        [(-1.05, 0, 0), (-1.34, 0, 0), (-1.48, 0, -0.36), (-1.05, 0, -0.05)],
        [(-0.62, 0, 0.13), (-0.82, 0, 0.25), (-0.82, 0, 0.09)],
        fin,
        [(x, -y, z) for x, y, z in reversed(fin)],
    )
