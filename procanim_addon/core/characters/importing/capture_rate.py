"""Tells the frame rate of a capture that has lost it, from the rhythm of its steps."""

from __future__ import annotations

import numpy as np

from .. import preparation
from ..clips import Clip
from ..skeleton import Skeleton
from ..sorting import Movement

_RATES = np.array([60.0, 120.0, 240.0])
#: For a grown person, from a stroll to a sprint: a step's length in m, and its time in s.
_LENGTHS, _SECONDS = (0.4, 0.7, 1.0, 1.6), (0.7, 0.55, 0.4, 0.32)
#: No one steps this many times more slowly than is usual. Less may be the actor's own way.
_TOO_SLOW = 1.9


def guess(skeleton: Skeleton, clip: Clip, fps: float) -> float | None:
    """Return a usual rate of capture, if a person's steps are in slow motion at `fps`."""
    if len(skeleton.legs) != 2:
        return None
    rate = float(_RATES[1])
    clip = preparation.trimmed(skeleton, preparation.grounded(skeleton, clip, rate))
    movement = Movement(skeleton, clip, rate)
    if movement.fault or len(movement.steps) < 3:
        return None
    # Not in metres: Blender's importer leaves a BVH file at any scale.
    frames = np.median(np.diff(movement.steps))
    found = frames / np.interp(movement.speed * frames / rate, _LENGTHS, _SECONDS)
    if found < _TOO_SLOW * fps:
        return None
    return float(_RATES[np.abs(np.log(_RATES / found)).argmin()])
