"""Graded skies, for the sets that need no more."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
from mathutils import Vector

from ...blender.assets import props, surfaces
from ...blender.assets.props import srgb
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import Shader, new_world
from . import scenery


def graded(name: str, stops: Sequence[tuple[float, str]], stars: float = 0) -> bpy.types.World:
    """Make a sky that is coloured by the sine of the elevation, with stars of that brightness."""

    def shader(nodes: Builder) -> Value:
        direction = scenery.view_direction(nodes)
        up = props.height(nodes, direction)
        colour = nodes.ramp(up, [(at, srgb(code)) for at, code in stops])
        if stars:
            cells = nodes.node("ShaderNodeTexVoronoi", direction, Scale=70.0)
            dot = nodes.remap(cells["Distance"], 0.02, 0.09, stars, 0.0)
            share = nodes.math("MULTIPLY", dot, nodes.math("POWER", cells["Color"], 3.0))
            share = nodes.math("MULTIPLY", share, nodes.remap(up, 0.02, 0.2, 0.0, 1.0))
            colour = nodes.mix("RGBA", share, colour, (2.4, 2.6, 3, 1), "ADD")
        return nodes.shade("Background", colour)

    return new_world(name, shader)


def clear(
    nodes: Builder, stops: Sequence[tuple[float, str]], sun: Sequence[float], glare: float
) -> Value:
    """Return the colour of a sky that brightens toward the sun. The haze has that colour too."""
    direction = scenery.view_direction(nodes)
    colour = nodes.ramp(props.height(nodes, direction), [(at, srgb(code)) for at, code in stops])
    away = nodes.vector("DISTANCE", direction, Vector(sun).normalized())
    halo = [
        (0.018, (3, 2.4, 1.4)),
        (0.026, (0.6, 0.33, 0.12)),
        (0.08, (0.3, 0.13, 0.03)),
        (0.25, (0.1, 0.04, 0.01)),
    ]
    return nodes.mix("RGBA", glare, colour, nodes.ramp(away, [*halo, (0.7, (0, 0, 0))]), "ADD")


def cloudy(
    name: str, sky: Shader, shades: Sequence[str], cover: float, ambient: str
) -> bpy.types.World:
    """Put drifting clouds before `sky`. Their `shades` go from thin edges to cores."""

    def shader(nodes: Builder) -> Value:
        direction = scenery.view_direction(nodes)
        up = props.height(nodes, direction)
        drift = nodes.shade("Value")
        drift.driver_add("default_value").driver.expression = "frame * -0.001"
        # Clouds lie on a ceiling, so they crowd toward the horizon.
        reach = nodes.math("DIVIDE", 1.0, nodes.math("ADD", nodes.math("ABSOLUTE", up), 0.22))
        ceiling = nodes.vector(
            "MULTIPLY_ADD", direction, reach, nodes.shade("CombineXYZ", drift, 3.0)
        )
        options = {"Scale": 1.1, "Detail": 5.0, "Roughness": 0.58, "noise_dimensions": "2D"}
        depth = nodes.math("ADD", nodes.shade("TexNoise", ceiling, **options), cover - 1)
        share = nodes.math(
            "MULTIPLY", nodes.remap(depth, 0, 0.12, 0, 1), nodes.remap(up, 0, 0.12, 0, 0.9)
        )
        cloud = surfaces.gradient(nodes, nodes.remap(depth, 0.05, 0.28, 0, 1), shades)
        seen = nodes.shade("Background", nodes.mix("RGBA", share, sky(nodes), cloud))
        # Matte things are lit by one even colour, which a draft's few samples find without noise.
        matte = nodes.node("ShaderNodeLightPath")["Is Diffuse Ray"]
        return nodes.shade("MixShader", matte, seen, nodes.shade("Background", props.rgba(ambient)))

    return new_world(name, shader)
