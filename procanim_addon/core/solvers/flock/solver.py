"""The flock's solver. docs/methods/particles.md gives the equations.

The rules are Reynolds's (1987), with the starling traits of Hildenbrandt, Carere and Hemelrijk
(2010) as options.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Record
from ...geometry.neighbours import new_query
from ...geometry.point_bvh import PointBvh
from ...physics import field_layout
from ...physics.colliders.settings import KINDS
from ...physics.flocking.boid_state import BANK, DRIFT, POSITION, STATE_ROWS
from ...physics.flocking.local_rules import RULE_ROWS, evaluate_rules
from ...physics.gas_wind import settings as gas
from ...physics.gas_wind.shock_fronts import ShockFronts, fronts_of
from ...physics.goals import layout as goal
from ...physics.ground import layout as ground
from ...physics.guides import layout as guides
from . import blast
from .looping.closing import Closing
from .looping.leader import JoinedLeader
from .looping.timing import turn_rate_of
from .output import to_points
from .perching import layout as perch
from .records import BOUNDS_MODES, OBSTACLE_ROWS, PLAIN_SETTINGS, STEP, WEIGHTS, WRAP
from .spawn import spawn
from .steering import integrate
from .trail import Trail

if TYPE_CHECKING:
    from .formation import Formation
    from .guiding import Guiding
    from .herd.animals import Herd
    from .perching.birds import Birds

    _Stateful = ShockFronts | Herd | Birds | Guiding | Formation | Closing | JoinedLeader

#: The rate, in Hz, for which the follow speed is capped and below which no step is automatic.
_BASE_RATE = 24
_MAX_AUTOMATIC_STEPS = 16  # In a 24th of a second.


class Solver:
    """Holds the boids and advances them a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job = job
        self._origin = job.static["origin"]
        self._has_fields = field_layout.CHOICES in job.static
        #: Whether anything but colliders adds to SWERVE.
        self._is_pushed = self._has_fields or guides.SEGMENTS in job.static or bool(job.period)
        self._solid_perch = None
        if perch.is_in(job.static):
            from .perching import solid

            self._solid_perch = solid.colliders(job, first)
        self._has_colliders = KINDS in job.static or bool(self._solid_perch)
        self._count = job.settings["count"]
        self._wander_phase = job.settings["seed"] * 61.803 % 100  # Another take, other gusts.
        settings = first.settings_at(job.first_frame)
        self._trail = Trail(settings["trail"])
        self._closing = Closing(job) if job.period else None
        self._joined = JoinedLeader(job) if job.period and "leader" in first.arrays else None
        step = self._step_record(first, settings, job.first_frame, 0.0)
        leader = self._leader(first, job.first_frame, 1 / SAMPLES_PER_FRAME)
        self._boids = spawn(settings, step, leader[3:, 0])
        self._wind, self._shocks = None, fronts_of(job, self._origin)
        if gas.MATRIX in job.static:
            from ...physics.gas_wind.baked_wind import BakedWind

            self._wind, plain = BakedWind(job, self._origin), self._boids
            self._boids = aligned(DRIFT + 3, padded(self._count))
            self._boids[:STATE_ROWS] = plain
        self._bvh = PointBvh(self._count, len(self._boids))
        self._rules = aligned(RULE_ROWS, padded(self._count))
        self._avoidance = aligned(OBSTACLE_ROWS, padded(self._count))
        self._startle_roll, self._memory = settings["startle_roll"], Recycler()
        self._obstacles = None
        if self._has_colliders:
            # Only here, so that a flock without colliders starts as soon as it can.
            from ...physics.colliders.scene import Colliders
            from .obstacles import Obstacles

            self._obstacles = Obstacles(self._solid_perch or Colliders(job, first, self._origin))
            self._obstacles.colliders.move(first, job.first_frame, 0, 0)
            self._obstacles.depenetrate(self._boids)
            self._obstacles.slide(self._boids, None, settings, step)
        self._formation: Formation | None = None
        if goal.is_in(job.static):
            from . import formation

            self._formation = formation.Formation(job)
        self._herd = self._birds = None
        if ground.is_in(job.static):
            from .herd import animals

            self._herd = animals.Herd(job, self._obstacles, self._boids, settings, step, leader)
        elif perch.is_in(job.static):
            from .perching import birds

            self._birds = birds.Birds(job, self._obstacles, self._boids, settings)
        self._guiding = None
        if guides.SEGMENTS in job.static:
            from . import guiding

            herd_radius = self._herd.radius if self._herd else 0.0
            self._guiding = guiding.Guiding(job, first, self._origin, herd_radius)

    def advance(self, frame: int, inputs: Chunk) -> None:
        inputs = self._joined.joined(frame, inputs) if self._joined else inputs
        substeps = self._job.settings["substeps"] or self._automatic_substeps(inputs, frame)
        if self._formation:
            self._formation.begin_frame(inputs, frame, self._boids)
        for substep in range(substeps):
            self._step(inputs, frame, substep, substeps)
        if self._obstacles and not self._herd and self._obstacles.colliders.changes(inputs, frame):
            positions = self._boids[POSITION : POSITION + 3, : self._count]
            radius = inputs.settings_at(frame + 1)["body_radius"]
            self._obstacles.colliders.finish_frame(inputs, frame, positions, radius)
        if self._closing and self._closing.needs(frame + 1):
            self._closing.arrive(frame + 1, self._points(), inputs, is_herd=bool(self._herd))

    def _step(self, inputs: Chunk, frame: int, substep: int, substeps: int) -> None:
        """Find neighbours, evaluate the rules, look ahead, advect, integrate and collide."""
        now, obstacles = frame + substep / substeps, self._obstacles
        herd, birds = self._herd, self._birds
        settings = herd.scaled(inputs.settings_at(now)) if herd else inputs.settings_at(now)
        step = self._step_record(inputs, settings, now, 1 / substeps)
        leader = self._leader(inputs, now, 1 / substeps)
        predators = np.array((inputs.at("predators", now) - self._origin).T, "f4", order="C")

        points = self._bvh.update(self._boids)
        boids = self._boids = points.table
        evaluate_rules(points, _neighbour_query(settings, step), self._rules)
        if obstacles:
            obstacles.colliders.move(inputs, frame, substep / substeps, (substep + 1) / substeps)
        if obstacles and not herd:
            obstacles.look_ahead(boids, self._avoidance, settings, step)
        before = boids[: BANK if birds else POSITION + 3].copy() if obstacles or birds else boids
        if self._shocks:
            end = frame + (substep + 1) / substeps
            blast.scatter(self._shocks, boids[:, : self._count], inputs, now, end)
        if self._is_pushed and (herd or not obstacles):
            self._avoidance[:] = 0  # For a flight, the obstacles have written it anew.
        if self._has_fields:
            self._add_fields(inputs, now + 0.5 / substeps, step)
        if self._wind:
            self._advect(inputs, frame, now + 0.5 / substeps, float(step["h"]))
        steering = boids, self._rules, self._avoidance, leader, predators
        share = self._closing.guide_share if self._closing else 1.0
        guided = self._guiding.steer(*steering, step, inputs, now, share) if self._guiding else None
        formation = self._formation if self._formation and self._formation.is_active else None
        if formation and self._guiding:
            formation.wait_for(self._guiding.kept(), float(step["h"]) / settings["goal_time"])
        span = substep / substeps, (substep + 1) / substeps
        if self._closing and herd:
            self._closing.urge(boids, self._avoidance, step)
            guided = self._closing.halted(boids.shape[1], guided)
        elif self._closing:
            self._closing.steer(boids, self._avoidance, settings)
        if herd:
            holds = formation.aim(boids, predators, step, *span) if formation else None
            herd.step(*steering, settings, step, guided, holds)
        else:
            start = boids[: BANK + 1].copy() if formation else boids
            integrate(*steering, step)
            if formation:
                formation.fly(boids, start, self._avoidance, predators, settings, step, *span)
            if birds:
                birds.steer(boids, before, predators, settings, float(step["h"]))
            if obstacles:
                obstacles.slide(boids, before[POSITION : POSITION + 3], settings, step)
            if birds:
                birds.settle(boids, before, settings, float(step["h"]))

        self._wander_phase += float(step["h"]) / settings["wander_time"]
        self._startle_roll = settings["startle_roll"]

    def _add_fields(self, inputs: Chunk, middle: float, step: Record) -> None:
        from .field_forces import add_forces  # Only here, as for the colliders.
        from .herd.wishes import lag_of

        h = lag_of(step) if self._herd else float(step["h"])
        add_forces(self._boids, self._avoidance, inputs, middle, self._origin, h)

    def _advect(self, inputs: Chunk, frame: int, middle: float, h: float) -> None:
        from .advection import advect  # Only here, as for the colliders.

        assert self._wind
        settings = inputs.settings_at(middle)
        seconds = (middle - self._job.first_frame) / self._job.fps
        field = self._wind.field(inputs, frame, settings["gas_strength"])
        fright = float(settings["gas_fright"] * settings["max_speed"] * self._wind.is_within_bake)
        recovery = float(settings["gas_recovery"])
        advect(self._boids, field, self._wind.table, seconds, h, recovery, fright)

    def outputs(self) -> Arrays:
        return {"points": self._closing.shown(self._points()) if self._closing else self._points()}

    def _points(self) -> np.ndarray:
        if self._herd:
            return self._herd.points()
        points = to_points(self._boids, self._count, self._origin, self._startle_roll, self._memory)
        return self._birds.extended(points) if self._birds else points

    def _stateful(self) -> list[_Stateful]:
        parts = self._shocks, self._herd, self._birds, self._guiding, self._formation
        return [part for part in (*parts, self._closing, self._joined) if part]

    def state(self) -> Arrays:
        state = {
            "boids": self._boids.copy(),
            "wear": self._bvh.sort_state.copy(),
            "trail": self._trail.history,
            "wander_phase": np.array(self._wander_phase),
        }
        for part in self._stateful():
            state |= part.state()
        return state

    def restore(self, state: Arrays) -> None:
        self._boids[:] = state["boids"]
        self._bvh.sort_state[:] = state["wear"]
        self._trail.history = state["trail"]
        self._wander_phase = float(state["wander_phase"])
        for part in self._stateful():
            part.restore(state)

    def _automatic_substeps(self, inputs: Chunk, frame: int) -> int:
        """Return the number of steps for a frame.

        There are at least 24 a second, and enough to follow the colliders and not to overshoot a
        velocity.
        """
        settings = inputs.settings_at(frame)
        weight = _weights(settings)
        damping = sum(weight[rule] * settings[f"{rule}_gain"] for rule in ("alignment", "follow"))
        rate = damping / settings["mass"]
        if self._has_fields:
            from .field_forces import step_rate

            rate = max(rate, step_rate(inputs, frame))
        rate = min(max(rate, _BASE_RATE), _BASE_RATE * _MAX_AUTOMATIC_STEPS)
        substeps = math.ceil(rate / self._job.fps - 0.01)  # 23.976 fps is one step, not two.
        if self._obstacles:
            return max(substeps, self._obstacles.colliders.steps_wanted(inputs, frame))
        return substeps

    def _leader(self, inputs: Chunk, now: float, frames: float) -> np.ndarray:
        """Return `Trail.knots` for a step that lasts `frames` from the frame `now`."""
        if "leader" not in inputs.arrays:
            return np.zeros((6, 1), np.float32)
        here, there = (inputs.at("leader", time) - self._origin for time in (now, now + frames))
        knots = self._trail.knots(now / self._job.fps, frames / self._job.fps, here, there)
        return self._joined.drawn_out(knots) if self._joined else knots

    def _step_record(self, inputs: Chunk, settings: Values, now: float, frames: float) -> Record:
        step = np.zeros(1, STEP)[0]
        h = frames / self._job.fps
        for name in PLAIN_SETTINGS:
            step[name] = settings[name]
        for name, weight in _weights(settings).items():
            step[name] = weight
        step["h"], step["obstacles"] = h, self._has_colliders or self._is_pushed
        step["max_turn"] = min(turn_rate_of(self._job, settings) * h, math.pi)
        step["follow_speed"] = min(settings["max_speed"], settings["range"] * _BASE_RATE)
        step["wander_phase"] = self._wander_phase
        if "leader" not in inputs.arrays and settings["roost_radius"] <= 0:
            step["follow"] = 0  # Nothing to follow. A roost lies round the origin instead.
        if "bounds" in inputs.arrays:
            # The box that the boids must be in when the step is over.
            step["low"], step["high"] = inputs.at("bounds", now + frames) - self._origin
            step["bounds_mode"] = 1 + BOUNDS_MODES.index(settings["bounds_mode"])
        return step


def _neighbour_query(settings: Values, step: Record) -> Record:
    period = step["high"] - step["low"] if step["bounds_mode"] == WRAP else 0.0
    return new_query(
        settings["range"], settings["max_neighbors"], settings["field_of_view"], period
    )


def _weights(settings: Values) -> dict[str, float]:
    """Return the rules' weights as fractions of their sum."""
    total = sum(settings[rule] for rule in WEIGHTS)
    # Weights reach here as float32, so 0.3 and 3 are not in exact proportion to 0.1 and 1. A flock
    # is chaotic and would show that last bit; rounding the fractions removes it.
    return {rule: round(settings[rule] / total, 5) for rule in WEIGHTS}
