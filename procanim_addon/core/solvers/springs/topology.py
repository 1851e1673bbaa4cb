"""Builds a mesh's springs and hinges, and their weights.

A weight is a spring's stiffness over the `stiffness` setting. For materials it comes from the area,
volume or length that the spring stands for, so that a finer mesh behaves the same.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...base.settings import Values
from .mesh import Mesh, cross_products, norms, slots_in, triangle_sides
from .piecewise import piecewise, side_by_side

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
    is_sound = values > 0
    median = float(np.median(values[is_sound], overwrite_input=True)) if is_sound.any() else 1.0
    clamped = np.clip(values, median / _MAX_RATIO, median * _MAX_RATIO)
    clamped[~is_sound] = median
    return clamped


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
    keys, real, count = mesh.side_keys, mesh.pair_keys(mesh.edges), len(mesh.edges)
    (one, other), ends, far, areas = side_by_side(
        count,
        mesh.shared_sides,
        lambda: triangle_sides(mesh.triangles),
        lambda: np.roll(mesh.triangles, 1, axis=1).ravel(),
        lambda: np.repeat(mesh.areas, 3),
    )
    slot, lengths = np.minimum(slots_in(real, keys), len(real) - 1), mesh.lengths(mesh.edges)
    is_real = real.take(slot) == keys

    def measure(some: slice) -> list[np.ndarray]:
        a, b = one[some], other[some]
        return [np.vstack([ends.take(a, axis=0).T, far[a], far[b]]), *_measure_hinges(mesh, a, b)]

    corners, *measures = piecewise(measure, len(one))
    hinged = corners[2] != corners[3]
    inner = hinged & ~is_real[one]
    diagonals = np.hstack(np.split(corners.compress(inner, axis=1), 2)).T
    diagonal_lengths = mesh.lengths(diagonals)

    def stretch() -> SpringSet:
        adjacent_area = np.bincount(slot, areas * is_real, len(real))
        return SpringSet(mesh.edges, _clamp_outliers(adjacent_area / lengths**2))

    def shear() -> SpringSet:
        both = areas[one[inner]] + areas[other[inner]]
        weights = np.tile(both, 2) / np.maximum(diagonal_lengths, 1e-12) ** 2
        order = np.argsort(np.minimum(*diagonals.T), kind="stable")
        return SpringSet(diagonals.take(order, axis=0), _clamp_outliers(weights)[order])

    hinges = _hinges(mesh, hinged, corners, np.array([one, other]), measures)
    along_edges, across_quads = side_by_side(count, stretch, shear)
    return Material(along_edges, across_quads, hinges=hinges)


def _measure_hinges(mesh: Mesh, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Return for some `shared_sides` which are no slivers, which are seams, and `Hinges`' data."""
    (a, b, c, d), is_seam = mesh.rest_flaps(one, other)
    edge, flap = b - a, d - a
    normal, flap_normal = cross_products(edge, c - a), cross_products(flap, edge)
    length, first, second = (norms(v) for v in (edge, normal, flap_normal))
    proper = np.minimum(first, second) > 1e-3 * length**2  # A sliver has no direction to keep.
    length, first, second = (np.where(proper, each, 1) for each in (length, first, second))
    along, over = (np.einsum("am,am->m", normal, v) for v in (flap_normal, flap))
    cosines, sines = along / (first * second), -over * length / (first * second)
    weights, heights = 2 * length**2 / (first + second), np.minimum(first, second) / length
    return [proper, is_seam, weights, cosines, sines, heights]


def _hinges(
    mesh: Mesh, hinged: np.ndarray, corners: np.ndarray, sides: np.ndarray, measures: list
) -> Hinges:
    """Return the sound ones of those that are `hinged`. Here each is a column."""
    proper, is_seam, weights, *others = measures
    used = hinged & proper
    if is_seam.any():
        # A seam through three layers or more, as at a pleat, cannot lie flat.
        keys = mesh.pair_keys(corners[:2, hinged].T)
        _, which, uses = np.unique(keys, return_inverse=True, return_counts=True)
        used[hinged] &= ~is_seam[hinged] | (uses[which] == 1)
    jobs: list[Callable[[], np.ndarray]] = [
        *(partial(np.compress, used, each.T, axis=0) for each in (corners, sides)),
        lambda: _clamp_outliers(weights[used]),
        *(partial(np.compress, used, each) for each in others),
    ]
    return Hinges(*side_by_side(len(used), *jobs))
