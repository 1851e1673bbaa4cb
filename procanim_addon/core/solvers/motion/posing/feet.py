"""Footskate cleanup: keeps planted feet still, through blends, bends and capture noise."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....characters import contacts, limbs, planar, quaternions
from ....characters.skeleton import LEG, SIDES, Pose, Skeleton
from ..graphs.corpus import swivels
from .assembly import LocalMotion

#: In m/s. A foot whose ankle and ball were both slower is flat, and may not even swivel.
_FLAT = 0.2
#: How far a foot may be from where the clip has it, in m and rad, before it has to slide.
_MAX_OFFSET, _MAX_TWIST = 0.35, 0.9
_SINK_SECONDS = 0.1
#: The fraction of its height that a sole keeps under weight, or on its heel.
_SQUASH = 0.8


def anchored(skeleton: Skeleton, motion: LocalMotion, fps: float) -> LocalMotion:
    """Move the body with its feet, in blends and on two feet, so that errors cannot pile up."""
    counts = motion.planted[1:] & motion.planted[:-1]
    counts &= (motion.blending[1:] | motion.blending[:-1] | counts.all(axis=1))[:, None]
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    steps = motion.steps.copy()
    for columns in ([2], [0, 1]):  # The turn first, since that moves the feet too.
        placements = planar.integrate_steps(np.zeros(3), steps)
        pose = skeleton.pose(*motion.placed(placements))
        errors = np.dstack([_slips(pose.soles(), motion), _twists(pose, motion)])
        error = planar.rotate_z(np.sum(errors * fractions[..., None], axis=1), -placements[:-1, 2])
        if len(error):
            steps[:-1, columns] -= planar.gaussian_smooth(error, 0.08 * fps)[:, columns]
    return replace(motion, steps=steps)


def plant(
    skeleton: Skeleton,
    motion: LocalMotion,
    upright: Pose,
    root: np.ndarray,
    rotations: np.ndarray,
    fps: float,
) -> None:
    """Change `root` and `rotations`, which may lean, to hold the feet that `upright` plants."""
    soles, size = upright.soles(), skeleton.size
    twists = _offsets(_twists(upright, motion)[..., None], motion.planted, _MAX_TWIST)[..., 0]
    soles[:, :, 1] = soles[:, :, 0] + planar.rotate_z(soles[:, :, 1] - soles[:, :, 0], twists)
    legs = [[skeleton.roles[f"{side}_{part}"] for part in LEG[:3]] for side in SIDES]
    leaning = skeleton.pose(root, rotations)
    # The feet swing out with the lean, but keep their heights.
    soles[..., :2] += (leaning.soles() - upright.soles())[:, :, :1, :2]
    ankles = soles[:, :, 0].copy()
    ankles[..., :2] += _offsets(_slips(soles, motion), motion.planted, _MAX_OFFSET * size)

    # A blend of two poses can take a foot lower than either.
    depth = np.max(contacts.sole_heights(skeleton) * _SQUASH - soles[..., 2], axis=-1)
    ankles[..., 2] += np.maximum(depth, 0)

    sink = _sink(leaning, legs, ankles, fps)
    root[:, 2] -= sink
    pose = replace(leaning, heads=leaning.heads - sink[:, None, None] * quaternions.UP)
    hinge = np.cross(quaternions.UP, skeleton.forward)
    for side, bones in enumerate(legs):
        turn = quaternions.product(
            quaternions.yaw(twists[:, side]), upright.orientations[:, bones[2]]
        )
        limbs.reach(pose, rotations, bones, ankles[:, side], hinge, 0.7 * twists[:, side], turn)


def _slips(soles: np.ndarray, motion: LocalMotion) -> np.ndarray:
    """Return (t - 1, 2, 2): how far each foot's pivot, which is its stiller end, moves."""
    weights = 1 / (motion.slip[1:] + motion.slip[:-1] + 0.1) ** 4
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.sum(np.diff(soles[..., :2], axis=0) * weights[..., None], axis=2)


def _twists(pose: Pose, motion: LocalMotion) -> np.ndarray:
    """Return (t - 1, 2): how far each foot turns, beyond any pivot that its clip meant."""
    pivoting = planar.smoothstep(motion.slip.max(axis=-1) / pose.skeleton.size / _FLAT - 1)
    return (swivels(pose.skeleton, pose.orientations) - motion.swivel * pivoting)[:-1]


def _offsets(errors: np.ndarray, planted: np.ndarray, max_offset: float) -> np.ndarray:
    """Return offsets that undo the errors while a foot is planted, eased through its swings."""
    offsets = np.zeros((len(planted), *errors.shape[1:]))
    for side in range(2):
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
