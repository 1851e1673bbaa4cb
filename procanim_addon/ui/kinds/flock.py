"""The operators that only a flock has."""

from __future__ import annotations

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ... import api
from ...blender.kinds.flock.scene_objects import add_predator
from ...blender.scene import simulation
from ..base import OnSimulation, Operator, declare, select_only
from ..simulation.selection import subject


class PROCANIM_OT_add_predator(OnSimulation, bpy.types.Operator):
    """Add an empty at the 3D cursor for the flock or crowd to flee from. You can animate it"""

    bl_idname = "procanim.add_predator"
    bl_label = "Add Predator"

    def run(self, context: bpy.types.Context) -> None:
        add_predator(subject(context), context.scene.cursor.location)


@declare(
    filter_glob=StringProperty(default="*.txt;*.csv;*.tsv;*.dat", options={"HIDDEN"}),
    loops=IntProperty(
        name="Loops",
        description="Number of times that the leader travels around the path",
        default=1,
        min=1,
    ),
    up=EnumProperty(
        name="Up",
        description="The axis that points up in the file",
        items=[("z", "Z", ""), ("y", "Y", "")],
    ),
)
class PROCANIM_OT_import_leader(Operator, ImportHelper, bpy.types.Operator):
    """Import a leader for the active flock from a text file with lines of time, x, y, z"""

    bl_idname = "procanim.import_leader"
    bl_label = "Import Leader Path"

    def run(self, context: bpy.types.Context) -> None:
        leader = api.import_leader(
            self.filepath, self.loops, self.up, lambda note: self.report({"WARNING"}, note)
        )
        obj = subject(context)
        if simulation.is_kind(obj, "flock"):
            api.update(obj, leader=leader)
        else:
            select_only(context, leader)


CLASSES = (PROCANIM_OT_add_predator, PROCANIM_OT_import_leader)
