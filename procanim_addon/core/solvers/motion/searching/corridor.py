"""The coarse levels of the dynamic program, which choose the frames worth a closer look.

The clips are cut into long blocks, and time into steps as long. The program is solved forward
and backward on those, which gives the cost of the best motion through each block at each step.
The best blocks are split, and it is solved again. What is left is a corridor of frames.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.jit import kernel
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from .costs import Costs

#: Longer blocks than this gives would span a whole running clip, and lose the best motion.
_SPLIT = 2
#: What a block's rank is made worse by, if it is chosen only for lying next to a good one.
_NEIGHBOUR_PENALTY = 1.0


class Corridor(NamedTuple):
    """The blocks of nodes that the dynamic program considers at each step of time."""

    length: int  # Frames in a block, at most, and in a step of time.
    block: np.ndarray  # (n,) each node's block.
    first: np.ndarray  # (b + 1,) each block's first node.
    slot: np.ndarray  # (steps, b) int32: a block's index among those chosen at a step, or -1.


def build_corridor(corpus: Corpus, graph: Graph, costs: Costs, width: int) -> Corridor:
    """Choose a corridor of about `width` frames at each step."""
    hold = graph.hold
    block, first = _blocks(corpus, hold)
    steps = -(-len(costs.row) // hold)
    allowed = np.tile(np.logical_or.reduceat(np.isfinite(costs.table[0]), first[:-1]), (steps, 1))
    if allowed[0].sum() * hold > width:
        coarse, _ = _blocks(corpus, hold * _SPLIT)
        every = np.ones((-(-steps // _SPLIT), coarse[-1] + 1), bool)
        chosen = _best(corpus, graph, costs, hold * _SPLIT, every, 2 * width // hold)
        allowed &= chosen[np.arange(steps) // _SPLIT][:, coarse[first[:-1]]]
        allowed &= _best(corpus, graph, costs, hold, allowed, width // hold)
    slot = np.where(allowed, np.cumsum(allowed, axis=1, dtype=np.int32) - 1, np.int32(-1))
    return Corridor(hold, block, first, slot)


def _blocks(corpus: Corpus, length: int) -> tuple[np.ndarray, np.ndarray]:
    opens = corpus.before % length == 0
    return np.cumsum(opens, dtype=np.int64) - 1, np.append(np.flatnonzero(opens), len(corpus))


def _best(
    corpus: Corpus, graph: Graph, costs: Costs, length: int, allowed: np.ndarray, count: int
) -> np.ndarray:
    """Return a mask of the `count` allowed blocks at each step that the best motions use."""
    block, first = _blocks(corpus, length)
    onward = np.flatnonzero(corpus.after[first[1:] - 1] > 0)
    sources = np.concatenate([onward, block[graph.source]])
    # A step leads from the middle of a block, or its transitions could turn back time.
    middles = (first[:-1] + first[1:] - 1) // 2
    ahead = middles[block[graph.source]] - graph.source + length
    landings = graph.match + np.clip(ahead, 0, corpus.after[graph.match])
    targets = np.concatenate([onward + 1, block[landings]])
    edge_costs = np.concatenate([np.zeros(len(onward)), graph.cost])
    # A block is as good as its best frame, as a motion may use only a part of it.
    table = np.minimum.reduceat(costs.table, first[:-1], axis=1)
    through = _forward_backward(table, costs.row, length, allowed, sources, targets, edge_costs)
    # A motion does not keep time with the steps, so it may reach a block a step early or late.
    through[1:] = np.minimum(through[1:], through[:-1])
    through[:-1] = np.minimum(through[:-1], through[1:])
    own = through + np.float32(_NEIGHBOUR_PENALTY)
    for here, there in ((onward, onward + 1), (onward + 1, onward)):
        through[:, here] = np.minimum(through[:, here], own[:, there])
    chosen = np.zeros(allowed.shape, bool)
    best = np.argpartition(through, min(count, through.shape[1]) - 1, axis=1)[:, :count]
    np.put_along_axis(chosen, best, True, axis=1)
    return chosen


@kernel
def _forward_backward(
    table: np.ndarray,
    row: np.ndarray,
    length: int,
    allowed: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    edge_costs: np.ndarray,
) -> np.ndarray:
    """Return (steps, blocks): the cost of the best motion through each block at each step."""
    steps, blocks = allowed.shape
    own = np.zeros((steps, blocks), np.float32)
    for frame in range(len(row)):
        for block in range(blocks):
            own[frame // length, block] += table[row[frame], block]
    through = np.zeros((steps, blocks), np.float32)
    reached, spent = np.empty(blocks), np.empty(blocks)
    for forward in (True, False):
        origins, ends = (sources, targets) if forward else (targets, sources)
        reached[:] = 0
        for index in range(steps):
            step = index if forward else steps - 1 - index
            lowest = np.inf
            for block in range(blocks):
                spent[block] = reached[block] + own[step, block] if allowed[step, block] else np.inf
                lowest = min(lowest, spent[block])
                through[step, block] += spent[block] if forward else reached[block]
            if lowest == np.inf:  # Blocks are a rough picture, so a dead end proves nothing.
                spent[:], lowest = 0, 0
            reached[:] = np.inf
            for edge in range(len(origins)):
                cost = spent[origins[edge]] - lowest + edge_costs[edge]
                reached[ends[edge]] = min(reached[ends[edge]], cost)
    return through
