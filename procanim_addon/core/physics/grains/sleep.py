"""Lets islands of grains sleep.

An island is a connected set of pairs, so it takes in any grain that is about to hit it. It sleeps
through a step only if all its grains have been still for a while, none is near a moving collider,
and the forces on each still balance. That last test wakes it when a support dies or the wind rises.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, dot, load, load_vec, splat, store, where
from ...compute.wide_rows import load_wide, store_wide
from .layout import (
    ACCELERATION,
    AWAKE,
    BATCH_ROWS,
    CALM,
    FIRST,
    FIRST_INVERSE_MASS,
    INVERSE_MASS,
    LEAF_ROWS,
    MEASURE_ROWS,
    RESTLESS,
    SECOND_INVERSE_MASS,
    Sorted,
)
from .ordering import CALM_SECONDS
from .pairs import Pairs
from .planes import DISTURBED
from .tiles import leaves_of, real_lanes, value_of

#: The share of its outside acceleration by which a sleeping grain may be out of balance.
_IMBALANCE = 0.05


@bare_kernel
def find_restless(start: int, stop: int, grains: Sorted) -> None:
    """Mark the grains of some blocks that cannot sleep as DISTURBED, and count them."""
    leaves = grains.leaves
    for block in range(start, stop):
        total = splat(0.0)
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            top, force = leaf * LEAF_ROWS, load_wide(grains.bodies, leaf * WIDTH)[4]
            pull, awake = load_vec(leaves, top + ACCELERATION, 0), load(leaves, top + AWAKE, 0)
            net = pull + force * load(leaves, top + INVERSE_MASS, 0)
            restless = (load(leaves, top + CALM, 0) < CALM_SECONDS) | (awake == DISTURBED)
            restless |= dot(net, net) > dot(pull, pull) * (_IMBALANCE * _IMBALANCE)
            restless &= real_lanes(grains, leaf)
            store(leaves, top + AWAKE, 0, where(restless, DISTURBED, awake))
            total += where(restless, 1.0, 0.0)
        store(grains.measures, block * MEASURE_ROWS + RESTLESS, 0, total)


@bare_helper
def _root(parents: np.ndarray, node: int) -> int:
    while parents[np.uint64(node)] != node:
        grandparent = int(np.int64(parents[np.uint64(parents[np.uint64(node)])]))
        parents[np.uint64(node)] = grandparent
        node = grandparent
    return node


@bare_kernel
def mark_islands(grains: Sorted, pairs: Pairs, parents: np.ndarray) -> int:
    """Clear AWAKE in the islands that have no restless grain, and return how many grains sleep.

    `parents` is work space for a union-find, in which node 0 stands for all the restless.
    """
    parents[0], asleep = 0, 0
    for grain in range(grains.total):
        parents[grain + 1] = 0 if value_of(grains.leaves, AWAKE, grain) == DISTURBED else grain + 1
    for block in range(len(pairs.regions)):
        first = pairs.regions[block, 0]
        for row in range(first, first + pairs.regions[block, 2]):
            a = _root(parents, pairs.firsts[row] + 1)
            b = _root(parents, pairs.seconds[row] + 1)
            parents[np.uint64(max(a, b))] = min(a, b)
    for grain in range(grains.total):
        if _root(parents, grain + 1):
            grains.leaves[grain // WIDTH * LEAF_ROWS + AWAKE, grain % WIDTH] = 0
            asleep += 1
    return asleep


@bare_kernel
def freeze(start: int, stop: int, grains: Sorted, firsts: np.ndarray, batches: np.ndarray) -> None:
    """Stop the sleeping grains of some blocks and make them immovable, so their contacts keep.

    `firsts` is `Schedule.firsts`.
    """
    leaves, numbers = grains.leaves, batches.view(np.int32)
    for block in range(start, stop):
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            top = leaf * LEAF_ROWS
            awake = load(leaves, top + AWAKE, 0) > 0.0
            if not bits(~awake):
                continue
            position, radius, velocity, spin, force, torque = load_wide(grains.bodies, leaf * WIDTH)
            velocity, spin = where(awake, velocity, 0.0), where(awake, spin, 0.0)
            parts = position, radius, velocity, spin, force, torque
            store_wide(grains.bodies, leaf * WIDTH, parts)
            for row in range(top + ACCELERATION, top + INVERSE_MASS + 1):
                store(leaves, row, 0, where(awake, load(leaves, row, 0), 0.0))
        for top in range(firsts[block] * BATCH_ROWS, firsts[block + 1] * BATCH_ROWS, BATCH_ROWS):
            for lane in range(WIDTH):
                if not value_of(leaves, AWAKE, np.int64(numbers[top + FIRST, lane])):
                    batches[top + FIRST_INVERSE_MASS, lane] = 0
                    batches[top + SECOND_INVERSE_MASS, lane] = 0
