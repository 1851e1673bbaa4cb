"""A square of grass, in tufts. Each blade is a chain of edges."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, props, surfaces
from ....assets.props import srgb
from ....nodes.builder import Builder, Value
from ....nodes.shading import new_material, no_light_sampling

_TUFT, _POINTS, _TALL = 10, 6, 0.6


def make(obj: bpy.types.Object, layout: Values) -> None:
    random, half, count = np.random.default_rng(1), layout["size"] / 2, layout["blades"]
    tufts = random.uniform((-half, -half, 0.6), (half, half, 1.1), (count // _TUFT, 3))
    x, y, vigour = np.repeat(tufts, _TUFT, axis=0).T[..., None]
    heading, out, own, curl = random.random((4, len(x), 1))
    heading, lengths = 2 * np.pi * heading, _TALL * vigour * (0.55 + 0.55 * own)
    along = np.linspace(0, 1, _POINTS)
    lean = 0.3 * out + (0.15 + 0.9 * curl**2) * along**2
    steps = lengths / (_POINTS - 1) * (along > 0)
    away = 0.06 * out + np.cumsum(steps * np.sin(lean), axis=1)
    up = np.cumsum(steps * np.cos(lean), axis=1)
    parts.chains(obj, np.dstack([x + away * np.cos(heading), y + away * np.sin(heading), up]))
    obj.data.materials.append(no_light_sampling(new_material("Grass", srgb("#7d9a2c"), _blade)))


def _blade(nodes: Builder) -> Value:
    own = nodes.node("ShaderNodeNewGeometry")["Random Per Island"]
    height = nodes.math("DIVIDE", props.height(nodes, surfaces.object_position(nodes)), _TALL)
    share = nodes.math("MULTIPLY", height, nodes.math("MULTIPLY_ADD", own, 0.9, 0.65))
    colour = surfaces.gradient(
        nodes, share, ["#081405", "#1e3c0e", "#456618", "#7c842c", "#b89c54"]
    )
    through = nodes.shade("BsdfTranslucent", colour)
    lit = nodes.shade("AddShader", surfaces.diffuse_gloss(nodes, colour), through)
    return surfaces.with_fill_light(nodes, lit, colour, 0.2)
