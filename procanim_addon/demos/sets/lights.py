"""The sets' lights. A set has one, two or four, which a draft's four samples share evenly."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Vector

from ...blender.assets.props import Colour
from ...blender.base import units


def sun(
    collection: bpy.types.Collection,
    toward: Sequence[float],
    colour: Colour,
    strength: float,
    angle: float,
) -> None:
    """Add a sun that shines from the direction `toward`."""
    light = bpy.data.lights.new("Sun", "SUN")
    light.color, light.energy, light.angle = colour, strength, angle
    obj = bpy.data.objects.new("Sun", light)
    obj.rotation_euler = Vector(toward).to_track_quat("Z", "Y").to_euler()
    collection.objects.link(obj)


def lamp(
    collection: bpy.types.Collection,
    name: str,
    location: Sequence[float],
    colour: Colour,
    watts: float,
    radius: float,
    flicker: float = 0,
) -> None:
    """Add a point light, whose power varies by the share `flicker`."""
    light, unit = bpy.data.lights.new(name, "POINT"), units.scale(bpy.context.scene)
    watts, radius = watts / unit**2, radius / unit
    light.color, light.energy, light.shadow_soft_size = colour, watts, radius
    if flicker:
        waves = "sin(frame * 1.3) * sin(frame * 0.47 + 1)"
        light.driver_add("energy").driver.expression = f"{watts} * (1 + {flicker} * {waves})"
    obj = bpy.data.objects.new(name, light)
    obj.location = location
    collection.objects.link(obj)


def spot(
    collection: bpy.types.Collection,
    name: str,
    location: Sequence[float],
    target: Sequence[float],
    colour: Colour,
    watts: float,
    degrees: float,
) -> None:
    """Add a spot light that is aimed at `target`."""
    light, unit = bpy.data.lights.new(name, "SPOT"), units.scale(bpy.context.scene)
    light.color, light.energy, light.shadow_soft_size = colour, watts / unit**2, 0.08 / unit
    light.spot_size, light.spot_blend = np.radians(degrees), 0.8
    obj = bpy.data.objects.new(name, light)
    obj.location = location
    obj.rotation_euler = (Vector(location) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    collection.objects.link(obj)
