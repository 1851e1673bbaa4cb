"""Runs the explosion's solver directly."""

from dataclasses import dataclass, field

import numpy as np

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.cache import ply
from procanim_addon.core.physics.gas.domain import MATRIX
from procanim_addon.core.solvers.explosion import charges_layout, columns, particle_rows
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import collider_samples, collider_statics, pose, sampled
from support.looped_jobs import looped

KIND = KINDS["explosion"]
DEFAULTS = {name: setting.default for name, setting in KIND.settings.items()}
DEFAULTS |= {"resolution": 24, "particle_count": 4000, "volume": False}
SEALED = {name: False for name in DEFAULTS if name.startswith("open_")}


@dataclass
class Charge:
    """`shape` is a name or a mesh. `matrix` may be a function of seconds."""

    matrix: object
    shape: object = "sphere"
    by_heat: bool = False
    values: dict = field(default_factory=dict)


def ball(at, radius=0.35, by_heat=False, **values):
    return Charge(pose(at, scale=radius), "sphere", by_heat, values)


def jet(at, turn=(0, 0, 0), radius=0.15, by_heat=False, **values):
    return Charge(pose(at, turn, radius), "jet", by_heat, values)


class Rig:
    """The domain is a box that stands on the origin, unless it is given as a matrix."""

    def __init__(
        self, charges=(), colliders=(), box=(8, 8, 8), domain=None, fps=24, lap=None, **settings
    ):
        self._charges, self._colliders = charges, colliders
        self.settings = DEFAULTS | settings
        if domain is None:
            domain = pose((0, 0, box[2] / 2), scale=np.divide(box, 2))
        static = {MATRIX: domain} | collider_statics(colliders)
        kinds = []
        for index, each in enumerate(charges):
            shape = each.shape if isinstance(each.shape, str) else "mesh"
            kinds.append([charges_layout.SHAPES.index(shape), each.by_heat])
            if shape == "mesh":
                static[charges_layout.vertices(index)] = each.shape[0]
                static[charges_layout.triangles(index)] = each.shape[1].astype(np.int32)
        if charges:
            static |= {
                charges_layout.KINDS: np.array(kinds),
                charges_layout.FIRST_VALUES: self._values([0])[0],
            }
        self.job = Job("explosion", 1, self.settings, fps, 0, 120, static)
        self.job = looped(self.job, *lap) if lap else self.job
        self.frame = self.job.first_frame
        self.chunk = self._new_chunk(0)
        self.solver = KIND.solver(self.job, self.chunk)
        self.gas = self.solver.gas

    def _values(self, times):
        return np.transpose(
            [
                [
                    sampled(c.values.get(n, charges_layout.SETTINGS[n].default), times)
                    for n in charges_layout.NUMBERS
                ]
                for c in self._charges
            ],
            (2, 0, 1),
        )

    def _new_chunk(self, index):
        times = self.job.wrapped(self.job.sample_frames(index)) / self.job.fps
        arrays = collider_samples(self._colliders, times)
        if self._charges:
            arrays[charges_layout.MATRICES] = np.stack(
                [sampled(c.matrix, times) for c in self._charges], 1
            )
            arrays[charges_layout.VALUES] = self._values(times)
        return Chunk(self.job, index, arrays)

    def run(self, frames):
        for _ in range(frames):
            if self.job.chunk_index(self.frame) != self.chunk.index:
                self.chunk = self._new_chunk(self.job.chunk_index(self.frame))
            self.solver.advance(self.frame, self.chunk)
            self.frame += 1
        return self

    def read(self):
        """Return the current frame as `api.read_frame` would."""
        return columns.decode(ply.grouped(self.solver.outputs()["points"]), self.settings)

    def exact(self):
        """Return the living particles' table, before the cache rounds it."""
        particles = self.solver.fire.particles
        table = particles.table[:, : particles.count]
        return table[:, table[particle_rows.STATE] != particle_rows.DEAD].astype(float)
