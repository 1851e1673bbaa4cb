"""Makes the colliders that a preset's scene table lists."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core.base.settings import Values
from ..base import compat, timeline
from ..base.prop_scaling import from_metres
from ..base.scenes import scene_of
from ..scene import colliders, simulation
from . import glassware, hardware, props, solids, surfaces


def add(obj: bpy.types.Object, layout: Values) -> None:
    """Add one collider. `prop` names `hardware` or `glassware`; else its shape decides its look."""
    scene = scene_of(obj)
    with from_metres(scene, scene.cursor.location):
        _add(obj, layout)


def _add(obj: bpy.types.Object, layout: Values) -> None:
    scene, settings, size = scene_of(obj), layout["settings"], layout["size"]
    collection, name = obj.users_collection[0], f"{obj.name} {layout['name']}"
    if layout.get("prop") in glassware.KINDS:
        helper = glassware.add(collection, name, layout["prop"], size)
    elif "prop" in layout:
        helper = hardware.add(collection, name, layout["prop"], size)
    elif settings["shape"] == "cylinder":
        copper = surfaces.mottled("Copper", ["#3f7d70", "#b5663a", "#d98c55"], 2.5, gloss=0.45)
        helper = solids.add(collection, name, copper, solids.cylinder(*size))
    elif settings["shape"] == "box":
        neon = props.unlit("Frame", (0.9, 1.3, 1.8))
        helper = solids.add(collection, name, neon, solids.frame(size, 0.008 * max(size)))
    else:
        helper = props.floor(collection, name, size / 2, None)
        helper.display_type, helper.hide_render = "WIRE", True
    helper.location = scene.cursor.location + Vector(layout.get("location", (0, 0, 0)))
    helper.rotation_euler = np.radians(layout.get("rotation", (0, 0, 0)))
    if "spin" in layout:
        _keep_turning(helper, scene, np.radians(layout["spin"]))
    colliders.add(helper, settings)


def _keep_turning(helper: bpy.types.Object, scene: bpy.types.Scene, rates: np.ndarray) -> None:
    for axis in np.flatnonzero(rates).tolist():
        curve = compat.ensure_fcurve(helper, "rotation_euler", axis)
        curve.extrapolation, start = "LINEAR", helper.rotation_euler[axis]
        for seconds in (0, 1):
            frame = timeline.start(scene) + seconds * simulation.frame_rate(scene)
            key = curve.keyframe_points.insert(frame, start + seconds * rates[axis])
            key.interpolation = "LINEAR"
