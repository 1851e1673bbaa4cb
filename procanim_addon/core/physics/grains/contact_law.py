"""One Gauss-Seidel update of sixteen contacts. docs/methods/grains.md explains it.

The grains' velocities already hold the forces of the last substep. The update changes those forces
by what stops the contact's approach, slip and rolling, within their limits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper
from ...compute.lane_math import fma
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Mask, Record, Vec, fraction, unit
from .layout import FADING, FIRST, FORCE, SECOND, TORQUE

#: A solid sphere's mass times its radius squared, over its moment of inertia.
TURNABILITY = 2.5
#: The share of each change of the normal force that fades again, and how much of it in a substep.
#: This damps a deep pile's slow ringing, which the update itself hardly does.
_FADING_SHARE, _FADING_RATE = 0.5, 0.02
#: In typical radii: the most force that a contact keeps is that of this much elastic overlap. So
#: grains that are crushed store little energy.
_YIELD = 0.3
#: A rebound is not made if its hop would peak within this many seconds, or under this many m/s.
_SHORTEST_HOP, _MIN_REBOUND = 0.005, 0.005
#: The most of its excess overlap that a contact undoes by swelling: in a second, and in a substep.
#: The second must stay well under what fades, or long waves would grow.
_SWELLING, _SWELLING_SHARE = 6.0, 0.003
#: In typical radii: a smaller gap or overlap is a touch.
TOUCH = 0.005
#: As a share of the smaller radius: the overlap that is left alone.
SLOP = 0.06


class Body(NamedTuple):
    """One side of sixteen contacts."""

    velocity: Vec
    spin: Vec
    radius: Lanes
    inverse_mass: Lanes
    inverse_inertia: Lanes


class Surface(NamedTuple):
    """What sixteen contacts are like."""

    friction: Lanes
    rolling_arm: Lanes  #: The most torque for each newton of normal force.
    restitution: Lanes
    bond: Lanes  #: The most pull, in m/s² on the pair. 0 where there is no bond.
    fall: Lanes  #: The part of the approach that is only this substep's outside acceleration.
    pressing: Lanes  #: The acceleration that would end a hop.
    slop: Lanes  #: The overlap past which it swells.


class Update(NamedTuple):
    """What an update does to the first body. Torques are without the force's own."""

    impulse: Vec
    angular_impulse: Vec
    force: Vec  #: With which the next substep starts.
    torque: Vec
    turn: Vec  #: The normal crossed with the impulse.
    pushes: Mask  #: Where the contact is closed.


@bare_helper
def plus(start: Vec, v: Vec, times: Lanes) -> Vec:
    """Return `start + v * times` in half of the instructions."""
    return vec(fma(v.x, times, start.x), fma(v.y, times, start.y), fma(v.z, times, start.z))


@bare_helper
def cross(a: Vec, b: Vec) -> Vec:
    """As `vectors.cross`, but fused."""
    return vec(fma(a.y, b.z, -a.z * b.y), fma(a.z, b.x, -a.x * b.z), fma(a.x, b.y, -a.y * b.x))


@bare_helper
def direction(offset: Vec, numbers: np.ndarray, top: int, lanes: Mask) -> tuple[Lanes, Vec]:
    """Return the distances and normals of a batch. Grains on one spot get any normal."""
    distance = sqrt(dot(offset, offset))
    normal = offset * (1.0 / maximum(distance, 1e-15))
    if bits(lanes & (distance < 1e-15)):
        work = scratch()
        for lane in range(WIDTH):
            work[0, lane] = (numbers[top + FIRST, lane] * 61 + numbers[top + SECOND, lane]) & 4095
        chance = fraction(vec(0.8191725, 0.6710436, 0.5497005) * load(work, 0, 0)) - 0.49
        normal = where(distance < 1e-15, unit(chance), normal)
    return distance, normal


@bare_helper
def _within(v: Vec, most: Lanes) -> Vec:
    return v * minimum(most / sqrt(maximum(dot(v, v), 1e-36)), 1.0)


@bare_helper
def update(
    state: np.ndarray,
    top: int,
    normal: Vec,
    gap: Lanes,
    a: Body,
    b: Body,
    surface: Surface,
    step: Record,
) -> Update:
    """Update the contacts whose state is in the rows from `top`. The normal points to `a`."""
    old_force, old_torque = load_vec(state, top + FORCE, 0), load_vec(state, top + TORQUE, 0)
    fading, rate = load(state, top + FADING, 0), np.float32(1) / step.h
    light = a.inverse_mass + b.inverse_mass
    live = light > 0.0
    mass = where(live, 1.0 / light, 0.0)
    stiffness = mass * rate  # The force that changes their relative velocity by 1 m/s.

    velocity = a.velocity - b.velocity
    parting, old_push = dot(velocity, normal), dot(old_force, normal)
    # A gap may close within the substep, and no more. An overlap is never a force.
    allowed = where(surface.bond > 0.0, 0.0, maximum(gap, 0.0) * rate)
    # Moving grains apart is slow to lift a deep pile. So a loaded contact also swells, but never
    # faster than its load would stop in one substep.
    excess = maximum(-gap - surface.slop, 0.0) * min(_SWELLING, _SWELLING_SHARE * rate)
    swelling = minimum(excess, maximum(old_push, 0.0) * light * step.h)
    change = (parting + allowed - swelling) * -stiffness
    push, pull = old_push + change - fading * _FADING_RATE, surface.bond * mass
    rebound = (-parting - surface.fall) * surface.restitution
    bounces = ~(dot(old_force, old_force) > 0.0) & (push > 0.0)
    bounces &= rebound > maximum(surface.pressing * _SHORTEST_HOP, _MIN_REBOUND)
    bounces &= gap > -TOUCH * step.radius
    push = where(bounces, (rebound - parting) * stiffness, push)
    pushes = push > -pull
    push = maximum(push, -pull)
    pressure = push + pull

    slip = plus(velocity, normal, -parting)
    slip -= cross(plus(a.spin * a.radius, b.spin, b.radius), normal)
    shear = plus(plus(old_force, normal, -old_push), slip, stiffness * (-1 / (1 + TURNABILITY)))
    force = plus(_within(shear, surface.friction * pressure), normal, push)
    impulse = where(live, (force - old_force) * step.h, 0.0)

    levers = a.radius * a.inverse_inertia - b.radius * b.inverse_inertia
    turn = cross(normal, impulse)
    rolling = plus(a.spin - b.spin, turn, -levers)
    firmness = where(live, rate / (a.inverse_inertia + b.inverse_inertia), 0.0)
    torque = _within(plus(old_torque, rolling, -firmness), surface.rolling_arm * pressure)
    angular_impulse = where(live, (torque - old_torque) * step.h, 0.0)

    most = stiffness * (rate * step.radius * np.float32(_YIELD))
    kept = where(bounces | ~live, 0.0, where(push > most, most / push, 1.0))
    force, torque = force * kept, torque * kept
    # What lasts outlives a moment's unloading, or each wave through a pile would leave a dent.
    lasting = maximum(old_push - fading + change * (1 - _FADING_SHARE), -pull)
    faded = where(pushes | (gap < 0.0), push - lasting, 0.0)
    store(state, top + FORCE, 0, where(live, force, old_force))
    store(state, top + TORQUE, 0, where(live, torque, old_torque))
    store(state, top + FADING, 0, where(live, faded * kept, fading))
    return Update(impulse, angular_impulse, force, torque, turn, pushes & live)
