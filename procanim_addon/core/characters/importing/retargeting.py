"""Moves a captured clip onto a skeleton with other bone lengths, names or rest pose."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.errors import InputError
from .. import quaternions
from ..clips import Clip
from ..skeleton import SIDES, Skeleton
from . import stances
from .takes import Capture, onward

#: For a bone of the rig, the bone of the file that moves it.
Pairs = dict[int, int]


def commonest(captures: Sequence[Capture]) -> Capture:
    """Return a capture with the most common hierarchy, then bone names, then proportions."""
    for trait in (
        lambda skeleton: tuple(len(_line(skeleton, bone)) for bone in skeleton.roles.values()),
        lambda skeleton: tuple(sorted(_plain_names(skeleton))),
        lambda skeleton: round(skeleton.leg_length, 3),
    ):
        traits = [trait(capture.skeleton) for capture in captures]
        winner = Counter(traits).most_common(1)[0][0]
        captures = [one for one, own in zip(captures, traits, strict=True) if own == winner]
    return min(captures, key=lambda capture: capture.is_posed)


def retargeted(capture: Capture, rig: Skeleton, any_hierarchy: bool = False) -> tuple[Clip, str]:
    """Return the clip on the rig, and a note of how their side branches differ, if they do."""
    source, clip = capture.skeleton, capture.clip
    if len(source.legs) != len(rig.legs):
        raise InputError(
            f"it walks on {len(source.legs)} legs and the rig on {len(rig.legs)}. "
            "Import it onto a rig of its own."
        )
    pairs = _by_name(source, rig)
    if pairs:  # The artist may have chosen other roles than were found in the file.
        source = replace(source, roles={role: pairs[bone] for role, bone in rig.roles.items()})
    else:
        pairs = _by_role(source, rig, any_hierarchy)
    is_same = _same_build(source, rig, pairs)
    fits = _fits(source, rig, pairs, is_same or capture.is_posed or stances.is_posed(rig))
    pose = source.pose(clip.root, clip.rotations)
    orientations = np.empty((len(clip), len(rig.names), 4))
    for bone, parent in enumerate(rig.parents):
        if bone in pairs:
            orientations[:, bone] = quaternions.product(
                pose.orientations[:, pairs[bone]], fits[bone]
            )
        else:
            orientations[:, bone] = orientations[:, parent]
    # It is the hips that must travel in proportion for the feet to stay planted.
    rotations, ratio = rig.local(orientations), rig.leg_length / source.leg_length
    own = rig.pose(np.zeros_like(clip.root), rotations)
    hips = [f"{side}_hip" for side in SIDES]
    root = np.mean([ratio * pose.head(hip) - own.head(hip) for hip in hips], axis=0)
    if not is_same:
        root = root + (_ankle_height(rig) - ratio * _ankle_height(source)) * quaternions.UP
    used = {above for bone in pairs.values() for above in _line(source, bone)}
    differences = [
        text.format(listed)
        for text, listed in (
            ("bones that the rig lacks are left out ({})", _others(source, used)),
            ("bones that only the rig has stay at rest ({})", _others(rig, set(pairs))),
        )
        if listed
    ]
    return replace(clip, root=root, rotations=rotations), ", and ".join(differences)


def _others(skeleton: Skeleton, bones: set[int]) -> str:
    """List a few of the other bones by name, except the tips that exporters add."""
    others = [name for bone, name in enumerate(skeleton.names) if bone not in bones]
    others = [name for name in others if not re.search(r"(end|nub|site)\d*$", name, re.IGNORECASE)]
    return ", ".join(others[:3]) + (f" and {len(others) - 3} more" if len(others) > 3 else "")


def _line(skeleton: Skeleton, bone: int) -> list[int]:
    return [*_line(skeleton, skeleton.parents[bone]), int(bone)] if bone >= 0 else []


def _plain_names(skeleton: Skeleton) -> list[str]:
    """Return bone names without a namespace such as "mixamorig:", or any other shared prefix."""
    names = [re.split(r"[:|]", name)[-1] for name in skeleton.names]
    shared = os.path.commonprefix([names[bone] for bone in skeleton.roles.values()])  # noqa: RUF071
    return [re.sub(r"[\W_]", "", name.removeprefix(shared)).lower() for name in names]


def _by_name(source: Skeleton, rig: Skeleton) -> Pairs:
    """Pair bones by name, or none unless each with a role has a namesake in the same place."""
    theirs, pairs = _plain_names(source), {0: 0}
    for bone, name in enumerate(_plain_names(rig)):
        children = np.flatnonzero(source.parents == pairs.get(rig.parents[bone], -2))
        for child in (child for child in children if theirs[child] == name):
            pairs[bone] = int(child)
    # Numbered bones can agree in name by chance, with the limbs in another order.
    for role, bone in rig.roles.items():
        if bone not in pairs:
            return {}
        lines = _line(source, pairs[bone]), _line(source, source.roles.get(role, pairs[bone]))
        if lines[0][-1] not in lines[1] and lines[1][-1] not in lines[0]:
            return {}
    return pairs


def _by_role(source: Skeleton, rig: Skeleton, any_hierarchy: bool) -> Pairs:
    pairs = {0: 0}
    for role, bone in rig.roles.items():
        if role not in source.roles:
            if any_hierarchy or role.endswith("toe"):
                continue
            raise _other_hierarchy(f"it has no {role.replace('_', ' ')} bone")
        ours = _line(rig, bone)
        theirs = _line(source, source.roles[role])
        if len(ours) != len(theirs) and not any_hierarchy:
            raise _other_hierarchy(
                f"its {role.replace('_', ' ')} '{source.names[theirs[-1]]}' is bone number "
                f"{len(theirs)} from the pelvis, and the rig's is number {len(ours)}"
            )
        ours = ours[max(index for index, one in enumerate(ours) if one in pairs) :]
        theirs = theirs[theirs.index(pairs[ours[0]]) if pairs[ours[0]] in theirs else 0 :]
        pairs |= _along(source, theirs, rig, ours)
    return pairs


def _other_hierarchy(difference: str) -> InputError:
    return InputError(
        f"it has another hierarchy than the rig: {difference}. Import it onto a rig of its own, "
        "or turn on Any Hierarchy (any_hierarchy=True) to carry it over limb by limb."
    )


def _along(source: Skeleton, theirs: list[int], rig: Skeleton, ours: list[int]) -> Pairs:
    """Pair the bones of two chains, whose first ones are paired already."""
    if len(ours) == len(theirs):
        return dict(zip(ours[1:], theirs[1:], strict=True))

    def fractions(skeleton: Skeleton, chain: list[int]) -> np.ndarray:
        steps = np.linalg.norm(np.diff(skeleton.heads[chain], axis=0), axis=1)
        return np.concatenate([[0], np.cumsum(steps)]) / max(steps.sum(), 1e-9)

    middles = (fractions(rig, ours)[1:-1] + fractions(rig, ours)[2:]) / 2
    nearest = np.searchsorted(fractions(source, theirs)[:-1], middles, side="right") - 1
    inner = {bone: theirs[index] for bone, index in zip(ours[1:-1], nearest, strict=True)}
    return inner | {ours[-1]: theirs[-1]}


def _same_build(source: Skeleton, rig: Skeleton, pairs: Pairs) -> bool:
    """Return whether all bones are in proportion, so that the rest poses differ only as poses."""
    ours, theirs = (
        np.linalg.norm(one.heads[bones] - one.heads[one.parents[bones]], axis=1) / one.leg_length
        for one, bones in ((rig, list(pairs)[1:]), (source, list(pairs.values())[1:]))
    )
    return bool(np.abs(ours - theirs).max() < 1e-3)


def _fits(source: Skeleton, rig: Skeleton, pairs: Pairs, is_posed: bool) -> np.ndarray:
    """Return each bone's rotation from the rig's rest pose to the file's, and pair the fingers.

    Limbs are brought into line, since rest poses hold them in a T or an A. The trunk and feet are
    not: there another direction is another build, unless `is_posed` says otherwise. Nor are an
    animal's legs, which it stands on at rest.
    """
    facing = quaternions.yaw(_angle_about(quaternions.UP, rig.forward, source.forward))
    limbs = {
        rig.roles[ends[0]]: [stances.way(skeleton, *ends) for skeleton in (rig, source)]
        for ends in stances.SEGMENTS
        if len(rig.legs) == 2 and all(role in rig.roles and role in source.roles for role in ends)
    }
    feet = {rig.roles[f"{side}_foot"]: side for side in SIDES}
    fits = np.empty((len(rig.names), 4))
    for bone, parent in enumerate(rig.parents):
        fit = fits[parent] if parent >= 0 else facing
        if bone in limbs:
            fit = _aimed(fit, *limbs[bone])
        elif is_posed and bone in pairs:
            fit = _posed_fit(source, rig, pairs, bone, fit)
        elif bone in feet and len(rig.legs) == 2:
            # Legs that are spread at rest take the feet with them; knees that are bent do not.
            ours, theirs = (
                stances.way(s, f"{feet[bone]}_hip", f"{feet[bone]}_foot") for s in (rig, source)
            )
            spread = _angle_about(source.forward, quaternions.rotate(facing, ours), theirs)
            fit = quaternions.product(quaternions.about(source.forward, spread), facing)
        fits[bone] = fit
        if bone in pairs:
            _pair_children(source, rig, pairs, bone, fit)
    return fits


def _aimed(fit: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return quaternions.product(quaternions.between(quaternions.rotate(fit, ours), theirs), fit)


def _angle_about(axis: np.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    return float(np.arctan2(np.cross(a, b) @ axis, a @ b - (a @ axis) * (b @ axis)))


def _posed_fit(
    source: Skeleton, rig: Skeleton, pairs: Pairs, bone: int, fit: np.ndarray
) -> np.ndarray:
    """Return the rotation that brings the bone's children nearest to where the file has them."""
    children = [child for child in np.flatnonzero(rig.parents == bone) if child in pairs]
    ours = rig.heads[children] - rig.heads[bone]
    theirs = source.heads[[pairs[child] for child in children]] - source.heads[pairs[bone]]
    way, aim = onward(rig, bone), onward(source, pairs[bone])
    if min(np.linalg.norm(way), np.linalg.norm(aim)) < 1e-3 * rig.size:
        return fit
    fit, axis = _aimed(fit, way, aim), quaternions.unit(aim)
    ours, theirs = (np.cross(axis, each) for each in (quaternions.rotate(fit, ours), theirs))
    epsilon = 1e-5 * rig.size * source.size  # Children on the axis say nothing of a twist about it.
    twist = np.arctan2(np.sum(np.cross(ours, theirs) @ axis), np.sum(ours * theirs) + epsilon)
    return quaternions.product(quaternions.about(axis, twist), fit)


def _pair_children(
    source: Skeleton, rig: Skeleton, pairs: Pairs, bone: int, fit: np.ndarray
) -> None:
    """Pair branches that carry no role, by their direction, if the two have the same ones."""

    def branches(skeleton: Skeleton, parent: int, taken: set[int]) -> list[tuple[int, int]]:
        masks = {int(b): skeleton.below(b) for b in np.flatnonzero(skeleton.parents == parent)}
        taken = taken | set(skeleton.roles.values())
        return [(b, int(mask.sum())) for b, mask in masks.items() if not mask[list(taken)].any()]

    def direction(skeleton: Skeleton, child: int) -> np.ndarray:
        middle = skeleton.tails[skeleton.below(child)].mean(axis=0)
        return quaternions.unit(middle - skeleton.heads[skeleton.parents[child]])

    ours = branches(rig, bone, set(pairs))
    theirs = branches(source, pairs[bone], set(pairs.values()))
    if sorted(size for _, size in ours) != sorted(size for _, size in theirs):
        return
    likeness = {
        (a, b): quaternions.rotate(fit, direction(rig, a)) @ direction(source, b)
        for a, size in ours
        for b, other_size in theirs
        if size == other_size
    }
    for a, b in sorted(likeness, key=lambda pair: -likeness[pair]):
        if a not in pairs and b not in pairs.values():
            pairs[a] = b


def _ankle_height(skeleton: Skeleton) -> float:
    """Return the ankle's height above the ball of the foot, at rest."""
    rest = np.tile(quaternions.IDENTITY, (1, len(skeleton.names), 1))
    heights = skeleton.pose(skeleton.heads[:1], rest).soles()[0, :, :, 2]
    return max(float(np.mean(heights[:, 0] - heights[:, 1])), 0.0)
