"""Joins the ends of a leader's path, where that does not repeat over the frame range."""

from __future__ import annotations

import numpy as np

from ....base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job

#: The least seconds in which it rejoins the leader, and the share of Max Speed that this may add.
_MIN_TIME, _HASTE = 1.0, 0.25
#: The width of the stand-in's round, as a share of the way that the leader goes in a lap.
_COIL_WIDTH = 0.25


class JoinedLeader:
    """Stands in for the leader. It flies on across the seam, and curves back onto the leader."""

    def __init__(self, job: Job) -> None:
        self._job = job
        #: The leader's position and its way in a frame, had it flown on past the last lap's end.
        self._onward = np.full((2, 3), np.nan)
        #: How those differed from the ones at which it started again.
        self._gap = np.zeros((2, 3))

    def joined(self, frame: int, inputs: Chunk) -> Chunk:
        """Return the inputs with the stand-in as the leader, from `frame` to the next."""
        job, times = self._job, np.arange(SAMPLES_PER_FRAME + 1) / SAMPLES_PER_FRAME
        first = round((frame - job.sample_frames(inputs.index)[0]) * SAMPLES_PER_FRAME)
        samples, phase = inputs.arrays["leader"].astype(float), job.wrapped(frame) - job.frame_start
        path = samples[first : first + len(times)]
        if phase == 0 and np.isfinite(self._onward).all():
            self._gap = self._onward - [path[0], (path[1] - path[0]) * SAMPLES_PER_FRAME]
        if phase == job.period - 1:  # Its last sample is from the next lap.
            path[-1] = 2 * path[-2] - path[-3]
            self._onward = np.array([path[-1], (path[-1] - path[-2]) * SAMPLES_PER_FRAME])
        # A cubic's greatest speed is one and a half times its mean.
        speed = max(_HASTE * job.settings["max_speed"], 1e-9)
        seconds = max(1.5 * float(np.linalg.norm(self._gap[0])) / speed, _MIN_TIME)
        frames = min(seconds * job.fps, job.period)
        t = np.minimum((phase + times[:, None]) / frames, 1)
        path += (1 - t) ** 2 * ((1 + 2 * t) * self._gap[0] + t * frames * self._gap[1])
        path += (4 * t * (1 - t)) ** 2 * self._swing()
        return Chunk(job, inputs.index, inputs.arrays | {"leader": samples})

    def drawn_out(self, knots: np.ndarray) -> np.ndarray:
        """Spread `Trail.knots` along the leader's way, where the trail takes up much of a lap.

        It would else lie coiled on one lap, and the flock would be packed into a ball there.
        """
        laps = self._job.settings["trail"] * self._job.fps / self._job.period
        behind = np.linspace(-0.5, 0.5, knots.shape[1]) * max(laps - _COIL_WIDTH, 0)
        knots[:2] -= np.outer(self._gap[0, :2], behind)
        return knots

    def _swing(self) -> np.ndarray:
        """Return how far to its left it goes to lose ground in a circle, and not by backing up."""
        x, y, _ = np.nan_to_num(self._onward[1])
        left = np.array([-y, x, 0]) / max(x * x + y * y, 1e-18)
        return left * max(self._gap[0] @ (x, y, 0), 0) / np.pi

    def state(self) -> Arrays:
        return {"loop.leader": np.array([self._onward, self._gap])}

    def restore(self, state: Arrays) -> None:
        self._onward, self._gap = state["loop.leader"].copy()
