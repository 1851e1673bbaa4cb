"""Moves grains between the emitter's tables and the rows that `Grains.step` takes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_memory import store_where
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    reduce_max,
    splat,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import Mask, Vec, cross, length
from ...compute.wide_rows import load_wide, store_wide
from ...physics.colliders import sphere_rows
from .columns import TRAIL
from .layout import ANCHOR, BLOCK_ROWS, FLIGHT_TIME, LINEAGE, MASS, POSITION, RADIUS, VELOCITY

# Further rows of a block's table.
LAST_TIME = BLOCK_ROWS  # A loose grain's END_TIME, which is hidden from `collide`; else negative.
STRAYED = BLOCK_ROWS + 1  # See `body_columns`.
GRAIN_BLOCK_ROWS = BLOCK_ROWS + 2

#: A grain weighs as if it were at least this share of the set radius, or others would crush it.
_MIN_SIZE = 0.5
#: A grain has bounced if contacts changed its velocity by more than so many seconds of its fall.
_BOUNCE_SECONDS = 0.02


class Setup(NamedTuple):
    """The first rows of the grains' extras, and the units of mass."""

    spin: int
    rotation: int
    memory: int
    mass: float
    radius: float  #: Of a grain whose mass is its MASS. Others weigh by their volume.
    smallest: float  #: The lowest that the radius has been set to.


@bare_kernel
def take(
    particles: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    bodies: np.ndarray,
    setup: Setup,
    seconds: float,
) -> float:
    """Write a row for each particle after its free flight in `block`. Return the greatest mass.

    Trails are no grains, nor is a particle in the step of its birth. One that sticks to a collider
    is an obstacle to the others.
    """
    heaviest = splat(0.0)
    for i in range(first, last, WIDTH):
        j, radius = i - first, load(particles, RADIUS, i)
        end = load(block, sphere_rows.END_TIME, j)
        grain = (end > 0.0) & (load(particles, FLIGHT_TIME, i) >= 0.0) & (radius > 1e-9)
        grain &= load(particles, LINEAGE, i) < 256.0 * TRAIL
        loose = grain & (load(particles, ANCHOR, i) == 0.0)
        store(block, LAST_TIME, j, where(loose, end, -1.0))
        store(block, sphere_rows.END_TIME, j, where(loose, -1.0, end))
        velocity = load_vec(particles, VELOCITY, i)
        gained = load_vec(block, sphere_rows.END_VELOCITY, j) - velocity
        size = maximum(radius, _MIN_SIZE * setup.smallest) * (1 / setup.radius)
        mass = load(particles, MASS, i) * (1 / setup.mass) * size * size * size
        heaviest = maximum(heaviest, where(loose, mass, 0.0))
        calm, slot = load(particles, setup.memory, i), load(particles, setup.memory + 1, i)
        parts = (
            load_vec(particles, POSITION, i),
            where(grain, radius, 0.0),
            velocity,
            where(loose, load_vec(particles, setup.spin, i), 0.0),
            where(loose, gained * (1.0 / (end * seconds)), 0.0),
            vec(where(loose, 1.0 / mass, 0.0), calm, where(grain, slot, 0.0)),
        )
        store_wide(bodies, i, parts)
    return reduce_max(heaviest)


@bare_helper
def _turn(particles: np.ndarray, row: int, i: int, lanes: Mask, angle: Vec) -> None:
    """Turn the quaternions in the four rows from `row` by a rotation vector."""
    # A Padé approximant gives an eighth of the turn, which is squared three times.
    square = dot(angle, angle) * (1 / 256)
    cosine, sine = 15.0 - 6.0 * square, angle * ((15.0 - square) * (1 / 16))
    scale = 1.0 / sqrt(cosine * cosine + dot(sine, sine))
    cosine, sine = cosine * scale, sine * scale
    for _ in range(3):
        cosine, sine = cosine * cosine - dot(sine, sine), sine * (2.0 * cosine)
    w, xyz = load(particles, row, i), load_vec(particles, row + 1, i)
    w, xyz = cosine * w - dot(sine, xyz), xyz * cosine + sine * w + cross(sine, xyz)
    scale = 1.0 / sqrt(maximum(w * w + dot(xyz, xyz), 1e-9))
    store_where(particles, row, i, lanes, w * scale)
    store_where(particles, row + 1, i, lanes, xyz * scale)


@bare_kernel
def give_back(
    particles: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    bodies: np.ndarray,
    setup: Setup,
    seconds: float,
) -> None:
    """End the loose grains' paths in `block` where their rows are, and turn them."""
    for i in range(first, last, WIDTH):
        j = i - first
        position, _, velocity, spin, strayed, rest = load_wide(bodies, i)
        end = load(block, LAST_TIME, j)
        loose = end > 0.0
        free = load_vec(block, sphere_rows.END_VELOCITY, j)
        fall = length(free - load_vec(particles, VELOCITY, i)) * (1 + _BOUNCE_SECONDS / seconds)
        store_where(particles, FLIGHT_TIME, i, loose & (length(velocity - free) > fall + 0.01), 0.0)
        store_where(block, sphere_rows.END_TIME, j, loose, end)
        store_where(block, sphere_rows.END, j, loose, position)
        store_where(block, sphere_rows.END_VELOCITY, j, loose, velocity)
        store_where(block, sphere_rows.TOUCHED, j, loose, 0.0)
        store(block, STRAYED, j, where(loose, strayed.x, 0.0))
        turning = loose & (dot(spin, spin) > 0.0)
        if bits(turning):
            mean = (load_vec(particles, setup.spin, i) + spin) * (0.5 * seconds)
            _turn(particles, setup.rotation, i, turning, mean)
        store(particles, setup.spin, i, spin)
        store(particles, setup.memory, i, rest.y)
        store(particles, setup.memory + 1, i, rest.z)
