"""Turns a simulation object into a job."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.job import SETTING, Arrays, Chunk, Job
from ...core.base.settings import POINTERS
from ...core.cache.bake_folder import Manifest
from ...core.physics.colliders.fit import Fit
from ...core.physics.gas_wind.settings import CLOCK
from ...core.solvers.registry import KINDS
from ..base import dependencies, units
from ..kinds import adapters
from ..sampling import collider_arrays, mesh_proxy
from ..sampling.reader import Needs, Reader, Start
from ..sampling.samples import Channel, Request, Samples, joined
from ..scene import colliders, gas_source, mesh_inputs, simulation
from . import gas_bakes


class SampledJob(Job):
    """A job, with what its chunks need to know of its first frame. It holds no bpy data."""

    starts: list[Start]
    fits: list[Fit | None]
    gas: gas_bakes.GasBake | None
    unit_scale = 1.0

    @property
    def chunk_count(self) -> int:
        return super().chunk_count if KINDS[self.kind].result.frame_by_frame else 0

    def revision_of(self, manifest: Manifest) -> int | None:
        """The solver's revision with which a bake was made from this very job, if it was."""
        # Settings that an earlier release lacked are at their defaults, or the fingerprint differs.
        known = {name: value for name, value in self.settings.items() if name in manifest.settings}
        for revision in range(self.revision, -1, -1):
            job = dataclasses.replace(self, settings=known, revision=revision)
            if job.digest() == manifest.job_hash:
                return revision
        return None


class Sampler:
    """Samples one simulation's inputs. It holds bpy data, so it lives only inside `sampler`."""

    def __init__(self, obj: bpy.types.Object, cleanup: ExitStack) -> None:
        self._obj, self._adapter = obj, adapters.of(obj)
        self._kind = simulation.kind_of(obj)
        _require_targets(obj)
        self._keyed = _keyed_settings(obj)
        settings = Request(channels=[c for channels in self._keyed.values() for c in channels])
        own = joined([adapters.request(obj), settings])
        _require_plain_meshes(obj, own)
        self._colliders = colliders.acting_on(obj)
        _require_plain_colliders(self._colliders)
        requests = [own, *map(collider_arrays.request, self._colliders)]
        _require_independent(obj, joined(requests))
        scene = simulation.scene_of(obj)
        self._unit = units.scale(scene)
        self._readers = [Reader(request, scene, cleanup) for request in _by_scene(requests)]

    def _settings(self, samples: Samples) -> Arrays:
        arrays = {}
        for name, channels in self._keyed.items():
            columns = [samples.values[channel] for channel in channels]
            rows = columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
            arrays[name] = units.from_sampled(self._obj, self._kind.settings[name], rows)
        return arrays

    def job(self, frame_start: int, frame_end: int) -> SampledJob:
        if frame_end < frame_start:
            raise InputError(
                f"frame_end ({frame_end}) is before frame_start ({frame_start}). Swap or move them."
            )
        fps = simulation.frame_rate(simulation.scene_of(self._obj))
        values = simulation.solver_values(self._obj)
        job = SampledJob(self._kind.name, self._kind.revision, values, fps, frame_start, frame_end)
        job.unit_scale, job.gas = self._unit, gas_bakes.of(self._obj)
        job.static.update(job.gas.static() if job.gas else {})
        begun = [reader.start(job.first_frame, frame_end) for reader in self._readers]
        job.starts = [start for start, _ in begun]
        samples = _merged([first for _, first in begun]).in_metres(self._unit)
        job.settings.update({n: rows[0].tolist() for n, rows in self._settings(samples).items()})
        job.static.update(self._adapter.static(self._obj, samples))
        job.fits = collider_arrays.choose(self._colliders, samples)
        job.static.update(collider_arrays.static(self._colliders, job.fits, samples))
        return job

    def first_chunk(self, job: SampledJob) -> Chunk | None:
        """None for a job that is all static, which is checked here in the same way."""
        if job.chunk_count:
            return self.chunk(job, 0)
        self._kind.check(Chunk(job, 0, {}))
        return None

    def chunk(self, job: SampledJob, index: int) -> Chunk:
        frames, readers = job.sample_frames(index), zip(self._readers, job.starts, strict=True)
        samples = _merged([reader.read(frames, start) for reader, start in readers])
        samples = samples.in_metres(job.unit_scale)
        keyed = {SETTING + name: rows for name, rows in self._settings(samples).items()}
        chunk = Chunk(job, index, self._adapter.animated(self._obj, samples) | keyed)
        chunk.arrays.update(collider_arrays.animated(self._colliders, job.fits, samples, chunk))
        if gas := gas_source.of(self._obj):
            chunk.arrays[CLOCK] = gas_source.clock(self._obj, gas, frames)
        chunk.refuse_non_finite()
        self._kind.check(chunk)
        return chunk


@contextmanager
def sampler(obj: bpy.types.Object) -> Iterator[Sampler]:
    """Leaves nothing behind, so that a save or an undo step never catches a helper."""
    with ExitStack() as cleanup:
        yield Sampler(obj, cleanup)


def _keyed_settings(obj: bpy.types.Object) -> dict[str, list[Channel]]:
    paths = {path for path, _ in dependencies.animated_channels(obj)}
    keyed = {}
    for name, setting in simulation.kind_of(obj).settings.items():
        path = simulation.data_path(obj, setting)
        if setting.keyable and not setting.is_look and path in paths:
            ends = ("[0]", "[1]", "[2]") if setting.type == "vector" else ("",)
            keyed[name] = [(obj, path + end) for end in ends]
    return keyed


def _by_scene(requests: list[Request]) -> list[Request]:
    """Keep what follows Blender's physics apart, so that the rest still gets true subframes."""
    if len(requests) == 1 or not Needs(joined(requests)).stepped:
        return [joined(requests)]
    stepped = [Needs(request).real_scene for request in requests]
    groups = ([r for r, s in zip(requests, stepped, strict=True) if s == x] for x in (False, True))
    return [joined(group) for group in groups if group]


def _merged(parts: list[Samples]) -> Samples:
    """Where two readers have the same object, the first one's samples count."""
    samples = Samples()
    for part in reversed(parts):
        samples.matrices.update(part.matrices)
        samples.values.update(part.values)
        for obj, surface in part.meshes.items():
            if obj not in samples.meshes or samples.meshes[obj].weights is None:
                samples.meshes[obj] = surface
    return samples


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


def _require_plain_meshes(obj: bpy.types.Object, request: Request) -> None:
    for other in request.meshes:
        if other != obj and simulation.is_simulation(other):
            raise InputError(
                f"'{other.name}' is another simulation, whose baked geometry cannot be an input. "
                "Choose an ordinary object."
            )


def _require_plain_colliders(acting: list[colliders.Collider]) -> None:
    for other in (collider.obj for collider in acting):
        if simulation.is_simulation(other) and simulation.kind_of(other).result.moves_own_vertices:
            raise InputError(
                f"the collider '{other.name}' has springs, whose baked shape cannot be an input. "
                "Remove the collider from it, or its springs."
            )


def _require_independent(obj: bpy.types.Object, request: Request) -> None:
    needs = Needs(request)
    if adapters.result_of(obj).plays_from_cache and (needs.placed[obj] or obj in needs.meshes.read):
        raise InputError(
            "one of its inputs is attached to its own baked geometry. "
            "Remove that vertex parent, constraint or modifier."
        )
    for other in needs.meshes.shaped:
        is_read = other in needs.meshes.read
        is_simulation = (
            simulation.is_simulation(other) and adapters.result_of(other).plays_from_cache
        )
        if is_simulation and is_read:
            raise InputError(
                f"a mesh that it uses is made from the baked geometry of '{other.name}'. "
                "Take that simulation out of the modifier or the instanced collection."
            )
        if is_simulation and mesh_inputs.keeps_state(other):
            raise InputError(
                f"'{other.name}' has both Blender's physics and a ProcAnim simulation. "
                "Put the simulation on an object of its own, and point it at this mesh."
            )
        if mesh_proxy.in_edit_mode(other) and (is_read or mesh_inputs.keeps_state(other)):
            raise InputError(f"it depends on '{other.name}', which is in Edit Mode. Leave that.")
    for block in needs.blocks if bpy.app.autoexec_fail else ():
        for curve in dependencies.drivers(block):
            if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                raise InputError(
                    f"a driver on '{block.name}' needs Python, which is off for this file. "
                    "Allow the file's scripts (--trust-scripts on the command line)."
                )
