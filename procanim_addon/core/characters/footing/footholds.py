"""Chooses where each step comes down, so that the foot lies flat and on one tread.

Each stance may move a little from where the level motion has it. Dynamic programming over the
stances, in their order, finds the moves that fit the ground and keep the steps even.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..quaternions import UP
from . import levels
from .soles import ANKLE, ARCH, BALL, HALF_WIDTH, HEEL, TIP

# All lengths are in metres, for a grown person.
_FORWARD, _SIDEWAYS = np.linspace(-0.4, 0.4, 41), np.array([-0.06, 0.0, 0.06])
#: Room before the toes and behind the heel: what is needed, and then what eases the swing.
_ROOM = np.array([0.01, 0.035, 0.06])
_OUTWARD = np.array([-1, -1, 1, 1])
#: The steepest that a foot lies, and the change of slope under it that makes an edge.
_MAX_SLOPE, _EDGE = 0.85, 0.5
#: Each of these costs 1: a gap under the sole; a move, and that of a first or last stance; and
#: from one stance to the next, a change in the move and an uneven rise.
_GAP, _MOVE, _END_MOVE, _CHANGE, _RISE = 0.01, 0.3, 0.08, 0.08, 0.09
_OVERHANG, _CRAMPED, _NO_GROUND = 0.15, 0.2, 1e6
#: The most that a gap under the ankle, the arch and the ball costs. A heel may overhang.
_UNSUPPORTED = np.array([8.0, 200.0, 30.0])
#: With no stance that costs more than this, the ground is smooth and none moves.
_SMOOTH = 0.5


class Stances(NamedTuple):
    """Where feet stand on the level, in the order of time."""

    balls: np.ndarray  # (n, 3), at a height of 0.
    directions: np.ndarray  # (n, 3): where the foot points.
    facing: np.ndarray  # (n, 3): where the body faces.
    outlines: np.ndarray  # (n, 5): how far each point of the sole is before the ball.
    levels: np.ndarray  # (n,): about how high the ground is there.
    is_end: np.ndarray  # (n,) bool: it is its foot's first or last.


class Footholds(NamedTuple):
    """Where they stand on the ground."""

    moves: np.ndarray  # (n, 3): level, from where the stance was.
    heights: np.ndarray  # (n,): of the sole's plane at the ball. NaN where there is no ground.
    slopes: np.ndarray  # (n, 3): that plane's gradient.


def choose(stances: Stances, heights: levels.Heights, size: float) -> Footholds:
    stay, costs = _fit(stances, np.zeros((len(stances.balls), 1, 3)), heights, size)
    if costs.max() < _SMOOTH:
        return Footholds(*(part[:, 0] for part in stay))
    forward, sideways = (grid.ravel() for grid in np.meshgrid(_FORWARD, _SIDEWAYS))
    ahead, left = stances.facing[:, None], np.cross(UP, stances.facing)[:, None]
    moves = size * (forward[:, None] * ahead + sideways[:, None] * left)
    tried, costs = _fit(stances, moves, heights, size)
    squares = forward**2 + (3 * sideways) ** 2
    costs += squares / np.where(stances.is_end, _END_MOVE, _MOVE)[:, None] ** 2
    # How far each is above the ramp that the stairs would be if they were smoothed.
    weights = np.isfinite(tried.heights) * np.exp(-squares / 0.08)
    known = np.nan_to_num(tried.heights)
    ramp = (known * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12)
    rises = (known - ramp[:, None]) * (weights > 0) / size
    changes = (forward[:, None] - forward) ** 2 + (sideways[:, None] - sideways) ** 2
    best = _cheapest(costs, changes / _CHANGE**2, rises / _RISE)
    return Footholds(*(part[np.arange(len(best)), best] for part in tried))


def _cheapest(costs: np.ndarray, changes: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Return each stance's choice on the cheapest way through all (Viterbi)."""
    total, before = costs[0], np.zeros(costs.shape, int)
    for row in range(1, len(costs)):
        ways = total + changes + (rises[row][:, None] - rises[row - 1]) ** 2
        before[row], total = ways.argmin(axis=1), ways.min(axis=1) + costs[row]
    chosen = [int(total.argmin())]
    for row in range(len(costs) - 1, 0, -1):
        chosen.append(before[row, chosen[-1]])
    return np.array(chosen[::-1])


def _fit(
    stances: Stances, moves: np.ndarray, heights: levels.Heights, size: float
) -> tuple[Footholds, np.ndarray]:
    """Lay each foot on the ground after each of its `moves` (n, m, 3), and cost its misfit."""
    outlines, width = stances.outlines, HALF_WIDTH * size
    # The samples: the sole's middle line, its two sides, and then rings of room, nearest first.
    rings = [outlines[:, [HEEL, HEEL, TIP, TIP]] + room * size * _OUTWARD for room in _ROOM]
    along = np.hstack([outlines, outlines[:, [ARCH, ARCH]], *rings])[:, None]
    across = width * np.append(np.zeros(TIP + 1), np.tile([1, -1], 1 + 2 * len(rings)))
    left, right, needed = TIP + 1, TIP + 2, TIP + 7
    ahead, leftward = stances.directions[:, None], np.cross(UP, stances.directions)[:, None]
    arms = along[..., None] * ahead[:, None] + across[:, None] * leftward[:, None]
    points = (stances.balls[:, None] + moves)[:, :, None] + arms
    ground = levels.near(heights, points, stances.levels[:, None, None], size)

    pitch = _slope(ground[..., [ANKLE, ARCH, BALL]], -along[..., ARCH])
    roll = _slope(ground[..., [right, ARCH, left]], width)
    flattened = ground - pitch[..., None] * along - roll[..., None] * across
    height = np.fmax.reduce(flattened[..., :needed], axis=-1)
    gaps = np.nan_to_num((height[..., None] - flattened) / size, nan=0.1)
    misfits = np.minimum((gaps[..., ANKLE : BALL + 1] / _GAP) ** 2, _UNSUPPORTED)
    costs = (
        misfits.sum(axis=-1)
        + _OVERHANG * (gaps[..., [HEEL, TIP, left, right]] > 0.03).sum(axis=-1)
        + _CRAMPED * (gaps[..., needed:] < -0.03).sum(axis=-1)
    )
    slopes = pitch[..., None] * ahead + roll[..., None] * leftward
    height[np.isnan(ground[..., ARCH])] = np.nan
    return Footholds(moves, height, slopes), np.where(np.isfinite(height), costs, _NO_GROUND)


def _slope(ground: np.ndarray, spacing: np.ndarray | float) -> np.ndarray:
    """Return the slope through three heights (..., 3). Across an edge, it is the gentler side's."""
    one, other = np.moveaxis(np.nan_to_num(np.diff(ground, axis=-1)), -1, 0) / spacing
    gentler = np.where(np.abs(one) < np.abs(other), one, other)
    slope = np.where(np.abs(one - other) < _EDGE, (one + other) / 2, gentler)
    return np.clip(slope, -_MAX_SLOPE, _MAX_SLOPE)
