"""The kinds of simulation. Reading this list imports no solver, and so no Numba."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from ..base.errors import unknown
from ..base.job import Arrays, Chunk, Job
from ..base.settings import COMMON, LOOK, Setting, Values
from ..cache.grids import Volume, Wind
from ..cache.ply import Mesh
from .emitter import columns as emitter_columns
from .emitter import limits as emitter_limits
from .emitter import settings as emitter
from .explosion import columns as explosion_columns
from .explosion import limits as explosion_limits
from .explosion import settings as explosion
from .flock import settings as flock
from .motion import limits as motion_limits
from .motion import output as motion_output
from .motion import settings as motion
from .snow import columns as snow_columns
from .snow import limits as snow_limits
from .snow import settings as snow
from .springs import limits as springs_limits
from .springs import settings as springs

#: By name. An array is a structured one, of points.
Outputs: TypeAlias = Mapping[str, np.ndarray | Mesh | Volume | Wind]


class Solver(Protocol):
    """What the bake loop asks of a simulation. A new solver holds the starting state.

    That of a kind which `deforms` also has `constants()`: like `outputs()`, but once a bake.
    """

    def advance(self, frame: int, inputs: Chunk) -> None:
        """Move on from `frame` to the next."""

    def outputs(self) -> Outputs:
        """What is to be cached for the present frame. The solver must not touch it again."""

    def state(self) -> Arrays:
        """A copy of all that a new solver needs to go on from here, bit for bit."""

    def restore(self, state: Arrays) -> None:
        """The reverse of `state`."""


@dataclass(frozen=True)
class Kind:
    name: str
    settings: dict[str, Setting]
    #: Bytes of memory and of disk for a bake of so many frames.
    needs: Callable[[Job, int], tuple[int, int]]
    #: Raises InputError for inputs that the solver cannot run.
    check: Callable[[Chunk], None]
    #: Raised whenever the solver's results change, so that Resume never mixes two solvers.
    revision: int
    #: The preset that the Add button uses, and whose scene stages presets that name none.
    plain_preset: str
    #: Turns the columns of a cache file into plain quantities, given the bake's settings.
    decode: Callable[[Arrays, Values], Arrays] = lambda stored, _: stored
    #: Whether its points are the vertices of its own object, which playback then deforms.
    deforms: bool = False
    #: The settings that name that object's vertex groups.
    vertex_groups: tuple[str, ...] = ()
    #: Settings that cannot be keyed, but that a solver's state does not depend on either, so that
    #: a live preview may change them in mid-bake.
    tunable: tuple[str, ...] = ()
    #: What to lower when a bake does not fit.
    bulk: str = "the count"
    #: Set for a kind that is solved at once, into keys on an armature, and has no files of frames.
    #: It gives a frame of the one output, by its row and the frame rate.
    keyed_frame: Callable[[Arrays, int, float], Arrays] | None = None

    @property
    def keyed(self) -> bool:
        return self.keyed_frame is not None

    @property
    def groups(self) -> list[str]:
        """The sub-panels in order: the main settings, the look, the rest, and last Advanced."""
        groups = dict.fromkeys(setting.group for setting in self.settings.values())
        return sorted(groups, key=lambda group: {"": 0, LOOK: 1, "Advanced": 3}.get(group, 2))

    def setting(self, name: str) -> Setting:
        if name not in self.settings:
            raise unknown(f"{self.name} setting", name, self.settings)
        return self.settings[name]

    def solver(self, job: Job, first: Chunk) -> Solver:
        return importlib.import_module(f".{self.name}.solver", __package__).Solver(job, first)

    def solve(self, job: Job, graph_file: Path, progress: Callable[[str, float], None]) -> Arrays:
        """A keyed kind's whole output. `graph_file` holds what the next bake may use again."""
        module = importlib.import_module(f".{self.name}.solver", __package__)
        return module.solve(job, graph_file, progress)


def _with_common(settings: tuple[Setting, ...]) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings + COMMON}


KINDS = {
    "flock": Kind(
        "flock", _with_common(flock.SETTINGS), flock.needs, flock.check, 2, "follow_leader"
    ),
    "emitter": Kind(
        "emitter",
        _with_common(emitter.SETTINGS),
        emitter_limits.needs,
        emitter_limits.check,
        1,
        "sparks",
        emitter_columns.decode,
        tunable=(
            *("turbulence_size", "turbulence_time", "hit_speed", "trail_speed", "trail_lifetime"),
            *("child_speed", "child_inherit", "child_lifetime", "child_size"),
        ),
    ),
    "springs": Kind(
        "springs",
        {n: s for n, s in _with_common(springs.SETTINGS).items() if n != "thin_viewport"},
        springs_limits.needs,
        springs_limits.check,
        2,
        "cotton",
        deforms=True,
        vertex_groups=("pin_group", "limit_group"),
        tunable=("mass", "area_density", "turbulence_size", "turbulence_time"),
    ),
    "explosion": Kind(
        "explosion",
        _with_common(explosion.SETTINGS),
        explosion_limits.needs,
        explosion_limits.check,
        2,
        "fireball",
        explosion_columns.decode,
        bulk="resolution, upres, particle_count or soot_count",
    ),
    "snow": Kind(
        "snow",
        _with_common(snow.SETTINGS),
        snow_limits.needs,
        snow_limits.check,
        2,
        "snowdrift",
        snow_columns.decode,
        tunable=("turbulence_size",),
        bulk="resolution, detail or flake_count",
    ),
    "motion": Kind(
        "motion",
        {setting.name: setting for setting in motion.SETTINGS + motion.OF_TIME},
        motion_limits.needs,
        motion_limits.check,
        1,
        "walk_path",
        bulk="the number of clips or of frames",
        keyed_frame=motion_output.frame,
    ),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("kind of simulation", name, KINDS)
    return KINDS[name]
