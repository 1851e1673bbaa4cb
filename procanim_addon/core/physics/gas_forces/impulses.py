"""Changes a gas's velocity by impulses at the cells' centres, and finds which cells hold smoke.

A force on all the air is undone by the pressure unless it swirls, and what is left of it depends
on where the window ends. A force on the smoke alone does neither.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import power
from ...compute.lanes import (
    WIDTH,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Record, Vec
from ..fire.parts import Part
from ..gas.fluid import Gas
from ..gas.layout import HEAT, new_table, row_start, valid_lanes
from ..gas.slab_executor import SlabExecutor

# Rows of the table: the change of velocity; from 0 to 1, how far a cell counts as smoke; and 1 in
# the cells that hold particles.
IMPULSE, SMOKINESS, _MARKED, _ROWS = 0, 3, 4, 5
#: A cell is all smoke from this many times the faintest that the window follows.
_FULL = 2.0
#: Kelvin: the faintest heat that counts as smoke.
_FAINT_HEAT = 20.0


class Impulses:
    """Applies a kernel's impulses to a gas. Make a new one when the window has moved."""

    def __init__(self, gas: Gas, parts: Sequence[Part] | None) -> None:
        """The smoke is what the `parts` hold. With None, all the air counts as smoke."""
        self._gas, self._parts = gas, parts
        self._table, self._executor = new_table(gas.grid, _ROWS), SlabExecutor(gas.grid)
        self._table[SMOKINESS] = parts is None

    def apply(self, kernel: Callable[..., None], *args: Any) -> None:
        """Have `kernel(start, stop, grid, fields, table, *args)` write each cell's IMPULSE.

        It must write zero beyond the grid's last cell.
        """
        gas, run, slabs = self._gas, self._executor.run, self._gas.domain.shape[0]
        if self._parts is not None:
            self._find_smoke(self._parts)
        run(kernel, slabs, gas.fields, self._table, *args)
        run(_add_to_faces, slabs + 1, gas.fields, self._table)

    def _find_smoke(self, parts: Sequence[Part]) -> None:
        gas, table, faint = self._gas, self._table, {HEAT: _FAINT_HEAT}
        table[_MARKED] = 0
        for part in parts:
            faint |= part.faint()
            if carriers := part.carriers():
                _mark(gas.grid, table, *carriers)
        scales = 1 / (_FULL * np.array(list(faint.values()), np.float32))
        rows = np.array(list(faint))
        self._executor.run(_weigh, gas.domain.shape[0], gas.fields, table, rows, scales)


@bare_kernel
def _mark(grid: Record, table: np.ndarray, positions: np.ndarray, present: np.ndarray) -> None:
    for n in range(len(present)):
        if present[n]:
            at = grid.first
            for axis in range(3):
                index = int(positions[axis, n] * grid.inv_cell)
                at += min(max(index, 0), grid.count[axis] - 1) * grid.stride[axis]
            table[_MARKED, at] = 1


@bare_kernel
def _weigh(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Write the SMOKINESS of some slabs. A particle fills the cells beside its own too."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            for k in range(0, grid.count[2], WIDTH):
                at = row_start(grid, i, j) + k
                most = load(table, _MARKED, at)
                for axis in range(3):
                    below, above = at - grid.stride[axis], at + grid.stride[axis]
                    most += load(table, _MARKED, below) + load(table, _MARKED, above)
                for n in range(len(rows)):
                    most = maximum(most, abs(load(fields, rows[n], at)) * scales[n])
                most = where(valid_lanes(k, grid.count[2]), minimum(most, 1.0), 0.0)
                store(table, SMOKINESS, at, most)


@bare_kernel
def _add_to_faces(
    start: int, stop: int, grid: Record, fields: np.ndarray, table: np.ndarray
) -> None:
    x, y = grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        for j in range(grid.count[1] + 1):
            for k in range(0, grid.count[2] + 1, WIDTH):
                at = row_start(grid, i, j) + k
                both = load_vec(table, IMPULSE, at) + vec(
                    load(table, IMPULSE, at - x),
                    load(table, IMPULSE + 1, at - y),
                    load(table, IMPULSE + 2, at - 1),
                )
                store(fields, 0, at, load_vec(fields, 0, at) + both * 0.5)


@bare_helper
def cell_centres(grid: Record, i: int, j: int, k: int) -> Vec:
    """Return the centres of the cells from (i, j, k) on, in the window's space."""
    return (vec(i, j, lane_numbers() + k) + 0.5) * grid.cell


@bare_helper
def centred_velocity(grid: Record, fields: np.ndarray, at: int) -> Vec:
    x, y = grid.stride[0], grid.stride[1]
    high = vec(load(fields, 0, at + x), load(fields, 1, at + y), load(fields, 2, at + 1))
    return (load_vec(fields, 0, at) + high) * 0.5


@bare_helper
def relaxed_share(times: Lanes) -> Lanes:
    """Return 1 - exp(-times): the share of a gap that closes in so many relaxation times."""
    # The series keeps the digits that the difference would lose in a short step.
    short = times * (1.0 - times * (0.5 - times * (1 / 6)))
    return where(times < 0.1, short, 1.0 - power(splat(np.e), -minimum(times, 30.0)))
