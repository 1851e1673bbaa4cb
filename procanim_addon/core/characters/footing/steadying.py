"""Steadies the feet of a cycle that was keyed by hand, in which they keep to no one speed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import limbs, planar
from ..cycles import Cycle
from ..skeleton import Skeleton

_SAMPLES = 48
_LOW = 0.025  # m above its lowest, for a grown person, within which a foot bears weight.
#: Feet that slip by less than this fraction of the gait's speed are left as they are.
_SLOPPY = 0.2


def steadied(skeleton: Skeleton, cycle: Cycle) -> Cycle:
    """Return a straight gait with each foot held still while it is down. Others are unchanged."""
    if cycle.turn or abs(cycle.shift) < skeleton.leg_length / 2:
        return cycle
    phases = np.arange(_SAMPLES) / _SAMPLES
    twice = cycle.travelling(np.concatenate([phases, 1 + phases]))
    balls = skeleton.pose(twice.root, twice.rotations).soles()[:, :, 1]
    offsets, slips = np.zeros((_SAMPLES, len(skeleton.legs), 3)), []
    for foot, ball in enumerate(balls.swapaxes(0, 1)):
        lift = ball[:, 2] - np.quantile(ball[:, 2], 0.1)
        runs = planar.true_runs(lift < _LOW * skeleton.size)
        # Of the two periods, take each contact that begins in the first, so that none is cut.
        stances = [np.arange(a, b) for a, b in runs if 0 < a <= _SAMPLES and b - a > 2]
        if not stances:
            return cycle
        rows = np.concatenate(stances)
        back = np.concatenate([ball[s, :2].mean(axis=0) - ball[s, :2] for s in stances])
        for axis in range(2):
            offsets[:, foot, axis] = np.interp(phases, rows / _SAMPLES, back[:, axis], period=1)
        slips += [np.linalg.norm(np.diff(ball[s, :2], axis=0), axis=1) for s in stances]
    if np.median(np.concatenate(slips)) * _SAMPLES < _SLOPPY * abs(cycle.shift):
        return cycle

    clip = cycle.on_the_spot(phases)
    pose, rotations = skeleton.pose(clip.root, clip.rotations), clip.rotations.copy()
    for index, (leg, hinge) in enumerate(zip(skeleton.legs, skeleton.hinges, strict=True)):
        target = pose.heads[:, leg.foot] + offsets[:, index]
        limbs.reach(
            pose, rotations, list(leg[:3]), target, hinge, 0, pose.orientations[:, leg.foot]
        )
    return replace(cycle, clip=replace(clip, rotations=rotations), phases=phases)
