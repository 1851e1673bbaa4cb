"""The cells on which snow can lie, and the ways between them."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...compute.blocks import Blocks
from ...compute.jit import bare_helper, kernel
from ...compute.vectors import Record
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.records import DIES
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.domain import Domain
from . import layout as at
from .columns import CELL
from .crossings import crossings

#: In cells. Surfaces that are closer than this touch.
_LEAST_ROOM = 0.05
_NOWHERE = np.zeros(3)


class Ground:
    """`cells` are `layout.CELL`s with `depth` of snow; those of column i, j are `spans[i, j]`."""

    def __init__(self, domain: Domain, detail: int, colliders: Colliders) -> None:
        self._domain, self._colliders, self._blocks = domain, colliders, Blocks(sphere_rows.ROWS)
        self.shape = domain.shape[0] * detail, domain.shape[1] * detail
        self.spacing = domain.cell / detail
        self.area = self.spacing**2
        self.survey()

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """What kernels take first."""
        return self.cells, self.spans, self.depth, self.spacing

    def _take(self, cells: np.ndarray) -> None:
        self.cells = cells
        #: The places (3, n) of the cells, under their snow.
        self.middles = np.array([cells["i"], cells["j"], cells["base"]], float)
        self.middles[:2] = (self.middles[:2] + 0.5) * self.spacing
        self.ceilings, self.holds = cells["ceiling"].copy(), cells["drain"] == 0
        self._rows: np.ndarray | None = None

    def rows(self) -> np.ndarray:
        """The cells that hold snow, as `columns.CELL`s."""
        if self._rows is None:
            matrix, places = self._domain.to_world, self.middles[:, self.holds]
            self._rows = np.zeros(places.shape[1], CELL)
            for name, row in zip("xyz", matrix, strict=False):
                self._rows[name] = np.sum(row[:3, None] * places, axis=0) + row[3]
        rows = self._rows.view(np.float32).copy().view(CELL)
        rows["depth"] = self.depth[self.holds]
        return rows

    def survey(self) -> None:
        """Lay bare cells on the colliders as they are at the end of their step."""
        found = crossings(self._colliders.world, self.shape, self.spacing)
        self.spans = np.zeros((*self.shape, 2), np.int32)
        cells = np.zeros(len(found) + self.spans.size // 2, at.CELL)
        height, room = float(self._domain.size[2]), _LEAST_ROOM * self.spacing
        cells = cells[: _stack(found, height, room, cells, self.spans)]
        kills = self._colliders.world.colliders["response"] == DIES
        cells["drain"] = np.append(kills, self._domain.open[2, 0])[cells["owner"]]
        self._take(cells)
        self.depth = np.zeros(len(cells))
        self._find_sills()

    def _find_sills(self) -> None:
        cells, clearance = self.cells, at.CLEARANCE * self.spacing
        i, j = (cells[name][:, None] + at.WAYS[:, axis] for axis, name in enumerate("ij"))
        within = (i >= 0) & (i < self.shape[0]) & (j >= 0) & (j < self.shape[1])
        cells["sill"], cells["reach"] = np.where(within, -np.inf, np.inf), 1
        who, way = np.nonzero(within & self._near_colliders()[:, None])
        rise = 0.0
        while len(who):
            start = self.middles[:, who]
            start[2] += clearance + rise
            end = start.copy()
            end[:2] += at.WAYS[way].T * self.spacing
            share = self.sight(start, end)
            blocked = share < 1
            if rise:
                cells["sill"][who[~blocked], way[~blocked]] = start[2, ~blocked] - clearance
            else:
                cells["reach"][who[way < 4], way[way < 4]] = share[way < 4]
            cells["sill"][who[blocked], way[blocked]] = np.inf
            rise += max(0.5 * self.spacing, 0.1 * rise)
            blocked &= cells["base"][who] + clearance + rise < cells["ceiling"][who]
            who, way = who[blocked], way[blocked]

    def _near_colliders(self) -> np.ndarray:
        x, y, z = self.middles
        near, reach = np.zeros(len(x), bool), 1.5 * self.spacing
        for record in self._colliders.world.colliders:
            low, high = record["low"] - reach, record["high"] + reach
            near |= (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z < high[2])
        return near

    def sight(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The share of each line (3, n) that is clear of the colliders: 1 only if all of it is."""
        shares = np.ones(start.shape[1], np.float32)

        def look(first: int, last: int, block: np.ndarray) -> None:
            balls = block[:, : last - first]
            balls[sphere_rows.START : sphere_rows.START + 3] = start[:, first:last]
            balls[sphere_rows.END : sphere_rows.END + 3] = end[:, first:last]
            balls[sphere_rows.START_TIME : sphere_rows.END_TIME + 1], balls[sphere_rows.RADIUS] = (
                1,
                0,
            )
            collide(self._colliders.world, block, last - first, modes.CAST, 1.0, np.inf, _NOWHERE)
            hit = balls[sphere_rows.TOUCHED] > 0
            np.minimum(balls[sphere_rows.HIT_TIME], 0.999, out=shares[first:last], where=hit)

        if len(self._colliders):
            self._blocks.run(look, 0, len(shares))
        return shares

    def is_air(self, places: np.ndarray) -> np.ndarray:
        """Which places (3, n) are in neither snow nor a solid, as far as the columns tell."""
        return _in_air(*self.arrays, places.astype(float, order="C"))

    def drifts(self) -> np.ndarray:
        """The cells of the wind that snow has filled, as [x, y, z]."""
        mask = np.zeros(self._domain.shape, bool)
        _fill(self.cells, self.depth, self._domain.cell, self.shape[0] // len(mask), mask)
        return mask

    def state(self) -> Arrays:
        return {name: getattr(self, name).copy() for name in ("cells", "spans", "depth")}

    def restore(self, state: Arrays) -> None:
        self.spans, self.depth = state["spans"].copy(), state["depth"].copy()
        self._take(state["cells"].astype(at.CELL))


@kernel
def _stack(
    found: np.ndarray, height: float, room: float, cells: np.ndarray, spans: np.ndarray
) -> int:
    """Make a cell of each crossing that has air over it, and return how many there are."""
    count = n = 0
    for i in range(spans.shape[0]):
        for j in range(spans.shape[1]):
            spans[i, j, 0], inside, ceiling = count, 0, height
            while True:
                crossing = n < len(found) and found[n].i == i and found[n].j == j
                if crossing and found[n].z <= -room:
                    n += 1
                    continue
                z = found[n].z if crossing else 0.0
                if inside <= 0 and ceiling - z > room:
                    cell = cells[count]
                    cell.i, cell.j, cell.base, cell.ceiling = i, j, z, ceiling
                    cell.sheltered, cell.owner = ceiling < height, at.FLOOR
                    if crossing:
                        cell.owner = found[n].owner
                        cell.slope[0], cell.slope[1] = found[n].slope[0], found[n].slope[1]
                    count += 1
                if not crossing:
                    break
                inside, ceiling, n = inside + found[n].entering, min(z, height), n + 1
            spans[i, j, 1] = count
    return count


@kernel
def _in_air(
    cells: np.ndarray, spans: np.ndarray, depth: np.ndarray, spacing: float, places: np.ndarray
) -> np.ndarray:
    found = np.zeros(places.shape[1], np.bool_)
    for p in range(len(found)):
        z = places[2, p]
        n = under(cells, spans, int(places[0, p] / spacing), int(places[1, p] / spacing), z)
        found[p] = n >= 0 and cells[n].base + depth[n] <= z <= cells[n].ceiling
    return found


@kernel
def _fill(cells: np.ndarray, depth: np.ndarray, side: float, detail: int, mask: np.ndarray) -> None:
    """By the column in the middle of each cell. The top layer stays air, for the wind to pass."""
    for n in range(len(cells)):
        cell = cells[n]
        if depth[n] > 0.5 * side and cell.i % detail == cell.j % detail == detail // 2:
            last = min(int((cell.base + depth[n]) / side), mask.shape[2] - 1)
            for k in range(max(int(cell.base / side + 0.5), 0), last):
                mask[cell.i // detail, cell.j // detail, k] = True


@bare_helper
def span(spans: np.ndarray, i: int, j: int) -> range:
    """The cells of a column, which may lie outside the domain."""
    if 0 <= i < spans.shape[0] and 0 <= j < spans.shape[1]:
        return range(np.int64(spans[i, j, 0]), np.int64(spans[i, j, 1]))
    return range(0)


@bare_helper
def under(cells: np.ndarray, spans: np.ndarray, i: int, j: int, z: float) -> int:
    """The first cell of a column that something at a height would fall on, or -1."""
    for n in span(spans, i, j):
        if cells[n].base <= z:
            return n
    return -1


@bare_helper
def base_at(cell: Record, spacing: float, x: float, y: float) -> float:
    """The height of a cell's plane. Near a wall, its steepest part stands for nothing wider."""
    rise = cell.slope[0] * (x / spacing - cell.i - 0.5) + cell.slope[1] * (
        y / spacing - cell.j - 0.5
    )
    return cell.base + min(max(rise, -2.0), 2.0) * spacing
