"""A formal garden in the afternoon, laid out along a character's path. The paving is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.solids import Solid, box, lathe, moved
from ...blender.base import scratch, timeline, units
from ...blender.base.scenes import scene_of
from ...blender.kinds.motion import paths
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material
from ...blender.scene import simulation
from ...core.base.settings import Values
from . import lights, park, scenery, skies, terrain

_SUN = (0.9, -0.12, 0.5)
_SKY = [(0, "#f3e2c4"), (0.05, "#d9e0dc"), (0.14, "#a3c4e2"), (0.35, "#6a9cd6"), (0.7, "#4a78b4")]
_HALF_WIDTH, _LAWN, _BEYOND = 0.85, -0.025, 14.0


class _Way:
    """The path, and a stretch beyond each end, by distance along it and to its left."""

    def __init__(self, line: np.ndarray) -> None:
        line = line * (1, 1, 0)
        ends = line[[0, -1]] - line[[1, -2]]
        ends = line[[0, -1]] + _BEYOND * ends / np.linalg.norm(ends, axis=1)[:, None]
        self.line = np.vstack([ends[0], line, ends[1]])
        self._along = np.cumsum([0, *np.linalg.norm(np.diff(self.line, axis=0), axis=1)])
        self.length = self._along[-1]

    def at(self, along: np.ndarray | float, aside: np.ndarray | float) -> np.ndarray:
        before, after = (
            np.stack([np.interp(along + step, self._along, x) for x in self.line.T], axis=-1)
            for step in (-0.05, 0.05)
        )
        left = np.cross((0, 0, 1), after - before)
        left /= np.linalg.norm(left, axis=-1, keepdims=True)
        return (before + after) / 2 + left * np.asarray(aside)[..., None]

    def clear(self, positions: np.ndarray, margin: float) -> np.ndarray:
        """Return the positions that are off the path, even where it doubles back."""
        line = self.at(np.linspace(0, self.length, 400), 0)
        return positions[np.linalg.norm(positions[:, None] - line, axis=-1).min(axis=1) > margin]


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    random, way = np.random.default_rng(3), _Way(_line(obj))
    materials = [*_lay_ground(collection, way, random), *_plant_borders(collection, way, random)]
    materials += _plant_backdrop(collection, way, random)
    for material in materials:
        scenery.fade(material, _haze, 4, 150)
    downs = surfaces.mottled("Downs", ["#3c5a34", "#6f8446"], 0.05)
    for near, far, tall, wide in ((90, 160, 14, 50), (190, 340, 36, 90)):
        hills = moved(terrain.hills(near, far, tall, wide), turn=(0, 0, 35))
        solids.add(collection, "Downs", downs, hills)
    scenery.fade(downs, _haze, -150, 420)
    lights.sun(collection, _SUN, (1.0, 0.86, 0.66), 4.6, 0.02)
    # With no bounces, this stands in for the light off the paving, which rounds the shaded side.
    lights.sun(collection, (-0.6, -0.75, 0.15), (0.95, 0.9, 0.85), 0.7, 0.3)
    return skies.cloudy("Afternoon", _haze, ["#fff8ec", "#cfd2dc"], 0.45, "#8795ad")


def _haze(nodes: Builder) -> Value:
    return skies.clear(nodes, _SKY, _SUN, 1)


def _grass(nodes: Builder) -> Value:
    patches, blades = (
        props.noise(nodes, surfaces.object_position(nodes), (s, s, 0), 2) for s in (0.9, 32)
    )
    share = nodes.remap(nodes.math("MULTIPLY_ADD", patches, 0.7, blades), 0.55, 1.15, 0, 1)
    return surfaces.diffuse_gloss(
        nodes, surfaces.gradient(nodes, share, ["#33501c", "#567628", "#84983c"])
    )


def _line(obj: bpy.types.Object) -> np.ndarray:
    """Return the path's points, from the cursor. A character that wanders gets a straight one."""
    scene, path = scene_of(obj), simulation.stored(obj).path
    if path is None:
        return np.array([(-8.0, 0, 0), (8, 0, 0)])
    with scratch.evaluation_scene(scene, needs_real=True), scratch.helpers(scene) as made:
        unit = units.scale(scene)
        line, _ = paths.points(path, made, timeline.start(scene), unit)
        return line - scene.cursor.location * unit


def _lay_ground(
    collection: bpy.types.Collection, way: _Way, random: np.random.Generator
) -> list[bpy.types.Material]:
    grass = new_material("Lawn", props.srgb("#587a28"), _grass)
    props.floor(collection, "Lawn", 400, grass).location.z = _LAWN
    slabs = []
    for along in np.arange(0.1, way.length - 0.6, 0.5):
        joints = np.linspace(-1, 1, random.integers(3, 5))
        joints[1:-1] += random.uniform(-0.15, 0.15, len(joints) - 2)
        for right, left in zip(joints * _HALF_WIDTH, joints[1:] * _HALF_WIDTH, strict=False):
            rings = [
                way.at(
                    along + np.array([gap, 0.5 - gap, 0.5 - gap, gap]),
                    np.repeat([right + gap, left - gap], 2),
                )
                + np.array([0, 0, z])
                for gap, z in ((0.006, -0.05), (0.006, -0.012), (0.02, 0))
            ]
            slabs.append(solids.loft(np.array(rings)))
    stone = surfaces.random_per_island("Flagstones", ["#857f78", "#9a9388", "#a89c8a", "#8e8c8a"])
    solids.add(collection, "Paving", stone, *slabs).data.shade_flat()
    return [grass, stone]


def _tuft(random: np.random.Generator, count: int, tall: float) -> tuple[Solid, Solid]:
    """Return stems that fan out from the ground, and a spike of bloom on each."""
    ways = random.normal(0, 0.42, (count, 3)) * (1, 1, 0) + (0, 0, 1)
    tips = ways / np.linalg.norm(ways, axis=1)[:, None] * random.uniform(0.6, 1, (count, 1)) * tall
    stems = [
        solids.tube([0.1 * t - (0, 0, 0.06), 0.5 * t, 0.85 * t], (0.008, 0.009, 0.003), 3)
        for t in tips
    ]
    spikes = [solids.tube([0.8 * t, 0.87 * t, t], (0.004, 0.014, 0.003), 4) for t in tips]
    return solids.joined(stems), solids.joined(spikes)


def _copies(
    collection: bpy.types.Collection,
    parts: list[bpy.types.Object],
    positions: np.ndarray,
    random: np.random.Generator,
    vary: float = 0.15,
) -> None:
    """Plant the parts together at each place. The copies share their meshes."""
    for position in positions:
        turn, size = random.uniform(0, 6.3), 1 + random.uniform(-vary, vary)
        for part in parts:
            copy = part.copy()
            copy.location, copy.rotation_euler.z, copy.scale = position, turn, (size,) * 3
            collection.objects.link(copy)
    bpy.data.batch_remove(parts)


def _plant_borders(
    collection: bpy.types.Collection, way: _Way, random: np.random.Generator
) -> list[bpy.types.Material]:
    """Plant flowers on the far side only, so that nothing hides the feet."""
    stems = surfaces.random_per_island("Stems", ["#4a6a3c", "#7a9660"], glow=0.12)
    lavender = surfaces.random_per_island("Lavender", ["#5a48b0", "#8a6cd8", "#b096e6"], glow=0.2)
    clipped = surfaces.mottled("Box", ["#16300f", "#2f5219", "#587a26"], 38)
    clay = surfaces.mottled("Terracotta", ["#9a5232", "#b8704a"], 6)
    stations = np.arange(0.5, way.length, 4.0)
    bed = (stations[:, None] + np.linspace(0.75, 3.25, 6)).ravel()
    bed = bed[bed < way.length]
    rows = [
        way.at(bed, _HALF_WIDTH + aside + random.normal(0, 0.05, len(bed))) for aside in (0.5, 1)
    ]
    tuft = zip(("Stems", "Lavender"), (stems, lavender), _tuft(random, 170, 0.56), strict=True)
    parts = [solids.add(collection, *part) for part in tuft]
    _copies(collection, parts, way.clear(np.vstack(rows), _HALF_WIDTH + 0.3), random)

    pot = lathe([(0.17, _LAWN), (0.25, 0.36), (0.28, 0.37), (0.28, 0.43), (0.24, 0.43), (0.2, 0.4)])
    bush = solids.roughened(moved(solids.ball(0.34, 24), (0, 0, 0.7)), 0.022, 0.05)
    parts = [solids.add(collection, "Pot", clay, pot), solids.add(collection, "Box", clipped, bush)]
    positions = way.clear(way.at(stations, _HALF_WIDTH + 0.6), _HALF_WIDTH + 0.4)
    _copies(collection, parts, positions, random, vary=0.03)
    return [stems, lavender, clipped, clay]


def _plant_backdrop(
    collection: bpy.types.Collection, way: _Way, random: np.random.Generator
) -> list[bpy.types.Material]:
    """Add a balustrade, then cypresses, then trees."""
    (west, _, _), (east, north, _) = way.line[1:-1].min(axis=0), way.line[1:-1].max(axis=0)
    xs = np.arange(west - 45, east + 15, 3.0)
    stone = surfaces.mottled("Limestone", ["#b5a98f", "#d6ccb4"], 3)
    vase = [(0.06, 0.14), (0.04, 0.2), (0.085, 0.34), (0.035, 0.6), (0.06, 0.74)]
    bay = [moved(lathe(vase, 10), (x, 0, 0)) for x in np.linspace(0.36, 2.64, 10)]
    bay += [box((1.5, 0, z), (2.7, 0.24, tall)) for z, tall in ((0.05, 0.2), (0.78, 0.1))]
    bay += [box((0, 0, 0.44), (0.34, 0.34, 1)), box((0, 0, 0.96), (0.44, 0.44, 0.06))]
    bay.append(moved(solids.ball(0.14), (0, 0, 1.12)))
    fence = way.clear(np.column_stack([xs, 0 * xs + north + 6.5, 0 * xs]), 3.5)
    solids.add(collection, "Balustrade", stone, *(moved(solids.joined(bay), at) for at in fence))

    needles = surfaces.mottled("Cypress", ["#14280f", "#2a4418", "#4c6624"], (7, 7, 2))
    heights = np.linspace(0, 1, 60)
    flame = lathe([(1.3 * (h + 0.01) ** 0.45 * (1.005 - h) ** 0.75, 6 * h) for h in heights], 28)
    cypress = solids.add(collection, "Cypress", needles, solids.roughened(flame, 0.11, 0.17))
    row = np.column_stack([xs, 0 * xs + north + 13, 0 * xs])[::2]
    _copies(collection, [cypress], way.clear(row, 2), random)

    bark = surfaces.mottled("Bark", ["#2a1d15", "#4a3828"], (14, 14, 2))
    leaves = surfaces.random_per_island("Leaves", ["#2f4a18", "#587626", "#8fa038"], glow=0.25)
    wood, tips = park.tree(random)
    tree = [solids.add(collection, "Tree", bark, wood)]
    tree.append(solids.add(collection, "Crown", leaves, park.crown_of(tips, random)))
    tree[1].visible_shadow = tree[1].visible_diffuse = False
    woods = random.uniform((west - 75, north + 28, 0), (east + 15, north + 48, 0), (22, 3))
    _copies(collection, tree, woods, random, vary=0.25)
    return [stone, needles, bark, leaves]
