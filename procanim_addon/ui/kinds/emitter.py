"""The operators that only an emitter has."""

from __future__ import annotations

import bpy
from bpy.props import StringProperty

from ... import api
from ...blender.kinds.emitter import grain_floor, grain_setup, preset_objects
from ...blender.kinds.emitter.grain_materials import MATERIALS
from ...blender.kinds.emitter.look import ENOUGH_TRANSPARENCY
from ...blender.scene import simulation
from ...blender.scene.products import has_baked_surface
from ...blender.scene.roles import WITH_FACES
from ..base import PASSED, OnSimulation, Operator, declare, select_only
from ..simulation.selection import subject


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
        mesh, settings = context.object, grain_setup.FROM_MESH
        if simulation.is_linked(mesh):  # It cannot hold the emitter itself.
            name = f"{mesh.name} Emitter"
            select_only(
                context, api.add("emitter", None, None, name, source_object=mesh, **settings)
            )
        else:
            api.add("emitter", mesh, None, None, **settings)


def _can_dissolve(obj: bpy.types.Object) -> bool:
    is_points = simulation.is_simulation(obj) and not has_baked_surface(obj)
    return obj.type in WITH_FACES and not is_points


def _to_dissolve(obj: bpy.types.Object | None) -> list[bpy.types.Object]:
    """Return the object, or the parts of the model whose armature or root it is."""
    if obj and obj.type in ("ARMATURE", "EMPTY"):
        parts = filter(_can_dissolve, obj.children_recursive)
        return [part for part in parts if part.visible_get() and not part.hide_render]
    return [obj] if obj and _can_dissolve(obj) else []


class PROCANIM_OT_dissolve(Operator, bpy.types.Operator):
    """Turn the selected objects to dust in their own colours, without changing their meshes"""

    bl_idname = "procanim.dissolve"
    bl_label = "Dissolve Object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and bool(_to_dissolve(context.object))

    def run(self, context: bpy.types.Context) -> None:
        chosen = [context.object, *context.selected_objects]
        sources = dict.fromkeys(part for obj in chosen for part in _to_dissolve(obj))
        # On an object of its own, which stands still, the dust is blurred by its own motion only.
        dust = [api.add("emitter", name=f"{obj.name} Dust", source_object=obj) for obj in sources]
        for emitter, settings in zip(dust, preset_objects.dissolve_as_one(dust), strict=True):
            api.update(emitter, **settings)
        select_only(context, dust[0])


class PROCANIM_OT_fill_with_grains(Operator, bpy.types.Operator):
    """Turn the active object into sand of its shape. The object's own mesh is not changed"""

    bl_idname = "procanim.fill_with_grains"
    bl_label = "Fill with Grains"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        has_shape = obj is not None and obj.type in (*WITH_FACES, "META")
        return context.mode == "OBJECT" and has_shape and not simulation.is_simulation(obj)

    def run(self, context: bpy.types.Context) -> None:
        emitter = api.fill_with_grains(context.object)
        if grain_floor.is_missing_under_fill(emitter):
            grain_floor.add(emitter)
        select_only(context, emitter)


@declare(material=StringProperty(options=PASSED))
class PROCANIM_OT_make_grains(OnSimulation, bpy.types.Operator):
    """Make the particles grains of this material"""

    bl_idname = "procanim.make_grains"
    bl_label = "Make Grains"
    bl_options = {"UNDO"}

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return MATERIALS[properties.material].description if properties.material else ""

    def run(self, context: bpy.types.Context) -> None:
        api.make_grains(subject(context), self.material)


class PROCANIM_OT_add_grain_floor(OnSimulation, bpy.types.Operator):
    """Add an endless floor under the emitter, as a collider that is not rendered"""

    bl_idname = "procanim.add_grain_floor"
    bl_label = "Add Floor"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        grain_floor.add(subject(context))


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


CLASSES = (
    PROCANIM_OT_emit_from_mesh,
    PROCANIM_OT_dissolve,
    PROCANIM_OT_fill_with_grains,
    PROCANIM_OT_make_grains,
    PROCANIM_OT_add_grain_floor,
    PROCANIM_OT_allow_transparency,
)
