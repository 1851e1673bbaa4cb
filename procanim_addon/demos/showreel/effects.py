"""The showreel's sound effects."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from . import synth
from .synth import clock, eased, glide, hiss, lay


def make(name: str) -> np.ndarray:
    """Synthesise a sound effect in stereo, the same each time."""
    sound = _EFFECTS[name](np.random.default_rng(5))
    stereo = sound if sound.ndim == 2 else np.column_stack([sound, sound])
    return synth.peaking(eased(stereo, 0.002, 0.05), 0.9)


def _crackle(random: Generator, seconds: float, rate: float) -> np.ndarray:
    """Return about `rate` ticks a second."""
    count = len(clock(seconds))
    ticks = (random.random(count) < rate / synth.RATE) * random.uniform(-1, 1, count)
    return synth.peaking(synth.band(ticks, 1200, 6000), 1)


def _blast(random: Generator) -> np.ndarray:
    time, track = clock(3.6), synth.silence(3.6)
    lay(track, 1.6 * glide(34 + 70 * np.exp(-time / 0.09)) * np.exp(-time / 0.45), 0)
    for pan in (-0.7, 0.7):
        # The higher a band, the sooner it dies: a crack, a roar, and then a rumble.
        for low, high, level, life in ((900, 5000, 0.4, 0.07), (150, 800, 0.5, 0.4)):
            lay(track, level * hiss(random, 3.6, low, high) * np.exp(-time / life), 0, pan)
        lay(track, 0.55 * hiss(random, 3.6, 35, 150) * np.exp(-time / 1.1), 0, pan)
        lay(track, 0.3 * _crackle(random, 3.6, 45) * np.exp(-time / 0.9), 0, pan)
    return eased(np.tanh(0.8 * track), 0.002, 1.0)


def _firework(random: Generator) -> np.ndarray:
    time, track = clock(1.6), synth.silence(1.6)
    lay(track, hiss(random, 1.6, 60, 420) * np.exp(-time / 0.07), 0)
    lay(track, 0.3 * hiss(random, 1.6, 600, 3000) * np.exp(-time / 0.02), 0)
    for pan in (-0.6, 0.6):
        lay(track, 0.4 * eased(_crackle(random, 1.1, 60), 0.2, 0.8), 0.25, pan)
    return synth.in_hall(track, 1.4, 0.5)


def _fuse(random: Generator) -> np.ndarray:
    spit = hiss(random, 1.25, 2500, 7000) * (1 + 0.35 * hiss(random, 1.25, 4, 25))
    return (0.16 * spit + _crackle(random, 1.25, 90)) * (0.6 + clock(1.25))


def _saw(random: Generator) -> np.ndarray:
    pitch = 880 * (1 + 0.008 * hiss(random, 1.85, 1, 7))
    whine = np.sum([glide(n * pitch) / n for n in range(1, 5)], axis=0)
    rasp = hiss(random, 1.85, 1800, 6000)
    return eased(0.12 * whine + 0.25 * rasp + _crackle(random, 1.85, 120), 0.02, 0.1)


def _wings(random: Generator) -> np.ndarray:
    """Return the sound of birds that each beat their wings at their own pace."""
    track = synth.silence(2.4)
    for _ in range(14):
        beats = np.sin(np.pi * random.uniform(6, 11) * clock(1.8)) ** 12
        bird = eased(hiss(random, 1.8, 450, 2200) * beats, 0.15, 1.4)
        lay(track, bird, 0.6 * random.random() ** 2, random.uniform(-0.9, 0.9))
    return track


def _canvas(random: Generator) -> np.ndarray:
    """Return the sound of cloth that cracks in the wind, ever more slowly."""
    track = synth.silence(1.4)
    for pan in (-0.7, 0.7):
        cracks = glide(np.interp(clock(1.4), (0, 1.4), (random.uniform(5, 7), 2.5))) ** 16
        lay(track, eased(hiss(random, 1.4, 140, 1100) * (0.15 + cracks), 0.03, 0.9), 0, pan)
    return track


def _wind(random: Generator) -> np.ndarray:
    track = synth.silence(3.0)
    for low, at, pan in ((250, 0, -0.6), (500, 0.4, 0), (850, 0.8, 0.6)):
        lay(track, eased(hiss(random, 2.2, low, 1.1 * low), 1.0, 1.2) * 250 / low, at, pan)
    return track


def _bubbles(random: Generator) -> np.ndarray:
    time, track = clock(0.12), synth.silence(3.2)
    lay(track, 0.2 * eased(hiss(random, 3.2, 50, 200), 0.5, 1.2), 0)
    for at in 2.4 * random.random(22) ** 1.5:
        bubble = glide(random.uniform(350, 1000) * (1 + 7 * time)) * np.exp(-time / 0.025)
        lay(track, random.uniform(0.3, 1) * eased(bubble, 0.003, 0.02), at, random.uniform(-1, 1))
    return synth.in_hall(track, 0.8, 0.5)


def _hooves(random: Generator) -> np.ndarray:
    """Return the sound of horses that each gallop in their own time, over a rumble."""
    time, track = clock(0.09), synth.silence(3.0)
    lay(track, 0.5 * hiss(random, 3.0, 40, 140), 0)
    for _ in range(9):
        pan, level, pitch = random.uniform((-0.9, 0.3, 70), (0.9, 1, 130))
        thud = glide(pitch * (1 + np.exp(-time / 0.01))) + 0.5 * hiss(random, 0.09, 200, 1100)
        thud = level * eased(thud * np.exp(-time / 0.018), 0.001, 0.02)
        strides = np.arange(random.uniform(0, 0.54), 2.6, random.uniform(0.5, 0.58))
        for at in np.add.outer(strides, (0, 0.08, 0.19, 0.28)).ravel():
            lay(track, thud, at, pan)
    return eased(track, 0.3, 0.7)


def _wobble(_: Generator) -> np.ndarray:
    time = clock(0.7)
    pitch = 147 * (1 - 0.4 * np.exp(-time / 0.06)) * (1 + 0.16 * np.sin(2 * np.pi * 11 * time))
    return (glide(pitch) + 0.4 * glide(2 * pitch)) * np.exp(-time / 0.17)


_EFFECTS: dict[str, Callable[[Generator], np.ndarray]] = {
    "blast": _blast,
    "bubbles": _bubbles,
    "canvas": _canvas,
    "firework": _firework,
    "fuse": _fuse,
    "hooves": _hooves,
    "saw": _saw,
    "wind": _wind,
    "wings": _wings,
    "wobble": _wobble,
}
