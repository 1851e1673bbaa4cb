"""Writes and reads the arrays of a bake's action.npz. docs/cache.md describes them."""

from __future__ import annotations

import json

import numpy as np

from ...base.errors import ProcAnimError
from ...base.formats import require_supported
from ...base.job import Arrays
from ...characters.skeleton import Skeleton
from .performance import Performance
from .report import Report

VERSION = 1
#: In a job's static arrays: the armature's origin in the world, and what Blender has to report.
ORIGIN, REMARKS = "origin", "remarks"
#: The file that Train leaves in its folder.
GUESSES = "guesses.json"

_OF_SKELETON = ("parents", "heads", "tails")
_OF_FRAMES = ("root", "rotations", "planted", "clip", "clip_frame", "blending")


def arrays(skeleton: Skeleton, performance: Performance, origin: np.ndarray) -> Arrays:
    stored = {name: getattr(performance, name) for name in _OF_FRAMES}
    stored |= {name: getattr(skeleton, name) for name in _OF_SKELETON}
    return stored | {
        "rotations": performance.rotations.astype(np.float32),  # All that a key holds.
        "version": np.array(VERSION),
        "origin": origin,
        "names": np.array(skeleton.names),
        "roles": np.array(json.dumps(skeleton.roles, sort_keys=True)),
        "report": np.array(json.dumps(performance.report.plain(), default=np.generic.item)),
    }


def read(stored: Arrays) -> tuple[Skeleton, Performance]:
    require_supported(int(stored["version"]), VERSION, "its bake", error=ProcAnimError)
    bones = {name: stored[name] for name in _OF_SKELETON}
    roles, report = (json.loads(str(stored[name])) for name in ("roles", "report"))
    rows = {name: stored[name] for name in _OF_FRAMES}
    rows["rotations"] = rows["rotations"].astype(float)
    skeleton = Skeleton(tuple(stored["names"].tolist()), roles=roles, **bones)
    return skeleton, Performance(report=Report.of(report), **rows)


def frame(stored: Arrays, row: int, fps: float) -> Arrays:
    """Return one frame's joints in the world, and where in the clips it came from."""
    skeleton, performance = read(stored)
    rows = np.clip([row - 1, row, row + 1], 0, len(performance.root) - 1)
    before, now, after = skeleton.pose(performance.root[rows], performance.rotations[rows]).heads
    return {
        "position": now + stored["origin"],
        "velocity": (after - before) * fps / max(rows[2] - rows[0], 1),
        "id": np.arange(len(now)),
        "bone": stored["names"],
        "clip": np.array(performance.report.clips[performance.clip[row]]),
        **{name: np.array(stored[name][row]) for name in ("clip_frame", "planted", "blending")},
    }
