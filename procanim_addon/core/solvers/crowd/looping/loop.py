"""Hands each crowd of a looping group what it kept a period ago."""

from __future__ import annotations

import numpy as np

from ....base.job import Arrays, Chunk, Job
from ....cache.lead_in import LeadIn
from ....physics.avoidance.bodies import Bodies
from ....physics.avoidance.walkers import Walkers
from ... import group
from ..member import Member
from . import plan
from .returns import Return
from .streams import Stream

_STATE = "loop."


class Loop:
    """`job` is as it was asked for, and `members` are those of `plan.widened`."""

    def __init__(
        self, job: Job, chunks: list[Chunk], members: list[Member], bodies: Bodies, walkers: Walkers
    ) -> None:
        self._job, self._lead_in = job, LeadIn(job)
        self._parts = [
            Stream(member, settings["count"], bodies, walkers)
            if plan.is_stream(chunk)
            else Return(member, walkers)
            for member, chunk, settings in zip(
                members, chunks, group.member_settings(job), strict=True
            )
        ]
        self._has_streams = any(map(plan.is_stream, chunks))
        #: The frame that the crowds are at, and what each kept a period before that.
        self._frame, self._twins = job.first_frame, self._recalled(job.first_frame)

    def _is_kept(self, frame: int) -> bool:
        job = self._job
        first = job.first_frame + 1 if self._has_streams else job.frame_start - job.period
        return first <= frame <= job.frame_start

    def _recalled(self, frame: int) -> list[Arrays]:
        frame -= self._job.period
        kept = self._lead_in.recall(frame) if self._is_kept(frame) else {}
        return group.split(kept, len(self._parts))

    @property
    def is_busy(self) -> bool:
        """Whether anything is left to solve. Streams only replay once their journeys are over."""
        return any(part.is_busy(self._frame) for part in self._parts)

    def depart(self) -> None:
        for part, twins in zip(self._parts, self._twins, strict=True):
            part.depart(twins)

    def direct(self, now: float) -> None:
        """Change the wishes that the crowds have just decided on."""
        for part, twins in zip(self._parts, self._twins, strict=True):
            part.direct(now, twins)

    def arrive(self, frame: int) -> None:
        self._frame, self._twins = frame, self._recalled(frame)
        kept = [
            part.arrive(frame, twins) for part, twins in zip(self._parts, self._twins, strict=True)
        ]
        if self._is_kept(frame):
            self._lead_in.keep(frame, group.join(kept))

    def outputs(self) -> list[Arrays]:
        each = zip(self._parts, self._twins, strict=True)
        return [part.outputs(self._frame, twins) for part, twins in each]

    def state(self) -> Arrays:
        own = group.join([part.state() for part in self._parts]) | {"frame": np.array(self._frame)}
        return {_STATE + name: array for name, array in own.items()}

    def restore(self, state: Arrays) -> None:
        own = {n.removeprefix(_STATE): array for n, array in state.items() if n.startswith(_STATE)}
        self._frame = int(own["frame"])
        self._twins = self._recalled(self._frame)
        for part, saved in zip(self._parts, group.split(own, len(self._parts)), strict=True):
            part.restore(saved)
