"""Turns a job's colliders into the tables that the kernels read, step by step."""

from __future__ import annotations

import math

import numpy as np

from .. import track
from ..job import SAMPLES_A_FRAME, Chunk, Job
from . import layout as at
from . import settings as names
from . import trees
from .closed import is_closed
from .settings import CYLINDER, MESH, PLANE, SPHERE

#: In radians a step. A collider's points move in straight lines, which is this good for a turn.
_MOST_TURN = 0.08
#: In metres: how far a collider may stray from a straight, steady path within a step.
_MOST_SWERVE = 0.002
_MOST_STEPS = 64


class Colliders:
    """`world` holds the colliders as they are during the step last given to `move`."""

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray) -> None:
        self._job, self._origin = job, origin
        kinds = job.static.get(names.KINDS, np.zeros((0, 5), int))
        records = np.zeros(len(kinds), at.COLLIDER)
        shape, container, endless, stick, kill = kinds.T
        records["shape"], records["container"] = shape, container * (shape != PLANE)
        records["endless"] = endless * (shape == PLANE)
        records["closed"] = (shape != PLANE) | (records["endless"] > 0)
        records["fate"] = np.where(kill, at.DIES, np.where(stick, at.STICKS, at.BOUNCES))
        self._meshes = [int(index) for index in np.flatnonzero(shape == MESH)]
        self._primitives = np.flatnonzero(shape != MESH)
        self._indices = {i: self._triangles(records[i], i, first) for i in self._meshes}
        #: What each half of each mesh's tables was filled from.
        self._filled: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}
        self._curves: tuple[int, np.ndarray] | None = None
        self._poses = np.zeros(0)

        self.world = records, *trees.tables([records[index] for index in self._meshes])

    def __len__(self) -> int:
        return len(self.world[0])

    def _triangles(self, record: np.void, index: int, first: Chunk) -> np.ndarray:
        """In the tree's order, and for a closed mesh with their fronts to where particles belong."""
        local, triangles = (self._job.static[n(index)] for n in (names.vertices, names.triangles))
        linear = first.arrays[names.MATRICES][0, index, :3, :3]
        points = (local - local.mean(axis=0)) @ linear.T
        record["count"], record["closed"] = len(triangles), is_closed(local, triangles)
        flipped = np.linalg.det(linear) < 0
        if record["closed"]:
            flipped = (np.linalg.det(points[triangles]).sum() < 0) != bool(record["container"])
        return trees.ordered(points, triangles[:, ::-1] if flipped else triangles)

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """How many steps it takes to follow the colliders through a frame."""
        if not len(self):
            return 1
        matrices = track.samples_of(inputs, names.MATRICES, frame)
        if any(names.vertices(index) in inputs.arrays for index in self._meshes):
            steps = SAMPLES_A_FRAME
        elif (matrices == matrices[0]).all():
            return 1
        else:
            centres = matrices[:, :, :3, 3]
            swerve = np.abs(centres - np.linspace(centres[0], centres[-1], len(centres))).max()
            steps = min(math.ceil(math.sqrt(swerve / _MOST_SWERVE)), SAMPLES_A_FRAME)
        axes = matrices[:, :, :3, :3]
        axes = axes / np.maximum(np.linalg.norm(axes, axis=2, keepdims=True), 1e-30)
        turn = np.linalg.norm(np.diff(axes, axis=0), axis=2).max() * SAMPLES_A_FRAME
        return min(max(steps, math.ceil(turn / _MOST_TURN), 1), _MOST_STEPS)

    def move(self, inputs: Chunk, frame: int, start: float, end: float) -> None:
        """Prepare the step between two shares of the way from `frame` to the next."""
        if not len(self):
            return
        records = self.world[0]
        if self._curves is None or self._curves[0] != frame:
            samples = track.samples_of(inputs, names.MATRICES, frame)[:, :, :3]
            self._curves = frame, track.polynomials(samples.reshape(len(samples), -1, 12))
        poses = np.array([track.evaluate(self._curves[1], share) for share in (start, end)])
        poses = poses.reshape(2, -1, 3, 4)
        poses[..., 3] -= self._origin
        records["restitution"], records["friction"] = inputs.at(names.SURFACES, frame + start).T
        if len(self._primitives) and not np.array_equal(poses, self._poses):
            chosen = records[self._primitives]
            _place_primitives(chosen, poses[:, self._primitives])
            records[self._primitives] = chosen
        self._poses = poses
        for index in self._meshes:
            name = names.vertices(index)
            shapes = [
                inputs.at(name, frame + share) if name in inputs.arrays else self._job.static[name]
                for share in (start, end)
            ]
            self._place_mesh(index, poses[:, index], shapes)

    def _place_mesh(self, index: int, poses: np.ndarray, shapes: list[np.ndarray]) -> None:
        record, triangles, boxes = self.world[0][index], *self.world[1:]
        for half, (pose, shape) in enumerate(zip(poses, shapes, strict=True)):
            old_pose, old_shape = self._filled.get((index, half), (np.zeros(0), None))
            if old_shape is not shape or not np.array_equal(old_pose, pose):
                points = (shape @ pose[:, :3].T + pose[:, 3]).astype(np.float32)
                tables = (np.split(table, 2)[half] for table in (triangles, boxes))
                trees.refit(record, points, self._indices[index], *tables)
                self._filled[index, half] = pose, shape
        bends = shapes[0] is not shapes[1] and not np.array_equal(*shapes)
        record["turning"] = bends or not np.array_equal(poses[0, :, :3], poses[1, :, :3])
        record["moving"] = bends or not np.array_equal(*poses)
        root = boxes[:, record["levels"][record["depth"]]].reshape(4, 3)
        record["low"], record["high"] = root.min(axis=0), root.max(axis=0)
        record["extent"] = np.abs(root).max()


def _place_primitives(records: np.ndarray, poses: np.ndarray) -> None:
    """From the (2, n, 3, 4) matrices at the start and the end of a step."""
    shape, linear, centre = records["shape"], poses[..., :3].copy(), poses[..., 3]
    reach = np.abs(linear * np.where(shape[:, None, None] == PLANE, [1, 1, 0], 1)).sum(axis=3)
    reach[:, records["endless"] > 0] = at.FAR
    records["low"], records["high"] = (centre - reach).min(axis=0), (centre + reach).max(axis=0)
    planes = linear[:, shape == PLANE]
    normals = np.cross(planes[..., 0], planes[..., 1])
    # A mirrored plane keeps the side that its own Z points to.
    own = np.sum(normals * planes[..., 2], axis=-1, keepdims=True)
    lengths = np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-30)
    linear[..., 2][:, shape == PLANE] = normals / np.where(own < 0, -lengths, lengths)
    inverse = np.linalg.pinv(linear)

    records["turning"] = (linear[0] != linear[1]).any(axis=(1, 2))
    records["moving"] = (records["turning"] > 0) | (centre[0] != centre[1]).any(axis=1)
    spin, shift = (linear[1] - linear[0]) @ inverse[0], centre[1] - centre[0]
    records["spin"], records["shift"] = spin, shift + (spin @ shift[..., None])[..., 0]
    records["centre"], records["extent"] = centre[1], np.abs(centre).max(axis=(0, 2))

    rows = inverse[1]
    for kind, count in ((SPHERE, 3), (CYLINDER, 2)):
        # A round shape is the same however it is turned, so its axes can be made square.
        _, sizes, axes = np.linalg.svd(rows[shape == kind, :count], full_matrices=False)
        rows[shape == kind, :count] = sizes[..., None] * axes
        records["uneven"][shape == kind] = sizes[:, 0] > sizes[:, -1] * (1 + 1e-6)
    half = 1 / np.maximum(np.linalg.norm(rows, axis=2), 1e-9)
    records["axes"] = rows * half[..., None]
    half[shape == PLANE, 2] = 0
    records["half"] = half
