"""A flock on its goal: birds hover at their slots, and a herd walks to them."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import kernel, parallel
from ...compute.lanes import WIDTH, load_vec
from ...compute.vectors import Record
from ...geometry.arrays import unit
from ...physics.colliders import sphere_rows
from ...physics.flocking.boid_state import BANK, ID, ORIENTATION, POSITION, VELOCITY
from ...physics.goals.goal import Goal
from ...physics.goals.layout import AIM, GRIP, HOLD_ROWS, PULL, SLOT
from ...physics.goals.steering import FLUTTER_SPEED, steer
from ...physics.ground import layout as ground
from .orientation import turn_body
from .records import SWERVE, WALL

#: A hovering bird faces into a headwind that is this many times as fast as its flutter, and at
#: least this share of Max Speed. So it sways, and only real travel turns it.
_HEADWIND, _MIN_HEADWIND = 2.5, 0.02
_TURN_TIME = 0.3  # Seconds in which that wind comes round to the flock's course.
#: Seconds for which a bird with a collider just ahead flies on, to get round it.
_DODGING = 1.5


class Formation:
    """The goal of a flock. `boids` is always the table of `boid_state`."""

    def __init__(self, job: Job) -> None:
        self._count, self._in_plan = job.settings["count"], ground.is_in(job.static)
        self._goal = Goal(job, job.static["origin"], self._in_plan)
        #: In the order of the boids' ids.
        self.holds = np.zeros((HOLD_ROWS, self._count), np.float32)
        self._heading = np.zeros(1)  # Of the headwind's source, from +X.
        self._blocks = Blocks(sphere_rows.END_TIME + 1)

    @property
    def is_active(self) -> bool:
        return self._goal.is_active

    def begin_frame(self, inputs: Chunk, frame: int, boids: np.ndarray) -> None:
        """Deal the slots if the goal has just taken hold."""
        self._goal.prepare(inputs, frame)
        if not self._goal.is_active:
            self.holds[:] = 0
        elif not self.holds[SLOT, :1].view(np.int32)[0]:
            self._goal.reserve(self._count)
            positions = boids[POSITION : POSITION + 3, : self._count].T * (1, 1, 1 - self._in_plan)
            self.holds[:, self._ids(boids)] = self._goal.new_holds(
                np.arange(self._count), positions
            )

    def wait_for(self, guided: np.ndarray, share: float) -> None:
        """Leave the boids in a mask of ids alone, for a step that is this share of Flight Time."""
        self.holds[GRIP, guided], self.holds[PULL, guided] = -share, 0

    def _ids(self, boids: np.ndarray) -> np.ndarray:
        return boids[ID, : self._count].view(np.int32)

    def _steer(self, holds: np.ndarray, paths: np.ndarray, *step: float) -> None:
        """Call `steer` on all. `paths` has the rows before START_TIME, and `step` is `targets`'."""
        targets = self._goal.targets(*step)

        def work(first: int, last: int, block: np.ndarray) -> None:
            own = block[:, : last - first]
            own[: len(paths)] = paths[:, first:last]
            own[sphere_rows.START_TIME], own[sphere_rows.END_TIME] = 0, 1
            padded = np.pad(holds[:, first:last], ((0, 0), (0, WIDTH)))
            steer(padded, 0, last - first, block, targets)
            holds[:, first:last] = padded[:, :-WIDTH]
            paths[:, first:last] = own[: len(paths)]

        self._blocks.run(work, 0, self._count)

    def aim(
        self, boids: np.ndarray, predators: np.ndarray, step: Record, *span: float
    ) -> np.ndarray:
        """Return `holds` for the step between two fractions of the frame, and move nobody."""
        ids = self._ids(boids)
        self._steer(self.holds, np.zeros((sphere_rows.START_TIME, len(ids)), np.float32), *span)
        calm = _calm(boids[POSITION : POSITION + 3, : len(ids)], predators, step)
        self.holds[GRIP, ids] = np.minimum(self.holds[GRIP, ids], calm)
        return self.holds

    def fly(
        self,
        boids: np.ndarray,
        before: np.ndarray,
        avoidance: np.ndarray,
        predators: np.ndarray,
        settings: Values,
        step: Record,
        *span: float,
    ) -> None:
        """Redo the step of free flight from the table `before`, for the birds that are held."""
        ids, h = self._ids(boids), float(step["h"])
        holds = self.holds.take(ids, axis=1)
        start, was = np.split(before[POSITION : VELOCITY + 3, : len(ids)], 2)
        free = boids[VELOCITY : VELOCITY + 3, : len(ids)]
        holds[GRIP] = np.minimum(holds[GRIP], _calm(start, predators, step))
        dodging = np.zeros(len(ids), bool)
        if step["obstacles"]:
            _loosen_for_walls(holds, start, was, avoidance[WALL : WALL + 3, : len(ids)], settings)
            # Steering with the others would keep them milling about in front of it.
            dodging = (holds[GRIP] < 0) & (holds[PULL] > 0)
            way = (was + h * avoidance[SWERVE : SWERVE + 3, : len(ids)])[:, dodging]
            speed = np.linalg.norm(was[:, dodging], axis=0)
            speed += (settings["max_speed"] - speed) * -math.expm1(-h / _DODGING)
            free[:, dodging] = unit(way.T).T * speed
        paths = np.vstack([start, start + free * h, was, free])
        flutter = settings["goal_flutter"] * self._goal.spacing
        self._steer(holds, paths, *span, settings["max_speed"], flutter)
        self.holds[:, ids] = holds

        _, end, _, velocity = np.split(paths, 4)
        is_held = (holds[GRIP] > 0) | dodging
        np.copyto(boids[POSITION : POSITION + 3, : len(ids)], end, where=is_held)
        np.copyto(free, velocity, where=is_held)
        airspeed = max(_HEADWIND * FLUTTER_SPEED * flutter, _MIN_HEADWIND * settings["max_speed"])
        air = velocity + self._headwind(velocity, airspeed, h) * np.maximum(holds[GRIP], 0)
        # At the speed of a range a second at least, since a slow body is slow to turn.
        air = unit(air.T).T * np.maximum(np.linalg.norm(air, axis=0), settings["range"])
        travel = np.minimum(np.linalg.norm(velocity, axis=0) / airspeed, 1)  # A sway banks little.
        flight = np.zeros((6, before.shape[1]), np.float32)
        flight[:3, : len(ids)], flight[3:, : len(ids)] = air, (velocity - was) * (travel / h)
        posed = before.copy()
        parallel(_turn_bodies, posed.shape[1] // WIDTH, posed, flight, step, grain=512)
        rows = slice(ORIENTATION, BANK + 1)
        np.copyto(boids[rows, : len(ids)], posed[rows, : len(ids)], where=is_held)

    def _headwind(self, velocities: np.ndarray, speed: float, h: float) -> np.ndarray:
        """Return the air (3, 1) that hovering birds fly through, turned to the flock's course."""
        x, y, _ = velocities.mean(axis=1, dtype=float)
        if math.hypot(x, y) > 0.5 * speed:
            turn = math.remainder(math.atan2(y, x) - self._heading[0], math.tau)
            self._heading += turn * -math.expm1(-h / _TURN_TIME)
        return speed * np.array([np.cos(self._heading), np.sin(self._heading), [0]])

    def state(self) -> Arrays:
        own: Arrays = {"goal.holds": self.holds.copy(), "goal.heading": self._heading.copy()}
        return self._goal.state() | own

    def restore(self, state: Arrays) -> None:
        self._goal.restore(state)
        self.holds[:], self._heading[:] = state["goal.holds"], state["goal.heading"]


def _calm(positions: np.ndarray, predators: np.ndarray, step: Record) -> np.ndarray:
    """Return the most grip that fear leaves: 0 within half of Fear Radius, and 1 beyond it."""
    calm = np.ones(positions.shape[1], np.float32)
    for predator in predators.T if step["fear"] else ():
        distances = np.linalg.norm(positions - predator[:, None], axis=0)
        calm = np.clip(2 * distances / step["fear_radius"] - 1, 0, calm)
    return calm


def _loosen_for_walls(
    holds: np.ndarray, start: np.ndarray, velocity: np.ndarray, walls: np.ndarray, settings: Values
) -> None:
    """Slacken the grip on birds that see a collider with their slot behind it."""
    urgency = np.linalg.norm(walls, axis=0)
    ahead = velocity * (settings["look_ahead"] * (1 - urgency))
    depth = np.sum((start + ahead - holds[AIM : AIM + 3]) * walls, axis=0)
    is_behind = depth > 2 * (settings["body_radius"] + settings["clearance"]) * urgency
    most = np.where(is_behind, 1 - (1 + _DODGING / settings["goal_time"]) * urgency, 1)
    holds[GRIP] = np.minimum(holds[GRIP], most)


@kernel
def _turn_bodies(
    start: int, stop: int, state: np.ndarray, flight: np.ndarray, step: Record
) -> None:
    """Call `turn_body` with the velocities and accelerations in `flight`."""
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        turn_body(state, i, load_vec(flight, 0, i), load_vec(flight, 3, i), step)
