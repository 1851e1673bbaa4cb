"""Fire that particles carry."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...base import resources
from ...base.job import Arrays, Chunk
from ...cache.grids import Voxels
from ...compute import randomness
from ...compute.vectors import Record
from ...physics.colliders.scene import Colliders
from ...physics.gas.fluid import Gas
from ...physics.particle_buffer import ParticleBuffer
from . import charges_layout as names
from . import clumps, limits, output, splat
from . import layout as at
from .charges import Charge, Footprint, placed
from .particles import LAYOUT, ParticleStepper
from .recipe import AIR_DENSITY, AIR_HEAT_CAPACITY, Recipe, portions
from .sources import Spray

#: Soot follows the gas's heat this much more slowly than fuel does. The lag keeps fine streaks.
_SOOT_LAG = 8.0
#: Its multiples cover a cube evenly.
_SPREADING = 1.2207440846 ** -np.arange(1.0, 4)
_SORT_EVERY = 3  # Frames.


class ParticleFire:
    """Fits `sources.Fire`."""

    def __init__(
        self, gas: Gas, colliders: Colliders, charges: list[Charge], kinds: np.ndarray, first: Chunk
    ) -> None:
        self._gas, self._colliders, self._settings = gas, colliders, first.job.settings
        self._recipe, count = Recipe(self._settings), self._settings["particle_count"]
        shares = portions(kinds, first.arrays[names.VALUES][0])
        #: Of a whole particle, in charges of strength 1.
        self._portion = max(shares.sum(), 1e-30) / count
        self._mass = self._portion * self._recipe.fuel_mass
        #: Between particles, once they have burnt.
        self._spacing = (self._portion * self._recipe.volume) ** (1 / 3)
        self._sprayed, self._steps = np.zeros(len(charges)), 0
        room = resources.available_memory() // limits.MEMORY_EACH
        self.particles = ParticleBuffer(LAYOUT, min(limits.most_particles(first.job), room), room)
        self._stepper = ParticleStepper(gas, self.particles)
        self._step = self._record(1.0, np.zeros(3))

        counts = np.diff(np.rint(np.cumsum([0, *shares]) / self._portion)).astype(int)
        #: Each charge that holds fuel, with the first id and the number of its particles.
        self._holders: list[tuple[Charge, int, int]] = []
        matrices = first.arrays[names.MATRICES][0]
        for charge, number in zip(charges, counts, strict=True):
            if charge.shape != names.JET and number:
                self._holders.append((charge, self.particles.born, number))
                new = self.particles.spawn(number)
                new[:3] = placed(matrices[charge.index], charge.points(np.arange(number)))
                new[at.STATE], new[at.LEFT], new[at.GRAIN] = at.HELD + charge.index, 1, 1
        self.move(matrices, matrices)  # Out of the colliders.

    def _record(self, h: float, gravity: np.ndarray) -> Record:
        settings, recipe, cell = self._settings, self._recipe, self._gas.domain.cell
        step, capacity = np.zeros(1, at.STEP)[0], settings["heat_capacity"]
        step["h"], step["gravity"], step["among_solids"] = h, gravity, len(self._colliders) > 0
        step["phase"] = (self._steps + 1009 * settings["seed"]) * _SPREADING % 1
        for name in ("soot_yield", "soot_count"):
            step[name] = settings[name]
        step["drag"], step["ignition"] = recipe.drag, recipe.ignition
        step["scatter"], step["life"] = 1.5 * self._spacing, settings["smoke_life"]
        step["burn_rate"] = 1 / recipe.burn_time
        step["heat_yield"] = settings["heat_yield"] * 1e6 / capacity
        step["gas_yield"] = settings["gas_yield"] * self._mass / cell**3
        step["exchange"] = recipe.exchange / capacity
        step["soot_exchange"] = step["exchange"] / _SOOT_LAG
        step["air_mass"] = min(AIR_DENSITY * cell**3 / self._mass, 1e20)
        step["air_capacity"] = step["air_mass"] * AIR_HEAT_CAPACITY / capacity
        return step

    def detonate(self, charge: Charge, matrix: np.ndarray, _: Footprint, late: float) -> None:
        table = self.particles.table
        own: Any = self._held_by(charge)
        if len(own) and own[-1] - own[0] < len(own):
            own = slice(own[0], own[-1] + 1)  # Far quicker, and the rule with one charge.
        keys, clumping = table[at.ID, own].view(np.uint32), self._settings["clumping"]
        velocity, table[at.GRAIN, own] = clumps.burst(
            charge, matrix, table[:3, own], keys, clumping
        )
        throw = self._recipe.throw * charge.strength ** (1 / 6)
        table[at.VELOCITY : at.VELOCITY + 3, own] += velocity * throw
        table[at.STATE, own], table[at.AGE, own], table[at.FUSE, own] = at.FUEL, -late, 0

    def spray(self, spray: Spray, _: Footprint, h: float) -> None:
        charge, before = spray.charge, self._sprayed[spray.charge.index]
        after = self._sprayed[charge.index] = before + spray.amount / self._portion
        keys = np.arange(math.ceil(before), math.ceil(after))
        along = (keys - before) / (after - before)
        shares, seconds = (np.interp(along, (0, 1), ends) for ends in (spray.shares, spray.seconds))
        early, late = (placed(matrix, charge.points(keys)) for matrix in spray.matrices)
        velocity, doublings = spray.clumps(seconds)
        velocity = randomness.in_cone(velocity, spray.spread, charge.numbers(keys, 10, 2))

        new = self.particles.spawn(len(keys))
        new[:3], new[at.VELOCITY : at.VELOCITY + 3] = early + (late - early) * shares, velocity
        new[at.GRAIN] = np.exp2(doublings + clumps.own_grain(charge, keys))
        new[at.STATE], new[at.LEFT], new[at.AGE] = at.FUEL, 1, -shares * h
        new[at.FUSE] = math.inf if charge.by_heat else 0

    def begin_frame(self, number: int) -> None:
        if number % _SORT_EVERY == 0:
            self._stepper.sort()

    def burn(self, h: float, gravity: np.ndarray) -> None:
        self._steps += 1
        self._step = self._record(h, gravity)
        self._stepper.trade(self._step)

    def _held_by(self, charge: Charge) -> np.ndarray:
        states = self.particles.table[at.STATE, : self.particles.count]
        return np.flatnonzero(states == at.HELD + charge.index)

    def move(self, early: np.ndarray, late: np.ndarray) -> None:
        """After the gas's step, at whose ends the charges have those matrices."""
        table = self.particles.table
        for charge, first_id, count in self._holders:
            change = late[charge.index] - early[charge.index]
            if change.any() and len(own := self._held_by(charge)):
                points = charge.first_points(count)[:, table[at.ID, own].view(np.uint32) - first_id]
                table[:3, own] = placed(late[charge.index], points)
                table[at.VELOCITY : at.VELOCITY + 3, own] = placed(change / self._step["h"], points)
                table[at.AGE, own] = table[at.HOME, own] = 0
        records = self._colliders.world[0]
        self._step["solids_move"] = (records["moving"] | records["bending"]).any()
        self._stepper.move(self._step, self._colliders)

    def outputs(self, volume: bool) -> tuple[np.ndarray, dict[str, Voxels]]:
        table, count, domain = self.particles.table, self.particles.count, self._gas.domain
        opacity = output.opacities(table, count, self._settings["smoke_life"], domain)
        points = output.pack(table, opacity, domain, self._settings)
        if not volume:
            return points, {}
        sizes = self._mass, self._spacing
        return points, splat.grids(table, opacity, domain, self._step, self._recipe, *sizes)

    def state(self) -> Arrays:
        return self.particles.state() | {"counters": np.array([self._steps, *self._sprayed])}

    def restore(self, state: Arrays) -> None:
        self.particles.restore(state)
        self._steps, self._sprayed = int(state["counters"][0]), state["counters"][1:].copy()
