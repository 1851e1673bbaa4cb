"""Operators that add simulations and change their set-up."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ... import api
from ...blender.base import user_folders
from ...blender.kinds import adapters
from ...blender.kinds.emitter.look import ENOUGH_TRANSPARENCY
from ...blender.kinds.explosion.look import render_quickly
from ...blender.kinds.flock.scene_objects import add_predator
from ...blender.kinds.motion.store import KIND as MOTION
from ...blender.nodes import ramps
from ...blender.scene import simulation
from ...core.pipeline import presets
from ...core.solvers.registry import kind_named
from ..base import PASSED, OnSimulation, Operator, declare, select_only
from ..kinds import snow, springs
from ..motion import settings as motion
from . import running

_PRESET = StringProperty(name="Preset", options=PASSED)


def _preset_description(name: str) -> str:
    try:
        return presets.load(name, user_folders.presets()).description.rstrip(".") if name else ""
    except api.ProcAnimError as error:
        return str(error)


@declare(
    kind=StringProperty(default="flock", options={"HIDDEN"}),
    preset=_PRESET,
    staged=BoolProperty(
        name="With Demo Set",
        description="Also add the preset's set, camera and light, and take over the scene's world, "
        "frame range and render settings",
        options={"SKIP_SAVE"},
    ),
)
class PROCANIM_OT_add(Operator, bpy.types.Operator):
    """Add a simulation at the 3D cursor, ready to bake"""

    bl_idname = "procanim.add"
    bl_label = "Add Simulation"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        if properties.kind == springs.KIND.name and not properties.preset:
            return "Make the selected mesh or curve cloth, jelly or strands; with none, add a cloth"
        if properties.kind == MOTION and not properties.preset:
            return "Move the selected armature along the selected curve; with none, add a figure"
        if properties.kind == snow.KIND and not properties.preset:
            return "Let it snow on the selected objects; with none, on a hut and a fence"
        return _preset_description(properties.preset)

    def run(self, context: bpy.types.Context) -> None:
        preset = self.preset or kind_named(self.kind).plain_preset
        plain_springs = self.kind == springs.KIND.name and not self.preset
        if self.staged:
            obj = api.add_demo(preset)
        elif plain_springs and (selected := springs.candidate(context)):
            obj = springs.add_to(selected, context.scene)
        elif self.kind == MOTION and not self.preset and (selected := motion.candidate(context)):
            obj = motion.add_to(selected, context)
        elif self.kind == snow.KIND and not self.preset and (solids := snow.candidates(context)):
            obj = snow.add_over(solids, context)
        else:
            obj = api.add(self.kind, preset=preset, name=None if self.preset else self.kind.title())
        select_only(context, obj)


class PROCANIM_OT_emit_from_mesh(Operator, bpy.types.Operator):
    """Make the active mesh emit particles from its faces. The mesh itself stays as it is"""

    bl_idname = "procanim.emit_from_mesh"
    bl_label = "Emit from Mesh"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        is_mesh = context.mode == "OBJECT" and obj is not None and obj.type == "MESH"
        return is_mesh and not simulation.is_simulation(obj)

    def run(self, context: bpy.types.Context) -> None:
        mesh, settings = context.object, {"source": "faces", "rate": 1000, "normal_speed": 1}
        if simulation.is_linked(mesh):  # It cannot hold the emitter itself.
            name = f"{mesh.name} Emitter"
            select_only(
                context, api.add("emitter", None, None, name, source_object=mesh, **settings)
            )
        else:
            api.add("emitter", mesh, None, None, **settings)


class PROCANIM_OT_remove(OnSimulation, bpy.types.Operator):
    """Free the bake and take the simulation off the object, which is then as it was before"""

    bl_idname = "procanim.remove"
    bl_label = "Remove Simulation"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context) and not running.render

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not context.object.procanim.bake:
            return self.execute(context)
        message = "Undo will not bring the baked frames back."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove"
        )

    def run(self, context: bpy.types.Context) -> None:
        running.cancel_bakes(context.object)
        api.remove(context.object)
        running.errors.pop(context.object.session_uid, None)


class PROCANIM_OT_split_ramps(OnSimulation, bpy.types.Operator):
    """Another object, such as a duplicate, has these same ramps. Give this one its own"""

    bl_idname = "procanim.split_ramps"
    bl_label = "Split Ramps"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        simulation.require_editable(context.object)
        ramps.make_own(context.object)


class PROCANIM_OT_allow_transparency(Operator, bpy.types.Operator):
    """Raise the scene's limit on transparent bounces, so that Cycles sees through billboards"""

    bl_idname = "procanim.allow_transparency"
    bl_label = "Raise Transparent Bounces"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        cycles = context.scene.cycles
        cycles.transparent_max_bounces = max(
            cycles.transparent_max_bounces, 4 * ENOUGH_TRANSPARENCY
        )


class PROCANIM_OT_march_volumes(Operator, bpy.types.Operator):
    """Turn on Biased under the scene's Render Properties, Volumes"""

    bl_idname = "procanim.march_volumes"
    bl_label = "Use Biased Volumes"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        render_quickly(context.scene)


@declare(preset=_PRESET)
class PROCANIM_OT_apply_preset(OnSimulation, bpy.types.Operator):
    """Use this preset's settings. Objects, the material and the frame range stay as they are"""

    bl_idname = "procanim.apply_preset"
    bl_label = "Apply Preset"
    bl_options = {"UNDO"}

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return _preset_description(properties.preset)

    def run(self, context: bpy.types.Context) -> None:
        api.apply_preset(context.object, self.preset)


@declare(name=StringProperty(name="Name", description="A preset of yours by this name is replaced"))
class PROCANIM_OT_save_preset(OnSimulation, bpy.types.Operator):
    """Save these settings as a preset of your own"""

    bl_idname = "procanim.save_preset"
    bl_label = "Save Preset"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: bpy.types.Context) -> None:
        self.report({"INFO"}, f"Saved {api.save_preset(context.object, self.properties.name)}")


@declare(preset=_PRESET)
class PROCANIM_OT_delete_preset(Operator, bpy.types.Operator):
    """Delete this preset of yours"""

    bl_idname = "procanim.delete_preset"
    bl_label = "Delete Preset"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: bpy.types.Context) -> None:
        presets.delete(self.preset, user_folders.presets())


@declare(setting=StringProperty(options={"HIDDEN"}))
class PROCANIM_OT_clear_setting(OnSimulation, bpy.types.Operator):
    """Go on without the deleted object"""

    bl_idname = "procanim.clear_setting"
    bl_label = "Do Without"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        api.update(context.object, **{self.setting: None})


class PROCANIM_OT_refresh_model(OnSimulation, bpy.types.Operator):
    """Sample the model again, after its animation, modifiers or parts have changed"""

    bl_idname = "procanim.refresh_model"
    bl_label = "Refresh Model"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        adapters.of(context.object).changed(context.object, None)


class PROCANIM_OT_add_predator(OnSimulation, bpy.types.Operator):
    """Add an empty at the 3D cursor that the flock flees from. Animate it as you like"""

    bl_idname = "procanim.add_predator"
    bl_label = "Add Predator"

    def run(self, context: bpy.types.Context) -> None:
        add_predator(context.object, context.scene.cursor.location)


@declare(
    filter_glob=StringProperty(default="*.txt;*.csv;*.tsv;*.dat", options={"HIDDEN"}),
    loops=IntProperty(name="Loops", description="Times round the path", default=1, min=1),
    up=EnumProperty(
        name="Up",
        description="The axis that points up in the file",
        items=[("z", "Z", ""), ("y", "Y", "")],
    ),
)
class PROCANIM_OT_import_leader(Operator, ImportHelper, bpy.types.Operator):
    """Make a keyframed leader from lines of time, x, y, z, and give it to the active flock"""

    bl_idname = "procanim.import_leader"
    bl_label = "Import Leader Path"

    def run(self, context: bpy.types.Context) -> None:
        leader = api.import_leader(
            self.filepath, self.loops, self.up, lambda note: self.report({"WARNING"}, note)
        )
        obj = context.object
        if simulation.is_kind(obj, "flock"):
            api.update(obj, leader=leader)
        else:
            select_only(context, leader)


CLASSES = (
    PROCANIM_OT_add,
    PROCANIM_OT_emit_from_mesh,
    PROCANIM_OT_remove,
    PROCANIM_OT_split_ramps,
    PROCANIM_OT_allow_transparency,
    PROCANIM_OT_march_volumes,
    PROCANIM_OT_apply_preset,
    PROCANIM_OT_save_preset,
    PROCANIM_OT_delete_preset,
    PROCANIM_OT_clear_setting,
    PROCANIM_OT_refresh_model,
    PROCANIM_OT_add_predator,
    PROCANIM_OT_import_leader,
)
