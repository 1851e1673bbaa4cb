"""Runs the smoke's solver directly, fed at given points."""

import numpy as np

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.physics.fire import matter
from procanim_addon.core.physics.fire.flame_look import EDGE
from procanim_addon.core.physics.fire.parts import Part
from procanim_addon.core.physics.fire.sources.layout import GIVES
from procanim_addon.core.physics.gas.domain import MATRIX
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import pose
from support.looped_jobs import looped

KIND = KINDS["smoke"]
DEFAULTS = {name: setting.default for name, setting in KIND.settings.items()}


class Disc(Part):
    """A level disc that gives a source's values until `until` seconds."""

    def __init__(self, centre, size=1.0, until=np.inf, color=(1, 1, 1), **values):
        turns = np.arange(1000)
        outward = size / 2 * np.sqrt((turns + 0.5) / len(turns)) * np.exp(2.39996j * turns)
        self.points = np.transpose([outward.real, outward.imag, 0 * turns]) + centre
        self.size, self.until, self.color, self.values = size, until, color, values
        self.solver = None

    def needs_cells(self, inputs, frame, until):
        return self.points

    def before_step(self, step):
        seconds = np.clip(self.until - step.start / step.inputs.job.fps, 0, step.h)
        rates, domain = matter.rates(self.size)._asdict(), self.solver.gas.domain
        amounts = {name: value * rates[name] * seconds for name, value in self.values.items()}
        points = domain.direction(self.points - domain.to_world[:3, 3]).T
        shares = np.full(len(self.points), 1 / len(self.points))
        self.solver.fire.add(points, shares, **amounts, color=np.array(self.color))


class Plume:
    """The domain is a box that stands on the origin. For `lap`, see `looped`."""

    def __init__(self, *discs, box=(4, 4, 6), fps=24, lap=None, **settings):
        gives = [("fuel" in disc.values, False, min(disc.color) < 1) for disc in discs]
        static = {MATRIX: pose((0, 0, box[2] / 2), scale=np.divide(box, 2)), GIVES: np.array(gives)}
        settings = DEFAULTS | {"resolution": 36, "size": discs[0].size, "fade": 0.0} | settings
        self.job = Job("smoke", 1, settings, fps, 0, 2000, static)
        self.job = looped(self.job, *lap) if lap else self.job
        self.frame = self.job.first_frame
        self.solver = KIND.solver(self.job, Chunk(self.job, 0, {}))
        self.solver.parts[:0] = discs
        for disc in discs:
            disc.solver = self.solver

    def run(self, seconds):
        for _ in range(round(seconds * self.job.fps)):
            self.solver.advance(self.frame, Chunk(self.job, self.job.chunk_index(self.frame), {}))
            self.frame += 1
        return self

    def voxels(self, name="density"):
        """Return a grid's active voxels: world positions (n, 3), values, and the volume of one."""
        return active(self.solver.fire.grids()[name])

    def mass(self):
        _, values, volume = self.voxels()
        return values.sum(dtype=float) * volume

    def centre(self):
        positions, values, _ = self.voxels()
        return np.average(positions, axis=0, weights=values)


def active(grid):
    used = grid.values.any(axis=3) if grid.values.ndim == 4 else grid.values != 0
    positions = (np.argwhere(used) + grid.first) @ grid.to_world[:3, :3].T + grid.to_world[:3, 3]
    return positions, grid.values[used], np.linalg.det(grid.to_world)


def flame_statistics(size=1.0, fuel=1.0, fps=24, resolution=64, seconds=6.0):
    """Burn a pool. Return its median flame height in widths, and its puffs a second times √width.

    `seconds` are those of a pool 1 m wide.
    """
    pool = Disc((0, 0, 0.05 * size), size, fuel=fuel)
    box = np.array([3, 3, 6]) * size
    plume = Plume(pool, box=box, fps=fps, resolution=resolution, smoke_life=size**0.5)
    plume.run(2 * size**0.5)
    heights, areas = [], []
    for _ in range(round(seconds * size**0.5 * fps)):
        positions, flame, _ = plume.run(1 / fps).voxels("flame")
        z = positions[flame > EDGE, 2] / size
        heights.append(z.max())
        areas.append(np.sum(abs(z - 0.8) < 0.15))
    power = abs(np.fft.rfft((areas - np.mean(areas)) * np.hanning(len(areas)), 2048)) ** 2
    rates = np.fft.rfftfreq(2048, 1 / fps) * size**0.5
    return np.median(heights), np.average(rates, weights=power)
