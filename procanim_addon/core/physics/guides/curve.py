"""A guide's curve at one moment, and its nearest point to each of sixteen positions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.job import Chunk
from ...compute.jit import bare_helper
from ...compute.lanes import bits, dot, minimum, splat, splat_vec, vec, where
from ...compute.vectors import TINY, Lanes, Vec, clamp, length
from .layout import SEGMENTS, TILT, WIDTH, points_at

# Rows of the segments' table: 3 each for its start, its direction and the velocities of its ends;
# its length; 1 or 0 for whether a path begins at its start, and whether one stops at its end; the
# curve's own Radius at each end; and by how many radians a metre its Tilt changes.
_START, _TANGENT, _START_VELOCITY, _END_VELOCITY = 0, 3, 6, 9
_LENGTH, _IS_FIRST, _IS_LAST = 12, 13, 14
_START_WIDTH, _END_WIDTH, _TWIST = 15, 16, 17
#: So many segments share a bounding sphere.
_RUN = 8
#: The row of a sphere's radius, after its centre.
_RADIUS = 3


class Curve(NamedTuple):
    """The tables that `nearest` searches, with a column for each segment and each run of them."""

    segments: np.ndarray
    spheres: np.ndarray


def _points(inputs: Chunk, frame: float, to_space: np.ndarray) -> np.ndarray:
    return points_at(inputs, frame)[:, :3] @ to_space[:3, :3].T + to_space[:3, 3]


def curve_during(inputs: Chunk, start: float, end: float, to_space: np.ndarray) -> Curve:
    """Return the curve halfway between two frames, with its mean velocity between them.

    `to_space` (4, 4) leads from the world to the space of the positions that will be looked up.
    """
    early, late = _points(inputs, start, to_space), _points(inputs, end, to_space)
    velocity = (late - early) * (inputs.job.fps / (end - start))
    first, last = inputs.job.static[SEGMENTS].T
    starts, ends = (early + late)[[first, last]] / 2
    lengths = np.linalg.norm(ends - starts, axis=1)
    tangents = (ends - starts) / np.maximum(lengths, TINY)[:, None]
    tips = ~np.isin(first, last), ~np.isin(last, first)
    widths, tilts = points_at(inputs, (start + end) / 2)[:, [WIDTH, TILT]].T
    profile = widths[first], widths[last], (tilts[last] - tilts[first]) / np.maximum(lengths, TINY)
    velocities = velocity[first], velocity[last]
    segments = np.column_stack([starts, tangents, *velocities, lengths, *tips, *profile])
    # One of no length has no direction.
    segments, starts, ends = (rows[lengths > TINY] for rows in (segments, starts, ends))
    runs = np.arange(0, len(segments), _RUN)
    low = np.minimum.reduceat(np.minimum(starts, ends), runs)
    high = np.maximum.reduceat(np.maximum(starts, ends), runs)
    spheres = np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])
    return Curve(*(np.array(rows.T, np.float32, order="C") for rows in (segments, spheres)))


def widest(curve: Curve) -> float:
    """Return the most that the curve's own Radius comes to."""
    return float(curve.segments[_START_WIDTH : _END_WIDTH + 1].max(initial=0))


@bare_helper
def nearest(
    curve: Curve, position: Vec, reach: float
) -> tuple[Lanes, Vec, Vec, Vec, Lanes, Lanes, Lanes]:
    """Find the curve's nearest point within `reach`.

    Returns its distance (`reach` if there is none, and the rest is then zero), the offset from it
    to the position, the curve's direction and velocity there, the overshoot (how far the position
    lies past the end of a path, or below 0 before its start), the curve's Radius, and the radians a
    metre by which its Tilt changes.
    """
    segments, spheres = curve
    distance = splat(reach)
    overshoot = width = twist = splat(0.0)
    offset = direction = velocity = vec(0.0, 0.0, 0.0)
    for run in range(spheres.shape[1]):
        gap = length(position - splat_vec(spheres, 0, run)) - spheres[_RADIUS, run]
        if not bits(gap < distance):
            continue
        for n in range(run * _RUN, min((run + 1) * _RUN, segments.shape[1])):
            away, tangent = (
                position - splat_vec(segments, _START, n),
                splat_vec(segments, _TANGENT, n),
            )
            along = dot(away, tangent)
            within = clamp(along, 0.0, segments[_LENGTH, n])
            away -= tangent * within
            nearer = length(away) < distance
            if not bits(nearer):
                continue
            distance = minimum(length(away), distance)
            offset, direction = where(nearer, away, offset), where(nearer, tangent, direction)
            early, late = (
                splat_vec(segments, _START_VELOCITY, n),
                splat_vec(segments, _END_VELOCITY, n),
            )
            share = within / segments[_LENGTH, n]
            velocity = where(nearer, early + (late - early) * share, velocity)
            is_tip = where(along < 0.0, segments[_IS_FIRST, n], segments[_IS_LAST, n])
            overshoot = where(nearer, (along - within) * is_tip, overshoot)
            flare = segments[_END_WIDTH, n] - segments[_START_WIDTH, n]
            width = where(nearer, share * flare + segments[_START_WIDTH, n], width)
            twist = where(nearer, segments[_TWIST, n], twist)
    return distance, offset, direction, velocity, overshoot, width, twist
