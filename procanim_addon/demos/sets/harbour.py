"""A city and its bridge across the water, at night."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.solids import box, moved, tube
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, no_light_sampling
from ...core.base.settings import Values
from . import scenery, skies


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    random = np.random.default_rng(8)
    props.floor(collection, "Bay", 5000, scenery.water("Bay", "#9aa3ba", (0.07, 0.4, 0), 0.2, 0.03))
    for distance, tall, colour in ((520, 1.0, "#171a30"), (400, 0.62, "#0b0d1a")):
        towers = []
        for x in np.arange(-620, 330, 17):
            downtown = 0.3 + np.exp(-(((x + 170) / 190) ** 2))
            height = tall * downtown * random.uniform(25, 95)
            width, y = random.uniform(13, 24), distance + random.uniform(0, 50)
            towers.append(box((x, y, height / 2), (width, 18, height)))
            if height > 70 * tall:
                towers.append(box((x, y, height), (0.6 * width, 12, 14)))
                towers.append(tube([(x, y, height), (x, y, height + 24)], [1.2, 0.2], 4))
        solids.add(collection, "City", _windows(colour, tall), *towers)

    dark, lights = _bridge()
    dark += [box((x, 0, 0.4), (70, 10, 2.4)) for x in (-90, 0, 90)]
    solids.add(collection, "Bridge and Barges", props.unlit("Ironwork", srgb("#080912")), *dark)
    lights += [(x + random.uniform(-4, 4), 385, 3) for x in np.arange(-620, 200, 11)]
    bulbs = (moved(solids.ball(0.6, 3), place) for place in lights)
    solids.add(collection, "Lights", props.unlit("Sodium", (4, 2.2, 0.7)), *bulbs)
    obj.visible_shadow = False
    stops = [(0, "#4a3350"), (0.07, "#232448"), (0.2, "#0e132c"), (0.5, "#05070f")]
    return skies.graded("Night", stops, stars=0.25)


def _bridge() -> tuple[list[solids.Solid], list[tuple[float, float, float]]]:
    xs, y = np.arange(110, 621, 8.5), 330
    # Parabolas that hang from towers 204 m apart.
    cable = [(x, y, 18 + 46 * (abs((x - 110) / 102 % 2 - 1) - 1) ** 2) for x in xs]
    parts = [box((365, y, 15), (520, 12, 2.5)), tube(cable, 0.5, 4)]
    parts += [tube([(x, y, 15), (x, y, z)], 0.18, 3) for x, _, z in cable]
    parts += [box((x, y, 34), (4.5, 12, 68)) for x in (212, 416)]
    return parts, [(x, y - 7, z) for x, _, z in cable] + [(x, y - 7, 16) for x in xs[::2]]


def _windows(wall: str, haze: float) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        grid = nodes.vector("MULTIPLY", surfaces.object_position(nodes), (1 / 3, 0, 1 / 3.8))
        room = nodes.shade("TexWhiteNoise", nodes.vector("FLOOR", grid))
        across, _, up = nodes.xyz(nodes.vector("FRACTION", grid))
        pane = nodes.math("LESS_THAN", nodes.math("MAXIMUM", across, up), 0.58)
        lit = nodes.math("MULTIPLY", pane, nodes.remap(room, 0.62, 1.0, 0.0, 1.2 - 0.8 * haze))
        return nodes.shade("Emission", nodes.mix("RGBA", lit, (*srgb(wall), 1), (1, 0.62, 0.25, 1)))

    return no_light_sampling(new_material("Towers", srgb(wall), shader))
