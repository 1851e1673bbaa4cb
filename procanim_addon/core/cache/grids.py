"""The outputs of a bake that are grids: volumes for Blender, and wind for other solvers."""

from __future__ import annotations

import errno
import math
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..base.errors import InputError
from ..base.files import atomic, replace, retry_while_held, temporary_for
from . import glow, vdb

#: Follows what OpenVDB wrote, whose readers never look there. It shows that the file is whole.
_END = b"\nProcAnim"
#: Bytes before a file's metadata: its magic number, three versions, a flag and a UUID.
_HEADER = 57
#: Comes before the wind of a gas that fills only a window of its domain, as an array of its own.
WIND_WINDOW = np.dtype(
    [
        ("matrix", "<f8", (4, 4)),  # From the window's indices to its voxels' centres.
        ("background", "<f8", 3),  # The velocity in the rest of the domain.
        ("domain_shape", "<i8", 3),  # Of the grid that `Wind.to_world` is for.
    ]
)


@dataclass(frozen=True)
class Voxels:
    """One dense grid of a volume, and where it lies in the world."""

    values: np.ndarray  # float32 [x, y, z], or [x, y, z, 3] for vectors in the world. 0 is empty.
    first: tuple[int, int, int]  # The index of values[0, 0, 0].
    to_world: np.ndarray  # (4, 4), from indices to the voxels' centres.
    #: (n, 2, 3): the low and high corners in `values` of boxes that hold all that is not empty.
    #: OpenVDB takes as long over an empty voxel as over any, and holds the GIL meanwhile.
    boxes: np.ndarray | None = None
    #: Further pieces of the same grid, which are written first and in order.
    under: tuple[Voxels, ...] = ()
    #: Whether three significant bits are enough, which compress to about half the size.
    rounded: bool = False


@dataclass(frozen=True)
class Volume:
    """One frame's grids by name, which are written as one OpenVDB file."""

    grids: dict[str, Voxels]
    #: The width of its flames in m, for the material, where no setting gives that.
    size: float | None = None
    fires: Sequence[glow.Fire] = ()


@dataclass(frozen=True)
class Wind:
    """One frame's air velocity on a dense grid."""

    velocity: np.ndarray  # float16 [x, y, z, 3], in m/s along the world's axes.
    to_world: np.ndarray  # As for voxels; the same on every frame.
    #: A WIND_WINDOW, if `velocity` covers only a part of the domain that `to_world` is for.
    window: np.ndarray | None = None
    #: The shocks that have left so far, each a `gas_wind.shock.Shock`. The manifest keeps them.
    shocks: Sequence[Sequence[float]] = ()


def write_volume(path: Path, volume: Volume) -> None:
    """Write a volume as half floats, in a file that appears whole or not at all."""
    openvdb, grids = vdb.load(), []
    for name, voxels in volume.grids.items():
        if voxels.values.ndim == 4:  # Typed so that it turns and scales with the volume.
            grid = openvdb.Vec3SGrid()
            grid.vectorType = openvdb.VectorType.CONTRAVARIANT_RELATIVE
        else:
            grid = openvdb.FloatGrid()
            grid.gridClass = openvdb.GridClass.FOG_VOLUME
        grid.name, grid.saveFloatAsHalf = name, True
        grid.transform = openvdb.createLinearTransform(voxels.to_world.T.tolist())
        for piece in (*voxels.under, voxels):
            whole = [((0, 0, 0), piece.values.shape[:3])]
            for low, high in whole if piece.boxes is None else piece.boxes.tolist():
                part = piece.values[tuple(map(slice, low, high))]
                part = _rounded(part) if voxels.rounded else np.ascontiguousarray(part)
                if part.size:
                    grid.copyFromArray(part, tuple(np.add(piece.first, low).tolist()))
        grids.append(grid)
    with temporary_for(path) as temporary:
        temporary.touch()  # For a proper error, where OpenVDB would give a vague one.
        openable = vdb.openable(temporary)
        if openable is None:
            raise InputError(vdb.unopenable(path.parent))
        openvdb.write(str(openable), grids, glow.as_metadata(volume.fires))
        # OpenVDB keeps quiet about a full disk; this does not.
        with retry_while_held(temporary, lambda: temporary.open("ab")) as file:
            size = file.tell()
            file.write(_END)
        with temporary.open("rb") as written:
            if _end_of_grids(written, len(grids)) != size:  # Some space has come free since.
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(temporary, path)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Return a contiguous copy of float32 values, whose low bytes are 0 as half floats."""
    bits = np.add(values.view(np.uint32), np.uint32(1 << 20), order="C")
    bits &= np.uint32(0xFFE00000)
    return bits.view(np.float32)


def _end_of_grids(file: BinaryIO, count: int) -> int | None:
    """Return the offset at which the last grid ends, or None if any is unfinished.

    OpenVDB goes back to fill in a grid's offsets only once that grid is written.
    """

    def number(kind: str) -> int:
        return struct.unpack(kind, file.read(struct.calcsize(kind)))[-1]

    def skip_strings(count: int) -> None:
        for _ in range(count):
            file.seek(number("<I"), os.SEEK_CUR)

    try:
        file.seek(_HEADER)
        skip_strings(3 * number("<I"))  # Each item's name, type and value.
        if number("<I") != count:
            return None
        for _ in range(count):
            skip_strings(3)  # Its name, its type and the grid whose tree it shares.
            end = number("<3q")
            if end <= file.tell():
                return None
            file.seek(end)
    except (struct.error, OSError):  # The marker was read as a length or an offset.
        return None
    return file.tell()


def is_whole_volume(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(-len(_END), os.SEEK_END)
            return file.read() == _END
    except OSError:
        return False


def write_wind(path: Path, wind: Wind) -> None:
    with atomic(path) as file:
        # The window goes first, so that no file cut short looks like a whole one without it.
        for array in (wind.velocity,) if wind.window is None else (wind.window, wind.velocity):
            header = np.lib.format.header_data_from_array_1_0(array)
            np.lib.format.write_array_header_1_0(file, header)
            file.write(array.tobytes("A"))  # `np.save` would not say why a write failed.


def read_wind(path: Path, to_world: np.ndarray) -> Wind:
    """Read a whole file of wind. `to_world` is the matrix in its bake's manifest."""
    with path.open("rb") as file:
        first = np.load(file)
        if first.dtype == WIND_WINDOW:
            return Wind(np.load(file), to_world, first)
    return Wind(first, to_world)


def is_whole_wind(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            if _skip_array(file) == WIND_WINDOW:
                _skip_array(file)
            return path.stat().st_size == file.tell()
    except (OSError, ValueError):
        return False


def _skip_array(file: BinaryIO) -> np.dtype:
    """Seek past an array in NumPy's format, and return its type."""
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    file.seek(math.prod(shape) * dtype.itemsize, os.SEEK_CUR)
    return dtype
