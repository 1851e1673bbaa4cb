"""The solver of smoke and fire: a burning gas with sources. See docs/methods/gas.md."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...cache.grids import Voxels
from ...cache.point_columns import PARTICLE
from ...physics.fire.grid_fire import SCALARS, GridFire
from ...physics.fire.solver import FireSolver


class Solver(FireSolver):
    """Burns on the grid what the sources give."""

    def __init__(self, job: Job, first: Chunk) -> None:
        super().__init__(job, first, SCALARS)
        self.fire = GridFire(self.gas, job.settings)
        self.parts.append(self.fire)

    def _shown(self, volume: bool) -> tuple[Arrays, dict[str, Voxels]]:
        return {"points": np.zeros(0, list(PARTICLE))}, self.fire.grids() if volume else {}
