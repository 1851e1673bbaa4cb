"""The built-in pigeon, life-size and facing +X: in flight, flaring, perched and walking.

Every shape has the same vertices and faces, so any two can be blended.
"""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry.arrays import unit
from .solids import Solid, joined, loft

Point = tuple[float, float, float]
Shape = tuple[list[Point], list[tuple[int, ...]]]

FEET = np.array([0.005, 0, -0.092])
IDLE_PERIOD, STEP_PERIOD, STRIDE = 5.0, 0.36, 0.13  # s, s and m.

# fmt: off
#: Rings from the rump to the beak's tip: x and z in flight, x and z on its feet, and the radius.
_SPINE = np.array([
    (-.125, .002, -.112, -.034, .01), (-.085, 0, -.078, -.024, .026),
    (-.04, -.003, -.036, -.013, .041),
    (0, -.004, 0, 0, .048), (.04, -.002, .032, .019, .045), (.07, .004, .05, .046, .033),
    (.094, .011, .058, .072, .023), (.112, .017, .062, .091, .019), (.128, .02, .072, .104, .019),
    (.143, .018, .086, .105, .013), (.152, .015, .096, .101, .006), (.157, .013, .101, .099, .0045),
    (.172, .008, .115, .093, .001),
])
# fmt: on
_SIDES, _NECK, _EYE = 10, 5, 8
_SPAN, _CHORD = np.linspace(0, 1, 7)[:, None], np.array([0, 0.2, 0.48, 0.57, 0.68, 0.79, 0.88, 1])
_GREY, _SLATE, _PALE, _DARK = (0.3, 0.32, 0.38), (0.13, 0.15, 0.2), (0.42, 0.44, 0.5), (0.03,) * 3
_RINGS = [_GREY, _PALE, _GREY, _GREY, (0.2, 0.17, 0.25), (0.15, 0.1, 0.2), (0.06, 0.17, 0.14)]
_RINGS += [_SLATE, _SLATE, _SLATE, (0.7, 0.7, 0.68), _DARK]


def flying(phase: float) -> Shape:
    return _shape(phase)


def flaring(phase: float) -> Shape:
    """Return it braking: deep beats, the tail fanned and the legs down."""
    return _shape(phase, flare=1.0)


def perched(phase: float) -> Shape:
    """Return it looking about in jerks, and pecking once."""
    beat = round(phase / math.tau * 24)
    look = (0, 0.8, 0.3, -0.7, 0, 0, -0.3, 0.5)[beat // 3 % 8]
    return _shape(0, standing=1.0, look=look, peck={13: 0.45, 14: 1.0, 15: 0.55}.get(beat, 0))


def walking(phase: float) -> Shape:
    return _shape(phase, standing=1.0, steps=1.0)


def _shape(
    phase: float,
    flare: float = 0,
    standing: float = 0,
    look: float = 0,
    peck: float = 0,
    steps: float = 0,
) -> Shape:
    spine = _SPINE[:, :2] + (standing + 0.3 * flare) * (_SPINE[:, 2:4] - _SPINE[:, :2])
    head = np.clip((np.arange(len(spine)) - _NECK + 1) / 3, 0, 1)
    # The head keeps still while the body walks on, and then darts ahead.
    spine[:, 0] += steps * head * 0.03 * _swing(phase / math.pi, 0.7)
    bent = (spine - spine[_NECK - 1]) @ (1, 1j) * np.exp(-1j * peck * head)
    spine = spine[_NECK - 1] + np.column_stack([bent.real, bent.imag])
    rings = _rings(spine)
    turned = (rings[..., :2] - (spine[7, 0], 0)) @ (1, 1j) * np.exp(1j * look * head)[:, None]
    rings[..., 0], rings[..., 1] = turned.real + spine[7, 0], turned.imag
    wing = _laid() if standing else _spread(phase, flare)
    eyes = [_eye(rings[_EYE : _EYE + 2, side : side + 2]) for side in (2, 7)]
    parts = [
        loft(rings),
        _sheet(wing),
        _sheet(wing[::-1] * (1, -1, 1)),
        _tail(spine, flare, standing),
    ]
    points, faces = joined([*parts, *eyes])
    nod = (points[:, ::2] - (0, -0.03)) @ (1, 1j) * np.exp(-0.5j * peck)
    points[:, 0], points[:, 2] = (
        nod.real,
        nod.imag - 0.03 - 0.008 * math.sin(phase) * (1 - standing),
    )
    legs = [
        _leg(side, max(flare, standing), steps, phase / math.tau + (side > 0) / 2)
        for side in (-1, 1)
    ]
    points, faces = joined([Solid(points, faces), *legs])
    return list(map(tuple, points.tolist())), list(faces)


def _swing(cycles: float, held: float) -> float:
    """Go from 0.5 to -0.5 at an even pace, in the share `held` of a cycle, and back in the rest."""
    return float(np.interp(cycles % 1, (0, held, 1), (0.5, -0.5, 0.5)))


def _rings(spine: np.ndarray) -> np.ndarray:
    """Return (rings, sides, 3) round a spine in the XZ plane. Side 0 is the back."""
    ahead = unit(np.gradient(spine, axis=0))
    angles, radii = np.arange(_SIDES) * math.tau / _SIDES, _SPINE[:, 4:]
    up, right = radii * np.cos(angles), 0.95 * radii * np.sin(angles)
    return np.stack(
        [spine[:, :1] - ahead[:, 1:] * up, -right, spine[:, 1:] + ahead[:, :1] * up], -1
    )


def _spread(phase: float, flare: float) -> np.ndarray:
    """Return the left wing as (span, chord, 3). The hand trails the arm, and folds as it rises."""
    lift = (
        0.25
        + 0.2 * flare
        + (0.75 + 0.15 * flare) * np.sin(phase - 0.9 * _SPAN**2) * (0.8 + 0.4 * _SPAN)
    )
    fold = 0.5 * (1 + math.cos(phase - 0.5))
    piece = 0.048 * (_SPAN > 0) * (1 - 0.35 * fold * _SPAN)
    y, z = 0.028 + np.cumsum(piece * np.cos(lift), 0), 0.022 + np.cumsum(piece * np.sin(lift), 0)
    front = 0.05 + 0.03 * np.sin(np.pi * _SPAN) - (0.075 + 0.06 * fold) * _SPAN**3
    front -= 0.05 * flare * _SPAN * math.sin(phase)
    depth = 0.118 * np.sqrt(1 - 0.97 * _SPAN**3)
    camber = depth * (
        0.09 * np.sin(np.pi * _CHORD) - (0.08 + 0.25 * _SPAN * math.cos(phase)) * _CHORD
    )
    return np.stack(np.broadcast_arrays(front - depth * _CHORD, y, z + camber), axis=-1)


def _laid() -> np.ndarray:
    """Return the left wing folded on the flank, with its tip over the tail."""
    hand = np.clip(_SPAN * 2 - 1, 0, 1)
    along = _CHORD * 0.68 * (1 - hand) + hand * (0.8 + 0.2 * _CHORD)
    down = np.minimum(_SPAN * 2, 1) * 1.65 + 0.3 - 0.9 * hand
    down = 1.05 + (down - 1.05) * np.minimum(0.35 + 3.5 * along, 1)
    at = 4.45 - 5.3 * along
    x, z, radius = (np.interp(at, range(len(_SPINE)), column) for column in _SPINE[:, 2:].T)
    x += 0.042 * np.minimum(at, 0)
    radius = radius * np.minimum(1.04 + 0.8 * along, 1.14) + 0.003 * along * (2 - hand)
    up = radius * np.cos(down)
    return np.stack(
        [x - (0.38 + 0.3 * np.clip(at - 3, 0, 1)) * up, radius * np.sin(down), z + 0.93 * up],
        axis=-1,
    )


def _tail(spine: np.ndarray, flare: float, standing: float) -> Solid:
    fan = np.linspace(-1, 1, 5)[:, None] * (0.26 + 0.5 * flare - 0.14 * standing)
    out, droop = np.array([0, 0.07, 0.105, 0.128]), 0.27 * standing + 0.4 * flare
    x, y = (
        spine[1, 0] - out * np.cos(fan),
        out * np.sin(fan) + np.linspace(-0.016, 0.016, 5)[:, None],
    )
    return _sheet(np.stack([x, y, spine[1, 1] + 0.004 - out * droop - 3 * y * y], axis=-1))


def _eye(patch: np.ndarray) -> Solid:
    """Return a small diamond just over a quad (2, 2, 3) of the head."""
    ahead, round_it = patch[1].mean(0) - patch[0].mean(0), patch[:, 1].mean(0) - patch[:, 0].mean(0)
    centre = patch.mean(axis=(0, 1)) + 0.0015 * unit(np.cross(round_it, ahead))
    a, b = 0.004 * unit(ahead), 0.004 * unit(round_it)
    return Solid(centre + np.array([a, -b, -a, b]), [(0, 1, 2, 3)])


def _leg(side: int, down: float, steps: float, cycles: float) -> Solid:
    hip, held = np.array([-0.008, 0.017 * side, -0.035]), 0.6
    foot = np.array([-0.045, 0.012 * side, -0.03]) * (1 - down) + (FEET + hip * (0, 1, 0)) * down
    lifted = 0.015 * math.sin(math.pi * max(cycles % 1 - held, 0) / (1 - held))
    foot += steps * np.array([STRIDE * held * _swing(cycles, held), 0, lifted])
    ring = np.array([(1, 0, 0), (-0.5, 0.87, 0), (-0.5, -0.87, 0)])
    shank = loft(np.array([foot + 0.0035 * ring, hip + 0.006 * ring]))
    angles = np.array([-0.6, 0, 0.6, math.pi])
    tips = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    across, up = np.cross(tips, (0, 0, 0.004)), np.array([0, 0, 0.004])
    toes = np.stack([across + up, tips * (0.006 + 0.02 * down) + up / 4, up - across], axis=1)
    return joined(
        [shank, Solid(foot + toes.reshape(-1, 3), [(i, i + 1, i + 2) for i in (0, 3, 6, 9)])]
    )


def _sheet(grid: np.ndarray) -> Solid:
    rows, columns, _ = grid.shape
    corners = (r * columns + c for r in range(rows - 1) for c in range(columns - 1))
    return Solid(grid.reshape(-1, 3), [(i, i + columns, i + columns + 1, i + 1) for i in corners])


def markings() -> list[Point]:
    """Return the colour of each face: a blue bar's."""
    body = [colour for colour in _RINGS for _ in range(_SIDES)] + [_GREY, _DARK]
    arm = [_GREY, _PALE, _PALE, _DARK, _PALE, _DARK, _GREY]
    wing = [arm, arm, arm, [_GREY] * 5 + [_SLATE] * 2, [_SLATE] * 7, [_SLATE] * 2 + [_DARK] * 5]
    wings = [colour for row in (*wing, *wing[::-1]) for colour in row]
    eyes, legs = [(0.6, 0.12, 0.01)] * 2, [(0.55, 0.1, 0.09)] * 18
    return [*body, *wings, *[_GREY, _GREY, _DARK] * 4, *eyes, *legs]
