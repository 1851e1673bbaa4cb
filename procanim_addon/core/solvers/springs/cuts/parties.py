"""Sorts the tracks that jump into *parties*, each of which jumps as one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from .detection import Cut, radii, rms, transformed

#: A jump on the spot is one of pose alone, if a rigid motion leaves more than this fraction of it.
_MAX_RESIDUAL = 0.4
#: How much the unpinned points of a mesh count, and staying upright. They only break ties: a line
#: of pins does not say how far it turned about itself.
_MESH_WEIGHT, _UPRIGHT_WEIGHT = 1e-4, 1e-7


class Party(NamedTuple):
    tracks: np.ndarray  # (t,) bool.
    matrix: np.ndarray  # (4, 4): the rigid part of its jump, in the world.


def find_parties(cut: Cut, is_pins: np.ndarray, is_collider: np.ndarray) -> list[Party]:
    """Return a cut's parties. The arguments (t,) mark the tracks of real pins and of colliders."""
    jumpers, expected = np.flatnonzero(cut.jumps), cut.start + cut.strides
    together = overlap(cut.start[jumpers], cut.start[jumpers])
    together &= overlap(cut.end[jumpers], cut.end[jumpers])
    count, labels = connected_components(together, directed=False)
    misses, taken, parties = rms(cut.end - expected), cut.jumps.copy(), []
    for label in range(count):
        tracks = np.isin(np.arange(len(taken)), jumpers[labels == label])
        leads = tracks & (is_pins | is_collider)
        weights = np.where(leads[tracks], 1, _MESH_WEIGHT)
        matrix = _rigid_fit(expected[tracks], cut.end[tracks], weights)
        residuals = rms(cut.end - transformed(matrix, expected))
        stays = overlap(cut.start[leads], cut.end[leads]).any()
        is_pose = residuals[leads].sum() > _MAX_RESIDUAL * misses[leads].sum()
        if stays and is_pose and not (tracks & is_pins).any():
            matrix = np.eye(4)
        else:
            # A track whose own jump was too small to notice, such as pins near the axis of a turn.
            tracks |= ~taken & (residuals < 0.25 * misses)
        taken |= tracks
        parties.append(Party(tracks, matrix))
    return parties


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return (m, n) bool: which of m sets of points (m, k, 3) come near which of n others."""

    def box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins = 0.25 * radii(points)[:, None]
        return points.min(axis=1) - margins, points.max(axis=1) + margins

    (low, high), (other_low, other_high) = box(one), box(other)
    return ((low[:, None] <= other_high) & (other_low <= high[:, None])).all(axis=2)


def _rigid_fit(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rigid motion that best takes tracks (t, k, 3) to others, by Kabsch's method."""
    old, new = (np.average(each.mean(axis=1), 0, weights) for each in (before, after))
    covariance = np.einsum("t,tka,tkb->ab", weights, after - new, before - old)
    covariance += np.diag([1e-3, 1e-3, 1]) * (_UPRIGHT_WEIGHT * np.abs(covariance).max() + 1e-30)
    matrix = np.eye(4)
    matrix[:3, :3] = nearest_rotation(covariance)
    matrix[:3, 3] = new - matrix[:3, :3] @ old
    return matrix


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    u, _, v = np.linalg.svd(linear)
    return u * (1, 1, np.sign(np.linalg.det(u @ v))) @ v
