"""Packs the pairs into batches of sixteen that share no grain, and those into tasks for threads.

A pair belongs to the block of its first grain, and has a *level*. A block's pairs of one level are
a task, and the tasks of one level share no grain. Level 0 has the pairs within a block, which are
nearly all. A task has two *runs* of batches, so that those of its far pairs can be skipped. Within
a run pairs are coloured greedily, and each colour opens a new batch when its last is full. So the
batches follow the grains' order, and find those in the nearest cache.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.compaction import new_table
from ...compute.float4 import gather, store_rows
from ...compute.int_scans import EQUAL_RUN, equal_to
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_memory import prefetch, store_where
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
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
    LAST_LEVEL,
    LOAD,
    LOADED,
    LOWEST,
    MAX_BLOCK_BITS,
    MEASURE_ROWS,
    SECOND,
    SECOND_INVERSE_MASS,
    TORQUE,
    PairLedger,
    Sorted,
)
from .pairs import RUN_BITS, Pairs
from .tiles import tiled, value_of

#: A pair that finds none of these free gets a batch of its own.
_COLOURS = 32
RUNS = 2 * (LAST_LEVEL + 1)
#: Between `colour` and `fill`, a pair's run is in these low bits of its place.
_RUN_MASK = (1 << RUN_BITS) - 1
#: From this level on a task has too few pairs to keep the far ones apart.
_FIRST_MIXED = 2
#: A grain that is this many times as heavy as its partners may meet several of them in one batch.
_HEAVY = 32
#: The colours that grains have used are kept in tables of this many slots. Above level 0 some
#: grains share a slot, which at worst costs them a colour.
_SLOTS = 1 << MAX_BLOCK_BITS


class Schedule(NamedTuple):
    """Where each task's batches are. Those of a block are together, in the order of its runs."""

    starts: np.ndarray  #: int32 (blocks, RUNS + 1): a run's first batch, among its block's.
    firsts: np.ndarray  #: int64 (blocks + 1): a block's first batch.
    levels: int  #: How many are in use.


@bare_helper
def task(schedule: Schedule, block: int, level: int) -> tuple[int, int]:
    """Return a task's first batch, and one past its last."""
    first, starts = schedule.firsts[block], schedule.starts
    return first + starts[block, 2 * level], first + starts[block, 2 * level + 2]


@bare_kernel
def choose_levels(pairs: Pairs, taken: np.ndarray) -> int:
    """Put each pair between blocks on the lowest level where no earlier block has its grains.

    Returns the number of levels. `taken` is a zero uint8 for each grain, and gets a bit a level.
    """
    highest, crossing = 0, pairs.crossing
    for block in range(len(pairs.regions)):
        for entry in _crossing_of(pairs, block):
            busy = taken[np.uint32(crossing[entry, 0])] | taken[np.uint32(crossing[entry, 1])]
            level = trailing_zeros(~np.int64(busy | 1) | 1 << LAST_LEVEL)
            crossing[entry, 2] = crossing[entry, 2] & ~np.int64(level >= _FIRST_MIXED) | 2 * level
            highest = max(highest, level)
        for entry in _crossing_of(pairs, block):
            own = np.uint8(1 << ((crossing[entry, 2] & _RUN_MASK) >> 1))
            taken[np.uint32(crossing[entry, 0])] |= own
            taken[np.uint32(crossing[entry, 1])] |= own
    return highest + 1


@bare_helper
def _crossing_of(pairs: Pairs, block: int) -> range:
    first = pairs.regions[block, 0]
    return range(np.uint64(first), np.uint64(first + pairs.regions[block, 3]))


@bare_helper
def _rows_of(pairs: Pairs, block: int) -> range:
    first = pairs.regions[block, 0]
    return range(np.uint64(first), np.uint64(first + pairs.regions[block, 2]))


@bare_kernel
def colour(start: int, stop: int, grains: Sorted, pairs: Pairs, schedule: Schedule) -> None:
    """Give each pair of some blocks a place in its run, and count the blocks' batches.

    A block's count goes to the next entry of `schedule.firsts`, which is yet to be summed.
    """
    used, leaves = new_table(4, _SLOTS), tiled(grains.leaves)  # By table, and by near or far.
    nexts = new_table(RUNS, _COLOURS)  # Each colour's next place.
    for block in range(start, stop):
        counts = schedule.starts[block]
        for run in range(RUNS):
            counts[run] = 0
            for free in range(_COLOURS):
                nexts[run, free] = 0
        for table in range(4):
            for slot in range(_SLOTS):
                used[table, slot] = 0
        for entry in _crossing_of(pairs, block):
            code = pairs.crossing[entry, 2]
            pairs.places[pairs.regions[block, 0] + (code >> RUN_BITS)] = code & _RUN_MASK
        for row in _rows_of(pairs, block):
            a, b = np.int64(pairs.firsts[row]), np.int64(pairs.seconds[row])
            light_a, light_b = value_of(leaves, INVERSE_MASS, a), value_of(leaves, INVERSE_MASS, b)
            counts_a = -np.int32(light_a * np.float32(_HEAVY) > light_b)
            counts_b = -np.int32(light_b * np.float32(_HEAVY) > light_a)
            run = int(np.int64(pairs.places[row]))
            own, shift = np.uint64(2 * (run > 1) + (run & 1)), 1237 * (run >> 1)
            slot_a, slot_b = np.uint64(a + shift & _SLOTS - 1), np.uint64(b + shift & _SLOTS - 1)
            taken = used[own, slot_a] & counts_a | used[own, slot_b] & counts_b
            free = trailing_zeros(~taken | 1 << _COLOURS - 1)
            used[own, slot_a] |= 1 << free & counts_a
            used[own, slot_b] |= 1 << free & counts_b
            place = nexts[np.uint64(run), np.uint64(free)] * (free < _COLOURS - 1)
            opens = place & WIDTH - 1 == 0
            place += (counts[np.uint64(run)] * WIDTH - place) * opens
            counts[np.uint64(run)] += opens
            nexts[np.uint64(run), np.uint64(free)] = place + 1
            pairs.places[row] = place << RUN_BITS | run
        total = 0
        for run in range(RUNS + 1):
            counts[run], total = total, total + counts[run] * (run < RUNS)
        schedule.firsts[block + 1] = total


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


@bare_helper
def _inherit(
    grains: Sorted, ledger: PairLedger, batches: np.ndarray, numbers: np.ndarray, tops: range
) -> None:
    """Give some batches the forces that the last step left.

    Until those arrive from memory, FORCE holds their row in the ledger, and TORQUE their sign.
    """
    forces, torques = ledger.states[0], ledger.states[1]
    for top in tops:
        for lane in range(WIDTH):
            old_a = grains.former[np.uint32(numbers[np.uint64(top + FIRST), lane])]
            old_b = grains.former[np.uint32(numbers[np.uint64(top + SECOND), lane])]
            numbers[np.uint64(top + FORCE), lane] = row = _former_state(ledger, old_a, old_b)
            batches[np.uint64(top + TORQUE), lane] = 2 * (old_a < old_b) - 1
            prefetch(forces, row, 0)
            prefetch(torques, row, 0)
    for top in tops:
        force, fading = gather(forces, numbers, top + FORCE, 0)
        torque, _ = gather(torques, numbers, top + FORCE, 0)
        sign = load(batches, top + TORQUE, 0)
        store(batches, top + FORCE, 0, force * sign + 0.0)  # No -0, which a checkpoint drops.
        store(batches, top + TORQUE, 0, torque * sign + 0.0)
        store(batches, top + FADING, 0, fading + 0.0)


@bare_kernel
def fill(
    start: int,
    stop: int,
    grains: Sorted,
    pairs: Pairs,
    schedule: Schedule,
    ledger: PairLedger,
    packed: np.ndarray,
    step: Record,
) -> None:
    """Write the batches of some blocks, and add the forces of level 0 to their grains' sums."""
    batches, numbers, leaves = tiled(packed), tiled(packed.view(np.int32)), tiled(grains.leaves)
    for block in range(start, stop):
        first, starts = schedule.firsts[block], schedule.starts[block]
        tops = range(first * BATCH_ROWS, schedule.firsts[block + 1] * BATCH_ROWS, BATCH_ROWS)
        for top in tops:
            for offset in range(BATCH_ROWS):
                store(batches, top + offset, 0, splat(-1.0 if offset == FIRST else 0.0))
        for row in _rows_of(pairs, block):
            a, b = np.int64(pairs.firsts[row]), np.int64(pairs.seconds[row])
            run = np.uint64(pairs.places[row] & _RUN_MASK)
            place = (first + starts[run]) * WIDTH + (pairs.places[row] >> RUN_BITS)
            pairs.places[row] = place
            top, lane = (place >> 4) * BATCH_ROWS, np.uint64(place & 15)
            numbers[np.uint64(top + FIRST), lane], numbers[np.uint64(top + SECOND), lane] = a, b
            batches[np.uint64(top + FIRST_INVERSE_MASS), lane] = value_of(leaves, INVERSE_MASS, a)
            batches[np.uint64(top + SECOND_INVERSE_MASS), lane] = value_of(leaves, INVERSE_MASS, b)
        for top in tops:  # An empty lane pairs one of the batch's own grains with itself.
            empty, own = load(batches, top + FIRST, 0) < 0.0, batches[top + FIRST, 0]
            store_where(batches, top + FIRST, 0, empty, own)
            store_where(batches, top + SECOND, 0, empty, own)
        for near in range(0, RUNS, 2):
            low, high = (first + starts[near]) * BATCH_ROWS, (first + starts[near + 1]) * BATCH_ROWS
            _inherit(grains, ledger, batches, numbers, range(low, high, BATCH_ROWS))
        _warm_start(grains, packed, first, first + starts[1], block, step)


@bare_kernel
def warm_start(
    start: int,
    stop: int,
    grains: Sorted,
    schedule: Schedule,
    levels: tuple[int, int],
    packed: np.ndarray,
    step: Record,
) -> None:
    """Add the forces of some blocks, from one level above 0 to another, to their grains' sums."""
    for block in range(start, stop):
        first, end = task(schedule, block, levels[0])[0], task(schedule, block, levels[1])[1]
        _warm_start(grains, packed, first, end, np.int64(-1), step)


@routine
def _warm_start(
    grains: Sorted, packed: np.ndarray, first: int, end: int, block: int, step: Record
) -> None:
    """Add some batches' forces to their grains' sums. For a `block` of 0 up, measure its load."""
    batches, numbers, zero = tiled(packed), tiled(packed.view(np.int32)), vec(0.0, 0.0, 0.0)
    total, loaded, lowest, highest = zero.x, zero.x, splat(np.inf), splat(-np.inf)
    for top in range(first * BATCH_ROWS, end * BATCH_ROWS, BATCH_ROWS):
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


@bare_helper
def record(start: int, stop: int, batches: np.ndarray, states: np.ndarray) -> None:
    """Write the state of some batches to `PairLedger.states`."""
    for batch in range(start, stop):
        top, first = batch * BATCH_ROWS, (batch + 1) * WIDTH
        fading = load(batches, top + FADING, 0)
        store_rows(states[0], first, load_vec(batches, top + FORCE, 0), fading)
        store_rows(states[1], first, load_vec(batches, top + TORQUE, 0), splat(0.0))
