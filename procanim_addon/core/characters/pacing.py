"""Makes a gait at another speed, by changing its stride and its cadence ("stride warping").

A game's library may walk at 1 m/s and jog at 6, with nothing between. A blend of the two would
skate, since their feet are down for different shares of a stride. So the feet keep one gait's
timing, their tracks are scaled, and the legs reach for them.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from . import limbs, quaternions
from .cycles import Cycle
from .locomotion import Gait
from .skeleton import Skeleton

#: Ratios of speeds. A jog is up to the first times a walk, and made gaits are the second apart.
_ORDINARY_GAP, _RUNG = 2.5, 1.25
#: The most that a gait is sped up and slowed down, and the fastest walk in m/s of a grown person.
_BRISKEST, _SLOWEST, _FASTEST_WALK = 1.6, 0.36, 1.9
#: The period goes by these powers of the speed. A slower run has a shorter flight.
_PERIOD, _PERIOD_OF_SLOWED_RUN = -0.55, 0.15
_NEAR = 1.1  # Steering stretches strides by as much.
_SAMPLES = 32


def far_apart(gaits: list[Gait]) -> bool:
    """Return whether two of these gaits, which are in order, are too far apart for one bridge."""
    return any(b.speed > _ORDINARY_GAP * a.speed for a, b in itertools.pairwise(gaits))


def between(skeleton: Skeleton, gaits: list[Gait]) -> list[Gait]:
    """Return gaits for the speeds between these, which are in order."""
    made = []
    for slow, fast in itertools.pairwise(gaits):
        rungs = int(np.ceil(np.log(fast.speed / slow.speed) / np.log(_RUNG)))
        for speed in np.geomspace(slow.speed, fast.speed, rungs + 1)[1:-1].tolist():
            if speed < _briskest(skeleton, slow):
                made.append(paced(skeleton, slow, speed, fast))
            elif speed > _SLOWEST * fast.speed:
                made.append(paced(skeleton, fast, speed, slow))
    return made


def beyond(skeleton: Skeleton, gaits: list[Gait], pace: float) -> list[Gait]:
    """Return gaits slower than the first of these, or faster than the last, if `pace` is so."""
    if not gaits or not pace or gaits[0].speed / _NEAR < pace < gaits[-1].speed * _NEAR:
        return []
    slow, fast, ratios = gaits[0], gaits[-1], (_RUNG, _RUNG**2)
    if pace < slow.speed:
        return [paced(skeleton, slow, slow.speed / ratio) for ratio in ratios]
    faster = (fast.speed * ratio for ratio in ratios)
    return [paced(skeleton, fast, v) for v in faster if v < _briskest(skeleton, fast)]


def _briskest(skeleton: Skeleton, gait: Gait) -> float:
    """Return the speed that a gait can be taken to. A walk has more in hand than a run."""
    walking = min(_BRISKEST * gait.speed, _FASTEST_WALK * skeleton.size)
    return max(walking, 1.01 * _RUNG * gait.speed)


def paced(skeleton: Skeleton, gait: Gait, speed: float, neighbour: Gait | None = None) -> Gait:
    """Return a straight gait at another speed. Its bearing leans toward the `neighbour` gait's."""
    ratio, phases = speed / gait.speed, np.arange(_SAMPLES) / _SAMPLES
    slowed_run = ratio < 1 and gait.speed > _FASTEST_WALK * skeleton.size
    period = gait.period * ratio ** (_PERIOD_OF_SLOWED_RUN if slowed_run else _PERIOD)
    scale = speed * period / gait.stride
    lift = min(scale, 1) ** 0.7
    clip, other = gait.at(phases), (neighbour or gait).at(phases)
    pose, bones = skeleton.pose(clip.root, clip.rotations), [list(leg[:3]) for leg in skeleton.legs]

    soles, ahead = pose.soles(), skeleton.forward
    hips, balls = pose.heads[:, [leg.hip for leg in skeleton.legs]].mean(axis=0), soles[:, :, 1]
    balls = balls + (scale - 1) * ((balls - hips) @ ahead)[..., None] * ahead
    # A heel that strikes holds the ball up, so the foot is lowered by its lower end.
    rise = (soles[..., 2] - soles[..., 2].min(axis=0)).min(axis=-1)
    feet = [leg.foot for leg in skeleton.legs]
    own = pose.orientations[:, feet]
    flat = own[soles[..., 2].sum(axis=-1).argmin(axis=0), np.arange(len(feet))]
    orientations = quaternions.slerp(flat, own, np.full(own.shape[:2], np.sqrt(lift)))
    eased = quaternions.product(orientations, quaternions.inverse(own))
    heels = quaternions.rotate(eased, soles[:, :, 0] - soles[:, :, 1])
    floors = soles[..., 2].min(axis=0)
    balls[..., 2] = lift * rise + np.maximum(floors[:, 1], floors[:, 0] - heels[..., 2])
    targets = balls + heels

    share = 0.6 * (speed - gait.speed) / (neighbour.speed - gait.speed) if neighbour else 0.0
    in_legs = np.any([skeleton.below(leg.hip) for leg in skeleton.legs], axis=0)
    rotations = quaternions.slerp(clip.rotations, other.rotations, share * ~in_legs[None])
    middle = clip.root.mean(axis=0)
    root = middle + lift * (clip.root - middle)
    root[:, 2] += max(share * (other.root[:, 2].mean() - middle[2]), 0)
    # Lower the pelvis until each leg reaches without being straighter than it ever was.
    longest = np.array([limbs.span(pose, leg)[0].max() for leg in bones])
    spans = skeleton.pose(root, rotations).heads[:, [leg[0] for leg in bones]] - targets
    upright = np.sqrt(np.maximum(longest**2 - np.sum(spans[..., :2] ** 2, axis=-1), 0))
    root[:, 2] -= np.max(spans[..., 2] - upright, where=rise < 0.03 * skeleton.size, initial=0)

    pose = skeleton.pose(root, rotations)
    for index, (leg, hinge) in enumerate(zip(bones, skeleton.hinges, strict=True)):
        limbs.reach(pose, rotations, leg, targets[:, index], hinge, 0.0, orientations[:, index])
    name = f"{gait.name} (at {speed:.3g} m/s)"
    clip = replace(clip, name=name, root=root, rotations=rotations, paced=True)
    shift = complex(speed * period * (ahead[:2] @ (1, 1j)))
    return Gait(name, Cycle(clip, phases, period, 0.0, shift), speed, 0.0, 0.0)
