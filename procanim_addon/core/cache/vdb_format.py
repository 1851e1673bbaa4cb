"""Writes grids in version 224 of OpenVDB's format, as half floats.

The library's own writer holds the GIL, uses one thread, and takes several times as long.

A grid is a tree. Its root has children of 32³ nodes, each of which has 16³ leaves of 8³ voxels. A
file has each grid's masks first, depth first, and then its leaves in the same order.
"""

from __future__ import annotations

import itertools
import struct
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .vdb_leaves import BOX, SIDE, encoded

if TYPE_CHECKING:
    from .grids import Voxels

#: The magic number, the format's version, the library's, and "grids have offsets".
_HEADER = struct.pack("<q3I?", 0x56444220, 224, 4, 0, True)
_BLOSC_AND_MASKS = 6
#: Of a leaf's place along an axis, the bits that each level of the tree has: from the top down.
_ROOT_BITS, _UPPER_BITS, _LOWER_BITS = 12, 5, 4
#: Makes a leaf's place positive.
_BIAS = 1 << _ROOT_BITS + _UPPER_BITS + _LOWER_BITS - 1


def write(file: BinaryIO, grids: Mapping[str, Voxels], metadata: Mapping[str, str]) -> None:
    """Write a whole file."""
    file.write(_HEADER + str(uuid.uuid4()).encode() + _metadata(metadata))
    file.write(struct.pack("<i", len(grids)))
    for name, voxels in grids.items():
        _write_grid(file, name, voxels)


def _write_grid(file: BinaryIO, name: str, voxels: Voxels) -> None:
    parts = 3 if voxels.values.ndim == 4 else 1
    pieces = (*voxels.under, voxels)
    arrays = [_with_whole_rows(piece.values) for piece in pieces]  # The boxes point into these.
    boxes = np.concatenate(list(map(_boxes, pieces, arrays)))
    keys, corners, starts, chosen = _leaves(boxes)
    masks, leaves = encoded(corners, starts, boxes[chosen], parts, voxels.rounded)
    used = masks.view(np.uint64).any(axis=1)
    keys, corners, masks = keys[used], corners[used], masks[used]

    # A vector is typed so that it turns and scales with the volume.
    kind = {"class": "fog volume"} if parts == 1 else {"vector_type": "contravariant relative"}
    about = kind | {"name": name, "is_saved_as_half_float": True} | _statistics(corners, masks)
    head = struct.pack("<I", _BLOSC_AND_MASKS) + _metadata(about) + _transform(voxels.to_world)
    head += b"".join(_topology(keys, corners, masks, parts))
    tree = f"Tree_{'float' if parts == 1 else 'vec3s'}_5_4_3_HalfFloat"
    file.write(_text(name) + _text(tree) + _text(""))
    offsets = np.cumsum([file.tell() + 24, len(head), sum(map(len, leaves))], dtype="<i8")
    file.write(offsets.tobytes() + head)
    for each in leaves:
        file.write(each.data)


def _with_whole_rows(values: np.ndarray) -> np.ndarray:
    """Return float32 values whose rows along Z are contiguous. They mostly are already."""
    is_fine = values.dtype == np.float32 and values[:1, :1].flags.c_contiguous
    return values if is_fine else np.ascontiguousarray(values, np.float32)


def _boxes(piece: Voxels, values: np.ndarray) -> np.ndarray:
    """Return a BOX for each of a piece's that has any voxels."""
    shape = values.shape[:3]
    ends = np.clip([((0, 0, 0), shape)] if piece.boxes is None else piece.boxes, 0, shape)
    low, high = ends[(ends[:, 0] < ends[:, 1]).all(axis=1)].astype(np.int64).transpose(1, 0, 2)
    boxes = np.empty(len(low), BOX)
    boxes["low"], boxes["high"] = low + piece.first, high + piece.first
    boxes["address"] = values.ctypes.data + low @ values.strides[:3]
    boxes["stride"] = values.strides[:2]
    return boxes


def _leaves(boxes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the leaves that the boxes touch, in the file's order.

    That is their keys and corners, where each starts in the last array, and the boxes of each.
    """
    low = boxes["low"] // SIDE
    shapes = (boxes["high"] - 1) // SIDE + 1 - low
    counts = shapes.prod(axis=1)
    box = np.repeat(np.arange(len(boxes)), counts)
    rest = np.arange(len(box)) - np.repeat(counts.cumsum() - counts, counts)
    places = np.empty((3, len(box)), np.int64)
    for axis in (2, 1, 0):
        rest, along = np.divmod(rest, shapes[box, axis])
        places[axis] = low[box, axis] + along
    keys, biased, below = np.zeros(len(box), np.int64), places + _BIAS, 0
    for bits in (_LOWER_BITS, _UPPER_BITS, _ROOT_BITS):
        x, y, z = biased >> below & (1 << bits) - 1
        keys |= ((x << bits | y) << bits | z) << 3 * below
        below += bits
    order = np.argsort(keys, kind="stable")
    starts = _run_starts(keys[order])
    firsts = order[starts[:-1]]
    return keys[firsts], np.ascontiguousarray(places[:, firsts].T) * SIDE, starts, box[order]


def _run_starts(keys: np.ndarray) -> np.ndarray:
    """Return where each run of equal keys starts, and then their number."""
    return np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))


def _topology(
    keys: np.ndarray, corners: np.ndarray, masks: np.ndarray, parts: int
) -> Iterator[bytes]:
    nodes = keys >> 3 * _LOWER_BITS
    tops = _run_starts(nodes >> 3 * _UPPER_BITS).tolist()
    # One buffer, a background of zero, no tiles, and the root's children.
    yield struct.pack(f"<i{4 * parts}xII", 1, 0, len(tops) - 1)
    for first, last in itertools.pairwise(tops):
        yield (corners[first] & -(SIDE << _LOWER_BITS + _UPPER_BITS)).astype("<i4").tobytes()
        starts = first + _run_starts(nodes[first:last])
        yield _node(nodes[starts[:-1]], _UPPER_BITS)
        for own in map(slice, starts, starts[1:]):
            yield _node(keys[own], _LOWER_BITS) + masks[own].tobytes()


def _node(children: np.ndarray, bits: int) -> bytes:
    """Return a node's mask of children. An empty mask of tiles and no values follow."""
    mask = np.zeros(1 << 3 * bits, bool)
    mask[children & len(mask) - 1] = True
    return np.packbits(mask, bitorder="little").tobytes() + bytes(len(mask) // 8 + 1)


def _statistics(corners: np.ndarray, masks: np.ndarray) -> dict[str, Any]:
    """Return the bounds of the voxels, by which some renderers place a grid before they read it."""
    if not len(corners):
        return {}
    low, high = corners.min(axis=0), corners.max(axis=0)
    for axis in range(3):
        for bound, end in ((low, 0), (high, -1)):
            rim = np.bitwise_or.reduce(masks[corners[:, axis] == bound[axis]])
            cube = np.unpackbits(rim, bitorder="little").reshape(SIDE, SIDE, SIDE)
            bound[axis] += np.flatnonzero(cube.any(axis=(axis - 1, axis - 2)))[end]
    return {"file_bbox_min": low, "file_bbox_max": high}


def _transform(to_world: np.ndarray) -> bytes:
    scale = np.full(3, to_world[0, 0])
    if scale[0] <= 0 or (to_world[:3, :3] != np.diag(scale)).any():
        return _text("AffineMap") + to_world.T.astype("<f8").tobytes()
    rows = to_world[:3, 3], scale, scale, 1 / scale, 1 / scale**2, 0.5 / scale
    return _text("UniformScaleTranslateMap") + np.array(rows, "<f8").tobytes()


def _metadata(items: Mapping[str, Any]) -> bytes:
    result = struct.pack("<I", len(items))
    for name, value in items.items():
        if isinstance(value, str):
            typed = _text("string") + _text(value)
        elif isinstance(value, bool):
            typed = _text("bool") + struct.pack("<I?", 1, value)
        else:
            typed = _text("vec3i") + struct.pack("<I3i", 12, *value)
        result += _text(name) + typed
    return result


def _text(text: str) -> bytes:
    return struct.pack("<I", len(text.encode())) + text.encode()
