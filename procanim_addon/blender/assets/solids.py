"""Procedural meshes, as arrays of points and lists of faces, to build props and sets from."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from mathutils import Euler, Vector, noise

from . import props

Point: TypeAlias = Sequence[float] | np.ndarray


class Solid(NamedTuple):
    points: np.ndarray  # (n, 3).
    faces: list[tuple[int, ...]]


def add(
    collection: bpy.types.Collection, name: str, material: bpy.types.Material, *solids: Solid
) -> bpy.types.Object:
    """Add one object of all the solids, smooth-shaded but for its sharp edges."""
    obj = props.mesh_object(collection, name, *joined(solids), material)
    obj.data.set_sharp_from_angle(angle=math.radians(40))
    return obj


def joined(solids: Iterable[Solid]) -> Solid:
    points, faces, count = [], [], 0
    for own_points, own_faces in solids:
        points.append(own_points)
        faces += [tuple(count + corner for corner in face) for face in own_faces]
        count += len(own_points)
    return Solid(np.vstack(points), faces)


def moved(solid: Solid, to: Point = (0, 0, 0), turn: Point = (0, 0, 0), scale: Any = 1) -> Solid:
    """Scale a solid, rotate it by the Euler angles `turn` in degrees, and translate it."""
    rotation = np.array(Euler(np.radians(turn)).to_matrix())
    return Solid((solid.points * scale) @ rotation.T + to, solid.faces)


def box(centre: Point, size: Point) -> Solid:
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return Solid(corners * size / 2 + centre, list(faces))


def loft(rings: np.ndarray) -> Solid:
    """Loft faces through (rings, sides, 3) points, and cap both ends."""
    count, sides, _ = rings.shape
    faces: list[tuple[int, ...]] = [
        (first + a, first + (a + 1) % sides, first + sides + (a + 1) % sides, first + sides + a)
        for first in range(0, (count - 1) * sides, sides)
        for a in range(sides)
    ]
    faces += [tuple(reversed(range(sides))), tuple(range((count - 1) * sides, count * sides))]
    return Solid(rings.reshape(-1, 3), faces)


def lathe(profile: Sequence[tuple[float, float]], sides: int = 32) -> Solid:
    """Revolve about Z a profile of (radius, z), which runs from the bottom outward and up."""
    angles = np.arange(sides) * math.tau / sides
    return loft(
        np.array([[(r * math.cos(a), r * math.sin(a), z) for a in angles] for r, z in profile])
    )


def cylinder(radius: float, length: float, sides: int = 48) -> Solid:
    return lathe([(radius, -length / 2), (radius, length / 2)], sides)


def ball(radius: float, rings: int = 8) -> Solid:
    angles = np.linspace(0.02, math.pi - 0.02, rings + 1)
    return lathe([(radius * math.sin(a), -radius * math.cos(a)) for a in angles], 2 * rings)


def tube(path: Sequence[Point] | np.ndarray, radii: Any, sides: int = 10) -> Solid:
    """Sweep a circle along a path, with one radius or one for each point."""
    spine, angles = np.array(path, float), np.arange(sides) * math.tau / sides
    rings, across = [], Vector(spine[1] - spine[0]).orthogonal()
    steps = zip(spine, np.gradient(spine, axis=0), np.broadcast_to(radii, len(spine)), strict=True)
    for centre, heading, radius in steps:
        side = Vector(heading).cross(across).normalized()
        across = side.cross(Vector(heading)).normalized()
        rings.append(
            centre + radius * (np.outer(np.cos(angles), across) + np.outer(np.sin(angles), side))
        )
    return loft(np.array(rings))


def roughened(solid: Solid, amount: float, size: float) -> Solid:
    """Displace a solid's points by noise with bumps about `size` wide."""
    # Not `noise_vector`, which takes its offsets from the clock.
    offsets = 17.3 * np.eye(3)
    bumps = np.array(
        [[noise.noise(point / size + each) for each in offsets] for point in solid.points]
    )
    return Solid(solid.points + amount * bumps, solid.faces)


def frame(size: Point, bar: float) -> Solid:
    """Return the twelve edges of a box, as bars that lie just inside it."""
    bars = []
    for along in np.eye(3):
        # Unequal widths keep the bars' faces from coinciding where they cross.
        width = bar * (1 - 0.01 * along.argmax())
        for signs in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            centre = np.insert(signs, along.argmax(), 0) * (np.array(size) - bar) / 2
            bars.append(box(centre, np.where(along, np.array(size) - bar + width, width)))
    return joined(bars)
