"""Sets the speed for every frame so that the itinerary's stops are reached on time."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..graphs.corpus import STAND, Corpus
from ..graphs.graph import Graph
from . import programme as programmes
from .costs import Pricing
from .itinerary import Itinerary
from .paces import Paces
from .programme import Programme

_TRIES = 4
#: Shares of a leg: a miss that needs no other try, and one that the search can still make up.
_NEAR, _SCALABLE = 0.03, 0.25
_LAG_RATE = 3.0


@dataclass(frozen=True, eq=False)
class Timetable:
    #: Shorter than was asked, if the route ends and the character cannot stand there.
    programme: Programme
    due: np.ndarray  # (t, 2): the arc length at each frame, and the weight of a lag.
    arrives: bool  # It gets to the route's end.


def draw_up(
    corpus: Corpus, graph: Graph, pricing: Pricing, paces: Paces, itinerary: Itinerary, count: int
) -> Timetable:
    """Starting, stopping and jumping cost ground, so each try corrects for the last one's."""
    fps, size, end = corpus.fps, corpus.skeleton.size, itinerary.route.length
    stops, parked = {0: 0.0} | itinerary.stops, count

    def speeds_for(goals: np.ndarray) -> np.ndarray:
        speeds = paces.nearest(itinerary.pace, slice(0, count))
        for (first, last), goal in zip(itertools.pairwise(stops), goals[1:], strict=True):
            distance = goal - speeds[:first].sum() / fps  # An earlier stop may have been missed.
            speeds[first : last + 1] = paces.covering(
                distance, slice(first, last + 1), speeds[first - 1] if first else None
            )
        speeds[parked:] = 0
        return speeds

    gone = _gone(speeds_for(np.array(list(stops.values()))), fps)
    if itinerary.ends and gone[-1] > 1.04 * end + 0.2 * size:  # The route runs out early.
        parked = max(int(np.searchsorted(gone, end)), 1) + 1
        stops = {f: along for f, along in stops.items() if f < parked - 1} | {parked - 1: end}
        count = count if paces.can_stand else parked

    wanted = np.array(list(stops.values()))

    def missed(along: np.ndarray, share: float) -> float:
        lags = np.diff(wanted - along[list(stops)])
        return np.maximum(np.abs(lags) - share * np.diff(wanted) - 0.1 * size, 0).sum()

    asked, speeds, least = wanted, np.zeros(0), np.inf
    for _ in range(_TRIES):
        before, speeds = speeds, speeds_for(asked)
        if np.array_equal(before, speeds):
            break
        programme = programmes.solve(corpus, graph, pricing.costs(speeds))
        nodes = programmes.plan(programme)
        along = _gone(np.where(corpus.gait[nodes] == STAND, 0, corpus.speed[nodes]), fps)
        if missed(along, _NEAR) < least:
            least, best = missed(along, _NEAR), (programme, along)
        if not least:
            break
        asked = asked + wanted - along[list(stops)]
    programme, along = best
    # A short spell of another gait is not worth its bridges to the programme, which does not know
    # what lateness costs. The search does.
    wished = _gone(speeds_for(wanted), fps)
    along = wished if missed(wished, _SCALABLE) < missed(along, _SCALABLE) else along
    due = _due(along, stops, size, fps)
    if parked < count:
        due[parked:] = end, _LAG_RATE / fps / (0.2 * size) ** 2
    arrives = itinerary.ends and abs(due[-1, 0] - end) < 0.25 * size + 0.04 * end
    return Timetable(programme, due, arrives)


def _gone(speeds: np.ndarray, fps: float) -> np.ndarray:
    return (np.cumsum(speeds) - speeds) / fps


def _due(along: np.ndarray, stops: dict[int, float], size: float, fps: float) -> np.ndarray:
    """The plan's own progress, scaled to each stop that it nearly makes."""
    due = np.column_stack([along, np.zeros(len(along))])
    for first, last in itertools.pairwise(stops):
        start, leg = due[first, 0], slice(first, last + 1)
        planned, wanted = due[last, 0] - start, stops[last] - start
        if abs(wanted - planned) < _SCALABLE * wanted + 0.5 * size:
            share = (
                (due[leg, 0] - start) / planned if planned else np.linspace(0, 1, last + 1 - first)
            )
            due[leg, 0] = start + share * wanted
            due[last + 1 :, 0] += wanted - planned
        # The farther off a stop is, the more of a lag can still be made up.
        leeway = np.minimum(0.2 * size + 0.12 * (due[last, 0] - due[leg, 0]), 1.5 * size)
        due[first + 1 : last + 1, 1] = _LAG_RATE / fps / leeway[1:] ** 2
    return due
