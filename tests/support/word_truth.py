"""What the CMU clips show on each frame, by rules that know nothing of the classifier.

Run it for the accuracies in the manual.
"""

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter1d

from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.characters.words.annotations import annotate
from support import mocap

TAUGHT = {
    "walk": ["16_15", "16_21", "16_17"],
    "run": ["16_35", "16_45", "16_41"],
    "jump": ["16_01", "16_05"],
}


def truth(skeleton, clip, fps=24):
    """Label walk and run by root speed, jump by both feet in the air, wave by a raised hand."""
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
    """Return a word's balanced accuracy on all frames of the clips that have no mark."""
    others = [clip for clip in annotated if clip.name not in {mark.clip for mark in marks}]
    true = np.concatenate([truth(skeleton, clip, fps)[word] for clip in others])
    guess = np.concatenate([clip.words[word] for clip in others])
    return (guess[true].mean() + (~guess[~true]).mean()) / 2


def lesson(taught, whole):
    """Return marks: words in `whole` label their clips whole, and the others their true ranges."""
    marks = []
    for word, names in taught.items():
        for clip in mocap.clips(names):
            true = true_marks(mocap.skeleton(), clip, word)
            marks += [Mark(clip.name, word)] if word in whole else true
    return marks


def _print_accuracies():
    skeleton, clips, random = mocap.skeleton(), mocap.clips(), np.random.default_rng(1)

    def accuracies(marks, words=TAUGHT):
        found, _ = annotate(skeleton, clips, marks, 24)
        return np.array([100 * balanced_accuracy(skeleton, found, marks, word) for word in words])

    np.set_printoptions(precision=1)
    groups = {"walk": mocap.WALKS, "run": mocap.RUNS, "jump": mocap.JUMPS}
    draws = [
        {word: list(random.choice(groups[word], len(TAUGHT[word]), False)) for word in TAUGHT}
        for _ in range(50)
    ]
    for whole in ((), tuple(TAUGHT)):
        print("Whole clips" if whole else "True ranges", accuracies(lesson(TAUGHT, whole)))
        spread = np.array([accuracies(lesson(draw, whole)) for draw in draws])
        print("  50 draws: min", spread.min(0), "median", np.median(spread, 0), end=" ")
        print("under 90:", (spread < 90).sum(0))
    for word in TAUGHT:
        print(f"Only {word}", accuracies(lesson({word: TAUGHT[word]}, ()), [word]))
    for name in mocap.WAVES:
        print(f"Wave from {name}", accuracies(lesson(TAUGHT | {"wave": [name]}, ()), ["wave"]))


if __name__ == "__main__":
    _print_accuracies()
