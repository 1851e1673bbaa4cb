"""Finds the pelvis, limbs and head among an armature's bones, from its shape at rest.

Joints are the bones' heads. Tails count for little, since FBX and glTF have none and importers
make them up. Names only break ties.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError, unknown
from ..rotations import UP, unit
from ..settings import bone_setting
from ..skeleton import ARM, LEG, NEEDED, ROLES, SIDES, Skeleton

Limb = tuple[int, int, int]
Roles = dict[str, int]

_LEFT = re.compile(r"(?i:left)|(^|[^A-Za-z])[lL]([^a-z]|$)")
#: Where the shoulder, elbow and wrist lie on the way from the breastbone to the fingertips.
_ALONG_ARM = np.array([0.22, 0.54, 0.84])
#: In leg lengths: that way, the shoulders above the hips, and the skull's base above those.
_REACH, _TORSO, _NECK = 0.95, 0.55, 0.19


@dataclass(frozen=True, eq=False)
class _Bones:
    names: Sequence[str]
    parents: Sequence[int]
    heads: np.ndarray
    tails: np.ndarray
    deforming: Sequence[bool]

    @cached_property
    def lines(self) -> list[list[int]]:
        """For each bone, its ancestors from the top, and then itself."""
        lines = [[bone] for bone in range(len(self.names))]
        for line in lines:
            while self.parents[line[0]] >= 0:
                line.insert(0, int(self.parents[line[0]]))
        return lines

    @cached_property
    def places(self) -> list[list[float]]:
        """The heads as plain numbers, which are far quicker one at a time."""
        return self.heads.tolist()

    @cached_property
    def leaves(self) -> list[int]:
        return sorted(set(range(len(self.names))) - set(self.parents))

    def under(self, bone: int) -> list[int]:
        return [other for other, line in enumerate(self.lines) if bone in line[:-1]]

    def fork(self, bones: Iterable[int]) -> int | None:
        """The lowest bone that carries all of these."""
        levels = zip(*(self.lines[bone] for bone in bones), strict=False)
        return next((level[0] for level in reversed(list(levels)) if len(set(level)) == 1), None)

    def distance(self, a: int, b: int) -> float:
        return math.dist(self.places[a], self.places[b])

    def skipped(self, limb: Limb) -> Iterator[tuple[float, float]]:
        """For each further joint within a limb, how far along its segment and how far off it.

        Twist bones lie on the segment, near its middle. Both measures are shares of its length.
        """
        for upper, lower in itertools.pairwise(limb):
            line, way = self.lines[lower], self.heads[lower] - self.heads[upper]
            for bone in line[len(self.lines[upper]) : -1]:
                offset = self.heads[bone] - self.heads[upper]
                along = float(offset @ way / (way @ way))
                yield along, float(np.linalg.norm(offset - along * way) / np.linalg.norm(way))

    def merit(self, limb: Sequence[int], hint: str) -> float:
        """From 0 to 1. It chooses between copies of a limb, such as a control rig has."""
        named = any(re.search(hint, self.names[bone], re.IGNORECASE) for bone in limb)
        return (named + 2 * all(self.deforming[bone] for bone in limb)) / 3


def find_roles(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    overrides: dict[str, str] | None = None,
    deforming: Sequence[bool] | None = None,
) -> Roles:
    """Each role's bone in a figure that stands upright along Z, at any size and heading."""
    bones = _bones(names, parents, heads, tails, deforming)
    given = _given(bones, overrides or {})
    roles = _legs(bones, given) | given
    if missing := [role for role in NEEDED[1:] if role not in roles]:
        raise InputError(
            "no two legs, each with a thigh, a shin and a foot, hang down from a common bone in "
            "its rest pose. Stand the armature upright, or name the bones in "
            f"{', '.join(map(bone_setting, missing))}."
        )
    _check_limbs(bones, roles, given)
    figure = _Figure(bones, roles)
    for side in SIDES:
        roles = figure.toe(side) | figure.arm(side) | roles
    roles = figure.head(roles) | roles
    roles = figure.trunk(roles) | roles
    _check_limbs(bones, roles, given)
    _check_root(bones, roles, given)
    carried = [roles["root"], *bones.under(roles["root"])]
    return {role: int(roles[role]) for role in ROLES if roles.get(role) in carried}


def leg_measure(
    names: Sequence[str], parents: Sequence[int] | np.ndarray, heads: np.ndarray, tails: np.ndarray
) -> float:
    """How much there is of two legs that hang along -Z, or 0. The most marks the way up."""
    bones = _bones(names, parents, heads, tails, None)
    pair = _leg_pair(bones)
    return min(_leg_score(bones, leg) for leg in pair) if pair else 0.0


def skeleton_from(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    roles: Roles,
) -> Skeleton:
    """The root and what hangs from it. Parents must come before their children."""
    places = {roles["root"]: 0}
    for bone in range(roles["root"] + 1, len(names)):
        if parents[bone] in places:
            places[bone] = len(places)
    kept = list(places)
    return Skeleton(
        tuple(names[bone] for bone in kept),
        np.array([places.get(parents[bone], -1) for bone in kept]),
        heads[kept],
        tails[kept],
        {role: places[bone] for role, bone in roles.items()},
    )


def _bones(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    deforming: Sequence[bool] | None,
) -> _Bones:
    points = (np.asarray(ends, float).reshape(-1, 3) for ends in (heads, tails))
    flags = [True] * len(names) if deforming is None else deforming
    return _Bones(list(names), list(map(int, parents)), next(points), next(points), flags)


def _given(bones: _Bones, overrides: dict[str, str]) -> Roles:
    given = {}
    for role, name in overrides.items():
        if role not in ROLES:
            raise unknown("role", role, ROLES)
        if name and name not in bones.names:
            raise InputError(
                f"{bone_setting(role)} is '{name}', but the armature has no such bone. "
                "Choose one of its bones, or clear the setting."
            )
        if name:
            given[role] = bones.names.index(name)
    return given


def _leg_score(bones: _Bones, leg: Limb) -> float:
    """About its length, less for all that is unlike a leg; 0 or less if it is none."""
    thigh, shin = bones.distance(*leg[:2]), bones.distance(*leg[1:])
    if min(thigh, shin) <= 0.4 * max(thigh, shin):
        return 0.0
    # Loose enough for a rest pose that is a frame of a run.
    top, middle, bottom = (bones.places[bone][2] for bone in leg)
    if top - middle < 0.5 * thigh or top - bottom < 0.3 * (thigh + shin):
        return 0.0
    knee, ankle = bones.heads[list(leg[1:])]
    # A foot leaves the line of the shin, where a skirt or a tail goes straight on.
    ends = [*bones.heads[bones.under(leg[2])], bones.tails[leg[2]]]
    aside = np.linalg.norm(np.cross(ends - ankle, (ankle - knee) / shin), axis=1)
    has_foot = (aside > np.maximum(0.5 * np.linalg.norm(ends - ankle, axis=1), 0.05 * shin)).any()
    crooked = sum(off + 0.05 * (not 0.2 < along < 0.8) for along, off in bones.skipped(leg))
    worth = 1 + 0.5 * has_foot - 4 * crooked + 0.02 * bones.merit(leg, "leg|thigh|foot")
    return 2 * min(thigh, shin) * worth


def _leg_pair(bones: _Bones) -> tuple[Limb, Limb] | None:
    heights = bones.heads[:, 2]
    if len(heights) < 7:
        return None
    scores: dict[Limb, float] = {}
    for foot in np.flatnonzero(heights < (heights.min() + heights.max()) / 2).tolist():
        # A leg with twist bones has six joints at most above its ankle.
        uppers = itertools.combinations(bones.lines[foot][-7:-1], 2)
        legs = {(hip, knee, foot): _leg_score(bones, (hip, knee, foot)) for hip, knee in uppers}
        scores |= {leg: score for leg, score in legs.items() if score > 0}
    # Legs reach lower than arms that hang. Of joints in one place, the topmost bone is taken.
    soles = {foot: heights[[foot, *bones.under(foot)]].min() for foot in {leg[2] for leg in scores}}
    ranks = {leg: score - 2 * soles[leg[2]] - 1e-5 * score * len(bones.lines[leg[2]])
             for leg, score in scores.items()}  # fmt: skip
    best = sorted(ranks, key=lambda leg: -ranks[leg])[:100]
    pairs = sorted(itertools.combinations(best, 2), key=lambda p: -ranks[p[0]] - ranks[p[1]])
    return next((pair for pair in pairs if _side_by_side(bones, *pair)), None)


def _side_by_side(bones: _Bones, a: Limb, b: Limb) -> bool:
    if a[0] in bones.lines[b[0]] or b[0] in bones.lines[a[0]]:
        return False
    ours, theirs = ([bones.distance(*leg[:2]), bones.distance(*leg[1:])] for leg in (a, b))
    length = sum(ours)
    return (
        bones.lines[a[0]][0] == bones.lines[b[0]][0]
        and 0.04 * length < bones.distance(a[0], b[0]) < 1.5 * length
        and abs(bones.places[a[0]][2] - bones.places[b[0]][2]) < 0.08 * length
        and math.dist(ours, theirs) < 0.12 * length
    )


def _legs(bones: _Bones, given: Roles) -> Roles:
    pair = _leg_pair(bones)
    if pair is None:
        return {}
    if not _is_left(bones, *pair, given):
        pair = pair[::-1]
    return {
        f"{side}_{part}": bone
        for side, leg in zip(SIDES, pair, strict=True)
        for part, bone in zip(LEG, leg, strict=False)
    }


def _is_left(bones: _Bones, one: Limb, other: Limb, given: Roles) -> bool:
    for role, bone in given.items():
        side, _, part = role.partition("_")
        for leg in (one, other):
            if part in LEG and leg[0] in bones.lines[bone]:
                return (leg is one) == (side == "left")
    front = unit(np.cross(bones.heads[one[0]] - bones.heads[other[0]], UP))
    ahead = 0.0
    for leg in (one, other):
        hip, knee, ankle = bones.heads[list(leg)] @ front
        toes = bones.heads[bones.under(leg[2])] @ front - ankle
        ahead += toes.max(initial=0) + toes.min(initial=0)
        ahead += 0.7 * (bones.tails[leg[2]] @ front - ankle) + knee - (hip + ankle) / 2
    if abs(ahead) > 0.005 * bones.distance(one[0], one[2]):
        return ahead > 0
    named = [bool(_LEFT.search(bones.names[leg[0]])) for leg in (one, other)]
    return named[0] if named[0] != named[1] else front[1] < 0  # Blender's front is -Y.


class _Figure:
    """Finds the rest, in leg lengths from between the hips: x to the left, y back and z up."""

    def __init__(self, bones: _Bones, legs: Roles) -> None:
        self.bones, self.legs = bones, dict(legs)
        self.hips = [legs[f"{side}_hip"] for side in SIDES]
        left, right = bones.heads[self.hips]
        across = unit((left - right) * (1, 1, 0))
        axes = np.array([across, np.cross(UP, across), UP])
        hip, knee, foot = (legs[f"left_{part}"] for part in LEG[:3])
        self.length = bones.distance(hip, knee) + bones.distance(knee, foot)
        self.places = (bones.heads - (left + right) / 2) @ axes.T / self.length

    def toe(self, side: str) -> Roles:
        knee, foot = self.legs[f"{side}_knee"], self.legs[f"{side}_foot"]
        front = unit(np.cross(self.places[foot] - self.places[knee], (1, 0, 0)))
        ahead = (self.places - self.places[foot]) @ front
        tip = max(self.bones.under(foot), key=lambda bone: ahead[bone], default=None)
        if tip is None or ahead[tip] < 0.03:
            return {}
        line = self.bones.lines[tip][len(self.bones.lines[foot]) :]
        return {f"{side}_toe": next(bone for bone in line if ahead[bone] > 0.4 * ahead[tip])}

    def arm(self, side: str) -> Roles:
        bones, out = self.bones, self.places[:, 0] * (1 if side == "left" else -1)
        costs: list[tuple[float, Limb]] = []
        for leaf in bones.leaves:
            line = list(itertools.dropwhile(lambda bone: out[bone] < 0.07, bones.lines[leaf]))
            is_leg = any(hip in bones.lines[leaf] for hip in self.hips)
            if len(line) >= 3 and self.places[line[0], 2] > 0.15 and not is_leg:
                costs += self._arms_along(line, out[line[0]])
        if not costs:
            return {}
        cost, arm = min(costs)
        if cost > 1 or bones.fork([arm[0], *self.hips]) is None:
            return {}
        return {f"{side}_{part}": bone for part, bone in zip(ARM, arm, strict=True)}

    def _arms_along(self, line: list[int], start: float) -> Iterator[tuple[float, Limb]]:
        bones = self.bones
        steps = np.linalg.norm(np.diff(self.places[line], axis=0), axis=1)
        along = start + np.concatenate([[0], np.cumsum(steps)])
        reach = along[-1] + steps[-1] / 2
        for picks in itertools.combinations(range(min(len(line), 9)), 3):
            arm = (line[picks[0]], line[picks[1]], line[picks[2]])
            upper, lower = (bones.distance(*ends) / self.length for ends in (arm[:2], arm[1:]))
            if min(upper, lower) < max(0.08, 0.45 * max(upper, lower)):
                continue
            cost = np.abs(along[list(picks)] / reach - _ALONG_ARM).sum()
            cost += abs(upper - lower) / reach + abs(reach - _REACH) / 2
            cost += abs(self.places[arm[0], 2] - _TORSO) + 1e-6 * sum(picks)
            for share, off in bones.skipped(arm):
                cost += 2 * off + (0.02 if 0.25 < share < 0.75 else 0.12)
            has_fingers = bones.parents.count(arm[2]) > 1
            yield float(cost - 0.1 * has_fingers - 0.02 * bones.merit(arm, "arm|hand")), arm

    def head(self, roles: Roles) -> Roles:
        bones = self.bones
        shoulders = [roles[role] for side in SIDES if (role := f"{side}_shoulder") in roles]
        chest = bones.fork(shoulders if len(shoulders) == 2 else self.hips)
        base = self.places[shoulders].mean(axis=0) if len(shoulders) == 2 else _TORSO * UP
        near = [] if chest is None else bones.under(chest)
        near = [bone for bone in near if abs(self.places[bone, 0] - base[0]) < 0.1]
        near = [bone for bone in near if self.places[bone, 2] > base[2] - 0.02]
        if not near:
            return {}

        def cost(bone: int) -> float:
            # A face and hair branch from the head, and so are not it.
            forks = [bones.parents.count(above) > 1 for above in bones.lines[bone] if above in near]
            astray = float(np.linalg.norm((self.places[bone] - base - _NECK * UP) * (1, 0.5, 1)))
            named = bones.merit([bone], "head")
            return astray - 0.05 * (forks[-1] + named) + 0.1 * any(forks[:-1])

        head = min(near, key=cost)
        while bones.parents[head] in near and bones.distance(head, bones.parents[head]) < 1e-6:
            head = bones.parents[head]
        return {"head": head}

    def trunk(self, roles: Roles) -> Roles:
        bones = self.bones
        upper = [roles[r] for r in ("head", "left_shoulder", "right_shoulder") if r in roles]
        upper = [bone for bone in upper if bones.fork([bone, *self.hips]) is not None]
        root = bones.fork([*self.hips, *upper])
        if root is None:
            raise InputError("its legs hang from no common bone. Parent both to the pelvis.")
        chest = bones.fork(upper)
        with_legs = {bone for hip in self.hips for bone in bones.lines[hip]}
        spine = [] if chest is None else [b for b in bones.lines[chest] if b not in with_legs]
        return {"root": root} | ({"spine": spine[0]} if spine else {})


def _check_limbs(bones: _Bones, roles: Roles, given: Roles) -> None:
    for side, parts in itertools.product(SIDES, (LEG, ARM)):
        limb = [role for part in parts if (role := f"{side}_{part}") in roles]
        for upper, lower in itertools.pairwise(limb):
            if roles[upper] not in bones.lines[roles[lower]][:-1]:
                raise _misplaced(bones, roles, upper, lower, given)
    for part in (*LEG, *ARM):
        left, right = (f"{side}_{part}" for side in SIDES)
        if left in roles and roles[left] == roles.get(right):
            raise InputError(
                f"{bone_setting(left)} and {bone_setting(right)} are both "
                f"'{bones.names[roles[left]]}'. Give each side its own bone."
            )


def _check_root(bones: _Bones, roles: Roles, given: Roles) -> None:
    for role in (*NEEDED, *given):
        if role != "root" and roles["root"] not in bones.lines[roles[role]][:-1]:
            raise _misplaced(bones, roles, "root", role, given)
    if "spine" in given and any(given["spine"] in bones.lines[roles[role]] for role in NEEDED):
        raise InputError(
            f"{bone_setting('spine')} is '{bones.names[given['spine']]}', which carries a leg. "
            "Choose the lowest bone that carries only the upper body."
        )


def _misplaced(bones: _Bones, roles: Roles, upper: str, lower: str, given: Roles) -> InputError:
    blamed, other = (lower, upper) if lower in given else (upper, lower)
    relation = "hang from" if blamed == lower else "carry"
    return InputError(
        f"{bone_setting(blamed)} is '{bones.names[roles[blamed]]}', which does not {relation} the "
        f"{other.replace('_', ' ')} '{bones.names[roles[other]]}'. Choose another bone, or set "
        f"{bone_setting(other)} too."
    )
