"""Turns what a file holds into a figure that stands upright in metres, and its clip."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from .. import limbs, quaternions
from ..clips import Clip
from ..skeleton import ARM, LEG, SIDES, Skeleton
from . import humanoid, stances
from .bone_tree import parents_first

AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}

_GROWN_LEG = 0.85
_UPPER_BODY = {"head", "left_hand", "right_hand"}
#: Metres a unit, and the legs that make it credible. Children are captured in metric units only.
_UNITS = {
    **dict.fromkeys((1.0, 0.01, 0.001), (0.45, 1.25)),
    **dict.fromkeys((0.056444, 0.0254, 0.1, 0.3048), (0.7, 1.0)),  # CMU's, inch, dm, foot.
}
_DIRECTIONS = np.concatenate([np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Take:
    """One animation of all of a file's bones, parents first, in the file's own units and axes."""

    name: str
    names: list[str]
    parents: np.ndarray
    heads: np.ndarray  # (n, 3) at rest.
    tails: np.ndarray
    positions: np.ndarray  # (f, n, 3): the heads as they move.
    orientations: np.ndarray  # (f, n, 4), as a `Pose` has them.
    fps: float
    #: BVH has tails, no unit and mostly Y up. FBX and glTF arrive with no true tails, in metres.
    is_bvh: bool


@dataclass(frozen=True, eq=False)
class Capture:
    """A normalised take: its skeleton stands on the floor over the origin and faces -Y."""

    skeleton: Skeleton
    clip: Clip
    fps: float
    is_posed: bool  # The file has no true rest pose, so this one is made from the clip's frames.
    is_sized: bool  # False if no unit fits, and it was given a grown person's size.


class _Candidate(NamedTuple):
    """One reading of a take as a figure."""

    take: Take
    is_posed: bool  # Its rest pose is one of its frames.
    up: np.ndarray
    roles: dict[str, int]


def capture(take: Take, scale: float | None = None, up: str = "auto") -> Capture:
    """Find a take's figure, up axis and unit, and normalise it.

    Where guessing fails, `scale` gives the metres in a unit and `up` an axis of the take.
    """
    if not (np.isfinite(take.positions).all() and np.isfinite(take.orientations).all()):
        raise InputError("it has keys that are not numbers. Export it again.")
    usual = np.array(AXES[up if up != "auto" else "y" if take.is_bvh else "z"])
    take = _with_played_lengths(_with_feet_joined(take, usual))
    take, is_posed, rest_up, roles = _as_figure(take, usual)
    motion_up = _motion_up(take, roles, rest_up, usual) if up == "auto" else usual
    world = quaternions.between(motion_up, quaternions.UP)
    skeleton = _skeleton(take, roles, quaternions.between(rest_up, quaternions.UP))
    about_face = quaternions.yaw(-np.pi / 2 - np.arctan2(*skeleton.forward[1::-1]))
    stood = quaternions.product(about_face, quaternions.between(rest_up, quaternions.UP))
    skeleton = _skeleton(take, roles, stood)
    unit = scale or _unit(skeleton.leg_length, take.is_bvh)
    factor = unit or _GROWN_LEG / skeleton.leg_length
    bones = [take.names.index(name) for name in skeleton.names]
    orientations = quaternions.product(world, take.orientations[:, bones])
    orientations = quaternions.product(orientations, quaternions.inverse(stood))
    heads = quaternions.rotate(world, take.positions[:, bones]) * factor
    skeleton = replace(skeleton, heads=skeleton.heads * factor, tails=skeleton.tails * factor)
    root, rotations = heads[:, 0].copy(), limbs.as_played(skeleton, heads, orientations)
    clip = Clip(take.name, root, rotations, np.arange(len(root)))
    if is_posed := is_posed or stances.is_posed(skeleton):
        skeleton, clip = stances.straightened(skeleton, clip)
    skeleton = _on_floor(replace(skeleton, tails=_tails(skeleton, take.is_bvh)))
    clip = clip.rows(slice(_leading_pose(skeleton, clip), None))
    if len(clip) < 2:
        after = " after its T-pose" if len(clip) < len(root) else ""
        raise InputError(
            f"it has only one frame{after}, so it is a pose and not a motion. Choose a longer clip."
        )
    return Capture(skeleton, clip, take.fps, is_posed, unit is not None)


def _with_feet_joined(take: Take, up: np.ndarray) -> Take:
    ends = quaternions.rotate(
        quaternions.between(up, quaternions.UP), np.array([take.heads, take.tails])
    )
    parents = humanoid.with_feet_joined(take.names, take.parents, ends[0], ends[1])
    order = parents_first(parents)
    return replace(
        take,
        names=[take.names[bone] for bone in order],
        parents=np.array([order.index(p) if p >= 0 else -1 for p in parents[order]], int),
        heads=take.heads[order],
        tails=take.tails[order],
        positions=take.positions[:, order],
        orientations=take.orientations[:, order],
    )


def _is_whole(roles: dict[str, int]) -> bool:
    return roles.keys() >= _UPPER_BODY or "left_fore_hip" in roles


def _with_played_lengths(take: Take) -> Take:
    """Move each rest joint to where the keys steadily hold it, if they do."""
    rows = slice(None, None, max(len(take.positions) // 50, 1))
    positions = take.positions[rows]
    orientations = take.orientations[rows]
    heads = take.heads.copy()
    for bone, parent in enumerate(take.parents):
        if parent >= 0:
            back = quaternions.inverse(orientations[:, parent])
            offsets = quaternions.rotate(back, positions[:, bone] - positions[:, parent])
            offset = offsets.mean(axis=0)
            is_steady = np.abs(offsets - offset).max() <= 0.05 * np.linalg.norm(offset)
            at_rest = take.heads[bone] - take.heads[parent]
            heads[bone] = heads[parent] + (offset if is_steady else at_rest)
    return replace(take, heads=heads, tails=take.tails + heads - take.heads)


def _as_figure(take: Take, usual: np.ndarray) -> _Candidate:
    """Find the figure in the rest pose or, failing that, in some of the frames.

    Some files lay every bone along one axis at rest, and only their frames look human.
    """
    found = [_Candidate(take, False, *_upright(take, usual))]
    if not _is_whole(found[0].roles):
        for row in np.unique(np.linspace(0, len(take.positions) - 1, 7).astype(int)):
            heads, orientations = take.positions[row], take.orientations[row]
            tails = heads + quaternions.rotate(orientations, take.tails - take.heads)
            moved = quaternions.product(take.orientations, quaternions.inverse(orientations))
            posed = replace(take, heads=heads, tails=tails, orientations=moved)
            up, roles = _upright(posed, usual)
            if "head" in roles and "left_fore_hip" not in roles:  # A person may crawl.
                found.append(_Candidate(posed, True, up, roles))

    def merit(figure: _Candidate) -> tuple[int, bool, float]:
        own, is_posed, up, roles = figure
        ankles = own.heads[[roles[f"{side}_foot"] for side in SIDES if roles]]
        return (
            len(roles),
            not is_posed,
            float(((own.heads[roles.get("root", 0)] - ankles) @ up).sum()),
        )

    best = max(found, key=merit)
    if not best.roles:
        raise InputError(
            f"its hierarchy of {len(take.names)} bones is not a humanoid's: no two legs, each with "
            "a thigh, a shin and a foot, hang from a pelvis. Choose a clip of a figure on two legs "
            "or four."
        )
    return best


def _upright(take: Take, usual: np.ndarray) -> tuple[np.ndarray, dict[str, int]]:
    """Return the up axis at rest, and the roles, of which there are none if it is no figure."""
    best_measure, best_up, roles = 0.0, usual, dict[str, int]()
    for up in sorted(_DIRECTIONS, key=lambda direction: -direction @ usual):
        turn = quaternions.between(up, quaternions.UP)
        ends = quaternions.rotate(turn, take.heads), quaternions.rotate(turn, take.tails)
        # The usual axis comes first, and another has to be clearly better.
        if (measure := humanoid.leg_measure(take.names, take.parents, *ends)) > 1.2 * best_measure:
            with suppress(InputError):
                roles = humanoid.find_roles(take.names, take.parents, *ends)
                best_measure, best_up = measure, up
        if up @ usual > 0 and _is_whole(roles):
            break
    return best_up, roles


def _motion_up(
    take: Take, roles: dict[str, int], rest_up: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """Return the motion's up axis: the rest pose's, unless it stands along another throughout."""
    carried = quaternions.rotate(take.orientations[:, roles["root"]], rest_up).mean(axis=0)
    other = _DIRECTIONS[(_DIRECTIONS @ carried).argmax()]
    if other @ carried < 0.85:
        return rest_up
    body = take.positions[:, list(roles.values())]
    off_floor = [np.abs((body @ up).min(axis=1)).mean() for up in (other, rest_up)]
    leg = np.linalg.norm(take.heads[roles["left_hip"]] - take.heads[roles["left_foot"]])
    if off_floor[1] < 0.1 * leg and off_floor[1] < off_floor[0]:  # It crawls, or lies.
        return rest_up
    stands = off_floor[0] < min(0.25 * leg, off_floor[1] - 0.1 * leg)
    return other if stands or other @ usual > 0 else rest_up


def _skeleton(take: Take, roles: dict[str, int], turn: np.ndarray) -> Skeleton:
    ends = quaternions.rotate(turn, take.heads), quaternions.rotate(turn, take.tails)
    return humanoid.skeleton_from(take.names, take.parents, *ends, roles)


def _unit(leg: float, is_bvh: bool) -> float | None:
    if not is_bvh and 0.25 < leg < 2.5:
        return 1.0
    fitting = [
        unit for unit, (minimum, maximum) in _UNITS.items() if minimum <= leg * unit <= maximum
    ]
    return min(fitting, key=lambda unit: abs(leg * unit - _GROWN_LEG), default=None)


def _on_floor(skeleton: Skeleton) -> Skeleton:
    feet = sum(skeleton.below(skeleton.roles[f"{side}_foot"]) for side in SIDES) > 0
    floor = min(skeleton.heads[feet, 2].min(), skeleton.tails[feet, 2].min())
    origin = np.array([*skeleton.heads[0, :2], floor])
    return replace(skeleton, heads=skeleton.heads - origin, tails=skeleton.tails - origin)


def onward(skeleton: Skeleton, bone: int) -> np.ndarray:
    """Return the vector from a bone's head to the next main joint, or amid its children; else 0."""
    children = np.flatnonzero(skeleton.parents == bone)
    if not len(children):
        return np.zeros(3)
    for role in skeleton.roles:  # The spine and head come first.
        carrier = skeleton.roles[role]
        while carrier > 0 and carrier not in children:
            carrier = skeleton.parents[carrier]
        if carrier > 0:
            return skeleton.heads[carrier] - skeleton.heads[bone]
    return skeleton.heads[children].mean(axis=0) - skeleton.heads[bone]


def _tails(skeleton: Skeleton, has_ends: bool) -> np.ndarray:
    """Return tails that point along the body, whichever way the importer left them."""
    ways, size = skeleton.tails - skeleton.heads, skeleton.size
    feet = [skeleton.roles[f"{side}_foot"] for side in SIDES]
    for bone, parent in enumerate(skeleton.parents):
        before = ways[parent] if parent >= 0 else quaternions.UP
        length = np.linalg.norm(ways[bone])
        if bone in skeleton.parents:
            way = onward(skeleton, bone)
            is_none = np.linalg.norm(way) < 0.002 * size
            ways[bone] = 0.02 * size * quaternions.unit(before) if is_none else way
        elif bone in feet:
            if not 0.3 * length < ways[bone] @ skeleton.forward < 0.25 * size:
                ways[bone] = size * (0.13 * skeleton.forward - 0.06 * quaternions.UP)
        elif not has_ends:
            is_onward = ways[bone] @ quaternions.unit(before) > 0.5 * length
            longest = np.linalg.norm(before) * (2 if bone == skeleton.roles.get("head") else 0.5)
            way = ways[bone] if is_onward else before
            ways[bone] = quaternions.unit(way) * min(length, longest)
    return skeleton.heads + ways


def _leading_pose(skeleton: Skeleton, clip: Clip) -> int:
    """Return how many first frames hold a T-pose or the like, from which the motion leaps away."""
    pose = skeleton.pose(clip.root[:250], clip.rotations[:250])
    steps = np.linalg.norm(np.diff(pose.heads, axis=0), axis=-1).max(axis=1) / skeleton.leg_length
    moving = np.flatnonzero(steps > 1e-4)
    if not len(moving):
        return 0
    leap = int(moving[0])
    after = steps[leap + 1 : leap + 6]  # Their median, since a capture may begin with a glitch.
    if steps[leap] < max(0.15, 3 * np.median(after) if len(after) else 0):
        return 0
    for side in SIDES:
        for parts in (LEG[:3], ARM):
            limb = [skeleton.roles[r] for p in parts if (r := f"{side}_{p}") in skeleton.roles]
            now, at_rest = (
                np.linalg.norm(heads[limb[:1]] - heads[limb[-1:]])
                for heads in (pose.heads[0], skeleton.heads)
            )
            if now < 0.97 * at_rest:
                return 0
    return leap + 1
