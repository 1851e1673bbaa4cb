"""Cuts a source down to what is near the grid, so that a vast ground costs only what shows."""

from __future__ import annotations

import numpy as np

from .scatter import Sweep

_MAX_ROUNDS = 12
#: By the number of corners: the weights of those in each corner of an element's equal parts.
_PARTS = {
    2: np.array([[(2, 0), (1, 1)], [(1, 1), (0, 2)]]) / 2,
    3: np.array(
        [
            [(2, 0, 0), (1, 1, 0), (1, 0, 1)],
            [(1, 1, 0), (0, 2, 0), (0, 1, 1)],
            [(1, 0, 1), (0, 1, 1), (0, 0, 2)],
            [(1, 1, 0), (0, 1, 1), (1, 0, 1)],
        ]
    )
    / 2,
}


def cropped(sweep: Sweep, size: np.ndarray) -> Sweep:
    """Return the part of a sweep that is near the box from the origin to `size`.

    Large elements that reach in are halved until they are small, and the rest are dropped.
    """
    margin, corners = 0.25 * size.max() + np.abs(sweep.ball).sum(), sweep.elements.shape[1]
    if corners == 1 or (sweep.early.min() > -margin and sweep.early.max() < size.max() + margin):
        return sweep
    rest = sweep.early if sweep.rest is None else sweep.rest
    weights = np.ones(len(rest)) if sweep.weights is None else sweep.weights
    table = np.column_stack([sweep.early, sweep.late, rest, weights])[sweep.elements]
    shares, parts, done = sweep.shares, _PARTS[corners], []
    for left in reversed(range(_MAX_ROUNDS)):
        ends = table[..., :6].reshape(len(table), 2 * corners, 3)
        near = ((ends.max(axis=1) > -margin) & (ends.min(axis=1) < size + margin)).all(axis=1)
        large = near & (np.ptp(table[..., :3], axis=1).max(axis=1) > margin) & (left > 0)
        done.append((table[near & ~large], shares[near & ~large]))
        if not large.any():
            break
        table = np.einsum("pac,ecx->epax", parts, table[large]).reshape(-1, *table.shape[1:])
        shares = np.repeat(shares[large] / len(parts), len(parts))
    table, shares = map(np.concatenate, zip(*done, strict=True))
    rows = table.reshape(-1, table.shape[2])
    elements = np.arange(len(rows)).reshape(-1, corners)
    return Sweep(rows[:, :3], rows[:, 3:6], elements, shares, sweep.ball, rows[:, 6:9], rows[:, 9])
