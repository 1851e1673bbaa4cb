"""The paths of a job's colliders through time, between the samples of their matrices."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...geometry import mesh_series
from .. import track
from . import frame_meshes, settings
from .settings import KINDS, MATRICES, MESH, SURFACES

#: In radians a step. A collider's points move in straight lines, so it must rotate little.
_MAX_ROTATION = 0.08
#: In metres: how far a collider may stray from a straight, steady path within a step.
_MAX_DEVIATION = 0.002
_MAX_STEPS = 64


class Paths:
    """Gives the colliders' poses at the ends of steps, and says how short those must be."""

    def __init__(self, job: Job) -> None:
        shapes = job.static.get(KINDS, np.zeros((0, 5), int))[:, 0]
        self._meshes = [int(index) for index in np.flatnonzero(shapes == MESH)]
        self._curves: tuple[Chunk, int, np.ndarray] | None = None
        #: The last chunk seen, and whether nothing changes in it.
        self._seen: tuple[Chunk | None, bool] = None, False
        self._radii = np.ones(len(shapes))  # In each one's own space.
        for index in self._meshes:
            self._radii[index] = np.ptp(job.static[settings.vertices(index)], axis=0).max() / 2

    def are_still(self, inputs: Chunk) -> bool:
        """Return whether no collider changes in a chunk.

        Most sets never move, and preparing them anew is most of a small scene's step.
        """
        if self._seen[0] is not inputs:
            deforming = any(settings.vertices(index) in inputs.arrays for index in self._meshes)
            deforming |= any(
                frame_meshes.is_in(inputs, i) and not mesh_series.is_still(inputs, settings.mesh(i))
                for i in self._meshes
            )
            series = (inputs.arrays[name] for name in (MATRICES, SURFACES))
            self._seen = inputs, not deforming and all((each == each[0]).all() for each in series)
        return self._seen[1]

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """Return how many steps it takes to follow the colliders through a frame."""
        if not len(self._radii) or self.are_still(inputs):
            return 1
        matrices = track.samples_of(inputs, MATRICES, frame)
        if any(
            settings.vertices(index) in inputs.arrays or frame_meshes.changes(inputs, index, frame)
            for index in self._meshes
        ):
            steps = SAMPLES_PER_FRAME
        elif (matrices == matrices[0]).all():
            return 1
        else:
            centres = matrices[:, :, :3, 3]
            deviation = np.abs(centres - np.linspace(centres[0], centres[-1], len(centres))).max()
            steps = min(math.ceil(math.sqrt(deviation / _MAX_DEVIATION)), SAMPLES_PER_FRAME)
        axes = matrices[:, :, :3, :3]
        axes = axes / np.maximum(np.linalg.norm(axes, axis=2, keepdims=True), 1e-30)
        turn = np.linalg.norm(np.diff(axes, axis=0), axis=2).max() * SAMPLES_PER_FRAME
        return min(max(steps, math.ceil(turn / _MAX_ROTATION), 1), _MAX_STEPS)

    def poses(
        self, inputs: Chunk, frame: int, start: float, end: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (2, n, 3, 4) matrices at two fractions of a frame, and which ones jump."""
        samples = track.samples_of(inputs, MATRICES, frame)
        if self._curves is None or self._curves[0] is not inputs or self._curves[1] != frame:
            rows = samples[:, :, :3].reshape(len(samples), -1, 12)
            self._curves = inputs, frame, track.polynomials(rows)
        poses = np.array([track.evaluate(self._curves[2], fraction) for fraction in (start, end)])
        poses = poses.reshape(2, -1, 3, 4)
        return poses, self._teleport(samples, start, end, poses)

    def _teleport(
        self, samples: np.ndarray, start: float, end: float, poses: np.ndarray
    ) -> np.ndarray:
        """Teleport colliders that are keyed to jump clear of themselves, without a sweep."""
        strides = np.linalg.norm(np.diff(samples[:, :, :3, 3], axis=0), axis=2)
        sizes = 2 * self._radii * np.linalg.norm(samples[0, :, :3, :3], axis=1).max(axis=1)
        jumps = track.are_jumps(strides) & (strides > sizes)
        teleported = np.zeros(len(sizes), bool)
        for interval, index in np.argwhere(jumps):
            when = (interval + 1) / SAMPLES_PER_FRAME - 1e-6
            for half, fraction in enumerate((start, end)):
                if interval <= fraction * SAMPLES_PER_FRAME <= interval + 1:
                    poses[half, index] = samples[interval + (fraction > when), index, :3]
            if start < when < end:
                poses[0, index], teleported[index] = poses[1, index], True
        return teleported
