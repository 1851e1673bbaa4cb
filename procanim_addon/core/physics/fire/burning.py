"""Lights and burns the fuel on a grid, and fades its smoke."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, load, load_vec, maximum, minimum, splat, store, where
from ...compute.vectors import TINY, Lanes, Record
from ..gas.layout import HEAT, row_start, valid_lanes
from ..gas.occupancy import BLOCK
from ..gas.projection import EXPANSION
from .mass import BEFORE, add_to, clear, sums_start
from .matter import IGNITION_HEAT
from .rows import SMOKE, Rows

#: kg/m³. Less fuel that is not alight is flushed to zero, as denormals are slow.
_MIN_FUEL = 1e-6


class Combustion(NamedTuple):
    """The parameters of one step of burning."""

    h: float
    smoke_share: float  # That is left after the step.
    min_smoke: float  # 1/m. Less is flushed to zero.
    expands: bool  # Whether something else may have set φ.
    # For the fuel of the largest source:
    burnt: float  # kg/m³, wherever there is that much.
    rich_share: float  # Of the rest, which burns too.
    swelling: float  # The share by which gas expands where `burnt` burns.
    soot: float  # m²/kg.
    flame_heat: float  # K above the ambient air.
    heating: float  # How fast the gas gets that hot, in m³/kg.
    max_pace: float  # The greatest values in `Rows.pace`, for each kg/m³ of fuel.
    max_tempo: float
    # For the fuel of charges:
    burnt_share: float = 0.0  # Of that which is hot enough.
    ignition_heat: float = 0.0  # K above the ambient air.
    heat_yield: float = 0.0  # K for each kg/m³.
    gas_yield: float = 0.0  # m³/kg.
    soot_yield: float = 0.0  # m²/kg.


@bare_helper
def _held(fields: np.ndarray, row: int, at: int, real: Lanes) -> Lanes:
    return where(real, load(fields, row, at), 0.0) if row else splat(0.0)


@bare_helper
def _keep(
    fields: np.ndarray,
    sums: np.ndarray,
    at: int,
    column: int,
    dilution: Lanes,
    row: int,
    values: Lanes,
    least: float,
) -> Lanes:
    """Sum what a row holds, and store and return it diluted, if the gas has that row."""
    if not row:
        return values
    add_to(sums, row, BEFORE, column, values)
    values = where(values * dilution > least, values * dilution, 0.0)
    store(fields, row, at, values)
    return values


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
    """Burn fuel into heat, smoke and expansion, in some slabs of blocks.

    The `sums` of `mass` are begun anew, with the smoke and the fuels before dilution.
    """
    for i in range(start * BLOCK, min(stop * BLOCK, grid.count[0])):
        if i % BLOCK == 0:
            clear(grid, sums, i // BLOCK)
        for j in range(grid.count[1]):
            first, column, expanding[i, j] = row_start(grid, i, j), sums_start(grid, i, j), False
            for k in range(0, grid.count[2], WIDTH):
                at, real = first + k, valid_lanes(k, grid.count[2])
                smoke = where(real, load(fields, SMOKE, at), 0.0)
                charges = _held(fields, rows.charges, at, real)
                fuel = _held(fields, rows.fuel, at, real)
                unlit = _held(fields, rows.unlit, at, real)
                if not bits(smoke + charges + fuel + unlit > 0.0):
                    continue
                heat, rich_share = load(fields, HEAT, at), splat(step.rich_share)
                # At a fixed rate, so that thin fuel is gone first and a flame tapers to tongues.
                burnt = minimum(fuel, step.burnt)
                vigour, pace, tempo = burnt, splat(1.0), splat(1.0)
                if rows.pace:
                    share = 1.0 / (fuel + TINY)
                    pace += minimum(load(fields, rows.pace, at) * share, step.max_pace)
                    tempo += minimum(load(fields, rows.pace + 1, at) * share, step.max_tempo)
                    burnt = minimum(fuel, pace * step.burnt)
                    vigour = burnt * tempo / pace
                    rich_share = rich_share * pace / (rich_share * (pace - 1.0) + 1.0)
                swelling, warming = vigour * (step.swelling / step.burnt), vigour * step.heating
                burnt += (fuel - burnt) * rich_share
                heat += maximum(step.flame_heat - heat, 0.0) * warming / (warming + 1.0)
                soot = tempo * tempo * step.soot
                fuel, smoke = fuel - burnt, smoke * step.smoke_share + burnt * soot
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
                store(fields, HEAT, at, heat)
                kept = fields, sums, at, column + k, dilution
                smoke = _keep(*kept, SMOKE, smoke, step.min_smoke)
                fuel = _keep(*kept, rows.fuel, fuel, 0.0)
                unlit = _keep(*kept, rows.unlit, unlit, _MIN_FUEL)
                _keep(*kept, rows.charges, charges, _MIN_FUEL)
                if rows.pace:
                    store(fields, rows.pace, at, fuel * (pace - 1.0))
                    store(fields, rows.pace + 1, at, fuel * (tempo - 1.0))
                if rows.color:
                    old = load(fields, rows.color + 3, at) + white
                    new = smoke + fuel * soot + unlit * step.soot
                    color = (load_vec(fields, rows.color, at) + white) / (old + TINY)
                    store(fields, rows.color, at, minimum(color, 1.0) * new)
                    store(fields, rows.color + 3, at, new)


@bare_kernel
def ignite(start: int, stop: int, grid: Record, fields: np.ndarray, rows: Rows) -> None:
    """Light the unlit fuel in and beside hot gas. Its flame then heats the next cells."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                at = first + k
                unlit = _held(fields, rows.unlit, at, valid_lanes(k, grid.count[2]))
                if not bits(unlit > 0.0):
                    continue
                heat = load(fields, HEAT, at)
                for stride in grid.stride:
                    beside = load(fields, HEAT, at - stride), load(fields, HEAT, at + stride)
                    heat = maximum(heat, maximum(beside[0], beside[1]))
                lit = where(heat >= IGNITION_HEAT, unlit, 0.0)
                store(fields, rows.unlit, at, unlit - lit)
                store(fields, rows.fuel, at, load(fields, rows.fuel, at) + lit)
