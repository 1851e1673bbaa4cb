"""The snow's solver. docs/methods/gas.md describes the model."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...base import resources
from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...cache.grids import Wind
from ...cache.outputs import Outputs
from ...cache.ply import Mesh
from ...compute import randomness
from ...compute.blocks import Blocks
from ...physics import track
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders import settings as collider_names
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas, GasParameters
from ...physics.gas.solids import Voxeliser
from ...physics.particle_buffer import ParticleBuffer
from . import coarse, columns, limits, settling
from . import layout as at
from .births import Births
from .carrying import carry
from .cover import cover
from .creeping import creep
from .flakes import LAYOUT, pack, total_volume
from .flight import fly, land, peaks_of
from .ground import Ground
from .lifting import Lifting
from .sliding import slide

#: Steps a second, at the least.
_BASE_RATE = 24
#: Seconds that the largest eddies last.
_EDDY_LIFE = 2.0
_NOWHERE = np.zeros(3)


class Solver:
    """Holds the air, the flakes and the settled snow (see `kinds.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, settings = job, job.settings
        domain = self._domain = Domain.of(job)
        first = domain.localised(first)
        self._colliders, self._blocks = Colliders(job, first, _NOWHERE), Blocks(sphere_rows.ROWS)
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
        self._voxeliser = Voxeliser(domain, self._colliders)
        #: The wind output of air at rest, which is worked out once.
        self._calm: Wind | None = None
        #: The eddies are blown along. Where they start is what makes them another take.
        self._blown = randomness.uniforms(settings["seed"], np.zeros(1, np.uint32), 64, 3)[:, 0]
        self._blown = self._blown.astype(float) * 20 * settings["turbulence_size"]
        self._steepest, self._lifting = math.tan(settings["repose"]), Lifting(ground, self._gas)

        ground.depth[ground.cells["sheltered"] == 0] = settings["start_depth"]
        self._entered, self._gone = float(ground.depth.sum() * ground.area), 0.0
        self._slide(settings)
        if settings["start_full"]:
            self._births.earlier(settings, ground, self._flakes)
            self._entered += total_volume(self._flakes.active)
        if self._gas.max_speed:
            self._show_obstacles(1.0)
            self._gas.project()

    def advance(self, frame: int, inputs: Chunk) -> None:
        inputs = self._domain.localised(inputs)
        motions = self._motions(frame, inputs)
        steps = self._steps(frame, inputs)
        h = 1 / (self._job.fps * steps)
        for number in range(steps):
            settings = inputs.settings_at(frame + (number + 0.5) / steps)
            self._colliders.move(inputs, frame, number / steps, (number + 1) / steps)
            self._blow(h, settings, moving=motions is not None)
            if motions and number == steps - 1:
                self._gone += carry(self._ground, *motions) * self._ground.area
            self._enter(self._births.during(h, settings, self._flakes))
            landed = self._fly((frame - self._job.first_frame) * steps + number, h, settings)
            self._settle(landed, h, settings)
            self._slide(settings)

    def outputs(self) -> Outputs:
        ground, to_world = self._ground, self._domain.to_world
        airborne, settled = total_volume(self._flakes.active), ground.depth.sum() * ground.area
        if not math.isfinite(self._gas.max_speed + airborne + settled):
            raise ProcAnimError(
                "its wind is no longer finite. Check the keys of the wind and of the colliders."
            )
        ledger = self._entered, airborne, settled, self._gone, ground.area
        tables = {"cell": ground.rows(), "ledger": np.array([ledger], columns.LEDGER)}
        mesh = cover(ground, self._steepest, to_world)
        surfaces = {"surface": Mesh(*mesh, tables)}
        if coarse.stride(ground) > 1:
            surfaces["surface_preview"] = Mesh(*coarse.coarsened(ground, *mesh), {})
        return {"points": pack(self._flakes, to_world), **surfaces, "wind": self._wind()}

    def state(self) -> Arrays:
        numbers = np.array(
            [
                self._entered,
                self._gone,
                self._steepest,
                self._lifting.fallen,
                self._lifting.count,
                *self._blown,
            ]
        )
        own = self._flakes.state() | {"births": self._births.totals.copy()}
        return self._gas.state() | self._ground.state() | own | {"numbers": numbers}

    def restore(self, state: Arrays) -> None:
        self._gas.restore(state)
        self._ground.restore(state)
        self._births.totals = state["births"].copy()
        self._flakes.restore(state)
        self._entered, self._gone, self._steepest, *rest = state["numbers"].tolist()
        self._lifting.fallen, lifted, *blown = rest
        self._lifting.count, self._blown = int(lifted), np.array(blown)

    def _wind(self) -> Wind:
        if self._gas.max_speed:
            return self._gas.wind()
        self._calm = self._calm or self._gas.wind()
        return self._calm

    def _motions(self, frame: int, inputs: Chunk) -> tuple[np.ndarray, np.ndarray] | None:
        """What `carry` takes, if any collider moves in this frame."""
        if not len(self._colliders):
            return None

        def changes(name: str) -> bool:
            samples = track.samples_of(inputs, name, frame) if name in inputs.arrays else None
            return samples is not None and bool((samples != samples[0]).any())

        bending = [changes(collider_names.vertices(i)) for i in range(len(self._colliders))]
        if not any(bending) and not changes(collider_names.MATRICES):
            return None
        before, *_, after = track.samples_of(inputs, collider_names.MATRICES, frame)
        motions = np.tile(np.eye(4), (len(before), 1, 1))
        motions[:, :3, :3] = after[:, :3, :3] @ np.linalg.pinv(before[:, :3, :3])
        motions[:, :3, 3:] = after[:, :3, 3:] - motions[:, :3, :3] @ before[:, :3, 3:]
        return motions, np.array(bending)

    def _steps(self, frame: int, inputs: Chunk) -> int:
        settings, fps = inputs.settings_at(frame + 1), self._job.fps
        coming = float(np.abs(self._domain.direction(settings["wind"])).max())
        return settings["substeps"] or max(
            math.ceil(_BASE_RATE / fps - 0.01),  # 23.976 fps is as 24.
            self._gas.cfl_steps(1 / fps, settings["cfl"], coming),
            self._colliders.steps_wanted(inputs, frame),
        )

    def _show_obstacles(self, h: float) -> None:
        solids = self._voxeliser.solids()
        self._gas.set_solids(replace(solids, mask=solids.mask | self._ground.drifts()), h)

    def _blow(self, h: float, settings: Values, moving: bool) -> None:
        wind = self._domain.direction(settings["wind"])
        if moving or self._gas.max_speed or wind.any():
            self._show_obstacles(h)
            self._gas.step(h, GasParameters(wind=wind))

    def _enter(self, new: np.ndarray) -> None:
        """Those that would start in a solid or a drift never came."""
        new = new[:, self._ground.is_air(new[at.POSITION : at.POSITION + 3])]
        self._entered += total_volume(new)
        self._flakes.append(new)

    def _fly(self, number: int, h: float, settings: Values) -> np.ndarray:
        """Take the flakes through the step of that number, and return those that land."""
        step, gas, flakes = np.zeros(1, at.STEP)[0], self._gas, self._flakes.table
        step["h"], step["still"], step["collided"] = h, not gas.max_speed, len(self._colliders) > 0
        step["kick_left"] = math.exp(-h / at.KICK_TIME)
        step["kick_mean"] = -math.expm1(-h / at.KICK_TIME) * at.KICK_TIME / h
        step["turbulence"], step["per_eddy"] = (
            settings["turbulence"],
            1 / settings["turbulence_size"],
        )
        step["eddy_time"], step["eddy_step"] = number * h / _EDDY_LIFE, h / _EDDY_LIFE
        step["size"], step["open"] = self._domain.size, self._domain.open
        blown = self._domain.direction(settings["wind"]) * h
        step["blown"], step["blown_step"], self._blown = self._blown, blown, self._blown + blown
        peaks = peaks_of(*self._ground.arrays)

        def move(first: int, last: int, balls: np.ndarray) -> None:
            fly(flakes, first, last, balls, step, gas.fields, gas.grid)
            if step["collided"]:
                collide(self._colliders.world, balls, last - first, modes.SLIDE, h, 0.0, _NOWHERE)
            land(*self._ground.arrays, peaks, flakes, first, last, balls, step)

        self._blocks.run(move, 0, self._flakes.count, size=8192)
        ended = self._flakes.remove(np.flatnonzero(self._flakes.active[at.FATE]))
        self._gone += float(ended[at.VOLUME, ended[at.FATE] == at.GONE].sum(dtype=float))
        return ended[:, ended[at.FATE] == at.LANDED]

    def _settle(self, landed: np.ndarray, h: float, settings: Values) -> None:
        """Lay the flakes down, and let the wind take its share of the snow."""
        ground, gas = self._ground, self._gas
        fresh, lost = settling.landings(
            ground, landed, not (gas.max_speed or settings["turbulence"])
        )
        self._gone += lost
        joined = settling.neighbours(*ground.arrays, self._steepest)
        if landed.size:
            settling.spread(ground, fresh, joined, self._domain, settings)
            ground.depth += fresh
        if gas.max_speed:
            wind = self._lifting.wind()
            creep(ground, joined, wind, h, settings)
            lifted, blown_in = self._lifting.lift(fresh, wind, h, settings)
            self._flakes.append(lifted)
            self._enter(blown_in)

    def _slide(self, settings: Values) -> None:
        self._steepest = math.tan(settings["repose"])
        gone = slide(*self._ground.arrays, self._steepest, float(settings["cohesion"]))
        self._gone += gone * self._ground.area
