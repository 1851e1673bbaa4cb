"""The forces of Blender's Force, Wind, Vortex and Turbulence fields, as its particles feel them.

docs/methods/particles.md has the equations.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.job import SAMPLES_PER_FRAME, Chunk
from ..compute.jit import bare_helper
from ..compute.lane_math import arccos, power
from ..compute.lanes import dot, maximum, splat, vec, where
from ..compute.vectors import TINY, Lanes, Record, Vec, cross, length, triple, unit
from . import field_layout as at
from .turbulence import turbulence

#: Measured on Blender's Turbulence: its RMS force at Strength 1, and its swirls' width at Size 1.
_TURBULENCE_RMS, _SWIRL_WIDTH = 0.30, 0.74
#: N·s/m. Unless its shape is Point, a vortex drags particles along at this rate, whatever its Flow.
_VORTEX_DRAG = 1.0
#: m. Nearer than this, Gravitation would overflow.
_NEAREST = 1e-7

_NONE = np.zeros(0, at.FIELD)


def records(inputs: Chunk, frame: float, origin: np.ndarray) -> np.ndarray:
    """The fields that act at a time, as `field_layout.FIELD`, placed relative to `origin`."""
    if at.CHOICES not in inputs.job.static:
        return _NONE
    choices, frames = inputs.job.static[at.CHOICES], inputs.job.sample_frames(inputs.index)
    latest = int(np.clip((frame - frames[0]) * SAMPLES_PER_FRAME, 0, len(frames) - 1))
    number = dict(zip(at.NUMBERS, inputs.at(at.VALUES, frame).T, strict=False))
    on = dict(zip(at.SWITCHES, inputs.arrays[at.VALUES][latest].T[len(number) :] != 0, strict=True))
    centre, axis = inputs.at(at.PLACES, frame).swapaxes(0, 1)
    early, late = max(frame - 0.5, frames[0]), min(frame + 0.5, frames[-1])
    moved = (inputs.at(at.PLACES, late) - inputs.at(at.PLACES, early))[:, 0]

    fields = np.zeros(len(choices), at.FIELD)
    for name, column in zip(at.MENUS, choices.T, strict=True):
        fields[name] = column
    fields["seconds"] = (frame - inputs.job.first_frame) / inputs.job.fps
    fields["centre"] = centre - origin
    fields["drift"] = moved * inputs.job.fps / (late - early)
    fields["axis"] = axis / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), TINY)
    fields["strength"], fields["flow"] = number["strength"], number["flow"]
    fields["gravitation"] = on["use_gravity_falloff"]
    for name, exponent, low, use_low, high, use_high in (
        (
            "falloff",
            "falloff_power",
            "distance_min",
            "use_min_distance",
            "distance_max",
            "use_max_distance",
        ),
        (
            "radial",
            "radial_falloff",
            "radial_min",
            "use_radial_min",
            "radial_max",
            "use_radial_max",
        ),
    ):
        start, end = number[low] * on[use_low], np.where(on[use_high], number[high], np.inf)
        fields[name] = np.column_stack([number[exponent], start, end])
    fields["swirl"] = _SWIRL_WIDTH * np.where(number["size"] > 0, number["size"], 1)
    local = ~on["use_global_coords"][:, None]
    fields["anchor"] = (centre - fields["axis"]) * local - origin
    fields["anchor_drift"] = fields["drift"] * local
    return fields[on["apply_to_location"]]


def stiffness_of(fields: np.ndarray) -> float:
    """How hard the vortices pull toward their axes, in N/m."""
    vortices = fields[fields["type"] == at.VORTEX]
    strength = np.abs(vortices["strength"].astype(float))
    return float(np.where(vortices["shape"] == at.POINT, strength, strength**2).sum())


def drag_of(fields: np.ndarray) -> float:
    """The most that the fields' force can grow with velocity, in N·s/m."""
    vortices = np.count_nonzero((fields["type"] == at.VORTEX) & (fields["shape"] != at.POINT))
    return float(np.abs(fields["flow"]).sum() + _VORTEX_DRAG * vortices)


@bare_helper
def _fade(distance: Lanes, falloff: np.ndarray) -> Lanes:
    share = splat(1.0)
    if falloff[0] != 0:
        share = power(1.0 + maximum(distance - falloff[1], 0.0), -falloff[0])
    return where(distance > falloff[2], 0.0, share)


@bare_helper
def _share(field: Record, distance: Lanes, height: Lanes, outward: Vec) -> Lanes:
    """How much of a field reaches a point that is `height` along its axis and `outward` from it."""
    share = _fade(distance if field.falloff_type == at.SPHERE else abs(height), field.falloff)
    if field.falloff_type != at.SPHERE:
        aside = length(outward)
        if field.falloff_type == at.CONE:
            slant = maximum(length(vec(aside, height, 0.0)), TINY)
            aside = arccos(height / slant) * (180 / math.pi)
        share *= _fade(aside, field.radial)
    if field.z_direction != at.BOTH:
        share = where((height if field.z_direction == at.POSITIVE else -height) < 0.0, 0.0, share)
    return share


@bare_helper
def _force(field: Record, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    since, axis = seconds - field.seconds, triple(field.axis)
    away = position - triple(field.centre) - triple(field.drift) * since
    height = dot(away, axis)
    outward = away - axis * height
    if field.shape == at.PLANE and field.type != at.VORTEX:
        away = axis * height
    elif field.shape != at.POINT:
        away = outward
    distance = length(away)
    share = _share(field, distance, height, outward)
    strength = share * field.strength

    if field.type == at.WIND:
        force = axis * strength
    elif field.type == at.FORCE:
        if field.gravitation:
            strength = where(distance < _NEAREST, 0.0, strength / (distance * distance))
        force = away * (strength / maximum(distance, TINY))
    elif field.type == at.VORTEX:
        around = cross(axis, outward)
        if field.shape == at.POINT:
            force = unit(around) * (strength * distance)
        else:
            carried = (around * strength - velocity) * _VORTEX_DRAG
            force = where(share > 0.0, carried - outward * (strength * strength), 0.0)
    else:
        place = position - triple(field.anchor) - triple(field.anchor_drift) * since
        force = turbulence(place * (1 / field.swirl), splat(0.0)) * (strength * _TURBULENCE_RMS)
    return force - velocity * (share * field.flow)


@bare_helper
def field_force(fields: np.ndarray, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    """The sum of the fields' forces, in newtons.

    `seconds` count from the job's first frame, and lie within a step of the records' time: a field
    moves on through the step.
    """
    total = vec(0.0, 0.0, 0.0)
    for index in range(len(fields)):
        total += _force(fields[index], position, velocity, seconds)
    return total
