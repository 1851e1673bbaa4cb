"""The walkable grid of one crowd, kept up with where its agents go and which colliders move."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Arrays, Chunk
from ...geometry.arrays import area_vectors
from ...physics.colliders import frame_meshes
from ...physics.colliders import settings as colliders
from ...physics.colliders.frame_meshes import FrameMesh
from ...physics.ground import probe
from ...physics.navigation import building, marching, regions, scenery, storeys
from ...physics.navigation.regions import Region
from ...physics.navigation.scenery import Part, Walker
from .. import group
from .agents import Agents
from .areas import Area, scattered

#: In walkers' heights: the grid's margin round the areas, and the least and the most that it goes
#: beyond them for what stands there. It grows when anyone comes within the last of its edge.
_MARGIN, _DETOURS, _EDGE = 4, (12, 25), 2
#: Routes go round a collider that has moved only while it is slower than this, in m/s.
_SLOW = 0.7
#: After so many colliders have begun to move at different times, all that may are taken out.
_MAX_DEPARTURES = 3


class Terrain:
    """`grid` holds the ground and the `fixed` colliders. It is replaced when either changes."""

    def __init__(self, first: Chunk, agents: Agents, starts: list[Area], goals: list[Area]) -> None:
        static, settings = first.job.static, first.job.settings
        self._static, self._fields = static, max(len(goals), 1)
        radius, height = float(agents.radius.max()), float(agents.height.mean())
        step = min(settings["max_step"] * settings["size"], 0.9 * height)
        self.walker = Walker(radius, height, step, math.tan(settings["max_slope"]))
        self._used = group.colliders_used(first.job)
        self._animated = static.get(colliders.ANIMATED, np.zeros_like(self._used))
        self.fixed = self._used & ~self._have_moved(first, first)
        self._first, self._checked, self._departures = first, first.index, 0
        self._parts = {i: _collider(first, i, 0) for i in np.flatnonzero(self.fixed)}
        self._ground = scenery.ground(static)
        self._level = None if self._ground else self._level_under(starts, goals)

        length = 2 * float((agents.radius + agents.half_length).max())
        throng = 1.2 * length * math.sqrt(len(agents) / len(starts))
        ends = [_box(each.part.points, throng * each.grows) for each in starts]
        self._box = self._box_round(np.vstack(ends + [_box(each.part.points) for each in goals]))
        self._build_floor()
        self._build_grid()

    def locate_start(self, area: Area) -> Region:
        return regions.locate(self.grid, self.islands, area.part, is_goal=False)

    def locate_goal(self, area: Area, matrix: np.ndarray) -> Region:
        """Return a goal's region at a pose. It is kept until the goal moves."""
        known = self._regions.get(area.name)
        if known is None or not np.array_equal(known[0], matrix):
            known = matrix, regions.locate(self.grid, self.islands, area.at(matrix))
            self._regions[area.name] = known
        return known[1]

    def widen(self, one: list[int], other: list[int]) -> bool:
        """Look further for a way between two sets of islands. Return whether anything changed."""
        nx, ny = self.grid.lattice.nx, self.grid.lattice.ny
        j, i = np.divmod(self.grid.column, nx)
        outer = self.islands[(i == 0) | (i == nx - 1) | (j == 0) | (j == ny - 1)]
        margin = _MARGIN * self.walker.height
        reach = np.clip(self._scene_box(margin), *_box(self._box, np.ptp(self._box, axis=0).max()))
        box = _box(np.vstack([self._box, reach]))
        has_room = nx * ny < building.MAX_COLUMNS / 2 and not np.array_equal(box, self._box)
        if has_room and np.isin(one, outer).any() and np.isin(other, outer).any():
            self._box = box
            self._build_grid()
            return True
        return self.loosen_animated()

    def loosen_animated(self) -> bool:
        """Take out the colliders that may move later on. Return whether there were any."""
        return self._loosen(self._animated)

    def is_taken(self, points: np.ndarray) -> np.ndarray:
        """Return which places (n, 3) a collider that is not fixed stands on at the start."""
        taken, walker = np.zeros(len(points), bool), self.walker
        ring = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]) * 1.5
        for index in np.flatnonzero(self._used & ~self.fixed):
            corners = _points(self._first, index, 0)
            low, high = _box(corners, 2 * walker.radius)
            is_near = ((low < points[:, :2]) & (points[:, :2] < high)).all(axis=1)
            is_near &= points[:, 2] + walker.height > corners[:, 2].min()
            is_near &= len(scenery.collider_shape(self._static, index)[1]) > 0
            if is_near.any() and not self._static[colliders.KINDS][index, 1]:
                top = building.floor_of([_collider(self._first, index, 0)], [], walker)
                around = points[is_near, None] + ring * walker.radius
                rise = probe.probe(top, around, -np.inf)[0] - around[..., 2]
                taken[is_near] |= (rise > walker.max_step).any(axis=1)
        return taken

    def follow(self, inputs: Chunk, points: np.ndarray) -> bool:
        """Cover the points, and drop colliders that move. Return whether the grid is a new one."""
        has_changed = False
        if inputs.index != self._checked:
            self._checked, moved = inputs.index, self._have_moved(inputs, self._first)
            if (moved & self.fixed).any():
                self._departures += 1
                if self._departures >= _MAX_DEPARTURES:
                    moved |= self._animated
                has_changed = self._loosen(moved)
        needed = _box(points, _EDGE * self.walker.height)
        if (needed[0] < self._box[0]).any() or (needed[1] > self._box[1]).any():
            wanted = _box(points, 0.3 * np.ptp(self._box, axis=0).max())
            self._box = _box(np.vstack([self._box, wanted]))
            self._build_grid()
            return True
        return has_changed

    def covered(self, inputs: Chunk, frame: float) -> np.ndarray:
        """Return the nodes under the colliders that are not fixed, but are slow just now."""
        frames, parts = inputs.job.sample_frames(inputs.index), []
        row = min(int(np.searchsorted(frames, frame)), len(frames) - 2)
        most = _SLOW * (frames[1] - frames[0]) / inputs.job.fps
        for index in np.flatnonzero(self._used & ~self.fixed):
            now, then, triangles = _between(inputs, index, row)
            if len(triangles) and np.abs(then - now)[:, :2].max() <= most:
                parts.append(scenery.sheet(now, triangles))
        return building.covered(self.grid, scenery.joined(parts)) if parts else np.zeros(0, int)

    def state(self) -> Arrays:
        counts = np.array([self._checked, self._departures])
        return {"box": self._box.copy(), "fixed": self.fixed.copy(), "counts": counts}

    def restore(self, state: Arrays) -> None:
        self._checked, self._departures = state["counts"].tolist()
        box, self._box = self._box, state["box"]
        if not self._loosen(~state["fixed"]) and not np.array_equal(box, self._box):
            self._build_grid()

    def _loosen(self, which: np.ndarray) -> bool:
        if not (self.fixed & which).any():
            return False
        self.fixed = self.fixed & ~which
        self._parts = {index: part for index, part in self._parts.items() if self.fixed[index]}
        self._build_floor()
        self._build_grid()
        return True

    def _have_moved(self, inputs: Chunk, first: Chunk) -> np.ndarray:
        """Return which colliders are anywhere in a chunk but where they were at the start."""
        if not len(self._used):
            return np.zeros(0, bool)
        moved = inputs.arrays[colliders.MATRICES] != first.arrays[colliders.MATRICES][0]
        deformed = [
            colliders.vertices(index) in inputs.arrays or frame_meshes.is_in(inputs, index)
            for index in range(len(self._used))
        ]
        return moved.any(axis=(0, 2, 3)) | deformed

    def _level_under(self, starts: list[Area], goals: list[Area]) -> np.ndarray | None:
        """Return a point of the level floor that stands in for a ground, unless colliders do."""
        floor = building.floor_of([], list(self._parts.values()), self.walker)
        for group_of_areas in (starts, goals):
            bare = []
            for area in group_of_areas:
                points = scattered(area.part, 64, np.random.default_rng(0))
                rise = probe.probe(floor, points, self.walker.max_step)[0] - points[:, 2]
                # A crate stands on an area, a floor lies under it, and hills rise through it.
                if np.mean(rise < 0.01) < 0.15 and np.mean(rise < self.walker.height) < 0.6:
                    bare.append(area.part.points[:, 2].min())
            if bare:
                return np.append(starts[0].centre[:2], min(bare))
        return None

    def _base(self) -> list[Part]:
        if self._level is not None:
            return [scenery.level(self._level)]
        return [self._ground] if self._ground else []

    def _build_floor(self) -> None:
        if self._parts or not self._base():
            self.floor = building.floor_of(self._base(), list(self._parts.values()), self.walker)
        else:
            self.floor = probe.of(self._static) or probe.level(self._base()[0].points[0, 2])

    def _build_grid(self) -> None:
        #: Whether there is nothing but a level floor.
        self.is_open = not self._parts and not self._ground
        is_bare = not self._used.any() and (not self._ground or self._is_field(self._ground))
        self._regions: dict[str, tuple[np.ndarray, Region]] = {}
        lattice = building.lattice_over(self._box, self.walker, is_bare, self._fields)
        scene = scenery.joined([*self._base(), *self._parts.values()])
        self.grid = building.build(lattice, scene, self.floor, self.walker)
        self.islands = storeys.islands(self.grid.links, self.grid.free)
        self.cost = marching.costs(self.grid)

    def _is_field(self, ground: Part) -> bool:
        """Return whether a ground has no narrows: it fills its box, and can be walked all over."""
        area = np.abs(area_vectors(ground.points, ground.triangles)[:, 2]).sum() / 2
        is_whole = abs(area / max(np.ptp(_box(ground.points), axis=0).prod(), 1e-30) - 1) < 1e-3
        return is_whole and not ground.steep(self.walker.max_grade).any()

    def _scene_box(self, margin: float) -> np.ndarray:
        """Return a box round the ground and the colliders, or the grid's own if there are none."""
        points = [_points(self._first, index, 0) for index in np.flatnonzero(self._used)]
        points += [self._ground.points] if self._ground else []
        return _box(np.vstack(points), margin) if points else self._box

    def _box_round(self, points: np.ndarray) -> np.ndarray:
        height = self.walker.height
        self._box = inner = _box(points, _MARGIN * height)
        detour = np.clip(np.ptp(inner, axis=0).max() / 4, *np.multiply(_DETOURS, height))
        scene = np.clip(self._scene_box(_MARGIN * height), *_box(points, detour))
        return _box(np.vstack([inner, scene]))


def _box(points: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """Return the lowest and the highest corner (2, 2) round points, from above."""
    x, y = points[:, 0], points[:, 1]
    return np.array([(x.min() - margin, y.min() - margin), (x.max() + margin, y.max() + margin)])


def _collider(inputs: Chunk, index: int, row: int) -> Part:
    return scenery.collider(inputs.job.static, index, inputs.arrays[colliders.MATRICES][row, index])


def _between(inputs: Chunk, index: int, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a collider's points in the world at a sample and at the next, and its triangles."""
    static = inputs.job.static
    if not frame_meshes.is_in(inputs, index):
        now, then = (_points(inputs, index, each) for each in (row, row + 1))
        return now, then, scenery.collider_shape(static, index)[1]
    frame, sample = divmod(row, SAMPLES_PER_FRAME)
    mesh = FrameMesh(inputs, index, int(inputs.job.sample_frames(inputs.index)[0]) + frame)
    now, then = (
        scenery.collider_points(static, index, matrix, mesh.at((sample + step) / SAMPLES_PER_FRAME))
        for step, matrix in enumerate(inputs.arrays[colliders.MATRICES][row : row + 2, index])
    )
    return now, then, mesh.triangles


def _points(inputs: Chunk, index: int, row: int) -> np.ndarray:
    """Return a collider's points in the world at one of a chunk's samples."""
    deformed = inputs.arrays.get(colliders.vertices(index))
    matrix, vertices = inputs.arrays[colliders.MATRICES][row, index], None
    if deformed is not None:
        vertices = deformed[row]
    return scenery.collider_points(inputs.job.static, index, matrix, vertices)
