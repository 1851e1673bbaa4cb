"""Resamples a gas's scalars on finer voxels, displaced by swirls that its cells are too big for.

The noise rides on the flow as two layers, which take turns to fade out and start afresh (a flow
map, after Max and Becker 1995). Nothing is solved or stored at the finer size.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, lane_numbers, maximum, minimum, splat, store, vec, where
from ...compute.vectors import Lanes, Record, Vec, fraction, length, triple
from ..gas.interpolation import scalar_at, velocity_at
from ..gas.layout import HEAT, row_start, valid_lanes
from ..turbulence import turbulence


class Swirls(NamedTuple):
    """The displacement of a frame's voxels. Vectors are along the domain's axes."""

    reach: np.ndarray  # The m along each axis for noise of length 1, which is its RMS in fast gas.
    contrasts: np.ndarray  # For each row, the RMS share by which it is thickened or thinned there.
    speed: float  # m/s: it is less in gas that moves less in the wind.
    wind: np.ndarray
    scales: np.ndarray  # 1 / the width of the largest swirls along each axis, in 1/m.
    # For each of the two layers:
    offsets: np.ndarray  # (2, 3), in widths.
    ages: np.ndarray  # s, counted from the middle of its life.
    weights: np.ndarray


@bare_kernel
def mark_near(
    start: int, stop: int, grid: Record, fields: np.ndarray, faint: np.ndarray, near: np.ndarray
) -> None:
    """Mark in `near` [x, y, z] the cells with more than `faint` of any row from the heat on."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            marks = near[i, j]
            for n in range(len(faint)):
                values = fields[HEAT + n, row_start(grid, i, j) :]
                for k in range(len(marks)):
                    marks[k] |= values[k] > faint[n]


@bare_helper
def _wave(one: Lanes, other: Lanes) -> Lanes:
    """Return the sum of two slow triangular waves."""
    return abs(fraction(one * 0.13) - 0.5) * 3.4 + abs(fraction(other * 0.083) - 0.5) * 4.6


@bare_helper
def _noise(grid: Record, fields: np.ndarray, point: Vec, swirls: Swirls) -> Vec:
    """Return noise that rides on the flow. Its RMS length is 1 in fast gas."""
    velocity, shift = velocity_at(fields, grid, point), vec(0.0, 0.0, 0.0)
    for layer in range(2):
        origin = (point - velocity * swirls.ages[layer]) * triple(swirls.scales)
        origin += triple(swirls.offsets[layer])
        # The noise is a sum of few waves, which would show as stripes over so many widths.
        bend = vec(_wave(origin.y, origin.z), _wave(origin.z, origin.x), _wave(origin.x, origin.y))
        shift += turbulence(origin + bend, splat(0.0)) * swirls.weights[layer]
    share = minimum(length(velocity - triple(swirls.wind)) * (1 / swirls.speed), 1.0)
    return shift * share


@bare_kernel
def resample(
    start: int,
    stop: int,
    fine: Record,
    result: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    low: np.ndarray,
    upres: int,
    near: np.ndarray,
    rows: np.ndarray,
    swirls: Swirls,
) -> None:
    """Fill some `rows` of the table `result`, whose first voxel is in the cell `low`.

    Only voxels in the cells marked in `near`, which starts at `low` too, are written.
    """
    for i in range(start, stop):
        for j in range(fine.count[1]):
            first, marks = row_start(fine, i, j), near[i // upres, j // upres]
            for k in range(0, fine.count[2], WIDTH):
                wanted = False
                for cell in range(k // upres, min((k + WIDTH - 1) // upres + 1, len(marks))):
                    wanted |= marks[cell]
                if not wanted:
                    continue
                point = (vec(i, j, lane_numbers() + k) + 0.5) * fine.cell + triple(low) * grid.cell
                excess = splat(0.0)
                if swirls.reach[0]:
                    noise = _noise(grid, fields, point, swirls)
                    point += noise * triple(swirls.reach)
                    excess = noise.x + noise.y + noise.z
                for row in rows:
                    gain = maximum(excess * swirls.contrasts[row] + 1.0, 0.02)
                    value = scalar_at(fields, row, grid, point) * gain
                    store(result, row, first + k, where(valid_lanes(k, fine.count[2]), value, 0.0))
