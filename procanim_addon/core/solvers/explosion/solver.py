"""The explosion's solver. docs/methods/gas.md gives the equations."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache import grids, vdb
from ...cache.outputs import Outputs
from ...physics.colliders.scene import Colliders
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import MAX_STEPS, Gas, GasParameters
from ...physics.gas.solids import Voxeliser
from ...physics.turbulence import shift_of
from . import charge_inputs
from .charges_layout import MATRICES
from .grid_fire import SCALARS, GridFire
from .model import FireModel, has_particles
from .output import NOT_FINITE
from .particle_fire import ParticleFire
from .sources import Fire, Sources

#: Vorticity confinement at a swirl of 1, in a fireball 3 m wide: m/s for each metre of cell size.
_CONFINEMENT = 3.0
#: Confinement acts on gas at least this many kelvin warm, and leaves the air round it calm.
_CONFINEMENT_HEAT = 40.0
#: The noise at the front of that fireball: in m/s², m and s.
_NOISE, _NOISE_SIZE, _NOISE_TIME = 32.0, 0.27, 0.15
#: Cells in that fireball that are wider than this, in m, need more swirl to rise as fast.
_COARSE = 0.2
#: The fewest steps a second in a fireball 3 m wide, since burning and cooling take turns.
_MIN_STEP_RATE = 20


class Solver:
    """Holds the gas and its fire, and advances them a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, self._model, self._domain = job, FireModel(job.settings), Domain.of(job)
        kinds = charge_inputs.charge_kinds(job)
        self._inputs = charge_inputs.localised(first, self._domain)
        wind = self._domain.direction(job.settings["wind"])
        self.gas = Gas(self._domain, wind, scalars=0 if has_particles(job) else SCALARS)
        self._colliders = Colliders(job, self._inputs, np.zeros(3))
        self._voxeliser = Voxeliser(self._domain, self._colliders)
        self._move_colliders(job.first_frame, 0, 0)
        if wind.any():  # So that the first frame's wind goes round the colliders too.
            self.gas.project()
        self._sources = Sources(kinds, self._inputs, self.gas)
        self.fire: Fire = (
            ParticleFire(self.gas, self._colliders, self._sources.charges, kinds, self._inputs)
            if has_particles(job)
            else GridFire(self.gas, job.settings)
        )
        self._volume = job.settings["volume"] and vdb.module_name() is not None
        #: Of the last frame: its steps, and the greatest component of the gas's velocity in them.
        self.steps, self.peak_speed = 0, 0.0

    def advance(self, frame: int, inputs: Chunk) -> None:
        if inputs.index != self._inputs.index:
            self._inputs = charge_inputs.localised(inputs, self._domain)
        self.fire.begin_frame(frame - self._job.first_frame)
        done, self.steps, self.peak_speed = 0.0, 0, 0.0
        while done < 1:
            left = self._steps_left(frame, done)
            start, done = done, done + (1 - done) / left if left > 1 else 1.0
            self._step(frame, start, done)
            self.steps, self.peak_speed = self.steps + 1, max(self.peak_speed, self.gas.max_speed)

    def _steps_left(self, frame: int, done: float) -> int:
        """Return how many steps the rest of the frame needs, judged again before each one."""
        settings, seconds = self._job.settings, (1 - done) / self._job.fps
        expected = self._sources.schedule(self._inputs, frame + done, frame + 1)
        if settings["substeps"]:
            return settings["substeps"] - self.steps
        wanted = max(
            self.gas.cfl_steps(seconds, settings["cfl"], expected),
            math.ceil(seconds * _MIN_STEP_RATE / self._model.time_scale),
            self._colliders.steps_wanted(self._inputs, frame) - self.steps,
        )
        return min(wanted, MAX_STEPS - self.steps)

    def _step(self, frame: int, start: float, end: float) -> None:
        """Advance from one fraction of the way through the frame to another."""
        h, inputs = (end - start) / self._job.fps, self._inputs
        settings = inputs.settings_at(frame + (start + end) / 2)
        self._move_colliders(frame, start, end)
        self._sources.emit(self.fire, inputs, frame + start, frame + end)
        self.fire.burn(h, self._domain.direction(settings["gravity"]))
        self.gas.step(h, self._gas_parameters(settings, frame + (start + end) / 2))
        self._sources.clear_expansion()
        self.fire.move(*(inputs.at(MATRICES, frame + share) for share in (start, end)))

    def _move_colliders(self, frame: int, start: float, end: float) -> None:
        if not len(self._colliders):
            return
        self._colliders.move(self._inputs, frame, start, end)
        self.gas.set_solids(self._voxeliser.solids(), (end - start) / self._job.fps)

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        model, domain = self._model, self._domain
        seconds = (frame - self._job.first_frame) / self._job.fps
        # A coarse preview cannot hold the small swirls that mix in cold air and brake the rise.
        coarseness = min(max(domain.cell / (_COARSE * model.length_scale), 1), 2)
        confinement = settings["swirl"] * _CONFINEMENT * coarseness
        return GasParameters(
            wind=domain.direction(settings["wind"]),
            buoyancy=-settings["buoyancy"] * domain.direction(settings["gravity"]),
            confinement=confinement * domain.cell / model.time_scale,
            confinement_heat=_CONFINEMENT_HEAT,
            noise=settings["swirl"] * _NOISE,
            noise_size=max(_NOISE_SIZE * model.length_scale, 2 * domain.cell),
            noise_time=seconds / (_NOISE_TIME * model.time_scale),
            noise_offset=shift_of(settings["seed"]),
            ambient=settings["ambient_temperature"],
            max_temperature=settings["max_temperature"],
            cooling=settings["cooling"] / model.time_scale,
            cooling_exponent=settings["cooling_exponent"],
            diffusion=model.diffusion,
        )

    def outputs(self) -> Outputs:
        wind = self.gas.wind()
        if not np.isfinite(wind.velocity).all():
            raise ProcAnimError(NOT_FINITE)
        points, voxels = self.fire.outputs(self._volume)
        if not self._volume:
            return {"points": points, "wind": wind}
        if self._job.settings["volume_velocity"]:
            voxels["velocity"] = self.gas.velocity_voxels(list(voxels.values()))
        return {"points": points, "wind": wind, "volume": grids.Volume(voxels)}

    def state(self) -> Arrays:
        return self.gas.state() | self._sources.state() | self.fire.state()

    def restore(self, state: Arrays) -> None:
        for part in (self.gas, self._sources, self.fire):
            part.restore(state)
