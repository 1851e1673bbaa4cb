"""What accelerates the gas: buoyancy, confinement, noise, a change of wind, and pressure."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import (
    WIDTH,
    bits,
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
from ...compute.vectors import TINY, Lanes, Record, Vec, cross, length, triple
from ..turbulence import turbulence
from .layout import HEAT
from .projection import LAST, downhill
from .slabs import row_start, within, work_start

PUSH = np.dtype(
    [
        *((name, "f4") for name in ("h", "ambient", "swirl", "swirl_heat", "kick")),
        *((name, "f4") for name in ("stir", "stir_size", "stir_time")),
        ("stir_shift", "f4", 3),
        ("lift", "f4", 3),
        ("gust", "f4", 3),
    ],
    align=True,
)

#: Kelvin. Cooler gas is not stirred.
_WARM = 20.0

# Rows of the work table, used in turn: the curl and its size in three slabs, the force in two.
_CURLS, _FORCES = 0, 12
WORK_ROWS = 18


@bare_helper
def _slope(fields: np.ndarray, part: int, at: int, own: int, along: int) -> Lanes:
    """Four times a component's change from cell to cell, at the cells' centres."""
    ahead = load(fields, part, at + along) + load(fields, part, at + along + own)
    return ahead - (load(fields, part, at - along) + load(fields, part, at - along + own))


@bare_helper
def _near_warmth(fields: np.ndarray, at: int, x: int, y: int) -> int:
    warmest = load(fields, HEAT, at)
    for step in (x, y, np.int64(1)):
        warmest = maximum(
            warmest, maximum(load(fields, HEAT, at - step), load(fields, HEAT, at + step))
        )
    return bits(warmest > 0.0)


@bare_helper
def _find_curl(
    grid: Record, work: np.ndarray, fields: np.ndarray, slab: int, push: Record, spans: np.ndarray
) -> None:
    row, i = _CURLS + 4 * (slab % 3), min(max(slab, 0), grid.count[0] - 1)
    x, y, z = grid.stride[0], grid.stride[1], grid.stride[2]
    for j in range(spans[i, 0], spans[i, 1]):
        first, out = row_start(grid, i, j), work_start(grid, j)
        for k in range(0, grid.count[2], WIDTH):
            at = first + k
            if push.swirl_heat and not _near_warmth(fields, at, x, y):
                store(work, row + 3, out + k, splat(0.0))
                continue
            curl = vec(
                _slope(fields, 2, at, z, y) - _slope(fields, 1, at, y, z),
                _slope(fields, 0, at, x, z) - _slope(fields, 2, at, z, x),
                _slope(fields, 1, at, y, x) - _slope(fields, 0, at, x, y),
            )
            store(work, row, out + k, curl)
            store(work, row + 3, out + k, where(within(k, grid.count[2]), length(curl), 0.0))


@routine
def _stirring(grid: Record, fields: np.ndarray, at: int, indices: Vec, push: Record) -> Vec:
    """Swirling noise where hot gas meets cold, for confinement only amplifies what is there."""
    x, y, heat = grid.stride[0], grid.stride[1], load(fields, HEAT, at)
    rise = vec(
        load(fields, HEAT, at + x) - load(fields, HEAT, at - x),
        load(fields, HEAT, at + y) - load(fields, HEAT, at - y),
        load(fields, HEAT, at + 1) - load(fields, HEAT, at - 1),
    )
    width = push.stir_size * grid.per_cell
    front = minimum(length(rise) * (0.5 * width) / (abs(heat) + push.ambient), 1.0)
    front *= heat / (abs(heat) + 2.0 * push.ambient)  # Else cooling smoke would be stirred to fog.
    place = (indices + 0.5) * (1 / width) + triple(push.stir_shift)
    return turbulence(place, splat(push.stir_time)) * where(heat > _WARM, front * push.stir, 0.0)


@bare_helper
def _find_force(
    grid: Record, work: np.ndarray, fields: np.ndarray, i: int, push: Record, spans: np.ndarray
) -> None:
    """Half of the step's change of velocity, at the centres of slab i."""
    row, curl, y = _FORCES + 3 * (i % 2), _CURLS + 4 * (i % 3), grid.stride[1]
    before, after = _CURLS + 4 * ((i - 1) % 3) + 3, _CURLS + 4 * ((i + 1) % 3) + 3
    slab = min(max(i, 0), grid.count[0] - 1)
    for j in range(grid.count[1]):
        first, out = row_start(grid, slab, j), work_start(grid, j)
        if not spans[slab, 0] <= j < spans[slab, 1]:
            for k in range(0, grid.count[2], WIDTH):
                store(work, row, out + k, vec(0.0, 0.0, 0.0))
            continue
        for k in range(0, grid.count[2], WIDTH):
            at, real = out + k, within(k, grid.count[2])
            heat, force = maximum(load(fields, HEAT, first + k), 0.0), vec(0.0, 0.0, 0.0)
            if bits(heat > 0.0):
                # As the Atwood number: right for warm air, and at most twice g, as for a bubble.
                force = triple(push.lift) * (heat / (heat * 0.5 + push.ambient))
            elif push.swirl_heat or not push.swirl:
                store(work, row, at, force)
                continue
            share = minimum(heat / push.swirl_heat, 1.0) if push.swirl_heat else splat(1.0)
            if push.swirl and bits(share > 0.0):
                inward = vec(
                    load(work, after, at) - load(work, before, at),
                    load(work, curl + 3, at + y) - load(work, curl + 3, at - y),
                    load(work, curl + 3, at + 1) - load(work, curl + 3, at - 1),
                )
                # The second term lets the force die away where the direction is mere noise.
                scale = length(inward) + load(work, curl + 3, at) * 0.05 + TINY
                strength = share * (0.25 * push.swirl * grid.per_cell) / scale
                force += cross(inward, load_vec(work, curl, at)) * strength
            if push.stir and bits(heat > _WARM):
                force += _stirring(grid, fields, first + k, vec(i, j, lane_numbers() + k), push)
            store(work, row, at, where(real, force * (0.5 * push.h), 0.0))


@bare_kernel
def accelerate(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    pushed: np.ndarray,
    push: Record,
    spans: np.ndarray,
) -> None:
    """Write the velocities after the forces of one step to `pushed`.

    Only the pressure and the wind act on the rim of `spans` and outside it.
    """
    y = grid.stride[1]
    for slab in range(start - 2, stop + 1):
        if push.swirl:
            _find_curl(grid, work, fields, slab, push, spans)
        i = slab - 1
        if i >= start - 1:
            _find_force(grid, work, fields, i, push, spans)
        if i < start:
            continue
        now, earlier = _FORCES + 3 * (i % 2), _FORCES + 3 * ((i - 1) % 2)
        for j in range(grid.count[1] + 1):
            first, own = row_start(grid, i, j), work_start(grid, j)
            for k in range(0, grid.count[2] + 1, WIDTH):
                at, centre = first + k, own + k
                force = load_vec(work, now, centre) + vec(
                    load(work, earlier, centre),
                    load(work, now + 1, centre - y),
                    load(work, now + 2, centre - 1),
                )
                force += downhill(grid, pressure, LAST, at) * push.kick
                store(pushed, 0, at, load_vec(fields, 0, at) + force + triple(push.gust))
