"""Turns the frames that a word marks into a gesture: by itself, and on top of a walk."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import planar, quaternions
from ..clips import Clip
from ..skeleton import SIDES, Skeleton
from . import strides
from .poses import Poses, apart, best_loop, closed, facing_x

# In seconds.
_LONGEST, _MARGIN, _EASE = 4.0, 0.5, 0.4
_SHORTEST_LOOP, _LONGEST_WALKING_LOOP = 0.35, 1.7
# In metres, for a grown person.
_SEAM = 0.25  # The most that the ends of a loop may differ by.
_ARM_IN_USE, _TRUNK_IN_USE = 0.15, 0.3  # From their places in the idle.


@dataclass(frozen=True, eq=False)
class Gesture:
    """What a word looks like."""

    standing: Poses  # From the idle's rest, and back to it.
    loop: tuple[int, int] | None  # The rows of that which repeat while the word holds.
    arms: np.ndarray  # (j,) bool: the bones that can do it in a walk. There may be none.
    walking: Poses  # A loop to take those bones from.

    def on(self, stride: Poses) -> Poses:
        """Return two strides: half of one to begin, a whole one that repeats, and half to end."""
        count = len(stride)
        rows = np.arange(2 * count) - count // 2
        body = stride.rows(rows % count)
        repeats = max(round(count / len(self.walking)), 1)
        arms = self.walking.at(rows * repeats * len(self.walking) / count)
        ends = np.minimum(rows + count // 2 + 1, 2 * count - count // 2 - rows)
        weights = planar.smoothstep(ends / (count // 2 + 1))[:, None] * self.arms
        rotations = quaternions.slerp(body.rotations, arms.rotations, weights)
        return replace(body, clip=arms.clip, frames=arms.frames, rotations=rotations)


def of(
    skeleton: Skeleton, clip: Clip, marked: slice, fps: float, rest: Poses, rate: float
) -> Gesture:
    """Return the gesture in some rows of a grounded clip, at `rate` rows to a clip's second."""
    start, stop, _ = marked.indices(len(clip))
    stop = min(stop, start + round(_LONGEST * fps))
    first, last = max(start - _MARGIN * fps, 0), min(stop - 1 + _MARGIN * fps, len(clip) - 1)
    # Where the clip has no frames to ease over, its first or last pose is held meanwhile.
    ease = max(round(_EASE * rate), 2)
    first, last = min(first, start - _EASE * fps), max(last, stop - 1 + _EASE * fps)
    times = np.arange(first, last, fps / rate)
    poses = facing_x(skeleton, clip).at(np.clip(times, 0, len(clip) - 1))
    poses, travels = _in_place(skeleton, poses, rest)
    within = (times >= start) & (times <= stop - 1)
    within[ease] = within[ease + 1] = True
    offset, core = int(within.argmax()), poses.rows(within)

    arms, in_walk = _arms_in_use(skeleton, core, rest)
    if travels and arms.any():
        still = rest.rows([0] * len(poses))
        rotations = np.where(arms[:, None], poses.rotations, still.rotations)
        poses = replace(poses, root=still.root, rotations=rotations)
        core = poses.rows(within)
    joints, shortest = core.pose(skeleton).heads, max(round(_SHORTEST_LOOP * rate), 2)
    lengths = range(shortest, round(_LONGEST_WALKING_LOOP * rate))
    moving = joints[:, arms] - joints[:, :1] if arms.any() else joints
    a, b, _ = best_loop(moving, lengths, np.zeros(len(lengths)))
    walking = closed(core, a, b)

    # A longer loop keeps more of what the artist chose.
    lengths = range(shortest, len(core))
    a, b, gap = best_loop(
        joints, lengths, 0.15 * skeleton.size * (1 - np.array(lengths) / len(core))
    )
    loop = None
    if gap < _SEAM * skeleton.size:
        loop = a + offset, b + offset
        # The rows after the loop go on from its start, and ease back into the clip.
        repeated, root, rotations = closed(core, a, b), poses.root.copy(), poses.rotations.copy()
        after = poses.rows(slice(loop[1], None))
        again = repeated.rows(np.arange(len(after)) % len(repeated))
        after = again.mixed(after, planar.smoothstep(np.arange(len(after)) / ease))
        root[loop[0] :] = np.concatenate([repeated.root, after.root])
        rotations[loop[0] :] = np.concatenate([repeated.rotations, after.rotations])
        poses = replace(poses, root=root, rotations=rotations)
    rows = np.arange(len(poses))
    weights = 1 - planar.smoothstep(np.minimum(rows + 1, len(poses) - rows) / ease)
    standing = strides.standing_on(skeleton, poses, rest, weights)
    heights = (standing.pose(skeleton).soles() - rest.pose(skeleton).soles())[..., 2].min(axis=-1)
    standing = replace(standing, planted=heights < 0.02 * skeleton.size)
    return Gesture(standing, loop, arms & in_walk, walking)


def _in_place(skeleton: Skeleton, poses: Poses, rest: Poses) -> tuple[Poses, bool]:
    """Move poses to where `rest` stands, facing its way. Also return whether they travelled."""
    pose, still = poses.pose(skeleton), rest.pose(skeleton)
    angle = float(planar.wrap_angle(still.facing()[0] - pose.facing()[0]))
    angle *= abs(angle) > 0.8  # Anything less is part of the gesture.
    rotations = poses.rotations.copy()
    rotations[:, 0] = quaternions.product(quaternions.yaw(angle), rotations[:, 0])
    root, feet = (planar.rotate_z(v, angle) for v in (poses.root, pose.soles()[:, :, 1].mean(1)))
    travel = (root[-1] - root[0]) * (1, 1, 0)
    travels = bool(np.linalg.norm(travel) > 0.6 * skeleton.size)
    root -= (feet[0] - still.soles()[0, :, 1].mean(axis=0)) * (1, 1, 0)
    if travels:
        root -= np.outer(np.linspace(0, 1, len(root)), travel)
    return replace(poses, root=root, rotations=rotations), travels


def _arms_in_use(skeleton: Skeleton, poses: Poses, rest: Poses) -> tuple[np.ndarray, bool]:
    """Return a mask of the arms that gesture, and whether they are all there is to it."""
    still, arms = rest.rows([0] * len(poses)), np.zeros(len(skeleton.names), bool)
    efforts = {}
    for side in SIDES:
        if (top := skeleton.roles.get(f"{side}_shoulder")) is None:
            continue
        # The collar bone goes with its arm, and is known by carrying nothing else.
        others = [bone for bone in skeleton.roles.values() if not skeleton.below(top)[bone]]
        top = top if skeleton.below(skeleton.parents[top])[others].any() else skeleton.parents[top]
        rotations = np.where(skeleton.below(top)[:, None], poses.rotations, still.rotations)
        efforts[top] = apart(skeleton, replace(still, rotations=rotations), rest).mean()
    for top, effort in efforts.items():
        if effort > max(_ARM_IN_USE * skeleton.size, 0.5 * max(efforts.values())):
            arms |= skeleton.below(top)
    ends = [0, skeleton.roles.get("head", 0)]
    heights = (poses.pose(skeleton).heads - rest.pose(skeleton).heads)[:, ends, 2]
    return arms, bool(np.abs(heights).max() < _TRUNK_IN_USE * skeleton.size)
