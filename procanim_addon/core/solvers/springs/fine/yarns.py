"""Solves the stretch springs yarn by yarn, which keeps their stiffness in long substeps.

One pass of XPBD adds h²/m to a spring's compliance, since each spring is solved alone. Along a yarn
(see `tracing`) the constraints form a tridiagonal system, which is solved exactly and adds none.
Sixteen yarns that lie side by side make a *ribbon*.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import count_bits
from ....compute.float4 import gather, scatter_add
from ....compute.jit import aligned, bare_kernel, parallel, routine
from ....compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    vec,
)
from ....compute.vectors import Record
from ..model import Batch
from ..patches import MAX_PATCHES
from .row_access import prefetch_rows
from .tracing import Traced

#: Across a yarn its tension is explicit, and too much would make it zigzag. So what is outside the
#: first range acts along smoothed directions, and none is outside the second. In units of m l / h².
_PLAIN_TENSIONS, _TENSIONS = (-0.05, 0.15), (-0.9, 0.9)
#: No more rounds than this are spent on them.
MAX_COLOURS = 16
#: Rows are fetched this many columns before they are needed.
_PREFETCH = 6 * WIDTH

# Rows of the data of `Yarns.links`, which are those of the edge that ends at each point.
WEIGHT, REST_LENGTH = range(2)
# Rows of the work space, for each link in turn.
_DIRECTION = 0  # 3 rows.
_INVERSE_MASS, _SOLUTION, _COUPLING, _UNIT_TENSION = 3, 4, 5, 6
_WORK_ROWS = 7


class Yarns(NamedTuple):
    """Ribbons, sorted by colour. A short yarn is padded by weightless links on its last point."""

    links: Batch  # Sixteen columns for each step along a ribbon: its points.
    ribbons: np.ndarray  # (ribbons + 1,): each one's first column.
    shares: np.ndarray  # (colours, patches + 1): the first ribbon that each patch solves.
    work: (
        np.ndarray
    )  # (MAX_PATCHES, rows, 16): a table for each thread, of which there are no more.


def build_yarns(traced: Traced, edges: np.ndarray, patches: int) -> tuple[Yarns, np.ndarray]:
    """Return yarns with blank data, and the column of each of `traced.ends`."""
    ends, firsts, colours = traced
    at, sizes = edges.ravel(), np.diff(firsts)
    starts = at[ends[firsts[:-1]]]
    # A ribbon's yarns are about as long as each other, and start near each other.
    order = np.lexsort([starts, np.round(3 * np.log(sizes)), colours])
    counts = np.bincount(colours)
    padding = -counts % WIDTH
    slots = np.empty_like(order)
    slots[order] = np.arange(len(order)) + (np.cumsum(padding) - padding)[colours[order]]
    # A lane with no yarn rests on a point of its ribbon, which no other thread writes to.
    points = np.repeat(starts[order][slots[order] % WIDTH == 0], WIDTH)
    lane_sizes = np.zeros(len(points), int)
    points[slots], lane_sizes[slots] = at[ends[firsts[1:] - 1] ^ 1], sizes
    steps = lane_sizes.reshape(-1, WIDTH).max(axis=1) + 1
    ribbons = WIDTH * np.append(0, np.cumsum(steps))

    indices = np.repeat(points.reshape(-1, WIDTH), steps, axis=0).reshape(1, -1).astype(np.int32)
    heads = ribbons[slots // WIDTH] + slots % WIDTH
    columns = np.repeat(heads - WIDTH * firsts[:-1], sizes) + WIDTH * np.arange(1, len(ends) + 1)
    indices[0, heads], indices[0, columns] = starts, at[ends ^ 1]

    bounds = ribbons[np.append(0, np.cumsum(counts + padding)) // WIDTH]
    shares = np.searchsorted(ribbons, np.round(np.linspace(bounds[:-1], bounds[1:], patches + 1)).T)
    work = aligned(MAX_PATCHES, _WORK_ROWS * (int(steps.max()) + 1), WIDTH)
    links = Batch(indices, aligned(2, indices.size))
    return Yarns(links, ribbons.astype(np.int64), shares.astype(np.int64, order="C"), work), columns


def no_yarns() -> Yarns:
    links = Batch(np.zeros((1, 0), np.int32), aligned(2, 0))
    return Yarns(links, np.zeros(1, np.int64), np.zeros((0, 0), np.int64), aligned(0, 0, WIDTH))


def count_stretched(yarns: Yarns, positions: np.ndarray, ratio: float) -> int:
    """Return how many edges are longer than `ratio` times their rest lengths."""
    counts = np.zeros(len(yarns.ribbons) - 1, np.int64)
    parallel(_count, len(counts), yarns.links, yarns.ribbons, positions, ratio, counts, grain=4)
    return int(counts.sum())


@bare_kernel
def _count(
    start: int,
    stop: int,
    links: Batch,
    ribbons: np.ndarray,
    positions: np.ndarray,
    ratio: float,
    counts: np.ndarray,
) -> None:
    (points, data), count, before = links, 0, vec(0.0, 0.0, 0.0)
    for i in range(ribbons[start], ribbons[stop], WIDTH):
        point, longest = gather(positions, points, 0, i)[0], load(data, REST_LENGTH, i) * ratio
        over = bits((dot(point - before, point - before) > longest * longest) & (longest > 0.0))
        count, before = count + count_bits(over), point
    counts[start] = count


@routine
def solve_ribbon(
    links: Batch,
    first: int,
    last: int,
    positions: np.ndarray,
    displacements: np.ndarray,
    work: np.ndarray,
    step: Record,
) -> None:
    """Solve the columns from `first` to `last` by the Thomas algorithm, for a `rounds.PRELUDE`."""
    (points, data), diagonal = links, np.float32(1 + 0.5 * step.added_compliance)
    spring, damping = step.response, step.damper_share
    xa, (da, wa) = gather(positions, points, 0, first)[0], gather(displacements, points, 0, first)
    behind, inverse_pivot, solution, top = vec(0.0, 0.0, 0.0), splat(0.0), splat(0.0), 0
    store(work, _DIRECTION, 0, behind)
    store(work, _INVERSE_MASS, 0, wa)
    for i in range(first + WIDTH, last, WIDTH):
        top += _WORK_ROWS
        xb, (db, wb) = gather(positions, points, 0, i)[0], gather(displacements, points, 0, i)
        if i + _PREFETCH < points.shape[1]:
            prefetch_rows(positions, points, i + _PREFETCH)
            prefetch_rows(displacements, points, i + _PREFETCH)
        relative = db - da
        edge = (xb - xa) + relative
        length = sqrt(maximum(dot(edge, edge), 1e-30))
        direction, rest_length = edge * (1.0 / length), load(data, REST_LENGTH, i)
        error = length - rest_length
        if damping:
            error += (dot(direction, relative) - error) * damping
        response, w = load(data, WEIGHT, i) * spring, wa + wb
        shared = wa * dot(behind, direction)
        coupling = shared * inverse_pivot
        inverse_pivot = response / (1.0 + response * (w * diagonal - shared * coupling))
        solution = (error + shared * solution) * inverse_pivot
        store(work, top + _DIRECTION, 0, direction)
        store(work, top + _INVERSE_MASS, 0, wb)
        store(work, top + _SOLUTION, 0, solution)
        store(work, top + _COUPLING, 0, coupling)
        store(work, top + _UNIT_TENSION, 0, maximum(length, rest_length) / maximum(0.5 * w, 1e-12))
        xa, da, wa, behind = xb, db, wb, direction

    carried, pull_ahead, ahead = splat(0.0), vec(0.0, 0.0, 0.0), behind
    for i in range(last - WIDTH, first, -WIDTH):
        tension, unit = load(work, top + _SOLUTION, 0) + carried, load(work, top + _UNIT_TENSION, 0)
        carried, direction = tension * load(work, top + _COUPLING, 0), load_vec(work, top, 0)
        tension = minimum(maximum(tension, unit * _TENSIONS[0]), unit * _TENSIONS[1])
        plain = minimum(maximum(tension, unit * _PLAIN_TENSIONS[0]), unit * _PLAIN_TENSIONS[1])
        smoothed = tension - plain
        around = ahead + load_vec(work, top - _WORK_ROWS, 0)
        pull = direction * (tension - 0.5 * smoothed) + around * (0.25 * smoothed)
        change = (pull_ahead - pull) * load(work, top + _INVERSE_MASS, 0)
        scatter_add(displacements, points, 0, i, change)
        pull_ahead, ahead, top = pull, direction, top - _WORK_ROWS
    scatter_add(displacements, points, 0, first, pull_ahead * load(work, _INVERSE_MASS, 0))
