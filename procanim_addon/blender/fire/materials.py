"""The ready materials: fire that glows by its temperature, and soot."""

from __future__ import annotations

from collections.abc import Callable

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
from ..nodes import ramps
from ..nodes.builder import Builder, Value
from ..nodes.shading import READY, new_material, no_light_sampling, ready_material
from ..scene import simulation
from . import shader_parts as parts
from .flame_shader import flames_and_smoke
from .shader_parts import Ramps
from .wiring import KELVIN

#: Opaque fire's radiance at the ramp's hot end, and the natural logarithm of its range. AgX keeps
#: orange only up to a radiance of about 1.5, so all but the hottest folds must stay under that.
RADIANCE, CONTRAST = 9.0, 5.8
#: Fire fades in up to this position on the ramp.
ALIGHT = 0.35
#: Fire lights other things this many times as much as the camera sees it, to make up for that.
FIRELIGHT = 5.0
#: That light takes its colour from no further along the ramp, since dim yellow looks olive.
FIRELIGHT_HUE = 0.62
#: Mottles across one fireball, and the share of the temperature by which they can differ.
MOTTLES, MOTTLE = 55.0, 1.1
#: Points have no cool skin, and send back more light than smoke: these shares match the volume.
POINT_HEAT, POINT_SOOT = 0.78, 0.4
#: The share of the light that dust scatters.
DUST = (0.62, 0.48, 0.34)
#: Cycles' steps through the volume, in voxels.
STEP = 1.5

#: The factor on its radiance in a demo set. The presets are dimmed to keep their colour under AgX,
#: which the sets' Standard view does not need.
STAGED = 1.2
#: Soot itself would not show against the viewport's grey.
_SOLID_VIEW = (0.8, 0.74, 0.68)
_VOLUME, _FLAMES, _POINTS = "ProcAnim Fire and Smoke", "ProcAnim Flames", "ProcAnim Embers"


def _fire(nodes: Builder, kelvin: Value, group: Ramps, top: Value = 1.0) -> dict[str, Value]:
    """Return the colour and radiance of opaque fire, and from 0 to 1 whether it glows at all.

    `WHITE` would lie at `top` on the ramp, which ends at 1.
    """
    position = parts.ramp_position(nodes, kelvin, DULL, WHITE, top)
    seen = parts.is_seen(nodes)
    hue = nodes.math("MINIMUM", position, nodes.mix("FLOAT", seen, FIRELIGHT_HUE, 1.0))
    colour = parts.ramp_colour(nodes, hue, group, FIRE_COLOR)
    alight = nodes.remap(position, 0.0, ALIGHT, 0.0, 1.0)
    # Wien's law, with less contrast, as a camera would show it.
    power = nodes.math("EXPONENT", nodes.math("MULTIPLY_ADD", position, CONTRAST, -CONTRAST))
    radiance = nodes.math("MULTIPLY", nodes.math("MULTIPLY", power, alight), _gain(nodes, seen))
    return {"Color": colour, "Radiance": radiance, "Alight": alight}


def _gain(nodes: Builder, seen: Value) -> Value:
    """Return the factor on the fire's radiance, from its brightness and `HAS_FIRELIGHT`."""
    has_lamp = parts.has_firelight(nodes)
    lighting = nodes.math("MULTIPLY_ADD", has_lamp, -FIRELIGHT, FIRELIGHT)
    gain = nodes.math("MULTIPLY", parts.look(nodes, "Fire Brightness"), RADIANCE)
    shown = nodes.math("MULTIPLY_ADD", has_lamp, STAGED - 1, 1.0)
    return nodes.math("MULTIPLY", gain, nodes.mix("FLOAT", seen, lighting, shown))


def _embers(nodes: Builder, group: Ramps) -> Value:
    kelvin = nodes.math("MULTIPLY", parts.shown_kelvin(nodes, KELVIN), POINT_HEAT)
    fire = _fire(nodes, kelvin, group)
    glow = nodes.shade("Emission", fire["Color"], fire["Radiance"])
    soot = nodes.vector("SCALE", parts.look(nodes, "Smoke Color"), POINT_SOOT)
    return nodes.shade("AddShader", nodes.shade("BsdfDiffuse", soot), glow)


def _mottled(nodes: Builder, kelvin: Value, purity: Value) -> Value:
    """Add noise finer than the grid to sooty fire. It shifts with the heat, so it moves."""
    scale = nodes.math("DIVIDE", MOTTLES, parts.look(nodes, "Baked Size"))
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
    return nodes.mix("RGBA", parts.number(nodes, "dust"), parts.look(nodes, "Smoke Color"), dust)


def _fire_and_smoke(nodes: Builder, group: Ramps) -> Value:
    """Return the volume shader.

    What absorbs light also emits it, so cold soot hides the fire behind it at any size.
    """
    kelvin = parts.shown_kelvin(nodes, "temperature")
    soot = parts.soot_density(nodes)
    smoke = parts.smoke_shader(nodes, _albedo(nodes), soot, kelvin)

    depth = nodes.math("MULTIPLY_ADD", parts.number(nodes, "flame"), FLAME_DEPTH, GAS_DEPTH)
    clean = nodes.math("DIVIDE", depth, parts.look(nodes, "Baked Size"))
    purity = nodes.math("DIVIDE", clean, nodes.math("ADD", clean, soot))
    top = nodes.math("MULTIPLY_ADD", purity, CLEAN_GAIN, 1.0)
    fire = _fire(nodes, _mottled(nodes, kelvin, purity), group, top)
    is_shadow = nodes.node("ShaderNodeLightPath")["Is Shadow Ray"]
    clean = nodes.math("MULTIPLY", clean, nodes.math("SUBTRACT", 1.0, is_shadow))
    density = nodes.math("MULTIPLY_ADD", clean, fire["Alight"], soot)
    flames = nodes.shade(
        "VolumePrincipled",
        Color=(0, 0, 0, 1),
        Density=density,
        Emission_Strength=nodes.math("MULTIPLY", density, fire["Radiance"]),
        Emission_Color=fire["Color"],
        **parts.NO_GRIDS,
    )
    # Cycles skips the side that has no share, and most voxels are cold.
    return nodes.shade("MixShader", nodes.math("GREATER_THAN", kelvin, parts.BLACK), smoke, flames)


def _new_volume_material(name: str, group: Ramps) -> bpy.types.Material:
    shader = flames_and_smoke if name == _FLAMES else _fire_and_smoke
    material = new_material(name, SOLID_TINT, lambda nodes: shader(nodes, group))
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


def has_steady_flames(obj: bpy.types.Object) -> bool:
    """Return whether a gas is drawn as `flame_look` says, rather than as a fireball."""
    return "flame_size" in simulation.kind_of(obj).settings


def volume(obj: bpy.types.Object, present: bpy.types.Material | None = None) -> bpy.types.Material:
    name = _FLAMES if has_steady_flames(obj) else _VOLUME
    return _ready(name, _new_volume_material, obj, present)


def points(obj: bpy.types.Object, present: bpy.types.Material | None = None) -> bpy.types.Material:
    return _ready(_POINTS, _new_point_material, obj, present)
