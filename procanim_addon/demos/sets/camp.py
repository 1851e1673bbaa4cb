"""A ring of stones and a tent in a pine wood, under the stars. The ground is at z = 0."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.solids import Solid, lathe, moved, roughened, tube
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, no_light_sampling
from ...core.base.settings import Values
from . import lights, skies


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    random = np.random.default_rng(2)
    soil = surfaces.mottled("Soil", ["#2b2119", "#54432f", "#3c4426"], 5)
    props.floor(collection, "Ground", 80, soil)
    _hearth(collection, random)
    _tent(collection)
    bark = surfaces.mottled("Bark", ["#2c1e14", "#75573c"], 14)
    seat = tube(np.linspace((-1.9, 0.3, 0.16), (-0.8, 1.6, 0.16), 14), 0.18, 16)
    solids.add(collection, "Seat", bark, roughened(seat, 0.025, 0.15))
    solids.add(
        collection,
        "Grass",
        surfaces.random_per_island("Grass", ["#39471f", "#7d7a3a"]),
        *_tufts(random),
    )

    needles = surfaces.mottled("Needles", ["#0c1812", "#22382a"], 3)
    pines = []
    for x in np.linspace(-19, 19, 64):
        # Lower and further in the middle, which leaves sky behind the smoke.
        y, height = random.uniform(16, 30) - 0.4 * abs(x), random.uniform(3, 5) + 0.28 * abs(x)
        pines.append(moved(_pine(random), (x, y, 0), scale=height))
    solids.add(collection, "Pines", needles, *pines)

    lights.lamp(
        collection, "Firelight", (0, -0.05, 0.62), (1.0, 0.42, 0.12), 130, 0.08, flicker=0.2
    )
    lights.sun(collection, (-0.6, 0.3, 0.7), (0.35, 0.55, 1.0), 0.55, 0.02)
    obj.visible_shadow = obj.visible_diffuse = False
    return skies.graded("Night", [(0, "#31486b"), (0.12, "#1a2a4a"), (0.35, "#0a1124")], stars=1)


def _hearth(collection: bpy.types.Collection, random: np.random.Generator) -> None:
    stones, logs = [], []
    for angle in np.arange(15) * math.tau / 15:
        size = random.uniform((0.11, 0.1, 0.07), (0.15, 0.135, 0.12))
        place = (0.6 * math.cos(angle), 0.6 * math.sin(angle), 0.05)
        stones.append(
            roughened(moved(solids.ball(1), place, (0, 0, math.degrees(angle)), size), 0.04, 0.13)
        )
    for place in random.normal(0, (1.6, 1.2, 0), (70, 3)):
        stones.append(
            roughened(moved(solids.ball(random.uniform(0.01, 0.04), 4), place), 0.012, 0.04)
        )
    solids.add(
        collection, "Stones", surfaces.mottled("Granite", ["#4b4743", "#8a837a"], 18), *stones
    )

    for angle in np.arange(7) * math.tau / 7 + random.normal(0, 0.15, 7):
        foot = (0.42 * math.cos(angle), 0.42 * math.sin(angle), 0.03)
        top = (0.06 * math.cos(angle + 1), 0.06 * math.sin(angle + 1), random.uniform(0.3, 0.42))
        logs.append(
            roughened(tube(np.linspace(foot, top, 8), np.linspace(0.055, 0.035, 8)), 0.01, 0.06)
        )
    for place in random.normal((0, 0, 0.02), (0.15, 0.15, 0.01), (70, 3)):
        logs.append(roughened(moved(solids.ball(0.04, 4), place), 0.02, 0.05))
    charred = no_light_sampling(new_material("Charred", srgb("#20140e"), _charred))
    # The lamp that stands for the flames is among the logs, whose shadows would be too hard.
    solids.add(collection, "Logs", charred, *logs).visible_shadow = False


def _charred(nodes: Builder) -> Value:
    place = surfaces.object_position(nodes)
    cracks = nodes.shade("TexVoronoi", place, Scale=24.0, feature="DISTANCE_TO_EDGE")
    heat = nodes.remap(nodes.vector("DISTANCE", place, (0, 0, 0.1)), 0.1, 0.42, 1.0, 0.0)
    patches = nodes.remap(nodes.shade("TexNoise", place, Scale=9.0), 0.35, 0.7, 0.0, 3.0)
    heat = nodes.math("MULTIPLY", heat, nodes.remap(cracks, 0.0, 0.14, patches, 0.03))
    coal = surfaces.diffuse_gloss(nodes, (0.014, 0.01, 0.008, 1))
    return nodes.shade("AddShader", coal, nodes.shade("Emission", (1, 0.16, 0.015, 1), heat))


def _tent(collection: bpy.types.Collection) -> None:
    across, along = np.meshgrid(np.linspace(-1, 1, 17), np.linspace(0, 1, 9))
    sag = 0.1 * np.sin(math.pi * along) + 0.09 * np.sin(math.pi * np.abs(across))
    roof = np.dstack([1.05 * across, 2.1 * along, (1.35 - sag) * (1 - np.abs(across))])
    canvas = [Solid(roof.reshape(-1, 3), props.grid_faces(9, 17))]
    for side, y, gap in ((-1, 0, 0.45), (1, 0, 0.45), (-1, 2.1, 0), (1, 2.1, 0)):
        canvas.append(
            Solid(np.array([(0, y, 1.35), (side * 1.02, y, 0), (side * gap, y, 0)]), [(0, 1, 2)])
        )
    canvas += [tube([(0, 0, 0), (0, 0, 1.48)], 0.018), tube([(0, 0, 1.4), (0, -1, 0)], 0.004, 4)]
    cloth = surfaces.mottled("Canvas", ["#a5763a", "#bd9050"], 3)
    solids.add(collection, "Tent", cloth, moved(solids.joined(canvas), (2.3, 3.0, 0), (0, 0, -52)))


def _tufts(random: np.random.Generator) -> list[Solid]:
    blades: list[Solid] = []
    width = np.array((0.005, 0, 0))
    for centre in random.uniform((-5, -2.2, 0), (5, 6, 0), (900, 3)):
        for _ in range(9 if np.linalg.norm(centre) > random.uniform(1, 2.4) else 0):
            root = centre + random.normal(0, (0.03, 0.03, 0))
            tip = root + random.normal((0, 0, 0.1), 0.035)
            blades.append(Solid(np.array([root - width, root + width, tip]), [(0, 1, 2)]))
    return blades


def _pine(random: np.random.Generator) -> Solid:
    """Return a pine that is one metre tall."""
    profile = [(0.015, 0.0), (0.015, 0.12)]
    for z in np.linspace(0.1, 0.92, 12):
        profile += [(0.22 * (1.02 - z), z), (0.08 * (0.93 - z), z + 0.085)]
    points, faces = lathe(profile, 12)
    points[:, :2] *= random.uniform(0.55, 1.25, (len(points), 1))
    points[:, 2] += random.normal(0, 0.008, len(points))
    return Solid(points, faces)
