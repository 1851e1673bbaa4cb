"""Forces on the gas: buoyancy, vorticity confinement, noise, changing wind, and last pressure."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import (
    WIDTH,
    bits,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Record, Vec, clamp, cross, length, triple
from ..turbulence import turbulence
from .layout import HEAT, row_start, valid_lanes, work_start
from .projection import LAST_PRESSURE, negative_gradient
from .work_tables import borrow, give_back

#: One step's parameters. All but the first three are those of `fluid.GasParameters`.
FORCES = np.dtype(
    [
        ("h", "f4"),
        ("pressure_dt", "f4"),  # Seconds of the last step's pressure to apply.
        ("wind_change", "f4", 3),  # m/s.
        *((name, "f4") for name in ("ambient", "confinement", "confinement_heat")),
        *((name, "f4") for name in ("noise", "noise_size", "noise_time")),
        ("noise_offset", "f4", 3),
        ("buoyancy", "f4", 3),
        *((name, "f4") for name in ("full_smoke", "noise_speed")),
        ("weight", "f4", 3),
        ("wind", "f4", 3),
    ],
    align=True,
)

#: Kelvin. Cooler gas gets no noise.
_NOISE_HEAT = 20.0
#: In a plume, the row that holds smoke, and the least stirring that is worth finding.
_SMOKE, _MIN_STIR = HEAT + 1, 0.02
#: Kelvin. Gas this hot in a plume is stirred hardest, which draws flames out into tongues.
_FLAME_HEAT = 800.0

# Rows of the work table, as ring buffers: the curl and its magnitude in 3 slabs, the force in 2.
_CURLS, _IMPULSES = 0, 12
WORK_ROWS = 18


@bare_helper
def _derivative(fields: np.ndarray, component: int, at: int, own: int, along: int) -> Lanes:
    """Return four times a velocity component's change per cell, at the cells' centres."""
    ahead = load(fields, component, at + along) + load(fields, component, at + along + own)
    return ahead - (load(fields, component, at - along) + load(fields, component, at - along + own))


@bare_helper
def _is_near(fields: np.ndarray, row: int, at: int, x: int, y: int) -> int:
    """Return a bit for each cell that has some of a scalar, or has a neighbour that does."""
    most = load(fields, row, at)
    for step in (x, y, np.int64(1)):
        most = maximum(most, maximum(load(fields, row, at - step), load(fields, row, at + step)))
    return bits(most > 0.0)


@bare_helper
def _is_stirred(fields: np.ndarray, at: int, x: int, y: int, forces: Record) -> bool:
    """Return whether confinement may act in any of some cells, or beside them."""
    if forces.full_smoke and _is_near(fields, np.int64(_SMOKE), at, x, y):
        return True
    return not forces.confinement_heat or _is_near(fields, np.int64(HEAT), at, x, y) != 0


@bare_helper
def _find_curl(
    grid: Record,
    work: np.ndarray,
    fields: np.ndarray,
    slab: int,
    forces: Record,
    active: np.ndarray,
) -> None:
    """Store a slab's vorticity and its magnitude in the work table."""
    row, i = _CURLS + 4 * (slab % 3), min(max(slab, 0), grid.count[0] - 1)
    x, y, z = grid.stride[0], grid.stride[1], grid.stride[2]
    for j in range(active[i, 0], active[i, 1]):
        first, out = row_start(grid, i, j), work_start(grid, j)
        for k in range(0, grid.count[2], WIDTH):
            at = first + k
            if not _is_stirred(fields, at, x, y, forces):
                store(work, row + 3, out + k, splat(0.0))
                continue
            curl = vec(
                _derivative(fields, 2, at, z, y) - _derivative(fields, 1, at, y, z),
                _derivative(fields, 0, at, x, z) - _derivative(fields, 2, at, z, x),
                _derivative(fields, 1, at, y, x) - _derivative(fields, 0, at, x, y),
            )
            store(work, row, out + k, curl)
            store(work, row + 3, out + k, where(valid_lanes(k, grid.count[2]), length(curl), 0.0))


@routine
def _front_noise(grid: Record, fields: np.ndarray, at: int, indices: Vec, forces: Record) -> Vec:
    """Return swirling noise where hot gas meets cold, since confinement only amplifies."""
    x, y, heat = grid.stride[0], grid.stride[1], load(fields, HEAT, at)
    gradient = vec(
        load(fields, HEAT, at + x) - load(fields, HEAT, at - x),
        load(fields, HEAT, at + y) - load(fields, HEAT, at - y),
        load(fields, HEAT, at + 1) - load(fields, HEAT, at - 1),
    )
    width = forces.noise_size * grid.inv_cell
    front = minimum(length(gradient) * (0.5 * width) / (abs(heat) + forces.ambient), 1.0)
    front *= heat / (abs(heat) + 2.0 * forces.ambient)  # Or old smoke would be mixed to fog.
    position = (indices + 0.5) * (1 / width) + triple(forces.noise_offset)
    return turbulence(position, splat(forces.noise_time)) * where(
        heat > _NOISE_HEAT, front * forces.noise, 0.0
    )


@bare_helper
def _liveliness(fields: np.ndarray, at: int, forces: Record) -> Lanes:
    """Return how hard to stir a plume: not at all where it is cool and at rest, 1.5 in a flame."""
    fast = length(load_vec(fields, 0, at) - triple(forces.wind)) * (1 / forces.noise_speed)
    hot = clamp(load(fields, HEAT, at) * (1 / _FLAME_HEAT), 0.0, 1.0)
    return clamp(fast, hot, 1.0) * (hot * 0.5 + 1.0)


@routine
def _plume_noise(grid: Record, indices: Vec, forces: Record) -> Vec:
    position = (indices + 0.5) * (grid.cell / forces.noise_size) + triple(forces.noise_offset)
    return turbulence(position, splat(forces.noise_time)) * forces.noise


@bare_helper
def _find_force(
    grid: Record, work: np.ndarray, fields: np.ndarray, i: int, forces: Record, active: np.ndarray
) -> None:
    """Store half of the step's change of velocity, at the cell centres of slab i."""
    row, curl, y = _IMPULSES + 3 * (i % 2), _CURLS + 4 * (i % 3), grid.stride[1]
    before, after = _CURLS + 4 * ((i - 1) % 3) + 3, _CURLS + 4 * ((i + 1) % 3) + 3
    slab = min(max(i, 0), grid.count[0] - 1)
    for j in range(grid.count[1]):
        first, out = row_start(grid, slab, j), work_start(grid, j)
        if not active[slab, 0] <= j < active[slab, 1]:
            for k in range(0, grid.count[2], WIDTH):
                store(work, row, out + k, vec(0.0, 0.0, 0.0))
            continue
        for k in range(0, grid.count[2], WIDTH):
            at, real = out + k, valid_lanes(k, grid.count[2])
            heat, force = load(fields, HEAT, first + k), vec(0.0, 0.0, 0.0)
            smoke = splat(0.0)
            if forces.full_smoke:
                smoke = minimum(load(fields, _SMOKE, first + k) * (1 / forces.full_smoke), 1.0)
            if bits(abs(heat) + smoke > 0.0):
                # As the Atwood number: right for warm air, and at most twice g, as for a bubble.
                force = triple(forces.buoyancy) * (heat / (abs(heat) * 0.5 + forces.ambient))
                force += triple(forces.weight) * smoke
            elif forces.confinement_heat or not forces.confinement:
                store(work, row, at, force)
                continue
            full_heat = forces.confinement_heat
            weight = clamp(heat / full_heat, smoke, 1.0) if full_heat else splat(1.0)
            if forces.full_smoke:
                weight = maximum(weight * _liveliness(fields, first + k, forces) - _MIN_STIR, 0.0)
            if forces.confinement and bits(weight > 0.0):
                gradient = vec(
                    load(work, after, at) - load(work, before, at),
                    load(work, curl + 3, at + y) - load(work, curl + 3, at - y),
                    load(work, curl + 3, at + 1) - load(work, curl + 3, at - 1),
                )
                # The second term lets the force die away where the direction is mere noise.
                scale = length(gradient) + load(work, curl + 3, at) * 0.05 + TINY
                strength = weight * (0.25 * forces.confinement * grid.inv_cell) / scale
                force += cross(gradient, load_vec(work, curl, at)) * strength
            indices = vec(i, j, lane_numbers() + k)
            if forces.full_smoke:
                if forces.noise and bits(weight > 0.0):
                    force += _plume_noise(grid, indices, forces) * weight
            elif forces.noise and bits(heat > _NOISE_HEAT):
                force += _front_noise(grid, fields, first + k, indices, forces)
            store(work, row, at, where(real, force * (0.5 * forces.h), 0.0))


@bare_kernel
def apply_forces(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    forced: np.ndarray,
    forces: Record,
    active: np.ndarray,
) -> None:
    """Write the velocities after the forces of one step to `forced`.

    Only the pressure and the wind act on the rim of the `active` rows and outside them.
    """
    slot = borrow(states, tables)
    work = tables[slot]
    y = grid.stride[1]
    for slab in range(start - 2, stop + 1):
        if forces.confinement:
            _find_curl(grid, work, fields, slab, forces, active)
        i = slab - 1
        if i >= start - 1:
            _find_force(grid, work, fields, i, forces, active)
        if i < start:
            continue
        now, earlier = _IMPULSES + 3 * (i % 2), _IMPULSES + 3 * ((i - 1) % 2)
        for j in range(grid.count[1] + 1):
            first, own = row_start(grid, i, j), work_start(grid, j)
            for k in range(0, grid.count[2] + 1, WIDTH):
                at, centre = first + k, own + k
                force = load_vec(work, now, centre) + vec(
                    load(work, earlier, centre),
                    load(work, now + 1, centre - y),
                    load(work, now + 2, centre - 1),
                )
                force += negative_gradient(grid, pressure, LAST_PRESSURE, at) * forces.pressure_dt
                store(forced, 0, at, load_vec(fields, 0, at) + force + triple(forces.wind_change))
    give_back(states, slot)
