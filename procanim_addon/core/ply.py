"""Binary PLY files of points, as Blender's Import PLY node reads them."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np

from .files import atomic

#: What 1.0 is in a `short` that holds a component of a quaternion.
UNIT = 32767.0
#: A file with no points is an error to Blender, so it gets one that has this property set.
EMPTY = "empty"

_TYPES = {"float": "<f4", "short": "<i2", "ushort": "<u2", "uchar": "|u1"}
_NAMES = {code: name for name, code in _TYPES.items()}
_GROUPS = {
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
    "rotation": ("qw", "qx", "qy", "qz"),
}


def write(path: Path, points: np.ndarray) -> None:
    """Write a packed structured array, one field a property."""
    if not len(points):
        points = np.zeros(1, [*points.dtype.descr, (EMPTY, "|u1")])
        points[EMPTY] = 1
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [f"property {_NAMES[field[1]]} {field[0]}" for field in points.dtype.descr]
    with atomic(path) as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        file.write(points.view(np.uint8).data)


def _header(file: BinaryIO) -> tuple[int, np.dtype]:
    count, fields = 0, []
    while (line := file.readline(200)) != b"end_header\n":
        match line.decode("ascii").split():
            case ["element", "vertex", number]:
                count = int(number)
            case ["property", kind, name] if kind in _TYPES:
                fields.append((name, _TYPES[kind]))
            case ["ply"] | ["format", "binary_little_endian", _]:
                pass
            case _:
                raise ValueError("not a ProcAnim PLY file")
    return count, np.dtype(fields)


def is_whole(path: Path) -> bool:
    """Whether the file exists and is as long as its header says."""
    try:
        with path.open("rb") as file:
            count, dtype = _header(file)
            return path.stat().st_size == file.tell() + count * dtype.itemsize
    except (OSError, ValueError):
        return False


def read(path: Path) -> dict[str, np.ndarray]:
    """The points of a file as `position`, `velocity`, `id` and whatever else it holds."""
    with path.open("rb") as file:
        count, dtype = _header(file)
        names = dtype.names or ()
        points = np.fromfile(file, dtype, 0 if EMPTY in names else count)
    arrays = {name: points[name] for name in names if name != EMPTY}
    for group, names in _GROUPS.items():
        if names[0] in arrays:
            arrays[group] = np.stack([arrays.pop(name) for name in names], axis=1)
    if "rotation" in arrays:
        arrays["rotation"] = arrays["rotation"] / np.float32(UNIT)
    arrays["id"] = np.arange(len(points))
    return arrays
