"""Particles that others emit: as they die, when they hit something, and as a trail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.settings import Values
from ...compute import randomness
from ...compute.randomness import random_factor
from ...compute.vectors import Record
from ...physics.colliders import sphere_rows
from . import layout as at
from .births import SHORTEST_LIFE
from .columns import TRAIL

DEATH, HIT, SHED = range(3)
_PHASE_STREAM, _FIRST_STREAM = 100, 101


@dataclass(frozen=True)
class Litters:
    """One column for each event."""

    cause: int
    parents: np.ndarray  # Their state, with the position and velocity of the event.
    times: np.ndarray  # Seconds since the frame began.
    numbers: np.ndarray  # Tells a parent's events apart.
    normals: np.ndarray | None = None

    def size(self, settings: Values) -> int:
        """Children an event."""
        return (settings["death_burst"], settings["hit_burst"], 1)[self.cause]


def events(state: np.ndarray, block: np.ndarray, step: Record, settings: Values) -> list[Litters]:
    """What some particles emit in a step. `state` and `block` are their columns after it."""
    block = block[:, : state.shape[1]]
    flown = block[sphere_rows.START_TIME] <= block[sphere_rows.END_TIME]
    touched = flown & (block[sphere_rows.TOUCHED] > 0)
    fertile = state[at.LINEAGE] < 256 * settings["generations"]
    found = []
    if settings["death_burst"]:
        who = np.flatnonzero(fertile & (block[at.DIED] > 0))
        times = step["elapsed"] + block[sphere_rows.END_TIME, who] * step["h"]
        found.append(Litters(DEATH, state[:, who], times, np.zeros(len(who), np.int64)))
    if settings["hit_burst"]:
        who = np.flatnonzero(fertile & touched & (block[sphere_rows.HIT_TIME] < np.inf))
        point, normal, velocity = np.split(block[sphere_rows.HIT_POINT : sphere_rows.ROWS, who], 3)
        parents = state[:, who]
        parents[at.POSITION : at.VELOCITY + 3] = np.vstack([point, velocity])
        times = step["elapsed"] + block[sphere_rows.HIT_TIME, who] * step["h"]
        # To a hundredth of a second, so that other steps mostly give the same children.
        numbers = ((parents[at.AGE] - step["aging"] + times) * 100).astype(np.int64)
        found.append(Litters(HIT, parents, times, numbers, normal))
    if settings["trail_rate"]:
        who = np.flatnonzero(flown & (state[at.LINEAGE] < 256 * TRAIL))
        path = block[: sphere_rows.RADIUS, who]
        # After a bounce or a corner, the straight line from start to end may cross a collider.
        start, end, before, after = np.split(path[: sphere_rows.START_TIME], 4)
        seconds = (path[sphere_rows.END_TIME] - path[sphere_rows.START_TIME]) * step["h"]
        astray = np.abs(end - start - (before + after) * (seconds / 2)).max(axis=0) > 1e-3
        turned = touched[who] & (astray | (block[sphere_rows.SINCE_BOUNCE, who] < np.inf))
        found.append(_trail(state[:, who], path, turned, step, settings))
    return [litters for litters in found if len(litters.times)]


def _trail(
    state: np.ndarray, block: np.ndarray, turned: np.ndarray, step: Record, settings: Values
) -> Litters:
    """Those that `turned` shed all of the step's trail at its end."""
    keys = np.ascontiguousarray(state[at.KEY]).view(np.uint32)
    phase = randomness.uniforms(settings["seed"], keys, _PHASE_STREAM, 1)[0]
    times = float(step["elapsed"]) + block[sphere_rows.START_TIME :].astype(float) * step["h"]
    totals = (state[at.AGE] - step["aging"] + times) * settings["trail_rate"] + phase
    counts = (np.floor(totals[1]) - np.floor(totals[0])).astype(np.int64)
    who = np.repeat(np.arange(len(keys)), counts)
    numbers = np.arange(len(who)) - (np.cumsum(counts) - counts - np.floor(totals[0]) - 1)[who]
    along = (numbers - totals[0, who]) / (totals[1] - totals[0])[who]
    along[turned[who]] = 1
    parents, (start, end) = state[:, who], np.split(block[: sphere_rows.END + 3, who], 2)
    parents[at.POSITION : at.POSITION + 3] = start + (end - start) * along
    when = times[0, who] + (times[1] - times[0])[who] * along
    return Litters(SHED, parents, when, numbers.astype(np.int64))


def fill(columns: np.ndarray, litters: Litters, first: int, settings: Values) -> None:
    """Start the state's `columns` as the litters' children from number `first` on."""
    event, place = np.divmod(first + np.arange(columns.shape[1]), litters.size(settings))
    parents = litters.parents.take(event, axis=1)
    serial = (litters.numbers[event] * litters.size(settings) + place) * 3 + litters.cause
    keys = randomness.child_keys(parents[at.KEY].view(np.uint32), serial)
    numbers = randomness.uniforms(settings["seed"], keys, _FIRST_STREAM, 5)

    way = randomness.directions(numbers)
    if litters.normals is not None:
        normals = litters.normals[:, event]
        way -= 2 * normals * np.minimum(np.sum(way * normals, axis=0), 0)
    if litters.cause == SHED:
        velocity = way * (settings["trail_speed"] * np.cbrt(numbers[2]))
        lifetime, size, mass = settings["trail_lifetime"], settings["trail_size"], 1.0
    else:
        velocity = (
            way
            * settings["child_speed"]
            * random_factor(numbers[2], settings["child_speed_random"])
        )
        velocity += parents[at.VELOCITY : at.VELOCITY + 3] * settings["child_inherit"]
        lifetime, size, mass = (settings[f"child_{name}"] for name in ("lifetime", "size", "mass"))

    columns[at.POSITION : at.POSITION + 3] = parents[at.POSITION : at.POSITION + 3]
    columns[at.VELOCITY : at.VELOCITY + 3] = velocity
    columns[at.AGE] = -litters.times[event]
    lifetime = lifetime * random_factor(numbers[3], settings["lifetime_random"])
    columns[at.LIFETIME] = np.maximum(lifetime, SHORTEST_LIFE)
    columns[at.MASS], columns[at.RADIUS] = parents[at.MASS] * mass, parents[at.RADIUS] * size
    columns[at.LINEAGE] = parents[at.LINEAGE] + 256 * (TRAIL if litters.cause == SHED else 1)
    columns[at.KEY].view(np.uint32)[:] = keys
