"""The built-in models, as vertices and faces: about 0.4 m long, facing +X with +Z up."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from . import pigeon

#: Half the width of every built-in model.
RADIUS = 0.2

Point = tuple[float, float, float]
Shape = tuple[list[Point], list[tuple[int, ...]]]


@dataclass(frozen=True)
class BuiltIn:
    """A built-in model and its animation cycle."""

    at: Callable[[float], Shape]  # The shape at an angle through its cycle.
    poses: int = 1
    cycles_a_second: float = 0
    smooth: bool = True
    markings: Callable[[], list[Point]] | None = None  # The colour of each face.


def loft(rings: list[tuple[float, float, float]], sides: int) -> Shape:
    """Return a closed body through rings of (x, half width, half height). The ends are points."""
    angles = [math.tau * side / sides for side in range(sides)]
    points: list[Point] = [(rings[0][0], 0, 0)]
    points += [(x, w * math.sin(a), h * math.cos(a)) for x, w, h in rings[1:-1] for a in angles]
    points.append((rings[-1][0], 0, 0))
    last = len(points) - 1
    faces: list[tuple[int, ...]] = []
    for a, b in ((side, (side + 1) % sides) for side in range(sides)):
        faces += [(0, 1 + b, 1 + a), (last, last - sides + a, last - sides + b)]
        faces += [
            (r + a, r + b, r + sides + b, r + sides + a) for r in range(1, last - sides, sides)
        ]
    return points, faces


def with_sheets(shape: Shape, *sheets: list[Point]) -> Shape:
    """Add single faces, such as fins, to a shape in place, and return it."""
    points, faces = shape
    for sheet in sheets:
        faces.append(tuple(range(len(points), len(points) + len(sheet))))
        points.extend(sheet)
    return points, faces


def _cone(_: float) -> Shape:
    return loft([(0.24, 0, 0), (-0.155, 0.08, 0.08), (-0.16, 0.076, 0.076), (-0.16, 0, 0)], 10)


def _sphere(_: float) -> Shape:
    angles = [math.pi * ring / 8 for ring in range(9)]
    return loft([(0.2 * math.cos(a), 0.2 * math.sin(a), 0.2 * math.sin(a)) for a in angles], 12)


def _sweet(_: float) -> Shape:
    """Return a ball that is round enough to be glossy in a close-up."""
    angles = [math.pi * ring / 16 for ring in range(17)]
    return loft([(0.2 * math.cos(a), 0.2 * math.sin(a), 0.2 * math.sin(a)) for a in angles], 28)


def _pebble(phase: float) -> Shape:
    """Return a faceted stone. It has no cycle: each phase gives another."""
    angles = [math.pi * ring / 4 for ring in range(5)]
    points, faces = loft([(math.cos(a), math.sin(a), math.sin(a)) for a in angles], 6)
    chance = random.Random(phase)

    def chipped(value: float) -> float:
        return 0.225 * value + chance.uniform(-0.035, 0.035)

    fans = [(face[0], *pair) for face in faces for pair in itertools.pairwise(face[1:])]
    return [(chipped(x), chipped(y), chipped(z)) for x, y, z in points], list(fans)


def _cube(_: float) -> Shape:
    ends = (-0.2, 0.2)
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return [(x, y, z) for x in ends for y in ends for z in ends], list(faces)


def _bird(phase: float) -> Shape:
    """Return a starling of 24 triangles. The hand trails the arm and folds on the upstroke."""
    arm = 0.12 + 0.62 * math.sin(phase)
    hand = -0.05 + 0.95 * math.sin(phase - 0.7)
    fold = 0.5 * (1 + math.cos(phase - 0.5))
    span = 0.115 * (1 - 0.3 * fold)
    wrist_y, wrist_z = 0.012 + 0.075 * math.cos(arm), 0.008 + 0.075 * math.sin(arm)
    tip = (-0.035 - 0.045 * fold, wrist_y + span * math.cos(hand), wrist_z + span * math.sin(hand))
    wrist: list[Point] = [(0.052, wrist_y, wrist_z), (-0.032, wrist_y, wrist_z)]
    wing = [[(0.045, 0.012, 0.008), (-0.035, 0.012, 0.008), wrist[1], wrist[0]], [*wrist, tip]]
    other_wing = [[(x, -y, z) for x, y, z in reversed(sheet)] for sheet in wing]
    tail: list[Point] = [(-0.05, 0.012, 0), (-0.05, -0.012, 0), (-0.13, -0.03, 0), (-0.13, 0.03, 0)]
    body = loft([(0.115, 0, 0), (0.075, 0.016, 0.017), (0.015, 0.026, 0.027), (-0.1, 0, 0)], 4)
    points, faces = with_sheets(body, *wing, *other_wing, tail[::-1])
    bob = -0.008 * math.sin(phase)
    return [(x, y, z + bob) for x, y, z in points], faces


def bird_with_legs(phase: float, down: bool) -> Shape:
    """Return the starling with legs, which are inside its body unless they are down."""
    foot = (-0.012, -0.06) if down else (0.0, -0.005)
    legs: list[list[Point]] = []
    for y in (-0.009, 0.009):
        legs.append([(0.012, y, -0.005), (-0.002, y, -0.005), (foot[0], y, foot[1])])
        legs.append([(0.005, y - 0.004, -0.005), (0.005, y + 0.004, -0.005), (foot[0], y, foot[1])])
    return with_sheets(_bird(phase), *legs)


def _fish(phase: float) -> Shape:
    """Return a sardine, with a wave that grows as it runs from head to tail."""
    profile = [(0.2, 0), (0.175, 0.02), (0.12, 0.038), (0.04, 0.046), (-0.04, 0.036)]
    profile += [(-0.1, 0.019), (-0.135, 0.008), (-0.15, 0)]
    points, faces = with_sheets(
        loft([(x, 0.48 * height, height) for x, height in profile], 6),
        [(-0.125, 0, 0.006), (-0.205, 0, 0.052), (-0.165, 0, 0), (-0.125, 0, 0)],
        [(-0.125, 0, 0), (-0.165, 0, 0), (-0.205, 0, -0.052), (-0.125, 0, -0.006)],
        [(0.06, 0, 0.04), (0.02, 0, 0.075), (-0.02, 0, 0.034)],
        [(-0.04, 0, -0.032), (-0.07, 0, -0.046), (-0.09, 0, -0.018)],
    )

    def sway(x: float) -> float:
        return (0.004 + 0.26 * (0.2 - x) ** 2) * math.sin(phase + 14 * x)

    return [(x, y + sway(x), z) for x, y, z in points], faces


#: Half of a maple leaf's edge, from the tip to the stalk, as (x, y).
_MAPLE = [(0.2, 0.0), (0.135, 0.028), (0.138, 0.056), (0.095, 0.05), (0.045, 0.048), (0.088, 0.1)]
_MAPLE += [(0.095, 0.175), (0.04, 0.15), (0.012, 0.168), (-0.008, 0.12), (-0.035, 0.092)]
_MAPLE += [(-0.092, 0.135), (-0.092, 0.085), (-0.115, 0.05), (-0.088, 0.004)]


def _leaf(phase: float) -> Shape:
    """Return a maple leaf, creased along its veins.

    It has no cycle: each phase dries to another curl.
    """
    edge = _MAPLE + [(x, -y) for x, y in reversed(_MAPLE[1:])]
    base = (-0.06, 0.0)
    halfway = [((x + base[0]) / 2, y / 2) for x, y in edge]
    cup, arch, twist = 1.2 + 0.9 * math.sin(phase), 0.6 + 0.7 * math.cos(phase), math.sin(2 * phase)

    def curled(x: float, y: float) -> Point:
        crease = 0.07 * math.hypot(x - base[0], y) * abs(math.sin(3.6 * math.atan2(y, x - base[0])))
        return x, y, cup * y * y + arch * x * x + twist * x * y + crease

    count = len(edge)
    faces: list[tuple[int, ...]] = []
    for a, b in ((1 + i, 1 + (i + 1) % count) for i in range(count)):
        faces += [(0, a, b), (a, a + count, b + count, b)]
    stalk = [(-0.085, 0.004), (-0.2, 0.016), (-0.2, 0.009), (-0.085, -0.004)]
    points = [curled(x, y) for x, y in (base, *halfway, *edge)]
    return with_sheets((points, faces), [curled(x, y) for x, y in stalk])


BUILT_INS = {
    "cone": BuiltIn(_cone),
    "sphere": BuiltIn(_sphere),
    "cube": BuiltIn(_cube, smooth=False),
    "bird": BuiltIn(_bird, poses=24, cycles_a_second=4),
    "fish": BuiltIn(_fish, poses=24, cycles_a_second=2),
    "pigeon": BuiltIn(pigeon.flying, poses=24, cycles_a_second=5, markings=pigeon.markings),
    "leaf": BuiltIn(_leaf, poses=5),
    "pebble": BuiltIn(_pebble, poses=6, smooth=False),
    "sweet": BuiltIn(_sweet),
}
