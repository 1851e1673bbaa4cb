"""Chooses the walk through the graph that best follows the route.

It is branch and bound, a frame at a time. The programme bounds what each branch must still cost,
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
from . import programme as programmes
from .programme import Programme, rest_after, shown
from .pursuit import AHEAD, Course, aim, moved, on_course, pursued

_WIDTH, _NARROW = 400, 8
#: The global search is as wide as this many branches in all allow.
_BRANCHES = 1_500_000
_HORIZON_SECONDS, _KEPT_SECONDS = 100 / 30, 1.0
#: In m, for a grown person: a far miss, and how near along the route two branches count as alike.
_FAR, _ALIKE = 0.5, 0.15
_CATCH_UP = 20  # In holds.
_FRAMES_A_CALL = 256  # Between reports of progress.
#: A branch's columns. It is `held` frames from being free, after which it costs at least `rest`.
_NODE, _HELD, _X, _Y, _HEADING, _ALONG, _COST, _REST, _PARENT, _EDGE = range(10)
#: A target's columns. With a weight on neither, it is no target.
FRAME, POINT_X, POINT_Y, SLACK, POINT_WEIGHT, FACING, FACING_WEIGHT = range(7)


class Task(NamedTuple):
    """What a branch costs beside the programme's part. Weights are for one frame."""

    course: Course
    strides: np.ndarray  # (n, 8), as `pursuit` says.
    fit: np.ndarray  # (e, 3), as the graph's.
    path_weight: float
    bend_weight: float
    free_bend: float  # So much a frame does not show, and costs nothing.
    due: np.ndarray  # (t, 2): the arc length that is due, and the weight of the lag.
    targets: np.ndarray  # (c, 7).
    bodies: np.ndarray  # (c, n, 3): at each node, the target's joint and facing, from its place.
    size: float  # Of the character.


@dataclass(frozen=True, eq=False)
class Walk:
    nodes: np.ndarray  # (t,).
    edges: np.ndarray  # (t,): the transition that led to each frame, or -1.
    start: np.ndarray  # The first place.
    cost: float


def find(
    programme: Programme,
    task: Task,
    method: str,
    fps: float,
    progress: Callable[[float], None] = lambda _: None,
    width: int | None = None,
) -> Walk:
    """`width` is the most branches that are alive at once."""
    if method == "local":
        return _walk(programme, task, programme.hold, 1, width or _WIDTH, progress)
    ahead, keep = round(_HORIZON_SECONDS * fps), max(round(_KEPT_SECONDS * fps), 1)
    if method == "horizon":
        return _walk(programme, task, ahead, keep, width or _WIDTH, progress)
    first = _walk(programme, task, ahead, keep, width or _WIDTH, lambda share: progress(share / 2))
    frames = len(programme.row)
    width = width or int(np.clip(_BRANCHES // frames, _WIDTH, 10 * _WIDTH))
    whole = _walk(programme, task, frames, frames, width, lambda share: progress(0.5 + share / 2))
    return min(first, whole, key=lambda walk: walk.cost)


def _walk(
    programme: Programme,
    task: Task,
    ahead: int,
    keep: int,
    width: int,
    progress: Callable[[float], None],
) -> Walk:
    """Search `ahead` frames, keep the first few, and repeat."""
    frames = len(programme.row)
    beam = _Beam(programme, task, min(ahead, frames), width, progress)
    nodes, edges = np.zeros(frames, int), np.full(frames, -1)
    firsts = np.flatnonzero(np.isfinite(programmes.openings(programme)))
    roots = np.zeros((len(firsts), 10))
    roots[:, _NODE], roots[:, _EDGE] = firsts, -1
    _place(programme, task, roots)
    for frame in range(0, frames - 1, keep):
        root, path = beam.best(roots, frame, min(ahead, frames - 1 - frame))
        kept = path[:keep]
        if frame == 0:
            nodes[0], start = root[_NODE], root[_X : _HEADING + 1].copy()
        nodes[frame + 1 :][: len(kept)], edges[frame + 1 :][: len(kept)] = kept.T
        roots = root[None].copy()
        _replay(programme, task, roots, frame, np.ascontiguousarray(kept[:, 1]))
    return Walk(nodes, edges, start, float(roots[0, _COST]))


class _Beam:
    def __init__(
        self,
        programme: Programme,
        task: Task,
        depth: int,
        width: int,
        progress: Callable[..., None],
    ) -> None:
        self._programme, self._task, self._width, self._progress = programme, task, width, progress
        most = max(width * (int(np.diff(programme.leaving).max()) + 1), len(programme.after))
        self._live, self._grown = np.empty((width, 10)), np.empty((most, 10))
        self._history = np.empty((depth + 1, width, 3), np.int32)
        self._seen = np.empty(2 << (2 * most).bit_length(), np.int32)
        self._ranks = np.empty(most)

    def best(self, roots: np.ndarray, frame: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The best root, and the node and transition of each of the `count` frames after it."""
        narrow = self._pass(roots, frame, count, min(_NARROW, self._width), np.inf)
        assert narrow is not None  # The programme has a way on from every branch.
        _, root, path = self._pass(roots, frame, count, self._width, narrow[0]) or narrow
        return root, path

    def _pass(
        self, roots: np.ndarray, frame: int, count: int, width: int, bound: float
    ) -> tuple[float, np.ndarray, np.ndarray] | None:
        live, history = self._live[:width], self._history
        spare = self._grown, self._ranks, self._seen
        self._grown[: len(roots)] = roots
        self._grown[: len(roots), _PARENT] = np.arange(len(roots))
        alive = _select(len(roots), live, history[0], self._task.size * _ALIKE, *spare)
        for done in range(0, count, _FRAMES_A_CALL):
            rows = history[done + 1 : min(done + _FRAMES_A_CALL, count) + 1]
            alive = _grow(
                self._programme, self._task, frame + done, bound, live, alive, rows, *spare
            )
            if width > _NARROW:
                self._progress((frame + done) / len(self._programme.row))
        if not alive:
            return None
        totals = live[:alive, _COST] + live[:alive, _REST]
        # Whoever stops looking here still has a lag to make up, which takes a while.
        (due, weight), left = self._task.due[frame + count], len(self._task.due) - 1 - frame - count
        totals += (
            min(left, _CATCH_UP * self._programme.hold) * weight * (live[:alive, _ALONG] - due) ** 2
        )
        branch, path = int(totals.argmin()), np.empty((count, 2), int)
        for depth in range(count, 0, -1):
            path[depth - 1], branch = history[depth, branch, :2], history[depth, branch, 2]
        return float(totals.min()), roots[history[0, branch, 2]], path


@bare_helper
def _missed(task: Task, frame: int, node: int, x: float, y: float, heading: float) -> float:
    cost, targets = 0.0, task.targets
    for index in range(len(targets)):
        if targets[index, FRAME] == frame:
            at_x, at_y = moved(
                x, y, heading, task.bodies[index, node, 0], task.bodies[index, node, 1]
            )
            apart = math.hypot(at_x - targets[index, POINT_X], at_y - targets[index, POINT_Y])
            # It levels off, or one target out of reach would outweigh all the others.
            miss = max(apart - targets[index, SLACK], 0) / task.size
            cost += targets[index, POINT_WEIGHT] * math.log1p((miss / _FAR) ** 2)
            off = heading + task.bodies[index, node, 2] - targets[index, FACING]
            cost += targets[index, FACING_WEIGHT] * 2 * (1 - math.cos(off))
    return cost


@bare_kernel
def _place(p: Programme, task: Task, roots: np.ndarray) -> None:
    """Put each first frame at the start of the route, aimed along it or as a target there asks."""
    x, y, dx, dy = on_course(task.course, 0.0)
    for index in range(len(roots)):
        node, heading = int(roots[index, _NODE]), math.atan2(dy, dx)
        if task.strides[node, AHEAD] > 5 * task.course.spacing:
            heading += aim(task.course, task.strides, node, x, y, heading, 0.0)
        for target in range(len(task.targets)):
            if task.targets[target, FRAME] == 0 and task.targets[target, FACING_WEIGHT] > 0:
                heading = task.targets[target, FACING] - task.bodies[target, node, 2]
        roots[index, _X], roots[index, _Y], roots[index, _HEADING] = x, y, heading
        roots[index, _COST] = p.table[p.row[0], node] + _missed(task, 0, node, x, y, heading)
        roots[index, _REST] = rest_after(p, 0, node)


@bare_helper
def _branch(
    p: Programme,
    task: Task,
    frame: int,
    live: np.ndarray,
    parent: int,
    edge: int,
    bound: float,
    grown: np.ndarray,
    row: int,
) -> bool:
    """Put into a row what follows `parent` after `frame`, unless that cannot beat the bound."""
    node, held = int(live[parent, _NODE]), int(live[parent, _HELD])
    cost, rest = live[parent, _COST], live[parent, _REST]
    x, y, heading = live[parent, _X], live[parent, _Y], live[parent, _HEADING]
    if not held:  # All the frames up to the next choice are paid for at once.
        held = 1
        if edge >= 0:
            node, held, cost = p.match[edge], p.hold, cost + p.price[edge]
        rest = rest_after(p, frame + held, node + held)
        if not cost + rest < bound:
            return False
        cost += shown(p, frame, node, held)
        if not cost + rest < bound:
            return False
        if edge >= 0:
            x, y = moved(x, y, heading, task.fit[edge, 0], task.fit[edge, 1])
            heading += task.fit[edge, 2]
    x, y, heading, along, bend, error = pursued(
        task.course, task.strides, node, x, y, heading, live[parent, _ALONG]
    )
    cost += task.path_weight * error + task.bend_weight * max(abs(bend) - task.free_bend, 0) ** 2
    cost += task.due[frame + 1, 1] * (along - task.due[frame + 1, 0]) ** 2
    cost += _missed(task, frame + 1, node + 1, x, y, heading)
    grown[row, _NODE], grown[row, _HELD] = node + 1, held - 1
    grown[row, _X], grown[row, _Y], grown[row, _HEADING], grown[row, _ALONG] = x, y, heading, along
    grown[row, _COST], grown[row, _REST] = cost, rest
    grown[row, _PARENT], grown[row, _EDGE] = parent, edge
    return cost + rest < bound


@bare_kernel
def _grow(
    p: Programme,
    task: Task,
    frame: int,
    bound: float,
    live: np.ndarray,
    alive: int,
    history: np.ndarray,
    grown: np.ndarray,
    ranks: np.ndarray,
    seen: np.ndarray,
) -> int:
    for depth in range(len(history)):
        count = 0
        for parent in range(alive):
            node, free = int(live[parent, _NODE]), live[parent, _HELD] == 0
            first = p.leaving[node]
            for option in range(first - 1, p.leaving[node + 1] if free else first):
                edge = option if option >= first else -1
                if p.after[node] > 0 if edge < 0 else p.half[edge] < p.clearance[frame + depth]:
                    count += _branch(
                        p, task, frame + depth, live, parent, edge, bound, grown, count
                    )
        alive = _select(count, live, history[depth], task.size * _ALIKE, grown, ranks, seen)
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
        ranks[row] = grown[row, _COST] + grown[row, _REST]
    cut = np.inf
    if count > len(live):
        _drop_alike(count, cell, grown, ranks, seen)
        cut = _cut(ranks, count, len(live))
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
    """Keep the best of each kind, or the width would fill with variants of one branch."""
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
def _cut(ranks: np.ndarray, count: int, most: int) -> float:
    """A rank that at most `most` are under, and at least one is under or at."""
    low, high, finite = np.inf, -np.inf, 0
    for row in range(count):
        if ranks[row] < np.inf:
            low, high, finite = min(low, ranks[row]), max(high, ranks[row]), finite + 1
    if finite <= most:
        return np.inf
    for _ in range(40):
        middle, under = (low + high) / 2, 0
        for row in range(count):
            under += ranks[row] < middle
        low, high = (middle, high) if under <= most else (low, middle)
        if most - most // 16 <= under <= most:
            break
    return low


@bare_kernel
def _replay(p: Programme, task: Task, root: np.ndarray, frame: int, edges: np.ndarray) -> None:
    for depth in range(len(edges)):
        _branch(p, task, frame + depth, root, 0, edges[depth], np.inf, root, 0)
