"""Bending as a constant sparse matrix times the positions (Bergou et al. 2006).

A hinge has two *arms*: the perpendiculars from its edge to its far corners, each over its length at
rest. They are linear in the positions. While the cloth does not stretch, their sum has the length
2 sin(angle / 2), so the energy is quadratic. A hinge that is bent at rest adds a force that only
turns with it, and is found once a step.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....compute.float4 import gather_edges, scatter_add
from ....compute.jit import aligned, bare_kernel, routine
from ....compute.lane_math import fma
from ....compute.lane_memory import prefetch
from ....compute.lanes import WIDTH, dot, lane_numbers, load, maximum, splat, sqrt, store, where
from ....compute.padding import padded
from ....compute.single_rows import as_one_row
from ....compute.vectors import cross, fraction
from ..batches import uncoloured_batch
from ..mesh import Mesh, cross_products, norms
from ..model import Batch
from ..piecewise import PIECE, piecewise, side_by_side
from ..topology import Hinges
from .row_access import gather_four, spread_in_fours

if TYPE_CHECKING:
    from scipy import sparse

#: Damping, as the fraction of a substep by which the force looks ahead.
_LEAD = 0.18
#: The largest (ω h)². A substep is stable while that times 1 + 2 `_LEAD` is under 4.
_MAX_PHASE_SQUARED = 2.75
#: These find the largest ω² to about 1%.
_LANCZOS_STEPS = 40
#: No hinge vibrates faster than the median one by more than this factor in ω², as in `bending`.
_MAX_HINGE_RATIO = 4 / 3
#: The substep suits this fraction of the vertices. Hinges at the others are softened to suit it.
_RESOLVED = 0.75
#: In radians. A smaller angle at rest is rounding.
_FLAT = 1e-4
#: Entries are fetched this many columns before they are needed.
_PREFETCH = 32 * WIDTH

# Rows of the data of curved hinges.
_ALONG = 0  # 2 rows: how far along the edge each far corner stands, as a fraction.
_INVERSE_HEIGHT = 2  # 2 rows.
_FROM_SUM, _FROM_NORMAL = 4, 5  # The weights of the two parts of the arms' sum at rest.


class Bending(NamedTuple):
    """The matrix over the masses, and its work space. It leaves pinned points out."""

    starts: np.ndarray  # For each four rows, their first column in `entries`; then the end.
    #: Those off the diagonal: a neighbour and its weight. Sixteen hold four for each of four rows.
    entries: Batch
    curved: Batch  # The hinges that are bent at rest.
    inverse_masses: np.ndarray  # (rows, 1).
    rest_forces: (
        np.ndarray
    )  # (rows, 4): what those add, over the masses. It has no rows if there are none.
    last_forces: np.ndarray  # (rows, 4): what the matrix gave in the substep before.


class Stiffness(NamedTuple):
    """A mesh's bending at a rigidity of 1."""

    matrix: sparse.csr_array  # With rows for whole lanes.
    curved: Batch  # As in `Bending`.


def find_stiffness(
    mesh: Mesh, hinges: Hinges, masses: np.ndarray, scales: np.ndarray | None
) -> Stiffness:
    """`scales` are the painted factors at the points, which the hinges' weights include."""
    count = len(hinges.weights)
    stencils, curved, shapes = piecewise(partial(_measure, mesh, hinges), count)
    # The force at rest turns with the flaps, which leaves a hinge cos²(angle / 2) of its stiffness.
    weights = hinges.weights / np.maximum((1 + hinges.cosines) / 2, 0.5)
    weights = _softened(hinges.corners, stencils, weights, masses, scales)
    shapes = shapes[:, curved]
    shapes[_FROM_SUM:] *= weights[curved]
    matrix = _assemble(hinges.corners, stencils, weights, padded(len(masses)))
    return Stiffness(matrix, uncoloured_batch(hinges.corners[curved], list(shapes), [0] * 4))


def largest_spring(stiffness: Stiffness, masses: np.ndarray) -> float:
    """Return the largest rigidity times h² at which bending is stable."""
    scales = np.pad(masses**-0.5, (0, stiffness.matrix.shape[0] - len(masses)))
    return _MAX_PHASE_SQUARED / _largest_eigenvalue(stiffness.matrix, scales)


def build_bending(stiffness: Stiffness, inverse_masses: np.ndarray) -> Bending:
    (matrix, curved), rows = stiffness, stiffness.matrix.shape[0]
    inverse_masses = np.pad(inverse_masses, (0, rows - len(inverse_masses))).astype(np.float32)
    return Bending(
        *_pack(matrix, inverse_masses),
        curved,
        inverse_masses[:, None],
        aligned(rows if curved.indices.size else 0, 4),
        aligned(rows, 4),
    )


def _measure(mesh: Mesh, hinges: Hinges, some: slice) -> list[np.ndarray]:
    """Return the corners' factors in the arms' sum (4, m), which hinges are curved, and their data.

    Those data are for a weight of 1.
    """
    (a, edge, one, other), _ = mesh.rest_flaps(*hinges.sides[some].T)
    edge -= a
    length, along, inverse_heights = norms(edge), *np.empty((2, 2, edge.shape[1]))
    for i, arm in enumerate((one, other)):
        arm[:] -= a
        along[i] = np.einsum("am,am->m", arm, edge) / length**2
        arm[:] -= edge * along[i]
        inverse_heights[i] = 1 / norms(arm)
        arm[:] *= inverse_heights[i]
    at_b = -np.sum(along * inverse_heights, axis=0)
    stencils = np.array([-inverse_heights.sum(axis=0) - at_b, at_b, *inverse_heights])

    total, normal = one + other, cross_products(edge / length, one - other)
    parts = (1 - hinges.cosines[some]) / 2, np.einsum("am,am->m", total, normal) / 4
    return [stencils, norms(total) > _FLAT, np.vstack([along, inverse_heights, *parts])]


def _softened(
    corners: np.ndarray,
    stencils: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    scales: np.ndarray | None,
) -> np.ndarray:
    """Return the weights with the fastest hinges softened, so that no few set the substep."""
    # The stiffest painted part, however small, must be resolved.
    to_stiffest = np.ones(len(masses)) if scales is None else scales.max() / scales
    inverse_masses, count = 1 / masses, len(weights)

    def speeds(some: slice) -> list[np.ndarray]:
        own = weights[some] * np.sum(stencils[:, some] ** 2 * inverse_masses[corners[some].T], 0)
        return [own, own * to_stiffest[corners[some, 0]]]

    own, typical = piecewise(speeds, count)
    fastest = _MAX_HINGE_RATIO * np.median(typical, overwrite_input=True)

    def limited(some: slice) -> list[np.ndarray]:
        lower, sizes = weights[some] * np.minimum(fastest / own[some], 1), np.abs(stencils[:, some])
        return [lower, sizes * (lower * sizes.sum(axis=0))]

    # By the Cauchy-Schwarz inequality, no ω² is above the largest of these bounds.
    lower, shares = piecewise(limited, count)
    sums = (partial(np.bincount, corners[:, i], shares[i], len(masses)) for i in range(4))
    bounds = np.sum(side_by_side(count, *sums), axis=0) / masses
    bound = float(np.quantile((bounds * to_stiffest)[bounds > 0], _RESOLVED))
    largest = piecewise(lambda some: [bounds[corners[some].T].max(axis=0)], count)[0]
    return lower * np.minimum(bound / largest, 1)


def _assemble(
    corners: np.ndarray, stencils: np.ndarray, weights: np.ndarray, rows: int
) -> sparse.csr_array:
    """Return the stiffness matrix at a rigidity of 1."""
    from scipy import sparse

    values = np.multiply(stencils.T, np.sqrt(weights)[:, None], order="C").ravel()
    firsts = np.arange(0, corners.size + 1, 4, dtype=np.int32)
    root = sparse.csr_array((values, corners.ravel(), firsts), shape=(len(corners), rows))
    transposed = root.T.tocsr()

    def band(first: int) -> sparse.csr_array:
        product = transposed[first : first + PIECE] @ root
        product.sort_indices()
        return product

    bands = side_by_side(rows, *(partial(band, first) for first in range(0, rows, PIECE)))
    return sparse.vstack(bands, format="csr")


def _largest_eigenvalue(matrix: sparse.csr_array, scales: np.ndarray) -> float:
    """Return that of a matrix with scaled rows and columns, by the Lanczos method.

    It sums without BLAS, whose rounding depends on its threads.
    """
    vector, before = np.random.default_rng(0).standard_normal(len(scales)), np.zeros(len(scales))
    reduced = np.zeros((_LANCZOS_STEPS + 1, _LANCZOS_STEPS + 1))
    vector, norm = vector / np.sqrt(np.sum(vector**2)), 0.0
    for i in range(_LANCZOS_STEPS):
        following = scales * (matrix @ (scales * vector)) - norm * before
        reduced[i, i] = np.sum(following * vector)
        following -= reduced[i, i] * vector
        reduced[i + 1, i] = norm = np.sqrt(np.sum(following**2))
        before, vector = vector, following / max(norm, 1e-300)
    return float(np.linalg.eigvalsh(reduced[:-1, :-1])[-1])


def _pack(matrix: sparse.csr_array, inverse_masses: np.ndarray) -> tuple[np.ndarray, Batch]:
    """Return `Bending.starts` and `Bending.entries`."""
    rows = len(inverse_masses)
    row = np.repeat(np.arange(rows, dtype=np.int32), np.diff(matrix.indptr))
    used = row != matrix.indices
    row = row[used]
    counts = np.bincount(row, minlength=rows)
    depths = (counts.reshape(-1, 4).max(axis=1) + 3) // 4
    starts = WIDTH * np.append(0, np.cumsum(depths, dtype=np.int64))
    ranks = np.arange(len(row), dtype=np.int32) - (np.cumsum(counts) - counts).astype("i4")[row]
    columns = starts.astype("i4")[row >> 2] + WIDTH * (ranks >> 2) + 4 * (row & 3) + (ranks & 3)
    entries = Batch(np.zeros((1, starts[-1]), np.int32), aligned(1, starts[-1]))
    entries.indices[0, columns] = matrix.indices[used]
    entries.data[0, columns] = -matrix.data[used] * inverse_masses[row]
    return starts, entries


@routine
def bend(
    bending: Bending,
    first: int,
    last: int,
    positions: np.ndarray,
    displacements: np.ndarray,
    spring: float,
    has_change: bool,
) -> None:
    """Add a substep of bending to the rows from `first` to `last`.

    `spring` is the rigidity times h². At 0, it only fills `last_forces`. If those were filled from
    displacements in place of positions, it `has_change` there, as the forces are linear.
    """
    neighbours, data = bending.entries
    neighbours_as_floats = neighbours.view(np.float32)
    x, dx = as_one_row(positions), as_one_row(displacements)
    last_forces, rest_forces = as_one_row(bending.last_forces), as_one_row(bending.rest_forces)
    xyz_spring = where(fraction(lane_numbers() * 0.25) < 0.6, spring, 0.0)
    for four in range(first // 4, last // 4):
        i = four * WIDTH
        # From differences, so that rounding does not depend on where the cloth is.
        own, force, more = load(x, 0, i), splat(0.0), splat(0.0)
        for j in range(bending.starts[four], bending.starts[four + 1], WIDTH):
            prefetch(data, 0, j + _PREFETCH)
            prefetch(neighbours_as_floats, 0, j + _PREFETCH)
            weights = load(data, 0, j)
            a, b = gather_four(positions, neighbours, j), gather_four(positions, neighbours, j + 1)
            force = fma(a - own, spread_in_fours(weights, 0), force)
            more = fma(b - own, spread_in_fours(weights, 1), more)
            a = gather_four(positions, neighbours, j + 2)
            b = gather_four(positions, neighbours, j + 3)
            force = fma(a - own, spread_in_fours(weights, 2), force)
            more = fma(b - own, spread_in_fours(weights, 3), more)
        force += more
        before = load(last_forces, 0, i)
        store(last_forces, 0, i, force)
        if not spring:
            continue
        total = force + (before if has_change else force - before) * _LEAD
        if rest_forces.size:
            total += load(rest_forces, 0, i)
        store(dx, 0, i, fma(total, xyz_spring, load(dx, 0, i)))


def update_rest_forces(bending: Bending, positions: np.ndarray) -> None:
    """Turn the forces that hold hinges at their angles at rest to where the cloth is now."""
    if len(forces := bending.rest_forces):
        forces[:] = 0
        _add_rest_forces(bending.curved, positions, forces)
        forces *= bending.inverse_masses


@bare_kernel
def _add_rest_forces(curved: Batch, positions: np.ndarray, out: np.ndarray) -> None:
    (rows, data), now = curved, np.float32(0)
    for i in range(0, rows.shape[1], WIDTH):
        edge = gather_edges(positions, positions, now, rows, 1, i)
        along_c, along_d = load(data, _ALONG, i), load(data, _ALONG + 1, i)
        at_c, at_d = load(data, _INVERSE_HEIGHT, i), load(data, _INVERSE_HEIGHT + 1, i)
        one = (gather_edges(positions, positions, now, rows, 2, i) - edge * along_c) * at_c
        other = (gather_edges(positions, positions, now, rows, 3, i) - edge * along_d) * at_d
        across = load(data, _FROM_NORMAL, i) / sqrt(maximum(dot(edge, edge), 1e-14))
        force = (one + other) * load(data, _FROM_SUM, i) + cross(edge, one - other) * across
        at_b = -(along_c * at_c + along_d * at_d)
        scatter_add(out, rows, 0, i, force * -(at_b + at_c + at_d))
        scatter_add(out, rows, 1, i, force * at_b)
        scatter_add(out, rows, 2, i, force * at_c)
        scatter_add(out, rows, 3, i, force * at_d)
