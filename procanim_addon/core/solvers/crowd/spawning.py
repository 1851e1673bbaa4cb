"""Finds where agents start: evenly but not in rows, clear of each other and of walls.

Random points are kept unless they are too near to one that was kept before, and the distance
shrinks until there are enough. Where that cannot fill an area, a shaken honeycomb does.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import InputError
from ...compute.jit import kernel
from ...physics.ground import layout, probe
from ...physics.navigation import clearance, marching
from ...physics.navigation.grid import nearest_nodes
from ...physics.navigation.regions import Region
from .areas import Area, scattered
from .terrain import Terrain

#: The distance between agents with all the room they want, in their own lengths.
_AT_EASE = 1.7
#: The share of the square of the distance that each agent has at first. Random packing jams at 0.7.
_EVENNESS = 0.45
#: Honeycombs are tried at these distances, in the agents' lengths.
_HONEYCOMBS = (1.3, 1.2, 1.1, 1.05, 1.0)
#: Many points are tried in batches of at least this size, since the first may well be enough.
_LEAST_BATCH = 16384
#: Ids run along bands of this many lengths.
_BAND = 8


@kernel
def _keep_apart(
    points: np.ndarray, distance: float, height: float, places: np.ndarray, count: int, wanted: int
) -> int:
    """Add points to the first `count` places, each unless it is too near. Return the new count."""
    mask = (1 << max(int(math.log2(wanted + 1)) + 2, 4)) - 1
    heads, chain = np.full(mask + 1, -1, np.int32), np.empty(wanted, np.int32)
    before = count
    for k in range(-before, len(points)):
        if k >= 0 and count == wanted:
            break
        point, own = (places[k + before], k + before) if k < 0 else (points[k], count)
        i, j, is_clear = math.floor(point[0] / distance), math.floor(point[1] / distance), True
        near = 0 if k >= 0 else 9
        while near < 9 and is_clear:  # Its own cell comes first, as the likeliest to be taken.
            other = heads[(i + (near + 1) % 3 - 1 + (j + (near // 3 + 1) % 3 - 1) * 92821) & mask]
            while other >= 0 and is_clear:
                gap = (places[other, 0] - point[0]) ** 2 + (places[other, 1] - point[1]) ** 2
                is_clear = gap >= distance * distance or abs(places[other, 2] - point[2]) > height
                other = chain[other]
            near += 1
        if is_clear:
            slot = (i + j * 92821) & mask
            chain[own], heads[slot] = heads[slot], own
            if k >= 0:
                places[own, 0], places[own, 1], places[own, 2] = point[0], point[1], point[2]
                count += 1
    return count


class Places:
    """Collects places to stand. `length` is the least distance between two."""

    def __init__(self, terrain: Terrain, count: int, length: float, seed: int) -> None:
        self._terrain, self._length = terrain, length
        self._random = np.random.default_rng([seed, 32])
        self._places, self._areas, self._count = np.zeros((count, 3)), np.zeros(count, int), 0
        #: The last region that was stood on, and its height in each column of the grid.
        self._floor: tuple[Region, np.ndarray] | None = None

    def fill(
        self, areas: list[Area], regions: list[Region], turnover: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each agent's place (n, 3) and its area's index.

        `turnover` is the share of the agents who are in the areas at one time. Below 1, several
        may get one place.
        """
        count, cell = len(self._places), self._terrain.grid.lattice.cell
        sizes = np.array([max(len(region.inside), 0.1) * cell**2 for region in regions])
        grows = np.array([area.grows for area in areas])
        shares = _shares(
            count, np.where(grows, sizes[~grows].mean() if (~grows).any() else 1, sizes)
        )
        meshes = [int(index) for index in np.flatnonzero(~grows)]
        for index in meshes:
            wanted = self._count + shares[index]
            self._scatter(index, areas[index], regions[index], sizes[index], wanted, self._length)
        wanted = int(shares[meshes].sum())
        if self._count < wanted and (turnover == 1 or not self._count):
            self._pack(meshes, areas, regions, wanted)
            if self._count < (wanted if turnover == 1 else 1):
                raise _too_small([areas[index] for index in meshes], self._count, wanted)
        for index in np.flatnonzero(grows):
            share = min(shares[index], max(math.ceil(shares[index] * turnover), 6))
            self._gather(index, areas[index], regions[index], sizes[index], share)
        if turnover < 1:
            chosen = self._in_turn(shares)
        else:  # Neighbours get close ids, and so read the same parts of the grid in turn.
            x, y, _ = self._places.T
            chosen = np.lexsort((x, y // (_BAND * self._length)))
        return self._places.take(chosen, axis=0), self._areas[chosen]

    def _in_turn(self, shares: np.ndarray) -> np.ndarray:
        """Return the places in a random order, over and over where an area has too few."""
        chosen = np.arange(self._count)
        if self._count < len(self._places):
            own = [chosen[self._areas[: self._count] == index] for index in range(len(shares))]
            pairs = zip(own, shares, strict=True)
            chosen = np.concatenate([np.resize(a if len(a) else chosen, n) for a, n in pairs])
        return self._random.permutation(chosen)

    def _add(self, index: int, points: np.ndarray, distance: float, wanted: int) -> None:
        before, height = self._count, self._terrain.walker.height
        points = np.ascontiguousarray(points)
        self._count = _keep_apart(points, distance, height, self._places, before, int(wanted))
        self._areas[before : self._count] = index

    def _standing(self, points: np.ndarray, region: Region) -> np.ndarray:
        """Return those of some points that have room in a region, at the height of its floor."""
        grid = self._terrain.grid
        x, y, cell, nx, ny = grid.lattice
        if not self._floor or self._floor[0] is not region:
            # The ends are for points off the grid.
            self._floor = region, np.full(nx * ny + 2, np.nan, np.float32)
            self._floor[1][grid.column.take(region.nodes) + 1] = grid.z.take(region.nodes)
        columns = np.rint((points[:, 1] - y) / cell) * nx + np.rint((points[:, 0] - x) / cell)
        points = np.array(points, float)
        points[:, 2] = z = self._floor[1].take(columns.astype(np.int64) + 1, mode="clip")
        points = points.compress(~np.isnan(z), axis=0)
        return self._clear_of_walls(points)

    def _clear_of_walls(self, points: np.ndarray) -> np.ndarray:
        is_clear = clearance.from_walls(self._terrain.grid, points)[0] >= self._length / 2
        return points.compress(is_clear & ~self._terrain.is_taken(points), axis=0)

    def _scatter(
        self, index: int, area: Area, region: Region, size: float, wanted: int, least: float
    ) -> None:
        share, part = wanted - self._count, area.part
        distance, last_tries = math.sqrt(_EVENNESS * size / max(share, 1)), 3
        while self._count < wanted and last_tries:
            distance = max(distance, least)
            last_tries -= distance == least
            tries = int(3 * min(share, size / least**2)) + 100
            batch = max(tries // 5 + 1, _LEAST_BATCH)
            for left in range(tries, 0, -batch):
                if self._count < wanted:
                    points = scattered(part, min(batch, left), self._random)
                    self._add(index, self._standing(points, region), distance, wanted)
            distance *= 0.85

    def _pack(
        self, meshes: list[int], areas: list[Area], regions: list[Region], wanted: int
    ) -> None:
        """Start again with honeycombs, and keep the loosest that has room for all, or the best."""
        best = self._count, self._places[: self._count].copy(), self._areas[: self._count].copy()
        for factor in _HONEYCOMBS:
            combs = [self._standing(self._honeycomb(areas[i], factor), regions[i]) for i in meshes]
            if sum(map(len, combs)) < wanted and factor > 1:
                continue
            self._count, spare = 0, max(sum(map(len, combs)) / wanted, 1)
            for share in (1 / spare, 1):  # The gaps that are left are shared among the areas.
                for index, points in zip(meshes, combs, strict=True):
                    limit = min(self._count + int(share * len(points)), wanted)
                    self._add(index, self._random.permutation(points), self._length, limit)
            if self._count == wanted:
                return
        if best[0] > self._count:
            self._count = best[0]
            self._places[: best[0]], self._areas[: best[0]] = best[1:]

    def _honeycomb(self, area: Area, factor: float) -> np.ndarray:
        part, distance = area.part, self._length * factor * (1 + 1e-6)
        low, high = part.points.min(axis=0) + 1e-3, part.points.max(axis=0)
        x, y = np.meshgrid(
            np.arange(low[0], high[0], distance), np.arange(low[1], high[1], distance * 0.75**0.5)
        )
        x[1::2] += distance / 2
        points = np.c_[x.ravel(), y.ravel(), np.zeros(x.size)]
        if factor > 1:
            points[:, :2] += _in_disc(len(points), (factor - 1) * self._length / 2, self._random)
        surface = probe.of(layout.arrays(part.points, part.triangles))
        assert surface
        return points[np.isfinite(probe.probe(surface, points, np.inf)[0])]

    def _gather(self, index: int, area: Area, region: Region, size: float, share: int) -> None:
        """Fill an area loosely, and then the floor round it, nearest first by the way there."""
        terrain, wanted, distance = self._terrain, self._count + share, _AT_EASE * self._length
        grid, before, part = terrain.grid, self._count, area.part
        if area.is_point:
            self._add(index, self._standing(part.points, region), self._length, wanted)
        else:
            self._scatter(index, area, region, size, wanted, distance)
        if self._count == wanted:
            return
        field = marching.march(grid, np.where(grid.free, 1, np.inf).astype(np.float32), region)
        own = np.linalg.norm(part.points[:, :2] - area.centre[:2], axis=1).max()
        reach, across = 0.8 * distance * math.sqrt(share) + distance, 0.0
        farthest = field[:, 0].max(initial=0, where=np.isfinite(field[:, 0]))
        while self._count < wanted:
            if across > farthest:  # It is shut in, so they stand closer.
                if distance == self._length:
                    raise _shut_in(area, self._count - before, share)
                self._count, distance = before, max(0.8 * distance, self._length)
            across, reach = reach, min(1.5 * reach, farthest + distance)
            tries = min(int(25 * ((own + across) / distance) ** 2), 40 * share + 10_000)
            offsets = _in_disc(tries, own + across + terrain.walker.height, self._random)
            points = np.c_[area.centre[:2] + offsets, np.full(tries, grid.z[region.nodes[0]])]
            nodes = nearest_nodes(grid, points)
            points[:, 2] = grid.z[nodes]
            points = points[(nodes >= 0) & (field[nodes, 0] <= across)]
            points = self._clear_of_walls(points)
            order = np.argsort(marching.routes_from(grid, field, points)[0], kind="stable")
            self._add(index, points[order], distance, wanted)


def _in_disc(count: int, radius: float, random: np.random.Generator) -> np.ndarray:
    reach, angle = radius * np.sqrt(random.random(count)), math.tau * random.random(count)
    return np.c_[reach * np.cos(angle), reach * np.sin(angle)]


def _shares(count: int, weights: np.ndarray) -> np.ndarray:
    """Divide a count in proportion to weights."""
    return np.diff(np.rint(np.cumsum(np.append(0, weights)) / weights.sum() * count)).astype(int)


def _too_small(areas: list[Area], fit: int, wanted: int) -> InputError:
    name = areas[0].name + (" and the others have" if len(areas) > 1 else " has")
    if not fit:
        return InputError(
            f"{name} no room for an agent, as seen from above. "
            "Make it larger, or move it away from colliders and drops."
        )
    return InputError(
        f"{name} room for {fit:,} agents, not {wanted:,}. "
        "Make it larger, lower the count, or set enter_time so that they enter one by one."
    )


def _shut_in(area: Area, fit: int, wanted: int) -> InputError:
    return InputError(
        f"there is room for {fit:,} agents round {area.name}, not {wanted:,}. Move it into the "
        "open, lower the count, or set enter_time so that they enter one by one."
    )
