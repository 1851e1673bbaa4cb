"""Finds the floor under a skeleton's feet. A rest pose need not stand on it, or stand level."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.characters import contacts, preparation, quaternions
from ...core.characters.clips import Clip
from ...core.characters.quaternions import UP
from ...core.characters.skeleton import SIDES, Skeleton


@dataclass(frozen=True)
class Sole:
    """How a foot lies when it is flat on the floor, as directions in the rest pose."""

    up: np.ndarray
    toe_up: np.ndarray
    ankle: float  # Its height.

    def on_toe(self, points: np.ndarray, joint: np.ndarray) -> np.ndarray:
        """Rotate points that are level for the foot so that they are level for the toe."""
        return joint + quaternions.rotate(quaternions.between(self.up, self.toe_up), points - joint)


def measured(skeleton: Skeleton, clips: list[Clip], fps: float) -> list[Sole]:
    """Return the left and right sole, from how the clips stand or else from the rest pose."""
    rest = np.tile(quaternions.IDENTITY, (3, len(skeleton.names), 1))
    still = Clip("", np.tile(skeleton.heads[0], (3, 1)), rest, np.arange(3))
    soles = []
    for column, side in enumerate(SIDES):
        foot = skeleton.roles[f"{side}_foot"]
        bones = [foot, skeleton.roles.get(f"{side}_toe", foot)]
        for source in ([*clips], [still]):
            rows = [_standing(skeleton, clip, fps, column, bones) for clip in source]
            if sum(map(len, rows)):
                break
        standing = np.vstack(rows)
        # An ankle is lowest while its foot rocks on neither heel nor ball.
        flat = np.median(standing[standing[:, 0] <= np.median(standing[:, 0])], axis=0)
        up, toe_up = quaternions.unit(flat[1:].reshape(2, 3))
        soles.append(Sole(up, toe_up, float(flat[0])))
    return soles


def _standing(
    skeleton: Skeleton, clip: Clip, fps: float, column: int, bones: list[int]
) -> np.ndarray:
    """Return a row for each frame that a foot is planted: ankle height, foot up, toe up."""
    clip = preparation.grounded(skeleton, clip, fps)
    down = clip.rows(contacts.planted(skeleton, clip, fps)[:, column])
    pose = skeleton.pose(down.root, down.rotations)
    ups = quaternions.rotate(quaternions.inverse(pose.orientations[:, bones]), UP)
    return np.column_stack([pose.heads[:, bones[0], 2], ups.reshape(-1, 6)])
