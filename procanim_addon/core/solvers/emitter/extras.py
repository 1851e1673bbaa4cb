"""The optional rows and columns of the emitter's features. `extra_rows` says how they work."""

from __future__ import annotations

from ...base.job import Job
from ...cache.ply import UNIT
from ...physics.colliders.settings import KINDS
from ...physics.goals import layout as goal
from ...physics.guides import layout as guides
from .extra_rows import Column, Extra
from .laps import FOUNDED, LAP
from .layout import PARTICLE_ROWS
from .paint import settings as paint
from .release import settings as release


def _has_grains(job: Job) -> bool:
    return bool(job.settings.get("collide"))


#: A grain's angular velocity about the world's axes, in rad/s.
SPIN = Extra("spin", _has_grains, (0, 0, 0), Column(("wx", "wy", "wz"), "<i2", "FLOAT_VECTOR", 32))
#: A grain's orientation, as a unit quaternion.
ROTATION = Extra(
    "rotation",
    _has_grains,
    (1, 0, 0, 0),
    Column(("qw", "qx", "qy", "qz"), "<i2", "QUATERNION", UNIT),
    inherited=True,
)
#: What `physics.grains` keeps with a grain: `body_columns.CALM` and `SLOT`.
CONTACTS = Extra("contacts", _has_grains, (0, 0), memory=1200)
#: A particle's place on a guide. The rows are those of `guides.layout`.
RIDE = Extra("ride", lambda job: guides.SEGMENTS in job.static, (0,) * guides.RIDE_ROWS)

#: A goal's hold on a particle, and then the pace at which it ages (see `gathering`).
GOAL = Extra("goal", lambda job: goal.is_in(job.static), (0,) * (goal.HOLD_ROWS + 2))
#: Its way to the goal round the colliders. The rows are those of `detours`.
DETOUR = Extra("detour", lambda job: GOAL.is_on(job) and KINDS in job.static, (0,) * 7, memory=150)

EXTRAS: tuple[Extra, ...] = (
    GOAL,
    DETOUR,
    SPIN,
    ROTATION,
    CONTACTS,
    RIDE,
    paint.COLOR,
    paint.UV,
    release.WAITING,
    LAP,
    FOUNDED,
)
#: By the name of the array or attribute that each becomes.
COLUMNS = {extra.name: extra.column for extra in EXTRAS if extra.column}


class Rows:
    """Which extras a job has, and where they are in its particle buffer."""

    def __init__(self, job: Job) -> None:
        self._slices: dict[Extra, slice] = {}
        #: All the buffer's rows, the plain ones included.
        self.count = PARTICLE_ROWS
        #: The extras' values in a new particle, by row.
        self.initial: dict[int, float] = {}
        #: The rows that children copy from their parents.
        self.inherited: list[int] = []
        #: The columns that frames have, each with its first row.
        self.columns: dict[Column, int] = {}
        #: Bytes a particle that the features need besides the rows.
        self.memory = 0
        for extra in EXTRAS:
            if extra.is_on(job):
                self._add(extra)

    def __contains__(self, extra: Extra) -> bool:
        return extra in self._slices

    def __getitem__(self, extra: Extra) -> slice:
        """Return an extra's rows. Its `start` is what a kernel needs."""
        return self._slices[extra]

    def _add(self, extra: Extra) -> None:
        first, self.count = self.count, self.count + len(extra.initial)
        self._slices[extra] = slice(first, self.count)
        self.initial |= dict(enumerate(extra.initial, first))
        self.memory += extra.memory
        if extra.inherited:
            self.inherited += range(first, self.count)
        if extra.column:
            self.columns[extra.column] = first
