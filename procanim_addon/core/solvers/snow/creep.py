"""Surface creep: wind rolls grains from bumps into hollows, which smooths a drift."""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import kernel
from .ground import Ground
from .heightfield import Heightfield

#: In m²/s of the snow's own time: how fast bumps spread in a wind of `lift_speed`.
_DIFFUSIVITY = 2e-6
#: The maximum fraction of a difference that passes between two cells in an iteration.
_MAX_RATE = 0.2
_MAX_ITERATIONS = 32


def creep(
    ground: Ground, neighbours: np.ndarray, wind: np.ndarray, seconds: float, settings: Values
) -> None:
    """Diffuse the snow's depth for a step. `wind` is the velocity over each cell, as (2, n)."""
    amount = settings["creep"] * _DIFFUSIVITY * settings["time_lapse"] * seconds / ground.area
    iterations = min(math.ceil(amount / _MAX_RATE), _MAX_ITERATIONS)
    if iterations:
        rate = min(amount / iterations, _MAX_RATE)
        rates = np.minimum(np.hypot(*wind) / settings["lift_speed"], 1) * rate
        _diffuse(ground.heightfield, neighbours, rates.astype(np.float32), iterations)


@kernel
def _diffuse(
    field: Heightfield, neighbours: np.ndarray, rates: np.ndarray, iterations: int
) -> None:
    """Even out the depths, so that snow fills in a step of the ground but stays on a slope."""
    cells, depth, spacing = field.cells, field.depth, field.spacing
    steps = np.empty((len(cells), 2), np.float32)
    for n in range(len(cells)):
        for axis in range(2):
            cell, other = cells[n], cells[neighbours[n, 2 * axis]]
            a, b = cell.slope[axis], other.slope[axis]
            steps[n, axis] = other.base - cell.base - (a if abs(a) < abs(b) else b) * spacing
    for _ in range(iterations):
        before = depth.copy()
        for n in range(len(cells)):
            for axis in range(2):
                other = neighbours[n, 2 * axis]
                if other != n:
                    fall = before[n] - before[other] - steps[n, axis]
                    moved = min(max(fall, -before[other]), before[n]) * min(rates[n], rates[other])
                    depth[n] -= moved
                    depth[other] += moved
