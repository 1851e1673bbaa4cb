"""Finds the toes, arms, head and trunk of a figure whose legs are known."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...base.errors import InputError
from ..quaternions import UP, between, rotate, unit
from ..skeleton import ARM, LEG, SIDES
from . import naming
from .bone_tree import Bones, Limb, Roles

#: Where the shoulder, elbow and wrist lie on the way from the breastbone to the fingertips.
_ALONG_ARM = np.array([0.22, 0.54, 0.84])
#: In leg lengths: that way, the shoulders above the hips, and the skull's base above those.
_REACH, _TORSO, _NECK = 0.95, 0.55, 0.19
#: The cost of an arm that is named as one. No other is as low.
_NAMED = -1.0


class Figure:
    """Finds roles by position, in leg lengths from between the hips: x left, y back and z up."""

    def __init__(self, bones: Bones, legs: Roles) -> None:
        self.bones, self.legs = bones, dict(legs)
        self.hips = [legs[f"{side}_hip"] for side in SIDES]
        left, right = bones.heads[self.hips]
        across = unit((left - right) * (1, 1, 0))
        axes = np.array([across, np.cross(UP, across), UP])
        hip, knee, foot = (legs[f"left_{part}"] for part in LEG[:3])
        self.length = bones.distance(hip, knee) + bones.distance(knee, foot)
        self.positions = (bones.heads - (left + right) / 2) @ axes.T / self.length
        #: The same with the chest square over the hips, since a rest pose may be a frame of a turn.
        self.squared = self._squared()

    def _upper_leaves(self) -> list[int]:
        lines = self.bones.lines
        return [leaf for leaf in self.bones.leaves if not set(self.hips) & set(lines[leaf])]

    def _squared(self) -> np.ndarray:
        """Find the chest as the fork of the longest two chains that are alike, and level it."""
        bones, at = self.bones, self.positions
        steps = np.linalg.norm(at - at[bones.parents], axis=1).tolist()
        longest, shoulders = 0.4, None
        for ends in itertools.combinations(self._upper_leaves(), 2):
            lines = [bones.lines[end] for end in ends]
            if len(lines[0]) != len(lines[1]) or lines[0][0] != lines[1][0]:
                continue
            twins = [[a, b] for a, b in zip(*lines, strict=True) if a != b]
            ours, theirs = ([steps[twin[side]] for twin in twins[1:]] for side in (0, 1))
            if len(twins) > 2 and sum(ours) > longest and math.dist(ours, theirs) < 0.05:
                wide = (t for t in twins[:2] if bones.distance(*t) > 0.1 * self.length)
                if (first := next(wide, None)) and at[first, 2].mean() > 0.15:
                    longest, shoulders = sum(ours), at[first]
        if shoulders is None:
            return at
        middle, across = shoulders.mean(axis=0), unit(shoulders[0] - shoulders[1])
        if abs(across[0]) < 0.5:
            return at
        level = between(across * np.sign(across[0]), np.array([1.0, 0, 0]))
        return rotate(level, at - middle) + np.array([0, middle[1], np.hypot(*middle[::2])])

    def toe(self, side: str) -> Roles:
        knee, foot = self.legs[f"{side}_knee"], self.legs[f"{side}_foot"]
        front = unit(np.cross(self.positions[foot] - self.positions[knee], (1, 0, 0)))
        ahead = (self.positions - self.positions[foot]) @ front
        tip = max(self.bones.under(foot), key=lambda bone: ahead[bone], default=None)
        if tip is None or ahead[tip] < 0.03:
            return {}
        line = self.bones.lines[tip][len(self.bones.lines[foot]) :]
        return {f"{side}_toe": next(bone for bone in line if ahead[bone] > 0.4 * ahead[tip])}

    def arm(self, side: str) -> Roles:
        bones, out = self.bones, self.squared[:, 0] * (1 if side == "left" else -1)
        is_trunk = (out < 0.07) | (self.squared[:, 2] < 0.15)
        costs: list[tuple[float, Limb]] = []
        for leaf in self._upper_leaves():
            line = list(itertools.dropwhile(lambda bone: is_trunk[bone], bones.lines[leaf]))
            if len(line) >= 3:
                costs += self._arms_along(line, out[line[0]])
            named = naming.limb_along(bones.names, bones.lines[leaf], naming.ARM)
            if named and out[named[0]] > 0.02 and self._could_be_arm(named):
                costs.append((_NAMED - 0.02 * bones.merit(named, "arm|hand"), named))
        if not costs:
            return {}
        cost, arm = min(costs)
        if cost > 1 or bones.fork([arm[0], *self.hips]) is None:
            return {}
        return {f"{side}_{part}": bone for part, bone in zip(ARM, arm, strict=True)}

    def _could_be_arm(self, arm: Limb) -> bool:
        upper, lower = (self.bones.distance(*ends) / self.length for ends in (arm[:2], arm[1:]))
        return (
            self.squared[arm[0], 2] > 0.15
            and min(upper, lower) > max(0.04, 0.25 * max(upper, lower))
            and all(off < 0.15 for _, off in self.bones.skipped(arm))
        )

    def _arms_along(self, line: list[int], start: float) -> Iterator[tuple[float, Limb]]:
        bones = self.bones
        steps = np.linalg.norm(np.diff(self.positions[line], axis=0), axis=1)
        along = start + np.concatenate([[0], np.cumsum(steps)])
        fingers = [bones.branches[bone] for bone in line]
        for picks in itertools.combinations(range(min(len(line), 9)), 3):
            arm = (line[picks[0]], line[picks[1]], line[picks[2]])
            upper, lower = (bones.distance(*ends) / self.length for ends in (arm[:2], arm[1:]))
            if min(upper, lower) < max(0.08, 0.45 * max(upper, lower)):
                continue
            # A hand that shows itself by its fingers may be of any size.
            reaches = [along[-1] + steps[-1] / 2]
            reaches += [along[picks[2]] / _ALONG_ARM[2]] if fingers[picks[2]] > 1 else []
            cost = min(
                np.abs(along[list(picks)] / reach - _ALONG_ARM).sum()
                + abs(upper - lower) / reach
                + abs(reach - _REACH) / 2
                for reach in reaches
            )
            cost += 0.5 * (max(fingers[picks[0] : picks[2]]) > 2)
            cost += abs(self.squared[arm[0], 2] - _TORSO) + 1e-6 * sum(picks)
            for fraction, off in bones.skipped(arm):
                cost += 2 * off + (0.02 if 0.25 < fraction < 0.75 else 0.12)
            has_fingers = bones.parents.count(arm[2]) > 1
            yield float(cost - 0.1 * has_fingers - 0.02 * bones.merit(arm, "arm|hand")), arm

    def head(self, roles: Roles) -> Roles:
        bones = self.bones
        shoulders = [roles[role] for side in SIDES if (role := f"{side}_shoulder") in roles]
        chest = bones.fork(shoulders if len(shoulders) == 2 else self.hips)
        base = self.squared[shoulders].mean(axis=0) if len(shoulders) == 2 else _TORSO * UP
        near = [] if chest is None else bones.under(chest)
        near = [bone for bone in near if self.squared[bone, 2] > base[2] - 0.02]
        called = [bone for bone in near if naming.is_called(bones.names[bone], "head")]
        # A head may be tilted off the middle, or sit on a neck of any length.
        near = called or [bone for bone in near if abs(self.squared[bone, 0] - base[0]) < 0.1]
        if not near:
            return {}

        def cost(bone: int) -> float:
            # A face and hair branch from the head, and so are not it.
            forks = [bones.parents.count(above) > 1 for above in bones.lines[bone] if above in near]
            astray = float(np.linalg.norm((self.squared[bone] - base - _NECK * UP) * (1, 0.5, 1)))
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
