"""Scenes for routes, as triangles and as a crowd's job."""

import numpy as np

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.physics.colliders import settings as colliders
from procanim_addon.core.physics.ground import layout as ground_layout
from procanim_addon.core.physics.navigation import scenery
from procanim_addon.core.solvers.crowd import areas, layout
from procanim_addon.core.solvers.crowd.kind import KIND


def pose(centre, half=(1, 1, 1), turn=0.0):
    matrix, cos, sin = np.eye(4), np.cos(turn), np.sin(turn)
    matrix[:3, :3] = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * half
    matrix[:3, 3] = centre
    return matrix


def shape(name, matrix):
    static = {colliders.KINDS: np.array([[colliders.SHAPES.index(name), 0, 0, 0, 0]])}
    return scenery.collider(static, 0, matrix)


def box(centre, half, turn=0.0):
    return shape("box", pose(centre, half, turn))


def square(centre, half, turn=0.0):
    return shape("plane", pose(centre, (*np.broadcast_to(half, 2), 1), turn))


def heightfield(height, half, count=40):
    x, y = np.meshgrid(*[np.linspace(-half, half, count + 1)] * 2)
    a = (np.arange(count)[:, None] * (count + 1) + np.arange(count)).ravel()
    triangles = np.r_[np.c_[a, a + 1, a + count + 2], np.c_[a, a + count + 2, a + count + 1]]
    return scenery.sheet(np.c_[x.ravel(), y.ravel(), height(x, y).ravel()], triangles)


def door_poses(width, length, turn=0.0, thickness=0.1):
    """Return two boxes that make a wall along X, with a door at the origin."""
    turned, middle = pose((0, 0, 0), turn=turn), (length + width) / 4
    half = ((length - width) / 4, thickness / 2, 1.5)
    return [turned @ pose((side * middle, 0, 1.5), half) for side in (-1, 1)]


def from_box(points, matrix):
    """Return the signed distance from an upright box, as seen from above."""
    half = np.linalg.norm(matrix[:2, :2], axis=0)
    out = np.abs((points[:, :2] - matrix[:2, 3]) @ (matrix[:2, :2] / half)) - half
    return np.linalg.norm(np.maximum(out, 0), axis=1) + np.minimum(out.max(axis=1), 0)


class CrowdScene:
    """A crowd's job. An area is a `Part` or a point; a box is a matrix or a function of time."""

    def __init__(self, spawn=(), goal=(), boxes=(), ground=None, leader=None, **settings):
        values = {name: each.default for name, each in KIND.settings.items()} | settings
        self._boxes, self._leader, self._counts = boxes, leader, {}
        static = {layout.ORIGIN: np.zeros(3)}
        for name, each in (("spawn", spawn), ("goal", goal)):
            is_mesh = [isinstance(area, scenery.Part) for area in each]
            shapes = {n: a[:2] if is_mesh[n] else areas.POINT for n, a in enumerate(each)}
            static |= areas.arrays(name, shapes, [n for n in shapes if not is_mesh[n]])
            self._counts[name] = [np.eye(4) if is_mesh[n] else a for n, a in enumerate(each)]
        if boxes:
            static[colliders.KINDS] = np.tile([colliders.BOX, 0, 0, 0, 0], (len(boxes), 1))
            static[colliders.ANIMATED] = np.array([callable(each) for each in boxes])
        if ground:
            static |= ground_layout.arrays(ground.points, ground.triangles)
        self.job = Job("crowd", KIND.revision, values, 24.0, 1, 100_000, static)

    def chunk(self, frame=1):
        index = self.job.chunk_index(frame)
        times = (self.job.sample_frames(index) - 1) / self.job.fps

        def matrices(things):
            rows = [[each(t) if callable(each) else each for each in things] for t in times]
            return np.array([[m if np.ndim(m) == 2 else pose(m) for m in row] for row in rows])

        arrays = {areas.matrices(n): matrices(each) for n, each in self._counts.items() if each}
        if self._boxes:
            arrays[colliders.MATRICES] = matrices(self._boxes)
            arrays[colliders.SURFACES] = np.zeros((len(times), len(self._boxes), 2))
        if self._leader:
            arrays[layout.LEADER] = np.array([self._leader(t) for t in times], float)
        return Chunk(self.job, index, arrays)
