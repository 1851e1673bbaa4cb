"""Builds the snow's heightfield on the colliders, and holds the settled snow."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...compute.blocks import Blocks
from ...compute.jit import kernel
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.records import DIES
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.domain import Domain
from . import columns
from .column_hits import column_hits
from .heightfield import Heightfield, cell_below
from .layout import CELL, CLEARANCE, DIRECTIONS, FLOOR

#: In cells. Surfaces that are closer than this touch.
_MIN_GAP = 0.05
_ORIGIN = np.zeros(3)


class Ground:
    """The settled snow. Its `cells`, `spans`, `depth` and `spacing` are as in `Heightfield`."""

    def __init__(self, domain: Domain, detail: int, colliders: Colliders) -> None:
        self._domain, self._colliders, self._blocks = domain, colliders, Blocks(sphere_rows.ROWS)
        self.shape = domain.shape[0] * detail, domain.shape[1] * detail
        self.spacing = domain.cell / detail
        self.area = self.spacing**2
        self.rebuild()

    @property
    def heightfield(self) -> Heightfield:
        """The arrays themselves, for kernels."""
        return Heightfield(self.cells, self.spans, self.depth, self.spacing)

    def volume(self) -> float:
        """Return the settled snow in m³."""
        return self.depth.sum() * self.area

    def _set_cells(self, cells: np.ndarray) -> None:
        self.cells = cells
        #: (3, n), on the bare surface.
        self.centres = np.array([cells["i"], cells["j"], cells["base"]], float)
        self.centres[:2] = (self.centres[:2] + 0.5) * self.spacing
        self.ceilings, self.holds_snow = cells["ceiling"].copy(), cells["drain"] == 0
        self._rows: np.ndarray | None = None

    def rows(self) -> np.ndarray:
        """Return the cells that can hold snow, in world space, as `columns.CELL`s."""
        if self._rows is None:
            matrix, positions = self._domain.to_world, self.centres[:, self.holds_snow]
            self._rows = np.zeros(positions.shape[1], columns.CELL)
            for name, row in zip("xyz", matrix, strict=False):
                self._rows[name] = np.sum(row[:3, None] * positions, axis=0) + row[3]
        rows = self._rows.view(np.float32).copy().view(columns.CELL)
        rows["depth"] = self.depth[self.holds_snow]
        return rows

    def rebuild(self) -> None:
        """Make new, bare cells on the colliders as they are at the end of their step."""
        hits = column_hits(self._colliders.world, self.shape, self.spacing)
        self.spans = np.zeros((*self.shape, 2), np.int32)
        cells = np.zeros(len(hits) + self.spans.size // 2, CELL)
        height, min_gap = float(self._domain.size[2]), _MIN_GAP * self.spacing
        cells = cells[: _build_cells(hits, height, min_gap, cells, self.spans)]
        kills = self._colliders.world.colliders["response"] == DIES
        cells["drain"] = np.append(kills, self._domain.open[2, 0])[cells["owner"]]
        self._set_cells(cells)
        self.depth = np.zeros(len(cells))
        self._find_sills()

    def _find_sills(self) -> None:
        """Set `sill` and `reach`, by casting rays to the neighbours, higher until they pass."""
        cells, clearance = self.cells, CLEARANCE * self.spacing
        i, j = (cells[name][:, None] + DIRECTIONS[:, axis] for axis, name in enumerate("ij"))
        within = (i >= 0) & (i < self.shape[0]) & (j >= 0) & (j < self.shape[1])
        cells["sill"], cells["reach"] = np.where(within, -np.inf, np.inf), 1
        indices, direction = np.nonzero(within & self._near_colliders()[:, None])
        rise = 0.0
        while len(indices):
            start = self.centres[:, indices]
            start[2] += clearance + rise
            end = start.copy()
            end[:2] += DIRECTIONS[direction].T * self.spacing
            clear = self.clear_fraction(start, end)
            blocked = clear < 1
            if rise:
                passed = ~blocked
                cells["sill"][indices[passed], direction[passed]] = start[2, passed] - clearance
            else:
                axial = direction < 4
                cells["reach"][indices[axial], direction[axial]] = clear[axial]
            cells["sill"][indices[blocked], direction[blocked]] = np.inf
            rise += max(0.5 * self.spacing, 0.1 * rise)
            blocked &= cells["base"][indices] + clearance + rise < cells["ceiling"][indices]
            indices, direction = indices[blocked], direction[blocked]

    def _near_colliders(self) -> np.ndarray:
        x, y, z = self.centres
        near, reach = np.zeros(len(x), bool), 1.5 * self.spacing
        for record in self._colliders.world.colliders:
            low, high = record["low"] - reach, record["high"] + reach
            near |= (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z < high[2])
        return near

    def clear_fraction(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Return how much of each segment (3, n) lies before any collider: 1 only if all does."""
        fractions = np.ones(start.shape[1], np.float32)

        def cast(first: int, last: int, block: np.ndarray) -> None:
            rays = block[:, : last - first]
            rays[sphere_rows.START : sphere_rows.START + 3] = start[:, first:last]
            rays[sphere_rows.END : sphere_rows.END + 3] = end[:, first:last]
            rays[sphere_rows.START_TIME] = rays[sphere_rows.END_TIME] = 1
            rays[sphere_rows.RADIUS] = 0
            collide(self._colliders.world, block, last - first, modes.CAST, 1.0, np.inf, _ORIGIN)
            hit = rays[sphere_rows.TOUCHED] > 0
            np.minimum(rays[sphere_rows.HIT_TIME], 0.999, out=fractions[first:last], where=hit)

        if len(self._colliders):
            self._blocks.run(cast, 0, len(fractions))
        return fractions

    def is_air(self, positions: np.ndarray) -> np.ndarray:
        """Return which positions (3, n) are in neither snow nor a solid, by the heightfield."""
        return _in_air(self.heightfield, positions.astype(float, order="C"))

    def drift_mask(self) -> np.ndarray:
        """Return which cells of the gas the snow has filled, as [x, y, z]."""
        mask = np.zeros(self._domain.shape, bool)
        _mark_drifts(self.cells, self.depth, self._domain.cell, self.shape[0] // len(mask), mask)
        return mask

    def state(self) -> Arrays:
        return {name: getattr(self, name).copy() for name in ("cells", "spans", "depth")}

    def restore(self, state: Arrays) -> None:
        self.spans, self.depth = state["spans"].copy(), state["depth"].copy()
        self._set_cells(state["cells"].astype(CELL))


@kernel
def _build_cells(
    hits: np.ndarray, height: float, min_gap: float, cells: np.ndarray, spans: np.ndarray
) -> int:
    """Make a cell of each hit that has air over it, and return how many there are."""
    count = n = 0
    for i in range(spans.shape[0]):
        for j in range(spans.shape[1]):
            spans[i, j, 0], inside, ceiling = count, 0, height
            while True:
                is_hit = n < len(hits) and hits[n].i == i and hits[n].j == j
                if is_hit and hits[n].z <= -min_gap:
                    n += 1
                    continue
                z = hits[n].z if is_hit else 0.0
                if inside <= 0 and ceiling - z > min_gap:
                    cell = cells[count]
                    cell.i, cell.j, cell.base, cell.ceiling = i, j, z, ceiling
                    cell.sheltered, cell.owner = ceiling < height, FLOOR
                    if is_hit:
                        cell.owner = hits[n].owner
                        cell.slope[0], cell.slope[1] = hits[n].slope[0], hits[n].slope[1]
                    count += 1
                if not is_hit:
                    break
                inside, ceiling, n = inside + hits[n].entering, min(z, height), n + 1
            spans[i, j, 1] = count
    return count


@kernel
def _in_air(field: Heightfield, positions: np.ndarray) -> np.ndarray:
    cells, depth, spacing = field.cells, field.depth, field.spacing
    in_air = np.zeros(positions.shape[1], np.bool_)
    for p in range(len(in_air)):
        z = positions[2, p]
        n = cell_below(field, int(positions[0, p] / spacing), int(positions[1, p] / spacing), z)
        in_air[p] = n >= 0 and cells[n].base + depth[n] <= z <= cells[n].ceiling
    return in_air


@kernel
def _mark_drifts(
    cells: np.ndarray, depth: np.ndarray, side: float, detail: int, mask: np.ndarray
) -> None:
    """Set `mask` by the column in the middle of each gas cell. The top layer stays air."""
    for n in range(len(cells)):
        cell = cells[n]
        if depth[n] > 0.5 * side and cell.i % detail == cell.j % detail == detail // 2:
            last = min(int((cell.base + depth[n]) / side), mask.shape[2] - 1)
            for k in range(max(int(cell.base / side + 0.5), 0), last):
                mask[cell.i // detail, cell.j // detail, k] = True
