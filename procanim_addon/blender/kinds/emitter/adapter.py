"""The emitter's Blender side."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.solvers.emitter import settings as names
from ....core.solvers.emitter.packing import settings as packing
from ...sampling import fields, goal_arrays, guide_arrays
from ...sampling.samples import Request, Samples, Surface, joined
from ...scene import gas_source, mesh_inputs, simulation
from ..adapters import Adapter
from . import look, preset_objects

_WEIGHING = ("VERTEX_WEIGHT_", "DYNAMIC_PAINT", "DATA_TRANSFER", "NODES")


class EmitterAdapter(Adapter):
    ensure_playback = staticmethod(look.ensure_playback)
    baked_inputs = staticmethod(look.baked_inputs)
    changed = staticmethod(look.changed)
    coerce = staticmethod(look.coerce)
    add_helpers = staticmethod(preset_objects.add_helpers)
    channels = staticmethod(fields.channels)

    def further_request(self, obj: bpy.types.Object) -> Request:
        return joined([guide_arrays.request(obj), goal_arrays.request(obj)])

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [_source(obj), *fields.inputs(obj)]

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        emitter = simulation.stored(obj)
        if emitter.source == "point":
            return {}
        return {_source(obj): "" if emitter.source == "volume" else emitter.density_group}

    def notices(self, obj: bpy.types.Object) -> list[str]:
        return [
            *fields.notices(obj),
            *gas_source.notices(obj, felt=False),
            *goal_arrays.notices(obj),
        ]

    def describe(self, obj: bpy.types.Object) -> Any:
        source = _source(obj)
        return (
            source == obj,
            bool(source.users_collection),
            fields.describe(obj),
            *goal_arrays.describe(obj),
        )

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = fields.static(obj) | guide_arrays.static(obj, samples)
        arrays |= goal_arrays.static(obj, samples)
        for source, group in self.meshes(obj).items():
            surface = samples.meshes[source]
            _require_room(source, surface, simulation.stored(obj).source, group)
            arrays |= {
                names.MESH_VERTICES: surface.vertices,
                names.MESH_TRIANGLES: surface.triangles,
            }
            if group and surface.weights is not None:
                arrays[names.MESH_WEIGHTS] = surface.weights
            if simulation.stored(obj).fill and simulation.stored(obj).source == "volume":
                shape = surface.vertices @ samples.matrices[source][0, :3, :3].T
                arrays[packing.SOURCE_VOLUME] = np.array(
                    packing.volume_of(shape, surface.triangles)
                )
        return arrays

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = fields.animated(obj, samples) | {names.MATRIX: samples.matrices[_source(obj)]}
        arrays |= guide_arrays.animated(obj, samples)
        arrays |= goal_arrays.animated(obj, samples)
        for source in self.meshes(obj):
            if (moving := samples.meshes[source].moving) is not None:
                arrays[names.MESH_VERTICES] = moving
            if (weights := samples.meshes[source].moving_weights) is not None:
                arrays[names.MESH_WEIGHTS] = weights
        return arrays


def _source(obj: bpy.types.Object) -> bpy.types.Object:
    return simulation.stored(obj).source_object or obj


def _require_room(source: bpy.types.Object, surface: Surface, kind: str, group: str) -> None:
    """Refuse a mesh that has nowhere for a particle to be born."""
    if surface.may_be_empty and not len(surface.vertices):
        raise InputError(
            f"nothing settles in the bake of '{source.name}', so it has no surface to emit from. "
            "Change its settings, or choose another source_object."
        )
    if not len(surface.vertices):
        raise InputError(
            f"'{source.name}' has no {'vertices' if kind == 'vertices' else 'faces'} to emit from. "
            "Give it a mesh, choose another source_object, or set source to point."
        )
    used = np.arange(len(surface.vertices))
    if kind != "vertices":
        a, b, c = surface.vertices[surface.triangles.T]
        used = surface.triangles[np.cross(b - a, c - a).any(axis=1)]
    if not used.size:
        raise InputError(
            f"'{source.name}' has no faces to emit from. Fill it, or set source to vertices."
        )
    if kind == "volume" and not np.ptp(surface.vertices, axis=0).all():
        raise InputError(
            f"'{source.name}' is flat, so it has no volume to emit from. "
            "Give it some thickness, or set source to faces."
        )
    unweighted = group and surface.weights is not None and not surface.weights[used].any()
    if unweighted and not _may_gain_weight(source):
        raise InputError(
            f"the vertex group '{group}' has no weight on the {kind} of '{source.name}'. "
            "Paint where particles are to be born, or clear density_group."
        )


def _may_gain_weight(source: bpy.types.Object) -> bool:
    """Return whether a vertex group that is empty at first may gain weight, as in a dissolve."""
    weighs = any(modifier.type.startswith(_WEIGHING) for modifier in mesh_inputs.modifiers(source))
    return (weighs or bool(source.data.animation_data)) and mesh_inputs.can_deform(source)


ADAPTER = EmitterAdapter()
