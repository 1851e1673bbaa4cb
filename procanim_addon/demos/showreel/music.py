"""The showreel's music: a chord to each shot, with more parts as it goes on."""

from __future__ import annotations

import functools

import numpy as np

from . import edit, synth
from .synth import clock, eased, hertz, lay

#: MIDI notes: the bass, then four voices that move by small steps from chord to chord.
_CHORDS = {
    "Dm": (38, 57, 62, 65, 69),
    "Bb": (34, 58, 62, 65, 70),
    "F": (41, 57, 60, 65, 69),
    "C": (36, 55, 60, 64, 67),
    "Gm": (43, 58, 62, 67, 70),
    "A": (33, 57, 61, 64, 69),
    "D": (38, 57, 62, 66, 69),
}
#: The voices that the plucked part takes in turn.
_FIGURE = (0, 2, 3, 1, 2, 3, 2, 1)
_BEAT = edit.BEAT / edit.FPS


def compose() -> np.ndarray:
    ends, random = edit.ends(), np.random.default_rng(2)
    tones, drums = synth.silence(ends[-1]), synth.silence(ends[-1])
    for cut, end in zip(edit.CUTS, ends, strict=True):
        start, (bass, *voices) = end - cut.beats * _BEAT, _CHORDS[cut.chord]
        if not cut.drive:  # Nothing while the fuse burns, and then the chord, low and wide.
            start = edit.second_of(cut, edit.BLAST)
            voices += [bass, bass + 12, bass + 19]
        for index, note in enumerate(voices):
            lay(tones, 0.05 * _pad(note, end - start), start, 0.5 * (-1) ** index)
        if cut.drive >= 1:
            steps = 4 if cut.drive >= 4 else 2 if cut.drive >= 2 else 1
            for step in range(cut.beats * steps):
                note, accent = voices[_FIGURE[step % 8]] + 12, 0.6 if step % steps else 1
                at = start + step * _BEAT / steps
                lay(tones, 0.11 * accent * _pluck(note), at, 0.35 * (-1) ** step)
        if cut.drive >= 2:
            lay(tones, 0.1 * _bass(bass, end - start), start)
        for beat in start + _BEAT * np.arange(cut.beats if cut.drive >= 3 else 0):
            lay(drums, 0.26 * _kick(), beat)
            if cut.drive >= 4:
                lay(drums, 0.02 * _shaker(random), beat + _BEAT / 2, 0.3)
    return synth.peaking(eased(synth.in_hall(tones, 2.2, 0.45) + drums, 0.02, 2.0), 0.5)


def _pad(note: int, seconds: float) -> np.ndarray:
    """Return a pad of two filtered saw waves, slightly detuned."""
    cycle, phase = np.linspace(0, 1, 1025), hertz(note) * clock(seconds + 0.25)
    saw = np.sum([np.sin(n * (2 * np.pi * cycle + n)) / n**1.6 for n in range(1, 7)], axis=0)
    first, second = (np.interp(phase * tune % 1, cycle, saw) for tune in (1, 1.004))
    return eased(first + second, 0.3, 0.4)


@functools.cache
def _pluck(note: int) -> np.ndarray:
    time = clock(1.0)
    phase = 2 * np.pi * hertz(note) * time
    partials = [np.sin(n * phase) * np.exp(-4.5 * n * time) / n**1.5 for n in range(1, 6)]
    return eased(np.sum(partials, axis=0), 0.003, 0.2)


def _bass(note: int, seconds: float) -> np.ndarray:
    """Return a bass note, with overtones so that small speakers can suggest it."""
    phase = 2 * np.pi * hertz(note) * clock(seconds)
    return eased(np.sin(phase) + 0.5 * np.sin(2 * phase) + 0.2 * np.sin(3 * phase), 0.02, 0.2)


def _kick() -> np.ndarray:
    time = clock(0.35)
    return eased(synth.glide(48 + 90 * np.exp(-time / 0.025)) * np.exp(-time / 0.09), 0.002, 0.05)


def _shaker(random: np.random.Generator) -> np.ndarray:
    return eased(synth.hiss(random, 0.12, 5000, 11000) * np.exp(-clock(0.12) / 0.03), 0.005, 0.02)
