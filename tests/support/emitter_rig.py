"""Runs the emitter's solver directly, among colliders that are described in plain terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from procanim_addon.core.base.job import SETTING, Chunk, Job
from procanim_addon.core.cache import ply
from procanim_addon.core.physics.colliders import settings as collider_names
from procanim_addon.core.solvers.emitter import columns, layout
from procanim_addon.core.solvers.emitter import settings as names
from procanim_addon.core.solvers.registry import KINDS

KIND = KINDS["emitter"]
DEFAULTS = {name: setting.default for name, setting in KIND.settings.items()}
DEFAULTS |= {"rate": 0.0, "lifetime": 1000.0, "radius": 0.0}
WEIGHTLESS = {"gravity": (0, 0, 0)}


def pose(at=(0, 0, 0), turn=(0, 0, 0), scale=1):
    """Return a matrix; `turn` is a rotation vector."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix() * scale, at
    return matrix


def transformed(matrix, points):
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def local(matrix, points):
    return transformed(np.linalg.inv(matrix), points)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def hull(points):
    points = np.asarray(points, np.float32)
    found = ConvexHull(points)
    a, b, c = points[found.simplices.T]
    inward = np.sum(np.cross(b - a, c - a) * found.equations[:, :3], axis=1) < 0
    return points, np.where(inward[:, None], found.simplices[:, ::-1], found.simplices)


def cube_mesh():
    return hull([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


def joined_cubes():
    """Return two cubes that overlap from x = 0 to 1, one inside the other's walls."""
    points, triangles = cube_mesh()
    other = points * np.float32([1, 0.9999, 0.9999]) + np.float32([1, 0, 0])
    return np.vstack([points, other]), np.vstack([triangles, triangles + 8])


def cone_mesh():
    angles = np.arange(32) * np.pi / 16
    return hull([(0, 0, -1), *np.column_stack([np.cos(angles), np.sin(angles), np.ones(32)])])


def ball_mesh(count=300):
    z = 1 - (2 * np.arange(count) + 1) / count
    turn, ring = np.arange(count) * 2.399963, np.sqrt(1 - z * z)
    return hull(np.column_stack([ring * np.cos(turn), ring * np.sin(turn), z]))


def grid_mesh(cells=1):
    """Return a sheet from -1 to 1."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, cells + 1)] * 2)
    i = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    up = i + cells + 1
    triangles = np.concatenate([[i, i + 1, up + 1], [i, up + 1, up]], axis=1).T
    return np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]).astype(np.float32), triangles


def sampled(value, times):
    return np.array([value(t) if callable(value) else value for t in times], float)


@dataclass
class Collider:
    """`shape` is a name or a mesh. `matrix` may be a function of seconds, as `bend` is."""

    shape: object
    matrix: object
    restitution: float = 0.5
    friction: float = 0.0
    container: bool = False
    endless: bool = False
    stick: bool = False
    kill: bool = False
    bend: object = None

    def at(self, seconds):
        return sampled(self.matrix, [seconds])[0]


def collider_statics(colliders):
    arrays, kinds = {}, []
    for index, each in enumerate(colliders):
        shape = each.shape if isinstance(each.shape, str) else "mesh"
        flags = (getattr(each, flag) for flag in collider_names.FLAGS)
        kinds.append([collider_names.SHAPES.index(shape), *flags])
        if shape == "mesh":
            arrays[collider_names.vertices(index)] = each.shape[0]
            arrays[collider_names.triangles(index)] = each.shape[1].astype(np.int32)
    return arrays | ({collider_names.KINDS: np.array(kinds)} if kinds else {})


def collider_samples(colliders, times):
    if not colliders:
        return {}
    surfaces = [(each.restitution, each.friction) for each in colliders]
    arrays = {
        collider_names.MATRICES: np.stack([sampled(c.matrix, times) for c in colliders], axis=1),
        collider_names.SURFACES: sampled(surfaces, times),
    }
    for index, each in enumerate(colliders):
        if each.bend:
            arrays[collider_names.vertices(index)] = sampled(each.bend, times).astype(np.float32)
    return arrays


class Particles(NamedTuple):
    positions: np.ndarray
    velocities: np.ndarray


class Rig:
    """`matrix`, `bend` and any setting may be functions of seconds."""

    def __init__(
        self,
        colliders=(),
        matrix=None,
        mesh=None,
        weights=None,
        bend=None,
        fps=24,
        static=(),
        animated=(),
        **settings,
    ):
        self._keyed = {SETTING + name: v for name, v in settings.items() if callable(v)}
        self._keyed[names.MATRIX] = pose() if matrix is None else matrix
        if bend:
            self._keyed[names.MESH_VERTICES] = bend
        self.settings = DEFAULTS | {k: v(0) if callable(v) else v for k, v in settings.items()}
        self._colliders, static = colliders, collider_statics(colliders) | dict(static)
        self._keyed.update(animated)
        if mesh:
            static |= {names.MESH_VERTICES: mesh[0], names.MESH_TRIANGLES: mesh[1]}
        if weights is not None:
            static[names.MESH_WEIGHTS] = np.asarray(weights, np.float32)
        self.job, self.frame = Job("emitter", 1, self.settings, fps, 0, 10**4, static), 0
        self._chunk = self._new_chunk(0)
        self.solver = KIND.solver(self.job, self._chunk)

    @classmethod
    def of(cls, position, velocity, colliders=(), **settings):
        """Return a rig with particles about to be born at given positions."""
        position, velocity = np.broadcast_arrays(np.atleast_2d(position), velocity)
        rig = cls(colliders, burst=len(position), **settings)
        state = rig.solver.state()
        particles = state["particles"][:, : len(position)]
        particles[layout.POSITION : layout.VELOCITY + 3] = np.hstack([position, velocity]).T
        particles[layout.FLIGHT_TIME], particles[layout.ANCHOR] = layout.UNBORN, 0
        particles[layout.LIFETIME] = rig.settings["lifetime"]
        rig.solver.restore(state)
        return rig

    def _new_chunk(self, index):
        times = self.job.sample_frames(index) / self.job.fps
        arrays = {name: sampled(value, times) for name, value in self._keyed.items()}
        return Chunk(self.job, index, arrays | collider_samples(self._colliders, times))

    @property
    def seconds(self):
        return self.frame / self.job.fps

    def read(self):
        """Return the frame as `api.read_frame` gives it."""
        return columns.decode(ply.grouped(self.solver.outputs()["points"]), self.settings)

    def exact(self):
        """Return positions and velocities as the solver has them."""
        particles = self.solver.state()["particles"]
        living = particles[:, particles[layout.LIFETIME] > 0].astype(float)
        return Particles(living[0:3].T, living[3:6].T)

    def run(self, frames):
        for _ in range(frames):
            if self.job.chunk_index(self.frame) != self._chunk.index:
                self._chunk = self._new_chunk(self.job.chunk_index(self.frame))
            self.solver.advance(self.frame, self._chunk)
            self.frame += 1
        return self

    def frames(self, count):
        """Yield the positions on each of the next frames."""
        for _ in range(count):
            yield self.run(1).read()["position"].astype(float)
