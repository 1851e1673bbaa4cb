"""Makes new motion from clips: the whole pipeline, from a request to a performance."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...base.errors import InputError, unknown
from ...base.settings import Values
from ...characters.footing import terrain
from ...characters.footing.levels import Heights
from ...characters.words.demands import Demand, parse, require_examples
from . import outcomes, prepared_clips
from .graphs.corpus import Corpus
from .graphs.graph import Graph, load_or_build
from .performance import Performance
from .posing.anchoring import anchored
from .posing.assembly import LocalMotion, assemble, match_speed, smooth_speed
from .posing.climbing import Climb, Constraints
from .posing.finishing import finish, reach_hands
from .posing.steering import Steered, steer
from .report import Report
from .request import MotionRequest
from .searching import costs, planning, pursuit, search
from .searching.route import arc_lengths
from .surroundings import Surroundings

Reporter = Callable[[str, float], None]


def synthesise(
    request: MotionRequest,
    settings: Values,
    fps: float,
    frame_start: int,
    frame_end: int,
    graph_file: Path | None = None,
    progress: Reporter = lambda phase, fraction: None,
    ground: Heights | None = None,
    origin: np.ndarray | None = None,
    surroundings: Surroundings | None = None,
) -> Performance:
    """Prepare the clips, build the graph, search it, then blend, steer and pose the result.

    `graph_file` caches the graph for the next time. `progress` may raise, to cancel. `ground` takes
    and gives places from the armature's `origin`, as the request does. None is a level floor.
    `surroundings` are the colliders to walk round.
    """
    report, demands = Report(), parse(settings["annotations"])
    require_examples(demands, request.marks)
    if len(request.path) and arc_lengths(request.path)[-1] < 1e-3 * request.skeleton.size:
        raise InputError("its path has no length, seen from above. Draw it along the floor.")
    progress("clips", 0.0)
    pace = _pace(request, settings, frame_end - frame_start + 1, fps)
    corpus = prepared_clips.prepare_corpus(request, settings, demands, fps, report, pace)
    progress("graph", 0.15)
    graph, report.graph_cached = load_or_build(corpus, settings, graph_file)
    _require_cycle(corpus, graph)
    outcomes.of_graph(corpus, graph, report)

    progress("search", 0.4)
    preroll, total = round(settings["preroll"] * fps), frame_end - frame_start + 1
    length = min(settings["length"] or total, total)
    frames = frame_start + np.arange(-preroll, max(length, 2))
    constraints = _by_row(request, corpus, frames, report)
    if surroundings:
        request = surroundings.with_detours(request)
        radius = surroundings.room_to_wander(request, settings["wander_radius"])
        settings = settings | {"wander_radius": radius}
        ground = surroundings.heights(request, radius) or ground
    climb = Climb(request, corpus, ground, demands, frames, settings) if ground else None
    level, goals = climb.on_the_level(constraints) if climb else (request, constraints)
    # An unrolled path is not where the colliders stand.
    around = None if climb and climb.unrolled else surroundings
    program, problem = planning.plan(
        level, corpus, graph, demands, goals, settings, frames, around, climb
    )
    unrolled = climb.unrolled if climb else None
    report.notices += surroundings.notices if surroundings else []
    walk = search.find(
        program,
        problem,
        settings["search"],
        fps,
        lambda fraction: progress("search", 0.5 + 0.4 * fraction),
    )

    progress("feet", 0.9)
    count = len(walk.nodes)
    motion = assemble(corpus, graph, walk, program.clearance)
    motion = anchored(request.skeleton, motion, fps) if settings["plant_feet"] else motion
    motion = smooth_speed(motion, settings["stretch"], fps)
    free = _at_own_pace(problem, demands, frames[:count])
    if settings["speed"]:
        motion = match_speed(motion, settings["speed"], free, settings["stretch"], fps)
    steered = _steered(corpus, motion, walk, problem, settings)
    reached = {row: found for row, found in constraints.items() if row < count}
    root, rotations = finish(request.skeleton, motion, steered, settings, fps)
    level_root, level_rotations = root, rotations
    if ground:
        root, rotations = terrain.follow(
            request.skeleton, root, rotations, motion.planted, ground, fps,
            start_height=request.path[0, 2] if len(request.path) else 0.0,
            first_frame=int(frames[0]),
            carry=unrolled.carry(root, request.skeleton.size, fps) if unrolled else None,
            origin=origin,
        )  # fmt: skip
    reach_hands(request.skeleton, root, rotations, reached, fps)

    pose = request.skeleton.pose(root, rotations)
    level_pose = request.skeleton.pose(level_root, level_rotations) if ground else pose
    route, ends = problem.course.table, len(request.path) > 0 and not request.closed
    if len(request.path):
        report.outcomes.append(outcomes.of_path(request, root, route))
    if ends and not settings["speed"]:
        last = constraints.get(count - 1, [])
        report.outcomes.append(
            outcomes.of_path_end(request, root, last, bool(demands), report, fps)
        )
    if settings["length"] or count < len(frames):
        report.outcomes.append(outcomes.of_length(len(frames) - count))
    if settings["speed"]:
        report.outcomes += outcomes.of_speed(settings["speed"], level_root, free, report, fps)
    else:
        report.notices += outcomes.of_standstill(corpus, walk.nodes, free)
    arrived = ends & (problem.due[:, 0] > problem.course.spacing * (len(route) - 2))
    report.outcomes += [
        outcomes.of_demand(corpus, graph, demand, frames[:count], walk.nodes, arrived)
        for demand in demands
    ]
    for row, constraint in ((r, c) for r in sorted(constraints) for c in constraints[r]):
        held = min(row, count - 1)
        # A clip's pose is one on the level floor.
        shown = level_pose if constraint.kind == "pose" else pose
        report.outcomes += outcomes.of_constraint(corpus, constraint, shown, held, walk.nodes[held])

    rows = np.minimum(preroll + np.minimum(np.arange(total), length - 1), count - 1)
    nodes = walk.nodes[rows]
    return Performance(
        root[rows], rotations[rows], motion.planted[rows], corpus.clip[nodes], corpus.frames[nodes],
        motion.blending[rows], report,
    )  # fmt: skip


def _pace(request: MotionRequest, settings: Values, frames: int, fps: float) -> float:
    """Return the mean speed that Speed or an open path asks for, or 0 if neither does."""
    if settings["speed"] or request.closed or not len(request.path):
        return settings["speed"]
    seconds = min(settings["length"] or frames, frames) / fps + settings["preroll"]
    return float(arc_lengths(request.path)[-1] / seconds)


def _require_cycle(corpus: Corpus, graph: Graph) -> None:
    if not graph.kept.any():
        names = [f"'{clip.name}'" for clip in corpus.clips]
        listed = ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
        raise InputError(
            f"there are no transitions among its clips ({listed}) that a motion could go on by. "
            "Add a clip that repeats, such as a few strides of a walk, set the Loop of a single "
            "cycle to Yes, or raise Tolerance."
        )


def _by_row(
    request: MotionRequest, corpus: Corpus, frames: np.ndarray, report: Report
) -> Constraints:
    """Return the constraints that can be tried, by row of `frames`, and report the others."""
    rows: Constraints = {}
    names = [clip.name for clip in corpus.clips]
    for constraint in request.constraints:
        if not frames[0] <= constraint.frame <= frames[-1]:
            advice = (
                f"Its frame {constraint.frame} is outside the motion's {frames[0]} to {frames[-1]}."
            )
        elif constraint.kind == "limb" and constraint.limb not in request.skeleton.roles:
            advice = (
                f"The skeleton has no {constraint.limb.replace('_', ' ')}. Name it under Bones."
            )
        elif constraint.kind == "pose" and constraint.clip not in names:
            advice = report.left_out.get(constraint.clip) or str(
                unknown("clip", constraint.clip, names)
            )
        elif constraint.kind == "pose" and not len(costs.nodes_asked(corpus, constraint)):
            own = corpus.clips[names.index(constraint.clip)].frames
            advice = f"Choose a frame of '{constraint.clip}' from {own.min()} to {own.max()}."
        else:
            rows.setdefault(constraint.frame - int(frames[0]), []).append(constraint)
            continue
        report.outcomes.append(outcomes.unreachable(constraint, advice))
    return rows


def _at_own_pace(
    problem: search.SearchProblem, demands: list[Demand], frames: np.ndarray
) -> np.ndarray:
    """Return a mask of the frames with no demand, and no stop to make."""
    free = problem.due[:, 1] == 0
    free[0] = free[1]
    for demand in demands:
        free &= (frames < demand.first) | (demand.last < frames)
    return free


def _steered(
    corpus: Corpus,
    motion: LocalMotion,
    walk: search.GraphWalk,
    problem: search.SearchProblem,
    settings: Values,
) -> Steered:
    size, fps, rows = corpus.skeleton.size, corpus.fps, problem.targets[:, search.FRAME].astype(int)
    after = np.arange(len(motion.steps))[::-1]
    strides = pursuit.strides(motion.steps, after, settings["bend"], size, fps)
    target_joints = problem.target_joints[np.arange(len(rows)), walk.nodes[rows]]
    return steer(
        problem.course,
        strides,
        walk.start,
        problem.targets,
        target_joints,
        settings["stretch"],
        size,
        fps,
    )
