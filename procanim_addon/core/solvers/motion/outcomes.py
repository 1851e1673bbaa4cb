"""Measures a finished motion against what was asked, and says what the graph left out."""

from __future__ import annotations

import numpy as np

from ...characters import planar
from ...characters.skeleton import Pose
from ...characters.words.demands import Demand
from .graphs.bridges import WIDEST_BRIDGE
from .graphs.corpus import STAND, Corpus
from .graphs.graph import Graph, played_at_widest
from .report import Bridge, Outcome, Report
from .request import Constraint, MotionRequest
from .searching import costs
from .searching.itinerary import has_heading
from .searching.route import Route, arc_lengths

#: What counts as met: m for a grown person, rad, and a fraction of frames.
_ON_PATH, _AT_POINT, _SAME_POSE, _FACING, _OF_DEMAND = 0.25, 0.15, 0.05, 0.2, 0.1
_TO_SPARE = 1.05  # Advice leaves this much room, as the next bake takes other steps.
_OF_SPEED, _CHANGEOVER_SECONDS = 0.15, 0.6
_TURNS = "Raise Bend, add turning clips, or ease the turn."
_WIDEN = f"Raise Bridge Tolerance to {WIDEST_BRIDGE:g}."
_JOIN = (
    "Set its Loop to Yes if it repeats, or use a longer take that starts and ends like the others."
)
_TIME = "Give it more time or less, move it, or add a faster or a standing clip."


def of_graph(corpus: Corpus, graph: Graph, report: Report) -> None:
    """Write the graph's size, its bridges and the clips that it left out into `report`."""
    names, played, inside = [clip.name for clip in corpus.clips], graph.played, graph.inside
    report.clips, report.frames, report.frames_kept = names, len(corpus), int(played.sum())
    report.transitions = int(inside.sum())
    for edge in np.flatnonzero(graph.bridge & inside):
        a, b = graph.source[edge], graph.match[edge]
        if any(corpus.clips[corpus.clip[node]].base for node in (a, b)):
            continue  # A transplant's many links would bury the others.
        ends = (
            names[corpus.clip[a]],
            int(corpus.frames[a]),
            names[corpus.clip[b]],
            int(corpus.frames[b]),
        )
        report.bridges.append(Bridge(*ends, round(float(graph.distance[edge]), 4)))
    others = corpus.clip[graph.source] != corpus.clip[graph.match]
    lost = np.setdiff1d(corpus.clip, corpus.clip[played])
    bridged = corpus.clip[played_at_widest(corpus, graph)] if len(lost) else lost
    for index in lost:
        if corpus.clips[index].paced:
            continue
        enters, leaves = (
            index in corpus.clip[ends[others]] for ends in (graph.match, graph.source)
        )
        cause = {
            (False, False): "It has no transition to or from another clip",
            (True, False): "No transition leads out of it",
            (False, True): "No transition leads into it",
            (True, True): "No way leads both into it and back to the other clips",
        }[enters, leaves]
        advice = _WIDEN if index in bridged else _JOIN
        report.left_out[names[index]] = f"{cause}. {advice}"


def of_path(request: MotionRequest, root: np.ndarray, route: np.ndarray) -> Outcome:
    """Measure the mean distance from the path. `route` is that as constraints have bent it."""
    size, advice = request.skeleton.size, _TURNS
    points = np.concatenate([request.path, request.path[:1]]) if request.closed else request.path
    error = _mean_distance(root, Route.through(points, size / 4).points)
    if error > _ON_PATH * size and _mean_distance(root, route) < _ON_PATH * size:
        advice = "A constraint beside it pulls the character away. Move one to the other."
    return _outcome("The path", "path", error, "m", _ON_PATH * size, advice)


def _mean_distance(root: np.ndarray, points: np.ndarray) -> float:
    from scipy.spatial import KDTree

    return float(KDTree(points[:, :2]).query(root[:, :2])[0].mean())


def of_path_end(
    request: MotionRequest,
    root: np.ndarray,
    last: list[Constraint],
    demanded: bool,
    report: Report,
    fps: float,
) -> Outcome:
    """Measure the distance from the path's end. `last` are the last frame's constraints."""
    error = float(np.linalg.norm(root[-1, :2] - request.path[-1, :2]))
    length = arc_lengths(request.path)[-1]
    covered = min(arc_lengths(planar.gaussian_smooth(root, 0.2 * fps, True))[-1], length - error)
    otherwise = "loosen the demands" if demanded else _clip_for(length * fps / len(root), report)
    advice = f"It gets nowhere: {otherwise}."
    if covered > 0.05 * length:
        more = np.ceil(len(root) * (_TO_SPARE * length / covered - 1))
        advice = f"Bake {more:.0f} more frames, shorten the path to {covered / _TO_SPARE:.1f} m, "
        advice += f"or {otherwise}."
    if last:
        advice = f"'{last[0].name}' asks for something else on the last frame. Change or move it."
    if not last and arc_lengths(root)[-1] > arc_lengths(request.path)[-1] + error / 2:
        advice = "It covers enough ground, but cannot stop there. Lengthen the path, or raise Bend."
    return _outcome(
        "The path's end", "path_end", error, "m", _AT_POINT * request.skeleton.size, advice
    )


def _clip_for(speed: float, report: Report, excess: float = np.inf) -> str:
    """Say how to get a clip that goes at a speed, or faster by up to the fraction `excess`."""
    fitting = {name: own for name, own in report.spare.items() if -0.05 < own / speed - 1 < excess}
    if fitting:
        return f"set the Role of '{min(fitting, key=fitting.__getitem__)}' to Locomotion"
    return f"add a clip that goes at {speed:.1f} m/s"


def of_standstill(corpus: Corpus, nodes: np.ndarray, free: np.ndarray) -> list[str]:
    """Return a notice if the character stands through frames in which it should travel."""
    if free.sum() < 2 * corpus.fps or (corpus.gait[nodes[free]] == STAND).mean() < 0.75:
        return []
    return ["It mostly stands, as no clip can keep it going. Add a few strides of a walk or a run."]


def of_length(short: int) -> Outcome:
    """Report a motion that is `short` frames shorter than was asked."""
    advice = "The path ends early and no clip stands still. Lengthen it, or add a standing clip."
    return _outcome("The length", "length", short, "frames", 0, advice)


def of_speed(
    wanted: float, root: np.ndarray, free: np.ndarray, report: Report, fps: float
) -> list[Outcome]:
    """Measure the speed over the `free` frames, in which no demand or stop sets it."""
    speeds = np.linalg.norm(np.diff(root[:, :2], axis=0), axis=1)[free[:-1]] * fps
    if not len(speeds):
        return []
    found = float(np.median(planar.gaussian_smooth(speeds, fps / 2)))
    advice, error = (
        f"Set Speed to {found:.1f}, or {_clip_for(wanted, report, _OF_SPEED)}.",
        abs(found - wanted),
    )
    return [_outcome("The speed", "speed", error, "m/s", _OF_SPEED * wanted, advice)]


def of_demand(
    corpus: Corpus,
    graph: Graph,
    demand: Demand,
    frames: np.ndarray,
    nodes: np.ndarray,
    arrived: np.ndarray,
) -> Outcome:
    """Measure the fraction of a demand's frames that go against its words.

    For each of the motion's `frames`, `nodes` is what is shown and `arrived` whether the path has
    run out.
    """
    during = (demand.first <= frames) & (frames <= demand.last)
    frames, nodes, arrived = frames[during], nodes[during], arrived[during]
    wrong, name = costs.misses(corpus, demand) > 0, f"The demand '{demand}'"
    if 0 < len(frames) <= demand.last - demand.first:
        name += f" (baked from {frames[0]} to {frames[-1]})"
    advice = "Give it more frames, or leave a gap before it in which to change over."
    if not len(nodes):
        advice = "It lies outside the motion's frames. Move it, or bake more frames."
    elif wrong.all():
        advice = "No clip fits all its words. Mark one that does, or transplant."
    elif wrong[graph.played].all():
        remedy = _JOIN if wrong[played_at_widest(corpus, graph)].all() else _WIDEN
        advice = f"The frames that fit it were left out of the graph. {remedy}"
    elif 2 * np.sum(wrong[nodes] & arrived) > wrong[nodes].sum() and (
        np.median(corpus.gait[~wrong]) != STAND
    ):
        advice = "The path runs out first. Lengthen the path, or shorten the demands."
    error = float(wrong[nodes].mean()) if len(nodes) else 1.0
    # Changing over takes a moment, which is a large fraction of a short demand.
    limit = np.clip(_CHANGEOVER_SECONDS * corpus.fps / max(len(nodes), 1), _OF_DEMAND, 0.4)
    return _outcome(name, "demand", error, "share", limit, advice)


def of_constraint(
    corpus: Corpus, constraint: Constraint, pose: Pose, row: int, node: int
) -> list[Outcome]:
    """Measure each part of a constraint, at the `row` of `pose` that shows `node`."""
    size, name, kind = corpus.skeleton.size, constraint.name, constraint.kind
    found = []
    if kind in ("position", "placement"):
        error = float(np.linalg.norm(pose.heads[row, 0, :2] - constraint.point[:2]))
        found.append(_outcome(name, "position", error, "m", _AT_POINT * size, _TIME))
    if has_heading(constraint):
        error = abs(float(planar.wrap_angle(pose.facing()[row] - constraint.heading)))
        found.append(_outcome(name, "heading", error, "rad", _FACING, _TURNS))
    if kind == "limb":
        error = float(np.linalg.norm(pose.head(constraint.limb)[row] - constraint.point))
        advice = "Move the point within reach, or add a clip that reaches so."
        found.append(_outcome(name, kind, error, "m", _AT_POINT * size, advice))
    if kind == "pose":
        asked = costs.nodes_asked(corpus, constraint)
        error = _pose_error(corpus.pose.heads[asked[0]], pose.heads[row])
        advice = "That frame cannot be reached then, or not while keeping to the rest. Choose one "
        advice += "further from the clip's ends, or give it more time."
        limit = np.inf if node in asked else _SAME_POSE * size / 2
        found.append(_outcome(name, kind, error, "m", limit, advice))
    return found


def unreachable(constraint: Constraint, advice: str) -> Outcome:
    """Return the outcome of a constraint that the motion could not even try."""
    return Outcome(constraint.name, constraint.kind, 1.0, "", False, advice)


def _pose_error(a: np.ndarray, b: np.ndarray) -> float:
    """Return the RMS distance of two sets of joints, once aligned on the floor."""
    flat = [heads[:, 0] + 1j * heads[:, 1] for heads in (a, b)]
    u, v = (points - points.mean() for points in flat)
    squares = np.abs(u - v * np.exp(1j * np.angle(np.vdot(v, u)))) ** 2 + (a[:, 2] - b[:, 2]) ** 2
    return float(np.sqrt(squares.mean()))


def _outcome(name: str, kind: str, error: float, unit: str, limit: float, advice: str) -> Outcome:
    met = bool(error <= limit)
    return Outcome(name, kind, float(error), unit, met, "" if met else advice)
