"""The emitter's node group: play the cache, apply the ramps, and draw.

Each emitter has a small group of its own, for its ramps. The work is in shared sub-groups.
"""

from __future__ import annotations

from ....core.solvers.emitter.columns import TRAIL
from ....core.solvers.registry import KINDS
from ...assets import models
from ...nodes import cache_nodes, playback, ramps
from ...nodes.builder import Builder, Value
from . import forms, particles
from .paint import tint
from .particles import Inputs

#: The cache leaves out a column that is the same for all. By its setting, the input that has it.
AS_BAKED = {"lifetime": "Baked Lifetime", "radius": "Baked Radius"}
#: The inputs of which children and trails with a look of their own have their own.
OF_A_LOOK: playback.Wiring = {
    "Form": ("Int", 0),
    "Orientation": ("Int", 0),
    "Ready Material": ("Material", None),
    **models.WIRING,
}
WIRING: playback.Wiring = {
    **dict.fromkeys(AS_BAKED.values(), ("Float", 1.0)),
    **OF_A_LOOK,
    # For the stand-in that the viewport shows before a bake.
    "Start Velocity": ("Vector", (0.0, 0.0, 0.0)),
    "Start Scatter": ("Float", 0.0),
    "Start Radius": ("Float", 0.02),
}

#: What a material can read from every model: attribute by plain name.
ATTRIBUTES = {
    "Color": "particle_color",
    "Alpha": "particle_alpha",
    "Glow": "glow",
    "Age": "age",
    "Lifetime": "lifetime",
    "Life": "life",
    "Speed": "speed",
    "Random": "particle_random",
    "Generation": "generation",
    "Trail": "trail",
    "Source Color": tint.SOURCE_COLOR,
    "Source UV": tint.SOURCE_UV,
}

RAMPS = "size_ramp", "color_ramp"
CLOCK, PLAY, STYLE, PLACE = (f".ProcAnim {name}" for name in ("Clock", "Play", "Style", "Place"))

_STAND_INS, _STAND_IN_SECONDS = 60, 0.15


def build(nodes: Builder, inputs: Inputs) -> Value:
    inputs = {name: socket for name, socket in inputs.items() if name}
    timing = ["Files", "Viewport Files", "Thin Viewport", "First Frame", "Last Frame"]
    timing += ["Time Offset", "Speed", "Exact Subframes"]
    inputs |= nodes.group(CLOCK, _clock, inputs, *timing)
    start = ("Start Velocity", "Start Scatter", "Start Radius")
    points = nodes.group(PLAY, _play, inputs, "Time", "Exact", *particles.SOURCE, *start)

    life, settings = nodes.attribute("life"), KINDS["emitter"].settings
    curves = [ramps.add(nodes, settings[name], life) for name in RAMPS]
    return drawn(nodes, inputs | {"Points": points}, *curves)


def drawn(nodes: Builder, inputs: Inputs, size: Value, colour: Value) -> Value:
    """Return the "Points" in one look, given its ramps' values, in the object's space."""
    inputs = inputs | {"Size": size, "Color": colour, "Alpha": colour.node.outputs[1]}
    styling = ("Points", "Size", "Color", "Alpha", "Scale", "Glow", "Hue Random", "Shade Random")
    inputs["Points"] = nodes.group(STYLE, _style, inputs, *styling)

    inputs["Particles"] = forms.drawn(nodes, inputs)
    return nodes.group(PLACE, _place, inputs, "Geometry", "Particles", "Show Emitter")


def _clock(nodes: Builder, inputs: Inputs) -> Inputs:
    # With a whole speed and offset, only motion blur asks for a time between frames.
    retimed = (
        particles.distance_from_whole(nodes, inputs[name]) for name in ("Speed", "Time Offset")
    )
    return {
        "Time": cache_nodes.bake_time(nodes, inputs),
        "Files": cache_nodes.files_to_play(nodes, inputs),
        "Exact": nodes.math("ADD", nodes.math("ADD", *retimed), inputs["Exact Subframes"]),
    }


def _play(nodes: Builder, inputs: Inputs) -> Value:
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    played = particles.at_time(nodes, inputs)
    points = nodes.switch("GEOMETRY", baked, _stand_ins(nodes, inputs), played)
    life = nodes.math("DIVIDE", nodes.attribute("age"), nodes.attribute("lifetime"))
    points = nodes.store(points, "life", "FLOAT", nodes.math("MINIMUM", life, 1.0))
    points = nodes.store(
        points, "speed", "FLOAT", nodes.vector("LENGTH", particles.velocity(nodes))
    )
    points = nodes.store(points, ATTRIBUTES["Random"], "FLOAT", nodes.random(0))
    code = nodes.attribute("generation")
    points = nodes.store(points, "trail", "FLOAT", nodes.math("GREATER_THAN", code, TRAIL - 0.5))
    return nodes.store(points, "generation", "FLOAT", nodes.math("MODULO", code, TRAIL))


def _stand_ins(nodes: Builder, inputs: Inputs) -> Value:
    """Return a short spray that shows the aim and the look in the viewport, before any bake."""
    own = nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))
    aim = nodes.out("FunctionNodeRotateVector", inputs["Start Velocity"], own["Rotation"])
    any_way = nodes.vector("NORMALIZE", nodes.random_vector(5, -1.0, 1.0))
    min_scatter = nodes.math("MULTIPLY", inputs["Start Radius"], 4 / _STAND_IN_SECONDS)
    scatter = nodes.math("MAXIMUM", inputs["Start Scatter"], min_scatter)
    velocity = nodes.vector("MULTIPLY_ADD", any_way, scatter, aim)
    age = nodes.random(6, 0.0, _STAND_IN_SECONDS)
    position = nodes.vector("MULTIPLY_ADD", velocity, age, own["Location"])
    count = nodes.math("MULTIPLY", nodes.geo("IsViewport"), _STAND_INS)
    points = nodes.geo("Points", count, position, inputs["Start Radius"])
    points = nodes.store(points, "velocity", "FLOAT_VECTOR", velocity)
    for name, value in (("age", age), ("flight", age), ("lifetime", _STAND_IN_SECONDS)):
        points = nodes.store(points, name, "FLOAT", value)
    return points


def _style(nodes: Builder, inputs: Inputs) -> Value:
    """Apply the size and colour ramps, with each particle's random hue and shade."""
    size = nodes.math("MULTIPLY", nodes.math("MAXIMUM", inputs["Size"], 0.0), inputs["Scale"])
    radius = nodes.math("MULTIPLY", nodes.geo("InputRadius"), size)
    points = nodes.geo("SetPointRadius", inputs["Points"], Radius=radius)

    family = nodes.attribute("family")
    family_shift = nodes.math("MULTIPLY_ADD", family, 1 / 256, -0.5)
    shift = nodes.switch(
        "FLOAT", family.node.outputs["Exists"], nodes.random(1, -0.5, 0.5), family_shift
    )
    base = tint.tinted(nodes, inputs["Color"])
    parts = nodes.node("FunctionNodeSeparateColor", base, mode="HSV")
    hue, saturation, value, _ = parts.values()
    hue = nodes.math("FRACT", nodes.math("MULTIPLY_ADD", shift, inputs["Hue Random"], hue))
    shade = nodes.math("MULTIPLY_ADD", nodes.random(2, -1.0, 0.0), inputs["Shade Random"], 1.0)
    value = nodes.math("MULTIPLY", value, shade)
    varied = nodes.out(
        "FunctionNodeCombineColor", hue, saturation, value, inputs["Alpha"], mode="HSV"
    )
    varies = nodes.math("ADD", inputs["Hue Random"], inputs["Shade Random"])
    colour = nodes.switch("RGBA", varies, base, varied)
    points = nodes.store(points, ATTRIBUTES["Color"], "FLOAT_COLOR", colour)
    for name in ("Alpha", "Glow"):
        points = nodes.store(points, ATTRIBUTES[name], "FLOAT", inputs[name])
    return tint.named_for_materials(nodes, points)


def _place(nodes: Builder, inputs: Inputs) -> Value:
    """Join the object's own mesh and the particles, as one instance that undoes its transform.

    That instance stands still in the world, so the emitter's motion adds nothing to the blur.
    """
    whole = nodes.geo("GeometryToInstance", inputs["Particles"])
    own = nodes.switch("GEOMETRY", inputs["Show Emitter"], None, inputs["Geometry"])
    return nodes.join(own, cache_nodes.into_object_space(nodes, whole))
