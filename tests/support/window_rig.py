"""Runs the smoke's solver with one simple source, to test the gas's window."""

import numpy as np

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.physics.fire.matter import rates
from procanim_addon.core.physics.fire.parts import Part
from procanim_addon.core.physics.fire.rows import SMOKE
from procanim_addon.core.physics.fire.sources import stirring
from procanim_addon.core.physics.gas.domain import MATRIX
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import collider_samples, collider_statics, pose

KIND = KINDS["smoke"]
FPS, CELL, WIDTH = 24, 0.1, 0.6
_CUBE = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
_BALL = _CUBE[np.linalg.norm(_CUBE, axis=1) < 1] * WIDTH / 2


class Ball(Part):
    """Gives smoke and heat along `path`, a function of seconds."""

    def __init__(self, solver, path, smoke, jet):
        self._solver, self._path, self._smoke, self._jet = solver, path, smoke, np.array(jet, float)

    def _points(self, frame, until):
        return _BALL + np.linspace(self._path(frame / FPS), self._path(until / FPS), len(_BALL))

    def needs_cells(self, inputs, frame, until):
        return self._points(frame, until)

    def before_step(self, step):
        domain, given = self._solver.gas.domain, rates(WIDTH)
        local = domain.direction(self._points(step.start, step.end) - domain.to_world[:3, 3])
        shares = np.full(len(local), step.h / len(local))
        self._solver.fire.add(local.T, shares, smoke=given.smoke * self._smoke, heat=given.heat)
        if self._jet.any():
            jet = np.tile(self._jet[:, None], len(local))
            stirring.drag(self._solver.gas, local.T, jet, shares * np.pi * WIDTH**2)


class Rig:
    """The domain is a `box` that stands on the origin, with cells of 10 cm."""

    def __init__(
        self, box, path=lambda _: (0, 0, 0.5), colliders=(), smoke=1.0, jet=(0, 0, 0), **settings
    ):
        defaults = {name: setting.default for name, setting in KIND.settings.items()}
        settings = defaults | {"resolution": round(max(box) / CELL), "size": WIDTH} | settings
        static = {MATRIX: pose((0, 0, box[2] / 2), scale=np.divide(box, 2))}
        self.job = Job("smoke", 1, settings, FPS, 0, 240, static | collider_statics(colliders))
        self._colliders, self.frame = colliders, 0
        self.solver = KIND.solver(self.job, self._chunk())
        self.solver.parts.insert(0, Ball(self.solver, path, smoke, jet))
        #: The cells that have been stepped, over all steps and windows.
        self.work = 0

    def _chunk(self):
        index = self.job.chunk_index(self.frame)
        times = self.job.sample_frames(index) / FPS
        return Chunk(self.job, index, collider_samples(self._colliders, times))

    @property
    def windows(self):
        return [*self.solver.clouds.pieces, self.solver]

    def run(self, frames):
        for _ in range(frames):
            self.solver.advance(self.frame, self._chunk())
            self.work += sum(each.steps * each.gas.domain.cells for each in self.windows)
            self.frame += 1
        return self

    def smoke(self):
        """Return the world positions (n, 3) of the cells with smoke, and their smoke in m²."""
        positions, amounts = [], []
        for gas in (each.gas for each in self.windows):
            values, matrix = gas.view(SMOKE), gas.domain.voxels_to_world(CELL)
            positions.append(np.argwhere(values) @ matrix[:3, :3].T + matrix[:3, 3])
            amounts.append(values[values != 0].astype(float) * CELL**3)
        return np.vstack(positions), np.concatenate(amounts)
