"""Hands out places to stand on a goal, the farthest first, so that latecomers find room."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.randomness import uniforms
from ...physics.avoidance.neighbourhood import Neighbourhood

#: What a cell of the lattice holds.
_NO_PLACE, _FREE, _TAKEN = 0, 1, 2
#: A goal gets this many places for each agent, if it is large enough.
_SPARE = 1.2
#: The random streams of `agents` that shift the places.
_STREAM = 4
#: The least pitch, in the least distances between places. A tighter lattice would not melt.
_LOOSE = 1.15
#: The rounds of melting, and the random moves that each place tries in one.
_ROUNDS, _MOVES = 4, 6
#: In pitches: the longest move, and how far a place may stray.
_MOVE, _STRAY = 0.4, 0.95
#: The rows in a stripe. Every other stripe melts at once, since no place feels across one.
_STRIPE = 4
#: To pass through a place that is taken costs as much as this many places of depth gain.
_THREADING = 3.0
#: A ray leaps over a tile whose cells are all free. It is 2 ** this many cells wide.
_TILE_BITS = 4
#: A newcomer looks along these angles from the way that it came.
_ANGLES = np.radians([0, *(side * angle for angle in range(12, 100, 12) for side in (-1, 1))])
#: Each angle, and the share of the depth that a place loses for lying that way.
_RAYS = np.array([(angle, (1 - math.cos(angle)) / 2) for angle in _ANGLES])


class Places:
    """A lattice of places over one goal, melted so that no rows show.

    `points` (m, 2) cover the goal, `cell` metres apart. No two places are nearer than the first of
    `pitches`. The pitch is as wide as `count` agents allow, up to the second.
    """

    def __init__(
        self, points: np.ndarray, cell: float, count: int, pitches: tuple[float, float], seed: int
    ) -> None:
        self.area = len(points) * cell * cell
        roomy = math.sqrt(self.area / (_SPARE * count))
        self.pitch = pitch = max(min(roomy, pitches[1]), _LOOSE * pitches[0])
        #: A few agents on a wide goal do not walk to its far end.
        self._depth = 1.3 * math.sqrt(count) + 1
        on_goal = np.ascontiguousarray(points.T)  # NumPy is slow along an axis of two.
        low, high = (on_goal.min(axis=1), on_goal.max(axis=1)) if len(points) else np.zeros((2, 2))
        shape = np.maximum(np.rint((high - low + cell) / pitch), 1).astype(int)
        self._corner = (low + high - shape * pitch) / 2
        indices, corner = np.indices(shape).reshape(2, -1), self._corner[:, None]
        shifts = uniforms(seed, np.arange(shape.prod(), dtype=np.uint32), _STREAM, 2) - 0.5
        slack = 1 - pitches[0] / pitch
        places = corner + (indices + 0.5 + shifts * slack) * pitch
        self.cells = np.zeros(shape, np.uint8)
        if len(points):
            self._keep_on_goal(places, on_goal, cell)
            melted = np.column_stack([*(places - corner) / pitch])
            least = max(pitches[0] / pitch, 0.6)
            numbers = np.random.default_rng(seed).random(4097) * 2 - 1
            pairs, grain = -(-shape[0] // (2 * _STRIPE)), 1 + 64 // shape[1]
            for turn in range(2 * _ROUNDS):
                parallel(_melt, int(pairs), self.cells, melted, least, numbers, turn, grain=grain)
            places = corner + np.ascontiguousarray(melted.T) * pitch
        self.points = np.column_stack([*places])

    def _in_cells(self, points: np.ndarray) -> np.ndarray:
        """Return the coordinates (n, 2) of points in the lattice."""
        return (points - self._corner) / self.pitch

    def _keep_on_goal(self, places: np.ndarray, points: np.ndarray, cell: float) -> None:
        """Free the places that lie on the goal, and move those just off it onto it.

        Both arrays have a row for X and one for Y.
        """
        # The points may be coarser than the lattice, so each is offered to all that it covers.
        span = math.ceil(cell / self.pitch)
        if span > 1:
            offsets = (np.indices((span, span)).reshape(2, 1, -1) + 0.5) / span - 0.5
            points = (points[..., None] + offsets * cell).reshape(2, -1)
        i, j = (
            np.clip((values - corner) / self.pitch, 0, size - 1).astype(int)
            for values, corner, size in zip(points, self._corner, self.cells.shape, strict=True)
        )
        owners, half = i * self.cells.shape[1] + j, cell / span / 2
        moves = places.take(owners, axis=1)
        np.subtract(points, moves, out=moves)
        moves -= np.clip(moves, -half, half)
        squares, shortest = moves[0] ** 2 + moves[1] ** 2, np.full(self.cells.size, np.inf)
        np.minimum.at(shortest, owners, squares)
        best = (squares == shortest.take(owners)) & (squares < (0.35 * self.pitch) ** 2)
        self.cells.reshape(-1)[owners[best]] = _FREE
        moved = np.flatnonzero(best & (squares > 0))
        places[:, owners[moved]] += moves[:, moved]

    @property
    def is_full(self) -> bool:
        return not (self.cells == _FREE).any()

    def claim(self, positions: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
        """Take a place for each of `positions` (n, 2). Return its index, or -1 if none is left.

        With `directions` to come along it is the deepest with a clear way, or else the nearest.
        """
        claimed, starts = np.empty(len(positions), np.int64), self._in_cells(positions)
        angles = np.zeros(len(starts)) if directions is None else np.arctan2(*directions.T[::-1])
        rays, is_free = _RAYS[: 0 if directions is None else None], self.cells == _FREE
        lattice = self.cells, _free_tiles(is_free), int(np.count_nonzero(is_free))
        _claim(*lattice, starts, angles.astype(float), rays, self._depth, claimed)
        return claimed

    def release(self, claimed: np.ndarray) -> None:
        self.cells.flat[claimed[claimed >= 0]] = _FREE


def _free_tiles(is_free: np.ndarray) -> np.ndarray:
    """Return which tiles have only free cells. The last of each row and column never counts."""
    side, (rows, columns) = 1 << _TILE_BITS, (size >> _TILE_BITS for size in is_free.shape)
    strips = is_free[: rows * side].reshape(rows, side, is_free.shape[1]).all(axis=1)
    tiles = np.zeros((rows + 1, columns + 1), bool)
    tiles[:-1, :-1] = strips[:, : columns * side].reshape(rows, columns, side).all(axis=2)
    return tiles


@bare_helper
def _may_stand(
    cells: np.ndarray, places: np.ndarray, i: int, j: int, x: float, y: float, least: float
) -> bool:
    """Return whether a cell's place may move to `x`, `y`: amid the goal, and clear of others."""
    rows, columns = cells.shape
    low_i, low_j = math.floor(x - 0.5), math.floor(y - 0.5)
    if max(abs(x - i - 0.5), abs(y - j - 0.5)) > _STRAY:
        return False
    if not (0 <= low_i < rows - 1 and 0 <= low_j < columns - 1):
        return False
    for corner in range(4):
        if cells[low_i + (corner & 1), low_j + (corner >> 1)] == _NO_PLACE:
            return False
    for a in range(max(low_i - 1, 0), min(low_i + 3, rows)):
        for b in range(max(low_j - 1, 0), min(low_j + 3, columns)):
            square = (places[a * columns + b, 0] - x) ** 2 + (places[a * columns + b, 1] - y) ** 2
            if square < least * least and (a != i or b != j) and cells[a, b] != _NO_PLACE:
                return False
    return True


@bare_kernel
def _melt(
    start: int,
    stop: int,
    cells: np.ndarray,
    places: np.ndarray,
    least: float,
    numbers: np.ndarray,
    turn: int,
) -> None:
    """Move the places, in cells, as a liquid of hard discs. `numbers` are random, from -1 to 1.

    Of each pair of stripes, it is the first's `turn` if that is even.
    """
    for pair in range(start, stop):
        top, drawn = (2 * pair + turn % 2) * _STRIPE, pair * 7_368_787 + turn * 2_750_159
        for _ in range(_MOVES):
            for i in range(top, min(top + _STRIPE, cells.shape[0])):
                for j in range(cells.shape[1]):
                    if cells[i, j] != _NO_PLACE:
                        own, drawn = i * cells.shape[1] + j, (drawn * 25173 + 13849) & 0xFFFFFF
                        x = places[own, 0] + _MOVE * numbers[drawn >> 12]
                        y = places[own, 1] + _MOVE * numbers[(drawn >> 12) + 1]
                        if _may_stand(cells, places, i, j, x, y, least):
                            places[own, 0], places[own, 1] = x, y


@bare_helper
def _steps_within(x: float, dx: float, size: int) -> tuple[float, float]:
    """Return the half steps between which a ray is from 0 to `size` along an axis, and one more."""
    dx = math.copysign(max(abs(dx), 1e-9), dx)
    one, other = -2 * x / dx, 2 * (size - x) / dx
    return min(one, other) - 1, max(one, other) + 1


@bare_helper
def _steps_in_tile(x: float, pace: float, cell: int) -> float:
    """Return a step up to which a ray is surely in a cell's tile. `pace` is its steps a cell."""
    return ((((cell >> _TILE_BITS) + (pace > 0)) << _TILE_BITS) - x) * pace - 0.01


@bare_helper
def _farthest_free(
    cells: np.ndarray,
    free_tiles: np.ndarray,
    x: float,
    y: float,
    angle: float,
    depth: float,
    needed: float,
) -> tuple[int, float]:
    """Return the best free cell on a ray, and its depth in the goal less the cost of the way.

    It gives up as soon as that could not come to what is `needed`.
    """
    found, best, dx, dy = -1, -np.inf, math.cos(angle), math.sin(angle)
    inside, cost = 0.0, 0.0
    along_x, along_y = _steps_within(x, dx, cells.shape[0]), _steps_within(y, dy, cells.shape[1])
    first = max(along_x[0], along_y[0], 0.0)
    last = min(along_x[1], along_y[1], 2 * (depth + max(cells.shape)) - 1)
    if first > min(last, 2 * depth + 1):
        return found, best
    step = int(first)
    pace_x, pace_y = (
        math.copysign(2 / max(abs(dx), 1e-9), dx),
        math.copysign(2 / max(abs(dy), 1e-9), dy),
    )
    while step <= int(last):
        if min(inside + (last + 1 - step) / 2, depth + 0.5) - cost < needed:
            break
        i, j = math.floor(x + dx * step / 2), math.floor(y + dy * step / 2)
        within = 0 <= i < cells.shape[0] and 0 <= j < cells.shape[1]
        if within and free_tiles[i >> _TILE_BITS, j >> _TILE_BITS]:
            end = min(_steps_in_tile(x, pace_x, i), _steps_in_tile(y, pace_y, j), last)
            leap = max(int(min(end - step, 2 * (depth - inside))), 0)
            step, inside = step + leap, inside + 0.5 * leap
            i, j = math.floor(x + dx * step / 2), math.floor(y + dy * step / 2)
        state = cells[i, j] if within else _NO_PLACE
        if state != _NO_PLACE:
            inside, cost = inside + 0.5, cost + 0.5 * _THREADING * (state == _TAKEN)
        elif inside or step > 2 * depth:
            break
        if state == _FREE and inside - cost > best:
            found, best = i * cells.shape[1] + j, inside - cost
        if inside > depth or cost > inside + 2 * _THREADING:
            break
        step += 1
    return found, best


@bare_helper
def _nearest_free(cells: np.ndarray, x: float, y: float) -> int:
    rows, columns = cells.shape
    i0, j0 = min(max(math.floor(x), 0), rows - 1), min(max(math.floor(y), 0), columns - 1)
    found, best = -1, np.inf
    for ring in range(max(rows, columns)):
        if ring - 0.5 > math.sqrt(best):
            break
        for i in range(max(i0 - ring, 0), min(i0 + ring + 1, rows)):
            stride = 1 if abs(i - i0) == ring else 2 * ring
            for j in range(j0 - ring, j0 + ring + 1, stride):
                square = (i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2
                if 0 <= j < columns and cells[i, j] == _FREE and square < best:
                    found, best = i * columns + j, square
    return found


@bare_kernel
def _claim(
    cells: np.ndarray,
    free_tiles: np.ndarray,
    free: int,
    starts: np.ndarray,
    angles: np.ndarray,
    rays: np.ndarray,
    depth: float,
    claimed: np.ndarray,
) -> None:
    claimed[:] = -1
    for item in range(min(len(starts), free)):
        x, y, found, best = starts[item, 0], starts[item, 1], -1, -np.inf
        for row in range(len(rays)):
            ray, aside = rays[row, 0], rays[row, 1]
            needed = best / (1 - aside) if best > 0 else -np.inf
            if depth + 0.5 < needed:  # So it is for all the wider rays.
                break
            angle = angles[item] + ray
            cell, reached = _farthest_free(cells, free_tiles, x, y, angle, depth, needed)
            score = reached - abs(reached) * aside
            if cell >= 0 and score > best:
                found, best = cell, score
        claimed[item] = found = found if found >= 0 else _nearest_free(cells, x, y)
        i, j = found // cells.shape[1], found % cells.shape[1]
        cells[i, j], free_tiles[i >> _TILE_BITS, j >> _TILE_BITS] = _TAKEN, False


class Holders(NamedTuple):
    """Arrays with a row for each of a crowd's agents."""

    may_swap: np.ndarray  #: bool: it has claimed a place on the goal in question.
    position: np.ndarray
    place: np.ndarray
    claim: np.ndarray
    stands: np.ndarray
    held_up: np.ndarray


def exchange(holders: Holders, near: Neighbourhood, first: int, pitch: float) -> np.ndarray:
    """Swap the places of neighbours whose ways cross. Return a mask of them.

    Each swap lowers the sum of the squared distances, as in optimal transport, so whoever is in
    front gets the deeper place. One who stands moves on only for one who is `held_up`.
    The first agent is the body `first` of `near`.
    """
    going = np.flatnonzero(holders.may_swap & ~holders.stands)
    partners, swapped = np.empty_like(going), np.zeros(len(holders.claim), bool)
    parallel(_find_partners, len(going), going, holders, near, first, pitch, partners, grain=1024)
    _swap(going, partners, holders, swapped)
    return swapped


@bare_kernel
def _find_partners(
    start: int,
    stop: int,
    going: np.ndarray,
    holders: Holders,
    near: Neighbourhood,
    first: int,
    pitch: float,
    partners: np.ndarray,
) -> None:
    may_swap, position, place, _, stands, held_up = holders
    for item in range(start, stop):
        i, partners[item], most = going[item], -1, 0.3 * pitch * pitch
        for slot in range(near.counts[first + i]):
            j = near.lists[first + i, slot] - first
            if 0 <= j < len(place) and may_swap[j] and (held_up[i] or not stands[j]):
                x, y = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
                gain = x * (place[i, 0] - place[j, 0]) + y * (place[i, 1] - place[j, 1])
                if gain > most and not (stands[j] and math.hypot(x, y) > 1.2 * pitch):
                    partners[item], most = j, gain


@bare_kernel
def _swap(going: np.ndarray, partners: np.ndarray, holders: Holders, swapped: np.ndarray) -> None:
    """Each swaps only once, since after that the gain that was found no longer holds."""
    place, claim = holders.place, holders.claim
    for item in range(len(going)):
        i, j = going[item], partners[item]
        if j >= 0 and not (swapped[i] or swapped[j]):
            for axis in range(2):
                place[i, axis], place[j, axis] = place[j, axis], place[i, axis]
            claim[i], claim[j] = claim[j], claim[i]
            swapped[i], swapped[j], holders.stands[j] = True, True, False
