"""Packs the pairs into batches of sixteen that share no grain, and those into tasks for threads.

The blocks are the leaves of a binary tree. A pair belongs to the lowest node over both of its
grains, and each node is a task. So the tasks of one *level* share no grain, and level 0, the blocks
themselves, has nearly all the pairs. Within a task, pairs are coloured greedily.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.float4 import gather, store_rows
from ...compute.int_scans import EQUAL_RUN, equal_to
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
    LOADED,
    LOWEST,
    MEASURE_ROWS,
    SECOND,
    SECOND_INVERSE_MASS,
    TORQUE,
    PairLedger,
    Sorted,
)
from .pairs import Pairs
from .tiles import value_of

#: Near and far pairs have this many colours each, so that a batch of far ones can be skipped. A
#: pair that finds none free gets a batch of its own.
_COLOURS = 32
#: A grain that is this many times as heavy as its partners may meet several of them in one batch.
_HEAVY = 32


class Schedule(NamedTuple):
    """Which pairs and batches each task has. A task is known by its level and its first block."""

    by_level: np.ndarray  #: int32: the rows of `Pairs`, each block's sorted by level.
    bounds: np.ndarray  #: int64 (blocks, levels + 1): where each level starts in that.
    tasks: np.ndarray  #: int64 (levels, blocks, 2): a task's first batch, and its number of them.


@bare_helper
def _level(grains: Sorted, pairs: Pairs, row: int) -> int:
    differing, level = (pairs.firsts[row] ^ pairs.seconds[row]) >> grains.block_bits, 0
    while differing >> level:
        level += 1
    return level


@bare_helper
def _sort_by_level(grains: Sorted, pairs: Pairs, schedule: Schedule, block: int) -> None:
    first, count, bounds = pairs.regions[block, 0], pairs.regions[block, 2], schedule.bounds[block]
    rows, own = range(np.uint64(first), np.uint64(first + count)), np.uint64(first)
    for row in rows:
        level = _level(grains, pairs, row)
        if level > 0:
            bounds[level + 1] += 1
            count -= 1
    bounds[0], bounds[1] = first, count
    for after in range(1, len(bounds)):
        bounds[after], first = first, first + bounds[after]
    for row in rows:
        level = _level(grains, pairs, row)
        if level > 0:
            schedule.by_level[bounds[level + 1]] = row
            bounds[level + 1] += 1
        else:
            schedule.by_level[own] = row
            own += np.uint64(1)
    bounds[1] = own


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
    counts = scratch().reshape(-1).view(np.int32)
    for task in range(start, stop):
        blocks = range(task << level, min((task + 1) << level, len(pairs.regions)))
        if level == 0:
            _sort_by_level(grains, pairs, schedule, task)
        for shade in range(2 * _COLOURS):
            counts[shade] = 0
        for block in blocks:
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                a, b = np.uint32(pairs.firsts[row]), np.uint32(pairs.seconds[row])
                light_a = value_of(grains.leaves, INVERSE_MASS, np.int64(a))
                light_b = value_of(grains.leaves, INVERSE_MASS, np.int64(b))
                counts_a = -np.int64(light_a * _HEAVY > light_b)
                counts_b = -np.int64(light_b * _HEAVY > light_a)
                lowest = pairs.places[row] * _COLOURS
                taken = (used[a] & counts_a | used[b] & counts_b) >> lowest
                free = trailing_zeros(~taken | 1 << _COLOURS - 1)
                chosen = np.uint64(lowest + free)
                used[a] |= 1 << np.int64(chosen) & counts_a
                used[b] |= 1 << np.int64(chosen) & counts_b
                pairs.places[row] = chosen
                counts[chosen] += WIDTH if free == _COLOURS - 1 else 1
        total = 0
        for shade in range(2 * _COLOURS):
            counts[shade], total = total * WIDTH, total + (counts[shade] + WIDTH - 1) // WIDTH
        schedule.tasks[level, task << level, 1] = total
        for block in blocks:
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                own = np.uint32(pairs.places[row])
                pairs.places[row] = counts[own]
                counts[own] += WIDTH if own % _COLOURS == _COLOURS - 1 else 1
                used[np.uint32(pairs.firsts[row])] = 0
                used[np.uint32(pairs.seconds[row])] = 0


@bare_helper
def _former_state(ledger: PairLedger, a: int, b: int) -> int:
    """Return the row in `ledger.states` of the pair of grains that had the numbers `a` and `b`."""
    if min(a, b) < 0:
        return 0
    owner, partner = np.uint64(min(a, b)), np.int32(max(a, b))
    first, end = np.int64(ledger.spans[owner, 0]), np.int64(ledger.spans[owner, 1])
    found = equal_to(ledger.seconds, first, partner)
    while first + EQUAL_RUN < end and not found:
        first += EQUAL_RUN
        found = equal_to(ledger.seconds, first, partner)
    row = min(first + trailing_zeros(found | 1 << EQUAL_RUN), end)
    return (ledger.places[np.uint64(row)] + WIDTH) * (row < end)


@bare_kernel
def fill(
    start: int,
    stop: int,
    level: int,
    grains: Sorted,
    pairs: Pairs,
    schedule: Schedule,
    ledger: PairLedger,
    batches: np.ndarray,
    step: Record,
) -> None:
    """Write the batches of some of a level's tasks, with the forces that the last step left.

    Until those are fetched, FORCE holds their row in the ledger, and TORQUE their sign.
    """
    numbers, values = batches.view(np.int32), batches.reshape(-1)
    words, leaves = values.view(np.int32), grains.leaves
    for task in range(start, stop):
        first, count = schedule.tasks[level, task << level]
        tops = range(first * BATCH_ROWS, (first + count) * BATCH_ROWS, BATCH_ROWS)
        # An empty lane pairs one of the task's own grains with itself.
        own = splat(np.int32(task << level << grains.block_bits).view(np.float32))
        for top in tops:
            for offset in range(BATCH_ROWS):
                store(batches, top + offset, 0, own if FIRST <= offset <= SECOND else splat(0.0))
        for block in range(task << level, min((task + 1) << level, len(pairs.regions))):
            for listed in _span(schedule, level, block):
                row = np.uint32(schedule.by_level[listed])
                a, b = np.int64(pairs.firsts[row]), np.int64(pairs.seconds[row])
                pairs.places[row] = place = pairs.places[row] + first * WIDTH
                at = (place >> 4) * (BATCH_ROWS * WIDTH) + (place & 15)
                old_a, old_b = grains.former[np.uint64(a)], grains.former[np.uint64(b)]
                light_a, light_b = (
                    value_of(leaves, INVERSE_MASS, a),
                    value_of(leaves, INVERSE_MASS, b),
                )
                words[np.uint64(at + FORCE * WIDTH)] = _former_state(ledger, old_a, old_b)
                values[np.uint64(at + TORQUE * WIDTH)] = 2 * (old_a < old_b) - 1
                words[np.uint64(at + FIRST * WIDTH)], words[np.uint64(at + SECOND * WIDTH)] = a, b
                values[np.uint64(at + FIRST_INVERSE_MASS * WIDTH)] = light_a
                values[np.uint64(at + SECOND_INVERSE_MASS * WIDTH)] = light_b
        for top in tops:
            force, fading = gather(ledger.states[0], numbers, top + FORCE, 0)
            torque, _ = gather(ledger.states[1], numbers, top + FORCE, 0)
            sign = load(batches, top + TORQUE, 0)
            store(batches, top + FORCE, 0, force * sign + 0.0)  # No -0, which a checkpoint drops.
            store(batches, top + TORQUE, 0, torque * sign + 0.0)
            store(batches, top + FADING, 0, fading + 0.0)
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
        lasting = where(bears, length(force) - load(batches, top + FADING, 0), 0.0)
        size = lasting * (light + load(batches, top + SECOND_INVERSE_MASS, 0))
        total, loaded = total + size * size, loaded + where(bears, 1.0, 0.0)
        depth = dot(a[0], triple(step.down))
        lowest = where(bears, minimum(lowest, depth), lowest)
        highest = where(bears, maximum(highest, depth), highest)
    if block >= 0:
        store(grains.measures, block * MEASURE_ROWS + LOAD, 0, total)
        store(grains.measures, block * MEASURE_ROWS + LOADED, 0, loaded)
        store(grains.measures, block * MEASURE_ROWS + LOWEST, 0, lowest)
        store(grains.measures, block * MEASURE_ROWS + HIGHEST, 0, highest)


@bare_kernel
def record(start: int, stop: int, batches: np.ndarray, states: np.ndarray) -> None:
    """Write the state of some batches to `PairLedger.states`."""
    for batch in range(start, stop):
        top, first = batch * BATCH_ROWS, (batch + 1) * WIDTH
        fading = load(batches, top + FADING, 0)
        store_rows(states[0], first, load_vec(batches, top + FORCE, 0), fading)
        store_rows(states[1], first, load_vec(batches, top + TORQUE, 0), splat(0.0))
