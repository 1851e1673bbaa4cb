"""A fenced flat in the desert, at one of several hours. The ground is at z = 0."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import noise

from ...blender.assets import hardware, props, solids, surfaces
from ...blender.assets.props import Colour, rgba, srgb
from ...blender.assets.solids import Solid, moved
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material
from ...core.base.settings import Values
from . import firelight, landmarks, lights, scenery, skies, terrain


@dataclass(frozen=True)
class _Hour:
    """A time of day. The sun is to one side, where it shows the billows of black smoke."""

    sky: tuple[str, str, str, str, str]  # From the horizon up.
    clouds: tuple[str, str]
    ambient: str
    sun: tuple[float, float, float]
    sunlight: Colour
    strength: float


# fmt: off
_HOURS = {
    "evening": _Hour(("#e8b483", "#d9b79c", "#93a3b0", "#557ba3", "#2f5183"),
                     ("#e6c3a8", "#8f8c9c"), "#66738f", (-1, -0.25, 0.42), (1, 0.78, 0.56), 4.5),
    "dusk": _Hour(("#e08f58", "#b98a78", "#66708f", "#3a5480", "#1f3560"),
                  ("#a8807c", "#4c5270"), "#505d80", (-1, -0.2, 0.36), (1, 0.74, 0.58), 3.0),
    "twilight": _Hour(("#a8664a", "#6d5560", "#34405f", "#1f2f52", "#121d3a"),
                      ("#544a5e", "#252c45"), "#3a4668", (-0.7, -0.1, 0.6), (0.55, 0.68, 1), 0.8),
}
# fmt: on
_HEIGHTS = (0, 0.045, 0.14, 0.3, 0.6)
_FIXTURES = {"wellhead": landmarks.wellhead, "gun_mount": landmarks.gun_mount}


def build(
    collection: bpy.types.Collection, obj: bpy.types.Object, layout: Values
) -> bpy.types.World:
    hour, random = _HOURS[layout["hour"]], np.random.default_rng(3)

    def sky(nodes: Builder) -> Value:
        return skies.clear(nodes, list(zip(_HEIGHTS, hour.sky, strict=True)), (-1, 1, -0.03), 0.8)

    earth = new_material("Earth", srgb("#8a7059"), _earth)
    props.floor(collection, "Ground", 3000, earth)
    rock = surfaces.mottled("Mesas", ["#4f3d38", "#75584a"], (0.01, 0.01, 0.12))
    for near, far, tall in ((420, 700, 26), (900, 1500, 85)):
        mesas = solids.add(collection, "Mesas", rock, _mesas(near, far, tall))
        mesas.visible_shadow = mesas.visible_diffuse = False
    stone = surfaces.random_per_island("Stones", ["#4d4038", "#8a7663"])
    solids.add(collection, "Stones", stone, *_stones(random))
    scrub = surfaces.random_per_island("Scrub", ["#3d3a26", "#85754a"])
    solids.add(collection, "Scrub", scrub, _scrub(random))
    iron = surfaces.mottled("Iron", ["#33302f", "#6b5a4e"], 0.8)
    solids.add(collection, "Landmarks", iron, *_landmarks())
    for name, position in layout.get("fixtures", {}).items():
        fixture = moved(_FIXTURES[name](), position)
        solids.add(collection, name.replace("_", " ").title(), hardware.material("Steel"), fixture)
    for material in (earth, rock, iron, scrub):
        scenery.fade(material, lambda _: rgba(hour.sky[2]), -150, 2300)
    lights.sun(collection, hour.sun, hour.sunlight, hour.strength, 0.02)
    world = skies.cloudy(layout["hour"].title(), sky, hour.clouds, 0.44, hour.ambient)
    firelight.add(collection, obj, world, layout["firelight"])
    return world


def _earth(nodes: Builder) -> Value:
    where = surfaces.object_position(nodes)
    options = {"Scale": 0.22, "Detail": 7.0, "Roughness": 0.74, "noise_dimensions": "2D"}
    patches = nodes.remap(nodes.shade("TexNoise", where, **options), 0.25, 0.75, 0, 1)
    return surfaces.diffuse_gloss(
        nodes, surfaces.gradient(nodes, patches, ["#4d4038", "#6b5a4b", "#8a7762"])
    )


def _mesas(near: float, far: float, tall: float) -> Solid:
    def height(x: float, y: float) -> float:
        rough = noise.fractal((5 * x / far, 5 * y / far, near), 1.0, 2.1, 5)
        rough -= 1.2 * (2 * (y - near) / (far - near) - 1) ** 4
        return tall * float(np.interp(rough, (-0.5, 0.15, 0.24, 1), (-0.02, 0.5, 0.92, 1.1)))

    return terrain.height_field(
        np.linspace(-1.3 * far, 1.3 * far, 360), np.linspace(near, far, 36), height
    )


def _stones(random: np.random.Generator) -> list[Solid]:
    kinds = [solids.roughened(moved(solids.ball(1, 3), (0, 0, z)), 0.6, 1) for z in (0, 0.2, 0.4)]
    positions = random.normal((0, -6, 0), (15, 13, 0), (1500, 3))
    sizes = 0.025 + 0.15 * random.random(len(positions)) ** 9
    return [
        moved(kinds[i % 3], position, (0, 0, 77 * i), size * np.array((1.3, 1, 0.7)))
        for i, (position, size) in enumerate(zip(positions, sizes, strict=True))
    ]


def _scrub(random: np.random.Generator) -> Solid:
    """Plant dry bushes outside the cleared middle."""
    tips = random.normal((0, 0, 0.55), (0.33, 0.33, 0.2), (70, 3))
    twigs: list[Solid] = [
        Solid(
            np.array([0.1 * tip * (1, 1, 0), tip, 0.7 * tip + random.normal(0, 0.04, 3)]),
            [(0, 1, 2)],
        )
        for tip in tips
    ]
    positions = random.normal((0, 22, 0), (42, 34, 0), (520, 3))
    positions = positions[np.hypot(positions[:, 0] / 15, (positions[:, 1] + 10) / 22) > 1]
    rotations = random.uniform(0, (0, 0, 360), positions.shape)
    return terrain.scattered(
        solids.joined(twigs), positions, rotations, random.uniform(0.4, 1.2, len(rotations))
    )


def _landmarks() -> list[Solid]:
    return [
        moved(landmarks.water_tower(), (33, 52, 0), (0, 0, 20)),
        moved(landmarks.shed(), (43, 50, 0), (0, 0, -160)),
        moved(landmarks.pumpjack(), (-25, 48, 0), (0, 0, 12)),
        moved(landmarks.pumpjack(), (30, 150, 0), (0, 0, 160)),
        landmarks.power_line(np.array((-38, -4, 0)), np.array((3.5, 24, 0)), 14),
        landmarks.fence(np.array((-90, 20, 0)), np.array((3, 0.15, 0)), 60),
    ]
