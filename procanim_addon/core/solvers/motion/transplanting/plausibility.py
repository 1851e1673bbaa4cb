"""Tells transplants that look like captured motion from those that do not.

After Ikemoto and Forsyth (2004), with no labelling by hand: an SVM learns the artist's own clips
against corrupted copies of them. It sees faults and not poses, so an action that is new, such as a
run with a wave, is not held against a clip, and a handful of clips is enough.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....characters import quaternions
from ....characters.words.body import Body, mean, rate, rms
from ....characters.words.features import STEP, thinned

#: What each column of `faults` tells the artist.
FAULTS = (
    "an arm passes through the body",
    "an arm swings with the leg on its own side",
    "the body is off balance",
    "an arm jerks",
)
_TRUNK, _HEAD, _THIGH = 0.14, 0.11, 0.08  # m: radii, with half an arm's thickness.
_NOTICEABLE = 0.3  # Of a fault.
_MIN_SECONDS = 0.2  # Seconds that a fault must last to be seen.
_MAX_CORRUPTED = 12  # Clips that are corrupted, and seconds of each.
_MAX_EXAMPLES = 600  # Examples of each class.


class PlausibilityClassifier:
    """An SVM that learns captured clips against corrupted copies of them."""

    def __init__(self, captured: list[Body]) -> None:
        # Only now, as the import takes a second.
        from sklearn.svm import SVC

        random = np.random.default_rng(0)
        good, bad = [faults(body) for body in captured], []
        for index in thinned(np.arange(len(captured)), _MAX_CORRUPTED):
            body = captured[index]
            body = body.rows(range(min(len(body), round(_MAX_CORRUPTED * body.fps))))
            before = faults(body)
            for fault, corrupted in _corrupted_copies(body, random):
                # Swapping the arms of someone who stands spoils nothing.
                after = faults(corrupted)
                bad.append(after[after[:, fault] > np.maximum(before[:, fault] + _NOTICEABLE, 0.5)])
        classes = [np.concatenate(rows) for rows in (good, bad)]
        classes = [rows[thinned(np.arange(len(rows)), _MAX_EXAMPLES)] for rows in classes]
        # No fault at all is good and each at its worst is bad, whatever the clips happen to show.
        classes[0] = np.vstack([classes[0], np.zeros(len(FAULTS))])
        classes[1] = np.vstack([classes[1], np.eye(len(FAULTS)), np.ones(len(FAULTS))])
        labels = np.repeat([True, False], [len(rows) for rows in classes])
        self._svm = SVC(C=3.0, gamma=1.5).fit(np.concatenate(classes), labels)

    def score(self, body: Body, base: Body | None = None) -> tuple[float, str]:
        """Return the worst moment's score, which is over 0 if it looks captured, and its fault.

        A flaw that the `base` has too is not the transplant's.
        """
        found = faults(body)
        if base is not None:
            inherited = faults(base)
            found = np.where(inherited > _NOTICEABLE, np.maximum(found - inherited, 0), found)
        scores = mean(self._svm.decision_function(found), _MIN_SECONDS, body.fps)
        worst = scores.argmin()
        return float(scores[worst]), FAULTS[found[worst].argmax()]


def faults(body: Body) -> np.ndarray:
    """Return (f, 4): each of `FAULTS`, from 0 for none to 1 for a glaring one."""
    columns = [_intrusion(body) / 0.08, _pacing(body), _tilt(body) / 0.3, _jerk(body)]
    return np.clip(np.column_stack(columns), 0, 1)


def _intrusion(body: Body) -> np.ndarray:
    """Return how deep a forearm is in the trunk, the head or a thigh."""
    elbows, wrists = body.arms[:, :, 1:2], body.arms[:, :, 2:]
    points = (elbows + np.linspace(0, 1.2, 5)[:, None] * (wrists - elbows)).reshape(-1, 10, 3)
    neck = body.arms[:, :, 0].mean(axis=1)
    crown = body.head + 0.08 * quaternions.unit(body.head - neck)
    capsules = [(0 * neck, 0.85 * neck, _TRUNK), (body.head, crown, _HEAD)]
    capsules += [(body.legs[:, side, 0], body.legs[:, side, 1], _THIGH) for side in range(2)]
    depth = np.zeros(len(body))
    for start, end, radius in capsules:
        along, offsets = (end - start)[:, None], points - start[:, None]
        fraction = np.sum(offsets * along, axis=-1) / np.maximum(np.sum(along**2, axis=-1), 1e-9)
        gaps = np.linalg.norm(offsets - np.clip(fraction, 0, 1)[..., None] * along, axis=-1)
        depth = np.maximum(depth, radius - gaps.min(axis=1))
    return depth


def _pacing(body: Body) -> np.ndarray:
    """Return how much a lowered arm swings with the leg on its own side, which people never do."""
    fps, seconds = body.fps, 2 * STEP
    knees = body.legs[:, :, 1, 0] + body.legs[:, :, 2, 0]
    legs = (knees - knees[:, ::-1]) / 2
    # From the hips, since the shoulders' twist is part of the swing.
    arms = body.arms[:, :, 1:, 0].mean(axis=2)
    legs, arms = (values - mean(values, seconds, fps) for values in (legs, arms))
    sizes = rms(legs, seconds, fps), rms(arms, seconds, fps)
    together = mean(legs * arms, seconds, fps) / ((sizes[0] + 0.02) * (sizes[1] + 0.015))
    stepping = np.clip(sizes[0] / 0.08 - 0.5, 0, 1)
    lowered = np.clip(-mean(body.reach[..., 2], seconds, fps) / 0.1 - 0.5, 0, 1)
    return np.max(1.3 * together * stepping * lowered, axis=1)


def _tilt(body: Body) -> np.ndarray:
    """Return how far the upper body leans beyond the feet, and beyond what acceleration bears."""
    fps = body.fps
    chest = (body.arms[:, :, 0].mean(axis=1) + body.head)[:, :2] / 2
    push = rate(body.velocity[:, :2], fps)
    push += body.turning[:, None] * body.velocity[:, 1::-1] * (-1, 1)
    over = mean(chest - 0.5 * body.legs[:, :, 2, :2].mean(axis=1) - 0.6 * push / 9.81, STEP, fps)
    # People lean forward far more readily than back or aside.
    over[:, 0] = np.where(over[:, 0] > 0, np.maximum(over[:, 0] - 0.15, 0), over[:, 0])
    return np.linalg.norm(over, axis=1) - 0.05


def _jerk(body: Body) -> np.ndarray:
    """Return how sharply a wrist's path kinks, beyond its usual speed and kinks."""
    fps, wrists = body.fps, body.reach
    steps = np.linalg.norm(np.diff(wrists, axis=0, prepend=wrists[:1]), axis=-1)
    kinks = np.zeros_like(steps)
    kinks[1:-1] = np.linalg.norm(np.diff(wrists, 2, axis=0), axis=-1)
    usual = 0.04 + mean(steps + 2 * kinks, 2 * STEP, fps)
    worst = np.max(kinks / usual, axis=1)
    # A jump lasts one frame but catches the eye for longer.
    side = int(np.ceil(_MIN_SECONDS * fps / 2))
    return np.lib.stride_tricks.sliding_window_view(np.pad(worst, side), 2 * side + 1).max(1) - 0.8


def _corrupted_copies(body: Body, random: np.random.Generator) -> Iterator[tuple[int, Body]]:
    """Yield copies that go wrong as bad transplants do, each with the index of its fault."""
    shoulders = body.arms[:, :, :1]
    limbs = body.arms - shoulders

    def with_limbs(new: np.ndarray, sides: list[int]) -> Body:
        arms = body.arms.copy()
        arms[:, sides] = (shoulders + new)[:, sides]
        return replace(body, arms=arms)

    for sides in ([0], [1], [0, 1]):
        inside = random.uniform(0, 0.8) * shoulders.mean(axis=1, keepdims=True)
        aimed = quaternions.between(limbs[:, :, 2:], inside - shoulders)
        yield 0, with_limbs(quaternions.rotate(aimed, limbs), sides)
        yield 1, with_limbs(limbs[:, ::-1] * (1, -1, 1), sides)
        lean = quaternions.rotate(quaternions.yaw(random.uniform(0, 2 * np.pi)), np.eye(3)[0])
        turn = quaternions.about(lean, random.uniform(0.5, 0.9))
        arms, head = (quaternions.rotate(turn, points) for points in (body.arms, body.head))
        yield 2, replace(body, arms=arms, head=head)
        piece = (np.arange(len(body)) / (0.5 * body.fps)).astype(int)
        rows = np.arange(len(body)) + random.integers(len(body), size=piece[-1] + 1)[piece]
        yield 3, with_limbs(limbs[rows % len(body)], sides)
