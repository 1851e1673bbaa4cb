"""The sidebar's Colliders panel: the active object's settings, and its collection's."""

from __future__ import annotations

import bpy

from ...blender.bake import collider_previews
from ...blender.scene import colliders
from ...core.base.errors import sentence
from ...core.physics.colliders.settings import SETTINGS
from ..base import HelperPanel, Panel, paragraph
from ..simulation.selection import is_helper


class PROCANIM_PT_colliders(Panel, bpy.types.Panel):
    bl_label = "Colliders"
    manual_page = "colliders"

    def draw(self, context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        row.operator("procanim.add_collider", icon="MOD_PHYSICS")
        row.operator("procanim.add_collection_collider", text="", icon="OUTLINER_COLLECTION")
        active = colliders.of_object(context.object) if context.object else None
        if active and not is_helper(context):
            _draw_owner(self.layout.box(), context, active.owner, active.obj)
        if colliders.is_marked(context.collection) and not (
            active and active.owner == context.collection
        ):
            _draw_owner(self.layout.box(), context, context.collection, None)


class PROCANIM_PT_collider(HelperPanel, bpy.types.Panel):
    bl_label = "Collider"
    manual_page = "colliders"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_helper(context) and colliders.of_object(context.object) is not None

    def draw(self, context: bpy.types.Context) -> None:
        if active := colliders.of_object(context.object):
            _draw_owner(self.layout, context, active.owner, active.obj)


def _draw_owner(
    layout: bpy.types.UILayout,
    context: bpy.types.Context,
    owner: colliders.Owner,
    obj: bpy.types.Object | None,
) -> None:
    stored, is_own = colliders.stored(owner), owner == obj
    row = layout.row()
    row.label(text=owner.name, icon="OBJECT_DATA" if is_own else "OUTLINER_COLLECTION")
    remove = row.operator("procanim.remove_collider", text="", icon="X", emboss=False)
    remove.uid = owner.session_uid

    preview = collider_previews.of(obj) if obj else None
    shape = preview.fit.shape if preview and preview.fit else ""
    column = layout.column()
    column.use_property_split = True
    for name, setting in SETTINGS.items():
        # A setting that is on stays in view, so that it can be turned off.
        shapes = setting.needs[1:]
        if not shapes or ((is_own and shape) or stored.shape) in shapes or getattr(stored, name):
            column.prop(stored, name)
        if name == "shape" and obj and preview and shape and stored.shape == "auto":
            row = column.row()
            row.alignment = "RIGHT"
            chosen = preview.label if shape == "mesh" else f"a {shape}"
            row.label(text=f"{'It' if is_own else obj.name} collides as {chosen}")
    if preview and preview.error:
        paragraph(layout, context, sentence(preview.error), alert=True)


CLASSES = (PROCANIM_PT_collider, PROCANIM_PT_colliders)
