"""The pieces that sounds are made of. A sound is an array of samples, or (samples, 2) in stereo."""

from __future__ import annotations

import wave
from pathlib import Path

import numpy as np

from ...core.base.files import atomic

RATE = 44_100


def clock(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE)) / RATE


def hertz(note: float) -> float:
    """Return the frequency of a MIDI note."""
    return 440 * 2 ** ((note - 69) / 12)


def glide(pitch: np.ndarray) -> np.ndarray:
    """Return a sine whose frequency is given sample by sample."""
    return np.sin(2 * np.pi * np.cumsum(pitch) / RATE)


def band(sound: np.ndarray, low: float, high: float) -> np.ndarray:
    """Filter a sound to between two frequencies, with 12 dB an octave on each side."""
    pitch = np.maximum(np.fft.rfftfreq(len(sound), 1 / RATE), 1e-3)
    gain = ((1 + (low / pitch) ** 4) * (1 + (pitch / high) ** 4)) ** -0.5
    return np.fft.irfft(np.fft.rfft(sound) * gain, len(sound))


def hiss(random: np.random.Generator, seconds: float, low: float, high: float) -> np.ndarray:
    """Return noise in a band, of unit power."""
    noise = band(random.standard_normal(round(seconds * RATE)), low, high)
    return noise / noise.std()


def eased(sound: np.ndarray, rise: float, fall: float) -> np.ndarray:
    """Fade a sound in and out over these many seconds, so that neither end clicks."""
    time = np.arange(len(sound)) / RATE
    share = np.minimum(np.minimum(time / rise, time[::-1] / fall), 1)
    return (sound.T * np.sin(share * np.pi / 2) ** 2).T


def silence(seconds: float) -> np.ndarray:
    return np.zeros((round(seconds * RATE), 2))


def lay(track: np.ndarray, sound: np.ndarray, at: float, pan: float = 0) -> None:
    """Add a sound to a stereo track, between -1 for left and 1 for right."""
    room, angle = track[round(at * RATE) :][: len(sound)], (pan + 1) * np.pi / 4
    room += sound[: len(room), None] * (np.cos(angle), np.sin(angle))


def in_hall(track: np.ndarray, seconds: float, wet: float) -> np.ndarray:
    """Add reverberation that takes `seconds` to fall by 60 dB."""
    random, time = np.random.default_rng(1), clock(seconds)
    size, sides = 1 << (len(track) + len(time)).bit_length(), []
    for side in track.T:
        echoes = eased(hiss(random, seconds, 180, 3500) * 1000 ** (-time / seconds), 0.03, 0.1)
        spectrum = np.fft.rfft(side, size) * np.fft.rfft(echoes / np.linalg.norm(echoes), size)
        sides.append(np.fft.irfft(spectrum)[: len(track)])
    return track + wet * np.column_stack(sides)


def peaking(track: np.ndarray, peak: float) -> np.ndarray:
    return track * (peak / np.abs(track).max())


def write(track: np.ndarray, path: Path) -> None:
    with atomic(path) as file, wave.open(file, "wb") as wav:
        wav.setparams((2, 2, RATE, len(track), "NONE", ""))
        wav.writeframes(np.round(track * 32767).astype("<i2").tobytes())
