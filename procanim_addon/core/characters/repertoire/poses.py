"""Runs of poses, which are blended and resampled on their way into the table."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import planar, quaternions
from ..clips import Clip
from ..skeleton import Pose, Skeleton


@dataclass(frozen=True, eq=False)
class Poses:
    """Successive rows that stand at the origin and face +X."""

    clip: str
    root: np.ndarray  # (n, 3).
    rotations: np.ndarray  # (n, j, 4).
    frames: np.ndarray  # (n,): of the clip's action.
    planted: np.ndarray  # (n, legs) bool.
    step: float = 0.0  # Metres ahead from row to row.
    sidestep: float = 0.0
    turn: float = 0.0  # Radians to the left from row to row.

    def __len__(self) -> int:
        return len(self.root)

    def pose(self, skeleton: Skeleton) -> Pose:
        return skeleton.pose(self.root, self.rotations)

    def rows(self, rows: np.ndarray | slice | list[int]) -> Poses:
        names = ("root", "rotations", "frames", "planted")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def at(self, rows: np.ndarray) -> Poses:
        """Interpolate at rows that need not be whole. After the last comes the first."""
        before = np.floor(rows).astype(int)
        return self.rows(before % len(self)).mixed(
            self.rows((before + 1) % len(self)), rows - before
        )

    def mixed(self, other: Poses, weights: np.ndarray | float) -> Poses:
        """Blend toward as many other rows, or toward one."""
        weights = np.broadcast_to(weights, len(self))[:, None]
        return replace(
            self,
            root=self.root + (other.root - self.root) * weights,
            rotations=quaternions.slerp(self.rotations, other.rotations, weights),
            planted=np.where(weights < 0.5, self.planted, other.planted),
        )


def facing_x(skeleton: Skeleton, clip: Clip) -> Poses:
    """Return a clip on the spot as poses, with the middle of its legs over the origin."""
    angle = -np.arctan2(skeleton.forward[1], skeleton.forward[0])
    middle = skeleton.heads[[leg.hip for leg in skeleton.legs]].mean(axis=0) * (1, 1, 0)
    rotations = clip.rotations.copy()
    rotations[:, 0] = quaternions.product(quaternions.yaw(angle), rotations[:, 0])
    planted = np.ones((len(clip), len(skeleton.legs)), bool)
    root = planar.rotate_z(clip.root - middle, angle)
    return Poses(clip.name, root, rotations, clip.frames, planted)


def apart(skeleton: Skeleton, poses: Poses, other: Poses) -> np.ndarray:
    """Return (n,) how far the farthest joint of each row is from its place in `other`."""
    offsets = poses.pose(skeleton).heads - other.pose(skeleton).heads
    return np.linalg.norm(offsets, axis=-1).max(axis=1)


def best_loop(points: np.ndarray, lengths: range, costs: np.ndarray) -> tuple[int, int, float]:
    """Return the two rows of (n, k, 3) points that are most alike, and how far apart they are.

    `costs` are in metres, one for each length. A pause would loop best of all, so movement counts
    in a loop's favour.
    """
    velocities = np.gradient(points, axis=0)
    states = np.concatenate([points, 2 * velocities], axis=-1)
    moved = np.cumsum(np.linalg.norm(velocities, axis=-1).max(axis=1))
    best = np.inf, 0, len(points) - 1, np.inf
    for length, cost in zip(lengths, costs, strict=True):
        if length < len(points):
            gaps = np.linalg.norm(states[length:] - states[:-length], axis=-1).max(axis=1)
            totals = gaps + cost - (moved[length:] - moved[:-length]) / length
            start = int(totals.argmin())
            best = min(best, (totals[start], start, start + length, float(gaps[start])))
    return best[1:]


def closed(poses: Poses, first: int, last: int) -> Poses:
    """Return the rows from `first` to before `last`, eased so that `first` can follow them."""
    loop, weights = poses.rows(slice(first, last)), np.arange(last - first) / (last - first)
    seam = quaternions.product(quaternions.inverse(poses.rotations[last]), poses.rotations[first])
    spread = quaternions.slerp(quaternions.IDENTITY, seam, weights[:, None])
    return replace(
        loop,
        root=loop.root + np.outer(weights, poses.root[first] - poses.root[last]),
        rotations=quaternions.product(loop.rotations, spread),
    )
