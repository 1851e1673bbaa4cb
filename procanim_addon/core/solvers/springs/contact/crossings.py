"""Finds the pairs of triangles that cross. A strand's edge counts as a triangle with no area."""

from __future__ import annotations

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.float4 import gather
from ....compute.jit import bare_helper, bare_kernel, parallel, routine
from ....compute.lanes import WIDTH, bits, lane_numbers, maximum, minimum
from ....compute.vectors import Mask
from ....geometry.broad_phase import Forest, find_pairs
from ....geometry.closest_points import Corners, Projection, project


def find_crossings(forest: Forest, searches: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return (2, n): the columns in the forest of the crossing items that the searches find."""
    pieces = {}

    def search(first: int, last: int) -> None:
        room, staged = 1 << 16, np.empty((6, WIDTH), np.int32)
        while True:
            candidates, found = np.empty((2, 2, room), np.int32)
            needed, count = _find(
                searches[first:last], forest, positions, candidates, staged, found
            )
            if needed <= room:
                break
            room = 2 * needed
        pieces[first] = found[:, :count].copy()

    parallel(search, len(searches), grain=max(len(searches) // 32, 4))
    return np.hstack([np.zeros((2, 0), np.int32), *(pieces[first] for first in sorted(pieces))])


@bare_helper
def _pierces(a: Projection, b: Projection) -> Mask:
    """Return whether the edge between two points goes through the face they are projected on."""
    weights = a.weights + (b.weights - a.weights) * (a.height / (a.height - b.height))
    straddles = (minimum(a.height, b.height) < 0.0) & (maximum(a.height, b.height) > 0.0)
    return straddles & (minimum(minimum(weights.x, weights.y), weights.z) >= 0.0)


@routine
def _any_side_pierces(triangle: Corners, face: Corners) -> int:
    a, b, c = project(triangle[0], face), project(triangle[1], face), project(triangle[2], face)
    return bits(_pierces(a, b) | _pierces(b, c) | _pierces(c, a))


@bare_helper
def _corners(positions: np.ndarray, staged: np.ndarray, top: int) -> Corners:
    a, b = gather(positions, staged, top, 0)[0], gather(positions, staged, top + 1, 0)[0]
    return a, b, gather(positions, staged, top + 2, 0)[0]


@bare_kernel
def _find(
    searches: np.ndarray,
    forest: Forest,
    positions: np.ndarray,
    candidates: np.ndarray,
    staged: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill `found`. Return the room that it and `candidates` need, and the number found."""
    room, needed, count = found.shape[1], 0, 0
    for search in searches:
        total = find_pairs(forest, search, candidates)
        needed = max(needed, total + WIDTH)
        for first in range(0, total if needed <= room else 0, WIDTH):
            for lane in range(WIDTH):
                pair = np.uint32(min(first + lane, total - 1))
                for corner in range(3):
                    staged[corner, lane] = forest.indices[corner, np.uint32(candidates[0, pair])]
                    staged[3 + corner, lane] = forest.indices[
                        corner, np.uint32(candidates[1, pair])
                    ]
            one, other = _corners(positions, staged, 0), _corners(positions, staged, 3)
            lanes = _any_side_pierces(one, other) | _any_side_pierces(other, one)
            lanes &= bits(lane_numbers() < total - first)
            while lanes:
                if count < room:
                    for side in range(2):
                        found[side, count] = candidates[side, first + trailing_zeros(lanes)]
                lanes &= lanes - 1
                count += 1
    return max(needed, count), count
