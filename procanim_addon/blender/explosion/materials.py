"""The ready materials: fire that glows by its temperature, and soot."""

from __future__ import annotations

import bpy

from ..nodes import Builder, Value
from ..shading import new_material, not_a_lamp, ready_material
from .graph import ATTRIBUTES, KELVIN

#: Kelvin. The glow starts at the first, is whole at the second, and goes as T⁴ all the way.
DULL, BRIGHT = 1100.0, 1700.0
#: Opaque fire of this temperature has this radiance. It gets no brighter above the ceiling.
HOT, RADIANCE, CEILING = 2200.0, 0.95, 3400.0
#: Brighter fire is held back by this much, as film does, so that its folds stay in colour.
SHOULDER = 0.22
#: A camera sees flames richer than a black body, whose colour is raised to this power.
RICHNESS = 1.3
#: Optical depths across one fireball, of burning fuel and of hot gas, which glow without soot.
FLAME_DEPTH, GAS_DEPTH = 4.0, 0.5
#: Cycles' steps through the volume, in voxels.
STEP = 2.0

#: A property of a world or scene. At 1 the fire is seen but lights nothing, as a lamp does that.
HAS_FIRELIGHT = "procanim_firelight"
#: Soot itself would not show against the viewport's grey.
_SOLID_VIEW = (0.8, 0.74, 0.68)


def _look(nodes: Builder, label: str) -> Value:
    """An instance's attribute for the points; for the volume, Blender goes on to the object's."""
    options = {"attribute_type": "INSTANCER", "attribute_name": ATTRIBUTES[label]}
    colour, _, number, _ = nodes.node("ShaderNodeAttribute", **options).values()
    return colour if label == "Smoke Color" else number


def _number(nodes: Builder, name: str) -> Value:
    return list(nodes.node("ShaderNodeAttribute", attribute_name=name).values())[2]


def _fire(nodes: Builder, attribute: str) -> dict[str, Value]:
    """The colour and radiance of opaque fire, and from 0 to 1 whether it glows at all."""
    kelvin = nodes.math("MULTIPLY", _number(nodes, attribute), _look(nodes, "Fire Heat"))
    kelvin = nodes.math("MINIMUM", kelvin, CEILING)
    alight = nodes.remap(kelvin, DULL, BRIGHT, 0.0, 1.0)
    power = nodes.math("POWER", nodes.math("DIVIDE", kelvin, HOT), 4.0)
    power = nodes.math("DIVIDE", power, nodes.math("MULTIPLY_ADD", power, SHOULDER, 1.0))
    gain = nodes.math("MULTIPLY", _look(nodes, "Fire Brightness"), RADIANCE)
    options = {"attribute_type": "VIEW_LAYER", "attribute_name": HAS_FIRELIGHT}
    has_lamp = list(nodes.node("ShaderNodeAttribute", **options).values())[2]
    unseen = nodes.math("SUBTRACT", nodes.node("ShaderNodeLightPath")["Is Camera Ray"], 1.0)
    gain = nodes.math("MULTIPLY", gain, nodes.math("MULTIPLY_ADD", unseen, has_lamp, 1.0))
    return {
        "Color": nodes.shade("Gamma", nodes.shade("Blackbody", kelvin), RICHNESS),
        "Radiance": nodes.math("MULTIPLY", nodes.math("MULTIPLY", power, alight), gain),
        "Alight": alight,
    }


def points() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        fire = _fire(nodes, KELVIN)
        glow = nodes.shade("Emission", fire["Color"], fire["Radiance"])
        return nodes.shade(
            "AddShader", nodes.shade("BsdfDiffuse", _look(nodes, "Smoke Color")), glow
        )

    # As lamps, a million particles would take longer to sort than the picture takes to render.
    return ready_material(
        "ProcAnim Embers", lambda n: not_a_lamp(new_material(n, _SOLID_VIEW, shader))
    )


def _fire_and_smoke(nodes: Builder) -> Value:
    """What absorbs light also gives it off, so cold soot hides the fire behind it at any size."""
    fire = _fire(nodes, "temperature")
    soot = nodes.math("MULTIPLY", _number(nodes, "density"), _look(nodes, "Smoke Density"))
    depth = nodes.math("MULTIPLY_ADD", _number(nodes, "flame"), FLAME_DEPTH, GAS_DEPTH)
    clean = nodes.math("DIVIDE", depth, _look(nodes, "Baked Size"))
    density = nodes.math("MULTIPLY_ADD", clean, fire["Alight"], soot)
    return nodes.shade(
        "VolumePrincipled",
        Color=_look(nodes, "Smoke Color"),
        Density=density,
        Density_Attribute="",
        Emission_Strength=nodes.math("MULTIPLY", density, fire["Radiance"]),
        Emission_Color=fire["Color"],
        Temperature_Attribute="",
    )


def _new_volume_material(name: str) -> bpy.types.Material:
    material = new_material(name, _SOLID_VIEW, _fire_and_smoke)
    tree = material.node_tree
    output = next(node for node in tree.nodes if node.type == "OUTPUT_MATERIAL")
    link = output.inputs["Surface"].links[0]
    tree.links.new(link.from_socket, output.inputs["Volume"])
    tree.links.remove(link)
    if hasattr(material, "cycles"):
        material.cycles.volume_step_rate = STEP
    return material


def volume() -> bpy.types.Material:
    return ready_material("ProcAnim Fire and Smoke", _new_volume_material)
