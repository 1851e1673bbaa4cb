"""Simulates a stiff strand by only some of its points, which carry the rest.

Bending's fastest vibration grows with the square of the number of points, so no affordable step
could hold up a finely drawn hair. A strand that stiff bends too gently to need them all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...compute.jit import kernel
from .mesh import Mesh
from .strands import EARTH, roots

#: The rate of bending, in 1/s, that the steps can follow; and the fewest rods for a strand.
_FASTEST, _FEWEST = 3000, 12


@dataclass(frozen=True)
class Carried:
    """The artist's vertices that are not simulated."""

    vertices: np.ndarray
    rods: np.ndarray  # The edge of the guides that carries each.
    shares: np.ndarray  # How far along it, as (n, 1).
    offsets: np.ndarray  # From there, at rest.

    def place(self, table: np.ndarray, guides: Mesh, turns: np.ndarray, out: np.ndarray) -> None:
        """Fill their rows of `out` from the guides' positions and velocities in `table`."""
        a, b = table[guides.edges[self.rods].T]
        rows, turn = a + (b - a) * self.shares, turns[self.rods]
        twice = 2 * np.cross(turn[:, :3], self.offsets)
        rows[:, :3] += self.offsets + twice * turn[:, 3:] + np.cross(turn[:, :3], twice)
        out[self.vertices] = rows


def guides_of(mesh: Mesh, hold: float, pinned: np.ndarray) -> tuple[Mesh, Carried | None]:
    lengths = mesh.lengths(mesh.edges)
    whole = np.bincount(mesh.parts[mesh.edges[:, 0]], lengths, mesh.parts.max() + 1)[mesh.parts]
    slowest = np.sqrt(8 * EARTH * hold**3 / np.maximum(whole, 1e-30))
    shortest = whole / np.maximum(np.sqrt(_FASTEST / np.maximum(slowest, 1e-30)), _FEWEST)
    kept = pinned | (mesh.summed(mesh.edges, np.ones(len(lengths))) != 2)
    kept[roots(mesh)] = True
    ends, shares = np.zeros((len(kept), 2), np.int32), np.zeros(len(kept))
    _thin(mesh.edges, lengths, shortest, kept, ends, shares)
    if kept.all():
        return mesh, None

    number, loose = (np.cumsum(kept) - 1).astype(np.int32), ~kept[mesh.merged]
    nearest = np.where(kept, np.arange(len(kept)), ends[np.arange(len(kept)), 1 * (shares > 0.5)])
    pairs = number[np.vstack([mesh.edges[kept[mesh.edges].all(axis=1)], ends[~kept]])]
    rough = Mesh(
        mesh.points[kept], pairs, mesh.triangles[:0], number[nearest][mesh.merged], mesh.first[kept]
    )
    keys = np.unique(rough.keys(pairs))
    guides = Mesh(rough.points, rough.pairs(keys), rough.triangles, rough.merged, rough.first)

    points = mesh.merged[loose]
    own = number[ends[points]]
    share = np.where(own[:, 0] < own[:, 1], shares[points], 1 - shares[points])[:, None]
    rods = np.searchsorted(keys, rough.keys(own))
    a, b = guides.points[guides.edges[rods].T]
    return guides, Carried(
        np.flatnonzero(loose), rods, share, mesh.points[points] - a - (b - a) * share
    )


@kernel
def _thin(
    edges: np.ndarray,
    lengths: np.ndarray,
    shortest: np.ndarray,
    kept: np.ndarray,
    ends: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Along each run from one kept point to another, keep evenly spaced ones.

    For each of the rest, give the kept `ends` that it lies between and its share of the way.
    """
    beside, seen = np.zeros(len(kept), np.int64), np.zeros(len(edges), np.bool_)
    for edge in range(len(edges)):  # A point in a run has two edges, so one names the other.
        beside[edges[edge, 0]] ^= edge
        beside[edges[edge, 1]] ^= edge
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
            edge ^= beside[run[count]]
        pieces = min(max(int(along[count] / shortest[run[0]] + 0.5), 3), count)
        for piece in range(pieces):
            a, b = piece * count // pieces, (piece + 1) * count // pieces
            kept[run[a]] = True
            for i in range(a + 1, b):
                ends[run[i], 0], ends[run[i], 1] = run[a], run[b]
                shares[run[i]] = (along[i] - along[a]) / (along[b] - along[a])
