"""The snow's solver. docs/methods/gas.md describes the model."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...base import resources
from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache.grids import Wind
from ...cache.outputs import Outputs
from ...compute import randomness
from ...compute.blocks import Blocks
from ...compute.vectors import Record
from ...physics import field_layout
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas, GasParameters
from ...physics.gas.solids import Voxeliser
from ...physics.gas_forces.steady_wind import first_wind, with_steady_wind
from ...physics.integrators import steps_per_frame
from ...physics.particle_buffer import ParticleBuffer
from . import columns, deposition, limits, output
from .advection import advect, finish_step, snow_height_bounds
from .avalanche import avalanche
from .births import Births
from .creep import creep
from .flakes import LAYOUT, total_volume
from .ground import Ground
from .heightfield import find_neighbours
from .layout import EJECTION_DECAY, GONE, LANDED, POSITION, STATUS, STEP
from .remapping import ColliderMotion, collider_motion, remap
from .saltation import Saltation

#: The minimum steps a second.
_BASE_RATE = 24
#: Seconds that the largest eddies last.
_EDDY_LIFETIME = 2.0
_EDDY_STREAM = 64
_FLAKES_PER_BLOCK = 8192
_ORIGIN = np.zeros(3)


class Solver:
    """Holds the air, the flakes and the settled snow (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job = job
        domain = self._domain = Domain.of(job)
        first = domain.localised(with_steady_wind(first, domain))
        settings: Values = job.settings | {"wind": first_wind(first)}
        self._colliders, self._blocks = Colliders(job, first, _ORIGIN), Blocks(sphere_rows.ROWS)
        self._colliders.move(first, job.first_frame, 0, 0)
        ground = self._ground = Ground(domain, settings["detail"], self._colliders)
        if not len(ground.cells):
            raise ProcAnimError(
                "its domain is wholly inside a collider, so snow has nowhere to fall. Make that "
                "collider a container, or leave it out of the snow's colliders."
            )
        room = resources.available_memory() // limits.FLAKE_MEMORY
        self._flakes, self._births = ParticleBuffer(LAYOUT, max_count=1.15 * room), Births(domain)
        self._gas = Gas(domain, domain.direction(settings["wind"]))
        self._fields = None
        if field_layout.CHOICES in job.static:
            from ...physics.gas_forces.field_forces import FieldForces  # Only if it is needed.

            self._fields = FieldForces(self._gas, None)
        self._voxeliser = Voxeliser(domain, self._colliders)
        self._saltation = Saltation(ground, self._gas)
        #: The wind output of air at rest, which is worked out once.
        self._calm: Wind | None = None
        #: How far the wind has advected the eddies. Its random start gives each seed its own.
        start = randomness.uniforms(settings["seed"], np.zeros(1, np.uint32), _EDDY_STREAM, 3)
        self._eddy_offset = start[:, 0].astype(float) * 20 * settings["turbulence_size"]
        #: The tangent of the angle of repose, as of the last avalanche.
        self._max_slope = math.tan(settings["repose"])

        ground.depth[ground.cells["sheltered"] == 0] = settings["start_depth"]
        #: Cubic metres of snow that have come into the domain, and that have left it.
        self._entered, self._gone = float(ground.volume()), 0.0
        self._avalanche(settings)
        if settings["start_full"]:
            self._births.fill_air(settings, ground, self._flakes)
            self._entered += total_volume(self._flakes.active)
        if self._gas.max_speed:
            self._update_obstacles(1.0)
            self._gas.project()

    def advance(self, frame: int, inputs: Chunk) -> None:
        inputs = self._domain.localised(with_steady_wind(inputs, self._domain))
        motion = collider_motion(inputs, frame, len(self._colliders))
        steps = self._substeps(frame, inputs)
        h = 1 / (self._job.fps * steps)
        for number in range(steps):
            middle = frame + (number + 0.5) / steps
            settings = inputs.settings_at(middle)
            self._colliders.move(inputs, frame, number / steps, (number + 1) / steps)
            pushed = bool(self._fields and self._fields.push(inputs, middle, h))
            self._step_air(h, settings, is_stirred=pushed or motion is not None)
            if motion is not None and number == steps - 1:
                self._gone += remap(self._ground, motion) * self._ground.area
            self._emit(self._births.during(h, settings, self._flakes))
            self._move_flakes((frame - self._job.first_frame) * steps + number, h, settings)
            landed = self._remove_ended()
            fresh, neighbours = self._deposit(landed, settings)
            if self._gas.max_speed:
                self._erode(fresh, neighbours, h, settings)
            self._avalanche(settings)
        if motion is not None and self._colliders.changes(inputs, frame):
            self._take_new_meshes(inputs, frame, motion)

    def _take_new_meshes(self, inputs: Chunk, frame: int, motion: ColliderMotion) -> None:
        """Move the flakes and the settled snow onto the meshes that the next frame begins with."""
        positions = self._flakes.active[POSITION : POSITION + 3]
        self._colliders.finish_frame(inputs, frame, positions, 0.0)
        np.clip(positions, 0, self._domain.size[:, None] * (1 - 1e-6), out=positions)
        still = motion._replace(matrices=np.tile(np.eye(4), (len(motion.matrices), 1, 1)))
        self._gone += remap(self._ground, still) * self._ground.area

    def outputs(self) -> Outputs:
        ground, to_world = self._ground, self._domain.to_world
        airborne, settled = total_volume(self._flakes.active), ground.volume()
        if not math.isfinite(self._gas.max_speed + airborne + settled):
            raise ProcAnimError(
                "its wind is no longer finite. Check the keys of the wind and of the colliders."
            )
        ledger = np.array(
            [(self._entered, airborne, settled, self._gone, ground.area)], columns.LEDGER
        )
        return {
            "points": output.pack(self._flakes, to_world),
            **output.surfaces(ground, self._max_slope, to_world, ledger),
            "wind": self._wind(),
        }

    def state(self) -> Arrays:
        saltation = self._saltation.fallen, self._saltation.count
        numbers = self._entered, self._gone, self._max_slope, *saltation, *self._eddy_offset
        own = {"births": self._births.totals.copy(), "numbers": np.array(numbers)}
        return self._gas.state() | self._ground.state() | self._flakes.state() | own

    def restore(self, state: Arrays) -> None:
        self._gas.restore(state)
        self._ground.restore(state)
        self._flakes.restore(state)
        self._births.totals = state["births"].copy()
        numbers = state["numbers"].tolist()
        self._entered, self._gone, self._max_slope, fallen, lifted, *eddy_offset = numbers
        self._saltation.fallen, self._saltation.count = fallen, int(lifted)
        self._eddy_offset = np.array(eddy_offset)

    def _wind(self) -> Wind:
        if self._gas.max_speed:
            return self._gas.wind()
        self._calm = self._calm or self._gas.wind()
        return self._calm

    def _substeps(self, frame: int, inputs: Chunk) -> int:
        settings, fps = inputs.settings_at(frame + 1), self._job.fps
        coming_wind = float(np.abs(self._domain.direction(settings["wind"])).max())
        return settings["substeps"] or max(
            steps_per_frame(_BASE_RATE, fps),
            self._gas.cfl_steps(1 / fps, settings["cfl"], coming_wind),
            self._colliders.steps_wanted(inputs, frame),
        )

    def _update_obstacles(self, h: float) -> None:
        """Make the colliders and the drifts solid to the air."""
        solids = self._voxeliser.solids()
        self._gas.set_solids(replace(solids, mask=solids.mask | self._ground.drift_mask()), h)

    def _step_air(self, h: float, settings: Values, is_stirred: bool) -> None:
        wind = self._domain.direction(settings["wind"])
        if is_stirred or self._gas.max_speed or wind.any():
            self._update_obstacles(h)
            self._gas.step(h, GasParameters(wind=wind))

    def _emit(self, new: np.ndarray) -> None:
        """Add flakes from outside the domain, except those that start in a solid or a drift."""
        new = new[:, self._ground.is_air(new[POSITION : POSITION + 3])]
        self._entered += total_volume(new)
        self._flakes.append(new)

    def _move_flakes(self, number: int, h: float, settings: Values) -> None:
        """Take the flakes through the step of that number, and set their STATUS."""
        eddy_step = self._domain.direction(settings["wind"]) * h
        step = np.zeros(1, STEP)[0]
        step["h"], step["size"], step["open"] = h, self._domain.size, self._domain.open
        step["still_air"], step["has_colliders"] = not self._gas.max_speed, len(self._colliders) > 0
        step["ejection_end"] = math.exp(-h / EJECTION_DECAY)
        step["ejection_mean"] = -math.expm1(-h / EJECTION_DECAY) * EJECTION_DECAY / h
        step["turbulence"] = settings["turbulence"]
        step["inverse_eddy_size"] = 1 / settings["turbulence_size"]
        step["eddy_time"], step["eddy_time_step"] = number * h / _EDDY_LIFETIME, h / _EDDY_LIFETIME
        step["eddy_offset"], step["eddy_offset_step"] = self._eddy_offset, eddy_step
        self._eddy_offset = self._eddy_offset + eddy_step

        move = partial(self._move_block, step, h, snow_height_bounds(self._ground.heightfield))
        self._blocks.run(move, 0, self._flakes.count, _FLAKES_PER_BLOCK)

    def _move_block(
        self, step: Record, h: float, bounds: np.ndarray, first: int, last: int, block: np.ndarray
    ) -> None:
        flakes = self._flakes.table
        advect(flakes, first, last, block, step, self._gas.fields, self._gas.grid)
        if len(self._colliders):
            collide(self._colliders.world, block, last - first, modes.SLIDE, h, 0.0, _ORIGIN)
        finish_step(flakes, first, last, block, step, self._ground.heightfield, bounds)

    def _remove_ended(self) -> np.ndarray:
        """Remove the flakes that have landed or left, and return those that have landed."""
        ended = self._flakes.remove(np.flatnonzero(self._flakes.active[STATUS]))
        self._gone += total_volume(ended[:, ended[STATUS] == GONE])
        return ended[:, ended[STATUS] == LANDED]

    def _deposit(self, landed: np.ndarray, settings: Values) -> tuple[np.ndarray, np.ndarray]:
        """Add flakes to the ground. Return the depth that each cell gained, and its neighbours."""
        ground, vertical = self._ground, not (self._gas.max_speed or settings["turbulence"])
        fresh, lost = deposition.bin_flakes(ground, landed, vertical)
        self._gone += lost
        neighbours = find_neighbours(ground.heightfield, self._max_slope)
        if landed.size:
            deposition.smooth(ground, fresh, neighbours, self._domain, settings)
            ground.depth += fresh
        return fresh, neighbours

    def _erode(self, fresh: np.ndarray, neighbours: np.ndarray, h: float, settings: Values) -> None:
        """Let the wind move the settled snow, by creep and by saltation."""
        wind = self._saltation.surface_wind()
        creep(self._ground, neighbours, wind, h, settings)
        self._flakes.append(self._saltation.eject(fresh, wind, h, settings))
        self._emit(self._saltation.inflow(wind, h, settings))

    def _avalanche(self, settings: Values) -> None:
        self._max_slope = math.tan(settings["repose"])
        gone = avalanche(self._ground.heightfield, self._max_slope, float(settings["cohesion"]))
        self._gone += gone * self._ground.area
