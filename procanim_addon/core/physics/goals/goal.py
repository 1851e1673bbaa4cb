"""A goal as a solver sees it: its slots, and where they are in each step."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Arrays, Chunk, Job
from .. import track
from . import layout
from .layout import GRIP, NO_SHAPE, PULL, SEAT, SHAPE, SLOT
from .matching import match
from .seating import Seating
from .shapes import Shape
from .steering import STEP, Targets

#: When slots run out, their number grows by at least this factor.
_GROWTH = 1.25


class Goal:
    """The shapes of a job and the slots on them. With `in_plan`, those are even from above."""

    def __init__(self, job: Job, origin: np.ndarray, in_plan: bool = False) -> None:
        self._job, owners = job, job.static[layout.SHAPES]
        shapes = (Shape(np.flatnonzero(owners == n), origin) for n in range(owners[-1] + 1))
        self._seatings = [Seating(shape, job.settings["seed"], in_plan) for shape in shapes]
        self._stagger = job.settings["goal_stagger"] * job.fps * SAMPLES_PER_FRAME
        #: See `Targets`. The history ends with the present frame's samples.
        self._history, self._turns = np.zeros((2, 0)), np.zeros(0, np.float32)
        self._seats = np.zeros((len(self._seatings), 0), SEAT)
        self._reseated = np.zeros(len(self._seatings), bool)
        self._in_use = range(0)
        #: Whether it has any strength and surface in this frame, for any particle.
        self.is_active = False

    @property
    def slots(self) -> int:
        return len(self._turns)

    @property
    def spacing(self) -> float:
        """The usual distance between slots, in metres."""
        shapes = np.array(self._in_use)
        return float(np.interp(self._history[1, -1], shapes, [self._spacing(n) for n in shapes]))

    def _spacing(self, shape: int) -> float:
        return self._seatings[shape].spacing if len(self._seatings[shape].seats) else 0.0

    def prepare(self, inputs: Chunk, frame: int) -> None:
        """Get ready for the time from `frame` to the next."""
        self._inputs, self._frame = inputs, frame
        now = np.array([self._samples("goal_strength"), self._samples("goal_shape")])
        now = now.clip(0, [[1], [len(self._seatings) - 1]])
        kept = math.ceil(self._stagger) + SAMPLES_PER_FRAME + 1
        self._history = np.hstack([self._history[:, :-1], now])[:, -kept:].copy()
        strengths, shapes = self._history
        self._in_use = range(int(shapes.min()), math.ceil(shapes.max()) + 1)
        self._reseated[:] = self.is_active = False
        if strengths.any():
            self._seat(self._in_use)
            self.is_active = any(len(self._seatings[n].shape.elements) for n in self._in_use)

    def _samples(self, name: str) -> np.ndarray:
        if SETTING + name not in self._inputs.arrays:
            return np.full(SAMPLES_PER_FRAME + 1, self._inputs.setting(name), float)
        return track.samples_of(self._inputs, SETTING + name, self._frame).astype(float)

    def _seat(self, shapes: range) -> None:
        """Pose those shapes at the frame's start, and give each a seat for every slot."""
        for number in shapes:
            seating = self._seatings[number]
            old = seating.seats
            seating.shape.prepare(self._inputs, self._frame)
            self._reseated[number] |= seating.follow()
            if len(seating.seats) < self.slots:
                seating.extend(self.slots, self._nearest_seated(number))
            if seating.seats is not old and len(seating.seats) == self.slots:
                self._seats[number] = seating.seats
                seating.seats = self._seats[number]

    def _nearest_seated(self, number: int) -> Seating | None:
        """Return the closest shape in the sequence that has all its seats."""
        full = [n for n, each in enumerate(self._seatings) if len(each.seats) == self.slots]
        return self._seatings[min(full, key=lambda n: abs(n - number))] if full else None

    def reserve(self, count: int) -> None:
        """Have at least `count` slots. Those that are made together are the most even."""
        if count <= self.slots:
            return
        done, count = self.slots, max(count, int(_GROWTH * self.slots))
        self._turns = np.concatenate([self._turns, np.zeros(count - done, np.float32)])
        self._gather_seats()
        self._seat(self._in_use)
        if self._stagger:
            self._turns[done:] = self._new_turns(done)

    def _gather_seats(self) -> None:
        self._seats = np.zeros((len(self._seatings), self.slots), SEAT)
        for row, seating in zip(self._seats, self._seatings, strict=True):
            row[: len(seating.seats)] = seating.seats
            seating.seats = row[: len(seating.seats)]

    def _points(self) -> np.ndarray:
        """Return the slots on the present shape, as it stands at the start of the frame."""
        seating = self._nearest_seated(round(self._history[1, -1]))
        return seating.points() if seating else np.zeros((self.slots, 3), np.float32)

    def _new_turns(self, first: int) -> np.ndarray:
        """Return the share of the stagger for which each slot from `first` on waits."""
        order, points = self._job.settings["goal_order"], self._points()
        if order == "random":
            return np.random.default_rng([self._job.settings["seed"], first]).random(
                self.slots - first
            )
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        if order == "outward":
            along = np.linalg.norm(points - middle, axis=1)
        else:
            along = points[:, "xyz".index(order)]
        return (along[first:] - along.min()) / max(np.ptp(along), 1e-30)

    def new_holds(self, slots: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Deal `slots` to particles at `positions` (n, 3) so that few paths cross.

        Returns their holds, (HOLD_ROWS, n).
        """
        if seating := self._nearest_seated(round(self._history[1, -1])):
            slots = slots[match(positions, seating.points(slots))]
        holds = np.zeros((layout.HOLD_ROWS, len(slots)), np.float32)
        holds[SLOT].view(np.int32)[:] = slots + 1
        settings = self._inputs.settings_at(self._frame)
        holds[GRIP] = self._turns[slots] * (-settings["goal_stagger"] / settings["goal_time"])
        holds[PULL], holds[SHAPE] = holds[GRIP], NO_SHAPE
        return holds

    def targets(
        self, start: float, end: float, max_speed: float = 1e12, flutter: float = 0
    ) -> Targets:
        """Return what `steer` needs for the step between two fractions of the frame."""
        step, fps = np.zeros(1, STEP)[0], self._job.fps
        began = self._history.shape[1] - 1 - SAMPLES_PER_FRAME
        step["h"], step["sample_rate"] = (end - start) / fps, fps * SAMPLES_PER_FRAME
        step["seconds"] = (self._frame - self._job.first_frame + end) / fps
        step["middle"] = began + (start + end) / 2 * SAMPLES_PER_FRAME
        step["end"], step["stagger"] = began + end * SAMPLES_PER_FRAME, self._stagger
        step["flight_time"] = self._inputs.settings_at(self._frame + end)["goal_time"]
        step["max_speed"], step["flutter"] = max_speed, flutter
        # Slots on a shape with no surface read the first vertex.
        poses, firsts = [np.zeros((1, 6), np.float32)], np.full(len(self._seatings), -1)
        for number in self._in_use:
            if len(self._seatings[number].seats) == self.slots:
                firsts[number] = sum(map(len, poses))
                poses.append(self._seatings[number].pose(end))
        reseated = self._reseated & (start == 0)
        vertices = np.ascontiguousarray(np.vstack(poses).T)
        return Targets(step, self._history, self._turns, self._seats, vertices, firsts, reseated)

    def state(self) -> Arrays:
        state: Arrays = {"goal.history": self._history.copy(), "goal.turns": self._turns.copy()}
        for number, seating in enumerate(self._seatings):
            state |= {f"goal.{number}.{name}": array for name, array in seating.state().items()}
        return state

    def restore(self, state: Arrays) -> None:
        self._history, self._turns = state["goal.history"].copy(), state["goal.turns"].copy()
        for number, seating in enumerate(self._seatings):
            seating.restore({name: state[f"goal.{number}.{name}"] for name in seating.state()})
        self._gather_seats()
