"""Loops a crowd that walks to a goal, as an endless stream.

The agents who set off in one period walk their journey once, in the lead-in. Each does the same
again every period, as a *twin*, which is only played back. So the stream repeats exactly, and no
gait is ever bent. Those who are being solved make way for the twins, so that none meet.
"""

from __future__ import annotations

import numpy as np

from ....base.job import Arrays
from ....physics.avoidance.bodies import Bodies
from ....physics.avoidance.walkers import Walkers
from ....physics.closing import smoothstep
from ..columns import LAPPED_ROW, ROW
from ..member import Member
from ..wishes import split
from .plan import LEAST_PACE

#: The seconds in which an agent grows in its start area, and shrinks away on its goal.
_GROWING = 0.5
#: What others must know of a twin, beside its row.
_TWIN = np.dtype(
    [("position", "f8", 3), ("velocity", "f4", 3), ("heading", "f4"), ("body", "f4", 3)]
)


class Stream:
    """The first of a member's agents are solved, and the other rows stand in for twins.

    `count` is how many are to be under way at once.
    """

    def __init__(self, member: Member, count: int, bodies: Bodies, walkers: Walkers) -> None:
        self._member, self._bodies, self._walkers = member, bodies, walkers
        job, agents = member.job, member.agents
        journeys = member.journeys() * job.fps / max(job.settings["pace"], LEAST_PACE)
        journey = np.mean(journeys[np.isfinite(journeys)].tolist() or [job.period])
        self._solved = solved = int(np.clip(round(count * job.period / max(journey, 1)), 1, count))
        member.entries[:] = np.inf
        member.entries[:solved] = job.first_frame + np.arange(solved) * job.period / solved
        self._growing = _GROWING * job.fps
        #: The frames at which each came and will be gone.
        self._spans = np.full((2, solved), np.inf)
        #: For each of the other rows, which twin it stands for, or -1.
        self._names = np.full(len(agents) - solved, -1, np.int64)
        self._shown = np.zeros(0, LAPPED_ROW)

    def is_busy(self, frame: int) -> bool:
        """Return whether any journey has yet to end."""
        return frame < self._member.job.frame_start and bool((self._spans[1] > frame).any())

    def depart(self, twins: Arrays) -> None:
        """Put the twins where their agents were a period ago."""
        rows, known = twins.get("rows", self._shown[:0]), twins.get("twins", np.zeros(0, _TWIN))
        names = _ids(rows) << 16 | rows["lap"]
        self._names[~np.isin(self._names, names)] = -1
        free, new = np.flatnonzero(self._names < 0), names[~np.isin(names, self._names)]
        self._names[free[: len(new)]] = new[: len(free)]
        _, slots, found = np.intersect1d(self._names, names, return_indices=True)
        agents, bodies, known = self._member.agents, self._bodies, known[found]
        agents.present[self._solved :] = self._names >= 0
        for name in ("position", "velocity", "heading"):
            getattr(agents, name)[self._solved + slots] = known[name]
        who = self._member.rows.start + self._solved + slots
        bodies.radius[who], bodies.half_length[who], bodies.height[who] = known["body"].T
        bodies.facing[who] = np.column_stack([np.cos(known["heading"]), np.sin(known["heading"])])
        self._walkers.speed[who] = np.linalg.norm(known["velocity"][:, :2], axis=1)

    def direct(self, now: float, twins: Arrays) -> None:
        """Follow a decision: let those who have arrived leave, and the twins keep their way."""
        member, walkers, (came, gone) = self._member, self._walkers, self._spans
        present = member.agents.present[: self._solved]
        came[present & np.isinf(came)] = now
        member.entries[: self._solved][present] = np.inf
        leaves = present & member.arrived[: self._solved] & np.isinf(gone)
        gone[leaves] = now + self._growing
        others = slice(member.rows.start + self._solved, member.rows.stop)
        walkers.wish[others, :2], walkers.wish[others, 2] = split(walkers.velocity[others, :2])
        walkers.insists[others], walkers.errand[others] = True, -1

    def arrive(self, frame: int, twins: Arrays) -> Arrays:
        """Return all who show at a frame, given those of a period ago."""
        member, agents, (came, gone) = self._member, self._member.agents, self._spans
        # One who is still held up as the range begins must go, or the laps would differ.
        gone = np.minimum(gone, member.job.frame_start)
        agents.present[: self._solved] &= frame < gone
        who = np.flatnonzero(agents.present[: self._solved])
        grown = np.clip(np.minimum(frame - came[who], gone[who] - frame) / self._growing, 0, 1)
        grown = smoothstep(grown)
        rows, known = np.zeros(len(who), LAPPED_ROW), np.zeros(len(who), _TWIN)
        if len(who):
            own = member.all_rows()[who]
            for name in ROW.names or ():
                rows[name] = own[name]
        rows["size"] = np.ceil(rows["size"] * grown)
        for name in ("position", "velocity", "heading"):
            known[name] = getattr(agents, name)[who]
        # Nobody can foresee where a twin appears, so it takes its room little by little.
        room = np.maximum(grown, 0.1)
        known["body"] = np.column_stack(
            [agents.radius[who] * room, agents.half_length[who] * room, agents.height[who]]
        )
        if twins:
            earlier = twins["rows"].copy()
            earlier["lap"] += 1
            rows, known = np.concatenate([earlier, rows]), np.concatenate([twins["twins"], known])
        self._shown = rows
        return {"rows": rows, "twins": known}

    def outputs(self, frame: int, twins: Arrays) -> Arrays:
        return {"points": self._shown}

    def state(self) -> Arrays:
        own = {"spans": self._spans, "names": self._names, "entries": self._member.entries}
        return {name: array.copy() for name, array in own.items()}

    def restore(self, state: Arrays) -> None:
        self._spans[:], self._names[:] = state["spans"], state["names"]
        self._member.entries[:] = state["entries"]


def _ids(rows: np.ndarray) -> np.ndarray:
    return rows["id_high"].astype(np.int64) << 16 | rows["id_low"]
