"""The broad phase between the vertices, edges and triangles of moving meshes.

It lists the pairs whose swept boxes come near each other, for a narrow phase to measure (see
`closest_points`). Vertex data is in float4 tables (see `compute.float4`).

A vertex is *fresh* if the fourth column of its displacement is above 0, and an item is if any of
its vertices is. Only pairs with a fresh item are listed, so a list can be brought up to date for a
few vertices at little cost.

Most of the pairs within one mesh are neighbours on a smooth stretch of it, which cannot touch. They
are left out where the caller has filled in `Forest.sheets`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.bits import count_bits, trailing_zeros
from ..compute.compaction import new_table, store_repeated, store_set_bits
from ..compute.float4 import gather, gather_at
from ..compute.jit import aligned, bare_helper, bare_kernel, routine
from ..compute.lanes import (
    SCRATCH_ROWS,
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ..compute.single_rows import as_one_row
from ..compute.swept_rows import sweep_two
from ..compute.vectors import Lanes, Mask, Record, Vec, max_component
from .bvh import BOX_ROWS, FAR, HIGH, LOW, TREE, Box, load_boxes, splat_box
from .bvh_build import allocate, refit_levels
from .bvh_traversal import next_node, root
from .median_splits import median_order

# Rows of a leaf's block in `Forest.items`, after its items' two boxes.
_VERTICES = 2 * BOX_ROWS  # 3 rows of indices, as floats.
_FRESH = _VERTICES + 3
_ROWS = _FRESH + 1
#: A search holds this many near branches, and near leaves, before it deals with them.
_LIST_LENGTH = 1024
#: It takes so many leaves at a time, whose boxes fill a `scratch` table.
_BATCH = SCRATCH_ROWS // BOX_ROWS
_BATCH_ITEMS = _BATCH * WIDTH
#: While a leaf is fitted, its low corners take so many rows of work space, and its high ones too:
#: one from `sweep_two` for each two items, and one for all the even and all the odd items.
_SWEEP_ROWS = WIDTH // 2 + 1

# Rows of `Forest.sheets`.
NORMALS = 0  # 3 rows: each item's. It is shorter than 1 where the surface is creased or crushed.
AXES = 3  # In a leaf's first 3 columns: the normal of a smooth leaf, and else zeros.
BESIDE = 4  # In a leaf's 16 columns: leaves that adjoin it on the surface, counted from 1.
#: Beside a smooth leaf, an item whose normal goes this far along its axis is on the same stretch.
_ALIGNED = 0.7


class Forest(NamedTuple):
    """Swept BVHs (see `bvh`) that share their tables. Each is over vertices, edges or triangles."""

    trees: np.ndarray  #: `TREE` records.
    corners: np.ndarray  #: For each tree, how many vertices its items have.
    indices: np.ndarray  #: (3, columns) int32: each item's vertices, the last repeated to fill.
    #: (1, n): a block of rows for each leaf. A test then finds all its rows from one address.
    items: np.ndarray
    boxes: np.ndarray
    fresh: np.ndarray  #: (1, nodes): above 0 where a node holds a fresh item.
    sheets: np.ndarray  #: (5, columns): how the items lie on their surface. Zeros if not known.
    #: (trees, 2) int32: the lowest and the highest vertex of each.
    spans: np.ndarray


class _SweptBox(NamedTuple):
    start: Box
    end: Box


def in_tree_order(points: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return `items` (n, 1 to 3) in the order that `build` needs, for the vertices `points`."""
    if not len(items):
        return items
    centres = points.take(items.T, axis=0).mean(axis=0)
    return items.take(median_order(centres), axis=0)


def build(item_lists: list[np.ndarray]) -> Forest:
    """Return a tree for each list from `in_tree_order`. Call `refit` on each before a search."""
    trees = np.zeros(len(item_lists), TREE)
    trees["count"] = [len(items) for items in item_lists]
    boxes = allocate(list(trees), swept=True)
    filled = [
        np.pad(items, ((0, -len(items) % WIDTH), (0, 3 - items.shape[1])), "edge")
        for items in item_lists
        if len(items)
    ]
    indices = np.ascontiguousarray(np.vstack(filled).T, np.int32)
    blocks = aligned(indices.shape[1] // WIDTH, _ROWS, WIDTH)
    blocks[:, _VERTICES:_FRESH] = indices.reshape(3, -1, WIDTH).swapaxes(0, 1)
    table = blocks.reshape(1, -1)
    corners = np.array([items.shape[1] for items in item_lists], np.int32)
    spans = np.array([(i.min(), i.max()) if len(i) else (0, 0) for i in item_lists], np.int32)
    fresh, sheets = aligned(1, boxes.shape[1]), aligned(BESIDE + 1, indices.shape[1])
    return Forest(trees, corners, indices, table, boxes, fresh, sheets, spans)


@bare_helper
def _rows(table: np.ndarray, at: int, row: int) -> Vec:
    """Load three rows of the block that starts `at` in `Forest.items`."""
    at += row * WIDTH
    return vec(load(table, 0, at), load(table, 0, at + WIDTH), load(table, 0, at + 2 * WIDTH))


@bare_helper
def _store_rows(table: np.ndarray, at: int, row: int, value: Vec) -> None:
    """Store three rows where `_rows` loads them."""
    at += row * WIDTH
    store(table, 0, at, value.x)
    store(table, 0, at + WIDTH, value.y)
    store(table, 0, at + 2 * WIDTH, value.z)


@bare_helper
def _one_of_rows(table: np.ndarray, at: int, row: int) -> Vec:
    """Load one item's part of three rows into every lane. Its first row is `at`."""
    x, step = np.uint64(at + row * WIDTH), np.uint64(WIDTH)
    return vec(table[0, x], table[0, x + step], table[0, x + step + step])


@bare_helper
def _leaf_boxes(table: np.ndarray, at: int, top: int) -> Box:
    return Box(_rows(table, at, top + LOW), _rows(table, at, top + HIGH))


@bare_helper
def child_boxes(forest: Forest, level: int, column: int) -> Box:
    """Return the starting boxes of a node's children, for a traversal (see `bvh_traversal`)."""
    if level:
        return load_boxes(forest.boxes, 0, column)
    return _leaf_boxes(forest.items, column * _ROWS, 0)


@bare_helper
def _store_boxes(forest: Forest, at: int, node: int, end: int, work: np.ndarray) -> Lanes:
    """Store a leaf's boxes at one `end`, 0 or 1, from `_SWEEP_ROWS`. Return its row of `_FRESH`."""
    top, rows = end * BOX_ROWS, lane_numbers() * 2.0 + end
    high, fresh = gather_at(work, rows + 4 * _SWEEP_ROWS)
    _store_rows(forest.items, at, top + LOW, gather_at(work, rows)[0])
    _store_rows(forest.items, at, top + HIGH, high)
    lows, highs, column = work[_SWEEP_ROWS - 1], work[2 * _SWEEP_ROWS - 1], np.uint64(node)
    for axis in range(3):
        even, odd = 4 * end + axis, 4 * end + axis + WIDTH // 2
        forest.boxes[top + LOW + axis, column] = min(lows[even], lows[odd])
        forest.boxes[top + HIGH + axis, column] = max(highs[even], highs[odd])
    return fresh


@bare_kernel
def refit(
    start: int,
    stop: int,
    chosen: np.ndarray,
    forest: Forest,
    positions: np.ndarray,
    displacements: np.ndarray,
    steps: int,
    since: int,
) -> None:
    """Fit the trees `chosen[start:stop]` to `positions`, moved by `steps` times `displacements`.

    If `since` is not 0, they were fitted so many steps ago, up to the same end. Then only the
    leaves with a fresh vertex are fitted, as if it had been on its present path since then.
    """
    for number in chosen[start:stop]:
        fit_leaves(forest, number, np.int64(0), np.int64(1), positions, displacements, steps, since)
        fit_branches(forest, number)


@routine
def fit_leaves(
    forest: Forest,
    number: int,
    part: int,
    parts: int,
    positions: np.ndarray,
    displacements: np.ndarray,
    steps: int,
    since: int,
) -> None:
    """Fit one of so many equal parts of a tree's leaves, as `refit` does."""
    indices, table, tree = forest.indices, forest.items, forest.trees[number]
    leaves, corners = (tree.count + WIDTH - 1) // WIDTH, forest.corners[number]
    times, work = (np.float32(-since), np.float32(steps)), scratch()
    for leaf in range(leaves * part // parts, leaves * (part + 1) // parts):
        i = tree.first + leaf * WIDTH
        at, node = i * _ROWS, tree.levels[0] + leaf
        fresh = splat(0.0)
        for corner in range(corners if since else 0):
            fresh = maximum(fresh, gather(displacements, indices, corner, i)[1])
        if since and not bits(fresh > 0.0):
            store(table, 0, at + _FRESH * WIDTH, fresh)
            forest.fresh[0, node] = 0
            continue
        all_low, all_high = splat(np.inf), splat(-np.inf)
        for two in range(WIDTH // 2):
            low = high = sweep_two(positions, displacements, times, indices, 0, i + 2 * two)
            for corner in range(1, corners):
                ends = sweep_two(positions, displacements, times, indices, corner, i + 2 * two)
                low, high = minimum(low, ends), maximum(high, ends)
            store(work, two, 0, low)
            store(work, _SWEEP_ROWS + two, 0, high)
            all_low, all_high = minimum(all_low, low), maximum(all_high, high)
        store(work, _SWEEP_ROWS - 1, 0, all_low)
        store(work, 2 * _SWEEP_ROWS - 1, 0, all_high)
        _store_boxes(forest, at, node, np.int64(0), work)
        fresh = _store_boxes(forest, at, node, np.int64(1), work)
        store(table, 0, at + _FRESH * WIDTH, fresh)
        forest.fresh[0, node] = bits(fresh > 0.0) != 0


@bare_helper
def hide(forest: Forest, column: int, hidden: Mask) -> None:
    """Keep some items of the leaf at `column` out of all searches, until it is fitted again."""
    for row in range(2 * BOX_ROWS):
        at, empty = column * _ROWS + row * WIDTH, FAR if row % BOX_ROWS < HIGH else -FAR
        store(forest.items, 0, at, where(hidden, empty, load(forest.items, 0, at)))


@routine
def fit_branches(forest: Forest, number: int) -> None:
    """Fit a tree's nodes to its leaves, once all of those are fitted."""
    tree = forest.trees[number]
    nodes = (tree.count + WIDTH - 1) // WIDTH
    refit_levels(forest.boxes, tree.levels[:], nodes)
    for level in range(tree.depth):
        nodes = (nodes + WIDTH - 1) // WIDTH
        for node in range(nodes):
            children = load(forest.fresh, 0, tree.levels[level] + node * WIDTH)
            forest.fresh[0, tree.levels[level + 1] + node] = reduce_max(children)


@bare_helper
def _load(table: np.ndarray, column: int) -> _SweptBox:
    return _SweptBox(load_boxes(table, 0, column), load_boxes(table, BOX_ROWS, column))


@bare_helper
def _splat(table: np.ndarray, column: int) -> _SweptBox:
    return _SweptBox(splat_box(table, 0, column), splat_box(table, BOX_ROWS, column))


@bare_helper
def _seen_from(drift: Vec, start: Box, end: Box) -> Box:
    """Return the box round a swept one, as seen from something that moves by `drift` meanwhile."""
    return Box(minimum(start.low, end.low - drift), maximum(start.high, end.high - drift))


@bare_helper
def _meet(a: Box, b: Box) -> Mask:
    near = (a.low.x < b.high.x) & (a.low.y < b.high.y) & (a.low.z < b.high.z)
    return near & (b.low.x < a.high.x) & (b.low.y < a.high.y) & (b.low.z < a.high.z)


@bare_helper
def _overlap(a: _SweptBox, b: _SweptBox, reach: float) -> Mask:
    """Return False where one box starts and ends over `reach` beyond the same side of the other."""
    above = minimum(a.start.low - b.start.high, a.end.low - b.end.high)
    below = minimum(b.start.low - a.start.high, b.end.low - a.end.high)
    return max_component(maximum(above, below)) < reach


@bare_helper
def _fresh_items(table: np.ndarray, at: int) -> int:
    return bits(load(table, 0, at + _FRESH * WIDTH) > 0.0)


#: A search of the tree `other` for the items `first` to `last` of the tree `own`, which count from
#: that tree's first. A record with these fields is one, whatever else it holds.
SEARCH_FIELDS = [*((name, "i4") for name in ("own", "other", "first", "last")), ("reach", "f4")]


@bare_helper
def _below(count: int) -> int:
    """Return a mask of the first `count` lanes, which may be any number."""
    return (1 << min(max(count, 0), WIDTH)) - 1


@bare_helper
def _fresh_nodes(forest: Forest, column: int) -> int:
    return bits(load(forest.fresh, 0, column) > 0.0)


@bare_helper
def _near_leaves(forest: Forest, search: Record, leaf: int, branch: int) -> int:
    """Return the leaves of the other tree's `branch` that are near an own leaf, as bits."""
    box = forest.trees[search.own].levels[0] + leaf
    column = forest.trees[search.other].levels[0] + branch * WIDTH
    leaves = bits(_overlap(_splat(forest.boxes, box), _load(forest.boxes, column), search.reach))
    leaves &= _fresh_nodes(forest, column) | -np.int64(forest.fresh[0, box] > 0)
    return leaves & ~_below(leaf - branch * WIDTH) if search.own == search.other else leaves


@bare_helper
def _on_same_stretch(sheets: np.ndarray, own: int, other: int, number: int) -> int:
    """Return, as bits, the items of the leaf `number` that go on smoothly from an own leaf.

    `own` and `other` are the two leaves' columns.
    """
    axis = vec(sheets[AXES, own], sheets[AXES, own + 1], sheets[AXES, own + 2])
    aligned = bits(dot(load_vec(sheets, NORMALS, other), axis) > _ALIGNED)
    return aligned & -np.int64(bits(load(sheets, BESIDE, own) == number + 1) != 0)


@bare_helper
def _sharing(table: np.ndarray, mine: int, at: int, same: bool, triangles: bool) -> int:
    """Return the items of the own block `mine` that share a vertex with the one `at`, as bits."""
    ours, theirs = _rows(table, mine, _VERTICES), _one_of_rows(table, at, _VERTICES)
    shared = theirs.x == ours.x
    if not same and triangles:
        return bits(shared | (theirs.x == ours.y) | (theirs.x == ours.z))
    if not same:
        return bits(shared | (theirs.y == ours.x) | (theirs.z == ours.x))
    shared |= (theirs.y == ours.x) | (theirs.x == ours.y) | (theirs.y == ours.y)
    if triangles:
        shared |= (theirs.x == ours.z) | (theirs.y == ours.z) | (theirs.z == ours.z)
        shared |= (theirs.z == ours.x) | (theirs.z == ours.y)
    return bits(shared)


@bare_helper
def _list_pairs(
    forest: Forest, search: Record, leaf: int, leaves: np.ndarray, pairs: np.ndarray, count: int
) -> int:
    """Add an own leaf's pairs with up to `_BATCH` `leaves` of the other tree. Return the count.

    Seen from the moving leaf, little moves far. So one box serves for each item's whole path,
    which halves the tests. Nothing here branches on what it finds (see `compaction`).
    """
    own, tree, table = forest.trees[search.own], forest.trees[search.other], forest.items
    column, box, same = own.first + leaf * WIDTH, own.levels[0] + leaf, search.own == search.other
    mine, real, reach = column * _ROWS, _below(own.count - leaf * WIDTH), search.reach
    start, end = _splat(forest.boxes, box)
    drift = (end.low - start.low + (end.high - start.high)) * 0.5
    low, high = _seen_from(drift, start, end)
    around, fresh = Box(low - reach, high + reach), _fresh_items(table, mine) & real

    # The items near the leaf: each one's column in the forest, and its place in `held`.
    items, held, listed = new_table(2, _BATCH_ITEMS), as_one_row(scratch()), 0
    for slot in range(len(leaves)):
        first, place = np.int64(leaves[slot]) * WIDTH, slot * BOX_ROWS * WIDTH
        at = (tree.first + first) * _ROWS
        boxes = _seen_from(drift, _leaf_boxes(table, at, 0), _leaf_boxes(table, at, BOX_ROWS))
        _store_rows(held, place, LOW, boxes.low)
        _store_rows(held, place, HIGH, boxes.high)
        near = bits(_meet(boxes, around)) & _below(tree.count - first)
        if not fresh:
            near &= _fresh_items(table, at)
        if same:
            near &= ~_on_same_stretch(forest.sheets, column, tree.first + first, leaves[slot])
        store_set_bits(items, 0, listed, near, tree.first + first)
        store_set_bits(items, 1, listed, near, place)
        listed += count_bits(near)

    low, high = _seen_from(drift, _leaf_boxes(table, mine, 0), _leaf_boxes(table, mine, BOX_ROWS))
    ours, room, spans = Box(low - reach, high + reach), pairs.shape[1] - WIDTH, forest.spans
    one, other, triangles = search.own, search.other, forest.corners[search.own] == 3
    may_share = spans[one, 0] <= spans[other, 1] and spans[other, 0] <= spans[one, 1]
    for number in range(listed):
        item, its = np.int64(items[0, number]), np.int64(items[1, number])
        lanes = bits(_meet(Box(_one_of_rows(held, its, LOW), _one_of_rows(held, its, HIGH)), ours))
        at = (item & -WIDTH) * _ROWS + (item & WIDTH - 1)
        if may_share:
            lanes &= ~_sharing(table, mine, at, same, triangles)
            lanes &= _below(item - column) if same else -1
        lanes &= real if fresh == real or table[0, np.uint64(at + _FRESH * WIDTH)] > 0 else fresh
        store_set_bits(pairs, 0, min(count, room), lanes, column)
        store_repeated(pairs, 1, min(count, room), item)
        count += count_bits(lanes)
    return count


@routine
def find_pairs(forest: Forest, search: Record, pairs: np.ndarray) -> int:
    """List the pairs of items that may come within the search's reach, and share no vertex.

    Each becomes a column of `pairs` (2, n): the columns in the forest of the own item and of the
    other. Within one tree, each pair is listed once. Returns the number of pairs, even if `pairs`
    had no room for them all. Its last sixteen columns are work space. Between two trees, a
    shared vertex is sure to be noticed only if one is of vertices and the other of triangles.

    A *branch* is sixteen leaves. The other tree is descended once for each own branch, as far as
    its branches. Those serve all the leaves of the own one.
    """
    own, tree, reach = forest.trees[search.own], forest.trees[search.other], search.reach
    boxes, pending, count = forest.boxes, scratch(), np.int64(0)
    branches, nearby = new_table(2, _LIST_LENGTH), new_table(1, _LIST_LENGTH)
    first_leaf, last_leaf = search.first // WIDTH, (search.last + WIDTH - 1) // WIDTH
    for first in range(first_leaf - first_leaf % WIDTH, last_leaf, WIDTH):
        # A tree of one leaf has no level of branches, and that leaf stands for one.
        box, column = own.levels[min(own.depth, 1)] + first // WIDTH, own.levels[0] + first
        wanted = _below(last_leaf - first) & ~_below(first_leaf - first)
        fresh = _fresh_nodes(forest, column)
        level, node, theirs = root(tree)
        while level >= 0:
            found = leaves = 0
            while level >= 0 and found < _LIST_LENGTH:
                near = 0
                if level > 1:
                    near = bits(_overlap(_splat(boxes, box), _load(boxes, theirs), reach))
                    near &= -1 if fresh else _fresh_nodes(forest, theirs)
                    if search.own == search.other:  # Each pair once: skip the earlier subtrees.
                        near &= ~_below((first >> 4 * (level - 1)) - node * WIDTH)
                else:
                    theirs = tree.levels[level] + node
                    lanes = bits(_overlap(_splat(boxes, theirs), _load(boxes, column), reach))
                    lanes &= wanted if forest.fresh[0, theirs] > 0 else wanted & fresh
                    branches[0, found], branches[1, found] = node, lanes
                    found, leaves = found + (lanes != 0), leaves | lanes
                level, node, theirs = next_node(tree, pending, level, node, near)
            while leaves:
                lane, done = trailing_zeros(leaves), 0
                leaves &= leaves - 1
                while done < found:
                    listed, leaf = 0, first + lane
                    while done < found and listed <= _LIST_LENGTH - WIDTH:
                        if branches[1, done] >> lane & 1:
                            branch = np.int64(branches[0, done])
                            near = _near_leaves(forest, search, leaf, branch)
                            store_set_bits(nearby, 0, listed, near, branch * WIDTH)
                            listed += count_bits(near)
                        done += 1
                    for batch in range(0, listed, _BATCH):
                        some = nearby[0, batch : min(batch + _BATCH, listed)]
                        count = _list_pairs(forest, search, leaf, some, pairs, count)
    return int(count)
