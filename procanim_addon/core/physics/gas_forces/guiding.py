"""Carries a gas along a guide curve. docs/methods/gas-forces.md gives the equations."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...base.job import Chunk
from ...base.settings import Values
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, dot, load, maximum, store, vec, where
from ...compute.vectors import Lanes, Record, Vec, clamp, cross, length, unit
from ..fire.parts import Part, Step, Twins
from ..gas.domain import Domain
from ..gas.fluid import Gas
from ..gas.layout import HEAT, row_start, valid_lanes
from ..guides.curve import Curve, curve_during, nearest, widest
from ..guides.layout import FIELDS
from .impulses import IMPULSE, SMOKINESS, Impulses, cell_centres, centred_velocity, relaxed_share

#: The automatic radius, in widths of the largest source; and the least radius, in cells.
_RADIUS, _MIN_CELLS = 0.85, 2.0
#: In radii: where the hold on clear air has faded, and that on smoke; and where smoke is drawn in.
_AIR_REACH, _SMOKE_REACH, _CORE = 1.5, 2.0, 0.45
#: The rate of relaxation, and the speed at which smoke is drawn in, in units of the pace: the
#: guide's speed, or if that is less, the one at which hot gas would rise out of it.
_GRIP, _DRAW = 3.0, 0.6
#: The share of that rate with which sideways motion is damped in the middle of the tube.
_SLACK = 0.25
#: Kelvin. Gas this hot is held twice as firmly, and hotter gas thrice, against its buoyancy.
_HOT = 250.0
_GRAVITY = 9.81

_STEP = np.dtype(
    [
        *((name, "f4") for name in ("radius", "speed", "twist", "draw", "times", "turning")),
        *((name, "f4") for name in ("min_radius", "reach")),
    ],
    align=True,
)


class Guiding(Part):
    """Moves the air in a tube round the curve, and draws in the smoke that `parts` hold."""

    def __init__(self, gas: Gas, parts: Sequence[Part], source_size: Callable[[], float]) -> None:
        self._gas, self._parts, self._source_size = gas, parts, source_size
        self._impulses = Impulses(gas, parts)

    def window_moved(self, old: Domain) -> None:
        self._impulses = Impulses(self._gas, self._parts)

    def twin(self, twins: Twins) -> Guiding:
        return Guiding(twins.gas, twins.parts, self._source_size)

    def _radius(self, settings: Values) -> float:
        radius = settings["guide_radius"] or _RADIUS * self._source_size()
        return max(radius, _MIN_CELLS * self._gas.domain.cell)

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        settings = inputs.settings_at(until)
        return abs(settings["guide_speed"]) if settings["guide_strength"] > 0 else 0.0

    def before_step(self, step: Step) -> None:
        settings, to_window = step.settings, np.linalg.inv(self._gas.domain.to_world)
        strength = settings["guide_strength"]
        if FIELDS in step.inputs.arrays:
            strength *= settings["field_weight"]
        if strength <= 0:
            return
        radius, speed = self._radius(settings), settings["guide_speed"]
        pace = max(abs(speed), math.sqrt(_GRAVITY * radius))
        times = strength * _GRIP * pace / radius * step.h
        turning = min(strength, 1) * min(abs(speed) * step.h / radius, 1)
        values = radius, speed, settings["guide_twist"], _DRAW * pace, times, turning
        curve = curve_during(step.inputs, step.start, step.end, to_window)
        least = _MIN_CELLS * self._gas.domain.cell
        reach = _SMOKE_REACH * max(radius * widest(curve), least)
        self._impulses.apply(_guide, curve, np.array([(*values, least, reach)], _STEP)[0])


@bare_helper
def _fade(radii: Lanes, reach: float) -> Lanes:
    """Return a weight that falls smoothly from 1 at one radius to 0 at `reach`."""
    share = clamp((reach - radii) / (reach - 1.0), 0.0, 1.0)
    return share * share * (3.0 - 2.0 * share)


@bare_helper
def _bend(curve: Curve, on_curve: Vec, direction: Vec, step: Record) -> Vec:
    """Return how the curve's direction changes over the next radius downstream."""
    ahead = on_curve + direction * (step.radius if step.speed > 0 else -step.radius)
    return nearest(curve, ahead, np.float32(_SMOKE_REACH) * step.radius)[2] - direction


@bare_helper
def _impulse(
    curve: Curve, position: Vec, velocity: Vec, smokiness: Lanes, heat: Lanes, step: Record
) -> Vec:
    distance, offset, direction, carried, overshoot, width, tilting = nearest(
        curve, position, step.reach
    )
    if not bits(distance < step.reach):
        return vec(0.0, 0.0, 0.0)
    radius = maximum(width * step.radius, step.min_radius)
    radii, twist = distance / radius, tilting * step.speed + step.twist
    weight = maximum(_fade(radii, _AIR_REACH), _fade(radii, _SMOKE_REACH) * smokiness)
    # The gas is let go where it leaves the curve.
    weight = where(overshoot * step.speed > 0.0, 0.0, weight)
    outward = offset - direction * dot(offset, direction)
    stray = clamp((length(outward) / radius - _CORE) / (1.0 - _CORE), 0.0, 1.0)
    wanted = carried + direction * step.speed + cross(direction, outward) * twist
    wanted -= unit(outward) * (stray * smokiness * step.draw)
    # The flow is turned with the curve, or its momentum would carry it out of a bend.
    bend = where(weight > 0.0, _bend(curve, position - offset, direction, step), 0.0)
    turn = bend * (dot(velocity - carried, direction) * weight * step.turning)
    # In the middle only the flow along and round the curve is held, so that smoke still billows.
    gap, around = wanted - velocity - turn, unit(cross(direction, outward))
    held = direction * dot(gap, direction)
    held += where(twist == 0.0, 0.0, around * dot(gap, around))
    times = weight * step.times * (1.0 + clamp(heat * (1 / _HOT), 0.0, 2.0))
    sideways = (gap - held) * relaxed_share(times * maximum(stray, _SLACK))
    return turn + held * relaxed_share(times) + sideways


@bare_kernel
def _guide(
    start: int,
    stop: int,
    grid: Record,
    gas: np.ndarray,
    table: np.ndarray,
    curve: Curve,
    step: Record,
) -> None:
    for i in range(start, stop):
        for j in range(grid.count[1]):
            for k in range(0, grid.count[2], WIDTH):
                at = row_start(grid, i, j) + k
                position, velocity = cell_centres(grid, i, j, k), centred_velocity(grid, gas, at)
                smokiness, heat = load(table, SMOKINESS, at), load(gas, HEAT, at)
                change = _impulse(curve, position, velocity, smokiness, heat, step)
                store(table, IMPULSE, at, where(valid_lanes(k, grid.count[2]), change, 0.0))
