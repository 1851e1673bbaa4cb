"""Orders the particles so that neighbours in space are neighbours in memory.

Tracers and heavy fuel are kept apart, since a group of lanes that has both does the work of both.
It is a counting sort: into slabs, each of one class and one bin along X, and then within each.
"""

from __future__ import annotations

import numpy as np

from ...compute.blocks import BLOCK
from ...compute.jit import bare_kernel, kernel, parallel
from ...compute.lanes import WIDTH, floor, load, load_vec, store, vec, where
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Record
from ...physics.gas.interpolation import flat_offsets, grid_coordinates
from .particle_rows import DEAD, FUEL, GRAIN, POSITION, STATE, TRACER_FUEL, UNBURNT

#: Cells along each side of the bins by which particles are sorted.
_BIN = 2
#: The classes are tracers, fuel that may turn into tracers before the next sort, and other fuel.
_CLASSES = 3
_SLAB, _PLACE = range(2)


def spatial_order(
    particles: np.ndarray, count: int, grid: Record, burnt: float, recycler: Recycler
) -> np.ndarray:
    """Return the columns of the living particles in their new order.

    Until the next sort, the share `burnt` of a particle with grains of the usual size can burn.
    """
    x, y, z = (grid["count"] // _BIN + 1).tolist()
    table = recycler.empty("sorting", 4, padded(count)).view(np.uint32)
    keys, (by_slab, order), blocks = table[:2], table[2:], -(-count // BLOCK)
    counts = np.zeros((blocks, _CLASSES * x + 1), np.uint32)  # The dead come last.
    args = particles, count, grid, np.float32(burnt), keys.view(np.float32), counts
    parallel(_find_keys, blocks, *args, grain=1)
    starts = np.cumsum(np.append(0, counts.sum(axis=0, dtype=np.int64)))
    places = (starts[:-1] + counts.cumsum(axis=0, dtype=np.int64) - counts).astype(np.uint32)
    parallel(_into_slabs, blocks, keys[_SLAB, :count], places, by_slab, grain=1)
    grain = _CLASSES * x // max(4 * blocks, 1) + 1
    parallel(_sort_slabs, _CLASSES * x, starts, keys[_PLACE], by_slab, y * z, order, grain=grain)
    return order[: starts[-2]]


@bare_kernel
def _find_keys(
    start: int,
    stop: int,
    particles: np.ndarray,
    count: int,
    grid: Record,
    burnt: np.float32,
    keys: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Store each particle's slab and its place in that as uint32, and count each block's slabs."""
    x, z, slabs = grid.count[0] // _BIN + 1, grid.count[2] // _BIN + 1, keys.view(np.uint32)[_SLAB]
    for block in range(start, stop):
        first, last = block * BLOCK, min((block + 1) * BLOCK, count)
        for n in range(first, last, WIDTH):
            index = floor(grid_coordinates(grid, load_vec(particles, POSITION, n)) * (1 / _BIN))
            state, spare = load(particles, STATE, n), load(particles, UNBURNT, n) - TRACER_FUEL
            kind = where(spare * load(particles, GRAIN, n) > burnt, 2.0, 1.0)
            slab = where((state >= FUEL) & (spare >= 0.0), kind * x, 0.0) + index.x
            slab = where(state == DEAD, _CLASSES * x, slab)
            store(keys, _SLAB, n, flat_offsets(0, 0, 0, vec(0.0, 0.0, slab)))
            store(keys, _PLACE, n, flat_offsets(0, 0, z, index))
        for n in range(np.uint64(first), np.uint64(last)):
            counts[block, slabs[n]] += 1


@bare_kernel
def _into_slabs(
    start: int, stop: int, slabs: np.ndarray, places: np.ndarray, order: np.ndarray
) -> None:
    for block in range(start, stop):
        for n in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(slabs)))):
            order[places[block, slabs[n]]] = n
            places[block, slabs[n]] += 1


@kernel
def _sort_slabs(
    start: int,
    stop: int,
    starts: np.ndarray,
    keys: np.ndarray,
    by_slab: np.ndarray,
    bins: int,
    order: np.ndarray,
) -> None:
    places = np.empty(bins, np.uint32)
    for slab in range(start, stop):
        own, place = by_slab[starts[slab] : starts[slab + 1]], starts[slab]
        if not len(own):
            continue
        for key in range(len(places)):
            places[key] = 0
        for n in range(len(own)):
            places[keys[own[n]]] += 1
        for key in range(len(places)):
            places[key], place = place, place + places[key]
        for n in range(len(own)):
            order[places[keys[own[n]]]] = own[n]
            places[keys[own[n]]] += 1
