"""Turns agents into the rows of a cache file."""

from __future__ import annotations

import numpy as np

from ...compute.jit import parallel
from .agents import Agents, rows_of
from .columns import HEADING_UNIT, ROW, SIZE_UNIT, SLOPE_UNIT, SPEED_UNIT


def _short(values: np.ndarray, unit: float) -> np.ndarray:
    return np.clip(np.rint(values * np.float32(unit)), -32767, 32767)


def to_rows(agents: Agents) -> np.ndarray:
    """Return a row for every agent, entered or not, with all but the gait's columns."""
    rows = np.zeros(len(agents), ROW)
    parallel(_fill, len(rows), agents, rows, grain=16384)
    return rows


def _fill(start: int, stop: int, agents: Agents, rows: np.ndarray) -> None:
    agents, rows = rows_of(agents, slice(start, stop)), rows[start:stop]
    ids = np.arange(start, stop)
    for axis, name in enumerate("xyz"):
        rows[name] = agents.position[:, axis]
        rows["v" + name] = _short(agents.velocity[:, axis], SPEED_UNIT)
    rows["id_low"], rows["id_high"] = ids & 0xFFFF, ids >> 16
    rows["heading"] = _short(agents.heading, HEADING_UNIT)
    rows["slope_x"], rows["slope_y"] = _short(agents.slope, SLOPE_UNIT).T
    rows["size"], rows["character"] = np.rint(agents.size * SIZE_UNIT), agents.character
