"""Sets off the charges and runs the jets, step by step."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...base.job import Arrays, Chunk
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import HEAT
from ...physics.gas.projection import EXPANSION
from . import charges_layout as names
from . import clumps
from .charges import BLAST_PEAK, BLAST_TIMES, Charge, Footprint, blast
from .recipe import Recipe

#: A charge goes off once this share of it is in gas hot enough to light it.
_HOT_SHARE = 0.1
#: A jet's clumps are this many widths of its nozzle long.
_BEAT = 3.0
#: How much they differ in speed, as a share.
_PULSE = 0.35


@dataclass(frozen=True)
class Spray:
    """What a jet puts out during part of a step."""

    charge: Charge
    amount: float  # In charges of strength 1.
    seconds: tuple[float, float]  # From the start of the simulation.
    shares: tuple[float, float]  # Of the step.
    matrices: tuple[np.ndarray, np.ndarray]  # At the ends of the step.
    speed: float
    spread: float
    clumping: float

    def clumps(self, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The velocity (3, n) of what leaves at those times, and doublings of its grains."""
        charge, matrix = self.charge, self.matrices[0]
        # By the speed that it started with, so that a keyed one does not rewind the pattern.
        beat = _BEAT * 2 * charge.first_radius / max(charge.first_speed, 1.0)
        noise = clumps.wobble(charge, seconds / beat) * self.clumping
        axis = matrix[:3, 2:3] / max(float(np.linalg.norm(matrix[:3, 2])), 1e-30)
        aside = noise[:3] - axis * (axis.T @ noise[:3])
        along = 1 + _PULSE * (axis.T @ noise[:3])
        return self.speed * (axis * along + aside * min(self.spread, 0.5)), noise[3] * 0.7


class Fire(Protocol):
    """What carries the fuel: particles, or the grid itself."""

    def detonate(
        self, charge: Charge, matrix: np.ndarray, footprint: Footprint, late: float
    ) -> None:
        """Set a charge's fuel alight, `late` seconds into the coming step."""

    def spray(self, spray: Spray, footprint: Footprint, h: float) -> None:
        """Add a jet's fuel for the coming step."""


class Sources:
    def __init__(self, kinds: np.ndarray, first: Chunk, gas: Gas) -> None:
        self._job, self._gas, self._recipe = first.job, gas, Recipe(first.job.settings)
        matrices, values = first.arrays[names.MATRICES][0], first.arrays[names.VALUES][0]
        self.charges = [
            Charge(self._job, i, kinds[i], values[i], matrices[i]) for i in range(len(kinds))
        ]
        self._fired = np.full(len(kinds), math.inf)
        self._fired_at = np.zeros((len(kinds), 4, 4))
        self._swollen: list[np.ndarray] = []

    def _seconds(self, frame: float) -> float:
        return (frame - self._job.first_frame) / self._job.fps

    def _blast_time(self, charge: Charge) -> float:
        return self._recipe.blast_time * charge.strength ** (1 / 6)

    def _is_hot(self, charge: Charge, matrix: np.ndarray) -> bool:
        footprint = charge.footprint(matrix, self._gas, rough=True)
        hot = self._gas.fields[HEAT, footprint.places] >= self._recipe.ignition
        return bool(footprint.shares[hot].sum() >= _HOT_SHARE)

    def plan(self, inputs: Chunk, frame: float, until: float) -> float:
        """Decide what goes off before a later frame. Returns the speed that the gas may reach."""
        now, end, recipe = self._seconds(frame), self._seconds(until), self._recipe
        matrices, values = inputs.at(names.MATRICES, frame), inputs.at(names.VALUES, frame)
        speed = 0.0
        for charge, matrix in zip(self.charges, matrices, strict=True):
            if not charge.strength:
                continue
            if charge.shape == names.JET:
                if charge.time < end and now < charge.time + charge.duration:
                    speed = max(speed, values[charge.index, names.SPEED] * (1 + _PULSE))
                continue
            if self._fired[charge.index] > now:
                timed = math.inf if charge.by_heat else charge.time
                self._fired[charge.index] = now if self._is_hot(charge, matrix) else timed
            if now - self._blast_time(charge) < self._fired[charge.index] < end:
                flow = recipe.blast_volume * BLAST_PEAK / self._blast_time(charge)
                flow += recipe.fuel_mass * recipe.settings["gas_yield"] / recipe.burn_time
                area = 4 * math.pi * max(charge.radius(matrix), self._gas.domain.cell) ** 2
                speed = max(speed, charge.strength * flow / area, recipe.throw)
        return speed

    def feed(self, fire: Fire, inputs: Chunk, start: float, end: float) -> None:
        """Act on the gas and the fire for the step between two frames."""
        early, late = inputs.at(names.MATRICES, start), inputs.at(names.MATRICES, end)
        values = inputs.at(names.VALUES, (start + end) / 2)
        seconds = self._seconds(start), self._seconds(end)
        for charge in self.charges:
            index = charge.index
            if charge.shape == names.JET:
                self._spray(fire, charge, (early[index], late[index]), values[index], *seconds)
            elif self._fired[index] < seconds[1]:
                self._detonate(fire, charge, early[index], *seconds)

    def _detonate(
        self, fire: Fire, charge: Charge, matrix: np.ndarray, now: float, end: float
    ) -> None:
        gas, recipe, fired = self._gas, self._recipe, self._fired[charge.index]
        before, after = ((t - fired) / self._blast_time(charge) for t in (now, end))
        if before >= BLAST_TIMES:
            return
        if fired >= now:
            self._fired_at[charge.index] = matrix
        footprint = charge.footprint(self._fired_at[charge.index], gas)
        if fired >= now:
            fire.detonate(charge, matrix, footprint, fired - now)
        volume = charge.strength * recipe.blast_volume * (blast(after) - blast(before))
        rate = volume / gas.domain.cell**3 / (end - now)
        gas.pressure[EXPANSION, footprint.places] += footprint.shares * rate
        self._swollen.append(footprint.places)
        if before < 2:
            flash = recipe.span * min(recipe.settings["fuel"], 1)
            footprint.warm(gas, max(flash, 1.2 * recipe.ignition))

    def _spray(
        self,
        fire: Fire,
        charge: Charge,
        matrices: tuple[np.ndarray, np.ndarray],
        values: np.ndarray,
        now: float,
        end: float,
    ) -> None:
        begin, stop = max(now, charge.time), min(end, charge.time + charge.duration)
        amount = charge.strength * values[names.THROTTLE] * (stop - begin)
        if stop <= begin or amount <= 0:
            return
        gas, h, clumping = self._gas, end - now, self._recipe.settings["clumping"]
        shares, speed = ((begin - now) / h, (stop - now) / h), values[names.SPEED]
        spray = Spray(
            charge, amount, (begin, stop), shares, matrices, speed, values[names.SPREAD], clumping
        )
        footprint = charge.footprint(matrices[0], gas)
        fire.spray(spray, footprint, h)

        # The nozzle blows too. One that is thinner than a cell moves that much less air.
        covered = footprint.shares * charge.volume(matrices[0]) / gas.domain.cell**3
        passes = speed * (stop - begin) * values[names.THROTTLE] / charge.radius(matrices[0])
        grip = -np.expm1(-covered * passes)
        velocity = spray.clumps(np.array([(begin + stop) / 2]))[0]
        for axis, stride in enumerate(gas.grid["stride"]):
            for faces in (footprint.places, footprint.places + stride):
                gas.fields[axis, faces] += grip * (velocity[axis] - gas.fields[axis, faces])

    def after_step(self) -> None:
        while self._swollen:
            self._gas.pressure[EXPANSION, self._swollen.pop()] = 0

    def state(self) -> Arrays:
        return {"fired": self._fired.copy(), "fired_at": self._fired_at.copy()}

    def restore(self, state: Arrays) -> None:
        self._fired, self._fired_at = state["fired"].copy(), state["fired_at"].copy()
