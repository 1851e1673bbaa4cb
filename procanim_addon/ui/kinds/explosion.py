"""The operators and the Charges panel that only an explosion has."""

from __future__ import annotations

import bpy
from bpy.props import FloatProperty, IntProperty

from ... import api
from ...blender.fire import domain, look
from ...blender.kinds.explosion import charges
from ...blender.scene import simulation
from ...core.solvers.explosion.charges_layout import SETTINGS
from ..base import (
    PASSED,
    HelperPanel,
    Operator,
    Panel,
    declare,
    link,
    paragraph,
    remove_button,
    select_only,
)
from ..gas_selection import Role
from ..simulation.selection import is_helper, subject

_UID = IntProperty(options=PASSED)
_CHARGES = Role(
    is_gas=charges.is_explosion,
    gases=charges.explosions,
    users=charges.users,
    of=charges.of,
    is_marked=charges.is_marked,
    unfit=charges.unfit,
)


class PROCANIM_OT_add_charge(Operator, bpy.types.Operator):
    """Add a sphere of fuel at the 3D cursor, or low in the domain if the cursor is outside it"""

    bl_idname = "procanim.add_charge"
    bl_label = "Add Charge"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an explosion, in Object Mode")
        return context.mode == "OBJECT" and _CHARGES.gas(context) is not None

    def run(self, context: bpy.types.Context) -> None:
        explosion, cursor = _CHARGES.gas(context), context.scene.cursor.location
        location = cursor if domain.contains(explosion, cursor) else None
        select_only(context, api.add_charge(explosion, location=location))


class PROCANIM_OT_make_charge(Operator, bpy.types.Operator):
    """Turn the selected objects into charges. Fuel fills a mesh, or the sphere of an empty"""

    bl_idname = "procanim.make_charge"
    bl_label = "Use Selected"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a mesh or an empty, and with several explosions one of them")
        return bool(_CHARGES.candidates(context))

    def run(self, context: bpy.types.Context) -> None:
        explosion, candidates = _CHARGES.gas(context), _CHARGES.candidates(context)
        for obj in candidates:
            api.add_charge(explosion, obj)


@declare(
    strength=FloatProperty(
        name="Strength", description="Multiplies the push", default=1, min=0, max=1e6, soft_max=4
    )
)
class PROCANIM_OT_add_blast_fields(Operator, bpy.types.Operator):
    """Add or update keyed force fields that throw Blender's rigid bodies as each charge goes off"""

    bl_idname = "procanim.add_blast_fields"
    bl_label = "Push Rigid Bodies"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an explosion, in Object Mode")
        return context.mode == "OBJECT" and _CHARGES.gas(context) is not None

    def run(self, context: bpy.types.Context) -> None:
        api.add_blast_fields(_CHARGES.gas(context), self.strength)


@declare(uid=_UID)
class PROCANIM_OT_remove_charge(Operator, bpy.types.Operator):
    """Stop using this as a charge. The object is not deleted"""

    bl_idname = "procanim.remove_charge"
    bl_label = "Remove Charge"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        api.remove_charge(
            simulation.by_uid(bpy.data.objects, self.uid) if self.uid else context.object
        )


@declare(uid=_UID)
class PROCANIM_OT_select_object(Operator, bpy.types.Operator):
    """Select this object, to see its settings"""

    bl_idname = "procanim.select_object"
    bl_label = "Select"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def run(self, context: bpy.types.Context) -> None:
        if obj := simulation.by_uid(bpy.data.objects, self.uid):
            select_only(context, obj)


class PROCANIM_OT_march_volumes(Operator, bpy.types.Operator):
    """Turn on Biased under Render Properties > Volumes, which renders fire much faster"""

    bl_idname = "procanim.march_volumes"
    bl_label = "Use Biased Volumes"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        look.render_quickly(context.scene)


class PROCANIM_PT_charges(Panel, bpy.types.Panel):
    bl_label = "Charges"
    manual_page = "explosion#charges"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return charges.is_marked(context.object) or bool(charges.explosions(context.scene))

    def draw(self, context: bpy.types.Context) -> None:
        row, obj = self.layout.row(align=True), subject(context)
        row.operator("procanim.add_charge", icon="ADD")
        row.operator("procanim.make_charge")
        if charges.is_explosion(obj):
            column = self.layout.column(align=True)
            for charge in charges.of(obj):
                row = column.row()
                link(row, charge, "SPHERE")
                remove_button(row, "procanim.remove_charge", charge)
            self.layout.operator("procanim.add_blast_fields", icon="FORCE_FORCE")


class PROCANIM_PT_charge(HelperPanel, bpy.types.Panel):
    bl_label = "Charge"
    manual_page = "explosion#charges"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        is_used = is_helper(context) and bool(charges.users(obj, context.scene))
        return is_used or charges.is_marked(obj)

    def draw(self, context: bpy.types.Context) -> None:
        _draw_charge(self.layout, context, charges.users(context.object, context.scene))


def _draw_charge(
    layout: bpy.types.UILayout, context: bpy.types.Context, using: list[bpy.types.Object]
) -> None:
    obj, row = context.object, layout.row()
    row.label(text=obj.name, icon="SPHERE")
    remove_button(row, "procanim.remove_charge", obj)
    if charges.is_marked(obj):
        stored, column = charges.stored(obj), layout.column()
        column.use_property_split = True
        for name, setting in SETTINGS.items():
            idle = name == "time" and stored.trigger == "heat" and stored.shape != "jet"
            if not idle and (not setting.needs or stored.shape in setting.needs[1:]):
                column.prop(stored, name)
        if obj.type == "EMPTY":
            column.prop(obj, "empty_display_size", text="Radius")
        if obj.type == "EMPTY" and stored.shape == "mesh":
            paragraph(layout, context, "An empty has no mesh. Choose Sphere or Jet.", alert=True)
    elif simulation.is_linked(obj):
        paragraph(layout, context, "It goes off at the start. For settings, make it local.")
    else:
        paragraph(layout, context, "It goes off at the start. Use Selected gives it settings.")
    for explosion in using:
        link(layout, explosion, "OUTLINER_OB_VOLUME")
    if not using:
        paragraph(layout, context, "It is in no explosion's charges. Use Selected puts it there.")


CLASSES = (
    PROCANIM_OT_add_charge,
    PROCANIM_OT_make_charge,
    PROCANIM_OT_add_blast_fields,
    PROCANIM_OT_remove_charge,
    PROCANIM_OT_select_object,
    PROCANIM_OT_march_volumes,
    PROCANIM_PT_charge,
    PROCANIM_PT_charges,
)
