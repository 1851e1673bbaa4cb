"""Takes what one window of a gas holds into another, in the box of cells that they share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, load, store, where
from ...compute.vectors import Record
from . import window
from .domain import Domain
from .layout import HEAT, row_start, valid_lanes
from .projection import EXPANSION, LAST_PRESSURE


class Common(NamedTuple):
    """The shared box: its cells, and its first one in the window that takes and that gives."""

    shape: tuple[int, ...]
    here: tuple[int, ...]
    there: tuple[int, ...]


def common(taker: Domain, giver: Domain) -> Common | None:
    if (box := window.intersection(window.box_of(taker), window.box_of(giver))) is None:
        return None
    ends = box[1] - box[0], box[0] - taker.first, box[0] - giver.first
    return Common(*(tuple(each.tolist()) for each in ends))


@bare_helper
def _start(grid: Record, corner: tuple[int, ...], i: int, j: int) -> int:
    return row_start(grid, corner[0] + i, corner[1] + j) + corner[2]


@bare_helper
def _length(box: Common, row: int, i: int, j: int) -> int:
    """Return how many values a field has in a row of the box. A velocity has one more layer."""
    x, y, z = box.shape
    return z + (row == 2) if i < x + (row == 0) and j < y + (row == 1) else 0


@bare_kernel
def take_over(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    old: Record,
    old_fields: np.ndarray,
    old_pressure: np.ndarray,
    box: Common,
) -> None:
    """Copy the fields and the last pressure in some slabs of the box's faces.

    The flow's divergence becomes the expansion, or a blast would stop for a step.
    """
    for i in range(start, stop):
        for j in range(box.shape[1] + 1):
            to, at = _start(grid, box.here, i, j), _start(old, box.there, i, j)
            for row in range(len(fields)):
                length = _length(box, row, i, j)
                for k in range(0, length, WIDTH):
                    given, kept = load(old_fields, row, at + k), load(fields, row, to + k)
                    store(fields, row, to + k, where(valid_lanes(k, length), given, kept))
            for k in range(0, box.shape[2] if i < box.shape[0] and j < box.shape[1] else 0, WIDTH):
                real, expansion = valid_lanes(k, box.shape[2]), load(pressure, EXPANSION, to + k)
                for axis in range(3):
                    ahead = load(old_fields, axis, at + k + old.stride[axis])
                    change = (ahead - load(old_fields, axis, at + k)) * grid.inv_cell
                    expansion += where(real, change, 0.0)
                store(pressure, EXPANSION, to + k, expansion)
                last = where(real, load(old_pressure, LAST_PRESSURE, at + k), 0.0)
                store(pressure, LAST_PRESSURE, to + k, last)


@bare_kernel
def absorb(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    other: Record,
    other_fields: np.ndarray,
    box: Common,
    ambient: np.ndarray,
) -> None:
    """Add the other's matter, and take its flow and heat where they are further from `ambient`."""
    for i in range(start, stop):
        for j in range(box.shape[1] + 1):
            to, at = _start(grid, box.here, i, j), _start(other, box.there, i, j)
            for row in range(len(fields)):
                length, rest = _length(box, row, i, j), ambient[row]
                for k in range(0, length, WIDTH):
                    given, kept = load(other_fields, row, at + k), load(fields, row, to + k)
                    stronger = where(abs(given - rest) > abs(kept - rest), given, kept)
                    new = kept + given if row > HEAT else stronger
                    store(fields, row, to + k, where(valid_lanes(k, length), new, kept))
