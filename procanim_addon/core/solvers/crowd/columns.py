"""The columns of a crowd's frames (see docs/cache.md). A row is an agent that has entered."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.point_columns import PARTICLE, decode_particles

#: What 1 m/s, 1 rad, a slope of 1 and a size of 1 are stored as.
SPEED_UNIT, HEADING_UNIT, SLOPE_UNIT, SIZE_UNIT = 256.0, 32767 / math.pi, 4096.0, 320.0
#: What a shift of 1 m is stored as.
SHIFT_UNIT = 1024.0

#: `heading` is the angle from +X to the way it faces, anticlockwise from above. The slopes are the
#: ground's rise for each metre along X and along Y.
BODY = [
    *((name, "<i2") for name in ("heading", "slope_x", "slope_y")),
    *((name, "<u2") for name in ("size", "character")),
]
#: What an agent's figure adds. `pose` is a row of the character's pose table, and the shift
#: leads from the agent to its figure, which stays where its planted feet are. `lift` raises that
#: onto the treads of stairs, in the same unit.
GAIT = [
    *((name, "<u2") for name in ("pose", "clip")),
    *((name, "<i2") for name in ("shift_x", "shift_y", "lift")),
    ("clip_frame", "<f4"),
]
ROW = np.dtype(PARTICLE + BODY + GAIT)
#: In a loop's stream, `lap` tells apart the twins who share an id.
LAPPED_ROW = np.dtype([*PARTICLE, *BODY, *GAIT, ("lap", "<u2")])
#: A further column, which a frame has only if some agents have had no way to go so far.
BARRED = "barred"


def decode(stored: Arrays, settings: Values) -> Arrays:
    """Return a frame's columns as plain quantities."""
    slope = np.stack([stored["slope_x"], stored["slope_y"]], axis=1) / np.float32(SLOPE_UNIT)
    normal = np.hstack([-slope, np.ones((len(slope), 1), np.float32)])
    lap = {"lap": stored["lap"].astype(int)} if "lap" in stored else {}
    return decode_particles(stored, SPEED_UNIT) | {
        **lap,
        "heading": stored["heading"] / np.float32(HEADING_UNIT),
        "normal": normal / np.linalg.norm(normal, axis=1, keepdims=True),
        "size": stored["size"] / np.float32(SIZE_UNIT),
        "character": stored["character"].astype(int),
        "pose": stored["pose"].astype(int),
        "shift": np.stack([stored["shift_x"], stored["shift_y"]], axis=1) / np.float32(SHIFT_UNIT),
        "lift": stored["lift"] / np.float32(SHIFT_UNIT),
        "clip": stored["clip"].astype(int),
        "clip_frame": stored["clip_frame"],
    }
