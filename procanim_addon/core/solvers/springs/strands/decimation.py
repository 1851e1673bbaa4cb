"""Decimates stiff strands, so that only some of their points are simulated and carry the rest.

Bending's fastest vibration grows with the square of the number of points, so no affordable
substep could hold up a finely drawn hair. A strand that stiff bends too gently to need
them all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....compute.jit import kernel
from ..mesh import Mesh
from ..settings import EARTH_GRAVITY
from .rods import find_roots

#: The fastest bending that the substeps can follow, in rad/s.
_MAX_FREQUENCY = 3000
#: No strand is decimated to fewer rods than this.
_MIN_RODS = 12


@dataclass(frozen=True)
class EmbeddedVertices:
    """The artist's vertices that are not simulated, each fixed to a rod."""

    vertices: np.ndarray
    rods: np.ndarray  # The edge of the coarse mesh that carries each.
    fractions: np.ndarray  # How far along it, as (n, 1).
    offsets: np.ndarray  # From there, at rest.

    def interpolate(
        self, coarse: Mesh, points: np.ndarray, orientations: np.ndarray, out: np.ndarray
    ) -> None:
        """Fill their rows of `out` from the coarse mesh's positions and velocities, (n, 6)."""
        a, b = points[coarse.edges[self.rods].T]
        rows, rotation = a + (b - a) * self.fractions, orientations[self.rods]
        twice = 2 * np.cross(rotation[:, :3], self.offsets)
        rows[:, :3] += self.offsets + twice * rotation[:, 3:] + np.cross(rotation[:, :3], twice)
        out[self.vertices] = rows


def decimate(mesh: Mesh, hold: float, pinned: np.ndarray) -> tuple[Mesh, EmbeddedVertices | None]:
    """Return the mesh to simulate, and the vertices that it leaves out, if any.

    Ends, branches, roots and `pinned` points are always kept.
    """
    lengths = mesh.lengths(mesh.edges)
    strand_length = np.bincount(mesh.parts[mesh.edges[:, 0]], lengths, mesh.parts.max() + 1)[
        mesh.parts
    ]
    first_mode = np.sqrt(8 * EARTH_GRAVITY * hold**3 / np.maximum(strand_length, 1e-30))
    min_rod_length = strand_length / np.maximum(
        np.sqrt(_MAX_FREQUENCY / np.maximum(first_mode, 1e-30)), _MIN_RODS
    )
    kept = pinned | (mesh.sum_at_points(mesh.edges, np.ones(len(lengths))) != 2)
    kept[find_roots(mesh)] = True
    ends, fractions = np.zeros((len(kept), 2), np.int32), np.zeros(len(kept))
    _keep_evenly_spaced(mesh.edges, lengths, min_rod_length, kept, ends, fractions)
    if kept.all():
        return mesh, None

    new_index, dropped = (np.cumsum(kept) - 1).astype(np.int32), ~kept[mesh.point_of_vertex]
    nearest = np.where(
        kept, np.arange(len(kept)), ends[np.arange(len(kept)), 1 * (fractions > 0.5)]
    )
    pairs = new_index[np.vstack([mesh.edges[kept[mesh.edges].all(axis=1)], ends[~kept]])]
    draft = Mesh(
        mesh.points[kept],
        pairs,
        mesh.triangles[:0],
        new_index[nearest][mesh.point_of_vertex],
        mesh.vertex_of_point[kept],
    )
    keys = np.unique(draft.pair_keys(pairs))
    coarse = Mesh(
        draft.points,
        draft.key_pairs(keys),
        draft.triangles,
        draft.point_of_vertex,
        draft.vertex_of_point,
    )

    points = mesh.point_of_vertex[dropped]
    own = new_index[ends[points]]
    fraction = np.where(own[:, 0] < own[:, 1], fractions[points], 1 - fractions[points])[:, None]
    rods = np.searchsorted(keys, draft.pair_keys(own))
    a, b = coarse.points[coarse.edges[rods].T]
    return coarse, EmbeddedVertices(
        np.flatnonzero(dropped), rods, fraction, mesh.points[points] - a - (b - a) * fraction
    )


@kernel
def _keep_evenly_spaced(
    edges: np.ndarray,
    lengths: np.ndarray,
    min_rod_length: np.ndarray,
    kept: np.ndarray,
    ends: np.ndarray,
    fractions: np.ndarray,
) -> None:
    """Mark evenly spaced points as `kept`, along each run from one kept point to another.

    For each of the rest, give the kept `ends` that it lies between and its fraction of the way.
    """
    edge_xor, seen = np.zeros(len(kept), np.int64), np.zeros(len(edges), np.bool_)
    for edge in range(len(edges)):  # A point in a run has two edges, so one names the other.
        edge_xor[edges[edge, 0]] ^= edge
        edge_xor[edges[edge, 1]] ^= edge
    fixed, run, along = kept.copy(), np.empty(len(kept) + 1, np.int32), np.zeros(len(kept) + 1)
    for first in range(len(edges)):
        if seen[first] or not (fixed[edges[first, 0]] or fixed[edges[first, 1]]):
            continue
        run[0] = edges[first, 0] if fixed[edges[first, 0]] else edges[first, 1]
        edge, count = first, 0
        while not count or not fixed[run[count]]:
            seen[edge], count = True, count + 1
            run[count] = edges[edge, 0] + edges[edge, 1] - run[count - 1]
            along[count] = along[count - 1] + lengths[edge]
            edge ^= edge_xor[run[count]]
        pieces = min(max(int(along[count] / min_rod_length[run[0]] + 0.5), 3), count)
        for piece in range(pieces):
            a, b = piece * count // pieces, (piece + 1) * count // pieces
            kept[run[a]] = True
            for i in range(a + 1, b):
                ends[run[i], 0], ends[run[i], 1] = run[a], run[b]
                fractions[run[i]] = (along[i] - along[a]) / (along[b] - along[a])
