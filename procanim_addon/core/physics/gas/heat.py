"""Diffusion and radiative cooling of the gas's heat."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import power
from ...compute.lanes import WIDTH, bits, load, maximum, store, where
from ...compute.vectors import Lanes, Record
from .boundaries import CELL_CENTRED, fill_slab_ghosts
from .layout import HEAT, row_start, valid_lanes

#: Kelvin. Less is flushed to zero, or diffusion would fill the domain with slow denormals.
_MIN_HEAT = 1e-3


class Cooling(NamedTuple):
    """One step of dθ/dt = -rate · (θ / max_heat)^exponent."""

    max_heat: float  # Kelvin above the ambient air.
    loss: float  # rate · time / max_heat.
    exponent: float


@bare_helper
def cooled(heat: Lanes, cooling: Cooling) -> Lanes:
    """Return the heat after a step of cooling, by the equation's exact solution."""
    loss, order = cooling.loss, cooling.exponent - 1
    if order < 1e-2:
        return where(heat > 0.0, heat * np.exp(-loss), heat)
    ratio = maximum(heat * (1 / cooling.max_heat), 1e-9)
    steep = ratio * ratio * ratio if cooling.exponent == 4 else power(ratio, order)
    return heat * power(steep * (order * loss) + 1.0, -1 / order)


@bare_kernel
def diffuse_and_cool(
    start: int,
    stop: int,
    grid: Record,
    source: np.ndarray,
    target: np.ndarray,
    diffusion: float,
    cooling: Cooling,
    active: np.ndarray,
) -> None:
    """Take one explicit step of diffusion, then cool. The other scalars are copied.

    `diffusion` is the diffusivity times the step over the cell's side squared, at most 1/6.
    """
    x, y = grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        fill_slab_ghosts(grid, source, np.int64(HEAT), np.int64(CELL_CENTRED), 1.0, i)
        for j in range(active[i, 0], active[i, 1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                # Spare lanes are cleared, or they would linger once the active rows move on.
                at, real = first + k, valid_lanes(k, grid.count[2])
                heat = load(source, HEAT, at)
                around = load(source, HEAT, at - x) + load(source, HEAT, at + x)
                around += load(source, HEAT, at - y) + load(source, HEAT, at + y)
                around += load(source, HEAT, at - 1) + load(source, HEAT, at + 1)
                heat += (around - heat * 6.0) * diffusion
                warm = real & (abs(heat) > _MIN_HEAT)
                if cooling.loss and bits(warm):
                    heat = cooled(heat, cooling)
                heat = where(warm, heat, 0.0)
                store(target, HEAT, at, heat)
                for row in range(HEAT + 1, len(source)):
                    store(target, row, at, where(real, load(source, row, at), 0.0))
