"""Which springs and hinges a mesh gets, and their weights.

A weight is a spring's stiffness over the `stiffness` setting. For materials it comes from the area,
volume or length that the spring stands for, so that a finer mesh behaves the same.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.settings import Values
from .mesh import Mesh, crossed, norms, sides_of

#: No spring weighs more than this many usual ones, nor any point less than the inverse. Else one
#: sliver would set the step for all.
_MOST_UNUSUAL = 20


@dataclass(frozen=True)
class Springs:
    pairs: np.ndarray  # (m, 2).
    weights: np.ndarray


@dataclass(frozen=True)
class Hinges:
    corners: np.ndarray  # (m, 4): the two ends of an edge, then the far corners of its triangles.
    sides: np.ndarray  # (m, 2): that edge in each of them, as a row of `sides_of`.
    weights: np.ndarray
    cosines: np.ndarray  # Of the angle at rest.
    sines: np.ndarray
    heights: np.ndarray  # Of the lower of its triangles.


NONE = Springs(np.zeros((0, 2), np.int32), np.zeros(0))


def tamed(values: np.ndarray) -> np.ndarray:
    """Held near the usual value, which also stands in for zeros."""
    usual = float(np.median(values[values > 0])) if values.any() else 1.0
    return np.where(
        values > 0, np.clip(values, usual / _MOST_UNUSUAL, usual * _MOST_UNUSUAL), usual
    )


def masses(mesh: Mesh, settings: Values) -> np.ndarray:
    topology, total = settings["topology"], settings["mass"]
    shares = np.bincount(mesh.merged).astype(float)
    if topology in ("cloth", "solid", "strands"):
        shares = mesh.summed(mesh.triangles, mesh.areas)
        if topology == "strands" or not shares.any():
            shares = mesh.summed(mesh.edges, mesh.lengths(mesh.edges))
        # Only from below: the large faces of an uneven mesh are truly heavy.
        shares = np.maximum(shares, tamed(shares))
    if topology == "cloth" and settings["area_density"] and mesh.areas.any():
        total = settings["area_density"] * mesh.areas.sum()
    return shares * (total / shares.sum())


def edges(mesh: Mesh) -> Springs:
    return Springs(mesh.edges, np.ones(len(mesh.edges)))


def all_pairs(mesh: Mesh) -> Springs:
    # By rising distance in number, which needs the fewest colours.
    pairs = np.column_stack(np.triu_indices(len(mesh.points), 1)).astype(np.int32)
    pairs = pairs[np.argsort(pairs[:, 1] - pairs[:, 0], kind="stable")]
    return Springs(pairs, np.ones(len(pairs)))


def sheet(mesh: Mesh) -> tuple[Springs, Springs, Hinges]:
    """Stretch along the real edges, shear across each quad both ways, and a hinge on every edge."""
    sides, far = sides_of(mesh.triangles), np.roll(mesh.triangles, 1, axis=1).ravel()
    keys, areas = mesh.keys(sides), np.repeat(mesh.areas, 3)
    order = np.argsort(keys, kind="stable")
    # Where more than two faces meet, each is hinged to the next.
    shared = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    one, other = order[shared], order[shared + 1]
    corners = np.column_stack([sides.take(one, axis=0), far[one], far[other]])
    hinged = corners[:, 2] != corners[:, 3]

    real = mesh.keys(mesh.edges)
    place = np.minimum(np.searchsorted(real, keys), len(real) - 1)
    is_real = real[place] == keys
    beside = np.bincount(place[is_real], areas[is_real], len(real))
    stretch = Springs(mesh.edges, tamed(beside / mesh.lengths(mesh.edges) ** 2))

    inner, both = hinged & ~is_real[one], areas[one] + areas[other]
    diagonals = np.vstack([corners[inner, :2], corners[inner, 2:]])
    weights = np.tile(both[inner], 2) / np.maximum(mesh.lengths(diagonals), 1e-12) ** 2
    order = np.argsort(np.minimum(*diagonals.T), kind="stable")
    hinges = _hinges(
        mesh, corners.compress(hinged, axis=0), np.column_stack([one[hinged], other[hinged]])
    )
    return stretch, Springs(diagonals[order], tamed(weights)[order]), hinges


def _hinges(mesh: Mesh, corners: np.ndarray, sides: np.ndarray) -> Hinges:
    a, b, c, d = mesh.corners(corners)
    edge, flap = b - a, d - a
    one, other = crossed(edge, c - a), crossed(flap, edge)
    length, first, second = (norms(v) for v in (edge, one, other))
    sound = np.minimum(first, second) > 1e-3 * length**2  # A sliver has no direction to keep.
    along, over = (np.einsum("am,am->m", one, v)[sound] for v in (other, flap))
    length, first, second = length[sound], first[sound], second[sound]
    cosines, sines = along / (first * second), -over * length / (first * second)
    weights, heights = tamed(2 * length**2 / (first + second)), np.minimum(first, second) / length
    corners, sides = corners.compress(sound, axis=0), sides.compress(sound, axis=0)
    return Hinges(corners, sides, weights, cosines, sines, heights)
