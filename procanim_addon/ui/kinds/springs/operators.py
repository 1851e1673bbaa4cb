"""The operators that pin springs and apply their starting shape."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty

from .... import api
from ....blender.kinds.springs import pinning
from ....blender.scene import simulation
from ...base import PASSED, Operator, declare
from ...simulation.selection import subject


@declare(pin=BoolProperty(default=True, options=PASSED))
class PROCANIM_OT_pin_selected(Operator, bpy.types.Operator):
    """Add the selected vertices to the pin group, or remove them from it"""

    bl_idname = "procanim.pin_selected"
    bl_label = "Pin Selected"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "EDIT_MESH" and simulation.is_kind(context.object, "springs")

    def run(self, context: bpy.types.Context) -> None:
        pinning.pin_selected(context.object, self.pin)


class PROCANIM_OT_apply_starting_shape(Operator, bpy.types.Operator):
    """Start from the baked frame that is shown, as a new shape key, and keep the rest shape"""

    bl_idname = "procanim.apply_starting_shape"
    bl_label = "Apply as Starting Shape"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.mode != "OBJECT" or not simulation.is_kind(subject(context), "springs"):
            return False
        cls.poll_message_set("Bake it first")
        return bool(subject(context).procanim.bake)

    def run(self, context: bpy.types.Context) -> None:
        name = api.apply_starting_shape(subject(context))
        self.report({"INFO"}, f"Added the shape key '{name}'. Bake again to start from it")


CLASSES = (PROCANIM_OT_pin_selected, PROCANIM_OT_apply_starting_shape)
