"""A clip as the positions of its main joints, in terms that any two figures share.

Only the heads of bones are used, so the rest pose plays no part. Lengths are those of a grown
person, and the axes are the pelvis's own: forward, left and up.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from .. import quaternions
from ..clips import Clip
from ..skeleton import ARM, LEG, SIDES, Pose, Skeleton

#: An arm that hangs, for a skeleton that has none: the left shoulder, elbow and wrist.
_HANGING = np.array([[0.0, 0.18, 0.5], [0.0, 0.2, 0.22], [0.0, 0.2, 0.0]])
_OTHER_SIDE = np.array([1, -1, 1])


@dataclass(frozen=True)
class Body:
    """Joint positions from between the hips. An axis of two is the left and the right."""

    fps: float
    legs: np.ndarray  # (f, 2, 3, 3): hip, knee and ankle.
    arms: np.ndarray  # (f, 2, 3, 3): shoulder, elbow and wrist.
    head: np.ndarray  # (f, 3).
    gaze: np.ndarray  # (f, 3): the way that the face points.
    height: np.ndarray  # (f,): of the hips over the floor.
    lift: np.ndarray  # (f, 2): of each ankle over its lowest.
    velocity: np.ndarray  # (f, 3).
    turning: np.ndarray  # (f,): rad/s to the left.

    @staticmethod
    def of(skeleton: Skeleton, clip: Clip, fps: float) -> Body:
        return Body._posed(skeleton.pose(clip.root, clip.rotations), fps)

    @staticmethod
    def of_each(skeleton: Skeleton, clips: list[Clip], fps: float) -> list[Body]:
        """Convert clips together, which for many short ones is several times as fast."""
        pose = skeleton.pose(
            np.concatenate([clip.root for clip in clips]),
            np.concatenate([clip.rotations for clip in clips]),
        )
        cuts = np.cumsum([len(clip) for clip in clips])[:-1]
        parts = zip(np.split(pose.heads, cuts), np.split(pose.orientations, cuts), strict=True)
        return [Body._posed(Pose(skeleton, *part), fps) for part in parts]

    @staticmethod
    def _posed(pose: Pose, fps: float) -> Body:
        skeleton, roles, count = pose.skeleton, pose.skeleton.roles, len(pose.heads)
        legs = pose.heads[:, [[roles[f"{side}_{part}"] for part in LEG[:3]] for side in SIDES]]
        centre, across = legs[:, :, 0].mean(axis=1), legs[:, 0, 0] - legs[:, 1, 0]
        facing = np.unwrap(np.arctan2(-across[:, 0], across[:, 1]))
        cos, sin, zero = np.cos(facing), np.sin(facing), np.zeros(count)
        axes = np.array([[cos, -sin, zero], [sin, cos, zero], [zero, zero, zero + 1]])
        axes = axes.transpose(2, 0, 1)

        def on_body_axes(vectors: np.ndarray) -> np.ndarray:
            return (vectors.reshape(count, -1, 3) @ axes).reshape(vectors.shape)

        def own(points: np.ndarray) -> np.ndarray:
            middle = centre.reshape(count, *[1] * (points.ndim - 2), 3)
            return on_body_axes(points - middle) / size

        size = skeleton.size
        arms = np.tile([_HANGING, _HANGING * _OTHER_SIDE], (count, 1, 1, 1))
        for index, side in enumerate(SIDES):
            if has_arm(skeleton, side):
                shoulder, elbow, hand = (roles.get(f"{side}_{part}", 0) for part in ARM)
                wrist = pose.heads[:, hand] if hand else pose.tail(elbow)
                joints = [pose.heads[:, shoulder], pose.heads[:, elbow], wrist]
                arms[:, index] = own(np.stack(joints, axis=1))
        head = own(pose.head("head")) if "head" in roles else 1.3 * arms[:, :, 0].mean(axis=1)
        gaze = quaternions.rotate(pose.orientations[:, roles.get("head", 0)], skeleton.forward)
        ankles = legs[:, :, 2, 2]
        floor = np.quantile(ankles.min(axis=1), 0.1)
        return Body(
            fps,
            own(legs),
            arms,
            head,
            on_body_axes(gaze),
            (centre[:, 2] - floor) / size,
            (ankles - floor) / size,
            on_body_axes(rate(centre, fps)) / size,
            rate(facing, fps),
        )

    def __len__(self) -> int:
        return len(self.head)

    def rows(self, rows: range) -> Body:
        return Body(self.fps, *(getattr(self, field.name)[rows] for field in fields(self)[1:]))

    @property
    def reach(self) -> np.ndarray:
        """The vector from each shoulder to its wrist, as (f, 2, 3): forward, outward and up."""
        return (self.arms[:, :, 2] - self.arms[:, :, 0]) * [np.ones(3), _OTHER_SIDE]


def has_arm(skeleton: Skeleton, side: str) -> bool:
    return f"{side}_shoulder" in skeleton.roles and f"{side}_elbow" in skeleton.roles


def _window(count: int, width: float) -> tuple[np.ndarray, float]:
    """Return where each row's window starts, and its width. It slides to stay in the clip."""
    width = min(width, count - 1)
    return np.clip(np.arange(count) - width / 2, 0, count - 1 - width), width


def _change(values: np.ndarray, rows: float) -> np.ndarray:
    """Return the mean change a row over a window, which need not be a whole number of rows."""
    starts, width = _window(len(values), rows)

    def at(times: np.ndarray) -> np.ndarray:
        below = np.minimum(times.astype(int), len(values) - 2)
        return values[below] + ((values[below + 1] - values[below]).T * (times - below)).T

    return (at(starts + width) - at(starts)) / width


def rate(values: np.ndarray, fps: float) -> np.ndarray:
    """Return the time derivative along the first axis, over the same time at any frame rate."""
    return _change(values, fps / 12) * fps if len(values) > 1 else np.zeros_like(values)


def mean(values: np.ndarray, seconds: float, fps: float) -> np.ndarray:
    """Return the mean over a window round each row."""
    if len(values) < 2:
        return values
    return _change(np.cumsum(values, axis=0) - values / 2, seconds * fps)


def rms(values: np.ndarray, seconds: float, fps: float) -> np.ndarray:
    return np.sqrt(np.maximum(mean(values**2, seconds, fps), 0))


def swing(values: np.ndarray, seconds: float, fps: float) -> np.ndarray:
    """Return the standard deviation over a window round each row."""
    variance = mean(values**2, seconds, fps) - mean(values, seconds, fps) ** 2
    return np.sqrt(np.maximum(variance, 0))
