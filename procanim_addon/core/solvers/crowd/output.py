"""Turns agents and their figures into the rows of a cache file."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from .agents import Shown
from .columns import HEADING_UNIT, SHIFT_UNIT, SIZE_UNIT, SLOPE_UNIT, SPEED_UNIT


@bare_helper
def _short(value: float) -> float:
    return min(max(np.rint(value), -32767), 32767)


@bare_kernel
def write(
    start: int,
    stop: int,
    rows: np.ndarray,
    agents: Shown,
    figures: np.ndarray,
    footings: np.ndarray,
    characters: np.ndarray,
    links: np.ndarray,
) -> None:
    """Fill in every column of some rows. An agent that has no figure yet gets no gait."""
    position, velocity = agents.position, agents.velocity
    for i in range(start, stop):
        figure, footing, row = figures[i], footings[i], rows[i]
        row.x, row.y, row.z = position[i, 0], position[i, 1], position[i, 2]
        row.vx = _short(velocity[i, 0] * SPEED_UNIT)
        row.vy = _short(velocity[i, 1] * SPEED_UNIT)
        row.vz = _short(velocity[i, 2] * SPEED_UNIT)
        row.id_low, row.id_high = i & 0xFFFF, i >> 16
        row.size, row.character = np.rint(agents.size[i] * SIZE_UNIT), agents.character[i]
        row.slope_x = _short((agents.slope[i, 0] + footing.grade_x) * SLOPE_UNIT)
        row.slope_y = _short((agents.slope[i, 1] + footing.grade_y) * SLOPE_UNIT)
        row.lift = _short(footing.lift * SHIFT_UNIT)
        if figure.row < 0:
            row.heading = _short(agents.heading[i] * HEADING_UNIT)
            row.pose = row.clip = row.clip_frame = row.shift_x = row.shift_y = 0
            continue
        link = links[figure.row]
        row.pose = figure.row - characters[agents.character[i]].first
        row.clip, row.clip_frame = link.clip, link.clip_frame
        row.heading = _short(figure.heading * HEADING_UNIT)
        row.shift_x = _short((figure.x - position[i, 0]) * SHIFT_UNIT)
        row.shift_y = _short((figure.y - position[i, 1]) * SHIFT_UNIT)
