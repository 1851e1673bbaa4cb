"""The interface of what acts on a burning gas: its sources, its forces and its fire."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

import numpy as np

from ...base.job import Arrays, Chunk
from ...base.settings import Values
from .feeders import Feeders

if TYPE_CHECKING:
    from ..gas.domain import Domain
    from ..gas.fluid import Gas
    from .looping.timing import Turn

AnyPart = TypeVar("AnyPart", bound="Part")


class Step(NamedTuple):
    """One step of the gas."""

    inputs: Chunk  # With the colliders in the domain's space.
    settings: Values  # In the middle of the step.
    start: float  # In frames, as `Chunk.at` takes them.
    end: float
    h: float  # In seconds.


class Twins:
    """Makes the parts of a further window: one for each part of the first that has a twin."""

    def __init__(self, gas: Gas, parts: list[Part]) -> None:
        """`parts` is the list that they will be put in."""
        self.gas, self.parts = gas, parts
        self._made: dict[Part, Part | None] = {}

    def has(self, part: Part) -> bool:
        """Return whether a part has a twin."""
        if part not in self._made:
            self._made[part] = part.twin(self)
        return self._made[part] is not None

    def of(self, part: AnyPart) -> AnyPart:
        """Return the twin of a part that has one."""
        self.has(part)
        return cast(AnyPart, self._made[part])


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

    def twin(self, twins: Twins) -> Part | None:
        """Return a part that does the same to `twins.gas`, which fills a further window.

        With None, whatever `needs_cells` returns stays in the first window.
        """
        return None

    def feeders(self, inputs: Chunk, frame: float, until: float) -> Feeders | None:
        """Return what it adds between two frames, if it has a twin and so can share that out."""
        return None

    def allot(self, own: np.ndarray, others: np.ndarray, is_shared: bool) -> None:
        """Take the keys of this window's feeders and the others' for the coming frame.

        `is_shared` says whether there are other windows.
        """

    def hand_over(self, other: Part, region: np.ndarray) -> None:
        """Move its particles in a region (see `gas.tiling`) to its twin in another window."""

    def remove(self, points: np.ndarray, share: float) -> None:
        """Take a share of the smoke that it holds from the cells with some points (3, n)."""

    def begin_lap(self, inputs: Chunk, frame: int) -> None:
        """Make ready to go off again, in the first window of an explosion that loops."""

    def begin_frame(self, number: int) -> None:
        """Prepare the frame of that number, counted from the job's first."""

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        """Return the speed in m/s that it may give the gas between two frames."""
        return 0.0

    def before_step(self, step: Step) -> None:
        """Give the gas its matter, heat, momentum and expansion."""

    def after_step(self, step: Step) -> None:
        """Follow the gas's new velocity, and take the expansion out again."""

    def recorded(self, turn: Turn | None) -> Arrays:
        """Return what a loop must keep of this frame. In a `turn`, that has particles too."""
        return {}

    def follow(self, pasts: list[Arrays], turn: Turn | None) -> None:
        """Come round to what was `recorded` a period ago, in the windows that are now this one."""

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""
