"""Advects the flakes through the air, and finds those that have landed or left."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel, routine
from ...compute.lanes import WIDTH, load, load_vec, maximum, splat, store, vec, where
from ...compute.vectors import TINY, Lanes, Record, Vec, max_component, triple
from ...physics.colliders import sphere_rows
from ...physics.gas.interpolation import velocity_at
from ...physics.turbulence import turbulence
from .heightfield import Heightfield, base_at, column_cells
from .layout import (
    AIRBORNE,
    ALREADY_BORN,
    BIRTH_TIME,
    EJECTION,
    FALL_SPEED,
    GONE,
    LANDED,
    POSITION,
    STATUS,
    VELOCITY,
)

#: The minimum Z of the normal of a surface that stops a flake. It slides down steeper ones.
_MIN_LANDING_NORMAL = 0.2


@routine
def _add_turbulence(
    step: Record, start: Vec, middle: Vec, steady: Vec, fraction: Lanes, seconds: Lanes
) -> Vec:
    """Return the `steady` velocity plus that of the eddies, a fraction through the step."""
    local = middle - triple(step.eddy_offset) - triple(step.eddy_offset_step) * fraction
    local = local * step.inverse_eddy_size
    eddies = turbulence(local, step.eddy_time + step.eddy_time_step * fraction) * step.turbulence
    # Eddies bring as many flakes in as they take out, so those that they would take turn back.
    size, calm = triple(step.size), start + steady * seconds
    end = calm + eddies * seconds
    back = maximum(-end, 0.0) * vec(1.0, 1.0, 0.0) - maximum(end - size, 0.0)
    stays = max_component(maximum(-calm, calm - size)) <= 0.0
    return steady + eddies + where(stays, back * (2.0 / maximum(seconds, TINY)), 0.0)


@bare_kernel
def advect(
    flakes: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    step: Record,
    fields: np.ndarray,
    grid: Record,
) -> None:
    """Write to `block` the paths of the flakes from `first` to `last`, ignoring colliders.

    This is the midpoint method, except that the last step's velocity finds the midpoint. That is
    still second order, at half the cost.
    """
    for i in range(0, last - first, WIDTH):
        start, birth = load_vec(flakes, POSITION, first + i), load(flakes, BIRTH_TIME, first + i)
        ejection, fraction = load(flakes, EJECTION, first + i), maximum(birth, 0.0)
        rising = ejection * step.ejection_mean - load(flakes, FALL_SPEED, first + i)
        relative = vec(0.0, 0.0, rising)
        seconds = (1.0 - fraction) * step.h
        middle = start + load_vec(flakes, VELOCITY, first + i) * (0.5 * seconds)
        velocity = relative if step.still_air else relative + velocity_at(fields, grid, middle)
        if step.turbulence:
            velocity = _add_turbulence(step, start, middle, velocity, 0.5 + 0.5 * fraction, seconds)
        store(flakes, EJECTION, first + i, ejection * step.ejection_end)
        store(block, sphere_rows.START, i, start)
        store(block, sphere_rows.END, i, start + velocity * seconds)
        store(block, sphere_rows.END_VELOCITY, i, velocity)
        if step.has_colliders:
            store(block, sphere_rows.START_VELOCITY, i, velocity)
            store(block, sphere_rows.START_TIME, i, fraction)
            store(block, sphere_rows.END_TIME, i, splat(1.0))
            spawn = where(birth >= 0.0, sphere_rows.SPAWN_IN_PLACE, sphere_rows.NO_SPAWN)
            store(block, sphere_rows.SPAWN, i, spawn)
            for row in (sphere_rows.RADIUS, sphere_rows.DRAG_RATE, sphere_rows.ANCHOR):
                store(block, row, i, splat(0.0))


@kernel
def snow_height_bounds(field: Heightfield) -> np.ndarray:
    """Return for each column a height above its snow. Most flakes need no other test."""
    cells, spans, depth, spacing = field.cells, field.spans, field.depth, field.spacing
    bounds = np.zeros(spans.shape[:2], np.float32)
    for n in range(len(cells) - 1, -1, -1):
        cell = cells[n]
        rise = min(0.5 * (abs(cell.slope[0]) + abs(cell.slope[1])), 2) * spacing
        bounds[cell.i, cell.j] = cell.base + depth[n] + rise
    return bounds


@bare_kernel
def finish_step(
    flakes: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    step: Record,
    field: Heightfield,
    bounds: np.ndarray,
) -> None:
    """Copy the ends of the paths in `block` to the flakes, and set their STATUS."""
    cells, depth, spacing = field.cells, field.depth, field.spacing
    inverse_spacing = np.float32(1 / spacing)
    for n in range(last - first):
        flake, status, end = first + n, AIRBORNE, sphere_rows.END
        if step.has_colliders and block[sphere_rows.TOUCHED, n]:
            if block[sphere_rows.KILL_TIME, n] < 0:
                status = GONE
            elif (
                block[sphere_rows.HIT_TIME, n] <= 1
                and block[sphere_rows.HIT_NORMAL + 2, n] > _MIN_LANDING_NORMAL
            ):
                status, end = LANDED, sphere_rows.HIT_POINT
            elif _is_stalled(block, n):
                status = LANDED
        for axis in range(3):
            position, speed = block[end + axis, n], block[sphere_rows.END_VELOCITY + axis, n]
            if not 0 < position < step.size[axis]:
                high = position > 0
                if step.open[axis, int(high)] and not (axis == 2 and not high):
                    status = GONE
                position, speed = step.size[axis] * np.float32(0.99999 * high), np.float32(0)
            flakes[POSITION + axis, flake], flakes[VELOCITY + axis, flake] = position, speed
        x, y = flakes[POSITION, flake], flakes[POSITION + 1, flake]
        z = flakes[POSITION + 2, flake]
        i = min(int(x * inverse_spacing), bounds.shape[0] - 1)
        j = min(int(y * inverse_spacing), bounds.shape[1] - 1)
        if status == AIRBORNE and z <= bounds[i, j]:
            for cell in column_cells(field, i, j):
                base = base_at(cells[cell], spacing, x, y)
                if z >= base:
                    status = LANDED if z <= base + depth[cell] else AIRBORNE
                    break
            status = LANDED if z <= 0 else status
        flakes[STATUS, flake], flakes[BIRTH_TIME, flake] = status, ALREADY_BORN


@bare_helper
def _is_stalled(block: np.ndarray, n: int) -> bool:
    """Return whether a flake is wedged, as in a crease whose sides are too steep to land on."""
    wanted = got = 0.0
    for axis in range(3):
        wanted += block[sphere_rows.START_VELOCITY + axis, n] ** 2
        got += block[sphere_rows.END_VELOCITY + axis, n] ** 2
    return got < 1e-4 * wanted
