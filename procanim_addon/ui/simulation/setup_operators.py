"""Operators that add simulations and change their set-up."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, StringProperty

from ... import api
from ...blender.base import user_folders
from ...blender.kinds import adapters, panel_hooks
from ...blender.nodes import ramps
from ...blender.scene import simulation
from ...core.base.errors import about
from ...core.pipeline import presets
from ...core.solvers.registry import KINDS, kind_named
from ..base import PASSED, OnSimulation, Operator, declare, select_only
from . import running
from .selection import subject

_PRESET = StringProperty(name="Preset", options=PASSED)


def _preset_description(name: str) -> str:
    try:
        return presets.load(name, user_folders.presets()).description.rstrip(".") if name else ""
    except api.ProcAnimError as error:
        return str(error)


def _add_as_requested(
    kind: str, request: panel_hooks.AddRequest, scene: bpy.types.Scene
) -> bpy.types.Object:
    obj = api.add(kind, request.obj, **request.settings)
    with about(obj.name):
        settings = request.fit(obj)
    if settings is None:
        api.apply_preset(obj, kind_named(kind).plain_preset)
    elif settings:
        api.update(obj, **settings)
    present = api.colliders(scene) if request.colliders else []
    for collider in request.colliders:
        if collider not in present:
            api.add_collider(collider)
    return obj


@declare(
    kind=StringProperty(default=next(iter(KINDS)), options={"HIDDEN"}),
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
        if properties.preset:
            return _preset_description(properties.preset)
        return panel_hooks.named(properties.kind).add_tooltip

    def run(self, context: bpy.types.Context) -> None:
        preset = self.preset or kind_named(self.kind).plain_preset
        if self.staged:
            obj = api.add_demo(preset)
        elif not self.preset and (request := panel_hooks.named(self.kind).add_request(context)):
            obj = _add_as_requested(self.kind, request, context.scene)
        else:
            obj = api.add(self.kind, preset=preset, name=None if self.preset else self.kind.title())
        if not self.staged and (settings := panel_hooks.of(obj).added(obj)):
            api.update(obj, **settings)
        select_only(context, obj)


class PROCANIM_OT_remove(OnSimulation, bpy.types.Operator):
    """Free the bake and remove the simulation, which returns the object to how it was before"""

    bl_idname = "procanim.remove"
    bl_label = "Remove Simulation"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context) and not running.render()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not subject(context).procanim.bake:
            return self.execute(context)
        message = "Undo will not bring the baked frames back."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove"
        )

    def run(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        running.cancel_bakes(obj)
        api.remove(obj)
        running.errors.pop(obj.session_uid, None)


class PROCANIM_OT_split_ramps(OnSimulation, bpy.types.Operator):
    """Give this object its own copy of the ramps, which it now shares with another object"""

    bl_idname = "procanim.split_ramps"
    bl_label = "Split Ramps"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        simulation.require_editable(subject(context))
        ramps.make_own(subject(context))
        adapters.of(subject(context)).changed(subject(context), None)


class PROCANIM_OT_add_ramps(OnSimulation, bpy.types.Operator):
    """Replace this older file's built-in materials with new ones, which have a colour ramp"""

    bl_idname = "procanim.add_ramps"
    bl_label = "Add Ramps"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        simulation.require_editable(obj)
        for setting in filter(ramps.is_for_materials, simulation.kind_of(obj).settings.values()):
            if ramps.node_of(obj, setting) is None:
                ramps.add_material_group(obj, setting)
        adapters.of(obj).changed(obj, None)


@declare(preset=_PRESET)
class PROCANIM_OT_apply_preset(OnSimulation, bpy.types.Operator):
    """Apply this preset's settings. Objects, the material and the frame range are not changed"""

    bl_idname = "procanim.apply_preset"
    bl_label = "Apply Preset"
    bl_options = {"UNDO"}

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return _preset_description(properties.preset)

    def run(self, context: bpy.types.Context) -> None:
        api.apply_preset(subject(context), self.preset)


@declare(
    name=StringProperty(
        name="Name", description="If you have a preset with this name, it is replaced"
    )
)
class PROCANIM_OT_save_preset(OnSimulation, bpy.types.Operator):
    """Save these settings as a preset of your own"""

    bl_idname = "procanim.save_preset"
    bl_label = "Save Preset"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: bpy.types.Context) -> None:
        self.report({"INFO"}, f"Saved {api.save_preset(subject(context), self.properties.name)}")


@declare(preset=_PRESET)
class PROCANIM_OT_delete_preset(Operator, bpy.types.Operator):
    """Delete this preset, which you saved"""

    bl_idname = "procanim.delete_preset"
    bl_label = "Delete Preset"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: bpy.types.Context) -> None:
        presets.delete(self.preset, user_folders.presets())


@declare(setting=StringProperty(options={"HIDDEN"}))
class PROCANIM_OT_clear_setting(OnSimulation, bpy.types.Operator):
    """Clear this setting, whose object was deleted"""

    bl_idname = "procanim.clear_setting"
    bl_label = "Clear Setting"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        api.update(subject(context), **{self.setting: None})


class PROCANIM_OT_refresh_model(OnSimulation, bpy.types.Operator):
    """Sample the model again, after its animation, modifiers or parts have changed"""

    bl_idname = "procanim.refresh_model"
    bl_label = "Refresh Model"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        adapters.of(subject(context)).changed(subject(context), None)


CLASSES = (
    PROCANIM_OT_add,
    PROCANIM_OT_remove,
    PROCANIM_OT_split_ramps,
    PROCANIM_OT_add_ramps,
    PROCANIM_OT_apply_preset,
    PROCANIM_OT_save_preset,
    PROCANIM_OT_delete_preset,
    PROCANIM_OT_clear_setting,
    PROCANIM_OT_refresh_model,
)
