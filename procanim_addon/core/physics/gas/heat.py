"""Cooling and diffusion."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import power
from ...compute.lanes import WIDTH, bits, load, maximum, store, where
from ...compute.vectors import Lanes, Record
from .layout import HEAT
from .slabs import row_start, within

#: Kelvin. Less is let go, or diffusion would fill the domain with numbers too small to be quick.
_FAINTEST = 1e-3


@bare_helper
def cooled(heat: Lanes, span: float, loss: float, exponent: float) -> Lanes:
    """The exact solution of dθ/dt = -rate · (θ / span)^exponent; `loss` is rate · time / span."""
    bend = exponent - 1
    if bend < 1e-2:
        return where(heat > 0.0, heat * np.exp(-loss), heat)
    share = maximum(heat * (1 / span), 1e-9)
    steep = share * share * share if exponent == 4 else power(share, bend)
    return heat * power(steep * (bend * loss) + 1.0, -1 / bend)


@bare_kernel
def spread_and_cool(
    start: int,
    stop: int,
    grid: Record,
    source: np.ndarray,
    target: np.ndarray,
    sharing: float,
    span: float,
    loss: float,
    exponent: float,
    spans: np.ndarray,
) -> None:
    """Each cell shares with each neighbour, up to a sixth. The other carried rows are copied."""
    x, y = grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        for j in range(spans[i, 0], spans[i, 1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                # Spare lanes are cleared, or they would linger once the spans have moved on.
                at, real = first + k, within(k, grid.count[2])
                heat = load(source, HEAT, at)
                around = load(source, HEAT, at - x) + load(source, HEAT, at + x)
                around += load(source, HEAT, at - y) + load(source, HEAT, at + y)
                around += load(source, HEAT, at - 1) + load(source, HEAT, at + 1)
                heat += (around - heat * 6.0) * sharing
                warm = real & (abs(heat) > _FAINTEST)
                if loss and bits(warm):
                    heat = cooled(heat, span, loss, exponent)
                heat = where(warm, heat, 0.0)
                store(target, HEAT, at, heat)
                for row in range(HEAT + 1, len(source)):
                    store(target, row, at, where(real, load(source, row, at), 0.0))
