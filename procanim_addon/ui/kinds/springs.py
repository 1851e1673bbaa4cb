"""The operators that only springs have."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty

from ...blender.kinds.springs import pinning
from ...blender.scene import simulation
from ..base import PASSED, Operator, declare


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


CLASSES = (PROCANIM_OT_pin_selected,)
