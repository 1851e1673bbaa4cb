"""The springs' solver. docs/methods/springs.md gives the equations.

A frame is a few *stages*, for each of which the loads and contacts are found once, and a stage is
many small steps.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...compute.spin_barrier import run_on_threads
from ...physics import integrators
from ...physics.colliders.settings import KINDS
from . import layout as at
from . import settings as names
from .body import Body
from .loads import Loads
from .pace import Pace
from .state import extremes, in_world
from .stepping import run_explicit, run_implicit

_STAGES_A_SECOND, _MOST_STAGES_A_SECOND = 96, 960
#: The most that layers may close in a stage, in their thicknesses.
_CLOSING = 1.5
#: Steps a second, so that even the shortest stage has a few.
_SELF_COLLISION_RATE = 1500
_STIR = 1e-5  # m/s.
_NO_LAYERS = np.zeros((0, 4), np.int32), np.zeros((0, 8), np.float32)
#: In m/s. No sound bake gets near it, and a diverging one passes it within a few frames.
_BLOWN_UP = 1e5


class Solver:
    """Holds the vertices and advances them a frame at a time (see `kinds.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, settings = job, job.settings
        self._body = body = Body(job, first)
        self._pace = Pace(body, (job.frame_end - job.first_frame) / job.fps)
        self._loads, self._implicit = Loads(body, job), settings["integrator"] == "xpbd"
        self._method = integrators.method(
            "symplectic" if self._implicit else settings["integrator"]
        )
        self._work = aligned(1 if self._implicit else 6, body.rows, 4)
        self._led = np.concatenate([np.flatnonzero(body.held), body.haunted])
        self._led_rows = np.append(
            np.flatnonzero(body.held), body.vertices + np.arange(len(body.haunted))
        )
        #: Places, moves and roundings (see `layout`). The moves are for steps of `_h`.
        self._state, self._h = aligned(3, body.rows, 4), 1.0
        self._state[0, : body.count, :3], self._state[0, body.points :, 3] = body.mesh.points, 1
        self._state[1, : body.count, :3] = self._starting_velocity(first)
        if body.strands:
            self._state[1, body.points : body.points + len(body.mesh.edges), :3] = settings["spin"]
        self._reset_ease()

        # Each is loaded only if it is needed, so that a plain bake starts as soon as it can.
        self._obstacles = self._layers = None
        self._contacts = np.zeros(body.vertices // WIDTH, np.int8), body.table(0)
        self._closing = 0.0  # In m/s: the fastest that anything near was met in the last stage.
        if KINDS in job.static:
            from ...physics.colliders.scene import Colliders
            from .obstacles import Obstacles

            self._obstacles = Obstacles(body, Colliders(job, first, body.origin))
            self._obstacles.colliders.move(first, job.first_frame, 0, 0)
            self._obstacles.place(self._state, settings)
            self._contacts = self._obstacles.contacts
        if settings["self_collision"] and len(body.mesh.edges):
            from .self_collision import Layers

            self._layers = Layers(body, settings["self_thickness"])

    def _starting_velocity(self, first: Chunk) -> np.ndarray:
        """What is pinned is already moving with the animation, and so is the rest of its part."""
        body, job = self._body, self._job
        ends = [body.animated(first, job.first_frame + t / SAMPLES_PER_FRAME)[1] for t in (0, 1)]
        led = np.isin(body.mesh.parts, body.mesh.parts[self._led])[:, None]
        arms = body.mesh.points - np.average(body.mesh.points, axis=0, weights=body.masses)
        own = np.cross(job.settings["spin"], arms) + job.settings["velocity"]
        if job.settings["topology"] == "cloth":
            # A perfectly flat sheet could never buckle or flutter.
            stir = np.random.default_rng(job.settings["seed"]).normal(0, _STIR, own.shape)
            own += stir - np.average(stir, axis=0, weights=body.masses)
        return (ends[1] - ends[0]) * (SAMPLES_PER_FRAME * job.fps) * led + own * ~body.held[:, None]

    def _reset_ease(self) -> None:
        body = self._body
        self._state[1, : body.count, 3] = body.ease
        if body.strands:
            self._state[1, body.points : body.points + len(body.strands.ease), 3] = (
                body.strands.ease
            )

    def advance(self, frame: int, inputs: Chunk) -> None:
        body, settings = self._body, inputs.settings_at(frame + 0.5)
        pose = body.animated(inputs, frame) if len(self._led) else None
        steps, stages = self._plan(frame, inputs, settings)
        h = 1 / (steps * self._job.fps)
        if h != self._h:
            self._state[1, :, :3] *= np.float32(h / self._h)
        self._h = h
        done = 0
        while done < steps:
            count = self._stage_length(steps, stages, done)
            targets = pose[1] if pose else None
            if pose:
                before, pose = pose, body.animated(inputs, frame + (done + count) / steps)
                self._lead([before, pose], count)
            self._stage(inputs, frame, done / steps, (done + count) / steps, count, targets)
            done += count
        self._require_sound(frame + 1, steps, settings)

    def _plan(self, frame: int, inputs: Chunk, settings: Values) -> tuple[int, int]:
        """The steps and the stages in a frame."""
        fps, (spread, _) = self._job.fps, extremes(self._state[1], self._body.count)
        stages = math.ceil(_STAGES_A_SECOND / fps - 0.01)
        if self._obstacles:
            stages = max(stages, self._obstacles.colliders.steps_wanted(inputs, frame))
        if settings["substeps"]:
            return settings["substeps"], min(stages, settings["substeps"])
        gust = self._loads.strongest_gust(self._state, inputs, frame, settings["gas_strength"])
        rate = self._pace.rate(settings, spread / self._h, gust)
        steps = max(rate, _SELF_COLLISION_RATE * bool(self._layers)) / fps
        return stages * max(math.ceil(steps / stages), 4), stages

    def _stage_length(self, steps: int, stages: int, done: int) -> int:
        """The steps in the next stage of a frame: fewer than planned where layers meet fast."""
        left = min(edge for i in range(stages + 1) if (edge := steps * i // stages) > done) - done
        if not self._layers:
            return left
        # One layer may be stopped dead while the next comes on, and must not go unseen.
        rate = min(self._closing / (_CLOSING * self._layers.thickness), _MOST_STAGES_A_SECOND)
        return math.ceil(left / max(math.ceil(left * self._h * rate), 1))

    def _lead(self, poses: list[tuple[np.ndarray, np.ndarray]], steps: int) -> None:
        """Set the pinned vertices and the ghosts off toward where the animation has them."""
        start, end = (points[self._led] for _, points in poses)
        self._state[0, self._led_rows, :3], self._state[2, self._led_rows] = start, 0
        self._state[1, self._led_rows, :3] = (end - start) / steps
        if self._body.strands:
            self._body.strands.clamp(self._state, poses, steps)

    def _stage(
        self,
        inputs: Chunk,
        frame: int,
        start: float,
        end: float,
        steps: int,
        targets: np.ndarray | None,
    ) -> None:
        """`targets` are where the animation has the points as it starts, if any follow it."""
        body, state, middle = self._body, self._state, frame + (start + end) / 2
        settings = inputs.settings_at(middle)
        if not self._implicit:
            self._reset_ease()  # Their sums round it.
        find_loads = self._loads.finder(state, inputs, settings, middle, self._h, steps)
        layers, landing = _NO_LAYERS, 0.0

        def prepare(first: int, last: int) -> None:
            """The contacts (0) and the loads (1) need nothing of each other."""
            nonlocal landing
            if first == 0 and self._obstacles:
                self._obstacles.release(state[0], targets, settings)
                self._obstacles.colliders.move(inputs, frame, start, end)
                landing = self._obstacles.look(state, settings, self._h, steps)
            if last == 2:
                find_loads()

        patches = len(body.patches) - 1
        parallel(prepare, 2, grain=1 if self._obstacles and patches > 2 else 2)
        if settings["flock_range"]:
            from .flocking import accelerations

            own = state[:2, : body.count, :3]
            pull = accelerations(body, own[0], own[1] / self._h, settings) * ~body.held
            self._loads.table[at.PUSH : at.PUSH + 3, : body.count] += pull * self._h**2
        if self._layers:
            layers = self._layers.find(state, steps)
            self._closing = max(landing, self._layers.fastest(state[1], layers)) / self._h
        model, step = body.model(settings), self._step(settings, steps)
        args = state, model, self._loads.table, self._contacts, layers, step, self._work
        if self._implicit:
            run_on_threads(run_implicit, patches, *args)
        else:
            run_explicit(*args, self._method)
        if self._obstacles:
            self._obstacles.guard(state, settings, steps, rescue=end == 1)

    def _step(self, settings: Values, steps: int) -> Any:
        step, body = np.zeros(1, at.STEP)[0], self._body
        step["h"], step["count"], step["implicit"] = self._h, steps, self._implicit
        step["vertices"], step["ghosts"], step["points"] = body.vertices, body.ghosts, body.points
        step["bend_stride"] = self._pace.bend_stride(settings, self._h)
        step["bending"], step["bulk"] = body.bending(settings), self._pace.bulk(settings)
        for name in ("bend_damping", "stiffness", "damping", "self_friction"):
            step[name] = settings[name]
        return step

    def _require_sound(self, frame: int, steps: int, settings: Values) -> None:
        if extremes(self._state[1], self._body.count)[1] < _BLOWN_UP * self._h:
            return
        fix = "Bring extreme forces, pressure or animation back toward their defaults"
        if settings["substeps"] and not self._implicit:
            fix = (
                f"Raise substeps from {steps} or set it to 0 (automatic), set integrator to xpbd, "
            )
            fix += "or lower stiffness and damping"
        raise ProcAnimError(f"at frame {frame} the motion blew up, with no finite bound. {fix}.")

    def outputs(self) -> Arrays:
        body = self._body
        points = in_world(self._state, body.mesh.merged, body.origin, self._h)
        if body.carried:
            table = in_world(self._state, np.arange(body.count, dtype="i4"), body.origin, self._h)
            body.carried.place(table, body.mesh, self._state[0, body.points :], points)
        return {"points": points.view(names.POINT)[:, 0]}

    def constants(self) -> Arrays:
        return {"springs": self._body.drawn()}

    def state(self) -> Arrays:
        return {"state": self._state.copy(), "numbers": np.array([self._h, self._closing])}

    def restore(self, state: Arrays) -> None:
        self._state[:], (self._h, self._closing) = state["state"], state["numbers"].tolist()
        self._reset_ease()  # A live preview goes on from a state that had another mass.
