"""Builds a mesh's springs and hinges, and their weights.

A weight is a spring's stiffness over the `stiffness` setting. For materials it comes from the area,
volume or length that the spring stands for, so that a finer mesh behaves the same.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.settings import Values
from .mesh import Mesh, cross_products, norms, triangle_sides

#: No spring's weight is further than this factor from the median, nor any point that much
#: lighter. Else one sliver would set the substep for all.
_MAX_RATIO = 20


@dataclass(frozen=True)
class SpringSet:
    """Springs between pairs of points, before they are packed into batches."""

    pairs: np.ndarray  # (m, 2).
    weights: np.ndarray


@dataclass(frozen=True)
class Hinges:
    """Bending constraints, each on the dihedral angle between two triangles."""

    corners: np.ndarray  # (m, 4): the two ends of an edge, then the far corners of its triangles.
    sides: np.ndarray  # (m, 2): that edge in each of them, as a row of `triangle_sides`.
    weights: np.ndarray
    cosines: np.ndarray  # Of the angle at rest.
    sines: np.ndarray
    heights: np.ndarray  # Of the lower of its triangles.


NO_SPRINGS = SpringSet(np.zeros((0, 2), np.int32), np.zeros(0))


class Material(NamedTuple):
    """The springs and hinges that hold a mesh together."""

    stretch: SpringSet
    shear: SpringSet = NO_SPRINGS
    interior: SpringSet = NO_SPRINGS  # Through a solid, or cloth's open stitches.
    hinges: Hinges | None = None

    @property
    def springs(self) -> tuple[SpringSet, ...]:
        return self.stretch, self.shear, self.interior


def _clamp_outliers(values: np.ndarray) -> np.ndarray:
    """Return the values clamped to near their median, which also replaces zeros."""
    median = float(np.median(values[values > 0])) if values.any() else 1.0
    return np.where(values > 0, np.clip(values, median / _MAX_RATIO, median * _MAX_RATIO), median)


def vertex_masses(mesh: Mesh, settings: Values) -> np.ndarray:
    """Return each point's mass in kg: by area or length for a material, else by vertex."""
    topology, total = settings["topology"], settings["mass"]
    shares = np.bincount(mesh.point_of_vertex).astype(float)
    if topology in ("cloth", "solid", "strands"):
        shares = mesh.sum_at_points(mesh.triangles, mesh.areas)
        if topology == "strands" or not shares.any():
            shares = mesh.sum_at_points(mesh.edges, mesh.lengths(mesh.edges))
        # Only from below: the large faces of an uneven mesh are truly heavy.
        shares = np.maximum(shares, _clamp_outliers(shares))
    if topology == "cloth" and settings["area_density"] and mesh.areas.any():
        total = settings["area_density"] * mesh.areas.sum()
    return shares * (total / shares.sum())


def edges(mesh: Mesh) -> Material:
    """Put an equal spring on every edge."""
    return Material(SpringSet(mesh.edges, np.ones(len(mesh.edges))))


def all_pairs(mesh: Mesh) -> Material:
    """Put an equal spring between every two points."""
    # In order of the difference of their indices, which needs the fewest colours.
    pairs = np.column_stack(np.triu_indices(len(mesh.points), 1)).astype(np.int32)
    pairs = pairs[np.argsort(pairs[:, 1] - pairs[:, 0], kind="stable")]
    return Material(SpringSet(pairs, np.ones(len(pairs))))


def sheet(mesh: Mesh) -> Material:
    """Put stretch springs on edges, shear springs across quads, and hinges between triangles."""
    sides, far = triangle_sides(mesh.triangles), np.roll(mesh.triangles, 1, axis=1).ravel()
    keys, areas = mesh.pair_keys(sides), np.repeat(mesh.areas, 3)
    one, other = mesh.shared_sides()
    corners = np.column_stack([sides.take(one, axis=0), far[one], far[other]])
    hinged = corners[:, 2] != corners[:, 3]

    real = mesh.pair_keys(mesh.edges)
    slot = np.minimum(np.searchsorted(real, keys), len(real) - 1)
    is_real = real[slot] == keys
    adjacent_area = np.bincount(slot[is_real], areas[is_real], len(real))
    stretch = SpringSet(mesh.edges, _clamp_outliers(adjacent_area / mesh.lengths(mesh.edges) ** 2))

    inner, both = hinged & ~is_real[one], areas[one] + areas[other]
    diagonals = np.vstack([corners[inner, :2], corners[inner, 2:]])
    weights = np.tile(both[inner], 2) / np.maximum(mesh.lengths(diagonals), 1e-12) ** 2
    order = np.argsort(np.minimum(*diagonals.T), kind="stable")
    hinges = _hinges(
        mesh, corners.compress(hinged, axis=0), np.column_stack([one[hinged], other[hinged]])
    )
    shear = SpringSet(diagonals[order], _clamp_outliers(weights)[order])
    return Material(stretch, shear, hinges=hinges)


def _hinges(mesh: Mesh, corners: np.ndarray, sides: np.ndarray) -> Hinges:
    """Measure hinges at rest, and leave out those of slivers."""
    (a, b, c, d), is_seam = mesh.rest_flaps(*sides.T)
    edge, flap = b - a, d - a
    one, other = cross_products(edge, c - a), cross_products(flap, edge)
    length, first, second = (norms(v) for v in (edge, one, other))
    proper = np.minimum(first, second) > 1e-3 * length**2  # A sliver has no direction to keep.
    if is_seam.any():
        # A seam through three layers or more, as at a pleat, cannot lie flat.
        keys = mesh.pair_keys(corners[:, :2])
        _, which, uses = np.unique(keys, return_inverse=True, return_counts=True)
        proper &= ~is_seam | (uses[which] == 1)
    along, over = (np.einsum("am,am->m", one, v)[proper] for v in (other, flap))
    length, first, second = length[proper], first[proper], second[proper]
    cosines, sines = along / (first * second), -over * length / (first * second)
    weights = _clamp_outliers(2 * length**2 / (first + second))
    heights = np.minimum(first, second) / length
    corners, sides = corners.compress(proper, axis=0), sides.compress(proper, axis=0)
    return Hinges(corners, sides, weights, cosines, sines, heights)
