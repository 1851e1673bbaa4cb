"""Runs a gas that was built in Blender in this process, to look into its windows."""

from dataclasses import replace

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.physics.fire.rows import SMOKE
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import empty

CELL, WIDTH = 0.1, 0.5


def sky(frames, kind="smoke", **settings):
    """Return a gas in a box 60 m wide that stands on the origin."""
    bpy.context.scene.frame_end = frames
    bpy.ops.mesh.primitive_cube_add(size=60, location=(0, 0, 30))
    return api.add(kind, obj=bpy.context.object, resolution=600, **settings)


def source(gas, location=(0, 0, 0), keys=(), width=WIDTH, **values):
    obj = empty(location=location, keys=keys)
    obj.empty_display_type, obj.empty_display_size = "SPHERE", width / 2
    api.add_source(gas, obj, **values)
    return obj


class Run:
    """Runs a gas's solver in this process, and counts the cells that it steps.

    A loop records its lead-in in `folder`.
    """

    def __init__(self, gas, divides=True, folder=None):
        with sampler(gas) as sample:
            self.job = sample.job(1, bpy.context.scene.frame_end)
            self.chunks = [sample.chunk(self.job, n) for n in range(self.job.chunk_count)]
        job = replace(self.job, folder=folder / "job") if folder else self.job
        self.solver, self._folder = KINDS[job.kind].solver(job, self.chunks[0]), folder
        self.solver._divides, self.frame, self.work, self.counts = divides, job.first_frame, 0, []

    def to(self, frame):
        while self.frame < frame:
            self.solver.advance(self.frame, self.chunks[self.job.chunk_index(self.frame)])
            self.work += sum(each.steps * each.gas.domain.cells for each in self.windows)
            self.counts.append(len(self.windows))
            self.frame += 1
        return self

    @property
    def windows(self):
        return self.solver.clouds.windows

    def smoke(self, row=SMOKE):
        """Return the world positions of the cells with smoke, and its m²; or likewise of a row."""
        positions, amounts = [], []
        for gas in (each.gas for each in self.windows):
            values, matrix = gas.view(row), gas.domain.voxels_to_world(CELL)
            positions.append(np.argwhere(values) @ matrix[:3, :3].T + matrix[:3, 3])
            amounts.append(values[values != 0].astype(float) * CELL**3)
        return np.vstack(positions), np.concatenate(amounts)

    def assert_resumes(self, gas, until):
        resumed = Run(gas, folder=self._folder)
        resumed.solver.restore(self.solver.state())
        resumed.frame = self.frame
        first, second = self.to(until).solver.state(), resumed.to(until).solver.state()
        assert first.keys() == second.keys()
        for name, array in first.items():
            assert array.tobytes() == second[name].tobytes(), name
