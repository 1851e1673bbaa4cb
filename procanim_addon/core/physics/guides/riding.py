"""Carries bodies along their lanes. docs/methods/particles.md gives the equations.

Each body has a *mark*: a point that runs along its lane. A critically damped spring, solved
exactly, ties it to that mark, so the step may be of any length and the bend of any tightness.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.job import Chunk
from ...compute.jit import bare_helper, routine
from ...compute.lane_math import power
from ...compute.lane_memory import pick, pick_vec, store_where
from ...compute.lanes import (
    WIDTH,
    dot,
    floor,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, clamp, fraction, length, limit, unit
from .layout import FREE, GRIP, HOLD, LANE, LEAD_IN, LEFT, PACE, PATH, STATION
from .tubes import BINORMAL, CENTRE, IS_CLOSED, LENGTH, NORMAL, RADIUS, TANGENT, VELOCITY, Course

#: The spring's least frequency at a strength of 1, in rad/s; and in radii covered a second.
_MIN_FREQUENCY, _FREQUENCY_A_RADIUS = 6.0, 0.5
#: In radii. The spring pulls no harder from further off.
_MAX_STRETCH = 3.0
#: Below this strength, the guide also bears less and less of a body's weight.
_FULL_HOLD = 1 / 3
#: How wide a lead-in swings. It goes about a seventh of this many of its lengths aside.
_SWING = 2.0

_STEP = np.dtype(
    [
        *((name, "f4") for name in ("h", "speed", "strength", "twist", "cos", "sin", "frequency")),
        ("height", "f4"),  # 0 where only the plan counts, as for a herd; else 1.
        *((name, "i4") for name in ("count", "own_lanes")),
    ],
    align=True,
)


class Ride(NamedTuple):
    """The guide during one step."""

    step: Record
    #: `Tubes.nodes` at the step's start and at its end, with the paths one after another.
    early: np.ndarray
    late: np.ndarray


def ride_during(
    course: Course, inputs: Chunk, start: float, end: float, twist: float, **values: float
) -> Ride:
    """Return the guide between two frames. `values` are fields of its step's record."""
    early, late = (course.at(inputs, frame).nodes for frame in (start, end))
    step, h = np.zeros(1, _STEP)[0], (end - start) / inputs.job.fps
    turn = {"twist": twist, "cos": math.cos(twist * h), "sin": math.sin(twist * h)}
    for name, value in ({"h": h, "count": early.shape[2], "height": 1} | turn | values).items():
        step[name] = value
    return Ride(step, early.reshape(len(early), -1), late.reshape(len(late), -1))


@bare_helper
def _index(wanted: Lanes, count: int, columns: np.ndarray) -> None:
    """Turn lanes into the `columns` of a gather. Any that is out of range, or NaN, becomes 0."""
    table = scratch()
    store(table, 0, 0, where((wanted >= 0.0) & (wanted < splat(count)), wanted, 0.0))
    for lane in range(WIDTH):
        columns[lane] = np.int32(table[0, lane])


@routine
def _lane_at(
    nodes: np.ndarray, step: Record, first: Lanes, station: Lanes, lane: Vec, columns: np.ndarray
) -> tuple[Vec, Vec, Vec]:
    """Return a lane's point, its change with the station, and its velocity if the station stays."""
    spans = splat(step.count - 1)
    node = clamp(floor(station * spans), 0.0, spans - 1.0)
    share = station * spans - node
    _index(first + node, nodes.shape[1] - 1, columns)
    centre, velocity = pick_vec(nodes, CENTRE, columns), pick_vec(nodes, VELOCITY, columns)
    normal, binormal = pick_vec(nodes, NORMAL, columns), pick_vec(nodes, BINORMAL, columns)
    offset = normal * lane.x + binormal * lane.y
    if step.own_lanes:
        offset += pick_vec(nodes, TANGENT, columns) * lane.z
    for each in range(WIDTH):
        columns[each] += 1
    onward = pick_vec(nodes, CENTRE, columns) - centre
    turn = pick_vec(nodes, NORMAL, columns) * lane.x + pick_vec(nodes, BINORMAL, columns) * lane.y
    if step.own_lanes:
        turn += pick_vec(nodes, TANGENT, columns) * lane.z
    # Beyond its ends, a path runs straight on.
    turn, inside = turn - offset, clamp(share, 0.0, 1.0)
    point = centre + offset + onward * share + turn * inside
    slope = (onward + where(inside == share, turn, 0.0)) * spans
    return point, slope, velocity + (binormal * lane.x - normal * lane.y) * step.twist


@bare_helper
def _led_in(entry: Vec, flow: Vec, lead_in: Vec, left: Lanes) -> tuple[Vec, Vec]:
    """Return the point and the flow on the cubic that leads to a lane, with `left` of it to go."""
    reach, done = length(lead_in), 1.0 - left
    onward = unit(flow)
    along = dot(lead_in, onward)
    bow, aside = lead_in - onward * reach, onward * along - lead_in
    # From downstream it swings wide, and so does not run into the stream and turn on the spot.
    swing = aside * (_SWING * maximum(-along, 0.0) / (length(aside) + 0.01 * reach + TINY))
    point = entry - lead_in * left + (bow * done + swing * left) * (left * done)
    heading = lead_in - bow * (done * (1.0 - 3.0 * left)) - swing * (left * (2.0 - 3.0 * left))
    return point, where(left > 0.0, heading / maximum(reach, TINY), flow)


@bare_helper
def _travel(
    station: Lanes, left: Lanes, distance: Lanes, lead_in: Lanes, per_metre: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the station and what is left of the lead-in, `distance` further downstream."""
    before = where(left > 0.0, minimum(distance, left * lead_in), 0.0)
    rest = where(distance < left * lead_in, left - before / maximum(lead_in, TINY), 0.0)
    return station + (distance - before) * per_metre, clamp(rest, 0.0, 1.0)


class Marks(NamedTuple):
    """Where the marks of sixteen riders are as a step begins and as it ends."""

    start: Vec
    start_velocity: Vec
    end: Vec
    end_velocity: Vec
    radius: Lanes  # Of the tube.
    speed: Lanes
    strength: Lanes
    hold: Lanes  # From 0 to 1: the share of the step's motion that is the guide's.
    overrun: Lanes  # Seconds of the step that come after the path's end.


@bare_helper
def advance_marks(
    ride: Ride,
    rides: np.ndarray,
    i: int,
    riding: Mask,
    position: Vec,
    begin: Lanes,
    end: Lanes,
    columns: np.ndarray,
) -> Marks:
    """Move the marks in `rides` from `begin` to `end`, in shares of the step, and free the last.

    `columns` is work space, sixteen int32.
    """
    step, early = ride.step, ride.early
    first = (load(rides, PATH, i) - 1.0) * splat(step.count)
    station, left, lane = load(rides, STATION, i), load(rides, LEFT, i), load_vec(rides, LANE, i)
    lead_in, speed = load_vec(rides, LEAD_IN, i), load(rides, PACE, i) * abs(step.speed)
    start, slope, drift = _lane_at(early, step, first, station, lane, columns)
    radius, closed = pick(early, RADIUS, columns), pick(early, IS_CLOSED, columns) > 0.0
    per_metre = splat(-1.0 if step.speed < 0 else 1.0) / pick(early, LENGTH, columns)
    start, flow = _led_in(start, slope * per_metre, lead_in, left)
    start += drift * (begin * step.h)

    # A mark waits for a body that something holds up, and keeps up with one that is ahead.
    level = vec(1.0, 1.0, step.height)
    heading = unit(flow * level)
    ahead = dot(position - start, heading)
    slip = ahead - clamp(ahead, -radius, radius)
    slip = clamp(slip, -(radius + speed * step.h), radius)
    start += heading * slip
    distance = slip + speed * ((end - begin) * step.h)
    station, left = _travel(station, left, distance, length(lead_in), per_metre)
    if not step.own_lanes:  # A Curve Guide field lets go after one round.
        station = where(closed, fraction(station), station)

    beyond = (station - 1.0 if step.speed >= 0 else -station) / abs(per_metre)
    lane = vec(lane.x * step.cos - lane.y * step.sin, lane.x * step.sin + lane.y * step.cos, lane.z)
    finish, slope, late_drift = _lane_at(ride.late, step, first, station, lane, columns)
    finish, late_flow = _led_in(finish, slope * per_metre, lead_in, left)
    finish -= late_drift * ((1.0 - end) * step.h)
    strength = load(rides, GRIP, i) * step.strength
    hold, is_over = minimum(strength * (1 / _FULL_HOLD), 1.0), riding & (beyond > 0.0)
    store_where(rides, STATION, i, riding, station)
    store_where(rides, LEFT, i, riding, left)
    store_where(rides, LANE, i, riding, lane)
    store_where(rides, PATH, i, is_over, FREE)
    store_where(rides, HOLD, i, riding, where(is_over, 0.0, hold))
    overrun = clamp(beyond / maximum(speed, TINY), 0.0, (end - begin) * step.h)
    return Marks(
        start,
        drift + flow * speed,
        finish,
        late_drift + late_flow * speed,
        radius,
        speed,
        strength,
        hold,
        overrun,
    )


@bare_helper
def decay(times: Lanes) -> Lanes:
    """Return e to the power of minus `times`."""
    return power(splat(math.e), -times)


@bare_helper
def follow(
    marks: Marks, least: float, position: Vec, velocity: Vec, push: Vec, h: Lanes
) -> tuple[Vec, Vec]:
    """Return the position and velocity after `h` seconds on the spring, under a steady `push`.

    `least` is a further lower limit of the spring's frequency.
    """
    offset, slip = position - marks.start, velocity - marks.start_velocity
    stretch = limit(offset, _MAX_STRETCH * marks.radius)
    pace = maximum(marks.speed, length(slip)) * _FREQUENCY_A_RADIUS / marks.radius
    frequency = marks.strength * maximum(pace, max(_MIN_FREQUENCY, least))
    x = minimum(frequency * h, 80.0)
    left = decay(x)
    # The series, where the closed form would lose all its digits.
    yielded = where(x < 0.1, 0.5 - x * (1 / 3 - x * 0.125), (1.0 - (1.0 + x) * left) / (x * x))
    offset += (stretch * (1.0 + x) + slip * h) * left - stretch + push * (h * h * yielded)
    slip = (slip * (1.0 - x) - stretch * (frequency * x) + push * h) * left
    return marks.end + offset, marks.end_velocity + slip
