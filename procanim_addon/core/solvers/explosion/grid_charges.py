"""Puts the charges' fuel on the grid, in an explosion that has no particles."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...physics.fire.grid_fire import GridFire
from ...physics.fire.model import FireModel
from ...physics.fire.rows import FUEL
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import make_grid
from . import clumps
from .charges import Charge, Footprint
from .firing import Spray
from .grid_dust import GridDust

#: In squares of the fireball's width: some 40,000 puffs make a ring of dust.
_PUFF = 3e-4


class GridCharges:
    """Feeds a `GridFire` (see `firing.Fuel` and `ground_burst.Smoke`)."""

    max_puffs = 1e5

    def __init__(self, gas: Gas, settings: Values, fire: GridFire, dust: GridDust | None) -> None:
        self._fire, self._dust = fire, dust
        self._gas, self._settings, self._model = gas, settings, FireModel(settings)

    def _add(self, footprint: Footprint, amount: np.ndarray | float) -> None:
        mass = footprint.weights * amount * self._model.fuel_mass
        self._gas.fields[FUEL, footprint.offsets] += mass / self._gas.domain.cell**3

    def detonate(
        self, charge: Charge, matrix: np.ndarray, footprint: Footprint, late: float
    ) -> None:
        gas, offsets = self._gas, footprint.offsets
        indices, whole = gas.indices(offsets), gas.domain.whole
        # A cell's key is its offset in the whole domain's grid, whatever the window.
        grid = make_grid(whole.shape, whole.cell, whole.open)
        keys = grid["first"] + (indices.T + gas.domain.first) @ grid["stride"]
        centres = (indices + 0.5) * whole.cell
        burst = clumps.Burst(charge, matrix, self._settings["clumping"])
        velocity, grain = burst.of(centres, keys)
        self._add(footprint, charge.strength * grain / max(grain @ footprint.weights, 1e-30))
        throw = self._model.throw_speed * charge.strength ** (1 / 6)
        for axis, stride in enumerate(gas.grid["stride"]):
            for faces in (offsets, offsets + stride):
                gas.fields[axis, faces] += velocity[axis] * throw / 2

    @property
    def puff(self) -> float:
        """The area in m² that one puff of smoke blacks out."""
        return _PUFF * self._settings["size"] ** 2

    def add_puffs(self, points: np.ndarray, area: float, is_dust: bool) -> None:
        self._fire.add(points, np.ones(points.shape[1]), smoke=area)
        if is_dust and self._dust:
            self._dust.add(points, area)

    def spray(self, spray: Spray, footprint: Footprint, h: float) -> None:
        self._add(footprint, spray.amount)
        if not spray.charge.by_heat:
            footprint.heat_to(self._gas, 1.5 * self._model.ignition_heat)
