"""An avenue of maples in a low autumn sun. The ground is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.shapes import BUILT_INS
from ...blender.assets.solids import Solid, box, moved, tube
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_world
from ...core.base.settings import Values
from . import lights, scenery, terrain

_FOLIAGE = ["#9c2a10", "#d9561a", "#ee8a1e", "#f2b632"]
_GLARE = np.array((0.33, 0.93, 0.16))


def build(
    collection: bpy.types.Collection, _obj: bpy.types.Object, _layout: Values
) -> bpy.types.World:
    random = np.random.default_rng(5)
    grass = surfaces.mottled("Grass", ["#3f4a1c", "#66692a", "#8f6a26"], 2.5)
    gravel = surfaces.mottled("Gravel", ["#6f6254", "#8f806c"], 14)
    bark = surfaces.mottled("Bark", ["#2a1d15", "#5f4835"], (14, 14, 2))
    foliage = surfaces.random_per_island("Foliage", _FOLIAGE, glow=0.42)
    litter = surfaces.random_per_island("Litter", _FOLIAGE, glow=0.08)
    props.floor(collection, "Lawn", 200, grass).location.z = -0.01
    solids.add(collection, "Path", gravel, box((0, 40, -0.05), (3, 120, 0.1)))

    # Three trees are copied down the avenue and into the woods behind it.
    kinds = []
    for _ in range(3):
        wood, tips = tree(random)
        crown = solids.add(collection, "Crown", foliage, crown_of(tips, random))
        kinds.append((solids.add(collection, "Tree", bark, wood), crown))
    positions = [(side * 3.3, y + side) for y in np.arange(1.5, 60, 6.5) for side in (-1, 1)]
    positions += [(side * random.uniform(8, 34), random.uniform(12, 55)) for side in (-1, 1) * 16]
    for index, position in enumerate(positions):
        turn = random.uniform(0, 6.3)
        for part in kinds[index % 3]:
            planted = part if index < 3 else part.copy()
            planted.location, planted.rotation_euler.z = (*position, 0), turn
            # Dappled shade from every leaf would be slow, and would put out the falling ones.
            planted.visible_shadow = planted.visible_diffuse = part.data.materials[0] == bark
            if index >= 3:
                collection.objects.link(planted)

    solids.add(collection, "Fallen Leaves", litter, _fallen(random))
    solids.add(collection, "Bench", bark, moved(_bench(), (-2.1, 3.0, 0), (0, 0, 80)))
    for material in (grass, gravel, bark, foliage, litter):
        scenery.fade(material, _haze, 3, 58)
    lights.sun(collection, (0.75, 0.6, 0.42), (1.0, 0.78, 0.5), 6.5, 0.02)
    return new_world("Autumn", lambda nodes: nodes.shade("Background", _haze(nodes)))


def _haze(nodes: Builder) -> Value:
    away = nodes.vector("DISTANCE", scenery.view_direction(nodes), _GLARE)
    stops = [(0, (1.7, 1.35, 0.8)), (0.22, srgb("#fbd590")), (0.55, srgb("#d8a56e"))]
    return nodes.ramp(away, [*stops, (1, srgb("#8d8f9c"))])


def tree(random: np.random.Generator) -> tuple[Solid, np.ndarray]:
    """Return a trunk with boughs, and the positions at which leaves grow."""
    limbs: list[Solid] = []
    tips: list[np.ndarray] = []

    def grow(
        start: np.ndarray, heading: np.ndarray, length: float, radius: float, depth: int
    ) -> None:
        steps = heading + random.normal(0, 0.1 + 0.04 * depth, (4, 3))
        path = start + np.vstack([np.zeros(3), np.cumsum(steps, axis=0)]) * length / 4
        flare = np.array([1 if depth else 1.5, 0.95, 0.85, 0.8, 0.72])
        limbs.append(tube(path, radius * flare, 12 - 2 * depth))
        tips.extend(path[2::2] if depth > 1 else [])
        for turn in random.uniform(0, 6.3) + np.arange(3) * 2.1 if depth < 3 else ():
            way = heading + 0.85 * np.array([np.cos(turn), np.sin(turn), random.normal(-0.1, 0.3)])
            grow(
                path[-1] - 0.1 * heading,
                way / np.linalg.norm(way),
                0.72 * length,
                0.53 * radius,
                depth + 1,
            )

    grow(np.array([0, 0, -0.1]), np.array([0, 0, 1.0]), 2.5, 0.24, 0)
    return solids.joined(limbs), np.array(tips)


def _diamonds(positions: np.ndarray, along: np.ndarray, across: np.ndarray) -> Solid:
    """Return plain diamonds for leaves that are too far off for their shape to show."""
    corners = np.stack(
        [positions + along, positions + across, positions - along, positions - across], axis=1
    )
    return Solid(
        corners.reshape(-1, 3), [(i, i + 1, i + 2, i + 3) for i in range(0, 4 * len(positions), 4)]
    )


def crown_of(tips: np.ndarray, random: np.random.Generator) -> Solid:
    positions = np.repeat(tips, 90, axis=0)
    positions += random.normal(0, (0.36, 0.36, 0.24), positions.shape)
    along, other = random.normal(size=(2, *positions.shape))
    along, across = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in (along, np.cross(along, other))
    )
    return _diamonds(positions, 0.1 * along, 0.07 * across)


def _fallen(random: np.random.Generator) -> Solid:
    def positions(count: int, wide: float, near: float, far: float) -> np.ndarray:
        found = random.uniform((-wide, near, 0.004), (wide, far, 0.03), (count, 3))
        return found[(np.abs(found[:, 0]) > 1.3) | (random.random(count) < 0.06)]

    points, faces = BUILT_INS["leaf"].at(4)
    close = positions(500, 3.6, -4, 0.5)
    rotations, sizes = (
        random.normal(0, (8, 8, 180), close.shape),
        random.uniform(0.3, 0.5, len(close)),
    )
    distant = positions(11000, 9, -0.5, 22)
    along = random.normal(0, (1, 1, 0.2), distant.shape)
    along *= 0.09 / np.linalg.norm(along, axis=1)[:, None]
    return solids.joined(
        [
            terrain.scattered(Solid(np.array(points), faces), close, rotations, sizes),
            _diamonds(distant, along, np.cross(along, (0, 0, 0.75))),
        ]
    )


def _bench() -> Solid:
    slats = [box((0, y, 0.45), (1.7, 0.1, 0.035)) for y in (-0.18, -0.05, 0.08)]
    slats += [box((0, 0.2 + 0.2 * (z - 0.6), z), (1.7, 0.03, 0.1)) for z in (0.6, 0.73, 0.86)]
    for x in (-0.75, 0.75):
        slats.append(tube([(x, 0.26, 0), (x, 0.19, 0.45), (x, 0.28, 0.92)], 0.025, 6))
        arm = [(x, -0.24, 0), (x, -0.2, 0.55), (x, -0.14, 0.66), (x, 0.22, 0.66)]
        slats.append(tube(arm, 0.025, 6))
    return solids.joined(slats)
