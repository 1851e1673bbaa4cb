"""Footskate cleanup: keeps planted feet still, through blends, bends and capture noise."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import contacts, limbs, planar, quaternions
from ..skeleton import Pose, Skeleton

#: In m/s. A foot whose ankle and ball were both slower is flat, and may not even swivel.
_FLAT = 0.2
#: How far a foot may be from where the clip has it, in m and rad, before it has to slide.
_MAX_OFFSET, _MAX_TWIST = 0.35, 0.9
_SINK_SECONDS = 0.1
#: The fraction of its height that a sole keeps under weight, or on its heel.
_SQUASH = 0.8
#: In m/s for each metre that one end of a foot is raised above the other: about how fast it rolls.
_SLIP_BY_HEIGHT = 10.0


class Footwork(NamedTuple):
    """What the clips meant the feet to do on each frame."""

    planted: np.ndarray  # (t, legs) bool.
    slip: np.ndarray  # (t, legs, 2): m/s of each foot's ankle and ball over the floor.
    swivel: np.ndarray  # (t, legs): how far each foot turns about Z by the next frame.


def swivels(skeleton: Skeleton, orientations: np.ndarray) -> np.ndarray:
    """Return (f, legs): how far each foot turns about Z by the next frame, in radians."""
    feet = orientations[:, [leg.foot for leg in skeleton.legs]]
    change = quaternions.product(feet[1:], quaternions.inverse(feet[:-1]))
    angles = planar.wrap_angle(2 * np.arctan2(change[..., 3], change[..., 0]))
    return np.concatenate([angles, np.zeros((1, len(skeleton.legs)))])


def lock(
    skeleton: Skeleton, root: np.ndarray, rotations: np.ndarray, planted: np.ndarray, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the root and rotations of a motion on the level floor, with `planted` feet still.

    It is for a motion whose clips are no longer at hand. Each foot pivots on its lower end.
    """
    root, rotations = root.astype(float), rotations.astype(float)
    if len(root) > 1:
        pose = skeleton.pose(root, rotations)
        raised = pose.soles()[..., 2] - contacts.sole_heights(skeleton)
        slip = _SLIP_BY_HEIGHT * (raised - raised.min(axis=-1, keepdims=True))
        footwork = Footwork(planted, slip, np.zeros(planted.shape))
        plant(skeleton, footwork, pose, root, rotations, fps)
    return root, rotations


def plant(
    skeleton: Skeleton,
    footwork: Footwork,
    upright: Pose,
    root: np.ndarray,
    rotations: np.ndarray,
    fps: float,
) -> None:
    """Change `root` and `rotations`, which may lean, to hold the feet that `upright` plants."""
    soles, size = upright.soles(), skeleton.size
    turns = _offsets(twists(upright, footwork)[..., None], footwork.planted, _MAX_TWIST)[..., 0]
    soles[:, :, 1] = soles[:, :, 0] + planar.rotate_z(soles[:, :, 1] - soles[:, :, 0], turns)
    legs = [list(leg[:3]) for leg in skeleton.legs]
    leaning = skeleton.pose(root, rotations)
    # The feet swing out with the lean, but keep their heights.
    soles[..., :2] += (leaning.soles() - upright.soles())[:, :, :1, :2]
    ankles = soles[:, :, 0].copy()
    ankles[..., :2] += _offsets(slips(soles, footwork), footwork.planted, _MAX_OFFSET * size)

    # A blend of two poses can take a foot lower than either.
    depth = np.max(contacts.sole_heights(skeleton) * _SQUASH - soles[..., 2], axis=-1)
    ankles[..., 2] += np.maximum(depth, 0)

    sink = _sink(leaning, legs, ankles, fps)
    root[:, 2] -= sink
    pose = replace(leaning, heads=leaning.heads - sink[:, None, None] * quaternions.UP)
    for side, (bones, hinge) in enumerate(zip(legs, skeleton.hinges, strict=True)):
        turn = quaternions.product(
            quaternions.yaw(turns[:, side]), upright.orientations[:, bones[2]]
        )
        limbs.reach(pose, rotations, bones, ankles[:, side], hinge, 0.7 * turns[:, side], turn)


def slips(soles: np.ndarray, footwork: Footwork) -> np.ndarray:
    """Return (t - 1, legs, 2): how far each foot's pivot, which is its stiller end, moves."""
    weights = 1 / (footwork.slip[1:] + footwork.slip[:-1] + 0.1) ** 4
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.sum(np.diff(soles[..., :2], axis=0) * weights[..., None], axis=2)


def twists(pose: Pose, footwork: Footwork) -> np.ndarray:
    """Return (t - 1, legs): how far each foot turns, beyond any pivot that its clip meant."""
    pivoting = planar.smoothstep(footwork.slip.max(axis=-1) / pose.skeleton.size / _FLAT - 1)
    return (swivels(pose.skeleton, pose.orientations) - footwork.swivel * pivoting)[:-1]


def _offsets(errors: np.ndarray, planted: np.ndarray, max_offset: float) -> np.ndarray:
    """Return offsets that undo the errors while a foot is planted, eased through its swings."""
    offsets = np.zeros((len(planted), *errors.shape[1:]))
    for side in range(planted.shape[1]):
        own, stances = offsets[:, side], planar.true_runs(planted[:, side])
        for start, stop in stances:
            own[start + 1 : stop] = -np.cumsum(errors[start : stop - 1, side], axis=0)
            own[start:stop] -= own[start:stop].mean(axis=0)
        own *= max_offset / np.maximum(np.linalg.norm(own, axis=-1, keepdims=True), max_offset)
        for start, stop in planar.true_runs(~planted[:, side]) if stances else ():
            before = own[start - 1 if start else stop]
            after = own[stop if stop < len(own) else start - 1]
            fraction = planar.smoothstep(np.arange(1, stop - start + 1) / (stop - start + 1))
            own[start:stop] = before + fraction[:, None] * (after - before)
    return offsets


def _sink(pose: Pose, legs: list[list[int]], ankles: np.ndarray, fps: float) -> np.ndarray:
    """Return how far the pelvis must come down, smoothly, so that no knee snaps straight."""
    needed = np.zeros(len(ankles))
    for side, bones in enumerate(legs):
        now, straight = limbs.span(pose, bones)
        apart = pose.heads[:, bones[0]] - ankles[:, side]
        longest = (now + straight) / 2
        height = np.sqrt(np.maximum(longest**2 - np.sum(apart[:, :2] ** 2, axis=1), 0))
        needed = np.maximum(needed, np.minimum(apart[:, 2] - height, 0.1 * straight))
    reach = max(round(_SINK_SECONDS * fps), 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(needed, reach, "edge"), 2 * reach + 1)
    return planar.gaussian_smooth(windows.max(axis=1), 0.7 * reach)
