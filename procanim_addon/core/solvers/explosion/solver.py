"""The explosion's solver: a burning gas with charges. docs/methods/gas.md gives the equations."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...cache.grids import Voxels, Wind
from ...cache.outputs import Outputs
from ...physics.fire.grid_fire import GridFire
from ...physics.fire.looping.timing import lap_seconds
from ...physics.fire.solver import FireSolver
from ...physics.fire.sources import sizes
from ...physics.fire.stepper import GasStepper
from ...physics.gas_forces.steady_wind import with_steady_wind
from .. import gas_sources
from . import charge_inputs, columns, laps
from .charges import Charge
from .charges_layout import MATRICES, VALUES
from .dust_grid import dust_shares
from .firing import Firing
from .grid_charges import GridCharges
from .grid_dust import GridDust
from .ground_burst import GroundBurst
from .limits import has_grid_dust, has_particles, scalars
from .particle_fire import ParticleFire
from .shocks import Detonations


class Solver(FireSolver):
    """Sets off the charges, and burns their fuel on particles or on the grid."""

    def __init__(self, job: Job, first: Chunk) -> None:
        contents = sizes.contents(job, charges=not has_particles(job))
        super().__init__(job, first, scalars(job))
        #: It holds what the sources give, and the charges' fuel if there are no particles.
        self.grid_fire = None
        if scalars(job):
            size, lap = sizes.largest(job), lap_seconds(job)
            self.grid_fire = GridFire(self.gas, job.settings, contents, size, lap)
        kinds, inputs = charge_inputs.charge_kinds(job), self._inputs
        matrices, values = inputs.arrays[MATRICES][0], inputs.arrays[VALUES][0]
        charges = [Charge(job, i, kinds[i], values[i], matrices[i]) for i in range(len(kinds))]
        self.fire: ParticleFire | GridFire
        fuel: ParticleFire | GridCharges
        self._dust = None
        if self.grid_fire and contents.charges:
            self._dust = GridDust(self.gas, self.grid_fire.model) if has_grid_dust(job) else None
            self.fire = self.grid_fire
            fuel = GridCharges(self.gas, job.settings, self.grid_fire, self._dust)
        else:
            self.fire = fuel = ParticleFire(
                self.gas, self._colliders, charges, kinds, inputs, self.clouds.everywhere
            )
        firing = Firing(charges, job, self.gas, fuel, self.clouds.gases)
        self.detonations = Detonations(job, self.gas, firing)
        self.parts += [firing, self.detonations]
        if job.settings["dust"] or job.settings["debris"]:
            self.parts.append(GroundBurst(job, self.gas, self._colliders, self.detonations, fuel))
        if self.fire is not self.grid_fire:
            self.parts.append(self.fire)
        if self.grid_fire:
            others = [] if self.fire is self.grid_fire else [self.fire]
            self.parts += gas_sources.parts(job, self.gas, self.grid_fire, *others)
            self.parts.append(self.grid_fire)
        if self._dust:
            self.parts.append(self._dust)

    def _closing_frames(self) -> int:
        return laps.closing_frames(self._job)

    def advance(self, frame: int, inputs: Chunk) -> None:
        if self._job.period:
            for charge in self.detonations.charges:
                charge.time = laps.time_of(self._job, charge, frame)
            if self._job.wrapped(frame) == self._job.frame_start:
                self.keep_up(with_steady_wind(inputs, self._domain))
                for part in self.parts:
                    part.begin_lap(self._inputs, frame)
        super().advance(frame, inputs)

    def outputs(self) -> Outputs:
        found = super().outputs()
        wind = found["wind"]
        assert isinstance(wind, Wind)
        return {**found, "wind": replace(wind, shocks=self.detonations.shocks())}

    def _localised(self, inputs: Chunk) -> Chunk:
        return charge_inputs.localised(inputs, self._domain)

    def _shown(self, window: GasStepper, volume: bool) -> tuple[Arrays, dict[str, Voxels]]:
        fire = window.own(self.fire)
        if isinstance(fire, GridFire):
            grids = fire.grids() if volume else {}
            if volume and self._dust:
                grids |= window.own(self._dust).grids()
            return {"points": np.zeros(0, columns.ROW)}, grids
        assert isinstance(fire, ParticleFire)
        points, grids = fire.outputs(volume)
        if volume and self.grid_fire:
            grids = window.own(self.grid_fire).grids(over=grids)
        if volume and self._job.settings["dust"]:
            grids["dust"] = dust_shares(fire.particles.active, window.gas.domain, fire.soot_area)
        return {"points": points}, grids
