"""A lake at sunset, with a wooded far shore and reeds in front."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...blender.assets import props
from ...blender.assets.props import srgb
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, new_world
from ...core.base.settings import Values
from . import scenery

_SUN = Vector((0.26, 1, 0.042)).normalized()
_SKY = [
    (0.0, "#f08a4e"),
    (0.05, "#ffb070"),
    (0.13, "#f9c596"),
    (0.23, "#d9b5b0"),
    (0.36, "#8f98bb"),
    (0.6, "#485a8c"),
]


def build(collection: bpy.types.Collection, _: bpy.types.Object, layout: Values) -> bpy.types.World:
    random = np.random.default_rng(3)
    props.floor(collection, "Lake", 6000, new_material("Lake", srgb("#4a4560"), _water))
    _ridge(collection, "Hills", 2600, 52, 0, srgb("#c07c68"), random)
    _ridge(collection, "Far Wood", 1100, 13, 1500, srgb("#7c5257"), random)
    _ridge(collection, "Near Wood", 520, 0.4, 420, srgb("#34252f"), random)
    _reeds(collection, layout["camera"]["location"][0], random)
    return new_world("Dusk", _sky)


def _sky(nodes: Builder) -> Value:
    direction = scenery.view_direction(nodes)
    up = props.height(nodes, direction)
    colour = nodes.ramp(up, [(at, srgb(code)) for at, code in _SKY])

    # Clouds lie on a ceiling, so they narrow into streaks toward the horizon.
    ceiling = nodes.vector(
        "SCALE", direction, nodes.math("DIVIDE", 1.0, nodes.math("ADD", up, 0.09))
    )
    cover = nodes.remap(props.noise(nodes, ceiling, (0.55, 1.25, 0), 4), 0.48, 0.78, 0.0, 0.6)
    lit = [(0.03, srgb("#c9665a")), (0.15, srgb("#ee9a84")), (0.38, srgb("#e6b3b0"))]
    colour = nodes.mix("RGBA", cover, colour, nodes.ramp(up, lit))

    away = nodes.vector("DISTANCE", direction, _SUN)
    glow = [(0.0125, (4, 3.2, 1.8)), (0.0145, (0.9, 0.45, 0.12)), (0.06, (0.3, 0.14, 0.03))]
    glow += [(0.2, (0.09, 0.04, 0.008)), (0.55, (0, 0, 0))]
    return nodes.shade("Background", nodes.mix("RGBA", 1.0, colour, nodes.ramp(away, glow), "ADD"))


def _water(nodes: Builder) -> Value:
    position = scenery.world_position(nodes)
    drift = nodes.shade("Value")
    drift.driver_add("default_value").driver.expression = "frame * 0.03"
    position = nodes.vector("ADD", position, nodes.shade("CombineXYZ", 0.0, drift, 0.0))
    # Tilting the normal by one noise is a third of the cost of a bump node.
    tilt = nodes.math("MULTIPLY_ADD", props.noise(nodes, position, (0.22, 1.3, 0), 2), 0.05, -0.025)
    normal = nodes.vector("NORMALIZE", nodes.shade("CombineXYZ", 0.0, tilt, 1.0))
    return nodes.shade("BsdfAnisotropic", (0.3, 0.3, 0.44, 1), 0.0, Normal=normal)


def _ridge(
    collection: bpy.types.Collection,
    name: str,
    distance: float,
    height: float,
    trees: int,
    colour: props.Colour,
    random: np.random.Generator,
) -> None:
    """Make a flat silhouette of rolling ground under tree crowns."""
    x = np.linspace(-1.2, 1.2, 6000 if trees else 400) * (distance + 200)
    swell = sum(np.sin(x / distance * k + random.uniform(0, 7)) / k for k in (2.3, 4.1, 7.7, 17))
    ground = top = height * np.maximum(1 + swell, 0.15)
    copses = random.uniform(x[0], x[-1], max(trees // 14, 1))
    for _ in range(trees):
        centre = random.choice(copses) + random.normal(0, 22)
        radius = random.uniform(2.5, 7)
        crown = np.sqrt(np.maximum(1 - ((x - centre) / radius) ** 2, 0)) ** 0.8
        top = np.maximum(top, ground + crown * radius * random.uniform(1.0, 2.1))
    top = top + (top > ground) * random.normal(0, 0.22, len(x))
    points = [np.column_stack([x, np.full_like(x, distance), z]) for z in (0 * top - 1, top)]
    material = props.unlit(name, colour)
    props.mesh_object(collection, name, np.vstack(points), props.grid_faces(2, len(x)), material)


def _reeds(
    collection: bpy.types.Collection, camera: list[float], random: np.random.Generator
) -> None:
    points: list[np.ndarray] = []
    faces: list[tuple[int, ...]] = []
    along = np.linspace(0, 1, 7)

    def blade(
        root: np.ndarray, length: float, lean: float, bend: float, width: np.ndarray
    ) -> np.ndarray:
        angle = lean + bend * along**2
        steps = np.column_stack([np.sin(angle), 0 * angle, np.cos(angle)]) * length / 6
        spine = root + np.cumsum(steps, axis=0) - steps[0]
        side = np.column_stack([np.cos(angle), 0 * angle, -np.sin(angle)]) * width[:, None]
        faces.extend(props.grid_faces(2, 7, 7 * len(points)))
        points.extend([spine - side, spine + side])
        return spine

    leaf = np.sin(np.pi * (0.08 + 0.92 * along))
    for across, spread, count, tall in ((-8.2, 1.2, 150, 2.5), (9.6, 0.9, 70, 1.8)):
        for _ in range(count):
            offset = random.normal(0, spread)
            root = np.array([camera[0] + across + offset, camera[1] + random.uniform(16, 20), 0])
            length = tall * random.uniform(0.55, 1.1) * np.exp(-((offset / spread / 2.2) ** 2))
            lean, bend = random.normal(0.02, 0.05), random.uniform(0, 0.3)
            stem = blade(root, length, lean, bend, 0.009 - 0.005 * along)
            blade(stem[-1], 0.26, lean + bend, 0.9, 0.024 * leaf)
            for joint in stem[2:5]:
                way = random.choice([-1, 1, 1])
                blade(
                    joint, random.uniform(0.3, 0.5), 0.45 * way, way * random.random(), 0.01 * leaf
                )
    props.mesh_object(
        collection, "Reeds", np.vstack(points), faces, props.unlit("Reeds", srgb("#1b1319"))
    )
