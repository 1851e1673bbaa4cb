"""Makes new motion from clips: the whole pipeline, from a brief to a performance."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...base.errors import InputError, unknown
from ...base.settings import Values
from . import outcomes, prepared_clips
from .graphs import graph as graphs
from .graphs.corpus import Corpus
from .graphs.graph import Graph
from .performance import Performance
from .posing import feet
from .posing.assembly import Take, assemble, evened, paced
from .posing.finishing import finish
from .posing.steering import Steered, steer
from .report import Report
from .request import Brief, Constraint
from .searching import costs, planning, pursuit, search
from .searching.route import lengths
from .words import demands

Reporter = Callable[[str, float], None]
Constraints = dict[int, list[Constraint]]


def synthesise(
    brief: Brief,
    settings: Values,
    fps: float,
    frame_start: int,
    frame_end: int,
    graph_file: Path | None = None,
    progress: Reporter = lambda phase, share: None,
) -> Performance:
    """`graph_file` keeps the graph for the next time. `progress` may raise, to cancel."""
    report, wishes = Report(), demands.parse(settings["annotations"])
    demands.require_examples(wishes, brief.marks)
    if len(brief.path) and lengths(brief.path)[-1] < 1e-3 * brief.skeleton.size:
        raise InputError("its path has no length, seen from above. Draw it along the floor.")
    progress("clips", 0.0)
    corpus = prepared_clips.gather(brief, settings, wishes, fps, report)
    progress("graph", 0.15)
    graph, report.graph_cached = graphs.cached(corpus, settings, graph_file)
    _require_cycle(corpus, graph)
    outcomes.of_graph(corpus, graph, report)

    progress("search", 0.4)
    preroll, total = round(settings["preroll"] * fps), frame_end - frame_start + 1
    length = min(settings["length"] or total, total)
    frames = frame_start + np.arange(-preroll, max(length, 2))
    constraints = _by_row(brief, corpus, frames, report)
    programme, task = planning.plan(brief, corpus, graph, wishes, constraints, settings, frames)
    walk = search.find(
        programme,
        task,
        settings["search"],
        fps,
        lambda share: progress("search", 0.5 + 0.4 * share),
    )

    progress("feet", 0.9)
    count = len(walk.nodes)
    take = assemble(corpus, graph, walk, programme.clearance)
    take = feet.anchored(brief.skeleton, take, fps) if settings["plant_feet"] else take
    take = evened(take, settings["stretch"], fps)
    free = _at_own_pace(task, wishes, frames[:count])
    if settings["speed"]:
        take = paced(take, settings["speed"], free, settings["stretch"], fps)
    steered = _steered(corpus, take, walk, task, settings)
    reached = {row: found for row, found in constraints.items() if row < count}
    root, rotations = finish(brief.skeleton, take, steered, reached, settings, fps)

    pose = brief.skeleton.pose(root, rotations)
    route, ends = task.course.table, len(brief.path) > 0 and not brief.closed
    if len(brief.path):
        report.outcomes.append(outcomes.of_path(brief, root, route))
    if ends and not settings["speed"]:
        last = constraints.get(count - 1, [])
        report.outcomes.append(outcomes.of_path_end(brief, root, last, bool(wishes)))
    if settings["length"] or count < len(frames):
        report.outcomes.append(outcomes.of_length(len(frames) - count))
    if settings["speed"]:
        report.outcomes += outcomes.of_speed(settings["speed"], root, free, fps)
    else:
        report.notices += outcomes.of_standstill(corpus, walk.nodes, free)
    arrived = ends & (task.due[:, 0] > task.course.spacing * (len(route) - 2))
    report.outcomes += [
        outcomes.of_demand(corpus, graph, wish, frames[:count], walk.nodes, arrived)
        for wish in wishes
    ]
    for row, constraint in ((r, c) for r in sorted(constraints) for c in constraints[r]):
        held = min(row, count - 1)
        report.outcomes += outcomes.of_constraint(corpus, constraint, pose, held, walk.nodes[held])

    rows = np.minimum(preroll + np.minimum(np.arange(total), length - 1), count - 1)
    nodes = walk.nodes[rows]
    return Performance(
        root[rows], rotations[rows], take.planted[rows], corpus.clip[nodes], corpus.frames[nodes],
        take.blending[rows], report,
    )  # fmt: skip


def _require_cycle(corpus: Corpus, graph: Graph) -> None:
    if not graph.kept.any():
        names = [f"'{clip.name}'" for clip in corpus.clips]
        listed = ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
        raise InputError(
            f"there are no transitions among its clips ({listed}) that a motion could go on by. "
            "Add a clip that repeats, such as a few strides of a walk, set the Loop of a single "
            "cycle to Yes, or raise Tolerance."
        )


def _by_row(brief: Brief, corpus: Corpus, frames: np.ndarray, report: Report) -> Constraints:
    """The constraints that can be tried, by row of `frames`. The others go into the report."""
    rows: Constraints = {}
    names = [clip.name for clip in corpus.clips]
    for constraint in brief.constraints:
        if not frames[0] <= constraint.frame <= frames[-1]:
            advice = (
                f"Its frame {constraint.frame} is outside the motion's {frames[0]} to {frames[-1]}."
            )
        elif constraint.kind == "limb" and constraint.limb not in brief.skeleton.roles:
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


def _at_own_pace(task: search.Task, wishes: list[demands.Demand], frames: np.ndarray) -> np.ndarray:
    """A mask of the frames with no demand, and no stop to make."""
    free = task.due[:, 1] == 0
    free[0] = free[1]
    for wish in wishes:
        free &= (frames < wish.first) | (wish.last < frames)
    return free


def _steered(
    corpus: Corpus, take: Take, walk: search.Walk, task: search.Task, settings: Values
) -> Steered:
    size, fps, rows = corpus.skeleton.size, corpus.fps, task.targets[:, search.FRAME].astype(int)
    after = np.arange(len(take.steps))[::-1]
    strides = pursuit.strides(take.steps, after, settings["bend"], size, fps)
    bodies = task.bodies[np.arange(len(rows)), walk.nodes[rows]]
    return steer(
        task.course, strides, walk.start, task.targets, bodies, settings["stretch"], size, fps
    )
