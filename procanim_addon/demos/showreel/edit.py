"""Which seconds of which presets the showreel shows, and what is heard with them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

#: The rate of the shots' scenes. A beat of the music is 15 frames, and every cut falls on one.
FPS, BEAT = 24, 15


@dataclass(frozen=True)
class Cue:
    effect: str
    frame: int  # Of its shot's scene.
    volume: float


@dataclass(frozen=True)
class Cut:
    preset: str
    caption: str
    frames: tuple[int, int]
    chord: str
    drive: int  # How many of the music's parts play, from 0 for a held breath to 4.
    cues: tuple[Cue, ...] = ()
    fade: int = 0  # Frames of cross-fade into it.
    pale: bool = False  # Behind its caption, which is then dark.

    @property
    def length(self) -> int:
        return self.frames[1] - self.frames[0] + 1

    @property
    def beats(self) -> int:
        """Return a shot's beats, from the end of the shot before it to its own end."""
        return self.length // BEAT


#: The frame in which the kegs go up.
BLAST = 31
_BOUNCES = Cue("wobble", 16, 0.5), Cue("wobble", 43, 0.4), Cue("wobble", 60, 0.2)
_FLAPS = Cue("canvas", 21, 0.3), Cue("canvas", 46, 0.3)
_KEG = (
    Cue("fuse", 1, 0.3),
    Cue("blast", BLAST, 0.7),
    Cue("canvas", BLAST + 3, 0.35),
    Cue("wings", BLAST + 10, 0.4),
)
_BURSTS = tuple(Cue("firework", frame, 0.4) for frame in (26, 42, 53, 62, 79, 96, 105))

# fmt: off
CUTS = (
    Cut("murmuration", "Flocks", (7, 96), "Dm", 1, (Cue("wings", 20, 0.25),), fade=12),
    Cut("fish_school", "Predators", (12, 94), "Bb", 2, (Cue("bubbles", 16, 0.3),), fade=8),
    Cut("snowdrift", "Snow", (12, 79), "F", 2, (Cue("wind", 12, 0.3),), fade=8, pale=True),
    Cut("curve_types", "Curves", (1, 75), "C", 3),
    Cut("jelly_cube", "Soft bodies", (5, 64), "Dm", 3, _BOUNCES, pale=True),
    Cut("cape", "Cloth", (21, 80), "Bb", 4, _FLAPS, pale=True),
    Cut("walk_path", "Character motion", (106, 180), "Gm", 4),
    Cut("stampede", "Crowds", (121, 180), "Dm", 4, (Cue("hooves", 121, 0.35),), pale=True),
    Cut("burning_logo", "Smoke and fire", (13, 72), "Gm", 4, (Cue("wind", 13, 0.2),)),
    Cut("sparks", "Particles", (1, 45), "A", 4, (Cue("saw", 1, 0.25),)),
    Cut("powder_keg", "Explosions", (1, 90), "Dm", 0, _KEG),
    Cut("fireworks", "ProcAnim", (16, 120), "D", 2, _BURSTS),
)
# fmt: on


def ends() -> list[float]:
    """Return the second of the film at which each shot ends."""
    return [beats * BEAT / FPS for beats in itertools.accumulate(cut.beats for cut in CUTS)]


def second_of(cut: Cut, frame: int) -> float:
    """Return when a frame of a shot's scene comes up in the film."""
    return ends()[CUTS.index(cut)] - (cut.frames[1] + 1 - frame) / FPS
