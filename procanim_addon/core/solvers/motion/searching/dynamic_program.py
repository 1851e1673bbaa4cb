"""The dynamic program over frames (after Arikan, Forsyth and O'Brien 2003).

It finds, for each node of a corridor at each frame, the cost-to-go: the lowest cost of the rest of
the motion in words, speed, poses and transitions. Those do not depend on where the character is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_helper, bare_kernel
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from .corridor import Corridor, build_corridor
from .costs import Costs

#: Frames in the corridor at each step, where a transition holds for eight.
_WIDTH = 1536
#: And at least one in this many, as near copies in a large library crowd the corridor.
_OF_LIBRARY = 5
#: The most frames, over all steps, that the corridor is widened to in search of a pose.
_MAX_CELLS = 50_000_000


class DynamicProgram(NamedTuple):
    """The graph's transitions, the nodes' costs, and the cost-to-go that they give."""

    hold: int
    after: np.ndarray  # (n,) frames left in each node's clip.
    leaving: np.ndarray  # (n + 1,) each node's first transition.
    match: np.ndarray
    half: np.ndarray
    edge_cost: np.ndarray
    table: np.ndarray
    row: np.ndarray
    clearance: np.ndarray
    corridor: Corridor
    #: (t, slots) float32: the cost after a frame, less `baseline`, which keeps its digits.
    cost_to_go: np.ndarray
    baseline: np.ndarray  # (t,).


def solve_program(
    corpus: Corpus, graph: Graph, costs: Costs, width: int | None = None
) -> DynamicProgram:
    """Solve coarse to fine. A `width` with room for every frame gives the exact solution."""
    width = width or max(_WIDTH * graph.hold // 8, len(corpus) // _OF_LIBRARY)
    widest = min(len(corpus) * graph.hold, _MAX_CELLS // len(costs.row))
    leaving = np.searchsorted(graph.source, np.arange(len(corpus) + 1))
    while True:
        corridor = build_corridor(corpus, graph, costs, width)
        cost_to_go = np.full(
            (len(costs.row), (corridor.slot.max() + 1) * graph.hold), np.inf, np.float32
        )
        program = DynamicProgram(
            hold=graph.hold,
            after=corpus.after,
            leaving=leaving,
            match=graph.match,
            half=graph.half.astype(np.int64),
            edge_cost=graph.cost,
            table=costs.table,
            row=costs.row,
            clearance=costs.clearance.astype(np.int64),
            corridor=corridor,
            cost_to_go=cost_to_go,
            baseline=np.zeros(len(cost_to_go)),
        )
        _fill(program)
        if width >= len(corpus) * graph.hold:
            return program
        if not np.isfinite(start_costs(program)).any():
            width *= 2
        elif width < widest and _misses_a_pose(program, costs):
            width = widest  # Blocks are too rough to find the few ways through one exact frame.
        else:
            return program


def _misses_a_pose(program: DynamicProgram, costs: Costs) -> bool:
    nodes = best_path(program)
    return any(nodes[frame] not in asked for frame, asked in costs.poses.items())


def start_costs(program: DynamicProgram) -> np.ndarray:
    """Return, for each node, the cost of the best motion that starts there."""
    costs = np.empty(len(program.after))
    _fill_start_costs(program, costs)
    return costs


def best_path(program: DynamicProgram) -> np.ndarray:
    """Return the nodes of the best motion, frame by frame."""
    nodes = np.full(len(program.row), start_costs(program).argmin())
    _follow(program, nodes)
    return nodes


@bare_helper
def cost_after(program: DynamicProgram, frame: int, node: int) -> float:
    """Return the lowest cost of the frames after `frame`, if that shows `node` and may branch."""
    if frame >= len(program.row) - 1:
        return 0.0
    block = program.corridor.block[node]
    slot = program.corridor.slot[frame // program.hold, block]
    if slot < 0:
        return np.inf
    return (
        program.baseline[frame]
        + program.cost_to_go[frame, slot * program.hold + node - program.corridor.first[block]]
    )


@bare_helper
def play_cost(program: DynamicProgram, frame: int, node: int, count: int) -> float:
    """Return the cost of playing the `count` frames that follow `node`, after `frame`."""
    cost = 0.0
    for ahead in range(1, min(count, len(program.row) - 1 - frame) + 1):
        cost += program.table[program.row[frame + ahead], node + ahead]
    return cost


@bare_helper
def _best_choice(program: DynamicProgram, frame: int, node: int) -> tuple[float, int]:
    """Return the best choice's whole cost, and its transition, or -1 for the next frame."""
    best, choice = np.inf, -1
    if program.after[node] > 0:
        best = play_cost(program, frame, node, 1) + cost_after(program, frame + 1, node + 1)
    for edge in range(program.leaving[node], program.leaving[node + 1]):
        match = program.match[edge]
        cost = program.edge_cost[edge] + cost_after(
            program, frame + program.hold, match + program.hold
        )
        if cost < best and program.half[edge] < program.clearance[frame]:
            cost += play_cost(program, frame, match, program.hold)
            if cost < best:
                best, choice = cost, edge
    return best, choice


@bare_kernel
def _fill(program: DynamicProgram) -> None:
    """Fill the cost-to-go, from the last frame back."""
    first, slots = program.corridor.first, program.corridor.slot
    for frame in range(len(program.row) - 2, -1, -1):
        lowest = np.inf
        for block in range(slots.shape[1]):
            slot = slots[frame // program.hold, block]
            if slot < 0:
                continue
            for node in range(first[block], first[block + 1]):
                cost = _best_choice(program, frame, node)[0] - program.baseline[frame + 1]
                program.cost_to_go[frame, slot * program.hold + node - first[block]] = cost
                lowest = min(lowest, cost)
        lowest = 0.0 if lowest == np.inf else lowest
        program.baseline[frame] = program.baseline[frame + 1] + lowest
        for index in range(program.cost_to_go.shape[1]):
            program.cost_to_go[frame, index] -= lowest


@bare_kernel
def _fill_start_costs(program: DynamicProgram, costs: np.ndarray) -> None:
    for node in range(len(costs)):
        costs[node] = program.table[program.row[0], node] + cost_after(program, 0, node)


@bare_kernel
def _follow(program: DynamicProgram, nodes: np.ndarray) -> None:
    frame = 0
    while frame < len(nodes) - 1:
        edge = _best_choice(program, frame, nodes[frame])[1]
        node, count = (nodes[frame], 1) if edge < 0 else (program.match[edge], program.hold)
        for ahead in range(1, min(count, len(nodes) - 1 - frame) + 1):
            nodes[frame + ahead] = node + ahead
        frame += count
