"""Sets the speed for every frame so that the itinerary's stops are reached on time."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from . import programme as programmes
from .corpus import STAND, Corpus
from .costs import Pricing
from .graph import Graph
from .itinerary import Itinerary
from .paces import Paces
from .programme import Programme

_TRIES = 5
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

    def speeds_for(distances: np.ndarray) -> np.ndarray:
        speeds = paces.nearest(itinerary.pace, slice(0, count))
        for (first, last), distance in zip(itertools.pairwise(stops), distances, strict=True):
            speeds[first : last + 1] = paces.covering(distance, slice(first, last + 1))
        speeds[parked:] = 0
        return speeds

    gone = _gone(speeds_for(np.diff(list(stops.values()))), fps)
    if itinerary.ends and gone[-1] > 1.04 * end + 0.2 * size:  # The route runs out early.
        parked = max(int(np.searchsorted(gone, end)), 1) + 1
        stops = {f: along for f, along in stops.items() if f < parked - 1} | {parked - 1: end}
        count = count if paces.can_stand else parked

    wanted = np.diff(list(stops.values()))
    asked, speeds, least = wanted, np.zeros(0), np.inf
    for _ in range(_TRIES):
        before, speeds = speeds, speeds_for(asked)
        if np.array_equal(before, speeds):
            break
        programme = programmes.solve(corpus, graph, pricing.costs(speeds))
        nodes = programmes.plan(programme)
        along = _gone(np.where(corpus.gait[nodes] == STAND, 0, corpus.speed[nodes]), fps)
        lags = wanted - np.diff(along[list(stops)])
        miss = np.maximum(np.abs(lags) - 0.03 * wanted - 0.1 * size, 0).sum()
        if miss < least:
            least, best = miss, (programme, along)
        if not miss:
            break
        asked = np.maximum(asked + lags, 0)
    programme, along = best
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
        if abs(wanted - planned) < 0.3 * planned + 0.5 * size:
            share = (
                (due[leg, 0] - start) / planned if planned else np.linspace(0, 1, last + 1 - first)
            )
            due[leg, 0] = start + share * wanted
            due[last + 1 :, 0] += wanted - planned
        # The farther off a stop is, the more of a lag can still be made up.
        leeway = np.minimum(0.2 * size + 0.12 * (due[last, 0] - due[leg, 0]), 1.5 * size)
        due[first + 1 : last + 1, 1] = _LAG_RATE / fps / leeway[1:] ** 2
    return due
