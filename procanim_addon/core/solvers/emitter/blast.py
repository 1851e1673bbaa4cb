"""Throws particles as an explosion's shock passes them."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from ...physics.gas_wind.shock_fronts import ShockFronts
from .layout import AGE, ANCHOR, ID, LIFETIME, MASS, POSITION, RADIUS, VELOCITY

#: The area that gives a `drag` of 1 N·s/m, in m², in air at 10 m/s. A leaf is wider than the
#: radius with which it collides, and only its drag says so.
_AREA_PER_DRAG = 1 / 6
#: Seconds. A particle that is born with the detonation is hit, however its age was rounded.
_AGE_TOLERANCE = 1e-6


def throw(
    fronts: ShockFronts, particles: np.ndarray, inputs: Chunk, start: float, end: float
) -> None:
    """Change the velocities of `particles`, a table of `layout`, before the step between frames."""
    ids, velocities = particles[ID].view(np.uint32), particles[VELOCITY : VELOCITY + 3]

    def locate(seconds: float) -> tuple[np.ndarray, np.ndarray]:
        ages = particles[AGE] + (start % 1 / inputs.job.fps + seconds)
        alive = (ages > -_AGE_TOLERANCE) & (ages < particles[LIFETIME])
        positions = particles[POSITION : POSITION + 3] + velocities * np.clip(ages, 0, seconds)
        return ids[alive], positions[:, alive]

    for gust in fronts.gusts(inputs, start, end, ids, locate):
        if gust.kick.any():
            mass, radius, anchor = (particles[row, gust.points] for row in (MASS, RADIUS, ANCHOR))
            drag = inputs.settings_at(start)["drag"]
            area = np.maximum(np.pi * radius**2, _AREA_PER_DRAG * drag)
            share = gust.shock.share(area / mass) * (anchor == 0)
            velocities[:, gust.points] += gust.air * (gust.kick * share)
