"""One object of a bake: its body, its state, its external forces and its pins.

`solver` steps all the members of a bake together, and finds their contacts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...base.settings import Values
from ...cache import flaws
from ...cache.outputs import RIPS
from ...compute.jit import aligned
from .. import group
from .body import WAITING, Body
from .external_forces import ExternalForces
from .integration import ACCELERATION, Forces
from .mesh import Pose
from .model import STEP
from .overstretch import StretchGauge
from .settings import POINT
from .state import State, displacement_range, in_world, new_state
from .time_step import Interval, SubstepEstimator, bulk_modulus

if TYPE_CHECKING:
    from .hair_grid import HairGrid
    from .tearing import Tearing

#: In m/s: the noise in cloth's starting velocity. A perfectly flat sheet could never buckle.
_STARTING_NOISE = 1e-5
#: In m/s. No sound bake gets near it, and a diverging one passes it within a few frames.
_DIVERGED_SPEED = 1e5
#: The prefix of `Body.changes` in a checkpoint.
_CHANGE = "change."


class Member:
    """Holds one object's state. The `inputs` that its methods take are its own."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self.job, self.implicit = job, job.settings["integrator"] == "xpbd"
        #: The length in seconds of the substeps that the displacements are for.
        self._h = 1.0
        #: Those of the latest step.
        self._settings = job.settings
        #: The seconds simulated so far.
        self.time = 0.0
        #: The first sample alone, which is all that a new body needs.
        self._first = Chunk(job, 0, {name: rows[:1].copy() for name, rows in first.arrays.items()})
        self._starts_at = group.own_first_frame(job)
        self._is_late = self._starts_at > job.first_frame
        self._adopt(Body(job, first, {WAITING: np.array(True)} if self._is_late else None))
        self._set_starting_state(first, job.first_frame, self.body.mesh.points)

    def _adopt(self, body: Body) -> None:
        """Take a new body, with a blank state. The solver notices, and finds contacts for that."""
        self.body, job = body, self.job
        self.state = new_state(body.rows)
        self._estimator = SubstepEstimator(body, (job.frame_end - job.first_frame) / job.fps)
        self._external = ExternalForces(body, job)
        self.forces = Forces(self._external.table, bending=aligned(body.rows, 4))
        self._tearing: Tearing | None = None
        if body.rips:
            from . import tearing

            self._tearing = tearing.Tearing(body, body.rips)
        self._hair_grid: HairGrid | None = None
        # The vertices whose animation is followed, and the rows that follow it.
        pinned = np.flatnonzero(body.pinned)
        self._animated = np.concatenate([pinned, body.soft_pinned])
        self._kinematic_rows = np.concatenate([pinned, body.target_rows])
        #: The animation at the start of the present step, if any vertex follows that.
        self.pose: Pose | None = None
        #: Which points are on an edge or a face that crosses another, as of the last frame.
        self.crossed = np.zeros(body.count, bool)
        self._gauge = StretchGauge(body, job.settings["topology"])

    def rebuild(self, **changes: np.ndarray) -> None:
        """Replace the body by one with further `Body.changes`, and carry the state over."""
        old, state = self.body, self.state
        self._adopt(Body(self.job, self._first, old.changes | changes))
        self._carry_state(old, state)

    def _carry_state(self, old: Body, state: State) -> None:
        """Give each point the mean position and velocity that its vertices had in `old`."""
        body, rows = self.body, old.mesh.point_of_vertex
        masses = (old.masses / np.maximum(np.bincount(rows, minlength=old.count), 1))[rows, None]
        totals = body.mean_at_points(masses)
        for table, before in zip(self.state[:2], state[:2], strict=True):
            table[: body.count, :3] = body.mean_at_points(before[rows, :3] * masses) / totals
            if body.rips and old.rips:  # A rip's two sides share their vertices.
                corners = body.rips.split_corners
                then = before[old.rips.point_of_corner[corners], :3]
                table[body.rips.point_of_corner[corners], :3] = then
        self._reset_inverse_masses()

    def speed_range(self) -> float:
        """Return in m/s how much its vertices' velocities differ along any one axis."""
        return displacement_range(self.state.displacements, self.body.count)[0] / self._h

    def substep_rate(self, frame: int, inputs: Chunk, settings: Values) -> float:
        """Return the substeps a second that its springs need from `frame` to the next."""
        gust = self._external.max_gas_speed(self.state, inputs, frame, settings["gas_strength"])
        return self._estimator.rate(settings, self.speed_range(), gust)

    def set_substep_length(self, h: float) -> None:
        if h != self._h:
            self.state.displacements[:, :3] *= np.float32(h / self._h)
        self._h = h

    def begin_step(self, inputs: Chunk, settings: Values, interval: Interval) -> Callable[[], None]:
        """Set the pins going and update the model. Return a function that finds the forces."""
        body, frame = self.body, interval.frame
        if len(self._animated):
            self.pose = body.animated_pose(inputs, frame + interval.start)
            end = body.animated_pose(inputs, frame + interval.end)
            self._drive_pins(self.pose, end, interval.substeps)
        body.update_model(settings)
        seconds = interval.substeps * interval.h
        body.update_rest_lengths(settings, self.time + seconds)
        if body.seams and not body.seams.is_settled(self.time):
            settings = body.seams.with_eased_gravity(settings, self.time)
            body.seams.carry(self.state, body.masses, body.pinned, self.time, interval)
        if not self.implicit:
            self._reset_inverse_masses()  # The explicit integrators' sums round them.
        if body.rips and settings["pressure"]:
            self._external.pressure_shares[0, : body.count] = body.rips.pressure_shares(self.time)
        find_external = self._external.prepare(self.state, inputs, settings, interval)

        def find_forces() -> None:
            find_external()
            if settings["flock_range"]:
                self._add_flocking(settings)
            if body.strands and (settings["hair_volume"] or settings["hair_friction"]):
                self._add_hair_forces(settings, interval.substeps * interval.h)

        return find_forces

    def finish_step(self, inputs: Chunk, settings: Values, interval: Interval) -> None:
        """Do what follows a step's substeps."""
        self._settings = settings
        if interval.end == 1:
            self._require_bounded(interval.frame + 1, settings)
            if self.body.groom:
                self.body.groom.move_roots(inputs, interval.frame + 1, -1, self.body.origin)
        if WAITING in self.body.changes:
            if interval.frame + interval.end == self._starts_at:
                self._stop_waiting(inputs)
            return
        before, self.time = self.time, self.time + interval.substeps * interval.h
        self._weld_seams(before)
        if self._tearing:
            positions = self.state.positions
            if cuts := self._tearing.after_step(positions, settings, before, self.time):
                self.rebuild(**cuts)

    def _stop_waiting(self, inputs: Chunk) -> None:
        """Start from where the animation has brought it, as it would have started alone."""
        held = self.state.positions[self.body.strands.rod_rows] if self.body.strands else None
        self._adopt(Body(self.job, self._first))
        points = self.body.animated_pose(inputs, self._starts_at).points
        self._set_starting_state(inputs, self._starts_at, points)
        self.state.displacements[:, :3] *= np.float32(self._h)
        if self.body.strands:
            self.state.positions[self.body.strands.rod_rows] = held

    def _weld_seams(self, step_start: float) -> None:
        body, positions = self.body, self.state.positions
        if body.seams is None:
            return
        welded = body.seams.to_weld(positions, body.seam_thickness, step_start, self.time)
        if welded is not None:
            shape = positions[body.mesh.point_of_vertex, :3]
            self.rebuild(welded=welded, welded_at=np.array(self.time), welded_shape=shape)

    def _add_flocking(self, settings: Values) -> None:
        from .flocking import accelerations

        body, state = self.body, self.state
        positions = state.positions[: body.count, :3]
        velocities = state.displacements[: body.count, :3] / self._h
        steering = accelerations(body, positions, velocities, settings) * ~body.pinned
        self.forces.external[ACCELERATION : ACCELERATION + 3, : body.count] += steering * self._h**2

    def _add_hair_forces(self, settings: Values, seconds: float) -> None:
        from .hair_grid import HairGrid

        body, state = self.body, self.state
        self._hair_grid = self._hair_grid or HairGrid(body.mesh, body.masses)
        positions = state.positions[: body.count, :3].astype(float)
        velocities = state.displacements[: body.count, :3].astype(float) / self._h
        found = self._hair_grid.accelerations(positions, velocities, settings, seconds).T
        self.forces.external[ACCELERATION : ACCELERATION + 3, : body.count] += (
            found * ~body.pinned * self._h**2
        )

    def _drive_pins(self, start: Pose, end: Pose, substeps: int) -> None:
        """Give pinned vertices and targets the velocity that reaches the pose `end` in time."""
        state, rows = self.state, self._kinematic_rows
        before, after = start.points[self._animated], end.points[self._animated]
        state.positions[rows, :3], state.rounding_errors[rows] = before, 0
        state.displacements[rows, :3] = (after - before) / substeps
        if self.body.strands:
            self.body.strands.drive_clamps(state, start, end, substeps)

    def step_record(self, settings: Values, substeps: int) -> Any:
        """Return a `model.STEP`."""
        step, body = np.zeros(1, STEP)[0], self.body
        step["h"], step["substeps"], step["implicit"] = self._h, substeps, self.implicit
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

    def _set_starting_state(self, inputs: Chunk, frame: int, points: np.ndarray) -> None:
        """Put it at `points`, with the displacements of a substep of one second."""
        body, state = self.body, self.state
        state.positions[: body.count, :3] = points
        state.positions[body.orientation_start :, 3] = 1
        state.displacements[: body.count, :3] = self._starting_velocities(inputs, frame, points)
        if body.strands:
            state.displacements[body.strands.rod_rows, :3] = self.job.settings["spin"]
        if body.groom:
            body.groom.move_roots(inputs, frame, 1, body.origin)
        self._reset_inverse_masses()

    def _starting_velocities(self, inputs: Chunk, frame: int, points: np.ndarray) -> np.ndarray:
        """Return (n, 3) in m/s. A part with any pin starts out moving with the animation."""
        body, mesh, job = self.body, self.body.mesh, self.job
        now, soon = (
            body.animated_pose(inputs, frame + sample / SAMPLES_PER_FRAME).points
            for sample in (0, 1)
        )
        attached = np.isin(mesh.parts, mesh.parts[self._animated])[:, None]
        arms = points - np.average(points, axis=0, weights=body.masses)
        given = np.cross(job.settings["spin"], arms) + job.settings["velocity"]
        if job.settings["topology"] == "cloth":
            random = np.random.default_rng(job.settings["seed"])
            noise = random.normal(0, _STARTING_NOISE, given.shape)
            given += noise - np.average(noise, axis=0, weights=body.masses)
        return (soon - now) * (SAMPLES_PER_FRAME * job.fps) * attached + given * ~body.pinned[
            :, None
        ]

    def _reset_inverse_masses(self) -> None:
        body, displacements = self.body, self.state.displacements
        displacements[: body.count, 3] = body.inverse_masses
        if body.strands:
            displacements[body.strands.rod_rows, 3] = body.strands.inverse_inertias

    def _require_bounded(self, frame: int, settings: Values) -> None:
        _, largest = displacement_range(self.state.displacements, self.body.count)
        if largest < _DIVERGED_SPEED * self._h:
            return
        fix = "Bring extreme forces, pressure or animation back toward their defaults"
        if settings["substeps"] and not self.implicit:
            fix = (
                f"Raise substeps from {settings['substeps']} or set it to 0 (automatic), "
                "set integrator to xpbd, or lower stiffness and damping"
            )
        raise ProcAnimError(f"at frame {frame} the motion blew up, with no finite bound. {fix}.")

    def outputs(self) -> Arrays:
        body, state = self.body, self.state
        if body.groom:
            turns = state.positions[body.orientation_start :][: len(body.mesh.edges)]
            points = in_world(state, np.arange(body.count, dtype="i4"), np.zeros(3), self._h)
            vertices = body.groom.carried(points, turns, body.origin)
        else:
            vertices = in_world(state, body.mesh.point_of_vertex, body.origin, self._h)
        # Seams that start nearly closed are welded already.
        if body.seams and not (self.time or self._is_late):
            vertices[:, :3] = body.starting_vertices + body.origin
        if body.embedded:
            points = in_world(state, np.arange(body.count, dtype="i4"), body.origin, self._h)
            orientations = state.positions[body.orientation_start :]
            body.embedded.interpolate(body.mesh, points, orientations, vertices)
        marked = flaws.marked(vertices.view(POINT)[:, 0], self._flaws())
        return {"points": marked} | self._rip_outputs()

    def _flaws(self) -> Arrays:
        """Return a bool a vertex, for each flaw that the body has now."""
        stretched = self._gauge.measure(self.state.positions, self._settings)
        if self.body.seams:
            stretched[self.body.seams.stuck_points(self.time)] = True
        found = {flaws.CROSSED: self.crossed, flaws.STRETCHED: stretched}
        rows = self.body.mesh.point_of_vertex
        return {name: marks[rows] for name, marks in found.items() if marks.any()}

    def _rip_outputs(self) -> Arrays:
        if not (rips := self.body.rips):
            return {}
        motion = in_world(self.state, rips.listed_points, self.body.origin, self._h)
        return {RIPS: rips.table(motion)}

    def constants(self) -> Arrays:
        return {"springs": self.body.springs_to_draw()}

    def checkpoint(self) -> Arrays:
        changes = {_CHANGE + name: array for name, array in self.body.changes.items()}
        if self._tearing:
            changes["strain_window"] = self._tearing.window.copy()
        if self.body.groom:
            changes["roots"] = self.body.groom.roots
        return {"state": np.stack(self.state), "numbers": np.array([self._h, self.time]), **changes}

    def restore(self, saved: Arrays) -> None:
        changes = {n.removeprefix(_CHANGE): a for n, a in saved.items() if n.startswith(_CHANGE)}
        if changes or self.body.changes:
            self._adopt(Body(self.job, self._first, changes))
        if self.body.groom:
            self.body.groom.roots = saved["roots"]
        for table, rows in zip(self.state, saved["state"], strict=True):
            table[:] = rows
        if self._tearing:  # A live preview may have turned tearing on since.
            self._tearing.window[:] = saved.get("strain_window", 0)
        self._h, self.time = saved["numbers"].tolist()
        self._reset_inverse_masses()  # A live preview may go on from a state with another mass.
