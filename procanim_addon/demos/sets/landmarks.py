"""Things of a known size, by which the eye measures an explosion. Each stands on the origin."""

from __future__ import annotations

import itertools

import numpy as np

from ...blender.assets import hardware
from ...blender.assets.solids import Solid, box, joined, lathe, moved, tube

_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0)])


def trestle(foot: float, top: float, height: float, tiers: int, bar: float) -> Solid:
    """Build four braced legs. `foot` and `top` are half the width there."""
    rings = [
        _CORNERS * (foot + (top - foot) * share) + (0, 0, height * share)
        for share in np.linspace(0, 1, tiers + 1)
    ]
    bars = [tube([low, high], bar, 5) for low, high in zip(rings[0], rings[-1][:4], strict=False)]
    for (low, high), side in itertools.product(itertools.pairwise(rings), range(4)):
        ends = (low[side], high[side + 1]), (low[side + 1], high[side]), high[side : side + 2]
        bars += [tube(pair, bar / 2, 4) for pair in ends]
    return joined(bars)


def water_tower() -> Solid:
    roof = lathe([(2.15, 11.6), (0.1, 12.6), (0.05, 13.2)], 20)
    deck, riser = lathe([(2.5, 8.4), (2.5, 8.5)], 20), lathe([(0.2, 0), (0.2, 8.4)], 8)
    tank = moved(hardware.tank(2, 3.6), (0, 0, 10.3))
    return joined([trestle(2.3, 1.4, 8.4, 3, 0.1), deck, riser, tank, roof])


def pumpjack() -> Solid:
    head = tube([(3.0, 0, 3.9), (3.25, 0, 4.5), (3.2, 0, 5.2), (2.9, 0, 5.8)], (0.1, 0.4, 0.4, 0.1))
    return joined(
        [
            box((-0.5, 0, 0.15), (7.5, 1.6, 0.3)),
            trestle(0.9, 0.15, 4.2, 2, 0.08),
            moved(box((0, 0, 0), (6, 0.3, 0.4)), (0, 0, 4.4), (0, -10, 0)),
            head,
            tube([(3.4, 0, 0), (3.4, 0, 4.8)], 0.035, 4),
            tube([(-2.9, 0, 3.9), (-2.3, 0, 1.3)], 0.07, 4),
            moved(lathe([(0.85, -0.4), (0.85, 0.4)], 14), (-2.6, 0, 1.2), (90, 0, 0)),
        ]
    )


def power_line(start: np.ndarray, stride: np.ndarray, count: int) -> Solid:
    across = np.cross(stride, (0, 0, 1)) / np.linalg.norm(stride)
    along = np.linspace(0, 1, 9)[:, None]
    span, parts = along * stride - 3 * along * (1 - along) * (0, 0, 1), []
    for foot in start + np.arange(count)[:, None] * stride:
        arm = foot + np.array((0, 0, 7.2))
        parts.append(tube([foot, arm + np.array((0, 0, 0.6))], (0.15, 0.1), 6))
        parts.append(tube([arm - 1.2 * across, arm + 1.2 * across], 0.07, 4))
        parts += [tube(arm + side * across + span, 0.018, 3) for side in (-1.1, 0.4, 1.1)]
    return joined(parts)


def fence(start: np.ndarray, stride: np.ndarray, count: int) -> Solid:
    feet = start + np.arange(count)[:, None] * stride
    post = tube([(0, 0, 0), (0, 0, 1.8), (0, -0.25, 2.15)], 0.04, 4)
    wires = [tube(feet[[0, -1]] + (0, 0, z), 0.008, 3) for z in (0.5, 0.9, 1.3, 1.7)]
    return joined([*(moved(post, foot) for foot in feet), *wires])


def shed() -> Solid:
    """Build a hut of corrugated arches."""
    ribs = [(2.6 + 0.04 * (i % 2), z) for i, z in enumerate(np.linspace(-4.5, 4.5, 31))]
    return joined([moved(lathe(ribs, 24), turn=(0, 90, 0)), box((4.6, 0, 1), (0.6, 1.5, 2))])


def wellhead() -> Solid:
    """Build a stack of valves, 1.3 m tall."""
    flanges = [moved(lathe([(0.34, 0), (0.34, 0.09)], 12), (0, 0, z)) for z in (0.1, 0.55, 1.0)]
    pipe = tube([(0, 0, 0.4), (-1.6, 0, 0.4), (-1.9, 0, 0.15), (-30, 6, 0.15)], 0.12, 8)
    return joined([lathe([(0.2, 0), (0.2, 1.3)], 12), *flanges, pipe])


def gun_mount() -> Solid:
    """Build a stand 1.4 m tall, with bottles and a hose."""
    bottle = lathe([(0.2, 0), (0.2, 1.0), (0.15, 1.14), (0.05, 1.2), (0.05, 1.32)], 14)
    hose = [(-1.0, 0.5, 1.3), (-0.8, 0.4, 1.35), (-0.6, 0.2, 0.8), (-0.3, 0, 0.75), (0, 0, 1.2)]
    bottles = [moved(bottle, (x, y, 0)) for x, y in ((-1.0, 0.5), (-1.42, 0.6))]
    post = lathe([(0.2, 0.95), (0.2, 1.05), (0.07, 1.08), (0.07, 1.4)], 12)
    return joined([trestle(0.45, 0.12, 1, 2, 0.03), post, tube(hose, 0.03, 6), *bottles])
