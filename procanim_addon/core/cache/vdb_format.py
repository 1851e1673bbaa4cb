"""Writes grids in version 224 of OpenVDB's format, as half floats.

The library's own writer holds the GIL, uses one thread, and takes several times as long.

A file has each grid's masks first (`vdb_tree`), and then its leaves in the same order.
"""

from __future__ import annotations

import struct
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .vdb_leaves import BOX, encoded
from .vdb_tree import leaves_of, topology

if TYPE_CHECKING:
    from .grids import Voxels

#: The magic number, the format's version, the library's, and "grids have offsets".
_HEADER = struct.pack("<q3I?", 0x56444220, 224, 4, 0, True)
_BLOSC_AND_MASKS = 6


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
    boxes = np.frombuffer(bytearray().join(map(_boxes, pieces, arrays)), BOX)
    keys, corners, starts, chosen = leaves_of(boxes)
    masks, leaves = encoded(corners, starts, boxes, chosen, parts, voxels.rounded)
    roots, nodes, (low, high) = topology(keys, corners, masks)

    # A vector is typed so that it turns and scales with the volume.
    kind = {"class": "fog volume"} if parts == 1 else {"vector_type": "contravariant relative"}
    about: dict[str, Any] = kind | {"name": name, "is_saved_as_half_float": True}
    if roots:  # By these, some renderers place a grid before they read it.
        about |= {"file_bbox_min": low, "file_bbox_max": high}
    head = struct.pack("<I", _BLOSC_AND_MASKS) + _metadata(about) + _transform(voxels.to_world)
    # One buffer, a background of zero, no tiles, and the root's children.
    head += struct.pack(f"<i{4 * parts}xII", 1, 0, roots)
    tree = f"Tree_{'float' if parts == 1 else 'vec3s'}_5_4_3_HalfFloat"
    file.write(_text(name) + _text(tree) + _text(""))
    start = file.tell() + 24
    middle = start + len(head) + len(nodes)
    offsets = struct.pack("<3q", start, middle, middle + sum(map(len, leaves)))
    file.writelines([offsets, head, nodes, *leaves])


def _with_whole_rows(values: np.ndarray) -> np.ndarray:
    """Return float32 values whose rows along Z are contiguous. They mostly are already."""
    is_fine = values.dtype == np.float32 and values[:1, :1].flags.c_contiguous
    return values if is_fine else np.ascontiguousarray(values, np.float32)


def _boxes(piece: Voxels, values: np.ndarray) -> bytes:
    """Return a BOX for each of a piece's that has any voxels. NumPy is slow to join records."""
    shape = values.shape[:3]
    ends = np.array([((0, 0, 0), shape)]) if piece.boxes is None else piece.boxes
    ends = np.minimum(np.maximum(ends, 0), shape, dtype=np.int64)
    low, high = ends[(ends[:, 0] < ends[:, 1]).all(axis=1)].transpose(1, 0, 2)
    boxes = np.empty(len(low), BOX)
    boxes["low"], boxes["high"] = low + piece.first, high + piece.first
    boxes["address"] = values.ctypes.data + low @ values.strides[:3]
    boxes["stride"] = values.strides[:2]
    return boxes.tobytes()


def _transform(to_world: np.ndarray) -> bytes:
    (size, *across, x), (*second, y), (*third, z), _ = to_world.tolist()
    if size <= 0 or [across, second, third] != [[0, 0], [0, size, 0], [0, 0, size]]:
        return _text("AffineMap") + to_world.T.astype("<f8").tobytes()
    scales = (scale for scale in (size, size, 1 / size, 1 / size**2, 0.5 / size) for _ in range(3))
    return _text("UniformScaleTranslateMap") + struct.pack("<18d", x, y, z, *scales)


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
