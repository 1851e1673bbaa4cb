"""Closes a loop of springs (see `physics.closing`)."""

from __future__ import annotations

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Job
from ...cache.lead_in import LeadIn
from ...physics.closing import Window
from .. import group
from .limits import CLOSING_SECONDS
from .member import Member
from .settings import VERTICES

_FADING_SHARE = 0.2
#: What strays this many times its own size in a loop is on its way somewhere: if nothing could
#: hold it, and otherwise.
_MAX_FREE_DRIFT, _MAX_DRIFT = 1, 10
_MOTION, _SHOWN = "motion", "shown."


class Loop:
    """Keeps the end of the lead-in, and steers a group's members onto it a period later."""

    def __init__(self, job: Job, members: list[Member]) -> None:
        self._job, self._members, self._lead_in = job, members, LeadIn(job)
        self._window = Window.of(job, CLOSING_SECONDS, _FADING_SHARE)
        #: The frame that the members are at.
        self._frame = job.first_frame

    def _twins(self, frame: int) -> list[Arrays]:
        return group.split(self._lead_in.recall(frame - self._job.period), len(self._members))

    def steer(self, frame: int) -> None:
        """Change the velocities with which the members leave a frame."""
        if frame < self._window.opens:
            return
        for index, (member, twin) in enumerate(zip(self._members, self._twins(frame), strict=True)):
            with group.blaming(index, len(self._members)):
                error = _error(member, twin[_MOTION])
                if frame == self._window.opens:
                    _require_near(member, error[0])
            member.kick(self._window.kick(frame, *error))

    def arrive(self, frame: int) -> None:
        """Note that the members have reached a frame, and keep it if it leads in."""
        self._frame = frame
        if self._window.leads_in(frame):
            is_faded = self._window.fade(frame + self._job.period)[0]
            kept = [
                {_MOTION: member.motion()}
                | {_SHOWN + n: rows for n, rows in (member.outputs() if is_faded else {}).items()}
                for member in self._members
            ]
            self._lead_in.keep(frame, group.join(kept))

    def faded(self, outputs: list[Arrays]) -> list[Arrays]:
        """Fade what steering has left out of the members' outputs, in place."""
        share, gain = self._window.fade(self._frame)
        for index, twin in enumerate(self._twins(self._frame) if share else ()):
            with group.blaming(index, len(outputs)):
                _error(self._members[index], twin[_MOTION])
            for name, rows in outputs[index].items():
                wanted = twin[_SHOWN + name]
                for position, velocity in zip("xyz", ("vx", "vy", "vz"), strict=True):
                    error = rows[position] - wanted[position]
                    slip = (rows[velocity] - wanted[velocity]) * (1 - share) - error * gain
                    rows[position] = wanted[position] + error * (1 - share)
                    rows[velocity] = wanted[velocity] + slip
        return outputs

    def state(self) -> Arrays:
        return {"loop.frame": np.array(self._frame)}

    def restore(self, state: Arrays) -> None:
        self._frame = int(state["loop.frame"])


def _error(member: Member, twin: np.ndarray) -> np.ndarray:
    motion = member.motion()
    if motion.shape != twin.shape:
        raise ProcAnimError(
            "it tears or is still being sewn within its frame range, so it cannot loop. "
            "Set tear_strain to 0, or raise preroll until that is over."
        )
    return motion - twin


def _require_near(member: Member, error: np.ndarray) -> None:
    body = member.body
    size = float(np.linalg.norm(np.ptp(body.reference_points, axis=0)))
    is_torn = body.rips and body.count > len(member.job.static[VERTICES])
    if is_torn and np.linalg.norm(error, axis=1).max() > _MAX_FREE_DRIFT * size:
        raise ProcAnimError(
            "it tears, and its scraps fly away, so it cannot loop. Set tear_strain to 0."
        )
    drift = float(np.linalg.norm(error.mean(axis=0)))
    is_held = len(body.held) or group.colliders_used(member.job).any()
    if drift > (_MAX_DRIFT if is_held else _MAX_FREE_DRIFT) * size:
        raise ProcAnimError(
            f"it falls or drifts {drift:,.0f} m away in its frame range, so it cannot loop. "
            "Pin it, or hold it with a collider."
        )
