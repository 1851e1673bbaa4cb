"""Sets off the charges and runs the jets, step by step."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...physics.fire.looping.timing import lap_seconds
from ...physics.fire.model import FireModel
from ...physics.fire.parts import Part, Step
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import HEAT
from ...physics.gas.projection import EXPANSION
from ...physics.gas.window import corners
from . import clumps
from .charges import BLAST_PEAK, BLAST_TIMES, Charge, Footprint, blast_fraction, transformed
from .charges_layout import JET, MATRICES, SPEED, SPREAD, THROTTLE, VALUES

#: A charge goes off once this share of it is in gas hot enough to light it.
_HOT_SHARE = 0.1
#: A jet's clumps are this many widths of its nozzle long.
_CLUMP_LENGTH = 3.0
#: How much they differ in speed, as a share.
_PULSE = 0.35
#: In widths of its fireball: how far a blast's wind is simulated, for what it blows on.
_BLAST_REACH = 1.25


@dataclass(frozen=True)
class Spray:
    """What a jet puts out during part of a step."""

    charge: Charge
    amount: float  # In charges of strength 1.
    seconds: tuple[float, float]  # From the start of the simulation.
    fractions: tuple[float, float]  # Of the step.
    matrices: tuple[np.ndarray, np.ndarray]  # At the ends of the step.
    speed: float
    spread: float
    clumping: float
    lap: float = 0.0  # The seconds after which a loop repeats.

    def clumps(self, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the velocity (3, n) of what leaves at those times, and its grains' doublings."""
        charge, matrix = self.charge, self.matrices[0]
        # By the speed that it started with, so that a keyed one does not rewind the pattern.
        period = _CLUMP_LENGTH * 2 * charge.first_radius / max(charge.first_speed, 1.0)
        noise = clumps.jet_noise(charge, seconds / period, self.lap / period) * self.clumping
        axis = matrix[:3, 2:3] / max(float(np.linalg.norm(matrix[:3, 2])), 1e-30)
        aside = noise[:3] - axis * (axis.T @ noise[:3])
        along = 1 + _PULSE * (axis.T @ noise[:3])
        return self.speed * (axis * along + aside * min(self.spread, 0.5)), noise[3] * 0.7


class Fuel(Protocol):
    """Where the charges' fuel goes: on particles (`ParticleFire`) or the grid (`GridCharges`)."""

    def detonate(
        self, charge: Charge, matrix: np.ndarray, footprint: Footprint, late: float
    ) -> None:
        """Set a charge's fuel alight, `late` seconds into the coming step."""

    def spray(self, spray: Spray, footprint: Footprint, h: float) -> None:
        """Add a jet's fuel for the coming step."""


class Firing(Part):
    """The charges of an explosion, with the time and place at which each went off."""

    def __init__(
        self, charges: list[Charge], job: Job, gas: Gas, fuel: Fuel, gases: Callable[[], list[Gas]]
    ) -> None:
        """`gases` returns those of all the windows, any of which may set a charge off."""
        self._gases = gases
        self._job, self._gas, self._model = job, gas, FireModel(job.settings)
        self.charges, self._fuel = charges, fuel
        self._fired = np.full(len(charges), math.inf)
        self._fired_at = np.zeros((len(charges), 4, 4))
        self._expanding: list[np.ndarray] = []

    @property
    def fired(self) -> np.ndarray:
        """When each charge went off or is due to, in seconds from the start; or infinity."""
        return self._fired

    def _seconds(self, frame: float) -> float:
        return (frame - self._job.first_frame) / self._job.fps

    def begin_lap(self, inputs: Chunk, frame: int) -> None:
        self._fired[:] = math.inf

    def _blast_time(self, charge: Charge) -> float:
        return self._model.blast_time * charge.strength ** (1 / 6)

    def _is_hot(self, charge: Charge, matrix: np.ndarray) -> bool:
        for gas in self._gases():
            placed = matrix.copy()
            placed[:3, 3] += self._gas.domain.corner - gas.domain.corner
            footprint = charge.footprint(placed, gas, rough=True)
            hot = gas.fields[HEAT, footprint.offsets] >= self._model.ignition_heat
            if footprint.weights[hot].sum() >= _HOT_SHARE:
                return True
        return False

    def _quiet_until(self) -> float:
        """Return the time of a lap's first timed blast. Any heat before that is from the last."""
        timed = (c.time for c in self.charges if c.strength and c.shape != JET and not c.by_heat)
        return min(timed, default=0.0) if self._job.period else 0.0

    def feeders(self, inputs: Chunk, frame: float, until: float) -> None:
        """Decide now what heat sets off, so that the windows are divided to suit."""
        self.expected_speed(inputs, frame, until)

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        """Decide what goes off before frame `until`; return the speed that the gas may reach."""
        now, end, model = self._seconds(frame), self._seconds(until), self._model
        matrices, values = inputs.at(MATRICES, frame), inputs.at(VALUES, frame)
        speed, feels_heat = 0.0, now >= self._quiet_until()
        for charge, matrix in zip(self.charges, matrices, strict=True):
            if not charge.strength:
                continue
            if charge.shape == JET:
                if charge.time < end and now < charge.time + charge.duration:
                    speed = max(speed, values[charge.index, SPEED] * (1 + _PULSE))
                continue
            if self._fired[charge.index] > now:
                timed = math.inf if charge.by_heat else charge.time
                is_hot = feels_heat and self._is_hot(charge, matrix)
                self._fired[charge.index] = now if is_hot else timed
            if now - self._blast_time(charge) < self._fired[charge.index] < end:
                flux = model.blast_volume * BLAST_PEAK / self._blast_time(charge)
                flux += model.fuel_mass * model.settings["gas_yield"] / model.burn_time
                area = 4 * math.pi * max(charge.radius(matrix), self._gas.domain.cell) ** 2
                speed = max(speed, charge.strength * flux / area, model.throw_speed)
        return speed

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        """Return points round the jets that spray, and round the air that a blast pushes aside."""
        now, end, found = self._seconds(frame), self._seconds(until), [np.zeros((0, 3))]
        for charge in self.charges:
            if charge.shape == JET:
                begin, lasting, reach = charge.time, charge.duration, 0.0
            else:
                begin = min(self._fired[charge.index], math.inf if charge.by_heat else charge.time)
                lasting = BLAST_TIMES * self._blast_time(charge)
                reach = _BLAST_REACH * self._model.settings["size"] * charge.strength ** (1 / 3)
            if not (charge.strength and begin < end and now < begin + lasting):
                continue
            if charge.shape != JET and begin < now:
                matrices = [self._fired_at[charge.index]]
            else:
                matrices = [inputs.at(MATRICES, each)[charge.index] for each in (frame, until)]
            points = np.hstack([transformed(each, charge.first_points(512)) for each in matrices])
            found.append(corners(self._gas.domain, points.min(1) - reach, points.max(1) + reach))
        return np.vstack(found)

    def window_moved(self, old: Domain) -> None:
        self._fired_at[:, :3, 3] += old.corner - self._gas.domain.corner

    def before_step(self, step: Step) -> None:
        """Add the step's detonations and sprays to the gas and the fuel."""
        inputs, start, end = step.inputs, step.start, step.end
        early, late = inputs.at(MATRICES, start), inputs.at(MATRICES, end)
        values = inputs.at(VALUES, (start + end) / 2)
        seconds = self._seconds(start), self._seconds(end)
        for charge in self.charges:
            index = charge.index
            if charge.shape == JET:
                self._spray(charge, (early[index], late[index]), values[index], *seconds)
            elif self._fired[index] < seconds[1]:
                self._detonate(charge, early[index], *seconds)

    def _detonate(self, charge: Charge, matrix: np.ndarray, now: float, end: float) -> None:
        gas, model, fired = self._gas, self._model, self._fired[charge.index]
        before, after = ((t - fired) / self._blast_time(charge) for t in (now, end))
        if before >= BLAST_TIMES:
            return
        if fired >= now:
            self._fired_at[charge.index] = matrix
        footprint = charge.footprint(self._fired_at[charge.index], gas)
        if fired >= now:
            self._fuel.detonate(charge, matrix, footprint, fired - now)
        volume = (
            charge.strength * model.blast_volume * (blast_fraction(after) - blast_fraction(before))
        )
        rate = volume / gas.domain.cell**3 / (end - now)
        gas.pressure[EXPANSION, footprint.offsets] += footprint.weights * rate
        self._expanding.append(footprint.offsets)
        if before < 2:
            flash = model.max_heat * min(model.settings["fuel"], 1)
            footprint.heat_to(gas, max(flash, 1.2 * model.ignition_heat))

    def _spray(
        self,
        charge: Charge,
        matrices: tuple[np.ndarray, np.ndarray],
        values: np.ndarray,
        now: float,
        end: float,
    ) -> None:
        begin, stop = max(now, charge.time), min(end, charge.time + charge.duration)
        amount = charge.strength * values[THROTTLE] * (stop - begin)
        if stop <= begin or amount <= 0:
            return
        gas, h, clumping = self._gas, end - now, self._model.settings["clumping"]
        fractions, speed = ((begin - now) / h, (stop - now) / h), values[SPEED]
        manner = speed, values[SPREAD], clumping, lap_seconds(self._job)
        spray = Spray(charge, amount, (begin, stop), fractions, matrices, *manner)
        footprint = charge.footprint(matrices[0], gas)
        self._fuel.spray(spray, footprint, h)

        # The nozzle blows too. One that is thinner than a cell moves that much less air.
        covered = footprint.weights * charge.volume(matrices[0]) / gas.domain.cell**3
        passes = speed * (stop - begin) * values[THROTTLE] / charge.radius(matrices[0])
        blend = -np.expm1(-covered * passes)
        velocity = spray.clumps(np.array([(begin + stop) / 2]))[0]
        for axis, stride in enumerate(gas.grid["stride"]):
            for faces in (footprint.offsets, footprint.offsets + stride):
                gas.fields[axis, faces] += blend * (velocity[axis] - gas.fields[axis, faces])

    def after_step(self, step: Step) -> None:
        """Take the detonations' expansion out of the gas again."""
        while self._expanding:
            self._gas.pressure[EXPANSION, self._expanding.pop()] = 0

    def state(self) -> Arrays:
        return {"fired": self._fired.copy(), "fired_at": self._fired_at.copy()}

    def restore(self, state: Arrays) -> None:
        self._fired, self._fired_at = state["fired"].copy(), state["fired_at"].copy()
