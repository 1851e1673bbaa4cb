"""The artist's words for every frame, from a few marks: one SVM a word.

After Arikan, Forsyth and O'Brien (2003). Artists mark what a word is and seldom what it is not,
and they leave most occurrences unmarked. So a frame without the word serves as a counter-example
only if it is unlike every example, and the more the artist has said about it, the less unlike
it needs to be.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ....base.errors import InputError
from ..clips import Clip
from ..ground import stretches
from ..request import Mark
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
SHORTEST = 0.2
#: Of each kind of example, which bounds the time that training takes.
MOST = 300
GAMMA, C = 1.5, 30.0


@dataclass(frozen=True)
class _Lesson:
    """What the marks say of one word, as masks over the rows of all the clips."""

    examples: np.ndarray
    loose: np.ndarray  # Labelled with a whole clip, and not picked out.
    corrected: np.ndarray
    rivals: np.ndarray  # Marked with another word for the same half of the body.
    beside: np.ndarray  # In or near a marked range.


def annotate(
    skeleton: Skeleton, clips: list[Clip], marks: list[Mark], fps: float
) -> tuple[list[Clip], list[str]]:
    """The clips with their words, and notices. Marked frames stand; the rest are guessed."""
    said, whole, notices = _said(clips, marks)
    if not said:
        return [replace(clip, words={}) for clip in clips], notices
    cuts = np.cumsum([len(clip) for clip in clips])[:-1]
    features = Features.of(Body.of_each(skeleton, clips, fps))
    gestures = {word: features.is_gesture(says > 0) for word, says in said.items()}
    # A take of a jump is mostly the wait before and after it, which keeps the label of a whole
    # clip but must not teach it.
    taught = {}
    for word, says in said.items():
        lively = (says > 0) & ~(whole[word] & _idle(features.weighed(gestures[word]), cuts))
        taught[word] = lively if lively.any() else says > 0
    words = {}
    for word, says in said.items():
        guess = np.zeros(len(says), bool)
        if (says == 0).any():
            # "Run" on a frame speaks against "walk", but "wave" says nothing about the legs.
            alike = [taught[other] for other in said if gestures[other] == gestures[word]]
            beside = [_widened(part > 0, round(BESIDE * fps)) for part in np.split(says, cuts)]
            lesson = _Lesson(
                examples=taught[word],
                loose=whole[word],
                corrected=says < 0,
                rivals=np.any(alike, axis=0) & (says == 0),
                beside=np.concatenate(beside),
            )
            scores = _scores(*_prepared(features, gestures[word], lesson))
            guess = np.concatenate([_steady(part, fps) for part in np.split(scores, cuts)])
        words[word] = np.split(np.where(says == 0, guess, says > 0), cuts)
    return [
        replace(clip, words={word: parts[index] for word, parts in words.items()})
        for index, clip in enumerate(clips)
    ], notices


def _said(
    clips: list[Clip], marks: list[Mark]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], list[str]]:
    """By word, over the rows of all clips: 1, -1 or 0 for unmarked, and if labelled whole."""
    ends = np.cumsum([len(clip) for clip in clips])
    places = {clip.name: (clip, end - len(clip)) for clip, end in zip(clips, ends, strict=True)}
    said: dict[str, np.ndarray] = {}
    whole: dict[str, np.ndarray] = {}
    notices = []
    for mark in marks:
        try:
            word = demands.word(mark.word)
        except InputError as error:
            notices.append(f"A mark on '{mark.clip}' is ignored. {error}")
            continue
        says = said.setdefault(word, np.zeros(sum(ends[-1:]), np.int8))
        if mark.clip not in places:
            continue  # Switched off or left out, which the artist is told elsewhere.
        clip, start = places[mark.clip]
        first, last = sorted(mark.frames or (-np.inf, np.inf))
        rows = start + np.flatnonzero((clip.frames >= first) & (clip.frames <= last))
        if not len(rows):
            notices.append(
                f"The mark '{word}' on frames {first}-{last} of '{clip.name}' is ignored, since "
                f"that clip has frames {clip.frames.min()}-{clip.frames.max()}. Move or remove it."
            )
        says[rows] = 1 if mark.holds else -1
        whole.setdefault(word, np.zeros(len(says), bool))[rows] = mark.frames is None
    known = {word: said[word] for word in sorted(said) if (said[word] > 0).any()}
    notices += [
        f"The word '{word}' has no examples in the clips that are in use. Label a clip, or mark "
        f"some of its frames, as '{word}'."
        for word in said
        if word not in known
    ]
    return known, whole, notices


def _widened(mask: np.ndarray, rows: int) -> np.ndarray:
    wide = mask.copy()
    for start, end in stretches(mask):
        wide[max(start - rows, 0) : end + rows] = True
    return wide


def _idle(points: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The rows on which a lively clip does next to nothing."""
    idle = []
    for effort in np.split(np.linalg.norm(points, axis=1), cuts):
        lively = effort.max() > 1.1 or np.mean(effort > 0.65) > 0.35
        idle.append(lively & (effort < np.clip(0.6 * effort.max(), 0.5, 0.8)))
    return np.concatenate(idle)


def _few(mask: np.ndarray) -> np.ndarray:
    return thinned(np.flatnonzero(mask), MOST)


def _prepared(features: Features, gesture: bool, lesson: _Lesson) -> tuple[np.ndarray, _Lesson]:
    """The points to learn from, and the lesson without its misleading examples."""
    points, entire = features.weighed(gesture), features.weighed(gesture, other_half=1.0)
    examples, rivals = lesson.examples.copy(), lesson.rivals

    def gap(view: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
        return float(np.median(_nearest(view[_few(one)], view[_few(other)])))

    # Marks may part frames that differ only in the other half, as "sad" on one walk of many does.
    for one, other in ((lesson.corrected, examples), (examples, rivals)):
        if one.any() and other.any():
            own = gap(points, one, other)
            if own < SAME and gap(entire, one, other) > own + SAME / 2:
                points = entire

    def crowd(mask: np.ndarray) -> np.ndarray:
        near = _by_blocks(points[examples], points[_few(mask)], lambda d: np.mean(d < SAME, axis=1))
        return near * mask.sum()

    # A clip that is labelled "run" may end in a walk, which more frames call "walk".
    if rivals.any():
        outvoted = lesson.loose[examples] & (crowd(rivals) > crowd(examples))
        if outvoted.mean() < 0.75:
            examples[examples] = ~outvoted
    if gesture:
        # An arm on its way up is just like a runner's, so only the gesture at its height counts.
        effort = np.linalg.norm(features.upper, axis=1)
        slight = effort < 0.8 * np.median(effort[examples])
        points, examples, rivals = GESTURE_SCALE * points, examples & ~slight, rivals | slight
    return points, replace(lesson, examples=examples, rivals=rivals)


def _scores(points: np.ndarray, lesson: _Lesson) -> np.ndarray:
    """Over 0 where the word holds."""
    positive = _varied(points, lesson.examples)
    gap = _nearest(points, points[positive])
    # A range often ends where the artist had marked enough, so what is beside it must differ more.
    passed = (lesson.rivals & (gap > 0.7 * SAME)) | (lesson.beside & (gap > 1.3 * SAME))
    passed_over = _varied(points, passed)
    # Of a frame that nobody looked at, ask what it is most like. Zero is plain standing.
    known = np.vstack([points[passed_over], np.zeros(points.shape[1])])
    unlike = gap > np.clip(2 * _nearest(points, known), 1.5 * SAME, DIFFERENT)
    kinds = [
        (positive, 1.0),
        (_varied(points, lesson.corrected), 10.0),
        (passed_over, 0.5),
        (_varied(points, unlike & ~passed & ~lesson.corrected), 0.05),
    ]
    rows = np.concatenate([rows for rows, _ in kinds])
    if len(rows) == len(positive):
        return np.ones(len(points))  # Nothing in the clips is unlike the examples.
    # Only now, as the import takes a second.
    from sklearn.svm import SVC

    weights = np.concatenate([np.full(len(rows), weight) for rows, weight in kinds])
    machine = SVC(C=C, gamma=GAMMA)
    machine.fit(points[rows], np.arange(len(rows)) < len(positive), sample_weight=weights)
    # The machine's own decision function, as matrix products, which are ten times as fast.
    return machine.intercept_[0] + _by_blocks(
        points,
        machine.support_vectors_,
        lambda block: np.exp(-GAMMA * block**2) @ machine.dual_coef_[0],
    )


def _varied(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """At most MOST of these rows, each the farthest from those before it.

    So a short mark is heard beside a long one, and the frame rate does not weigh the examples.
    """
    rows = thinned(np.flatnonzero(mask), 10 * MOST)
    pool = points[rows]
    squares, gaps = np.sum(pool**2, axis=1), np.full(len(rows), np.inf)
    chosen: list[int] = []
    while len(chosen) < MOST and gaps.max(initial=0) > 0.06**2:
        chosen.append(new := int(gaps.argmax()))
        gaps = np.minimum(gaps, squares + squares[new] - 2 * (pool @ pool[new]))
    return rows[chosen]


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _by_blocks(points, others, lambda block: block.min(axis=1))


def _by_blocks(
    points: np.ndarray, others: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A number for each point from its distances to `others`, in bounded memory."""
    starts = range(0, len(points), 1024)
    return np.concatenate([reduce(distances(points[i : i + 1024], others)) for i in starts])


def _steady(scores: np.ndarray, fps: float) -> np.ndarray:
    holds = mean(np.clip(scores, -1, 1), SHORTEST, fps) > 0
    for value in (False, True):
        for start, end in stretches(holds == value):
            if end - start < min(SHORTEST * fps, len(holds) / 2):
                holds[start:end] = not value
    return holds
