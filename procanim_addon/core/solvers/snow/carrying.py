"""Keeps the snow on colliders that move, and out of their way."""

from __future__ import annotations

import numpy as np

from ...compute.jit import kernel
from .ground import Ground, base_at, span
from .sliding import pour


def carry(ground: Ground, motions: np.ndarray, bending: np.ndarray) -> float:
    """Survey the ground anew and hand its snow over. Returns the sum of the depths that are gone.

    `motions` are (n, 4, 4), from where each collider was to where it is; n of them are `bending`.
    """
    snowy = np.flatnonzero(ground.depth)
    places, owners, amounts = (
        ground.middles[:, snowy],
        ground.cells["owner"][snowy],
        ground.depth[snowy],
    )
    for owner, motion in enumerate(motions):
        own = owners == owner
        places[:, own] = motion[:3, :3] @ places[:, own] + motion[:3, 3:]
    ground.survey()
    places = np.ascontiguousarray(places)
    # A mesh that bends may have risen or sunk by any amount.
    leeway = np.where(np.append(bending, False), np.inf, ground.spacing)[owners]
    return _hand_over(*ground.arrays, places, owners, amounts, leeway)


@kernel
def _hand_over(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    places: np.ndarray,
    owners: np.ndarray,
    amounts: np.ndarray,
    leeway: np.ndarray,
) -> float:
    """Share each lot among the cells of its own collider round its place, or else drop it."""
    gone, heirs, weights = 0.0, np.empty(4, np.int64), np.empty(4)
    dropped = np.zeros(len(amounts), np.bool_)
    for lot in range(len(amounts)):
        x, y, z = places[0, lot], places[1, lot], places[2, lot]
        u, v = x / spacing - 0.5, y / spacing - 0.5
        if not (-0.5 < u < spans.shape[0] - 0.5 and -0.5 < v < spans.shape[1] - 0.5):
            gone += amounts[lot]
            continue
        for corner in range(4):
            i, j = int(np.floor(u)) + corner % 2, int(np.floor(v)) + corner // 2
            weight, gap, weights[corner] = (1 - abs(u - i)) * (1 - abs(v - j)), leeway[lot], 0
            for n in span(spans, i, j) if weight > 1e-6 else range(0):
                off = abs(base_at(cells[n], spacing, x, y) - z)
                if cells[n].owner == owners[lot] and off < gap:
                    heirs[corner], weights[corner], gap = n, weight, off
        total = weights.sum()
        dropped[lot] = total == 0
        for corner in range(4):
            if weights[corner]:
                depth[heirs[corner]] += amounts[lot] * weights[corner] / total
    for lot in np.flatnonzero(dropped):
        i, j = int(places[0, lot] / spacing), int(places[1, lot] / spacing)
        gone += pour(cells, spans, depth, spacing, i, j, max(places[2, lot], 0), amounts[lot])
    return gone
