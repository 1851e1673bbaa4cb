"""Samples a baked gas's velocity as wind, at any position and time."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Chunk, Job
from ...cache.bake_folder import Bake
from ...cache.grids import is_whole_wind
from ...compute.float4 import gather_at
from ...compute.jit import aligned, bare_helper, routine
from ...compute.lanes import bits, dot, floor, maximum, minimum, vec
from ...compute.vectors import Lanes, Record, Vec, clamp, max_component, triple
from .settings import CLOCK, MATRIX, OUTPUT, RANGE

#: Voxels beyond the domain's sides, over which its wind fades to nothing.
_FADE = 2.0

_WIND = np.dtype(
    [
        *((axis, "f4", 3) for axis in ("x", "y", "z")),  # Rows of the matrix to indices.
        ("corner", "f4", 3),  # The centre of the first voxel.
        ("last", "f4", 3),  # The highest index.
        ("strides", "f4", 3),  # In rows of the table.
        ("starts", "f4", 2),  # The first rows of the grids at this frame and the next.
        ("seconds", "f4"),  # At this frame, from the job's first.
        ("fps", "f4"),
        ("strength", "f4"),  # 0 while no air moves.
    ],
    align=True,
)
_STILL = np.zeros(1, _WIND)[0]


class BakedWind:
    """Holds the wind at both ends of one frame, for `wind_at`. Without a gas it is still."""

    def __init__(self, job: Job, origin: np.ndarray) -> None:
        self._job, self._field = job, np.zeros(1, _WIND)
        self.present, self.table = MATRIX in job.static, aligned(0, 4)
        #: Frames take the table's halves in turn. For each, its frame and whether air moves in it.
        self._loaded: list[tuple[int | None, bool]] = [(None, False)] * 2
        if self.present:
            matrix, field = job.static[MATRIX], self._field[0]
            field["x"], field["y"], field["z"] = np.linalg.inv(matrix[:3, :3])
            field["corner"], field["fps"] = matrix[:3, 3] - origin, job.fps
            x, y, z, _ = self._read(int(job.static[RANGE][0])).shape
            self._voxels = x * y * z
            field["last"], field["strides"] = (x - 1, y - 1, z - 1), (y * z, z, 1)
            # The last voxel's neighbours are read too, though they count for nothing.
            self.table = aligned(2 * ((x + 1) * y * z + z + 1), 4)

    def field(self, inputs: Chunk, frame: int, strength: float) -> Record:
        """Fill `table` for the time from `frame` to the next, and return `wind_at`'s record."""
        if not self.present or not strength:
            return _STILL
        for end in (frame, frame + 1):
            if self._loaded[end % 2][0] != end:
                self._loaded[end % 2] = end, self._load(inputs, end)
        field = self._field.copy()[0]
        field["starts"] = np.array([frame % 2, 1 - frame % 2]) * (len(self.table) // 2)
        field["seconds"] = (frame - self._job.first_frame) / self._job.fps
        field["strength"] = strength * any(has_wind for _, has_wind in self._loaded)
        return field

    @property
    def is_within_bake(self) -> bool:
        """Whether the frame last asked for lies in the bake, and not where its wind fades in."""
        return all(has_wind for _, has_wind in self._loaded)

    def _load(self, inputs: Chunk, frame: int) -> bool:
        """Load the wind that shows at a frame, scaled by the playback rate. False if none does."""
        first, last, fps = self._job.static[RANGE]
        shown, rate = inputs.at(CLOCK, frame)
        grid = self.table.reshape(2, -1, 4)[frame % 2, : self._voxels, :3]
        grid[:], has_wind = 0, False
        for number in (math.floor(shown), math.floor(shown) + 1):
            weight = (1 - abs(shown - number)) * rate * self._job.fps / fps
            if weight and first <= number <= last:
                grid += self._read(number).reshape(-1, 3) * np.float32(weight)
                has_wind = True
        return has_wind

    def _read(self, number: int) -> np.ndarray:
        path = Bake(self._job.folder).frame_path(OUTPUT, number)
        if is_whole_wind(path) and np.isfinite(wind := np.load(path).astype(np.float32)).all():
            return wind
        raise ProcAnimError(f"the wind of its gas is damaged at frame {number}. Bake that again.")


@bare_helper
def _lerp_z(table: np.ndarray, row: Lanes, weight: Lanes) -> Vec:
    low = gather_at(table, row)[0]
    return low + (gather_at(table, row + 1.0)[0] - low) * weight


@routine
def wind_at(field: Record, table: np.ndarray, position: Vec, seconds: Lanes) -> Vec:
    """Interpolate the wind linearly in space and time. The field's strength must not be 0."""
    offset, total = position - triple(field.corner), vec(0.0, 0.0, 0.0)
    coordinates = vec(
        dot(offset, triple(field.x)), dot(offset, triple(field.y)), dot(offset, triple(field.z))
    )
    # In this order even a NaN comes out as an index in the grid.
    inside = minimum(maximum(coordinates, 0.0), triple(field.last))
    fade = clamp(1.0 - (max_component(abs(coordinates - inside)) - 0.5) * (1 / _FADE), 0.0, 1.0)
    if not bits(fade > 0.0):
        return total
    low = floor(inside)
    within, row = inside - low, dot(low, triple(field.strides))
    late = clamp((seconds - field.seconds) * field.fps, 0.0, 1.0)
    for corner in range(8):
        t, x, y = corner >> 2, corner >> 1 & 1, corner & 1
        weight = late if t else 1.0 - late
        weight *= (within.x if x else 1.0 - within.x) * (within.y if y else 1.0 - within.y)
        start = field.starts[t] + x * field.strides[0] + y * field.strides[1]
        total += _lerp_z(table, row + start, within.z) * weight
    return total * (fade * field.strength)
