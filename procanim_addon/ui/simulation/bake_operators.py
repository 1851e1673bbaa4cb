"""Bake, Cancel and Free. Clicked, a bake runs in the background; from a script, it blocks."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty

from ... import api
from ...blender.bake import baking, graph, memo, side_by_side
from ...blender.scene import simulation
from ...core.base.progress import ignore, say
from ..base import PASSED, InBackground, OnSimulation, Operator, declare, not_rendering
from . import playhead, running
from .selection import subject


class _Baking(InBackground):
    # The undo step is what marks the file as changed, so that quitting asks to save the bake.
    bl_options = {"UNDO"}


@declare(resume=BoolProperty(name="Resume", options={"SKIP_SAVE"}))
class PROCANIM_OT_bake(_Baking, bpy.types.Operator):
    """Simulate the frame range and store it on disk. Frames play as soon as they are baked"""

    bl_idname = "procanim.bake"
    bl_label = "Bake"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context) and not_rendering(cls)

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "Continue the unfinished bake" if properties.resume else ""

    def run(self, context: bpy.types.Context) -> None:
        (running.start_bake if self.clicked else api.bake)(subject(context), self.resume)
        if self.clicked:
            playhead.start()


class PROCANIM_OT_bake_all(_Baking, bpy.types.Operator):
    """Bake or resume every simulation in the scene that is not up to date"""

    bl_idname = "procanim.bake_all"
    bl_label = "Bake All"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not_rendering(cls)

    def run(self, context: bpy.types.Context) -> None:
        local = [obj for obj in api.simulations() if not simulation.is_linked(obj)]
        waiting = [obj for obj in local if obj.session_uid not in baking.running]
        with memo.unchanging():
            stale = [obj for obj in waiting if not api.is_up_to_date(obj)]
            # The new bake of a gas or a character may put what it pushes out of date.
            changing = {*stale, *(obj for obj in local if obj not in waiting)}
            due = [obj for obj in waiting if obj in stale or graph.upstream(obj) & changing]
        if not due:
            self.report({"INFO"}, "Nothing needs baking")
        elif self.clicked:  # Queued, so that one refusal does not hold up the others.
            running.queue_if_needed(due)
            playhead.start()
        else:
            graph.require_acyclic(due)
            side_by_side.bake(graph.in_order(due), running.plan_if_needed, ignore, say)


@declare(all=BoolProperty(name="All", options={"SKIP_SAVE"}))
class PROCANIM_OT_cancel(Operator, bpy.types.Operator):
    """Stop baking. Finished frames are kept, and Resume continues from there"""

    bl_idname = "procanim.cancel"
    bl_label = "Cancel"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        running.cancel_bakes(None if self.all else subject(context))


class PROCANIM_OT_follow_bake(Operator, bpy.types.Operator):
    """Show the newest frame while baking. Scrubbing or playing gives the playhead back to you"""

    bl_idname = "procanim.follow_bake"
    bl_label = "Follow the Bake"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        playhead.follow(not playhead.is_following())


@declare(all=BoolProperty(name="All", options=PASSED))
class PROCANIM_OT_free(Operator, bpy.types.Operator):
    """Delete the baked frames from the disk, unless another object or file uses them"""

    bl_idname = "procanim.free"
    bl_label = "Free Bake"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not_rendering(cls)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        title = "Delete all baked frames?" if self.all else "Delete the baked frames?"
        return context.window_manager.invoke_confirm(
            self, event, title=title, message="Undo will not bring them back.", confirm_text="Free"
        )

    def run(self, context: bpy.types.Context) -> None:
        if not self.all and subject(context) is None:
            raise api.InputError("Select the simulation to free.")
        running.cancel_bakes(None if self.all else subject(context))
        api.free(None if self.all else subject(context), lambda text: self.report({"INFO"}, text))


class PROCANIM_OT_restore(OnSimulation, bpy.types.Operator):
    """Go back to the last complete bake instead of this unfinished one"""

    bl_idname = "procanim.restore"
    bl_label = "Back to Last Complete Bake"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        api.restore(subject(context))


CLASSES = (
    PROCANIM_OT_bake,
    PROCANIM_OT_bake_all,
    PROCANIM_OT_cancel,
    PROCANIM_OT_follow_bake,
    PROCANIM_OT_free,
    PROCANIM_OT_restore,
)
