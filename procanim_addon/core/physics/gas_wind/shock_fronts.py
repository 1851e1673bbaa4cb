"""Follows a baked explosion's shocks through the points of another simulation.

What a shock will do to each point is found once, as it leaves its charge, and then handed out as
the front arrives. So no point is hit twice or missed, however it moves and however long a step is.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ..colliders.settings import KINDS
from .settings import CLOCK, RANGE, SHOCKS
from .shock import FRONT_SPEED, Shock

#: Slower air than this, in m/s, is left out, so that far points keep no front waiting.
_MIN_SPEED = 1e-3
#: The prefix of its arrays in a checkpoint.
_STATE = "shock."

#: Given the seconds into a step, returns the ids (n,) and positions (3, n) of the points then.
Locate: TypeAlias = Callable[[float], tuple[np.ndarray, np.ndarray]]


class _Hit(NamedTuple):
    """What one shock does to the n points that it reaches."""

    ids: np.ndarray  # Sorted.
    arrivals: np.ndarray  # In frames of the gas's bake.
    air: np.ndarray  # (3, n): the velocity behind the front, in m/s as the gas was baked.
    given: np.ndarray  # How much of its kick each has had, from 0 to 1.


class Gust(NamedTuple):
    """What one shock does in one step, to m of the points asked about."""

    shock: Shock
    points: np.ndarray  # (m,): their indices among those.
    air: np.ndarray  # (3, m): the velocity behind the front, in m/s.
    kick: np.ndarray  # (m,): the share of the impulse that is due at the step's start.
    wind: np.ndarray  # (m,): the share of `air` that blows, on average over the step.


class ShockFronts:
    """The shocks of a job's gas. `origin` is the point that the simulation measures from.

    `colliders` says which of the job's cast shadows; all do if it is None.
    """

    def __init__(self, job: Job, origin: np.ndarray, colliders: np.ndarray | None = None) -> None:
        self._job, self._origin, self._colliders = job, origin, colliders
        self._shocks = [Shock(*row) for row in job.static[SHOCKS].tolist()]
        self._fps = float(job.static[RANGE][2])
        self._hits: dict[int, _Hit] = {}

    def gusts(
        self, inputs: Chunk, start: float, end: float, ids: np.ndarray, locate: Locate
    ) -> list[Gust]:
        """Take the step between two frames, and return what it does to the points `ids`."""
        early, late, pace = self._clock(inputs, start, end)
        for index, frame in self._leaving(inputs, start, end):
            own_ids, positions = locate((frame - start) / self._job.fps)
            self._hits[index] = self._hit(self._shocks[index], inputs, frame, own_ids, positions)
        found = []
        for index, hit in sorted(self._hits.items()):
            shock = self._shocks[index]
            length = shock.duration * self._fps
            if late < shock.frame or early > hit.arrivals.max(initial=-math.inf) + length:
                del self._hits[index]
                if late < shock.frame or hit.given.all():
                    continue
            if late <= early:
                continue
            # A front that arrives within the step gives part of its kick now and the rest in the
            # next, which takes a free body exactly as far as one kick at the right time.
            due = np.clip((late - hit.arrivals) / (late - early), hit.given, 1)
            kick, hit.given[:] = due - hit.given, due
            # The wind falls linearly to nothing.
            left = np.clip(1 - (np.array([[early], [late]]) - hit.arrivals) / length, 0, 1) ** 2
            wind = (left[0] - left[1]) * (length / 2 / (late - early))
            slots = np.minimum(np.searchsorted(hit.ids, ids), len(hit.ids) - 1)
            points = np.flatnonzero(hit.ids[slots] == ids)
            slots = slots[points]
            found.append(Gust(shock, points, hit.air[:, slots] * pace, kick[slots], wind[slots]))
        return found

    def max_air_speed(self, inputs: Chunk, frame: int, positions: np.ndarray) -> float:
        """Return a bound in m/s on the shocks' air at points (3, n), up to the next frame."""
        speeds = [np.linalg.norm(hit.air, axis=0).max(initial=0) for hit in self._hits.values()]
        for index, when in self._leaving(inputs, frame, frame + 1):
            shock = self._shocks[index]
            nearest = np.linalg.norm(positions.T + (self._origin - shock.centre), axis=1).min()
            speeds.append(shock.air_speed(nearest) * inputs.settings_at(when)["gas_strength"])
        return float(max(speeds) * self._clock(inputs, frame, frame + 1)[2]) if speeds else 0.0

    def _clock(self, inputs: Chunk, start: float, end: float) -> tuple[float, float, float]:
        """Return the gas's frames at two frames, and its seconds that pass in one second."""
        # Rounded, so that one step starts exactly where the last ended.
        early, late = (round(float(inputs.at(CLOCK, frame)[0]), 6) for frame in (start, end))
        rate = max(float(inputs.at(CLOCK, (start + end) / 2)[1]), 0)
        return early, late, rate * self._job.fps / self._fps

    def _leaving(self, inputs: Chunk, start: float, end: float) -> Iterator[tuple[int, float]]:
        """Yield the index and the frame of each shock that leaves between two frames."""
        early, late, _ = self._clock(inputs, start, end)
        rate = max(inputs.at(CLOCK, frame)[1] for frame in (start, end))
        # The gas may cut from one time to another. What it skips does not happen.
        played = 2 * rate * (end - start + 1 / SAMPLES_PER_FRAME)
        for index, shock in enumerate(self._shocks):
            if max(early, late - played) <= shock.frame < late:
                yield index, start + (end - start) * (shock.frame - early) / (late - early)

    def _hit(
        self, shock: Shock, inputs: Chunk, frame: float, ids: np.ndarray, positions: np.ndarray
    ) -> _Hit:
        offsets = positions + (self._origin - shock.centre)[:, None]
        distances = np.linalg.norm(offsets, axis=0)
        speeds = shock.air_speed(distances) * inputs.settings_at(frame)["gas_strength"]
        if speeds.any():
            speeds *= self._exposure(shock, inputs, frame, offsets)
        reached = np.flatnonzero(speeds > _MIN_SPEED)
        reached = reached[np.argsort(ids[reached], kind="stable")]
        air = offsets * (speeds / np.maximum(distances, 1e-9))
        arrivals = shock.frame + distances[reached] * (self._fps / FRONT_SPEED)
        return _Hit(ids[reached], arrivals, air[:, reached], np.zeros(len(reached)))

    def _exposure(
        self, shock: Shock, inputs: Chunk, frame: float, offsets: np.ndarray
    ) -> np.ndarray | float:
        if KINDS not in self._job.static:
            return 1.0
        # Only here, since these load the colliders' kernel.
        from ..colliders.scene import Colliders
        from .shock_shadows import exposure

        colliders, whole = Colliders(self._job, inputs, shock.centre), math.floor(frame)
        colliders.move(inputs, whole, frame - whole, frame - whole)
        world = colliders.world
        if self._colliders is not None:
            world = world._replace(colliders=world.colliders[self._colliders])
        return exposure(shock, world, offsets)

    def state(self) -> Arrays:
        return {
            f"{_STATE}{index}.{name}": array.copy()
            for index, hit in self._hits.items()
            for name, array in hit._asdict().items()
        }

    def restore(self, state: Arrays) -> None:
        self._hits = {
            index: _Hit(*(state[f"{_STATE}{index}.{name}"].copy() for name in _Hit._fields))
            for index in range(len(self._shocks))
            if f"{_STATE}{index}.ids" in state
        }


def fronts_of(
    job: Job, origin: np.ndarray, colliders: np.ndarray | None = None
) -> ShockFronts | None:
    """Return the job's `ShockFronts`, or None if it has no gas with a shock."""
    return ShockFronts(job, origin, colliders) if SHOCKS in job.static else None
