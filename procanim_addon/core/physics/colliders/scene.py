"""Turns a job's colliders into the tables that the kernels read, step by step."""

from __future__ import annotations

import itertools

import numpy as np

from ...base.job import Chunk, Job
from ...geometry import triangle_bvh
from ...geometry.bvh import FAR
from ...geometry.bvh_build import hilbert_order
from ...geometry.watertight import is_closed, is_oriented
from . import settings
from .paths import Paths
from .records import BOUNCES, COLLIDER, DIES, STICKS, World
from .settings import CYLINDER, KINDS, MATRICES, MESH, PLANE, SPHERE, SURFACES

#: A fraction of a mesh's size. It closes the seams between deforming triangles, whose paths are
#: only nearly known.
_DEFORMING_MARGIN = 5e-4
#: A fraction of its coordinates. Where many slivers meet, rounding would let a point through.
_TIP_MARGIN = 5e-5


class Colliders:
    """A job's colliders. `world` holds them as they are during the step last given to `move`.

    `origin` is the point of the scene, in metres, that the simulation measures from.
    """

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray) -> None:
        self._job, self._origin = job, origin
        kinds = job.static.get(KINDS, np.zeros((0, 5), int))
        records: np.ndarray = np.zeros(len(kinds), COLLIDER)
        shape, container, endless, stick, kill = kinds.T
        records["shape"], records["container"] = shape, container * (shape != PLANE)
        records["endless"] = endless * (shape == PLANE)
        records["closed"] = (shape != PLANE) | (endless > 0)
        records["response"] = np.where(kill, DIES, np.where(stick, STICKS, BOUNCES))
        self._meshes = [int(index) for index in np.flatnonzero(shape == MESH)]
        self._primitives = np.flatnonzero(shape != MESH)
        self._indices = {i: self._triangles(records[i], i, first) for i in self._meshes}
        #: What each mesh's tables were filled from.
        self._filled: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._paths, self._poses = Paths(job), np.zeros(0)
        #: The last chunk moved to, if nothing changes in it.
        self._settled: Chunk | None = None

        meshes = [records[index] for index in self._meshes]
        self.world = World(records, *triangle_bvh.allocate_meshes(meshes))

    def __len__(self) -> int:
        return len(self.world.colliders)

    def _triangles(self, record: np.void, index: int, first: Chunk) -> np.ndarray:
        """Return a mesh's triangles in BVH order, facing the free side if it is closed."""
        local, triangles = (
            self._job.static[n(index)] for n in (settings.vertices, settings.triangles)
        )
        linear = first.arrays[MATRICES][0, index, :3, :3]
        points = (local - local.mean(axis=0)) @ linear.T
        record["count"], record["closed"] = len(triangles), is_closed(local, triangles)
        flipped = np.linalg.det(linear) < 0
        if record["closed"]:
            record["oriented"] = is_oriented(local, triangles)
            flipped = (np.linalg.det(points[triangles]).sum() < 0) != bool(record["container"])
        return hilbert_order(points, triangles[:, ::-1] if flipped else triangles)

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """Return how many steps it takes to follow the colliders through a frame."""
        return self._paths.steps_wanted(inputs, frame)

    def move(self, inputs: Chunk, frame: int, start: float, end: float) -> None:
        """Prepare the step between two fractions of the way from `frame` to the next."""
        if not len(self) or self._settled is inputs:
            return
        self._settled = inputs if self._paths.are_still(inputs) else None
        records = self.world.colliders
        poses, records["teleported"] = self._paths.poses(inputs, frame, start, end)
        poses[..., 3] -= self._origin
        records["restitution"], records["friction"] = inputs.at(SURFACES, frame + start).T
        if not np.array_equal(poses, self._poses):
            self._poses = poses
            inverse = _set_motion(records, poses)
            chosen = records[self._primitives]
            _update_primitives(chosen, poses[:, self._primitives], inverse[self._primitives])
            records[self._primitives] = chosen
        for index in self._meshes:
            name = settings.vertices(index)
            shapes = [
                inputs.at(name, frame + fraction)
                if name in inputs.arrays
                else self._job.static[name]
                for fraction in (start, end)
            ]
            self._update_mesh(index, poses[:, index], shapes)

    def _update_mesh(self, index: int, poses: np.ndarray, shapes: list[np.ndarray]) -> None:
        """Refit a mesh to its vertices at both ends of the step, and set its bounds."""
        record = self.world.colliders[index]
        triangles = self.world.triangles
        boxes = self.world.boxes
        old_poses, old_shape = self._filled.get(index, (np.zeros(0), None))
        if old_shape is shapes[0] and np.array_equal(old_poses, poses):
            return
        self._filled[index] = poses, shapes[0]
        record["deforming"] = shapes[0] is not shapes[1] and not np.array_equal(
            shapes[0], shapes[1]
        )
        halves = 1 + record["deforming"]
        for half in range(halves):
            points = shapes[half] @ poses[1, :, :3].T.astype(np.float32)
            points += poses[1, :, 3].astype(np.float32)
            triangle_bvh.refit(record, points, self._indices[index], triangles, boxes, half > 0)
        root = boxes[:, record["levels"][record["depth"]]].reshape(4, 3)[: 2 * halves]
        corners = np.array(
            list(itertools.product(*zip(root.min(axis=0), root.max(axis=0), strict=True)))
        )
        record["margin"] = max(
            _DEFORMING_MARGIN * np.ptp(corners, axis=0).max() * record["deforming"],
            min(_TIP_MARGIN * np.abs(corners).max(), 1e-3) * (record["count"] > 2),
        )
        back = poses[0, :, :3] @ np.linalg.pinv(poses[1, :, :3])
        both = np.vstack([corners, (corners - poses[1, :, 3]) @ back.T + poses[0, :, 3]])
        record["low"] = both.min(axis=0) - record["margin"]
        record["high"] = both.max(axis=0) + record["margin"]
        record["extent"] = np.abs(both).max()


def _set_motion(records: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Set the motion between a step's (2, n, 3, 4) matrices, and return the last's inverse."""
    flat, linear, centre = records["shape"] == PLANE, poses[..., :3].copy(), poses[..., 3]
    planes = linear[:, flat]
    normals = np.cross(planes[..., 0], planes[..., 1])
    # A mirrored plane keeps the side that its own Z points to.
    own = np.sum(normals * planes[..., 2], axis=-1, keepdims=True)
    lengths = np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-30)
    linear[..., 2][:, flat] = normals / np.where(own < 0, -lengths, lengths)
    inverse = np.linalg.pinv(linear)

    records["rotating"] = (linear[0] != linear[1]).any(axis=(1, 2))
    records["moving"] = (records["rotating"] > 0) | (centre[0] != centre[1]).any(axis=1)
    spin, shift = (linear[1] - linear[0]) @ inverse[0], centre[1] - centre[0]
    records["spin"], records["shift"] = spin, shift + (spin @ shift[..., None])[..., 0]
    records["centre"] = centre[1]
    return inverse[1]


def _update_primitives(records: np.ndarray, poses: np.ndarray, rows: np.ndarray) -> None:
    """Set primitives' bounds, axes and sizes. `rows` are the inverse matrices at the step's end."""
    shape, centre = records["shape"], poses[..., 3]
    reach = np.abs(poses[..., :3] * np.where(shape[:, None, None] == PLANE, [1, 1, 0], 1)).sum(
        axis=3
    )
    reach[:, records["endless"] > 0] = FAR
    records["low"], records["high"] = (centre - reach).min(axis=0), (centre + reach).max(axis=0)
    records["extent"] = np.abs(centre).max(axis=(0, 2))
    for kind, count in ((SPHERE, 3), (CYLINDER, 2)):
        # A round shape is the same however it is turned, so its axes can be made orthogonal.
        _, sizes, axes = np.linalg.svd(rows[shape == kind, :count], full_matrices=False)
        rows[shape == kind, :count] = sizes[..., None] * axes
        records["elliptical"][shape == kind] = sizes[:, 0] > sizes[:, -1] * (1 + 1e-6)
    half = 1 / np.maximum(np.linalg.norm(rows, axis=2), 1e-9)
    records["axes"] = rows * half[..., None]
    half[shape == PLANE, 2] = 0
    records["half"] = half
