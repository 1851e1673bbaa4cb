"""Render Video: its settings, operators and panel."""

from __future__ import annotations

import bpy
from bpy.props import EnumProperty, PointerProperty, StringProperty

from ... import api
from ...blender.base import compat
from ...blender.pipeline import render_request
from ...blender.pipeline.render import Request
from ...blender.pipeline.render_process import RenderRun
from .. import background
from ..base import (
    PASSED,
    InBackground,
    Operator,
    Panel,
    declare,
    labelled_column,
    paragraph,
    progress_bar,
)
from ..simulation import running

KEY = "render"


def start(scene: bpy.types.Scene, request: Request) -> None:
    """Start rendering in the background, for the Video panel."""
    run, if_cancelled = RenderRun(scene, request), "Cancelled. Render again to go on."
    background.watch(KEY, run, lambda _: f"Wrote {request.output}", if_cancelled)


@declare(
    output=StringProperty(
        name="Output",
        description="The mp4 to write",
        default="//render.mp4",
        subtype="FILE_PATH",
        options=compat.RELATIVE_PATH_OPTIONS,
    ),
    quality=EnumProperty(
        name="Quality",
        items=[
            ("draft", "Draft", "Cycles on the CPU, at most 960 pixels, few samples"),
            ("final", "Final", "The scene's own render settings"),
        ],
        options=set(),
    ),
    keep_frames=EnumProperty(
        name="Keep Frames",
        description="Keep the frames in a folder beside the video",
        items=[("none", "No", ""), ("png", "PNG", ""), ("exr", "OpenEXR", "")],
        options=set(),
    ),
)
class ProcAnimVideo(bpy.types.PropertyGroup):
    pass


@declare(filepath=StringProperty(subtype="FILE_PATH", options=PASSED))
class PROCANIM_OT_render_video(InBackground, bpy.types.Operator):
    """Render the scene to an H.264 mp4 in the background. An interrupted render is resumed"""

    bl_idname = "procanim.render_video"
    bl_label = "Render Video"
    bl_options = set()

    @classmethod
    def poll(cls, _: bpy.types.Context) -> bool:
        cls.poll_message_set("Wait for the running bake or render")
        return not running.busy()

    def asks_where(self, context: bpy.types.Context) -> bool:
        if context.scene.procanim_video.output.startswith("//") and not bpy.data.filepath:
            self.filepath = "render.mp4"
            return True
        return False

    def run(self, context: bpy.types.Context) -> None:
        video = context.scene.procanim_video
        if self.filepath:
            video.output = bpy.path.ensure_ext(self.filepath, ".mp4")
        keep = None if video.keep_frames == "none" else video.keep_frames
        if self.clicked:
            request = render_request.request(context.scene, video.output, None, video.quality, keep)
            start(context.scene, request)
        else:
            api.render(video.output, None, video.quality, keep, notify=self._warn)

    def _warn(self, text: str) -> None:
        self.report({"WARNING"}, text)


class PROCANIM_OT_cancel_render(Operator, bpy.types.Operator):
    """Stop rendering. Finished frames are kept for the next Render Video"""

    bl_idname = "procanim.cancel_render"
    bl_label = "Cancel Render"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        background.cancel(KEY)


class PROCANIM_PT_video(Panel, bpy.types.Panel):
    bl_label = "Video"
    bl_order = 10
    manual_page = "baking#render-video"

    def draw(self, context: bpy.types.Context) -> None:
        layout, video = self.layout, context.scene.procanim_video
        row = layout.row(align=True)
        row.scale_y = 1.5
        if run := background.runs.get(KEY):
            progress_bar(row, run.progress())
            row.operator("procanim.cancel_render", text="", icon="X")
        else:
            row.operator("procanim.render_video", icon="RENDER_ANIMATION")
        for note in run.notes if run else ():
            paragraph(layout, context, note, alert=True)
        if KEY in background.outcomes:
            paragraph(layout, context, *background.outcomes[KEY])
        layout.prop(video, "output", text="")
        column = labelled_column(layout)
        column.row().prop(video, "quality", expand=True)
        column.prop(video, "keep_frames")


def register() -> None:
    bpy.types.Scene.procanim_video = PointerProperty(type=ProcAnimVideo)


def unregister() -> None:
    del bpy.types.Scene.procanim_video


CLASSES = (ProcAnimVideo, PROCANIM_OT_render_video, PROCANIM_OT_cancel_render, PROCANIM_PT_video)
