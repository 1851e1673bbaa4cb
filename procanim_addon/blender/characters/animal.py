"""The pieces of a horse, shaped round any four-legged skeleton at rest."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.characters.generated.easing import ramp
from ...core.characters.quaternions import UP, unit
from ...core.characters.skeleton import Leg, Skeleton
from ..assets import solids
from ..assets.solids import Solid
from .anatomy import Piece

# fmt: off
#: How far from the hips to the shoulders, half the width, and the top and underside above the line
#: between those. Lengths are a horse's, in metres.
_BARREL = [(-.225, .05, .13, -.04), (-.19, .17, .23, -.17), (-.08, .255, .3, -.26),
           (.07, .275, .32, -.27), (.24, .255, .275, -.25), (.42, .29, .25, -.34),
           (.62, .285, .27, -.35), (.8, .245, .38, -.31), (.95, .22, .33, -.24),
           (1.06, .17, .2, -.16), (1.11, .06, .09, -.05)]
#: How far along, half the width, half the depth, and how far the middle is toward the throat.
_NECK = [(-.2, .13, .2, 0), (.05, .16, .27, 0), (.35, .115, .205, 0), (.65, .088, .15, 0),
         (.9, .078, .12, .01), (1.06, .06, .08, .02)]
_HEAD = [(-.1, .04, .05, .02), (.02, .088, .11, .03), (.25, .102, .145, .05), (.5, .078, .11, .03),
         (.78, .058, .073, .008), (.94, .066, .076, .008), (1.03, .04, .045, .012)]
_TAIL = [(0, .035), (.2, .055), (.45, .085), (.75, .075), (1, .015)]
#: By height, as a fraction of the hip's or the shoulder's: half the width and half the depth.
_HIND = [(.05, .044, .048), (.1, .038, .042), (.135, .047, .054), (.2, .033, .039),
         (.36, .035, .044), (.45, .052, .07), (.52, .046, .066), (.63, .072, .118),
         (.76, .105, .2), (.92, .128, .24), (1.05, .11, .2), (1.14, .05, .1)]
_FORE = [(.055, .044, .048), (.11, .038, .042), (.15, .047, .052), (.22, .032, .036),
         (.36, .033, .037), (.42, .05, .053), (.5, .042, .048), (.68, .062, .085),
         (.82, .078, .125), (1, .085, .15), (1.2, .04, .09)]
# fmt: on
_SIDES_OF_RING = 12
_HORSE_HIPS = 1.2  # The mean height of the hips and shoulders that the tables are for.


def pieces(skeleton: Skeleton) -> list[Piece]:
    """Return all the pieces of a horse for this skeleton. The mane, tail and hooves are dark."""
    shaper = _Shaper(skeleton)
    found = [shaper.barrel(), *shaper.neck_and_head(), *shaper.tail()]
    for index, leg in enumerate(skeleton.legs):
        found += shaper.leg(leg, _HIND if index < 2 else _FORE)
    return found


class _Shaper:
    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.heads, legs = skeleton, skeleton.heads, skeleton.legs
        self.left = np.cross(UP, skeleton.forward)
        ends = [leg.foot if leg.toe is None else leg.toe for leg in legs]
        self.floor = min(self.heads[ends, 2].min(), skeleton.tails[ends, 2].min())
        self.hips, self.shoulders = self.heads[[leg.hip for leg in legs]].reshape(2, 2, 3).mean(1)
        self.size = ((self.hips[2] + self.shoulders[2]) / 2 - self.floor) / _HORSE_HIPS
        self.back = [b for b in skeleton.line(legs[2].hip) if b in skeleton.line(legs[3].hip)]

    def sweep(
        self, middles: np.ndarray, wide: np.ndarray, deep: np.ndarray, way: np.ndarray
    ) -> Solid:
        """Loft ellipses round `middles`, square to `way`."""
        angles = np.arange(_SIDES_OF_RING) * 2 * np.pi / _SIDES_OF_RING
        third = np.broadcast_to(unit(np.cross(way, self.left)), middles.shape)[:, None]
        rings = np.outer(wide, np.cos(angles))[..., None] * self.left
        rings = rings + np.outer(deep, np.sin(angles))[..., None] * third
        return solids.loft(middles[:, None] + self.size * rings)

    def bending(
        self, solid: Solid, bones: list[int], way: np.ndarray, soft: float, is_dark: bool = False
    ) -> Piece:
        """Weight each point to the bone that it is abreast of, in a chain that runs along `way`."""
        weights: dict[int, np.ndarray | float] = {}
        left, soft = np.ones(len(solid.points)), soft * self.size
        for bone in reversed(bones[1:]):
            weights[bone] = left * ramp((solid.points - self.heads[bone]) @ unit(way), -soft, soft)
            left = left - weights[bone]
        return Piece(solid, weights | {bones[0]: left}, is_dark)

    def barrel(self) -> Piece:
        far, wide, top, under = np.array(_BARREL).T
        way, forward = self.shoulders - self.hips, self.skeleton.forward
        middles = self.hips + np.outer(far, way) + np.outer((top + under) / 2, self.size * UP)
        solid = self.sweep(middles, wide, (top - under) / 2, forward)
        return self.bending(solid, self.back, forward, 0.2)

    def neck_and_head(self) -> Iterator[Piece]:
        size, forward = self.size, self.skeleton.forward
        base = self.shoulders + size * (0.17 * UP - 0.08 * forward)
        bones, poll = self.back[-1:], base + size * (0.5 * forward + 0.5 * UP)
        if (head := self.skeleton.roles.get("head")) is not None:
            bones += [bone for bone in self.skeleton.line(head) if bone not in self.back]
            poll = self.heads[head]

        def along(table: np.ndarray, start: np.ndarray, way: np.ndarray) -> Solid:
            far, wide, deep, low = table.T
            throat = size * unit(np.cross(self.left, way))
            return self.sweep(start + np.outer(far, way) + np.outer(low, throat), wide, deep, way)

        neck, way = np.array(_NECK), poll - base
        yield self.bending(along(neck, base, way), bones, way, 0.15)
        far = np.linspace(-0.12, 1.1, 11)
        crest = np.interp(far, neck[:, 0], neck[:, 3] - neck[:, 2])
        tufts = np.sin(np.linspace(0.25, 2.8, 11)) ** 0.5 * (0.075 + 0.012 * (np.arange(11) % 2))
        mane = np.column_stack([far, 0.4 * tufts, tufts, crest - 0.01])
        yield self.bending(along(mane, base, way), bones, way, 0.15, is_dark=True)
        face = 0.56 * size * unit(forward - 0.95 * UP)
        yield Piece(along(np.array(_HEAD), poll, face), {bones[-1]: 1.0})
        for sign in (1, -1):
            root = poll + size * (0.055 * sign * self.left + 0.04 * UP + 0.03 * forward)
            ear = np.outer((0, 0.5, 1), size * (0.16 * UP + 0.03 * (forward + sign * self.left)))
            solid = solids.tube(root + ear, size * np.array([0.024, 0.03, 0.004]), 6)
            yield Piece(solid, {bones[-1]: 1.0})

    def tail(self) -> Iterator[Piece]:
        skeleton = self.skeleton
        behind = (self.hips - skeleton.tails) @ skeleton.forward
        behind[np.abs((skeleton.tails - self.hips) @ self.left) > 0.05 * self.size] = 0
        bones = [b for b in skeleton.line(int(behind.argmax())) if behind[b] > 0.1 * self.size]
        if not bones:
            return
        joints = np.vstack([self.heads[bones], skeleton.tails[bones[-1]]])
        lengths = np.cumsum([0, *np.linalg.norm(np.diff(joints, axis=0), axis=1)])
        far, radii = np.array(_TAIL).T
        steps = np.linspace(0, 1, 9)
        path = np.column_stack([np.interp(steps * lengths[-1], lengths, x) for x in joints.T])
        thick = np.interp(steps, far, radii)
        solid = self.sweep(path, 0.75 * thick, thick, np.gradient(path, axis=0))
        yield self.bending(solid, bones, joints[-1] - joints[0], 0.08, is_dark=True)

    def leg(self, leg: Leg, table: list[tuple[float, float, float]]) -> Iterator[Piece]:
        end = leg.foot if leg.toe is None else leg.toe
        bones = [b for b in self.skeleton.line(end) if b not in self.skeleton.line(leg.hip)[:-1]]
        joints = self.heads[bones[::-1]]
        level, wide, deep = np.array(table).T
        heights = self.floor + level * (joints[-1, 2] - self.floor)
        rising = np.maximum.accumulate(joints[:, 2])
        middles = np.column_stack([*(np.interp(heights, rising, x) for x in joints.T[:2]), heights])
        # Muscle fills the angle behind the stifle, and behind the point of the shoulder.
        fill = np.clip((0.95 - level) * 5, 0, 1) if table is _HIND else 1.3
        middles -= np.outer(np.maximum(deep - 0.09, 0) * fill, self.size * self.skeleton.forward)
        above = int(self.skeleton.parents[leg.hip])
        for rings, is_dark in ((slice(0, 7), True), (slice(6, None), False)):
            solid = self.sweep(middles[rings], wide[rings], deep[rings], UP)
            yield self.bending(solid, [above, *bones], -UP, 0.06, is_dark)
        under = np.append(joints[0, :2], self.floor)
        hoof = under + self.size * np.array([0.02 * self.skeleton.forward, 0.085 * UP])
        radii = np.array([0.064, 0.046])
        yield Piece(self.sweep(hoof, radii, 1.12 * radii, UP), {end: 1.0}, is_joint=True)
