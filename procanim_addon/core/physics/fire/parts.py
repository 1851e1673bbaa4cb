"""The interface of what acts on a burning gas: its sources, its forces and its fire."""

from __future__ import annotations

from typing import NamedTuple

from ...base.job import Arrays, Chunk
from ...base.settings import Values


class Step(NamedTuple):
    """One step of the gas."""

    inputs: Chunk  # With the colliders in the domain's space.
    settings: Values  # In the middle of the step.
    start: float  # In frames, as `Chunk.at` takes them.
    end: float
    h: float  # In seconds.


class Part:
    """Acts on a gas in each step. A solver calls its parts in their order."""

    def begin_frame(self, number: int) -> None:
        """Prepare the frame of that number, counted from the job's first."""

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        """Return the speed in m/s that it may give the gas between two frames."""
        return 0.0

    def before_step(self, step: Step) -> None:
        """Give the gas its matter, heat, momentum and expansion."""

    def after_step(self, step: Step) -> None:
        """Follow the gas's new velocity, and take the expansion out again."""

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""
