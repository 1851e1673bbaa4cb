"""The shape and settings that new springs start with, going by their object."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Values
from ...assets import props
from ...base import timeline, units
from ...base.scenes import scene_of
from ...base.scratch import go_to, helpers, temporary_scene
from ...sampling.own_geometry import BodyProxy, has_bevel
from ...sampling.samples import Surface
from ...scene import mesh_inputs, simulation
from . import loads
from .shapes import enclosed_volume, has_loose_jelly, jelly_volume
from .strand_fitting import settings_for_strands

_GRID = 33
#: In kg/m³; and in m/s², the stiffness over the density and the size: it wobbles but stands.
_JELLY_DENSITY, _JELLY_FIRMNESS = 1000, 120
_MIN_JELLY_DENSITY = 0.1
#: In metres: the limit of the setting.
_MAX_THICKNESS = 100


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
    limit = loads.limit_for(obj, preset) if topology == "cloth" else {}
    return {"self_collision": topology == "cloth"} | limit


def partial_preset(obj: bpy.types.Object, settings: Values) -> Values:
    """Return a fabric's settings, with what else it takes to turn the object into cloth."""
    springs = simulation.stored(obj)
    if settings.get("topology") != "cloth":
        return settings
    limit = {} if springs.max_stretch else loads.limit_for(obj, settings)
    if springs.topology == "cloth":
        return limit | settings
    if obj.type != "MESH" or _is_wire(obj):  # With no faces, it cannot be cloth.
        return {name: settings[name] for name in settings.keys() - {"topology", "damping"}}
    # The drag that suits a heavy jelly would hold a light cloth in mid-air.
    return {"self_collision": True, "drag": 0.0} | limit | settings


def fitted_preset(obj: bpy.types.Object, layout: Values) -> Values:
    """Return a jelly's settings for the object's size, if the preset has `keep_firmness`.

    The preset's own figures would let a smaller jelly collapse, and make a larger one rigid.
    """
    if not layout.get("keep_firmness"):
        return {}
    surface, points = _in_metres(obj, scene_of(obj))
    volume = enclosed_volume(points, surface.triangles) if len(surface.triangles) else 0
    jelly = _jelly(obj, volume, points)
    return jelly | {"drag": 0.1 * jelly["mass"]} if jelly else {}


def _is_wire(obj: bpy.types.Object) -> bool:
    may_gain_faces = any(m.type in ("NODES", "SCREW") for m in mesh_inputs.modifiers(obj))
    return bool(len(obj.data.vertices) and not len(obj.data.polygons) and not may_gain_faces)


def surface_now(obj: bpy.types.Object, scene: bpy.types.Scene) -> Surface:
    """Return the geometry that the solver would be given at the scene's present frame."""
    with temporary_scene(scene) as scratch, helpers(scratch) as made:
        return BodyProxy(obj, (), made).surface(
            go_to(scratch, timeline.key_frame(scene, scene.frame_current))
        )


def _in_metres(obj: bpy.types.Object, scene: bpy.types.Scene) -> tuple[Surface, np.ndarray]:
    """Return the present geometry, and its vertices in metres on the world's axes."""
    surface = surface_now(obj, scene)
    return surface, surface.vertices @ np.array(obj.matrix_world)[:3, :3].T * units.scale(scene)


def settings_for_shape(obj: bpy.types.Object, scene: bpy.types.Scene) -> Values | None:
    """Return strand or jelly settings that suit the object's shape, or None for cloth."""
    surface, points = _in_metres(obj, scene)
    if not len(points):
        return None
    if obj.type != "MESH" or not len(surface.triangles):
        strands = settings_for_strands(points, surface.edges, obj.type == "CURVES")
        return strands | _tube_thickness(obj, strands)
    jelly = _jelly(obj, jelly_volume(points, surface.triangles), points)
    if jelly and has_loose_jelly(points, surface.triangles):
        jelly["self_collision"] = True
    return jelly


def _tube_thickness(obj: bpy.types.Object, strands: Values) -> Values:
    """Return the Thickness at which a bevelled curve or a rope lies on things and not in them."""
    if has_bevel(obj):
        is_round = obj.data.bevel_mode != "OBJECT"
        radius = is_round * obj.data.bevel_depth * obj.matrix_world.median_scale * units.of(obj)
    else:
        radius = 0 if obj.type == "CURVES" or strands["taper"] else strands["strand_radius"]
    return {"thickness": min(radius, _MAX_THICKNESS)} if radius > 0 else {}


def settings_for_button(obj: bpy.types.Object, scene: bpy.types.Scene) -> Values | None:
    """Return what the Add button changes for strands or a jelly, or None for cloth."""
    fitted = settings_for_shape(obj, scene)
    return fitted and defaults(obj, {}, fitted) | fitted


def _jelly(obj: bpy.types.Object, volume: float, points: np.ndarray) -> Values | None:
    if not volume > 1e-12:
        return None
    size = float(np.ptp(points, axis=0).max())
    # Its stiffness goes with its density, so it wobbles the same at any.
    density = max(min(_JELLY_DENSITY, loads.bearable_mass(obj, size) / volume), _MIN_JELLY_DENSITY)
    stiffness = min(density * _JELLY_FIRMNESS * size, 1e9)
    material = {"stiffness": stiffness, "damping": 0.004 * stiffness, "friction": 0.5}
    material["bend_length"] = min(0.1 * size, 1000)  # Keeps a fine skin from wrinkling.
    return {"topology": "solid", "mass": min(max(density * volume, 1e-9), 1e9), **material}
