"""Shortens a character's steps where its path is steep, so that it takes stairs one at a time.

The search knows only the level floor. So the path is unrolled: each steep part is lengthened, with
its direction kept. The motion that is made along that is then carried back to the true path.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....base.settings import Values
from ....characters import planar, quaternions
from ....characters.footing import levels
from ....characters.words.demands import Demand
from ..graphs.corpus import RUN, STAND, WALK, Corpus
from ..request import Constraint, MotionRequest
from ..searching import costs
from ..searching.itinerary import Itinerary, has_point
from ..searching.route import Route, arc_lengths

#: In metres for a grown person: a comfortable rise for one step, the least that is a stair's riser,
#: and the distance over which the slope is taken.
_RISE, _RISER, _SLOPE_OVER = 0.18, 0.07, 0.2
_MAX_SHORTENING, _LANDING = 2.8, 0.12
#: The share of a gait's speed that can be counted on, with its starts and stops.
_PACE = 0.97

Constraints = dict[int, list[Constraint]]


@dataclass(frozen=True, eq=False)
class Unrolled:
    """A path, and the same with its steep parts lengthened. Both are (p, 3)."""

    true: np.ndarray
    level: np.ndarray

    @property
    def shifts(self) -> np.ndarray:
        """(p, 3): from each point of the true path to its place on the level one, from above."""
        return (self.level - self.true) * (1, 1, 0)

    def carry(self, root: np.ndarray, size: float, fps: float) -> np.ndarray:
        """Return (t, 3): what takes a motion along the level path back to the true one."""
        along, found, at = arc_lengths(self.level), np.empty(len(root)), 0.0
        directions = quaternions.unit(np.gradient(self.level[:, :2], axis=0))
        for row, point in enumerate(root[:, :2]):  # In order, since a path may cross itself.
            first, last = np.searchsorted(along, [at - size, at + size])
            near = first + np.linalg.norm(self.level[first:last, :2] - point, axis=1).argmin()
            found[row] = along[near] + (point - self.level[near, :2]) @ directions[near]
            at = along[near]
        found = planar.gaussian_smooth(found, 0.05 * fps)
        return np.column_stack([np.interp(found, along, -column) for column in self.shifts.T])


@dataclass(eq=False)
class Climb:
    """Unrolls a character's way over a ground. `unrolled` stays None if its steps need no change.

    An open path is unrolled before its route is planned, since its length sets the pace. Laps and
    wanders have no such end, and are known only once they are planned.
    """

    request: MotionRequest
    corpus: Corpus
    heights: levels.Heights
    demands: list[Demand]
    frames: np.ndarray
    settings: Values
    unrolled: Unrolled | None = None

    @property
    def _is_open(self) -> bool:
        return len(self.request.path) > 0 and not self.request.closed

    def on_the_level(self, constraints: Constraints) -> tuple[MotionRequest, Constraints]:
        """Return the request, and its constraints by row, as the search is to see them."""
        request = self.request
        if self._is_open:
            true = self._draped(Route.through(request.path, request.skeleton.size))
            due = {} if self.settings["speed"] else {int(self.frames[-1]): len(true) - 1}
            due |= {c.frame: _nearest(true, c.point) for c in request.constraints if has_point(c)}
            self.unrolled = self._unroll(true, due)
        unrolled = self.unrolled

        def moved(constraint: Constraint) -> Constraint:
            if not has_point(constraint):
                return constraint
            point = np.array(constraint.point)
            above = point[None] + (0, 0, 0.1 * request.skeleton.size)
            point[2] -= np.nan_to_num(self.heights(above)[0])
            if unrolled:
                point += unrolled.shifts[_nearest(unrolled.true, constraint.point)]
            return replace(constraint, point=tuple(point.tolist()))

        level = replace(request, path=unrolled.level) if unrolled else request
        return level, {row: list(map(moved, found)) for row, found in constraints.items()}

    def lengthened(
        self, plan: Itinerary, constraints: Constraints
    ) -> tuple[Itinerary, Constraints]:
        """Return the itinerary of laps or of a wander, and its constraints, unrolled."""
        if self._is_open:
            return plan, constraints
        stops = {row: round(along / plan.route.spacing) for row, along in plan.stops.items()}
        due = {int(self.frames[row]): index for row, index in stops.items()}
        self.unrolled = unrolled = self._unroll(self._draped(plan.route), due)
        if unrolled is None:
            return plan, constraints
        along, moved = arc_lengths(unrolled.level), dict(constraints)
        for row in stops.keys() & constraints.keys():
            shift = unrolled.shifts[stops[row]]
            moved[row] = [replace(c, point=tuple(c.point + shift)) for c in constraints[row]]
        route = Route.through(unrolled.level, plan.route.size)
        return replace(plan, route=route, stops={r: along[i] for r, i in stops.items()}), moved

    def _draped(self, route: Route) -> np.ndarray:
        start = self.request.path[0, 2] if len(self.request.path) else 0.0
        profile = levels.along(self.heights, route.points[:, None], start, route.size)
        return np.column_stack([route.points, profile])

    def _unroll(self, true: np.ndarray, due: dict[int, int]) -> Unrolled | None:
        """Return even points (p, 3) unrolled. `due` has the one to be at, for some frames.

        One that is short of time takes two stairs at once, and does not break into a run for it.
        """
        if not (step := _step_length(self.corpus)):
            return None
        size, profile = self.request.skeleton.size, true[:, 2]
        spacing = arc_lengths(true)[-1] / (len(true) - 1)
        jumps = np.abs(np.diff(profile))
        risers = jumps[jumps > _RISER * size]
        riser = float(np.median(risers)) if len(risers) > 2 else _RISE * size
        rise = riser * max(round(_RISE * size / riser), 1)
        slopes = planar.gaussian_smooth(np.diff(profile), _SLOPE_OVER * size / spacing)
        # The first and the last step of a flight are short too.
        reach = round(_LANDING * size / spacing)
        slopes = np.pad(np.abs(slopes), reach, "edge")
        slopes, flat = sliding_window_view(slopes, 2 * reach + 1).max(axis=1), true * (1, 1, 0)
        for stairs, pace in ((1, _PACE), (2, _PACE + self.settings["stretch"])):
            # A soft maximum with 1: on a gentle hill the steps stay nearly as they are.
            factors = (1 + (slopes / spacing * step / (stairs * rise)) ** 8) ** (1 / 8)
            spans = np.diff(flat, axis=0) * np.minimum(factors, _MAX_SHORTENING)[:, None]
            unrolled = Unrolled(true, np.cumsum([flat[0], *spans], axis=0))
            if factors.max() < 1.02:
                break
            if _has_time(unrolled, self.corpus, self.demands, self.frames, due, pace):
                return unrolled
        return None


def _nearest(points: np.ndarray, point: tuple[float, float, float]) -> int:
    return int(np.linalg.norm((points - point) * (1, 1, 0.3), axis=1).argmin())


def _step_length(corpus: Corpus) -> float:
    """Return how far one step of its slowest gait goes, or 0 if it has none."""
    for gait in (WALK, RUN):
        lengths = []
        for clip in range(len(corpus.clips)):
            nodes = corpus.nodes_of(clip)
            strikes = nodes[1:][corpus.planted[nodes[1:], 0] & ~corpus.planted[nodes[:-1], 0]]
            for start, stop in itertools.pairwise(strikes):
                if (corpus.gait[start:stop] == gait).all():
                    lengths.append(corpus.speed[start:stop].sum() / corpus.fps / 2)
        if lengths:
            return float(np.median(lengths))
    return 0.0


def _has_time(
    unrolled: Unrolled,
    corpus: Corpus,
    demands: list[Demand],
    frames: np.ndarray,
    due: dict[int, int],
    pace: float,
) -> bool:
    """Return whether each place can be reached on time, in the gait that the true path needs.

    `pace` scales the gaits' speeds.
    """
    moving = np.ones(len(frames), bool)
    for demand in demands:
        fitting = corpus.gait[costs.misses(corpus, demand) == 0]
        if len(fitting) and np.median(fitting) == STAND:
            moving &= (frames < demand.first) | (demand.last < frames)
    when, points = np.transpose(sorted(({int(frames[0]): 0} | due).items()))
    seconds = np.diff(np.interp(when, frames, np.cumsum(moving))) / corpus.fps
    true, level = (np.diff(arc_lengths(path)[points]) for path in (unrolled.true, unrolled.level))
    speeds = [corpus.speed[corpus.gait == gait] for gait in (WALK, RUN)]
    ranges = np.outer([pace * np.median(each) for each in speeds if len(each)], seconds)
    return not ((true <= ranges) & (level > ranges)).any() and bool((level <= ranges[-1]).all())
