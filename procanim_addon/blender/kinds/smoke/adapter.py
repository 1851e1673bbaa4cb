"""The Blender side of smoke and fire."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.base.settings import Values
from ...assets import hardware, preset_colliders, preset_sources
from ...base import compat, units
from ...base.scenes import scene_of
from ...fire import domain
from ...sampling.samples import Samples
from ...scene import simulation, sources
from ..fire_adapter import FireAdapter

_NO_OPENVDB = "Blender has no OpenVDB module to write smoke with. Bake in one from blender.org."
_ADD_ONE = "Select what is to smoke or burn, and click Use Selected under Sources."


class SmokeAdapter(FireAdapter):
    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        # Asked every time, since asking is what lets the worker find the module.
        if not compat.has_openvdb():
            raise InputError(f"this {_NO_OPENVDB}")
        if not sources.of(obj):
            raise InputError(f"it has no source. {_ADD_ONE}")
        return super().static(obj, samples)

    def notices(self, obj: bpy.types.Object) -> list[str]:
        missing = [] if sources.of(obj) else [f"It has no source. {_ADD_ONE}"]
        missing += [] if compat.has_openvdb() else [f"This {_NO_OPENVDB}"]
        return missing + super().notices(obj)

    def add_helpers(self, obj: bpy.types.Object, scene: Values, given: Values) -> None:
        """Add a preset's box, sources, their holders and colliders, fitted to the artist's box."""
        into_box, unit = domain.lay_out(obj, scene), units.of(obj)
        shrink, foot = domain.shrink(obj, into_box), domain.to_world(obj).translation
        # Evenly and upright, so that a source stays on its holder in a box of any shape.
        into_box = Matrix.LocRotScale(foot, None, [shrink / unit] * 3) @ Matrix.Translation(
            -(into_box.inverted_safe() @ foot)
        )
        for table in () if "sources" in given else scene.get("sources", ()):
            preset_sources.add(obj, table, into_box).scale *= shrink
        for table in () if "sources" in given else scene.get("holders", ()):
            name = f"{obj.name} {table['name']}"
            holder = hardware.add(simulation.collection_of(obj), name, table["prop"], table["size"])
            holder.location = into_box @ Vector(table["location"])
            holder.scale *= shrink / unit
        for table in () if "colliders" in given else scene.get("colliders", ()):
            place = into_box @ Vector(table.get("location", (0, 0, 0)))
            location = (place - scene_of(obj).cursor.location) * unit
            size = np.multiply(table["size"], shrink).tolist()
            preset_colliders.add(obj, table | {"location": location, "size": size})


ADAPTER = SmokeAdapter()
