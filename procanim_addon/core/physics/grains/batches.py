"""Packs the pairs into batches of sixteen that share no grain, and those into tasks for threads.

The blocks are the leaves of a binary tree. A pair belongs to the lowest node over both of its
grains, and each node is a task. So the tasks of one *level* share no grain, and level 0, the blocks
themselves, has nearly all the pairs. Within a task, pairs are coloured greedily.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import Record, cross, length, triple
from ...compute.wide_rows import gather_wide, scatter_add_wide
from . import pairs as columns
from .contact_law import direction
from .layout import (
    BATCH_ROWS,
    FADING,
    FIRST,
    FIRST_INVERSE_MASS,
    FORCE,
    HIGHEST,
    INVERSE_MASS,
    LOAD,
    LOAD_UNIT,
    LOADED,
    LOWEST,
    MEASURE_ROWS,
    SECOND,
    SECOND_INVERSE_MASS,
    STATE_ROWS,
    TORQUE,
    Ledger,
    Sorted,
)
from .pairs import Pairs
from .tiles import leaves_of, value_of

#: Near and far pairs have this many colours each, so that a batch of far ones can be skipped. A
#: pair that finds none free gets a batch of its own.
_COLOURS = 32
#: A grain that is this many times as heavy as its partners may meet several of them in one batch.
_HEAVY = 32


class Schedule(NamedTuple):
    """Which pairs and batches each task has. A task is known by its level and its first block."""

    by_level: np.ndarray  #: int32: the rows of `Pairs.table`, each block's sorted by level.
    bounds: np.ndarray  #: int64 (blocks, levels + 1): where each level starts in that.
    tasks: np.ndarray  #: int64 (levels, blocks, 2): a task's first batch, and its number of them.


@bare_helper
def _level(grains: Sorted, table: np.ndarray, row: int) -> int:
    differing = (table[row, columns.FIRST] ^ table[row, columns.SECOND]) >> grains.block_bits
    level = 0
    while differing >> level:
        level += 1
    return level


@bare_helper
def _sort_by_level(grains: Sorted, pairs: Pairs, schedule: Schedule, block: int) -> None:
    first, bounds = pairs.regions[block, 0], schedule.bounds[block]
    rows = range(first, first + pairs.regions[block, 2])
    for row in rows:
        bounds[_level(grains, pairs.table, row) + 1] += 1
    for level in range(1, len(bounds)):
        bounds[level], first = first, first + bounds[level]
    bounds[0] = pairs.regions[block, 0]
    for row in rows:
        after = _level(grains, pairs.table, row) + 1
        schedule.by_level[bounds[after]] = row
        bounds[after] += 1


@bare_helper
def _span(schedule: Schedule, level: int, block: int) -> range:
    """Return where a block's pairs of one level are in `by_level`."""
    bounds = schedule.bounds
    return range(np.uint64(bounds[block, level]), np.uint64(bounds[block, level + 1]))


@bare_kernel
def colour(
    start: int,
    stop: int,
    level: int,
    grains: Sorted,
    pairs: Pairs,
    schedule: Schedule,
    used: np.ndarray,
) -> None:
    """Give each pair of some of a level's tasks a place in the task's batches, and count those.

    Level 0 must come first. `used` is an int64 for each grain, zero before and after.
    """
    table, counts = pairs.table, scratch().reshape(-1).view(np.int32)
    for task in range(start, stop):
        blocks = range(task << level, min((task + 1) << level, len(pairs.regions)))
        if level == 0:
            _sort_by_level(grains, pairs, schedule, task)
        for shade in range(2 * _COLOURS):
            counts[shade] = 0
        for block in blocks:
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                a, b = np.uint32(table[row, columns.FIRST]), np.uint32(table[row, columns.SECOND])
                light_a = value_of(grains.leaves, INVERSE_MASS, np.int64(a))
                light_b = value_of(grains.leaves, INVERSE_MASS, np.int64(b))
                counts_a = -np.int64(light_a * _HEAVY > light_b)
                counts_b = -np.int64(light_b * _HEAVY > light_a)
                lowest = table[row, columns.FAR] * _COLOURS
                taken = (used[a] & counts_a | used[b] & counts_b) >> lowest
                free = trailing_zeros(~taken | 1 << _COLOURS - 1)
                shade = np.uint64(lowest + free)
                used[a] |= 1 << np.int64(shade) & counts_a
                used[b] |= 1 << np.int64(shade) & counts_b
                table[row, columns.PLACE] = shade
                counts[shade] += WIDTH if free == _COLOURS - 1 else 1
        total = 0
        for shade in range(2 * _COLOURS):
            counts[shade], total = total * WIDTH, total + (counts[shade] + WIDTH - 1) // WIDTH
        schedule.tasks[level, task << level, 1] = total
        for block in blocks:
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                own = np.uint32(table[row, columns.PLACE])
                table[row, columns.PLACE] = counts[own]
                counts[own] += WIDTH if own % _COLOURS == _COLOURS - 1 else 1
                used[np.uint32(table[row, columns.FIRST])] = 0
                used[np.uint32(table[row, columns.SECOND])] = 0


@bare_helper
def _inherit(ledger: Ledger, a: int, b: int, batches: np.ndarray, top: int, lane: int) -> None:
    """Copy a pair's state from the last step, in which its grains had the numbers `a` and `b`."""
    owner, partner, entries = min(a, b), max(a, b), ledger.entries
    if owner >= 0:
        for entry in range(np.uint64(ledger.spans[owner, 0]), np.uint64(ledger.spans[owner, 1])):
            if np.float32(entries[entry, STATE_ROWS]).view(np.int32) == partner:
                sign = np.float32(1 if a < b else -1)
                for row in range(FADING):
                    batches[np.uint64(top + row), np.uint64(lane)] = entries[entry, row] * sign
                batches[np.uint64(top + FADING), np.uint64(lane)] = entries[entry, FADING]
                break


@bare_kernel
def fill(
    start: int,
    stop: int,
    level: int,
    grains: Sorted,
    pairs: Pairs,
    schedule: Schedule,
    ledger: Ledger,
    batches: np.ndarray,
    step: Record,
) -> None:
    """Write the batches of some of a level's tasks, with the forces that the last step left."""
    table, numbers = pairs.table, batches.view(np.int32)
    for task in range(start, stop):
        first, count = schedule.tasks[level, task << level]
        for top in range(first * BATCH_ROWS, (first + count) * BATCH_ROWS, BATCH_ROWS):
            for offset in range(BATCH_ROWS):
                store(batches, top + offset, 0, splat(0.0))
            for spare in range(2 * WIDTH):  # An empty lane pairs one of the task's own with itself.
                numbers[top + FIRST + spare // WIDTH, spare % WIDTH] = (
                    task << level << grains.block_bits
                )
        for block in range(task << level, min((task + 1) << level, len(pairs.regions))):
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                a, b = np.int64(table[row, columns.FIRST]), np.int64(table[row, columns.SECOND])
                place = table[row, columns.PLACE] + first * WIDTH
                table[row, columns.PLACE] = place
                top, lane = (place >> 4) * BATCH_ROWS, place & 15
                column = np.uint64(lane)
                numbers[np.uint64(top + FIRST), column] = a
                numbers[np.uint64(top + SECOND), column] = b
                batches[np.uint64(top + FIRST_INVERSE_MASS), column] = value_of(
                    grains.leaves, INVERSE_MASS, a
                )
                batches[np.uint64(top + SECOND_INVERSE_MASS), column] = value_of(
                    grains.leaves, INVERSE_MASS, b
                )
                if not table[row, columns.FAR]:
                    former = grains.former[np.uint64(a)], grains.former[np.uint64(b)]
                    _inherit(ledger, former[0], former[1], batches, top, lane)
        _warm_start(grains, batches, first, count, task if level == 0 else -1, step)


@bare_helper
def _warm_start(
    grains: Sorted, batches: np.ndarray, first: int, count: int, block: int, step: Record
) -> None:
    """Add some batches' forces to their grains' sums. For a `block` of 0 up, measure its load."""
    numbers, zero = batches.view(np.int32), vec(0.0, 0.0, 0.0)
    total, loaded, lowest, highest = zero.x, zero.x, splat(np.inf), splat(-np.inf)
    for top in range(first * BATCH_ROWS, (first + count) * BATCH_ROWS, BATCH_ROWS):
        force, torque = load_vec(batches, top + FORCE, 0), load_vec(batches, top + TORQUE, 0)
        bears = dot(force, force) > 0.0
        if not bits(bears):
            continue
        a = gather_wide(grains.bodies, numbers, top + FIRST, 0)
        b = gather_wide(grains.bodies, numbers, top + SECOND, 0)
        turning = cross(direction(a[0] - b[0], numbers, top, bears)[1], force)
        on_a, on_b = torque - turning * a[1], -torque - turning * b[1]
        scatter_add_wide(grains.bodies, numbers, top + FIRST, 0, (zero, zero, force, on_a))
        scatter_add_wide(grains.bodies, numbers, top + SECOND, 0, (zero, zero, -force, on_b))
        light = load(batches, top + FIRST_INVERSE_MASS, 0)
        size = length(force * (light + load(batches, top + SECOND_INVERSE_MASS, 0))) * LOAD_UNIT
        total, loaded = total + size * size * size * size, loaded + where(bears, 1.0, 0.0)
        depth = dot(a[0], triple(step.down))
        lowest = where(bears, minimum(lowest, depth), lowest)
        highest = where(bears, maximum(highest, depth), highest)
    if block >= 0:
        store(grains.measures, block * MEASURE_ROWS + LOAD, 0, total)
        store(grains.measures, block * MEASURE_ROWS + LOADED, 0, loaded)
        store(grains.measures, block * MEASURE_ROWS + LOWEST, 0, lowest)
        store(grains.measures, block * MEASURE_ROWS + HIGHEST, 0, highest)


@bare_kernel
def record(
    start: int,
    stop: int,
    grains: Sorted,
    pairs: Pairs,
    batches: np.ndarray,
    firsts: np.ndarray,
    ledger: Ledger,
) -> None:
    """Write the pairs that bear a force into a ledger, each block's from entry `firsts[block]`."""
    table, entries, spans = pairs.table, ledger.entries, ledger.spans
    partners, values = entries.view(np.int32), batches.reshape(-1)
    for block in range(start, stop):
        entry, row = np.uint64(firsts[block]), np.uint64(pairs.regions[block, 0])
        end_row = row + np.uint64(pairs.regions[block, 2])
        first, last = leaves_of(grains, block)
        for grain in range(first * WIDTH, last * WIDTH):
            spans[grain, 0] = entry
            while row < end_row and table[row, columns.FIRST] == grain:
                place = table[row, columns.PLACE]
                at = (place >> 4) * (BATCH_ROWS * WIDTH) + (place & 15)
                for offset in range(STATE_ROWS):
                    entries[entry, offset] = values[np.uint64(at + offset * WIDTH)]
                partners[entry, STATE_ROWS] = table[row, columns.SECOND]
                size = abs(entries[entry, 0]) + abs(entries[entry, 1]) + abs(entries[entry, 2])
                entry, row = entry + np.uint64(size > 0), row + np.uint64(1)
            spans[grain, 1] = entry
