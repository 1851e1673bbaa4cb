"""The buttons and the panel of objects that follow springs."""

from __future__ import annotations

import bpy

from .... import api
from ....blender.kinds.springs.following import binding
from ....blender.scene import followers, simulation
from ...base import HelperPanel, Operator, paragraph


def _selection(context: bpy.types.Context) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
    """Return the selected objects that have springs, and those that could follow them."""
    selected = context.view_layer.objects.selected
    plain = (obj for obj in selected if not simulation.is_simulation(obj))
    return (
        [obj for obj in selected if simulation.is_kind(obj, "springs")],
        [obj for obj in plain if obj.type in ("MESH", "CURVES")],
    )


class PROCANIM_OT_follow(Operator, bpy.types.Operator):
    """Make the selected fine meshes or hair follow the selected object that has springs"""

    bl_idname = "procanim.follow"
    bl_label = "Follow Springs"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        drivers, others = _selection(context)
        cls.poll_message_set("Select one object with springs, and those that are to follow it")
        return context.mode == "OBJECT" and len(drivers) == 1 and bool(others)

    def run(self, context: bpy.types.Context) -> None:
        (driver,), others = _selection(context)
        for obj in others:
            api.follow(obj, driver)


class PROCANIM_OT_bind_again(Operator, bpy.types.Operator):
    """Bind it to its driver afresh, as after applying a transform or adding an armature"""

    bl_idname = "procanim.bind_again"
    bl_label = "Bind Again"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and followers.driver_of(context.object))

    def run(self, context: bpy.types.Context) -> None:
        if driver := followers.driver_of(context.object):
            api.follow(context.object, driver, hide=None if driver.hide_render else False)


class PROCANIM_OT_unfollow(Operator, bpy.types.Operator):
    """Stop following, which returns the object to how it was before"""

    bl_idname = "procanim.unfollow"
    bl_label = "Stop Following"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return binding.is_follower(context.object)

    def run(self, context: bpy.types.Context) -> None:
        api.unfollow(context.object)


class PROCANIM_PT_follower(HelperPanel, bpy.types.Panel):
    bl_label = "Follower"
    manual_page = "following"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return binding.is_follower(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        row, driver = self.layout.row(align=True), followers.driver_of(context.object)
        row.label(text=f"Follows {driver.name if driver else 'nothing'}", icon="MOD_MESHDEFORM")
        row.operator("procanim.unfollow", text="", icon="X", emboss=False)
        self.layout.operator("procanim.bind_again", icon="FILE_REFRESH")
        for notice in binding.notices(context.object):
            paragraph(self.layout.box(), context, notice, alert=True)


CLASSES = (PROCANIM_OT_follow, PROCANIM_OT_bind_again, PROCANIM_OT_unfollow, PROCANIM_PT_follower)
