"""A route for a character that has no path: from target to target, and then by chance."""

from __future__ import annotations

import math

import numpy as np

from . import ground
from .route import lengths

_STEP = 0.1  # m, for a grown person.


def roam(
    start: np.ndarray, length: float, radius: float, curvature: float, size: float, seed: int
) -> np.ndarray:
    """Points from the place `start` that keep within about `radius` of the origin."""
    step = _STEP * size
    count = int(length / step) + 2
    noise = np.random.default_rng([seed, 1]).standard_normal(count + 200)
    whims = (ground.smoothed(noise, 15)[100:] * 3 * curvature).tolist()
    x, y, heading = start.tolist()
    points = []
    for whim in whims[:count]:
        points.append((x, y))
        homeward = math.remainder(math.atan2(-y, -x) - heading, math.tau)
        # It must begin to turn a turning circle before the edge.
        homesick = min(max((math.hypot(x, y) - radius) * curvature + 1.5, 0), 1)
        turn = (1 - homesick) * whim + homesick * homeward * 2 * curvature
        heading += min(max(turn, -curvature), curvature) * step
        x, y = x + step * math.cos(heading), y + step * math.sin(heading)
    return np.array(points)


def leg(
    start: np.ndarray, point: np.ndarray, heading: float | None, least: float, curvature: float
) -> np.ndarray:
    """Points from the place `start` to `point`, the long way if the short one is under `least`."""
    chord = point[:2] - start[:2]
    bearing = math.atan2(chord[1], chord[0]) if chord.any() else start[2]
    swing = float(ground.wrapped(bearing - start[2]))
    end = bearing + swing / 2 if heading is None else heading
    first, last = (np.array([math.cos(angle), math.sin(angle)]) for angle in (start[2], end))
    turns = abs(swing) + abs(float(ground.wrapped(end - bearing)))
    aside = np.array([-math.sin(bearing), math.cos(bearing)]) * math.copysign(1, -swing)
    share = np.linspace(0, 1, 200)[:, None]

    def curve(bulge: float) -> np.ndarray:
        reach = float(np.linalg.norm(chord)) * (1 + turns / 4) + 3 * bulge
        hermite = ground.eased(share) * chord + reach * share * (1 - share) ** 2 * first
        hermite -= reach * share**2 * (1 - share) * last
        return start[:2] + hermite + bulge * np.sin(np.pi * share) ** 2 * aside

    # About-turns need room, or the curve folds on itself.
    low = max(turns - 2.5, 0) / curvature / 2
    if lengths(curve(low))[-1] >= least:
        return curve(low)
    high = low + least
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if lengths(curve(middle))[-1] < least else (low, middle)
    return curve(high)


def end_of(points: np.ndarray, otherwise: float) -> np.ndarray:
    """The place at which these points end."""
    x, y = points[-1] - points[-2]
    return np.append(points[-1], math.atan2(y, x) if x or y else otherwise)
