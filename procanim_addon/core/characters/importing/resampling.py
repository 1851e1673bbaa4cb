"""Resamples a clip to another frame rate."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import quaternions
from ..clips import Clip


def resampled(clip: Clip, own_fps: float, fps: float) -> Clip:
    """Return the clip at `fps`. Each row keeps the frame number of the nearest given row."""
    last, step = len(clip) - 1, own_fps / fps
    # A BVH file gives its frame time to a few digits only.
    if round(step) and abs(step / round(step) - 1) < 5e-4:
        step = round(step)
    if step == 1 or not last:
        return clip
    if quaternions.angle_between(clip.rotations[0], clip.rotations[-1]).max() < 0.01:
        # A cycle must still end as it starts, which is worth half a frame of its length.
        times = np.linspace(0, last, max(round(last / step), 1) + 1)
    else:
        times = np.arange(int(last / step + 1e-6) + 1) * step
    before = np.minimum(times.astype(int), last - 1)
    fraction = (times - before)[:, None]
    return replace(
        clip,
        root=clip.root[before] * (1 - fraction) + clip.root[before + 1] * fraction,
        rotations=quaternions.slerp(clip.rotations[before], clip.rotations[before + 1], fraction),
        frames=clip.frames[np.rint(times).astype(int)],
    )
