"""Runs the snow's solver directly, in a box that stands on the origin."""

import numpy as np

from procanim_addon.core.base.job import SETTING, Chunk, Job
from procanim_addon.core.cache import ply
from procanim_addon.core.physics.gas.domain import MATRIX
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.core.solvers.snow import columns
from support.emitter_rig import Collider, collider_samples, collider_statics, pose, sampled

KIND = KINDS["snow"]
DEFAULTS = {name: setting.default for name, setting in KIND.settings.items()} | {"resolution": 16}


def block(low, high, shape="box", **options):
    """Return a collider between two corners."""
    low, high = np.array(low, float), np.array(high, float)
    return Collider(shape, pose((low + high) / 2, scale=(high - low) / 2), **options)


class Rig:
    """Any setting may be a function of seconds."""

    def __init__(self, colliders=(), size=(4, 4, 2), at=(0, 0, 0), fps=24, **settings):
        self._keyed = {SETTING + name: v for name, v in settings.items() if callable(v)}
        self.settings = DEFAULTS | {k: v(0) if callable(v) else v for k, v in settings.items()}
        box = pose(np.add(at, (0, 0, size[2] / 2)), scale=np.divide(size, 2))
        self._colliders, static = colliders, collider_statics(colliders) | {MATRIX: box}
        self.job, self.frame = Job("snow", 1, self.settings, fps, 0, 10**4, static), 0
        self._chunk = self._new_chunk(0)
        self.solver = KIND.solver(self.job, self._chunk)

    def _new_chunk(self, index):
        times = self.job.sample_frames(index) / self.job.fps
        arrays = {name: sampled(value, times) for name, value in self._keyed.items()}
        return Chunk(self.job, index, arrays | collider_samples(self._colliders, times))

    def run(self, frames):
        for _ in range(frames):
            if self.job.chunk_index(self.frame) != self._chunk.index:
                self._chunk = self._new_chunk(self.job.chunk_index(self.frame))
            self.solver.advance(self.frame, self._chunk)
            self.frame += 1
        return self

    def read(self):
        """Return the frame as `api.read_frame` gives it."""
        outputs = self.solver.outputs()
        stored = ply.grouped(outputs["points"]) | outputs["surface"].tables
        return columns.decode(stored, self.settings)

    def cells(self):
        """Return the cells' x, y, z and depth."""
        return self.read()["depth"].astype(float).T
