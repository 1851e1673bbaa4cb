"""Runs the crowd's solver on scenes of `route_rig`, and measures what the agents did."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from procanim_addon.core.base.job import Chunk
from procanim_addon.core.cache import ply
from procanim_addon.core.physics.gas_wind import settings as gas
from procanim_addon.core.solvers import group
from procanim_addon.core.solvers.crowd.kind import KIND
from support.route_rig import square


class Run:
    """The frames of crowds that are solved as one group. Agents yet to enter are NaN.

    `arrays` gives further animated arrays by name, each as a function of time.
    """

    def __init__(self, *scenes, fps=24.0, **arrays):
        self._scenes, self._arrays, self.fps = scenes, arrays, fps
        for scene in scenes:
            scene.job = replace(scene.job, fps=fps)
        self._job = replace(
            scenes[0].job,
            settings=group.joined_settings([scene.job.settings for scene in scenes]),
            static=scenes[0].job.static | group.join([scene.job.static for scene in scenes]),
        )
        self.frame, self._chunk = 1, self._sample(1)
        self.solver = KIND.solver(self._job, self._chunk)
        self.outputs = [self.solver.outputs()]

    def _sample(self, frame):
        chunks = [scene.chunk(frame) for scene in self._scenes]
        times = (self._job.sample_frames(chunks[0].index) - 1) / self.fps
        more = {name: np.array(list(map(at, times)), float) for name, at in self._arrays.items()}
        own = group.join([chunk.arrays for chunk in chunks])
        return Chunk(self._job, chunks[0].index, chunks[0].arrays | own | more)

    def play(self, seconds):
        for _ in range(round(seconds * self.fps)):
            if self._job.chunk_index(self.frame) != self._chunk.index:
                self._chunk = self._sample(self.frame)
            self.solver.advance(self.frame, self._chunk)
            self.outputs.append(self.solver.outputs())
            self.frame += 1
        return self

    def column(self, name):
        """Return a column as (frames, agents, ...)."""
        counts = [scene.job.settings["count"] for scene in self._scenes]
        frames = []
        for outputs in self.outputs:
            rows = []
            for count, own in zip(counts, group.split(outputs, len(counts)), strict=True):
                columns = KIND.result.decode(ply.grouped(own["points"]), {})
                rows.append(np.full((count, *columns[name].shape[1:]), np.nan))
                rows[-1][columns["id"]] = columns[name]
            frames.append(np.concatenate(rows))
        return np.array(frames)


def closest(positions):
    """Return the least distance in plan between any two agents, on any frame."""
    entered = (frame[~np.isnan(frame[:, 0]), :2] for frame in positions)
    return min(pdist(points).min(initial=np.inf) for points in entered)


def speeds(positions, fps=24):
    return np.linalg.norm(np.diff(positions[..., :2], axis=0), axis=2) * fps


def flow(times):
    """Return the agents a second who pass at `times`, leaving out the first and last tenth."""
    times = np.sort(times)[len(times) // 10 : -len(times) // 10]
    return (len(times) - 1) / (times[-1] - times[0])


def sideways(positions, headings):
    """Return the share of all the way that was covered across the heading."""
    steps, headings = np.diff(positions[..., :2], axis=0), headings[1:]
    across = steps[..., 0] * np.sin(headings) - steps[..., 1] * np.cos(headings)
    return np.abs(across).sum() / np.linalg.norm(steps, axis=2).sum()


def area(x, y, half):
    return [square((x, y, 0), half)]


def box_distance(points, matrix):
    """Return the distance in plan from a box, negative inside."""
    half = np.linalg.norm(matrix[:2, :2], axis=0)
    past = np.abs((points[..., :2] - matrix[:2, 3]) @ (matrix[:2, :2] / half)) - half
    return np.linalg.norm(np.maximum(past, 0), axis=-1) + np.minimum(past.max(axis=-1), 0)


def blast(scene, seconds, x=0.0, y=0.0):
    """Give a scene a shock, and return the clock that its `Run` needs."""
    scene.job.static[gas.SHOCKS] = np.array([[1 + 24 * seconds, x, y, 0.5, 2, 60, 0.1]])
    scene.job.static[gas.RANGE] = np.array([1, 1000, 24.0])
    return {gas.CLOCK: lambda t: (1 + 24 * t, 1)}
