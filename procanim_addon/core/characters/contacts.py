"""Detects foot contacts: a foot is planted while it is low and nearly still."""

from __future__ import annotations

import numpy as np

from . import quaternions
from .clips import Clip
from .planar import gaussian_smooth, true_runs
from .skeleton import Pose, Skeleton

_CLEARANCE = 0.08  # m.
_BALL_HEIGHT = 0.03  # m, for a skeleton whose rest pose does not stand on the floor.
_STILL = 0.3  # m/s.
#: A runner's foot rolls through in a few frames and is never quite still.
_SPEED_FRACTION = 0.2


def planted(skeleton: Skeleton, clip: Clip, fps: float) -> np.ndarray:
    """Return (f, legs) bool: whether each foot is planted."""
    return of_soles(skeleton.pose(clip.root, clip.rotations).soles(), clip.root, skeleton.size, fps)


def sole_heights(skeleton: Skeleton) -> np.ndarray:
    """Return the heights of a flat foot's ankle and ball, in metres."""
    still = np.tile(quaternions.IDENTITY, (1, len(skeleton.names), 1))
    heights = Pose(skeleton, skeleton.heads[None], still).soles()[0, :, :, 2].mean(axis=0)
    stands = -0.01 < heights[1] / skeleton.size < 0.15
    return heights if stands else heights - heights[1] + _BALL_HEIGHT * skeleton.size


def _clearance(soles: np.ndarray) -> np.ndarray:
    """Return (f, legs): how far each foot is above the lowest that the clip's feet usually get."""
    heights = soles[..., 2]
    return (heights - np.quantile(heights.min(axis=1), 0.2, axis=0)).min(axis=-1)


def of_soles(soles: np.ndarray, root: np.ndarray, size: float, fps: float) -> np.ndarray:
    """Return the same as `planted`, given `Pose.soles` and the root's positions."""
    if len(soles) < 2:
        return np.ones(soles.shape[:2], bool)
    speed = np.linalg.norm(np.gradient(soles[..., :2], axis=0), axis=-1).min(axis=-1) * fps
    pace = gaussian_smooth(
        np.linalg.norm(np.gradient(root[:, :2], axis=0), axis=-1) * fps, 0.2 * fps
    )
    limit = _STILL * size + _SPEED_FRACTION * pace[:, None]
    down = (speed < limit) & (_clearance(soles) < _CLEARANCE * size)
    for foot in down.T:  # No step is as short as a flicker of noise.
        for start, stop in true_runs(~foot):
            if start and stop < len(foot) and stop - start < 0.08 * fps:
                foot[start:stop] = True
    return down
