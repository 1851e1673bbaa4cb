"""What each kind of simulation declares in its own `kind.py`, and the interface of its solver.

Blender imports those declarations, so they must not import Numba.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from ..base.errors import unknown
from ..base.job import Arrays, Chunk, Job
from ..base.settings import LOOK, Setting, Values
from ..cache.outputs import Outputs
from . import group
from .result_types import ResultType

#: The setting by which an object asks to be solved with others. See `Kind.together_if`.
TOGETHER = "together"


class Product(Enum):
    """What one simulation's bake can give to another: the edges of the simulation graph."""

    SURFACE = "a surface"
    WIND = "wind"
    POSE = "a skeleton's motion"
    PARTICLES = "particles"


class Solver(Protocol):
    """What the bake loop asks of a simulation that is solved frame by frame.

    It is the class `Solver` in the kind's `solver.py`. A new one holds the starting state.
    """

    def advance(self, frame: int, inputs: Chunk) -> None:
        """Simulate from `frame` to the next."""

    def outputs(self) -> Outputs:
        """Return what to cache for the present frame. The solver must not touch it again."""

    def state(self) -> Arrays:
        """Return a copy of all that a new solver needs to go on from here, bit for bit."""

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""


def by_name(settings: tuple[Setting, ...]) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


def _lower_nothing(job: Job) -> Values:
    return {}


def _no_lead_in(job: Job) -> int:
    return 0


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of simulation. Its name is that of its package under `core/solvers`."""

    name: str
    settings: dict[str, Setting]
    result: ResultType
    #: What it can take from other simulations' bakes, and what its own bake gives to them.
    reads: frozenset[Product] = frozenset({Product.POSE, Product.SURFACE})
    provides: frozenset[Product] = frozenset()
    #: Returns the bytes of memory and of disk for a bake of so many frames.
    needs: Callable[[Job, int], tuple[int, int]]
    #: Raises InputError for inputs that the solver cannot run.
    check: Callable[[Chunk], None]
    #: Raised whenever the solver's results change, so that Resume never mixes two solvers.
    revision: int
    #: The preset that the Add button uses, and whose scene stages presets that name none.
    plain_preset: str
    #: The settings that name vertex groups of its own object.
    vertex_groups: tuple[str, ...] = ()
    #: If not empty, the kind has the setting `TOGETHER`, and its solver takes jobs of several
    #: objects (see `group`): those that have it on, and these values too.
    together_if: Values = field(default_factory=dict)
    #: Further settings that tie one object to others, which applying a preset leaves alone too.
    relations: tuple[str, ...] = ()
    #: For settings whose default has changed: what a file from before that holds, and what one
    #: from before the setting existed stands for. Adding a simulation stores today's defaults.
    former_defaults: Values = field(default_factory=dict)
    #: Returns cheaper values for some settings, so that a live preview keeps up with a slider.
    live_settings: Callable[[Job], Values] = _lower_nothing
    #: Returns the frames that a looping job must simulate before its first: the least pre-roll.
    #: Each keyed setting is at its highest, with its values by frame among the static arrays. It
    #: is asked before the other arrays are sampled, and again with them and the first sample.
    lead_in: Callable[[Job], int] = _no_lead_in
    #: Settings that cannot be keyed, but that a solver's state does not depend on either, so that
    #: a live preview may change them in mid-bake.
    tunable: tuple[str, ...] = ()
    #: Whether the models on its points are scaled by each point's radius, as well as by `scale`.
    scales_by_radius: bool = False
    #: Whether it must know from the start which colliders may move, such as a gate that opens.
    plans_routes: bool = False
    #: What to lower when a bake does not fit, as words for the message.
    bulk: str = "the count"
    #: Whether messages say that an object "is a flock", and not that it "has snow".
    takes_article: bool = True
    #: What buttons and menus call it, if not its name.
    title: str = ""

    @property
    def label(self) -> str:
        return self.title or self.name.title()

    @property
    def groups(self) -> list[str]:
        """The sub-panels in order: the main settings, the looks, the rest, and last Advanced."""
        groups = dict.fromkeys(setting.group for setting in self.settings.values())
        places = {"": 0, "Advanced": 3} | {group: 1 for group in groups if group.endswith(LOOK)}
        return sorted(groups, key=lambda group: places.get(group, 2))

    @property
    def kept_by_presets(self) -> tuple[str, ...]:
        """The settings that are neither saved in a preset nor changed by applying one."""
        return (*self.vertex_groups, *self.relations)

    def unset_value(self, name: str) -> Any:
        """Return the value of a setting that a file does not store. It never changes."""
        return self.former_defaults.get(name, self.settings[name].default)

    def setting(self, name: str) -> Setting:
        """Return the setting with this name, or raise an error that suggests similar ones."""
        if name not in self.settings:
            raise unknown(f"{self.name} setting", name, self.settings)
        return self.settings[name]

    def total_needs(self, job: Job, frames: int) -> tuple[int, int]:
        """Return `needs`, summed over a job's members."""
        memory, disk = zip(
            *(self.needs(each, frames) for each in group.member_jobs(job)), strict=True
        )
        return sum(memory), sum(disk)

    def solver(self, job: Job, first: Chunk) -> Solver:
        """Make the solver of a kind that is solved frame by frame. This imports Numba."""
        return self._solver_module().Solver(job, first)

    def solve(self, job: Job, precomputed: Path, progress: Callable[[str, float], None]) -> Arrays:
        """Return the output of a kind that is solved for all frames at once.

        The file `precomputed` holds work that the object's next bake may use again.
        """
        return self._solver_module().solve(job, precomputed, progress)

    def _solver_module(self) -> ModuleType:
        return importlib.import_module(f".{self.name}.solver", __package__)


def load_kind(name: str) -> Kind:
    """Import one kind's declaration. A worker uses this, as the registry imports them all."""
    return importlib.import_module(f".{name}.kind", __package__).KIND
