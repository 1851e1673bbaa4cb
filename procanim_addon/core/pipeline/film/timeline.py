"""Where each shot lies in a film, and which of its frames are shown there."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...base.errors import InputError
from .shot_list import Shot

Size = tuple[int, int]


@dataclass(frozen=True)
class Footage:
    """A shot's frame range, rate and size, as measured in its file."""

    first: int
    last: int
    fps: float
    width: int
    height: int

    @property
    def rate(self) -> Fraction:
        return exact_rate(self.fps)

    @property
    def seconds(self) -> Fraction:
        return (self.last - self.first + 1) / self.rate

    def frames_at(self, fps: Fraction) -> list[int]:
        """Return its nearest frame for each frame of a film at `fps`, wherever it is placed."""
        steps = range(math.ceil(self.seconds * fps))
        return [min(self.first + _nearest(step * self.rate / fps), self.last) for step in steps]


@dataclass(frozen=True)
class Place:
    """A shot's position in the film."""

    start: int  # The film's frames count from 0.
    frames: list[int]  # The shot's frame for each of the film's from there.
    fade: int  # How many of those it fades in over.

    @property
    def end(self) -> int:
        return self.start + len(self.frames)


def _nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def exact_rate(fps: float) -> Fraction:
    """Return the rate that a rounded one stands for: 23.976 is 24000/1001."""
    ntsc = Fraction(1000 * max(round(fps), 1), 1001)
    return ntsc if abs(fps / ntsc - 1) < 2e-4 else Fraction(fps).limit_denominator(1001)


def plain_rate(rate: Fraction) -> float:
    """Return a rate as people write it: 25, or 23.976."""
    return int(rate) if rate.denominator == 1 else round(float(rate), 3)


def usual_rate(footage: Sequence[Footage]) -> Fraction:
    """Return the rate of most of the running time; on a tie, the one that skips no frames."""
    seconds: defaultdict[Fraction, Fraction] = defaultdict(Fraction)
    for each in footage:
        seconds[each.rate] += each.seconds
    return max(seconds, key=lambda rate: (seconds[rate], rate))


def retimings(shots: Sequence[Shot], footage: Sequence[Footage], fps: Fraction) -> list[str]:
    """Return a sentence for each rate among the shots that is not the film's."""
    names: defaultdict[Fraction, dict[str, None]] = defaultdict(dict)
    for shot, each in zip(shots, footage, strict=True):
        names[each.rate][shot.name] = None
    return [
        f"The film runs at {plain_rate(fps)} fps, so it {'skips' if rate > fps else 'repeats'} "
        f"frames of what runs at {plain_rate(rate)} fps: {', '.join(names[rate])}."
        for rate in sorted(names.keys() - {fps})
    ]


def in_square_pixels(width: float, height: float, pixel_aspect: float) -> Size:
    """Return the size that shows a picture in its true shape, with neither side made smaller."""
    return max(int(width * max(pixel_aspect, 1)), 4), max(int(height / min(pixel_aspect, 1)), 4)


def largest(footage: Sequence[Footage]) -> Size:
    """Return the largest shot's size, which unlike the first's does not depend on their order."""
    return max(((each.width, each.height) for each in footage), key=lambda s: (s[0] * s[1], s))


def fitted(size: Size, frame: Size, enlarge: bool = True) -> Size:
    """Return the largest size of this shape that fits in the frame."""
    scale = min(frame[0] / size[0], frame[1] / size[1], math.inf if enlarge else 1)
    return max(round(size[0] * scale), 4), max(round(size[1] * scale), 4)


def lay_out(shots: Sequence[Shot], footage: Sequence[Footage], fps: Fraction) -> list[Place]:
    """Place the shots one after another, overlapping by their fades.

    Times add up exactly and only then are rounded, so no error grows from shot to shot.
    """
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
