"""Makes a rest pose for a figure whose file has only frames of motion.

An FBX file with no skin gives whichever frame was showing as its rest pose, and some BVH files lay
every bone along one axis.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import quaternions
from ..clips import Clip
from ..skeleton import ARM, LEG, SIDES, Skeleton

#: The roles at the ends of each thigh, shin, upper arm and forearm.
SEGMENTS = [
    (f"{side}_{upper}", f"{side}_{lower}")
    for side in SIDES
    for upper, lower in (LEG[:2], LEG[1:3], ARM[:2], ARM[1:])
]


def way(skeleton: Skeleton, start: str, end: str) -> np.ndarray:
    """Return the vector from one role's joint to another's, at rest."""
    return skeleton.heads[skeleton.roles[end]] - skeleton.heads[skeleton.roles[start]]


def is_posed(skeleton: Skeleton) -> bool:
    """Return whether a rest pose has bent legs or unlike sides, as a true one has not."""
    if len(skeleton.legs) == 4:  # An animal's legs are bent as it stands.
        return False
    thigh, shin = (quaternions.unit(way(skeleton, *ends)) for ends in SEGMENTS[:2])
    if thigh @ shin < np.cos(np.radians(40)):
        return True
    leftward = np.cross(quaternions.UP, skeleton.forward)
    for left, right in zip(SEGMENTS[:4], SEGMENTS[4:], strict=True):
        if skeleton.roles.keys() >= {*left, *right}:
            one, other = (quaternions.unit(way(skeleton, *ends)) for ends in (left, right))
            if np.linalg.norm(one - other + 2 * (other @ leftward) * leftward) > 0.2:
                return True
    return False


def straightened(skeleton: Skeleton, clip: Clip) -> tuple[Skeleton, Clip]:
    """Return the same motion from a T-pose, which has the clip's average trunk and flat feet."""
    pose, roles = skeleton.pose(clip.root, clip.rotations), skeleton.roles
    leftward = np.cross(quaternions.UP, skeleton.forward)
    rotations = clip.rotations.copy()
    rotations[:, 0] = _facing(
        rotations[:, 0], pose.head("left_hip") - pose.head("right_hip"), leftward
    )
    average = quaternions.unit(quaternions.continuous(rotations).sum(axis=0, keepdims=True))
    orientations = skeleton.pose(skeleton.heads[:1], average).orientations[0]

    def turn_to(bone: int, wanted: np.ndarray) -> None:
        change = quaternions.product(wanted, quaternions.inverse(orientations[bone]))
        below = skeleton.below(bone)
        orientations[below] = quaternions.product(change, orientations[below])

    for upper, lower in SEGMENTS:
        if upper in roles and lower in roles:
            side, part = upper.split("_")
            aim = -quaternions.UP if part in LEG else leftward * (1 if side == "left" else -1)
            now = orientations[roles[upper]]
            swing = quaternions.between(quaternions.rotate(now, way(skeleton, upper, lower)), aim)
            turn_to(roles[upper], quaternions.product(swing, now))
    for side, sole in zip(SIDES, pose.soles().swapaxes(0, 1), strict=True):
        foot, flat = roles[f"{side}_foot"], sole[:, :, 2].sum(axis=1).argmin()
        turn_to(
            foot,
            _facing(pose.orientations[flat, foot], sole[flat, 1] - sole[flat, 0], skeleton.forward),
        )
    heads = skeleton.pose(skeleton.heads[:1], skeleton.local(orientations[None])).heads[0]
    tails = heads + quaternions.rotate(orientations, skeleton.tails - skeleton.heads)
    moved = skeleton.local(
        quaternions.product(pose.orientations, quaternions.inverse(orientations))
    )
    return replace(skeleton, heads=heads, tails=tails), replace(clip, rotations=moved)


def _facing(orientations: np.ndarray, pointers: np.ndarray, aim: np.ndarray) -> np.ndarray:
    """Rotate orientations about Z by as much as brings their `pointers` over `aim`."""
    angles = np.arctan2(aim[1], aim[0]) - np.arctan2(pointers[..., 1], pointers[..., 0])
    return quaternions.product(quaternions.yaw(angles), orientations)
