"""The buttons and the panel that promote a crowd's agents to armatures."""

from __future__ import annotations

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty

from .... import api
from ....api.crowd import MAX_PROMOTED
from ....blender.base import timeline
from ....blender.base.placement import world_matrix
from ....blender.kinds.crowd import playback
from ....blender.nodes.playback import frame_shown
from ....blender.scene import simulation
from ...base import PASSED, Operator, Panel, declare, paragraph
from ...simulation.selection import subject

_LISTED = 12


class _OnCrowd(Operator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and simulation.is_kind(subject(context), "crowd")

    def warn(self, text: str) -> None:
        self.report({"WARNING"}, text)


@declare(
    near=EnumProperty(
        name="Nearest To", items=[("cursor", "3D Cursor", ""), ("camera", "Camera", "")]
    ),
    count=IntProperty(name="Agents", default=1, min=1, max=MAX_PROMOTED, soft_max=20),
)
class PROCANIM_OT_promote_agents(_OnCrowd, bpy.types.Operator):
    """Replace the agents that are nearest on this frame with armatures that you can animate"""

    bl_idname = "procanim.promote_agents"
    bl_label = "Promote Agents"

    def run(self, context: bpy.types.Context) -> None:
        obj, scene = subject(context), context.scene
        if self.near == "camera" and scene.camera is None:
            raise api.InputError("The scene has no camera. Add one, or use the 3D cursor.")
        is_camera = self.near == "camera"
        point = world_matrix(scene.camera).translation if is_camera else scene.cursor.location
        status, shown = api.status(obj), round(frame_shown(obj, timeline.now(scene)))
        frame = api.read_frame(obj, min(max(shown, status.frame_start), status.frame_end))
        ids = frame["id"][np.linalg.norm(frame["position"] - np.array(point), axis=1).argsort()]
        ids = ids[~np.isin(ids, playback.hidden_agents(obj))][: self.count]
        if not len(ids):
            raise api.InputError(f"'{obj.name}': it has no agent left to promote on this frame.")
        made = api.promote_agents(obj, ids, self.warn)
        self.report({"INFO"}, f"Promoted {', '.join(armature.name for armature in made[:_LISTED])}")


class PROCANIM_OT_update_agents(_OnCrowd, bpy.types.Operator):
    """Give the promoted agents new actions from the present bake. Keys that you edited are kept"""

    bl_idname = "procanim.update_agents"
    bl_label = "Update"

    def run(self, context: bpy.types.Context) -> None:
        api.promote_agents(subject(context), None, self.warn)


@declare(agent=IntProperty(default=-1, options=PASSED))
class PROCANIM_OT_demote_agents(_OnCrowd, bpy.types.Operator):
    """Show it as an instance again. An armature that you have edited is hidden, and not deleted"""

    bl_idname = "procanim.demote_agents"
    bl_label = "Demote All"

    def run(self, context: bpy.types.Context) -> None:
        api.demote_agents(subject(context), self.agent if self.agent >= 0 else None, self.warn)


class PROCANIM_PT_promoted_agents(Panel, bpy.types.Panel):
    bl_label = "Promoted Agents"
    bl_parent_id = "PROCANIM_PT_simulation"
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "crowd#promoted-agents"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return simulation.is_kind(subject(context), "crowd")

    def draw(self, context: bpy.types.Context) -> None:
        layout, hidden = self.layout, playback.hidden_agents(subject(context))
        row = layout.row(align=True)
        for near, icon in (("cursor", "PIVOT_CURSOR"), ("camera", "CAMERA_DATA")):
            row.operator(
                "procanim.promote_agents", text=f"At {near.title()}", icon=icon
            ).near = near
        if not hidden:
            paragraph(layout, context, "Turns agents into armatures that you can animate.")
            return
        armatures, column = api.promoted_agents(subject(context)), layout.column(align=True)
        for agent in hidden[:_LISTED]:
            row = column.row(align=True)
            name = armatures[agent].name if agent in armatures else f"Agent {agent}"
            row.label(text=name, icon="ARMATURE_DATA" if agent in armatures else "ERROR")
            row.operator("procanim.demote_agents", text="", icon="X", emboss=False).agent = agent
        if len(hidden) > _LISTED:
            column.label(text=f"and {len(hidden) - _LISTED} more")
        row = layout.row(align=True)
        row.operator("procanim.update_agents", icon="FILE_REFRESH")
        row.operator("procanim.demote_agents", icon="X")


CLASSES = (
    PROCANIM_OT_promote_agents,
    PROCANIM_OT_update_agents,
    PROCANIM_OT_demote_agents,
    PROCANIM_PT_promoted_agents,
)
