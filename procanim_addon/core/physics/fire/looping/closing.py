"""Closes a gas's loop: the air is drawn onto the flow that it had one period earlier.

The same sources in the same air give the same smoke and flames, so once the older smoke has gone,
a frame is nearly what it was a period ago. What still differs is then exchanged, in the gas itself.
In a short loop the closing lasts for several laps, each of which follows the one before.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....base.job import Arrays, Job
from ....cache.lead_in import LeadIn
from ...gas import tiling, window
from ...gas.fluid import Gas
from ...gas.layout import HEAT, view_3d
from ...gas.projection import LAST_PRESSURE
from ..clouds import Clouds
from ..parts import Part
from ..stepper import GasStepper
from .timing import Schedule, Turn

#: The most that a float16 holds.
_MAX_HALF = 6e4
#: The rows of the flow: the velocity, and the pressure that bends its paths.
_FLOW = range(4)


class _Past(NamedTuple):
    """One window as it was a period ago."""

    arrays: Arrays

    @property
    def box(self) -> np.ndarray:
        return self.arrays["window"]

    @property
    def held(self) -> np.ndarray | None:
        """The box round its matter, on the frames of the exchange."""
        return self.arrays.get("held")


class Closing:
    """Records the windows of a gas, and brings them back to that record."""

    def __init__(self, job: Job, clouds: Clouds, frames: int) -> None:
        self._period, self._clouds = job.period, clouds
        self._schedule, self._record = Schedule.of(job, frames), LeadIn(job)

    def arrive(self, frame: int) -> None:
        """Act on a frame that the gas has just reached."""
        schedule, later = self._schedule, frame + self._period
        if schedule.has(frame):
            self._follow(frame, _windows(self._record.recall(frame - self._period)))
        if schedule.has(later):
            found = (_recorded(each, schedule.turn(later)) for each in self._clouds.windows)
            named = {f"{n}.{name}": a for n, own in enumerate(found) for name, a in own.items()}
            self._record.keep(frame, named)

    def _follow(self, frame: int, pasts: list[_Past]) -> None:
        windows, turn = self._clouds.windows, self._schedule.turn(frame)
        heirs = [_heir(windows, past) for past in pasts]
        for each in windows:
            own = [past for past, heir in zip(pasts, heirs, strict=True) if heir is each]
            if (held := window.union(*(past.held for past in own))) is not None:
                each.widen(held, frame - 1)
            _draw_flow(each.gas, pasts, self._schedule.pull(frame))
            if turn:
                _exchange_matter(each.gas, own, turn.share)
            each.gas.refresh()
            for part in each.parts:
                part.follow([past.arrays for past in own], turn)


def _windows(record: Arrays) -> list[_Past]:
    found: dict[str, Arrays] = {}
    for key, array in record.items():
        number, name = key.split(".", 1)
        found.setdefault(number, {})[name] = array
    return [_Past(arrays) for arrays in found.values()]


def _flow(gas: Gas, row: int) -> np.ndarray:
    return gas.view(row) if row < HEAT else view_3d(gas.grid, gas.pressure[LAST_PRESSURE])


def _recorded(stepper: GasStepper, turn: Turn | None) -> Arrays:
    gas = stepper.gas
    found = {"window": window.box_of(gas.domain)}
    for row in _FLOW:
        found[f"flow{row}"] = np.clip(_flow(gas, row), -_MAX_HALF, _MAX_HALF).astype(np.float16)
    for part in stepper.parts:
        found |= part.recorded(turn)
    if turn:
        carried = (_carried_box(gas, part) for part in stepper.parts)
        if (held := window.union(stepper.occupied().box, *carried)) is not None:
            cells = window.slices(held, gas.domain.first)
            rows = [gas.view(row)[cells] for row in range(HEAT, len(gas.fields))]
            found |= {"held": held, "matter": np.array(rows)}
    return found


def _carried_box(gas: Gas, part: Part) -> np.ndarray | None:
    """Return the box of the window's cells round a part's particles."""
    if not (carriers := part.carriers()) or not carriers[1].any():
        return None
    positions = carriers[0][:, : len(carriers[1])][:, carriers[1]]
    box = np.array([positions.min(axis=1), positions.max(axis=1)]) // gas.domain.cell + [[0], [1]]
    return window.intersection(box.astype(int) + gas.domain.first, window.box_of(gas.domain))


def _heir(windows: list[GasStepper], past: _Past) -> GasStepper:
    """Return the window that must grow least to hold a past one's matter, or else is most alike."""

    def growth(each: GasStepper) -> tuple[float, float]:
        box = window.box_of(each.gas.domain)
        grown = box if past.held is None else tiling.bounds(np.array([box, past.held]))
        cells = np.prod(grown[1] - grown[0]) - each.gas.domain.cells
        return cells, np.abs(box - past.box).sum()

    return min(windows, key=growth)


def _draw_flow(gas: Gas, pasts: list[_Past], share: float) -> None:
    """Take the flow part of the way to the recorded one. Air that no record has is left alone."""
    here = window.box_of(gas.domain)
    # Overlapping windows have different flows. The most alike comes last, and so prevails.
    near = sorted(pasts, key=lambda past: -np.abs(here - past.box).sum())
    shared = [(p, box) for p in near if (box := window.intersection(here, p.box)) is not None]
    for row in _FLOW:
        present = _flow(gas, row)
        target = present if share == 1 else present.copy()
        for past, box in shared:
            faces = box + np.outer((0, 1), np.arange(3) == row)
            values = past.arrays[f"flow{row}"][window.slices(faces, past.box[0])]
            target[window.slices(faces, gas.domain.first)] = values
        if target is not present:
            present += (target - present) * np.float32(share)


def _exchange_matter(gas: Gas, pasts: list[_Past], share: float) -> None:
    """Replace a share of the heat, smoke, fuel and colour by that of some past windows."""
    gas.fields[HEAT:] *= np.float32(1 - share)
    for past in pasts:
        if past.held is not None:
            cells = window.slices(past.held, gas.domain.first)
            for row, values in enumerate(past.arrays["matter"], HEAT):
                gas.view(row)[cells] += values * np.float32(share)
