"""The Live button, and the state of previews in the sidebar."""

from __future__ import annotations

import bpy

from ... import api
from ...blender.bake.preview import live
from ...blender.scene import simulation
from ...core.base.errors import sentence
from ..base import OnSimulation, paragraph
from .selection import subject


class PROCANIM_OT_live(OnSimulation, bpy.types.Operator):
    """Play a quick preview that follows your edits. The full bake is kept until you bake again"""

    bl_idname = "procanim.live"
    bl_label = "Live"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        api.set_live(subject(context), not api.is_live(subject(context)))


def draw_button(row: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    if simulation.kind_of(obj).result.frame_by_frame:
        row.operator("procanim.live", icon="REC", depress=api.is_live(obj))


def draw_state(
    layout: bpy.types.UILayout, context: bpy.types.Context, obj: bpy.types.Object
) -> None:
    session = live.session_of(obj)
    if session is None:
        return
    column = layout.box().column(align=True)
    if session.error:
        state = "stopped"
    elif session.behind:
        compiled = session.compiled
        state = "updating…" if compiled is None else f"compiling, just once… {compiled}%"
    elif session.settling:
        state = "catching up…"
    else:
        state = "playing a preview" if session.shown else "playing the full bake"
    column.label(text=f"{'Live' if obj == subject(context) else obj.name}: {state}", icon="REC")
    if session.error:
        paragraph(column, context, sentence(session.error), alert=True)
    elif session.shown and session.shown.lowered:
        settings = simulation.kind_of(obj).settings
        lowered = (f"{settings[n].label} {v:,.4g}" for n, v in session.shown.lowered.items())
        paragraph(column, context, f"Lightened to {', '.join(lowered)}.")


def draw_others(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    """Draw other objects' previews, since a leader or a collider is selected while it is moved."""
    own = live.session_of(subject(context)) if subject(context) else None
    for uid, session in live.sessions.items():
        obj = simulation.by_uid(context.scene.objects, uid)
        if obj and session is not own:
            draw_state(layout, context, obj)


CLASSES = (PROCANIM_OT_live,)
