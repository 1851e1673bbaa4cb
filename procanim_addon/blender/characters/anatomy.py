"""The mannequin's pieces, shaped round a skeleton at rest. Lengths are a grown person's, in m."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.characters.generated.easing import ramp
from ...core.characters.quaternions import UP, unit
from ...core.characters.skeleton import ARM, LEG, SIDES, Skeleton
from ..assets import solids
from ..assets.solids import Solid
from .soles import Sole

#: From end to end: how far along, half the width, half the depth, and how far to the front.
_Profile = Sequence[tuple[float, float, float, float]]

# fmt: off
#: Along these, 0 is at one joint and 1 at the next. The trunk's run from hips to shoulders.
_PELVIS = [(-0.17, .035, .05, 0), (-0.04, .13, .1, -.01), (0.1, .168, .112, -.012),
           (0.25, .138, .094, 0), (0.31, .125, .088, 0)]
_WAIST = [(0.18, .1, .075, 0), (0.36, .118, .085, .002), (0.56, .1, .075, 0)]
_CHEST = [(0.41, .118, .087, .003), (0.5, .13, .098, .006), (0.74, .162, .125, .016),
          (0.95, .168, .102, .003), (1.07, .112, .068, -.008), (1.17, .045, .044, -.012)]
_NECK = [(0, .052, .052, 0), (0.5, .04, .043, 0), (1.15, .043, .046, 0)]
_COLLAR = [(0, .054, .06, 0), (0.5, .052, .057, 0), (0.92, .044, .049, 0)]
_THIGH = [(0.04, .07, .074, 0), (0.25, .086, .092, .006), (0.7, .062, .068, .006),
          (0.955, .05, .052, 0)]
_SHIN = [(0.045, .047, .048, 0), (0.28, .06, .066, -.012), (0.68, .037, .04, -.003),
         (0.965, .03, .032, 0)]
_UPPER_ARM = [(0.07, .046, .048, 0), (0.35, .048, .054, 0), (0.945, .034, .036, 0)]
_FOREARM = [(0.06, .034, .035, 0), (0.27, .042, .046, 0), (0.75, .026, .031, 0),
            (0.96, .021, .026, 0)]
#: These are in metres along too.
_HEAD = [(-0.052, .022, .022, .052), (-0.02, .054, .064, .03), (0.05, .076, .096, .012),
         (0.125, .084, .104, .004), (0.175, .058, .074, 0), (0.19, .02, .03, 0)]
_NOSE = [(0.022, .011, .012, .103), (0.034, .014, .02, .105), (0.095, .005, .006, .101)]
_HAND = [(0.012, .017, .026, 0), (0.06, .02, .046, 0), (0.11, .014, .045, 0),
         (0.178, .008, .028, .003)]
_THUMB = [(0.025, .015, .016, .018), (0.065, .014, .015, .049), (0.115, .009, .01, .064)]
# fmt: on
_SIDES_OF_RING = 20


@dataclass(frozen=True)
class Piece:
    solid: Solid
    weights: dict[int, np.ndarray | float]  # By bone, for each point or for all.
    is_joint: bool = False


def pieces(skeleton: Skeleton, soles: Sequence[Sole]) -> list[Piece]:
    """Return all the pieces of a mannequin for this skeleton."""
    shaper = _Shaper(skeleton)
    found = list(shaper.trunk())
    for side, sole in zip(SIDES, soles, strict=True):
        found += [*shaper.leg(side), *shaper.foot(side, sole), *shaper.arm(side)]
    return found


def _rounded(profile: _Profile) -> np.ndarray:
    """Return a profile closed at both ends and smoothed by two rounds of corner cutting."""
    rows = np.array(profile, float)
    shut = (1, 0.02, 0.02, 1)
    rows = np.vstack([rows[0] * shut, rows, rows[-1] * shut])
    for _ in range(2):
        cuts = np.stack([3 * rows[:-1] + rows[1:], rows[:-1] + 3 * rows[1:]], axis=1) / 4
        rows = cuts.reshape(-1, 4)
    return rows


class _Shaper:
    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.size, self.roles = skeleton, skeleton.size, skeleton.roles
        self.heads = skeleton.heads

    def loft(
        self,
        profile: _Profile,
        start: np.ndarray,
        along: np.ndarray,
        front: np.ndarray | None = None,
        squareness: float = 1.0,
    ) -> Solid:
        """Sweep a profile of superellipses from `start` by the vector `along`."""
        front = self.skeleton.forward if front is None else front
        across = unit(np.cross(front, along))
        front = unit(np.cross(along, across))
        angles = np.arange(_SIDES_OF_RING) * 2 * np.pi / _SIDES_OF_RING
        x, y = (
            np.sign(v) * np.abs(v) ** (1 / squareness) for v in (np.cos(angles), np.sin(angles))
        )
        far, wide, deep, ahead = _rounded(profile).T[..., None]
        rings = (wide * x)[..., None] * across + (deep * y + ahead)[..., None] * front
        return solids.loft(start + far[..., None] * along + self.size * rings)

    def ball(self, bone: int, radius: float) -> Piece:
        solid = solids.moved(solids.ball(radius * self.size, 10), self.heads[bone])
        return Piece(solid, {bone: 1.0}, is_joint=True)

    def limb(self, profile: _Profile, bone: int, end: int) -> Piece:
        start = self.heads[bone]
        return Piece(self.loft(profile, start, self.heads[end] - start), {bone: 1.0})

    def bending(self, solid: Solid, bones: list[int], is_joint: bool = False) -> Piece:
        """Weight each point to the bone that it is level with, in a rising chain of bones."""
        weights: dict[int, np.ndarray | float] = {}
        left, soft = np.ones(len(solid[0])), 0.07 * self.size
        for bone in reversed(bones[1:]):
            weights[bone] = left * ramp(solid[0][:, 2] - self.heads[bone, 2], -soft, soft)
            left = left - weights[bone]
        return Piece(solid, weights | {bones[0]: left}, is_joint)

    def trunk(self) -> Iterator[Piece]:
        hips = np.mean([self.heads[self.roles[f"{side}_hip"]] for side in SIDES], axis=0)
        arms = [self.roles[role] for role in (f"{s}_shoulder" for s in SIDES) if role in self.roles]
        head = self.roles.get("head")
        line = self.skeleton.line
        top = line(int(self.heads[:, 2].argmax()) if head is None else head)
        if len(arms) == 2:
            shoulders = self.heads[arms].mean(axis=0)
            spine = [bone for bone in line(arms[0]) if bone in line(arms[1])]
        else:
            shoulders, spine = hips + 0.5 * self.size * UP, [bone for bone in top if bone != head]
        rise = shoulders - hips
        yield Piece(self.loft(_PELVIS, hips, rise, squareness=1.1), {0: 1.0})
        yield self.bending(self.loft(_WAIST, hips, rise), spine, is_joint=True)
        yield self.bending(self.loft(_CHEST, hips, rise, squareness=1.15), spine)
        skull = self.heads[top[-1]]
        if skull[2] < shoulders[2] + 0.05 * self.size:  # It has no bone above the chest or neck.
            skull = shoulders + 0.155 * self.size * UP
        yield self.bending(self.loft(_NECK, shoulders, skull - shoulders), top, is_joint=True)
        for profile in (_HEAD, _NOSE):
            yield Piece(self.loft(profile, skull, self.size * UP), {top[-1]: 1.0})
        for arm in arms:
            middle = (shoulders + 0.25 * (self.heads[arm] - shoulders), self.heads[arm])
            collar = self.loft(_COLLAR, middle[0], middle[1] - middle[0])
            yield Piece(collar, {int(self.skeleton.parents[arm]): 1.0})

    def leg(self, side: str) -> Iterator[Piece]:
        hip, knee, ankle = (self.roles[f"{side}_{part}"] for part in LEG[:3])
        yield from (self.ball(hip, 0.068), self.limb(_THIGH, hip, knee))
        yield from (self.ball(knee, 0.048), self.limb(_SHIN, knee, ankle), self.ball(ankle, 0.033))

    def arm(self, side: str) -> Iterator[Piece]:
        if not all(f"{side}_{part}" in self.roles for part in ARM):
            return
        shoulder, elbow, wrist = (self.roles[f"{side}_{part}"] for part in ARM)
        yield from (self.ball(shoulder, 0.048), self.limb(_UPPER_ARM, shoulder, elbow))
        yield from (self.ball(elbow, 0.034), self.limb(_FOREARM, elbow, wrist))
        yield self.ball(wrist, 0.023)
        # Importers guess the tail of a last bone, so the hand goes on from the forearm.
        along = self.size * unit(self.heads[wrist] - self.heads[elbow])
        for profile in (_HAND, _THUMB):
            yield Piece(self.loft(profile, self.heads[wrist], along), {wrist: 1.0})

    def foot(self, side: str, sole: Sole) -> Iterator[Piece]:
        ankle = self.roles[f"{side}_foot"]
        toe = self.roles.get(f"{side}_toe", ankle)
        reach = self.skeleton.tails[ankle] if toe == ankle else self.heads[toe]
        reach = reach - self.heads[ankle]
        reach = reach - sole.up * (reach @ sole.up)
        ball = np.linalg.norm(reach) / self.size
        ahead = unit(reach) if ball > 0.04 else self.skeleton.forward
        ball, top = np.clip(ball, 0.1, 0.18), max(sole.ankle / self.size - 0.012, 0.05)
        instep = [(-0.062, 0.026, 0.8 * top), (-0.02, 0.036, top), (0.03, 0.038, top)]
        instep += [(0.75 * ball, 0.047, 0.05), (ball + 0.012, 0.047, 0.042)]
        toes = [
            (ball - 0.012, 0.045, 0.04),
            (ball + 0.035, 0.047, 0.036),
            (ball + 0.075, 0.03, 0.026),
        ]
        under = self.heads[ankle] - sole.ankle * sole.up
        for outline, bone in ((instep, ankle), (toes, toe)):
            # Each ring dips below the floor, and is cut off level with it.
            profile = [(far, wide, 0.6 * tall, 0.4 * tall) for far, wide, tall in outline]
            points, faces = self.loft(profile, under, self.size * ahead, sole.up, 1.2)
            points -= np.outer(np.minimum((points - under) @ sole.up, 0), sole.up)
            if bone != ankle:
                points = sole.on_toe(points, self.heads[toe])
            yield Piece(Solid(points, faces), {bone: 1.0})
