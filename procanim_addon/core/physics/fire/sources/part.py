"""The part of a solver that feeds the gas from all of a job's sources."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ....base.job import Arrays, Chunk, Job
from ...gas.fluid import Gas
from ...gas.projection import EXPANSION
from .. import matter
from ..grid_fire import GridFire
from ..parts import Part, Step
from . import sizes, stirring
from .boxes import reaches
from .particles import Decoders
from .source import Gift, Source

#: The rate at which a sink of 1 removes smoke, in 1/s.
_SINK_RATE = 60.0
#: Takes a share of the smoke from the cells that hold some points, as `GridFire.remove` does.
Remover = Callable[[np.ndarray, float], None]


class Sinks(Part):
    """Removes the smoke inside the sources that are sinks: `fire`'s, and that of the `others`."""

    def __init__(
        self, sources: list[Source], gas: Gas, fire: GridFire, others: Sequence[Remover] = ()
    ) -> None:
        self._sources, self._gas, self._fire, self._others = sources, gas, fire, others

    def for_trail(self, gas: Gas) -> Sinks:
        return Sinks(self._sources, gas, self._fire.for_trail(gas))

    def before_step(self, step: Step) -> None:
        for source in self._sources:
            for points, amount in source.sinks(step.inputs, step.start, step.end, self._gas):
                for remove in (self._fire.remove, *self._others):
                    remove(points, -math.expm1(-_SINK_RATE * amount))


class Sources(Sinks):
    """Gives the sources' matter to `fire`, which must come after it among the solver's parts."""

    def __init__(
        self, job: Job, gas: Gas, fire: GridFire, decoders: Decoders, others: Sequence[Remover]
    ) -> None:
        sources = [Source(job, i, decoders) for i in range(sizes.count(job))]
        super().__init__(sources, gas, fire, others)
        self._expanding: list[np.ndarray] = []

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        each = (source.corners(inputs, frame, until) for source in self._sources)
        whole = self._gas.domain.whole
        return np.vstack([np.zeros((0, 3)), *(box for box in each if reaches(whole, box))])

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        return max((source.speed(inputs, frame, until) for source in self._sources), default=0.0)

    def before_step(self, step: Step) -> None:
        super().before_step(step)
        for source in self._sources:
            for gift in source.gifts(step.inputs, step.start, step.end, self._gas):
                self._give(gift)
                self._stir(gift, step.h)

    def _give(self, gift: Gift) -> None:
        rates = matter.rates(gift.body.size)._asdict().items()
        amounts = {name: gift.values[name] * rate * gift.seconds for name, rate in rates}
        points = gift.points
        self._fire.add(points.position, points.shares, **amounts, color=gift.values["color"])

    def _stir(self, gift: Gift, h: float) -> None:
        points, outward, inherit = gift.points, gift.values["normal_speed"], gift.values["inherit"]
        if not (outward or inherit or gift.velocity.any()):
            return
        exposure = points.shares * (gift.body.area * gift.seconds)
        velocity = gift.velocity[:, None] + points.displacement * (inherit / gift.seconds)
        if gift.has_normals:
            velocity += outward * points.normal
        stirring.drag(self._gas, points.position, velocity, exposure)
        if outward and not gift.body.is_sheet:  # Else the projection would undo the outflow.
            rates = exposure * (outward / h)
            self._expanding.append(stirring.expand(self._gas, points.position, rates))

    def after_step(self, step: Step) -> None:
        while self._expanding:
            self._gas.pressure[EXPANSION, self._expanding.pop()] = 0

    def state(self) -> Arrays:
        return {name: rows for source in self._sources for name, rows in source.state().items()}

    def restore(self, state: Arrays) -> None:
        for source in self._sources:
            source.restore(state)
