"""The flakes in the air: the layout of their particle buffer, and their ids."""

from __future__ import annotations

import numpy as np

from ...physics.particle_buffer import ParticleLayout
from . import columns
from .layout import FLAKE_ROWS, ID, VOLUME

LAYOUT = ParticleLayout(name="flakes", rows=FLAKE_ROWS, count_settings="flake_count or snowfall")


def new_flakes(numbers: np.ndarray, source: int) -> np.ndarray:
    """Return zeroed flakes (FLAKE_ROWS, n), with ids from their source and serial numbers."""
    flakes = np.zeros((FLAKE_ROWS, len(numbers)), np.float32)
    flakes[ID].view(np.uint32)[:] = numbers * columns.SOURCES + source
    return flakes


def total_volume(flakes: np.ndarray) -> float:
    """Return the settled snow, in m³, that some flakes stand for."""
    return float(flakes[VOLUME].sum(dtype=float))
