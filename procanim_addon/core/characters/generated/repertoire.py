"""The generated clips, and their words."""

from __future__ import annotations

import numpy as np

from ..clips import Clip, Mark
from . import gestures
from .body import posed
from .easing import Keys
from .gaits import RUN, WALK, Gait, Track, locomotion

_STEADY: Keys = {0: 1, 1: 1}
_STRAIGHT: Keys = {0: 0, 1: 0}
#: The pace changes from one footprint to a later one, so that no step is a mere shuffle.
_SETS_OFF, _HALTS = 1 + WALK.under, 2 + WALK.under
_STARTING: Keys = {_SETS_OFF: 0, _SETS_OFF + 0.25: 0.55, _SETS_OFF + 0.8: 1}
_STOPPING: Keys = {_HALTS - 0.9: 1, _HALTS - 0.3: 0.55, _HALTS: 0}
_START_CYCLES, _STOP_CYCLES = 4.0, 3.5


def clips(fps: float) -> list[Clip]:
    """Return all the clips. Each starts at frame 1, and a cycle's last pose is its first."""

    def travelling(name: str, gait: Gait, cycles: float, pace: Keys, turning: Keys) -> Clip:
        phase = np.linspace(0, cycles, _frames(cycles * gait.period, fps))
        controls = locomotion(gait, Track(gait, cycles, pace, turning), phase)
        return posed(name, controls, "yes" if (pace, turning) == (_STEADY, _STRAIGHT) else "no")

    def times(seconds: float) -> np.ndarray:
        return np.linspace(0, seconds, _frames(seconds, fps))

    made = []
    for word, gait, rate in (("walk", WALK, 45.0), ("run", RUN, 30.0)):
        made.append(travelling(word, gait, 2, _STEADY, _STRAIGHT))
        for side, left in (("left", rate), ("right", -rate)):
            # A right angle, between stretches that match the straight cycle.
            out = 1 + 90 / rate
            turning = {1.0: 0.0, 1.5: left, out: left, out + 0.5: 0.0}
            made.append(travelling(f"{word}_{side}", gait, out + 1.5, _STEADY, turning))
    return [
        *made,
        travelling("walk_start", WALK, _START_CYCLES, _STARTING, _STRAIGHT),
        travelling("walk_stop", WALK, _STOP_CYCLES, _STOPPING, _STRAIGHT),
        posed("stand", gestures.standing(times(gestures.BREATH)), "yes"),
        posed("wave", gestures.waving(times(gestures.WAVE)), "no"),
        posed("jump", gestures.jumping(times(gestures.JUMP)), "no"),
    ]


def marks(fps: float = 24) -> list[Mark]:
    """Return the words of `clips(fps)`."""

    def span(clip: str, word: str, start: float, end: float) -> Mark:
        return Mark(clip, word, (1 + round(start * fps), _frames(end, fps)))

    ways = ("", "_left", "_right")
    sets_off, halts = _SETS_OFF * WALK.period, _HALTS * WALK.period
    frame = 1 / fps
    return [
        *(Mark(word + way, word) for word in ("walk", "run") for way in ways),
        span("walk_start", "stand", 0, sets_off - frame),
        span("walk_start", "walk", sets_off, _START_CYCLES * WALK.period),
        span("walk_stop", "walk", 0, halts),
        span("walk_stop", "stand", halts + frame, _STOP_CYCLES * WALK.period),
        Mark("stand", "stand"),
        Mark("wave", "stand"),
        span("wave", "wave", *gestures.WAVING),
        span("jump", "stand", 0, gestures.JUMPING[0] - frame),
        span("jump", "jump", *gestures.JUMPING),
        span("jump", "stand", gestures.JUMPING[1] + frame, gestures.JUMP),
    ]


def _frames(seconds: float, fps: float) -> int:
    """Return the frames that span a time, with one at each end."""
    return max(round(seconds * fps), 1) + 1
