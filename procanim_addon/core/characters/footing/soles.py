"""Points along the sole of each foot, estimated from its bones."""

from __future__ import annotations

import numpy as np

from .. import contacts, quaternions
from ..quaternions import UP
from ..skeleton import Pose, Skeleton

#: The points, from back to front. ANKLE is the one under that joint.
HEEL, ANKLE, ARCH, BALL, TIP = range(5)
#: As shares of the way from ankle to ball: the heel, and the least and the most that toes reach.
_HEEL, _TOES = 0.45, (0.35, 0.55)
_MAX_BEND = 0.7  # rad.
#: In metres, for a grown person.
HALF_WIDTH, _BEYOND = 0.04, 0.008


def at_rest(skeleton: Skeleton) -> np.ndarray:
    """Return (legs, 5, 3): the points in the rest pose."""
    still = np.tile(quaternions.IDENTITY, (1, len(skeleton.names), 1))
    joints, found = Pose(skeleton, skeleton.heads[None], still).soles()[0], []
    heights = np.broadcast_to(contacts.sole_heights(skeleton), joints.shape[:2])
    for leg, (ankle, ball), (_, height) in zip(skeleton.legs, joints, heights, strict=True):
        along = (ball - ankle) * (1, 1, 0)
        if np.linalg.norm(along) < 0.04 * skeleton.size:  # A hoof.
            along = 0.04 * skeleton.size * skeleton.forward
        toe = 0.0 if leg.toe is None else (skeleton.tails[leg.toe] - ball) @ along / (along @ along)
        shares = np.array([-1 - _HEEL, -1, -0.5, 0, np.clip(toe, *_TOES)])
        found.append(ball - height * UP + shares[:, None] * along)
    return np.array(found)


def posed(pose: Pose) -> np.ndarray:
    """Return (f, legs, 5, 3): the points, of which those of the toes bend with them."""
    return _carried(pose, at_rest(pose.skeleton))


def rims(pose: Pose) -> np.ndarray:
    """Return (f, legs, 10, 3): the same on either side of the foot, and just beyond its ends."""
    rest, size = at_rest(pose.skeleton), pose.skeleton.size
    ahead = size * quaternions.unit(rest[:, [TIP]] - rest[:, [HEEL]])
    rest += np.array([-_BEYOND, 0, 0, 0, _BEYOND])[:, None] * ahead
    aside = HALF_WIDTH * np.cross(UP, ahead)
    return np.concatenate([_carried(pose, rest + aside), _carried(pose, rest - aside)], axis=2)


def _carried(pose: Pose, rest: np.ndarray) -> np.ndarray:
    skeleton, found = pose.skeleton, []
    for leg, points in zip(skeleton.legs, rest, strict=True):
        bones = [leg.foot] * BALL + [leg.foot if leg.toe is None else leg.toe] * 2
        arms = quaternions.rotate(pose.orientations[:, bones], points - skeleton.heads[bones])
        found.append(pose.heads[:, bones] + arms)
    return np.stack(found, axis=1)


def with_toes_bent(pose: Pose, rotations: np.ndarray) -> np.ndarray:
    """Return a level motion's rotations, with toes that would dip into the floor bent up."""
    skeleton, points, ahead, bent = pose.skeleton, posed(pose), directions(pose), rotations.copy()
    for index, leg in enumerate(skeleton.legs):
        if leg.toe is not None:
            joint, tip = pose.heads[:, leg.toe], points[:, index, TIP]
            length = np.linalg.norm(tip - joint, axis=1)
            now, wanted = (
                np.arcsin(np.clip((z - joint[:, 2]) / length, -1, 1)) for z in (tip[:, 2], 0)
            )
            parent = quaternions.inverse(pose.orientations[:, skeleton.parents[leg.toe]])
            axis = quaternions.rotate(parent, np.cross(ahead[:, index], UP))
            bend = quaternions.about(axis, np.clip(wanted - now, 0, _MAX_BEND))
            bent[:, leg.toe] = quaternions.product(bend, rotations[:, leg.toe])
    return bent


def directions(pose: Pose) -> np.ndarray:
    """Return (f, legs, 3): the level direction that each foot points in, however it is pitched."""
    rest = at_rest(pose.skeleton)
    feet = pose.orientations[:, [leg.foot for leg in pose.skeleton.legs]]
    leftward = quaternions.rotate(feet, np.cross(UP, rest[:, TIP] - rest[:, HEEL]))
    return quaternions.unit(np.cross(leftward, UP))
