"""Gives a rig's solver a baked gas that is made up here."""

from dataclasses import replace

import numpy as np

from procanim_addon.core.base.job import Chunk
from procanim_addon.core.cache import grids
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.physics.gas_wind import settings as names
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import pose, transformed

#: Voxels of 100 m, from -200 to 200.
WIDE = pose((-150, -150, -150), scale=100)


class Blown:
    """A rig's solver, made anew with a gas whose air is `wind(positions, frame)`."""

    def __init__(
        self,
        rig,
        folder,
        wind,
        matrix=WIDE,
        shape=(4, 4, 4),
        last=24,
        fps=24,
        clock=None,
        shocks=(),
    ):
        positions = transformed(matrix, np.moveaxis(np.indices(shape), 0, -1))
        for frame in range(last + 1):
            velocity = np.broadcast_to(wind(positions, frame), positions.shape).astype(
                np.float16, "C"
            )
            grids.write_wind(Bake(folder).frame_path("wind", frame), grids.Wind(velocity, matrix))
        static = {names.MATRIX: matrix, names.RANGE: np.array([0, last, fps], float)}
        if shocks:
            static[names.SHOCKS] = np.array(shocks, float)
        self._job = replace(rig.job, static=rig.job.static | static, folder=folder)
        self._clock = clock or (lambda frame: (frame, 1))
        first = rig._chunk() if callable(rig._chunk) else rig._chunk
        self._solver = KINDS[rig.job.kind].solver(self._job, self._timed(first))
        if rig.job.kind == "emitter":
            self._solver.restore(rig.solver.state())
        rig.solver = self

    def _timed(self, chunk):
        clock = np.array([self._clock(f) for f in self._job.sample_frames(chunk.index)], float)
        return Chunk(self._job, chunk.index, chunk.arrays | {names.CLOCK: clock})

    def advance(self, frame, chunk):
        self._solver.advance(frame, self._timed(chunk))

    def __getattr__(self, name):
        return getattr(self._solver, name)
