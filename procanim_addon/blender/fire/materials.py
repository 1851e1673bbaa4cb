"""The ready materials: fire that glows by its temperature, and soot."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import bpy

from ...core.physics.fire.look import (
    CLEAN_GAIN,
    DULL,
    FIRE_COLOR,
    FLAME_DEPTH,
    GAS_DEPTH,
    SOLID_TINT,
    WHITE,
)
from ..base import compat
from ..nodes import ramps
from ..nodes.builder import Builder, Value
from ..nodes.shading import READY, new_material, no_light_sampling, ready_material
from .wiring import ATTRIBUTES, KELVIN

#: Between these, soot stops scattering light: that would end rays at random and speckle the fire.
WARM, BLACK = 800.0, 1000.0
#: Opaque fire's radiance at the ramp's hot end, and the natural logarithm of its range. AgX keeps
#: orange only up to a radiance of about 1.5, so all but the hottest folds must stay under that.
RADIANCE, CONTRAST = 9.0, 5.8
#: Fire fades in up to this position on the ramp.
ALIGHT = 0.35
#: Fire lights other things this many times as much as the camera sees it, to make up for that.
FIRELIGHT = 5.0
#: That light takes its colour from no further along the ramp, since dim yellow looks olive.
FIRELIGHT_HUE = 0.62
#: Smoke casts this share of its shadow. The rest stands in for light that scatters many times.
SHADOW = 0.4
#: Mottles across one fireball, and the share of the temperature by which they can differ.
MOTTLES, MOTTLE = 55.0, 1.1
#: Points have no cool skin, and send back more light than smoke: these shares match the volume.
POINT_HEAT, POINT_SOOT = 0.78, 0.4
#: The share of the light that dust scatters.
DUST = (0.62, 0.48, 0.34)
#: Cycles' steps through the volume, in voxels.
STEP = 1.5

#: A property of a world or scene. At 1 the fire is seen but lights nothing, as a lamp does that.
HAS_FIRELIGHT = "procanim_firelight"
#: It then has this share of its radiance: the sets' Standard view clips far sooner than AgX.
STAGED = 0.65
#: Soot itself would not show against the viewport's grey.
_SOLID_VIEW = (0.8, 0.74, 0.68)
_VOLUME, _POINTS = "ProcAnim Fire and Smoke", "ProcAnim Embers"

Ramps: TypeAlias = bpy.types.NodeTree | None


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


def _fire(nodes: Builder, kelvin: Value, group: Ramps, top: Value = 1.0) -> dict[str, Value]:
    """Return the colour and radiance of opaque fire, and from 0 to 1 whether it glows at all.

    `WHITE` would lie at `top` on the ramp, which ends at 1.
    """
    coolness = nodes.math("DIVIDE", DULL, nodes.math("MAXIMUM", kelvin, DULL))
    position = nodes.shade("MapRange", coolness, 1.0, DULL / WHITE, 0.0, top)
    position = nodes.math("MINIMUM", position, 1.0)
    path = nodes.node("ShaderNodeLightPath")
    seen = nodes.math("MAXIMUM", path["Is Camera Ray"], path["Is Singular Ray"])  # Mirrors, glass.
    hue = nodes.math("MINIMUM", position, nodes.mix("FLOAT", seen, FIRELIGHT_HUE, 1.0))
    if group:
        colour = nodes.shade("Group", hue, node_tree=group)
    else:
        colour = ramps.add(nodes, FIRE_COLOR, hue)
    alight = nodes.remap(position, 0.0, ALIGHT, 0.0, 1.0)
    # Wien's law, with less contrast, as a camera would show it.
    power = nodes.math("EXPONENT", nodes.math("MULTIPLY_ADD", position, CONTRAST, -CONTRAST))
    radiance = nodes.math("MULTIPLY", nodes.math("MULTIPLY", power, alight), _gain(nodes, seen))
    return {"Color": colour, "Radiance": radiance, "Alight": alight}


def _gain(nodes: Builder, seen: Value) -> Value:
    """Return the factor on the fire's radiance, from its brightness and `HAS_FIRELIGHT`."""
    options = {"attribute_type": "VIEW_LAYER", "attribute_name": HAS_FIRELIGHT}
    has_lamp = list(nodes.node("ShaderNodeAttribute", **options).values())[2]
    lighting = nodes.math("MULTIPLY_ADD", has_lamp, -FIRELIGHT, FIRELIGHT)
    gain = nodes.math("MULTIPLY", _look(nodes, "Fire Brightness"), RADIANCE)
    shown = nodes.math("MULTIPLY_ADD", has_lamp, STAGED - 1, 1.0)
    return nodes.math("MULTIPLY", gain, nodes.mix("FLOAT", seen, lighting, shown))


def _embers(nodes: Builder, group: Ramps) -> Value:
    fire = _fire(nodes, nodes.math("MULTIPLY", _kelvin(nodes, KELVIN), POINT_HEAT), group)
    glow = nodes.shade("Emission", fire["Color"], fire["Radiance"])
    soot = nodes.vector("SCALE", _look(nodes, "Smoke Color"), POINT_SOOT)
    return nodes.shade("AddShader", nodes.shade("BsdfDiffuse", soot), glow)


def _mottled(nodes: Builder, kelvin: Value, purity: Value) -> Value:
    """Add noise finer than the grid to sooty fire. It shifts with the heat, so it moves."""
    scale = nodes.math("DIVIDE", MOTTLES, _look(nodes, "Baked Size"))
    shift = nodes.shade("CombineXYZ", 0.0, 0.0, nodes.math("DIVIDE", kelvin, 1200.0))
    position = nodes.node("ShaderNodeTexCoord")["Object"]  # In metres, at any Unit Scale.
    where = nodes.vector("MULTIPLY_ADD", position, scale, shift)
    noise = nodes.shade("TexNoise", where, Scale=1.0, Detail=1.0, Roughness=0.8)
    factor = nodes.math("MULTIPLY_ADD", noise, MOTTLE, 1 - MOTTLE / 2)
    return nodes.math("MULTIPLY", kelvin, nodes.mix("FLOAT", purity, factor, 1.0))


def _albedo(nodes: Builder) -> Value:
    """Return the colour of the smoke, which is that of dust where the bake says so."""
    dust = nodes.shade("RGB")
    dust.node.label, dust.default_value = "Dust Color", (*DUST, 1.0)
    return nodes.mix("RGBA", _number(nodes, "dust"), _look(nodes, "Smoke Color"), dust)


def _fire_and_smoke(nodes: Builder, group: Ramps) -> Value:
    """Return the volume shader.

    What absorbs light also emits it, so cold soot hides the fire behind it at any size.
    """
    kelvin = _kelvin(nodes, "temperature")
    soot = nodes.math("MULTIPLY", _number(nodes, "density"), _look(nodes, "Smoke Density"))
    is_shadow = nodes.node("ShaderNodeLightPath")["Is Shadow Ray"]
    soot = nodes.math("MULTIPLY", soot, nodes.math("MULTIPLY_ADD", is_shadow, SHADOW - 1, 1.0))
    unused = {"Density_Attribute": "", "Temperature_Attribute": ""}
    colour = nodes.vector("SCALE", _albedo(nodes), nodes.remap(kelvin, WARM, BLACK, 1.0, 0.0))
    # Unlike an Attribute node, this gives white if the bake has no such grid.
    smoke = nodes.shade(
        "VolumePrincipled", Color=colour, Color_Attribute="color", Density=soot, **unused
    )

    depth = nodes.math("MULTIPLY_ADD", _number(nodes, "flame"), FLAME_DEPTH, GAS_DEPTH)
    clean = nodes.math("DIVIDE", depth, _look(nodes, "Baked Size"))
    purity = nodes.math("DIVIDE", clean, nodes.math("ADD", clean, soot))
    top = nodes.math("MULTIPLY_ADD", purity, CLEAN_GAIN, 1.0)
    fire = _fire(nodes, _mottled(nodes, kelvin, purity), group, top)
    clean = nodes.math("MULTIPLY", clean, nodes.math("SUBTRACT", 1.0, is_shadow))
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


def _new_volume_material(name: str, group: Ramps) -> bpy.types.Material:
    material = new_material(name, SOLID_TINT, lambda nodes: _fire_and_smoke(nodes, group))
    tree = material.node_tree
    output = next(node for node in tree.nodes if node.type == "OUTPUT_MATERIAL")
    link = output.inputs["Surface"].links[0]
    tree.links.new(link.from_socket, output.inputs["Volume"])
    tree.links.remove(link)
    if hasattr(material, "cycles"):
        material.cycles.volume_step_rate = STEP
    return material


def _new_point_material(name: str, group: Ramps) -> bpy.types.Material:
    # As lamps, a million particles would take longer to sort than the picture takes to render.
    return no_light_sampling(new_material(name, _SOLID_VIEW, lambda nodes: _embers(nodes, group)))


def _ramp_nodes(material: bpy.types.Material) -> list[bpy.types.Node]:
    groups = (node for node in material.node_tree.nodes if getattr(node, "node_tree", None))
    return [node for node in groups if FIRE_COLOR.name in node.node_tree.nodes]


def _ready(
    name: str,
    make: Callable[[str, Ramps], bpy.types.Material],
    obj: bpy.types.Object,
    present: bpy.types.Material | None,
) -> bpy.types.Material:
    """Return the ready material that uses an object's ramp, or `present` if that may stay."""
    group = ramps.material_group(obj)

    def fits(material: bpy.types.Material) -> bool:
        return next((node.node_tree for node in _ramp_nodes(material)), None) == group

    def new(name: str) -> bpy.types.Material:
        if not (present and _ramp_nodes(present)):
            return make(name, group)
        copy = present.copy()  # With whatever else the artist has changed in it.
        for node in _ramp_nodes(copy):
            node.node_tree = group
        return copy

    if present and (present.get(READY) != name or group is None or fits(present)):
        return present
    return ready_material(name, new, fits)


def volume(obj: bpy.types.Object, present: bpy.types.Material | None = None) -> bpy.types.Material:
    return _ready(_VOLUME, _new_volume_material, obj, present)


def points(obj: bpy.types.Object, present: bpy.types.Material | None = None) -> bpy.types.Material:
    return _ready(_POINTS, _new_point_material, obj, present)
