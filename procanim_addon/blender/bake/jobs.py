"""Turns a simulation object, with all that it is solved with, into a job."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import bpy
import numpy as np

from ...core.base.errors import InputError, about
from ...core.base.job import SETTING, Arrays, Chunk, Job
from ...core.base.settings import POINTERS
from ...core.cache.manifest import Manifest
from ...core.physics.colliders.fit import Fit
from ...core.physics.gas_wind.settings import CLOCK
from ...core.solvers import group
from ...core.solvers.kind import Product
from ...core.solvers.registry import KINDS
from ..base import dependencies, units
from ..base.scenes import scene_of
from ..kinds import adapters
from ..sampling import collider_arrays, idle_modifiers, mesh_proxy, repeats, source_arrays
from ..sampling.baked_surface import Remesher, override_playback
from ..sampling.reader import Needs, Reader, Start, can_change
from ..sampling.run_in import RunIn, RunInPlan
from ..sampling.samples import Channel, Request, Samples, joined
from ..scene import gas_source, mesh_inputs, retiming, simulation, vanishing
from ..scene.products import has_baked_surface, provides
from . import graph, groups, links, memo, source_bakes, storage
from .fingerprint import members_in_order
from .source_bakes import SourceBake


class SampledJob(Job):
    """A job, with what its chunks need to know of its first frame. It holds no bpy data."""

    starts: list[Start]
    fits: list[Fit | None]
    sources: list[SourceBake]
    #: As `Manifest.unrepeating`.
    unrepeating: list[str]
    unit_scale = 1.0
    run_in: RunInPlan | None = None

    @property
    def chunk_count(self) -> int:
        return super().chunk_count if KINDS[self.kind].result.frame_by_frame else 0

    def member_hashes(self) -> list[str]:
        """Return each member's `Manifest.job_hash`. They differ, as their frames do."""
        digest, count = self.digest(), len(group.member_settings(self))
        return [digest] if count == 1 else [f"{digest}-{index}" for index in range(count)]

    def revision_of(self, manifest: Manifest) -> int | None:
        """Return the solver's revision with which a bake was made from this same job, or None."""
        # Settings that an earlier release lacked are at their defaults, or the fingerprint differs.
        known = [
            {name: value for name, value in settings.items() if name in manifest.settings}
            for settings in group.member_settings(self)
        ]
        for revision in range(self.revision, -1, -1):
            job = dataclasses.replace(
                self, settings=group.joined_settings(known), revision=revision
            )
            if manifest.job_hash in job.member_hashes():
                return revision
        return None

    def link_sources(self, job_folder: Path) -> None:
        for source in self.sources:
            source.link_into(job_folder, len(group.member_settings(self)))


class _Member:
    """One object of a job: what to sample for it, and its own arrays."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self.obj, self.adapter = obj, adapters.of(obj)
        _require_targets(obj)
        self._keyed = _keyed_settings(obj)
        settings = Request(channels=[c for channels in self._keyed.values() for c in channels])
        self.colliders = groups.colliders_of(obj)
        own, *solids = links.requests(obj, self.colliders)
        _require_surfaces(obj, own)
        self.request = joined([own, settings])
        self.collider_requests = dict(zip(self.colliders, solids, strict=True))
        _require_independent(obj, joined([self.request, *solids]))

    def keyed_settings(self, samples: Samples) -> Arrays:
        arrays, declared = {}, simulation.kind_of(self.obj).settings
        for name, channels in self._keyed.items():
            columns = [samples.values[channel] for channel in channels]
            rows = columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
            arrays[name] = units.from_sampled(self.obj, declared[name], rows)
        return arrays

    def at_highest(self, job: Job) -> Job:
        """Return its own job as `Kind.lead_in` takes it, with each keyed setting at its highest."""
        if not self._keyed:
            return dataclasses.replace(job, settings=dict(job.settings), static={})
        request = Request(channels=[c for channels in self._keyed.values() for c in channels])
        with ExitStack() as cleanup:
            reader = Reader(request, scene_of(self.obj), cleanup)
            start, _ = reader.start(job.frame_start, job.frame_end)
            samples = reader.read(np.arange(job.frame_start, job.frame_end + 1.0), start)
        keyed = self.keyed_settings(samples.in_metres(units.of(self.obj)))
        highest = {name: rows.max(axis=0).tolist() for name, rows in keyed.items()}
        static = {SETTING + name: rows for name, rows in keyed.items()}
        return dataclasses.replace(job, settings=job.settings | highest, static=static)

    def animated(self, samples: Samples, frames: np.ndarray) -> Arrays:
        keyed = {SETTING + name: rows for name, rows in self.keyed_settings(samples).items()}
        arrays = self.adapter.animated(self.obj, samples) | keyed
        if gas := gas_source.of(self.obj):
            arrays[CLOCK] = gas_source.clock(self.obj, gas, frames)
        return arrays | source_arrays.clocks(self.obj, frames)


class Sampler:
    """Samples the inputs of a simulation and of all that it is solved with.

    It holds bpy data, so it lives only inside `sampler`.
    """

    def __init__(self, obj: bpy.types.Object, cleanup: ExitStack, estimate: bool) -> None:
        self._kind, self._scene = simulation.kind_of(obj), scene_of(obj)
        with memo.unchanging():
            #: The job's members, in its order.
            self.objects = members_in_order(obj)
            self._members = []
            for each in self.objects:
                with self._about(each):
                    self._members.append(_Member(each))
            self._surfaces = [] if estimate else graph.edges(obj, [Product.SURFACE])
        solids = {c: r for member in self._members for c, r in member.collider_requests.items()}
        self._colliders = list(solids)
        requests = [*(member.request for member in self._members), *solids.values()]
        self._estimate = estimate
        if estimate:
            requests = [dataclasses.replace(request, baked=frozenset()) for request in requests]
        self._unit = units.scale(self._scene)
        remeshers = _remeshers([edge.source for edge in self._surfaces])
        self._readers = [
            Reader(each, self._scene, cleanup, remeshers)
            for each in (*_by_scene(requests), *_further_lines(joined(requests)))
        ]
        self._is_stepped = any(reader.is_stepped for reader in self._readers)
        self._run_in_times = [member.adapter.run_in(member.obj) for member in self._members]
        worn = [o for o, times in zip(self.objects, self._run_in_times, strict=True) if times[0]]
        self._run_in = RunIn(joined(requests), worn, self._scene, cleanup) if worn else None

    def _about(self, member: bpy.types.Object) -> AbstractContextManager[None]:
        """Make errors name the member that they concern. The caller names a lone object."""
        return about(member.name) if len(self.objects) > 1 else nullcontext()

    @contextmanager
    def _surfaces_as_inputs(self, job: SampledJob) -> Iterator[None]:
        """Have the simulations whose surfaces are read play just those, from their full bakes."""
        source_bakes.require_unchanged(self._surfaces, job.sources)
        retimed = {e.source for e in self._surfaces if retiming.relative(e.reader, e.source)}
        with ExitStack() as cleanup:
            for source in dict.fromkeys(edge.source for edge in self._surfaces):
                if storage.previews.pop(source.session_uid, None):
                    storage.relink(source)
                timing = {} if source in retimed else retiming.NEUTRAL
                override_playback(
                    cleanup, source, adapters.of(source).baked_surface.inputs | timing
                )
            yield

    def job(self, frame_start: int, frame_end: int) -> SampledJob:
        if frame_end < frame_start:
            raise InputError(
                f"frame_end ({frame_end}) is before frame_start ({frame_start}). Swap or move them."
            )
        kind, fps = self._kind, simulation.frame_rate(self._scene)
        own = list(map(simulation.solver_values, self.objects))
        if any(values.get("loop") for values in own):
            own = [values | {"loop": True} for values in own]
        settings = group.joined_settings(own)
        job = SampledJob(kind.name, kind.revision, settings, fps, frame_start, frame_end)
        job.unit_scale = self._unit
        job.sources = [] if self._estimate else self._sources()
        with self._surfaces_as_inputs(job):
            if job.period:
                asked = self._as_asked(job)
                self._add_lead_in(job, asked)
            first_frame = job.wrapped(job.first_frame)
            begun = [reader.start(first_frame, job.last_frame) for reader in self._readers]
            samples = _merged([first for _, first in begun])
            job.unrepeating = self._unrepeating(job, [s for s, _ in begun]) if job.period else []
            if self._run_in:
                job.run_in = self._add_run_in(job, self._run_in)
                samples = self._run_in.first(job.run_in, samples)
        job.starts, samples = [start for start, _ in begun], samples.in_metres(self._unit)
        statics = []
        for member, values in zip(self._members, group.member_settings(job), strict=True):
            values.update({n: r[0].tolist() for n, r in member.keyed_settings(samples).items()})
            with self._about(member.obj):
                statics.append(member.adapter.static(member.obj, samples))
                source_bakes.require_in_domain(member.obj, job.sources, statics[-1])
        if job.period:
            self._add_laps(job, asked, statics, samples)
        for source in job.sources:
            statics[source.reader] |= source.static()
        job.fits = collider_arrays.choose(self._colliders, samples)
        solids = [each for each, fit in zip(self._colliders, job.fits, strict=True) if fit]
        if solids and len(statics) > 1:
            for member, static in zip(self._members, statics, strict=True):
                used = [each in member.collider_requests for each in solids]
                static[group.COLLIDERS_USED] = np.array(used)
        job.static.update(group.join(statics))
        job.static.update(collider_arrays.static(self._colliders, job.fits, samples))
        if solids and kind.plans_routes:
            job.static.update(collider_arrays.which_may_move(solids))
        if solids and not job.chunk_count:
            first = Chunk(job, 0, {})
            job.static.update(collider_arrays.animated(self._colliders, job.fits, samples, first))
        return job

    def _as_asked(self, job: SampledJob) -> list[Job]:
        """Return each member's job as `Kind.lead_in` takes it, with the artist's own pre-roll."""
        own = zip(self._members, group.member_jobs(job), strict=True)
        return [member.at_highest(each) for member, each in own]

    def _add_lead_in(self, job: SampledJob, asked: list[Job]) -> None:
        """Lengthen a loop's pre-roll to what its kind needs to be in full swing."""
        frames = max(job.frame_start - job.first_frame, *map(self._kind.lead_in, asked))
        # Blender's physics is recorded from the range's first frame on, and an animated mesh has
        # its rest shape there. So these must start a whole number of periods before it.
        is_mesh = self._kind.result.moves_own_vertices
        if self._is_stepped or (is_mesh and any(can_change(m.request) for m in self._members)):
            frames = math.ceil(frames / job.period) * job.period
        for settings in (job.settings, *group.member_settings(job)):
            settings["preroll"] = frames / job.fps

    def _add_laps(
        self, job: SampledJob, asked: list[Job], statics: list[Arrays], first: Samples
    ) -> None:
        """Lengthen it further if its arrays call for that: by whole periods, so that they hold."""
        frames, wanted = job.frame_start - job.first_frame, 0
        for member, own, static in zip(self._members, asked, statics, strict=True):
            arrays = static | member.adapter.animated(member.obj, first) | own.static
            wanted = max(wanted, self._kind.lead_in(dataclasses.replace(own, static=arrays)))
        if wanted > frames:
            frames += math.ceil((wanted - frames) / job.period) * job.period
            for settings in (job.settings, *group.member_settings(job)):
                settings["preroll"] = frames / job.fps

    def _unrepeating(self, job: SampledJob, starts: list[Start]) -> list[str]:
        ends = np.array([job.frame_start, job.last_frame], float)
        readers = zip(self._readers, starts, strict=True)
        names = repeats.unrepeating(
            _merged([reader.read(ends, start) for reader, start in readers])
        )
        for source in job.sources:
            if not source.manifest.period or job.period % source.manifest.period:
                names.append(source.manifest.owner)
        joined_up = {other.name for m in self._members for other in m.adapter.joins_ends_of(m.obj)}
        return [name for name in dict.fromkeys(names) if name not in joined_up]

    def _add_run_in(self, job: SampledJob, run_in: RunIn) -> RunInPlan:
        """Lengthen the pre-roll by the longest run-in, for each member that takes part in it."""
        seconds, wait = np.max(self._run_in_times, axis=0).tolist()
        end = job.first_frame
        plan = RunInPlan(end, job.wrapped(end), max(round(seconds * job.fps), 1))
        preroll = (job.frame_start - plan.end + plan.frames + round(wait * job.fps)) / job.fps
        each = zip(self.objects, self._run_in_times, group.member_settings(job), strict=True)
        for obj, (own, _), settings in each:
            if own or run_in.moves(obj):
                settings["preroll"] = preroll
        job.settings["preroll"] = preroll
        return plan

    @memo.unchanging()
    def _sources(self) -> list[SourceBake]:
        found = []
        for index, obj in enumerate(self.objects):
            with self._about(obj):
                found += source_bakes.of(obj, index)
        return found

    def first_chunk(self, job: SampledJob) -> Chunk | None:
        """Return the first chunk, or check a job that is all static and return None."""
        if job.chunk_count:
            return self.chunk(job, 0)
        self._kind.check(Chunk(job, 0, {}))
        return None

    def chunk(self, job: SampledJob, index: int) -> Chunk:
        frames, readers = job.sample_frames(index), zip(self._readers, job.starts, strict=True)
        played = job.wrapped(np.maximum(frames, job.run_in.end) if job.run_in else frames)
        with self._surfaces_as_inputs(job):
            samples = _merged([reader.read(played, start) for reader, start in readers])
            if self._run_in and job.run_in:
                samples = self._run_in.over(job.run_in, frames, samples)
        samples = samples.in_metres(job.unit_scale)
        animated = []
        for member in self._members:
            with self._about(member.obj):
                animated.append(member.animated(samples, job.wrapped(frames)))
        chunk = Chunk(job, index, group.join(animated))
        chunk.arrays.update(collider_arrays.animated(self._colliders, job.fits, samples, chunk))
        views = group.member_chunks(chunk, group.member_jobs(job))
        for obj, view in zip(self.objects, views, strict=True):
            with self._about(obj):
                view.refuse_non_finite()
                self._kind.check(view)
        return chunk


@contextmanager
def sampler(obj: bpy.types.Object, estimate: bool = False) -> Iterator[Sampler]:
    """Open a sampler. It leaves nothing behind, so a save or an undo step never catches a helper.

    With `estimate`, the job is good only for its size: no other bake is read, so none has to exist.
    """
    with ExitStack() as cleanup:
        cleanup.enter_context(idle_modifiers.switched_off(vanishing.off_while_sampling()))
        yield Sampler(obj, cleanup, estimate)


def _remeshers(sources: list[bpy.types.Object]) -> dict[bpy.types.Object, Remesher]:
    return {
        source: functools.partial(remesher, source, bake)
        for source in sources
        if (remesher := adapters.of(source).baked_surface.remesher)
        and (bake := storage.playing(source))
    }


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
    """Group requests so that those which follow Blender's physics are read apart.

    The others then still get true subframes.
    """
    if len(requests) == 1 or not Needs(joined(requests)).stepped:
        return [joined(requests)]
    stepped = [Needs(request).real_scene for request in requests]
    groups = ([r for r, s in zip(requests, stepped, strict=True) if s == x] for x in (False, True))
    return [joined(group) for group in groups if group]


def _further_lines(request: Request) -> list[Request]:
    """Return a request for the curves that are wanted twice, as a reader reads each in one way."""
    curves = [obj for obj in request.meshes if obj in request.further_lines - request.baked]
    lines = Request(meshes=dict.fromkeys(curves, ""), centre_lines=frozenset(curves))
    return [lines] if curves else []


def _merged(parts: list[Samples]) -> Samples:
    """Join the readers' samples. Where two have the same object, the first one's count."""
    samples = Samples()
    for part in reversed(parts):
        samples.matrices.update(part.matrices)
        samples.values.update(part.values)
        samples.lines.update(part.lines)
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


def _require_surfaces(obj: bpy.types.Object, request: Request) -> None:
    for other in request.meshes.keys() - request.baked - {obj}:
        if simulation.is_simulation(other):
            raise InputError(
                f"'{other.name}' is another simulation, whose bake has no surface to use. "
                "Choose an ordinary mesh, an object with springs, or snow."
            )


def _require_independent(obj: bpy.types.Object, request: Request) -> None:
    """Refuse inputs that cannot be evaluated apart from the simulation and the artist's edits."""
    needs, reads_surfaces = Needs(request), Product.SURFACE in simulation.kind_of(obj).reads
    if not provides(obj, Product.POSE) and needs.reads_result(obj):
        raise InputError(
            "one of its inputs is attached to its own baked geometry. "
            "Remove that vertex parent, constraint or modifier. If it is a collider, you can "
            "instead leave it out of Collision Collection, under Advanced."
        )
    for other in needs.meshes.shaped:
        is_read = other in needs.meshes.read
        is_simulation = simulation.is_simulation(other) and not provides(other, Product.POSE)
        if is_simulation and is_read and not (reads_surfaces and has_baked_surface(other)):
            raise InputError(
                f"a mesh that it uses is made from the baked geometry of '{other.name}', which is "
                "no surface that it can read. Take that out of the modifier or the collection."
            )
        finishing = mesh_inputs.finishing_modifiers(other) if is_read else ()
        has_physics = any(modifier.type in mesh_inputs.PHYSICS for modifier in finishing)
        if is_simulation and (has_physics or mesh_inputs.keeps_state(other)):
            raise InputError(
                f"'{other.name}' has both Blender's physics and a ProcAnim simulation. "
                "Put the simulation on an object of its own, and point it at this mesh."
            )
        if other in request.baked:  # It is read through a copy, which Edit Mode does not touch.
            continue
        if mesh_proxy.in_edit_mode(other) and (is_read or mesh_inputs.keeps_state(other)):
            raise InputError(f"it depends on '{other.name}', which is in Edit Mode. Leave that.")
    for block in needs.blocks if bpy.app.autoexec_fail else ():
        for curve in dependencies.drivers(block):
            if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                raise InputError(
                    f"a driver on '{block.name}' needs Python, which is off for this file. "
                    "Allow the file's scripts (--trust-scripts on the command line)."
                )
