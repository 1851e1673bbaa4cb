"""Sweeps grains against the colliders, for what their planes do not see to."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import aligned, bare_kernel
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from ...geometry.bvh import FAR
from ...physics.colliders import modes
from ...physics.colliders import sphere_rows as rows
from ...physics.colliders.records import BOUNCES, World
from ...physics.colliders.swept_spheres import collide
from ...physics.grains.stepper import Hits
from .grain_transfer import LAST_TIME, STRAYED

#: The share of its radius by which a grain's centre is kept from the colliders, come what may.
_CORE = 0.2
_START, _END = slice(rows.START, rows.START + 3), slice(rows.END, rows.END + 3)
_END_VELOCITY = slice(rows.END_VELOCITY, rows.END_VELOCITY + 3)
_NO_SOURCE = np.zeros(3)


def _only(world: World, chosen: np.ndarray) -> World | None:
    """Return a world in which only the chosen colliders are met. All keep their numbers."""
    if (count := np.count_nonzero(chosen)) in (0, len(chosen)):
        return world if count else None
    colliders = world.colliders.copy()
    for name, value in (("low", FAR), ("high", -FAR), ("closed", 0), ("teleported", 0)):
        colliders[name][~chosen] = value
    return world._replace(colliders=colliders)


def _set_paths(
    table: np.ndarray, starts: np.ndarray, ends: np.ndarray, radii: np.ndarray, seconds: float
) -> np.ndarray:
    """Write straight, steady paths for `collide`, and return the view of their columns."""
    table[rows.END_TIME, len(radii) : padded(len(radii))] = -np.inf
    paths = table[:, : len(radii)]
    paths[_START], paths[_END], paths[rows.RADIUS] = starts, ends, radii
    paths[rows.START_VELOCITY : rows.END_VELOCITY] = paths[_END_VELOCITY] = (
        ends - starts
    ) / seconds
    paths[rows.START_TIME], paths[rows.END_TIME] = 0, 1
    paths[rows.DRAG_RATE : rows.TOUCHED] = 0
    return paths


@bare_kernel
def _set_strayed_paths(
    block: np.ndarray, size: int, seconds: float, table: np.ndarray, strayed: np.ndarray
) -> int:
    """Do as `_set_paths` for the cores of a block's grains that strayed. List and count them.

    Most blocks have some in most steps, and NumPy would keep the other threads waiting.
    """
    count = 0
    for column in range(size):
        strayed[count] = column
        count += block[STRAYED, column] > 0
    for item in range(count):
        column = strayed[item]
        for axis in range(3):
            start, end = block[rows.START + axis, column], block[rows.END + axis, column]
            table[rows.START + axis, item], table[rows.END + axis, item] = start, end
            velocity = (end - start) / np.float32(seconds)
            table[rows.START_VELOCITY + axis, item] = velocity
            table[rows.END_VELOCITY + axis, item] = velocity
        table[rows.RADIUS, item] = np.float32(_CORE) * block[rows.RADIUS, column]
        table[rows.START_TIME, item], table[rows.END_TIME, item] = 0, 1
        for row in range(rows.DRAG_RATE, rows.TOUCHED):
            table[row, item] = 0
    for item in range(count, count + WIDTH):
        table[rows.END_TIME, item] = -np.inf
    return count


def impact_speed(
    world: World, positions: np.ndarray, velocities: np.ndarray, radii: np.ndarray, seconds: float
) -> float:
    """Return the fastest that any of some grains would hit a collider, if they flew straight on."""
    if not (solid := _only(world, world.colliders["response"] == BOUNCES)):
        return 0.0
    table = aligned(rows.ROWS, padded(len(radii)))
    paths = _set_paths(table, positions, positions + velocities * seconds, 0.9 * radii, seconds)
    collide(solid, table, len(radii), modes.CAST, seconds, math.inf, _NO_SOURCE)
    hit = paths[rows.TOUCHED] > 0
    normals, carried = np.split(paths[rows.HIT_NORMAL : rows.ROWS, hit], 2)
    return float(((carried - velocities[:, hit]) * normals).sum(axis=0).max(initial=0))


class Sweeps:
    """What is left to do with the colliders after one step of the grains."""

    def __init__(self, world: World, hits: Hits, seconds: float, hit_speed: float) -> None:
        solid = world.colliders["response"] == BOUNCES
        self._solid, self._catching = _only(world, solid), _only(world, ~solid)
        self._jumps = bool(np.count_nonzero(world.colliders["teleported"][solid]))
        self._hits, self._seconds, self._hit_speed = hits, seconds, float(hit_speed)

    def run(self, block: np.ndarray, first: int, last: int, spare: np.ndarray) -> None:
        """Correct the paths in a block's table, and report there what the grains touched."""
        if len(self._hits.rows):
            own = (self._hits.rows >= first) & (self._hits.rows < last)
            columns = self._hits.rows[own] - first
            _mark_touched(block, columns)
            block[rows.HIT_TIME : rows.ROWS, columns] = self._hits.values[:, own]
        if self._solid:
            self._guard(self._solid, block, last - first, spare)
        if self._catching:
            self._catch(self._catching, block[:, : last - first], spare)

    def _guard(self, world: World, block: np.ndarray, size: int, spare: np.ndarray) -> None:
        """Keep the grains' centres from crossing a collider. That never speeds one up."""
        strayed = np.empty(size, np.int64)
        if not (count := _set_strayed_paths(block, size, self._seconds, spare, strayed)):
            return
        collide(world, spare, count, modes.SLIDE, self._seconds, math.inf, _NO_SOURCE)
        paths, strayed = spare[:, :count], strayed[:count]
        if self._jumps:  # It has moved those that were inside out.
            block[_END, strayed] = paths[_END]
        if not len(touched := (paths[rows.TOUCHED] > 0).nonzero()[0]):
            return
        paths, columns = paths[:, touched], strayed[touched]
        block[_END, columns] = paths[_END]
        own, slid = block[_END_VELOCITY, columns], paths[_END_VELOCITY]
        slower = (slid * slid).sum(axis=0) < (own * own).sum(axis=0)
        block[_END_VELOCITY, columns] = np.where(slower, slid, own)
        buried = columns[paths[rows.KILL_TIME] < 0]
        _mark_touched(block, buried)
        block[rows.KILL_TIME, buried] = -1

    def _catch(self, world: World, block: np.ndarray, spare: np.ndarray) -> None:
        """Let the colliders that kill or stick do so, as they do with other particles."""
        paths = _set_paths(spare, block[_START], block[_END], block[rows.RADIUS], self._seconds)
        paths[rows.END_TIME] = block[LAST_TIME]
        count, speed = block.shape[1], self._hit_speed
        collide(world, spare, count, modes.BOUNCE, self._seconds, speed, _NO_SOURCE)
        columns = np.flatnonzero(paths[rows.TOUCHED])
        caught = (paths[rows.KILL_TIME, columns] < np.inf) | (paths[rows.ANCHOR, columns] != 0)
        columns = columns[caught]
        for changed in (_END, _END_VELOCITY, slice(rows.ANCHOR, rows.ROWS)):
            block[changed, columns] = paths[changed, columns]


def _mark_touched(block: np.ndarray, columns: np.ndarray) -> None:
    block[rows.ANCHOR, columns], block[rows.TOUCHED, columns] = 0, 1
    block[rows.SINCE_BOUNCE : rows.HIT_POINT, columns] = np.inf
