"""Puts a part of one clip on another, timed to the legs and looped if need be."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....base.errors import InputError, unknown
from ....characters import quaternions
from ....characters.clips import Clip
from ....characters.skeleton import SIDES, Skeleton
from ....characters.words.body import Body, has_arm, mean, rate
from ....characters.words.features import distances
from ....characters.words.strides import strides
from ..request import PARTS

#: The arms that each part moves, as indices of SIDES.
ARMS = {"left_arm": [0], "right_arm": [1], "arms": [0, 1], "upper_body": [0, 1]}
_MIN_LOOP_SECONDS = 0.3  # s.
_SEARCH_SECONDS = 20.0  # Seconds of a stretch in which a loop is sought.


@dataclass(frozen=True)
class Timing:
    """The donor's row, not a whole number, for each row of the base."""

    rows: np.ndarray
    #: If they go round a loop, its first row and the row that stands for the first again.
    loop: tuple[float, float] | None = None


def bones_of(skeleton: Skeleton, part: str) -> np.ndarray:
    """Return a mask of a part's bones, never with the root, a leg or a bone that carries one."""
    if part not in PARTS:
        raise unknown("part to transplant", part, PARTS)
    roles = skeleton.roles
    legs = [roles[f"{side}_hip"] for side in SIDES]
    if part == "upper_body":
        if "spine" not in roles or skeleton.below(roles["spine"])[legs].any():
            raise InputError(
                "The upper body cannot be transplanted, since no spine was found that is free of "
                "the legs. Name its lowest bone as Spine under Bones."
            )
        return skeleton.below(roles["spine"])
    mask = np.zeros(len(skeleton.names), bool)
    for side in (SIDES[index] for index in ARMS[part]):
        if not has_arm(skeleton, side):
            raise InputError(
                f"The {side} arm cannot be transplanted, since the skeleton has none. If it has, "
                f"name {side.title()} Shoulder and {side.title()} Elbow under Bones."
            )
        # The collar bone goes with its arm, and is known by carrying nothing else.
        top = roles[f"{side}_shoulder"]
        others = [b for b in roles.values() if not skeleton.below(top)[b]]
        if not skeleton.below(skeleton.parents[top])[others].any():
            top = skeleton.parents[top]
        mask |= skeleton.below(top)
    return mask


def grafted(base: Clip, donor: Clip, bones: np.ndarray, timing: Timing) -> Clip:
    """Return the base with the donor's local rotations on those bones."""
    source = donor.rotations[:, bones]

    def at(rows: np.ndarray) -> np.ndarray:
        below = np.clip(rows.astype(int), 0, len(source) - 1)
        above = np.minimum(below + 1, len(source) - 1)
        return quaternions.slerp(source[below], source[above], (rows - below)[:, None])

    moved = at(timing.rows)
    if timing.loop:
        # What the loop's ends differ by is spread over all of it, about its middle.
        first, last = timing.loop
        start, end = at(np.array(timing.loop))
        seam = quaternions.product(quaternions.inverse(end), start)
        fraction = (timing.rows - first) / (last - first) - 0.5
        spread = quaternions.slerp(quaternions.IDENTITY, seam, fraction[:, None])
        moved = quaternions.product(moved, spread)
    rotations = base.rotations.copy()
    rotations[:, bones] = quaternions.continuous(moved)
    return replace(base, rotations=rotations)


def in_step(base: Body, donor: Body, stretch: range) -> Timing | None:
    """Time the donor stride for stride, if both keep going and `stretch` holds a whole stride."""
    wanted, offered = strides(base), strides(donor.rows(stretch))
    if wanted is None or offered is None or np.ptp(offered) < 1:
        return None
    wanted = wanted + np.ceil(offered[0] - wanted[0])
    if wanted[-1] <= offered[-1]:
        return Timing(np.interp(wanted, offered, stretch))
    count = np.floor(np.ptp(offered))
    start = offered[0] + (np.ptp(offered) - count) / 2
    first, last = np.interp([start, start + count], offered, stretch)
    return Timing(np.interp(start + (wanted - start) % count, offered, stretch), (first, last))


def played(base: Body, donor: Body, part: str, stretch: range) -> Timing:
    """Time the donor at its own pace: the liveliest of `stretch`, or a loop if that is short."""
    count = len(base)
    if len(stretch) >= count:
        lively = np.cumsum([0, *activity(donor, part)[stretch]])
        return Timing(stretch[int(np.argmax(lively[count:] - lively[:-count]))] + np.arange(count))
    # Longer loops keep more of what the artist chose.
    fractions = np.arange(len(stretch)) / len(stretch)
    first, last = _loop(donor, part, stretch, 0.15 * (1 - fractions))
    return _looping(first, last, np.arange(count) / max(last - first, 1))


def repeated(bases: list[Body], donor: Body, part: str, stretch: range) -> list[Timing]:
    """Time one loop of a gesture for all the bases, so that it repeats with their strides.

    The same pose of the legs then always has the same arms. So these clips join themselves and
    each other wherever their bases do, and the gesture can go on for as long as it is wanted.
    """
    phases = [strides(base) for base in bases]
    periods = [(len(phase) - 1) / np.ptp(phase) for phase in phases if phase is not None]
    lengths = np.maximum(np.arange(len(stretch)), 1)
    costs, per_loop = 0.03 * lengths / donor.fps, np.ones(len(stretch))
    if periods:
        counts = np.array([0.5, 1, 2, 3])
        hurry = np.abs(np.log(lengths[:, None] / (counts * np.median(periods))))
        options = 0.2 * hurry + hurry**2 + 0.05 * np.abs(counts - 1)
        costs, per_loop = options.min(axis=1), counts[options.argmin(axis=1)]
    first, last = _loop(donor, part, stretch, costs)
    return [
        _looping(first, last, np.arange(len(base)) / max(last - first, 1))
        if phase is None
        else _looping(first, last, phase / per_loop[last - first])
        for base, phase in zip(bases, phases, strict=True)
    ]


def activity(body: Body, part: str) -> np.ndarray:
    """Return (f,) how far the part is from hanging relaxed, in metres."""
    hanging = np.linalg.norm(np.diff(body.arms, axis=2), axis=-1).sum(axis=2)
    arms = np.linalg.norm(body.reach + hanging[..., None] * quaternions.UP, axis=-1)
    moved = arms[:, ARMS[part]].mean(axis=1)
    if part == "upper_body":
        moved = moved + np.linalg.norm(body.head[:, :2], axis=1)
    return mean(moved, 0.2, body.fps)


def _looping(first: int, last: int, rounds: np.ndarray) -> Timing:
    return Timing(first + rounds % 1 * (last - first), (first, last) if last > first else None)


def _loop(donor: Body, part: str, stretch: range, costs: np.ndarray) -> tuple[int, int]:
    """Return two rows that match, with lively motion between. `costs` are metres, by length."""
    lively, max_rows = activity(donor, part), round(_SEARCH_SECONDS * donor.fps)
    if len(stretch) > max_rows:
        start = int(np.convolve(lively[stretch], np.ones(max_rows), "valid").argmax())
        stretch = stretch[start : start + max_rows]
    points = donor.arms[:, ARMS[part], 1:].reshape(len(donor), -1, 3)
    if part == "upper_body":
        points = np.concatenate([points, donor.head[:, None]], axis=1)
    positions = points.reshape(len(donor), -1) / np.sqrt(points.shape[1])
    speeds = rate(positions, donor.fps)
    states = np.hstack([positions, 0.1 * speeds])[stretch]
    first, last = np.triu_indices(
        len(stretch), min(round(_MIN_LOOP_SECONDS * donor.fps), len(stretch) - 1)
    )
    # A pause would loop best of all, so movement counts in a loop's favour.
    worth = np.cumsum((0.5 * lively + 0.1 * np.linalg.norm(speeds, axis=1))[stretch])
    total = distances(states, states)[first, last] + costs[last - first]
    best = np.argmin(total - (worth[last] - worth[first]) / np.maximum(last - first, 1))
    return stretch[first[best]], stretch[last[best]]
