"""Fire without particles: fuel and soot are scalar fields that the gas advects."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.settings import Values
from ...cache.grids import Voxels
from ...compute.jit import bare_kernel
from ...compute.lanes import WIDTH, bits, load, maximum, splat, store, where
from ...compute.vectors import Record
from ..gas.fluid import Gas
from ..gas.layout import HEAT, row_start, sum_lanes, valid_lanes
from ..gas.projection import EXPANSION
from ..gas.slab_executor import SlabExecutor
from .model import AIR_DENSITY, AIR_HEAT_CAPACITY, FireModel
from .parts import Part, Step
from .shading import MAX_VALUE, Shading, edge_fades, shading_of
from .trimming import trimmed

#: Rows of the gas, in kg/m³: fuel, and the fuel whose soot is there.
FUEL, SMOKE = HEAT + 1, HEAT + 2
SCALARS = 2
#: kg/m³. Less is flushed to zero, as denormals are slow.
_MIN_DENSITY = 1e-6
#: With more than this share in the cells at the open sides, some is leaving.
_LEAVING_SHARE = 1e-5


class _Combustion(NamedTuple):
    """The parameters of one step of burning."""

    h: float
    burnt_share: float  # Of the fuel that is hot enough.
    smoke_share: float  # That is left after the step.
    ignition_heat: float  # K above the ambient air.
    heat_yield: float  # K for each kg/m³.
    gas_yield: float  # m³/kg.


class GridFire(Part):
    """Burns the gas's fuel field."""

    def __init__(self, gas: Gas, settings: Values) -> None:
        self._gas, self._settings, self._model = gas, settings, FireModel(settings)
        self._executor, self._sums = SlabExecutor(gas.grid), np.zeros((gas.domain.shape[0], 2))
        #: The rows [x, y] of cells in which the last step's burning wrote φ.
        self._expanding = np.zeros(gas.domain.shape[:2], bool)
        #: Fuel dies away at this rate, so that it lasts about as long as particles do.
        self._rate = 1.6 / self._model.burn_time
        self._fades = edge_fades(gas.domain, settings["fade"], 1)

    def before_step(self, step: Step) -> None:
        settings, gas, h = self._settings, self._gas, step.h
        burning = _Combustion(
            h,
            burnt_share=-math.expm1(-h * self._rate),
            smoke_share=math.exp(-2 * h / settings["smoke_life"]),
            ignition_heat=float(self._model.ignition_heat),
            heat_yield=settings["heat_yield"] * 1e6 / (AIR_DENSITY * AIR_HEAT_CAPACITY),
            gas_yield=float(settings["gas_yield"]),
        )
        results = self._sums, self._expanding
        self._executor.run(_burn, len(self._sums), gas.fields, gas.pressure, burning, *results)

    def after_step(self, step: Step) -> None:
        """Restore the mass that advection changed, unless some may have left by an open side."""
        gas = self._gas
        sums = np.zeros((len(self._sums), 2, SCALARS))
        used = np.zeros((*self._expanding.shape, SCALARS), bool)
        self._executor.run(_sum_masses, len(sums), gas.fields, gas.active_box, sums, used)
        (found, leaving), scales = sums.sum(axis=0), np.ones(SCALARS, np.float32)
        kept = (found > 0) & (leaving < _LEAVING_SHARE * found)
        scales[kept] = np.clip(self._sums.sum(axis=0)[kept] / found[kept], 0.5, 2)
        self._executor.run(
            _rescale, len(sums), gas.fields, gas.pressure, scales, used, self._expanding
        )

    def grids(self) -> dict[str, Voxels]:
        gas, model = self._gas, self._model
        shading = shading_of(model, model.extinction, self._rate / model.full_burn_rate)
        args = *self._fades, shading, np.float32(model.ignition_heat)
        result = np.empty((3, *gas.active_box[1] - gas.active_box[0]), np.float32)
        self._executor.run(
            _fill_grids, len(result[0]), gas.fields, gas.active_box[0], *args, result
        )
        return trimmed(result, gas.active_box[0], gas.domain.voxels_to_world(gas.domain.cell))


@bare_kernel
def _burn(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: _Combustion,
    sums: np.ndarray,
    expanding: np.ndarray,
) -> None:
    """Burn hot fuel into heat, expansion and smoke. `sums` get each slab's mass before dilution."""
    for i in range(start, stop):
        all_fuel = all_smoke = splat(0.0)
        for j in range(grid.count[1]):
            first, expanding[i, j] = row_start(grid, i, j), False
            for k in range(0, grid.count[2], WIDTH):
                at, real = first + k, valid_lanes(k, grid.count[2])
                fuel = where(real, load(fields, FUEL, at), 0.0)
                smoke = where(real, load(fields, SMOKE, at), 0.0)
                if not bits(maximum(fuel, smoke) > 0.0):
                    continue
                heat, expanding[i, j] = load(fields, HEAT, at), True
                burnt = where(heat >= step.ignition_heat, fuel * step.burnt_share, 0.0)
                expansion = load(pressure, EXPANSION, at) * step.h + burnt * step.gas_yield
                store(pressure, EXPANSION, at, expansion * (1 / step.h))
                store(fields, HEAT, at, heat + burnt * step.heat_yield)
                # Expansion dilutes the fields, which advection alone would not do.
                dilution = 1.0 / maximum(expansion + 1.0, 0.5)
                fuel, smoke = fuel - burnt, smoke * step.smoke_share + burnt
                all_fuel, all_smoke = all_fuel + fuel, all_smoke + smoke
                fuel, smoke = fuel * dilution, smoke * dilution
                store(fields, FUEL, at, where(fuel > _MIN_DENSITY, fuel, 0.0))
                store(fields, SMOKE, at, where(smoke > _MIN_DENSITY, smoke, 0.0))
        sums[i, 0], sums[i, 1] = sum_lanes(all_fuel), sum_lanes(all_smoke)


@bare_kernel
def _sum_masses(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    box: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
) -> None:
    """Sum each slab's fuel and smoke, in all and at the open sides, and note the rows with any."""
    x, y, z = grid.count[0], grid.count[1], grid.count[2]
    for i in range(max(start, box[0, 0]), min(stop, box[1, 0])):
        for n in range(SCALARS):
            whole, at_sides, at_ends = splat(0.0), splat(0.0), 0.0
            for j in range(box[0, 1], box[1, 1]):
                first, own = row_start(grid, i, j), splat(0.0)
                for k in range(0, z, WIDTH):
                    own += where(valid_lanes(k, z), load(fields, FUEL + n, first + k), 0.0)
                open_faces = (i == 0) * grid.open[0, 0] + (i == x - 1) * grid.open[0, 1]
                open_faces += (j == 0) * grid.open[1, 0] + (j == y - 1) * grid.open[1, 1]
                whole, at_sides = whole + own, at_sides + own * open_faces
                at_ends += fields[FUEL + n, first] * grid.open[2, 0]
                at_ends += fields[FUEL + n, first + z - 1] * grid.open[2, 1]
                used[i, j, n] = bits(own > 0.0) != 0
            sums[i, 0, n], sums[i, 1, n] = sum_lanes(whole), sum_lanes(at_sides) + at_ends


@bare_kernel
def _rescale(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    scales: np.ndarray,
    used: np.ndarray,
    expanding: np.ndarray,
) -> None:
    """Scale the fuel and the smoke, and clear φ."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            row = range(first, first + grid.count[2], WIDTH)
            for n in range(SCALARS):
                if used[i, j, n] and scales[n] != 1:
                    for at in row:
                        store(fields, FUEL + n, at, load(fields, FUEL + n, at) * scales[n])
            if expanding[i, j]:
                for at in row:
                    store(pressure, EXPANSION, at, splat(0.0))


@bare_kernel
def _fill_grids(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    low: np.ndarray,
    fade_x: np.ndarray,
    fade_y: np.ndarray,
    fade_z: np.ndarray,
    shading: Shading,
    ignition_heat: np.float32,
    result: np.ndarray,
) -> None:
    """Write the density, temperature and flame of the cells from `low` on to `result`."""
    zero, one = np.float32(0), np.float32(1)
    for i in range(start, stop):
        for j in range(result.shape[2]):
            first = row_start(grid, low[0] + i, low[1] + j)
            fade = fade_x[low[0] + i] * fade_y[low[1] + j]
            heats, fuels, smokes = fields[HEAT, first:], fields[FUEL, first:], fields[SMOKE, first:]
            density, temperature, flames = result[0, i, j], result[1, i, j], result[2, i, j]
            for k in range(len(fade_z)):
                shown = fade * fade_z[k]
                soot, heat = smokes[k] * shading.density_scale * shown, heats[k] * shown
                flame = (
                    fuels[k] * shading.flame_scale * shown if heats[k] >= ignition_heat else zero
                )
                density[k] = min(soot, MAX_VALUE) if soot > shading.min_density else zero
                temperature[k] = (
                    min(heat + shading.ambient, MAX_VALUE) if heat > shading.min_heat else zero
                )
                flames[k] = min(flame, one) if flame > shading.min_flame else zero
