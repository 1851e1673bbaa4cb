"""Sub-emitters: the particles that others emit as they die, on a hit, and as a trail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.settings import Values
from ...compute import randomness
from ...compute.randomness import random_factor
from ...compute.vectors import Record
from ...physics.colliders import sphere_rows
from .births import MIN_LIFETIME
from .columns import TRAIL
from .extras import Rows
from .layout import AGE, DIED, KEY, LIFETIME, LINEAGE, MASS, POSITION, RADIUS, VELOCITY
from .limits import has_children

#: What caused an event. These go into the children's random keys.
DEATH_SPAWN, HIT_SPAWN, TRAIL_SPAWN = range(3)
_PHASE_STREAM, _FIRST_STREAM = 100, 101


@dataclass(frozen=True)
class SpawnEvents:
    """Events of one cause at which particles emit others. The arrays have a column an event."""

    cause: int
    parents: np.ndarray  # Their columns, with the position and velocity of the event.
    times: np.ndarray  # Seconds since the frame began.
    numbers: np.ndarray  # Tells a parent's events apart.
    normals: np.ndarray | None = None  # (3, n), of the surfaces that were hit.

    def children_each(self, settings: Values) -> int:
        """Return how many children an event emits."""
        return (settings["death_burst"], settings["hit_burst"], 1)[self.cause]


def find_events(
    particles: np.ndarray, block: np.ndarray, step: Record, settings: Values
) -> list[SpawnEvents]:
    """Return the spawn events of a step, given some particles' columns and block after it."""
    if not has_children(settings):
        return []
    block = block[:, : particles.shape[1]]
    moved = block[sphere_rows.START_TIME] <= block[sphere_rows.END_TIME]
    touched = moved & (block[sphere_rows.TOUCHED] > 0)
    may_spawn = particles[LINEAGE] < 256 * settings["generations"]
    found = []
    if settings["death_burst"]:
        found.append(_death_events(particles, block, step, may_spawn))
    if settings["hit_burst"]:
        found.append(_hit_events(particles, block, step, may_spawn & touched))
    if settings["trail_rate"]:
        found.append(_trail_events(particles, block, step, moved, touched, settings))
    return [events for events in found if len(events.times)]


def _death_events(
    particles: np.ndarray, block: np.ndarray, step: Record, candidates: np.ndarray
) -> SpawnEvents:
    indices = np.flatnonzero(candidates & (block[DIED] > 0))
    times = step["elapsed"] + block[sphere_rows.END_TIME, indices] * step["h"]
    return SpawnEvents(DEATH_SPAWN, particles[:, indices], times, np.zeros(len(indices), np.int64))


def _hit_events(
    particles: np.ndarray, block: np.ndarray, step: Record, candidates: np.ndarray
) -> SpawnEvents:
    indices = np.flatnonzero(candidates & (block[sphere_rows.HIT_TIME] < np.inf))
    point, normal, velocity = np.split(block[sphere_rows.HIT_POINT : sphere_rows.ROWS, indices], 3)
    parents = particles[:, indices]
    parents[POSITION : VELOCITY + 3] = np.vstack([point, velocity])
    times = step["elapsed"] + block[sphere_rows.HIT_TIME, indices] * step["h"]
    # To a hundredth of a second, so that other steps mostly give the same children.
    numbers = ((parents[AGE] - step["aging"] + times) * 100).astype(np.int64)
    return SpawnEvents(HIT_SPAWN, parents, times, numbers, normal)


def _trail_events(
    particles: np.ndarray,
    block: np.ndarray,
    step: Record,
    moved: np.ndarray,
    touched: np.ndarray,
    settings: Values,
) -> SpawnEvents:
    """Return an event for each trail particle, spaced evenly in time along its parent's path."""
    indices = np.flatnonzero(moved & (particles[LINEAGE] < 256 * TRAIL))
    particles, path = particles[:, indices], block[: sphere_rows.RADIUS, indices]
    start, end, start_velocity, end_velocity = np.split(path[: sphere_rows.START_TIME], 4)
    # After a bounce or a corner, the straight line from start to end may cross a collider. Those
    # particles emit all of the step's trail at its end.
    seconds = (path[sphere_rows.END_TIME] - path[sphere_rows.START_TIME]) * step["h"]
    error = np.abs(end - start - (start_velocity + end_velocity) * (seconds / 2)).max(axis=0)
    bounced = block[sphere_rows.SINCE_BOUNCE, indices] < np.inf
    deflected = touched[indices] & ((error > 1e-3) | bounced)

    keys = np.ascontiguousarray(particles[KEY]).view(np.uint32)
    phase = randomness.uniforms(settings["seed"], keys, _PHASE_STREAM, 1)[0]
    times = float(step["elapsed"]) + path[sphere_rows.START_TIME :].astype(float) * step["h"]
    totals = (particles[AGE] - step["aging"] + times) * settings["trail_rate"] + phase
    counts = (np.floor(totals[1]) - np.floor(totals[0])).astype(np.int64)
    parent = np.repeat(np.arange(len(keys)), counts)
    offsets = np.cumsum(counts) - counts - np.floor(totals[0]) - 1
    numbers = np.arange(len(parent)) - offsets[parent]
    along = (numbers - totals[0, parent]) / (totals[1] - totals[0])[parent]
    along[deflected[parent]] = 1
    parents, start, end = particles[:, parent], start[:, parent], end[:, parent]
    parents[POSITION : POSITION + 3] = start + (end - start) * along
    when = times[0, parent] + (times[1] - times[0])[parent] * along
    return SpawnEvents(TRAIL_SPAWN, parents, when, numbers.astype(np.int64))


def initialise_children(
    events: SpawnEvents, settings: Values, rows: Rows, new: np.ndarray, indices: np.ndarray
) -> None:
    """Fill the columns `new` with the events' children that have those `indices`."""
    event, sibling = np.divmod(indices, events.children_each(settings))
    parents = events.parents.take(event, axis=1)
    serial = (events.numbers[event] * events.children_each(settings) + sibling) * 3 + events.cause
    keys = randomness.child_keys(parents[KEY].view(np.uint32), serial)
    randoms = randomness.uniforms(settings["seed"], keys, _FIRST_STREAM, 5)

    direction = randomness.directions(randoms)
    if events.normals is not None:
        normals = events.normals[:, event]
        direction -= 2 * normals * np.minimum(np.sum(direction * normals, axis=0), 0)
    if events.cause == TRAIL_SPAWN:
        velocity = direction * (settings["trail_speed"] * np.cbrt(randoms[2]))
        lifetime, size, mass = settings["trail_lifetime"], settings["trail_size"], 1.0
    else:
        spread = random_factor(randoms[2], settings["child_speed_random"])
        velocity = direction * settings["child_speed"] * spread
        velocity += parents[VELOCITY : VELOCITY + 3] * settings["child_inherit"]
        lifetime, size, mass = (settings[f"child_{name}"] for name in ("lifetime", "size", "mass"))

    new[POSITION : POSITION + 3] = parents[POSITION : POSITION + 3]
    new[VELOCITY : VELOCITY + 3] = velocity
    new[AGE] = -events.times[event]
    lifetime = lifetime * random_factor(randoms[3], settings["lifetime_random"])
    new[LIFETIME] = np.maximum(lifetime, MIN_LIFETIME)
    new[MASS], new[RADIUS] = parents[MASS] * mass, parents[RADIUS] * size
    new[LINEAGE] = parents[LINEAGE] + 256 * (TRAIL if events.cause == TRAIL_SPAWN else 1)
    new[KEY].view(np.uint32)[:] = keys
    new[rows.inherited] = parents[rows.inherited]
