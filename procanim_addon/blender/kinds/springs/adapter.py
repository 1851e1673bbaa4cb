"""The Blender side of springs."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.base.settings import Values
from ....core.cache.bake_folder import Bake
from ....core.cache.manifest import Manifest
from ....core.solvers.springs import settings as names
from ...base.digests import bulk
from ...results.geometry import DeformedMesh
from ...sampling import fields
from ...sampling.baked_surface import BakedSurface
from ...sampling.samples import Samples
from ...scene import gas_source, simulation
from ..adapters import Adapter
from . import (
    fitting,
    look,
    preset_objects,
    rest_data,
    rest_shape,
    rips,
    seam_welding,
    stack,
    support,
)
from .following import binding

#: In seconds: how long a wearer stays in its rest pose while seams close.
_SEWING_TIME = 1.0

#: The job's array for each setting that names a vertex group.
_PAINTED = {
    "pin_group": names.PINS,
    "limit_group": names.LIMITS,
    "tear_group": names.WEAKNESS,
    "shrink_group": names.SHRINK,
    "stiffness_group": names.STIFFNESS,
    "bend_group": names.BENDING,
}


def _fits(obj: bpy.types.Object, bake: Bake, scene: bpy.types.Scene) -> bool:
    return rest_data.matches(bake, fitting.surface_now(obj, scene))


class _Driver(DeformedMesh):
    """A deformed mesh that other objects may follow."""

    def prepare(self, obj: bpy.types.Object) -> None:
        binding.refresh(obj)

    def on_removed(self, obj: bpy.types.Object) -> list[bpy.types.ID]:
        binding.release(obj)
        return super().on_removed(obj)


class SpringsAdapter(Adapter):
    result = _Driver(_fits)
    baked_surface = BakedSurface(
        ("strand_shape", "strand_radius", "taper"),
        {"Draw": 0, rips.ALL_RIPS: True, seam_welding.WELD: False},
    )

    ensure_playback = staticmethod(look.ensure_playback)
    baked_inputs = staticmethod(look.baked_inputs)
    changed = staticmethod(look.changed)
    defaults = staticmethod(fitting.defaults)
    partial_preset = staticmethod(fitting.partial_preset)
    fitted_preset = staticmethod(fitting.fitted_preset)
    suggest = staticmethod(fitting.suggest)
    add_helpers = staticmethod(preset_objects.add_helpers)
    place = staticmethod(fitting.place)
    inputs = staticmethod(fields.inputs)
    channels = staticmethod(fields.channels)

    def follow_bake(self, modifier: bpy.types.NodesModifier, manifest: Manifest) -> None:
        rips.follow(modifier, manifest)
        seam_welding.follow(modifier)

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        # Else the mass or the thickness that was asked for would be ignored.
        implied: Values = {"area_density": 0.0} if "mass" in settings else {}
        if settings.get("thickness") == 0:
            implied["auto_thickness"] = False
        if settings.get("auto_thickness"):
            implied["thickness"] = 0.0
        return implied | settings

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        return {obj: ""}

    def notices(self, obj: bpy.types.Object) -> list[str]:
        springs = simulation.stored(obj)
        # Other modifiers may give it faces, which catch the air without drag.
        faces = len(obj.modifiers) > 1 or (obj.type == "MESH" and len(obj.data.polygons) > 0)
        sails = faces and springs.air_density > 0
        own = [*stack.notices(obj), *rips.notices(obj)]
        forces = [*fields.notices(obj), *gas_source.notices(obj, felt=sails)]
        return [*own, *forces, *support.notices(obj)]

    def run_in(self, obj: bpy.types.Object) -> tuple[float, float]:
        springs = simulation.stored(obj)
        may_sew = springs.run_in and springs.sew and springs.topology == "cloth"
        sews = may_sew and obj.type == "MESH" and any(edge.is_loose for edge in obj.data.edges)
        return springs.run_in, _SEWING_TIME * sews

    def describe(self, obj: bpy.types.Object) -> Any:
        hair = obj.type == "CURVES" and (
            bulk(obj.data.position_data, "vector", 3),
            bulk(obj.data.curve_offset_data, "value", 1, np.int32),
        )
        described = hair, fields.describe(obj)
        # The fingerprint leaves out the names of shape keys.
        return (described, rest_shape.key_index(obj)) if rest_shape.key_name(obj) else described

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        surface, springs = samples.meshes[obj], simulation.stored(obj)
        if not np.isfinite(surface.vertices).all():
            raise InputError("some of its vertices are not at a finite place. Mend or delete them.")
        arrays = {
            names.VERTICES: surface.vertices,
            names.EDGES: surface.edges,
            names.TRIANGLES: surface.triangles,
        }
        for setting, name in _PAINTED.items():
            if group := getattr(springs, setting):
                arrays[name] = surface.groups[group].clip(0, 1)
        if rest_shape.key_name(obj):
            arrays[names.REST_VERTICES] = rest_shape.vertices(obj, len(surface.vertices))
        kept = rest_data.arrays(surface, arrays.get(names.PINS))
        return arrays | kept | fields.static(obj)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = fields.animated(obj, samples) | {names.MATRIX: samples.matrices[obj]}
        if (moving := samples.meshes[obj].moving) is not None:
            arrays[names.VERTICES] = moving
        return arrays


ADAPTER = SpringsAdapter()
