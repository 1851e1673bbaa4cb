"""Refuses, by name, the sources that can give nothing, and says what the others ignore."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ...core.physics.fire.burial import burying
from ...core.physics.fire.sources import layout
from ...core.physics.fire.sources.boxes import CUBE, box_corners, placed, reaches
from ...core.physics.gas.domain import Domain
from ..base import dependencies, units
from ..base.scenes import scene_of
from ..sampling import collider_arrays, source_arrays
from ..sampling.reader import Reader, can_change
from ..sampling.samples import Samples, Surface
from ..scene import colliders, mesh_inputs, simulation, sources
from ..scene.products import has_baked_surface

#: Modifiers that may give a mesh faces, and a vertex group weight, later on.
_BUILDING = "BUILD", "MASK", "NODES", "BOOLEAN", "MESH_SEQUENCE_CACHE", "FLUID", "PARTICLE_INSTANCE"
_WEIGHING = "VERTEX_WEIGHT_", "DYNAMIC_PAINT", "DATA_TRANSFER", *_BUILDING
_PROBES = 64
_OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])


def check(gas: Object, first: Samples, static: Arrays) -> None:
    """Raise InputError for a source with nothing to give from, or one that is never in the domain.

    `first` is the scene at the job's first frame, and `static` holds the domain.
    """
    if not sources.of(gas):
        return
    kind, fps = simulation.kind_of(gas), simulation.frame_rate(scene_of(gas))
    values = simulation.solver_values(gas)
    job = Job(kind.name, kind.revision, values, fps, *simulation.frame_range(gas), static)
    domain = Domain.of(job)
    for source in sources.of(gas):
        if sources.is_particles(source):
            continue  # Their bake is checked as it is read.
        shape = source_arrays.shape_of(gas, source, first)
        if source_arrays.has_mesh(source):
            _require_elements(source, first.meshes[source], shape)
        is_thin = shape in (layout.EDGES, layout.VERTICES)
        radius = sources.values(source)["radius"] if is_thin else 0
        if not _meets(source, first, domain, radius) and not _enters(source, job, radius):
            raise InputError(
                f"the source '{source.name}' is outside the domain, so it would give nothing. "
                "Move it in, or enlarge the domain."
            )
        if not can_change(source_arrays.request_of(source)) and not has_baked_surface(source):
            _require_open_air(gas, source, first, job, radius)


def _require_open_air(gas: Object, source: Object, first: Samples, job: Job, radius: float) -> None:
    """Refuse a still source that has no size, or lies deep inside still colliders."""
    matrix, points = source_arrays.matrices(source, first)[0], _OCTAHEDRON
    if np.linalg.matrix_rank(matrix[:3, :3]) < 2 and not radius and not source.animation_data:
        raise InputError(f"the source '{source.name}' is scaled to zero. Give it a size.")
    if source_arrays.has_mesh(source):
        points = first.meshes[source].vertices
    others = [each for each in colliders.acting_on(gas) if each.obj != source]
    others = [each for each in others if not has_baked_surface(each.obj)]
    others = [each for each in others if not can_change(collider_arrays.request(each))]
    fits = collider_arrays.choose(others, first)
    names = [each.obj.name for each, fit in zip(others, fits, strict=True) if fit]
    solids = collider_arrays.static(others, fits, first)
    solids |= collider_arrays.animated(others, fits, first, Chunk(job, 0, {}))
    probes = placed(matrix, points[:: len(points) // _PROBES + 1])
    if burying(solids, len(names), probes[:1]) is None:
        return
    # The solver finds the air from about this deep.
    around = probes[:, None] + _OCTAHEDRON * (radius + 1.5 * Domain.of(job).cell)
    if (index := burying(solids, len(names), around.reshape(-1, 3))) is not None:
        raise InputError(
            f"the source '{source.name}' is sealed inside the collider '{names[index]}'. "
            "Move it out, or make that collider a container."
        )


def _meets(source: Object, samples: Samples, domain: Domain, radius: float) -> bool:
    """Return whether a source's box meets the domain on its way from any sample to the next."""
    matrices = source_arrays.matrices(source, samples)
    shapes = [CUBE] * len(matrices)
    if source_arrays.has_mesh(source):
        shapes = [each.vertices for each in samples.meshes[source].at_each(len(matrices))]
    boxes = [box_corners(points) if len(points) else points for points in shapes]
    path = list(map(placed, matrices, boxes))
    return any(reaches(domain, np.vstack(path[i : i + 2]), radius) for i in range(len(path)))


def _enters(source: Object, job: Job, radius: float) -> bool:
    """Return whether a source that starts outside the domain may come into it."""
    request = source_arrays.request_of(source)
    if has_baked_surface(source):
        if not source.procanim.bake or not simulation.kind_of(source).result.moves_own_vertices:
            return True  # Only the job's own sampler can tell.
        request = replace(request, baked=frozenset({source}))
    is_still = not dependencies.can_move(source) and not source.animation_data
    if is_still and not colliders.can_deform(source):
        return False
    with ExitStack() as cleanup:
        reader, domain = Reader(request, scene_of(source), cleanup), Domain.of(job)
        start, _ = reader.start(job.first_frame, job.frame_end)
        for index in range(job.chunk_count):
            samples = reader.read(job.sample_frames(index)[::SAMPLES_PER_FRAME], start)
            if _meets(source, samples.in_metres(units.of(source)), domain, radius):
                return True
    return False


def _may_change(source: Object, modifiers: tuple[str, ...]) -> bool:
    has_one = any(m.type.startswith(modifiers) for m in mesh_inputs.modifiers(source))
    is_keyed = source.type != "MESH" or bool(source.data.animation_data)
    return (has_one or is_keyed) and mesh_inputs.can_deform(source)


def _require_elements(source: Object, surface: Surface, shape: int) -> None:
    used = source_arrays.elements(surface, shape)
    if shape < layout.EDGES:
        a, b, c = surface.vertices[used.T]
        used = used[np.cross(b - a, c - a).any(axis=1)]
    if not len(used) and not _may_change(source, _BUILDING):
        lacking = layout.SHAPES[shape] if shape >= layout.EDGES else "faces"
        fix = "Give it a mesh, or use an empty."
        if len(surface.vertices):
            fix = f"Fill it, or set emit_from to {'edges' if len(surface.edges) else 'vertices'}."
        raise InputError(f"the source '{source.name}' has no {lacking} to give from. {fix}")
    is_masked = len(used) and surface.weights is not None and not surface.weights[used].any()
    if is_masked and not _may_change(source, _WEIGHING):
        raise InputError(
            f"the vertex group '{sources.values(source)['vertex_group']}' has no weight on the "
            f"source '{source.name}'. Paint where it is to give, or clear vertex_group."
        )


def notices(gas: Object) -> list[str]:
    """Return sentences about the sources' settings that have no effect."""
    sentences, acting = [], sources.of(gas)
    for source in acting:
        values, name = sources.values(source), f"The source '{source.name}'"
        if not any(source_arrays.may_be_set(source, n) for n in (*layout.GIVING, "sink")):
            sentences.append(f"{name} gives nothing. Raise its Smoke or Fuel.")
        if sources.is_particles(source) and values["ignition"] != "at_once":
            sentences.append(f"{name} is an emitter, whose particles ignore Ignition.")
        if values["vertex_group"] and not source_arrays.has_mesh(source):
            sentences.append(f"{name} gives from no mesh, so its Vertex Group is ignored.")
    waiting = [each for each in acting if sources.values(each)["ignition"] == "by_heat"]
    if waiting and len(waiting) == len(acting) and simulation.is_kind(gas, "smoke"):
        sentences.append("Every source waits for fire. Add one that burns, to light the others.")
    return sentences
