"""Two-bone inverse kinematics, for a leg or an arm."""

from __future__ import annotations

import numpy as np

from . import quaternions
from .skeleton import Pose, Skeleton

_MAX_EXTENSION = 0.9995


def span(pose: Pose, bones: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return how far a limb reaches at each frame, and how far it would if straight."""
    top, middle, end = np.moveaxis(pose.heads[:, bones], 1, 0)
    now, upper, lower = np.linalg.norm([end - top, middle - top, end - middle], axis=-1)
    return now, upper + lower


def as_played(skeleton: Skeleton, heads: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """Return the rotations for a pose that was read from a rig, as a `Pose` has it.

    A rig may slide or stretch its bones, which rotations alone would lose. Its legs bend to make up
    for that, so that the feet are where the rig has them.
    """
    rotations = skeleton.local(orientations)
    pose = skeleton.pose(heads[:, 0], rotations)
    for leg, hinge in zip(skeleton.legs, skeleton.hinges, strict=True):
        if np.abs(pose.heads[:, leg.foot] - heads[:, leg.foot]).max() > 1e-3 * skeleton.size:
            foot, turned = heads[:, leg.foot], orientations[:, leg.foot]
            reach(pose, rotations, list(leg[:3]), foot, hinge, end_orientation=turned)
    return rotations


def reach(
    pose: Pose,
    rotations: np.ndarray,
    bones: list[int],
    target: np.ndarray,
    hinge: np.ndarray,
    twist: np.ndarray | float = 0.0,
    end_orientation: np.ndarray | None = None,
) -> None:
    """Change the `rotations` of three bones so that the head of the last gets to `target`.

    `hinge` is the axis that a straight limb bends about, at rest. `twist` turns the limb about its
    line to the target. The last bone gets `end_orientation`, or else turns with the limb.
    """
    top, middle, end = np.moveaxis(pose.heads[:, bones], 1, 0)
    upper, lower = middle - top, end - middle
    a, b = np.linalg.norm([upper, lower], axis=-1)
    now, _ = span(pose, bones)
    wanted = np.linalg.norm(target - top, axis=-1)
    wanted = np.clip(
        wanted, np.minimum(now, 0.3 * (a + b)), np.maximum(now, _MAX_EXTENSION * (a + b))
    )

    # A knee that is straight, or a little past that, has no plane of its own.
    natural = quaternions.rotate(pose.orientations[:, bones[0]], hinge)
    along = quaternions.unit(upper)
    own = np.cross(along, quaternions.unit(lower))
    own *= np.copysign(1, np.sum(own * natural, axis=-1, keepdims=True))
    axis = quaternions.unit(own + 0.05 * natural)
    # Turned by an angle about that axis, upper · lower is c + p cos(angle) + q sin(angle).
    c = np.sum(upper * axis, axis=-1) * np.sum(lower * axis, axis=-1)
    p, q = np.sum(upper * lower, axis=-1) - c, np.sum(upper * np.cross(axis, lower), axis=-1)
    bent = np.arctan2(-q, p)
    cosine = ((wanted**2 - a**2 - b**2) / 2 - c) / np.hypot(p, q)
    flex = quaternions.about(
        axis, np.copysign(np.arccos(np.clip(cosine, -1, 1)), bent + 0.1) - bent
    )

    swing = quaternions.between(upper + quaternions.rotate(flex, lower), target - top)
    swing = quaternions.product(quaternions.about(quaternions.unit(top - target), twist), swing)
    parents = pose.orientations[:, pose.skeleton.parents[bones]]
    for index, change in enumerate((swing, flex)):
        orientation = quaternions.product(change, pose.orientations[:, bones[index]])
        rotations[:, bones[index]] = quaternions.product(
            quaternions.inverse(parents[:, index]), orientation
        )
    if end_orientation is not None:
        parent = quaternions.product(quaternions.product(swing, flex), parents[:, 2])
        rotations[:, bones[2]] = quaternions.product(quaternions.inverse(parent), end_orientation)
