"""Leads a herd's animals to their slots on a goal, as seen from above."""

from __future__ import annotations

import numpy as np

from ....physics.avoidance.neighbourhood import Neighbourhood
from ....physics.avoidance.walkers import Walkers
from ....physics.goals.layout import AIM, AIM_VELOCITY, GRIP, SHAPE, SLOT

#: Shares of its reach: an animal stops this near its slot, and sets off again from this far.
_THERE, _STRAYED = 0.5, 1.2
#: In m/s²: how it slows for its slot.
_SLOWING = 1.0
#: A slot counts as moving above this share of a walk, and no approach is slower than this one.
_MOVING, _CREEP = 0.15, 0.4
#: Two swap slots only to save this share of their squared distances.
_WORTHWHILE = 0.1


def _plan(rows: np.ndarray) -> np.ndarray:
    return rows[0] + 1j * rows[1]


def head_for_slots(
    holds: np.ndarray, positions: np.ndarray, walkers: Walkers, reach: np.ndarray, max_speed: float
) -> None:
    """Blend the animals' wishes, by the grip on each, with the wish to be at its slot."""
    offset, pace = _plan(holds[AIM:]) - _plan(positions.T), _plan(holds[AIM_VELOCITY:])
    distance, grip = np.abs(offset), np.maximum(holds[GRIP], 0)
    is_moving = np.abs(pace) > _MOVING * walkers.walk_speed
    near = reach * np.where(walkers.speed > _MOVING * walkers.walk_speed, _THERE, _STRAYED)
    closing = np.minimum(np.sqrt(2 * _SLOWING * distance), distance)
    approach = np.maximum(closing, _CREEP * walkers.walk_speed) * (distance > near)
    closing = np.where(is_moving, closing, approach)
    wanted = pace * is_moving + offset * closing / np.maximum(distance, 1e-9)
    wanted *= np.minimum(max_speed / np.maximum(np.abs(wanted), 1e-9), 1)
    own = _plan(walkers.wish.T)
    wish = wanted * grip + own * walkers.wish[:, 2] * (1 - grip) ** 2
    speed = np.abs(wish)
    way = np.where(speed > 1e-6, wish / np.maximum(speed, 1e-6), own)
    held = grip > 0
    walkers.wish[held] = np.column_stack([way.real, way.imag, speed])[held]


def swap_slots(holds: np.ndarray, positions: np.ndarray, near: Neighbourhood) -> None:
    """Let neighbours trade slots where that shortens their ways.

    So nobody has to get through those who already stand: they move up instead.
    """
    at, aim, own = _plan(positions.T), _plan(holds[AIM:]), np.arange(len(positions))
    others = np.where(
        np.arange(near.lists.shape[1]) < near.counts[:, None], near.lists, own[:, None]
    )
    cost = np.abs(aim - at) ** 2
    traded = np.abs(aim[others] - at[:, None]) ** 2 + np.abs(aim[:, None] - at[others]) ** 2
    saved = (cost[:, None] + cost[others]) * (1 - _WORTHWHILE) - traded
    best = others[own, saved.argmax(axis=1)]
    swaps = (saved.max(axis=1) > 0) & (best[best] == own)
    swaps &= swaps[best]
    for rows in (slice(SLOT, SLOT + 1), slice(SHAPE, AIM_VELOCITY + 3)):
        holds[rows, swaps] = holds[rows, best[swaps]]
