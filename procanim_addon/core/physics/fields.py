"""The forces of Blender's fields, as its particles feel them.

docs/methods/particles.md has the equations.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.job import SAMPLES_PER_FRAME, Chunk
from ..compute.jit import bare_helper
from ..compute.lane_math import arccos, power
from ..compute.lanes import dot, maximum, minimum, splat, vec, where
from ..compute.vectors import TINY, Lanes, Record, Vec, cross, length, triple, unit
from .field_layout import (
    BOTH,
    CHOICES,
    CONE,
    DRAG,
    FIELD,
    FORCE,
    HARMONIC,
    MENUS,
    NUMBERS,
    PLANE,
    POINT,
    POSES,
    POSITIVE,
    SPHERE,
    SWITCHES,
    VALUES,
    VORTEX,
    WIND,
)
from .turbulence import turbulence

#: Measured on Blender's Turbulence: its RMS force at Strength 1, and its eddies' width at Size 1.
_TURBULENCE_RMS, _EDDY_WIDTH = 0.30, 0.74
#: N·s/m. Unless its shape is Point, a vortex drags particles along at this rate, whatever its Flow.
_VORTEX_DRAG = 1.0
#: m. Nearer than this, Gravitation would overflow.
_MIN_DISTANCE = 1e-7
#: Blender takes any higher value of a Drag for this.
_MAX_DRAG = 2.0

_NONE = np.zeros(0, FIELD)


def records(inputs: Chunk, frame: float, origin: np.ndarray) -> np.ndarray:
    """Return the fields that act at `frame`, as `field_layout.FIELD`, relative to `origin`."""
    if CHOICES not in inputs.job.static:
        return _NONE
    choices, frames = inputs.job.static[CHOICES], inputs.job.sample_frames(inputs.index)
    latest = int(np.clip((frame - frames[0]) * SAMPLES_PER_FRAME, 0, len(frames) - 1))
    number = dict(zip(NUMBERS, inputs.at(VALUES, frame).T, strict=False))
    on = dict(zip(SWITCHES, inputs.arrays[VALUES][latest].T[len(number) :] != 0, strict=True))
    centre, axis = inputs.at(POSES, frame).swapaxes(0, 1)
    early, late = max(frame - 0.5, frames[0]), min(frame + 0.5, frames[-1])
    moved = (inputs.at(POSES, late) - inputs.at(POSES, early))[:, 0]

    fields = np.zeros(len(choices), FIELD)
    for name, column in zip(MENUS, choices.T, strict=True):
        fields[name] = column
    fields["seconds"] = (frame - inputs.job.first_frame) / inputs.job.fps
    fields["centre"] = centre - origin
    fields["drift"] = moved * inputs.job.fps / (late - early)
    fields["axis"] = axis / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), TINY)
    fields["strength"], fields["flow"] = number["strength"], number["flow"]
    fields["gravitation"], fields["rest_length"] = on["use_gravity_falloff"], number["size"]
    _set_drag(fields)

    def falloff(exponent: str, start: str, use_start: str, end: str, use_end: str) -> np.ndarray:
        ends = np.where(on[use_end], number[end], np.inf)
        return np.column_stack([number[exponent], number[start] * on[use_start], ends])

    fields["falloff"] = falloff(
        "falloff_power", "distance_min", "use_min_distance", "distance_max", "use_max_distance"
    )
    fields["radial"] = falloff(
        "radial_falloff", "radial_min", "use_radial_min", "radial_max", "use_radial_max"
    )
    fields["eddy_size"] = _EDDY_WIDTH * np.where(number["size"] > 0, number["size"], 1)
    local = ~on["use_global_coords"][:, None]
    fields["anchor"] = (centre - fields["axis"]) * local - origin
    fields["anchor_drift"] = fields["drift"] * local
    return fields[on["apply_to_location"]]


def _set_drag(fields: np.ndarray) -> None:
    """Move the sampled numbers of each Harmonic and Drag into its `drag`."""
    strength, damping, drag = fields["strength"], fields["flow"], fields["drag"]
    harmonic, plain = fields["type"] == HARMONIC, fields["type"] == DRAG
    drag[harmonic, 0] = (2 * damping * np.sqrt(np.abs(strength)))[harmonic]
    # Blender's Linear is the quadratic term, and its Quadratic the linear one.
    drag[plain, :2] = np.minimum(np.column_stack([damping, strength]), _MAX_DRAG)[plain]
    drag[:, 2], damping[harmonic | plain], strength[plain] = np.inf, 0, 0


def dampers(fields: np.ndarray) -> np.ndarray:
    """Return a mask of the Harmonic and Drag fields."""
    return fields["type"] >= HARMONIC


def tamed(fields: np.ndarray, mass: float, weight: float, h: float) -> np.ndarray:
    """Weaken Harmonic and Drag fields, in place, to what explicit steps of `h` seconds can take.

    A body of `mass` then still stops, or reaches a Harmonic's centre, within a few steps.
    """
    if weight and (count := np.count_nonzero(dampers(fields))):
        most = min(mass / (abs(weight) * count * h), 1e30)
        harmonic = fields["type"] == HARMONIC
        fields["strength"][harmonic] = np.minimum(fields["strength"][harmonic], 0.5 * most / h)
        fields["drag"][:, 2] = most
    return fields


def stiffness_of(fields: np.ndarray) -> float:
    """Return how hard vortices and Harmonics pull toward their axes and centres, in N/m."""
    vortices = fields[fields["type"] == VORTEX]
    strength = np.abs(vortices["strength"].astype(float))
    springs = np.abs(fields["strength"][fields["type"] == HARMONIC]).sum(dtype=float)
    return float(np.where(vortices["shape"] == POINT, strength, strength**2).sum() + springs)


def drag_of(fields: np.ndarray, speed: float = 0.0) -> float:
    """Return an upper bound on how the fields' force grows with velocity, in N·s/m, at `speed`."""
    vortices = np.count_nonzero((fields["type"] == VORTEX) & (fields["shape"] != POINT))
    own = float((np.abs(fields["drag"][:, :2]) @ (1, 2 * speed)).sum())
    return float(np.abs(fields["flow"]).sum() + _VORTEX_DRAG * vortices) + own


@bare_helper
def _falloff(distance: Lanes, falloff: np.ndarray) -> Lanes:
    """Return the weight, from 1 to 0, at a distance. `falloff` is (power, start, end)."""
    weight = splat(1.0)
    if falloff[0] != 0:
        weight = power(1.0 + maximum(distance - falloff[1], 0.0), -falloff[0])
    return where(distance > falloff[2], 0.0, weight)


@bare_helper
def _influence(field: Record, distance: Lanes, height: Lanes, outward: Vec) -> Lanes:
    """Return a field's weight at a point that is `height` along its axis and `outward` from it."""
    weight = _falloff(distance if field.falloff_type == SPHERE else abs(height), field.falloff)
    if field.falloff_type != SPHERE:
        radial = length(outward)
        if field.falloff_type == CONE:
            slant = maximum(length(vec(radial, height, 0.0)), TINY)
            radial = arccos(height / slant) * (180 / math.pi)
        weight *= _falloff(radial, field.radial)
    if field.z_direction != BOTH:
        weight = where((height if field.z_direction == POSITIVE else -height) < 0.0, 0.0, weight)
    return weight


@bare_helper
def _place(field: Record, position: Vec, seconds: Lanes) -> tuple[Vec, Vec, Lanes, Lanes]:
    """Return the offsets from a field's shape and from its axis, the distance, and the weight."""
    since, axis = seconds - field.seconds, triple(field.axis)
    away = position - triple(field.centre) - triple(field.drift) * since
    height = dot(away, axis)
    outward = away - axis * height
    if field.shape == PLANE and field.type != VORTEX:
        away = axis * height
    elif field.shape != POINT:
        away = outward
    distance = length(away)
    return away, outward, distance, _influence(field, distance, height, outward)


@bare_helper
def _drag(field: Record, weight: Lanes, speed: Lanes) -> Lanes:
    """Return a Harmonic's or a Drag's N·s/m. A Harmonic damps in full as far as it reaches."""
    if field.type == HARMONIC:
        weight = where(weight > 0.0, splat(1.0), 0.0)
    return minimum(weight * (field.drag[0] + speed * field.drag[1]), field.drag[2])


@bare_helper
def resistance(
    fields: np.ndarray, position: Vec, speed: Lanes, seconds: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the N·s/m and the N/m of the Harmonic and Drag fields, for implicit steps."""
    drag = stiffness = splat(0.0)
    for index in range(len(fields)):
        field = fields[index]
        if field.type >= HARMONIC:
            weight = _place(field, position, seconds)[3]
            drag += _drag(field, weight, speed)
            stiffness += weight * field.strength
    return drag, stiffness


@bare_helper
def _force(field: Record, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    since, axis = seconds - field.seconds, triple(field.axis)
    away, outward, distance, weight = _place(field, position, seconds)
    strength = weight * field.strength

    if field.type == WIND:
        force = axis * strength
    elif field.type == FORCE:
        if field.gravitation:
            strength = where(distance < _MIN_DISTANCE, 0.0, strength / (distance * distance))
        force = away * (strength / maximum(distance, TINY))
    elif field.type == VORTEX:
        around = cross(axis, outward)
        if field.shape == POINT:
            force = unit(around) * (strength * distance)
        else:
            drag = (around * strength - velocity) * _VORTEX_DRAG
            force = where(weight > 0.0, drag - outward * (strength * strength), 0.0)
    elif field.type >= HARMONIC:
        stretch = away - unit(away) * field.rest_length
        force = stretch * -strength - velocity * _drag(field, weight, length(velocity))
    else:
        local = position - triple(field.anchor) - triple(field.anchor_drift) * since
        force = turbulence(local * (1 / field.eddy_size), splat(0.0)) * (strength * _TURBULENCE_RMS)
    return force - velocity * (weight * field.flow)


@bare_helper
def field_force(fields: np.ndarray, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    """Return the sum of the fields' forces, in newtons.

    `seconds` count from the job's first frame, and lie within a step of the records' time: a field
    moves on through the step.
    """
    total = vec(0.0, 0.0, 0.0)
    for index in range(len(fields)):
        total += _force(fields[index], position, velocity, seconds)
    return total
