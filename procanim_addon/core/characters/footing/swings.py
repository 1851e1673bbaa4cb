"""Takes a swinging foot over what lies between two footholds, such as a stair's nosing."""

from __future__ import annotations

import numpy as np

from .. import planar
from ..quaternions import UP
from . import levels

#: In metres for a grown person: how far the sole stays above the ground, if it did on the level.
_ABOVE = 0.025
#: In m/s. No foot leaves a foothold or comes down on it faster, whatever is in its way.
_STEEPEST = 6.0
#: A swing is checked at about this many moments, since its frames alone could straddle a nosing.
_MOMENTS = 96


def progress(track: np.ndarray) -> np.ndarray:
    """Return the share of its way that a foot (f, 3) has come at each frame, seen from above."""
    steps = np.linalg.norm(np.diff(track[:, :2], axis=0), axis=1) + 1e-4
    way = np.append(0, np.cumsum(steps))
    return way / way[-1]


def clearance(
    soles: np.ndarray,
    above_floor: np.ndarray,
    level: np.ndarray,
    heights: levels.Heights,
    size: float,
    fps: float,
) -> np.ndarray:
    """Return the gentlest offsets (f, 3) that clear the ground, which are zero at both ends.

    `soles` (f, p, 3) run from one foothold to the next, `above_floor` (f, p) are their heights in
    the level motion, and `level` (f,) is about how high the ground is. Besides being lifted, the
    foot may rise before it goes forward, or go forward before it comes down.
    """
    count = len(soles)
    between = max(_MOMENTS // count, 1)
    times = np.arange((count - 1) * between + 1) / between
    way = (soles[-1] - soles[0]).mean(axis=0)
    done = progress(soles.mean(axis=1))
    late, early = [done**k for k in (1.4, 2, 3)], [1 - (1 - done) ** k for k in (1.4, 2, 3)]
    timings = np.array([done, planar.smoothstep(done), *late, *early])
    delays = (timings - done)[..., None] * way * (1, 1, 0)

    points = _at(soles[:, None] + delays.swapaxes(0, 1)[:, :, None], times)
    ground = levels.near(heights, points, _at(level, times)[:, None, None], size)
    wanted = np.minimum(_at(above_floor, times), _ABOVE * size)[:, None]
    depths = np.nan_to_num(ground + wanted - points[..., 2], nan=-np.inf).max(axis=-1)
    # What it has at a foothold, such as a toe a hair under a slope, is no obstacle.
    depths -= np.interp(times, [0, count - 1], np.maximum(depths[[0, -1], 0], 0))[:, None]
    limit = np.minimum(times, times[::-1]) * _STEEPEST * size / fps

    bending = np.diff(np.eye(count + 2), 2, axis=0)[:, 2:-2]  # At rest before and after.
    compliance, blend = np.linalg.inv(bending.T @ bending), _at(np.eye(count), times)[1:-1, 1:-1]
    best, least = np.zeros((count, 3)), np.inf
    for delay, depth in zip(delays, depths.T, strict=True):
        offsets = delay.copy()
        offsets[1:-1, 2] = _least_bent(compliance, blend, np.minimum(depth, limit)[1:-1])
        cost = np.sum((bending @ offsets[1:-1]) ** 2) + np.sum(np.maximum(depth - limit, 0) ** 2)
        if cost < least:
            best, least = offsets, cost
        if least < (1e-3 * size) ** 2:
            break
    return best * (1, 1, 0) + np.maximum(best[:, 2:], 0) * UP


def _at(rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Interpolate along the first axis."""
    before = np.minimum(times.astype(int), len(rows) - 2)
    shares = (times - before).reshape(-1, *[1] * (rows.ndim - 1))
    return rows[before] + (rows[before + 1] - rows[before]) * shares


def _least_bent(compliance: np.ndarray, blend: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the curve of least acceleration for which `blend @ curve` is at least `floor`.

    It is a clamped beam, pushed up where it is deepest until it is clear (an active set method).
    """
    response, curve = compliance @ blend.T, np.zeros(len(compliance))
    touching: list[int] = []
    for _ in range(len(floor)):
        depths = floor - blend @ curve
        if depths.max() < 1e-4:
            break
        touching.append(int(depths.argmax()))
        while touching:
            system = blend[touching] @ response[:, touching]
            pushes = np.linalg.solve(system + 1e-9 * np.eye(len(touching)), floor[touching])
            if pushes.min() >= 0:
                curve = response[:, touching] @ pushes
                break
            del touching[int(pushes.argmin())]
    return curve
