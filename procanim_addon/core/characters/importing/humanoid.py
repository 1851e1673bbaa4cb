"""Finds the pelvis, limbs and head among an armature's bones, from their shape and names.

Joints are the bones' heads. Tails count for little, since FBX and glTF have none and importers
make them up. A limb that is named as the common rigs name theirs is preferred, if its shape allows.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ...base.errors import InputError, unknown
from ..skeleton import ARM, LEG, NEEDED, ROLES, SIDES, Skeleton, bone_setting
from . import loose_feet, quadruped
from .bone_tree import Bones, Roles, bones_from, parents_first
from .figure import Figure
from .legs import find_legs, leg_pair, leg_score


def find_roles(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    overrides: dict[str, str] | None = None,
    deforming: Sequence[bool] | None = None,
) -> Roles:
    """Return each role's bone in a figure that stands upright along Z, at any size and heading."""
    bones = bones_from(names, parents, heads, tails, deforming)
    given = _given(bones, overrides or {})
    # To name an arm is to say that it walks on two legs.
    has_arms = any(role.endswith(ARM) for role in given)
    if not has_arms and (roles := quadruped.find_roles(bones, given)):
        roles |= given
        _check_limbs(bones, roles, given)
        _check_root(bones, roles, given)
        carried = [roles["root"], *bones.under(roles["root"])]
        if all(bone in carried for role, bone in roles.items() if role != "head"):
            return {role: int(bone) for role, bone in roles.items() if bone in carried}
    roles = find_legs(bones, given) | given
    if missing := [role for role in NEEDED[1:] if role not in roles]:
        raise InputError(
            "no two legs, each with a thigh, a shin and a foot, hang down from a common bone in "
            "its rest pose. Stand the armature upright, or name the bones in "
            f"{', '.join(map(bone_setting, missing))}."
        )
    _check_limbs(bones, roles, given)
    figure = Figure(bones, roles)
    for side in SIDES:
        roles = figure.toe(side) | figure.arm(side) | roles
    roles = figure.head(roles) | roles
    roles = figure.trunk(roles) | roles
    _check_limbs(bones, roles, given)
    _check_root(bones, roles, given)
    carried = [roles["root"], *bones.under(roles["root"])]
    return {role: int(roles[role]) for role in ROLES if roles.get(role) in carried}


def with_feet_joined(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    deforming: Sequence[bool] | None = None,
) -> np.ndarray:
    """Return the parents to find roles by: the bones' own, but for `loose_feet`."""
    return loose_feet.joined(bones_from(names, parents, heads, tails, deforming))


def leg_measure(
    names: Sequence[str], parents: Sequence[int] | np.ndarray, heads: np.ndarray, tails: np.ndarray
) -> float:
    """Score the legs that hang along -Z, or return 0. The best score marks the up axis."""
    bones = bones_from(names, parents, heads, tails, None)
    if roles := quadruped.find_roles(bones, {}):
        return 2 * bones.distance(roles["left_hip"], roles["left_foot"])
    pair = leg_pair(bones)
    return min(leg_score(bones, leg) for leg in pair) if pair else 0.0


def skeleton_from(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    roles: Roles,
) -> Skeleton:
    """Return the root and its descendants, parents first and otherwise in the same order."""
    new_index = {roles["root"]: 0}
    for bone in parents_first(parents):
        if parents[bone] in new_index:
            new_index[bone] = len(new_index)
    kept = list(new_index)
    return Skeleton(
        tuple(names[bone] for bone in kept),
        np.array([new_index.get(parents[bone], -1) for bone in kept]),
        heads[kept],
        tails[kept],
        {role: new_index[bone] for role, bone in roles.items()},
    )


def _given(bones: Bones, overrides: dict[str, str]) -> Roles:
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


def _check_limbs(bones: Bones, roles: Roles, given: Roles) -> None:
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


def _check_root(bones: Bones, roles: Roles, given: Roles) -> None:
    for role in (*NEEDED, *given):
        if role != "root" and roles["root"] not in bones.lines[roles[role]][:-1]:
            raise _misplaced(bones, roles, "root", role, given)
    if "spine" in given and any(given["spine"] in bones.lines[roles[role]] for role in NEEDED):
        raise InputError(
            f"{bone_setting('spine')} is '{bones.names[given['spine']]}', which carries a leg. "
            "Choose the lowest bone that carries only the upper body."
        )


def _misplaced(bones: Bones, roles: Roles, upper: str, lower: str, given: Roles) -> InputError:
    blamed, other = (lower, upper) if lower in given else (upper, lower)
    relation = "hang from" if blamed == lower else "carry"
    return InputError(
        f"{bone_setting(blamed)} is '{bones.names[roles[blamed]]}', which does not {relation} the "
        f"{other.replace('_', ' ')} '{bones.names[roles[other]]}'. Choose another bone, or set "
        f"{bone_setting(other)} too."
    )
