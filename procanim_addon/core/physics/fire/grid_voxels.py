"""Turns the heat, smoke, fuel and colour on a grid into the voxels of a volume."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_kernel
from ...compute.vectors import Record
from ..gas.layout import HEAT, row_start
from .rows import SMOKE, Rows
from .shading import MAX_VALUE, Shading


class Flames(NamedTuple):
    """How the two fuels are shown."""

    ignition_heat: np.float32  # Of charges, in K above the ambient air.
    half_flame: np.float32  # The fuel of sources, in kg/m³, at which the flame is 0.5.
    half_heat: np.float32  # And at which it is halfway from `edge_heat` to `core_heat`.
    edge_heat: np.float32  # K above the ambient air.
    core_heat: np.float32


@bare_kernel
def fill(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    rows: Rows,
    low: np.ndarray,
    fade_x: np.ndarray,
    fade_y: np.ndarray,
    fade_z: np.ndarray,
    gains: np.ndarray,
    shading: Shading,
    shape: Flames,
    result: np.ndarray,
    colors: np.ndarray,
) -> None:
    """Write the density, temperature and flame of the cells from `low` on to `result`.

    The fuel of sources counts `gains` [x, y] times.
    If the gas carries colour, that goes to `colors` [x, y, z, 3].
    """
    zero, one = np.float32(0), np.float32(1)
    # A row that is not there is read as any other and scaled to nothing, to keep the loop simple.
    charge_scale = shading.flame_scale if rows.charges else zero
    for i in range(start, stop):
        for j in range(result.shape[2]):
            first = row_start(grid, low[0] + i, low[1] + j)
            fade, fuel_scale = fade_x[i] * fade_y[j], gains[i, j]
            heats, smokes = fields[HEAT, first:], fields[SMOKE, first:]
            charges, fuels = fields[rows.charges, first:], fields[rows.fuel, first:]
            density, temperature, flames = result[0, i, j], result[1, i, j], result[2, i, j]
            for k in range(len(fade_z)):
                shown, fuel = fade * fade_z[k], fuels[k] * fuel_scale
                steady = fuel / (fuel + shape.half_flame) * shown
                depth = fuel / (fuel + shape.half_heat) * shown
                glow = shape.edge_heat + (shape.core_heat - shape.edge_heat) * depth
                soot, heat = smokes[k] * shading.density_scale * shown, heats[k] * shown
                heat = max(heat, glow) if steady > shading.min_flame else heat
                flame = charges[k] * charge_scale if heats[k] >= shape.ignition_heat else zero
                flame = flame * shown + steady
                density[k] = min(soot, MAX_VALUE) if soot > shading.min_density else zero
                temperature[k] = (
                    min(heat + shading.ambient, MAX_VALUE) if heat > shading.min_heat else zero
                )
                flames[k] = min(flame, one) if flame > shading.min_flame else zero
            for k in range(len(fade_z) if rows.color else 0):
                if density[k]:
                    weight = max(fields[rows.color + 3, first + k], np.float32(1e-20))
                    for part in range(3):
                        # Never quite 0, which would leave black smoke's voxels out of the file.
                        color = fields[rows.color + part, first + k] / weight
                        colors[i, j, k, part] = min(max(color, np.float32(1e-3)), np.float32(1))
