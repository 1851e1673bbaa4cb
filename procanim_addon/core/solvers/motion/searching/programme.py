"""The dynamic programme over frames (after Arikan, Forsyth and O'Brien 2003).

It finds, for each node of a corridor at each frame, the least that the rest of the motion can
cost in words, speed, poses and transitions. Those do not depend on where the character stands.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_helper, bare_kernel
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from . import corridor as corridors
from .corridor import Corridor
from .costs import Costs

#: Frames in the corridor at each step, where a transition holds for eight.
_WIDTH = 1536
#: And at least one in this many, as near copies in a large library crowd the corridor.
_OF_LIBRARY = 5
#: The most frames, over all steps, that the corridor is widened to in search of a pose.
_MOST_CELLS = 50_000_000


class Programme(NamedTuple):
    hold: int
    after: np.ndarray  # (n,) frames left in each node's clip.
    leaving: np.ndarray  # (n + 1,) each node's first transition.
    match: np.ndarray
    half: np.ndarray
    price: np.ndarray
    table: np.ndarray
    row: np.ndarray
    clearance: np.ndarray
    corridor: Corridor
    #: (t, slots) float32: the cost after a frame, less `floor`, so that long motions keep digits.
    rest: np.ndarray
    floor: np.ndarray  # (t,).


def solve(corpus: Corpus, graph: Graph, costs: Costs, width: int | None = None) -> Programme:
    """Coarse to fine. A `width` with room for every frame gives the full programme."""
    width = width or max(_WIDTH * graph.hold // 8, len(corpus) // _OF_LIBRARY)
    widest = min(len(corpus) * graph.hold, _MOST_CELLS // len(costs.row))
    leaving = np.searchsorted(graph.source, np.arange(len(corpus) + 1))
    while True:
        corridor = corridors.narrowed(corpus, graph, costs, width)
        rest = np.full((len(costs.row), (corridor.slot.max() + 1) * graph.hold), np.inf, np.float32)
        programme = Programme(
            graph.hold, corpus.after, leaving, graph.match, graph.half, graph.cost,
            costs.table, costs.row, costs.clearance, corridor, rest, np.zeros(len(rest)),
        )  # fmt: skip
        _fill(programme)
        if width >= len(corpus) * graph.hold:
            return programme
        if not np.isfinite(openings(programme)).any():
            width *= 2
        elif width < widest and _misses_a_pose(programme, costs):
            width = widest  # Blocks are too rough to find the few ways through one exact frame.
        else:
            return programme


def _misses_a_pose(programme: Programme, costs: Costs) -> bool:
    nodes = plan(programme)
    return any(nodes[frame] not in asked for frame, asked in costs.poses.items())


def openings(programme: Programme) -> np.ndarray:
    """By node, the cost of the best motion that starts there."""
    costs = np.empty(len(programme.after))
    _open(programme, costs)
    return costs


def plan(programme: Programme) -> np.ndarray:
    """The nodes of the best motion, frame by frame."""
    nodes = np.full(len(programme.row), openings(programme).argmin())
    _follow(programme, nodes)
    return nodes


@bare_helper
def rest_after(p: Programme, frame: int, node: int) -> float:
    """The least cost of the frames after `frame`, if that shows `node` and is free to go on."""
    if frame >= len(p.row) - 1:
        return 0.0
    block = p.corridor.block[node]
    slot = p.corridor.slot[frame // p.hold, block]
    if slot < 0:
        return np.inf
    return p.floor[frame] + p.rest[frame, slot * p.hold + node - p.corridor.first[block]]


@bare_helper
def shown(p: Programme, frame: int, node: int, count: int) -> float:
    """The cost of playing the `count` frames that follow `node`, after `frame`."""
    cost = 0.0
    for ahead in range(1, min(count, len(p.row) - 1 - frame) + 1):
        cost += p.table[p.row[frame + ahead], node + ahead]
    return cost


@bare_helper
def _best_move(p: Programme, frame: int, node: int) -> tuple[float, int]:
    """Its cost with all that follows, and its transition, or -1 for the clip's next frame."""
    best, choice = np.inf, -1
    if p.after[node] > 0:
        best = shown(p, frame, node, 1) + rest_after(p, frame + 1, node + 1)
    for edge in range(p.leaving[node], p.leaving[node + 1]):
        match = p.match[edge]
        cost = p.price[edge] + rest_after(p, frame + p.hold, match + p.hold)
        if cost < best and p.half[edge] < p.clearance[frame]:
            cost += shown(p, frame, match, p.hold)
            if cost < best:
                best, choice = cost, edge
    return best, choice


@bare_kernel
def _fill(p: Programme) -> None:
    first, slots = p.corridor.first, p.corridor.slot
    for frame in range(len(p.row) - 2, -1, -1):
        least = np.inf
        for block in range(slots.shape[1]):
            slot = slots[frame // p.hold, block]
            if slot < 0:
                continue
            for node in range(first[block], first[block + 1]):
                cost = _best_move(p, frame, node)[0] - p.floor[frame + 1]
                p.rest[frame, slot * p.hold + node - first[block]] = cost
                least = min(least, cost)
        least = 0.0 if least == np.inf else least
        p.floor[frame] = p.floor[frame + 1] + least
        for index in range(p.rest.shape[1]):
            p.rest[frame, index] -= least


@bare_kernel
def _open(p: Programme, costs: np.ndarray) -> None:
    for node in range(len(costs)):
        costs[node] = p.table[p.row[0], node] + rest_after(p, 0, node)


@bare_kernel
def _follow(p: Programme, nodes: np.ndarray) -> None:
    frame = 0
    while frame < len(nodes) - 1:
        edge = _best_move(p, frame, nodes[frame])[1]
        node, count = (nodes[frame], 1) if edge < 0 else (p.match[edge], p.hold)
        for ahead in range(1, min(count, len(nodes) - 1 - frame) + 1):
            nodes[frame + ahead] = node + ahead
        frame += count
