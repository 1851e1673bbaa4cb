"""A log hut, a fence and the things in the yard, for snow to lie on. The ground is at z = 0."""

from __future__ import annotations

import math

import bpy
import numpy as np

from . import props, solids, surfaces
from .solids import Solid, box, moved, roughened, tube

#: The middle of the hut's floor, and its half width, half length and wall height. Its gable and
#: door face -Y.
HUT, HALF_X, HALF_Y, WALL = np.array([2.6, 2.6, 0]), 1.7, 2.0, 2.1
#: Where the lantern hangs, and the middles of the lit windows.
LANTERN = np.add(HUT, (0.05, -HALF_Y - 0.36, 1.85))
WINDOWS = np.add(HUT, (-0.8, -HALF_Y - 0.13, 1.35)), np.add(HUT, (-HALF_X - 0.13, 0.0, 1.35))
#: The middle of the chimney's top.
CHIMNEY = np.add(HUT, (-0.75, 0.9, 3.765))
_PITCH, _EAVES, _LOG = math.radians(30), 0.45, 0.12
_FENCE_X = -2.4


def build(collection: bpy.types.Collection) -> list[bpy.types.Object]:
    """Add the homestead, and return its colliders. The hut's trimmings are its children."""
    random = np.random.default_rng(4)
    logs = surfaces.mottled("Logs", ["#48301f", "#7a5334", "#946a47"], (2, 2, 14))
    boards = surfaces.random_per_island("Boards", ["#5c4636", "#86694f", "#6d5848"], glow=0.1)
    shingles = surfaces.random_per_island("Shingles", ["#2e2622", "#4d4038"], glow=0.15)
    stone = surfaces.mottled("Stone", ["#4b4a4c", "#858180"], 6)
    parts = [
        solids.add(collection, "Hut", logs, *_walls(random)),
        solids.add(collection, "Roof", shingles, *_roof()),
        solids.add(collection, "Chimney", stone, *_chimney()),
    ]
    parts += _trimmings(collection, shingles)
    for part in parts:
        part.location = HUT
    for part in parts[1:]:
        part.parent, part.location = parts[0], (0, 0, 0)
    return [
        *parts[:3],
        solids.add(collection, "Fence", boards, *_fence(random)),
        solids.add(collection, "Woodpile", logs, *_woodpile(random)),
        solids.add(collection, "Boulders", stone, *_boulders()),
    ]


def _roof_height(x: float) -> float:
    """Return the height of the roof's underside."""
    return WALL + (HALF_X - abs(x)) * math.tan(_PITCH)


def _walls(random: np.random.Generator) -> list[Solid]:
    parts = [box((0, 0, WALL / 2 - 0.05), (2 * HALF_X, 2 * HALF_Y, WALL + 0.1))]
    for z in np.arange(0.0, _roof_height(0) - 0.2, 1.75 * _LOG):
        for side in (-1, 1):
            ends = random.uniform(0.2, 0.32, 4)
            half = min(HALF_X + ends[0], (_roof_height(0) - z - 0.1) / math.tan(_PITCH))
            parts.append(tube([(-half, side * HALF_Y, z), (half, side * HALF_Y, z)], _LOG))
            if z < WALL - 0.1:
                x, high = side * HALF_X, z + 0.875 * _LOG
                parts.append(
                    tube([(x, -HALF_Y - ends[2], high), (x, HALF_Y + ends[3], high)], _LOG)
                )
    return [*parts, box((0.7, -HALF_Y - 0.45, 0.06), (1.2, 0.7, 0.24))]


def _roof() -> list[Solid]:
    length, wide = 2 * (HALF_Y + _EAVES + 0.15), (HALF_X + _EAVES) / math.cos(_PITCH)
    parts, ridge = [], (0, 0, _roof_height(0) + 0.06)
    for side in (-1, 1):
        slab = [box((side * wide / 2, 0, 0), (wide, length, 0.12))]
        slab += [
            box((side * wide / 2, y, 0.065), (wide + 0.04, 0.05, 0.03))
            for y in np.linspace(-length / 2 + 0.03, length / 2 - 0.03, 12)
        ]
        parts.append(moved(solids.joined(slab), ridge, (0, side * math.degrees(_PITCH), 0)))
    poles = [(x, _roof_height(x) - 0.08) for x in (-1.0, 0.0, 1.0)]
    return parts + [tube([(x, -length / 2, z), (x, length / 2, z)], 0.09) for x, z in poles]


def _chimney() -> list[Solid]:
    return [box((-0.75, 0.9, 3.05), (0.5, 0.6, 1.3)), box((-0.75, 0.9, 3.72), (0.64, 0.74, 0.09))]


def _trimmings(
    collection: bpy.types.Collection, dark: bpy.types.Material
) -> list[bpy.types.Object]:
    panes, bars = [], [box((0.7, -HALF_Y - 0.1, 1.05), (0.95, 0.1, 1.85))]
    cross = [box((0, 0, z), (0.84, 0.1, 0.07 if z else 0.03)) for z in (-0.36, 0, 0.36)]
    cross += [box((x, 0, 0), (0.07 if x else 0.03, 0.098, 0.72)) for x in (-0.38, 0, 0.38)]
    for middle, turn in zip(WINDOWS, (0, 90), strict=True):
        panes.append(moved(box((0, 0, 0), (0.76, 0.02, 0.72)), middle - HUT, (0, 0, turn)))
        bars.append(moved(solids.joined(cross), middle - HUT, (0, 0, turn)))
    lantern = LANTERN - HUT
    bars.append(moved(solids.frame((0.15, 0.15, 0.22), 0.018), lantern))
    bars.append(moved(solids.lathe([(0.13, 0.11), (0.01, 0.2), (0.01, 0.3)], 8), lantern))
    bars.append(box(np.add(lantern, (0, 0.15, 0.3)), (0.025, 0.36, 0.025)))
    panes.append(box(lantern, (0.12, 0.12, 0.19)))
    door = [box((x, -HALF_Y - 0.15, 1.03), (0.145, 0.04, 1.7)) for x in np.linspace(0.39, 1.01, 5)]
    made = [
        solids.add(collection, "Frames", dark, *bars),
        solids.add(collection, "Panes", props.unlit("Lamplight", (2.6, 1.15, 0.3)), *panes),
        solids.add(
            collection, "Door", surfaces.random_per_island("Door", ["#6e1f17", "#8c2d1e"]), *door
        ),
    ]
    made[1].visible_shadow = made[1].visible_diffuse = False
    return made


def _fence(random: np.random.Generator) -> list[Solid]:
    """Return a fence that stands across the wind, so that it gathers a drift."""
    first, last = -2.6, 6.2
    parts = [box((0.06, (first + last) / 2, z), (0.07, last - first, 0.08)) for z in (0.35, 0.85)]
    for y in np.linspace(first, last, 6):
        post = box((0, 0, 0.6), (0.2, 0.2, 1.4))
        parts.append(moved(post, (0.08, y, random.normal(0, 0.03)), random.normal(0, 1.2, 3)))
    for y in np.arange(first + 0.2, last - 0.1, 0.2):
        board = box((0, 0, 0.5), (0.03, 0.125, 1.1))
        parts.append(moved(board, (0, y, random.normal(0, 0.025)), (random.normal(0, 1.5), 0, 0)))
    return [moved(part, (_FENCE_X, 0, 0)) for part in parts]


def _woodpile(random: np.random.Generator) -> list[Solid]:
    parts = []
    for row in range(4):
        for x in (np.arange(6 - row) + row / 2) * 0.235:
            z, ends = 0.1 + 0.2 * row, random.normal((-0.45, 0.45), 0.05)
            parts.append(tube([(x, y, z) for y in ends], random.uniform(0.11, 0.125)))
    return [moved(solids.joined(parts), np.add(HUT, (HALF_X + 0.7, -HALF_Y - 0.6, 0)))]


def _boulders() -> list[Solid]:
    stones = [((1.0, -3.2, 0.1), (0.5, 0.4, 0.42)), ((1.7, -3.0, 0.0), (0.3, 0.28, 0.24))]
    return [roughened(moved(solids.ball(1), at, scale=size), 0.09, 0.4) for at, size in stones]
