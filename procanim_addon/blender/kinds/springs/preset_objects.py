"""The objects that a springs preset adds: a mesh, its groups and materials, and colliders."""

from __future__ import annotations

import importlib

import bpy

from ....core.base.settings import Values
from ...assets import parts
from ...base.prop_scaling import from_metres
from ...base.scenes import scene_of
from ...scene import simulation
from ..adapters import Companions
from . import auto_pins, fitting


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> Companions:
    """Make what a preset's scene table asks for. The artist's own mesh gets at most a pin group."""
    values: Values = {}
    companions: Companions = {}
    if obj.type == "MESH" and not len(obj.data.vertices):
        layout = scene["subject"]
        # A subject's module has `make`, `furnish` if there are colliders to stand round it, and
        # `companion` if the scene table has the settings of a second object with springs.
        subject = importlib.import_module(f".subjects.{layout['name']}", __package__)
        blender_scene = scene_of(obj)
        with from_metres(blender_scene, blender_scene.cursor.location, obj):
            parts.place(obj, layout)
            subject.make(obj, layout)
            if hasattr(subject, "furnish") and "colliders" not in given:
                subject.furnish(obj, layout)
            values = scene.get("settings", {})
            if "companion" in scene:
                companions[subject.companion(obj)] = values | scene["companion"]
    elif obj.type == "MESH" and "pins" in scene and "pin_group" not in given:
        values = auto_pins.add(obj, scene["pins"])
    elif "mass" not in given:
        values = fitting.fitted_preset(obj, scene)
    simulation.store_values(obj, {name: values[name] for name in values.keys() - given.keys()})
    return companions
