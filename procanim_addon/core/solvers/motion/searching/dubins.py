"""Dubins paths from one target to the next: a turn, a straight and a turn, to fit a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

_MIN_RADIUS = 0.6  # m, for a grown person.
_RADII, _HEADINGS, _CHORDS = 24, 24, 96


@dataclass(frozen=True)
class Allowance:
    """How far the clips can go in the time, in metres."""

    seconds: float
    minimum: float
    natural: float
    maximum: float
    turn_rate: float  # rad/s that is still comfortable.


def path_between(
    start: np.ndarray,
    first: float | None,
    end: np.ndarray,
    last: float | None,
    allowance: Allowance,
    size: float,
) -> tuple[np.ndarray, float]:
    """Return points from `start` to `end`, and the heading there. A heading of None is free."""
    bearing = math.atan2(*(end - start)[::-1])
    anywhere = bearing + np.arange(_HEADINGS) * math.tau / _HEADINGS
    radii = np.geomspace(_MIN_RADIUS * size, max(allowance.natural / 3, 4 * size), _RADII)
    headings = (anywhere if angle is None else [angle] for angle in (first, last))
    first_, last_, radius, out, into = (
        grid.ravel() for grid in np.meshgrid(*headings, radii, (1.0, -1.0), (1.0, -1.0))
    )
    # Dubins' curves: the tangent from the circle that it leaves on to the one that it arrives on.
    centres = [
        complex(*point) + 1j * side * radius * np.exp(1j * heading)
        for point, side, heading in ((start, out, first_), (end, into, last_))
    ]
    apart, offset = centres[1] - centres[0], (out - into) * radius
    straight = np.sqrt(np.maximum(np.abs(apart) ** 2 - offset**2, 0))
    course = np.angle(apart) + np.arctan2(offset, straight)
    turns = [
        (turn + 1e-6) % math.tau for turn in (out * (course - first_), into * (last_ - course))
    ]
    length = radius * sum(turns) + straight

    natural = max(allowance.natural, size)
    rate = np.maximum(length, allowance.natural) / allowance.seconds / radius / allowance.turn_rate
    beyond = np.maximum(allowance.minimum - length, 0) + np.maximum(length - allowance.maximum, 0)
    cost = (
        sum(turns) * (0.1 + rate**3)
        + (20 * beyond + 2 * np.abs(length - allowance.minimum)) / natural
    )
    best = np.where(np.abs(apart) < np.abs(offset), np.inf, cost).argmin()

    pieces = (
        (radius[best] * turns[0][best], out[best] * turns[0][best]),
        (straight[best], 0.0),
        (radius[best] * turns[1][best], into[best] * turns[1][best]),
    )
    runs, bends = np.repeat(pieces, _CHORDS, axis=0).T / _CHORDS
    chords = runs * np.exp(1j * (first_[best] + np.cumsum(bends) - bends / 2))
    points = complex(*start) + np.cumsum(np.append(0, chords))
    return np.column_stack([points.real, points.imag]), float(last_[best])
