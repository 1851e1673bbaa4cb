"""Sends a flock along a guide. It gathers at the curve's start, and streams off from there."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned, helper, kernel, parallel
from ...compute.lanes import WIDTH, bits, dot, load, load_vec, splat, store, vec, where
from ...compute.vectors import Record, Vec, clamp, length, limit, unit
from ...physics.flocking.boid_state import ID, POSITION, RANDOM, VELOCITY
from ...physics.guides import boarding, layout
from ...physics.guides.layout import FREE, GRIP, HOLD, LEAD_IN, NEW, PACE, PATH, RIDE_ROWS
from ...physics.guides.riding import Marks, Ride, advance_marks, follow, ride_during
from ...physics.guides.tubes import CENTRE, Course, Paths
from .records import SWERVE, WALL
from .steering import delayed_leader, flee, rules_force

# Rows of a boid after the `layout` ones.
#: 3 rows. A step's velocity is that of its chord, and this is what the one at its end differs by.
_BEND = RIDE_ROWS
_WAIT = _BEND + 3  # Seconds until it sets off.
_ROWS = _WAIT + 1

#: The seconds that the automatic speed takes for a path, and its limits in shares of Max Speed.
_SECONDS, _SLOWEST, _FASTEST, _HERD_SPEED = 5.0, 0.3, 0.8, 0.55
#: The share of Max Force that a bend may take, and the share by which boids differ in speed.
_CORNERING, _HASTE = 0.4, 0.06
#: The room for a boid, in Ranges. The automatic radius has the flock pass in about `_PASSING` s.
_SPACING, _PASSING, _MAX_PASSING = 0.25, 4.0, 8.0
#: The automatic radius is at most these shares of a path's size and of its bends' radius.
_OF_SIZE, _OF_BEND = 0.12, 0.35
#: The multiple of Max Force under which a boid strays by one radius.
_STRAYING = 2.0
#: Boids jostle, so their lanes keep further in. This multiplies the area that those fill.
_LANES = 0.85
#: Seconds in which an animal of a herd wants to be back in its lane, and how much it then slows.
_HERD_RETURN, _GIVING_WAY = 1.0, 0.5
#: The share of a herd that has to be past the end before it is let go, and the pace till then.
_THROUGH, _EASING = 0.8, 0.3


class Guiding:
    """The boids' rides, in id order. `herd_radius` is that of the whole herd, or 0 for a flight."""

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray, herd_radius: float) -> None:
        settings, paths = job.settings, Paths(first, origin)
        self._job, self._herd_radius, self._is_herd = job, herd_radius, herd_radius > 0
        self._by_fields = layout.FIELDS in first.arrays
        self._rides = np.zeros((_ROWS, settings["count"]), np.float32)
        self._randoms = np.random.default_rng([settings["seed"], 7]).random((5, settings["count"]))
        self._speed = _automatic_speed(settings, paths, self._is_herd)

        speed = abs(settings["guide_speed"]) or self._speed
        volume = settings["count"] * (_SPACING * settings["range"]) ** 3 / len(paths.lengths)
        roomy = 0.5 * herd_radius or math.sqrt(volume / (math.pi * speed * _PASSING))
        widest = np.minimum(_OF_SIZE * paths.sizes, _OF_BEND * paths.bends)
        radii = np.maximum(np.minimum(roomy, widest), paths.radii)
        self._course = Course(paths, radii, first, own_lanes=False)
        self._radius = float(settings["guide_radius"] or radii.min())
        passing = np.clip(volume / (math.pi * self._radius**2 * speed), 1, _PASSING * 1.5)
        laps = paths.lengths / speed
        #: Seconds over which each path's boids set off. Whole laps fill a loop evenly.
        self._passing = np.where(
            paths.is_closed & (laps < _MAX_PASSING), laps * np.ceil(passing / laps / 2), passing
        ) * (not self._is_herd)

    def steer(
        self,
        boids: np.ndarray,
        rules: np.ndarray,
        avoidance: np.ndarray,
        trail: np.ndarray,
        predators: np.ndarray,
        step: Record,
        inputs: Chunk,
        now: float,
        share: float = 1.0,
    ) -> np.ndarray | None:
        """Add to SWERVE, for the step from the frame `now`, what turns free flight into a ride.

        For a herd, return instead the velocity that each animal wants, and how much: (4, n). The
        first arguments are those of `steering.integrate`. It has a `share` of its strength.
        """
        end = now + float(step["h"]) * self._job.fps
        settings = inputs.settings_at((now + end) / 2)
        strength = settings["guide_strength"] * (settings["field_weight"] if self._by_fields else 1)
        strength *= share
        if strength <= 0:
            self._rides[HOLD] = 0
            return None
        speed = self._speed if layout.has_automatic_speed(inputs) else settings["guide_speed"]
        ids = boids[ID].view(np.int32)
        self._board(boids, inputs, now, speed, float(step["h"]))

        frequency = math.sqrt(_STRAYING * settings["max_force"] / settings["mass"] / self._radius)
        values = {"speed": speed, "strength": strength, "frequency": frequency}
        values["height"] = not self._is_herd
        twist, turn = settings["guide_twist"], math.tau * self._job.fps / (self._job.period or 1)
        if self._job.period and not layout.is_keyed(inputs, "guide_twist"):
            twist = round(twist / turn) * turn
        ride = ride_during(self._course, inputs, now, end, twist, **values)
        rides, wishes = aligned(_ROWS, len(ids)), aligned(4, len(ids) * self._is_herd)
        np.take(self._rides, ids, axis=1, out=rides, mode="clip")
        args = boids, rules, avoidance, trail, predators, step, ride, rides, wishes
        parallel(_steer, len(ids) // WIDTH, *args, grain=512)
        count, before = self._rides.shape[1], self._rides[[PATH, HOLD]]
        self._rides[:, ids[:count]] = rides[:, :count]
        self._finish(before[0], before[1], float(step["h"]))
        return wishes if self._is_herd else None

    def _board(self, boids: np.ndarray, inputs: Chunk, now: float, speed: float, h: float) -> None:
        """Lay the way to their lanes for the new boids, and anew for those that now set off."""
        rides, paths, tubes = self._rides, self._course.paths, self._course.at(inputs, now)
        ids = boids[ID, : rides.shape[1]].view(np.int32)
        columns = np.flatnonzero(((rides[PATH] == NEW) | self._count_down(now, h))[ids])
        ids, positions = ids[columns], boids[POSITION : POSITION + 3, columns]
        if not len(ids):
            return
        path, grip = boarding.share_out(paths, self._randoms[2, ids]), np.ones(len(ids))
        is_new = rides[PATH, ids] == NEW
        if self._by_fields:
            path, grip = boarding.strongest_field(paths, tubes, inputs, now, positions)
            path = np.where(is_new, path, rides[PATH, ids].astype(int) - 1)
            grip = np.where(is_new, grip, rides[GRIP, ids])
        # Animals that stand about the start set off from there. Going back would jam them.
        starts = tubes.nodes[CENTRE : CENTRE + 2, path, -1 if speed < 0 else 0]
        is_about = np.median(np.hypot(*(starts - positions[:2]))) < 2 * self._herd_radius
        lanes, slack = (
            self._randoms[:2, ids] * [[1 if self._is_herd else _LANES], [1]],
            3 * self._herd_radius * is_about,
        )
        new = boarding.in_lanes(paths, tubes, path, positions, lanes, speed < 0, slack)
        new[PACE], new[GRIP] = 1 + _HASTE * (2 * self._randoms[3, ids] - 1), grip
        new[PATH, grip == 0] = NEW
        if self._is_herd:
            new[LEAD_IN + 2] = 0
        waits = self._passing[path] * self._randoms[4, ids]
        if period := self._job.period / self._job.fps:
            # In a loop, each sets off at its own time in every period, and goes whole laps.
            phase = self._randoms[4, ids] * period - now / self._job.fps
            waits = np.where(paths.is_closed[path] | self._is_herd, waits, phase % period)
            new[PACE] = np.where(paths.is_closed, self._loop_paces(speed, period), 1)[path]
        rides[:RIDE_ROWS, ids], rides[_WAIT, ids] = new, np.where(is_new, waits, 0)

    def _count_down(self, now: float, h: float) -> np.ndarray:
        """Shorten the waits, and return a mask of those that are now over."""
        waits = self._rides[_WAIT]
        is_waiting = waits > 0
        # The pre-roll is for gathering, unless there is no start that it would hide.
        if now < self._job.frame_start and not self._job.period:
            is_waiting &= ~boarding.have_an_end_ahead(self._course.paths, self._rides)
        waits -= np.float32(h) * is_waiting
        return is_waiting & (waits <= 0)

    def _loop_paces(self, speed: float, period: float) -> np.ndarray:
        """Return the factors of the speed that make whole laps of each path, where boids can."""
        laps = max(abs(speed), 1e-9) * period / self._course.paths.lengths
        paces = np.maximum(np.round(laps), 1) / laps
        paces = np.where(
            paces * abs(speed) > self._job.settings["max_speed"], np.floor(laps) / laps, paces
        )
        return np.where(paces > 0, paces, 1)

    def _finish(self, paths: np.ndarray, holds: np.ndarray, h: float) -> None:
        """See to those that have just come to the end. `paths` and `holds` are from before."""
        rides = self._rides
        ended = (paths > NEW) & (rides[PATH] == FREE)
        if self._is_herd and ended.sum() < _THROUGH * np.count_nonzero(paths > NEW):
            # The first run straight on, or they might turn back into the rest and jam them.
            rides[PATH, ended], rides[HOLD, ended] = paths[ended], holds[ended]
            rides[PACE, ended] += (_EASING - rides[PACE, ended]) * h
        elif self._job.period:
            rides[PATH, ended] = NEW

    def kept(self) -> np.ndarray:
        """Return a mask, in id order, of the boids that a goal has to wait for."""
        return boarding.have_an_end_ahead(self._course.paths, self._rides) & (self._rides[HOLD] > 0)

    def state(self) -> Arrays:
        return {"guide.rides": self._rides.copy()}

    def restore(self, state: Arrays) -> None:
        self._rides[:] = state["guide.rides"]


def _automatic_speed(settings: Values, paths: Paths, is_herd: bool) -> float:
    top = settings["max_speed"]
    if is_herd:
        return _HERD_SPEED * top
    speed = min(max(paths.lengths.max() / _SECONDS, _SLOWEST * top), _FASTEST * top)
    cornering = math.sqrt(_CORNERING * settings["max_force"] / settings["mass"] * paths.bends.min())
    slowest = min(1.4 * settings["min_speed"], (settings["min_speed"] + top) / 2)
    return max(min(speed, cornering), slowest, 0.01 * top)


@helper
def _wish(marks: Marks, position: Vec) -> Vec:
    """Return the velocity that an animal wants. One that is crowded out drops back to find room."""
    level = vec(1.0, 1.0, 0.0)
    heading, aside = unit(marks.start_velocity * level), (marks.start - position) * level
    aside -= heading * dot(aside, heading)
    onward = 1.0 - _GIVING_WAY * clamp(length(aside) / marks.radius - 0.25, 0.0, 1.0)
    return marks.start_velocity * onward + limit(aside / _HERD_RETURN, 0.5 * marks.speed)


@kernel
def _steer(
    start: int,
    stop: int,
    state: np.ndarray,
    rules: np.ndarray,
    avoidance: np.ndarray,
    trail: np.ndarray,
    predators: np.ndarray,
    step: Record,
    ride: Ride,
    rides: np.ndarray,
    wishes: np.ndarray,
) -> None:
    columns, h, still = np.empty(WIDTH, np.int32), splat(step.h), vec(0.0, 0.0, 0.0)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        aboard = load(rides, PATH, i) > NEW
        if not bits(aboard):
            continue
        waiting = load(rides, _WAIT, i) > 0.0
        position, velocity = load_vec(state, POSITION, i), load_vec(state, VELOCITY, i)
        marks = advance_marks(
            ride, rides, i, aboard & ~waiting, position, splat(0.0), splat(1.0), columns
        )
        hold = where(aboard, marks.hold, 0.0)
        store(rides, HOLD, i, where(load(rides, PATH, i) > NEW, hold, 0.0))
        flight, threat = flee(position, predators, step)
        if wishes.shape[1]:
            store(wishes, 0, i, where(aboard, _wish(marks, position), 0.0))
            store(wishes, 3, i, hold * clamp(1.0 - 3.0 * threat, 0.0, 1.0))
            continue

        leader, pace = delayed_leader(load(state, RANDOM, i), trail)
        fear = flight * (step.fear * step.max_force)
        own = (
            rules_force(state, rules, i, velocity, leader - position, pace, step) + fear
        ) / step.mass
        # With a leader that is where it is and flies as it does, a boid has none.
        others = (rules_force(state, rules, i, velocity, still, velocity, step) + fear) / step.mass
        bend = load_vec(rides, _BEND, i)
        end, end_velocity = follow(marks, ride.step.frequency, position, velocity + bend, others, h)
        chord = (end - position) / h
        store(rides, _BEND, i, where(aboard & ~waiting, (end_velocity - chord) * hold, 0.0))
        entry = marks.start + load_vec(rides, LEAD_IN, i)
        gathering = limit((entry - position) / step.follow_time, step.follow_speed)
        gathering = limit((gathering - velocity) * (0.4 * step.follow_gain), 0.5 * step.max_force)
        wanted = where(waiting, others + gathering / step.mass, (chord - velocity) / h)
        # As in `steering`, whatever pulls a boid into a collider has to wait.
        wall = load_vec(avoidance, WALL, i)
        own *= 1.0 - clamp(-2.0 * dot(unit(own), wall), 0.0, 1.0)
        wanted *= 1.0 - clamp(-2.0 * dot(unit(wanted), wall), 0.0, 1.0)
        swerve = load_vec(avoidance, SWERVE, i)
        store(avoidance, SWERVE, i, where(aboard, swerve + (wanted - own) * hold, swerve))
