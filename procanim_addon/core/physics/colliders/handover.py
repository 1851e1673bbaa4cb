"""Keeps points on their side of a collider as a new mesh takes over from the old.

The two never quite agree, and what lies on the old one may be just behind the new. Sweeping the
difference would kick it, so it is moved with no change of velocity. All is in world axes.
"""

from __future__ import annotations

import numpy as np

from ...compute.blocks import Blocks
from ...geometry.arrays import area_vectors, unit
from ...geometry.nearest import Found, Nearest
from ...geometry.watertight import is_closed, is_oriented
from . import modes, sphere_rows
from .records import World

#: The least gap that is left, as a fraction of the coordinates: a few `hits.skin_width`s.
_SKIN = 2e-5
#: In the width of a typical face: how far two meshes of one surface may be apart.
_REACH = 1.5


class Side:
    """One of the two meshes. `ordered` are its triangles as `bvh_build.hilbert_order` has them."""

    def __init__(
        self, vertices: np.ndarray, triangles: np.ndarray, ordered: np.ndarray | None = None
    ) -> None:
        self.is_closed = is_closed(vertices, triangles)
        self.nearest = Nearest(
            vertices, triangles if ordered is None else ordered, ordered is not None
        )
        self.nearest.bvh.mesh["oriented"] = self.is_closed and is_oriented(vertices, triangles)
        self.low, self.high = vertices.min(axis=0), vertices.max(axis=0)
        self.width = float(
            np.median(np.linalg.norm(area_vectors(vertices, triangles), axis=1)) ** 0.5
        )

    def normals(self, triangles: np.ndarray) -> np.ndarray:
        return unit(area_vectors(self.nearest.vertices, triangles))


class Handover:
    """One collider's change of mesh. `old` is None if it had no faces."""

    def __init__(self, old: Side | None, new: Side, is_container: bool) -> None:
        self._old, self._new, self._is_container = old, new, is_container
        sides = [new, old] if old else [new]
        self._reach = _REACH * max(side.width for side in sides)
        self._low = np.min([side.low for side in sides], axis=0)
        self._high = np.max([side.high for side in sides], axis=0)
        self._skin = _SKIN * (float(np.abs([self._low, self._high]).max()) + 0.5)

    def near(self, positions: np.ndarray, margin: float) -> np.ndarray:
        """Return which of some positions (3, n) are within `margin` of the two meshes' box."""
        low, high = (
            self._low[:, None] - margin - self._skin,
            self._high[:, None] + margin + self._skin,
        )
        return ((positions >= low) & (positions <= high)).all(axis=0)

    def shifts(self, points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return displacements for free spheres (n, 3), and which ones a solid has engulfed.

        A sphere ends as far off the new mesh as it was off the old, up to its radius.
        """
        old, new, shifts = self._old, self._new, np.zeros_like(points)
        if old is None:
            is_solid = new.is_closed and not self._is_container
            return shifts, new.nearest.holds(points) & is_solid
        reach, engulfed = self._reach + float(radii.max()), np.zeros(len(points), bool)
        if old.is_closed and new.is_closed:
            was_in, is_in = old.nearest.holds(points), new.nearest.holds(points)
            crossed = was_in != is_in if self._is_container else is_in & ~was_in
            engulfed = crossed & (not self._is_container)
            own = np.flatnonzero(crossed | self._may_touch(points, radii))
            crossed = crossed[own]
            after = new.nearest.find(points[own], np.inf if self._is_container else reach)
            before = old.nearest.find(points[own], reach)
            crossed &= was_in[own] | (after.distances < reach)
        else:
            own = np.flatnonzero(np.isfinite(new.nearest.find(points, reach).distances))
            after, before = (side.nearest.find(points[own], reach) for side in (new, old))
            crossed = self._has_hopped(old, points[own], before, after)
        away = np.where(crossed[:, None], after.points - points[own], points[own] - after.points)
        away = np.where(
            after.distances[:, None] > 0.01 * self._skin, away, points[own] - before.points
        )
        wanted = np.maximum(np.minimum(before.distances, radii[own]), self._skin * crossed)
        lack = wanted + np.where(crossed, after.distances, -after.distances)
        lack = np.where(np.isfinite(lack) & (lack > 0.1 * self._skin), lack, 0)
        shifts[own] = unit(away) * lack[:, None]
        return shifts, engulfed

    def _may_touch(self, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
        return self._new.nearest.find(points, float(radii.max())).distances < radii

    def _has_hopped(self, old: Side, points: np.ndarray, before: Found, after: Found) -> np.ndarray:
        """Return the points that an open sheet has passed: gone behind them, and new ahead."""
        between = ((before.points - points) * (after.points - points)).sum(axis=1) < 0
        hop = np.linalg.norm(after.points - before.points, axis=1)
        own = np.flatnonzero(between & np.isfinite(before.distances) & (hop < self._reach))
        gone = self._new.nearest.find(before.points[own], self._reach).distances
        fresh = old.nearest.find(after.points[own], self._reach).distances
        facing = old.normals(before.triangles[own]) * self._new.normals(after.triangles[own])
        hopped = np.zeros(len(points), bool)
        hopped[own] = (np.minimum(gone, fresh) > 0.5 * hop[own]) & (facing.sum(axis=1) > 0)
        return hopped

    def restick(self, points: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return displacements and new columns for points that stick to the old mesh's columns.

        The column is -1 for a point whose face has gone.
        """
        old, new = self._old, self._new
        assert old
        triangles = old.nearest.bvh.indices[columns]
        normals = old.normals(triangles)
        heights = ((points - old.nearest.vertices[triangles[:, 0]]) * normals).sum(axis=1)
        feet = points - normals * heights[:, None]
        # On an edge, a sphere's foot is beside its triangle.
        feet = old.nearest.find(feet).points
        found = new.nearest.find(feet, self._reach, normals)
        gaps = ((found.points - feet) * new.normals(found.triangles)).sum(axis=1)
        holds = np.abs(gaps) >= 0.7 * found.distances - self._skin
        # A face that was there before is not this one's successor.
        fresh = old.nearest.find(found.points, self._reach, normals).distances
        holds &= fresh >= 0.5 * found.distances - self._skin
        moves = holds & (found.distances > self._skin)
        return (found.points - feet) * moves[:, None], np.where(holds, found.columns, -1)


def settle(
    world: World, starts: np.ndarray, ends: np.ndarray, spawn: int = sphere_rows.NO_SPAWN
) -> np.ndarray:
    """Slide points (n, 3) toward `ends` among still colliders, and return where they get to."""
    from .swept_spheres import collide  # Only here, as cloth has no need of that kernel.

    def slide(first: int, last: int, block: np.ndarray) -> np.ndarray:
        block[:], block[sphere_rows.END_TIME] = 0, -1  # Skips the columns past `last`.
        spheres = block[:, : last - first]
        spheres[: sphere_rows.END + 3] = np.hstack([starts[first:last], ends[first:last]]).T
        velocity = spheres[sphere_rows.END : sphere_rows.END + 3] - spheres[:3]
        spheres[sphere_rows.START_VELOCITY : sphere_rows.END_VELOCITY + 3] = np.tile(
            velocity, (2, 1)
        )
        spheres[sphere_rows.END_TIME], spheres[sphere_rows.SPAWN] = 1, spawn
        collide(world, block, last - first, modes.SLIDE, 1.0, np.inf, np.zeros(3))
        return spheres[sphere_rows.END : sphere_rows.END + 3].T.copy()

    return np.vstack(Blocks(sphere_rows.ROWS).run(slide, 0, len(starts))) if len(starts) else ends


def move_free(
    handover: Handover,
    world: World,
    index: int,
    positions: np.ndarray,
    radii: np.ndarray,
    free: np.ndarray,
) -> None:
    """Move the `free` ones of some spheres (3, n) in place. `world` has the collider's new mesh."""
    own = np.flatnonzero(free & handover.near(positions, float(radii.max(initial=0))))
    if not len(own):
        return
    points = positions[:, own].T
    shifts, engulfed = handover.shifts(points, radii[own])
    moved, wanted = shifts.any(axis=1), points + shifts
    # The nearest way out of a box that stands on a floor may be through that floor.
    others = world._replace(colliders=np.delete(world.colliders, index))
    has_others = len(others.colliders) > 0
    points[moved] = settle(others, points[moved], wanted[moved]) if has_others else wanted[moved]
    inside = points[engulfed]
    points[engulfed] = settle(world, inside, inside, sphere_rows.SPAWN_IN_PLACE)
    positions[:, own] = points.T
