"""Drums, tanks, walls, nozzles and torches for explosions and smoke. Each lies along its Z axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import bpy
import numpy as np

from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, ready_material
from . import solids, surfaces
from .props import rgba, srgb
from .solids import Solid, box, lathe, moved


def add(
    collection: bpy.types.Collection, name: str, kind: str, size: Sequence[float]
) -> bpy.types.Object:
    """Add one of them. `size` is a wall's three sides, or the radius and length of the others."""
    shape, paint_name = _KINDS[kind]
    return solids.add(collection, name, material(paint_name), shape(*size))


def material(name: str) -> bpy.types.Material:
    """Return the stained paint of that name, which is made on first use."""
    paint, stain, gloss = _PAINTS[name]

    def shader(nodes: Builder) -> Value:
        where = surfaces.object_position(nodes)
        runs = nodes.shade("TexNoise", nodes.vector("MULTIPLY", where, (3, 3, 0.4)), Scale=1.0)
        blots = nodes.shade("TexNoise", where, Scale=1.7, Detail=4.0, Roughness=0.75)
        worn = nodes.remap(nodes.math("ADD", runs, blots), 0.9, 1.3, 0.0, 1.0)
        return surfaces.diffuse_gloss(
            nodes, nodes.mix("RGBA", worn, rgba(paint), rgba(stain)), gloss, 0.4
        )

    return ready_material(name, lambda _: new_material(name, srgb(paint), shader))


def _ribbed(radius: float, heights: np.ndarray, rib: float) -> list[tuple[float, float]]:
    steps = ((-rib, -1.5 * rib), (0, -0.6 * rib), (0, 0.6 * rib), (-rib, 1.5 * rib))
    return [(radius + out, z + up) for z in heights for out, up in steps]


def drum(radius: float, length: float) -> Solid:
    rib = 0.06 * radius
    return lathe(_ribbed(radius, np.linspace(-1, 1, 4) * (length / 2 - 1.5 * rib), rib), 24)


def tank(radius: float, length: float) -> Solid:
    """Return a tank of welded rings under a shallow dome."""
    rib, eaves = 0.025 * radius, length / 2 - 0.2 * radius
    wall = _ribbed(radius, np.linspace(1.5 * rib - length / 2, eaves, 5), rib)
    dome = [(0.6 * radius, eaves + 0.13 * radius), (0.15 * radius, length / 2)]
    return lathe([*wall, *dome], 40)


def _wall(length: float, thickness: float, height: float) -> Solid:
    """Return a wall of concrete planks between posts."""
    bays, rows = max(round(length / 1.8), 1), max(round(height / 0.55), 1)
    post, plank = min(0.8 * thickness, 0.35), height / rows
    posts = np.linspace(-1, 1, bays + 1) * (length - post) / 2
    parts = [box((x, 0, 0), (post, thickness, height)) for x in posts]
    parts.append(box((0, 0, -0.05 * plank), (length - post, 0.8 * thickness, height - 0.2 * plank)))
    for z in (np.arange(rows) + 0.45) * plank - height / 2:
        parts.append(box((0, 0, z), (length - post, 0.88 * thickness, 0.9 * plank)))
    return solids.joined(parts)


def _nozzle(radius: float, length: float) -> Solid:
    """Return a nozzle with its origin inside, since fuel flies a little way before it glows."""
    profile = [(0.5, -1), (1.3, -0.97), (1.3, -0.62), (0.55, -0.58), (0.55, -0.3), (0.8, -0.29)]
    profile += [(0.8, -0.25), (0.6, -0.24), (1, -0.02), (1, 0), (0.8, 0), (0.5, -0.2)]
    barrel = lathe([(r * radius, z * length) for r, z in profile], 20)
    fins = [
        moved(solids.cylinder(radius, 0.015 * length, 20), (0, 0, z * length))
        for z in np.linspace(-0.54, -0.34, 5)
    ]
    return moved(solids.joined([barrel, *fins]), (0, 0, 0.45 * length))


def _torch(radius: float, length: float) -> Solid:
    """Return a staff with a cup in a cage of bars. Its origin is on the cup's rim."""
    staff = [(1.3, -length), (1.2, 0.15 * radius - length), (0.2, 0.6 * radius - length)]
    cup = [(0.2, -3.0), (0.32, -2.9), (0.2, -2.7), (0.25, -1.6), (0.8, -0.7), (0.9, 0), (0.6, 0)]
    profile = [(r * radius, z) for r, z in staff] + [(r * radius, z * radius) for r, z in cup]
    bar = box((0.86 * radius, 0, 0), (0.08 * radius, 0.13 * radius, 1.9 * radius))
    bars = [moved(bar, turn=(0, 12, angle)) for angle in range(0, 360, 45)]
    return solids.joined([lathe(profile, 20), *bars])


def _incense(radius: float, length: float) -> Solid:
    """Return a stick that stands in a bowl. Its origin is at the tip."""
    bowl = [(0.12, 0), (0.13, 0.02), (0.24, 0.09), (0.27, 0.19), (0.25, 0.19), (0.23, 0.15)]
    stick = [(0.5 * radius, -0.85), (0.5 * radius, -0.6), (radius, -0.58), (radius, 0)]
    profile = [(r * length, (z - 1) * length) for r, z in bowl]
    return lathe([*profile, *((r, z * length) for r, z in stick)], 32)


def _rocket(radius: float, length: float) -> Solid:
    """Return a rocket with four fins. Its origin is just under the nozzle."""
    tail = [(0.7, 0.7), (0.4, 1.5), (0.85, 1.55), (1, 2.6)]
    nose = [(1, 0.72), (0.9, 0.8), (0.62, 0.89), (0.3, 0.96), (0.02, 1)]
    profile = [(r * radius, z * radius) for r, z in tail]
    profile += [(r * radius, z * length) for r, z in nose]
    root, tip = (
        [(x, y, z) for y, z in ((-0.05, low), (0.05, low), (0.05, high), (-0.05, high))]
        for x, low, high in ((0.8, 1.8, 5.5), (2.8, 0.6, 2.2))
    )
    fin = solids.loft(np.array([root, tip]) * radius)
    fins = [moved(fin, turn=(0, 0, angle)) for angle in range(45, 360, 90)]
    return solids.joined([lathe(profile, 24), *fins])


_KINDS: dict[str, tuple[Callable[..., Solid], str]] = {
    "drum": (drum, "Red Paint"),
    "tank": (tank, "White Paint"),
    "wall": (_wall, "Concrete"),
    "nozzle": (_nozzle, "Steel"),
    "rocket": (_rocket, "Red Paint"),
    "torch": (_torch, "Iron"),
    "incense": (_incense, "Bronze"),
}
#: The colour, that of its stains, and the gloss.
_PAINTS = {
    "Red Paint": ("#a8301f", "#3d2018", 0.15),
    "White Paint": ("#bdb8ac", "#70482e", 0.1),
    "Iron": ("#26221f", "#120e0c", 0.1),
    "Bronze": ("#6e4424", "#33201a", 0.25),
    "Concrete": ("#a09a90", "#5f5a54", 0),
    "Steel": ("#55585c", "#3a2a22", 0.2),
}
