"""Lays out an OpenVDB tree: which leaves it has, and the masks of the nodes above them.

The root has children of 32³ nodes, each of which has 16³ leaves of 8³ voxels. They are stored depth
first. These are kernels because a writer that holds the GIL holds up the solver.
"""

from __future__ import annotations

import numpy as np

from ..compute.jit import bare_helper, bare_kernel
from .vdb_leaves import MASK_BYTES, SIDE

#: Of a leaf's place along an axis, the bits that each level of the tree has: from the top down.
_ROOT_BITS, _UPPER_BITS, _LOWER_BITS = 12, 5, 4
#: Makes a leaf's place positive.
_BIAS = 1 << _ROOT_BITS + _UPPER_BITS + _LOWER_BITS - 1
#: The bits of a leaf's key below its lower node's, and below its upper node's.
_LOWER_SHIFT, _UPPER_SHIFT = 3 * _LOWER_BITS, 3 * (_LOWER_BITS + _UPPER_BITS)
#: A node is its mask of children, an empty mask of tiles and no values. An upper one's corner comes
#: first.
_LOWER_BYTES, _UPPER_BYTES, _CORNER_BYTES = 8**_LOWER_BITS // 4 + 1, 8**_UPPER_BITS // 4 + 1, 12
#: For each value of a byte, the places of its lowest and its highest one.
_FIRST_BIT = np.array([(n & -n).bit_length() - 1 for n in range(256)], np.int8)
_LAST_BIT = np.array([n.bit_length() - 1 for n in range(256)], np.int8)


def leaves_of(boxes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the leaves that some `vdb_leaves.BOX`es touch, in the file's order.

    That is their keys and corners, where each starts in the last array, and the boxes of each.
    """
    low, high = boxes["low"] // SIDE, (boxes["high"] - 1) // SIDE + 1
    count = int((high - low).prod(axis=1).sum())
    keys, owners = np.empty((2, count), np.int64)
    corners, is_new = np.empty((count, 3), np.int64), np.ones(count + 1, bool)
    _list_leaves(low, high, keys, owners, corners)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:-1])
    (starts,) = is_new.nonzero()
    return keys[starts[:-1]], corners.take(order[starts[:-1]], axis=0), starts, owners[order]


@bare_helper
def _key(x: int, y: int, z: int) -> int:
    """Return the number by which a leaf is sorted: its place in each of its nodes in turn."""
    key, below = 0, 0
    for bits in (_LOWER_BITS, _UPPER_BITS, _ROOT_BITS):
        kept = (1 << bits) - 1
        own = (x >> below & kept) << 2 * bits | (y >> below & kept) << bits | z >> below & kept
        key, below = key | own << 3 * below, below + bits
    return key


@bare_kernel
def _list_leaves(
    low: np.ndarray, high: np.ndarray, keys: np.ndarray, owners: np.ndarray, corners: np.ndarray
) -> None:
    n = 0
    for box in range(len(low)):
        x, y, z = low[box, 0], low[box, 1], low[box, 2]
        while x < high[box, 0]:
            keys[n], owners[n] = _key(x + _BIAS, y + _BIAS, z + _BIAS), box
            corners[n, 0], corners[n, 1], corners[n, 2] = x * SIDE, y * SIDE, z * SIDE
            n, z = n + 1, z + 1
            if z == high[box, 2]:
                y, z = y + 1, low[box, 2]
            if y == high[box, 1]:
                x, y = x + 1, low[box, 1]


def topology(
    keys: np.ndarray, corners: np.ndarray, masks: np.ndarray
) -> tuple[int, memoryview, list[list[int]]]:
    """Return how many children the root has, their bytes, and the bounds of the voxels.

    Leaves whose `masks` are empty are left out.
    """
    lowers, uppers = (
        np.count_nonzero((keys[1:] ^ keys[:-1]) >> shift) + 1
        for shift in (_LOWER_SHIFT, _UPPER_SHIFT)
    )
    most = masks.size + lowers * _LOWER_BYTES + uppers * (_CORNER_BYTES + _UPPER_BYTES)
    stored, bounds = np.zeros(most, np.uint8), np.array([[2**40] * 3, [-(2**40)] * 3])
    roots, size = _store_nodes(keys, corners, masks.view(np.int64), stored, bounds)
    return roots, stored[:size].data, bounds.tolist()


@bare_kernel
def _store_nodes(
    keys: np.ndarray, corners: np.ndarray, masks: np.ndarray, stored: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    """Fill zeroed bytes, and return how many upper nodes and how many bytes they are.

    A mask has a word for each slab along X, and in that a byte for each row.
    """
    roots = size = upper = lower = 0
    last = -1
    for leaf in range(len(keys)):
        key, slabs, rows = keys[leaf], 0, 0
        for x in range(SIDE):
            slabs, rows = slabs | (masks[leaf, x] != 0) << x, rows | masks[leaf, x]
        if not rows:
            continue
        if (key ^ last) >> _UPPER_SHIFT:
            for n in range(_CORNER_BYTES):
                corner = corners[leaf, n // 4] & -(SIDE << _LOWER_BITS + _UPPER_BITS)
                stored[size + n] = corner >> n % 4 * 8
            upper = size + _CORNER_BYTES
            roots, size = roots + 1, upper + _UPPER_BYTES
        if (key ^ last) >> _LOWER_SHIFT:
            child = key >> _LOWER_SHIFT & 8**_UPPER_BITS - 1
            stored[upper + child // 8] |= 1 << child % 8
            lower, size = size, size + _LOWER_BYTES
        child, last = key & 8**_LOWER_BITS - 1, key
        stored[lower + child // 8] |= 1 << child % 8
        for n in range(np.uint64(MASK_BYTES)):
            stored[np.uint64(size) + n] = masks[leaf].view(np.uint8)[n]
        size += MASK_BYTES
        lines = layers = 0
        for y in range(SIDE):
            lines, layers = lines | (rows >> 8 * y & 255 != 0) << y, layers | rows >> 8 * y & 255
        for axis, used in enumerate((slabs, lines, layers)):
            bounds[0, axis] = min(bounds[0, axis], corners[leaf, axis] + _FIRST_BIT[used])
            bounds[1, axis] = max(bounds[1, axis], corners[leaf, axis] + _LAST_BIT[used])
    return roots, size
