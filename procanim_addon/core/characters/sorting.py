"""Tells a library's locomotion from its other clips: by the motion, with names as evidence.

Only a clip that steps along upright, turns on the spot or stands at ease can be locomotion. Among
those the judgement is relative, so a zombie's only walk is its walk, while a crouch beside a plain
walk is kept for when it is asked for.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import contacts, cycles, planar, quaternions
from .clips import Clip
from .skeleton import Pose, Skeleton

GAIT, IDLE, OTHER = "gait", "idle", "other"

#: m/s for a grown person: the slowest travel, the slowest run, and the joints of one at ease.
_GOING, _RUNNING, _CALM = 0.25, 2.0, 0.15
#: Of their heights at rest: a head lower than this is down, and a pelvis is in a crouch.
_DOWN, _CROUCH = 0.7, 0.84
_SLOWEST_WALK = 0.35  # m/s.
_STEP = 0.05  # m that a foot gets ahead of its mean place, and then behind it.
_LEAP_SECONDS, _REST_SECONDS = 0.25, 0.5
#: A clip is a variant of a plainer one whose speed is within this fraction of its own.
_SAME_SPEED = 0.2

_IDLE_WORDS = {"idle", "idling", "stand", "standing", "breathe", "breathing", "wait"}
_GAIT_WORDS = {
    *("walk", "walking", "jog", "jogging", "run", "running", "sprint", "sprinting", "dash"),
    *("trot", "canter", "gallop", "march", "marching", "stroll"),
}
#: These say nothing of the style.
_NEUTRAL_WORDS = {
    *("loop", "cycle", "fwd", "forward", "forwards", "in", "place", "rm", "normal", "neutral"),
    *("slow", "fast", "left", "right", "l", "r", "turn", "start", "stop"),
}
_ACTION_WORDS = re.compile(
    "attack|punch|kick|hit$|death|die$|dying|roll|dodge|jump|swim|climb|crawl|push|pull|danc|shoot"
    "|reload|fall|sit$|sitting|sleep|eat|pose$"
)


class Verdict(NamedTuple):
    kind: str  # `GAIT`, `IDLE` or `OTHER`.
    why: str  # A few words for the artist, such as "it crouches".


@dataclass(frozen=True, eq=False)
class Movement:
    """What a grounded clip does. Lengths and speeds are scaled to those of a grown person."""

    skeleton: Skeleton
    clip: Clip
    fps: float

    @cached_property
    def _pose(self) -> Pose:
        return self.skeleton.pose(self.clip.root, self.clip.rotations)

    @cached_property
    def shapes(self) -> np.ndarray:
        return cycles.shapes_of(self.skeleton, self.clip) / self.skeleton.size

    @cached_property
    def is_cycle(self) -> bool:
        return cycles.of(self.skeleton, self.clip, self.fps) is not None

    @cached_property
    def velocity(self) -> np.ndarray:
        """(f, 3): ahead, to the left, and the rate of turning, without the sway of the steps."""
        track = np.column_stack([self.clip.root[:, :2] / self.skeleton.size, self._pose.facing()])
        return planar.to_steps(planar.gaussian_smooth(track, 0.2 * self.fps, True)) * self.fps

    @cached_property
    def speeds(self) -> np.ndarray:
        return np.hypot(*self.velocity[:, :2].T)

    @cached_property
    def speed(self) -> float:
        return float(np.median(self.speeds[self.going])) if self.going.any() else 0.0

    @cached_property
    def effort(self) -> np.ndarray:
        """(f,): the RMS speed of the joints about the pelvis."""
        squares = np.sum(np.gradient(self.shapes, axis=0) ** 2, axis=-1).mean(axis=-1)
        return np.sqrt(planar.gaussian_smooth(squares, 0.15 * self.fps)) * self.fps

    def height(self, role: str) -> np.ndarray:
        """Return (f,) a joint's height, as a fraction of what it is at rest."""
        skeleton = self.skeleton
        bone = skeleton.roles.get(role, 0)
        ankles = skeleton.heads[[leg.foot for leg in skeleton.legs], 2].mean()
        floor = ankles - contacts.sole_heights(skeleton)[0]
        return self._pose.heads[:, bone, 2] / max(skeleton.heads[bone, 2] - floor, 1e-6)

    @cached_property
    def upright(self) -> np.ndarray:
        up = quaternions.rotate(self._pose.orientations[:, 0], quaternions.UP)
        return (up[:, 2] > 0.4) & (self.height("head") > 0.45)

    @cached_property
    def _planted(self) -> np.ndarray:
        return contacts.of_soles(self._pose.soles(), self.clip.root, self.skeleton.size, self.fps)

    @cached_property
    def going(self) -> np.ndarray:
        """A mask of the frames on which it travels or turns on its feet."""
        going = self.upright & ((self.speeds > _GOING) | (np.abs(self.velocity[:, 2]) > 0.3))
        lowest = self._pose.soles()[..., 2].min(axis=(1, 2))
        aloft = lowest > lowest.min() + 0.1 * self.skeleton.size
        for start, stop in planar.true_runs(aloft):
            runs = self.speeds[start:stop].mean() > _RUNNING
            if stop - start > _LEAP_SECONDS * self.fps * (1 + runs):
                margin = round(2 * _LEAP_SECONDS * self.fps)
                going[max(start - margin, 0) : stop + margin] = False
        return going

    @cached_property
    def steps(self) -> np.ndarray:
        """The rows by which the first foot has swung well ahead, or has been left well behind."""
        feet = self.shapes[:, -len(self.skeleton.legs) :]
        # Two legs take turns. An animal's pair may swing together, as in a gallop.
        swing = feet[:, 0, :2] - (feet[:, 1, :2] if len(self.skeleton.legs) == 2 else 0)
        if not self.going.any():
            return np.zeros(0, int)
        swing = swing - swing[self.going].mean(axis=0)
        along = swing @ np.linalg.svd(swing[self.going], full_matrices=False)[2][0]
        clear = np.flatnonzero(np.abs(along) > max(_STEP, 0.25 * along[self.going].std()))
        swaps = clear[1:][np.diff(along[clear] > 0)]
        return swaps[self.going[swaps]]

    @cached_property
    def fault(self) -> str:
        """Why it is no gait at all, or "" if it may be one."""
        if len(self.clip) < 4:
            return "it is only a pose"
        brief = self.going.sum() < 3 * self.fps
        if brief and not self.upright.all():
            return "it is not upright"
        ways = [self.speeds[a:b].sum() / self.fps for a, b in planar.true_runs(self.going)]
        turn = abs(self.velocity[self.going, 2].sum()) / self.fps
        # A step or two in a long take is only a shift of stance.
        mostly = self.going.mean() > 0.4
        if max(ways, default=0) < (0.6 if mostly else 2.0) and not (mostly and turn > 0.7):
            return "it goes nowhere"
        if len(self.steps) < (1 if self.is_cycle else 2):
            return "it takes no steps"
        if self.speed < _RUNNING / 2 and self._planted[self.going].any(axis=1).mean() < 0.5:
            return "its feet do not carry it"
        return ""

    @cached_property
    def creeps(self) -> bool:
        """Whether it gets somewhere upright, but only slowly, as a walk in slow motion does."""
        way = np.linalg.norm(self.clip.root[-1, :2] - self.clip.root[0, :2]) / self.skeleton.size
        return bool(way > 1 and self.upright.all() and np.median(self.speeds) < _SLOWEST_WALK)

    def oddities(self, rows: np.ndarray) -> dict[str, float]:
        """Return how far these rows are from plain in each way. Over 1 is plainly odd."""
        roles, speed = self.skeleton.roles, self.speeds[rows].mean()
        hands = [self._pose.head(role) for role in ("left_hand", "right_hand") if role in roles]
        raised = max(((hand - self.clip.root)[rows, 2].mean() for hand in hands), default=0)
        return {
            "it crouches": (1 - self.height("root")[rows].mean()) / (1 - _CROUCH),
            "it stoops": (1 - self.height("head")[rows].mean()) / (1 - _DOWN),
            "its hands are raised": (raised / self.skeleton.size - 0.04 * speed) / 0.27,
        }

    @cached_property
    def goes_ahead(self) -> bool:
        """Whether it travels the way that it faces, or else turns on the spot."""
        ahead, aside, turning = self.velocity[self.going].mean(axis=0)
        return bool(ahead > 1.5 * abs(aside) or (self.speed < 2 * _GOING and abs(turning) > 0.3))

    @cached_property
    def resting(self) -> np.ndarray:
        """A mask of the frames on which it stands still."""
        still = (self.speeds < _GOING / 2) & (self.effort < _CALM) & self._planted.all(axis=1)
        return still & self.upright & (self.height("root") > _CROUCH - 0.1)


def sort(movements: list[Movement]) -> dict[str, Verdict]:
    """Return a verdict on each clip, by name. A clip's own `role` overrules the judgement."""
    verdicts = {m.clip.name: Verdict(OTHER, "it is set to On Request") for m in movements}
    free = [m for m in movements if m.clip.role != "on_request"]
    shared = _shared_words([m.clip.name for m in movements])
    words = {m: _words(m.clip.name) - shared for m in movements}
    judged = _gaits([m for m in free if not m.fault], words)
    has_gait = any(verdict.kind == GAIT for verdict in judged.values())
    judged |= _idles([m for m in free if m.fault], words)
    for movement, verdict in judged.items():
        verdicts[movement.clip.name] = verdict
        if verdict.kind == OTHER and (movement.clip.role == "locomotion" or not has_gait):
            why = "it is set to Locomotion" if has_gait else "no clip walks"
            stays = movement.fault and not movement.creeps
            verdicts[movement.clip.name] = Verdict(IDLE if stays else GAIT, why)
    return verdicts


def all_free(verdicts: dict[str, Verdict], clips: list[Clip]) -> dict[str, Verdict]:
    """Return the verdicts with only those clips held back whose own `role` says so."""
    held = (c.name for c in clips if c.role == "auto" and verdicts[c.name].kind == OTHER)
    return verdicts | dict.fromkeys(held, Verdict(GAIT, "Locomotion Only is off"))


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _shared_words(names: list[str]) -> set[str]:
    """Return what every name has, such as the rig's own, which an importer puts there."""
    shared = set.intersection(*map(_words, names)) if len(names) > 1 else set()
    return shared - _GAIT_WORDS - _IDLE_WORDS


def _styles(words: set[str]) -> set[str]:
    return words - _GAIT_WORDS - _IDLE_WORDS - _NEUTRAL_WORDS


def _names_action(words: set[str]) -> bool:
    return any(map(_ACTION_WORDS.match, words))


def _gaits(stepping: list[Movement], words: dict[Movement, set[str]]) -> dict[Movement, Verdict]:
    worst = {}
    for movement in stepping:
        oddities = movement.oddities(movement.going)
        oddities["it goes backward or sideways"] = 9.0 * (not movement.goes_ahead)
        oddities["it is named as an action"] = 3.0 * _names_action(words[movement])
        why = max(oddities, key=oddities.__getitem__)
        worst[movement] = oddities[why], why

    def plain(movement: Movement) -> bool:
        """A library's only run may carry a rifle, but it may not be a roll or go backward."""
        odd, runs = worst[movement][0], movement.speed > _RUNNING
        rivals = [m for m in stepping if odd >= 3 or (m.speed > _RUNNING) == runs]
        return odd <= max(1, 1.3 * min(worst[m][0] for m in rivals))

    kept = list(filter(plain, stepping))
    verdicts = {m: Verdict(OTHER, worst[m][1]) for m in stepping}
    for m in kept:
        plainer = [
            other.clip.name
            for other in kept
            if words[other] & _GAIT_WORDS
            and _styles(words[other]) < _styles(words[m])
            and (m.is_cycle and other.is_cycle)
            and abs(other.speed - m.speed) < _SAME_SPEED * m.speed
            and abs(other.velocity[:, 2].mean() - m.velocity[:, 2].mean()) < 0.15
        ]
        pace = f"it goes at {m.speed * m.skeleton.size:.1f} m/s"
        verdicts[m] = (
            Verdict(OTHER, f"it is a variant of '{plainer[0]}'") if plainer else Verdict(GAIT, pace)
        )
    return verdicts


def _idles(staying: list[Movement], words: dict[Movement, set[str]]) -> dict[Movement, Verdict]:
    """Choose the clip that stands most at ease, or else all those with a moment of rest."""
    verdicts = {m: Verdict(OTHER, m.fault) for m in staying}
    staying = [m for m in staying if len(m.clip) >= 4]
    scores = {}
    for m in staying:
        named = bool(words[m] & _IDLE_WORDS)
        # A game's idle may bounce on its toes.
        lively = named and m.is_cycle and m.upright.all() and m.effort.mean() < 4 * _CALM
        if (m.resting.mean() > 0.9 or lively) and (m.is_cycle or len(m.clip) > m.fps):
            frozen = m.effort.max() < 1e-3
            scores[m] = (
                sum(max(odd, 0) for odd in m.oddities(m.upright).values())
                + m.effort.mean() / (2 * _CALM)
                + 1.0 * frozen
                + 0.5 * (not m.is_cycle)
                + 0.5 * (not named)
                + 0.25 * bool(_styles(words[m]))
                + 1.0 * _names_action(words[m])
            )
    if scores:
        best = min(scores, key=scores.__getitem__)
        for m, score in scores.items():
            alike = score < scores[best] + 0.2
            why = "it stands at ease" if alike else f"'{best.clip.name}' is a plainer idle"
            verdicts[m] = Verdict(IDLE if alike else OTHER, why)
        return verdicts
    for m in staying:
        if any(stop - start > _REST_SECONDS * m.fps for start, stop in planar.true_runs(m.resting)):
            verdicts[m] = Verdict(IDLE, "it has a still moment, and no clip is an idle")
    return verdicts
