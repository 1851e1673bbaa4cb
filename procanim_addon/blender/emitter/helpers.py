"""What an emitter preset brings with it: a mesh to emit from, and colliders."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core.settings import Values
from .. import compat, simulation
from ..colliders import store as colliders
from ..stage import props, solids, surfaces


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Make what a preset's scene table asks for. The artist's own mesh is left as it is."""
    if len(obj.data.vertices) or given.get("source_object"):
        if "show_emitter" not in given:  # A preset hides only the mesh that it would have made.
            simulation.store_values(obj, {"show_emitter": True})
    elif "source" in scene:
        _shape_source(obj, scene["source"])
    for layout in () if "colliders" in given else scene.get("colliders", ()):
        _add_collider(obj, layout)


def _shape_source(obj: bpy.types.Object, layout: Values) -> None:
    """A level ellipse that faces up."""
    if "size" in layout:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        rim = np.column_stack([np.cos(angles), np.sin(angles)]) * layout["size"] / 2
        obj.data.from_pydata([(x, y, 0) for x, y in rim], [], [range(len(rim))])
    obj.location += Vector(layout.get("location", (0, 0, 0)))


def _add_collider(obj: bpy.types.Object, layout: Values) -> None:
    scene, settings, size = simulation.scene_of(obj), layout["settings"], layout["size"]
    collection, name = obj.users_collection[0], f"{obj.name} {layout['name']}"
    if settings["shape"] == "cylinder":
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
            frame = scene.frame_start + seconds * simulation.frame_rate(scene)
            key = curve.keyframe_points.insert(frame, start + seconds * rates[axis])
            key.interpolation = "LINEAR"
