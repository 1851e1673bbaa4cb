"""Samples a baked gas's velocity as wind, at any position and time.

The wind is a weighted sum of grids, each with its own place and size: those of the baked frames
that show at either end of this one. A gas that fills only a window of its domain gives two grids a
frame: the background wind over the domain, and the difference from that over the window.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Chunk, Job
from ...cache.bake_folder import Bake
from ...cache.grids import is_whole_wind, read_wind
from ...compute.float4 import gather_at
from ...compute.jit import aligned, bare_helper, routine
from ...compute.lanes import bits, dot, floor, maximum, minimum, vec
from ...compute.vectors import Lanes, Record, Vec, clamp, max_component, triple
from ..gas.limits import WIND_VOXELS
from .settings import CLOCK, MATRIX, OUTPUT, RANGE

#: Voxels beyond a grid's sides, over which its wind fades to nothing.
_FADE = 2.0
#: Retimed, each end of a frame lies between two baked ones.
_FRAMES = 4
_GRIDS = 2 * _FRAMES
#: Rows of the table for a grid. Its last voxel's neighbours are read too, but count for nothing.
_ROWS = (WIND_VOXELS + 2) * WIND_VOXELS**2

_WIND = np.dtype(
    [
        *((axis, "f4", (_GRIDS, 3)) for axis in ("x", "y", "z")),  # Rows of the matrix to indices.
        ("corner", "f4", (_GRIDS, 3)),  # The centre of the first voxel.
        ("last", "f4", (_GRIDS, 3)),  # The highest index.
        ("strides", "f4", (_GRIDS, 3)),  # In rows of the table.
        ("start", "f4", _GRIDS),  # The first row.
        ("weights", "f4", (_GRIDS, 2)),  # At this frame and the next.
        ("grids", "i4"),  # How many there are.
        ("seconds", "f4"),  # At this frame, from the job's first.
        ("fps", "f4"),
        ("strength", "f4"),  # 0 while no air moves.
    ],
    align=True,
)
_STILL = np.zeros(1, _WIND)[0]


class _Grid(NamedTuple):
    """A grid that is in the table."""

    start: int
    shape: tuple[int, ...]
    to_world: np.ndarray


class BakedWind:
    """Holds the wind at both ends of one frame, for `wind_at`. Without a gas it is still."""

    def __init__(self, job: Job, origin: np.ndarray) -> None:
        self._job, self._origin, self.present = job, origin, MATRIX in job.static
        self.table = aligned(_GRIDS * _ROWS * self.present, 4)
        #: The grids in the table, by their baked frame.
        self._loaded: dict[int, list[_Grid]] = {}
        #: The frame last asked for, and its record at a strength of 1.
        self._frame: int | None = None
        self._field = np.zeros(1, _WIND)

    def field(self, inputs: Chunk, frame: int, strength: float) -> Record:
        """Fill `table` for the time from `frame` to the next, and return `wind_at`'s record."""
        if not self.present or not strength:
            return _STILL
        if frame != self._frame:
            self._frame, self._field = frame, self._load(inputs, frame)
        field = self._field.copy()[0]
        field["strength"] *= strength
        return field

    @property
    def is_within_bake(self) -> bool:
        """Whether the frame last asked for lies in the bake, and not where its wind fades in."""
        return bool(self._field["weights"][0].any(axis=0).all())

    def _weights(self, inputs: Chunk, frame: int) -> dict[int, np.ndarray]:
        """Return each baked frame's weight at `frame` and the next, times the playback rate."""
        first, last, fps = self._job.static[RANGE]
        weights: dict[int, np.ndarray] = {}
        for end in range(2):
            shown, rate = inputs.at(CLOCK, frame + end)
            for number in (math.floor(shown), math.floor(shown) + 1):
                weight = (1 - abs(shown - number)) * rate * self._job.fps / fps
                if weight and first <= number <= last:
                    weights.setdefault(number, np.zeros(2))[end] = weight
        return weights

    def _load(self, inputs: Chunk, frame: int) -> np.ndarray:
        """Load the grids that show between a frame and the next, and describe them."""
        weights, field = self._weights(inputs, frame), np.zeros(1, _WIND)
        self._loaded = {n: grids for n, grids in self._loaded.items() if n in weights}
        for number in weights:
            if number not in self._loaded:
                self._loaded[number] = self._read(number)
        shown = [(grid, weights[number]) for number in weights for grid in self._loaded[number]]
        record = field[0]
        for n, (grid, weight) in enumerate(shown):
            record["x"][n], record["y"][n], record["z"][n] = np.linalg.inv(grid.to_world[:3, :3])
            record["corner"][n] = grid.to_world[:3, 3] - self._origin
            record["last"][n] = np.subtract(grid.shape, 1)
            record["strides"][n] = grid.shape[1] * grid.shape[2], grid.shape[2], 1
            record["start"][n], record["weights"][n] = grid.start, weight
        record["grids"], record["strength"], record["fps"] = len(shown), bool(shown), self._job.fps
        record["seconds"] = (frame - self._job.first_frame) / self._job.fps
        return field

    def _read(self, number: int) -> list[_Grid]:
        """Read a baked frame into a free part of the table."""
        path = Bake(self._job.folder).frame_path(OUTPUT, number)
        wind = read_wind(path, self._job.static[MATRIX]) if is_whole_wind(path) else None
        if wind is None or not np.isfinite(velocity := wind.velocity.astype(np.float32)).all():
            raise ProcAnimError(
                f"the wind of its gas is damaged at frame {number}. Bake that again."
            )
        taken = {grids[0].start for grids in self._loaded.values()}
        start = min(set(range(0, len(self.table), 2 * _ROWS)) - taken)
        if wind.window is None:
            return [self._stored(start, velocity, wind.to_world)]
        matrix, background, shape = (
            wind.window[n] for n in ("matrix", "background", "domain_shape")
        )
        grids = [self._stored(start, velocity - background, matrix)]
        if background.any():
            everywhere = np.broadcast_to(background, (*shape, 3))
            grids.append(self._stored(start + _ROWS, everywhere, wind.to_world))
        return grids

    def _stored(self, start: int, velocity: np.ndarray, to_world: np.ndarray) -> _Grid:
        self.table[start : start + velocity.size // 3, :3] = velocity.reshape(-1, 3)
        return _Grid(start, velocity.shape[:3], to_world)


@bare_helper
def _lerp_z(table: np.ndarray, row: Lanes, weight: Lanes) -> Vec:
    low = gather_at(table, row)[0]
    return low + (gather_at(table, row + 1.0)[0] - low) * weight


@routine
def wind_at(field: Record, table: np.ndarray, position: Vec, seconds: Lanes) -> Vec:
    """Interpolate the wind linearly in space and time. The field's strength must not be 0."""
    late, total = clamp((seconds - field.seconds) * field.fps, 0.0, 1.0), vec(0.0, 0.0, 0.0)
    for n in range(field.grids):
        offset, strides = position - triple(field.corner[n]), field.strides[n]
        x, y, z = triple(field.x[n]), triple(field.y[n]), triple(field.z[n])
        coordinates = vec(dot(offset, x), dot(offset, y), dot(offset, z))
        # In this order even a NaN comes out as an index in the grid.
        inside = minimum(maximum(coordinates, 0.0), triple(field.last[n]))
        fade = clamp(1.0 - (max_component(abs(coordinates - inside)) - 0.5) * (1 / _FADE), 0.0, 1.0)
        if not bits(fade > 0.0):
            continue
        low = floor(inside)
        within, row = inside - low, dot(low, triple(strides)) + field.start[n]
        share = fade * ((1.0 - late) * field.weights[n, 0] + late * field.weights[n, 1])
        for corner in range(4):
            i, j = corner >> 1, corner & 1
            weight = (within.x if i else 1.0 - within.x) * (within.y if j else 1.0 - within.y)
            start = i * strides[0] + j * strides[1]
            total += _lerp_z(table, row + start, within.z) * (weight * share)
    return total * field.strength
