"""Divides what a gas holds among windows, so that they cost less than one. No Numba here.

Boxes are as in `window`, and stacked as (n, 2, 3). The cuts form a k-d tree, as in the clustering
of Berger and Rigoutsos (1991).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import window

#: Cells over which smoke passes from one window to the next, where a cut goes through it.
BLEND = 6
#: Clouds with this many cells of clear air between them may be given separate windows.
GAP = 24
#: Stepping and writing a window takes as long as this many more cells would, whatever its size.
_OVERHEAD = 80_000
EVERYWHERE = np.repeat([[-np.inf], [np.inf]], 3, axis=1)


class Tile(NamedTuple):
    """One window's part of the domain."""

    region: np.ndarray  # (2, 3) float, in cells. The regions of a tiling fill all space.
    box: np.ndarray  # Round what is in the region.


def bounds(boxes: np.ndarray) -> np.ndarray:
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def cost(boxes: np.ndarray) -> np.ndarray:
    """Return the cost in cells of a window round each of some boxes (..., 2, 3)."""
    extents = (boxes[..., 1, :] - boxes[..., 0, :]).astype(float)
    return (extents + window.margins(extents.min(axis=-1, keepdims=True))).prod(-1) + _OVERHEAD


def total_cost(found: list[Tile]) -> float:
    return float(cost(np.array([tile.box for tile in found])).sum())


def tiles(
    boxes: np.ndarray, whole: np.ndarray | None = None, region: np.ndarray = EVERYWHERE
) -> list[Tile]:
    """Return cheap windows for some boxes, cut apart where there is a `GAP`.

    If the mask `whole` is given, cuts may also go through any boxes but those.
    """
    boxes = np.asfortranarray(boxes)  # There are thousands, so NumPy's loops must run along them.
    box = bounds(boxes)
    one = [Tile(region, box)]
    if cost(box) < 2.5 * _OVERHEAD:
        return one
    cut = _widest_gap(boxes, box)
    if cut is None and whole is not None:
        cut = _middle(boxes, whole, box)
    if cut is None:
        return one
    axis, place = cut
    below, found = boxes[:, 0, axis] + boxes[:, 1, axis] < 2 * place, []
    if below.all() or not below.any():
        return one
    for half, own in zip(halves(region, *cut), (below, ~below), strict=True):
        found += tiles(boxes.T.compress(own, axis=2).T, None if whole is None else whole[own], half)
    return min(one, found, key=total_cost)


def halves(region: np.ndarray, axis: int, place: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts of a region below and above a plane."""
    below, above = region.copy(), region.copy()
    below[1, axis] = above[0, axis] = place
    return below, above


def holds(region: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return which points (n, 3) are in a region."""
    return ((points >= region[0]) & (points < region[1])).all(axis=1)


def takes(region: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return which particles (n, 3) go to a region, with the odds that `shares` gives."""
    # By a hash of the position, so that just one region takes each.
    jitter = points.sum(axis=1, keepdims=True, dtype=float) * (7919.3, 10427.7, 12983.1) % 1
    return holds(region, points + (jitter - 0.5) * BLEND)


def shares(region: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return a region's share of each cell of a box. Over a tiling they add up to 1."""
    result = np.ones((1, 1, 1), np.float32)
    for axis, (low, high) in enumerate(region.T):
        centres = np.arange(*box[:, axis]) + 0.5
        past = [np.clip((centres - side) / BLEND + 0.5, 0, 1) for side in (low, high)]
        ramp = (past[0] - past[1]).astype(np.float32)
        result = result * ramp.reshape(np.where(np.arange(3) == axis, -1, 1))
    return result


def _covered(boxes: np.ndarray, box: np.ndarray, axis: int) -> np.ndarray:
    """Return whether any of the boxes is in each layer of `box` along an axis."""
    ends, count = boxes[:, :, axis] - box[0, axis], box[1, axis] - box[0, axis]
    opened, closed = (np.bincount(end, minlength=count + 1) for end in ends.T)
    return np.cumsum(opened - closed)[:count] > 0


def _widest_gap(boxes: np.ndarray, box: np.ndarray) -> tuple[int, float] | None:
    widest, cut = GAP, None
    for axis in range(3):
        layers = np.flatnonzero(_covered(boxes, box, axis))
        steps = np.diff(layers, append=layers[-1])
        if (step := steps.max()) > widest:
            widest, cut = step, (axis, box[0, axis] + layers[steps.argmax()] + (step + 1) / 2)
    return cut


def _middle(boxes: np.ndarray, whole: np.ndarray, box: np.ndarray) -> tuple[int, float] | None:
    """Return a plane near the middle of the longest side, unless the boxes fill much of it."""
    extents = box[1] - box[0]
    if (boxes[:, 1] - boxes[:, 0]).prod(axis=1).sum() > 0.4 * extents.prod():
        return None
    axis = int(extents.argmax())
    kept = boxes[whole] + np.array([[-BLEND], [BLEND]])
    free = np.flatnonzero(~_covered(np.clip(kept, box[0], box[1]), box, axis))
    if not len(free):
        return None
    return axis, float(box[0, axis] + free[np.abs(free - extents[axis] / 2).argmin()])
