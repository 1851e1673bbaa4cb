"""Turns crossings into *nudges*: pairs that move a vertex past a face at a gentle speed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.lanes import WIDTH
from ....geometry.arrays import area_vectors, unit
from .contours import Piercings
from .records import (
    ACTIVE,
    DISTANCE,
    MAX_PUSH,
    MIN_RISE,
    NORMAL,
    NUDGE,
    PAIR_ROWS,
    SEPARATION,
    WEIGHTS,
    Pairs,
    new_pairs,
)
from .shapes import Shape

#: In seconds: a nudge aims to cover its distance in this time.
_DURATION = 0.02
#: In m/s: the highest speed as a bake starts, when overlaps are as modelled, and half a second on.
_FIRST_SPEED, _MAX_SPEED = 0.3, 2.0
#: In seconds: what is held fast, as in a pinch, must not be pulled into a spike.
_RISE_TIME = 0.002
#: Below this, a contour does not say which way it should go, and is left to the cloth's own pull.
_MIN_CERTAINTY = 0.2
#: Smoothing aims this many times as far as the neighbours' middle. A step covers half of
#: that, so from 2 on it would overshoot, and the cloth would collapse.
_SMOOTHING = 1.9
#: It takes firm nudges to turn a triangle back over, or to move one out of a stiff fold.
FIRM_RISE_TIME = 0.0004


class Nudges(NamedTuple):
    """Vertices to move relative to points of faces, a row each."""

    vertices: np.ndarray  # (n, 4): the vertex, and the face's corners.
    weights: np.ndarray  # (n, 3): of those corners.
    directions: np.ndarray  # (n, 3), of length 1.
    distances: np.ndarray  # (n,), in metres.
    #: In seconds. Each pushes no harder than would reach its speed in this time.
    rise_time: float = _RISE_TIME

    def where(self, chosen: np.ndarray) -> Nudges:
        vertices, weights, directions, distances, rise_time = self
        return Nudges(
            vertices[chosen], weights[chosen], directions[chosen], distances[chosen], rise_time
        )


def past_each_other(
    triangles: np.ndarray, piercings: Piercings, directions: np.ndarray, distances: np.ndarray
) -> Nudges:
    """Return nudges that move each crossing's first triangle along `directions` from its second."""
    crossings, sides, ends, weights, _ = piercings
    signed = unit(directions)[crossings] * np.where(sides, -1, 1)[:, None]
    faces = triangles[1 - sides, crossings]
    certainty = np.minimum(np.linalg.norm(directions, axis=1), 1)
    wanted, distances = np.tile(certainty[crossings] > _MIN_CERTAINTY, 2), distances * certainty
    vertices = np.column_stack([ends.T.ravel(), np.tile(faces, (2, 1))])
    both = (
        vertices,
        np.tile(weights, (2, 1)),
        np.tile(signed, (2, 1)),
        np.tile(distances[crossings], 2),
    )
    return Nudges(*both, FIRM_RISE_TIME).where(wanted)


def merged(nudges: Nudges) -> Nudges:
    """Return one nudge for each vertex. Those that disagree would pump energy into the cloth."""
    vertices, weights, directions, distances, rise_time = nudges
    rows, first, counts = np.unique(vertices[:, 0], return_index=True, return_counts=True)
    mean = np.zeros((len(rows), 3))
    np.add.at(mean, np.searchsorted(rows, vertices[:, 0]), directions)
    agreement = np.linalg.norm(mean, axis=1) / counts
    return Nudges(
        vertices[first], weights[first], unit(mean), distances[first] * agreement, rise_time
    )


def smoothing(positions: np.ndarray, shape: Shape, vertices: np.ndarray) -> Nudges:
    """Return nudges toward the middle of some vertices' neighbours, to unroll a curl or a knot.

    Folds that the shape has at rest are left as they are.
    """
    starts, lists = shape.neighbours
    first, counts = starts[vertices], starts[vertices + 1] - starts[vertices]
    offsets = np.cumsum(counts) - counts
    around = lists[np.arange(counts.sum()) + np.repeat(first - offsets, counts)]
    pulls, at_rest = (
        np.add.reduceat(points[around, :3], offsets) / counts[:, None] - points[vertices, :3]
        for points in (positions, shape.points)
    )
    excess = np.linalg.norm(pulls, axis=1) - np.linalg.norm(at_rest, axis=1)
    rows = np.column_stack([vertices, lists[first[:, None] + counts[:, None] * np.arange(3) // 3]])
    weights = np.full((len(rows), 3), 1 / 3)
    nudges = Nudges(rows, weights, unit(pulls), excess * _SMOOTHING, FIRM_RISE_TIME)
    return nudges.where(excess > 0)


def onto_faces(
    positions: np.ndarray, rows: np.ndarray, faces: np.ndarray, weights: np.ndarray, beyond: float
) -> Nudges:
    """Return nudges that take vertices to points of faces (n, 3), and `beyond` them, in haste."""
    offsets = np.einsum("nc,nca->na", weights, positions[faces, :3]) - positions[rows, :3]
    depths = np.linalg.norm(offsets, axis=1)
    # Right on a face, the way to it is all rounding.
    directions = unit(offsets + unit(area_vectors(positions, faces)) * (0.01 * beyond))
    return Nudges(np.column_stack([rows, faces]), weights, directions, 2 * (depths + beyond))


def as_pairs(nudges: list[Nudges], h: float, seconds: float) -> Pairs:
    """Return nudges as groups of pairs, for substeps of `h` seconds that far into a bake."""
    vertices, weights, directions, distances = (
        np.concatenate([each[i] for each in nudges]) for i in range(4)
    )
    rise_times = np.concatenate([np.full(len(each.distances), each.rise_time) for each in nudges])
    count, max_speed = len(distances), np.interp(seconds, (0, 0.5), (_FIRST_SPEED, _MAX_SPEED))
    pairs = new_pairs(-(-count // WIDTH))
    groups, lanes = np.divmod(np.arange(count), WIDTH)
    data = pairs.data.reshape(-1, PAIR_ROWS, WIDTH)
    pairs.kinds[:] = NUDGE
    pairs.vertices.reshape(-1, 4, WIDTH)[groups, :, lanes] = vertices
    data[groups, WEIGHTS : WEIGHTS + 3, lanes] = weights
    data[groups, NORMAL : NORMAL + 3, lanes] = directions
    data[groups, MIN_RISE, lanes] = np.minimum(distances / _DURATION, max_speed) * h
    data[:, SEPARATION] = data[:, DISTANCE] = 1
    data[groups, MAX_PUSH, lanes] = data[groups, MIN_RISE, lanes] * h / rise_times
    pairs.masks[:, ACTIVE] = (1 << np.bincount(groups)) - 1
    return pairs
