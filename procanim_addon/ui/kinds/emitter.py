"""The operators that only an emitter has."""

from __future__ import annotations

import bpy

from ... import api
from ...blender.kinds.emitter.look import ENOUGH_TRANSPARENCY
from ...blender.scene import simulation
from ..base import Operator, select_only


class PROCANIM_OT_emit_from_mesh(Operator, bpy.types.Operator):
    """Emit particles from the faces of the active mesh. The mesh itself is not changed"""

    bl_idname = "procanim.emit_from_mesh"
    bl_label = "Emit from Mesh"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        is_mesh = context.mode == "OBJECT" and obj is not None and obj.type == "MESH"
        return is_mesh and not simulation.is_simulation(obj)

    def run(self, context: bpy.types.Context) -> None:
        mesh, settings = context.object, {"source": "faces", "rate": 1000, "normal_speed": 1}
        if simulation.is_linked(mesh):  # It cannot hold the emitter itself.
            name = f"{mesh.name} Emitter"
            select_only(
                context, api.add("emitter", None, None, name, source_object=mesh, **settings)
            )
        else:
            api.add("emitter", mesh, None, None, **settings)


class PROCANIM_OT_dissolve(Operator, bpy.types.Operator):
    """Turn the active object to dust in its own colours. Its mesh and materials are not changed"""

    bl_idname = "procanim.dissolve"
    bl_label = "Dissolve Object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        has_faces = obj is not None and obj.type in ("MESH", "CURVE", "FONT", "SURFACE")
        return context.mode == "OBJECT" and has_faces and not simulation.is_kind(obj, "emitter")

    def run(self, context: bpy.types.Context) -> None:
        # On an object of its own, which stands still, the dust is blurred by its own motion only.
        source = context.object
        dust = api.add("emitter", None, "dissolve", f"{source.name} Dust", source_object=source)
        select_only(context, dust)


class PROCANIM_OT_allow_transparency(Operator, bpy.types.Operator):
    """Raise the scene's limit on transparent bounces, so that Cycles sees through billboards"""

    bl_idname = "procanim.allow_transparency"
    bl_label = "Raise Transparent Bounces"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        cycles = context.scene.cycles
        cycles.transparent_max_bounces = max(
            cycles.transparent_max_bounces, 4 * ENOUGH_TRANSPARENCY
        )


CLASSES = (PROCANIM_OT_emit_from_mesh, PROCANIM_OT_dissolve, PROCANIM_OT_allow_transparency)
