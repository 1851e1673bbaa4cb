"""Splats particles into the grids of a volume.

Each particle is a smooth kernel as wide as `splat_sizes` says. Each thread owns some tiles of
voxels and adds the particles to them in order, so the sums do not depend on the threads.
"""

from __future__ import annotations

import contextlib
import math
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
from .splat_sizes import find_radii

#: Tiles for each thread; and their least and greatest side in voxels. Small ones share many splats.
_TILES, _MIN_TILE, _MAX_TILE = 3, 12, 64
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
        #: Memory for the sums of a tile, for each thread. It is all zeros between tiles.
        self._spare: list[np.ndarray] = []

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
        side = min(max(math.isqrt(x * y // (_TILES * pool.threads_now())), _MIN_TILE), _MAX_TILE)
        tiles, size = _tiles((x, y, z), side), kernels.sums_shape(side, z)

        def fill(start: int, stop: int) -> None:
            memory = self._zeros(math.prod(size))
            sums, work = memory[: math.prod(size)].reshape(size), kernels.new_table()
            for tile in tiles[start:stop]:
                planes = kernels.add_splats(*splats, tile + first, work, sums)
                kernels.resolve(sums, planes, shading, thin, fades, tile, result, marks)
            self._spare.append(memory)

        parallel(fill, len(tiles), grain=1)
        to_world = domain.voxels_to_world(voxel)
        grids = trimmed(result[..., : z - _RIM[1]], first, to_world, marks=marks, bottom=_RIM[0])
        return Splatted(grids, result, first, marks)

    def _zeros(self, size: int) -> np.ndarray:
        with contextlib.suppress(IndexError):
            if len(memory := self._spare.pop()) >= size:
                return memory
        return aligned(2 * size)  # Smoke grows, and pages that are never touched take no memory.


def _tiles(shape: tuple[int, int, int], side: int) -> np.ndarray:
    """Return the (n, 2, 3) corners of columns that fill a box."""
    x, y, z = shape
    corners = np.indices((-(-x // side), -(-y // side), 1)).reshape(3, -1).T * side
    # The middle has the most particles, and so goes first.
    corners = corners[np.argsort(np.square(2 * corners + side - shape).sum(axis=1))]
    return np.stack([corners, np.minimum(np.add(corners, (side, side, z)), shape)], axis=1).copy()
