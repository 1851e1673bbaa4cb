"""What the sidebar has for springs alone."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty

from ... import api
from ...blender.bake.setup import DEFORMABLE
from ...blender.kinds.springs import look, pinning, starts
from ...blender.scene import simulation
from ...core.base.errors import about
from ...core.base.settings import Setting
from ...core.solvers.registry import KINDS
from ..base import PASSED, Operator, declare, paragraph

KIND = KINDS["springs"]


def has_springs(obj: bpy.types.Object | None) -> bool:
    return simulation.is_kind(obj, KIND.name)


def candidate(context: bpy.types.Context) -> bpy.types.Object | None:
    """The object that Add Springs would go on."""
    obj = context.object
    fit = obj and obj.type in DEFORMABLE and obj.select_get() and not simulation.is_simulation(obj)
    return obj if fit else None


def add_to(obj: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    # First, for its place in the stack: a sheet is still one if Solidify closes it afterwards.
    api.add(KIND.name, obj=obj)
    with about(obj.name):
        settings = starts.lively(obj, scene)
    if settings is None:
        api.apply_preset(obj, KIND.plain_preset)
    else:
        api.update(obj, **settings)
    return obj


def is_idle(obj: bpy.types.Object, setting: Setting) -> bool:
    """Whether a setting has no effect, for a reason that its `needs` cannot tell."""
    if not has_springs(obj):
        return False
    springs = simulation.stored(obj)
    if setting.name in KIND.vertex_groups:
        return obj.type != "MESH" and not getattr(springs, setting.name)
    surface, strands = springs.draw == "surface", springs.topology == "strands"
    bare = surface and strands and look.may_be_bare(obj)
    return {
        "mass": springs.topology == "cloth" and springs.area_density > 0,
        "pin_roots": bool(springs.pin_group),
        "material": surface and not (bare and springs.strand_shape != "wires"),
        **dict.fromkeys(("strand_shape", "strand_radius", "taper"), not bare),
    }.get(setting.name, False)


def draw_extras(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    obj = context.object
    if look.misfits(obj):
        text = "Its vertices or edges are not those that were baked, so it is shown undeformed."
        paragraph(layout.box(), context, f"{text} Bake again, or undo the edit.", alert=True)
    if context.mode == "EDIT_MESH":
        row = layout.row(align=True)
        row.operator("procanim.pin_selected", icon="PINNED").pin = True
        row.operator("procanim.pin_selected", text="Unpin", icon="UNPINNED").pin = False


@declare(pin=BoolProperty(default=True, options=PASSED))
class PROCANIM_OT_pin_selected(Operator, bpy.types.Operator):
    """Put the selected vertices into the pin group, or take them out of it"""

    bl_idname = "procanim.pin_selected"
    bl_label = "Pin Selected"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "EDIT_MESH" and has_springs(context.object)

    def run(self, context: bpy.types.Context) -> None:
        pinning.pin_selected(context.object, self.pin)


CLASSES = (PROCANIM_OT_pin_selected,)
