"""How a loop closes: the solve is steered onto the path that led into its first frame.

Steering changes only velocities, so constraints and colliders still hold. What little error it
leaves is faded out of the frames that are written. docs/methods/loops.md has the equations.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.job import Job

#: In rad/s: the steering's natural frequency at the end of the window, to which it rises from 0.
_FINAL_RATE = 30.0
#: It never takes more than about half of the error away in a frame.
_MIN_POLE = 0.4


@dataclass(frozen=True)
class Window:
    """The last frames of a loop, in which it closes, and their twins a period earlier.

    One that is longer than the period begins in the lead-in, and each lap follows the one before.
    """

    job: Job
    frames: int
    #: The last so many of them fade the remaining error out.
    fading: int

    @staticmethod
    def of(job: Job, seconds: float, fading_share: float) -> Window:
        """Return a window of about that long, whose twins fit in the lead-in."""
        frames = max(min(length(job, seconds), job.frame_start - job.first_frame - 1), 1)
        return Window(job, frames, max(round(min(frames, job.period) * fading_share), 1))

    @property
    def opens(self) -> int:
        """The frame at which it begins. It ends at the closing frame."""
        return self.job.last_frame - self.frames

    def leads_in(self, frame: int) -> bool:
        """Return whether a frame is the twin of one in the window, and so must be kept."""
        return self.opens <= frame + self.job.period <= self.job.last_frame

    def kick(self, frame: int, error: np.ndarray, velocity_error: np.ndarray) -> np.ndarray:
        """Return the change of velocity at a frame, given how far a state is from its twin's.

        It is that of a critically damped spring, exact for the frame's length.
        """
        fps, done = self.job.fps, (frame + 1 - self.opens) / self.frames
        pole = max(math.exp(-_FINAL_RATE * done**2 / fps), _MIN_POLE)
        return -(1 - pole**2) * velocity_error - (1 - pole) ** 2 * fps * error

    def fade(self, frame: int) -> tuple[float, float]:
        """Return the twin's share of a written frame, from 0 to 1, and its gain in a second."""
        t = max(1 - (self.job.last_frame - frame) / self.fading, 0.0)
        return smoothstep(t), 6 * t * (1 - t) * self.job.fps / self.fading


def length(job: Job, seconds: float) -> int:
    """Return the frames of a closing window that is meant to last so long."""
    return max(round(seconds * job.fps), 1) if job.period else 0


def smoothstep(t: Any) -> Any:
    """Ease a share from 0 to 1, or an array of them, in and out."""
    return t * t * (3 - 2 * t)
