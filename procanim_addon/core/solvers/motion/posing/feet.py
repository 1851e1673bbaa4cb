"""Keeps planted feet still, through blends, bends and the capture's own noise."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import contacts, ground, quaternions
from ..graphs.corpus import swivels
from ..skeleton import LEG, SIDES, Pose, Skeleton
from . import limbs
from .assembly import Take

#: In m/s. A foot whose ankle and ball were both slower is flat, and may not even swivel.
_FLAT = 0.2
#: How far a foot may be from where the clip has it, in m and rad, before it has to slide.
_FARTHEST, _MOST_TWIST = 0.35, 0.9
_SINK_SECONDS = 0.1
#: The share of its height that a sole keeps under weight, or on its heel.
_SQUASH = 0.8


def anchored(skeleton: Skeleton, take: Take, fps: float) -> Take:
    """The body moved with its feet, in blends and on two feet, so that errors cannot pile up."""
    counts = take.planted[1:] & take.planted[:-1]
    counts &= (take.blending[1:] | take.blending[:-1] | counts.all(axis=1))[:, None]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    steps = take.steps.copy()
    for columns in ([2], [0, 1]):  # The turn first, since that moves the feet too.
        places = ground.walked(np.zeros(3), steps)
        pose = skeleton.pose(*take.placed(places))
        errors = np.dstack([_slips(pose.soles(), take), _twists(pose, take)])
        error = ground.turned(np.sum(errors * shares[..., None], axis=1), -places[:-1, 2])
        if len(error):
            steps[:-1, columns] -= ground.smoothed(error, 0.08 * fps)[:, columns]
    return replace(take, steps=steps)


def plant(
    skeleton: Skeleton,
    take: Take,
    upright: Pose,
    root: np.ndarray,
    rotations: np.ndarray,
    fps: float,
) -> None:
    """Change `root` and `rotations`, which may lean, to hold the feet that `upright` plants."""
    soles, size = upright.soles(), skeleton.size
    twists = _offsets(_twists(upright, take)[..., None], take.planted, _MOST_TWIST)[..., 0]
    soles[:, :, 1] = soles[:, :, 0] + ground.turned(soles[:, :, 1] - soles[:, :, 0], twists)
    legs = [[skeleton.roles[f"{side}_{part}"] for part in LEG[:3]] for side in SIDES]
    leaning = skeleton.pose(root, rotations)
    # The feet swing out with the lean, but keep their heights.
    soles[..., :2] += (leaning.soles() - upright.soles())[:, :, :1, :2]
    ankles = soles[:, :, 0].copy()
    ankles[..., :2] += _offsets(_slips(soles, take), take.planted, _FARTHEST * size)

    # A blend of two poses can take a foot lower than either.
    depth = np.max(contacts.sole_heights(skeleton) * _SQUASH - soles[..., 2], axis=-1)
    ankles[..., 2] += np.maximum(depth, 0)

    sink = _sink(leaning, legs, ankles, fps)
    root[:, 2] -= sink
    pose = replace(leaning, heads=leaning.heads - sink[:, None, None] * quaternions.UP)
    hinge = np.cross(quaternions.UP, skeleton.forward)
    for side, bones in enumerate(legs):
        turn = quaternions.product(quaternions.yaw(twists[:, side]), upright.turns[:, bones[2]])
        limbs.reach(pose, rotations, bones, ankles[:, side], hinge, 0.7 * twists[:, side], turn)


def _slips(soles: np.ndarray, take: Take) -> np.ndarray:
    """(t - 1, 2, 2): how far each foot's pivot moves. That is whichever end was stiller."""
    weights = 1 / (take.slip[1:] + take.slip[:-1] + 0.1) ** 4
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.sum(np.diff(soles[..., :2], axis=0) * weights[..., None], axis=2)


def _twists(pose: Pose, take: Take) -> np.ndarray:
    """(t - 1, 2): how far each foot turns, beyond any pivot that its clip meant."""
    pivoting = ground.eased(take.slip.max(axis=-1) / pose.skeleton.size / _FLAT - 1)
    return (swivels(pose.skeleton, pose.turns) - take.swivel * pivoting)[:-1]


def _offsets(errors: np.ndarray, planted: np.ndarray, most: float) -> np.ndarray:
    """What undoes each frame's error while a foot is planted, eased through the swings between."""
    offsets = np.zeros((len(planted), *errors.shape[1:]))
    for side in range(2):
        own, stances = offsets[:, side], ground.stretches(planted[:, side])
        for start, stop in stances:
            own[start + 1 : stop] = -np.cumsum(errors[start : stop - 1, side], axis=0)
            own[start:stop] -= own[start:stop].mean(axis=0)
        own *= most / np.maximum(np.linalg.norm(own, axis=-1, keepdims=True), most)
        for start, stop in ground.stretches(~planted[:, side]) if stances else ():
            before, after = (
                own[start - 1 if start else stop],
                own[stop if stop < len(own) else start - 1],
            )
            share = ground.eased(np.arange(1, stop - start + 1) / (stop - start + 1))
            own[start:stop] = before + share[:, None] * (after - before)
    return offsets


def _sink(pose: Pose, legs: list[list[int]], ankles: np.ndarray, fps: float) -> np.ndarray:
    """How far the pelvis comes down, smoothly, so that no knee snaps straight."""
    needed = np.zeros(len(ankles))
    for side, bones in enumerate(legs):
        now, straight = limbs.span(pose, bones)
        apart = pose.heads[:, bones[0]] - ankles[:, side]
        longest = (now + straight) / 2
        height = np.sqrt(np.maximum(longest**2 - np.sum(apart[:, :2] ** 2, axis=1), 0))
        needed = np.maximum(needed, np.minimum(apart[:, 2] - height, 0.1 * straight))
    reach = max(round(_SINK_SECONDS * fps), 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(needed, reach, "edge"), 2 * reach + 1)
    return ground.smoothed(windows.max(axis=1), 0.7 * reach)
