"""The worker's task for Train: every clip's guessed words, with no bake."""

from __future__ import annotations

import json
from collections.abc import Callable
from threading import Event

import numpy as np

from ...base.files import atomic
from ...base.job import Job
from ...cache.bake_folder import Bake
from . import prepared_clips
from .ground import stretches
from .output import GUESSES
from .request import Brief


def run(bake: Bake, _stop: Event, after_step: Callable[[], None]) -> None:
    """It has nothing to put away, so on Cancel the lifeline simply ends it."""
    job = Job.load(bake.job_folder)
    after_step()
    clips, notices = prepared_clips.guess(Brief.of(job.static), job.fps)
    ranges = {
        clip.name: {word: _runs(clip.frames, holds) for word, holds in sorted(clip.words.items())}
        for clip in clips
    }
    with atomic(bake.folder / GUESSES) as file:
        file.write(json.dumps({"ranges": ranges, "notices": notices}).encode())


def _runs(frames: np.ndarray, holds: np.ndarray) -> list[tuple[int, int]]:
    return [(int(frames[start]), int(frames[stop - 1])) for start, stop in stretches(holds)]
