"""Operators on a character's result, body and demands."""

from __future__ import annotations

import bpy
from bpy.props import IntProperty

from .... import api
from ....blender.characters import library
from ....blender.kinds.motion import demand_rows, result, store
from ....blender.scene import simulation
from ....core.base.errors import about
from ...base import PASSED, Operator, declare
from ...simulation.selection import subject

INDEX = IntProperty(options=PASSED)


class OnCharacter(Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = subject(context)
        return store.has_motion(obj) and not simulation.is_linked(obj)


class PROCANIM_OT_play_motion(OnCharacter, bpy.types.Operator):
    """Make the baked motion the armature's action again"""

    bl_idname = "procanim.play_motion"
    bl_label = "Play the Result"

    def run(self, context: bpy.types.Context) -> None:
        api.motion_report(subject(context))  # Refuses one that is not baked.
        with about(subject(context).name):
            result.play(subject(context))


def _armature(context: bpy.types.Context) -> bpy.types.Object:
    """Return the active armature, even if it is a crowd's character, or else the sidebar's."""
    active = context.object
    return active if active and active.type == "ARMATURE" else subject(context)


class PROCANIM_OT_add_mannequin(Operator, bpy.types.Operator):
    """Give the armature a plain wooden figure, so that it renders"""

    bl_idname = "procanim.add_mannequin"
    bl_label = "Add Mannequin"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = _armature(context)
        return obj is not None and obj.type == "ARMATURE" and obj.mode != "EDIT"

    def run(self, context: bpy.types.Context) -> None:
        api.add_mannequin(_armature(context))


class PROCANIM_OT_add_demand(OnCharacter, bpy.types.Operator):
    """Add a row that asks for words during the two seconds after the last row"""

    bl_idname = "procanim.add_demand"
    bl_label = "Add Frames"

    def run(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        if (rows := demand_rows.rows(obj)) is None:
            raise api.InputError(demand_rows.fault(obj) or "Edit so long a demand as text.")
        words = library.vocabulary(obj)
        first = max((last + 1 for _, last, _ in rows), default=simulation.frame_range(obj)[0])
        last = first + round(2 * simulation.frame_rate(context.scene)) - 1
        word = "walk" if "walk" in words or not words else words[0]
        demand_rows.write(obj, [*rows, (first, last, word)])


@declare(index=INDEX)
class PROCANIM_OT_remove_demand(OnCharacter, bpy.types.Operator):
    """Remove this row from the demand"""

    bl_idname = "procanim.remove_demand"
    bl_label = "Remove Frames"

    def run(self, context: bpy.types.Context) -> None:
        if rows := demand_rows.rows(subject(context)):
            demand_rows.write(subject(context), rows[: self.index] + rows[self.index + 1 :])


CLASSES = (
    PROCANIM_OT_play_motion,
    PROCANIM_OT_add_mannequin,
    PROCANIM_OT_add_demand,
    PROCANIM_OT_remove_demand,
)
