"""The part of a solver that feeds the gas from all of a job's sources."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ....base.job import Arrays, Chunk
from ...gas.fluid import Gas
from ...gas.projection import EXPANSION
from .. import matter
from ..feeders import ID_BITS, Feeders
from ..grid_fire import GridFire
from ..parts import Part, Step, Twins
from . import stirring
from .boxes import reaches
from .particles import ALL, Choice
from .source import Gift, Source

#: The rate at which a sink of 1 removes smoke, in 1/s.
_SINK_RATE = 60.0


class Sources(Part):
    """Gives the sources' matter to `fire`, which must come after it among the solver's parts.

    Sinks remove `fire`'s smoke, and that of the `others`.
    """

    def __init__(
        self, sources: list[Source], gas: Gas, fire: GridFire, others: Sequence[Part]
    ) -> None:
        self._sources, self._gas, self._fire, self._others = sources, gas, fire, others
        self._expanding: list[np.ndarray] = []
        #: By source, which of it gives to this window. One that is left out gives to others.
        self._allotted: dict[Source, Choice] = dict.fromkeys(sources, ALL)
        #: Twins share the sources, whose state only the first window saves.
        self._is_first = True

    def twin(self, twins: Twins) -> Sources:
        others = [twins.of(part) for part in self._others]
        twin = Sources(self._sources, twins.gas, twins.of(self._fire), others)
        twin._is_first = False
        return twin

    def feeders(self, inputs: Chunk, frame: float, until: float) -> Feeders:
        found = []
        for index, source in enumerate(self._sources):
            ids, points, radius = source.paths(inputs, frame, until)
            found.append(Feeders.round(self._gas.domain, ids | index << ID_BITS, points, radius))
        return Feeders.none().joined(*found)

    def allot(self, own: np.ndarray, others: np.ndarray, is_shared: bool) -> None:
        self._allotted = {}
        for index, source in enumerate(self._sources):
            ids = own[own >> ID_BITS == index] - (index << ID_BITS)
            if not is_shared or len(ids):
                is_split = (others >> ID_BITS == index).any()
                self._allotted[source] = ids if is_split else ALL

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        each = (source.corners(inputs, frame, until, ids) for source, ids in self._allotted.items())
        whole = self._gas.domain.whole
        return np.vstack([np.zeros((0, 3)), *(box for box in each if reaches(whole, box))])

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        return max((source.speed(inputs, frame, until) for source in self._allotted), default=0.0)

    def before_step(self, step: Step) -> None:
        during = step.inputs, step.start, step.end, self._gas
        for source in self._sources:
            for points, amount in source.sinks(*during):
                for smoke in (self._fire, *self._others):
                    smoke.remove(points, -math.expm1(-_SINK_RATE * amount))
        for source in self._sources:
            if source not in self._allotted:
                source.feel_heat(*during)
                continue
            for gift in source.gifts(*during, self._allotted[source]):
                self._give(gift)
                self._stir(gift, step.h)

    def _give(self, gift: Gift) -> None:
        rates = matter.rates(gift.body.size)._asdict().items()
        amounts = {name: gift.values[name] * rate * gift.seconds for name, rate in rates}
        points, color, size = gift.points, gift.values["color"], gift.body.size
        self._fire.add(
            points.position, points.shares, **amounts, color=color, size=size, is_lit=gift.is_lit
        )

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
        saved = self._sources if self._is_first else ()
        return {name: rows for source in saved for name, rows in source.state().items()}

    def restore(self, state: Arrays) -> None:
        for source in self._sources if self._is_first else ():
            source.restore(state)
