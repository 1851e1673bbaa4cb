"""Turns a job's colliders into the tables that the kernels read, step by step."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...geometry import bvh_build
from ...geometry.watertight import is_closed, is_oriented
from .. import track
from . import layout as at
from . import settings as names
from .settings import CYLINDER, MESH, PLANE, SPHERE

#: In radians a step. A collider's points move in straight lines, which is this good for a turn.
_MOST_TURN = 0.08
#: In metres: how far a collider may stray from a straight, steady path within a step.
_MOST_SWERVE = 0.002
_MOST_STEPS = 64
#: Of a mesh's size. A bending triangle's path is only nearly known; this keeps its seams tight.
_BENDING_MARGIN = 5e-4
#: Of its coordinates. In a tip where many slivers meet, rounding would let a mere point through.
_TIP_MARGIN = 5e-5


class Colliders:
    """`world` holds the colliders as they are during the step last given to `move`."""

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray) -> None:
        self._job, self._origin = job, origin
        kinds = job.static.get(names.KINDS, np.zeros((0, 5), int))
        records: np.ndarray = np.zeros(len(kinds), at.COLLIDER)
        shape, container, endless, stick, kill = kinds.T
        records["shape"], records["container"] = shape, container * (shape != PLANE)
        records["endless"] = endless * (shape == PLANE)
        records["closed"] = (shape != PLANE) | (endless > 0)
        records["fate"] = np.where(kill, at.DIES, np.where(stick, at.STICKS, at.BOUNCES))
        self._meshes = [int(index) for index in np.flatnonzero(shape == MESH)]
        self._primitives = np.flatnonzero(shape != MESH)
        self._indices = {i: self._triangles(records[i], i, first) for i in self._meshes}
        #: What each mesh's tables was filled from.
        self._filled: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._curves: tuple[int, np.ndarray] | None = None
        self._poses = np.zeros(0)
        #: The last chunk seen and whether nothing changes in it; and the last such one moved to.
        self._seen: tuple[Chunk | None, bool] = None, False
        self._settled: Chunk | None = None
        self._radii = np.ones(len(records))  # In each one's own space.
        for index in self._meshes:
            self._radii[index] = np.ptp(job.static[names.vertices(index)], axis=0).max() / 2

        self.world = records, *bvh_build.tables([records[index] for index in self._meshes])

    def __len__(self) -> int:
        return len(self.world[0])

    def _triangles(self, record: np.void, index: int, first: Chunk) -> np.ndarray:
        """In the tree's order; a closed mesh's face the side on which particles belong."""
        local, triangles = (self._job.static[n(index)] for n in (names.vertices, names.triangles))
        linear = first.arrays[names.MATRICES][0, index, :3, :3]
        points = (local - local.mean(axis=0)) @ linear.T
        record["count"], record["closed"] = len(triangles), is_closed(local, triangles)
        flipped = np.linalg.det(linear) < 0
        if record["closed"]:
            record["oriented"] = is_oriented(local, triangles)
            flipped = (np.linalg.det(points[triangles]).sum() < 0) != bool(record["container"])
        return bvh_build.ordered(points, triangles[:, ::-1] if flipped else triangles)

    def _stand_still(self, inputs: Chunk) -> bool:
        """Most sets never move, and preparing them anew is most of a small scene's step."""
        if self._seen[0] is not inputs:
            bending = any(names.vertices(index) in inputs.arrays for index in self._meshes)
            series = (inputs.arrays[name] for name in (names.MATRICES, names.SURFACES))
            self._seen = inputs, not bending and all((each == each[0]).all() for each in series)
        return self._seen[1]

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """How many steps it takes to follow the colliders through a frame."""
        if not len(self) or self._stand_still(inputs):
            return 1
        matrices = track.samples_of(inputs, names.MATRICES, frame)
        if any(names.vertices(index) in inputs.arrays for index in self._meshes):
            steps = SAMPLES_PER_FRAME
        elif (matrices == matrices[0]).all():
            return 1
        else:
            centres = matrices[:, :, :3, 3]
            swerve = np.abs(centres - np.linspace(centres[0], centres[-1], len(centres))).max()
            steps = min(math.ceil(math.sqrt(swerve / _MOST_SWERVE)), SAMPLES_PER_FRAME)
        axes = matrices[:, :, :3, :3]
        axes = axes / np.maximum(np.linalg.norm(axes, axis=2, keepdims=True), 1e-30)
        turn = np.linalg.norm(np.diff(axes, axis=0), axis=2).max() * SAMPLES_PER_FRAME
        return min(max(steps, math.ceil(turn / _MOST_TURN), 1), _MOST_STEPS)

    def move(self, inputs: Chunk, frame: int, start: float, end: float) -> None:
        """Prepare the step between two shares of the way from `frame` to the next."""
        if not len(self) or self._settled is inputs:
            return
        self._settled = inputs if self._stand_still(inputs) else None
        records = self.world[0]
        if self._curves is None or self._curves[0] != frame:
            samples = track.samples_of(inputs, names.MATRICES, frame)[:, :, :3]
            self._curves = frame, track.polynomials(samples.reshape(len(samples), -1, 12))
        poses = np.array([track.evaluate(self._curves[1], share) for share in (start, end)])
        poses = poses.reshape(2, -1, 3, 4)
        poses[..., 3] -= self._origin
        self._cut(track.samples_of(inputs, names.MATRICES, frame), start, end, poses)
        records["restitution"], records["friction"] = inputs.at(names.SURFACES, frame + start).T
        if not np.array_equal(poses, self._poses):
            self._poses = poses
            inverse = _place(records, poses)
            chosen = records[self._primitives]
            _shape_primitives(chosen, poses[:, self._primitives], inverse[self._primitives])
            records[self._primitives] = chosen
        for index in self._meshes:
            name = names.vertices(index)
            shapes = [
                inputs.at(name, frame + share) if name in inputs.arrays else self._job.static[name]
                for share in (start, end)
            ]
            self._shape_mesh(index, poses[:, index], shapes)

    def _cut(self, samples: np.ndarray, start: float, end: float, poses: np.ndarray) -> None:
        """Let a collider that is keyed to jump clear of itself do so without sweeping the way."""
        strides = np.linalg.norm(np.diff(samples[:, :, :3, 3], axis=0), axis=2)
        sizes = 2 * self._radii * np.linalg.norm(samples[0, :, :3, :3], axis=1).max(axis=1)
        jumps, self.world[0]["jumped"] = track.are_jumps(strides) & (strides > sizes), False
        for interval, index in np.argwhere(jumps):
            when = (interval + 1) / SAMPLES_PER_FRAME - 1e-6
            for half, share in enumerate((start, end)):
                if interval <= share * SAMPLES_PER_FRAME <= interval + 1:
                    poses[half, index] = samples[interval + (share > when), index, :3]
                    poses[half, index, :, 3] -= self._origin
            if start < when < end:
                poses[0, index], self.world[0]["jumped"][index] = poses[1, index], True

    def _shape_mesh(self, index: int, poses: np.ndarray, shapes: list[np.ndarray]) -> None:
        record, triangles, boxes = self.world[0][index], *self.world[1:]
        old_poses, old_shape = self._filled.get(index, (np.zeros(0), None))
        if old_shape is shapes[0] and np.array_equal(old_poses, poses):
            return
        self._filled[index] = poses, shapes[0]
        record["bending"] = shapes[0] is not shapes[1] and not np.array_equal(shapes[0], shapes[1])
        halves = 1 + record["bending"]
        for half in range(halves):
            points = shapes[half] @ poses[1, :, :3].T.astype(np.float32)
            points += poses[1, :, 3].astype(np.float32)
            tables = (np.split(table, 2)[half] for table in (triangles, boxes))
            bvh_build.refit(record, points, self._indices[index], *tables)
        root = boxes[:, record["levels"][record["depth"]]].reshape(4, 3)[: 2 * halves]
        corners = np.array(
            list(itertools.product(*zip(root.min(axis=0), root.max(axis=0), strict=True)))
        )
        record["margin"] = max(
            _BENDING_MARGIN * np.ptp(corners, axis=0).max() * record["bending"],
            min(_TIP_MARGIN * np.abs(corners).max(), 1e-3) * (record["count"] > 2),
        )
        back = poses[0, :, :3] @ np.linalg.pinv(poses[1, :, :3])
        both = np.vstack([corners, (corners - poses[1, :, 3]) @ back.T + poses[0, :, 3]])
        record["low"] = both.min(axis=0) - record["margin"]
        record["high"] = both.max(axis=0) + record["margin"]
        record["extent"] = np.abs(both).max()


def _place(records: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Set the motion between a step's (2, n, 3, 4) matrices, and return the last's inverse."""
    flat, linear, centre = records["shape"] == PLANE, poses[..., :3].copy(), poses[..., 3]
    planes = linear[:, flat]
    normals = np.cross(planes[..., 0], planes[..., 1])
    # A mirrored plane keeps the side that its own Z points to.
    own = np.sum(normals * planes[..., 2], axis=-1, keepdims=True)
    lengths = np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-30)
    linear[..., 2][:, flat] = normals / np.where(own < 0, -lengths, lengths)
    inverse = np.linalg.pinv(linear)

    records["turning"] = (linear[0] != linear[1]).any(axis=(1, 2))
    records["moving"] = (records["turning"] > 0) | (centre[0] != centre[1]).any(axis=1)
    spin, shift = (linear[1] - linear[0]) @ inverse[0], centre[1] - centre[0]
    records["spin"], records["shift"] = spin, shift + (spin @ shift[..., None])[..., 0]
    records["centre"] = centre[1]
    return inverse[1]


def _shape_primitives(records: np.ndarray, poses: np.ndarray, rows: np.ndarray) -> None:
    """`rows` are those of the inverse matrices at the end of the step."""
    shape, centre = records["shape"], poses[..., 3]
    reach = np.abs(poses[..., :3] * np.where(shape[:, None, None] == PLANE, [1, 1, 0], 1)).sum(
        axis=3
    )
    reach[:, records["endless"] > 0] = at.FAR
    records["low"], records["high"] = (centre - reach).min(axis=0), (centre + reach).max(axis=0)
    records["extent"] = np.abs(centre).max(axis=(0, 2))
    for kind, count in ((SPHERE, 3), (CYLINDER, 2)):
        # A round shape is the same however it is turned, so its axes can be made square.
        _, sizes, axes = np.linalg.svd(rows[shape == kind, :count], full_matrices=False)
        rows[shape == kind, :count] = sizes[..., None] * axes
        records["uneven"][shape == kind] = sizes[:, 0] > sizes[:, -1] * (1 + 1e-6)
    half = 1 / np.maximum(np.linalg.norm(rows, axis=2), 1e-9)
    records["axes"] = rows * half[..., None]
    half[shape == PLANE, 2] = 0
    records["half"] = half
