"""Evaluates matrices, channels and meshes at true subframes, all in one scene."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Object

from ...core.base.errors import InputError, about
from ..base import dependencies, timeline
from ..base.scratch import Helpers, channel_proxy, evaluation_scene, go_to, helpers, transform_proxy
from ..scene import mesh_inputs
from . import idle_modifiers, metaballs
from .baked_surface import Remesher
from .centre_line import CentreLine
from .mesh_proxy import MeshProxy, MeshSource, ProxyFactory
from .own_geometry import BodyProxy
from .samples import Request, Samples, Surface


class Needs:
    """The data-blocks that a request depends on, and so how it has to be evaluated."""

    def __init__(self, request: Request) -> None:
        # A rigid body brings in all the others, which is slow and changes none of these answers.
        self._request = request
        own = mesh_inputs.walk(request.meshes, peers=False, baked=request.baked)
        blocks = dependencies.closure(request.placed, peers=False) | own.blocks
        self.rigid_bodies = dependencies.has_rigid_bodies(blocks)
        self.stepped = self.rigid_bodies or mesh_inputs.has_physics(own)
        self.real_scene = self.stepped or dependencies.needs_real_scene(blocks)

    @cached_property
    def placed(self) -> dict[bpy.types.ID, bool]:
        return dependencies.closure(self._request.placed)

    @cached_property
    def meshes(self) -> mesh_inputs.MeshInputs:
        return mesh_inputs.walk(self._request.meshes, baked=self._request.baked)

    @cached_property
    def blocks(self) -> dict[bpy.types.ID, bool]:
        return self.placed | self.meshes.blocks

    @cached_property
    def physics(self) -> bool:
        return self.stepped and mesh_inputs.has_physics(self.meshes)

    def reads_result(self, obj: Object) -> bool:
        """Return whether the object's finished geometry is used, and not only its own mesh."""
        return self.placed.get(obj, False) or obj in self.meshes.read


@dataclass(frozen=True)
class Recording:
    """The values of all that changes, at some frames."""

    table: np.ndarray  # A row a frame: every moving matrix, then every keyed channel.
    shapes: list[list[np.ndarray]]  # For each deforming mesh, its vertices at each frame.
    weights: list[list[np.ndarray]]  # Likewise its vertex group, if one was asked for.
    series: list[list[Surface]]  # For each mesh that may change its topology, itself at each frame.


@dataclass(frozen=True)
class Start:
    """What later readers need from a job's first frame, in the request's order. No bpy data."""

    frame: int
    matrices: list[np.ndarray]
    surfaces: list[Surface]
    #: With Blender's physics, every whole frame of the job. That physics only runs on unbroken:
    #: adding a helper outdates its cache, and going on from a cached frame gives another result.
    recording: Recording | None


class Reader:
    """Samples a request. It holds bpy data, and adds helpers to the file until `cleanup` closes."""

    def __init__(
        self,
        request: Request,
        real: bpy.types.Scene,
        cleanup: ExitStack,
        remeshers: Mapping[Object, Remesher] | None = None,
    ) -> None:
        self._remeshers = remeshers or {}
        self._request, self._real, self._cleanup = request, real, cleanup
        self._needs = Needs(request)
        # Only what can change is looked at after the first frame.
        self._moving = list(filter(dependencies.can_move, request.placed))
        live = [o for o in request.meshes if o in request.baked or mesh_inputs.can_deform(o)]
        self._changing = [o for o in live if o in request.changing and o not in self._remeshers]
        self._deforming = [obj for obj in live if obj not in self._changing]
        self._keyed = [c for c in request.channels if dependencies.is_animated(*c)]
        self._transform_proxies: dict[Object, Object] = {}
        self._mesh_sources: dict[Object, MeshSource] = {}
        self._channel_proxy: Object | None = None

    @property
    def is_stepped(self) -> bool:
        """Whether it follows Blender's physics, which only runs forward."""
        return self._needs.stepped

    @cached_property
    def _idle(self) -> list[bpy.types.Modifier]:
        """The modifiers that are off while this reader changes the frame. Another may need them."""
        needs = self._needs
        if not needs.real_scene:
            return []
        used = [*needs.blocks, *dependencies.closure(obj for obj, _ in self._keyed)]
        return idle_modifiers.idle_modifiers(used, self._real, needs.stepped)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Switch the idle modifiers off, and give metaballs the resolution at which they render."""
        with idle_modifiers.switched_off(self._idle), metaballs.refined(self._request.meshes):
            yield

    @cached_property
    def _helpers(self) -> Helpers:
        going_back = self._cleanup.enter_context(ExitStack())
        scene = self._cleanup.enter_context(evaluation_scene(self._real, self._needs.real_scene))
        self._cleanup.callback(going_back.enter_context, idle_modifiers.switched_off(self._idle))
        return self._cleanup.enter_context(helpers(scene))

    @cached_property
    def _proxies(self) -> ProxyFactory:
        return ProxyFactory(self._helpers)

    def _watch(self, placed: list[Object], meshes: list[Object]) -> None:
        # First: after a transform proxy of the same object, it has Blender evaluate its geometry,
        # which for a simulation is to load its cache at every sample.
        if self._keyed and self._channel_proxy is None:
            self._channel_proxy = self._helpers.link(channel_proxy(self._keyed))
        for obj in placed:
            if obj not in self._transform_proxies:
                self._transform_proxies[obj] = self._helpers.link(transform_proxy(obj))
        for obj in meshes:
            if obj not in self._mesh_sources:
                self._mesh_sources[obj] = self._mesh_source(obj)

    def _mesh_source(self, obj: Object) -> MeshSource:
        request, group = self._request, self._request.meshes[obj]
        if obj in request.bodies:
            with about(obj.name) if len(request.bodies) > 1 else nullcontext():
                return BodyProxy(obj, request.bodies[obj], self._helpers)
        if obj in request.centre_lines - request.baked:
            return CentreLine(obj, self._helpers)
        if obj not in request.baked:
            return self._proxies.of(obj, group, request.details.get(obj))
        if obj in self._remeshers:
            if group:
                raise InputError(
                    f"the baked surface of '{obj.name}' is a new mesh on each frame, so it has no "
                    f"vertex group '{group}'. Clear that setting."
                )
            return self._remeshers[obj](self._helpers)
        return self._proxies.proxy(obj, group, played=True, details=request.details.get(obj))

    def _physics_start(self) -> int | None:
        needs, world = self._needs, self._real.rigidbody_world
        starts = [mesh_inputs.physics_start(needs.meshes, self._real)] if needs.physics else []
        if needs.rigid_bodies and world:
            starts.append(world.point_cache.frame_start)
        return min(starts, default=None)

    def start(self, frame: int, last: int) -> tuple[Start, Samples]:
        """Begin a job that runs to `last`, and return its first sample."""
        physics = timeline.unstretched(self._real) if self._needs.stepped else nullcontext()
        with self._reading(), physics:
            return self._start(frame, last)

    def _start(self, frame: int, last: int) -> tuple[Start, Samples]:
        request, physics = self._request, self._physics_start()
        # The others need no proxy, and removing helpers costs Blender more the more there are.
        followed = self._moving + [obj for obj in request.placed if obj.parent]
        self._watch(followed, list(request.meshes))
        for obj in filter(mesh_inputs.has_zones, self._needs.meshes.shaped):
            obj.update_tag()  # Drops frames that were cached while the playhead jumped about.
        for earlier in range(frame if physics is None else physics, frame):
            go_to(self._helpers.scene, earlier)
        depsgraph = go_to(self._helpers.scene, frame)
        matrices = [np.array([self._matrix(obj, depsgraph)], float) for obj in request.placed]
        surfaces = [self._mesh_sources[obj].surface(depsgraph) for obj in request.meshes]
        start, row = Start(frame, matrices, surfaces, None), self._row(depsgraph)
        if physics is None:
            for obj in request.meshes.keys() - self._deforming - set(self._changing):
                self._mesh_sources[obj].retire()
        else:
            later = self._record(np.arange(frame + 1, max(last, frame + 1) + 1), start)
            rests = self._firsts(start, self._deforming)
            shapes = [[r.vertices, *shape] for r, shape in zip(rests, later.shapes, strict=True)]
            weights = [
                [] if rest.weights is None else [rest.weights, *group]
                for rest, group in zip(rests, later.weights, strict=True)
            ]
            firsts = zip(self._firsts(start, self._changing), later.series, strict=True)
            series = [[first, *rest] for first, rest in firsts]
            table = np.vstack([row, later.table])
            start = replace(start, recording=Recording(table, shapes, weights, series))
        return start, self._samples(self._still(np.array([row])), start)

    def read(self, frames: np.ndarray, start: Start) -> Samples:
        if start.recording is None:
            with self._reading():
                return self._samples(self._record(frames, start), start)
        whole = start.frame + np.arange(len(start.recording.table))
        columns = [np.interp(frames, whole, column) for column in start.recording.table.T]
        shapes, weights = (
            [_between(arrays, frames - start.frame) if arrays else [] for arrays in recorded]
            for recorded in (start.recording.shapes, start.recording.weights)
        )
        table = np.array(columns).reshape(-1, len(frames)).T
        series = [_series_between(each, frames - start.frame) for each in start.recording.series]
        return self._samples(Recording(table, shapes, weights, series), start)

    def _still(self, table: np.ndarray) -> Recording:
        deforming, changing = self._deforming, self._changing
        return Recording(
            table, [[] for _ in deforming], [[] for _ in deforming], [[] for _ in changing]
        )

    def _firsts(self, start: Start, objects: list[Object]) -> list[Surface]:
        surfaces = dict(zip(self._request.meshes, start.surfaces, strict=True))
        return [surfaces[obj] for obj in objects]

    def _record(self, frames: np.ndarray, start: Start) -> Recording:
        table = np.empty((len(frames), 16 * len(self._moving) + len(self._keyed)))
        recording, rests = self._still(table), self._firsts(start, self._deforming)
        firsts = self._firsts(start, self._changing)
        self._watch(self._moving, self._deforming + self._changing)
        for index, frame in enumerate(frames) if table.size or rests or firsts else ():
            depsgraph = go_to(self._helpers.scene, frame)
            table[index] = self._row(depsgraph)
            each = zip(self._deforming, rests, recording.shapes, recording.weights, strict=True)
            for obj, rest, shape, group in each:
                source = self._mesh_sources[obj]
                shape.append(_matched(obj, source.vertices(depsgraph), rest, frame))
                if rest.weights is not None and (weights := source.weights(depsgraph)) is not None:
                    group.append(_unless_same(weights, rest.weights))
            for obj, first, series in zip(self._changing, firsts, recording.series, strict=True):
                last = series[-1] if series else first
                if isinstance(proxy := self._mesh_sources[obj], MeshProxy):
                    last = proxy.surface_after(depsgraph, last)
                    if series and index == len(frames) - 1 and last.edges is not first.edges:
                        # The next chunk reads this frame again, and must get the same triangles.
                        anew = proxy.surface_after(depsgraph, first)
                        if anew.edges is first.edges:
                            last = anew
                        elif not np.array_equal(anew.triangles, last.triangles):
                            last = replace(last, triangles=anew.triangles, details=anew.details)
                series.append(last)
        return recording

    def _matrix(self, obj: Object, depsgraph: bpy.types.Depsgraph) -> list[tuple[float, ...]]:
        if obj not in self._transform_proxies:
            return [line[:] for line in obj.matrix_basis]
        return [
            line[:] for line in self._transform_proxies[obj].evaluated_get(depsgraph).matrix_world
        ]

    def _row(self, depsgraph: bpy.types.Depsgraph) -> list[float]:
        row = [x for obj in self._moving for line in self._matrix(obj, depsgraph) for x in line]
        if self._channel_proxy:
            values = self._channel_proxy.evaluated_get(depsgraph)
            row += [values[str(index)] for index in range(len(self._keyed))]
        return row

    def _samples(self, recording: Recording, start: Start) -> Samples:
        request, rows, samples = self._request, recording.table, Samples()
        for obj, matrix in zip(request.placed, start.matrices, strict=True):
            samples.matrices[obj] = matrix.repeat(len(rows), axis=0)
        for index, obj in enumerate(self._moving):
            samples.matrices[obj] = rows[:, 16 * index : 16 * index + 16].reshape(-1, 4, 4)
        for obj, path in request.channels:
            samples.values[obj, path] = np.full(len(rows), float(obj.path_resolve(path)))
        samples.values.update(zip(self._keyed, rows[:, 16 * len(self._moving) :].T, strict=True))
        samples.meshes.update(zip(request.meshes, start.surfaces, strict=True))
        for obj, shape, group in zip(
            self._deforming, recording.shapes, recording.weights, strict=True
        ):
            rest = samples.meshes[obj]
            samples.meshes[obj] = replace(
                rest,
                moving=_if_changed(shape, rest.vertices),
                moving_weights=_if_changed(group, rest.weights),
            )
        for obj, series in zip(self._changing, recording.series, strict=True):
            samples.meshes[obj] = surface = with_series(samples.meshes[obj], series)
            if surface.series and (start.recording or mesh_inputs.plays_a_cache(obj)):
                samples.meshes[obj] = replace(surface, is_cached=True)
        for obj in request.centre_lines - request.baked:
            samples.lines[obj] = samples.meshes.pop(obj)
        return samples


def can_change(request: Request) -> bool:
    """Return whether anything in the request can move or deform."""
    can_move = any(map(dependencies.can_move, request.placed))
    return can_move or any(map(mesh_inputs.can_deform, request.meshes))


def with_series(first: Surface, series: list[Surface]) -> Surface:
    """Return the first frame's mesh with its samples, as a series if their topology differs."""
    if any(each.edges is not first.edges for each in series):
        return replace(first, series=series)
    shapes = [_unless_same(each.vertices, first.vertices) for each in series]
    weights = [
        _unless_same(each.weights, first.weights)
        for each in series
        if each.weights is not None and first.weights is not None
    ]
    return replace(
        first,
        moving=_if_changed(shapes, first.vertices),
        moving_weights=_if_changed(weights, first.weights),
    )


def _matched(obj: Object, vertices: np.ndarray, first: Surface, frame: float) -> np.ndarray:
    """Return the vertices, or the first frame's own array if they have not moved.

    Refuse a mesh whose vertex count has changed.
    """
    if len(vertices) != len(first.vertices):
        raise InputError(
            f"'{obj.name}' goes from {len(first.vertices):,} to {len(vertices):,} vertices at "
            f"frame {frame:g}. In this role its mesh may deform but must keep its vertices: apply "
            "or turn off the modifier that changes them."
        )
    return _unless_same(vertices, first.vertices)


def _unless_same(now: np.ndarray, first: np.ndarray) -> np.ndarray:
    return first if now is first or np.array_equal(now, first) else now


def _if_changed(samples: list[np.ndarray], first: np.ndarray | None) -> np.ndarray | None:
    return np.array(samples) if any(sample is not first for sample in samples) else None


def _between(shapes: list[np.ndarray], times: np.ndarray) -> list[np.ndarray]:
    """Interpolate shapes or weights at whole frames to these times after the first."""
    pairs = ((shapes[math.floor(time)], shapes[math.ceil(time)], time % 1) for time in times)
    return [a if a is b else a + (b - a) * np.float32(share) for a, b, share in pairs]


def _series_between(series: list[Surface], times: np.ndarray) -> list[Surface]:
    """Likewise interpolate whole meshes, or take the nearer where their topologies differ."""
    found = []
    for time in times if series else ():
        a, b, share = series[math.floor(time)], series[math.ceil(time)], np.array([time % 1])
        if a is b or a.edges is not b.edges:
            found.append(series[round(time)])
            continue
        weights = a.weights
        if a.weights is not None and b.weights is not None:
            (weights,) = _between([a.weights, b.weights], share)
        (vertices,) = _between([a.vertices, b.vertices], share)
        found.append(replace(a, vertices=vertices, weights=weights))
    return found
