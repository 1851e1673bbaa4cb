"""Makes a volume's velocity grid, which is kept only in and round what the other grids show.

Smoke fills a small part of its box, and a vector takes as many bytes as all the other grids.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...cache.grids import Voxels
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, load, load_vec, scratch, store, vec
from ...compute.vectors import Record, triple
from ..gas.fluid import Gas
from ..gas.layout import row_start
from ..gas.slab_executor import SlabExecutor
from .grid_sizes import upres_of
from .masks import dilated
from .trimming import boxes_of

#: Motion blur reads the velocity as far from the smoke as it travels in this share of a frame,
#: which is half of Blender's default shutter; and the fewest and the most cells for that.
_BLUR, _MIN_MARGIN, _MAX_MARGIN = 0.25, 2, 16
#: Voxels that are worth a thread.
_GRAIN = 500_000


def velocity_grid(gas: Gas, others: Iterable[Voxels], fps: float) -> Voxels:
    """Return the velocity at the cells' centres, near the voxels of other grids of this window."""
    domain = gas.domain
    x, y, z = domain.shape
    #: For each row of cells along Z, the first that is wanted and the one after the last.
    spans = np.zeros((x, y, 2), np.int64)
    spans[..., 0] = z
    scalars = [grid for grid in others if grid.values.ndim == 3]
    ratios = [upres_of(grid, domain.cell) for grid in scalars]

    def include(start: int, stop: int) -> None:
        for grid, upres in zip(scalars, ratios, strict=True):
            low, high = (max(end * upres - grid.first[0], 0) for end in (start, stop))
            if (values := grid.values[low:high]).size:
                first = np.array([grid.first[0] + low, *grid.first[1:]], np.int64)
                _include(spans, np.not_equal(values, 0, order="C"), first, upres)

    parallel(include, x, grain=_GRAIN * x // (1 + sum(grid.values.size for grid in scalars)) + 1)
    blur = _BLUR * gas.max_speed / fps / domain.cell
    spans = _dilated(spans, max(math.ceil(min(_MAX_MARGIN, blur)), _MIN_MARGIN), z)
    used = spans[..., 0] < spans[..., 1]
    i, j = np.flatnonzero(used.any(axis=1)), np.flatnonzero(used.any(axis=0))
    low = high = np.zeros(3, np.int64)
    if len(i):
        low = np.array([i[0], j[0], spans[..., 0].min()])
        high = np.array([i[-1] + 1, j[-1] + 1, spans[..., 1].max()])
    values = np.empty((*high - low, 3), np.float32)
    rotation = domain.to_world[:3, :3].astype(np.float32, order="C")
    rows = values.reshape(*values.shape[:2], 3 * values.shape[2])
    SlabExecutor(gas.grid).run(_fill, len(rows), gas.fields, spans, low, rotation, rows)
    first = int(low[0]), int(low[1]), int(low[2])
    boxes = boxes_of(values, low + domain.first)
    return Voxels(values, first, domain.voxels_to_world(domain.cell), boxes)


@bare_kernel
def _include(spans: np.ndarray, shown: np.ndarray, first: np.ndarray, upres: int) -> None:
    """Widen the spans to hold the `shown` voxels, of which `upres` make a cell's side."""
    for i in range(shown.shape[0]):
        for j in range(shown.shape[1]):
            row, found = shown[i, j], False
            for k in range(len(row)):
                found |= row[k]
            x, y = (first[0] + i) // upres, (first[1] + j) // upres
            if not (found and 0 <= x < spans.shape[0] and 0 <= y < spans.shape[1]):
                continue
            low, high = 0, len(row) - 1
            while not row[low]:
                low += 1
            while not row[high]:
                high -= 1
            spans[x, y, 0] = min(spans[x, y, 0], (first[2] + low) // upres)
            spans[x, y, 1] = max(spans[x, y, 1], (first[2] + high) // upres + 1)


def _dilated(spans: np.ndarray, cells: int, height: int) -> np.ndarray:
    """Return the spans grown by so many cells along each axis."""
    low, high = spans[..., 0], spans[..., 1]
    margin = (low < high) * cells
    low = -dilated(np.minimum(margin - low, 0).astype(np.int32), cells, (0, 1))
    high = dilated(np.minimum(high + margin, height).astype(np.int32), cells, (0, 1))
    return np.stack([low, high], axis=-1).astype(np.int64)


@bare_kernel
def _fill(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    spans: np.ndarray,
    low: np.ndarray,
    rotation: np.ndarray,
    result: np.ndarray,
) -> None:
    """Write the rotated velocities in the spans to `result` [x, y, 3z], which starts at `low`."""
    work, step_x, step_y = scratch(), grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        for j in range(result.shape[1]):
            first, out = row_start(grid, low[0] + i, low[1] + j), result[i, j]
            span = spans[low[0] + i, low[1] + j]
            for n in range(len(out)):
                out[n] = 0
            for k in range(span[0], span[1], WIDTH):
                at = first + k
                x, y = load(fields, 0, at + step_x), load(fields, 1, at + step_y)
                mean = (load_vec(fields, 0, at) + vec(x, y, load(fields, 2, at + 1))) * 0.5
                for axis in range(3):
                    store(work, axis, 0, dot(mean, triple(rotation[axis])))
                for lane in range(min(WIDTH, span[1] - k)):
                    for axis in range(3):
                        out[np.uint64(3 * (k - low[2] + lane) + axis)] = work[axis, lane]
