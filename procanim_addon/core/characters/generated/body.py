"""The figure, and the controls by which its clips are posed. It faces -Y and is 1.76 m tall."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .. import quaternions
from ..clips import Clip
from ..skeleton import SIDES, Skeleton
from .easing import soft_positive

LEFT, BACK, UP = np.eye(3)
#: For the left side and the right, on the second axis of a control.
SIGNS = np.array([1.0, -1.0])

_THIGH, _SHIN, _ANKLE, _HIP_WIDTH = 0.43, 0.42, 0.08, 0.09
_HIP = _ANKLE + _SHIN + _THIGH
_ROOT = _HIP + 0.05
_ARM_SPREAD = 12.0  # Degrees from hanging straight down, at rest.
#: Where a foot rocks, from its ankle.
_HEEL, _BALL = np.array([0, 0.05, -_ANKLE]), np.array([0, -0.13, 0.022 - _ANKLE])


def _down_the_arm(length: float) -> tuple[float, float, float]:
    spread = np.radians(_ARM_SPREAD)
    return 0.185 + length * np.sin(spread), 0.01, 1.425 - length * np.cos(spread)


class _Bone(NamedTuple):
    role: str
    parent: str
    head: tuple[float, ...]
    tail: tuple[float, ...]


_TRUNK: dict[str, _Bone] = {
    "Hips": _Bone("root", "", (0, 0, _ROOT), (0, 0, 1.07)),
    "Spine": _Bone("spine", "Hips", (0, 0, 1.07), (0, 0, 1.22)),
    "Chest": _Bone("", "Spine", (0, 0, 1.22), (0, 0.01, 1.48)),
    "Neck": _Bone("", "Chest", (0, 0.01, 1.48), (0, -0.005, 1.58)),
    "Head": _Bone("head", "Neck", (0, -0.005, 1.58), (0, -0.005, 1.76)),
}
_LEFT_SIDE: dict[str, _Bone] = {
    "Shoulder": _Bone("", "Chest", (0.03, 0, 1.43), _down_the_arm(0)),
    "UpperArm": _Bone("shoulder", "Shoulder", _down_the_arm(0), _down_the_arm(0.29)),
    "Forearm": _Bone("elbow", "UpperArm", _down_the_arm(0.29), _down_the_arm(0.54)),
    "Hand": _Bone("hand", "Forearm", _down_the_arm(0.54), _down_the_arm(0.71)),
    "Thigh": _Bone("hip", "Hips", (_HIP_WIDTH, 0, _HIP), (_HIP_WIDTH, 0, _HIP - _THIGH)),
    "Shin": _Bone("knee", "Thigh", (_HIP_WIDTH, 0, _HIP - _THIGH), (_HIP_WIDTH, 0, _ANKLE)),
    "Foot": _Bone("foot", "Shin", (_HIP_WIDTH, 0, _ANKLE), (_HIP_WIDTH, -0.13, 0.022)),
    "Toe": _Bone("toe", "Foot", (_HIP_WIDTH, -0.13, 0.022), (_HIP_WIDTH, -0.195, 0.022)),
}


def figure() -> Skeleton:
    """Return the figure's skeleton."""
    bones = dict(_TRUNK)
    for side, suffix, sign in zip(SIDES, (".L", ".R"), SIGNS, strict=True):
        for name, (role, parent, *ends) in _LEFT_SIDE.items():
            head, tail = ((sign * x, y, z) for x, y, z in ends)
            parent_name = parent + suffix * (parent in _LEFT_SIDE)
            bones[name + suffix] = _Bone(role and f"{side}_{role}", parent_name, head, tail)
    names = tuple(bones)
    roles, parents, heads, tails = zip(*bones.values(), strict=True)
    return Skeleton(
        names,
        np.array([names.index(parent) if parent else -1 for parent in parents]),
        np.array(heads, float),
        np.array(tails, float),
        {role: index for index, role in enumerate(roles) if role},
    )


@dataclass
class Controls:
    """Animation controls, a row a frame, in metres and degrees. All at zero is standing.

    The trunk's angles are (lean forward, lean left, turn left) from upright along `heading`.
    Arms and feet have a column for each side, and the same angles give them mirrored poses.
    """

    frames: int
    position: np.ndarray = field(init=False)  # Of the pelvis, from where it is when standing.
    heading: np.ndarray = field(init=False)
    pelvis: np.ndarray = field(init=False)
    chest: np.ndarray = field(init=False)
    head: np.ndarray = field(init=False)
    arm: np.ndarray = field(init=False)  # Forward, outward, and rolled outward.
    elbow: np.ndarray = field(init=False)
    wrist: np.ndarray = field(init=False)  # Palm turned back, and bent toward the thumb.
    foot: np.ndarray = field(init=False)  # The point under its ankle, were it level.
    foot_heading: np.ndarray = field(init=False)
    foot_pitch: np.ndarray = field(init=False)  # Up on the ball, or below zero back on the heel.
    foot_free: np.ndarray = field(init=False)  # 0 on the floor, 1 well clear of it.

    def __post_init__(self) -> None:
        count = self.frames
        self.position, self.pelvis, self.chest, self.head = np.zeros((4, count, 3))
        self.heading = np.zeros(count)
        self.elbow, self.foot_heading, self.foot_pitch, self.foot_free = np.zeros((4, count, 2))
        self.arm, self.wrist = np.zeros((count, 2, 3)), np.zeros((count, 2, 2))
        self.foot = np.tile(np.outer(SIGNS, LEFT) * STANCE, (count, 1, 1))


#: How far each foot stands from the middle.
STANCE = 0.1
#: When relaxed, the toes point out, the elbows are a little bent, the pelvis is over the insteps.
_TOES_OUT, _RELAXED_ELBOW, _RELAXED_ARM, _RELAXED_WRIST = 6.0, 14.0, (-3.0, 8.5, -12.0), (10.0, 0.0)
_RELAXED_POSITION = np.array([0, -0.025, _ROOT - 0.002])


def posed(name: str, controls: Controls, loop: str) -> Clip:
    """Return the clip that the controls give, with the legs by inverse kinematics."""
    skeleton, heading = figure(), _about(UP, controls.heading)
    orientations = np.empty((controls.frames, len(skeleton.names), 4))
    pelvis, chest, head = controls.pelvis, controls.chest, controls.head
    trunk = np.stack([pelvis, (pelvis + chest) / 2, chest, (chest + head) / 2, head], axis=1)
    leaning = _chain(*(_about(axis, trunk[..., i]) for i, axis in ((2, UP), (1, BACK), (0, LEFT))))
    orientations[:, : len(_TRUNK)] = quaternions.product(heading[:, None], leaning)

    root = controls.position + quaternions.rotate(heading, _RELAXED_POSITION)
    to_hips = skeleton.heads[[skeleton.roles[f"{side}_hip"] for side in SIDES]] - skeleton.heads[0]
    hips = root[:, None] + quaternions.rotate(orientations[:, :1], to_hips)
    ankles, feet = _feet(controls)
    sunk = _out_of_reach(hips, ankles)[:, None] * UP
    limbs = _arms(controls, orientations[:, skeleton.names.index("Chest"), None])
    limbs += _legs(controls, ankles - hips + sunk[:, None]) + feet
    orientations[:, len(_TRUNK) :] = np.stack(limbs, axis=2).reshape(controls.frames, -1, 4)
    rotations = quaternions.continuous(skeleton.local(orientations))
    return Clip(name, root - sunk, rotations, np.arange(controls.frames) + 1, loop)


def _about(axis: np.ndarray, degrees: np.ndarray | float) -> np.ndarray:
    return quaternions.about(axis, np.radians(degrees))


def _chain(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Compose rotations, each on the axes that those before it leave."""
    return quaternions.product(first, _chain(*others)) if others else first


def _arms(controls: Controls, chest: np.ndarray) -> list[np.ndarray]:
    forward, outward, rolled = np.moveaxis(controls.arm + _RELAXED_ARM, -1, 0)
    palm, bent = np.moveaxis(controls.wrist + _RELAXED_WRIST, -1, 0)
    # The collarbone goes a little of the way with the arm.
    raised = np.hypot(forward, outward) ** 2 / 900
    collar = _chain(chest, _about(UP, -0.14 * forward * SIGNS), _about(BACK, -raised * SIGNS))
    upper = _chain(
        chest, _about(LEFT, -forward), _about(BACK, -outward * SIGNS), _about(UP, rolled * SIGNS)
    )
    fore = _chain(upper, _about(LEFT, -controls.elbow - _RELAXED_ELBOW), _about(UP, -palm * SIGNS))
    hand = _chain(fore, _about(LEFT, -bent))
    hanging = _about(BACK, _ARM_SPREAD * SIGNS)
    return [collar, *(_chain(bone, hanging) for bone in (upper, fore, hand))]


def _feet(controls: Controls) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the ankles, and the feet's and toes' orientations. A foot's pivot stays still."""
    pitch, free = controls.foot_pitch, controls.foot_free
    heading = _about(UP, controls.foot_heading + _TOES_OUT * SIGNS)
    # In the air the ankle must not jolt as the foot passes level.
    on_ball = soft_positive(pitch, 25 * free)
    ankle = _ANKLE * UP
    for pivot, angle in ((_BALL, on_ball), (_HEEL, pitch - on_ball)):
        ankle = ankle + pivot - quaternions.rotate(_about(LEFT, angle), pivot)
    toe = pitch - np.maximum(pitch, 0) * (1 - 0.8 * free)
    orientations = [_chain(heading, _about(LEFT, angle)) for angle in (pitch, toe)]
    return controls.foot + quaternions.rotate(heading, ankle), orientations


def _out_of_reach(hips: np.ndarray, ankles: np.ndarray) -> np.ndarray:
    """Return how far the pelvis must sink for neither knee to lock."""
    apart = hips - ankles
    highest = np.sqrt((_THIGH + _SHIN - 0.0004) ** 2 - np.sum(apart[..., :2] ** 2, axis=-1))
    softness = 0.0015
    return softness * np.log1p(np.exp((apart[..., 2] - highest) / softness).sum(axis=1))


def _legs(controls: Controls, reach: np.ndarray) -> list[np.ndarray]:
    """Return the orientations of thighs and shins that span `reach`, with knees over the feet."""
    length = np.linalg.norm(reach, axis=-1)
    knees = (controls.foot_heading + controls.heading[:, None] + _TOES_OUT * SIGNS) / 2
    leg = _chain(quaternions.between(-UP, reach), _about(UP, knees))
    orientations = []
    for near, far, sign in ((_THIGH, _SHIN, -1), (_SHIN, _THIGH, 1)):
        angle = np.arccos((near**2 + length**2 - far**2) / (2 * near * length))
        orientations.append(_chain(leg, quaternions.about(LEFT, sign * angle)))
    return orientations
