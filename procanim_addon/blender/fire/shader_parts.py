"""The nodes that the shaders of fireballs, embers and steady flames share."""

from __future__ import annotations

from typing import TypeAlias

import bpy

from ...core.base.settings import Setting
from ..base import compat
from ..nodes import ramps
from ..nodes.builder import Builder, Value
from .wiring import ATTRIBUTES

#: Between these, soot stops scattering light: that would end rays at random and speckle the fire.
WARM, BLACK = 800.0, 1000.0
#: Smoke casts this share of its shadow. The rest stands in for light that scatters many times.
SHADOW = 0.4
#: A property of a world or scene. At 1 the fire is seen but lights nothing, as a lamp does that.
HAS_FIRELIGHT = "procanim_firelight"
#: Keeps a Principled Volume from reading grids by itself.
NO_GRIDS = {"Density_Attribute": "", "Temperature_Attribute": ""}

Ramps: TypeAlias = bpy.types.NodeTree | None


def look(nodes: Builder, label: str) -> Value:
    """Read a Look setting: from the instance for points, and from the object for the volume."""
    is_colour = label == "Smoke Color"

    def read(owner: str) -> Value:
        options = {"attribute_type": owner, "attribute_name": ATTRIBUTES[label]}
        colour, _, value, _ = nodes.node("ShaderNodeAttribute", **options).values()
        return colour if is_colour else value

    if compat.POINTS_READ_INSTANCER:
        return read("INSTANCER")
    larger = nodes.vector if is_colour else nodes.math
    return larger("MAXIMUM", read("INSTANCER"), read("GEOMETRY"))


def number(nodes: Builder, name: str) -> Value:
    return list(nodes.node("ShaderNodeAttribute", attribute_name=name).values())[2]


def shown_kelvin(nodes: Builder, attribute: str) -> Value:
    return nodes.math("MULTIPLY", number(nodes, attribute), look(nodes, "Fire Heat"))


def ramp_position(nodes: Builder, kelvin: Value, dull: float, white: float, top: Value) -> Value:
    """Return a position on the ramp, which ends at 1. `white` kelvin would lie at `top`."""
    coolness = nodes.math("DIVIDE", dull, nodes.math("MAXIMUM", kelvin, dull))
    return nodes.math(
        "MINIMUM", nodes.shade("MapRange", coolness, 1.0, dull / white, 0.0, top), 1.0
    )


def ramp_colour(nodes: Builder, position: Value, group: Ramps, default: Setting) -> Value:
    if group:
        return nodes.shade("Group", position, node_tree=group)
    return ramps.add(nodes, default, position)


def is_seen(nodes: Builder) -> Value:
    """Return 1 for the rays of the camera, mirrors and glass, and 0 for those that seek light."""
    path = nodes.node("ShaderNodeLightPath")
    return nodes.math("MAXIMUM", path["Is Camera Ray"], path["Is Singular Ray"])


def has_firelight(nodes: Builder) -> Value:
    options = {"attribute_type": "VIEW_LAYER", "attribute_name": HAS_FIRELIGHT}
    return list(nodes.node("ShaderNodeAttribute", **options).values())[2]


def soot_density(nodes: Builder) -> Value:
    soot = nodes.math("MULTIPLY", number(nodes, "density"), look(nodes, "Smoke Density"))
    is_shadow = nodes.node("ShaderNodeLightPath")["Is Shadow Ray"]
    return nodes.math("MULTIPLY", soot, nodes.math("MULTIPLY_ADD", is_shadow, SHADOW - 1, 1.0))


def smoke_shader(nodes: Builder, albedo: Value, soot: Value, kelvin: Value) -> Value:
    colour = nodes.vector("SCALE", albedo, nodes.remap(kelvin, WARM, BLACK, 1.0, 0.0))
    # Unlike an Attribute node, this gives white if the bake has no such grid.
    return nodes.shade(
        "VolumePrincipled", Color=colour, Color_Attribute="color", Density=soot, **NO_GRIDS
    )
