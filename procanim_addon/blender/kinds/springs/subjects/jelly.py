"""A cube of jelly above a rolling pin."""

from __future__ import annotations

import bmesh
import bpy

from .....core.base.settings import Values
from ....assets import parts, solids, surfaces
from ....assets.props import rgba, srgb
from ....nodes.builder import Builder, Value
from ....nodes.shading import new_material, no_light_sampling

_SIDE, _CUTS, _PIN_RADIUS, _PIN_LENGTH = 0.6, 8, 0.2, 1.7


def make(obj: bpy.types.Object, _: Values) -> None:
    cube = bmesh.new()
    bmesh.ops.create_cube(cube, size=_SIDE)
    bmesh.ops.subdivide_edges(cube, edges=cube.edges[:], cuts=_CUTS, use_grid_fill=True)
    cube.to_mesh(obj.data)
    cube.free()
    obj.data.shade_smooth()
    obj.data.materials.append(no_light_sampling(new_material("Jelly", srgb("#e8183c"), _jelly)))
    parts.subdivide(obj, 2)


def _jelly(nodes: Builder) -> Value:
    """Make the material. A glow stands in for subsurface scattering, which takes many samples."""
    facing = nodes.node("ShaderNodeLayerWeight", 0.5)["Facing"]
    glow = nodes.shade(
        "Emission", surfaces.gradient(nodes, facing, ["#70000e", "#980612", "#f04424"]), 0.2
    )
    clear = nodes.shade("BsdfRefraction", (1.0, 0.13, 0.13, 1), 0.0, 1.33)
    body = nodes.shade("MixShader", 0.1, clear, nodes.shade("BsdfDiffuse", rgba("#e80c28")))
    shine = nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.06)
    front = nodes.math("SUBTRACT", 1.0, nodes.node("ShaderNodeNewGeometry")["Backfacing"])
    share = nodes.math("MULTIPLY", nodes.shade("Fresnel", 1.45), front)
    wet = nodes.shade("MixShader", share, nodes.shade("AddShader", body, glow), shine)
    # What light gets through is red, and so is the shadow.
    shadow = nodes.node("ShaderNodeLightPath")["Is Shadow Ray"]
    return nodes.shade("MixShader", shadow, wet, nodes.shade("BsdfTransparent", (0.8, 0.2, 0.2, 1)))


def furnish(obj: bpy.types.Object, _: Values) -> None:
    beech = surfaces.mottled("Beech", ["#c08a50", "#e8c08a"], (22, 22, 1.2))
    pin = parts.prop(obj, "Rolling Pin", beech, solids.cylinder(_PIN_RADIUS, _PIN_LENGTH))
    pin.location.z += _PIN_RADIUS
    pin.rotation_euler.x = 1.5708
    parts.collider(pin, "cylinder", friction=0.5, restitution=0.5)
    grip = [(0.04, 0), (0.04, 0.05), (0.075, 0.06), (0.05, 0.12), (0.075, 0.3), (0.08, 0.38)]
    grip += [(0.065, 0.44), (0.03, 0.47)]
    handle = solids.moved(solids.lathe(grip, 24), (0, 0, _PIN_LENGTH / 2))
    paint = surfaces.mottled("Handles", ["#1f7f86", "#2a949a"], 3)
    handles = parts.prop(obj, "Handles", paint, handle, solids.moved(handle, turn=(180, 0, 0)))
    handles.parent, handles.location = pin, (0, 0, 0)
    parts.ground(obj, friction=0.5, restitution=0.5)
