"""The finished motion, a row for each frame of the bake."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .report import Report


@dataclass(frozen=True, eq=False)
class Performance:
    """A synthesised motion, with the clip and frame that each row came from."""

    root: np.ndarray  # (f, 3), from the armature's origin.
    rotations: np.ndarray  # (f, j, 4), as `skeleton` says.
    planted: np.ndarray  # (f, legs) bool, as `Skeleton.legs` orders them.
    clip: np.ndarray  # (f,) int, into the report's clips.
    clip_frame: np.ndarray  # (f,) int, in that clip's action.
    blending: np.ndarray  # (f,) bool: the frame is part of a transition.
    report: Report
