"""The springs' solver. docs/methods/springs.md gives the equations.

A frame is a few *steps*. Each finds its contacts and external forces once, and then takes many
small *substeps* (Macklin et al. 2019).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...physics import integrators
from ...physics.colliders.settings import KINDS
from .body import Body
from .contacts import ColliderContacts, Contacts, SelfContacts, empty_self_contacts
from .explicit import new_workspace, step_explicit
from .external_forces import ExternalForces
from .integration import ACCELERATION, Forces
from .mesh import Pose
from .model import STEP
from .scheduling import step_xpbd
from .settings import POINT
from .state import displacement_range, in_world, new_state
from .time_step import Interval, SubstepEstimator, bulk_modulus

#: Steps a second.
_MIN_STEP_RATE, _MAX_STEP_RATE = 96, 960
#: The most that two layers of the mesh may close in a step, in their thicknesses.
_MAX_CLOSING = 1.5
#: Substeps a second with self-collision, so that even the shortest step has a few.
_SELF_COLLISION_RATE = 1500
#: In m/s: the noise in cloth's starting velocity. A perfectly flat sheet could never buckle.
_STARTING_NOISE = 1e-5
#: In m/s. No sound bake gets near it, and a diverging one passes it within a few frames.
_DIVERGED_SPEED = 1e5
_NO_SELF_CONTACTS = empty_self_contacts()


class Solver:
    """Holds a body's state and advances it a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, settings = job, job.settings
        self._body = body = Body(job, first)
        self._estimator = SubstepEstimator(body, (job.frame_end - job.first_frame) / job.fps)
        self._external = ExternalForces(body, job)
        self._forces = Forces(self._external.table, bending=aligned(body.rows, 4))
        self._implicit = settings["integrator"] == "xpbd"
        if not self._implicit:
            self._method = integrators.method(settings["integrator"])
            self._workspace = new_workspace(body.rows)

        # The vertices whose animation is followed, and the rows that follow it.
        pinned = np.flatnonzero(body.pinned)
        self._animated = np.concatenate([pinned, body.soft_pinned])
        self._kinematic_rows = np.concatenate([pinned, body.target_rows])
        #: The length in seconds of the substeps that the displacements are for.
        self._h = 1.0
        self._state = new_state(body.rows)
        self._set_starting_state(first)

        # Each detector is imported only if it is needed, so that a plain bake starts sooner.
        self._collision = self._self_collision = None
        self._collider_contacts = ColliderContacts(
            np.zeros(body.vertex_rows // WIDTH, np.int8), body.vertex_table(0)
        )
        #: In m/s: the fastest approach to a collider or to another layer in the last step.
        self._closing_speed = 0.0
        if KINDS in job.static:
            from .collider_collision import ColliderCollision

            self._collision = ColliderCollision(body, job, first)
            self._collision.resolve_starting_overlaps(self._state, settings)
            self._collider_contacts = self._collision.contacts
        if settings["self_collision"] and len(body.mesh.edges):
            from .self_collision import SelfCollision

            self._self_collision = SelfCollision(body.mesh, settings["self_thickness"])

    def advance(self, frame: int, inputs: Chunk) -> None:
        body, settings = self._body, inputs.settings_at(frame + 0.5)
        substeps, steps = self._plan_frame(frame, inputs, settings)
        self._set_substep_length(1 / (substeps * self._job.fps))
        pose = body.animated_pose(inputs, frame) if len(self._animated) else None
        done = 0
        while done < substeps:
            count = self._next_step_length(substeps, steps, done)
            interval = Interval(frame, done / substeps, (done + count) / substeps, count, self._h)
            start_pose = pose
            if start_pose:
                pose = body.animated_pose(inputs, frame + interval.end)
                self._drive_pins(start_pose, pose, count)
            self._step(inputs, interval, start_pose)
            done += count
        self._require_bounded(frame + 1, substeps, settings)

    def _step(self, inputs: Chunk, interval: Interval, pose: Pose | None) -> None:
        """Take one step. `pose` is the animation's at its start, if any vertex follows that."""
        body, state, substeps = self._body, self._state, interval.substeps
        settings = inputs.settings_at(interval.middle)
        body.update_model(settings)
        if not self._implicit:
            self._reset_inverse_masses()  # The explicit integrators' sums round them.

        # 1. Find the external forces and the contacts, which hold for all the substeps.
        find_forces = self._external.prepare(state, inputs, settings, interval)
        if self._collision:
            detect = partial(self._collision.detect, state, inputs, settings, interval, pose)
            _run_both(detect, find_forces, side_by_side=body.partition.count > 2)
        else:
            find_forces()
        if settings["flock_range"]:
            self._add_flocking(settings)
        contacts = Contacts(self._collider_contacts, self._detect_self_contacts(substeps))

        # 2. Take the substeps.
        step = self._step_record(settings, substeps)
        if self._implicit:
            step_xpbd(body.model, state, contacts, self._forces, step)
        else:
            step_explicit(
                body.model, state, contacts, self._forces, step, self._method, self._workspace
            )

        # 3. Stop what went through a collider that no contact foresaw.
        if self._collision:
            self._collision.stop_tunnelling(state, settings, interval)

    def _detect_self_contacts(self, substeps: int) -> SelfContacts:
        """Return the step's self-contacts, and note how fast anything is closing."""
        if not self._self_collision:
            return _NO_SELF_CONTACTS
        contacts = self._self_collision.detect(self._state, substeps)
        on_colliders = self._collision.max_approach if self._collision else 0.0
        on_itself = self._self_collision.max_relative_displacement(self._state, contacts)
        self._closing_speed = max(on_colliders, on_itself) / self._h
        return contacts

    def _add_flocking(self, settings: Values) -> None:
        from .flocking import accelerations

        body, state = self._body, self._state
        positions = state.positions[: body.count, :3]
        velocities = state.displacements[: body.count, :3] / self._h
        steering = accelerations(body, positions, velocities, settings) * ~body.pinned
        self._forces.external[ACCELERATION : ACCELERATION + 3, : body.count] += (
            steering * self._h**2
        )

    def _drive_pins(self, start: Pose, end: Pose, substeps: int) -> None:
        """Give pinned vertices and targets the velocity that reaches the pose `end` in time."""
        state, rows = self._state, self._kinematic_rows
        before, after = start.points[self._animated], end.points[self._animated]
        state.positions[rows, :3], state.rounding_errors[rows] = before, 0
        state.displacements[rows, :3] = (after - before) / substeps
        if self._body.strands:
            self._body.strands.drive_clamps(state, start, end, substeps)

    def _step_record(self, settings: Values, substeps: int) -> Any:
        """Return a `model.STEP`."""
        step, body = np.zeros(1, STEP)[0], self._body
        step["h"], step["substeps"], step["implicit"] = self._h, substeps, self._implicit
        step["target_start"], step["spare_start"] = body.vertex_rows, body.partition.spare_start
        step["orientation_start"] = body.orientation_start
        step["bend_interval"] = self._estimator.bend_interval(settings, self._h)
        bending = np.float32(body.bending_stiffness(settings)) * step["h"]
        step["bend_spring"] = bending * step["h"]
        step["bend_damper"] = bending * np.float32(settings["bend_damping"])
        step["bulk_modulus"] = bulk_modulus(settings)
        for name in ("stiffness", "damping", "self_friction"):
            step[name] = settings[name]
        return step

    def _plan_frame(self, frame: int, inputs: Chunk, settings: Values) -> tuple[int, int]:
        """Return how many substeps and how many steps a frame takes."""
        fps = self._job.fps
        steps = math.ceil(_MIN_STEP_RATE / fps - 0.01)
        if self._collision:
            steps = max(steps, self._collision.colliders.steps_wanted(inputs, frame))
        if settings["substeps"]:
            return settings["substeps"], min(steps, settings["substeps"])
        spread, _ = displacement_range(self._state.displacements, self._body.count)
        gust = self._external.max_gas_speed(self._state, inputs, frame, settings["gas_strength"])
        rate = self._estimator.rate(settings, spread / self._h, gust)
        substeps = max(rate, _SELF_COLLISION_RATE * bool(self._self_collision)) / fps
        return steps * max(math.ceil(substeps / steps), 4), steps

    def _next_step_length(self, substeps: int, steps: int, done: int) -> int:
        """Return the substeps in a frame's next step: fewer than planned if layers close fast."""
        ends = (substeps * i // steps for i in range(steps + 1))
        planned = min(end for end in ends if end > done) - done
        if not self._self_collision:
            return planned
        # One layer may be stopped dead while the next comes on, which detection must not miss.
        rate = self._closing_speed / (_MAX_CLOSING * self._self_collision.thickness)
        pieces = max(math.ceil(planned * self._h * min(rate, _MAX_STEP_RATE)), 1)
        return math.ceil(planned / pieces)

    def _set_substep_length(self, h: float) -> None:
        if h != self._h:
            self._state.displacements[:, :3] *= np.float32(h / self._h)
        self._h = h

    def _set_starting_state(self, first: Chunk) -> None:
        body, state = self._body, self._state
        state.positions[: body.count, :3] = body.mesh.points
        state.positions[body.orientation_start :, 3] = 1
        state.displacements[: body.count, :3] = self._starting_velocities(first)
        if body.strands:
            state.displacements[body.strands.rod_rows, :3] = self._job.settings["spin"]
        self._reset_inverse_masses()

    def _starting_velocities(self, first: Chunk) -> np.ndarray:
        """Return (n, 3) in m/s. A part with any pin starts out moving with the animation."""
        body, mesh, job = self._body, self._body.mesh, self._job
        now, soon = (
            body.animated_pose(first, job.first_frame + sample / SAMPLES_PER_FRAME).points
            for sample in (0, 1)
        )
        attached = np.isin(mesh.parts, mesh.parts[self._animated])[:, None]
        arms = mesh.points - np.average(mesh.points, axis=0, weights=body.masses)
        given = np.cross(job.settings["spin"], arms) + job.settings["velocity"]
        if job.settings["topology"] == "cloth":
            random = np.random.default_rng(job.settings["seed"])
            noise = random.normal(0, _STARTING_NOISE, given.shape)
            given += noise - np.average(noise, axis=0, weights=body.masses)
        return (soon - now) * (SAMPLES_PER_FRAME * job.fps) * attached + given * ~body.pinned[
            :, None
        ]

    def _reset_inverse_masses(self) -> None:
        body, displacements = self._body, self._state.displacements
        displacements[: body.count, 3] = body.inverse_masses
        if body.strands:
            displacements[body.strands.rod_rows, 3] = body.strands.inverse_inertias

    def _require_bounded(self, frame: int, substeps: int, settings: Values) -> None:
        _, largest = displacement_range(self._state.displacements, self._body.count)
        if largest < _DIVERGED_SPEED * self._h:
            return
        fix = "Bring extreme forces, pressure or animation back toward their defaults"
        if settings["substeps"] and not self._implicit:
            fix = (
                f"Raise substeps from {substeps} or set it to 0 (automatic), "
                "set integrator to xpbd, or lower stiffness and damping"
            )
        raise ProcAnimError(f"at frame {frame} the motion blew up, with no finite bound. {fix}.")

    def outputs(self) -> Arrays:
        body, state = self._body, self._state
        vertices = in_world(state, body.mesh.point_of_vertex, body.origin, self._h)
        if body.embedded:
            points = in_world(state, np.arange(body.count, dtype="i4"), body.origin, self._h)
            orientations = state.positions[body.orientation_start :]
            body.embedded.interpolate(body.mesh, points, orientations, vertices)
        return {"points": vertices.view(POINT)[:, 0]}

    def constants(self) -> Arrays:
        return {"springs": self._body.springs_to_draw()}

    def state(self) -> Arrays:
        return {"state": np.stack(self._state), "numbers": np.array([self._h, self._closing_speed])}

    def restore(self, state: Arrays) -> None:
        for table, saved in zip(self._state, state["state"], strict=True):
            table[:] = saved
        self._h, self._closing_speed = state["numbers"].tolist()
        self._reset_inverse_masses()  # A live preview may go on from a state with another mass.


def _run_both(first: Callable[[], None], second: Callable[[], None], side_by_side: bool) -> None:
    """Call two independent functions, on two threads if `side_by_side`."""

    def run(start: int, stop: int) -> None:
        for function in (first, second)[start:stop]:
            function()

    parallel(run, 2, grain=1 if side_by_side else 2)
