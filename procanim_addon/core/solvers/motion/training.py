"""The worker's task for Train: it guesses every clip's words, with no bake."""

from __future__ import annotations

import json
from collections.abc import Callable
from threading import Event

import numpy as np

from ...base.files import atomic
from ...base.job import Job
from ...cache.bake_folder import Bake
from ...characters.planar import true_runs
from . import prepared_clips
from .output import GUESSES
from .request import MotionRequest


def run(bake: Bake, _stop: Event, after_step: Callable[[], None]) -> None:
    """Write the guesses to the bake's folder. On Cancel it has nothing to save, and is killed."""
    job = Job.load(bake.job_folder)
    after_step()
    clips, notices = prepared_clips.annotate_clips(MotionRequest.of(job.static), job.fps)
    ranges = {
        clip.name: {word: _runs(clip.frames, holds) for word, holds in sorted(clip.words.items())}
        for clip in clips
    }
    with atomic(bake.folder / GUESSES) as file:
        file.write(json.dumps({"ranges": ranges, "notices": notices}).encode())


def _runs(frames: np.ndarray, holds: np.ndarray) -> list[tuple[int, int]]:
    return [(int(frames[start]), int(frames[stop - 1])) for start, stop in true_runs(holds)]
