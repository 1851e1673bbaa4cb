"""The orbit's solver. Only the worker imports this, so it may use Numba."""

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...cache.outputs import Outputs
from .settings import MATRIX

#: A row of a frame's PLY file: a position in metres and a velocity in m/s, both in the world.
_ROW = np.dtype([(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")])


class Solver:
    """Turns a ring of points about the object's origin. It fits the protocol `kind.Solver`."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._fps = job.fps
        self._angles = np.linspace(0, 2 * np.pi, job.settings["count"], endpoint=False)
        self._place_points(job.first_frame, first)

    def advance(self, frame: int, inputs: Chunk) -> None:
        # The spin may be keyed, so take it at the middle of the step.
        self._angles = self._angles + inputs.settings_at(frame + 0.5)["spin"] / self._fps
        self._place_points(frame + 1, inputs)

    def outputs(self) -> Outputs:
        rows = np.hstack([self._positions, self._velocities])
        return {"points": rows.astype("<f4").view(_ROW).ravel()}

    def state(self) -> Arrays:
        return {
            "angles": self._angles.copy(),
            "positions": self._positions.copy(),
            "velocities": self._velocities.copy(),
        }

    def restore(self, state: Arrays) -> None:
        self._angles = state["angles"]
        self._positions, self._velocities = state["positions"], state["velocities"]

    def _place_points(self, frame: int, inputs: Chunk) -> None:
        """Set the positions and velocities from the angles, and from the inputs at this frame."""
        settings, centre = inputs.settings_at(frame), inputs.at(MATRIX, frame)[:3, 3]
        cos, sin, zero = np.cos(self._angles), np.sin(self._angles), np.zeros_like(self._angles)
        speed = settings["radius"] * settings["spin"]
        self._positions = centre + settings["radius"] * np.column_stack([cos, sin, zero])
        self._velocities = speed * np.column_stack([-sin, cos, zero])
