"""Keeps track of which smoke is dust, in an explosion that has no particles."""

from __future__ import annotations

import numpy as np

from ...cache.grids import Voxels
from ...physics.fire.deposit import deposit
from ...physics.fire.flame_model import FlameModel
from ...physics.fire.parts import Part, Step, Twins
from ...physics.fire.rows import SMOKE
from ...physics.fire.trimming import boxes_of
from ...physics.gas.fluid import Gas
from ...physics.gas.projection import EXPANSION, IS_GAS
from .dust_grid import MIN_SHARE


class GridDust(Part):
    """Holds the dust's part of the smoke in the gas's last row. It goes after the `GridFire`."""

    def __init__(self, gas: Gas, model: FlameModel) -> None:
        self._gas, self._model, self._row = gas, model, len(gas.fields) - 1

    def twin(self, twins: Twins) -> GridDust:
        return GridDust(twins.gas, self._model)

    def add(self, points: np.ndarray, area: float) -> None:
        """Mark as dust the smoke of `area` m² that was added at each of `points` (3, n)."""
        gas, points = self._gas, np.ascontiguousarray(points, np.float64)
        amounts = np.full((1, points.shape[1]), area / gas.domain.cell**3, np.float32)
        rows = np.array([self._row], np.int64)
        deposit(gas.grid, gas.fields, gas.pressure[IS_GAS], points, amounts, rows, 0.0, 0.0)

    def before_step(self, step: Step) -> None:
        """Fade and dilute the dust, as burning has just done to all of the smoke."""
        fields, expansion = self._gas.fields, self._gas.pressure[EXPANSION]
        used = np.flatnonzero(fields[self._row] != 0)
        left = self._model.smoke_left(step.h) / np.maximum(1 + expansion[used] * step.h, 0.5)
        fields[self._row, used] = np.minimum(fields[self._row, used] * left, fields[SMOKE, used])

    def grids(self) -> dict[str, Voxels]:
        gas, domain = self._gas, self._gas.domain
        shares = np.minimum(gas.view(self._row) / np.maximum(gas.view(SMOKE), np.float32(1e-9)), 1)
        shares *= shares > MIN_SHARE
        boxes = boxes_of(shares, np.zeros(3, int))
        return {"dust": Voxels(shares, (0, 0, 0), domain.voxels_to_world(domain.cell), boxes)}
