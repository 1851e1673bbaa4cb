"""The solver of smoke and fire: a burning gas with sources. See docs/methods/plumes.md."""

from __future__ import annotations

from dataclasses import replace

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache.grids import Voxels
from ...physics.fire.grid_fire import GridFire
from ...physics.fire.looping.timing import clock, lap_seconds
from ...physics.fire.solver import FireSolver
from ...physics.fire.sources import sizes
from ...physics.fire.stepper import GasStepper
from ...physics.gas.fluid import GasParameters
from .. import gas_sources
from . import limits, plume


class Solver(FireSolver):
    """Burns on the grid what the sources give."""

    def __init__(self, job: Job, first: Chunk) -> None:
        contents = sizes.contents(job, paced=not job.settings["size"])
        super().__init__(job, first, contents.scalars)
        size = job.settings["size"] or sizes.largest(job)
        self.fire = GridFire(self.gas, job.settings, contents, size, lap_seconds(job))
        self.parts += [*gas_sources.parts(job, self.gas, self.fire), self.fire]
        fastest = sizes.smallest_fire(job) if contents.paces else size
        self._step_rate = plume.min_step_rate(replace(self.fire.model, size=fastest))

    def _min_step_rate(self) -> float:
        return self._step_rate

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        seconds = clock(self._job, frame)
        return plume.gas_parameters(self.fire.model, self.gas.domain, settings, seconds)

    def _closing_frames(self) -> int:
        return limits.closing_frames(self._job)

    def _flame_size(self) -> float:
        return self.fire.model.size

    def _shown(self, window: GasStepper, volume: bool) -> tuple[Arrays, dict[str, Voxels]]:
        return {}, window.own(self.fire).grids() if volume else {}
