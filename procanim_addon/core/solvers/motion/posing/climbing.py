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
from ..searching.itinerary import has_point
from ..searching.route import Route, arc_lengths

#: In metres for a grown person: a comfortable rise for one step, the least that is a stair's riser,
#: and the distance over which the slope is taken.
_RISE, _RISER, _SLOPE_OVER = 0.18, 0.07, 0.2
_MAX_SHORTENING, _LANDING = 2.8, 0.12
#: The share of a gait's speed that can be counted on, with its starts and stops.
_PACE = 0.97


@dataclass(frozen=True, eq=False)
class Unrolled:
    """A path, and the same with its steep parts lengthened. Both are (p, 3)."""

    true: np.ndarray
    level: np.ndarray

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
        offsets = (self.true - self.level) * (1, 1, 0)
        return np.column_stack([np.interp(found, along, column) for column in offsets.T])

    def nearest(self, point: tuple[float, float, float]) -> int:
        return int(np.linalg.norm((self.true - point) * (1, 1, 0.3), axis=1).argmin())


def unroll(
    request: MotionRequest,
    corpus: Corpus,
    heights: levels.Heights,
    demands: list[Demand],
    frames: np.ndarray,
    settings: Values,
) -> Unrolled | None:
    """Return the path unrolled, or None to keep the clips' steps.

    One that is short of time takes two stairs at once, and does not break into a run for it.
    """
    size = request.skeleton.size
    if not len(request.path) or request.closed or not (step := _step_length(corpus)):
        return None
    route = Route.through(request.path, size)
    profile = levels.along(heights, route.points[:, None], request.path[0, 2], size)[:, 0]
    true = np.column_stack([route.points, profile])
    jumps = np.abs(np.diff(profile))
    risers = jumps[jumps > _RISER * size]
    riser = float(np.median(risers)) if len(risers) > 2 else _RISE * size
    rise = riser * max(round(_RISE * size / riser), 1)
    slopes = planar.gaussian_smooth(np.diff(profile), _SLOPE_OVER * size / route.spacing)
    # The first and the last step of a flight are short too.
    reach = round(_LANDING * size / route.spacing)
    slopes = sliding_window_view(np.pad(np.abs(slopes), reach, "edge"), 2 * reach + 1).max(axis=1)
    for stairs, pace in ((1, _PACE), (2, _PACE + settings["stretch"])):
        # A soft maximum with 1: on a gentle hill the steps stay nearly as they are.
        factors = (1 + (slopes / route.spacing * step / (stairs * rise)) ** 8) ** (1 / 8)
        spans = np.diff(true, axis=0) * (1, 1, 0) * np.minimum(factors, _MAX_SHORTENING)[:, None]
        unrolled = Unrolled(true, np.cumsum([true[0] * (1, 1, 0), *spans], axis=0))
        if factors.max() < 1.02:
            break
        if _has_time(unrolled, request, corpus, demands, frames, not settings["speed"], pace):
            return unrolled
    return None


def on_the_level(
    request: MotionRequest,
    constraints: dict[int, list[Constraint]],
    unrolled: Unrolled | None,
    heights: levels.Heights,
) -> tuple[MotionRequest, dict[int, list[Constraint]]]:
    """Return the request, and its constraints by row, as the search is to see them."""

    def moved(constraint: Constraint) -> Constraint:
        if not has_point(constraint):
            return constraint
        point = np.array(constraint.point)
        point[2] -= np.nan_to_num(heights(point[None] + (0, 0, 0.1 * request.skeleton.size))[0])
        if unrolled:
            point[:2] += (unrolled.level - unrolled.true)[unrolled.nearest(constraint.point), :2]
        return replace(constraint, point=tuple(point.tolist()))

    level = replace(request, path=unrolled.level) if unrolled else request
    return level, {row: list(map(moved, found)) for row, found in constraints.items()}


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
    request: MotionRequest,
    corpus: Corpus,
    demands: list[Demand],
    frames: np.ndarray,
    arrives: bool,
    pace: float,
) -> bool:
    """Return whether each place can be reached on time, in the gait that the true path needs.

    `arrives` asks for the path's end on the last frame, and `pace` scales the gaits' speeds.
    """
    moving = np.ones(len(frames), bool)
    for demand in demands:
        fitting = corpus.gait[costs.misses(corpus, demand) == 0]
        if len(fitting) and np.median(fitting) == STAND:
            moving &= (frames < demand.first) | (demand.last < frames)
    due = {int(frames[0]): 0} | ({int(frames[-1]): len(unrolled.true) - 1} if arrives else {})
    due |= {c.frame: unrolled.nearest(c.point) for c in request.constraints if has_point(c)}
    when, points = np.transpose(sorted(due.items()))
    seconds = np.diff(np.interp(when, frames, np.cumsum(moving))) / corpus.fps
    true, level = (np.diff(arc_lengths(path)[points]) for path in (unrolled.true, unrolled.level))
    speeds = [corpus.speed[corpus.gait == gait] for gait in (WALK, RUN)]
    ranges = np.outer([pace * np.median(each) for each in speeds if len(each)], seconds)
    return not ((true <= ranges) & (level > ranges)).any() and bool((level <= ranges[-1]).all())
