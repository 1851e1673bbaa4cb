"""Runs the springs' solver directly, on meshes that are made here."""

from dataclasses import dataclass

import numpy as np

from procanim_addon.core.base.job import SETTING, Chunk, Job
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.core.solvers.springs import patches, task_counts
from procanim_addon.core.solvers.springs import settings as names
from support.emitter_rig import collider_samples, collider_statics, pose, sampled

KIND = KINDS["springs"]
DEFAULTS = {name: setting.default for name, setting in KIND.settings.items()}
DEFAULTS |= {"thickness": 0.005, "auto_thickness": False, "self_collision": False}
COTTON = {"area_density": 0.15, "stiffness": 2000, "damping": 0.5, "bend_length": 0.03}
COTTON |= {"friction": 0.5, "air_resistance": True}


@dataclass
class Shape:
    points: np.ndarray
    edges: np.ndarray
    triangles: np.ndarray

    def strains(self, position):
        a, b = self.edges.T
        now, rest = (np.linalg.norm(x[a] - x[b], axis=1) for x in (position, self.points))
        return now / rest - 1


def of_triangles(points, triangles):
    sides = np.sort(np.asarray(triangles)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    return Shape(np.asarray(points, float), np.unique(sides, axis=0), np.asarray(triangles))


def sheet(count, size=2.0, height=0.0, quads=True):
    """Return a square sheet about the Z axis, row by row along X."""
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, count)] * 2)
    i = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).ravel()
    triangles = np.hstack([[i, i + 1, i + count + 1], [i, i + count + 1, i + count]]).T
    shape = of_triangles(np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel() + height]), triangles)
    if quads:
        shape.edges = shape.edges[np.diff(shape.edges)[:, 0] != count + 1]
    return shape


def chain(points):
    i = np.arange(len(points) - 1)
    return Shape(np.asarray(points, float), np.column_stack([i, i + 1]), np.zeros((0, 3), int))


def together(*shapes):
    starts = np.cumsum([0, *(len(shape.points) for shape in shapes)])
    return Shape(
        np.vstack([shape.points for shape in shapes]),
        np.vstack([shape.edges + start for shape, start in zip(shapes, starts, strict=False)]),
        np.vstack([shape.triangles + start for shape, start in zip(shapes, starts, strict=False)]),
    )


class Rig:
    """`pins` is indices or weights. `matrix`, `bend` and settings may be functions of seconds.

    `arrays` are further static arrays of the job.
    """

    def __init__(
        self,
        shape,
        colliders=(),
        pins=None,
        limits=None,
        matrix=None,
        bend=None,
        fps=24,
        arrays=None,
        **settings,
    ):
        self._keyed = {SETTING + name: v for name, v in settings.items() if callable(v)}
        self._keyed[names.MATRIX] = pose() if matrix is None else matrix
        if bend:
            self._keyed[names.VERTICES] = bend
        values = DEFAULTS | {k: v(0) if callable(v) else v for k, v in settings.items()}
        self._colliders, static = colliders, collider_statics(colliders)
        static[names.VERTICES] = shape.points.astype(np.float32)
        static[names.EDGES], static[names.TRIANGLES] = (
            shape.edges.astype("i4"),
            shape.triangles.astype("i4"),
        )
        if isinstance(pins, list):
            pins = np.isin(np.arange(len(shape.points)), pins)
        for name, weights in ((names.PINS, pins), (names.LIMITS, limits)):
            if weights is not None:
                static[name] = np.asarray(weights, np.float32)
        static |= {name: np.asarray(array, np.float32) for name, array in (arrays or {}).items()}
        self.job, self.frame = Job("springs", 1, values, fps, 0, 20 * fps, static), 0
        self._chunk = self._new_chunk(0)
        KIND.check(self._chunk)
        self.solver = KIND.solver(self.job, self._chunk)

    def _new_chunk(self, index):
        times = self.job.sample_frames(index) / self.job.fps
        arrays = {name: sampled(value, times) for name, value in self._keyed.items()}
        return Chunk(self.job, index, arrays | collider_samples(self._colliders, times))

    def _columns(self, *columns):
        points = self.solver.outputs()["points"]
        return np.column_stack([points[name] for name in columns]).astype(float)

    @property
    def position(self):
        return self._columns("x", "y", "z")

    @property
    def velocity(self):
        return self._columns("vx", "vy", "vz")

    def run(self, frames):
        for _ in range(frames):
            if self.job.chunk_index(self.frame) != self._chunk.index:
                self._chunk = self._new_chunk(self.job.chunk_index(self.frame))
            self.solver.advance(self.frame, self._chunk)
            self.frame += 1
        return self

    def frames(self, count):
        """Return the positions on each of the next frames, as (count, vertices, 3)."""
        return np.array([self.run(1).position for _ in range(count)])


def cut_small_bodies(monkeypatch, rows):
    """Have bodies cut into patches of so many rows, and share even the least work among threads."""
    monkeypatch.setattr(patches, "_MIN_STRAND_ROWS", rows)
    monkeypatch.setattr(patches, "_MIN_PATCH_ROWS", rows)
    monkeypatch.setattr(task_counts, "_ENTRY", 1e-12)
