"""Cuts a mesh's shape out of endless copies of a `tile`. A site is one sphere of one copy."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_kernel, parallel
from ....compute.lanes import scratch, splat, splat_vec
from ....compute.vectors import Record
from ....geometry import triangle_bvh
from ....geometry.mesh_queries import contains
from .settings import closed
from .tile import COUNT, Tile

#: The tiling's axes. They are oblique, so that no flat side of a mesh shows the tile repeating.
_AXES = np.linalg.qr([[0.83, 0.31, -0.47], [-0.19, 0.91, 0.37], [0.53, -0.23, 0.79]])[0]
#: Sites in the first batch, and in the largest.
_FIRST_BATCH, _MAX_BATCH = 2**14, 2**19
#: So many tiles along each axis can still be numbered. Beyond it the tiles are spread out.
_MAX_TILES = 2**16
_MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15)


class Sites(NamedTuple):
    """Places for grains, in metres."""

    numbers: np.ndarray  #: (n,). Sites with close numbers are in the same tile.
    centres: np.ndarray  #: (3, n).
    radii: np.ndarray

    def only(self, chosen: np.ndarray | slice) -> Sites:
        return Sites(self.numbers[chosen], self.centres[:, chosen], self.radii[chosen])


def joined(parts: list[Sites]) -> Sites:
    nothing = Sites(np.zeros(0, np.int64), np.zeros((3, 0)), np.zeros(0))
    return Sites(*(np.concatenate(each, axis=-1) for each in zip(nothing, *parts, strict=True)))


def inside(
    vertices: np.ndarray, triangles: np.ndarray, tile: Tile, radius: float
) -> Iterator[tuple[Sites, int]]:
    """Yield the sites whose centres are in a mesh, with how many sites have been tried so far.

    They come in batches and in a scattered order, so the first n are spread over all the mesh.
    """
    triangles = closed(vertices, triangles)
    if not len(triangles):
        return
    bvh = triangle_bvh.build(vertices, triangles)
    bvh.mesh["closed"] = bvh.mesh["oriented"] = True
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    along = vertices @ _AXES
    width = max(tile.width * radius, np.ptp(along, axis=0).max() / _MAX_TILES)
    corner, shape = along.min(axis=0), (np.ptp(along, axis=0) // width).astype(int) + 1
    tried = 0
    for numbers in _scattered(COUNT * math.prod(shape.tolist())):
        tried += len(numbers)
        copy, sphere = np.divmod(numbers, COUNT)
        places = np.array(np.unravel_index(copy, shape)) + tile.centres[:, sphere] / tile.width
        centres = np.einsum("ab,bn->an", _AXES, places * width + corner[:, None])
        found = ((centres >= low[:, None]) & (centres <= high[:, None])).all(axis=0)
        args = (bvh.mesh, bvh.triangles, bvh.boxes, centres, found)
        parallel(_keep_inside, len(found), *args, grain=4096)
        yield Sites(numbers, centres, tile.radii[sphere] * radius).only(found), tried


def _scattered(total: int) -> Iterator[np.ndarray]:
    """Yield each number under `total` once, in batches and in an order that looks random."""
    bits, start = (total - 1).bit_length(), 0
    for doublings in itertools.count():
        stop = min(start + min(_FIRST_BATCH << doublings, _MAX_BATCH), 2**bits)
        if stop == start:
            return
        # Each of these steps maps the numbers of so many bits onto themselves, one to one.
        numbers = np.arange(start, stop, dtype=np.uint64)
        for multiplier in _MULTIPLIERS:
            numbers = (numbers * np.uint64(multiplier)) & np.uint64(2**bits - 1)
            numbers ^= numbers >> np.uint64(bits // 2)
        yield numbers[numbers < total].astype(np.int64)
        start = stop


@bare_kernel
def _keep_inside(
    start: int,
    stop: int,
    mesh: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    centres: np.ndarray,
    kept: np.ndarray,
) -> None:
    work = scratch()
    for i in range(start, stop):
        if kept[i]:
            for axis in range(3):
                work[axis, 0] = centres[axis, i]
            kept[i] = contains(mesh, triangles, boxes, splat_vec(work, 0, 0), splat(0.0), 1.0)
