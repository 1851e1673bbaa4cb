"""A hilltop at the golden hour, covered with copies of a patch of grass at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import solids, surfaces
from ...blender.assets.solids import box, moved
from ...blender.nodes.builder import Builder, Value
from ...core.base.settings import Values
from . import lights, park, scenery, skies, terrain

_SUN = (-0.3, 1, 0.13)
_SKY = [(0, "#f6c688"), (0.06, "#eac49a"), (0.16, "#a8b4bc"), (0.35, "#6f9cc8"), (0.7, "#4a78b4")]


def build(
    collection: bpy.types.Collection, obj: bpy.types.Object, layout: Values
) -> bpy.types.World:
    random, size = np.random.default_rng(7), layout["subject"]["size"]
    patch = bpy.data.collections.new("Patch")
    patch.objects.link(obj)
    obj.visible_diffuse = False  # Its roots are painted dark instead, which is quicker.
    patch.instance_offset = obj.location
    for row in range(5):
        for column in range(-row // 2 - 1, row // 2 + 2):
            if row or column:
                copy = bpy.data.objects.new("More Grass", None)
                copy.instance_type, copy.instance_collection = "COLLECTION", patch
                copy.location = (size * (column + 0.37 * (row % 2)), size * row, 0)
                copy.visible_diffuse = False
                collection.objects.link(copy)
    soil = surfaces.mottled("Soil", ["#27300f", "#46501a"], 5)
    solids.add(collection, "Hilltop", soil, box((0, 2 * size, -0.5), (12 * size, 7 * size, 1)))

    wood, tips = park.tree(random)
    bark = surfaces.mottled("Bark", ["#2a1d15", "#4a3828"], (14, 14, 2))
    leaves = surfaces.random_per_island("Leaves", ["#2f4214", "#5f7220", "#a09a34"], glow=0.25)
    for name, material, solid in (
        ("Tree", bark, wood),
        ("Crown", leaves, park.crown_of(tips, random)),
    ):
        solids.add(collection, name, material, moved(solid, (5.4, 16, 0), scale=0.85))
    downs = surfaces.mottled("Downs", ["#2c4424", "#5f7036"], 0.05)
    for near, far, tall, wide in ((70, 130, 13, 50), (150, 260, 24, 70), (280, 460, 40, 100)):
        solids.add(collection, "Downs", downs, terrain.hills(near, far, tall, wide)).location.z = -8
    scenery.fade(downs, _haze, -90, 420)
    for material in (bark, leaves, *obj.data.materials):
        scenery.fade(material, _haze, -2, 62)
    lights.sun(collection, (-0.5, 1, 0.36), (1.0, 0.78, 0.48), 5.5, 0.02)
    return skies.cloudy("Golden Hour", _haze, ["#fff0d0", "#d8b8a8"], 0.44, "#8a94a0")


def _haze(nodes: Builder) -> Value:
    return skies.clear(nodes, _SKY, _SUN, 1)
