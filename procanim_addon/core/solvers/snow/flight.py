"""Moves flakes with the air, and finds those that have landed or left."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel, routine
from ...compute.lanes import WIDTH, load, load_vec, maximum, splat, store, vec, where
from ...compute.vectors import TINY, Lanes, Record, Vec, max_component, triple
from ...physics.colliders import sphere_rows
from ...physics.gas.interpolation import velocity_at
from ...physics.turbulence import turbulence
from . import layout as at
from .ground import base_at, span

#: The least upward part of the normal of a surface that stops a flake. It glides down the rest.
_LEVEL_ENOUGH = 0.2


@routine
def _with_eddies(
    step: Record, start: Vec, middle: Vec, steady: Vec, share: Lanes, seconds: Lanes
) -> Vec:
    """The `steady` velocity plus that of the eddies, a share of the way through the step."""
    among = (middle - triple(step.blown) - triple(step.blown_step) * share) * step.per_eddy
    eddies = turbulence(among, step.eddy_time + step.eddy_step * share) * step.turbulence
    # Eddies bring as many flakes in as they take out, so those that they would take turn back.
    size, calm = triple(step.size), start + steady * seconds
    end = calm + eddies * seconds
    back = maximum(-end, 0.0) * vec(1.0, 1.0, 0.0) - maximum(end - size, 0.0)
    stays = max_component(maximum(-calm, calm - size)) <= 0.0
    return steady + eddies + where(stays, back * (2.0 / maximum(seconds, TINY)), 0.0)


@bare_kernel
def fly(
    flakes: np.ndarray,
    first: int,
    last: int,
    balls: np.ndarray,
    step: Record,
    fields: np.ndarray,
    grid: Record,
) -> None:
    """Fill `balls` with free flights, by the midpoint method.

    The last step's velocity finds the middle. That is still second order, at half the cost.
    """
    for i in range(0, last - first, WIDTH):
        start, birth = load_vec(flakes, at.POSITION, first + i), load(flakes, at.BIRTH, first + i)
        kick, share = load(flakes, at.KICK, first + i), maximum(birth, 0.0)
        own = vec(0.0, 0.0, kick * step.kick_mean - load(flakes, at.FALL, first + i))
        seconds = (1.0 - share) * step.h
        middle = start + load_vec(flakes, at.VELOCITY, first + i) * (0.5 * seconds)
        velocity = own if step.still else own + velocity_at(fields, grid, middle)
        if step.turbulence:
            velocity = _with_eddies(step, start, middle, velocity, 0.5 + 0.5 * share, seconds)
        store(flakes, at.KICK, first + i, kick * step.kick_left)
        store(balls, sphere_rows.START, i, start)
        store(balls, sphere_rows.END, i, start + velocity * seconds)
        store(balls, sphere_rows.END_VELOCITY, i, velocity)
        if step.collided:
            store(balls, sphere_rows.START_VELOCITY, i, velocity)
            store(balls, sphere_rows.START_TIME, i, share)
            store(balls, sphere_rows.END_TIME, i, splat(1.0))
            store(
                balls,
                sphere_rows.SPAWN,
                i,
                where(birth >= 0.0, sphere_rows.SPAWN_IN_PLACE, sphere_rows.NO_SPAWN),
            )
            for row in (sphere_rows.RADIUS, sphere_rows.DRAG_RATE, sphere_rows.ANCHOR):
                store(balls, row, i, splat(0.0))


@kernel
def peaks_of(cells: np.ndarray, spans: np.ndarray, depth: np.ndarray, spacing: float) -> np.ndarray:
    """For each column, a height that is clear of its snow. Most flakes need look no further."""
    peaks = np.zeros(spans.shape[:2], np.float32)
    for n in range(len(cells) - 1, -1, -1):
        cell = cells[n]
        rise = min(0.5 * (abs(cell.slope[0]) + abs(cell.slope[1])), 2) * spacing
        peaks[cell.i, cell.j] = cell.base + depth[n] + rise
    return peaks


@bare_kernel
def land(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    peaks: np.ndarray,
    flakes: np.ndarray,
    first: int,
    last: int,
    balls: np.ndarray,
    step: Record,
) -> None:
    """Take the ends of the flights from `balls`, and give each flake its fate."""
    per_cell = np.float32(1 / spacing)
    for n in range(last - first):
        flake, fate, end = first + n, at.FLYING, sphere_rows.END
        if step.collided and balls[sphere_rows.TOUCHED, n]:
            if balls[sphere_rows.KILL_TIME, n] < 0:
                fate = at.GONE
            elif (
                balls[sphere_rows.HIT_TIME, n] <= 1
                and balls[sphere_rows.HIT_NORMAL + 2, n] > _LEVEL_ENOUGH
            ):
                fate, end = at.LANDED, sphere_rows.HIT_POINT
            elif _is_stalled(balls, n):
                fate = at.LANDED
        for axis in range(3):
            place, speed = balls[end + axis, n], balls[sphere_rows.END_VELOCITY + axis, n]
            if not 0 < place < step.size[axis]:
                high = place > 0
                if step.open[axis, int(high)] and not (axis == 2 and not high):
                    fate = at.GONE
                place, speed = step.size[axis] * np.float32(0.99999 * high), np.float32(0)
            flakes[at.POSITION + axis, flake], flakes[at.VELOCITY + axis, flake] = place, speed
        x, y = flakes[at.POSITION, flake], flakes[at.POSITION + 1, flake]
        z = flakes[at.POSITION + 2, flake]
        i = min(int(x * per_cell), peaks.shape[0] - 1)
        j = min(int(y * per_cell), peaks.shape[1] - 1)
        if fate == at.FLYING and z <= peaks[i, j]:
            for cell in span(spans, i, j):
                base = base_at(cells[cell], spacing, x, y)
                if z >= base:
                    fate = at.LANDED if z <= base + depth[cell] else at.FLYING
                    break
            fate = at.LANDED if z <= 0 else fate
        flakes[at.FATE, flake], flakes[at.BIRTH, flake] = fate, at.OLD


@bare_helper
def _is_stalled(balls: np.ndarray, n: int) -> bool:
    """Whether a flake is caught, as in a crease too steep to stop it by either side."""
    wanted = got = 0.0
    for axis in range(3):
        wanted += balls[sphere_rows.START_VELOCITY + axis, n] ** 2
        got += balls[sphere_rows.END_VELOCITY + axis, n] ** 2
    return got < 1e-4 * wanted
