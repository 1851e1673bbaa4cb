"""Fits a gait's stride to other speeds, with feet that keep still while they are planted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import limbs, planar, quaternions
from ..locomotion import Gait
from ..skeleton import Pose, Skeleton
from .poses import Poses, facing_x

_SAMPLES = 96  # Of a stride, from which its rows are interpolated.
_LOW = 0.03  # m. A foot that is this near its lowest, and goes back with the ground, is planted.
_MIN_LIFT = 0.05  # m, even in steps on the spot.
_RUNNING_DUTY = 0.36  # The fraction of a slow run's stride for which a foot is planted.
_STRAIGHT_LEG = 0.99
_LEAN = 0.4  # Of the lean that would balance a turn, as all of it would show in a change of stride.
_GRAVITY = 9.81


def sampled(skeleton: Skeleton, gait: Gait, slower: Poses | None) -> Poses:
    """Return one stride, in the phase at which its feet best match those of a slower gait."""
    cycle = facing_x(skeleton, gait.at(np.arange(_SAMPLES) / _SAMPLES))
    soles, step = cycle.pose(skeleton).soles(), gait.stride / _SAMPLES
    back = (np.roll(soles, 1, axis=0) - np.roll(soles, -1, axis=0))[..., 0] / (2 * step)
    heights = soles[..., 2] - soles[..., 2].min(axis=0)
    planted = ((heights < _LOW * skeleton.size) & (back > 0.6)).any(axis=-1)
    cycle = replace(cycle, planted=planted, step=step)
    if slower is None:
        return cycle
    ours, theirs = (
        np.fft.rfft(s[:, :, 1, 0], axis=0) for s in (soles, slower.pose(skeleton).soles())
    )
    shift = np.fft.irfft(ours * theirs.conj(), axis=0).sum(axis=1).argmax()
    return cycle.rows(np.roll(np.arange(_SAMPLES), -shift))


def refitted(
    skeleton: Skeleton, cycle: Poses, square: Poses, count: int, scale: float, aside: float = 0.0
) -> Poses:
    """Return a stride as `count` rows, `scale` times as long and `aside` times that to the left.

    A shorter stride is also calmer: it is blended toward the one row of `square`, which a stride
    of no length differs from only in lifting its feet.
    """
    rows, vigour = np.arange(count) * len(cycle) / count, min(abs(scale), 1.0) ** 0.7
    balls, own = np.empty((count, len(skeleton.legs), 3)), np.empty((count, len(skeleton.legs), 4))
    planted, feet = np.empty(balls.shape[:2], bool), [leg.foot for leg in skeleton.legs]
    for index, foot in enumerate(feet):
        timed = cycle.at(_longer_stance(rows, cycle.planted[:, index], vigour))
        pose, planted[:, index] = timed.pose(skeleton), timed.planted[:, index]
        balls[:, index], own[:, index] = pose.soles()[:, index, 1], pose.orientations[:, foot]
    still = square.pose(skeleton)
    home, swing = still.soles()[0, :, 1], (balls - balls.mean(axis=0))[..., 0]
    # A runner's high heels come down with the speed, but a walker's feet must still clear.
    lowest = min(_MIN_LIFT * skeleton.size / np.ptp(balls[..., 2], axis=0).max(), 1.0)
    targets = home + (balls - home) * (vigour, vigour, max(vigour**1.3, lowest))
    targets[..., 0] += (scale - vigour) * swing
    targets[..., 1] += aside * swing
    turned = quaternions.slerp(still.orientations[:, feet], own, vigour)
    step, body = cycle.step * len(cycle) / count, cycle.at(rows).mixed(square, 1 - vigour)
    body = replace(body, planted=planted, step=scale * step, sidestep=aside * step)
    return _pinned(skeleton, body, targets, turned)


def _longer_stance(rows: np.ndarray, planted: np.ndarray, vigour: float) -> np.ndarray:
    """Retime one foot's rows, as a slow run has far less flight than a fast one."""
    count, duty = len(planted), planted.mean()
    wanted = min(duty / max(vigour, 0.1), _RUNNING_DUTY)
    if wanted <= duty:
        return rows
    middle = np.angle(planted @ np.exp(2j * np.pi * np.arange(count) / count)) / (2 * np.pi)
    phases = (rows / count - middle + 0.5) % 1 - 0.5
    knots = [np.array([-1, -each, each, 1]) / 2 for each in (wanted, duty)]
    return (np.interp(phases, knots[0], knots[1]) + middle) * count


def squared(skeleton: Skeleton, cycle: Poses, rest: Poses | None) -> Poses:
    """Return one row with its feet side by side, halfway from `rest` to a gait's mean posture."""
    pose, legs = cycle.pose(skeleton), np.arange(len(skeleton.legs))
    soles = pose.soles()
    # A foot is flat when both of its ends are low.
    flat = (soles[..., 2] - soles[..., 2].min(axis=0)).sum(axis=-1).argmin(axis=0)
    turned = pose.orientations[flat, [leg.foot for leg in skeleton.legs]][None]
    ankles, hips = soles[flat, legs, 0], pose.heads[:, [leg.hip for leg in skeleton.legs]].mean(0)
    # Under the hips, and no nearer the middle than they are.
    ankles[:, 0] = hips[:, 0] if len(legs) == 2 else soles[:, :, 0, 0].mean(axis=0)
    ankles[:, 1] = np.where(abs(ankles[:, 1]) > abs(hips[:, 1]), ankles[:, 1], hips[:, 1])
    body = replace(
        cycle.rows([0]),
        root=np.append(cycle.root[:, :2].mean(axis=0), cycle.root[:, 2].max())[None],
        rotations=quaternions.unit(quaternions.continuous(cycle.rotations).mean(axis=0))[None],
        planted=np.ones((1, len(legs)), bool),
        step=0.0,
    )
    if rest is not None:
        height = max(body.root[0, 2], rest.root[0, 2])
        body = body.mixed(rest, 0.5)
        body.root[0, 2] = height
    body = _lowered(body.pose(skeleton), body, ankles[None])
    return _reaching(skeleton, body, ankles[None], turned)


def stepping_to(skeleton: Skeleton, start: Poses, end: Poses, count: int) -> Poses:
    """Return `count` rows between two that stand, in which the feet step over in turn."""
    fractions = np.arange(1, count + 1) / (count + 1)
    poses = start.pose(skeleton), end.pose(skeleton)
    body = start.rows([0] * count).mixed(end, planar.smoothstep(fractions))
    first, last = (pose.soles()[0, :, 0] for pose in poses)
    feet = [leg.foot for leg in skeleton.legs]
    # Four legs step in diagonal pairs.
    own = np.clip(2 * fractions[:, None] - np.array([0, 1, 1, 0])[: len(feet)], 0, 1)
    ankles = first + planar.smoothstep(own)[..., None] * (last - first)
    ankles[..., 2] += _MIN_LIFT * skeleton.size * np.sin(np.pi * own)
    before, after = (pose.orientations[:, feet] for pose in poses)
    turned = quaternions.slerp(before, after, planar.smoothstep(own))
    return _reaching(skeleton, replace(body, planted=own % 1 == 0), ankles, turned)


def between(skeleton: Skeleton, slower: Poses, faster: Poses, weight: float) -> Poses:
    """Return a stride that is part of the way from one gait to another."""
    count = round(len(slower) + weight * (len(faster) - len(slower)))
    a, b = (each.at(np.arange(count) * len(each) / count) for each in (slower, faster))
    body = a.mixed(b, weight) if weight < 0.5 else b.mixed(a, 1 - weight)
    body = replace(body, step=slower.step + weight * (faster.step - slower.step))
    pose = body.pose(skeleton)
    balls = [each.pose(skeleton).soles()[:, :, 1] for each in (a, b)]
    targets = balls[0] + weight * (balls[1] - balls[0])
    turned = pose.orientations[:, [leg.foot for leg in skeleton.legs]]
    return _pinned(skeleton, body, targets, turned)


def bent(skeleton: Skeleton, stride: Poses, turn: float, rate: float) -> Poses:
    """Return a stride along an arc, which turns left by `turn` in each of `rate` rows a second."""
    pose, feet = stride.pose(skeleton), [leg.foot for leg in skeleton.legs]
    # A planted foot keeps its bearing in the world, and comes round in the air.
    yaws = -_summed(np.full((*stride.planted.shape, 1), turn), stride.planted)[..., 0]
    turned = quaternions.product(quaternions.yaw(yaws), pose.orientations[:, feet])
    lean, rotations = _LEAN * stride.step * turn * rate**2 / _GRAVITY, stride.rotations.copy()
    roll = quaternions.about(np.array([1.0, 0, 0]), np.array(-lean))
    rotations[:, 0] = quaternions.product(roll, rotations[:, 0])
    body = replace(stride, rotations=rotations, turn=turn)
    return _pinned(skeleton, body, pose.soles()[:, :, 1], turned)


def standing_on(skeleton: Skeleton, poses: Poses, rest: Poses, weights: np.ndarray) -> Poses:
    """Blend toward the one row of `rest`. The feet go straight there, and not through the floor."""
    body = poses.mixed(rest, weights)
    balls, home = (each.pose(skeleton).soles()[:, :, 1] for each in (poses, rest))
    pose = body.pose(skeleton)
    turned = pose.orientations[:, [leg.foot for leg in skeleton.legs]]
    targets = balls + weights[:, None, None] * (home - balls)
    return _reaching(skeleton, body, targets - _balls_from_ankles(pose, turned), turned)


def _balls_from_ankles(pose: Pose, turned: np.ndarray) -> np.ndarray:
    """Return (n, legs, 3) from each ankle to its ball, once the feet are oriented as `turned`."""
    soles, feet = pose.soles(), [leg.foot for leg in pose.skeleton.legs]
    change = quaternions.product(turned, quaternions.inverse(pose.orientations[:, feet]))
    return quaternions.rotate(change, soles[:, :, 1] - soles[:, :, 0])


def _pinned(skeleton: Skeleton, body: Poses, balls: np.ndarray, turned: np.ndarray) -> Poses:
    """Put the feet near `balls`, so that none slips while the body travels by its step."""
    pose = body.pose(skeleton)
    ankles = balls - _balls_from_ankles(pose, turned)
    points = np.stack([ankles, balls], axis=2)
    # In a turn, moving a foot changes how far it is carried round.
    for _ in range(3 if body.turn else 1):
        later = planar.rotate_z(np.roll(points, -1, axis=0), body.turn)
        moves = (later - points)[..., :2] + (body.step, body.sidestep)
        # A foot rolls from its heel to its ball, so the end that moves less bears it.
        ends = np.linalg.norm(moves, axis=-1).argmin(axis=-1)
        slips = np.take_along_axis(moves, ends[..., None, None], axis=2)[:, :, 0]
        points[..., :2] -= _summed(slips, body.planted)[:, :, None]
    ankles = points[:, :, 0]
    return _reaching(skeleton, _lowered(pose, body, ankles), ankles, turned)


def _summed(slips: np.ndarray, planted: np.ndarray) -> np.ndarray:
    """Return the drift from (n, legs, k) slips of planted feet, which each makes up in the air."""
    held = (planted & np.roll(planted, -1, axis=0))[..., None]
    slips = slips * held
    slips -= ~held * slips.sum(axis=0) / np.maximum((~held).sum(axis=0), 1)
    drift = np.cumsum(slips, axis=0) - slips
    return drift - drift.mean(axis=0)


def _lowered(pose: Pose, body: Poses, ankles: np.ndarray) -> Poses:
    """Lower the pelvis, smoothly, as far as the planted feet need it to."""
    drop = np.zeros(len(body))
    for index, leg in enumerate(pose.skeleton.legs):
        now, straight = limbs.span(pose, list(leg[:3]))
        offset = pose.heads[:, leg.hip] - ankles[:, index]
        squared = np.maximum(now, _STRAIGHT_LEG * straight) ** 2 - np.sum(
            offset[:, :2] ** 2, axis=1
        )
        needed = offset[:, 2] - np.sqrt(np.maximum(squared, (0.6 * straight) ** 2))
        drop = np.maximum(drop, needed * body.planted[:, index])
    reach = max(len(body) // 12, 1)
    drop = np.max([np.roll(drop, shift) for shift in range(-reach, reach + 1)], axis=0)
    drop = planar.gaussian_smooth(np.tile(drop, 3), 0.6 * reach)[len(body) : 2 * len(body)]
    return replace(body, root=body.root - np.outer(drop, quaternions.UP))


def _reaching(skeleton: Skeleton, body: Poses, ankles: np.ndarray, turned: np.ndarray) -> Poses:
    pose, rotations = body.pose(skeleton), body.rotations.copy()
    for index, (leg, hinge) in enumerate(zip(skeleton.legs, skeleton.hinges, strict=True)):
        limbs.reach(pose, rotations, list(leg[:3]), ankles[:, index], hinge, 0.0, turned[:, index])
    return replace(body, rotations=rotations)
