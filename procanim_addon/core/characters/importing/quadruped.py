"""Finds the four legs, the head and the root of an animal that stands on all fours at rest."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..quaternions import UP, unit
from ..skeleton import LEG, LEGS
from . import naming
from .bone_tree import Bones, Roles

_FRONT = {"front", "fore", "forearm", "foreleg", "arm", "hand", "scapula", "humerus"}
_HIND = {"back", "hind", "hindleg", "rear", "thigh", "pelvis", "femur"}
_GIRDLE = "scapula|clavicle|collar|pelvis"
#: The foot begins at the first joint that is this low, as a fraction of the hip's height.
_FETLOCK = 0.25


class _Pair(NamedTuple):
    """Two like chains of bones that come down to the floor side by side."""

    chains: tuple[list[int], list[int]]
    top: np.ndarray  # (3,): between their first joints.
    across: np.ndarray  # (3,): level, from the second chain to the first.
    drop: float


def find_roles(bones: Bones, given: Roles) -> Roles:
    """Return an animal's roles, or none if the bones are not those of one."""
    found = next((two for two in itertools.combinations(_pairs(bones), 2) if _in_file(*two)), None)
    if found is None:
        return {}
    hind, fore = found if _votes_for_second(bones, *found, given) > 0 else found[::-1]
    forward = unit((fore.top - hind.top) * (1, 1, 0))
    roles: Roles = {}
    for pair, names in ((hind, LEGS[:2]), (fore, LEGS[2:])):
        chains = pair.chains if np.cross(pair.across, UP) @ forward > 0 else pair.chains[::-1]
        joints = _joints(bones, pair)
        for name, chain in zip(names, chains, strict=True):
            roles |= {f"{name}_{part}": chain[at] for part, at in zip(LEG, joints, strict=False)}
    roles = _head(bones, fore, forward) | roles
    root = bones.fork(roles.values())
    return {} if root is None else {"root": root} | roles


def _pairs(bones: Bones) -> list[_Pair]:
    """Return the likeliest pairs of legs, best first."""
    heights = bones.heads[:, 2]
    tips = [leaf for leaf in bones.leaves if len(bones.lines[leaf]) > 3]
    floor = heights[tips].min(initial=np.inf)
    tips = [tip for tip in tips if heights[tip] - floor <= 0.3 * (heights.max() - floor)]
    ranked: dict[tuple[int, int], tuple[float, _Pair]] = {}
    for ends in itertools.combinations(tips, 2):
        if len(bones.lines[ends[0]]) != len(bones.lines[ends[1]]):
            continue
        if (fork := bones.fork(ends)) is None:
            continue
        one, other = (bones.lines[end][len(bones.lines[fork]) :] for end in ends)
        while len(one) > 3 and bones.distance(one[0], other[0]) < 1e-3 * np.ptp(heights):
            one, other = one[1:], other[1:]
        ours, theirs = ([*itertools.starmap(bones.distance, itertools.pairwise(chain))]
                        for chain in (one, other))  # fmt: skip
        drop = float(heights[one[0]] - heights[one[-1]])
        if (
            len(one) >= 3
            and drop > 0.35 * sum(ours)
            and math.dist(ours, theirs) < 0.08 * drop
            and abs(heights[one[0]] - heights[other[0]]) < 0.1 * drop
            and heights[list(ends)].max() - floor < 0.4 * drop
        ):
            across = (bones.heads[one[:2]] - bones.heads[other[:2]]).mean(axis=0) * (1, 1, 0)
            pair = _Pair((one, other), bones.heads[[one[0], other[0]]].mean(axis=0), across, drop)
            rank = drop * (1 + bones.merit(one + other, "leg|foot|hoof|paw"))
            if rank > ranked.get(key := (one[0], other[0]), (0.0,))[0]:
                ranked[key] = rank, pair
    return [pair for _, pair in sorted(ranked.values(), key=lambda entry: -entry[0])[:30]]


def _in_file(one: _Pair, other: _Pair) -> bool:
    """Return whether one pair stands a body's length ahead of the other, unlike a skirt's."""
    between, drops = (one.top - other.top) * (1, 1, 0), (one.drop, other.drop)
    length, widths = np.linalg.norm(between), np.linalg.norm([one.across, other.across], axis=1)
    return bool(
        length > max(0.4 * max(drops), widths.max())
        and widths.min() > 0.04 * max(drops)
        and min(drops) > 0.45 * max(drops)
        and all(abs(unit(pair.across) @ between) < 0.3 * length for pair in (one, other))
    )


def _votes_for_second(bones: Bones, one: _Pair, other: _Pair, given: Roles) -> float:
    """Weigh the evidence that `other` is the forelegs. No one sign holds for every animal."""
    way = unit((other.top - one.top) * (1, 1, 0))
    ahead = (bones.heads - (one.top + other.top) / 2) @ way
    votes = -0.1 * way[1]  # Blender's front is -Y.
    for pair, sign in ((one, -1), (other, 1)):
        own = {*pair.chains[0], *pair.chains[1]}
        said = {word for bone in own for word in naming.words(bones.names[bone])}
        votes += 2 * sign * (bool(said & _FRONT) - bool(said & _HIND))
        votes -= 100 * sign * any(given.get(f"{s}_{p}") in own for s in LEGS[:2] for p in LEG)
        chain = pair.chains[0]
        votes += naming.side(bones.names[chain[1]]) * np.sign(np.cross(pair.across, UP) @ way)
        toes = ahead[chain[-1]] - ahead[chain[_joints(bones, pair)[2]]]
        votes += 0.6 * np.clip(toes / (0.03 * pair.drop), -1, 1)
        votes += 0.25 * sign * np.clip(len(bones.lines[chain[0]]), 0, 5)  # Rigs start at the hips.
    for choices, sign in (("head|neck|jaw", 3), ("tail", -3)):
        named = [bone for bone, name in enumerate(bones.names) if naming.is_called(name, choices)]
        votes += sign * np.sign(ahead[named].sum())
    return float(votes + np.sign(ahead[bones.heads[:, 2].argmax()]))


def _joints(bones: Bones, pair: _Pair) -> list[int]:
    """Return where the hip, knee, foot and any toe are along each chain of a pair."""
    chain = pair.chains[0]
    points = bones.heads[chain]
    out, heights = (
        np.abs((points - pair.top) @ unit(pair.across)),
        points[:, 2] - points[:, 2].min(),
    )

    def foot_below(hip: int) -> int:
        low = (at for at in range(hip + 2, len(chain)) if heights[at] < _FETLOCK * heights[hip])
        return next(low, len(chain) - 1)

    # A shoulder blade or a half of the pelvis starts near the backbone.
    is_girdle = out[0] < 0.7 * out[1] or naming.is_called(bones.names[chain[0]], _GIRDLE)
    hip = int(is_girdle and foot_below(0) > 2)
    foot = foot_below(hip)

    def slack(knee: int) -> float:
        """IK can lengthen a leg only at a joint that is bent."""
        upper, lower = np.linalg.norm(points[[hip, foot]] - points[knee], axis=1)
        return float(upper + lower + 0.05 * min(upper, lower))

    toe = min(range(foot + 1, len(chain)), key=lambda at: heights[at], default=None)
    return [hip, max(range(hip + 1, foot), key=slack), foot, *([] if toe is None else [toe])]


def _head(bones: Bones, fore: _Pair, forward: np.ndarray) -> Roles:
    offsets = (bones.heads - fore.top) / fore.drop
    chest = bones.fork(chain[0] for chain in fore.chains)
    near = [
        bone
        for bone in ([] if chest is None else bones.under(chest))
        if offsets[bone] @ forward > 0 and abs(offsets[bone] @ unit(fore.across)) < 0.03
    ]
    if named := [bone for bone in near if naming.is_called(bones.names[bone], "head|skull")]:
        return {"head": named[0]}
    if not near:
        return {}
    # Ears and a jaw branch from the head.
    line = [
        b for b in bones.lines[max(near, key=lambda b: offsets[b] @ (forward + UP))] if b in near
    ]
    return {"head": next((bone for bone in line if bones.parents.count(bone) > 1), line[-1])}
