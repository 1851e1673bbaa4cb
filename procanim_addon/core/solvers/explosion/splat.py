"""Splats particles into the grids of a volume.

Each particle is a smooth kernel as wide as `splat_sizes` says. Each thread owns some tiles of
voxels and adds the particles to them in order, so the sums do not depend on the threads.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...cache.grids import Voxels
from ...compute import pool
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Record
from ...physics.fire.model import FireModel
from ...physics.fire.shading import edge_fades, shading_of
from ...physics.fire.trimming import trimmed
from ...physics.gas.domain import Domain
from . import splat_kernels as kernels
from .runs import RUN
from .splat_sizes import find_radii

#: Tiles for each thread; and the most columns of voxels in a mean tile, which a cache should hold.
_TILES, _MAX_COLUMNS = 3, 4000
_MANY_TILES = 24
#: Roughly, in nanoseconds: a run of particles, a voxel, and what a tile adds by its margins.
_RUN_COST, _VOXEL_COST, _TILE_COST = 18 * RUN, 2, 3000
#: Empty voxels before and after all the splats, between which `breakup` can interpolate.
_RIM = 1, 2


class Splatted(NamedTuple):
    """A frame's density, temperature and flame."""

    grids: dict[str, Voxels]
    #: What those are cut from, as [3, x, y, whole lanes]; and the index of its first voxel.
    values: np.ndarray
    first: np.ndarray
    #: For each of its lanes, the bits of those that are not empty.
    marks: np.ndarray


class Splatter:
    """`mass` is a whole particle's, and `spacing` the gap between them in a fresh fireball."""

    def __init__(self, model: FireModel, mass: float, spacing: float, recycler: Recycler) -> None:
        self._model, self._mass, self._spacing, self._recycler = model, mass, spacing, recycler
        #: For each thread: work space, and memory for a tile's sums, all zeros between tiles.
        self._tables, self._sums = aligned(pool.THREADS, *kernels.TABLE), aligned(0, 2, 0)

    def splat(
        self, particles: np.ndarray, opacity: np.ndarray, domain: Domain, step: Record, upres: int
    ) -> Splatted:
        """Splat the particles on voxels of which a cell is `upres` wide."""
        model, voxel, shape = self._model, domain.cell / upres, np.array(domain.shape) * upres
        gap = self._spacing / voxel / max(step["soot_count"], 1) ** (1 / 3)
        inv_voxel = np.float32(1 / voxel)
        radii, bounds = find_radii(particles, opacity, inv_voxel, shape, gap)
        low = np.clip(bounds[0].min(axis=1, initial=1e9), 0, shape).astype(np.int64)
        high = np.clip(bounds[1].max(axis=1, initial=0) + 1, low, shape).astype(np.int64)
        x, y, z = (high - low + sum(_RIM)).tolist()
        fades = np.zeros((3, max(x, y, padded(z))), np.float32)
        for axis, fade in enumerate(edge_fades(domain, model.settings["fade"], upres)):
            fades[axis, _RIM[0] :][: high[axis] - low[axis]] = fade[low[axis] : high[axis]]
        first = low - _RIM[0]

        # In m², the soot of a whole particle. Dust is counted in that unit, so it is never 0.
        area = max(self._mass * model.extinction, 1e-12 * self._spacing**2)
        # Where particles are this sparse, half of their heat shows: the rest is cold air.
        thin = np.float32(max(model.settings["skin"], 1e-3) * (voxel / self._spacing) ** 3)
        shading = shading_of(model, area / voxel**3, self._mass / voxel**3 / model.full_burn_rate)
        splats = particles, opacity, radii, bounds, inv_voxel, step, np.float32(1 / area)
        result = self._recycler.empty("splatted", 3, x, y, padded(z))
        marks = np.empty((3, x, y, padded(z) // WIDTH), np.uint32)
        tiles = _tiles(bounds, first, (x, y, z))
        if (size := kernels.plane_size(tiles)) > self._sums.shape[2]:
            # Smoke grows, and pages that are never touched take no memory.
            self._sums = aligned(len(self._tables), 2, 3 * size)
        memory = np.zeros(len(self._tables), np.int64), self._tables, self._sums
        args = tiles, first, *memory, *splats, shading, thin, fades, result, marks
        parallel(kernels.fill_tiles, len(tiles), *args, grain=1)
        to_world = domain.voxels_to_world(voxel)
        grids = trimmed(result[..., : z - _RIM[1]], first, to_world, marks=marks, bottom=_RIM[0])
        return Splatted(grids, result, first, marks)


def _tiles(bounds: np.ndarray, first: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Return the (n, 2, 3) corners of columns that fill a box, and cost about the same each."""
    x, y, z = shape
    drawn = bounds[0, 0] <= bounds[1, 0]
    middles = ((bounds[0, :2] + bounds[1, :2])[:, drawn] / 2 - first[:2, None]).astype(np.int64)
    columns = np.ravel_multi_index(tuple(middles), (x, y), mode="clip")
    costs = np.bincount(columns, minlength=x * y).reshape(x, y) * _RUN_COST + z * _VOXEL_COST
    slabs = costs.sum(axis=1)
    # Splats that straddle tiles are added in each, so with many threads one each is enough.
    threads = pool.threads_now()
    count = min(
        max(min(_TILES * threads, _MANY_TILES), threads), math.isqrt(slabs.sum() // _TILE_COST) + 1
    )
    count = max(count, x * y // _MAX_COLUMNS)
    strips = math.isqrt(count)
    tiles = [
        (left, front, 0, right, back, z)
        for left, right in _parts(slabs, strips)
        for front, back in _parts(costs[left:right].sum(axis=0), count // strips)
    ]
    return np.array(tiles, np.int64).reshape(-1, 2, 3)


def _parts(costs: np.ndarray, count: int) -> Iterable[tuple[int, int]]:
    """Return up to so many ranges that cover the `costs`, with about as much in each."""
    sums = costs.cumsum()
    ends = sums.searchsorted(np.arange(1, count) * (sums[-1] // count)) + 1
    return itertools.pairwise(sorted({0, *ends.tolist(), len(costs)}))
