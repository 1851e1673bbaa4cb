"""Places on the floor, (x, y, heading) on the last axis, and the smoothing of a clip's track."""

from __future__ import annotations

import numpy as np


def turned(vectors: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    """Vectors with x and y turned to the left, and any third component as it is."""
    cosine, sine = np.cos(angle), np.sin(angle)
    x, y = vectors[..., 0], vectors[..., 1]
    rest = np.moveaxis(vectors[..., 2:], -1, 0)
    return np.stack(np.broadcast_arrays(cosine * x - sine * y, sine * x + cosine * y, *rest), -1)


def wrapped(angle: np.ndarray | float) -> np.ndarray:
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def steps_of(places: np.ndarray) -> np.ndarray:
    """Each place's move to the next, as it sees that. The last repeats the one before."""
    steps = turned(np.diff(places, axis=0), -places[:-1, 2])
    return np.concatenate([steps, steps[-1:]])


def walked(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The reverse of `steps_of`."""
    headings = start[2] + np.cumsum(steps[:, 2]) - steps[:, 2]
    moves = turned(steps, headings)
    return start + np.cumsum(moves, axis=0) - moves


def smoothed(rows: np.ndarray, sigma: float, trend: bool = False) -> np.ndarray:
    """A Gaussian blur along the first axis. With `trend`, a steady slope lasts to the ends."""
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


def eased(share: np.ndarray) -> np.ndarray:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


def stretches(mask: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
