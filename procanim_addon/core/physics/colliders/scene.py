"""Turns a job's colliders into the tables that the kernels read, step by step."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from ...base.job import Chunk, Job
from ...geometry import triangle_bvh
from ...geometry.bvh import FAR
from ...geometry.bvh_build import hilbert_order
from ...geometry.watertight import is_closed, is_oriented
from . import frame_meshes, settings, slabs
from .frame_meshes import FrameMesh
from .paths import Paths
from .records import BOUNCES, COLLIDER, DIES, STICKS, World
from .settings import CYLINDER, KINDS, MATRICES, MESH, PLANE, SPHERE, SURFACES

#: A fraction of a mesh's size. It closes the seams between deforming triangles, whose paths are
#: only nearly known.
_DEFORMING_MARGIN = 5e-4
#: A fraction of its coordinates. Where many slivers meet, rounding would let a point through.
_TIP_MARGIN = 5e-5


class _Ordering(NamedTuple):
    """A mesh's triangles in BVH order, facing the free side if it is closed."""

    indices: np.ndarray
    size: int  # How many are no padding.
    closed: bool
    oriented: bool


class Colliders:
    """A job's colliders. `world` holds them as they are during the step last given to `move`.

    That may replace `world`, and renumber its triangles, when a new frame begins.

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
        self._linear = {i: first.arrays[MATRICES][0, i, :3, :3].copy() for i in self._meshes}
        self._static = {i: self._ordered(records[i], i, *self._rest(i)) for i in self._meshes}
        #: Each mesh as the tables are laid out for it: as in `_static`, or from a chunk's series.
        self._ordering = dict(self._static)
        self._series: dict[int, FrameMesh] = {}
        #: What each mesh's tables were filled from.
        self._filled: dict[int, tuple[np.ndarray, np.ndarray | None]] = {}
        self._paths, self._poses = Paths(job), np.zeros(0)
        #: The last chunk moved to, if nothing changes in it.
        self._settled: Chunk | None = None
        self._lay_out(records)

    def __len__(self) -> int:
        return len(self.world.colliders)

    def _rest(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self._job.static[settings.vertices(index)], self._job.static[
            settings.triangles(index)
        ]

    def _ordered(
        self, record: np.void, index: int, local: np.ndarray, triangles: np.ndarray
    ) -> _Ordering:
        if not len(triangles):
            return _Ordering(triangles, 0, False, False)
        linear, closed = self._linear[index], is_closed(local, triangles)
        points = (local - local.mean(axis=0)) @ linear.T
        flipped = np.linalg.det(linear) < 0
        if closed:
            flipped = (np.linalg.det(points[triangles]).sum() < 0) != bool(record["container"])
        indices = hilbert_order(points, triangles[:, ::-1] if flipped else triangles)
        return _Ordering(indices, len(triangles), closed, closed and is_oriented(local, triangles))

    def _lay_out(self, records: np.ndarray) -> None:
        """Make a new `world`, with empty tables for the meshes as `_ordering` has them."""
        for index, ordering in self._ordering.items():
            record = records[index]
            record["closed"], record["oriented"] = ordering.closed, ordering.oriented
            record["count"] = max(ordering.size, 1)
        tables = triangle_bvh.allocate_meshes([records[index] for index in self._meshes])
        for index in (i for i, ordering in self._ordering.items() if not ordering.size):
            record = records[index]
            record["count"] = record["deforming"] = 0
            record["low"], record["high"] = FAR, -FAR
        self.world, self._filled = World(records, *tables, slabs.allocate(tables[0])), {}

    def _follow_series(self, inputs: Chunk, frame: int) -> None:
        """Take up the meshes that a frame begins with, where those are new."""
        is_outdated = False
        for index in self._meshes:
            key, old = frame_meshes.key(inputs, index, frame), self._series.get(index)
            if key == (old.key if old else ()):
                continue
            self._series.pop(index, None)
            ordering = self._static[index]
            if key:
                mesh = self._series[index] = FrameMesh(inputs, index, frame)
                # The order depends on that mesh alone, so that anchors mean the same after Resume.
                if old and old.is_like(mesh):
                    continue
                if not np.array_equal(mesh.triangles, self._rest(index)[1]):
                    record = self.world.colliders[index]
                    ordering = self._ordered(record, index, mesh.vertices, mesh.triangles)
            is_outdated |= ordering is not self._ordering[index]
            self._ordering[index] = ordering
        if is_outdated:
            self._lay_out(self.world.colliders.copy())

    def changes(self, inputs: Chunk, frame: int) -> bool:
        """Return whether `finish_frame` has anything to do."""
        return any(frame_meshes.changes(inputs, index, frame) for index in self._meshes)

    def finish_frame(
        self,
        inputs: Chunk,
        frame: int,
        positions: np.ndarray,
        radii: np.ndarray | float,
        anchors: np.ndarray | None = None,
        chosen: np.ndarray | bool = True,
    ) -> None:
        """Go on to the meshes of `frame` + 1, and keep the `chosen` spheres on their side of them.

        `positions` (3, n) and `anchors` (see `sphere_rows`) are changed in place. If any mesh
        `changes`, `world` is left standing still at the frame's end.
        """
        if not self.changes(inputs, frame):
            return
        from .handover import Handover, Side, move_free  # Only here, for its kernels.

        self._follow_series(inputs, frame)
        old_records, old_ordering = self.world.colliders, dict(self._ordering)
        changing = {index: mesh for index, mesh in self._series.items() if mesh.changes}
        self._place(inputs, frame, 1, 1, following=True)
        records, radii = self.world.colliders, np.broadcast_to(radii, positions.shape[1:])
        anchors = np.zeros(len(radii), np.float32) if anchors is None else anchors
        columns = -1 - anchors.astype(np.int64)
        for index in self._meshes:
            local = columns - old_records["first"][index]
            stuck = np.flatnonzero((local >= 0) & (local < old_records["count"][index]))
            local, mesh, pose = local[stuck], changing.get(index), self._poses[1, index]
            if mesh and not len(mesh.next_triangles):
                local[:] = -1
            elif mesh and (mesh.is_remade or len(stuck)):
                new = Side(
                    _posed(mesh.next_vertices, pose),
                    mesh.next_triangles,
                    self._ordering[index].indices,
                )
                old = None
                if len(mesh.triangles):
                    old = Side(_posed(mesh.ends, pose), mesh.triangles, old_ordering[index].indices)
                handover = Handover(old, new, bool(records["container"][index]))
                if len(stuck):
                    shifts, local = handover.restick(positions[:, stuck].T, local)
                    positions[:, stuck] += shifts.T
                if mesh.is_remade:
                    free = chosen & (columns == -1)
                    free[stuck[local < 0]] = True
                    move_free(handover, self.world, index, positions, radii, free)
            anchors[stuck] = np.where(local < 0, 0, -1 - records["first"][index] - local)

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """Return how many steps it takes to follow the colliders through a frame."""
        return self._paths.steps_wanted(inputs, frame)

    def move(self, inputs: Chunk, frame: int, start: float, end: float) -> None:
        """Prepare the step between two fractions of the way from `frame` to the next."""
        if not len(self) or self._settled is inputs:
            return
        self._settled = inputs if self._paths.are_still(inputs) else None
        self._place(inputs, frame, start, end)

    def _place(
        self, inputs: Chunk, frame: int, start: float, end: float, following: bool = False
    ) -> None:
        """Do as `move`. With `following`, a series gives the mesh of the frame after."""
        self._follow_series(inputs, frame + following)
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
            if mesh := self._series.get(index):
                shapes = [mesh.at(fraction - following) for fraction in (start, end)]
            elif name in inputs.arrays:
                shapes = [inputs.at(name, frame + fraction) for fraction in (start, end)]
            else:
                shapes = [self._job.static[name]] * 2
            if records["count"][index]:
                self._update_mesh(index, poses[:, index], shapes)

    def _update_mesh(self, index: int, poses: np.ndarray, shapes: list[np.ndarray]) -> None:
        """Refit a mesh to its vertices at both ends of the step, and set its bounds."""
        record = self.world.colliders[index]
        triangles = self.world.triangles
        boxes = self.world.boxes
        old_poses, old_shape = self._filled.get(index, (np.zeros(0), None))
        if old_shape is shapes[0] is shapes[1] and np.array_equal(old_poses, poses):
            return
        self._filled[index] = poses, shapes[0] if shapes[0] is shapes[1] else None
        record["deforming"] = shapes[0] is not shapes[1] and not np.array_equal(
            shapes[0], shapes[1]
        )
        halves = 1 + record["deforming"]
        for half in range(halves):
            points = _posed(shapes[half], poses[1])
            triangle_bvh.refit(
                record, points, self._ordering[index].indices, triangles, boxes, half > 0
            )
        if not record["deforming"]:
            slabs.fit(record, triangles, self.world.slabs)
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


def _posed(local: np.ndarray, pose: np.ndarray) -> np.ndarray:
    points = local @ pose[:, :3].T.astype(np.float32)
    points += pose[:, 3].astype(np.float32)
    return points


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
