"""Blender's force fields on a gas. docs/methods/gas-forces.md gives the equations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Record, Vec, clamp, cross, length, limit, triple, unit
from .. import fields as blender_fields
from ..field_layout import FORCE, HARMONIC, VALUES, VORTEX, WIND
from ..fields import field_force, resistance
from ..fire.parts import Part, Step, Twins
from ..gas.domain import Domain
from ..gas.fluid import Gas
from ..gas.layout import row_start, valid_lanes
from .impulses import IMPULSE, SMOKINESS, Impulses, cell_centres, centred_velocity, relaxed_share
from .steady_wind import BLOCKED, IS_STEADY

#: m. Smoke gains most of a field's speed within this distance.
_RUN_UP = 0.3
#: In cells: the narrowest eddies that the grid holds, and the nearest that Gravitation comes.
_MIN_EDDY, _MIN_DISTANCE = 3.0, 2.0
#: Cells that are less smoke than this are passed over.
_MIN_SMOKINESS = 0.02
#: N. A blocked force under this is only the rounding of a field's rotation.
_MIN_FORCE = 1e-4

#: One step. Its vectors are along the world's axes.
_STEP = np.dtype(
    [
        *((name, "f4") for name in ("h", "weight")),
        *((name, "f4", 3) for name in ("wind", "blocked")),
        ("axes", "f4", (3, 3)),  # The domain's, one a row.
        ("has_dampers", "i4"),
    ],
    align=True,
)


class FieldForces(Part):
    """Pushes the smoke that `parts` hold, or with None all the air.

    Its inputs must have been through `steady_wind.with_steady_wind`.
    """

    def __init__(self, gas: Gas, parts: Sequence[Part] | None) -> None:
        self._gas, self._parts = gas, parts
        self._impulses: Impulses | None = None

    def window_moved(self, old: Domain) -> None:
        self._impulses = None

    def twin(self, twins: Twins) -> FieldForces:
        return FieldForces(twins.gas, twins.parts)

    def before_step(self, step: Step) -> None:
        self.push(step.inputs, (step.start + step.end) / 2, step.h)

    def push(self, inputs: Chunk, frame: float, h: float) -> bool:
        """Apply the fields of a frame for `h` seconds. Return whether any acts, but as wind."""
        domain, settings = self._gas.domain, inputs.settings_at(frame)
        fields = blender_fields.records(_unsteady(inputs, frame), frame, domain.to_world[:3, 3])
        fields["eddy_size"] = np.maximum(fields["eddy_size"], _MIN_EDDY * domain.cell)
        blocked = inputs.at(BLOCKED, frame)
        if not (len(fields) and settings["field_weight"]) and np.abs(blocked).max() < _MIN_FORCE:
            return False
        axes, has_dampers = domain.to_world[:3, :3].T, blender_fields.dampers(fields).any()
        values = h, settings["field_weight"], settings["wind"], blocked, axes, has_dampers
        self._impulses = self._impulses or Impulses(self._gas, self._parts)
        self._impulses.apply(_push, fields, np.array([values], _STEP)[0])
        return True


def _unsteady(inputs: Chunk, frame: float) -> Chunk:
    """Return the chunk with the fields that are part of the wind at `frame` switched off."""
    frames, values = inputs.job.sample_frames(inputs.index), inputs.arrays[VALUES].copy()
    steady = inputs.arrays[IS_STEADY][int((frame - frames[0]) * SAMPLES_PER_FRAME)]
    values[:, steady] = 0
    return Chunk(inputs.job, inputs.index, inputs.arrays | {VALUES: values})


@bare_helper
def _swirl(
    field: Record, force: Vec, position: Vec, velocity: Vec, step: Record, cell: float
) -> tuple[Vec, Vec]:
    """Return a vortex's force on gas, from that on a particle at rest, and its centripetal pull.

    The pull is what the gas's present swirl needs, and not what a particle's full one would.
    """
    axis, away = triple(field.axis), position - triple(field.centre)
    outward = away - axis * dot(away, axis)
    around, inward = unit(cross(axis, outward)), -unit(outward)
    turning, swirl = dot(force, around) * step.weight, dot(velocity, around)
    pull = minimum(swirl * swirl, abs(turning)) / maximum(length(outward), cell)
    return around * turning + inward * (abs(turning) * field.flow), inward * pull


@routine
def _impulse(
    fields: np.ndarray, position: Vec, velocity: Vec, smokiness: Lanes, step: Record, cell: float
) -> Vec:
    """Return the change of a velocity, which is relative to the wind."""
    still = vec(0.0, 0.0, 0.0)
    total, pull = triple(step.blocked), still
    for index in range(len(fields)):
        field = fields[index]
        felt = still if field.type in (WIND, VORTEX) or field.type >= HARMONIC else velocity
        force = field_force(fields[index : index + 1], position, felt, splat(field.seconds))
        if field.type == VORTEX:
            force, own_pull = _swirl(field, force, position, velocity, step, cell)
            total, pull = total + force, pull + own_pull
        elif field.gravitation and field.type == FORCE:
            total += limit(force, abs(field.strength) / (_MIN_DISTANCE * cell) ** 2) * step.weight
        else:
            total += force * step.weight
    speed, direction = sqrt(length(total)), unit(total)
    # It never brakes gas that is faster already, and pushes no harder against gas than at rest.
    lacking = clamp(speed - dot(velocity, direction), 0.0, speed)
    share = relaxed_share(speed * smokiness * (step.h / _RUN_UP))
    change = direction * (lacking * share) + pull * (smokiness * step.h)
    if step.has_dampers:
        # They slow the gas as they do a particle of 1 kg, in a wind too.
        moving = velocity + change + triple(step.wind)
        drag = resistance(fields, position, length(moving), splat(fields[0].seconds))[0]
        change -= moving * relaxed_share(maximum(drag * step.weight, 0.0) * (smokiness * step.h))
    return change


@bare_kernel
def _push(
    start: int,
    stop: int,
    grid: Record,
    gas: np.ndarray,
    table: np.ndarray,
    fields: np.ndarray,
    step: Record,
) -> None:
    x, y, z = triple(step.axes[0]), triple(step.axes[1]), triple(step.axes[2])
    for i in range(start, stop):
        for j in range(grid.count[1]):
            for k in range(0, grid.count[2], WIDTH):
                at, change = row_start(grid, i, j) + k, vec(0.0, 0.0, 0.0)
                smokiness = load(table, SMOKINESS, at)
                pushed = (smokiness > _MIN_SMOKINESS) & valid_lanes(k, grid.count[2])
                if bits(pushed):
                    p, u = cell_centres(grid, i, j, k), centred_velocity(grid, gas, at)
                    position = x * p.x + y * p.y + z * p.z
                    velocity = x * u.x + y * u.y + z * u.z - triple(step.wind)
                    change = _impulse(fields, position, velocity, smokiness, step, grid.cell)
                    change = where(pushed, vec(dot(change, x), dot(change, y), dot(change, z)), 0.0)
                store(table, IMPULSE, at, change)
