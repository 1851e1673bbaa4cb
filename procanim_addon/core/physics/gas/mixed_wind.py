"""Puts the wind of a gas's several windows on one grid, which other simulations read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...cache.grids import Wind
from . import window
from .fluid import Gas
from .limits import WIND_VOXELS


def mixed_wind(gases: Sequence[Gas], box: np.ndarray) -> Wind:
    """Return the wind over a box of cells. Where windows overlap, the stronger flow is taken.

    A long, thin box has as many voxels as a cube would, so they stay small.
    """
    span = gases[0].domain.window(*box)
    counts = np.array(span.shape, float)
    counts = np.maximum(counts * min(WIND_VOXELS / np.cbrt(counts.prod()), 1), 2).astype(int)
    while counts.prod() > WIND_VOXELS**3:
        counts[counts.argmax()] -= 1
    size, background = span.size / counts, gases[0].background.astype(np.float32)
    flow = np.zeros((*counts, 3), np.float32)
    for gas in gases:
        ends = np.ceil((window.box_of(gas.domain) - box[0]) * span.cell / size - 0.5)
        low, high = np.clip(ends, 0, counts).astype(int)
        if (low < high).all():
            centres = (np.indices(tuple(high - low)).reshape(3, -1).T + low + 0.5) * size
            own = gas.velocity((centres + span.corner - gas.domain.corner).T).T - background
            kept = flow[window.slices(np.array([low, high]), (0, 0, 0))]
            own = own.reshape(kept.shape)
            stronger = np.square(own).sum(axis=3) > np.square(kept).sum(axis=3)
            kept[stronger] = own[stronger]
    return gases[0].stored_wind((flow + background).reshape(-1, 3).T, span, tuple(counts))
