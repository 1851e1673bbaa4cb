"""Gives the solvers of explosions and smoke their sources, which may read another kind's cache."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from ..base.job import Arrays, Job
from ..base.settings import Values
from ..physics.fire.parts import Part
from ..physics.fire.sources import sizes
from .kind import load_kind
from .result_types import FrameSequence

if TYPE_CHECKING:
    from ..physics.fire.grid_fire import GridFire
    from ..physics.gas.fluid import Gas


def _decoder(kind: str) -> Callable[[Arrays, Values], Arrays]:
    return cast(FrameSequence, load_kind(kind).result).decode


def parts(job: Job, gas: Gas, fire: GridFire, *others: Part) -> list[Part]:
    """Return the parts that go before `fire`. A job without sources loads none of their code.

    Sinks also act on the `others`, which hold smoke that is not on the grid.
    """
    if not sizes.count(job):
        return []
    from ..physics.fire.sources.part import Sources
    from ..physics.fire.sources.source import Source

    sources = [Source(job, index, _decoder) for index in range(sizes.count(job))]
    return [Sources(sources, gas, fire, others)]
