"""The flock solver: Reynolds' (1987) rules, with the starling traits of Hildenbrandt, Carere and
Hemelrijk (2010) as options. docs/methods/particles.md gives the equations."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned, parallel
from ...compute.vectors import Record
from ...geometry.neighbours import QUERY, Tree, padded
from ...physics.colliders.settings import KINDS
from ...physics.gas_wind import settings as gas
from . import layout as at
from .output import pack
from .senses import sense
from .spawn import spawn
from .steering import move
from .trail import Trail

#: The rate, in Hz, for which the follow speed is capped and below which no step is automatic.
_BASE_RATE = 24
_MOST_AUTOMATIC_STEPS = 16  # In a 24th of a second.


class Solver:
    """Holds the boids and advances them a frame at a time (see `kinds.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job = job
        self._origin = job.static["origin"]
        self._count = job.settings["count"]
        self._wander_phase = job.settings["seed"] * 61.803 % 100  # Another take, other gusts.
        settings = first.settings_at(job.first_frame)
        self._trail = Trail(settings["trail"])
        step = self._step_record(first, settings, job.first_frame, 0.0)
        leader = self._leader(first, job.first_frame, 1 / SAMPLES_PER_FRAME)
        self._boids = spawn(settings, step, leader[3:, 0])
        self._air = None
        if gas.MATRIX in job.static:
            from ...physics.gas_wind.baked_wind import BakedWind

            self._air, plain = BakedWind(job, self._origin), self._boids
            self._boids = aligned(at.DRIFT + 3, padded(self._count))
            self._boids[: at.STATE_ROWS] = plain
        self._tree = Tree(self._count, len(self._boids))
        self._senses = aligned(at.SENSE_ROWS, padded(self._count))
        self._startle_roll = settings["startle_roll"]
        self._obstacles = None
        if KINDS in job.static:
            # Only here, so that a flock without colliders starts as soon as it can.
            from ...physics.colliders.scene import Colliders
            from .obstacles import Obstacles

            self._obstacles = Obstacles(Colliders(job, first, self._origin))
            self._obstacles.colliders.move(first, job.first_frame, 0, 0)
            self._obstacles.gather(self._boids)
            self._obstacles.glide(self._boids, None, settings, step)

    def advance(self, frame: int, inputs: Chunk) -> None:
        substeps = self._job.settings["substeps"] or self._automatic(inputs.settings_at(frame))
        leaves, obstacles = self._tree.leaves, self._obstacles
        if obstacles and not self._job.settings["substeps"]:
            substeps = max(substeps, obstacles.colliders.steps_wanted(inputs, frame))
        for substep in range(substeps):
            now = frame + substep / substeps
            settings = inputs.settings_at(now)
            step = self._step_record(inputs, settings, now, 1 / substeps)
            leader = self._leader(inputs, now, 1 / substeps)
            predators = np.array((inputs.at("predators", now) - self._origin).T, "f4", order="C")

            self._boids = self._tree.update(self._boids)
            tree = (self._tree.boxes, self._tree.levels, query_record(settings, step))
            parallel(sense, leaves, self._boids, *tree, self._senses, grain=64)
            if obstacles:
                obstacles.colliders.move(
                    inputs, frame, substep / substeps, (substep + 1) / substeps
                )
                obstacles.look(self._boids, self._senses, settings, step)
                before = self._boids[at.POSITION : at.POSITION + 3].copy()
            if self._air:
                self._drift(inputs, frame, now + 0.5 / substeps, float(step["h"]))
            parallel(move, leaves, self._boids, self._senses, leader, predators, step, grain=512)
            if obstacles:
                obstacles.glide(self._boids, before, settings, step)

            self._wander_phase += float(step["h"]) / settings["wander_time"]
            self._startle_roll = settings["startle_roll"]

    def _drift(self, inputs: Chunk, frame: int, middle: float, h: float) -> None:
        from .drift import carry

        assert self._air
        settings, seconds = (
            inputs.settings_at(middle),
            (middle - self._job.first_frame) / self._job.fps,
        )
        wind = self._air.field(inputs, frame, settings["gas_strength"]), self._air.table
        fright = float(settings["gas_fright"] * settings["max_speed"] * self._air.is_within_bake)
        timing = seconds, h, float(settings["gas_recovery"])
        parallel(carry, self._tree.leaves, self._boids, *wind, *timing, fright, grain=512)

    def outputs(self) -> Arrays:
        boids = self._boids
        if self._air:
            boids = boids.copy()
            boids[at.VELOCITY : at.VELOCITY + 3] += boids[at.DRIFT :]
        points = np.empty(self._count + 1, at.POINT)
        floats = points.view(np.float32).reshape(-1, 4)
        broken = np.zeros(1, bool)
        args = (self._origin, math.tan(self._startle_roll / 2), floats, broken)
        parallel(pack, self._tree.leaves, boids, *args, grain=512)
        if broken[0]:
            raise ProcAnimError(
                "the boids' motion is no longer a finite number. Bring extreme values of the "
                "gains, max_force, mass or the leader's position back toward their defaults."
            )
        return {"points": points[:-1]}

    def state(self) -> Arrays:
        return {
            "boids": self._boids.copy(),
            "wear": self._tree.wear.copy(),
            "trail": self._trail.history,
            "wander_phase": np.array(self._wander_phase),
        }

    def restore(self, state: Arrays) -> None:
        self._boids[:] = state["boids"]
        self._tree.wear[:] = state["wear"]
        self._trail.history = state["trail"]
        self._wander_phase = float(state["wander_phase"])

    def _automatic(self, settings: Values) -> int:
        """Steps a frame: at least 24 a second, and short enough not to overshoot a velocity."""
        weight = _weights(settings)
        damping = sum(weight[rule] * settings[f"{rule}_gain"] for rule in ("alignment", "follow"))
        rate = min(max(damping / settings["mass"], _BASE_RATE), _BASE_RATE * _MOST_AUTOMATIC_STEPS)
        return math.ceil(rate / self._job.fps - 0.01)  # 23.976 fps is one step, not two.

    def _leader(self, inputs: Chunk, now: float, frames: float) -> np.ndarray:
        if "leader" not in inputs.arrays:
            return np.zeros((6, 1), np.float32)
        here, there = (inputs.at("leader", time) - self._origin for time in (now, now + frames))
        return self._trail.knots(now / self._job.fps, frames / self._job.fps, here, there)

    def _step_record(self, inputs: Chunk, settings: Values, now: float, frames: float) -> Record:
        step = np.zeros(1, at.STEP)[0]
        h = frames / self._job.fps
        for name in at.PLAIN_SETTINGS:
            step[name] = settings[name]
        for name, weight in _weights(settings).items():
            step[name] = weight
        step["h"], step["obstacles"] = h, KINDS in self._job.static
        step["turn"] = min(settings["max_turn_rate"] * h, math.pi)
        step["follow_speed"] = min(settings["max_speed"], settings["range"] * _BASE_RATE)
        step["wander_phase"] = self._wander_phase
        if "leader" not in inputs.arrays and settings["roost_radius"] <= 0:
            step["follow"] = 0  # Nothing to follow. A roost lies round the origin instead.
        if "bounds" in inputs.arrays:
            # The box that the boids must be in when the step is over.
            step["low"], step["high"] = inputs.at("bounds", now + frames) - self._origin
            step["bounds_mode"] = 1 + at.BOUNDS_MODES.index(settings["bounds_mode"])
        return step


def query_record(settings: Values, step: Record) -> Record:
    query = np.zeros(1, QUERY)[0]
    query["count"] = settings["count"]
    query["cap"] = settings["max_neighbors"]
    query["range"] = settings["range"]
    query["sight"] = math.cos(settings["field_of_view"] / 2)
    if step["bounds_mode"] == at.WRAP:
        query["period"] = step["high"] - step["low"]
    return query


def _weights(settings: Values) -> dict[str, float]:
    total = sum(settings[rule] for rule in at.WEIGHTS)
    # Weights reach here as float32, so 0.3 and 3 are not in exact proportion to 0.1 and 1. A flock
    # is chaotic and would show that last bit; rounding the shares removes it.
    return {rule: round(settings[rule] / total, 5) for rule in at.WEIGHTS}
