"""Glass vessels for grains. Each stands on its origin."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, no_light_sampling, ready_material
from . import solids, surfaces
from .solids import lathe, moved

KINDS = ("hourglass", "jar")
_SIDES = 48
#: Of each window that the glass seems to mirror: its bearing, half its width, and its brightness.
_WINDOWS = ((-2.75, 0.16, 0.16), (0.1, 0.1, 0.07))


def add(
    collection: bpy.types.Collection, name: str, kind: str, size: Sequence[float]
) -> bpy.types.Object:
    """Add one. `size` is its radius and its height, and for an hourglass the neck's radius."""
    glass = ready_material("Thin Glass", _new_glass)
    profile = hourglass(*size) if kind == "hourglass" else _jar(*size)
    vessel = solids.add(collection, name, glass, lathe(profile, _SIDES))
    vessel.display_type, vessel.visible_shadow, vessel.visible_diffuse = "WIRE", False, False
    if kind == "hourglass":
        brass = surfaces.mottled("Brass", ["#9a7030", "#d0a450"], 4, 0.5)
        solids.add(collection, f"{name} Frame", brass, *_frame(*size[:2])).parent = vessel
    return vessel


def hourglass(radius: float, height: float, neck: float) -> list[tuple[float, float]]:
    """Return the outline of two bulbs, as (radius, z). The funnels are too steep to hold sand."""
    along = np.linspace(0, 1, 15)[1:] ** 1.4
    swell = np.sin(np.minimum(along / 0.78, 1) * np.pi / 2) ** 1.25
    shoulder = 1 - 0.2 * (np.maximum(along - 0.78, 0) / 0.22) ** 2
    upper = np.column_stack([(neck + (radius - neck) * swell) * shoulder, along * height / 2])
    both = np.vstack([upper[::-1] * (1, -1), (neck, 0), upper])
    return [(r, z + height / 2) for r, z in both]


def _frame(radius: float, height: float) -> list[solids.Solid]:
    rim, thick = 1.32 * radius, 0.04 * height
    edge = [(0.98, -1), (1, -0.85), (1, -0.5), (0.96, -0.4), (0.96, -0.15), (0.93, -0.02)]
    plate = lathe([(r * rim, z * thick) for r, z in edge], _SIDES)
    along = np.linspace(0, 1, 97)
    beads = np.exp(-(((along - np.c_[[0.02, 0.07, 0.5, 0.93, 0.98]]) / 0.014) ** 2)).sum(axis=0)
    post = lathe(list(zip(radius * (0.035 + 0.035 * beads), along * height, strict=True)), 12)
    turns = np.radians([0, 180, 52, 128])
    posts = [moved(post, (1.13 * radius * np.cos(a), 1.13 * radius * np.sin(a), 0)) for a in turns]
    return [plate, moved(plate, (0, 0, height), (180, 0, 0)), *posts]


def _jar(radius: float, height: float) -> list[tuple[float, float]]:
    """Return the outline of an open jar: up its outside, and down its inside."""
    outside = [(0.8, 0), (0.92, 0.025), (0.98, 0.07), (1, 0.14), (1, 0.7), (0.98, 0.78)]
    outside += [(0.92, 0.84), (0.83, 0.89), (0.79, 0.93), (0.8, 0.97), (0.83, 0.99), (0.81, 1)]
    inside = [(r - 0.04, max(z, 0.035)) for r, z in outside[:0:-1]]
    return [(r * radius, z * height) for r, z in outside + inside]


def _new_glass(name: str) -> bpy.types.Material:
    material = no_light_sampling(new_material(name, (0.8, 0.9, 1), _glass))
    material.surface_render_method = "BLENDED"
    return material


def _glass(nodes: Builder) -> Value:
    """Paint on the rim and the mirrored windows. True glass would speckle a draft, and its sand."""
    rim = nodes.math("POWER", nodes.node("ShaderNodeLayerWeight", 0.5)["Facing"], 2.5)
    x, y, z = nodes.xyz(nodes.node("ShaderNodeTexCoord")["Reflection"])
    bearing, shine = nodes.math("ARCTAN2", y, x), nodes.math("MULTIPLY_ADD", rim, 0.09, 0.003)
    tall = nodes.remap(nodes.math("ABSOLUTE", nodes.math("SUBTRACT", z, 0.15)), 0.55, 0.7, 1, 0)
    for middle, half, strength in _WINDOWS:
        aside = nodes.math("ABSOLUTE", nodes.math("SUBTRACT", bearing, middle))
        pane = nodes.remap(aside, 0.8 * half, half, strength, 0)
        shine = nodes.math("MULTIPLY_ADD", pane, tall, shine)
    tint = nodes.mix("RGBA", rim, (0.96, 0.985, 0.98, 1), (0.3, 0.45, 0.45, 1))
    return surfaces.with_fill_light(
        nodes, nodes.shade("BsdfTransparent", tint), (0.85, 0.93, 1, 1), shine
    )
