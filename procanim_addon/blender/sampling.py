"""Evaluates animated objects at true subframes, and turns a simulation object into a job."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ..core.errors import InputError
from ..core.job import SETTING, Arrays, Chunk, Job
from ..core.settings import POINTERS
from . import adapters, dependencies, simulation
from .scratch import evaluation_scene, follower, go_to, lend


class Sampler:
    """Samples one simulation's inputs. It holds bpy data, so it lives only inside `sampler`."""

    def __init__(self, obj: bpy.types.Object, cleanup: ExitStack) -> None:
        self._obj, self._adapter = obj, adapters.of(obj)
        self._kind = simulation.kind_of(obj)
        _require_targets(obj)
        self._objects = list(dict.fromkeys([obj, *self._adapter.inputs(obj)]))
        blocks = dependencies.closure(self._objects)
        _require_independent(obj, blocks)
        self._scene = cleanup.enter_context(evaluation_scene(simulation.scene_of(obj), blocks))
        self._rigid = dependencies.has_rigid_bodies(blocks) and self._scene.rigidbody_world

        self._proxies = [lend(self._scene, follower(o), cleanup) for o in self._objects]
        paths = {path for path, _ in dependencies.animated_channels(obj)}
        self._keyed = [
            name
            for name, setting in self._kind.settings.items()
            if setting.keyable and simulation.data_path(obj, setting) in paths
        ]
        if self._keyed:
            self._twin = lend(self._scene, obj.copy(), cleanup)
            self._twin.modifiers.clear()
            self._twin.hide_viewport = False
            self._twin.procanim.kind = ""

    def _evaluate(self, frame: float) -> np.ndarray:
        """Every world matrix and keyed setting, in one row."""
        depsgraph = go_to(self._scene, frame)
        row = [np.ravel(proxy.evaluated_get(depsgraph).matrix_world) for proxy in self._proxies]
        if self._keyed:
            values = getattr(self._twin.evaluated_get(depsgraph).procanim, self._kind.name)
            row.append(np.array([getattr(values, name) for name in self._keyed]))
        return np.concatenate(row, dtype=np.float64)

    def _rows(self, frames: np.ndarray, first: bool) -> np.ndarray:
        if not self._rigid:
            return np.array([self._evaluate(frame) for frame in frames])
        # Rigid bodies move only from one whole frame to the next, starting at their first.
        whole = np.arange(math.floor(frames[0]), math.ceil(frames[-1]) + 1)
        for frame in range(self._rigid.point_cache.frame_start, whole[0]) if first else ():
            go_to(self._scene, frame)
        rows = np.array([self._evaluate(frame) for frame in whole])
        return np.stack([np.interp(frames, whole, column) for column in rows.T], axis=1)

    def _sample(self, frames: np.ndarray, first: bool) -> tuple[adapters.Matrices, Arrays]:
        rows = self._rows(frames, first)
        matrices = {
            obj: rows[:, 16 * i : 16 * i + 16].reshape(-1, 4, 4)
            for i, obj in enumerate(self._objects)
        }
        keyed = rows[:, 16 * len(self._objects) :]
        return matrices, {name: keyed[:, i] for i, name in enumerate(self._keyed)}

    def job(self, frame_start: int, frame_end: int) -> Job:
        if frame_end < frame_start:
            raise InputError(
                f"frame_end ({frame_end}) is before frame_start ({frame_start}). Swap or move them."
            )
        fps = simulation.frame_rate(simulation.scene_of(self._obj))
        values = simulation.solver_values(self._obj)
        job = Job(self._kind.name, self._kind.revision, values, fps, frame_start, frame_end)
        matrices, keyed = self._sample(np.array([job.first_frame]), first=True)
        job.settings.update({name: float(samples[0]) for name, samples in keyed.items()})
        job.static.update(self._adapter.static(self._obj, matrices))
        return job

    def chunk(self, job: Job, index: int) -> Chunk:
        matrices, keyed = self._sample(job.sample_frames(index), first=False)
        arrays = self._adapter.animated(self._obj, matrices)
        chunk = Chunk(job, index, arrays | {SETTING + name: keyed[name] for name in keyed})
        chunk.refuse_non_finite()
        self._kind.check(chunk)
        return chunk


@contextmanager
def sampler(obj: bpy.types.Object) -> Iterator[Sampler]:
    """Leaves nothing behind, so that a save or an undo step never catches a helper."""
    with ExitStack() as cleanup:
        yield Sampler(obj, cleanup)


def _require_targets(obj: bpy.types.Object) -> None:
    for setting in simulation.kind_of(obj).settings.values():
        if setting.type not in POINTERS or setting.is_look:
            continue
        if name := simulation.deleted_target(obj, setting):
            raise InputError(
                f"its {setting.name} '{name}' was deleted. Choose another, or clear the setting."
            )
        if simulation.value_of(obj, setting) == obj:
            raise InputError(f"it cannot be its own {setting.name}. Choose another object.")


def _require_independent(obj: bpy.types.Object, blocks: dict[bpy.types.ID, bool]) -> None:
    if blocks[obj]:
        raise InputError(
            "one of its inputs is attached to its own baked geometry. "
            "Remove that vertex parent or constraint."
        )
    for block in blocks if bpy.app.autoexec_fail else ():
        for curve in dependencies.drivers(block):
            if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                raise InputError(
                    f"a driver on '{block.name}' needs Python, which is off for this file. "
                    "Allow the file's scripts (--trust-scripts on the command line)."
                )
