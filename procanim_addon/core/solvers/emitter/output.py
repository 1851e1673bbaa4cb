"""Turns the living particles into the rows of a cache file (see `columns`)."""

from __future__ import annotations

from functools import partial

import numpy as np

from ...base.errors import ProcAnimError
from ...cache import ply
from ...compute.blocks import BLOCK
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import scratch
from ...compute.recycling import Recycler
from ...physics.particle_buffer import ParticleBuffer
from .columns import LONG_CODE, SHORT_CODE, VELOCITY_BIAS, OptionalColumns, row
from .extras import Rows
from .layout import AGE, FLIGHT_TIME, ID, LIFETIME, LINEAGE, RADIUS, VELOCITY
from .particles import count_alive

_RUN = 128  # Eight rows of this fill a scratch table.
_ONE = 127  # The exponent bits of a float32 1.0.
_LONG_ZERO = (_ONE + LONG_CODE.min_exponent) * LONG_CODE.steps
_SHORT_ZERO = (_ONE + SHORT_CODE.min_exponent) * SHORT_CODE.steps


def pack(
    particles: ParticleBuffer,
    origin: np.ndarray,
    optional: OptionalColumns,
    rows: Rows,
    recycler: Recycler | None = None,
) -> np.ndarray:
    """Return the living particles as rows, in world space. Raises if any is not finite."""
    (alive, starts), recycler = count_alive(particles), recycler or Recycler()
    allocate = partial(recycler.zeros if rows.columns else recycler.empty, "points")  # For padding.
    points = ply.new_points(max(starts[-1], 2), row(optional, rows.columns), allocate)
    words = points.view(np.uint16).reshape(len(points), points.itemsize // 2)
    # With under two rows these would count as contiguous, and the kernel be compiled again.
    head, tail = words[:, :12].view(np.int32), words[:, 12:]
    not_finite = np.zeros(1, bool)
    args = (particles.table, alive, starts, origin, optional, head, tail, not_finite)
    parallel(_pack, len(starts) - 1, *args, grain=1)
    if not_finite[0]:
        raise ProcAnimError(
            "the particles' motion is no longer a finite number. Raise substeps or set it to 0, "
            "or bring extreme forces, masses and positions back toward their defaults."
        )
    points = points[: starts[-1]]
    if rows.columns:
        parallel(_pack_extras, len(starts) - 1, particles, alive, starts, rows, points, grain=1)
    return points


def _pack_extras(
    start: int,
    stop: int,
    particles: ParticleBuffer,
    alive: np.ndarray,
    starts: np.ndarray,
    rows: Rows,
    points: np.ndarray,
) -> None:
    """Write the features' columns of the blocks from `start` to `stop`."""
    own, span = points[starts[start] : starts[stop]], slice(start * BLOCK, stop * BLOCK)
    for column, first in rows.columns.items():
        values = particles.active[first : first + len(column.parts), span]
        if len(own) < values.shape[1]:
            values = values.compress(alive[span], axis=1)
        for part, stored in zip(column.parts, column.encode(values), strict=True):
            own[part] = stored


@bare_helper
def _long_code(value: int) -> int:
    """Return the `LONG_CODE` of a float32, given its bits as an int32. Negatives give 0."""
    return min(max(((value + (1 << 11)) >> 12) - _LONG_ZERO, 0), 65535)


@bare_kernel
def _pack(
    start: int,
    stop: int,
    particles: np.ndarray,
    alive: np.ndarray,
    starts: np.ndarray,
    origin: np.ndarray,
    optional: OptionalColumns,
    head: np.ndarray,
    tail: np.ndarray,
    not_finite: np.ndarray,
) -> None:
    """Write the rows of the blocks from `start` to `stop`.

    `head` views a row's first 24 bytes as int32, and `tail` the rest as uint16.
    """
    raw = particles.view(np.int32)
    # Each column is coded by a loop that vectorises, two uint16 at a time. Then the values are
    # copied to the rows of the living.
    floats = scratch().reshape(8, _RUN)
    codes, max_exponent = floats.view(np.int32), 0
    for piece in range(start, stop):
        out = np.uint64(starts[piece])
        for first in range(piece * BLOCK, min((piece + 1) * BLOCK, len(alive)), _RUN):
            last = min(first + _RUN, len(alive))
            for axis in range(3):
                source, target, shift = particles[axis, first:last], floats[axis], origin[axis]
                for i in range(len(source)):
                    target[i] = source[i] + shift
            _encode_run(particles, raw, first, last, codes)
            living = alive[first:last]
            for i in range(len(living)):
                if not living[i]:
                    continue
                for word in range(6):
                    head[out, word] = codes[word, i]
                tail[out, 0], max_exponent, column = codes[6, i], max(max_exponent, codes[7, i]), 1
                if optional.lifetime:
                    tail[out, column], column = _long_code(raw[LIFETIME, first + i]), column + 1
                if optional.radius:
                    tail[out, column], column = _long_code(raw[RADIUS, first + i]), column + 1
                if optional.lineage:
                    both = np.int32(particles[LINEAGE, first + i])
                    tail[out, column] = (both >> 8) | (both & 255) << 8
                out += np.uint64(1)
    if max_exponent == 255:
        not_finite[0] = True


@bare_helper
def _exponent(value: np.int32) -> np.int32:
    return np.int32((value >> 23) & 255)


@bare_helper
def _short(value: np.float32) -> np.int32:
    return np.int32(np.int32(min(np.rint(value), np.float32(32767))) & 65535)


@bare_helper
def _encode_run(
    particles: np.ndarray, raw: np.ndarray, first: int, last: int, codes: np.ndarray
) -> None:
    """Encode some particles into rows 3 to 6 of `codes`. Row 7 is 255 for those not finite."""
    vx, vy = particles[VELOCITY, first:last], particles[VELOCITY + 1, first:last]
    vz, ids = particles[VELOCITY + 2, first:last], raw[ID, first:last]
    ages, flights = raw[AGE, first:last], raw[FLIGHT_TIME, first:last]
    for i in range(last - first):
        exponent = max(
            _exponent(np.float32(vx[i]).view(np.int32)),
            _exponent(np.float32(vy[i]).view(np.int32)),
            _exponent(np.float32(vz[i]).view(np.int32)),
            np.int32(64),
        )
        scale = np.int32((VELOCITY_BIAS + _ONE - exponent) << 23).view(np.float32)
        flight = min(max((flights[i] >> 19) - _SHORT_ZERO, 0), 255)
        codes[3, i] = _short(vx[i] * scale) | _short(vy[i] * scale) << 16
        codes[4, i] = _short(vz[i] * scale) | ids[i] << 16
        codes[5, i] = (ids[i] >> 16) & 65535 | _long_code(ages[i]) << 16
        codes[6, i] = exponent | flight << 8
        position_exponent = max(
            _exponent(codes[0, i]), _exponent(codes[1, i]), _exponent(codes[2, i])
        )
        codes[7, i] = max(exponent, position_exponent)
