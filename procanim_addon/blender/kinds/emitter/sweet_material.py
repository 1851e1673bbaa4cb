"""The ready material of the model `sweet`: the particle's colour, glazed, with white swirls."""

from __future__ import annotations

import bpy

from ...assets import shapes, surfaces
from ...nodes.builder import Builder, Value
from ...nodes.shading import new_material, no_light_sampling, ready_material
from .materials import particle

_STRIPES, _TWIST = 5, 5.0
_SUGAR = (0.9, 0.87, 0.8, 1)


def get() -> bpy.types.Material:
    def make(name: str) -> bpy.types.Material:
        return no_light_sampling(new_material(name, (0.8, 0.8, 0.8), _shader))

    return ready_material("ProcAnim Sweet", make)


def _shader(nodes: Builder) -> Value:
    own = particle(nodes)
    x, y, z = nodes.xyz(surfaces.object_position(nodes))
    swirl = nodes.math("MULTIPLY", x, _TWIST / shapes.RADIUS)
    turn = nodes.math("MULTIPLY_ADD", nodes.math("ARCTAN2", y, z), _STRIPES, swirl)
    stripe = nodes.remap(nodes.math("SINE", turn), 0.55, 0.75, 0.0, 1.0)
    colour = nodes.mix("RGBA", stripe, own["Color"], _SUGAR)
    glow = {"Emission_Color": colour, "Emission_Strength": own["Glow"]}
    return nodes.shade("BsdfPrincipled", colour, Roughness=0.16, Alpha=own["Alpha"], **glow)
