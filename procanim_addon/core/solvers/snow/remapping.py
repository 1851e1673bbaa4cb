"""Remaps the settled snow onto colliders that have moved, and out of their way."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.job import Chunk
from ...compute.jit import kernel
from ...physics import track
from ...physics.colliders import frame_meshes
from ...physics.colliders.settings import MATRICES, vertices
from .avalanche import place_nearby
from .ground import Ground
from .heightfield import Heightfield, base_at, column_cells


class ColliderMotion(NamedTuple):
    """How the colliders move in one frame."""

    matrices: np.ndarray  # (n, 4, 4), from where each was to where it is.
    deforming: np.ndarray  # (n,) bool.


def collider_motion(inputs: Chunk, frame: int, count: int) -> ColliderMotion | None:
    """Return the motion of the `count` colliders from `frame` to the next, or None for none."""

    def changes(name: str) -> bool:
        samples = track.samples_of(inputs, name, frame) if name in inputs.arrays else None
        return samples is not None and bool((samples != samples[0]).any())

    deforming = [
        changes(vertices(i)) or frame_meshes.changes(inputs, i, frame) for i in range(count)
    ]
    if not count or not (any(deforming) or changes(MATRICES)):
        return None
    before, *_, after = track.samples_of(inputs, MATRICES, frame)
    matrices = np.tile(np.eye(4), (len(before), 1, 1))
    matrices[:, :3, :3] = after[:, :3, :3] @ np.linalg.pinv(before[:, :3, :3])
    matrices[:, :3, 3:] = after[:, :3, 3:] - matrices[:, :3, :3] @ before[:, :3, 3:]
    return ColliderMotion(matrices, np.array(deforming))


def remap(ground: Ground, motion: ColliderMotion) -> float:
    """Rebuild the ground and move the snow to its new cells. Return the total depth lost."""
    snowy = np.flatnonzero(ground.depth)
    positions, owners = ground.centres[:, snowy], ground.cells["owner"][snowy]
    amounts = ground.depth[snowy]
    for owner, matrix in enumerate(motion.matrices):
        own = owners == owner
        positions[:, own] = matrix[:3, :3] @ positions[:, own] + matrix[:3, 3:]
    ground.rebuild()
    positions = np.ascontiguousarray(positions)
    # A mesh that deforms may have risen or sunk by any amount.
    tolerance = np.where(np.append(motion.deforming, False), np.inf, ground.spacing)[owners]
    return _scatter(ground.heightfield, positions, owners, amounts, tolerance)


@kernel
def _scatter(
    field: Heightfield,
    positions: np.ndarray,
    owners: np.ndarray,
    amounts: np.ndarray,
    tolerance: np.ndarray,
) -> float:
    """Scatter each old cell's snow bilinearly to its collider's new cells, or else drop it.

    `tolerance` is how far in height a new cell may be from where the snow is expected.
    """
    cells, spans, depth, spacing = field.cells, field.spans, field.depth, field.spacing
    gone, targets, weights = 0.0, np.empty(4, np.int64), np.empty(4)
    dropped = np.zeros(len(amounts), np.bool_)
    for sample in range(len(amounts)):
        x, y, z = positions[0, sample], positions[1, sample], positions[2, sample]
        u, v = x / spacing - 0.5, y / spacing - 0.5
        if not (-0.5 < u < spans.shape[0] - 0.5 and -0.5 < v < spans.shape[1] - 0.5):
            gone += amounts[sample]
            continue
        for corner in range(4):
            i, j = int(np.floor(u)) + corner % 2, int(np.floor(v)) + corner // 2
            weight, gap, weights[corner] = (1 - abs(u - i)) * (1 - abs(v - j)), tolerance[sample], 0
            for n in column_cells(field, i, j) if weight > 1e-6 else range(0):
                off = abs(base_at(cells[n], spacing, x, y) - z)
                if cells[n].owner == owners[sample] and off < gap:
                    targets[corner], weights[corner], gap = n, weight, off
        total = weights.sum()
        dropped[sample] = total == 0
        for corner in range(4):
            if weights[corner]:
                depth[targets[corner]] += amounts[sample] * weights[corner] / total
    for sample in np.flatnonzero(dropped):
        i, j = int(positions[0, sample] / spacing), int(positions[1, sample] / spacing)
        gone += place_nearby(field, i, j, max(positions[2, sample], 0), amounts[sample])
    return gone
