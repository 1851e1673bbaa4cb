"""Mirrors a clip from left to right."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from . import quaternions
from .clips import Clip
from .skeleton import Skeleton

_OTHER = {"left": "right", "right": "left"}


def mirrored(skeleton: Skeleton, clip: Clip) -> Clip:
    """Return the clip with its sides swapped, in words such as "turn_left" too."""
    twins = _twins(skeleton)
    orientations = skeleton.pose(clip.root, clip.rotations).orientations[:, twins]
    orientations[..., 1:] = -_reflected(skeleton, orientations[..., 1:])
    # A rest pose need not be symmetric, so each bone first takes its twin's direction.
    along = skeleton.tails - skeleton.heads
    paired = (twins != np.arange(len(twins))) & along.any(axis=1) & along[twins].any(axis=1)
    fit = quaternions.between(along[paired], _reflected(skeleton, along[twins][paired]))
    orientations[:, paired] = quaternions.product(orientations[:, paired], fit)
    return replace(
        clip,
        name=f"{clip.name} (mirrored)",
        root=_reflected(skeleton, clip.root),
        rotations=skeleton.local(orientations),
        words={word: clip.words.get(swapped(word), holds) for word, holds in clip.words.items()},
    )


def swapped(word: str) -> str:
    return re.sub("left|right", lambda side: _OTHER[side[0]], word)


def _reflected(skeleton: Skeleton, vectors: np.ndarray) -> np.ndarray:
    leftward = np.cross(quaternions.UP, skeleton.forward)
    return vectors - 2 * (vectors @ leftward)[..., None] * leftward


def _twins(skeleton: Skeleton) -> np.ndarray:
    """Return each bone's opposite: the child of its parent's twin that lies across the body."""
    count, parents = len(skeleton.names), skeleton.parents
    below = np.array([skeleton.below(bone) for bone in range(count)])
    middles = (skeleton.heads + skeleton.tails) / 2 - skeleton.heads[0]
    centres = below @ middles / below.sum(axis=1, keepdims=True)
    apart = np.linalg.norm(_reflected(skeleton, centres)[:, None] - centres, axis=-1)
    for role, bone in skeleton.roles.items():  # Known limbs pair up, however they are posed.
        twin = skeleton.roles.get(swapped(role), bone)
        apart -= np.outer(below[:, bone] & ~below[:, twin], below[:, twin] & ~below[:, bone]) * 1e3
    twins = np.arange(count)
    for bone in range(1, count):
        if len(others := np.flatnonzero(parents == twins[parents[bone]])):
            twins[bone] = others[apart[bone, others].argmin()]
    return np.where(twins[twins] == np.arange(count), twins, np.arange(count))
