"""Solves a burning gas, and makes its outputs. docs/methods/gas.md gives the equations."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...base import resources
from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache import grids, vdb
from ...cache.outputs import Outputs
from ...compute.recycling import Recycler
from .. import field_layout
from ..colliders.scene import Colliders
from ..gas.domain import Domain
from ..gas.fluid import Gas, GasParameters
from ..gas.limits import NOT_FINITE, is_adaptive
from ..gas.stored_wind import is_finite
from ..gas.window import smallest
from ..gas_forces.steady_wind import first_wind, with_steady_wind
from ..guides import layout as guide_layout
from ..turbulence import shift_of
from . import fire_finding, joining
from .clouds import Clouds
from .dissolving import dissolve
from .far_colliders import FarColliders
from .look import SOLID_GRID
from .looping.closing import Closing
from .looping.timing import clock, lap_seconds
from .model import FireModel
from .stepper import GasStepper, Shared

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


class FireSolver(GasStepper):
    """What the solvers of explosions and smoke share (see `kind.Solver`). They add the parts."""

    def __init__(self, job: Job, first: Chunk, scalars: int) -> None:
        self._model, whole = FireModel(job.settings), Domain.of(job)
        domain = smallest(whole) if is_adaptive(job) else whole
        first = with_steady_wind(first, whole)
        inputs = domain.localised(first)
        colliders = Colliders(job, inputs, np.zeros(3))
        shared = Shared(job, colliders, FarColliders(first), resources.available_memory())
        wind = domain.direction(first_wind(first))
        super().__init__(shared, Gas(domain, wind, scalars), first)
        self._move_colliders(job.first_frame, 0, 0)
        if wind.any():  # So that the first frame's wind goes round the colliders too.
            self.gas.project()
        # None is parked yet, so that the parts can start clear of them all.
        self._colliders.move(inputs, job.first_frame, 0, 0)
        self._volume = job.settings.get("volume", True) and vdb.module_name() is not None
        self._shown_memory = Recycler()
        self.clouds, self._seconds = Clouds(shared, self), 0.0
        #: Whether its smoke may go on in further windows.
        self._divides = self._adaptive
        self._closing = Closing(job, self.clouds, self._closing_frames()) if job.period else None
        self._add_forces()

    def _add_forces(self) -> None:
        """Add the parts for force fields and a guide. A job without them loads no such code."""
        if field_layout.CHOICES in self._job.static:
            from ..gas_forces.field_forces import FieldForces

            self.parts.append(FieldForces(self.gas, self.parts))
        if guide_layout.SEGMENTS in self._job.static:
            from ..gas_forces.guiding import Guiding

            self.parts.append(Guiding(self.gas, self.parts, self._source_size))

    def _source_size(self) -> float:
        return self._flame_size() or self._job.settings["size"]

    def _closing_frames(self) -> int:
        """Return the frames for which a loop's air follows what it did a period earlier."""
        raise NotImplementedError

    def _shown(self, window: GasStepper, volume: bool) -> tuple[Arrays, dict[str, grids.Voxels]]:
        """Return a window's points, if there are any, and if `volume` its grids."""
        raise NotImplementedError

    def advance(self, frame: int, inputs: Chunk) -> None:
        inputs = with_steady_wind(inputs, self._domain)
        if self._divides:
            self.clouds.regroup(frame, inputs)
        super().advance(frame, inputs)
        for piece in self.clouds.pieces:
            piece.advance(frame, inputs)
        self._seconds = clock(self._job, frame + 1)
        if self._closing:
            self._closing.arrive(frame + 1)

    def _min_step_rate(self) -> float:
        return _MIN_STEP_RATE / self._model.time_scale

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        model, domain, seconds = self._model, self._domain, clock(self._job, frame)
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
        wind = self.clouds.wind()
        if not is_finite(wind.velocity):
            raise ProcAnimError(NOT_FINITE)
        windows, found = self.clouds.windows, []

        def shown() -> Iterator[joining.Grids]:
            """Yield the windows' grids one by one, which bounds the memory."""
            for each in windows:
                own, voxels = self._shown(each, self._volume)
                found.append(own)
                yield self._placed(voxels, each.gas) if self._volume else {}

        voxels = joining.joined(shown(), [each.gas.domain for each in windows])
        points = {name: joining.rows([own[name] for own in found]) for name in found[0]}
        if not self._volume:
            return {**points, "wind": wind}
        size = self._flame_size()
        fires = fire_finding.LaterFires(voxels, self._source_size(), size is not None)
        return {**points, "wind": wind, "volume": grids.Volume(voxels, size, fires)}

    def _flame_size(self) -> float | None:
        """Return the width of the flames in m, if the setting `size` does not give it."""
        return None

    def _placed(self, voxels: joining.Grids, gas: Gas) -> joining.Grids:
        """Return a window's grids in the whole domain, with the optional ones that are wanted."""
        if self._job.settings["volume_velocity"]:
            from .velocity_grid import velocity_grid

            voxels["velocity"] = velocity_grid(gas, voxels.values(), self._job.fps)
        voxels = joining.rebased(voxels, gas.domain)
        if self._job.settings["dissolve"]:
            fade, lap = self._job.settings["fade"], lap_seconds(self._job)
            dissolve(voxels["density"], gas.domain, fade, self._seconds, lap)
        if self._job.settings["solid_view"]:
            from . import solid_view  # Only here, since its kernels take a while to load.

            size, steady = self._source_size(), self._flame_size() is not None
            whole = gas.domain.whole
            voxels[SOLID_GRID] = solid_view.grid(voxels, whole, size, steady, self._shown_memory)
        return voxels

    def state(self) -> Arrays:
        return super().state() | self.clouds.state() | {"fire.seconds": np.array(self._seconds)}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self._seconds = float(state["fire.seconds"])
        self.clouds.restore(state, self._world_inputs)
