"""Wind rolls grains from the bumps into the hollows, which is what makes a drift smooth."""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import kernel
from .ground import Ground

#: In m²/s of the snow's own time: how fast bumps spread in a wind of `lift_speed`.
_DIFFUSIVITY = 2e-6
#: The greatest share of a difference that passes between two cells in a round.
_RATE = 0.2
_MOST_ROUNDS = 32


def creep(
    ground: Ground, joined: np.ndarray, wind: np.ndarray, seconds: float, settings: Values
) -> None:
    """`wind` is that over each cell, as (2, n)."""
    amount = settings["creep"] * _DIFFUSIVITY * settings["time_lapse"] * seconds / ground.area
    rounds = min(math.ceil(amount / _RATE), _MOST_ROUNDS)
    if rounds:
        rates = np.minimum(np.hypot(*wind) / settings["lift_speed"], 1) * min(
            amount / rounds, _RATE
        )
        _level(ground.cells, ground.depth, joined, rates.astype(np.float32), ground.spacing, rounds)


@kernel
def _level(
    cells: np.ndarray,
    depth: np.ndarray,
    joined: np.ndarray,
    rates: np.ndarray,
    spacing: float,
    rounds: int,
) -> None:
    """Snow follows a slope of the ground, rather than run down it, but fills in a step."""
    steps = np.empty((len(cells), 2), np.float32)
    for n in range(len(cells)):
        for axis in range(2):
            cell, other = cells[n], cells[joined[n, 2 * axis]]
            a, b = cell.slope[axis], other.slope[axis]
            steps[n, axis] = other.base - cell.base - (a if abs(a) < abs(b) else b) * spacing
    for _ in range(rounds):
        before = depth.copy()
        for n in range(len(cells)):
            for axis in range(2):
                other = joined[n, 2 * axis]
                if other != n:
                    fall = before[n] - before[other] - steps[n, axis]
                    moved = min(max(fall, -before[other]), before[n]) * min(rates[n], rates[other])
                    depth[n] -= moved
                    depth[other] += moved
