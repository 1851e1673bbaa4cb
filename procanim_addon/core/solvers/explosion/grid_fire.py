"""Fire that the grid alone carries, as fields of fuel and soot."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.grids import Voxels
from ...compute.jit import bare_kernel
from ...compute.lanes import WIDTH, bits, load, maximum, splat, store, where
from ...compute.vectors import Record
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import HEAT, row_start, sum_lanes, valid_lanes
from ...physics.gas.projection import EXPANSION
from ...physics.gas.slab_executor import SlabExecutor
from . import clumps, columns
from .charges import Charge, Footprint
from .output import fades
from .recipe import AIR_DENSITY, AIR_HEAT_CAPACITY, Recipe
from .sources import Spray
from .splat import FAINTEST
from .trimming import trimmed

#: Rows of the gas, in kg/m³: fuel, and the fuel whose soot is there.
FUEL, SMOKE = HEAT + 1, HEAT + 2
CARRIED = 2
#: Less is let go, as tiny numbers are slow.
_TRACE = 1e-6
#: With more than this share in the cells at the open sides, some is leaving.
_AT_THE_SIDES = 1e-5


class GridFire:
    """Fits `sources.Fire`."""

    def __init__(self, gas: Gas, settings: Values) -> None:
        self._gas, self._settings, self._recipe = gas, settings, Recipe(settings)
        self._executor, self._sums = SlabExecutor(gas.grid), np.zeros((gas.domain.shape[0], 2))
        #: The rows [x, y] of cells in which the last step's burning wrote φ.
        self._swollen = np.zeros(gas.domain.shape[:2], bool)
        #: Fuel dies away at this rate, so that it lasts about as long as particles do.
        self._rate = 1.6 / self._recipe.burn_time
        self._fades = fades(gas.domain, settings["fade"], 1)

    def _add(self, footprint: Footprint, amount: np.ndarray | float) -> None:
        mass = footprint.shares * amount * self._recipe.fuel_mass
        self._gas.fields[FUEL, footprint.places] += mass / self._gas.domain.cell**3

    def detonate(self, charge: Charge, matrix: np.ndarray, footprint: Footprint, _: float) -> None:
        gas, places = self._gas, footprint.places
        centres = (gas.indices(places) + 0.5) * gas.domain.cell
        velocity, grain = clumps.burst(charge, matrix, centres, places, self._settings["clumping"])
        self._add(footprint, charge.strength * grain / max(grain @ footprint.shares, 1e-30))
        throw = self._recipe.throw * charge.strength ** (1 / 6)
        for axis, stride in enumerate(gas.grid["stride"]):
            for faces in (places, places + stride):
                gas.fields[axis, faces] += velocity[axis] * throw / 2

    def spray(self, spray: Spray, footprint: Footprint, _: float) -> None:
        self._add(footprint, spray.amount)
        if not spray.charge.by_heat:
            footprint.warm(self._gas, 1.5 * self._recipe.ignition)

    def begin_frame(self, _: int) -> None:
        """A grid needs no tidying."""

    def burn(self, h: float, _: np.ndarray) -> None:
        settings, gas = self._settings, self._gas
        heat_yield = settings["heat_yield"] * 1e6 / (AIR_DENSITY * AIR_HEAT_CAPACITY)
        shares = -math.expm1(-h * self._rate), math.exp(-2 * h / settings["smoke_life"])
        numbers = h, *shares, self._recipe.ignition, heat_yield, float(settings["gas_yield"])
        results = self._sums, self._swollen
        self._executor.run(_burn, len(self._sums), gas.fields, gas.pressure, *numbers, *results)

    def move(self, *_: np.ndarray) -> None:
        """Make good what advection lost or gained, unless some may have left by an open side."""
        gas = self._gas
        sums = np.zeros((len(self._sums), 2, CARRIED))
        used = np.zeros((*self._swollen.shape, CARRIED), bool)
        self._executor.run(_weigh, len(sums), gas.fields, gas.active_box, sums, used)
        (found, leaving), scales = sums.sum(axis=0), np.ones(CARRIED, np.float32)
        kept = (found > 0) & (leaving < _AT_THE_SIDES * found)
        scales[kept] = np.clip(self._sums.sum(axis=0)[kept] / found[kept], 0.5, 2)
        self._executor.run(_tidy, len(sums), gas.fields, gas.pressure, scales, used, self._swollen)

    def outputs(self, volume: bool) -> tuple[np.ndarray, dict[str, Voxels]]:
        gas, recipe, points = self._gas, self._recipe, np.zeros(0, columns.ROW)
        if not volume:
            return points, {}
        scales = recipe.darkness, self._rate / recipe.blaze, recipe.ignition
        faintest = np.divide(FAINTEST, (recipe.length, 1, 1))
        numbers = np.array([*scales, *faintest, self._settings["ambient_temperature"]], np.float32)
        result = np.empty((3, *gas.active_box[1] - gas.active_box[0]), np.float32)
        self._executor.run(
            _show, len(result[0]), gas.fields, gas.active_box[0], *self._fades, numbers, result
        )
        return points, trimmed(
            result, gas.active_box[0], gas.domain.voxels_to_world(gas.domain.cell)
        )

    def state(self) -> Arrays:
        return {}

    def restore(self, _: Arrays) -> None:
        """All is in the gas."""


@bare_kernel
def _burn(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    h: float,
    share: float,
    lasting: float,
    ignition: float,
    heat_yield: float,
    gas_yield: float,
    sums: np.ndarray,
    swollen: np.ndarray,
) -> None:
    """`sums` get each slab's fuel and smoke, before they thin out."""
    for i in range(start, stop):
        all_fuel = all_smoke = splat(0.0)
        for j in range(grid.count[1]):
            first, swollen[i, j] = row_start(grid, i, j), False
            for k in range(0, grid.count[2], WIDTH):
                at, real = first + k, valid_lanes(k, grid.count[2])
                fuel = where(real, load(fields, FUEL, at), 0.0)
                smoke = where(real, load(fields, SMOKE, at), 0.0)
                if not bits(maximum(fuel, smoke) > 0.0):
                    continue
                heat, swollen[i, j] = load(fields, HEAT, at), True
                burnt = where(heat >= ignition, fuel * share, 0.0)
                swelling = load(pressure, EXPANSION, at) * h + burnt * gas_yield
                store(pressure, EXPANSION, at, swelling * (1 / h))
                store(fields, HEAT, at, heat + burnt * heat_yield)
                # What swells thins out, which advection alone would not do.
                thinning = 1.0 / maximum(swelling + 1.0, 0.5)
                fuel, smoke = fuel - burnt, smoke * lasting + burnt
                all_fuel, all_smoke = all_fuel + fuel, all_smoke + smoke
                fuel, smoke = fuel * thinning, smoke * thinning
                store(fields, FUEL, at, where(fuel > _TRACE, fuel, 0.0))
                store(fields, SMOKE, at, where(smoke > _TRACE, smoke, 0.0))
        sums[i, 0], sums[i, 1] = sum_lanes(all_fuel), sum_lanes(all_smoke)


@bare_kernel
def _weigh(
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
        for n in range(CARRIED):
            whole, at_sides, at_ends = splat(0.0), splat(0.0), 0.0
            for j in range(box[0, 1], box[1, 1]):
                first, own = row_start(grid, i, j), splat(0.0)
                for k in range(0, z, WIDTH):
                    own += where(valid_lanes(k, z), load(fields, FUEL + n, first + k), 0.0)
                sides = (i == 0) * grid.open[0, 0] + (i == x - 1) * grid.open[0, 1]
                sides += (j == 0) * grid.open[1, 0] + (j == y - 1) * grid.open[1, 1]
                whole, at_sides = whole + own, at_sides + own * sides
                at_ends += fields[FUEL + n, first] * grid.open[2, 0]
                at_ends += fields[FUEL + n, first + z - 1] * grid.open[2, 1]
                used[i, j, n] = bits(own > 0.0) != 0
            sums[i, 0, n], sums[i, 1, n] = sum_lanes(whole), sum_lanes(at_sides) + at_ends


@bare_kernel
def _tidy(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    scales: np.ndarray,
    used: np.ndarray,
    swollen: np.ndarray,
) -> None:
    """Scale the fuel and the smoke, and clear φ."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            row = range(first, first + grid.count[2], WIDTH)
            for n in range(CARRIED):
                if used[i, j, n] and scales[n] != 1:
                    for at in row:
                        store(fields, FUEL + n, at, load(fields, FUEL + n, at) * scales[n])
            if swollen[i, j]:
                for at in row:
                    store(pressure, EXPANSION, at, splat(0.0))


@bare_kernel
def _show(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    low: np.ndarray,
    fade_x: np.ndarray,
    fade_y: np.ndarray,
    fade_z: np.ndarray,
    numbers: np.ndarray,
    result: np.ndarray,
) -> None:
    darkness, per_blaze, ignition = numbers[0], numbers[1], numbers[2]
    least_soot, least_heat, least_flame, ambient = numbers[3], numbers[4], numbers[5], numbers[6]
    zero, one, most_stored = np.float32(0), np.float32(1), np.float32(6e4)
    for i in range(start, stop):
        for j in range(result.shape[2]):
            first = row_start(grid, low[0] + i, low[1] + j)
            fade = fade_x[low[0] + i] * fade_y[low[1] + j]
            heats, fuels, smokes = fields[HEAT, first:], fields[FUEL, first:], fields[SMOKE, first:]
            density, temperature, flames = result[0, i, j], result[1, i, j], result[2, i, j]
            for k in range(len(fade_z)):
                shown = fade * fade_z[k]
                soot, heat = smokes[k] * darkness * shown, heats[k] * shown
                flame = fuels[k] * per_blaze * shown if heats[k] >= ignition else zero
                density[k] = min(soot, most_stored) if soot > least_soot else zero
                temperature[k] = min(heat + ambient, most_stored) if heat > least_heat else zero
                flames[k] = min(flame, one) if flame > least_flame else zero
