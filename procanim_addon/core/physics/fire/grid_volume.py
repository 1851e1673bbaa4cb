"""Makes a frame's volume of what a gas carries, at the solver's resolution or a finer one."""

from __future__ import annotations

import math

import numpy as np

from ...cache.grids import Voxels
from ...compute.recycling import Recycler
from ..gas.fluid import Gas
from ..gas.layout import HEAT, make_grid, new_table
from ..gas.slab_executor import SlabExecutor
from ..turbulence import shift_of
from . import grid_voxels, markers, refining, weak_flames
from .flame_model import FlameModel
from .masks import dilated
from .rows import SMOKE, Rows
from .shading import MAX_VALUE, Shading, edge_fades
from .trimming import NAMES, trimmed

#: The lifetime of the fine swirls and the speed from which they are whole, as in `flame_model`.
_LIFETIME, _SPEED = 0.6, 0.5
#: How wide they are and how far they displace, in cells: (across, upward). Tall ones make tongues.
_SMOKE_SWIRLS, _FLAME_SWIRLS = ((2.5, 2.5), (1.0, 1.0)), ((3.5, 12.0), (1.2, 2.4))
#: The shares by which they thicken or thin smoke, and the fuel of sources, which tears flames.
_CONTRAST, _TEARING = 0.35, 0.9
#: Cells that interpolation and those swirls can spread matter by.
_SPREAD = 3


class GridVolume:
    """Shows the heat, smoke, fuel and colour of a gas as voxels."""

    def __init__(
        self,
        gas: Gas,
        rows: Rows,
        model: FlameModel,
        shading: Shading,
        flames: grid_voxels.Flames,
        memory: Recycler,
        lap: float = 0.0,
    ) -> None:
        """A loop repeats after `lap` seconds."""
        self._gas, self._rows, self._model, self._memory = gas, rows, model, memory
        self._shading, self._flames, self._lap = shading, flames, lap

    def grids(
        self, upres: int, seconds: float, ribbons: markers.Markers | None, over: dict[str, Voxels]
    ) -> dict[str, Voxels]:
        """Return the grids, with `upres` voxels along each side of a cell.

        The smoke is that of `ribbons`, if given. The grids `over`, on the same voxels, are added.
        """
        gas, domain, shading = self._gas, self._gas.domain, self._shading
        if upres == 1 and not ribbons and not over:
            (low, high), grid, fields = gas.active_box, gas.grid, gas.fields
            start, gains = low, self._gains(low, high, 1)
        else:
            near, points = self._near(ribbons is None), ribbons.positions() if ribbons else None
            low, high = self._box(near, points, upres, over)
            grid = make_grid(tuple((high - low) * upres), domain.cell / upres, domain.open)
            fields, start = new_table(grid, len(gas.fields)), np.zeros(3, np.int64)
            box = tuple(map(slice, low, high))
            near = dilated(near[box], _SPREAD)
            burning = [row for row in (HEAT, self._rows.fuel) if row]
            rows = np.array(burning if ribbons else range(HEAT, len(fields)), np.int64)
            args = gas.grid, gas.fields, low, upres, near, rows, self._swirls(upres, seconds)
            SlabExecutor(grid).run(refining.resample, grid["count"][0], fields, *args, cost=5)
            if ribbons and points is not None:
                self._splat(ribbons.table, points - low[:, None] * domain.cell, grid, fields)
            elif total := float(fields[SMOKE].sum()):  # The swirls keep the mass only on average.
                held = float(gas.view(SMOKE)[box].sum(where=near)) * upres**3
                shading = shading._replace(density_scale=np.float32(held / total))
            gains = self._gains(low, high, upres)
            low, high = low * upres, high * upres
        result = self._memory.empty("voxels", 3, *(high - low).tolist())
        colors = np.zeros((*(high - low) * bool(self._rows.color), 3), np.float32)
        every = edge_fades(domain, self._model.settings["fade"], upres)
        fades = (fade[first:last] for fade, first, last in zip(every, low, high, strict=True))
        shown = self._rows, start, *fades, gains, shading, self._flames, result, colors
        SlabExecutor(grid).run(grid_voxels.fill, len(result[0]), fields, *shown, cost=1.5)
        _add(over, result, colors, low)
        to_world = domain.voxels_to_world(domain.cell / upres)
        return trimmed(result, low, to_world, colors if self._rows.color else None)

    def _gains(self, low: np.ndarray, high: np.ndarray, upres: int) -> np.ndarray:
        """Return the factors on the fuel that is shown, for the voxels [x, y] of a box of cells."""
        result = np.zeros((high - low)[:2], np.float32)
        if self._rows.fuel and (high > low).all():
            fuel = self._gas.view(self._rows.fuel)[tuple(map(slice, low, high))]
            width = self._model.size / self._gas.domain.cell
            result[:] = weak_flames.gains(fuel, float(self._flames.half_flame), width)
        return result.repeat(upres, axis=0).repeat(upres, axis=1)

    def _near(self, with_smoke: bool) -> np.ndarray:
        """Return the mask of the cells that hold enough to show."""
        gas, shading = self._gas, self._shading
        faint = [shading.min_heat, shading.min_density if with_smoke else np.inf]
        faint += [0.0] * (bool(self._rows.charges) + bool(self._rows.fuel))
        near = np.zeros(gas.domain.shape, bool)
        args = gas.fields, np.array(faint, np.float32), near
        SlabExecutor(gas.grid).run(refining.mark_near, len(near), *args, cost=0.6)
        return near

    def _box(
        self, near: np.ndarray, points: np.ndarray | None, upres: int, over: dict[str, Voxels]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the corners of a box of cells round all that shows. It is never empty."""
        corners = [
            np.add(grid.first, reach) // upres
            for grid in over.values()
            for reach in ((0, grid.values.shape) if grid.values.size else ())
        ]
        if near.any():
            used = [np.flatnonzero(near.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
            corners += [np.array([each[end] for each in used]) for end in (0, -1)]
        if points is not None and points.size:
            corners += [end(points, axis=1) // self._gas.domain.cell for end in (np.min, np.max)]
        cells = np.clip(corners or [np.zeros(3)], 0, near.shape).astype(np.int64)
        low = np.maximum(cells.min(axis=0) - _SPREAD, 0)
        return low, np.minimum(cells.max(axis=0) + _SPREAD + 1, near.shape)

    def _swirls(self, upres: int, seconds: float) -> refining.Swirls:
        model, domain = self._model, self._gas.domain
        settings, time = model.settings, model.swirl_time
        each_lap = max(round(self._lap / (_LIFETIME * time)), 1)
        stretch = self._lap / (each_lap * _LIFETIME * time) or 1.0  # So that whole lives fit a lap.
        lives, phases = np.divmod(seconds / (_LIFETIME * time * stretch) + np.array([0, 0.5]), 1)
        lives = lives % each_lap if self._lap else lives
        patterns = [shift_of(settings["seed"] + int(2 * life) + n) for n, life in enumerate(lives)]
        up = abs(domain.direction(settings["gravity"])).argmax()
        cells = np.array(_FLAME_SWIRLS if self._rows.fuel else _SMOKE_SWIRLS)
        widths, reach = cells.take(np.arange(3) == up, axis=1) * domain.cell
        scales, contrasts = 1 / widths, np.full(len(self._gas.fields), _CONTRAST)
        contrasts[[HEAT, self._rows.fuel]] = 0, _TEARING
        strength = min(settings["swirl"], 1.3) * (upres > 1)
        return refining.Swirls(
            reach=reach * strength,
            contrasts=contrasts * strength,
            speed=_SPEED * model.swirl_size / time,
            wind=domain.direction(settings["wind"]),
            scales=scales,
            offsets=np.array(patterns) + domain.corner * scales,
            ages=(phases - 0.5) * _LIFETIME * time * stretch,
            weights=np.sin(math.pi * phases),  # Their squares add up to 1.
        )

    def _splat(
        self, table: np.ndarray, points: np.ndarray, grid: np.void, fields: np.ndarray
    ) -> None:
        """Add the markers' smoke and colour to the fine table."""
        rows, amounts = [SMOKE], [table[markers.AMOUNT] * np.float32(float(grid["inv_cell"]) ** 3)]
        if color := self._rows.color:
            rows += range(color, color + 4)
            amounts += [*(table[markers.COLOR] * amounts[0]), amounts[0]]
        from .marker_splat import splat  # Only here, since its kernels take a while to load.

        splat(grid, fields, points, np.array(amounts), np.array(rows))


def _add(over: dict[str, Voxels], result: np.ndarray, colors: np.ndarray, low: np.ndarray) -> None:
    """Add fire and white smoke to voxels that start at `low`. Of two fires the hotter shows."""
    for name, own in zip(NAMES, result, strict=True):
        if name not in over or not over[name].values.size:
            continue
        values, first = over[name].values, over[name].first - low
        box = tuple(map(slice, first, first + values.shape))
        if name != "density":
            np.maximum(own[box], values, out=own[box])
            continue
        if colors.size:
            white = (values / np.maximum(own[box] + values, np.float32(1e-30)))[..., None]
            colors[box] += (1 - colors[box]) * white
        own[box] = np.minimum(own[box] + values, MAX_VALUE)
