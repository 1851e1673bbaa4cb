"""Sets up the search problem: what the request and the settings make each choice cost."""

from __future__ import annotations

import numpy as np

from ....base.settings import Values
from ....characters import planar
from ....characters.words.demands import Demand
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from ..posing.climbing import Climb
from ..request import Constraint, MotionRequest
from ..surroundings import Surroundings
from . import costs, itinerary, pursuit, speed_schedule
from .costs import limb_points
from .dynamic_program import DynamicProgram
from .itinerary import has_heading, has_point, slack
from .search import SearchProblem
from .speed_options import SpeedOptions

#: For a second, each of these costs 1: m off the route, and rad/s of bend beyond what is free.
_OFF_ROUTE, _BEND, _FREE_BEND = 0.2, 0.13, 0.2
#: About what it costs to miss a target by 0.7 m, or by a radian. Steering takes up the rest.
_POINT_WEIGHT, _FACING_WEIGHT = 30.0, 60.0


def plan(
    request: MotionRequest,
    corpus: Corpus,
    graph: Graph,
    demands: list[Demand],
    constraints: dict[int, list[Constraint]],
    settings: Values,
    frames: np.ndarray,
    surroundings: Surroundings | None = None,
    climb: Climb | None = None,
) -> tuple[DynamicProgram, SearchProblem]:
    """Return the solved dynamic program, and the costs that the search adds to it.

    `constraints` are by row of `frames`. The program is shorter if the path runs out.
    """
    fps, size = corpus.fps, corpus.skeleton.size
    words = costs.word_rows(corpus, demands, frames)
    if not (settings["speed"] or constraints or (len(request.path) and not request.closed)):
        words = costs.at_own_pace(corpus, words)
    played = graph.played
    speed_options = SpeedOptions(
        corpus, graph, [rate == rate[played].min() for rate in words.rates], words.mix
    )
    route_plan = itinerary.plan(request, constraints, speed_options, settings, len(frames), fps)
    if surroundings:
        route_plan = surroundings.led_round(route_plan, request)
    if climb:
        route_plan, constraints = climb.lengthened(route_plan, constraints)
    cost_model = costs.CostModel(corpus, graph, words, constraints, settings["seed"])
    table = speed_schedule.schedule_speeds(
        corpus, graph, cost_model, speed_options, route_plan, len(frames)
    )

    last = len(table.due) - 1
    goals = {row: list(found) for row, found in constraints.items() if row <= last}
    if table.arrives and not any(map(has_point, goals.get(last, []))):
        x, y = route_plan.route.points[-1]
        goals.setdefault(last, []).append(Constraint("", "position", last, (x, y, 0.0)))
    return table.program, SearchProblem(
        pursuit.course(route_plan.route, fps),
        pursuit.strides(corpus.steps, corpus.after, settings["bend"], size, fps),
        graph.fit,
        1 / (_OFF_ROUTE * size) ** 2 / fps,
        fps / _BEND**2,
        _FREE_BEND / fps,
        table.due,
        *_targets(corpus, goals),
        size,
    )


def _targets(
    corpus: Corpus, constraints: dict[int, list[Constraint]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `targets` and `target_joints` of a `search.SearchProblem`."""
    size, targets, target_joints = corpus.skeleton.size, [], []
    facing = planar.wrap_angle(corpus.pose.facing())
    for frame, constraint in ((f, c) for f in constraints for c in constraints[f]):
        if has_point(constraint) or has_heading(constraint):
            # A hand is brought the last of the way by its arm.
            loose = slack(constraint, size) / 2 if constraint.limb.endswith("hand") else 0.0
            point = (*constraint.point[:2], loose, has_point(constraint) * _POINT_WEIGHT)
            targets.append(
                (frame, *point, constraint.heading, has_heading(constraint) * _FACING_WEIGHT)
            )
            target_joints.append(np.column_stack([limb_points(corpus, constraint)[:, :2], facing]))
    return np.array(targets, float).reshape(-1, 7), np.array(target_joints).reshape(
        -1, len(corpus), 3
    )
