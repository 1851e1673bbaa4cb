"""The cloths' materials. Patterns lie on the UVs, and so move with the cloth."""

from __future__ import annotations

import math
from collections.abc import Callable

import bpy

from ....assets import props, surfaces
from ....assets.props import rgba, srgb
from ....nodes.builder import Builder, Value
from ....nodes.shading import new_material, no_light_sampling
from ..rips import RIP


def _uv(nodes: Builder) -> Value:
    return nodes.node("ShaderNodeTexCoord")["UV"]


def _band(nodes: Builder, value: Value, middle: float, half: float) -> Value:
    return nodes.math("COMPARE", value, middle, half)


def _from_hem(nodes: Builder) -> Value:
    u, v, _ = nodes.xyz(_uv(nodes))
    return nodes.math("MINIMUM", nodes.math("PINGPONG", u, 0.5), nodes.math("PINGPONG", v, 0.5))


def _trimmed(nodes: Builder, cloth: str, trim: str) -> Value:
    hem = _from_hem(nodes)
    lines = nodes.math("ADD", _band(nodes, hem, 0.02, 0.011), _band(nodes, hem, 0.043, 0.003))
    return nodes.mix("RGBA", lines, rgba(cloth), rgba(trim))


def _thin(nodes: Builder, colour: Value, through: float, gloss: float = 0) -> Value:
    """Make a shader of cloth that glows when the sun is behind it."""
    front = surfaces.diffuse_gloss(nodes, colour, gloss, 0.45)
    return nodes.shade("MixShader", through, front, nodes.shade("BsdfTranslucent", colour))


def _lustrous(nodes: Builder, colour: Value) -> Value:
    shine = nodes.mix("RGBA", 0.06, colour, (1, 0.9, 0.8, 1))
    gloss = nodes.shade("BsdfAnisotropic", shine, 0.42)
    lit = nodes.shade("MixShader", 0.55, nodes.shade("BsdfDiffuse", colour), gloss)
    return surfaces.with_fill_light(nodes, lit, colour, 0.03)


def _satin(nodes: Builder) -> Value:
    return _lustrous(nodes, _trimmed(nodes, "#b80f26", "#f0b84a"))


def _silk(nodes: Builder) -> Value:
    return _lustrous(nodes, _trimmed(nodes, "#e9b44c", "#fff1d0"))


def _cotton(nodes: Builder) -> Value:
    """Make a gingham pattern."""
    u, v, _ = nodes.xyz(nodes.vector("FRACTION", nodes.vector("SCALE", _uv(nodes), 22.0)))
    threads = nodes.math("ADD", _band(nodes, u, 0.5, 0.25), _band(nodes, v, 0.5, 0.25))
    dyes = ["#ece6da", "#dc8a80", "#b82a30"]
    colour = surfaces.gradient(nodes, nodes.math("MULTIPLY", threads, 0.5), dyes)
    return surfaces.with_fill_light(nodes, surfaces.diffuse_gloss(nodes, colour), colour, 0.04)


def _denim(nodes: Builder) -> Value:
    slubs = props.noise(nodes, _uv(nodes), (420, 45, 0), 2)
    colour = surfaces.gradient(nodes, slubs, ["#14254a", "#2f4f86", "#7f9cc4"])
    hem = _from_hem(nodes)
    seams = nodes.math("ADD", _band(nodes, hem, 0.012, 0.001), _band(nodes, hem, 0.02, 0.001))
    colour = nodes.mix("RGBA", seams, colour, rgba("#e09a3a"))
    return surfaces.with_fill_light(nodes, surfaces.diffuse_gloss(nodes, colour), colour, 0.04)


def _rubber(nodes: Builder) -> Value:
    body = surfaces.with_fill_light(
        nodes, surfaces.diffuse_gloss(nodes, rgba("#e8601c")), rgba("#e8601c"), 0.04
    )
    return nodes.shade("MixShader", 0.05, body, nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.22))


def _cloak(nodes: Builder) -> Value:
    colour = _trimmed(nodes, "#c8141e", "#f6c453")
    return surfaces.with_fill_light(nodes, _thin(nodes, colour, 0.3, 0.25), colour, 0.04)


def _jersey(nodes: Builder) -> Value:
    """Make a sailor's stripes, below a plain yoke."""
    _, v, _ = nodes.xyz(_uv(nodes))
    stripes = _band(nodes, nodes.math("FRACT", nodes.math("MULTIPLY", v, 15)), 0.6, 0.2)
    stripes = nodes.math("MULTIPLY", stripes, nodes.math("GREATER_THAN", v, 0.2))
    colour = nodes.mix("RGBA", stripes, rgba("#f1ece0"), rgba("#1a3578"))
    return surfaces.with_fill_light(nodes, surfaces.diffuse_gloss(nodes, colour), colour, 0.06)


def _twill(nodes: Builder) -> Value:
    _, v, _ = nodes.xyz(_uv(nodes))
    lines = nodes.math("ADD", _band(nodes, v, 0.94, 0.022), _band(nodes, v, 0.89, 0.007))
    colour = nodes.mix("RGBA", lines, rgba("#c8141e"), rgba("#f1ece0"))
    return surfaces.with_fill_light(nodes, _thin(nodes, colour, 0.2), colour, 0.06)


def _starred(nodes: Builder, flat: Value, colour: Value) -> Value:
    """Add a star of eight points about the origin of `flat`."""
    x, y, _ = nodes.xyz(flat)
    radius, angle = nodes.vector("DISTANCE", flat, (0, 0, 0)), nodes.math("ARCTAN2", y, x)
    for turn, reach, dye in ((math.pi / 4, 0.27, "#f4efe4"), (0, 0.39, "#ffc93c")):
        off = nodes.math("PINGPONG", nodes.math("ADD", angle, turn), math.pi / 4)
        flank = nodes.math("MULTIPLY_ADD", nodes.math("SINE", off), 4, nodes.math("COSINE", off))
        star = nodes.math("LESS_THAN", nodes.math("MULTIPLY", flank, radius), reach)
        colour = nodes.mix("RGBA", star, colour, rgba(dye))
    return colour


def _standard(nodes: Builder) -> Value:
    flat = nodes.vector("MULTIPLY_ADD", _uv(nodes), (1.6, 1, 0), (-0.8, -0.5, 0))
    hem = nodes.math("LESS_THAN", _from_hem(nodes), 0.05)
    colour = _starred(nodes, flat, nodes.mix("RGBA", hem, rgba("#c8141e"), rgba("#ffc93c")))
    return surfaces.with_fill_light(nodes, _thin(nodes, colour, 0.4), colour, 0.05)


def _hanging(nodes: Builder) -> Value:
    """Make the standard's pattern, with pale threads where it has ripped."""
    flat = nodes.vector("MULTIPLY_ADD", _uv(nodes), (1.4, 1, 0), (-0.7, -0.5, 0))
    colour = _starred(nodes, flat, _trimmed(nodes, "#1d4a8c", "#f0b84a"))
    rip = nodes.shade("Attribute", attribute_name=RIP)
    threads = props.noise(nodes, _uv(nodes), (260, 190, 0), 1)
    frayed = nodes.math("GREATER_THAN", nodes.math("MULTIPLY_ADD", threads, 0.9, rip), 1.2)
    colour = nodes.mix("RGBA", frayed, colour, rgba("#e6dfcf"))
    return surfaces.with_fill_light(nodes, _thin(nodes, colour, 0.15), colour, 0.05)


def _bunting(nodes: Builder) -> Value:
    """Give each loose part one of three dyes."""
    share, colour = nodes.node("ShaderNodeNewGeometry")["Random Per Island"], rgba("#f4efe4")
    for above, dye in ((0.33, "#ffc93c"), (0.66, "#c8141e")):
        colour = nodes.mix("RGBA", nodes.math("GREATER_THAN", share, above), colour, rgba(dye))
    return surfaces.with_fill_light(nodes, _thin(nodes, colour, 0.4), colour, 0.05)


def _ensign(nodes: Builder) -> Value:
    """Make the flag of no country: a star on a field parted by a wave, in a chequered border."""
    flat = nodes.vector("MULTIPLY_ADD", _uv(nodes), (1.6, 1, 0), (-0.8, -0.5, 0))
    x, y, _ = nodes.xyz(flat)
    wave = nodes.math("MULTIPLY_ADD", nodes.math("SINE", nodes.math("MULTIPLY", x, 26)), 0.025, y)
    above = nodes.math("GREATER_THAN", nodes.math("MULTIPLY_ADD", x, 0.6, wave), 0)
    colour = nodes.mix("RGBA", above, rgba("#1a3578"), rgba("#c8202c"))

    colour = _starred(nodes, flat, colour)

    inside = nodes.math(
        "MULTIPLY", _band(nodes, x, 0, 0.8 - 1 / 15), _band(nodes, y, 0, 0.5 - 1 / 15)
    )
    cells = nodes.vector("MULTIPLY_ADD", _uv(nodes), (24, 15, 0), (0, 0, 0.5))
    border = nodes.shade("TexChecker", cells, rgba("#ffc93c"), rgba("#f4efe4"), 1.0)
    return _thin(nodes, nodes.mix("RGBA", inside, border, colour), 0.15, 0.3)


#: Each one's colour in the viewport, and its shader.
_FABRICS: dict[str, tuple[str, Callable[[Builder], Value]]] = {
    "satin": ("#b80f26", _satin),
    "silk": ("#e9b44c", _silk),
    "cotton": ("#dc8a80", _cotton),
    "denim": ("#2f4f86", _denim),
    "rubber": ("#e8601c", _rubber),
    "cloak": ("#c8141e", _cloak),
    "jersey": ("#f1ece0", _jersey),
    "twill": ("#c8141e", _twill),
    "ensign": ("#c8202c", _ensign),
    "standard": ("#c8141e", _standard),
    "hanging": ("#1d4a8c", _hanging),
    "bunting": ("#ffc93c", _bunting),
}


def dress(obj: bpy.types.Object, name: str) -> None:
    colour, shader = _FABRICS[name]
    obj.data.materials.append(no_light_sampling(new_material(name.title(), srgb(colour), shader)))
