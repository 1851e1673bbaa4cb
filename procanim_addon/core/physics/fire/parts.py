"""The interface of what acts on a burning gas: its sources, its forces and its fire."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.job import Arrays, Chunk
from ...base.settings import Values

if TYPE_CHECKING:
    from ...cache.grids import Voxels
    from ..gas.domain import Domain
    from ..gas.fluid import Gas


class Step(NamedTuple):
    """One step of the gas."""

    inputs: Chunk  # With the colliders in the domain's space.
    settings: Values  # In the middle of the step.
    start: float  # In frames, as `Chunk.at` takes them.
    end: float
    h: float  # In seconds.


class Part:
    """Acts on a gas in each step. A solver calls its parts in their order.

    The gas fills only a window of its domain, which follows the smoke. Between two steps the `Gas`
    may get a new `domain`, with another origin and shape, and a new `grid` and tables.
    """

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        """Return world points (n, 3) round all that it adds to the gas between two frames.

        The window holds their bounding box, and pads it. It follows the gas's scalars by itself.
        """
        return np.zeros((0, 3))

    def faint(self) -> dict[int, float]:
        """Return, for its rows of the gas, the value up to which the window need not follow."""
        return {}

    def carriers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the particles that carry its smoke, if any do, for forces that act on smoke.

        That is a table (3, at least n) of positions in the window, and which n of them count.
        """
        return None

    def window_moved(self, old: Domain) -> None:
        """Renew whatever depends on the gas's `domain`, `grid` or tables."""

    def for_trail(self, gas: Gas) -> Part | None:
        """Return a part that does the same to `gas`: smoke left behind in a window of its own.

        None if it has nothing to do there, as with a source. The new part's state is not saved.
        """
        return None

    def begin_frame(self, number: int) -> None:
        """Prepare the frame of that number, counted from the job's first."""

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        """Return the speed in m/s that it may give the gas between two frames."""
        return 0.0

    def before_step(self, step: Step) -> None:
        """Give the gas its matter, heat, momentum and expansion."""

    def after_step(self, step: Step) -> None:
        """Follow the gas's new velocity, and take the expansion out again."""

    def grids(self) -> dict[str, Voxels]:
        """Return what it shows of a trail, on the voxels of the gas's window."""
        return {}

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""
