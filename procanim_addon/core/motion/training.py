"""The worker's task for Train: every clip's guessed words, with no bake."""

from __future__ import annotations

import json
from collections.abc import Callable
from threading import Event

import numpy as np

from ..cache import Bake
from ..files import atomic
from ..job import Job
from . import stock
from .brief import Brief
from .ground import stretches
from .output import GUESSES


def run(bake: Bake, _stop: Event, after_step: Callable[[], None]) -> None:
    """It has nothing to put away, so on Cancel the lifeline simply ends it."""
    job = Job.load(bake.job_folder)
    after_step()
    clips, notices = stock.guess(Brief.of(job.static), job.fps)
    ranges = {
        clip.name: {word: _runs(clip.frames, holds) for word, holds in sorted(clip.words.items())}
        for clip in clips
    }
    with atomic(bake.folder / GUESSES) as file:
        file.write(json.dumps({"ranges": ranges, "notices": notices}).encode())


def _runs(frames: np.ndarray, holds: np.ndarray) -> list[tuple[int, int]]:
    return [(int(frames[start]), int(frames[stop - 1])) for start, stop in stretches(holds)]
