"""The worker's entry point for a bake of character motion."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Job
from ...characters.footing.levels import Heights
from ...physics.colliders.settings import KINDS
from ...physics.ground import probe
from . import output, synthesis
from .request import MotionRequest
from .surroundings import Surroundings


def solve(job: Job, graph_file: Path, progress: Callable[[str, float], None]) -> Arrays:
    """Synthesise the job's motion, and return the arrays of its action.npz."""
    request = MotionRequest.of(job.static)
    origin, surroundings = job.static[output.ORIGIN], None
    if KINDS in job.static:
        surroundings = Surroundings(job.static, origin, request.skeleton.size)
    performance = synthesis.synthesise(
        request, job.settings, job.fps, job.frame_start, job.frame_end, graph_file, progress,
        _ground(job.static), origin, surroundings,
    )  # fmt: skip
    sound = np.isfinite(performance.root).all(1) & np.isfinite(performance.rotations).all((1, 2))
    if not sound.all():
        raise ProcAnimError(
            f"at frame {job.frame_start + sound.argmin()} the pose is not finite. "
            "Look for wild keys in its clips, and for a path or an empty that is very far off."
        )
    remarks = json.loads(str(job.static[output.REMARKS]))
    performance.report.left_out |= remarks["left_out"]
    performance.report.notices += remarks["notices"]
    return output.arrays(request.skeleton, performance, origin)


def _ground(static: Arrays) -> Heights | None:
    """Return the job's ground as it is seen from the armature's origin."""
    if (ground := probe.of(static)) is None:
        return None
    moved = ground._replace(origin=ground.origin - static[output.ORIGIN])
    return lambda points: probe.probe(moved, points, 0.0)[0]
