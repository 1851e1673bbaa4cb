"""Chooses how many steps each of the emitter's frames takes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...physics import fields
from ...physics.colliders.scene import Colliders
from ...physics.guides.layout import SEGMENTS
from ...physics.integrators import steps_per_frame
from . import limits

#: The most sweeps in a frame that are taken for the sake of drag alone.
_MAX_DRAG_SWEEPS = 16
#: In 1/s: the fastest slowing by a quadratic Drag that is resolved.
_MAX_QUADRATIC_RATE = 500
#: Sweeps a second on a guide, if there is anything to hit. A sweep cuts the corner of a bend.
_GUIDED_RATE = 96


class Substeps(NamedTuple):
    """How a frame is divided."""

    #: Steps in the frame. Each is one sweep against the colliders.
    sweeps: int
    #: Steps of the integrator in each sweep, which cost far less.
    integrator_steps: int


class SubstepControl:
    """Picks the fewest steps that keep the lightest particle stable and follow the colliders."""

    def __init__(self, job: Job, colliders: Colliders, origin: np.ndarray) -> None:
        self._job, self._colliders, self._origin = job, colliders, origin
        #: Of any particle so far, in kg. With a keyed mass, light ones may outlive their key.
        self.min_mass = math.inf

    def _speed_in_drag(self, acting: np.ndarray, settings: Values) -> float:
        """Return the speed up to which steps resolve a quadratic Drag. It is tamed beyond that."""
        per_metre = float(np.abs(acting["drag"][:, 1]).sum()) * abs(settings["field_weight"])
        if not (per_metre := per_metre / self.min_mass):
            return 0.0
        start = math.hypot(*settings["velocity"]) + abs(settings["normal_speed"])
        terminal = math.sqrt(math.hypot(*settings["gravity"]) / per_metre)
        return min(max(start, terminal), _MAX_QUADRATIC_RATE / per_metre)

    def plan(self, frame: int, inputs: Chunk) -> Substeps:
        """Return the steps from `frame` to the next, or raise if no number would be stable."""
        fps, ends = self._job.fps, [inputs.settings_at(time) for time in (frame, frame + 1)]
        self.min_mass = min(self.min_mass, *map(limits.min_mass, ends))
        acting = fields.records(inputs, frame + 0.5, self._origin)
        drag = fields.drag_of(acting, self._speed_in_drag(acting, ends[0]))
        stiffness = fields.stiffness_of(acting)
        bounds = [limits.Stability(end, self.min_mass, drag, stiffness) for end in ends]
        bounds[0].require_stable(fps, f" at frame {frame}")
        if self._job.settings["substeps"]:
            return Substeps(self._job.settings["substeps"], 1)

        total = steps_per_frame(max(bound.step_rate for bound in bounds), fps)
        sweeps = max(
            steps_per_frame(limits.BASE_RATE, fps), self._colliders.steps_wanted(inputs, frame)
        )
        if SEGMENTS in self._job.static and (len(self._colliders) or ends[0].get("collide")):
            sweeps = max(sweeps, steps_per_frame(_GUIDED_RATE, fps))
        if any(end["repulsion"] for end in ends):
            sweeps = max(sweeps, total)
        elif len(self._colliders):
            # Between bounces a path is taken for a parabola, which it is not under strong drag.
            damping = max(bound.damping for bound in bounds)
            sweeps = max(sweeps, min(steps_per_frame(2 * damping, fps), _MAX_DRAG_SWEEPS))
        return Substeps(sweeps, -(-total // sweeps))
