"""Samples a *run-in*: frames before a job's own, in which armatures ease out of their rest pose.

All else stands still meanwhile, as it is at the frame where the run-in ends.
"""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Object

from ..base.scratch import evaluation_scene, helpers
from . import posed_copies
from .mesh_proxy import same_topology
from .pose_blend import PoseBlend
from .reader import Needs, Reader
from .samples import Request, Samples

#: The fractions of a run-in at which the rigs start to move and arrive. The rest is for settling.
_LEAVES, _ARRIVES = 0.1, 0.7


@dataclass
class RunInPlan:
    """What a job keeps of its run-in. It holds no bpy data."""

    end: int  # The frame at which it arrives.
    posed_at: int  # The frame whose pose it leads to. That is `end`, except in a loop.
    frames: int  # Its length, but for any wait in the rest pose before that.
    #: For each of the request's meshes, whether its rest shape differs from that at `end`.
    reshaped: tuple[bool, ...] = ()
    #: Likewise whether its topology does, where that may change.
    remade: tuple[bool, ...] = ()

    def fractions(self, frames: np.ndarray) -> np.ndarray:
        """Return how far the rigs are from rest at some frames."""
        t = 1 + (frames - self.end) / self.frames
        t = np.clip((t - _LEAVES) / (_ARRIVES - _LEAVES), 0, 1)
        return t * t * (3 - 2 * t)


class RunIn:
    """Replaces samples by those of the run-in. It adds helpers to the file until `cleanup` closes.

    The rigs that ease are those of the objects `worn`, which ease in place. If one of those has
    none, it lies where its wearer rests, so all others ease too, from where they rest.
    """

    def __init__(
        self, request: Request, worn: list[Object], scene: bpy.types.Scene, cleanup: ExitStack
    ) -> None:
        self._request, self._scene, self._cleanup = request, scene, cleanup
        own = [_rigs_of([obj]) for obj in worn]
        self._in_place = all(own)
        self._objects = [obj for obj in request.placed if obj not in request.baked]
        self._rigs = _rigs_of(worn if self._in_place else self._objects)
        self._end = 0

    def moves(self, obj: Object) -> bool:
        """Return whether an object follows a rig that eases."""
        return bool(posed_copies.followers([obj], self._rigs))

    def first(self, plan: RunInPlan, posed: Samples) -> Samples:
        """Return the first sample, given that at the run-in's end, and complete the plan."""
        self._end = plan.posed_at
        rest, copies = self._poser.first, self._poser.copies
        matrices = {o: rest.matrices.get(copies.get(o), rows) for o, rows in posed.matrices.items()}
        meshes = {o: rest.meshes.get(copies.get(o), mesh) for o, mesh in posed.meshes.items()}
        plan.reshaped = tuple(
            not np.array_equal(meshes[obj].vertices, posed.meshes[obj].vertices)
            for obj in self._request.meshes
        )
        plan.remade = tuple(
            obj in self._request.changing and not same_topology(meshes[obj], posed.meshes[obj])
            for obj in self._request.meshes
        )
        return replace(posed, matrices=matrices, meshes=meshes)

    def over(self, plan: RunInPlan, frames: np.ndarray, posed: Samples) -> Samples:
        """Return the samples at some frames, given those at the same or the run-in's end."""
        self._end = plan.posed_at
        matrices = {obj: rows.copy() for obj, rows in posed.matrices.items()}
        meshes, shapes, series = dict(posed.meshes), {}, {}
        for obj, reshaped, remade in zip(
            self._request.meshes, plan.reshaped, plan.remade, strict=True
        ):
            mesh = meshes[obj]
            if remade or (reshaped and mesh.series):
                series[obj] = mesh.at_each(len(frames))
            elif reshaped:
                shapes[obj] = np.empty((len(frames), *mesh.vertices.shape), np.float32)
                shapes[obj][:] = mesh.vertices if mesh.moving is None else mesh.moving
                meshes[obj] = replace(mesh, moving=shapes[obj])
        fractions = plan.fractions(frames)
        for fraction in np.unique(fractions[fractions < 1]):
            eased, rows = self._poser.at(float(fraction)), fractions == fraction
            for obj, copy in self._poser.copies.items():
                if copy in eased.matrices:
                    matrices[obj][rows] = eased.matrices[copy]
                if obj in shapes and eased.meshes[copy].series:
                    series[obj] = meshes[obj].at_each(len(frames))
                    del shapes[obj]
                if obj in shapes:
                    mesh = eased.meshes[copy]
                    shapes[obj][rows] = mesh.vertices if mesh.moving is None else mesh.moving
                for row in np.flatnonzero(rows) if obj in series else ():
                    (series[obj][row],) = eased.meshes[copy].at_each(1)
        for obj, each in series.items():
            meshes[obj] = replace(meshes[obj], moving=None, series=each)
        return replace(posed, matrices=matrices, meshes=meshes)

    @cached_property
    def _poser(self) -> _Poser:
        args = self._request, self._objects, self._rigs, self._in_place
        return _Poser(*args, self._end, self._scene, self._cleanup)


class _Poser:
    """Samples copies of what follows the rigs, at any blend from rest to the pose at `frame`."""

    def __init__(
        self,
        request: Request,
        objects: list[Object],
        rigs: list[Object],
        in_place: bool,
        frame: int,
        scene: bpy.types.Scene,
        cleanup: ExitStack,
    ) -> None:
        self._frame, self._blends = frame, {}
        needs_real = Needs(Request(rigs)).real_scene
        with evaluation_scene(scene, needs_real) as scratch, helpers(scratch) as watchers:
            for rig in rigs:
                leads = in_place and _rigs_of([rig]) == [rig]
                self._blends[rig] = PoseBlend(rig, frame, leads, watchers)
        made = cleanup.enter_context(helpers(scene))
        self.copies = copies = posed_copies.copy_followers(objects, rigs, made)
        copied = Request(
            [copies[obj] for obj in objects if obj in copies],
            {copies[o]: g for o, g in request.meshes.items() if o in copies and o in objects},
            bodies={copies[obj]: groups for obj, groups in request.bodies.items() if obj in copies},
            changing=frozenset(copies[obj] for obj in request.changing if obj in copies),
        )
        self._reader = Reader(copied, scene, cleanup)
        self._pose(0)
        self._start, self.first = self._reader.start(frame, frame)

    def _pose(self, fraction: float) -> None:
        for rig, blend in self._blends.items():
            blend.apply(self.copies[rig], fraction)

    def at(self, fraction: float) -> Samples:
        self._pose(fraction)
        return self._reader.read(np.array([float(self._frame)]), self._start)


def _rigs_of(objects: list[Object]) -> list[Object]:
    return [obj for obj in posed_copies.inputs_of(objects) if obj.type == "ARMATURE" and obj.pose]
