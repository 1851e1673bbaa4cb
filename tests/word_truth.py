"""What the CMU clips show on each frame, by rules that know nothing of the classifier."""

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter1d

from procanim_addon.core.motion.brief import Mark


def truth(skeleton, clip, fps=24):
    """Walk and run by root speed, jump by both feet leaving the floor, wave by a raised hand."""
    pose = skeleton.pose(clip.root, clip.rotations)
    velocity = np.gradient(clip.root[:, :2], axis=0) * fps
    speed = np.linalg.norm(uniform_filter1d(velocity, fps // 2 + 1, axis=0, mode="reflect"), axis=1)
    lowest = pose.soles()[..., 2].min(axis=(1, 2))
    quarter = fps // 4
    flight = binary_opening(lowest > np.quantile(lowest, 0.1) + 0.08, np.ones(quarter))
    jump = binary_dilation(flight, iterations=quarter)  # With the take-off and the landing.
    raised = [
        pose.head(f"{side}_hand")[:, 2] > pose.head(f"{side}_shoulder")[:, 2]
        for side in ("left", "right")
    ]
    return {
        "walk": (speed > 0.5) & (speed <= 1.9) & ~jump,
        "run": (speed > 1.9) & ~jump,
        "jump": jump,
        "wave": np.any(raised, axis=0) & ~jump,
    }


def true_marks(skeleton, clip, word, fps=24):
    edges = np.flatnonzero(np.diff(truth(skeleton, clip, fps)[word], prepend=False, append=False))
    return [
        Mark(clip.name, word, (int(clip.frames[start]), int(clip.frames[end - 1])))
        for start, end in edges.reshape(-1, 2)
    ]


def balanced_accuracy(skeleton, annotated, marks, word, fps=24):
    """On all frames of the clips that have no mark."""
    others = [clip for clip in annotated if clip.name not in {mark.clip for mark in marks}]
    true = np.concatenate([truth(skeleton, clip, fps)[word] for clip in others])
    guess = np.concatenate([clip.words[word] for clip in others])
    return (guess[true].mean() + (~guess[~true]).mean()) / 2
