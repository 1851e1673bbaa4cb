"""Closes a flock's loop: each boid steers onto the path that it flew one period earlier.

That is one more force beside the rules, so boids keep their speeds, turns and distances, bank, and
avoid colliders. It is nothing for one that is on its path. Each returns to its own, since its
colour, size and model go by its id. In a short loop the closing lasts for several laps, each of
which follows the one before. What is left of the way is eased out of the cached points.
"""

from __future__ import annotations

import numpy as np

from ....base.job import Arrays, Chunk, Job
from ....base.settings import Values
from ....cache.lead_in import LeadIn
from ....cache.ply import UNIT
from ....characters import quaternions
from ....compute.vectors import Record
from ....physics.closing import Window, smoothstep
from ....physics.flocking.boid_state import ID
from ..records import SLIP, SWERVE, WALL
from .timing import closing_frames, least_turn_rate, turn_rate_of

_POSITION, _VELOCITY, _ROTATION = ("x", "y", "z"), ("vx", "vy", "vz"), ("qw", "qx", "qy", "qz")
#: A boid's distance from its path dwindles as this power of the time that is left.
_POWER = 3.5
#: In 1/s, the most at which that distance shrinks; and at which the velocity follows, at first and
#: at last. Neither is faster than these shares of the frame rate.
_APPROACH, _RESPONSE, _PER_FRAME = 5.0, (3.0, 12.0), (0.25, 0.5)
#: Seconds before the seam at which the boids aim to be there, and over which the rest is eased out.
_EARLY, _EASING = 1.0, 2.0
#: The share of the closing over which the force sets in.
_ONSET = 0.25
#: At first and at last, how many times an animal's wish overdoes the change that is wanted.
_URGING = 1.0, 5.0
#: Seconds that a herd needs to go somewhere, turn and come back.
_MIN_HERD_LAP = 4.0
#: A boid that veers keeps this share of its climb, so that it circles and does not loop the loop.
_STEEPNESS = 0.2
#: Seconds: the flight at Max Speed by which a guide may keep boids off their paths, and the time in
#: which it lets go of them otherwise.
_HELD_OFF, _LETTING_GO = 0.25, 1.0
#: A cycle that moves on by more than this in a frame has been restarted.
_RESTART = 0.45


class Closing:
    """Records a flock's points, and steers the boids back to that record."""

    def __init__(self, job: Job) -> None:
        self._job, self._record, count = job, LeadIn(job), job.settings["count"]
        length = min(closing_frames(job), job.frame_start - job.first_frame)
        easing = max(min(round(_EASING * job.fps), job.period, length), 1)
        self._window = Window(job, length, easing)
        self._own = {
            "frame": np.array(job.first_frame),
            "box": np.zeros(3),  # The size of bounds that wrap.
            "guide_share": np.array(1.0),
            # By id: the change of velocity that each boid wants in the coming frame.
            "wanted": np.zeros((count, 3), np.float32),
            # How many cycles its legs are ahead of the record: now, and as the easing began.
            "ahead": np.zeros(count, np.float32),
            "slip": np.zeros(count, np.float32),
        }

    def _left(self, frame: int) -> int | None:
        """Return the frames from one of the closing to the seam, or None for any other."""
        left = self._job.last_frame - frame
        return left if left < self._window.frames else None

    def needs(self, frame: int) -> bool:
        """Return whether `arrive` is to be called on a frame."""
        return self._window.leads_in(frame) or self._left(frame) is not None

    def arrive(self, frame: int, points: np.ndarray, inputs: Chunk, is_herd: bool) -> None:
        """Take the boids on a frame that they have just reached, and plan the next."""
        job, own, settings = self._job, self._own, inputs.settings_at(frame)
        if self._window.leads_in(frame):
            self._record.keep(frame, {"points": points})
        own["frame"] = np.array(frame)
        if (left := self._left(frame)) is None:
            return
        if "bounds" in inputs.arrays and settings["bounds_mode"] == "wrap" and not is_herd:
            own["box"] = np.ptp(inputs.at("bounds", frame), axis=0)
        past = self._past()
        velocity = _columns(points, _VELOCITY)
        # One that hurried more than it can turn would overshoot, and have to circle.
        agility = 0.5 * turn_rate_of(job, settings) or _APPROACH
        rate = _POWER / max(left / job.fps - _EARLY, 1e-9)
        rate = min(rate, agility, _APPROACH, _PER_FRAME[0] * job.fps)
        way = self._way(points, past)
        self._loosen_guide(way, left, settings["max_speed"])
        wanted = _columns(past, _VELOCITY) + way * rate
        least = 0.0 if is_herd else settings["min_speed"]
        is_flying = _columns(past, _VELOCITY).any(axis=1, keepdims=True)  # And not on a perch.
        wanted = _within_speeds(wanted, velocity, least * is_flying, settings["max_speed"])
        stands = is_herd and job.period <= _MIN_HERD_LAP * job.fps
        own["wanted"] = ((wanted - velocity) * (not stands)).astype(np.float32)
        if "cycles" in (points.dtype.names or ()):
            ahead = points["cycles"] - past["cycles"]
            renewed = (np.abs(ahead - own["ahead"]) > _RESTART) | (left >= self._window.fading)
            own["ahead"], own["slip"] = ahead, np.where(renewed, ahead, own["slip"])

    @property
    def guide_share(self) -> float:
        """The share of its strength that a guide keeps."""
        return float(self._own["guide_share"])

    def _loosen_guide(self, way: np.ndarray, left: int, top: float) -> None:
        """Have a guide let go, if it still holds the boids far off their paths halfway through.

        Its curve is then too long to fly in a lap, so they circle where they are on it.
        """
        is_due = left == self._window.frames // 2
        is_held_off = is_due and np.median(np.linalg.norm(way, axis=1)) > _HELD_OFF * top
        if is_held_off or self.guide_share < 1:
            share = max(self.guide_share - 1 / (_LETTING_GO * self._job.fps), 0)
            self._own["guide_share"] = np.array(share)

    def _past(self) -> np.ndarray:
        return self._record.recall(int(self._own["frame"]) - self._job.period)["points"]

    def _way(self, points: np.ndarray, past: np.ndarray) -> np.ndarray:
        """Return the shortest way from each boid to where it was."""
        way, box = _columns(past, _POSITION) - _columns(points, _POSITION), self._own["box"]
        return way - box * np.rint(way / box) if box.all() else way

    def _done(self) -> float:
        """Return the share of the closing that is over."""
        left = self._left(int(self._own["frame"]))
        return 0.0 if left is None else 1 - left / self._window.frames

    def urge(self, boids: np.ndarray, fields: np.ndarray, step: Record) -> None:
        """Add a herd's change of wish for a step to SWERVE."""
        from ..herd.wishes import lag_of  # Only here, since a flight needs none of that.

        done = self._done()
        urging = smoothstep(min(done / _ONSET, 1)) * np.interp(done**2, (0, 1), _URGING)
        wanted = self._own["wanted"][boids[ID].view(np.int32)].T
        fields[SWERVE : SWERVE + 3] += wanted * (urging / lag_of(step))

    def halted(self, columns: int, guided: np.ndarray | None) -> np.ndarray | None:
        """Return `guided` of `Herd.step`. A herd comes to stand in a lap too short to turn in."""
        if self._job.period > _MIN_HERD_LAP * self._job.fps or not (done := self._done()):
            return guided
        halt = np.zeros((4, columns), np.float32)
        halt[3] = smoothstep(min(done / _ONSET, 1))
        return halt

    def steer(self, boids: np.ndarray, avoidance: np.ndarray, settings: Values) -> None:
        """Add a flight's acceleration for a step to SWERVE."""
        if not (done := self._done()):
            return
        onset = smoothstep(min(done / _ONSET, 1))
        wanted = self._own["wanted"][boids[ID].view(np.int32)].T
        response = float(np.interp(done**2, (0, 1), _RESPONSE))
        response = min(response, _PER_FRAME[1] * self._job.fps)
        circling = settings["min_speed"] * least_turn_rate(self._job)
        most = max(settings["max_force"] / settings["mass"], circling)
        push = wanted * np.float32(response)
        push *= onset * np.minimum(most / np.maximum(np.linalg.norm(push, axis=0), 1e-9), 1)
        # Before a collider, getting round it comes first.
        wall = avoidance[WALL : WALL + 3]
        against = -np.sum(push * wall, axis=0) / np.maximum(np.linalg.norm(push, axis=0), 1e-9)
        avoidance[SWERVE : SWERVE + 3] += push * (1 - np.clip(2 * against, 0, 1))

    def shown(self, points: np.ndarray) -> np.ndarray:
        """Return the points to cache, which on the closing frame are those of the first."""
        is_posed, left = "cycles" in (points.dtype.names or ()), self._left(int(self._own["frame"]))
        shown = np.zeros(len(points), points.dtype.descr + SLIP * is_posed)
        shown[list(points.dtype.names or ())] = points
        if left is None or left >= self._window.fading:
            return shown
        (share, rate), past = self._window.fade(int(self._own["frame"])), self._past()
        if share >= 0.5:  # What cannot be blended.
            shown[list(past.dtype.names or ())] = past
        if share < 1:
            way, own = self._way(points, past), _columns(points, _VELOCITY)
            _store(shown, _POSITION, _columns(points, _POSITION) + way * share)
            _store(shown, _VELOCITY, own + (_columns(past, _VELOCITY) - own) * share + way * rate)
            now, then = (quaternions.unit(_columns(each, _ROTATION)) for each in (points, past))
            _store(shown, _ROTATION, np.rint(quaternions.slerp(now, then, share) * UNIT))
        if is_posed:
            slip = self._own["slip"]
            shown["cycles"] = points["cycles"] + (past["cycles"] + slip - points["cycles"]) * share
            shown["slip"], shown["slip_share"] = slip, share
        if "variant" in (points.dtype.names or ()):  # A herd's rows lead from gait to gait.
            rows = points["pose_row"] * (1.0 - share) + past["pose_row"] * float(share)
            shown["pose_row"] = np.rint(rows)
        return shown

    def state(self) -> Arrays:
        return {f"loop.{name}": array.copy() for name, array in self._own.items()}

    def restore(self, state: Arrays) -> None:
        self._own = {name: state[f"loop.{name}"].copy() for name in self._own}


def _columns(points: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    return np.stack([points[name] for name in names], axis=1).astype(float)


def _store(points: np.ndarray, names: tuple[str, ...], values: np.ndarray) -> None:
    for name, column in zip(names, values.T, strict=True):
        points[name] = column


def _within_speeds(
    wanted: np.ndarray, velocity: np.ndarray, least: np.ndarray, most: float
) -> np.ndarray:
    """Return velocities that can be flown. One that cannot slow down loses ground by veering."""
    speed = np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True), 1e-9)
    along = wanted / speed
    level = velocity * (1, 1, _STEEPNESS)
    aside = level - along * np.sum(level * along, axis=1, keepdims=True)
    aside /= np.maximum(np.linalg.norm(aside, axis=1, keepdims=True), 1e-9)
    return along * np.minimum(speed, most) + aside * np.sqrt(np.maximum(least**2 - speed**2, 0))
