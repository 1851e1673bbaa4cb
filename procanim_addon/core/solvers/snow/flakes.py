"""The flakes in the air: their table, and their rows in the cache."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...physics.particle_buffer import ParticleBuffer, ParticleLayout
from . import columns
from . import layout as at

LAYOUT = ParticleLayout(name="flakes", rows=at.FLAKE_ROWS, count_settings="flake_count or snowfall")


def new_flakes(numbers: np.ndarray, source: int) -> np.ndarray:
    flakes = np.zeros((at.FLAKE_ROWS, len(numbers)), np.float32)
    flakes[at.ID].view(np.uint32)[:] = numbers * columns.SOURCES + source
    return flakes


def total_volume(flakes: np.ndarray) -> float:
    """Return the settled snow, in m³, that some flakes stand for."""
    return float(flakes[at.VOLUME].sum(dtype=float))


def pack(flakes: ParticleBuffer, to_world: np.ndarray) -> np.ndarray:
    """Return the flakes as the rows of a cache file."""
    rows, ids = np.empty(flakes.count, columns.FLAKE), flakes.table[at.ID].view(np.uint32)
    parallel(_pack, flakes.count, flakes.table, ids, to_world, rows, grain=50_000)
    return rows


@bare_kernel
def _pack(
    start: int, stop: int, table: np.ndarray, ids: np.ndarray, m: np.ndarray, rows: np.ndarray
) -> None:
    """The domain is upright, so the matrix `m` only turns about Z."""
    for n in range(start, stop):
        row = rows[n]
        x, y, z = table[at.POSITION, n], table[at.POSITION + 1, n], table[at.POSITION + 2, n]
        row.x, row.y = m[0, 0] * x + m[0, 1] * y + m[0, 3], m[1, 0] * x + m[1, 1] * y + m[1, 3]
        row.z = z + m[2, 3]
        x, y, z = table[at.VELOCITY, n], table[at.VELOCITY + 1, n], table[at.VELOCITY + 2, n]
        row.vx, row.vy = _short(m[0, 0] * x + m[0, 1] * y), _short(m[1, 0] * x + m[1, 1] * y)
        row.vz, row.id_low, row.id_high = _short(np.float64(z)), ids[n] & 0xFFFF, ids[n] >> 16


@bare_helper
def _short(speed: float) -> int:
    return int(np.rint(min(max(speed * columns.SPEED_UNIT, -32767.0), 32767.0)))
