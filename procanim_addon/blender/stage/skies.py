"""Graded skies, for the sets that need no more."""

from __future__ import annotations

from collections.abc import Sequence

import bpy

from ..nodes import Builder, Value
from ..shading import new_world
from . import props
from .props import srgb


def graded(name: str, stops: Sequence[tuple[float, str]], stars: float = 0) -> bpy.types.World:
    """Colours by the sine of the height, with stars of that brightness."""

    def shader(nodes: Builder) -> Value:
        direction = props.view_direction(nodes)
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
