"""Turns dense voxels into the leaves of an OpenVDB tree, as they are stored in a file.

A leaf is a cube of 8³ voxels. It is stored as a mask of those that are not empty, and their values
as half floats. Those are packed as Blosc would: all low bytes, then all high bytes, in LZ4's block
format. Only runs of one byte are looked for, since LZ4 finds little else in smoke.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compute.addresses import floats_at
from ..compute.bits import count_bits
from ..compute.compaction import new_table, store_set_bits
from ..compute.jit import bare_helper, bare_kernel, parallel
from ..compute.lanes import WIDTH, bits, load

SIDE, VOXELS, MASK_BYTES = 8, 512, 64
#: A box of float32 voxels: their indices, where the first is, and the bytes along X and Y.
BOX = np.dtype([("low", "i8", 3), ("high", "i8", 3), ("address", "i8"), ("stride", "i8", 2)])
#: Leaves that are stored in one go.
_BATCH = 256
#: Bytes before a leaf's values: the mask, a zero for "nothing else is stored", and their size.
_LEAF_HEAD = MASK_BYTES + 1 + 8
#: Bytes before Blosc's data, and its first three: two versions, and "LZ4, shuffled, in one stream".
_BLOSC_HEAD, _BLOSC_TAG = 24, 2 | 1 << 8 | 0x31 << 16
#: The shortest match in LZ4; and how near to a block's end one may start, and end.
_MIN_MATCH, _LAST_START, _LAST_END = 4, 12, 5
#: Words that hold a leaf of vectors.
_WORK = 3 * VOXELS

_U = np.uint64


def encoded(
    corners: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    chosen: np.ndarray,
    parts: int,
    rounded: bool,
) -> tuple[np.ndarray, list[memoryview]]:
    """Return the leaves' masks, and in pieces the bytes of those that hold anything.

    Leaf n begins at `corners[n]`, and is filled in turn from the `boxes` that
    `chosen[starts[n] : starts[n + 1]]` names. A voxel has so many `parts`. If `rounded`, they keep
    three significant bits.
    """
    masks = np.empty((len(corners), MASK_BYTES), np.uint8)
    batches = -(-len(corners) // _BATCH)
    stored = np.empty((batches, (_BATCH + 1) * (_LEAF_HEAD + 2 * parts * VOXELS)), np.uint8)
    sizes = np.empty(batches, np.int64)
    args = corners, starts, boxes, chosen, parts, 8 if rounded else 0, masks, stored, sizes
    parallel(_encode, batches, *args, grain=1)
    data, row = stored.reshape(-1).data, stored.shape[1]
    return masks, [data[n * row : n * row + size] for n, size in enumerate(sizes.tolist())]


@bare_kernel
def _encode(
    start: int,
    stop: int,
    corners: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    chosen: np.ndarray,
    parts: int,
    dropped: int,
    masks: np.ndarray,
    stored: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Store some batches of leaves, with so many low bits of each half float `dropped`."""
    # On the stack, since each kind of array that a kernel allocates takes a while to compile.
    values, halves = new_table(1, _WORK).view(np.float32), new_table(1, _WORK).view(np.uint32)[0]
    places, planes = new_table(1, _WORK), new_table(1, _WORK).view(np.uint8)[0]
    voxels, words = values[0], values.view(np.uint32)[0]
    least = np.float32(2.0**-25 * (1 << dropped))  # Anything smaller is rounded to 0.
    for batch in range(start, stop):
        size, out = 0, stored[batch]
        for leaf in range(batch * _BATCH, min((batch + 1) * _BATCH, len(corners))):
            for n in range(_U(parts * VOXELS)):
                voxels[n] = 0
            for box in range(starts[leaf], starts[leaf + 1]):
                _copy(boxes[chosen[box]], corners[leaf], parts, voxels)
            count = _list_filled(values, parts, least, masks[leaf], places)
            if not count:
                continue
            for part in range(_U(parts)):
                for n in range(_U(count)):
                    halves[n * _U(parts) + part] = words[_U(places[0, n]) * _U(parts) + part]
            _to_halves(halves[: count * parts], np.uint32(dropped))
            for n in range(_U(MASK_BYTES)):
                out[_U(size) + n] = masks[leaf, n]
            out[size + MASK_BYTES] = 0
            size += _LEAF_HEAD
            length = _compress(halves, count, parts, planes, out[size:])
            if length >= 2 * count * parts:
                length = -2 * count * parts  # The sign says that they are not compressed.
                for n in range(_U(count * parts)):
                    out[_U(size) + _U(2) * n] = halves[n]
                    out[_U(size + 1) + _U(2) * n] = halves[n] >> 8
            _put(out, size - 8, length, 8)
            size += abs(length)
        sizes[batch] = size


@bare_helper
def _copy(box: Any, corner: np.ndarray, parts: int, values: np.ndarray) -> None:
    """Copy those of a box's voxels that are within a leaf."""
    x, y, z = corner[0], corner[1], corner[2]
    low = max(box.low[2], z)
    length = (min(box.high[2], z + SIDE) - low) * parts
    for i in range(max(box.low[0], x), min(box.high[0], x + SIDE)):
        for j in range(max(box.low[1], y), min(box.high[1], y + SIDE)):
            row = (i - box.low[0]) * box.stride[0] + (j - box.low[1]) * box.stride[1]
            source = floats_at(box.address + row + 4 * parts * (low - box.low[2]))
            first = _U((((i - x) * SIDE + j - y) * SIDE + low - z) * parts)
            if length == SIDE:  # Most are, and a fixed length is much faster.
                for k in range(_U(SIDE)):
                    values[first + k] = source[k]
            else:
                for k in range(_U(length)):
                    values[first + k] = source[k]


@bare_helper
def _to_halves(values: np.ndarray, dropped: np.uint32) -> None:
    """Replace the bits of floats by those of the nearest half floats. Not every x86 has F16C."""
    floats, shift = values.view(np.float32), np.uint32(13 + dropped)
    for n in range(len(values)):
        size = np.uint32(min(np.uint32(values[n] & 0x7FFFFFFF), np.uint32(143 << 23)))
        half = np.uint32(size - np.uint32(112 << 23))  # The exponents' biases differ by that.
        if size < 113 << 23:  # A half float this small counts steps of 2⁻²⁴.
            half = np.uint32(np.int32(abs(floats[n]) * np.float32(2**37)))
        half = np.uint32(np.uint32(np.uint32(half + (1 << shift - 1)) >> shift) << dropped)
        values[n] = np.uint32(half | np.uint32(values[n] >> 16 & 0x8000)) if half else np.uint32(0)


@bare_helper
def _list_filled(
    values: np.ndarray, parts: int, least: np.float32, mask: np.ndarray, places: np.ndarray
) -> int:
    """Mark and list the voxels with a part of that size or more, and return how many they are."""
    count = 0
    for first in range(0, VOXELS, WIDTH):
        lanes = bits(~(abs(load(values, 0, first * parts)) < least))
        if parts == 3:
            for part in range(1, 3):
                lanes |= (
                    bits(~(abs(load(values, 0, 3 * first + part * WIDTH)) < least)) << part * WIDTH
                )
            thirds, lanes = lanes | lanes >> 1 | lanes >> 2, 0
            for lane in range(WIDTH):
                lanes |= (thirds >> 3 * lane & 1) << lane
        mask[first // 8], mask[first // 8 + 1] = lanes, lanes >> 8
        store_set_bits(places, 0, count, lanes, first)
        count += count_bits(lanes)
    return count


@bare_helper
def _compress(
    values: np.ndarray, count: int, parts: int, planes: np.ndarray, out: np.ndarray
) -> int:
    """Store so many voxels in Blosc's format, and return the size."""
    total = 2 * parts * count
    for part in range(_U(parts)):
        low = _U(2 * count) * part
        for n in range(_U(count)):
            value = values[n * _U(parts) + part]
            planes[low + n], planes[low + _U(count) + n] = value, value >> 8
    size, done, at = _BLOSC_HEAD, 0, 1
    while done < total:
        while at <= total - _LAST_START and not _starts_run(planes, np.int64(at)):
            at += _MIN_MATCH  # So it may miss a short run, which would save next to nothing.
        first = last = total
        if at <= total - _LAST_START:
            first, last = at, at + _MIN_MATCH
            while first > done + 1 and planes[_U(first - 2)] == planes[_U(at)]:
                first -= 1
            while last < total - _LAST_END and planes[_U(last)] == planes[_U(at)]:
                last += 1
        repeats = max(last - first - _MIN_MATCH, 0)
        out[size] = min(first - done, 15) << 4 | min(repeats, 15)
        size = _put_length(out, size + 1, first - done)
        for n in range(_U(first - done)):
            out[_U(size) + n] = planes[_U(done) + n]
        size += first - done
        if first < total:
            _put(out, size, 1, 2)  # How far back the match is.
            size = _put_length(out, size + 2, repeats)
        done, at = last, last + 1
    head = _BLOSC_TAG | 2 * parts << 24, total, total, size, _BLOSC_HEAD - 4, size - _BLOSC_HEAD
    for n in range(len(head)):
        _put(out, 4 * n, head[n], 4)
    return size


@bare_helper
def _starts_run(planes: np.ndarray, at: int) -> bool:
    """Return whether the shortest match's bytes from `at` on all repeat the one before."""
    differ = 0
    for n in range(_U(_MIN_MATCH)):
        differ |= planes[_U(at) + n] ^ planes[_U(at - 1)]
    return differ == 0


@bare_helper
def _put_length(out: np.ndarray, at: int, length: int) -> int:
    """Store what of a length does not fit in LZ4's four bits, and return where that ends."""
    for rest in range(length - 15, -1, -255):
        out[_U(at)] = min(rest, 255)
        at += 1
    return at


@bare_helper
def _put(out: np.ndarray, at: int, number: int, size: int) -> None:
    for n in range(size):
        out[_U(at + n)] = number >> 8 * n
