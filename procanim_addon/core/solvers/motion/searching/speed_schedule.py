"""Sets the speed for every frame so that the itinerary's stops are reached on time."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..graphs.corpus import STAND, Corpus
from ..graphs.graph import Graph
from .costs import CostModel
from .dynamic_program import DynamicProgram, best_path, solve_program
from .itinerary import Itinerary
from .speed_options import SpeedOptions

_TRIES = 4
#: Fractions of a leg: a miss that needs no other try, and one that the search can still make up.
_NEAR, _SCALABLE = 0.03, 0.25
_LAG_RATE = 3.0


@dataclass(frozen=True, eq=False)
class SpeedSchedule:
    """The dynamic program for the chosen speeds, and the progress that they should give."""

    #: Shorter than was asked, if the route ends and the character cannot stand there.
    program: DynamicProgram
    due: np.ndarray  # (t, 2): the arc length at each frame, and the weight of a lag.
    arrives: bool  # It gets to the route's end.


def schedule_speeds(
    corpus: Corpus,
    graph: Graph,
    cost_model: CostModel,
    speed_options: SpeedOptions,
    itinerary: Itinerary,
    count: int,
) -> SpeedSchedule:
    """Choose speeds for `count` frames, and solve the dynamic program for them.

    Starting, stopping and jumping lose ground, so each try corrects for the last one's.
    """
    fps, size, end = corpus.fps, corpus.skeleton.size, itinerary.route.length
    stops, parked = {0: 0.0} | itinerary.stops, count

    def speeds_for(goals: np.ndarray) -> np.ndarray:
        speeds = speed_options.nearest(itinerary.pace, slice(0, count))
        for (first, last), goal in zip(itertools.pairwise(stops), goals[1:], strict=True):
            distance = goal - speeds[:first].sum() / fps  # An earlier stop may have been missed.
            speeds[first : last + 1] = speed_options.covering(
                distance, slice(first, last + 1), speeds[first - 1] if first else None
            )
        speeds[parked:] = 0
        return speeds

    covered = _distances(speeds_for(np.array(list(stops.values()))), fps)
    if itinerary.ends and covered[-1] > 1.04 * end + 0.2 * size:  # The route runs out early.
        parked = max(int(np.searchsorted(covered, end)), 1) + 1
        stops = {f: along for f, along in stops.items() if f < parked - 1} | {parked - 1: end}
        count = count if speed_options.can_stand else parked

    wanted = np.array(list(stops.values()))

    def missed(along: np.ndarray, fraction: float) -> float:
        lags = np.diff(wanted - along[list(stops)])
        return np.maximum(np.abs(lags) - fraction * np.diff(wanted) - 0.1 * size, 0).sum()

    asked, speeds, best_miss = wanted, np.zeros(0), np.inf
    for _ in range(_TRIES):
        before, speeds = speeds, speeds_for(asked)
        if np.array_equal(before, speeds):
            break
        program = solve_program(corpus, graph, cost_model.costs(speeds))
        nodes = best_path(program)
        along = _distances(np.where(corpus.gait[nodes] == STAND, 0, corpus.speed[nodes]), fps)
        if missed(along, _NEAR) < best_miss:
            best_miss, best = missed(along, _NEAR), (program, along)
        if not best_miss:
            break
        asked = asked + wanted - along[list(stops)]
    program, along = best
    # A short spell of another gait is not worth its bridges to the dynamic program, which does not
    # know what lateness costs. The search does.
    ideal = _distances(speeds_for(wanted), fps)
    along = ideal if missed(ideal, _SCALABLE) < missed(along, _SCALABLE) else along
    due = _due(along, stops, size, fps)
    if parked < count:
        due[parked:] = end, _LAG_RATE / fps / (0.2 * size) ** 2
    arrives = itinerary.ends and abs(due[-1, 0] - end) < 0.25 * size + 0.04 * end
    return SpeedSchedule(program, due, arrives)


def _distances(speeds: np.ndarray, fps: float) -> np.ndarray:
    return (np.cumsum(speeds) - speeds) / fps


def _due(along: np.ndarray, stops: dict[int, float], size: float, fps: float) -> np.ndarray:
    """Return `SpeedSchedule.due`: the plan's progress, scaled to each stop that it nearly makes."""
    due = np.column_stack([along, np.zeros(len(along))])
    for first, last in itertools.pairwise(stops):
        start, leg = due[first, 0], slice(first, last + 1)
        planned, wanted = due[last, 0] - start, stops[last] - start
        if abs(wanted - planned) < _SCALABLE * wanted + 0.5 * size:
            fraction = (
                (due[leg, 0] - start) / planned if planned else np.linspace(0, 1, last + 1 - first)
            )
            due[leg, 0] = start + fraction * wanted
            due[last + 1 :, 0] += wanted - planned
        # The farther off a stop is, the more of a lag can still be made up.
        leeway = np.minimum(0.2 * size + 0.12 * (due[last, 0] - due[leg, 0]), 1.5 * size)
        due[first + 1 : last + 1, 1] = _LAG_RATE / fps / leeway[1:] ** 2
    return due
