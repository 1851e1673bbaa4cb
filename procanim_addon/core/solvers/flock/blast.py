"""Scatters boids as an explosion's shock passes them."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from ...physics.flocking.boid_state import DRIFT, ID, POSITION, RANDOM, VELOCITY
from ...physics.gas_wind.shock_fronts import ShockFronts

#: The share of a free body's speed that a boid keeps, once its wings have braked it.
_KEPT = 0.4
#: In m/s: a shock with slower air goes unnoticed, and one with faster frightens a boid in full.
_FAINT, _VIOLENT = 0.2, 3.0


def scatter(
    fronts: ShockFronts, boids: np.ndarray, inputs: Chunk, start: float, end: float
) -> None:
    """Add to the drift of `boids`, a table of `boid_state`, before the step between two frames."""
    ids = boids[ID].view(np.int32)

    def locate(seconds: float) -> tuple[np.ndarray, np.ndarray]:
        velocities = boids[VELOCITY : VELOCITY + 3] + boids[DRIFT : DRIFT + 3]
        return ids, boids[POSITION : POSITION + 3] + velocities * seconds

    for gust in fronts.gusts(inputs, start, end, ids, locate):
        if gust.kick.any():
            settings, air = inputs.settings_at(start), np.linalg.norm(gust.air, axis=0)
            share = gust.shock.share(np.pi * settings["body_radius"] ** 2 / settings["mass"])
            alarm = np.clip((air - _FAINT) / (_VIOLENT - _FAINT), 0, 1)
            fright = alarm * (settings["gas_fright"] * settings["max_speed"])
            # Boids differ in this, or the flock would be moved as one and not scattered.
            speed = np.maximum(_KEPT * share * air, fright) * (0.5 + boids[RANDOM, gust.points])
            scale = gust.kick * speed / np.maximum(air, 1e-30)
            boids[DRIFT : DRIFT + 3, gust.points] += gust.air * scale
