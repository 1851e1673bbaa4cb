"""Guesses the artist's words for every frame from a few marks, with one SVM a word.

After Arikan, Forsyth and O'Brien (2003). Artists mark what a word is and seldom what it is not,
and they leave most occurrences unmarked. So a frame without the word serves as a counter-example
only if it is unlike every example, and the more the artist has said about it, the less unlike
it needs to be.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...base.errors import InputError
from ..clips import Clip, Mark
from ..planar import true_runs
from ..skeleton import Skeleton
from . import demands
from .body import Body, mean
from .features import Features, distances, thinned

#: In the features' units: frames so near are the same action, and so far are surely another.
SAME, DIFFERENT = 0.25, 0.6
#: Two people wave far less alike than they walk.
GESTURE_SCALE = 0.55
#: Seconds beside a marked range that the artist is taken to have looked at.
BESIDE = 0.6
#: Seconds: guesses are evened out over this long, and shorter ones are dropped.
MIN_SECONDS = 0.2
#: Of each kind of example, which bounds the time that training takes.
MAX_EXAMPLES = 300
GAMMA, C = 1.5, 30.0


@dataclass(frozen=True)
class _Labels:
    """What the marks say of one word, as masks over the rows of all the clips."""

    examples: np.ndarray
    loose: np.ndarray  # Labelled with a whole clip, and not picked out.
    corrected: np.ndarray
    rivals: np.ndarray  # Marked with another word for the same half of the body.
    beside: np.ndarray  # In or near a marked range.


def annotate(
    skeleton: Skeleton, clips: list[Clip], marks: list[Mark], fps: float, wanted: bool = True
) -> tuple[list[Clip], list[str]]:
    """Return the clips with their words, and notices. Frames with no mark are guessed.

    Unless the words are `wanted`, the marks are only checked.
    """
    marked, whole, notices = _read_marks(clips, marks)
    if not (marked and wanted):
        return [replace(clip, words={}) for clip in clips], notices
    cuts = np.cumsum([len(clip) for clip in clips])[:-1]
    features = Features.of(Body.of_each(skeleton, clips, fps))
    gestures = {word: features.is_gesture(signs > 0) for word, signs in marked.items()}
    # A take of a jump is mostly the wait before and after it, which keeps the label of a whole
    # clip but must not teach it.
    examples_of = {}
    for word, signs in marked.items():
        lively = (signs > 0) & ~(whole[word] & _idle(features.weighed(gestures[word]), cuts))
        examples_of[word] = lively if lively.any() else signs > 0
    words = {}
    for word, signs in marked.items():
        guess = np.zeros(len(signs), bool)
        if (signs == 0).any():
            # "Run" on a frame speaks against "walk", but "wave" says nothing about the legs.
            alike = [examples_of[other] for other in marked if gestures[other] == gestures[word]]
            beside = [_widened(part > 0, round(BESIDE * fps)) for part in np.split(signs, cuts)]
            labels = _Labels(
                examples=examples_of[word],
                loose=whole[word],
                corrected=signs < 0,
                rivals=np.any(alike, axis=0) & (signs == 0),
                beside=np.concatenate(beside),
            )
            scores = _scores(*_prepared(features, gestures[word], labels))
            guess = np.concatenate([_threshold(part, fps) for part in np.split(scores, cuts)])
        words[word] = np.split(np.where(signs == 0, guess, signs > 0), cuts)
    return [
        replace(clip, words={word: parts[index] for word, parts in words.items()})
        for index, clip in enumerate(clips)
    ], notices


def _read_marks(
    clips: list[Clip], marks: list[Mark]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], list[str]]:
    """Return the marks over the rows of all clips, and notices.

    By word, the first has 1, -1 or 0 for unmarked, and the second whether a whole clip was
    labelled.
    """
    ends = np.cumsum([len(clip) for clip in clips])
    placements = {clip.name: (clip, end - len(clip)) for clip, end in zip(clips, ends, strict=True)}
    marked: dict[str, np.ndarray] = {}
    whole: dict[str, np.ndarray] = {}
    notices = []
    for mark in marks:
        try:
            word = demands.word(mark.word)
        except InputError as error:
            notices.append(f"A mark on '{mark.clip}' is ignored. {error}")
            continue
        signs = marked.setdefault(word, np.zeros(sum(ends[-1:]), np.int8))
        if mark.clip not in placements:
            continue  # Switched off or left out, which the artist is told elsewhere.
        clip, start = placements[mark.clip]
        first, last = sorted(mark.frames or (-np.inf, np.inf))
        rows = start + np.flatnonzero((clip.frames >= first) & (clip.frames <= last))
        if not len(rows):
            notices.append(
                f"The mark '{word}' on frames {first}-{last} of '{clip.name}' is ignored, since "
                f"that clip has frames {clip.frames.min()}-{clip.frames.max()}. Move or remove it."
            )
        signs[rows] = 1 if mark.holds else -1
        whole.setdefault(word, np.zeros(len(signs), bool))[rows] = mark.frames is None
    known = {word: marked[word] for word in sorted(marked) if (marked[word] > 0).any()}
    notices += [
        f"The word '{word}' has no examples in the clips that are in use. Label a clip, or mark "
        f"some of its frames, as '{word}'."
        for word in marked
        if word not in known
    ]
    return known, whole, notices


def _widened(mask: np.ndarray, rows: int) -> np.ndarray:
    wide = mask.copy()
    for start, end in true_runs(mask):
        wide[max(start - rows, 0) : end + rows] = True
    return wide


def _idle(points: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Return a mask of the rows on which a lively clip does next to nothing."""
    idle = []
    for effort in np.split(np.linalg.norm(points, axis=1), cuts):
        lively = effort.max() > 1.1 or np.mean(effort > 0.65) > 0.35
        idle.append(lively & (effort < np.clip(0.6 * effort.max(), 0.5, 0.8)))
    return np.concatenate(idle)


def _subsample(mask: np.ndarray) -> np.ndarray:
    return thinned(np.flatnonzero(mask), MAX_EXAMPLES)


def _prepared(features: Features, gesture: bool, labels: _Labels) -> tuple[np.ndarray, _Labels]:
    """Return the feature vectors to learn from, and the labels without misleading examples."""
    points, entire = features.weighed(gesture), features.weighed(gesture, other_half=1.0)
    examples, rivals = labels.examples.copy(), labels.rivals

    def gap(view: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
        return float(np.median(_nearest(view[_subsample(one)], view[_subsample(other)])))

    # Marks may part frames that differ only in the other half, as "sad" on one walk of many does.
    for one, other in ((labels.corrected, examples), (examples, rivals)):
        if one.any() and other.any():
            own = gap(points, one, other)
            if own < SAME and gap(entire, one, other) > own + SAME / 2:
                points = entire

    def votes(mask: np.ndarray) -> np.ndarray:
        near = _by_blocks(
            points[examples], points[_subsample(mask)], lambda d: np.mean(d < SAME, axis=1)
        )
        return near * mask.sum()

    # A clip that is labelled "run" may end in a walk, which more frames call "walk".
    if rivals.any():
        outvoted = labels.loose[examples] & (votes(rivals) > votes(examples))
        if outvoted.mean() < 0.75:
            examples[examples] = ~outvoted
    if gesture:
        # An arm on its way up is just like a runner's, so only the gesture at its height counts.
        effort = np.linalg.norm(features.upper, axis=1)
        slight = effort < 0.8 * np.median(effort[examples])
        points, examples, rivals = GESTURE_SCALE * points, examples & ~slight, rivals | slight
    return points, replace(labels, examples=examples, rivals=rivals)


def _scores(points: np.ndarray, labels: _Labels) -> np.ndarray:
    """Train an SVM, and return its score for each row: over 0 where the word holds."""
    positive = _farthest_points(points, labels.examples)
    gap = _nearest(points, points[positive])
    # A range often ends where the artist had marked enough, so what is beside it must differ more.
    passed = (labels.rivals & (gap > 0.7 * SAME)) | (labels.beside & (gap > 1.3 * SAME))
    passed_over = _farthest_points(points, passed)
    # Of a frame that nobody looked at, ask what it is most like. Zero is plain standing.
    known = np.vstack([points[passed_over], np.zeros(points.shape[1])])
    unlike = gap > np.clip(2 * _nearest(points, known), 1.5 * SAME, DIFFERENT)
    kinds = [
        (positive, 1.0),
        (_farthest_points(points, labels.corrected), 10.0),
        (passed_over, 0.5),
        (_farthest_points(points, unlike & ~passed & ~labels.corrected), 0.05),
    ]
    rows = np.concatenate([rows for rows, _ in kinds])
    if len(rows) == len(positive):
        return np.ones(len(points))  # Nothing in the clips is unlike the examples.
    # Only now, as the import takes a second.
    from sklearn.svm import SVC

    weights = np.concatenate([np.full(len(rows), weight) for rows, weight in kinds])
    svm = SVC(C=C, gamma=GAMMA)
    svm.fit(points[rows], np.arange(len(rows)) < len(positive), sample_weight=weights)
    # The machine's own decision function, as matrix products, which are ten times as fast.
    return svm.intercept_[0] + _by_blocks(
        points,
        svm.support_vectors_,
        lambda block: np.exp(-GAMMA * block**2) @ svm.dual_coef_[0],
    )


def _farthest_points(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return at most `MAX_EXAMPLES` of these rows, by farthest-point sampling.

    So a short mark is heard beside a long one, and the frame rate does not weigh the examples.
    """
    rows = thinned(np.flatnonzero(mask), 10 * MAX_EXAMPLES)
    pool = points[rows]
    squares, gaps = np.sum(pool**2, axis=1), np.full(len(rows), np.inf)
    chosen: list[int] = []
    while len(chosen) < MAX_EXAMPLES and gaps.max(initial=0) > 0.06**2:
        chosen.append(new := int(gaps.argmax()))
        gaps = np.minimum(gaps, squares + squares[new] - 2 * (pool @ pool[new]))
    return rows[chosen]


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _by_blocks(points, others, lambda block: block.min(axis=1))


def _by_blocks(
    points: np.ndarray, others: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Reduce each point's distances to `others` to a number, in bounded memory."""
    starts = range(0, len(points), 1024)
    return np.concatenate([reduce(distances(points[i : i + 1024], others)) for i in starts])


def _threshold(scores: np.ndarray, fps: float) -> np.ndarray:
    """Threshold scores, with gaps and guesses that are too short smoothed away."""
    holds = mean(np.clip(scores, -1, 1), MIN_SECONDS, fps) > 0
    for value in (False, True):
        for start, end in true_runs(holds == value):
            if end - start < min(MIN_SECONDS * fps, len(holds) / 2):
                holds[start:end] = not value
    return holds
