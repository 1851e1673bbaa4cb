"""Pairs start areas with goals: which can be reached from which, and where each agent goes."""

from __future__ import annotations

import numpy as np

from ...base.errors import InputError
from ...base.settings import Values
from ...compute.randomness import uniforms
from ...physics.ground import layout, probe
from ...physics.navigation.regions import Region
from .areas import Area, scattered
from .terrain import Terrain

_GOAL_STREAM = 32
#: A start area is on a goal if this share of its agents are.
_ON_GOAL = 0.9


def connect(
    terrain: Terrain, starts: list[Area], goals: list[Area], must_reach: bool
) -> list[Region]:
    """Return the part of each start area from which a goal can be reached.

    With `must_reach`, refuse a start area that leads to no goal, and a goal that none leads to.
    """
    is_home = np.array([[start.is_same_as(goal) for goal in goals] for start in starts], bool)
    is_home &= len(goals) > 1
    while True:
        found = [terrain.locate_start(area) for area in starts]
        ends = [terrain.locate_goal(area, area.matrix) for area in goals]
        if not all(len(region.nodes) for region in found + (ends if must_reach else [])):
            pairs = zip(starts + goals, found + ends, strict=True)
            error = _no_room(terrain, next(area for area, own in pairs if not len(own.nodes)))
            if not terrain.loosen_animated():
                raise error
            continue
        here, there = ([set(np.unique(terrain.islands[r.nodes])) for r in s] for s in (found, ends))
        leads = np.array([[bool(own & its) for its in there] for own in here], bool) & ~is_home
        is_needed = ~leads.any(axis=0) | ~leads.any(axis=1)[:, None]
        fault = next(iter(np.argwhere(is_needed & ~is_home)), None)
        if fault is None or not must_reach:
            break
        if not terrain.widen(list(here[fault[0]]), list(there[fault[1]])):
            raise InputError(
                f"{goals[fault[1]].name} cannot be reached from {starts[fault[0]].name}. Leave a "
                f"way at least {3 * terrain.walker.radius:.1f} m wide between colliders and over "
                "the ground, or raise max_step or max_slope."
            )
    for index, region in enumerate(found):
        if leads[index].any():
            wanted = set().union(*(there[goal] for goal in np.flatnonzero(leads[index])))
            kept = np.isin(terrain.islands[region.nodes], list(wanted))
            found[index] = region.only(kept)
    return found


def _no_room(terrain: Terrain, area: Area) -> InputError:
    points = scattered(area.part, 256, np.random.default_rng(0))
    if np.isnan(probe.probe(terrain.floor, points, np.inf)[0]).all():
        return layout.missing(area.name, area.centre, "move it onto the ground")
    return InputError(
        f"there is no room to stand where {area.name} is. Move it out of colliders and off "
        "steep slopes, or raise max_slope."
    )


def choose(
    settings: Values,
    starts: list[Area],
    goals: list[Area],
    origins: np.ndarray,
    position: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each agent's goal, and the point (n, 2) opposite its start if that is on a goal.

    `origins` are the agents' start areas, and `lengths` (goals, n) their routes to each goal.
    """
    sizes = np.maximum(np.bincount(origins, minlength=len(starts)), 1)
    homes = np.array(
        [
            (np.bincount(origins, row == 0, len(starts)) >= _ON_GOAL * sizes)
            | [start.is_same_as(goal) for start in starts]
            for goal, row in zip(goals, lengths, strict=True)
        ]
    )[:, origins]
    centres, crosses = np.array([goal.centre[:2] for goal in goals]), homes.any(axis=0)
    opposite = np.where(crosses[:, None], 2 * centres.mean(axis=0) - position[:, :2], np.nan)
    is_open = np.isfinite(lengths) & ~homes
    is_open |= homes & ~is_open.any(axis=0)
    if settings["goal_choice"] == "random":
        keys = np.arange(len(origins), dtype=np.uint32)
        turn = uniforms(settings["seed"], keys, _GOAL_STREAM, 1)[0] * is_open.sum(axis=0)
        return (np.cumsum(is_open, axis=0) > turn).argmax(axis=0).astype(np.int32), opposite
    scores = -lengths if settings["goal_choice"] == "farthest" else lengths.copy()
    for row, centre in zip(scores, centres, strict=True):
        row[crosses] = np.linalg.norm(opposite[crosses] - centre, axis=1)
    return np.where(is_open, scores, np.inf).argmin(axis=0).astype(np.int32), opposite
