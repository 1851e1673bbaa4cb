"""Helpers for trajectories on the floor. A *placement* is (x, y, heading) on the last axis."""

from __future__ import annotations

import numpy as np


def rotate_z(vectors: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    """Rotate vectors counter-clockwise about Z, leaving any third component as it is."""
    cosine, sine = np.cos(angle), np.sin(angle)
    x, y = vectors[..., 0], vectors[..., 1]
    rest = np.moveaxis(vectors[..., 2:], -1, 0)
    return np.stack(np.broadcast_arrays(cosine * x - sine * y, sine * x + cosine * y, *rest), -1)


def wrap_angle(angle: np.ndarray | float) -> np.ndarray:
    """Wrap angles to the range from -π to π."""
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def to_steps(placements: np.ndarray) -> np.ndarray:
    """Return each placement's step to the next, in its own frame. The last one is repeated."""
    steps = rotate_z(np.diff(placements, axis=0), -placements[:-1, 2])
    return np.concatenate([steps, steps[-1:]])


def integrate_steps(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the placements that `steps` lead to from `start`: the reverse of `to_steps`."""
    headings = start[2] + np.cumsum(steps[:, 2]) - steps[:, 2]
    displacements = rotate_z(steps, headings)
    return start + np.cumsum(displacements, axis=0) - displacements


def gaussian_smooth(rows: np.ndarray, sigma: float, trend: bool = False) -> np.ndarray:
    """Blur along the first axis, by `sigma` rows. With `trend`, a slope lasts to the ends."""
    reach = int(3 * sigma) + 1
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    flat = rows.reshape(len(rows), -1).astype(float)
    padded = np.pad(flat, ((reach, reach), (0, 0)), "edge")
    if trend and len(flat) > 1:
        # Fitted lines, as an end frame itself may be at the far side of a sway.
        span, beyond = min(len(flat), 2 * reach), np.arange(1, reach + 1)[:, None]
        for end, pad in ((flat, padded[reach - 1 :: -1]), (flat[::-1], padded[-reach:])):
            slope, level = np.polyfit(np.arange(span), end[:span], 1)
            pad[:] = level - slope * beyond
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(weights), axis=0)
    return (windows @ (weights / weights.sum())).reshape(rows.shape)


def cubic(knots: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Interpolate by Catmull and Rom. Straight lines would cut the corners of a fast gait.

    `at` lies between the second knot and the last but one.
    """
    left = np.clip(np.searchsorted(knots, at, "right") - 1, 1, len(knots) - 3)
    shape = (-1,) + (1,) * (values.ndim - 1)
    t0, t1, t2, t3 = (knots[left + k].reshape(shape) for k in range(-1, 3))
    a, b, c, d = (values[left + k] for k in range(-1, 3))
    u = (at.reshape(shape) - t1) / (t2 - t1)
    leaving, arriving = (c - a) * (t2 - t1) / (t2 - t0), (d - b) * (t2 - t1) / (t3 - t1)
    bend = (1 - u) * (leaving - (c - b)) - u * (arriving - (c - b))
    return b + u * (c - b) + u * (1 - u) * bend


def smoothstep(fraction: np.ndarray) -> np.ndarray:
    fraction = np.clip(fraction, 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def true_runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
