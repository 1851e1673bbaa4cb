"""The curve presets: balls that move on typed curves, with their paths and points drawn in."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ..blender.assets import props
from ..blender.base import compat, key_arrays, timeline, units
from ..blender.curves import channel, convert, keys, live
from ..blender.nodes.builder import Builder, Value
from ..blender.nodes.shading import new_material
from ..core.base.settings import Values
from ..core.curves.chain import C0
from ..core.curves.splines import Style
from .timing import frame_scale


def add(name: str, layout: Values) -> bpy.types.Object:
    """Add a preset's balls at the 3D cursor, and return the first."""
    scene = bpy.context.scene
    collection = bpy.data.collections.new(name)
    scene.collection.children.link(collection)
    anchor = bpy.data.objects.new(name, None)
    anchor.location = scene.cursor.location
    anchor.scale /= units.scale(scene)
    collection.objects.link(anchor)
    balls = [_ball(collection, layout["shared"] | ball) for ball in layout["balls"]]
    for obj in collection.objects:
        obj.parent = anchor if obj != anchor else None
        obj.visible_shadow = obj in balls and layout["shared"].get("shadow", True)
    live.watch()
    return balls[0]


def _spheres(centres: np.ndarray, radius: float, rings: int) -> tuple[np.ndarray, list]:
    down, around = np.meshgrid(np.linspace(0, math.pi, rings), np.linspace(0, math.tau, 2 * rings))
    ball = np.dstack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    ball = radius * ball.reshape(-1, 3)
    starts = range(0, len(centres) * len(ball), len(ball))
    faces = [face for start in starts for face in props.grid_faces(2 * rings, rings, start)]
    return (centres[:, None] + ball).reshape(-1, 3), faces


def _ball(collection: bpy.types.Collection, spec: Values) -> bpy.types.Object:
    scene, name, colour = bpy.context.scene, spec["name"], props.srgb(spec["color"])

    def paint(nodes: Builder) -> Value:
        return nodes.shade("BsdfPrincipled", (*colour, 1), Roughness=0.3)

    def in_scene(frames: np.ndarray) -> np.ndarray:
        return timeline.start(scene) + (frames - 1) * frame_scale(scene)

    shape = _spheres(np.zeros((1, 3)), spec["radius"], 24)
    ball = props.mesh_object(collection, name, *shape, new_material(name, colour, paint))
    ball.delta_location = offset = spec.get("offset", (0, 0, 0))
    for curve in spec["curves"]:
        points = np.array(curve["keys"], float)
        points[:, 0] = in_scene(points[:, 0])
        keys.write_polyline(compat.ensure_fcurve(ball, curve["path"], curve["index"]), points)
        found = channel.of_property(ball, curve["path"], curve["index"])
        convert.set_style(found, Style(curve.get("kind") or spec["kind"]))
        corners = in_scene(np.array(curve.get("corners", ()))).tolist()
        if corners:
            convert.set_continuity(found, corners, C0)

    across, up = (channel.of_property(ball, "location", index)[0] for index in (0, 2))

    def positions(frames: np.ndarray, heights: np.ndarray | None = None) -> np.ndarray:
        x, z = ([c.curve.evaluate(frame) for frame in frames] for c in (across, up))
        return np.column_stack([x, np.zeros(len(x)), z if heights is None else heights]) + offset

    controls = key_arrays.read(up.controls_curve, "co")
    ink, chalk = props.unlit(f"{name} Path", colour), props.unlit(f"{name} Points", (0.9, 0.9, 0.9))
    path = positions(np.arange(controls[0, 0], controls[-1, 0] + 0.1, 0.125))
    _line(collection, f"{name} Path", path, 0.028, ink)
    dots = positions(*controls.T)
    props.mesh_object(collection, f"{name} Points", *_spheres(dots, 0.085, 7), chalk)
    if up.companion:
        _line(collection, f"{name} Polygon", dots, 0.009, chalk)
    if "label" in spec:
        text = bpy.data.curves.new(name, "FONT")
        text.body, text.size = name, 0.5
        text.materials.append(ink)
        label = bpy.data.objects.new(f"{name} Label", text)
        label.location, label.rotation_euler.x = np.add(offset, spec["label"]), math.pi / 2
        collection.objects.link(label)
    return ball


def _line(
    collection: bpy.types.Collection,
    name: str,
    points: np.ndarray,
    radius: float,
    material: bpy.types.Material,
) -> None:
    line = bpy.data.curves.new(name, "CURVE")
    line.dimensions, line.bevel_depth, line.bevel_resolution = "3D", radius, 1
    line.materials.append(material)
    spline = line.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.column_stack([points, np.ones(len(points))]).ravel())
    obj = bpy.data.objects.new(name, line)
    collection.objects.link(obj)
