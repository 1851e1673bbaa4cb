"""The shock that each detonation sends out, for other simulations to feel."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...physics.fire.model import FireModel
from ...physics.fire.parts import Part, Step
from ...physics.gas.fluid import Gas
from ...physics.gas_wind.shock import Shock
from .charges import Charge
from .charges_layout import MATRICES, MESH
from .firing import Firing

#: For a fireball 3 m wide at a violence of 1: the air's speed in m/s, and its duration in s.
_SPEED, _DURATION = 24.0, 0.15
#: This many random points find a mesh's centre of volume.
_CENTRE_POINTS = 2048


def blast_scales(model: FireModel, charge: Charge) -> tuple[float, float]:
    """Return the radius of a charge's fireball, and its times over those of one 3 m wide."""
    radius = model.settings["size"] / 2 * charge.strength ** (1 / 3)
    return radius, model.time_scale * charge.strength ** (1 / 6)


class Detonations(Part):
    """Notes when and where each charge goes off. It must follow the `Firing`."""

    def __init__(self, job: Job, gas: Gas, firing: Firing) -> None:
        self._job, self._gas, self._firing = job, gas, firing
        self.charges = firing.charges
        #: For each charge, the frame and then its centre in the world; NaN until it has gone off.
        self.rows = np.full((len(firing.charges), 4), np.nan)

    def begin_lap(self, inputs: Chunk, frame: int) -> None:
        self.rows[:] = np.nan

    def before_step(self, step: Step) -> None:
        job = self._job
        frames = job.first_frame + self._firing.fired * job.fps
        due = self._firing.fired < (step.end - job.first_frame) / job.fps
        for index in np.flatnonzero(due & np.isnan(self.rows[:, 0])):
            charge, centre = self.charges[index], np.zeros(3)
            if charge.shape == MESH:
                centre = charge.first_points(_CENTRE_POINTS).mean(axis=1)
            matrix = self._gas.domain.to_world @ step.inputs.at(MATRICES, frames[index])[index]
            self.rows[index] = round(frames[index], 6), *matrix[:3] @ [*centre, 1]

    def shocks(self) -> list[Shock]:
        """Return the shocks that have left so far, the earliest first."""
        settings, found = self._job.settings, []
        speed = _SPEED * math.sqrt(settings["violence"]) * settings["shock"]
        for charge, (frame, x, y, z) in zip(self.charges, self.rows.tolist(), strict=True):
            is_lead_in = self._job.period and frame < self._job.frame_start
            if speed and not math.isnan(frame) and not is_lead_in:
                radius, pace = blast_scales(FireModel(settings), charge)
                found.append(Shock(frame, x, y, z, radius, speed * pace, _DURATION * pace))
        return sorted(found)

    def state(self) -> Arrays:
        return {"detonations": self.rows.copy()}

    def restore(self, state: Arrays) -> None:
        self.rows = state["detonations"].copy()
