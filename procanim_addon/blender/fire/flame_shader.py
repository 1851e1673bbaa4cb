"""The volume shader of steady flames and their smoke. `flame_look` has its constants."""

from __future__ import annotations

from ...core.physics.fire import flame_look as flames
from ..nodes.builder import Builder, Value
from . import shader_parts as parts

#: Flame absorbs the colours that it lacks this many times as strongly as its own. Else the blue of
#: whatever is behind it would turn it pink under AgX.
_FILTER = 5.0
#: It lacks a colour of which the ramp has less than this.
_LACKING = 0.08
#: Its share of its radiance in a demo set, whose Standard view clips far sooner than AgX.
_STAGED = 0.45
#: The further light that white smoke shows. By default Cycles scatters light only once, and EEVEE
#: always does, which leaves such smoke a quarter as bright as a white wall.
_SCATTERED = 1.5


def flames_and_smoke(nodes: Builder, group: parts.Ramps) -> Value:
    kelvin, soot = parts.shown_kelvin(nodes, "temperature"), parts.soot_density(nodes)
    flame = parts.number(nodes, "flame")
    smoke = _smoke(nodes, soot, kelvin)
    # Cycles skips the side that has no share, and most voxels do not burn.
    burns = nodes.math("GREATER_THAN", flame, flames.EDGE)
    return nodes.shade("MixShader", burns, smoke, _flames(nodes, group, flame, kelvin, soot))


def _smoke(nodes: Builder, soot: Value, kelvin: Value) -> Value:
    """Return smoke that scatters more than it blocks: thicker smoke, less as much absorption."""
    albedo = parts.look(nodes, "Smoke Color")
    gain = nodes.vector("DOT_PRODUCT", albedo, nodes.vector("SCALE", albedo, _SCATTERED / 3))
    # Only once along a path, or light would grow with each bounce.
    gain = nodes.math("MULTIPLY", gain, nodes.node("ShaderNodeLightPath")["Is Camera Ray"])
    further = nodes.math("MULTIPLY", soot, gain)
    thicker = parts.smoke_shader(nodes, albedo, nodes.math("ADD", soot, further), kelvin)
    twice = nodes.shade("CombineXYZ", 2.0, 2.0, 2.0)  # It absorbs 1 minus its colour.
    return nodes.shade("AddShader", thicker, nodes.shade("VolumeAbsorption", twice, further))


def _flames(nodes: Builder, group: parts.Ramps, flame: Value, kelvin: Value, soot: Value) -> Value:
    seen, size = parts.is_seen(nodes), parts.look(nodes, "Baked Size")
    position = parts.ramp_position(nodes, kelvin, flames.DULL, flames.WHITE, 1.0)
    hue = nodes.mix("FLOAT", seen, flames.LIGHT_HUE, position)
    colour = parts.ramp_colour(nodes, hue, group, flames.FLAME_COLOR)

    alight = nodes.remap(flame, flames.EDGE, flames.SHEET, 0.0, 1.0)
    depth = nodes.remap(flame, flames.SHEET, flames.CORE, 1.0, flames.HOLLOW)
    sheet = nodes.math("MULTIPLY", depth, nodes.math("DIVIDE", flames.DEPTH, size))
    sheet = nodes.math("MULTIPLY", sheet, alight)
    glowing = nodes.math("MULTIPLY_ADD", soot, alight, sheet)
    rich = nodes.remap(flame, flames.LEAN, flames.RICH, 0.0, 1.0)
    strength = nodes.math("MULTIPLY", glowing, _radiance(nodes, position, rich, seen))

    shade = nodes.math("MULTIPLY", rich, nodes.math("DIVIDE", flames.SHADE, size))
    black = nodes.math("ADD", nodes.mix("FLOAT", seen, shade, 0.0), soot)
    own = nodes.vector("MINIMUM", nodes.vector("SCALE", colour, 1 / _LACKING), (1.0, 1.0, 1.0))
    passed = nodes.vector("SCALE", own, 1 - 1 / _FILTER)
    tint = nodes.shade("VolumeAbsorption", passed, nodes.math("MULTIPLY", sheet, _FILTER))
    glow = nodes.shade(
        "VolumePrincipled",
        Color=(0, 0, 0, 1),
        Density=black,
        Emission_Strength=strength,
        Emission_Color=colour,
        **parts.NO_GRIDS,
    )
    return nodes.shade("AddShader", glow, tint)


def _radiance(nodes: Builder, position: Value, rich: Value, seen: Value) -> Value:
    """Return the radiance of opaque flame, as it is seen or as it lights other things."""
    staged = parts.has_firelight(nodes)
    # Wien's law, with less contrast, as a camera would show it.
    exponent = nodes.math("MULTIPLY_ADD", position, flames.CONTRAST, -flames.CONTRAST)
    peak = nodes.mix("FLOAT", staged, flames.RADIANCE, _STAGED * flames.RADIANCE)
    shown = nodes.math("MULTIPLY", nodes.math("EXPONENT", exponent), peak)
    light = nodes.mix("FLOAT", nodes.math("MAXIMUM", rich, staged), flames.LIGHT, 0.0)
    either = nodes.mix("FLOAT", seen, light, shown)
    return nodes.math("MULTIPLY", either, parts.look(nodes, "Fire Brightness"))
