"""The ready materials: fire that glows by its temperature, and soot."""

from __future__ import annotations

import bpy

from ..base import compat
from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, no_light_sampling, ready_material
from .wiring import ATTRIBUTES, KELVIN

#: Kelvin. The glow starts at the first, is whole at the second, and goes as T⁴.
DULL, BRIGHT = 1100.0, 1700.0
#: Between these, soot stops scattering light: that would end rays at random and speckle the fire.
WARM, BLACK = 800.0, 1000.0
#: Opaque fire of this temperature has about this radiance. It gets no brighter above the ceiling.
HOT, RADIANCE, CEILING = 2200.0, 2.5, 3400.0
#: Brighter fire is held back by this much, as film does, so that its folds stay in colour.
SHOULDER = 0.22
#: A camera sees flames richer than a black body, and more alike: the colour is that of a
#: temperature this share of the way to HOT, raised to this power.
EVENNESS, RICHNESS = 0.3, 1.3
#: Optical depths across one fireball, of burning fuel and of hot gas, which glow without soot.
FLAME_DEPTH, GAS_DEPTH = 4.0, 0.5
#: Mottles across one fireball, and the share of the temperature by which they can differ.
MOTTLES, MOTTLE = 22.0, 0.9
#: Points have no cool skin, and send back more light than smoke: these shares match the volume.
POINT_HEAT, POINT_SOOT = 0.78, 0.4
#: Cycles' steps through the volume, in voxels.
STEP = 2.0

#: A property of a world or scene. At 1 the fire is seen but lights nothing, as a lamp does that.
HAS_FIRELIGHT = "procanim_firelight"
#: It then has this share of its radiance: the sets' Standard view clips far sooner than AgX.
STAGED = 0.44
#: Soot itself would not show against the viewport's grey.
_SOLID_VIEW = (0.8, 0.74, 0.68)


def _look(nodes: Builder, label: str) -> Value:
    """Read a Look setting: from the instance for points, and from the object for the volume."""
    is_colour = label == "Smoke Color"

    def read(owner: str) -> Value:
        options = {"attribute_type": owner, "attribute_name": ATTRIBUTES[label]}
        colour, _, number, _ = nodes.node("ShaderNodeAttribute", **options).values()
        return colour if is_colour else number

    if compat.POINTS_READ_INSTANCER:
        return read("INSTANCER")
    larger = nodes.vector if is_colour else nodes.math
    return larger("MAXIMUM", read("INSTANCER"), read("GEOMETRY"))


def _number(nodes: Builder, name: str) -> Value:
    return list(nodes.node("ShaderNodeAttribute", attribute_name=name).values())[2]


def _kelvin(nodes: Builder, attribute: str) -> Value:
    return nodes.math("MULTIPLY", _number(nodes, attribute), _look(nodes, "Fire Heat"))


def _fire(nodes: Builder, kelvin: Value) -> dict[str, Value]:
    """Return the colour and radiance of opaque fire, and from 0 to 1 whether it glows at all."""
    kelvin = nodes.math("MINIMUM", kelvin, CEILING)
    alight = nodes.remap(kelvin, DULL, BRIGHT, 0.0, 1.0)
    power = nodes.math("POWER", nodes.math("DIVIDE", kelvin, HOT), 4.0)
    power = nodes.math("DIVIDE", power, nodes.math("MULTIPLY_ADD", power, SHOULDER, 1.0))
    seen = nodes.math("MULTIPLY_ADD", kelvin, 1 - EVENNESS, EVENNESS * HOT)
    return {
        "Color": nodes.shade("Gamma", nodes.shade("Blackbody", seen), RICHNESS),
        "Radiance": nodes.math("MULTIPLY", nodes.math("MULTIPLY", power, alight), _gain(nodes)),
        "Alight": alight,
    }


def _gain(nodes: Builder) -> Value:
    """Return the factor on the fire's radiance, from its brightness and `HAS_FIRELIGHT`."""
    options = {"attribute_type": "VIEW_LAYER", "attribute_name": HAS_FIRELIGHT}
    has_lamp = list(nodes.node("ShaderNodeAttribute", **options).values())[2]
    seen = nodes.node("ShaderNodeLightPath")["Is Camera Ray"]
    change = nodes.math("MULTIPLY_ADD", seen, STAGED, -1.0)
    gain = nodes.math("MULTIPLY", _look(nodes, "Fire Brightness"), RADIANCE)
    return nodes.math("MULTIPLY", gain, nodes.math("MULTIPLY_ADD", change, has_lamp, 1.0))


def points() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        fire = _fire(nodes, nodes.math("MULTIPLY", _kelvin(nodes, KELVIN), POINT_HEAT))
        glow = nodes.shade("Emission", fire["Color"], fire["Radiance"])
        soot = nodes.vector("SCALE", _look(nodes, "Smoke Color"), POINT_SOOT)
        return nodes.shade("AddShader", nodes.shade("BsdfDiffuse", soot), glow)

    # As lamps, a million particles would take longer to sort than the picture takes to render.
    return ready_material(
        "ProcAnim Embers", lambda n: no_light_sampling(new_material(n, _SOLID_VIEW, shader))
    )


def _mottled(nodes: Builder, kelvin: Value) -> Value:
    """Add noise finer than the grid to the temperature. It shifts with the heat, so it moves."""
    scale = nodes.math("DIVIDE", MOTTLES, _look(nodes, "Baked Size"))
    shift = nodes.shade("CombineXYZ", 0.0, 0.0, nodes.math("DIVIDE", kelvin, 1200.0))
    position = nodes.node("ShaderNodeTexCoord")["Object"]  # In metres, at any Unit Scale.
    where = nodes.vector("MULTIPLY_ADD", position, scale, shift)
    noise = nodes.shade("TexNoise", where, Scale=1.0, Detail=1.0, Roughness=0.7)
    return nodes.math("MULTIPLY", kelvin, nodes.math("MULTIPLY_ADD", noise, MOTTLE, 1 - MOTTLE / 2))


def _fire_and_smoke(nodes: Builder) -> Value:
    """Return the volume shader.

    What absorbs light also emits it, so cold soot hides the fire behind it at any size.
    """
    kelvin = _kelvin(nodes, "temperature")
    soot = nodes.math("MULTIPLY", _number(nodes, "density"), _look(nodes, "Smoke Density"))
    unused = {"Density_Attribute": "", "Temperature_Attribute": ""}
    colour = nodes.vector(
        "SCALE", _look(nodes, "Smoke Color"), nodes.remap(kelvin, WARM, BLACK, 1.0, 0.0)
    )
    smoke = nodes.shade("VolumePrincipled", Color=colour, Density=soot, **unused)

    fire = _fire(nodes, _mottled(nodes, kelvin))
    depth = nodes.math("MULTIPLY_ADD", _number(nodes, "flame"), FLAME_DEPTH, GAS_DEPTH)
    clean = nodes.math("DIVIDE", depth, _look(nodes, "Baked Size"))
    density = nodes.math("MULTIPLY_ADD", clean, fire["Alight"], soot)
    flames = nodes.shade(
        "VolumePrincipled",
        Color=(0, 0, 0, 1),
        Density=density,
        Emission_Strength=nodes.math("MULTIPLY", density, fire["Radiance"]),
        Emission_Color=fire["Color"],
        **unused,
    )
    # Cycles skips the side that has no share, and most voxels are cold.
    return nodes.shade("MixShader", nodes.math("GREATER_THAN", kelvin, BLACK), smoke, flames)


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
