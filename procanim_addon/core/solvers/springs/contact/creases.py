"""Tells from the two faces at an edge which of its pairs no search needs to list.

- Edges that adjoin on a smooth stretch of cloth cannot touch. They would be most of what a
  search of cloth against itself finds.
- An edge in a valley of a solid is never the first to touch. Those of a rigid collider are left out
  once and for all (see `collider_shapes`), and here those of a deforming one, list by list.

Vertices meet faces regardless.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.float4 import gather_edges
from ....compute.jit import aligned, bare_helper, routine
from ....compute.lane_shuffles import pairwise_add
from ....compute.lanes import WIDTH, bits, dot, load, load_vec, maximum, scratch, store
from ....compute.vectors import TINY, Vec, cross, length, triple, unit
from ....geometry.broad_phase import AXES, BESIDE, NORMALS, Forest, hide

# Values of `Creases.roles`, where 0 is a tree to leave alone.
SHEET, SOLID = 1, 2
#: A leaf is smooth if every normal in it goes this far along their mean: 37 degrees at the most.
_SMOOTH = 0.8
#: A leaf is in one piece if so many hops from edge to edge lead from its first to all the others.
_HOPS = 6


class Creases(NamedTuple):
    """The hinges of a forest's edges, in its columns."""

    roles: np.ndarray  # int8: for each tree.
    hinges: np.ndarray  # (4, columns) int32: as from `hinges`.
    areas: np.ndarray  # (1, columns) float32: twice that of a sheet's hinge, at rest.


def new_creases(forest: Forest) -> Creases:
    columns = forest.indices.shape[1]
    roles, table = np.zeros(len(forest.trees), np.int8), np.zeros((4, columns), np.int32)
    return Creases(roles, table, aligned(1, columns))


def hinges(edges: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return (4, n): each edge's ends, and the far corners of its faces to the left and the right.

    Its first end stands in for a face that is missing. It does for both round a vertex where faces
    branch or disagree in their winding, since normals cannot be compared across that.
    """
    count, (a, b) = int(edges.max()) + 1, edges.T.astype(np.int64)
    count = max(count, int(faces.max()) + 1)
    keys = (faces.astype(np.int64) * count + faces[:, [1, 2, 0]]).ravel()
    order = np.argsort(keys)
    keys, far = keys[order], faces[:, [2, 0, 1]].ravel()[order]
    unsound = np.zeros(count, bool)
    unsound[np.ravel(np.divmod(keys[1:][keys[1:] == keys[:-1]], count))] = True
    sides = np.array([a * count + b, b * count + a])
    found = np.minimum(np.searchsorted(keys, sides), len(keys) - 1)
    wings = np.where((keys[found] == sides) & ~(unsound[a] | unsound[b]), far[found], a)
    return np.vstack([a, b, wings]).astype(np.int32)


def add(creases: Creases, forest: Forest, tree: int, role: int, own: np.ndarray) -> slice:
    """Give a tree of edges its `hinges`, and return their columns, which fill whole leaves."""
    first, own = (
        forest.trees["first"][tree],
        np.pad(own, ((0, 0), (0, -len(own.T) % WIDTH)), "edge"),
    )
    columns = slice(first, first + len(own.T))
    creases.roles[tree], creases.hinges[:, columns] = role, own
    return columns


def describe_sheet(
    creases: Creases, forest: Forest, columns: slice, points: np.ndarray, first_row: int
) -> None:
    """Note the areas of a sheet's hinges, for its `points` at rest, and which leaves adjoin."""
    own = creases.hinges[:, columns] - np.int32(first_row)
    corners = np.ascontiguousarray(points.T, np.float32).take(own, axis=1)
    edge, left, right = (corners[:, i] - corners[:, 0] for i in (1, 2, 3))
    for wing in (left, right):
        area = edge[[1, 2, 0]] * wing[[2, 0, 1]] - edge[[2, 0, 1]] * wing[[1, 2, 0]]
        creases.areas[0, columns] += np.sqrt((area * area).sum(axis=0))
    forest.sheets[BESIDE, columns] = _adjoining(own.reshape(4, -1, WIDTH), len(points)).ravel()


def _adjoining(leaves: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of `BESIDE` for hinges (4, leaves, 16) among `count` vertices.

    A leaf that is in several pieces, or has an edge without faces, adjoins nothing. It may hold
    layers that face the same way.
    """
    numbers, ends = np.arange(1, leaves.shape[1] + 1, dtype=np.int32), np.hstack([*leaves[:2]])
    numbers[~_in_one_piece(leaves) | (leaves[2] == leaves[3]).any(axis=1)] = 0
    # A vertex is in two leaves as a rule. Missing a third only leaves more pairs to test.
    first, last = np.zeros((2, count), np.int32)
    last[ends.ravel()] = numbers.repeat(2 * WIDTH)
    first[ends.ravel()[::-1]] = numbers[::-1].repeat(2 * WIDTH)
    found = np.sort(np.column_stack([numbers, first[ends], last[ends]]), axis=1)
    found[:, 1:] *= found[:, 1:] != found[:, :-1]
    return np.sort(found, axis=1)[:, -WIDTH:] * (numbers > 0)[:, None]


def _in_one_piece(leaves: np.ndarray) -> np.ndarray:
    corners = np.ascontiguousarray(leaves.swapaxes(1, 2))
    joined = np.zeros((WIDTH, *corners.shape[1:]), bool)
    for end in corners[:2]:
        for corner in corners:
            joined |= end[:, None] == corner
    joined |= joined.swapaxes(0, 1)
    reached = joined[0]
    for _ in range(_HOPS - 1):
        reached = (joined & reached[:, None]).any(axis=0)
    return reached.all(axis=0)


@bare_helper
def _smooth_axis(normals: Vec, work: np.ndarray) -> None:
    """Put the mean of a smooth leaf's normals at the start of `work`, or else zeros."""
    sums = pairwise_add(pairwise_add(normals.x, normals.y), pairwise_add(normals.z, normals.z))
    sums = pairwise_add(sums, sums)
    sums = pairwise_add(sums, sums)
    store(work, 0, 0, sums)
    total = triple(work[0])
    is_smooth = not bits(~(dot(normals, unit(total)) > _SMOOTH))
    store(work, 0, 0, sums * (np.float32(is_smooth) / maximum(length(total), TINY)))


@routine
def fit_creases(
    creases: Creases,
    forest: Forest,
    number: int,
    part: int,
    parts: int,
    paths: np.ndarray,
    strides: np.ndarray,
    steps: int,
) -> None:
    """Follow `broad_phase.fit_leaves` for one part of a tree, halfway along the next `steps`."""
    tree, role, table = forest.trees[number], creases.roles[number], creases.hinges
    leaves, half, work = (tree.count + WIDTH - 1) // WIDTH if role else 0, 0.5 * steps, scratch()
    for leaf in range(leaves * part // parts, leaves * (part + 1) // parts):
        if role == SHEET and not forest.fresh[0, tree.levels[0] + leaf]:
            continue
        column = tree.first + leaf * WIDTH
        for corner in range(1, 4):
            store(work, 3 * corner, 0, gather_edges(paths, strides, half, table, corner, column))
        edge, one, other = load_vec(work, 3, 0), load_vec(work, 6, 0), load_vec(work, 9, 0)
        left, right = cross(edge, one), cross(other, edge)
        if role == SOLID:
            # Beyond a right angle it may be a thin fin whose sides have passed each other.
            hide(forest, column, (dot(left, other) > 0.0) & (dot(left, right) > 0.0))
            continue
        area = maximum(length(left) + length(right), load(creases.areas, 0, column))
        normals = (left + right) * (1.0 / maximum(area, 1e-30))
        store(forest.sheets, NORMALS, column, normals)
        _smooth_axis(normals, work)
        store(forest.sheets, AXES, column, load(work, 0, 0))
