"""Chooses the clips that a motion may draw on: its locomotion, and whatever else is asked for."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...characters import sorting
from ...characters.clips import Clip
from ...characters.mirror import swapped
from ...characters.sorting import Verdict
from ...characters.words.demands import Demand
from .request import Constraint, MotionRequest

#: A clip is brought in for a limb if it gets that much nearer its height, in m for a grown person.
_NEARER = 0.1
_FOR_A_LIMB = 2
#: A clip that goes this far, in m for a grown person, may have been meant to get about with.
_TRAVELS = 0.6


def cast(
    request: MotionRequest, clips: list[Clip], verdicts: dict[str, Verdict], demands: list[Demand]
) -> list[Clip]:
    """Return the clips to use. Those that are there only because they are asked for say so."""
    free = [clip for clip in clips if verdicts[clip.name].kind != sorting.OTHER]
    others = [clip for clip in clips if verdicts[clip.name].kind == sorting.OTHER]
    asked = {name for each in request.transplants for name in (each.base, each.donor)}
    # Only a mark counts: in a large library, a kneel is soon guessed to be a crouch.
    words = {word for demand in demands for word in demand.wanted}
    words |= set(map(swapped, words))  # Mirror turns the one into the other.
    asked |= {mark.clip for mark in request.marks if mark.holds and mark.word.lower() in words}
    for constraint in request.constraints:
        if constraint.kind == "pose":
            asked.add(constraint.clip)
        elif constraint.kind == "limb" and constraint.limb in request.skeleton.roles:
            asked |= _for_limb(request, constraint, free, others)
    return [
        replace(clip, role="locomotion" if clip in free else "on_request")
        for clip in clips
        if clip in free or clip.name in asked
    ]


def notices(request: MotionRequest, clips: list[Clip], chosen: list[Clip]) -> list[str]:
    """Return a notice on the clips that travel, yet are not used and have no word to call them."""
    known = {clip.name for clip in chosen} | {mark.clip for mark in request.marks if mark.holds}
    names = [
        f"'{clip.name}'"
        for clip in clips
        if clip.name not in known
        and clip.role == "auto"
        and np.ptp(clip.root[:, :2], axis=0).max() > _TRAVELS * request.skeleton.size
    ]
    if not names:
        return []
    listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
    return [
        f"Not used, as only plain locomotion plays unasked: {listed}. To use one, label it and "
        "ask for its word, or set its Role to Locomotion."
    ]


def _for_limb(
    request: MotionRequest, constraint: Constraint, free: list[Clip], others: list[Clip]
) -> set[str]:
    """Return the clips that bring a limb to a height that locomotion does not."""
    skeleton = request.skeleton

    def miss(clip: Clip) -> float:
        heights = skeleton.pose(clip.root, clip.rotations).head(constraint.limb)[:, 2]
        return float(np.abs(heights - constraint.point[2]).min()) / skeleton.size

    def upset(clip: Clip) -> float:
        """Prefer a reach to a somersault that happens to pass there."""
        return float(np.abs(clip.root[:, 2] - usual).max()) / skeleton.size

    if not free:
        return {clip.name for clip in others}
    limit, usual = min(map(miss, free)) - _NEARER, np.median(free[0].root[:, 2])
    nearer = [clip for clip in others if miss(clip) < limit]
    nearer.sort(key=lambda clip: miss(clip) + 0.3 * upset(clip))
    return {clip.name for clip in nearer[:_FOR_A_LIMB]}
