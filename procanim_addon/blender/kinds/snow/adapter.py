"""The snow's Blender side."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.job import Arrays
from ....core.base.settings import Setting, Values
from ....core.cache.manifest import Manifest
from ....core.physics.gas.domain import MATRIX
from ....core.solvers.snow.upright import is_tilted, upright
from ...assets import homestead
from ...base import units
from ...base.placement import world_matrix
from ...base.prop_scaling import from_metres
from ...base.scenes import scene_of
from ...nodes import playback
from ...sampling import fields, gas_domain
from ...sampling.samples import Samples
from ...scene import colliders, simulation
from ..adapters import Adapter
from . import materials, settled_surface
from .playback import HAS_COARSE_SURFACE, READY, WIRING, build

_BOX = (8.0, 8.0, 4.0)


class SnowAdapter(Adapter):
    baked_surface = settled_surface.SURFACE
    optional_inputs = (HAS_COARSE_SURFACE,)

    further_request = staticmethod(fields.request)
    animated = staticmethod(fields.animated)

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        if simulation.add_playback(obj, WIRING, build, takes_geometry=True):
            self.changed(obj, None)

    def baked_inputs(self, folder: str, manifest: Manifest) -> Values:
        return {HAS_COARSE_SURFACE: "surface_preview" in manifest.outputs}

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        """Set the ready materials. The rest of the look is on the modifier already."""
        if setting is None and (modifier := playback.modifier_of(obj)):
            ready = materials.flakes(), materials.surface()
            playback.set_inputs(modifier, dict(zip(READY, ready, strict=True)))

    def place(self, obj: bpy.types.Object) -> None:
        """Give an empty mesh the default box. The object stays at the cursor."""
        if not len(obj.data.vertices):
            gas_domain.give_box(obj, _BOX)

    def add_helpers(self, obj: bpy.types.Object, scene: Values, given: Values) -> None:
        """Add a preset's box, hut and fence, unless the artist has given a box of their own."""
        if len(obj.data.vertices):
            return
        anchor = obj.location.copy()
        gas_domain.give_box(obj, scene["domain"]["size"])
        obj.location += Vector(scene["domain"]["location"]) / units.of(obj)
        with from_metres(scene_of(obj), anchor):
            for part in () if "colliders" in given else homestead.build(obj.users_collection[0]):
                if part.parent is None:
                    part.location += anchor
                colliders.add(part, {"shape": "mesh"})

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        return {obj: ""}

    def describe(self, obj: bpy.types.Object) -> list[list[int]] | None:
        return fields.describe(obj) or None

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        return {MATRIX: upright(gas_domain.static(obj, samples)[MATRIX])} | fields.static(obj)

    def notices(self, obj: bpy.types.Object) -> list[str]:
        sentences = gas_domain.notices(obj) + settled_surface.notices(obj)
        sentences += fields.notices(obj, wind_flow=False)
        if is_tilted(np.array(world_matrix(obj))):
            sentences.append("The domain is tilted, so the snow falls in the upright box round it.")
        return sentences


ADAPTER = SnowAdapter()
