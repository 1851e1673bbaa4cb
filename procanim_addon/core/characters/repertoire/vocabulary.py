"""The words that a character knows: those marked on its clips, and its clips' own names."""

from __future__ import annotations

import re

import numpy as np

from ..clips import Clip, Mark
from ..planar import true_runs

#: Parts of clips' names that say nothing about what is done.
_FILLERS = frozenset({"loop", "idle", "armature", "mixamo", "com", "layer", "take", "action", "rm"})


def spelt(name: str) -> str:
    """Return the word that a clip's name stands for: "Idle_Talking_Loop.001" is "talking"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\.\d+$", "", name))
    parts = re.findall(r"[^\W_]+", spaced.lower())
    return "_".join([part for part in parts if part not in _FILLERS] or parts)


def words(names: list[str], marks: list[Mark]) -> set[str]:
    """Return the words of clips with these names and marks."""
    return {*map(spelt, names), *(spelt(mark.word) for mark in marks if mark.holds)} - {""}


def example(word: str, clips: list[Clip], marks: list[Mark]) -> tuple[Clip, slice] | None:
    """Return the clip and the rows that show a word best. A mark counts for more than a name."""
    word, found = spelt(word), []
    for clip in clips:
        holds = np.zeros(len(clip), bool)
        for mark in marks:
            if mark.clip == clip.name and spelt(mark.word) == word:
                first, last = mark.frames or (-np.inf, np.inf)
                holds[(clip.frames >= first) & (clip.frames <= last)] = mark.holds
        found += [(clip, slice(*run)) for run in true_runs(holds)]
    named = [(clip, slice(0, len(clip))) for clip in clips if spelt(clip.name) == word]
    return max(found or named, key=lambda each: each[1].stop - each[1].start, default=None)
