"""Fire on particles of fuel and soot, which are coupled both ways with the gas."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base import resources
from ...base.job import Arrays, Chunk
from ...cache.grids import Voxels
from ...compute import randomness
from ...compute.jit import parallel
from ...compute.recycling import Recycler
from ...physics.colliders import modes
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.fire.feeders import Feeders
from ...physics.fire.looping.timing import Turn
from ...physics.fire.model import FireModel
from ...physics.fire.parts import Part, Step, Twins
from ...physics.fire.sources import sizes as source_sizes
from ...physics.gas import tiling
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas
from ...physics.gas.projection import EXPANSION
from ...physics.particle_buffer import ParticleBuffer, ParticleLayout
from . import (
    clumps,
    coupling_rows,
    limits,
    output,
    particle_rows,
    particle_window,
    splat,
    step_record,
    streamers,
)
from .charge_inputs import fuel_amounts
from .charges import Charge, Footprint, transformed
from .charges_layout import JET, MATRICES, VALUES
from .firing import Spray
from .particle_executor import ParticleExecutor
from .particle_rows import AGE, FUEL, FUSE, GAS_CELL, GRAIN, HELD, ID, STATE, UNBURNT, VELOCITY
from .sorting import spatial_order

if TYPE_CHECKING:
    from .breakup import Breakup

_SORT_EVERY = 3  # Frames.
_EXCHANGE_STREAM = 99  # The last of the particles' own random streams.
_ORIGIN = np.zeros(3)
_BATCH = 65536  # Particles, whose temporary arrays stay in the caches.

#: A hole is all zeros, since DEAD is 0. The scratch rows hold the coupling with the gas.
_LAYOUT = ParticleLayout(
    name="particles",
    rows=particle_rows.ROWS,
    count_settings="particle_count, soot_count or smoke_life",
    id_row=ID,
    initial=dict.fromkeys(range(particle_rows.ROWS), 0),
    scratch_rows=coupling_rows.ROWS,
)


class _Load(NamedTuple):
    """The particles that a charge holds until it goes off."""

    charge: Charge
    first_id: int
    number: int


def _in_batches(work: Callable[[slice], None], count: int) -> None:
    """Share NumPy's work on so many particles among the threads, in the same batches on any."""

    def run(start: int, stop: int) -> None:
        for first in range(start * _BATCH, stop * _BATCH, _BATCH):
            work(slice(first, min(first + _BATCH, count)))

    parallel(run, -(-count // _BATCH), grain=1)


class ParticleFire(Part):
    """Holds the particles and steps them. It is also a `firing.Fuel`."""

    def __init__(
        self,
        gas: Gas,
        colliders: Colliders,
        charges: list[Charge],
        kinds: np.ndarray,
        first: Chunk,
        everywhere: Callable[[ParticleFire], list[ParticleFire]],
    ) -> None:
        """`everywhere` returns a part with its twins in all the gas's windows."""
        self._first, self._everywhere = self, everywhere
        self._gas, self._colliders, self._settings = gas, colliders, first.job.settings
        self._model, count = FireModel(self._settings), self._settings["particle_count"]
        amounts = fuel_amounts(kinds, first.arrays[VALUES][0])
        #: The fuel of a whole particle, in charges of strength 1.
        self._amount = max(amounts.sum(), 1e-30) / count
        self._mass = self._amount * self._model.fuel_mass
        #: The gap between particles once they have burnt, in m.
        self._spacing = (self._amount * self._model.gas_volume) ** (1 / 3)
        self._stride, self._fps = limits.ember_stride(first.job), first.job.fps
        self._sprayed, self._steps = np.zeros(len(charges)), 0
        room = self._room = resources.available_memory() // limits.BYTES_PER_PARTICLE
        layout, self._recycler = _LAYOUT, Recycler()
        self._splatter = splat.Splatter(self._model, self._mass, self._spacing, self._recycler)
        self._breakup: Breakup | None = None
        if self._settings["breakup"] and self._settings["volume"]:
            from . import breakup  # Only here, since its kernels take a while to load.

            coarsens = not source_sizes.count(first.job)  # Their smoke shares the voxels.
            self._breakup = breakup.Breakup(
                self._model, first.job.fps, coarsens, self._recycler, self._clouds
            )
            layout = dataclasses.replace(layout, rows=layout.rows + particle_rows.REST_ROWS)
        self.particles = ParticleBuffer(layout, min(limits.max_particles(first.job), room), room)
        self._executor = ParticleExecutor(gas, self.particles)
        self._step = step_record.constants(self._model, gas.domain.cell, self._mass, self._spacing)
        self._step["has_colliders"] = len(colliders) > 0
        step_record.begin_step(self._step, 0, self._settings["seed"], 1.0, np.zeros(3))

        counts = np.diff(np.rint(np.cumsum([0, *amounts]) / self._amount)).astype(int)
        self._loads: list[_Load] = []
        #: By charge, how far its ids have moved on, as a loop fills it again.
        self._id_shifts = np.zeros(len(charges), np.uint32)
        matrices = first.arrays[MATRICES][0]
        for charge, number in zip(charges, counts, strict=True):
            if charge.shape != JET and number:
                self._loads.append(_Load(charge, self.particles.born, number))
                self._fill(self._loads[-1], matrices[charge.index])
        self.move(matrices, matrices)  # Out of the colliders.

    def _fill(self, load: _Load, matrix: np.ndarray) -> None:
        charge = load.charge
        self._id_shifts[charge.index] = (self.particles.born - load.first_id) % 2**32
        new = self.particles.spawn(load.number)

        def fill(own: slice) -> None:
            part = new[:, own]
            part[:3] = transformed(matrix, charge.points(np.arange(own.start, own.stop)))
            part[STATE], part[UNBURNT], part[GRAIN] = HELD + charge.index, 1, 1
            self._place(part)

        _in_batches(fill, load.number)

    def _keys(self, charge: Charge, own: np.ndarray | slice) -> np.ndarray:
        """Return the ids that some of a charge's particles had when it was first filled."""
        return self.particles.table[ID, own].view(np.uint32) - self._id_shifts[charge.index]

    def begin_lap(self, inputs: Chunk, frame: int) -> None:
        self._sprayed[:] = 0
        for load in self._loads:
            if not len(self._held_by(load.charge)):
                self._fill(load, inputs.at(MATRICES, frame)[load.charge.index])

    def twin(self, twins: Twins) -> ParticleFire:
        twin = copy.copy(self)
        twin._gas, twin._loads, twin._step = twins.gas, [], self._step.copy()
        twin._sprayed = self._sprayed[:0]
        twin.particles = ParticleBuffer(self.particles.layout, 0, self._room)
        twin._executor = ParticleExecutor(twins.gas, twin.particles)
        return twin

    def _clouds(self) -> list[tuple[ParticleBuffer, Domain]]:
        return [(each.particles, each._gas.domain) for each in self._everywhere(self)]

    def feeders(self, inputs: Chunk, frame: float, until: float) -> Feeders:
        return Feeders.none()

    def hand_over(self, other: Part, region: np.ndarray) -> None:
        assert isinstance(other, ParticleFire)
        domain, (positions, free) = self._gas.domain, self.carriers()
        cells = positions[:, : len(free)].T / domain.cell + domain.first
        taken = self.particles.remove(np.flatnonzero(free & tiling.takes(region, cells)))
        taken = np.ascontiguousarray(taken)
        particle_window.shift(taken, taken.shape[1], domain, other._gas)
        other.particles.append(taken)

    def _place(self, new: np.ndarray) -> None:
        if self._breakup:
            self._breakup.place(new, self._gas.domain)

    def begin_frame(self, number: int) -> None:
        """Drop the dead particles and sort the rest for locality, every few frames."""
        if number % _SORT_EVERY == 0:
            particles, grid = self.particles, self._gas.grid
            burnt = _SORT_EVERY / self._fps / self._model.burn_time
            order = spatial_order(particles.table, particles.count, grid, burnt, self._recycler)
            particles.reorder(order)
        if self._breakup and self is self._first:
            self._breakup.begin_frame()

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        particles, seconds = self.particles, (until - frame) / inputs.job.fps
        return particle_window.reach(particles.table, particles.count, seconds, self._gas.domain)

    def carriers(self) -> tuple[np.ndarray, np.ndarray]:
        states = self.particles.table[STATE, : self.particles.count]
        return self.particles.table[:3], (states > particle_rows.DEAD) & (states < HELD)

    def window_moved(self, old: Domain) -> None:
        particle_window.shift(self.particles.table, self.particles.count, old, self._gas)
        self._executor.fit_window()

    def before_step(self, step: Step) -> None:
        self.burn(step.h, self._gas.domain.direction(step.settings["gravity"]))

    def after_step(self, step: Step) -> None:
        self.move(step.inputs.at(MATRICES, step.start), step.inputs.at(MATRICES, step.end))
        if step.end % 1 == 0 and self._colliders.changes(step.inputs, int(step.end) - 1):
            self._finish_frame(step.inputs, int(step.end) - 1)

    def _finish_frame(self, inputs: Chunk, frame: int) -> None:
        """Keep the particles on their side of colliders' new meshes, but within the window."""
        positions = self.particles.active[particle_rows.POSITION : particle_rows.POSITION + 3]
        moved, domain = positions.copy(), self._gas.domain
        self._colliders.finish_frame(inputs, frame, moved, 0.0)
        margin = 0.01 * domain.cell
        within = ((moved > margin) & (moved < domain.size[:, None] - margin)).all(axis=0)
        positions[:, within] = moved[:, within]

    def burn(self, h: float, gravity: np.ndarray) -> None:
        """Burn the fuel, and pass heat, momentum and expansion from the particles to the grid."""
        self._steps += 1
        step_record.begin_step(self._step, self._steps, self._settings["seed"], h, gravity)
        self._executor.burn_and_drag(self._step)
        self._executor.particles_to_grid(self._step)

    def move(self, early: np.ndarray, late: np.ndarray) -> None:
        """Move the particles with the gas's new velocity and round the colliders, and shed soot."""
        records = self._colliders.world.colliders
        self._step["colliders_move"] = (records["moving"] | records["deforming"]).any()
        self._move_held_fuel(early, late)
        self.particles.born = self._first.particles.born  # One run of ids for all the windows.
        self._executor.move(self._step, self._collide)
        self._first.particles.born = self.particles.born
        self._gas.pressure[EXPANSION][self._executor.changed_cells] = 0

    def _collide(self, paths: np.ndarray, count: int) -> None:
        world, h = self._colliders.world, float(self._step["h"])
        collide(world, paths, count, modes.SLIDE, h, math.inf, _ORIGIN)

    def detonate(
        self, charge: Charge, matrix: np.ndarray, footprint: Footprint, late: float
    ) -> None:
        """Ignite and throw the particles that a charge holds."""
        table, held = self.particles.table, self._held_by(charge)
        burst = clumps.Burst(charge, matrix, self._settings["clumping"])
        throw = self._model.throw_speed * charge.strength ** (1 / 6)

        def set_off(batch: slice) -> None:
            own: Any = held[batch]
            if own[-1] - own[0] < len(own):
                own = slice(own[0], own[-1] + 1)  # Far quicker, and the rule with one charge.
            velocity, table[GRAIN, own] = burst.of(table[:3, own], self._keys(charge, own))
            table[VELOCITY : VELOCITY + 3, own] += velocity * throw
            table[STATE, own], table[AGE, own], table[FUSE, own] = FUEL, -late, 0

        _in_batches(set_off, len(held))
        if self._settings["streamers"] and throw:
            self._throw_streamers(charge, held, throw)

    def _throw_streamers(self, charge: Charge, own: np.ndarray, throw: float) -> None:
        table, down = self.particles.table, self._gas.domain.direction(self._settings["gravity"])
        up = -down / np.linalg.norm(down) if down.any() else np.array([0.0, 0.0, 1.0])
        keys = self._keys(charge, own)
        picked = streamers.pick(charge, keys, self._settings["streamers"], up)
        flying = own[picked.chosen]
        for row in (0, 1, 2, GAS_CELL):
            table[row, flying] = table[row, own[picked.leaders]]
        table[VELOCITY : VELOCITY + 3, flying] = picked.velocities * throw
        table[FUSE, flying] = picked.fuses * self._model.time_scale * charge.strength ** (1 / 6)
        table[GRAIN, flying] = streamers.GRAIN

    def spray(self, spray: Spray, footprint: Footprint, h: float) -> None:
        """Spawn a jet's particles, evenly through its part of the step."""
        charge, before = spray.charge, self._sprayed[spray.charge.index]
        after = self._sprayed[charge.index] = before + spray.amount / self._amount
        keys = np.arange(math.ceil(before), math.ceil(after))
        along = (keys - before) / (after - before)
        fractions, seconds = (
            np.interp(along, (0, 1), ends) for ends in (spray.fractions, spray.seconds)
        )
        early, late = (transformed(matrix, charge.points(keys)) for matrix in spray.matrices)
        velocity, doublings = spray.clumps(seconds)
        velocity = randomness.in_cone(velocity, spray.spread, charge.uniforms(keys, 10, 2))

        new = self.particles.spawn(len(keys))
        new[:3], new[VELOCITY : VELOCITY + 3] = early + (late - early) * fractions, velocity
        new[GRAIN] = np.exp2(doublings + clumps.grain_variation(charge, keys))
        new[STATE], new[UNBURNT], new[AGE] = FUEL, 1, -fractions * h
        new[FUSE] = math.inf if charge.by_heat else 0
        self._place(new)

    @property
    def soot_area(self) -> float:
        """The area in m² that one particle of soot blacks out."""
        return self._mass * self._model.extinction / max(self._settings["soot_count"], 1)

    @property
    def puff(self) -> float:
        area = limits.CLOUD_PUFF * self._settings["size"] ** 2
        return area * self._amount / max(self._settings["soot_count"], 1)

    @property
    def max_puffs(self) -> float:
        return limits.MAX_THROWN * max(self._settings["soot_count"], 1) / self._amount

    def add_puffs(self, points: np.ndarray, area: float, is_dust: bool) -> None:
        """Spawn cold soot at `points` (3, n), of the age at which soot starts to fade."""
        new = self.particles.spawn(points.shape[1])
        new[:3], new[STATE] = points, particle_rows.SOOT
        new[particle_rows.PUFF] = area if is_dust else -area
        new[AGE] = 0.4 * self._settings["smoke_life"]
        self._place(new)

    def remove(self, points: np.ndarray, share: float) -> None:
        """Kill a share of the free particles in the cells that hold `points` (3, n)."""
        if not points.size:
            return
        gas, (positions, free) = self._gas, self.carriers()
        cells = np.floor(points / gas.domain.cell).astype(np.int64)
        own = np.floor(positions[:, : len(free)] / gas.domain.cell)
        within = (own >= cells.min(axis=1)[:, None]) & (own <= cells.max(axis=1)[:, None])
        near = np.flatnonzero(free & within.all(axis=0))
        caught = near[np.isin(gas.offsets(own[:, near].astype(np.int64)), gas.offsets(cells))]
        random = np.random.default_rng([self._settings["seed"], self._steps, len(caught)])
        self.particles.table[STATE, caught[random.random(len(caught)) < share]] = particle_rows.DEAD

    def _move_held_fuel(self, early: np.ndarray, late: np.ndarray) -> None:
        """Keep the fuel that has not gone off in its charge, as that moves."""
        table = self.particles.table
        for load in self._loads:
            charge, matrix = load.charge, late[load.charge.index]
            change = matrix - early[charge.index]
            if change.any() and len(own := self._held_by(charge)):
                keys = self._keys(charge, own) - load.first_id
                points = charge.first_points(load.number)[:, keys]
                table[:3, own] = transformed(matrix, points)
                table[VELOCITY : VELOCITY + 3, own] = transformed(change / self._step["h"], points)
                table[AGE, own] = table[GAS_CELL, own] = 0

    def _held_by(self, charge: Charge) -> np.ndarray:
        states = self.particles.table[STATE, : self.particles.count]
        return np.flatnonzero(states == HELD + charge.index)

    def outputs(self, volume: bool) -> tuple[np.ndarray, dict[str, Voxels]]:
        table, count, domain = self.particles.table, self.particles.count, self._gas.domain
        opacity = output.opacities(table, count, self._settings["smoke_life"], domain)
        stride = self._stride if volume and not self._settings["all_points"] else 1
        points = output.pack(table, opacity, stride, domain, self._settings, self._recycler)
        if not volume:
            return points, {}
        return points, self._grids(opacity)

    def _grids(self, opacity: np.ndarray) -> dict[str, Voxels]:
        domain, upres = self._gas.domain, self._settings["upres"]
        if self._breakup:
            gap = self._spacing / max(self._settings["soot_count"], 1) ** (1 / 3)
            upres = self._breakup.splat_upres(domain.cell, gap)
        found = self._splatter.splat(self.particles.table, opacity, domain, self._step, upres)
        if self._breakup:
            return self._breakup.refined(found, upres, self.particles, self._gas)
        return found.grids

    def recorded(self, turn: Turn | None) -> Arrays:
        found = self._breakup.state() if self._breakup and self is self._first else {}
        if turn:
            found["particles"] = taken = self.particles.active[:, self._in_turn(turn)]
            taken[:3] += self._gas.domain.corner.astype(np.float32)[:, None]
        return found

    def follow(self, pasts: list[Arrays], turn: Turn | None) -> None:
        for past in pasts:
            if self._breakup and "breakup" in past:
                self._breakup.follow(past)
        if turn:
            self.particles.remove(np.flatnonzero(self._in_turn(turn)))
            for given in (past["particles"] for past in pasts):
                given[:3] -= self._gas.domain.corner.astype(np.float32)[:, None]
                given[GAS_CELL] = 0
                self.particles.append(given)

    def _in_turn(self, turn: Turn) -> np.ndarray:
        """Return the mask of the free particles that a loop exchanges now."""
        ids = np.ascontiguousarray(self.particles.active[ID]).view(np.uint32)
        keys = randomness.uniforms(self._settings["seed"], ids, _EXCHANGE_STREAM, 1)[0]
        return self.carriers()[1] & turn.takes(keys)

    def state(self) -> Arrays:
        state = self.particles.state() | {"counters": np.array([self._steps, *self._sprayed])}
        if self._id_shifts.any():
            state["id_shifts"] = self._id_shifts.copy()
        return state | self._breakup.state() if self._breakup else state

    def restore(self, state: Arrays) -> None:
        self.particles.restore(state)
        self._steps, self._sprayed = int(state["counters"][0]), state["counters"][1:].copy()
        self._id_shifts[:] = state.get("id_shifts", 0)
        if self._breakup:
            self._breakup.restore(state)
