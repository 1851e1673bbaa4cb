"""Turns the flakes and the settled snow into what the cache stores (see `columns`)."""

from __future__ import annotations

import numpy as np

from ...cache.ply import Mesh
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...physics.particle_buffer import ParticleBuffer
from . import columns
from .decimation import decimate, decimation_stride
from .ground import Ground
from .layout import ID, POSITION, VELOCITY
from .surface_mesh import surface_mesh


def surfaces(
    ground: Ground, max_slope: float, to_world: np.ndarray, ledger: np.ndarray
) -> dict[str, Mesh]:
    """Return the settled snow's mesh, and a lighter one for the viewport if that is large."""
    vertices, faces = surface_mesh(ground, max_slope, to_world)
    meshes = {"surface": Mesh(vertices, faces, {"cell": ground.rows(), "ledger": ledger})}
    if decimation_stride(ground) > 1:
        meshes["surface_preview"] = Mesh(*decimate(ground, vertices, faces), {})
    return meshes


def pack(flakes: ParticleBuffer, to_world: np.ndarray) -> np.ndarray:
    """Return the flakes as the rows of a cache file."""
    rows, ids = np.empty(flakes.count, columns.FLAKE), flakes.table[ID].view(np.uint32)
    parallel(_pack, flakes.count, flakes.table, ids, to_world, rows, grain=50_000)
    return rows


@bare_kernel
def _pack(
    start: int, stop: int, table: np.ndarray, ids: np.ndarray, m: np.ndarray, rows: np.ndarray
) -> None:
    """Write rows in world space. The domain is upright, so the matrix `m` only turns about Z."""
    for n in range(start, stop):
        row = rows[n]
        x, y, z = table[POSITION, n], table[POSITION + 1, n], table[POSITION + 2, n]
        row.x, row.y = m[0, 0] * x + m[0, 1] * y + m[0, 3], m[1, 0] * x + m[1, 1] * y + m[1, 3]
        row.z = z + m[2, 3]
        x, y, z = table[VELOCITY, n], table[VELOCITY + 1, n], table[VELOCITY + 2, n]
        row.vx, row.vy = _short(m[0, 0] * x + m[0, 1] * y), _short(m[1, 0] * x + m[1, 1] * y)
        row.vz, row.id_low, row.id_high = _short(np.float64(z)), ids[n] & 0xFFFF, ids[n] >> 16


@bare_helper
def _short(speed: float) -> int:
    """Return a speed in fixed point, clamped to an int16."""
    return int(np.rint(min(max(speed * columns.SPEED_UNIT, -32767.0), 32767.0)))
