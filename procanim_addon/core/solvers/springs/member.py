"""One object of a bake: its body, its state, its external forces and its pins.

`solver` steps all the members of a bake together, and finds their contacts.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned
from ...physics.gas_wind.shock_fronts import fronts_of
from .. import group
from . import blast, outputs, starting_state
from .body import WAITING, Body
from .external_forces import ExternalForces
from .integration import ACCELERATION, Forces
from .mesh import Pose
from .model import STEP
from .overstretch import StretchGauge
from .piecewise import side_by_side
from .state import displacement_range, new_state
from .time_step import Interval, Rates, SubstepEstimator, bulk_modulus

if TYPE_CHECKING:
    from .fine.cloth import FineCloth
    from .strands.cushion import Cushion
    from .strands.hair_grid import HairGrid
    from .tearing.fracture import Tearing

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
        #: The time until which welds wait, since one would have made the cloth cross itself.
        self._next_weld = 0.0
        #: The first sample alone, which is all that a new body needs.
        self._first = Chunk(job, 0, {name: rows[:1].copy() for name, rows in first.arrays.items()})
        self._starts_at = group.own_first_frame(job)
        self._is_late = self._starts_at > job.first_frame
        self._adopt(Body(job, first, {WAITING: np.array(True)} if self._is_late else None))
        starting_state.start(self.body, self.state, first, job.first_frame, self.body.mesh.points)
        self._shocks = fronts_of(job, self.body.origin, group.colliders_used(job))

    def _adopt(self, body: Body) -> None:
        """Take a new body, with a blank state. The solver notices, and finds contacts for that."""
        self.body, job = body, self.job
        self.state = new_state(body.rows)
        self.fine: FineCloth | None = None
        if body.is_fine:
            from .fine import cloth

            self.fine = cloth.FineCloth(body)
        seconds = (job.frame_end - job.first_frame) / job.fps
        self._estimator: SubstepEstimator
        self._gauge: StretchGauge
        self._estimator, self._gauge = side_by_side(
            len(body.mesh.edges),
            lambda: SubstepEstimator(body, seconds, self.fine),
            lambda: StretchGauge(body, job.settings["topology"]),
        )
        self._external = ExternalForces(body, job)
        self.forces = Forces(self._external.table, bending=aligned(body.rows, 4))
        #: One `model.STEP`, which `begin_step` keeps up to date.
        self.step = np.zeros(1, STEP)
        #: What it was last filled for.
        self._step_inputs: tuple = ()
        self._tearing: Tearing | None = None
        if body.rips:
            from .tearing import fracture

            self._tearing = fracture.Tearing(body, body.rips)
        self._hair_grid: HairGrid | None = None
        self._cushion: Cushion | None = None
        #: The rows that follow the animation of `Body.held`.
        self._kinematic_rows = np.concatenate([np.flatnonzero(body.pinned), body.target_rows])
        #: The animation at the start of the present step, if any vertex follows that.
        self.pose: Pose | None = None
        #: And at its end.
        self._next_pose: Pose | None = None
        #: Which points are on an edge or a face that crosses another, as of the last frame.
        self.crossed = np.zeros(body.count, bool)
        # The next frame's rate goes by the strain, which is measured before its first step.
        body.update_rest_lengths(self._settings, self.time)

    def rebuild(self, **changes: np.ndarray) -> None:
        """Replace the body by one with further `Body.changes`, and carry the state over."""
        old, state, crossed = self.body, self.state, self.crossed
        self._adopt(Body(self.job, self._first, old.changes | changes))
        starting_state.carry_over(old, state, self.body, self.state)
        self.crossed = self.body.mean_at_points(crossed[old.mesh.point_of_vertex, None])[:, 0] > 0

    def speed_range(self) -> float:
        """Return in m/s how much its vertices' velocities differ along any one axis."""
        return displacement_range(self.state.displacements, self.body.count)[0] / self._h

    def motion(self) -> np.ndarray:
        """Return its points' positions from the origin and their velocities, as (2, n, 3)."""
        positions, displacements = (table[: self.body.count, :3] for table in self.state[:2])
        return np.stack([positions, displacements / np.float32(self._h)])

    def kick(self, velocities: np.ndarray) -> None:
        """Add to the velocities of the points that are not pinned."""
        free = ~self.body.pinned[:, None]
        self.state.displacements[: self.body.count, :3] += velocities * free * np.float32(self._h)

    def substep_rate(self, frame: int, inputs: Chunk, settings: Values) -> Rates:
        """Return the substeps a second that its springs need from `frame` to the next."""
        gust = self._external.max_gas_speed(self.state, inputs, frame, settings["gas_strength"])
        speed = self.speed_range()
        if self._shocks:
            positions = self.state.positions[: self.body.count, :3].T
            air = self._shocks.max_air_speed(inputs, frame, positions)
            speed, gust = max(speed, air), gust + air
        return self._estimator.rate(settings, speed, gust)

    def set_substep_length(self, h: float) -> None:
        if h != self._h:
            self.state.displacements[:, :3] *= np.float32(h / self._h)
        self._h = h

    def begin_step(self, inputs: Chunk, settings: Values, interval: Interval) -> None:
        """Set the pins going, update the model and find the external forces."""
        body, frame = self.body, interval.frame
        if len(body.held):
            # A frame's first step may have other inputs than the step before it.
            known = self._next_pose if interval.start else None
            self.pose = known or body.animated_pose(inputs, frame + interval.start)
            self._next_pose = body.animated_pose(inputs, frame + interval.end)
            self._drive_pins(self.pose, self._next_pose, interval.substeps)
        body.update_model(settings)
        self._update_step(settings, interval.substeps)
        seconds = interval.substeps * interval.h
        body.update_rest_lengths(settings, self.time + seconds)
        if body.seams and not body.seams.is_settled(self.time):
            settings = body.seams.with_eased_gravity(settings, self.time)
            body.seams.carry(self.state, body.masses, body.pinned, self.time, interval)
        if not self.implicit:
            starting_state.reset_inverse_masses(body, self.state)  # Explicit sums round them.
        if body.rips and settings["pressure"]:
            self._external.pressure_shares[0, : body.count] = body.rips.pressure_shares(self.time)
        wind = None
        if self._shocks:
            wind = blast.hit(self._shocks, body, self.state, inputs, settings, interval)
        self._external.find(self.state, inputs, settings, interval, wind)
        if settings["flock_range"]:
            self._add_flocking(settings)
        if body.strands and (settings["hair_volume"] or settings["hair_friction"]):
            self._add_hair_forces(inputs, settings, interval)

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
        linear, points = self.body.animated_pose(inputs, self._starts_at)
        if self.body.seams:  # The animation knows nothing of where the welds were put.
            mesh, modelled = self.body.mesh, self.body.starting_vertices
            points = points + (mesh.points - modelled[mesh.vertex_of_point]) @ linear.T
        starting_state.start(self.body, self.state, inputs, self._starts_at, points)
        self.state.displacements[:, :3] *= np.float32(self._h)
        if self.body.strands:
            self.state.positions[self.body.strands.rod_rows] = held

    def _weld_seams(self, step_start: float) -> None:
        body, positions = self.body, self.state.positions
        if body.seams is None:
            return
        wanted = body.seams.to_weld(positions, body.seam_thickness, step_start, self.time)
        if wanted is None or self.time < self._next_weld:
            return
        welded = body.seams.place_welds(wanted, body.mesh, positions, body.masses, body.pinned)
        if (wanted & ~welded).any():
            self._next_weld = body.seams.next_try(self.time)
        if (welded & ~body.seams.welded).any():
            shape = positions[body.mesh.point_of_vertex, :3]
            self.rebuild(welded=welded, welded_at=np.array(self.time), welded_shape=shape)

    def _add_flocking(self, settings: Values) -> None:
        from .flocking import accelerations

        body, state = self.body, self.state
        positions = state.positions[: body.count, :3]
        velocities = state.displacements[: body.count, :3] / self._h
        steering = accelerations(body, positions, velocities, settings) * ~body.pinned
        self.forces.external[ACCELERATION : ACCELERATION + 3, : body.count] += steering * self._h**2

    def _add_hair_forces(self, inputs: Chunk, settings: Values, interval: Interval) -> None:
        from .strands.cushion import Cushion
        from .strands.hair_grid import HairGrid

        body, state, seconds = self.body, self.state, interval.substeps * interval.h
        self._hair_grid = self._hair_grid or HairGrid(body.mesh, body.masses)
        positions = state.positions[: body.count, :3].astype(float)
        velocities = state.displacements[: body.count, :3].astype(float) / self._h
        found = self._hair_grid.accelerations(positions, velocities, settings, seconds)
        if volume := settings["hair_volume"]:
            self._cushion = self._cushion or Cushion(body.mesh, body.pinned)
            halfway = positions + velocities * (seconds / 2)
            pose = body.animated_pose(inputs, interval.frame + (interval.start + interval.end) / 2)
            found += self._cushion.accelerations(halfway, pose.points, volume, seconds)
        self.forces.external[ACCELERATION : ACCELERATION + 3, : body.count] += (
            found.T * ~body.pinned * self._h**2
        )

    def _drive_pins(self, start: Pose, end: Pose, substeps: int) -> None:
        """Give pinned vertices and targets the velocity that reaches the pose `end` in time."""
        state, rows = self.state, self._kinematic_rows
        before, after = start.points[self.body.held], end.points[self.body.held]
        state.positions[rows, :3], state.rounding_errors[rows] = before, 0
        state.displacements[rows, :3] = (after - before) / substeps
        if self.body.strands:
            self.body.strands.drive_clamps(state, start, end, substeps)

    def _update_step(self, settings: Values, substeps: int) -> None:
        if (inputs := (settings, substeps, self._h)) == self._step_inputs:
            return
        self._step_inputs, step, body = inputs, self.step[0], self.body
        step["h"], step["substeps"], step["implicit"] = self._h, substeps, self.implicit
        step["target_start"], step["spare_start"] = body.vertex_rows, body.partition.spare_start
        step["orientation_start"] = body.orientation_start
        step["bend_interval"] = self._estimator.bend_interval(settings, self._h)
        bending = np.float32(body.bending_stiffness(settings)) * step["h"]
        step["bend_spring"] = bending * step["h"]
        step["bend_damper"] = bending * np.float32(settings["bend_damping"])
        step["bulk_modulus"] = bulk_modulus(settings)
        step["stiffness"], step["damping"] = settings["stiffness"], settings["damping"]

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
        body = self.body
        stretched = self._gauge.measure(self.state.positions, self._settings)
        if body.seams:
            stuck = body.seams.stuck_points(self.state.positions, body.seam_thickness, self.time)
            stretched[stuck] = True
        unmoved = not (self.time or self._is_late)
        return outputs.of_frame(body, self.state, self._h, self.crossed, stretched, unmoved)

    def constants(self) -> Arrays:
        return {"springs": self.body.springs_to_draw()}

    def checkpoint(self) -> Arrays:
        changes = {_CHANGE + name: array for name, array in self.body.changes.items()}
        if self._tearing:
            changes["strain_window"] = self._tearing.window.copy()
        if self._next_weld:
            changes["next_weld"] = np.array(self._next_weld)
        if self.body.groom:
            changes["roots"] = self.body.groom.roots
        if self._shocks:
            changes |= self._shocks.state()
        numbers = np.array([self._h, self.time, self._settings["shrink"]])
        tables = np.empty((len(self.state), self.body.rows, 4), np.float32)
        copies = (partial(np.copyto, *pair) for pair in zip(tables, self.state, strict=True))
        side_by_side(self.body.rows, *copies)
        return {"state": tables, "numbers": numbers, **changes}

    def restore(self, saved: Arrays) -> None:
        changes = {n.removeprefix(_CHANGE): a for n, a in saved.items() if n.startswith(_CHANGE)}
        self._h, self.time, shrink = saved["numbers"].tolist()
        self._next_weld = float(saved.get("next_weld", 0))
        self._settings = self._settings | {"shrink": shrink}
        if changes or self.body.changes:
            self._adopt(Body(self.job, self._first, changes))
        self.body.update_rest_lengths(self._settings, self.time)
        if self.body.groom:
            self.body.groom.roots = saved["roots"]
        if self._shocks:
            self._shocks.restore(saved)
        for table, rows in zip(self.state, saved["state"], strict=True):
            table[:] = rows
        if self._tearing:  # A live preview may have turned tearing on since.
            self._tearing.window[:] = saved.get("strain_window", 0)
        # A live preview may go on from a state with another mass.
        starting_state.reset_inverse_masses(self.body, self.state)
