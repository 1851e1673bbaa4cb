"""Open blue water over a sandy floor, with shafts of sunlight."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector, noise

from ...blender.assets import props
from ...blender.assets.props import srgb
from ...blender.base import compat, units
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, new_world
from ...blender.scene import simulation
from ...core.base.settings import Values
from . import lights, scenery
from .shark import shark

_SUN = Vector((-0.3, 0.55, 0.8)).normalized()
_DEPTHS = [
    (0.25, "#03203a"),
    (0.47, "#05345a"),
    (0.6, "#0a5785"),
    (0.78, "#2b9fc2"),
    (1, "#e8ffff"),
]


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    lights.sun(collection, (-0.35, -0.75, 1), (0.8, 0.96, 1.0), 4.5, 0.1)
    sand = new_material("Sand", srgb("#7fa5a0"), _sand)
    _seabed(collection, sand)
    skin = new_material("Shark", srgb("#45596a"), _skin)
    predators = simulation.stored(obj).predators
    for predator in predators.objects if predators else ():
        _shark(collection, predator, skin)
    for material in (
        sand,
        skin,
        simulation.value_of(obj, simulation.kind_of(obj).setting("material")),
    ):
        scenery.fade(material, _water, 2, 44)
    return new_world("Sea", lambda nodes: nodes.shade("Background", _water(nodes)))


def _water(nodes: Builder) -> Value:
    direction = scenery.view_direction(nodes)
    up = nodes.math("MULTIPLY_ADD", props.height(nodes, direction), 0.5, 0.5)
    colour = nodes.ramp(up, [(at, srgb(code)) for at, code in _DEPTHS])
    # Noise over the bearing round the sun is constant along rays that fan out from it.
    side = _SUN.cross(Vector((0, 0, 1))).normalized()
    axes = (nodes.vector("DOT_PRODUCT", direction, axis) for axis in (side, side.cross(_SUN)))
    time = nodes.shade("Value")
    time.driver_add("default_value").driver.expression = "frame * 0.012"
    bearing = nodes.shade("CombineXYZ", nodes.math("ARCTAN2", *axes), time, 0.0)
    shafts = nodes.remap(props.noise(nodes, bearing, (11, 1, 0), 1.5), 0.4, 0.85, 0.0, 1.0)
    near_sun = nodes.remap(nodes.vector("DOT_PRODUCT", direction, _SUN), 0.45, 1.0, 0.0, 0.2)
    return nodes.mix(
        "RGBA", nodes.math("MULTIPLY", shafts, near_sun), colour, (0.4, 0.9, 1, 1), "ADD"
    )


def _sand(nodes: Builder) -> Value:
    position = scenery.world_position(nodes)
    time = nodes.shade("Value")
    time.driver_add("default_value").driver.expression = "frame * 0.02"
    moving = nodes.vector("ADD", position, nodes.shade("CombineXYZ", time, 0.0, 0.0))
    ripple = nodes.math("SUBTRACT", props.noise(nodes, moving, (1.1, 1.1, 0), 1), 0.5)
    caustic = nodes.remap(nodes.math("ABSOLUTE", ripple), 0.0, 0.09, 1.0, 0.0)
    colour = nodes.mix("RGBA", caustic, (0.02, 0.08, 0.12, 1), (0.05, 0.16, 0.2, 1))
    return nodes.shade("BsdfDiffuse", colour)


def _skin(nodes: Builder) -> Value:
    up = props.height(nodes, nodes.node("ShaderNodeTexCoord")["Normal"])
    colour = nodes.ramp(
        nodes.remap(up, -0.6, -0.1, 0, 1), [(0, (0.3, 0.36, 0.42)), (1, (0.008, 0.018, 0.03))]
    )
    return nodes.shade("BsdfPrincipled", colour, Roughness=0.5, Specular_IOR_Level=0.15)


def _seabed(collection: bpy.types.Collection, material: bpy.types.Material) -> None:
    steps = np.linspace(-48, 48, 160)
    points = []
    for y in steps:
        for x in steps:
            dunes = 0.7 * noise.noise((0.12 * x, 0.12 * y, 0.5))
            reef = max(noise.fractal((0.11 * x, 0.11 * y, 4.2), 0.9, 2, 4) - 0.15, 0)
            points.append((x, y, dunes + 5 * reef * min((x * x + y * y) / 250, 1)))
    props.mesh_object(collection, "Seabed", points, props.grid_faces(160, 160), material)


def _shark(
    collection: bpy.types.Collection, predator: bpy.types.Object, material: bpy.types.Material
) -> None:
    """Give a predator a body, which faces a copy of it that swims a moment ahead."""
    body = props.mesh_object(collection, "Shark", *shark(), material)
    body.parent = predator
    ahead, unit = predator.copy(), units.of(predator)  # A set is modelled in metres.
    ahead.name, ahead.empty_display_size = "Shark Heading", 0.1
    ahead.animation_data.action = predator.animation_data.action.copy()
    for curve in compat.fcurves(ahead):
        for key in curve.keyframe_points:
            for point in (key.co, key.handle_left, key.handle_right):
                point.x, point.y = point.x - 4, point.y * unit
    collection.objects.link(ahead)
    facing = body.constraints.new("TRACK_TO")
    facing.target, facing.track_axis, facing.up_axis = ahead, "TRACK_X", "UP_Z"
    bend = body.modifiers.new("Swim", "SIMPLE_DEFORM")
    bend.deform_method, bend.deform_axis = "BEND", "Z"
    bend.driver_add("angle").driver.expression = "0.6 * sin(frame * 0.22)"
