"""The explosion's solver. docs/methods/gas.md gives the equations."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache import grids
from ...cache.outputs import Outputs
from ...physics.colliders.scene import Colliders
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import MAX_STEPS, Gas, GasParameters
from ...physics.gas.solids import Voxeliser
from ...physics.turbulence import shift_of
from . import charges_layout as names
from .grid_fire import CARRIED, GridFire
from .output import NOT_FINITE
from .particle_fire import ParticleFire
from .recipe import Recipe, has_particles, with_charges
from .sources import Sources

#: At a swirl of 1, in m/s in a fireball 3 m wide and for each cell's side in its metres.
_SWIRL = 3.0
#: Confinement acts on gas at least this many kelvin warm, and leaves the air round it calm.
_SWIRL_HEAT = 40.0
#: The noise at the front of that fireball: in m/s², m and s.
_STIR, _STIR_SIZE, _STIR_TIME = 32.0, 0.27, 0.15
#: Cells in that fireball that are wider than this, in m, need more swirl to rise as fast.
_COARSE = 0.2
#: Steps a second at the least, in a fireball 3 m wide, since burning and cooling take turns.
_BASE_RATE = 20


class Solver:
    """Holds the gas and its fire, and advances them a frame at a time (see `kinds.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, self._recipe, self._domain = job, Recipe(job.settings), Domain.of(job)
        kinds, self._inputs = with_charges(first, self._domain)
        wind = self._domain.direction(job.settings["wind"])
        self.gas = Gas(self._domain, wind, scalars=0 if has_particles(job) else CARRIED)
        self._colliders = Colliders(job, self._inputs, np.zeros(3))
        self._voxeliser = Voxeliser(self._domain, self._colliders)
        self._place_colliders(job.first_frame, 0, 0)
        if wind.any():  # So that the first frame's wind goes round the colliders too.
            self.gas.project()
        self._sources = Sources(kinds, self._inputs, self.gas)
        self.fire: ParticleFire | GridFire = (
            ParticleFire(self.gas, self._colliders, self._sources.charges, kinds, self._inputs)
            if has_particles(job)
            else GridFire(self.gas, job.settings)
        )
        self._volume = job.settings["volume"] and grids.openvdb_name() is not None
        #: Of the last frame: its steps, and the greatest component of the gas's velocity in them.
        self.steps, self.peak_speed = 0, 0.0

    def advance(self, frame: int, inputs: Chunk) -> None:
        if inputs.index != self._inputs.index:
            self._inputs = with_charges(inputs, self._domain)[1]
        self.fire.begin_frame(frame - self._job.first_frame)
        done, self.steps, self.peak_speed = 0.0, 0, 0.0
        while done < 1:
            left = self._steps_left(frame, done)
            start, done = done, done + (1 - done) / left if left > 1 else 1.0
            self._step(frame, start, done)
            self.steps, self.peak_speed = self.steps + 1, max(self.peak_speed, self.gas.max_speed)

    def _steps_left(self, frame: int, done: float) -> int:
        settings, seconds = self._job.settings, (1 - done) / self._job.fps
        expected = self._sources.plan(self._inputs, frame + done, frame + 1)
        if settings["substeps"]:
            return settings["substeps"] - self.steps
        wanted = max(
            self.gas.cfl_steps(seconds, settings["cfl"], expected),
            math.ceil(seconds * _BASE_RATE / self._recipe.time),
            self._colliders.steps_wanted(self._inputs, frame) - self.steps,
        )
        return min(wanted, MAX_STEPS - self.steps)

    def _step(self, frame: int, start: float, end: float) -> None:
        h, inputs = (end - start) / self._job.fps, self._inputs
        now = inputs.settings_at(frame + (start + end) / 2)
        self._place_colliders(frame, start, end)
        self._sources.feed(self.fire, inputs, frame + start, frame + end)
        self.fire.burn(h, self._domain.direction(now["gravity"]))
        self.gas.step(h, self._air(now, frame + (start + end) / 2))
        self._sources.after_step()
        self.fire.move(*(inputs.at(names.MATRICES, frame + share) for share in (start, end)))

    def _place_colliders(self, frame: int, start: float, end: float) -> None:
        if not len(self._colliders):
            return
        self._colliders.move(self._inputs, frame, start, end)
        self.gas.set_solids(self._voxeliser.solids(), (end - start) / self._job.fps)

    def _air(self, now: Values, frame: float) -> GasParameters:
        recipe, domain = self._recipe, self._domain
        seconds = (frame - self._job.first_frame) / self._job.fps
        # A coarse preview cannot hold the small swirls that mix in cold air and brake the rise.
        coarseness = min(max(domain.cell / (_COARSE * recipe.length), 1), 2)
        return GasParameters(
            wind=domain.direction(now["wind"]),
            buoyancy=-now["buoyancy"] * domain.direction(now["gravity"]),
            confinement=now["swirl"] * _SWIRL * coarseness * domain.cell / recipe.time,
            confinement_heat=_SWIRL_HEAT,
            noise=now["swirl"] * _STIR,
            noise_size=max(_STIR_SIZE * recipe.length, 2 * domain.cell),
            noise_time=seconds / (_STIR_TIME * recipe.time),
            noise_offset=shift_of(now["seed"]),
            ambient=now["ambient_temperature"],
            max_temperature=now["max_temperature"],
            cooling=now["cooling"] / recipe.time,
            cooling_exponent=now["cooling_exponent"],
            diffusion=recipe.diffusion,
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
