"""A seamless studio floor, with the leader shown as a glowing ball."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props
from ...blender.assets.props import srgb
from ...blender.assets.shapes import BUILT_INS
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, new_world
from ...blender.scene import simulation
from ...core.base.settings import Values
from . import lights, scenery

_HORIZON = srgb("#27384f")


def build(
    collection: bpy.types.Collection, obj: bpy.types.Object, layout: Values
) -> bpy.types.World:
    camera = layout["camera"]
    distance = float(np.linalg.norm(np.subtract(camera["target"][0], camera["location"][0])))
    lights.sun(collection, (-0.35, -0.5, 1), (1.0, 0.95, 0.88), 4.0, 0.12)
    paint = new_material("Floor", _HORIZON, lambda n: n.shade("BsdfDiffuse", (*srgb("#3c5472"), 1)))
    scenery.fade(paint, lambda _: (*_HORIZON, 1), 0.5 * distance, 2.6 * distance)
    floor = props.floor(collection, "Floor", 30 * distance, paint)
    floor.location = (*camera["target"][0][:2], layout.get("floor", 0))

    if leader := simulation.is_simulation(obj) and getattr(simulation.stored(obj), "leader", None):
        points, faces = BUILT_INS["sphere"].at(0)
        glow = props.unlit("Leader", (0.7, 1.6, 1.8))
        ball = props.mesh_object(
            collection, "Leader Ball", np.array(points) * distance / 18, faces, glow
        )
        ball.parent = leader
    return new_world("Studio", _backdrop)


def _backdrop(nodes: Builder) -> Value:
    up = props.height(nodes, scenery.view_direction(nodes))
    # Dark where the camera looks, and bright overhead to fill the shadows.
    stops = [
        (0.0, _HORIZON),
        (0.3, srgb("#101828")),
        (0.55, srgb("#101828")),
        (0.9, (0.3, 0.36, 0.5)),
    ]
    return nodes.shade("Background", nodes.ramp(up, stops))
