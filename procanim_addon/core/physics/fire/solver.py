"""Steps a burning gas and the parts that act on it. docs/methods/gas.md gives the equations."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache import grids, vdb
from ...cache.outputs import Outputs
from ..colliders.scene import Colliders
from ..gas.domain import Domain
from ..gas.fluid import MAX_STEPS, Gas, GasParameters
from ..gas.limits import NOT_FINITE
from ..gas.solids import Voxeliser
from ..turbulence import shift_of
from .model import FireModel
from .parts import Part, Step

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


class FireSolver:
    """What the solvers of explosions and smoke share (see `kind.Solver`). They add the parts."""

    def __init__(self, job: Job, first: Chunk, scalars: int) -> None:
        self._job, self._model, self._domain = job, FireModel(job.settings), Domain.of(job)
        self._inputs = self._localised(first)
        wind = self._domain.direction(job.settings["wind"])
        self.gas = Gas(self._domain, wind, scalars)
        self._colliders = Colliders(job, self._inputs, np.zeros(3))
        self._voxeliser = Voxeliser(self._domain, self._colliders)
        self._move_colliders(job.first_frame, 0, 0)
        if wind.any():  # So that the first frame's wind goes round the colliders too.
            self.gas.project()
        self.parts: list[Part] = []
        self._volume = job.settings.get("volume", True) and vdb.module_name() is not None
        #: Of the last frame: its steps, and the greatest component of the gas's velocity in them.
        self.steps, self.peak_speed = 0, 0.0

    def _localised(self, inputs: Chunk) -> Chunk:
        """Return a chunk with its matrices in the domain's space."""
        return self._domain.localised(inputs)

    def _shown(self, volume: bool) -> tuple[Arrays, dict[str, grids.Voxels]]:
        """Return the present frame's points, if there are any, and if `volume` its grids."""
        raise NotImplementedError

    def advance(self, frame: int, inputs: Chunk) -> None:
        if inputs.index != self._inputs.index:
            self._inputs = self._localised(inputs)
        for part in self.parts:
            part.begin_frame(frame - self._job.first_frame)
        done, self.steps, self.peak_speed = 0.0, 0, 0.0
        while done < 1:
            left = self._steps_left(frame, done)
            start, done = done, done + (1 - done) / left if left > 1 else 1.0
            self._step(frame, start, done)
            self.steps, self.peak_speed = self.steps + 1, max(self.peak_speed, self.gas.max_speed)

    def _steps_left(self, frame: int, done: float) -> int:
        """Return how many steps the rest of the frame needs, judged again before each one."""
        settings, seconds = self._job.settings, (1 - done) / self._job.fps
        expected = max(
            part.expected_speed(self._inputs, frame + done, frame + 1) for part in self.parts
        )
        if settings["substeps"]:
            return settings["substeps"] - self.steps
        wanted = max(
            self.gas.cfl_steps(seconds, settings["cfl"], expected),
            math.ceil(seconds * self._min_step_rate()),
            self._colliders.steps_wanted(self._inputs, frame) - self.steps,
        )
        return min(wanted, MAX_STEPS - self.steps)

    def _min_step_rate(self) -> float:
        """Return the fewest steps a second."""
        return _MIN_STEP_RATE / self._model.time_scale

    def _step(self, frame: int, start: float, end: float) -> None:
        """Advance from one fraction of the way through the frame to another."""
        h, inputs = (end - start) / self._job.fps, self._inputs
        settings = inputs.settings_at(frame + (start + end) / 2)
        self._move_colliders(frame, start, end)
        step = Step(inputs, settings, frame + start, frame + end, h)
        for part in self.parts:
            part.before_step(step)
        self.gas.step(h, self._gas_parameters(settings, frame + (start + end) / 2))
        for part in self.parts:
            part.after_step(step)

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
        points, voxels = self._shown(self._volume)
        if not self._volume:
            return {**points, "wind": wind}
        if self._job.settings["volume_velocity"]:
            voxels["velocity"] = self.gas.velocity_voxels(list(voxels.values()))
        return {**points, "wind": wind, "volume": grids.Volume(voxels)}

    def state(self) -> Arrays:
        own = [self.gas.state(), *(part.state() for part in self.parts)]
        return {name: array for each in own for name, array in each.items()}

    def restore(self, state: Arrays) -> None:
        self.gas.restore(state)
        for part in self.parts:
            part.restore(state)
