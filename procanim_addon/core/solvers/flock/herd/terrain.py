"""Feels the ground round each animal: where it may not go, and how its body lies on the slope."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Arrays
from ....compute.jit import bare_kernel, parallel, routine
from ....compute.vectors import Record
from ....physics.avoidance.bodies import Bodies
from ....physics.ground.probe import Ground, under

#: The tangent of the steepest slope, and the corners in plan of a box that may not be left.
LIMITS = np.dtype([("slope", "f8"), ("low", "f8", 2), ("high", "f8", 2)])
#: An animal compares heights this share of its half length apart, and so steps over less.
_PACE = 0.5
_GROWTH, _HALVINGS, _RING = 1.25, 4, 12
_SWING = 0.25  # The share of its span by which a foot swings either way.


def new_limits(max_slope: float, box: np.ndarray | None) -> Record:
    limits = np.zeros(1, LIMITS)[0]
    limits["slope"] = math.tan(max_slope)
    limits["low"], limits["high"] = (-np.inf, np.inf) if box is None else box[:, :2]
    return limits


@routine
def _is_within(limits: Record, x: float, y: float) -> bool:
    return limits.low[0] <= x <= limits.high[0] and limits.low[1] <= y <= limits.high[1]


@routine
def _step(
    ground: Ground, limits: Record, fenced: bool, x: float, y: float, z: float, pace: float
) -> float:
    """Return the height at a place that is `pace` from one at `z`, or NaN if it is no way to go."""
    rise = limits.slope * pace
    height, nx, ny, nz = under(ground, x, y, z + rise)
    if not abs(height - z) <= rise or (fenced and not _is_within(limits, x, y)):
        return np.nan
    steep = math.hypot(nx, ny)
    if steep > limits.slope * nz:  # A cliff could be crossed on the level, but a stone is no cliff.
        dx, dy = 0.5 * pace * nx / steep, 0.5 * pace * ny / steep
        above = under(ground, x - dx, y - dy, height + 2 * rise)[0]
        if not above - under(ground, x + dx, y + dy, height)[0] <= rise:
            return np.nan
    return height


def edges(
    ground: Ground,
    limits: Record,
    bodies: Bodies,
    rays: np.ndarray,
    lengths: np.ndarray,
    clear: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Follow the ground along `rays` (r, n, 2), for `lengths` (r, n), to its edge or a cliff.

    Returns how far each ray gets, or infinity, and the unit normal there toward the free side.
    Within `clear` (n,) metres the ground is known to have neither.
    """
    plan = bodies.position[:, :2]
    fence = np.minimum(plan - limits["low"], limits["high"] - plan)
    clear = np.minimum(clear, np.minimum(*fence.T)) - _PACE * (bodies.radius + bodies.half_length)
    lengths = lengths * (_GROWTH * lengths >= clear)  # Its last pace goes beyond a ray's end.
    distances, normals = np.full(lengths.shape, np.inf), -rays
    args = ground, limits, bodies, rays, lengths, distances, normals
    parallel(_edges, lengths.shape[1], *args, grain=128)
    return distances, normals


@bare_kernel
def _edges(
    start: int,
    stop: int,
    ground: Ground,
    limits: Record,
    bodies: Bodies,
    rays: np.ndarray,
    lengths: np.ndarray,
    distances: np.ndarray,
    normals: np.ndarray,
) -> None:
    for i in range(start, stop):
        x, y = bodies.position[i, 0], bodies.position[i, 1]
        fenced = _is_within(limits, x, y)
        for ray in range(len(rays)):
            dx, dy, z, gone = rays[ray, i, 0], rays[ray, i, 1], bodies.position[i, 2], 0.0
            pace = _PACE * (bodies.radius[i] + bodies.half_length[i])
            while gone < lengths[ray, i]:
                far = gone + pace
                height = _step(ground, limits, fenced, x + dx * far, y + dy * far, z, pace)
                if not math.isnan(height):
                    gone, z, pace = far, height, pace * _GROWTH
                    continue
                for _ in range(_HALVINGS):
                    mid = 0.5 * (gone + far)
                    if math.isnan(
                        _step(ground, limits, fenced, x + dx * mid, y + dy * mid, z, pace)
                    ):
                        far = mid
                    else:
                        gone = mid
                nx, ny = -1e-3 * dx, -1e-3 * dy
                for spoke in range(_RING):
                    ux, uy = math.cos(math.tau * spoke / _RING), math.sin(math.tau * spoke / _RING)
                    px, py = x + dx * gone + ux * pace, y + dy * gone + uy * pace
                    if math.isnan(_step(ground, limits, fenced, px, py, z, 1.5 * pace)):
                        nx, ny = nx - ux, ny - uy
                distances[ray, i] = gone
                if nx * dx + ny * dy < 0:
                    size = math.hypot(nx, ny)
                    normals[ray, i, 0], normals[ray, i, 1] = nx / size, ny / size
                break


def heights(
    ground: Ground, limits: Record, starts: np.ndarray, ends: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """Return the ground's height at `ends` (n, 3), or NaN where there is no going from `starts`.

    `reach` (n,) is half of each animal's length.
    """
    found = np.empty(len(starts))
    parallel(_heights, len(found), ground, limits, starts, ends, reach, found, grain=2048)
    return found


@bare_kernel
def _heights(
    start: int,
    stop: int,
    ground: Ground,
    limits: Record,
    starts: np.ndarray,
    ends: np.ndarray,
    reach: np.ndarray,
    found: np.ndarray,
) -> None:
    for i in range(start, stop):
        x, y, z = starts[i, 0], starts[i, 1], starts[i, 2]
        dx, dy, fenced = ends[i, 0] - x, ends[i, 1] - y, _is_within(limits, x, y)
        pace = _PACE * reach[i]
        steps = min(int(math.hypot(dx, dy) / pace) + 1, 64)
        pace = max(pace, math.hypot(dx, dy) / steps)
        for step in range(1, steps + 1):
            z = _step(ground, limits, fenced, x + dx * step / steps, y + dy * step / steps, z, pace)
            if math.isnan(z):
                break
        found[i] = z


def stance(ground: Ground, bodies: Bodies, spans: np.ndarray, clear: np.ndarray) -> Arrays:
    """Return the `height` under the feet, and the slopes `ahead` and to the `left`, each (n,).

    The feet are `spans` (n, 2) before and behind the middle, and to either side of it. Within
    `clear` (n,) metres the ground has no steps.
    """
    found = np.empty((3, len(spans)))
    is_even = clear > (1 + _SWING) * np.maximum(*spans.T)
    parallel(_stance, len(spans), ground, bodies, spans, is_even, found, grain=512)
    return dict(zip(("height", "ahead", "left"), found, strict=True))


@routine
def _foothold(
    ground: Ground, bodies: Bodies, i: int, ahead: float, left: float, even: bool
) -> float:
    """Return the mean height under a foot's swing, which evens out stairs. A drop counts as 0."""
    fx, fy, z, total = bodies.facing[i, 0], bodies.facing[i, 1], bodies.position[i, 2], 0.0
    reach = 1.5 * math.hypot(ahead, left) + 0.3 * bodies.height[i]
    either_way = 0 if even else 1
    for sample in range(-either_way, either_way + 1):
        share = 1 + _SWING * sample
        x = bodies.position[i, 0] + share * (fx * ahead - fy * left)
        y = bodies.position[i, 1] + share * (fy * ahead + fx * left)
        rise = under(ground, x, y, z + reach)[0] - z
        total += rise if abs(rise) <= reach else 0.0
    return total / (2 * either_way + 1)


@bare_kernel
def _stance(
    start: int,
    stop: int,
    ground: Ground,
    bodies: Bodies,
    spans: np.ndarray,
    is_even: np.ndarray,
    found: np.ndarray,
) -> None:
    for i in range(start, stop):
        long, wide, even = spans[i, 0], spans[i, 1], is_even[i]
        fore, hind = (
            _foothold(ground, bodies, i, long, 0.0, even),
            _foothold(ground, bodies, i, -long, 0.0, even),
        )
        left, right = (
            _foothold(ground, bodies, i, 0.0, wide, even),
            _foothold(ground, bodies, i, 0.0, -wide, even),
        )
        found[0, i] = bodies.position[i, 2] + 0.5 * (fore + hind)
        found[1, i], found[2, i] = (fore - hind) / (2 * long), (left - right) / (2 * wide)
