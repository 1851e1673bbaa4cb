"""A desert in a low sun, with a level track along X at z = 0."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import noise

from ...blender.assets import solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.solids import box, lathe, moved
from ...blender.characters import mannequin
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material
from ...blender.scene import colliders, simulation
from ...core.base.settings import Values
from . import lights, scenery, skies, terrain

_SUN = (0.5, 1, 0.14)
_SKY = [(0, "#f6c48e"), (0.05, "#f0b98e"), (0.14, "#b9a9a8"), (0.3, "#5f84a4"), (0.7, "#35557f")]


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    sand = new_material("Sand", srgb("#d9a05f"), _sand)
    spread = np.sinh(np.linspace(-4, 4, 200)) * 12
    is_herd = simulation.is_kind(obj, "crowd")
    depths = spread[50 if is_herd else 84 :]  # A herd is seen from along the track.
    dunes = solids.add(collection, "Dunes", sand, terrain.height_field(spread + 7, depths, _height))
    dunes.visible_shadow = dunes.visible_diffuse = False
    stone = surfaces.mottled("Ruins", ["#9a6a42", "#c8955e"], (1.5, 1.5, 5))
    random, ruins = np.random.default_rng(4), []
    for x in np.arange(-14, 46, 4.6):
        y, tall = 15 + 0.1 * x, random.choice([1.2, 2.2, 3.4, 5.0, 5.0])
        drums = [lathe([(0.4, z), (0.39, z + 0.57)], 14) for z in np.arange(-1, tall, 0.6)]
        drums += [box((0, 0, 5.08), (1.1, 1.1, 0.25))] if tall == 5 else []
        lean = (*random.normal(0, 3, 2), 0)
        ruins.append(
            moved(
                solids.roughened(solids.joined(drums), 0.04, 0.4),
                (x, y, _height(x, y) - 0.5),
                lean,
                0.8,
            )
        )
    columns = solids.add(collection, "Ruins", stone, *ruins)
    if is_herd:
        colliders.add(columns, {})
        simulation.stored(obj).ground = dunes
        _add_dust(obj)
    for material in (sand, stone):
        scenery.fade(material, _haze, -25, 200)
    lights.sun(collection, (0.62, 1, 0.3), (1.0, 0.72, 0.45), 6.0, 0.02)
    lights.sun(collection, (-0.7, -0.7, 0.4), (1.0, 0.8, 0.68), 1.9, 0.1)
    return skies.cloudy("Desert", _haze, ["#ffd9b0", "#d9a090"], 0.42, "#756a74")


def _add_dust(herd: bpy.types.Object) -> None:
    """Fade the far animals into the haze, unless they are the artist's own."""
    bodies = [each for each in simulation.objects_of(herd, "character") if each.get(mannequin.MARK)]
    for material in {material for body in bodies for material in body.data.materials}:
        scenery.fade(material, _haze, 10, 130)


def _haze(nodes: Builder) -> Value:
    return skies.clear(nodes, _SKY, _SUN, 1)


def _height(x: float, y: float) -> float:
    crests = 1 - 2 * np.hypot(noise.noise((x / 34 + y / 60, y / 34, 1.3)), 0.05)
    rise = np.interp(abs(y), (2.5, 8, 25, 90, 300), (0, 0.4, 2.2, 12, 24))
    return float(rise * (crests**2 - 0.25))


def _sand(nodes: Builder) -> Value:
    where = surfaces.object_position(nodes)
    ripples = nodes.node(
        "ShaderNodeTexWave", where, Scale=1.9, Distortion=7.0, Detail=1.0, Detail_Scale=0.9
    )
    colour = surfaces.gradient(nodes, ripples["Color"], ["#c58a50", "#dca464", "#e2ae6e"])
    return surfaces.diffuse_gloss(nodes, colour)
