"""The shape and settings that new springs start with, going by their object."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Values
from ...assets import props
from ...base import timeline, units
from ...base.scratch import go_to, helpers, temporary_scene
from ...sampling.own_geometry import BodyProxy
from ...sampling.samples import Surface
from ...scene import mesh_inputs, simulation
from .shapes import jelly_volume
from .strand_fitting import settings_for_strands

_GRID = 33
#: In kg/m³; and in m/s², the stiffness over the density and the size: it wobbles but stands.
_JELLY_DENSITY, _JELLY_FIRMNESS = 1000, 120


def place(obj: bpy.types.Object) -> None:
    """Give a new object a sheet, unless a preset has given it a shape."""
    if obj.type == "MESH" and not len(obj.data.vertices):
        steps = np.linspace(-1, 1, _GRID) / units.of(obj)
        points = [(x, y, 0) for y in steps for x in steps]
        obj.data.from_pydata(points, [], props.grid_faces(_GRID, _GRID), shade_flat=False)


def suggest(obj: bpy.types.Object, settings: Values) -> Values:
    """Return a topology and a strand shape that suit the object's type and modifiers."""
    values: Values = {}
    if settings["topology"] == "cloth" and obj.type != "MESH":
        values["topology"] = "strands"
    elif settings["topology"] == "cloth" and _is_wire(obj):
        values["topology"] = "edges"
    if any(modifier.type in ("SKIN", "SCREW") for modifier in obj.modifiers):
        values["strand_shape"] = "wires"  # They give the edges their thickness.
    return values


def defaults(obj: bpy.types.Object, preset: Values, given: Values) -> Values:
    """Return the defaults that depend on the topology which the object is about to have."""
    chosen = {"topology": "cloth"} | preset
    topology = (chosen | suggest(obj, chosen) | given)["topology"]
    return {"self_collision": topology == "cloth"}


def partial_preset(obj: bpy.types.Object, settings: Values) -> Values:
    """Return a fabric's settings, with what else it takes to turn the object into cloth."""
    if settings.get("topology") != "cloth" or simulation.stored(obj).topology == "cloth":
        return settings
    if obj.type != "MESH" or _is_wire(obj):  # With no faces, it cannot be cloth.
        return {name: settings[name] for name in settings.keys() - {"topology", "damping"}}
    # The drag that suits a heavy jelly would hold a light cloth in mid-air.
    return {"self_collision": True, "drag": 0.0} | settings


def _is_wire(obj: bpy.types.Object) -> bool:
    may_gain_faces = any(m.type in ("NODES", "SCREW") for m in mesh_inputs.modifiers(obj))
    return bool(len(obj.data.vertices) and not len(obj.data.polygons) and not may_gain_faces)


def surface_now(obj: bpy.types.Object, scene: bpy.types.Scene) -> Surface:
    """Return the geometry that the solver would be given at the scene's present frame."""
    with temporary_scene(scene) as scratch, helpers(scratch) as made:
        return BodyProxy(obj, (), made).surface(
            go_to(scratch, timeline.key_frame(scene, scene.frame_current))
        )


def settings_for_shape(obj: bpy.types.Object, scene: bpy.types.Scene) -> Values | None:
    """Return strand or jelly settings that suit the object's shape, or None for cloth."""
    surface = surface_now(obj, scene)
    points = surface.vertices @ np.array(obj.matrix_world)[:3, :3].T * units.scale(scene)
    if not len(points):
        return None
    if obj.type != "MESH" or not len(surface.triangles):
        return settings_for_strands(points, surface.edges, obj.type == "CURVES")
    volume = jelly_volume(points, surface.triangles)
    return _jelly(volume, float(np.ptp(points, axis=0).max())) if volume > 1e-12 else None


def settings_for_button(obj: bpy.types.Object, scene: bpy.types.Scene) -> Values | None:
    """Return what the Add button changes for strands or a jelly, or None for cloth."""
    fitted = settings_for_shape(obj, scene)
    return fitted and defaults(obj, {}, fitted) | fitted


def _jelly(volume: float, size: float) -> Values:
    stiffness = min(_JELLY_DENSITY * _JELLY_FIRMNESS * size, 1e9)
    material = {"stiffness": stiffness, "damping": 0.004 * stiffness, "friction": 0.5}
    material["bend_length"] = min(0.1 * size, 1000)  # Keeps a fine skin from wrinkling.
    return {"topology": "solid", "mass": min(_JELLY_DENSITY * volume, 1e9), **material}
