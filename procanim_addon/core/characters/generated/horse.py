"""A horse that faces -Y, 1.55 m at the withers, with a stand, a walk, a trot and a gallop.

Its legs and back move in the plane of its stride, so a point here is the complex number y + iz,
and a bone's rotation is a factor of length 1. A positive angle dips what lies ahead of a joint.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import planar, quaternions
from ..clips import Clip, Mark
from ..skeleton import SIDES, Skeleton
from .body import LEFT, SIGNS, UP
from .easing import keyed, swing

_Point = tuple[float, float, float]

# fmt: off
#: Each chain's parent, its bones with their roles and heads, and its tip. Legs are the left ones.
_CHAINS: list[tuple[str, list[tuple[str, str, _Point]], _Point]] = [
    ("", [("Hips", "root", (0, .55, 1.32)), ("Spine", "", (0, .15, 1.3)),
          ("Chest", "", (0, -.22, 1.3)), ("Neck", "", (0, -.55, 1.33)),
          ("Crest", "", (0, -.84, 1.62)), ("Head", "head", (0, -1.07, 1.83))], (0, -1.47, 1.44)),
    ("Hips", [("Dock", "", (0, .78, 1.43)), ("Tail", "", (0, .98, 1.3)),
              ("Skirt", "", (0, 1.06, .95))], (0, 1.07, .55)),
    ("Hips", [("Thigh", "hip", (.15, .58, 1.25)), ("Gaskin", "knee", (.17, .4, .92)),
              ("HindCannon", "", (.15, .7, .56)), ("HindPastern", "foot", (.14, .68, .17)),
              ("HindHoof", "toe", (.14, .63, .06))], (.14, .57, 0)),
    ("Chest", [("Scapula", "", (.09, -.4, 1.45)), ("Arm", "fore_hip", (.15, -.64, 1.14)),
               ("Forearm", "fore_knee", (.16, -.47, .91)), ("ForeCannon", "", (.14, -.49, .48)),
               ("ForePastern", "fore_foot", (.13, -.49, .17)),
               ("ForeHoof", "fore_toe", (.13, -.55, .06))], (.13, -.61, 0)),
]
# fmt: on
_TRUNK, _TAIL = range(6), range(6, 9)
_STANDING_SECONDS = 4.0


@dataclass(frozen=True)
class _Gait:
    """One stride, in metres, seconds and degrees. Phase 0 is the left hind hoof's strike."""

    speed: float
    period: float
    duty: float  # The part of the stride that a hoof is down for.
    strikes: tuple[float, float, float, float]  # In the order of `Skeleton.legs`.
    lift: float
    beats: int  # How often the body rises in a stride.
    drop: float
    bob: float
    lowest: float  # The phase of that.
    rock: float
    arch: float
    neck: float
    nod: float
    tail: float


# fmt: off
_GAITS = {
    "walk": _Gait(1.45, 13 / 12, 0.6, (0, 0.5, 0.25, 0.75), lift=0.1, beats=2, drop=0.045,
                  bob=0.004, lowest=0.05, rock=1.0, arch=0, neck=12, nod=3.5, tail=4),
    "trot": _Gait(3.5, 2 / 3, 0.4, (0, 0.5, 0.5, 0), lift=0.24, beats=2, drop=0.035,
                  bob=0.028, lowest=0.2, rock=0.3, arch=0, neck=4, nod=2, tail=26),
    "gallop": _Gait(7.6, 13 / 24, 0.26, (0, 0.15, 0.35, 0.52), lift=0.4, beats=1, drop=0.05,
                    bob=0.05, lowest=0.39, rock=5.0, arch=7, neck=20, nod=8, tail=58),
}
# fmt: on


def figure() -> Skeleton:
    """Return the horse's skeleton."""
    names: list[str] = []
    roles: dict[str, int] = {}
    parents, heads, tails = [], [], []
    for above, bones, tip in _CHAINS:
        twins = zip(SIDES, (".L", ".R"), SIGNS, strict=True) if tip[0] else [("", "", 1.0)]
        for side, suffix, sign in twins:
            parent = names.index(above) if above else -1
            for name, role, _ in bones:
                roles |= {f"{side}_{role}".lstrip("_"): len(names)} if role else {}
                parents.append(parent)
                parent = len(names)
                names.append(name + suffix)
            points = np.array([*(head for *_, head in bones), tip]) * (sign, 1, 1)
            heads += list(points[:-1])
            tails += list(points[1:])
    return Skeleton(tuple(names), np.array(parents), np.array(heads), np.array(tails), roles)


def clips(fps: float) -> list[Clip]:
    """Return the cycles. Each starts at frame 1, and its last pose is its first."""
    skeleton = figure()

    def phases(seconds: float, cycles: int) -> np.ndarray:
        return np.linspace(0, cycles, max(round(cycles * seconds * fps), 1) + 1)

    moving = [_moving(skeleton, name, g, phases(g.period, 2)) for name, g in _GAITS.items()]
    return [_standing(skeleton, phases(_STANDING_SECONDS, 1)), *moving]


def marks(fps: float = 24) -> list[Mark]:
    """Return the words of `clips(fps)`."""
    words = {"stand": "stand", "walk": "walk", "trot": "run", "gallop": "run"}
    return [Mark(clip, word) for clip, word in words.items()]


def _turn(degrees: np.ndarray | float) -> np.ndarray:
    return np.exp(1j * np.radians(degrees))


class _Side:
    """The horse as seen from its side, a row a frame."""

    def __init__(self, skeleton: Skeleton, shift: np.ndarray) -> None:
        self.skeleton, self.rest = skeleton, skeleton.heads @ (0, 1, 1j)
        self.root = self.rest[0] + shift
        self.turns = np.ones((len(shift), len(self.rest)), complex)

    def head(self, bone: int) -> np.ndarray:
        if (parent := self.skeleton.parents[bone]) < 0:
            return self.root
        return self.head(parent) + self.turns[:, parent] * (self.rest[bone] - self.rest[parent])

    def place_hoof(self, leg: int, shift: np.ndarray, pastern: np.ndarray, hoof: np.ndarray,
                   free: np.ndarray) -> None:  # fmt: skip
        """Pose a leg. Its first and third bones turn as one, as a horse's tendons make them."""
        hip, _, foot, _ = self.skeleton.legs[leg]
        top = hip if leg < 2 else hip - 1
        upper, middle, *lower, short = np.diff(self.rest[top : foot + 2])
        self.turns[:, foot], self.turns[:, foot + 1] = _turn(pastern), _turn(hoof)
        reach = self.rest[foot + 1] + shift - short * self.turns[:, foot] - self.head(top)
        outer, fold = upper + sum(lower), np.ones(1)
        if leg >= 2:  # A foreleg's knee is locked under weight, and shortens it in the air.
            angles = np.linspace(115, 0, 60)
            lengths = np.abs(upper + lower[0] + lower[1] * _turn(angles))
            wanted = np.abs(reach) - abs(outer + middle) + abs(outer)
            fold = _turn(free * np.interp(wanted, lengths, angles))
            outer = upper + lower[0] + lower[1] * fold
        a, b, c = np.abs(outer), abs(middle), np.abs(reach)
        ahead = (
            reach / c * np.exp(-1j * np.arccos(np.clip((a**2 + c**2 - b**2) / (2 * a * c), -1, 1)))
        )
        self.turns[:, top:foot] = (ahead * a / outer)[:, None]
        self.turns[:, foot - 1] *= fold
        self.turns[:, top + 1] = (reach - ahead * a) / middle

    def clip(self, name: str, swish: np.ndarray, look: np.ndarray) -> Clip:
        """Return it in space, with its tail and its neck turned aside by these degrees."""
        aside = np.zeros(self.turns.shape)
        aside[:, _TAIL], aside[:, _TRUNK[3:]] = swish, np.outer(look, (0.4, 0.8, 1))
        pitched = quaternions.about(LEFT, np.angle(self.turns))
        orientations = quaternions.product(quaternions.about(UP, np.radians(aside)), pitched)
        root = np.column_stack([np.zeros(len(self.root)), self.root.real, self.root.imag])
        rotations = quaternions.continuous(self.skeleton.local(orientations))
        return Clip(name, root, rotations, np.arange(len(root)) + 1, "yes")


def _standing(skeleton: Skeleton, phase: np.ndarray) -> Clip:
    side, still = _Side(skeleton, 0.012 * swing(phase, 0.25) + 0j), np.zeros(len(phase))
    side.turns[:, _TRUNK[3:]] = _turn(np.outer(1 - swing(phase), (5, 6, 3)))
    for leg in range(4):
        side.place_hoof(leg, still, still, still, still)
    swish = 22 * swing(2 * phase[:, None], np.array([0.25, 0.35, 0.45]))
    return side.clip("stand", swish, 9 * swing(phase, 0.25))


def _moving(skeleton: Skeleton, name: str, gait: _Gait, phase: np.ndarray) -> Clip:
    def beat(late: float | np.ndarray) -> np.ndarray:
        return swing(gait.beats * (phase[:, None] - gait.lowest), late)

    stride, rock = gait.speed * gait.period, gait.rock * beat(0.25)
    # It rocks about its middle, and its loins round as the hind legs come under it.
    height = -gait.drop - gait.bob * beat(0) + 0.5 * np.radians(rock)
    side = _Side(skeleton, -stride * phase + 1j * height[:, 0])
    side.turns[:, _TRUNK[:3]] = _turn(rock + gait.arch * beat(0.5) * (-1, 0, 0.6))
    side.turns[:, _TRUNK[3:]] = _turn(gait.neck * np.array([1, 1, -0.3]) + gait.nod * beat(0.22))
    flying = 1 + 0.22 * beat(np.array([0.3, 0.45, 0.6]))
    side.turns[:, _TAIL] = _turn(gait.tail * np.array([0.6, 1, 1.1]) * flying)
    for leg, strike in enumerate(gait.strikes):
        steps, own = np.divmod(phase - strike, 1)
        aloft = np.clip((own - gait.duty) / (1 - gait.duty), 0, 1)
        travel = steps + strike + gait.duty / 2 + planar.smoothstep(aloft)
        lift = gait.lift * np.sin(np.pi * aloft) * (0.75 if leg < 2 else 1)
        # The stance is centred under the top of the leg, where the leg reaches farthest.
        shift = -stride * travel + 1j * lift + (-0.08 if leg < 2 else 0.08)
        flick, off, air = 60 + 110 * gait.lift, gait.duty, 1 - gait.duty
        swung = {off + 0.35 * air: flick, off + 0.85 * air: 5, 1: 0}
        pastern = keyed({0: 0, 0.45 * off: -10, off: 38} | swung, own)
        free = keyed({0: 0, 0.15: 1, 0.85: 1, 1: 0}, aloft)
        side.place_hoof(leg, shift, pastern, keyed({off: 0} | swung, own), free)
    swish = 7 * swing(phase[:, None], np.array([0.1, 0.25, 0.4]))
    return side.clip(name, swish, np.zeros(len(phase)))
