"""Traces the contours along which triangles cross, and says which side of each went through.

That is taken to be the smaller part of the sheet. Where a contour does not cut a part off, it is
the part toward which the contour curves, so that undoing it shortens the contour (Baraff, Witkin
and Kass 2003; Volino and Magnenat-Thalmann 2006).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....geometry.arrays import unit
from ....geometry.solids import components

#: A contour is in a knot if this fraction of its vertices lie on other contours too.
_KNOT = 0.5
#: A contour is a ring if the mean of its normals is shorter than this.
_RING = 0.45


class Piercings(NamedTuple):
    """Edges of crossing triangles that go through the other triangle of their crossing."""

    crossings: np.ndarray  # (n,): the crossing of each.
    sides: np.ndarray  # (n,): which of its two triangles has the edge.
    ends: np.ndarray  # (n, 2): the edge's vertices: behind the other, and in front.
    weights: np.ndarray  # (n, 3): where it goes through the other.
    #: (n,): the contour's turn at the edge, toward the part that lies in front of the other.
    turns: np.ndarray


def find_piercings(positions: np.ndarray, triangles: np.ndarray, normals: np.ndarray) -> Piercings:
    """Measure crossings, given their triangles (2, n, 3) and those's unit normals (2, n, 3)."""
    own = positions[triangles, :3].astype(float)  # Side, crossing, corner, axis.
    other, across = own[::-1], normals[::-1, :, None]
    heights = np.sum((own - other[:, :, :1]) * across, axis=3)
    sides, crossings, corners = np.nonzero(heights * np.roll(heights, -1, axis=2) < 0)
    following, pair = (corners + 1) % 3, (sides, crossings)
    start, edge = own[*pair, corners], own[*pair, following] - own[*pair, corners]
    low, high = heights[*pair, corners], heights[*pair, following]
    arms = other[pair] - (start + edge * (low / (low - high))[:, None])[:, None]
    normal = normals[::-1][pair]
    weights = np.sum(np.cross(np.roll(arms, -1, 1), np.roll(arms, -2, 1)) * normal[:, None], axis=2)
    weights /= weights.sum(axis=1, keepdims=True)

    # Along the contour, from the edge into its own triangle.
    along, contour = unit(edge), unit(np.cross(normal, normals[pair]))
    inward = own[*pair, (corners + 2) % 3] - start
    inward -= along * np.sum(inward * along, axis=1, keepdims=True)
    turns = np.sum(contour * along, axis=1) * np.sign(
        np.sum(contour * inward, axis=1) * (high - low)
    )
    ends = np.column_stack([triangles[*pair, corners], triangles[*pair, following]])
    ends = np.where((low < 0)[:, None], ends, ends[:, ::-1])
    through = weights.min(axis=1) >= -1e-4
    return Piercings(*(each[through] for each in (crossings, sides, ends, weights, turns)))


def trace(triangles: np.ndarray, piercings: Piercings) -> np.ndarray:
    """Return (2, n): each triangle's curve. A contour is a curve on each of its two sheets."""
    crossings, sides, ends, _, _ = piercings
    count = triangles.shape[1]
    # An edge through a face is in the crossings of both its triangles, and so links them.
    keys = np.column_stack([np.sort(ends, axis=1), triangles[1 - sides, crossings]])
    order = np.lexsort(keys.T)
    same = np.flatnonzero((keys[order[1:]] == keys[order[:-1]]).all(axis=1))
    nodes = np.array([sides, 1 - sides]) * count + crossings
    links = nodes[:, order[same]].ravel(), nodes[:, order[same + 1]].ravel()
    return components(2 * count, *links).reshape(2, count)


def larger_sides(
    curves: np.ndarray, piercings: Piercings, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (2, n) from -1 to 1: how surely each triangle's sheet belongs in front of the other.

    Also returns (n,): whether the contour cuts a part off. `edges` (m, 2) are all those of the
    crossed cloth, the lower vertex first.
    """
    crossings, sides, ends, _, turns = piercings
    owners, rows = curves[sides, crossings], int(max(edges.max(initial=0), ends.max(initial=0))) + 1
    votes = -np.tanh(np.bincount(owners, turns, curves.size))

    cut = np.bincount(ends.ravel(), minlength=rows)[edges[:, 0]] > 0
    cut[cut] = np.isin(edges[cut] @ [rows, 1], np.sort(ends, axis=1).astype(np.int64) @ [rows, 1])
    regions = components(rows, edges[:, 0][~cut], edges[:, 1][~cut])
    behind, ahead = np.bincount(regions)[regions[ends.T]]
    by_size = np.bincount(owners, np.tanh(4 * np.log(ahead / behind)), curves.size)
    by_size = by_size / np.maximum(np.bincount(owners, minlength=curves.size), 1)
    sure = np.abs(by_size)
    return (by_size + votes * (1 - sure))[curves], sure[curves].max(axis=0) > 0.5


def clearness(triangles: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Return (n,): 1 for a crossing whose contour stands alone, down to 0 in a knot of many.

    In a knot, undoing one contour makes others, and the cloth would be drawn in without end.
    """
    own = np.broadcast_to(np.minimum(*curves)[None, :, None], triangles.shape)
    rows, contours = np.divmod(
        np.unique(triangles.astype(np.int64) * curves.size + own), curves.size
    )
    shared = np.bincount(contours, np.bincount(rows)[rows] > 1)
    return np.maximum(1 - shared[own[0, :, 0]] / np.bincount(contours)[own[0, :, 0]] / _KNOT, 0)


def encircle(curves: np.ndarray, normals: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return which crossings are on a ring round a limb, whose `normals` then point every way."""
    sums = np.column_stack([np.bincount(curves, axis * lengths) for axis in normals.T])
    return (np.linalg.norm(sums, axis=1) < _RING * np.bincount(curves, lengths))[curves]


def segment_lengths(
    positions: np.ndarray, triangles: np.ndarray, piercings: Piercings
) -> np.ndarray:
    """Return the length of the contour within each crossing."""
    crossings, sides, _, weights, _ = piercings
    points = np.einsum("nc,nca->na", weights, positions[triangles[1 - sides, crossings], :3])
    first = np.zeros((triangles.shape[1], 3))
    first[crossings] = points
    return np.bincount(crossings, np.linalg.norm(points - first[crossings], axis=1), len(first))
