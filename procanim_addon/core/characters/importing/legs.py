"""Finds the two legs among a figure's bones, and which of them is the left."""

from __future__ import annotations

import itertools
import math
import re

import numpy as np

from ..quaternions import UP, unit
from ..skeleton import LEG, SIDES
from . import naming
from .bone_tree import Bones, Limb, Roles

_LEFT = re.compile(r"(?i:left)|(^|[^A-Za-z])[lL]([^a-z]|$)")


def find_legs(bones: Bones, given: Roles) -> Roles:
    """Return the roles of both legs' hips, knees and feet, or none."""
    pair = leg_pair(bones)
    if pair is None:
        return {}
    if not _is_left(bones, *pair, given):
        pair = pair[::-1]
    return {
        f"{side}_{part}": bone
        for side, leg in zip(SIDES, pair, strict=True)
        for part, bone in zip(LEG, leg, strict=False)
    }


def leg_pair(bones: Bones) -> tuple[Limb, Limb] | None:
    """Return the two chains of bones that are most like legs side by side, if any."""
    heights = bones.heads[:, 2]
    if len(heights) < 7:
        return None
    scores: dict[Limb, float] = {}
    for foot in np.flatnonzero(heights < (heights.min() + heights.max()) / 2).tolist():
        # A leg with twist bones has six joints at most above its ankle.
        uppers = itertools.combinations(bones.lines[foot][-7:-1], 2)
        legs = {(hip, knee, foot): leg_score(bones, (hip, knee, foot)) for hip, knee in uppers}
        scores |= {leg: score for leg, score in legs.items() if score > 0}
    # Legs reach lower than arms that hang. Of joints in one place, the topmost bone is taken.
    soles = {foot: heights[[foot, *bones.under(foot)]].min() for foot in {leg[2] for leg in scores}}
    ranks = {leg: score - 2 * soles[leg[2]] - 1e-5 * score * len(bones.lines[leg[2]])
             for leg, score in scores.items()}  # fmt: skip
    best = sorted(ranks, key=lambda leg: -ranks[leg])[:100]
    pairs = sorted(itertools.combinations(best, 2), key=lambda p: -ranks[p[0]] - ranks[p[1]])
    return next((pair for pair in pairs if _side_by_side(bones, *pair)), None)


def leg_score(bones: Bones, leg: Limb) -> float:
    """Return about its length, less for all that is unlike a leg; 0 or less if it is none."""
    thigh, shin = bones.distance(*leg[:2]), bones.distance(*leg[1:])
    is_named = naming.limb_along(bones.names, bones.lines[leg[2]], naming.LEG) == leg
    if min(thigh, shin) <= (0.25 if is_named else 0.4) * max(thigh, shin):
        return 0.0
    # Loose enough for a rest pose that is a frame of a run.
    top, middle, bottom = (bones.positions[bone][2] for bone in leg)
    if top - middle < 0.5 * thigh or top - bottom < 0.3 * (thigh + shin):
        return 0.0
    knee, ankle = bones.heads[list(leg[1:])]
    # A foot leaves the line of the shin, where a skirt or a tail goes straight on.
    ends = [*bones.heads[bones.under(leg[2])], bones.tails[leg[2]]]
    aside = np.linalg.norm(np.cross(ends - ankle, (ankle - knee) / shin), axis=1)
    has_foot = (aside > np.maximum(0.5 * np.linalg.norm(ends - ankle, axis=1), 0.05 * shin)).any()
    crooked = sum(off + 0.05 * (not 0.2 < along < 0.8) for along, off in bones.skipped(leg))
    worth = 1 + 0.5 * has_foot - 4 * crooked + 0.02 * bones.merit(leg, "leg|thigh|foot")
    return (thigh + shin) * (worth + 0.5) if is_named else 2 * min(thigh, shin) * worth


def _side_by_side(bones: Bones, a: Limb, b: Limb) -> bool:
    if a[0] in bones.lines[b[0]] or b[0] in bones.lines[a[0]]:
        return False
    ours, theirs = ([bones.distance(*leg[:2]), bones.distance(*leg[1:])] for leg in (a, b))
    length = sum(ours)
    return (
        bones.lines[a[0]][0] == bones.lines[b[0]][0]
        and 0.04 * length < bones.distance(a[0], b[0]) < 1.5 * length
        and abs(bones.positions[a[0]][2] - bones.positions[b[0]][2]) < 0.08 * length
        and math.dist(ours, theirs) < 0.12 * length
    )


def _is_left(bones: Bones, one: Limb, other: Limb, given: Roles) -> bool:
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
