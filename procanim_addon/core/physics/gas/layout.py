"""How a grid lies in memory.

A field is one row of a float32 table. Cell (i, j, k) is at `first + (i, j, k) · stride`, with k
running along the lanes. Component a of the velocity is on each cell's low face along axis a, so it
has one more layer there. Beyond every side lies a layer of ghosts, so that stencils need no tests.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned
from ...compute.lanes import WIDTH
from ...compute.vectors import Record
from ...geometry.neighbours import padded

GRID = np.dtype(
    [
        ("count", "i8", 3),
        ("stride", "i8", 3),
        ("first", "i8"),
        ("open", "i8", (3, 2)),
        ("solids", "i8"),  # Whether any cell is solid.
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


def columns(grid: Record, slabs: int) -> int:
    # An odd number of lanes, so that the rows of a table fall in different cache sets.
    return int(slabs * grid["stride"][0] + 2 * WIDTH) | WIDTH


def table(grid: Record, rows: int) -> np.ndarray:
    """Zeroed fields."""
    return aligned(rows, columns(grid, grid["count"][0] + 3))


def cells(grid: Record, field: np.ndarray, faces: int = -1) -> np.ndarray:
    """A view [x, y, z] of one field's cells, or of its faces along an axis."""
    x, y, z = grid["count"] + (np.arange(3) == faces)
    slab, pitch, _ = grid["stride"]
    return field[grid["first"] :][: x * slab].reshape(x, -1, pitch)[:, :y, :z]
