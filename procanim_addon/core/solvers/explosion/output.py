"""Turns the living particles into the rows of a cache file (see `columns`)."""

from __future__ import annotations

import numpy as np

from ...base.errors import ProcAnimError
from ...base.settings import Values
from ...compute.bits import trailing_zeros
from ...compute.blocks import BLOCK
from ...compute.int_scans import BIT_RUN, having_bit
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    floor,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    store,
    vec,
    where,
)
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Lanes, Vec, clamp, max_component, triple
from ...physics.fire.shading import fade_shares
from ...physics.gas.domain import Domain
from ...physics.gas.limits import NOT_FINITE
from . import columns
from .particle_rows import AGE, DEAD, HEAT, HELD, ID, POSITION, SOOT, STATE, VELOCITY
from .runs import RUN, fetch_ahead

#: The share of its life over which soot fades.
_FADING = np.float32(0.6)
#: 2³² over the golden ratio, for Fibonacci hashing.
_GOLDEN = np.uint32(2654435769)


def opacities(particles: np.ndarray, count: int, life: float, domain: Domain) -> np.ndarray:
    """Return each particle's opacity, which falls with age from 1 to 0, as (1, whole lanes).

    It is -1 for those that are not written: the dead, and fuel that waits behind a closed side.
    """
    result, whole = np.empty((1, padded(count)), np.float32), domain.whole
    walls = np.array([np.zeros(3), whole.size]) - domain.corner
    walls = np.where(whole.open.T, [[-np.inf], [np.inf]], walls).astype(np.float32, order="C")
    args = particles, np.float32(life), walls, result
    parallel(_opacities, result.size // WIDTH, *args, grain=1000)
    return result


@bare_kernel
def _opacities(
    start: int,
    stop: int,
    particles: np.ndarray,
    life: np.float32,
    walls: np.ndarray,
    result: np.ndarray,
) -> None:
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
        state = load(particles, STATE, n)
        t = clamp((life - load(particles, AGE, n)) * (1 / (life * _FADING)), 0.0, 1.0)
        hidden = state == DEAD
        if bits(state >= HELD):
            position = load_vec(particles, POSITION, n)
            beyond = maximum(triple(walls[0]) - position, position - triple(walls[1]))
            hidden |= (state >= HELD) & (max_component(beyond) > 0.0)
        store(result, 0, n, where(hidden, -1.0, where(state == SOOT, t * t * (3.0 - t * 2.0), 1.0)))


@bare_kernel
def _choose(
    start: int,
    stop: int,
    ids: np.ndarray,
    opacity: np.ndarray,
    limit: np.uint32,
    chosen: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Mark the particles that are written, and count them in each block."""
    for block in range(start, stop):
        found = np.uint32(0)
        for n in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(opacity)))):
            # Hashed, since ids come in runs: a fuel particle's soot, or the points of a charge.
            chosen[n] = is_chosen = (np.uint32(ids[n] * _GOLDEN) <= limit) & ~(opacity[n] < 0)
            found = np.uint32(found + is_chosen)
        counts[block] = found


def pack(
    particles: np.ndarray,
    opacity: np.ndarray,
    stride: int,
    domain: Domain,
    settings: Values,
    recycler: Recycler,
) -> np.ndarray:
    """Return the particles of opacity 0 or more as `columns.ROW`s, in world space.

    Only one in `stride` is taken, and always the same ones.
    """
    ids, limit = particles.view(np.uint32)[ID], np.uint32((2**32 - 1) // stride)
    chosen = np.empty(opacity.size + RUN + BIT_RUN, np.uint16)
    counts = np.zeros(-(-opacity.size // BLOCK) + 1, np.int64)
    parallel(_choose, len(counts) - 1, ids, opacity[0], limit, chosen, counts[1:], grain=2)
    starts = counts.cumsum()
    size, sums = int(starts[-1]) * columns.ROW.itemsize, np.zeros(len(starts) - 1)
    points = recycler.empty("points", size // 4 + 1).view(np.uint8)[:size].view(columns.ROW)
    whole, shares = domain.whole, fade_shares(domain, settings["fade"])
    fading = whole.open.T & (shares > 0)
    slopes = fading * np.array([[1], [-1]]) / (np.maximum(shares, 1e-9) * whole.size)
    offsets = np.where(fading, slopes * (domain.corner - [[0], [1]] * whole.size), 1)
    edges = np.array([*offsets, *slopes], np.float32)
    matrix = domain.to_world.astype(np.float32, order="C")
    ambient = float(settings["ambient_temperature"])
    args = particles, opacity[0], chosen, edges, starts, matrix, ambient, points, sums
    parallel(_pack, len(sums), *args, grain=1)
    if not np.isfinite(sums).all():
        raise ProcAnimError(NOT_FINITE)
    return points


@bare_helper
def _rotated(matrix: np.ndarray, value: Vec) -> Vec:
    x, y, z = triple(matrix[0]), triple(matrix[1]), triple(matrix[2])
    return vec(dot(x, value), dot(y, value), dot(z, value))


@bare_helper
def _edge_fade(edges: np.ndarray, position: Vec) -> Lanes:
    """Return the product over the three axes of what `shading.edge_fades` tabulates.

    `edges` has how far through the low and the high fade the origin is, and then that per metre.
    """
    low = triple(edges[0]) + triple(edges[2]) * position
    t = clamp(minimum(low, triple(edges[1]) + triple(edges[3]) * position), 0.0, 1.0)
    eased = t * t * (3.0 - t * 2.0)
    return eased.x * eased.y * eased.z


@bare_kernel
def _pack(
    start: int,
    stop: int,
    particles: np.ndarray,
    opacity: np.ndarray,
    chosen: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    matrix: np.ndarray,
    ambient: float,
    points: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Pack some blocks of particles. A block's one of `sums` is NaN if any value is not finite."""
    ids, work = particles.view(np.uint32)[ID], scratch()
    for piece in range(start, stop):
        out, total = np.uint64(starts[piece]), np.float32(0)
        for first in range(piece * BLOCK, min((piece + 1) * BLOCK, len(opacity)), WIDTH):
            if having_bit(chosen, first + RUN, np.uint16(1)) & 2**WIDTH - 1:
                fetch_ahead(particles, first, (0, 1, 2, 3, 4, 5, HEAT, STATE, ID))
            lanes = having_bit(chosen, first, np.uint16(1)) & 2**WIDTH - 1
            if not lanes:
                continue
            position = load_vec(particles, POSITION, first)
            world = _rotated(matrix, position) + vec(matrix[0, 3], matrix[1, 3], matrix[2, 3])
            velocity = _rotated(matrix, load_vec(particles, VELOCITY, first)) * columns.SPEED_UNIT
            kelvin = load(particles, HEAT, first) + ambient
            soot = load(particles, STATE, first) == SOOT
            store(work, 0, 0, world)
            store(work, 3, 0, floor(clamp(velocity, -32767.0, 32767.0) + 0.5))
            store(work, 6, 0, clamp(kelvin + 0.5, 0.0, 65535.0))
            store(work, 7, 0, where(soot, columns.SOOT, columns.FUEL))
            store(work, 8, 0, _edge_fade(edges, position) * 255.0)
            store(work, 9, 0, (world.x + world.y + world.z + kelvin) * 0.0)
            while lanes:
                lane = np.uint64(trailing_zeros(lanes))
                lanes &= lanes - 1
                n, row = np.uint64(first) + lane, points[out]
                row.x, row.y, row.z = work[0, lane], work[1, lane], work[2, lane]
                row.vx, row.vy, row.vz = work[3, lane], work[4, lane], work[5, lane]
                row.id_low, row.id_high = ids[n] & 65535, ids[n] >> 16
                row.temperature, row.kind = work[6, lane], work[7, lane]
                row.opacity = work[8, lane] * opacity[n] + np.float32(0.5)
                total += work[9, lane]
                out += np.uint64(1)
        sums[piece] = total
