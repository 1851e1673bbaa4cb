"""Where each shot lies in a film, and which of its frames are shown there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..errors import InputError
from .shot_list import Shot

Size = tuple[int, int]


@dataclass(frozen=True)
class Footage:
    """What a shot turns out to be, once its file has been opened."""

    first: int
    last: int
    fps: float
    width: int
    height: int

    @property
    def rate(self) -> Fraction:
        return Fraction(self.fps).limit_denominator(1001)  # Undoes float32's rounding of NTSC.

    @property
    def seconds(self) -> Fraction:
        return (self.last - self.first + 1) / self.rate

    def frames_at(self, fps: int) -> list[int]:
        """The nearest of its frames to each of a film's. Its place in the film plays no part."""
        steps = range(math.ceil(self.seconds * fps))
        return [min(self.first + _nearest(step * self.rate / fps), self.last) for step in steps]


@dataclass(frozen=True)
class Place:
    start: int  # The film's frames count from 0.
    frames: list[int]  # The shot's frame for each of the film's from there.
    fade: int  # How many of those it fades in over.

    @property
    def end(self) -> int:
        return self.start + len(self.frames)


def _nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def usual_rate(footage: Sequence[Footage]) -> int:
    return 30 if all(round(each.fps) % 30 == 0 for each in footage) else 24


def largest(footage: Sequence[Footage]) -> Size:
    """Not the first shot's size, or putting the shots in another order would change them all."""
    return max(((each.width, each.height) for each in footage), key=lambda s: (s[0] * s[1], s))


def fitted(size: Size, frame: Size, enlarge: bool = True) -> Size:
    """The largest size of this shape that fits in the frame."""
    scale = min(frame[0] / size[0], frame[1] / size[1], math.inf if enlarge else 1)
    return max(round(size[0] * scale), 4), max(round(size[1] * scale), 4)


def lay_out(shots: Sequence[Shot], footage: Sequence[Footage], fps: int) -> list[Place]:
    """Times add up exactly and only then are rounded, so no error grows from shot to shot."""
    fades = [Fraction(shot.fade).limit_denominator(100_000) for shot in shots]
    places: list[Place] = []
    time = Fraction(0)
    for index, (shot, each) in enumerate(zip(shots, footage, strict=True)):
        name, seconds = f"Shot {index + 1}, {shot.name},", float(each.seconds)
        if each.seconds * fps < 1:
            raise InputError(f"{name} is shorter than one frame of the film. Give it more frames.")
        if (fading := sum(fades[index : index + 2])) > each.seconds:
            raise InputError(
                f"{name} lasts {seconds:.4g} s, and the fades into and out of it take "
                f"{float(fading):.4g} s. Shorten the fades, or lengthen the shot."
            )
        # The first shot has nothing to overlap, and comes out of black.
        begin = time - fades[index] if places else time
        start, time = _nearest(begin * fps), begin + each.seconds
        fade = _nearest((begin + fades[index]) * fps) - start
        places.append(Place(start, each.frames_at(fps)[: _nearest(time * fps) - start], fade))
    return places
