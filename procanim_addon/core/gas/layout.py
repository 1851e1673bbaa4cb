"""How a grid lies in memory.

A field is one row of a float32 table. Cell (i, j, k) is at `first + (i, j, k) · stride`, with k
running along the lanes. Component a of the velocity is on each cell's low face along axis a, so it
has one more layer there. Beyond every side lies a layer of ghosts, so that stencils need no tests.
"""

from __future__ import annotations

import numpy as np

from ..jit import aligned
from ..lanes import WIDTH
from ..neighbours import padded
from ..vectors import Record

GRID = np.dtype(
    [
        ("count", "i8", 3),
        ("stride", "i8", 3),
        ("first", "i8"),
        ("open", "i8", (3, 2)),
        ("cell", "f4"),
        ("per_cell", "f4"),
    ],
    align=True,
)

# Rows of a gas. Velocity, in m/s, comes first.
HEAT = 3  # Kelvin above the ambient air. Whatever else the gas carries follows.


def grid_of(shape: tuple[int, ...], cell: float, openings: np.ndarray) -> Record:
    grid = np.zeros(1, GRID)[0]
    pitch = padded(shape[2] + 3)
    grid["count"], grid["stride"] = shape, ((shape[1] + 3) * pitch, pitch, 1)
    grid["first"] = WIDTH + grid["stride"][0] + pitch
    grid["open"], grid["cell"], grid["per_cell"] = openings, cell, 1 / cell
    return grid


def table(grid: Record, rows: int, slabs: int | None = None) -> np.ndarray:
    """Zeroed fields, or with `slabs` only so many layers along X."""
    layers = grid["count"][0] + 3 if slabs is None else slabs
    # An odd number of lanes long, so that the rows fall in different cache sets.
    return aligned(rows, int(layers * grid["stride"][0] + 2 * WIDTH) | WIDTH)


def cells(grid: Record, field: np.ndarray, faces: int = -1) -> np.ndarray:
    """A view [x, y, z] of one field's cells, or of its faces along an axis."""
    x, y, z = grid["count"] + (np.arange(3) == faces)
    slab, pitch, _ = grid["stride"]
    ghosted = field[WIDTH : WIDTH + (grid["count"][0] + 3) * slab].reshape(-1, slab // pitch, pitch)
    return ghosted[1 : 1 + x, 1 : 1 + y, :z]
