"""The outputs of a bake that are grids: volumes for Blender, and wind for other solvers."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..base.errors import InputError
from ..base.files import atomic
from . import glow, vdb

#: Follows the last grid, where OpenVDB's readers never look. It shows that the file is whole.
_END = b"\nProcAnim"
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
    #: Only these are looked through when it is written.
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
    from . import vdb_format  # Only here, since Blender's process must not load Numba.

    with atomic(path) as file:
        if vdb.openable(Path(file.name)) is None:
            raise InputError(vdb.unopenable(path.parent))
        vdb_format.write(file, volume.grids, glow.as_metadata(volume.fires))
        file.write(_END)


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
