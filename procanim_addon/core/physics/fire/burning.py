"""Burns the fuel on a grid, fades its smoke, and restores the mass that advection changed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, load, load_vec, maximum, minimum, splat, store, where
from ...compute.vectors import TINY, Lanes, Record
from ..gas.layout import HEAT, row_start, sum_lanes, valid_lanes
from ..gas.projection import EXPANSION
from .rows import FUEL, SMOKE, Rows

#: kg/m³. Less fuel of charges is flushed to zero, as denormals are slow.
_MIN_FUEL = 1e-6


class Combustion(NamedTuple):
    """The parameters of one step of burning."""

    h: float
    smoke_share: float  # That is left after the step.
    min_smoke: float  # 1/m. Less is flushed to zero.
    expands: bool  # Whether something else may have set φ.
    # For the fuel of sources:
    burnt: float  # kg/m³, wherever there is that much.
    rich_share: float  # Of the rest, which burns too.
    swelling: float  # The share by which gas expands where `burnt` burns.
    soot: float  # m²/kg.
    flame_heat: float  # K above the ambient air.
    heating: float  # How fast the gas gets that hot, in m³/kg.
    # For the fuel of charges:
    burnt_share: float = 0.0  # Of that which is hot enough.
    ignition_heat: float = 0.0  # K above the ambient air.
    heat_yield: float = 0.0  # K for each kg/m³.
    gas_yield: float = 0.0  # m³/kg.
    soot_yield: float = 0.0  # m²/kg.


@bare_helper
def _held(fields: np.ndarray, row: int, at: int, real: Lanes) -> Lanes:
    return where(real, load(fields, row, at), 0.0) if row else splat(0.0)


@bare_kernel
def burn(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    rows: Rows,
    step: Combustion,
    sums: np.ndarray,
    expanding: np.ndarray,
) -> None:
    """Burn fuel into heat, smoke and expansion.

    `sums` get each slab's smoke and fuels before dilution, in the order of their rows.
    """
    for i in range(start, stop):
        all_smoke = all_charges = all_fuel = splat(0.0)
        for j in range(grid.count[1]):
            first, expanding[i, j] = row_start(grid, i, j), False
            for k in range(0, grid.count[2], WIDTH):
                at, real = first + k, valid_lanes(k, grid.count[2])
                smoke = where(real, load(fields, SMOKE, at), 0.0)
                charges = _held(fields, rows.charges, at, real)
                fuel = _held(fields, rows.fuel, at, real)
                if not bits(smoke + charges + fuel > 0.0):
                    continue
                heat = load(fields, HEAT, at)
                # At a fixed rate, so that thin fuel is gone first and a flame tapers to tongues.
                burnt = minimum(fuel, step.burnt)
                swelling, warming = burnt * (step.swelling / step.burnt), burnt * step.heating
                burnt += (fuel - burnt) * step.rich_share
                heat += maximum(step.flame_heat - heat, 0.0) * warming / (warming + 1.0)
                fuel, smoke = fuel - burnt, smoke * step.smoke_share + burnt * step.soot
                dilution, white = splat(1.0), splat(0.0)
                if step.expands or bits(swelling > 0.0):
                    expansion = load(pressure, EXPANSION, at) * step.h + swelling
                    if rows.charges:
                        burnt = where(heat >= step.ignition_heat, charges * step.burnt_share, 0.0)
                        expansion += burnt * step.gas_yield
                        heat, white = heat + burnt * step.heat_yield, burnt * step.soot_yield
                        charges, smoke = charges - burnt, smoke + white
                    store(pressure, EXPANSION, at, expansion * (1 / step.h))
                    expanding[i, j] = True
                    # Expansion dilutes the fields, which advection alone would not do.
                    dilution = 1.0 / maximum(expansion + 1.0, 0.5)
                all_smoke, all_fuel = all_smoke + smoke, all_fuel + fuel
                all_charges += charges
                smoke, fuel, charges = smoke * dilution, fuel * dilution, charges * dilution
                smoke = where(smoke > step.min_smoke, smoke, 0.0)
                store(fields, HEAT, at, heat)
                store(fields, SMOKE, at, smoke)
                if rows.fuel:
                    store(fields, rows.fuel, at, fuel)
                if rows.charges:
                    store(fields, FUEL, at, where(charges > _MIN_FUEL, charges, 0.0))
                if rows.color:
                    old, new = load(fields, rows.color + 3, at) + white, smoke + fuel * step.soot
                    color = (load_vec(fields, rows.color, at) + white) / (old + TINY)
                    store(fields, rows.color, at, minimum(color, 1.0) * new)
                    store(fields, rows.color + 3, at, new)
        sums[i, 0] = sum_lanes(all_smoke)
        if rows.charges:
            sums[i, FUEL - SMOKE] = sum_lanes(all_charges)
        if rows.fuel:
            sums[i, rows.fuel - SMOKE] = sum_lanes(all_fuel)


@bare_kernel
def sum_masses(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    box: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
) -> None:
    """Sum each slab's smoke and fuels, and their flux out of the open sides in cells · m/s.

    Also note the rows of cells that hold any.
    """
    z = grid.count[2]
    for i in range(max(start, box[0, 0]), min(stop, box[1, 0])):
        for n in range(sums.shape[2]):
            whole, at_sides, at_ends = splat(0.0), splat(0.0), 0.0
            for j in range(box[0, 1], box[1, 1]):
                first, own = row_start(grid, i, j), splat(0.0)
                for k in range(0, z, WIDTH):
                    own += where(valid_lanes(k, z), load(fields, SMOKE + n, first + k), 0.0)
                whole, used[i, j, n] = whole + own, bits(own > 0.0) != 0
                for side in range(2 if used[i, j, n] else 0):
                    sign = 2 * side - 1
                    for axis in range(2):
                        index = j if axis else i
                        if not grid.open[axis, side] or index != side * (grid.count[axis] - 1):
                            continue
                        for k in range(0, z, WIDTH):
                            speed = load(fields, axis, first + k + side * grid.stride[axis]) * sign
                            flux = load(fields, SMOKE + n, first + k) * maximum(speed, 0.0)
                            at_sides += where(valid_lanes(k, z), flux, 0.0)
                    out = max(fields[2, first + side * z] * sign, 0) * grid.open[2, side]
                    at_ends += fields[SMOKE + n, first + side * (z - 1)] * out
            sums[i, 0, n], sums[i, 1, n] = sum_lanes(whole), sum_lanes(at_sides) + at_ends


@bare_kernel
def rescale(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    scales: np.ndarray,
    used: np.ndarray,
    expanding: np.ndarray,
) -> None:
    """Scale the smoke and the fuels, and clear φ where `burn` wrote it."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            row = range(first, first + grid.count[2], WIDTH)
            for n in range(len(scales)):
                if used[i, j, n] and scales[n] != 1:
                    for at in row:
                        store(fields, SMOKE + n, at, load(fields, SMOKE + n, at) * scales[n])
            if expanding[i, j]:
                for at in row:
                    store(pressure, EXPANSION, at, splat(0.0))
