"""New clips with one clip's arms or upper body on another's legs (Ikemoto and Forsyth 2004).

The artist asks for some by name. Others serve a demand such as "run wave" that no clip meets.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ....base.errors import InputError, unknown
from ....characters.clips import Clip
from ....characters.planar import true_runs
from ....characters.skeleton import Skeleton
from ....characters.words.body import Body
from ....characters.words.demands import Demand
from ....characters.words.features import Features, distances
from ....characters.words.strides import strides
from ..report import Verdict
from ..request import Transplant
from . import grafting
from .grafting import ARMS, Timing
from .plausibility import PlausibilityClassifier

#: Seconds for which words must hold together to be of use.
MIN_SECONDS = 0.5
#: For one demand: the most bases that are used, and the most donors that are tried.
MAX_BASES, MAX_DONORS = 7, 4


def transplanted(
    skeleton: Skeleton,
    clips: list[Clip],
    asked: list[Transplant],
    demands: list[Demand],
    fps: float,
) -> tuple[list[Clip], list[Verdict], list[str]]:
    """Return the new clips that look real, a verdict on each that was tried, and notices."""
    builder = _TransplantBuilder(skeleton, {clip.name: clip for clip in clips}, fps)
    for transplant in dict.fromkeys(asked):
        builder.make(transplant)
    for wanted, forbidden in dict.fromkeys(_mixes(demands, fps)):
        if wanted and len(wanted | forbidden) > 1:
            builder.supply(set(wanted), set(forbidden))
    return builder.made, builder.verdicts, builder.notices


def _mixes(demands: list[Demand], fps: float) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
    """Yield the wanted and forbidden words of each demand, and of those that overlap a while."""
    groups = [[demand] for demand in demands]
    for first in sorted({demand.first for demand in demands}):
        groups.append([d for d in demands if d.first <= first <= d.last + 1 - MIN_SECONDS * fps])
    for group in groups:
        yield (
            frozenset(word for demand in group for word in demand.wanted),
            frozenset(word for demand in group for word in demand.forbidden),
        )


@dataclass
class _TransplantBuilder:
    """Makes transplants, and keeps what they share. Costly parts are computed on first use."""

    skeleton: Skeleton
    clips: dict[str, Clip]
    fps: float
    made: list[Clip] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @cached_property
    def bodies(self) -> dict[str, Body]:
        bodies = Body.of_each(self.skeleton, list(self.clips.values()), self.fps)
        return dict(zip(self.clips, bodies, strict=True))

    @cached_property
    def classifier(self) -> PlausibilityClassifier:
        return PlausibilityClassifier(list(self.bodies.values()))

    @cached_property
    def gestures(self) -> set[str]:
        """The words that are about the upper body."""
        features, clips = Features.of(list(self.bodies.values())), self.clips.values()
        words = {word for clip in clips for word in clip.words}
        held = {word: np.concatenate([_holds(c, {word}) for c in clips]) for word in words}
        return {word for word, holds in held.items() if holds.any() and features.is_gesture(holds)}

    def make(self, transplant: Transplant) -> None:
        """Make a transplant that the artist asked for by name."""
        for name in (transplant.base, transplant.donor):
            if name not in self.clips:
                raise unknown("clip to transplant called", name, self.clips)
        base = self.clips[transplant.base]
        donor = self.clips[transplant.donor]
        part = transplant.part
        grafting.bones_of(self.skeleton, part)
        legs, arms = self.bodies[base.name], self.bodies[donor.name]
        gesture = None if transplant.frames else self._gesture(donor, part)
        stretch = gesture or _stretch(donor, transplant)
        timing = grafting.in_step(legs, arms, stretch) or (
            grafting.repeated([legs], arms, part, stretch)[0]
            if gesture and strides(legs) is not None
            else grafting.played(legs, arms, part, stretch)
        )
        if fault := self._attempt(base, donor, part, timing):
            self.notices.append(
                f"The transplant '{self.verdicts[-1].name}' is left out, since {fault}. Try other "
                "frames of the donor, another part or another base."
            )

    def supply(self, wanted: set[str], forbidden: set[str]) -> None:
        """Make clips with all the wanted words, unless there is one."""
        clips = [*self.clips.values(), *self.made]
        if any(self._spans(clip, wanted, forbidden) for clip in clips):
            return
        cause = "none of the words is about the arms or the upper body"
        gestures = sorted(wanted & self.gestures)
        if gestures:
            cause = "no two clips hold them between them for half a second"
        splits = (itertools.combinations(gestures, n) for n in range(len(gestures), 0, -1))
        for given in map(set, itertools.chain(*splits)):
            bases = self._bases(wanted - given, forbidden - self.gestures)
            donors = self._donors(given, forbidden & self.gestures) if bases else []
            for donor, stretch in donors:
                arms = self.bodies[donor.name]
                part, count = _part(arms, stretch), len(self.made)
                legs = [self.bodies[base.name] for base in bases]
                timings = grafting.repeated(legs, arms, part, stretch)
                for base, body, looped in zip(bases, legs, timings, strict=True):
                    # An upper body that was captured on the move keeps its own step.
                    timing = grafting.in_step(body, arms, stretch) or looped
                    cause = self._attempt(base, donor, part, timing)
                if any(self._spans(clip, wanted, forbidden) for clip in self.made[count:]):
                    return
                del self.made[count:]
                self.verdicts[:] = [v for v in self.verdicts if not v.accepted or self._has(v.name)]
                cause = cause or "the words need the same arm"
        self.notices.append(
            f"No clip holds '{' '.join(sorted(wanted))}' together, and no transplant does, since "
            f"{cause}. Add a clip that does, or ask for a transplant by name."
        )

    def _has(self, name: str) -> bool:
        return any(clip.name == name for clip in self.made)

    def _spans(self, clip: Clip, wanted: set[str], forbidden: set[str]) -> list[range]:
        spans = true_runs(_holds(clip, wanted, forbidden))
        return [range(*span) for span in spans if span[1] - span[0] >= MIN_SECONDS * self.fps]

    def _gesture(self, donor: Clip, part: str) -> range | None:
        """Return the longest stretch in which the part does something that has a word."""
        spans = [s for word in sorted(self.gestures) for s in self._spans(donor, {word}, set())]
        spans = [span for span in spans if _carries(part, _part(self.bodies[donor.name], span))]
        return max(spans, key=len, default=None)

    def _donors(self, words: set[str], forbidden: set[str]) -> list[tuple[Clip, range]]:
        """Return donors, the best first: a clear gesture, in a clip that is mostly about it."""

        def merit(donor: tuple[Clip, range]) -> float:
            clip, span = donor
            body = self.bodies[clip.name]
            lively = grafting.activity(body, _part(body, span))[span].mean()
            return lively + len(span) / len(clip) + 0.2 * min(len(span) / self.fps, 1.5)

        found = [
            (c, span) for c in self.clips.values() for span in self._spans(c, words, forbidden)
        ]
        return sorted(found, key=merit, reverse=True)[:MAX_DONORS]

    def _bases(self, words: set[str], forbidden: set[str]) -> list[Clip]:
        """Return a long straight clip, then those that differ most in turn and speed."""
        found = [clip for clip in self.clips.values() if self._spans(clip, words, forbidden)]
        if not found:
            return []
        fractions = np.array([_holds(clip, words, forbidden).mean() for clip in found])
        found = list(itertools.compress(found, fractions >= 0.75 * fractions.max()))
        ways = np.array([
            (body.turning.mean(), 0.3 * np.linalg.norm(body.velocity[:, :2], axis=1).mean())
            for body in (self.bodies[clip.name] for clip in found)
        ])  # fmt: skip
        worth = np.array([len(c) * _holds(c, words, forbidden).mean() ** 4 for c in found])
        chosen = [int(np.argmax(np.log(worth) - 5 * np.abs(ways[:, 0])))]
        while (
            len(chosen) < MAX_BASES and (gaps := distances(ways, ways[chosen]).min(1)).max() > 0.05
        ):
            chosen.append(int(np.argmax(gaps * np.sqrt(worth) * (gaps > 0.05))))
        return [found[index] for index in chosen]

    def _attempt(self, base: Clip, donor: Clip, part: str, timing: Timing) -> str:
        """Keep the transplant if it looks real, and else return its fault."""
        clip = grafting.grafted(base, donor, grafting.bones_of(self.skeleton, part), timing)
        plain = f"{base.name} + {part.replace('_', ' ')} of {donor.name}"
        taken = {*self.clips, *(verdict.name for verdict in self.verdicts)}
        names = itertools.chain([plain], (f"{plain} ({n})" for n in itertools.count(2)))
        name = next(name for name in names if name not in taken)
        body = Body.of(self.skeleton, clip, self.fps)
        score, fault = self.classifier.score(body, self.bodies[base.name])
        self.verdicts.append(Verdict(name, score > 0, score))
        if score <= 0:
            return fault
        words = self._words(base, donor, part, np.rint(timing.rows).astype(int))
        self.made.append(replace(clip, name=name, words=words, base=base.name, loop="no"))
        return ""

    def _words(self, base: Clip, donor: Clip, part: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return a transplant's words. A gesture comes and goes with the part that makes it."""
        words = {word: _holds(base, {word}) for word in base.words | donor.words}
        for word in self.gestures & words.keys():
            for start, end in true_runs(words[word]):
                if _carries(part, _part(self.bodies[base.name], range(start, end))):
                    words[word][start:end] = False
            given = _holds(donor, {word})[rows]
            if given.any() and _carries(part, _part(self.bodies[donor.name], rows[given])):
                words[word] |= given
        return words


def _stretch(donor: Clip, transplant: Transplant) -> range:
    """Return the donor's rows that were asked for."""
    if transplant.frames is None:
        return range(len(donor))
    (first, last), start, end = sorted(transplant.frames), donor.frames.min(), donor.frames.max()
    spans = true_runs((donor.frames >= first) & (donor.frames <= last))
    # A cycle has lost its last frame, which repeats its first.
    if not len(spans) or first < start or last > end + 1:
        raise InputError(
            f"The transplant onto '{transplant.base}' takes frames {first}-{last} of "
            f"'{donor.name}', which has frames {start}-{end}. Choose frames within those."
        )
    return max((range(*span) for span in spans), key=len)


def _holds(clip: Clip, wanted: set[str], forbidden: set[str] | None = None) -> np.ndarray:
    holds = np.ones(len(clip), bool)
    for word in wanted:
        holds &= clip.words.get(word, False)
    for word in (forbidden or set()) & clip.words.keys():
        holds &= ~clip.words[word]
    return holds


def _part(body: Body, rows: range | np.ndarray) -> str:
    """Return the smallest part that makes the gesture, so that the other arm can go on swinging."""
    left, right = (grafting.activity(body, part)[rows].mean() for part in ("left_arm", "right_arm"))
    stoop = np.linalg.norm(body.head[rows, :2], axis=1).mean()
    if max(left, right) < max(0.25, 2 * stoop):
        return "upper_body"
    if min(left, right) > 0.5 * max(left, right):
        return "arms"
    return "left_arm" if left > right else "right_arm"


def _carries(moved: str, making: str) -> bool:
    """Return whether moving one part moves a gesture that is made with another."""
    if making == "upper_body":
        return moved == making
    return bool(set(ARMS[moved]) & set(ARMS[making]))
