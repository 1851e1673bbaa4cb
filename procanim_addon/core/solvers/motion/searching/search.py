"""Chooses the walk through the graph that best follows the route.

It is branch and bound, a frame at a time. The cost-to-go bounds what each branch must still cost,
and a first narrow pass gives the cost to beat. Only where more branches survive than the width
allows are the least promising dropped, so on a small graph the result is the exact best.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_helper, bare_kernel, routine
from .dynamic_program import DynamicProgram, cost_after, play_cost, start_costs
from .pursuit import AHEAD, Course, aim, offset_point, on_course, pursued

_WIDTH, _NARROW = 400, 8
#: The global search is as wide as this many branches in all allow.
_BRANCHES = 1_500_000
_HORIZON_SECONDS, _KEPT_SECONDS = 100 / 30, 1.0
#: In m, for a grown person: a far miss, and how near along the route two branches count as alike.
_FAR, _ALIKE = 0.5, 0.15
_CATCH_UP = 20  # In holds.
_FRAMES_PER_CALL = 256  # Between reports of progress.
#: A branch's columns. In _HELD frames it may branch again, and then costs at least _REMAINING.
_NODE, _HELD, _X, _Y, _HEADING, _ALONG, _COST, _REMAINING, _PARENT, _EDGE = range(10)
#: A target's columns. With a weight on neither, it is no target.
FRAME, POINT_X, POINT_Y, SLACK, POINT_WEIGHT, FACING, FACING_WEIGHT = range(7)


class SearchProblem(NamedTuple):
    """What a branch costs beyond the dynamic program's part. Weights are for one frame."""

    course: Course
    strides: np.ndarray  # (n, 8), as `pursuit` says.
    fit: np.ndarray  # (e, 3), as the graph's.
    path_weight: float
    bend_weight: float
    free_bend: float  # So much a frame does not show, and costs nothing.
    due: np.ndarray  # (t, 2): the arc length that is due, and the weight of the lag.
    targets: np.ndarray  # (c, 7).
    #: (c, n, 3): at each node, the target's joint (x, y) and facing, relative to its placement.
    target_joints: np.ndarray
    size: float  # Of the character.


@dataclass(frozen=True, eq=False)
class GraphWalk:
    """A path through the motion graph, with a node for each frame."""

    nodes: np.ndarray  # (t,).
    edges: np.ndarray  # (t,): the transition that led to each frame, or -1.
    start: np.ndarray  # The first placement.
    cost: float


def find(
    program: DynamicProgram,
    problem: SearchProblem,
    method: str,
    fps: float,
    progress: Callable[[float], None] = lambda _: None,
    width: int | None = None,
) -> GraphWalk:
    """Return the best walk by one of `settings.SEARCHES`, with at most `width` live branches."""
    if method == "local":
        return _walk(program, problem, program.hold, 1, width or _WIDTH, progress)
    ahead, keep = round(_HORIZON_SECONDS * fps), max(round(_KEPT_SECONDS * fps), 1)
    if method == "horizon":
        return _walk(program, problem, ahead, keep, width or _WIDTH, progress)
    first = _walk(
        program, problem, ahead, keep, width or _WIDTH, lambda fraction: progress(fraction / 2)
    )
    frames = len(program.row)
    width = width or int(np.clip(_BRANCHES // frames, _WIDTH, 10 * _WIDTH))
    whole = _walk(
        program, problem, frames, frames, width, lambda fraction: progress(0.5 + fraction / 2)
    )
    return min(first, whole, key=lambda walk: walk.cost)


def _walk(
    program: DynamicProgram,
    problem: SearchProblem,
    ahead: int,
    keep: int,
    width: int,
    progress: Callable[[float], None],
) -> GraphWalk:
    """Search `ahead` frames, keep the first few, and repeat."""
    frames = len(program.row)
    beam = _Beam(program, problem, min(ahead, frames), width, progress)
    nodes, edges = np.zeros(frames, int), np.full(frames, -1)
    firsts = np.flatnonzero(np.isfinite(start_costs(program)))
    roots = np.zeros((len(firsts), 10))
    roots[:, _NODE], roots[:, _EDGE] = firsts, -1
    _place_roots(program, problem, roots)
    for frame in range(0, frames - 1, keep):
        root, path = beam.best(roots, frame, min(ahead, frames - 1 - frame))
        kept = path[:keep]
        if frame == 0:
            nodes[0], start = root[_NODE], root[_X : _HEADING + 1].copy()
        nodes[frame + 1 :][: len(kept)], edges[frame + 1 :][: len(kept)] = kept.T
        roots = root[None].copy()
        _replay(program, problem, roots, frame, np.ascontiguousarray(kept[:, 1]))
    return GraphWalk(nodes, edges, start, float(roots[0, _COST]))


class _Beam:
    """A beam search over up to `depth` frames, with its work arrays."""

    def __init__(
        self,
        program: DynamicProgram,
        problem: SearchProblem,
        depth: int,
        width: int,
        progress: Callable[..., None],
    ) -> None:
        self._program, self._problem, self._width, self._progress = (
            program,
            problem,
            width,
            progress,
        )
        max_count = max(width * (int(np.diff(program.leaving).max()) + 1), len(program.after))
        self._live, self._grown = np.empty((width, 10)), np.empty((max_count, 10))
        self._history = np.empty((depth + 1, width, 3), np.int32)
        self._seen = np.empty(2 << (2 * max_count).bit_length(), np.int32)
        self._ranks = np.empty(max_count)

    def best(self, roots: np.ndarray, frame: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the best root, and the node and transition of the `count` frames after it."""
        narrow = self._pass(roots, frame, count, min(_NARROW, self._width), np.inf)
        assert narrow is not None  # The dynamic program has a way on from every branch.
        _, root, path = self._pass(roots, frame, count, self._width, narrow[0]) or narrow
        return root, path

    def _pass(
        self, roots: np.ndarray, frame: int, count: int, width: int, bound: float
    ) -> tuple[float, np.ndarray, np.ndarray] | None:
        live, history = self._live[:width], self._history
        spare = self._grown, self._ranks, self._seen
        self._grown[: len(roots)] = roots
        self._grown[: len(roots), _PARENT] = np.arange(len(roots))
        alive = _select(len(roots), live, history[0], self._problem.size * _ALIKE, *spare)
        for done in range(0, count, _FRAMES_PER_CALL):
            rows = history[done + 1 : min(done + _FRAMES_PER_CALL, count) + 1]
            alive = _grow(
                self._program, self._problem, frame + done, bound, live, alive, rows, *spare
            )
            if width > _NARROW:
                self._progress((frame + done) / len(self._program.row))
        if not alive:
            return None
        totals = live[:alive, _COST] + live[:alive, _REMAINING]
        # Whoever stops looking here still has a lag to make up, which takes a while.
        (due, weight), left = (
            self._problem.due[frame + count],
            len(self._problem.due) - 1 - frame - count,
        )
        totals += (
            min(left, _CATCH_UP * self._program.hold) * weight * (live[:alive, _ALONG] - due) ** 2
        )
        branch, path = int(totals.argmin()), np.empty((count, 2), int)
        for depth in range(count, 0, -1):
            path[depth - 1], branch = history[depth, branch, :2], history[depth, branch, 2]
        return float(totals.min()), roots[history[0, branch, 2]], path


@bare_helper
def _target_cost(
    problem: SearchProblem, frame: int, node: int, x: float, y: float, heading: float
) -> float:
    """Return the cost of the targets at `frame`, for a node at this placement."""
    cost, targets = 0.0, problem.targets
    for index in range(len(targets)):
        if targets[index, FRAME] == frame:
            at_x, at_y = offset_point(
                x,
                y,
                heading,
                problem.target_joints[index, node, 0],
                problem.target_joints[index, node, 1],
            )
            apart = math.hypot(at_x - targets[index, POINT_X], at_y - targets[index, POINT_Y])
            # It levels off, or one target out of reach would outweigh all the others.
            miss = max(apart - targets[index, SLACK], 0) / problem.size
            cost += targets[index, POINT_WEIGHT] * math.log1p((miss / _FAR) ** 2)
            off = heading + problem.target_joints[index, node, 2] - targets[index, FACING]
            cost += targets[index, FACING_WEIGHT] * 2 * (1 - math.cos(off))
    return cost


@bare_kernel
def _place_roots(program: DynamicProgram, problem: SearchProblem, roots: np.ndarray) -> None:
    """Put each first frame at the start of the route, aimed along it or as a target there asks."""
    x, y, dx, dy = on_course(problem.course, 0.0)
    for index in range(len(roots)):
        node, heading = int(roots[index, _NODE]), math.atan2(dy, dx)
        if problem.strides[node, AHEAD] > 5 * problem.course.spacing:
            heading += aim(problem.course, problem.strides, node, x, y, heading, 0.0)
        for target in range(len(problem.targets)):
            if problem.targets[target, FRAME] == 0 and problem.targets[target, FACING_WEIGHT] > 0:
                heading = problem.targets[target, FACING] - problem.target_joints[target, node, 2]
        roots[index, _X], roots[index, _Y], roots[index, _HEADING] = x, y, heading
        roots[index, _COST] = program.table[program.row[0], node] + _target_cost(
            problem, 0, node, x, y, heading
        )
        roots[index, _REMAINING] = cost_after(program, 0, node)


@bare_helper
def _branch(
    program: DynamicProgram,
    problem: SearchProblem,
    frame: int,
    live: np.ndarray,
    parent: int,
    edge: int,
    bound: float,
    grown: np.ndarray,
    row: int,
) -> bool:
    """Write what follows `parent` after `frame` to a row. Return whether it may beat the bound."""
    node, held = int(live[parent, _NODE]), int(live[parent, _HELD])
    cost, remaining = live[parent, _COST], live[parent, _REMAINING]
    x, y, heading = live[parent, _X], live[parent, _Y], live[parent, _HEADING]
    if not held:  # All the frames up to the next choice are paid for at once.
        held = 1
        if edge >= 0:
            node, held, cost = program.match[edge], program.hold, cost + program.edge_cost[edge]
        remaining = cost_after(program, frame + held, node + held)
        if not cost + remaining < bound:
            return False
        cost += play_cost(program, frame, node, held)
        if not cost + remaining < bound:
            return False
        if edge >= 0:
            x, y = offset_point(x, y, heading, problem.fit[edge, 0], problem.fit[edge, 1])
            heading += problem.fit[edge, 2]
    x, y, heading, along, bend, error = pursued(
        problem.course, problem.strides, node, x, y, heading, live[parent, _ALONG]
    )
    cost += (
        problem.path_weight * error
        + problem.bend_weight * max(abs(bend) - problem.free_bend, 0) ** 2
    )
    cost += problem.due[frame + 1, 1] * (along - problem.due[frame + 1, 0]) ** 2
    cost += _target_cost(problem, frame + 1, node + 1, x, y, heading)
    grown[row, _NODE], grown[row, _HELD] = node + 1, held - 1
    grown[row, _X], grown[row, _Y], grown[row, _HEADING], grown[row, _ALONG] = x, y, heading, along
    grown[row, _COST], grown[row, _REMAINING] = cost, remaining
    grown[row, _PARENT], grown[row, _EDGE] = parent, edge
    return cost + remaining < bound


@bare_kernel
def _grow(
    program: DynamicProgram,
    problem: SearchProblem,
    frame: int,
    bound: float,
    live: np.ndarray,
    alive: int,
    history: np.ndarray,
    grown: np.ndarray,
    ranks: np.ndarray,
    seen: np.ndarray,
) -> int:
    """Advance the live branches by a frame for each row of `history`, and return their number."""
    for depth in range(len(history)):
        count = 0
        for parent in range(alive):
            node, free = int(live[parent, _NODE]), live[parent, _HELD] == 0
            first = program.leaving[node]
            for option in range(first - 1, program.leaving[node + 1] if free else first):
                edge = option if option >= first else -1
                if (
                    program.after[node] > 0
                    if edge < 0
                    else program.half[edge] < program.clearance[frame + depth]
                ):
                    count += _branch(
                        program, problem, frame + depth, live, parent, edge, bound, grown, count
                    )
        alive = _select(count, live, history[depth], problem.size * _ALIKE, grown, ranks, seen)
    return alive


@bare_kernel
def _select(
    count: int,
    live: np.ndarray,
    history: np.ndarray,
    cell: float,
    grown: np.ndarray,
    ranks: np.ndarray,
    seen: np.ndarray,
) -> int:
    """Move the most promising of the grown branches to `live`, and return how many."""
    for row in range(count):
        ranks[row] = grown[row, _COST] + grown[row, _REMAINING]
    cut = np.inf
    if count > len(live):
        _drop_alike(count, cell, grown, ranks, seen)
        cut = _cutoff(ranks, count, len(live))
    alive = 0
    for tied in (False, True):
        for row in range(count):
            if alive < len(live) and (ranks[row] == cut < np.inf if tied else ranks[row] < cut):
                for column in range(grown.shape[1]):
                    live[alive, column] = grown[row, column]
                history[alive, 0], history[alive, 1] = grown[row, _NODE], grown[row, _EDGE]
                history[alive, 2] = grown[row, _PARENT]
                alive += 1
    return alive


@routine
def _drop_alike(
    count: int, cell: float, grown: np.ndarray, ranks: np.ndarray, seen: np.ndarray
) -> None:
    """Keep the best of similar branches, or the beam would fill with variants of one."""
    mask = 1
    while mask < 2 * count:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        seen[slot] = -1
    for row in range(count):
        node, held, along = grown[row, _NODE], grown[row, _HELD], int(grown[row, _ALONG] / cell)
        slot = (int(node) * 40503 + int(held) * 9973 + along * 7919) & mask
        other = seen[slot]
        while other >= 0:
            alike = grown[other, _NODE] == node and grown[other, _HELD] == held
            if alike and int(grown[other, _ALONG] / cell) == along:
                break
            slot = (slot + 1) & mask
            other = seen[slot]
        if other >= 0 and ranks[other] <= ranks[row]:
            ranks[row] = np.inf
        else:
            seen[slot] = row
            if other >= 0:
                ranks[other] = np.inf


@routine
def _cutoff(ranks: np.ndarray, count: int, max_count: int) -> float:
    """Return a rank that at most `max_count` are under, and at least one is under or at."""
    low, high, finite = np.inf, -np.inf, 0
    for row in range(count):
        if ranks[row] < np.inf:
            low, high, finite = min(low, ranks[row]), max(high, ranks[row]), finite + 1
    if finite <= max_count:
        return np.inf
    for _ in range(40):
        middle, under = (low + high) / 2, 0
        for row in range(count):
            under += ranks[row] < middle
        low, high = (middle, high) if under <= max_count else (low, middle)
        if max_count - max_count // 16 <= under <= max_count:
            break
    return low


@bare_kernel
def _replay(
    program: DynamicProgram, problem: SearchProblem, root: np.ndarray, frame: int, edges: np.ndarray
) -> None:
    for depth in range(len(edges)):
        _branch(program, problem, frame + depth, root, 0, edges[depth], np.inf, root, 0)
