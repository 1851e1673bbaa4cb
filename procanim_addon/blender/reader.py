"""Evaluates matrices, channels and meshes at true subframes, all in one scene."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import bpy
import numpy as np

from ..core.errors import InputError
from . import dependencies, mesh_inputs
from .mesh_proxy import MeshProxy
from .samples import Request, Samples, Surface
from .scratch import evaluation_scene, follower, gauge, go_to, lend


class Needs:
    """What a request depends on, and so how it has to be evaluated."""

    def __init__(self, request: Request) -> None:
        self.placed = dependencies.closure(request.placed)
        self.meshes = mesh_inputs.walk(request.meshes)
        self.blocks = self.placed | self.meshes.blocks
        self.physics = mesh_inputs.has_physics(self.meshes)
        self.rigid_bodies = dependencies.has_rigid_bodies(self.blocks)
        self.stepped = self.physics or self.rigid_bodies
        self.real_scene = self.physics or dependencies.needs_real_scene(self.blocks)


class Reader:
    """It holds bpy data, and adds helpers to the file until `cleanup` closes."""

    def __init__(self, request: Request, real: bpy.types.Scene, cleanup: ExitStack) -> None:
        self._request, self._cleanup = request, cleanup
        needs = Needs(request)
        self._scene = cleanup.enter_context(evaluation_scene(real, needs.real_scene))
        starts = [mesh_inputs.physics_start(needs.meshes, real)] if needs.physics else []
        if needs.rigid_bodies and real.rigidbody_world:
            starts.append(real.rigidbody_world.point_cache.frame_start)
        #: Where Blender's own physics starts, if there is any.
        self._start = min(starts, default=None)

        self._followers = {o: lend(self._scene, follower(o), cleanup) for o in request.placed}
        self._keyed = [c for c in request.channels if dependencies.is_animated(*c)]
        self._gauge = lend(self._scene, gauge(self._keyed), cleanup) if self._keyed else None
        self._deforming = {o: self._proxy(o) for o in request.meshes if mesh_inputs.can_deform(o)}

    def _proxy(self, obj: bpy.types.Object) -> MeshProxy:
        return MeshProxy(obj, self._request.meshes[obj], self._scene, self._cleanup)

    def first(self, frame: int) -> Samples:
        """The one sample at which a job starts."""
        fixed = {o: self._proxy(o) for o in self._request.meshes if o not in self._deforming}
        for earlier in range(frame if self._start is None else self._start, frame):
            go_to(self._scene, earlier)
        depsgraph = go_to(self._scene, frame)
        meshes = {obj: proxy.surface(depsgraph) for obj, proxy in (fixed | self._deforming).items()}
        row = self._row(depsgraph)
        for proxy in fixed.values():
            proxy.retire()
        return self._samples(row[None], meshes)

    def read(self, frames: np.ndarray, first: dict[bpy.types.Object, Surface]) -> Samples:
        # Blender's physics moves only from one whole frame to the next.
        whole = np.arange(math.floor(frames[0]), math.ceil(frames[-1]) + 1)
        visited = frames if self._start is None else whole
        rows: list[np.ndarray] = []
        shapes: dict[bpy.types.Object, list[np.ndarray]] = {obj: [] for obj in self._deforming}
        for frame in visited:
            depsgraph = go_to(self._scene, frame)
            rows.append(self._row(depsgraph))
            for obj, proxy in self._deforming.items():
                shapes[obj].append(_matched(obj, proxy.vertices(depsgraph), first[obj], frame))
        table = np.array(rows)
        if self._start is not None:
            table = np.stack([np.interp(frames, whole, column) for column in table.T], axis=1)
        meshes = {obj: first[obj] for obj in self._request.meshes}
        for obj, shape in shapes.items():
            if any(vertices is not first[obj].vertices for vertices in shape):
                moving = np.array(shape) if self._start is None else _between(shape, frames)
                meshes[obj] = replace(first[obj], moving=moving)
        return self._samples(table, meshes)

    def _row(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        """Every world matrix and keyed channel."""
        row = [np.ravel(f.evaluated_get(depsgraph).matrix_world) for f in self._followers.values()]
        if self._gauge:
            dials = self._gauge.evaluated_get(depsgraph)
            row.append(np.array([dials[str(index)] for index in range(len(self._keyed))]))
        return np.concatenate(row, dtype=np.float64)

    def _samples(self, rows: np.ndarray, meshes: dict[bpy.types.Object, Surface]) -> Samples:
        matrices = {
            obj: rows[:, 16 * i : 16 * i + 16].reshape(-1, 4, 4)
            for i, obj in enumerate(self._followers)
        }
        values = {
            (obj, path): np.full(len(rows), float(obj.path_resolve(path)))
            for obj, path in self._request.channels
        }
        values.update(zip(self._keyed, rows[:, 16 * len(matrices) :].T, strict=True))
        return Samples(matrices, values, meshes)


def _matched(
    obj: bpy.types.Object, vertices: np.ndarray, first: Surface, frame: float
) -> np.ndarray:
    """The vertices; if they have not moved, the very array of the first frame."""
    if len(vertices) != len(first.vertices):
        raise InputError(
            f"'{obj.name}' goes from {len(first.vertices):,} to {len(vertices):,} vertices at "
            f"frame {frame:g}. Its mesh may deform but must keep its vertices: apply or turn off "
            "the modifier that changes them."
        )
    return first.vertices if np.array_equal(vertices, first.vertices) else vertices


def _between(shapes: Sequence[np.ndarray], frames: np.ndarray) -> np.ndarray:
    """Shapes at whole frames, from the first of `frames` on, interpolated to all of them."""
    moving = np.empty((len(frames), *shapes[0].shape), np.float32)
    for row, time in enumerate(frames - math.floor(frames[0])):
        before, after = shapes[math.floor(time)], shapes[math.ceil(time)]
        moving[row] = before + (after - before) * np.float32(time % 1)
    return moving
