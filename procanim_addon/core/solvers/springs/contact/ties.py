"""Says which is on top, of things that are modelled exactly on each other, as a rug on a floor."""

from __future__ import annotations

import numpy as np

from ....geometry.arrays import unit
from ... import group
from ..member import Member

#: In thicknesses: more than a model's rounding, and too little to see.
_LIFT = 0.01


def break_ties(members: list[Member]) -> None:
    """Lift each member against gravity by a trifle, and those that belong higher by more.

    Otherwise rounding would put a vertex on either side of what it lies on, and contact would
    keep it there.
    """
    if len(members) == 1 and not group.colliders_used(members[0].job).any():
        return
    ups = [-unit(np.array(member.job.settings["gravity"], float)) for member in members]

    def order(index: int) -> tuple[float, ...]:
        body = members[index].body
        height = round(float((body.origin + body.mesh.points.mean(axis=0)) @ ups[index]), 4)
        return members[index].job.settings["layer"], height, -body.area

    lift = 0.0
    for index in sorted(range(len(members)), key=order):
        body, state = members[index].body, members[index].state
        lift += _LIFT * body.thickness(members[index].job.settings)
        state.positions[: body.count, :3] += np.outer(~body.pinned, ups[index] * lift)
