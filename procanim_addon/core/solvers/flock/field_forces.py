"""Blender's force fields on boids, which feel them as particles of their mass do."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, load_vec, splat, store
from ...physics import fields as blender_fields
from ...physics.field_layout import WIND
from ...physics.fields import field_force
from ...physics.flocking.boid_state import POSITION, VELOCITY
from .records import SWERVE

#: Steps in the time in which a field's drag or a vortex acts.
_STEPS = 4


def _records(inputs: Chunk, frame: float, origin: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the fields, and the acceleration that a newton of theirs gives."""
    fields, settings = blender_fields.records(inputs, frame, origin), inputs.settings_at(frame)
    # A Wind is born with Flow, which would brake the boids' own flight however weak the wind.
    fields["flow"][fields["type"] == WIND] = 0
    return fields, settings["field_weight"] / settings["mass"]


def step_rate(inputs: Chunk, frame: float) -> float:
    """Return the steps a second that the fields need."""
    fields, scale = _records(inputs, frame, np.zeros(3))
    swing = (blender_fields.stiffness_of(fields) * abs(scale)) ** 0.5
    drag = blender_fields.drag_of(fields, 0.5 * inputs.settings_at(frame)["max_speed"])
    return _STEPS * max(drag * abs(scale), swing)


def add_forces(
    boids: np.ndarray,
    avoidance: np.ndarray,
    inputs: Chunk,
    frame: float,
    origin: np.ndarray,
    h: float,
) -> None:
    """Add the fields' acceleration for `h` seconds to SWERVE, which no rule limits."""
    fields, scale = _records(inputs, frame, origin)
    blender_fields.tamed(fields, 1.0, scale, h)
    if len(fields):
        parallel(_add, boids.shape[1] // WIDTH, boids, avoidance, fields, float(scale), grain=512)


@bare_kernel
def _add(
    start: int,
    stop: int,
    boids: np.ndarray,
    avoidance: np.ndarray,
    fields: np.ndarray,
    scale: float,
) -> None:
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, velocity = load_vec(boids, POSITION, i), load_vec(boids, VELOCITY, i)
        force = field_force(fields, position, velocity, splat(fields[0].seconds))
        store(avoidance, SWERVE, i, load_vec(avoidance, SWERVE, i) + force * scale)
