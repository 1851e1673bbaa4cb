"""Height fields, and what is scattered over them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from mathutils import noise

from ...blender.assets import props
from ...blender.assets.solids import Solid, joined, moved


def scattered(
    solid: Solid, positions: np.ndarray, rotations: np.ndarray, sizes: np.ndarray
) -> Solid:
    """Join copies of a solid, one for each position, rotation and size."""
    return joined(moved(solid, *row) for row in zip(positions, rotations, sizes, strict=True))


def height_field(xs: np.ndarray, ys: np.ndarray, height: Callable[[float, float], float]) -> Solid:
    """Return a height field over a grid of coordinates."""
    points = [(x, y, height(x, y)) for y in ys for x in xs]
    return Solid(np.array(points), props.grid_faces(len(ys), len(xs)))


def hills(near: float, far: float, tall: float, size: float) -> Solid:
    """Return a range that rises from z = 0 at y = `near`, with summits about `size` apart."""

    def height(x: float, y: float) -> float:
        rough = noise.fractal((x / size, y / size, near), 1.0, 2.1, 5)
        return float(tall * math.sin(2.4 * (y - near) / (far - near)) * max(0.55 + 0.6 * rough, 0))

    return height_field(np.linspace(-1.3 * far, 1.3 * far, 220), np.linspace(near, far, 24), height)
