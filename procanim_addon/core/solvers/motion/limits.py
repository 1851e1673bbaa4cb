"""Estimates a motion bake's memory and disk, and refuses bad demands before it starts."""

from __future__ import annotations

from ...base.job import Chunk, Job
from ...characters.words import demands
from ...physics.ground import layout
from .request import MotionRequest

#: Bytes for a bone at one frame, of the clips and of the result: poses, copies and Blender's keys.
_OF_A_CLIP, _OF_THE_RESULT = 600, 1200
#: Bytes on disk for a bone at one frame: a rotation.
_STORED = 32


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    request = MotionRequest.of(job.static)
    bones = len(request.skeleton.names)
    source = sum(map(len, request.clips)) * (2 if job.settings["mirror"] else 1)
    solved = frames + job.frame_start - job.first_frame
    memory = bones * (source * _OF_A_CLIP + solved * _OF_THE_RESULT)
    return memory + layout.memory(job.static), bones * (2 * source + frames) * _STORED


def check(inputs: Chunk) -> None:
    """Refuse a demand that cannot be read, or whose word has no examples."""
    asked = demands.parse(inputs.job.settings["annotations"])
    demands.require_examples(asked, MotionRequest.of(inputs.job.static).marks)
