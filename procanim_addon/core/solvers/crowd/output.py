"""Turns agents into the rows of a cache file."""

from __future__ import annotations

import numpy as np

from .agents import Agents
from .columns import HEADING_UNIT, ROW, SIZE_UNIT, SLOPE_UNIT, SPEED_UNIT


def _short(values: np.ndarray, unit: float) -> np.ndarray:
    return np.clip(np.rint(values * np.float32(unit)), -32767, 32767)


def to_rows(agents: Agents) -> np.ndarray:
    """Return a row for every agent, entered or not, with all but the gait's columns."""
    rows, ids = np.zeros(len(agents), ROW), np.arange(len(agents))
    for axis, name in enumerate("xyz"):
        rows[name] = agents.position[:, axis]
        rows["v" + name] = _short(agents.velocity[:, axis], SPEED_UNIT)
    rows["id_low"], rows["id_high"] = ids & 0xFFFF, ids >> 16
    rows["heading"] = _short(agents.heading, HEADING_UNIT)
    rows["slope_x"], rows["slope_y"] = _short(agents.slope, SLOPE_UNIT).T
    rows["size"], rows["character"] = np.rint(agents.size * SIZE_UNIT), agents.character
    return rows
