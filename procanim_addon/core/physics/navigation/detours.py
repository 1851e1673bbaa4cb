"""Bends a line on the floor round the colliders that stand on it, and back onto itself."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_kernel
from ..ground.probe import Ground, under
from . import building, clearance, marching, regions, scenery, storeys
from .grid import Grid, nearest_nodes
from .scenery import Part, Walker

#: In walkers' heights: the least and the most by which a detour begins before what is in the way.
_LEADS = (1.2, 4.0)
#: In heights: how far to each side a way is looked for, in turn.
_SEARCHES = (4, 16, math.inf)
#: A metre costs this much more for each height that it lies off the line, up to so many.
_STRAY_COST, _MOST_STRAY = 0.55, 1.5
#: In radii: how wide a berth corners get when they are rounded, where there is room.
_BERTH, _ROUNDINGS = 2.4, 120


@bare_kernel
def _drape(floor: Ground, points: np.ndarray, z: float, step: float) -> None:
    for k in range(len(points)):
        found = under(floor, points[k, 0], points[k, 1], z + step)[0]
        z = found if found <= z + step else z
        points[k, 2] = z


@bare_kernel
def _descend(grid: Grid, floor: Ground, field: np.ndarray, stride: float, way: np.ndarray) -> int:
    """Follow a field from the first point of `way`. Return the count of points, or 0 if lost."""
    for k in range(1, len(way)):
        x, y, z = way[k - 1, 0], way[k - 1, 1], way[k - 1, 2]
        length, dx, dy = marching.route_at(grid, field, x, y, z)
        if length == np.inf:
            return 0
        if length < 2 * grid.lattice.cell:
            return k
        way[k, 0], way[k, 1] = x + dx * stride, y + dy * stride
        found = under(floor, way[k, 0], way[k, 1], z + grid.walker.max_step)[0]
        way[k, 2] = found if abs(found - z) <= grid.walker.max_step else z
    return 0


def draped(floor: Ground, points: np.ndarray, z: float, walker: Walker) -> np.ndarray:
    """Return close points (p, 2) as (p, 3), on the storey that they reach from the height z."""
    lifted = np.c_[points[:, :2], np.zeros(len(points))]
    _drape(floor, lifted, float(z), walker.max_step)
    return lifted


class Obstacles:
    """The colliders within a box (2, 2), on a ground."""

    def __init__(
        self, ground: Part, colliders: list[Part], floor: Ground, walker: Walker, box: np.ndarray
    ) -> None:
        self._floor, self._walker = floor, walker
        lattice = building.lattice_over(box, walker)
        self.grid = grid = building.build(
            lattice, scenery.joined([ground, *colliders]), floor, walker
        )
        self.islands, self._cost = storeys.islands(grid.links, grid.free), marching.costs(grid)
        self._is_touched = np.zeros(len(grid.z) + 1, bool)
        self._is_touched[building.covered(grid, scenery.joined(colliders))] = True

    def islands_at(self, points: np.ndarray) -> np.ndarray:
        """Return the island that each point (p, 3) stands on, or -1."""
        nodes, grid = nearest_nodes(self.grid, points), self.grid
        off = np.abs(np.append(grid.z, np.inf)[nodes] - points[:, 2])
        is_on = off <= self._walker.max_step + grid.lattice.cell
        return np.where(is_on, np.append(self.islands, -1)[nodes], -1)

    def round_about(self, line: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return evenly spaced points (p, 3) with detours, and places that there is no way round.

        The ends stay. What only the ground puts in the way is left as it was drawn.
        """
        walker, spacing = self._walker, math.dist(line[0, :2], line[1, :2])
        blocks, shut = self._blocks(line, spacing)
        pieces, done = [], 0
        for index, (first, last) in enumerate(blocks):
            limit = (last + blocks[index + 1][0]) // 2 if index + 1 < len(blocks) else len(line) - 1
            lead, found = _LEADS[0] * walker.height, None
            for _ in range(2):  # The farther aside it must go, the sooner it turns.
                count = round(lead / spacing)
                start, stop = max(first - count, done), min(last + count, limit)
                if (way := self._way(line[start : stop + 1])) is None:
                    break
                found, aside = (start, stop, way), _from_line(way, line[start : stop + 1]).max()
                if aside < 0.7 * lead:
                    break
                lead = min(1.5 * aside, _LEADS[1] * walker.height)
            if found is None:
                shut.append(line[first])
                continue
            start, stop, way = found
            count = round(walker.height / spacing)
            before, after = max(start - count, done), min(stop + count, limit)
            whole = np.vstack([line[before:start], way, line[stop + 1 : after + 1]])
            pieces += [line[done:before], self._rounded(whole)[:-1]]
            done = after
        return np.vstack([*pieces, line[done:]]), shut

    def _blocks(
        self, line: np.ndarray, spacing: float
    ) -> tuple[list[tuple[int, int]], list[np.ndarray]]:
        """Return the points before and after each stretch that is in a collider's way."""
        room, islands = clearance.from_walls(self.grid, line)[0], self.islands_at(line)
        radius, end = self._walker.radius, len(line) - 1
        # An end may lie close to a collider, such as a table to reach for.
        needed = np.full(len(line), radius)
        for at, away in ((0, np.arange(len(line))), (end, np.arange(len(line))[::-1])):
            needed = np.minimum(needed, 0.8 * room[at] + 0.2 * spacing * away)
        touches = np.flatnonzero(self._is_touched[nearest_nodes(self.grid, line)] & (room < needed))
        blocks: list[tuple[int, int]] = []
        shut, done = [], 0
        while len(touches := touches[touches > done]):
            behind = np.flatnonzero(islands[: touches[0]] >= 0)
            first = max(behind[-1] if len(behind) else 0, done)
            ahead = touches[0] + 1 + np.flatnonzero(islands[touches[0] + 1 :] >= 0)
            same = ahead[islands[ahead] == islands[first]] if islands[first] >= 0 else ahead
            if not len(same) and (len(ahead) or room[end] <= 0):
                shut.append(line[touches[0]])
                done = ahead[0] if len(ahead) else end
            elif room[first] <= 0:  # It starts inside.
                done = same[0] if len(same) else end
            else:
                done = same[0] if len(same) else end
                if blocks and (first - blocks[-1][1]) * spacing < self._walker.height:
                    first = blocks.pop()[0]
                blocks.append((int(first), int(done)))
        return blocks, shut

    def _way(self, stretch: np.ndarray) -> np.ndarray | None:
        """Return a way between a stretch's ends that keeps near to it, if there is one."""
        grid, height = self.grid, self._walker.height
        end = scenery.sheet(stretch[-1:], np.zeros((1, 3), np.int32))
        goal, (x, y, cell, nx, ny) = regions.locate(grid, self.islands, end), grid.lattice
        for reach in np.multiply(_SEARCHES, height):
            ends = np.array([stretch.min(axis=0) - reach, stretch.max(axis=0) + reach])[:, :2]
            (i, j), (i_end, j_end) = np.clip((ends - (x, y)) / cell, 0, (nx, ny)).astype(int)
            nodes = np.arange(grid.first[j * nx], grid.first[j_end * nx])
            nodes = nodes[(grid.column[nodes] % nx >= i) & (grid.column[nodes] % nx < i_end)]
            cost = np.full_like(self._cost, np.inf)
            stray = np.minimum(_from_line(grid.points(nodes), stretch) / height, _MOST_STRAY)
            # Squared, so that the pull of the line does not bring it close to corners.
            cost[nodes] = self._cost[nodes] ** 2 * (1 + _STRAY_COST * stray)
            field = marching.march(grid, cost, goal)
            length = marching.routes_from(grid, field, stretch[:1])[0][0]
            if length < np.inf:
                way = np.tile(stretch[0], (int(4 * length / cell) + 20, 1))
                count = _descend(grid, self._floor, field, cell / 2, way)
                return np.vstack([way[:count], stretch[-1:]]) if count else None
        return None

    def _rounded(self, way: np.ndarray) -> np.ndarray:
        """Return a way with its corners rounded, but no nearer to walls than it need be."""
        walker, along = self._walker, np.linalg.norm(np.diff(way[:, :2], axis=0), axis=1).cumsum()
        even = np.linspace(0, along[-1], int(along[-1] / (0.4 * walker.radius)) + 3)
        way = np.column_stack([np.interp(even, np.append(0, along), column) for column in way.T])
        berth = np.minimum(clearance.from_walls(self.grid, way)[0], _BERTH * walker.radius)
        # Its ends keep their direction.
        freedom = np.clip(np.minimum(even, even[::-1]) / (0.7 * walker.height), 0, 1)[1:-1, None]
        for _ in range(_ROUNDINGS):
            room, away = clearance.from_walls(self.grid, way)
            way[1:-1, :2] += (away * np.maximum(berth - room, 0)[:, None])[1:-1] / 2
            way[1:-1] += freedom**2 * (way[:-2] + way[2:] - 2 * way[1:-1]) * 0.4
        return way


def _from_line(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Return about how far points are from a line, as seen from above."""
    least = np.full(len(points), np.inf)
    for x, y, _ in line[np.linspace(0, len(line) - 1, min(len(line), 64)).astype(int)]:
        np.minimum(least, (points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2, out=least)
    return np.sqrt(least)
