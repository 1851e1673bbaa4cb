"""Turns crossings into *nudges*: pairs that move a vertex past a face at a gentle speed.

Two surfaces cross along a contour. The side toward which that contour curves is the smaller part,
and is taken to be the one that went through, which shortens the contour (Volino and
Magnenat-Thalmann 2006). Solids and layers say outright which side is right.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.lanes import WIDTH
from ....geometry.solids import components
from .records import ACTIVE, MAX_PUSH, MIN_RISE, NORMAL, NUDGE, PAIR_ROWS, WEIGHTS, Pairs, new_pairs
from .shapes import area_vectors, unit

#: In seconds: a nudge aims to cover its distance in this time.
_DURATION = 0.02
#: In m/s, and in m/s². What is held fast, as in a pinch, must not be pulled into a spike.
_MAX_SPEED, _MAX_ACCELERATION = 0.6, 300.0


class Nudges(NamedTuple):
    """Vertices to move relative to points of faces, a row each."""

    vertices: np.ndarray  # (n, 4): the vertex, and the face's corners.
    weights: np.ndarray  # (n, 3): of those corners.
    directions: np.ndarray  # (n, 3), of length 1.
    distances: np.ndarray  # (n,), in metres.


class Piercings(NamedTuple):
    """Edges of crossing triangles that go through the other triangle of their crossing."""

    crossings: np.ndarray  # (n,): the crossing of each.
    sides: np.ndarray  # (n,): which of its two triangles has the edge.
    ends: np.ndarray  # (n, 2): the edge's vertices.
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
    through = weights.min(axis=1) >= -1e-4
    return Piercings(*(each[through] for each in (crossings, sides, ends, weights, turns)))


def smaller_sides(triangles: np.ndarray, piercings: Piercings) -> np.ndarray:
    """Return (2, n) from -1 to 1: on which side of the other each triangle's sheet mostly lies."""
    rows, compact = np.unique(triangles, return_inverse=True)
    compact = compact.reshape(-1, 3)
    curves = components(len(rows), compact[:, :2].ravel(), compact[:, 1:].ravel())[compact[:, 0]]
    curves = curves.reshape(2, -1)
    contours = np.unique(curves * len(rows) + curves[::-1], return_inverse=True)[1].reshape(2, -1)
    turning = np.bincount(
        contours[piercings.sides, piercings.crossings], piercings.turns, contours.size
    )
    return -np.tanh(turning[contours])


def past_each_other(
    triangles: np.ndarray, piercings: Piercings, directions: np.ndarray, distances: np.ndarray
) -> Nudges:
    """Return nudges that move each crossing's first triangle along `directions` from its second."""
    crossings, sides, ends, weights, _ = piercings
    signed = unit(directions)[crossings] * np.where(sides, -1, 1)[:, None]
    faces = triangles[1 - sides, crossings]
    wanted = np.tile(np.linalg.norm(directions, axis=1)[crossings] > 1e-3, 2)
    vertices = np.column_stack([ends.T.ravel(), np.tile(faces, (2, 1))])
    both = (
        vertices,
        np.tile(weights, (2, 1)),
        np.tile(signed, (2, 1)),
        np.tile(distances[crossings], 2),
    )
    return Nudges(*(each[wanted] for each in both))


def onto_faces(
    positions: np.ndarray, rows: np.ndarray, faces: np.ndarray, weights: np.ndarray, beyond: float
) -> Nudges:
    """Return nudges that take vertices to points of faces (n, 3), and `beyond` them."""
    offsets = np.einsum("nc,nca->na", weights, positions[faces, :3]) - positions[rows, :3]
    depths = np.linalg.norm(offsets, axis=1)
    # Right on a face, the way to it is all rounding.
    directions = unit(offsets + unit(area_vectors(positions, faces)) * (0.01 * beyond))
    return Nudges(np.column_stack([rows, faces]), weights, directions, depths + beyond)


def as_pairs(nudges: list[Nudges], h: float) -> Pairs:
    """Return nudges as groups of pairs, for substeps of `h` seconds."""
    vertices, weights, directions, distances = map(np.concatenate, zip(*nudges, strict=True))
    count = len(distances)
    pairs = new_pairs(-(-count // WIDTH))
    groups, lanes = np.divmod(np.arange(count), WIDTH)
    data = pairs.data.reshape(-1, PAIR_ROWS, WIDTH)
    pairs.kinds[:] = NUDGE
    pairs.vertices.reshape(-1, 4, WIDTH)[groups, :, lanes] = vertices
    data[groups, WEIGHTS : WEIGHTS + 3, lanes] = weights
    data[groups, NORMAL : NORMAL + 3, lanes] = directions
    data[groups, MIN_RISE, lanes] = np.minimum(distances / _DURATION, _MAX_SPEED) * h
    data[:, MAX_PUSH] = _MAX_ACCELERATION * h * h
    pairs.masks[:, ACTIVE] = (1 << np.bincount(groups)) - 1
    return pairs
