"""The orbit's side of `kinds.Solver`."""

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...cache.outputs import Outputs
from .settings import MATRIX

POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")])


class Solver:
    def __init__(self, job: Job, first: Chunk) -> None:
        self._fps = job.fps
        self._angles = np.linspace(0, 2 * np.pi, job.settings["count"], endpoint=False)
        self._rows = self._placed(job.first_frame, first)

    def _placed(self, frame: int, inputs: Chunk) -> np.ndarray:
        now, cos, sin = inputs.settings_at(frame), np.cos(self._angles), np.sin(self._angles)
        position = now["radius"] * np.column_stack([cos, sin, 0 * cos])
        velocity = now["radius"] * now["spin"] * np.column_stack([-sin, cos, 0 * cos])
        return np.hstack([position + inputs.at(MATRIX, frame)[:3, 3], velocity])

    def advance(self, frame: int, inputs: Chunk) -> None:
        self._angles = self._angles + inputs.settings_at(frame + 0.5)["spin"] / self._fps
        self._rows = self._placed(frame + 1, inputs)

    def outputs(self) -> Outputs:
        return {"points": self._rows.astype("<f4").view(POINT).ravel()}

    def state(self) -> Arrays:
        return {"angles": self._angles.copy(), "rows": self._rows.copy()}

    def restore(self, state: Arrays) -> None:
        self._angles, self._rows = state["angles"], state["rows"]
