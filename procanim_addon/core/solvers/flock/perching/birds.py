"""Lands a flock's birds and sends them up again. docs/methods/particles.md gives the equations.

All the boids take a step of free flight. For those that are not flying freely, that is then redone.
"""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Arrays, Job
from ....base.settings import Values
from ....characters import quaternions
from ....physics.flocking.boid_state import (
    BANK,
    DRIFT,
    ID,
    ORIENTATION,
    POSITION,
    SINCE_STARTLE,
    STARTLE_OVER,
    STARTLE_REST,
    VELOCITY,
)
from ....physics.ground import probe
from .. import builds
from ..attitude import attitude
from ..obstacles import Obstacles
from ..records import BIRD_POINT
from . import flight, layout, spots

FLYING, HOMING, FLARING, PERCHED, LEAVING = range(5)
#: In seconds, at most: until a bird heeds a rise of Landing and a fall, and gives up a spot.
_TO_LAND, _TO_LEAVE, _TO_GIVE_UP = 2.5, 0.7, 10.0
#: The least and the most seconds for which a frightened bird stays up.
_CALMING = (2.0, 5.0)
_ALARM_TIME = 1.0  # Seconds after a real fright in which birds still take it from each other.
_GUST = 0.25  # The drift that flushes a bird, as a share of Max Speed.
_FOLD_TIME, _TURN_TIME, _FIDGET_TIME = 0.35, 0.07, 5.0  # s.
_LEAP = 0.7  # Metres of room that it wants before it to take off.
_CHOICES = 96  # The free spots that a bird compares.

_BIRD = np.dtype(
    [
        ("mode", "i8"),
        ("spot", "i8"),
        ("clock", "f8"),  # Seconds in this mode.
        ("urge", "f8"),  # Seconds for which Landing has asked for a change.
        ("unease", "f8"),  # Seconds until it dares to land.
        ("heading", "f8"),
        ("start", "f8", 3),  # The flare's place, velocity and seconds.
        ("start_velocity", "f8", 3),
        ("duration", "f8"),
    ]
)


class Birds:
    """What each bird is doing about the perch. `boids` is always the table of `boid_state`."""

    def __init__(
        self, job: Job, obstacles: Obstacles | None, boids: np.ndarray, settings: Values
    ) -> None:
        self._faces, self._origin = probe.of(job.static, layout.PERCH), job.static["origin"]
        self._spots, self._obstacles = spots.find(job, self._faces, obstacles), obstacles
        self._seed, count = settings["seed"], settings["count"]
        self._room = min(count, len(self._spots.position))
        self._idle_rate = 1 / (builds.stored(job.static)[0].idle_period or 1.0)
        #: Steps so far, which seed each step's choices, and the seconds since the last fright.
        self._counters = np.array([0.0, _ALARM_TIME])
        birds: np.ndarray = np.zeros(count, _BIRD)
        self._birds = birds
        random = self._random()
        self._temper = random.random(count)
        self._columns = self._sorted(boids)

        seated = np.arange(self._wanted(settings))
        near = np.linalg.norm(self._spots.position, axis=1) * random.uniform(
            1, 2.5, len(self._free())
        )
        birds["spot"][seated], birds["mode"][seated] = np.argsort(near)[seated], PERCHED
        #: In a loop each bird has a spot of its own, so that it ends where it began.
        self._homes = np.argsort(near)[: self._room] if job.period else None
        birds["clock"][seated] = _FOLD_TIME + random.random(len(seated)) / self._idle_rate
        birds["heading"][seated] = self._standing(seated, random.uniform(-3, 3, len(seated)))
        self._sit(boids, boids.copy(), seated, math.inf, random)

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self._seed, 3, int(self._counters[0])])

    def _sorted(self, boids: np.ndarray) -> np.ndarray:
        """Return each bird's column."""
        columns = np.empty(len(self._birds), int)
        columns[boids[ID, : len(columns)].view(np.int32)] = np.arange(len(columns))
        return columns

    def _wanted(self, settings: Values) -> int:
        """Return how many birds are to be down. They are those with the lowest ids."""
        return round(min(max(settings["landing"], 0), 1) * self._room)

    def _in(self, mode: int) -> np.ndarray:
        return np.flatnonzero(self._birds["mode"] == mode)

    def _enter(self, which: np.ndarray, mode: int) -> None:
        for name, value in (("mode", mode), ("clock", 0), ("urge", 0)):
            self._birds[name][which] = value

    def _free(self) -> np.ndarray:
        is_free, mode = np.ones(len(self._spots.position), bool), self._birds["mode"]
        is_free[self._birds["spot"][mode != FLYING]] = False
        return np.flatnonzero(is_free)

    def _get(self, table: np.ndarray, row: int, which: np.ndarray, rows: int = 3) -> np.ndarray:
        return table[row : row + rows, self._columns[which]].T.astype(float)

    def _put(self, table: np.ndarray, row: int, which: np.ndarray, values: np.ndarray) -> None:
        table[row : row + values.shape[1], self._columns[which]] = values.T

    def _spot_of(self, which: np.ndarray) -> np.ndarray:
        return self._spots.position[self._birds["spot"][which]]

    def steer(
        self,
        boids: np.ndarray,
        before: np.ndarray,
        predators: np.ndarray,
        settings: Values,
        h: float,
    ) -> None:
        """Redo the step from the table `before` for the birds in the air. Colliders come next."""
        self._counters += 1, h
        self._columns, random = self._sorted(boids), self._random()
        self._birds["clock"] += h
        self._decide(boids, predators.T.astype(float), settings, h, random)
        self._keep_above(boids, before, self._in(FLYING), settings, h)
        self._home(boids, before, self._in(HOMING), settings, h)
        leaving = self._in(LEAVING)
        velocity = flight.climbing(
            self._birds["heading"][leaving], self._birds["clock"][leaving], settings
        )
        self._fly(boids, before, leaving, velocity, h)

    def settle(self, boids: np.ndarray, before: np.ndarray, settings: Values, h: float) -> None:
        """Place the birds that are on the perch, or so near it that colliders must not count."""
        birds, leaving = self._birds, self._in(LEAVING)
        start = self._get(before, POSITION, leaving)
        low = leaving[start[:, 2] < self._spot_of(leaving)[:, 2] + 1.5 * settings["body_radius"]]
        self._fly(
            boids,
            before,
            low,
            flight.climbing(birds["heading"][low], birds["clock"][low], settings),
            h,
        )
        self._enter(leaving[birds["clock"][leaving] > flight.climb_time(settings)], FLYING)

        flaring = self._in(FLARING)
        own = birds[flaring]
        progress = np.minimum(own["clock"] / own["duration"], 1)
        position, velocity, pitch = flight.flare(
            own["start"],
            own["start_velocity"],
            self._spot_of(flaring),
            own["duration"],
            progress,
            self._spots.spacing,
        )
        self._place(boids, before, flaring, position, velocity, attitude(own["heading"], pitch), h)
        landed = flaring[progress >= 1]
        self._enter(landed, PERCHED)
        birds["heading"][landed] = self._standing(landed, birds["heading"][landed])
        self._sit(boids, before, self._in(PERCHED), h, self._random())

    def _decide(
        self,
        boids: np.ndarray,
        predators: np.ndarray,
        settings: Values,
        h: float,
        random: np.random.Generator,
    ) -> None:
        """Send up the birds that are frightened or no longer wanted, and call others down."""
        birds, everyone = self._birds, np.arange(len(self._birds))
        position, mode = self._get(boids, POSITION, everyone), birds["mode"].copy()
        away = _from_predators(
            position, predators, settings["fear_radius"] * (settings["fear"] > 0)
        )
        if len(boids) > DRIFT:
            drift = self._get(boids, DRIFT, everyone)
            away += drift * (np.linalg.norm(drift, axis=1) > _GUST * settings["max_speed"])[:, None]
        frightened = away.any(axis=1)
        if frightened.any():
            self._counters[1] = 0
        # Limited in time, since a startle can go round a flock for ever.
        if self._counters[1] < _ALARM_TIME:
            frightened |= boids[SINCE_STARTLE, self._columns] < STARTLE_OVER
        calming = np.interp(self._temper, (0, 1), _CALMING)
        birds["unease"] = np.where(frightened, calming, np.maximum(birds["unease"] - h, 0))

        is_wanted = (everyone < self._wanted(settings)) & (birds["unease"] == 0)
        is_down = (mode != FLYING) & (mode != LEAVING)
        birds["urge"] = np.where(is_wanted != is_down, birds["urge"] + h, 0)
        is_due = birds["urge"] > self._temper * np.where(is_down, _TO_LEAVE, _TO_LAND)
        goes = is_down & (is_due | frightened)
        self._enter(
            np.flatnonzero((mode == HOMING) & (goes | (birds["clock"] > _TO_GIVE_UP))), FLYING
        )
        rising = np.flatnonzero(goes & (mode > HOMING))
        self._enter(rising, LEAVING)
        fleeing = rising[away[rising, :2].any(axis=1)]
        birds["heading"][fleeing] = np.arctan2(away[fleeing, 1], away[fleeing, 0])
        self._turn_from_walls(rising)

        coming = np.flatnonzero(is_due & (mode == FLYING))
        if len(coming):
            free = self._free()
            threat = _from_predators(self._spots.position[free], predators, settings["fear_radius"])
            free = free[~threat.any(axis=1)] if settings["fear"] > 0 else free
            if self._homes is None:
                self._choose(boids, coming[: len(free)], free, random)
            else:
                coming = coming[np.isin(self._homes[coming], free)]
                birds["spot"][coming] = self._homes[coming]
                self._enter(coming, HOMING)

    def _turn_from_walls(self, which: np.ndarray) -> None:
        """Have birds that face a wall take off away from it, since a leap ignores colliders."""
        if self._obstacles and len(which):
            heading, size = self._birds["heading"], self._spots.spacing
            ahead = np.column_stack([np.cos(heading[which]), np.sin(heading[which]), 0 * which])
            starts = self._spot_of(which) + np.array([0, 0, 0.6 * size])
            _, walls = self._obstacles.first_hits(starts, ahead * (size + _LEAP), np.zeros(1))
            hit = walls[:, :2].any(axis=1)
            heading[which[hit]] = np.arctan2(walls[hit, 1], walls[hit, 0])

    def _choose(
        self, boids: np.ndarray, coming: np.ndarray, free: np.ndarray, random: np.random.Generator
    ) -> None:
        """Give each bird the nearest of some free spots. Of two who want one, the second waits."""
        if len(coming):
            ahead = self._get(boids, POSITION, coming) + 0.7 * self._get(boids, VELOCITY, coming)
            options = random.choice(free, (len(coming), min(_CHOICES, len(free) // 8 + 1)))
            distances = np.linalg.norm(self._spots.position[options] - ahead[:, None], axis=2)
            best = options[np.arange(len(coming)), distances.argmin(axis=1)]
            taken, first = np.unique(best, return_index=True)
            self._birds["spot"][coming[first]] = taken
            self._enter(coming[first], HOMING)

    def _keep_above(
        self, boids: np.ndarray, before: np.ndarray, which: np.ndarray, settings: Values, h: float
    ) -> None:
        """Pull up the birds that would dive through the perch's faces, collider or not."""
        if self._faces:
            was, velocity = self._get(before, POSITION, which), self._get(boids, VELOCITY, which)
            position = self._get(boids, POSITION, which)
            over = np.column_stack([position[:, :2], was[:, 2]]) + self._origin
            above = over[:, 2] - probe.probe(self._faces, over, self._spots.spacing)[0]
            least = flight.lowest_climb(above - settings["clearance"])
            low = (above > -self._spots.spacing) & (velocity[:, 2] < least)
            position[:, 2], velocity[:, 2] = was[:, 2] + least * h, least
            self._put(boids, POSITION, which[low], position[low])
            self._put(boids, VELOCITY, which[low], velocity[low])

    def _home(
        self, boids: np.ndarray, before: np.ndarray, which: np.ndarray, settings: Values, h: float
    ) -> None:
        """Fly toward the spots, and flare once the rest of the way is short and clear."""
        position, old = (self._get(before, row, which) for row in (POSITION, VELOCITY))
        size, radius = self._spots.spacing, settings["body_radius"]
        offset, wall = self._spot_of(which) - position, np.zeros((len(which), 3))
        if self._obstacles:
            way = offset + np.array([0, 0, size + radius])
            way *= np.minimum(flight.SIGHT / np.linalg.norm(way, axis=1, keepdims=True), 1)
            _, wall = self._obstacles.first_hits(position, way, np.full(len(which), radius))
        velocity = flight.homing(offset, old, wall, size + radius, settings, h)
        self._fly(boids, before, which, velocity, h)

        seconds = flight.flare_time(offset, old, size + radius)
        ready = np.isfinite(seconds) & ~wall.any(axis=1)
        birds, starting = self._birds, which[ready]
        self._enter(starting, FLARING)
        birds["start"][starting], birds["start_velocity"][starting] = position[ready], old[ready]
        birds["duration"][starting], birds["clock"][starting] = seconds[ready], h
        birds["heading"][starting] = np.arctan2(old[ready, 1], old[ready, 0])

    def _standing(self, which: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """Return the nearest headings in which birds can stand on their spots."""
        across = self._spots.across[self._birds["spot"][which]]
        return np.where(
            np.isnan(across), headings, across + np.pi * (np.cos(headings - across) < 0)
        )

    def _sit(
        self,
        boids: np.ndarray,
        before: np.ndarray,
        which: np.ndarray,
        h: float,
        random: np.random.Generator,
    ) -> None:
        heading = self._birds["heading"]
        turning = which[random.random(len(which)) < h / _FIDGET_TIME]
        heading[turning] = self._standing(
            turning, heading[turning] + random.normal(0, 0.7, len(turning))
        )
        upright, still = quaternions.yaw(heading[which]), np.zeros((len(which), 3))
        self._place(boids, before, which, self._spot_of(which), still, upright, h)
        if self._counters[1] >= _ALARM_TIME:  # Or it would roll with a startle that it ignores.
            boids[SINCE_STARTLE, self._columns[which]] = STARTLE_REST

    def _fly(
        self,
        boids: np.ndarray,
        before: np.ndarray,
        which: np.ndarray,
        velocity: np.ndarray,
        h: float,
    ) -> None:
        turned = flight.along(velocity, (velocity - self._get(before, VELOCITY, which)) / h)
        position = self._get(before, POSITION, which) + velocity * h
        self._place(boids, before, which, position, velocity, turned, h)

    def _place(
        self,
        boids: np.ndarray,
        before: np.ndarray,
        which: np.ndarray,
        position: np.ndarray,
        velocity: np.ndarray,
        turned: np.ndarray,
        h: float,
    ) -> None:
        """Set the birds' motion, and turn their bodies part of the way to `turned`."""
        share = np.full(len(which), -math.expm1(-h / _TURN_TIME))
        orientation = quaternions.slerp(self._get(before, ORIENTATION, which, 4), turned, share)
        self._put(boids, POSITION, which, np.hstack([position, velocity, orientation]))
        boids[BANK, self._columns[which]] = 0

    def extended(self, plain: np.ndarray) -> np.ndarray:
        """Return POINT records as BIRD_POINT ones."""
        birds, points = self._birds, np.zeros(len(plain), BIRD_POINT)
        for name in plain.dtype.names or ():
            points[name] = plain[name]
        mode, clock = birds["mode"], birds["clock"]
        is_perched, rows = mode == PERCHED, np.array([*builds.FOLDING_ROWS, builds.PERCHED_ROW])
        folded = rows[np.minimum(clock / _FOLD_TIME * (len(rows) - 1), len(rows) - 1).astype(int)]
        beats_hard = (mode == FLARING) | ((mode == LEAVING) & (clock < _FOLD_TIME))
        points["pose_row"] = np.where(is_perched, folded, beats_hard * builds.FLARE_ROW)
        points["cadence"] = is_perched * self._idle_rate * (0.7 + 0.6 * self._temper)
        points["cycles"] = np.maximum(clock - _FOLD_TIME, 0) * points["cadence"]
        points["perched"], points["has_room"] = is_perched, np.arange(len(plain)) < self._room
        for name in ("vx", "vy", "vz"):  # Without the drift of a breeze.
            points[name][is_perched] = 0
        return points

    def state(self) -> Arrays:
        own = {f"perch.{name}": self._birds[name].copy() for name in _BIRD.names or ()}
        return own | {"perch.counters": self._counters.copy()}

    def restore(self, state: Arrays) -> None:
        for name in _BIRD.names or ():
            self._birds[name] = state[f"perch.{name}"]
        self._counters[:] = state["perch.counters"]


def _from_predators(points: np.ndarray, predators: np.ndarray, radius: float) -> np.ndarray:
    """Return (n, 3) the sum of each point's offsets from the predators within `radius`."""
    away = np.zeros_like(points)
    for predator in predators:
        offsets = points - predator + 1e-9
        away += offsets * (np.sum(offsets**2, axis=1, keepdims=True) < radius**2)
    return away
