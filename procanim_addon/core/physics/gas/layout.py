"""How a staggered (MAC) grid lies in memory, and helpers that index it.

A field is one row of a float32 table. Cell (i, j, k) is at the offset `first + (i, j, k) · stride`,
with k running along the SIMD lanes. A slab is the cells of one i. Component a of the velocity is on
each cell's low face along axis a, so it has one more layer there. Beyond every side lies a layer of
ghost cells, so that stencils need no bounds tests.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_helper
from ...compute.lane_memory import prefetch
from ...compute.lanes import WIDTH, lane_numbers, scratch, store
from ...compute.padding import padded
from ...compute.vectors import Lanes, Mask, Record

GRID = np.dtype(
    [
        ("count", "i8", 3),  # Cells along each axis.
        ("stride", "i8", 3),
        ("first", "i8"),  # The offset of cell (0, 0, 0).
        ("open", "i8", (3, 2)),  # Whether the low and the high side of each axis are open.
        ("has_solids", "i8"),  # Whether any cell is solid.
        ("cell", "f4"),  # The side of a cell, in metres.
        ("inv_cell", "f4"),
    ],
    align=True,
)

# Rows of a gas's fields. The first three are the velocity, in m/s.
HEAT = 3  # Kelvin above the ambient air. Any other advected scalars follow.

#: How many cells ahead a pass prefetches, to cover the memory's latency.
_PREFETCH_DISTANCE = 18 * WIDTH


def make_grid(shape: tuple[int, ...], cell: float, openings: np.ndarray) -> Record:
    """Return the GRID record for cubic cells of side `cell`. `openings` is (3, 2) bool."""
    grid = np.zeros(1, GRID)[0]
    pitch = padded(shape[2] + 3)
    grid["count"], grid["stride"] = shape, ((shape[1] + 3) * pitch, pitch, 1)
    grid["first"] = WIDTH + grid["stride"][0] + pitch
    grid["open"], grid["cell"], grid["inv_cell"] = openings, cell, 1 / cell
    return grid


def table_width(grid: Record, slabs: int) -> int:
    """Return the length of a field that holds that many slabs, ghosts included."""
    # An odd number of lanes, so that the rows of a table fall in different cache sets.
    return int(slabs * grid["stride"][0] + 2 * WIDTH) | WIDTH


def new_table(grid: Record, rows: int) -> np.ndarray:
    """Allocate a table of zeroed fields."""
    return aligned(rows, table_width(grid, grid["count"][0] + 3))


def view_3d(grid: Record, field: np.ndarray, face_axis: int = -1) -> np.ndarray:
    """Return a view [x, y, z] of one field's cells, or of its faces along an axis."""
    x, y, z = grid["count"] + (np.arange(3) == face_axis)
    slab, pitch, _ = grid["stride"]
    return field[grid["first"] :][: x * slab].reshape(x, -1, pitch)[:, :y, :z]


@bare_helper
def row_start(grid: Record, i: int, j: int) -> int:
    """Return the offset of cell (i, j, 0) in a field."""
    return grid.first + i * grid.stride[0] + j * grid.stride[1]


@bare_helper
def work_start(grid: Record, j: int) -> int:
    """Return the offset of cell (j, 0) in a work table, which holds one slab."""
    return WIDTH + (j + 1) * grid.stride[1]


@bare_helper
def prefetch_ahead(new_table: np.ndarray, row: int, at: int, rows: int) -> None:
    """Prefetch what a pass that is now at `at` will soon reach, in `rows` rows from `row` on."""
    for n in range(rows):
        prefetch(new_table, row + n, at + _PREFETCH_DISTANCE)


@bare_helper
def valid_lanes(k: int, count: int) -> Mask:
    """Return the mask of the lanes from k on that lie below `count`."""
    return lane_numbers() < count - k


@bare_helper
def sum_lanes(lanes: Lanes) -> float:
    """Add up the lanes in order, in double precision."""
    work, result = scratch(), 0.0
    store(work, 0, 0, lanes)
    for lane in range(WIDTH):
        result += work[0, lane]
    return result
