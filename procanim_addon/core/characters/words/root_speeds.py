"""Labels clips by the speed of their root, for those that nobody has labelled."""

from __future__ import annotations

import numpy as np

from .. import preparation
from ..clips import Clip, Mark
from ..planar import gaussian_smooth, true_runs
from ..skeleton import Skeleton

#: m/s for a grown person. People change gait at about 2; the classifier fills the gaps.
_GAITS = {"walk": (0.7, 1.9), "run": (2.3, np.inf)}
_STILL = 0.12  # m/s of the joints on average.
_MIN_SECONDS = 0.5  # s.
WALKING = 1.3


def speeds(skeleton: Skeleton, clip: Clip, fps: float) -> np.ndarray:
    """Return (f,) ground speeds in m/s, averaged over a step. An in-place cycle has its feet's."""
    root = preparation.grounded(skeleton, clip, fps).root
    return (
        np.linalg.norm(gaussian_smooth(np.gradient(root[:, :2], axis=0), 0.2 * fps), axis=1) * fps
    )


def marks(skeleton: Skeleton, clip: Clip, fps: float) -> list[Mark]:
    """Return marks for where a clip walks, runs and stands."""
    pace = speeds(skeleton, clip, fps) / np.sqrt(skeleton.size)  # Gaits go by the Froude number.
    joints = np.gradient(skeleton.pose(clip.root, clip.rotations).heads, axis=0)
    joint_speed = gaussian_smooth(np.linalg.norm(joints, axis=-1).mean(axis=1), 0.1 * fps) * fps
    upright = clip.root[:, 2] > np.quantile(clip.root[:, 2], 0.7) - 0.1 * skeleton.size
    found = {word: (slow < pace) & (pace < fast) for word, (slow, fast) in _GAITS.items()}
    if found["run"].any():
        del found["walk"]  # A runner who slows down does not walk.
    found["stand"] = (joint_speed < _STILL * skeleton.size) & upright
    return [
        Mark(clip.name, word, (int(clip.frames[start]), int(clip.frames[stop - 1])))
        for word, holds in found.items()
        for start, stop in true_runs(holds)
        if stop - start >= _MIN_SECONDS * fps
    ]


def by_word(
    skeleton: Skeleton, clips: list[Clip], said: list[Mark], fps: float
) -> dict[str, float]:
    """Return the median speed of the frames that are marked with each word."""
    measured = {clip.name: (clip.frames, speeds(skeleton, clip, fps)) for clip in clips}
    examples: dict[str, list[float]] = {}
    for mark in said:
        if mark.holds and mark.clip in measured:
            frames, pace = measured[mark.clip]
            first, last = mark.frames or (-np.inf, np.inf)
            examples.setdefault(mark.word, []).extend(pace[(first <= frames) & (frames <= last)])
    return {word: float(np.median(found)) for word, found in examples.items() if found}
