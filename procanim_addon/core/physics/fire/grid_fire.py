"""Fire without particles: smoke, fuel and colour are scalar fields that the gas advects."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...base.job import Arrays, Chunk
from ...base.settings import Values
from ...cache.grids import Voxels
from ...compute.jit import aligned
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ..gas.domain import Domain
from ..gas.fluid import Gas
from ..gas.layout import HEAT
from ..gas.occupancy import BLOCK
from ..gas.projection import IS_GAS
from ..gas.slab_executor import SlabExecutor
from ..gas.window import corners
from ..turbulence import shift_of
from . import burning, grid_voxels
from .deposit import deposit, sample_noise
from .feeders import Feeders, share_of
from .flame_model import FlameModel, dilution
from .grid_volume import GridVolume
from .looping.timing import Turn, clock, repeating
from .markers import Markers
from .mass import Masses
from .matter import Contents
from .model import AIR_DENSITY, AIR_HEAT_CAPACITY, FireModel
from .parts import Part, Step, Twins
from .rows import SMOKE, rows_of
from .shading import shading_of

#: K above the ambient air: the coldest and the hottest that a source's heat makes the gas.
_MIN_HEAT, _MAX_HEAT = -150.0, 800.0
#: Smoke under this share of the least that is shown is flushed to zero.
_FLUSHED = 0.02
#: kg/m³. Less fuel makes no flame that shows.
_FAINT_FUEL = 1e-4
#: Markers are born this far from the points of a source, in cells or in its widths.
_BLUR = 0.1
#: No fire burns faster than one of this share of the largest source's width.
_MIN_SIZE = 1e-3
#: Patches after which the flicker repeats, so that far from the origin floats still resolve it.
_WRAP = 4096
_WHITE = np.ones(3)


class GridFire(Part):
    """Holds a gas's smoke, fuel and colour, and burns the fuel. It goes after what feeds it."""

    def __init__(
        self, gas: Gas, settings: Values, contents: Contents, size: float = 1.0, lap: float = 0.0
    ) -> None:
        """`size` is the width of the largest source, in m. A loop repeats after `lap` seconds."""
        self._gas, self._settings, self._rows = gas, settings, rows_of(contents)
        self._blast, cell = FireModel(settings), gas.domain.cell
        self.model = FlameModel(settings, size, cell, dilution(size, cell))
        self._contents, self._executor = contents, SlabExecutor(gas.grid)
        self._seconds, self._lap, self._memory = 0.0, lap, Recycler()
        self._markers = None
        if rate := settings.get("markers"):
            blur = _BLUR * min(size, gas.domain.cell)
            self._markers = Markers(gas, rate, settings["seed"], blur)
        self._shading = shading_of(self.model, 1, 0)
        if contents.charges:
            #: Their fuel dies away at this rate, so that it lasts about as long as particles do.
            self._rate = 1.6 / self._blast.burn_time
            self._shading = shading_of(self._blast, 1, self._rate / self._blast.full_burn_rate)
        self._masses = Masses(gas.grid, len(self.faint()))

    def faint(self) -> dict[int, float]:
        rows = self._rows
        fuels = {row: _FAINT_FUEL for row in (rows.charges, rows.fuel, rows.unlit) if row}
        return {SMOKE: float(self._shading.min_density), **fuels}

    def carriers(self) -> tuple[np.ndarray, np.ndarray] | None:
        if not self._markers:
            return None
        positions = np.ascontiguousarray(self._markers.positions())
        return positions, np.ones(positions.shape[1], bool)

    def window_moved(self, old: Domain) -> None:
        self._executor = SlabExecutor(self._gas.grid)
        self._masses = Masses(self._gas.grid, len(self.faint()))

    def twin(self, twins: Twins) -> GridFire:
        twin = GridFire(twins.gas, self._settings, self._contents, self.model.size, self._lap)
        twin._seconds, twin._memory = self._seconds, self._memory
        return twin

    def feeders(self, inputs: Chunk, frame: float, until: float) -> Feeders:
        return Feeders.none()

    def allot(self, own: np.ndarray, others: np.ndarray, is_shared: bool) -> None:
        if self._markers:
            self._markers.share = share_of(own, others) if len(own) and len(others) else 1.0

    def hand_over(self, other: Part, region: np.ndarray) -> None:
        if self._markers and isinstance(other, GridFire) and other._markers:
            self._markers.hand_over(other._markers, region)

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        if not self._markers or not self._markers.table.size:
            return np.zeros((0, 3))
        points = self._markers.positions()
        return corners(self._gas.domain, points.min(axis=1), points.max(axis=1))

    def add(
        self,
        points: np.ndarray,
        shares: np.ndarray,
        smoke: float = 0.0,
        fuel: float = 0.0,
        heat: float = 0.0,
        color: np.ndarray = _WHITE,
        size: float | None = None,
        is_lit: bool = True,
    ) -> None:
        """Add smoke in m², fuel in kg and heat in K·m³, in `shares` (n,) at `points` (3, n).

        The points are in the domain's space. `color` is (3,) or (3, n), and also tints the soot.
        The fuel burns at the pace of a source that is `size` metres wide.
        """
        gas, rows = self._gas, self._rows
        if not np.any(shares):
            return
        even = shares / gas.domain.cell**3
        is_lit = is_lit or not rows.unlit
        model = self._model_of(size) if size and fuel and is_lit and rows.pace else self.model
        uneven = even * self._flicker(points, shares, model)
        amounts = {SMOKE: even * smoke, HEAT: uneven * heat}
        dyed = amounts[SMOKE]
        if rows.fuel:
            amounts[rows.fuel if is_lit else rows.unlit] = uneven * fuel
            dyed = dyed + uneven * fuel * model.soot
        for row, excess in enumerate(self._paces(model) if rows.pace else (), rows.pace):
            amounts[row] = uneven * (fuel * excess)
        for row, part in enumerate([*color, 1] if rows.color else (), rows.color):
            amounts[row] = dyed * part
        if self._markers:
            self._markers.add(
                points, (dyed if is_lit else even * smoke) * gas.domain.cell**3, color
            )
        deposit(
            gas.grid,
            gas.fields,
            gas.pressure[IS_GAS],
            np.ascontiguousarray(points, np.float64),
            np.array(list(amounts.values()), np.float32),
            np.array(list(amounts), np.int64),
            _MIN_HEAT,
            _MAX_HEAT,
        )

    def _model_of(self, size: float) -> FlameModel:
        largest = self.model.size
        return replace(self.model, size=min(max(size, _MIN_SIZE * largest), largest))

    def _paces(self, model: FlameModel) -> tuple[float, float]:
        """Return the values of `Rows.pace` for each kg/m³ of fuel that burns by another model."""
        return max(
            model.burn_rate / self.model.burn_rate - 1, 0.0
        ), self.model.time / model.time - 1

    def _flicker(self, points: np.ndarray, shares: np.ndarray, model: FlameModel) -> np.ndarray:
        """Return factors that vary as moving noise does, and leave the sum of `shares` as it is."""
        domain, count = self._gas.domain, len(shares)
        world = domain.to_world[:3, :3] @ points + domain.to_world[:3, 3:]
        places = world / model.patch_size
        places -= np.floor(places / _WRAP) * _WRAP  # NumPy's % takes ten times as long.
        places += shift_of(self._settings["seed"])[:, None]

        def noise(seconds: float) -> np.ndarray:
            table = aligned(3, padded(count))
            table[:, :count] = places
            sample_noise(table, seconds / model.patch_time)
            return table[0, :count].astype(float)

        factors = np.exp(model.flicker * repeating(noise, self._seconds, self._lap))
        return factors * (shares.sum() / (factors * shares).sum())

    def remove(self, points: np.ndarray, share: np.ndarray | float) -> None:
        """Take a share of the heat, smoke and fuel from the cells that hold `points` (3, n)."""
        gas = self._gas
        cells = np.floor(points / gas.domain.cell).astype(np.int64)
        inside = ((cells >= 0) & (cells < np.array(gas.domain.shape)[:, None])).all(axis=0)
        left = 1 - np.broadcast_to(share, inside.shape)[inside]
        gas.fields[HEAT:, gas.offsets(cells[:, inside])] *= left.astype(np.float32)
        if self._markers:
            self._markers.remove(cells[:, inside], left)

    def before_step(self, step: Step) -> None:
        gas = self._gas
        if self._rows.unlit:
            self._executor.run(burning.ignite, gas.domain.shape[0], gas.fields, self._rows)
        args = gas.fields, gas.pressure, self._rows, self._combustion(step.h)
        results = self._masses.sums, self._masses.expanding
        self._executor.run_blocks(burning.burn, BLOCK, *args, *results, cost=0.7)

    def _combustion(self, h: float) -> burning.Combustion:
        settings, model = self._settings, self.model
        max_pace, max_tempo = self._paces(self._model_of(0))
        result = burning.Combustion(
            h,
            smoke_share=model.smoke_left(h),
            min_smoke=_FLUSHED * float(self._shading.min_density),
            expands="gas_yield" in settings,
            burnt=model.burn_rate * h,
            rich_share=-math.expm1(-h / model.rich_time),
            swelling=model.expansion * h,
            soot=model.soot,
            flame_heat=model.gas_heat,
            heating=model.heating,
            max_pace=max_pace,
            max_tempo=max_tempo,
        )
        if not self._rows.charges:
            return result
        return result._replace(
            burnt_share=-math.expm1(-h * self._rate),
            ignition_heat=float(self._blast.ignition_heat),
            heat_yield=settings["heat_yield"] * 1e6 / (AIR_DENSITY * AIR_HEAT_CAPACITY),
            gas_yield=float(settings["gas_yield"]),
            soot_yield=float(self._blast.extinction),
        )

    def after_step(self, step: Step) -> None:
        """Restore the mass that advection changed, but for what left by the open sides."""
        gas, faint = self._gas, np.array(list(self.faint().values()))
        self._seconds = clock(step.inputs.job, step.end)
        if self._markers:
            self._markers.advance(step.h, self.model.smoke_left(step.h))
        tables = gas.fields, gas.pressure, self._rows
        self._masses.restore(*tables, gas.active_box, faint, step.h, gas.max_speed)

    def grids(self, over: dict[str, Voxels] | None = None) -> dict[str, Voxels]:
        """Return the volume, with the grids `over` added. Those have the settings' `upres`."""
        model, rows = self.model, self._rows
        ignition = self._blast.ignition_heat if rows.charges else 0
        heats = model.edge_heat, model.core_heat
        shown = ignition, *model.half_fuels, *heats
        flames = grid_voxels.Flames(*np.array(shown, np.float32))
        volume = GridVolume(self._gas, rows, model, self._shading, flames, self._memory, self._lap)
        upres = 1 if rows.charges else self._settings["upres"]
        return volume.grids(upres, self._seconds, self._markers, over or {})

    def recorded(self, turn: Turn | None) -> Arrays:
        return {"markers": self._markers.some(turn.share)} if turn and self._markers else {}

    def follow(self, pasts: list[Arrays], turn: Turn | None) -> None:
        if turn and self._markers:
            kept = self._markers.some(1 - turn.share)
            self._markers.table = np.hstack([kept, *(past["markers"] for past in pasts)])

    def state(self) -> Arrays:
        markers = self._markers.state() if self._markers else {}
        return {"grid_fire.seconds": np.array([self._seconds]), **markers}

    def restore(self, state: Arrays) -> None:
        self._seconds = float(state["grid_fire.seconds"][0])
        if self._markers:
            self._markers.restore(state)
