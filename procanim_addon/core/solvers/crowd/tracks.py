"""Turns what a bake holds of one agent into the motion of a skeleton. No Numba here."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.job import Arrays
from ...characters import planar, quaternions
from ...characters.footing import planting, terrain
from ...characters.footing.levels import Heights
from ...characters.repertoire import Repertoire

COLUMNS = ("position", "shift", "heading", "pose", "size", "character")
#: Seconds over which a figure's hitches, as it changes its stride, are evened out.
_SMOOTHING = 0.04


@dataclass(frozen=True, eq=False)
class Track:
    """One agent's `COLUMNS`, with a row for each frame from the one at which it enters."""

    first_frame: int
    columns: Arrays

    @property
    def character(self) -> int:
        return int(self.columns["character"][0])

    @property
    def size(self) -> float:
        return float(self.columns["size"][0])


def performance(
    table: Repertoire, track: Track, heights: Heights, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the root in the world and the rotations of an agent, with its feet on the ground."""
    own, columns, rows = table.skeleton, track.columns, track.columns["pose"]
    skeleton = replace(own, heads=own.heads * track.size, tails=own.tails * track.size)
    root, planted = table.root[rows] * track.size, table.planted(rows)
    rotations = quaternions.continuous(table.rotations[rows].astype(float))
    if table.rate < fps:  # Each row was held for several frames.
        root = planar.gaussian_smooth(root, 0.6 * fps / table.rate)
        rotations = quaternions.unit(planar.gaussian_smooth(rotations, 0.6 * fps / table.rate))
    places = columns["position"][:, :2].astype(float) + columns["shift"]
    placements = np.column_stack([places, np.unwrap(columns["heading"])])
    placements = planar.gaussian_smooth(placements, _SMOOTHING * fps, trend=True)
    rotations[:, 0] = quaternions.product(quaternions.yaw(placements[:, 2]), rotations[:, 0])
    root = planar.rotate_z(root, placements[:, 2]) + placements * (1, 1, 0)
    root, rotations = planting.lock(skeleton, root, rotations, planted, fps)
    start = float(columns["position"][0, 2])
    if len(rows) < 2:
        return root + start * quaternions.UP, rotations
    root, rotations = terrain.follow(
        skeleton, root, rotations, planted, heights, fps, start, track.first_frame
    )
    return root, quaternions.continuous(rotations)
