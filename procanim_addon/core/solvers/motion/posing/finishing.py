"""Poses a motion on its steered track: the lean, the planted feet, and reaching hands."""

from __future__ import annotations

import numpy as np

from ....base.settings import Values
from ....characters import limbs, planar, quaternions
from ....characters.footing import planting
from ....characters.skeleton import ARM, Skeleton
from ..request import Constraint
from .assembly import LocalMotion
from .steering import Steered

_GRAVITY, _MAX_LEAN = 9.81, 0.35
_REACH_SECONDS = 0.6


def finish(
    skeleton: Skeleton, motion: LocalMotion, steered: Steered, settings: Values, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the root positions (t, 3) and rotations (t, j, 4) on the level floor."""
    root, rotations = motion.placed(steered.placements)
    upright = skeleton.pose(root, rotations)
    # The clips lean into their own turns already, so only the bend counts.
    centripetal = np.hypot(*motion.steps[:, :2].T) * steered.bends * fps**2 / skeleton.size
    lean = np.clip(settings["lean"] * np.arctan(centripetal / _GRAVITY), -_MAX_LEAN, _MAX_LEAN)
    back = planar.rotate_z(np.array([-1.0, 0, 0]), steered.placements[:, 2])
    roll = quaternions.about(back, planar.gaussian_smooth(lean, 0.25 * fps))
    rotations[:, 0] = quaternions.product(roll, rotations[:, 0])
    held = motion.footwork._replace(planted=motion.planted & bool(settings["plant_feet"]))
    planting.plant(skeleton, held, upright, root, rotations, fps)
    return root, rotations


def reach_hands(
    skeleton: Skeleton,
    root: np.ndarray,
    rotations: np.ndarray,
    constraints: dict[int, list[Constraint]],
    fps: float,
) -> None:
    """Change `rotations` so that the hands get to their constraints' points."""
    for frame, constraint in ((f, c) for f in sorted(constraints) for c in constraints[f]):
        if constraint.kind == "limb" and constraint.limb.endswith("hand"):
            others = [f for f in constraints for c in constraints[f] if _same_hand(c, constraint)]
            reach = min([_REACH_SECONDS * fps, *(frame - f for f in others if f < frame)])
            _reach(skeleton, root, rotations, constraint, frame, reach, _REACH_SECONDS * fps)


def _same_hand(a: Constraint, b: Constraint) -> bool:
    return (a.kind, a.limb) == (b.kind, b.limb)


def _reach(
    skeleton: Skeleton,
    root: np.ndarray,
    rotations: np.ndarray,
    constraint: Constraint,
    frame: int,
    before: float,
    after: float,
) -> None:
    """Bring a hand to its point at `frame`, easing in over `before` frames and out over `after`."""
    side = constraint.limb.split("_")[0]
    if not all(f"{side}_{part}" in skeleton.roles for part in ARM):
        return
    bones = [skeleton.roles[f"{side}_{part}"] for part in ARM]
    rows = np.arange(max(frame - int(before), 0), min(frame + int(after) + 1, len(root)))
    changed, now = rotations[rows], frame - rows[0]
    pose = skeleton.pose(root[rows], changed)
    shoulder, hand = pose.heads[:, bones[0]], pose.heads[:, bones[2]]
    # The hand goes with the body, and no farther than the arm is long.
    toward = constraint.point - shoulder[now]
    _, straight_length = limbs.span(pose, bones)
    length = min(float(np.linalg.norm(toward)), 0.99 * straight_length[now])
    goal = shoulder + quaternions.unit(toward) * length
    fraction = planar.smoothstep(1 - np.maximum((frame - rows) / before, (rows - frame) / after))
    forearm = skeleton.heads[bones[2]] - skeleton.heads[bones[1]]
    hinge = quaternions.unit(np.cross(forearm, skeleton.forward))
    limbs.reach(pose, changed, bones, hand + fraction[:, None] * (goal - hand), hinge)
    rotations[rows] = changed
