"""Turns the living particles into the rows of a cache file (see `columns`)."""

from __future__ import annotations

import numpy as np

from ...base.errors import ProcAnimError
from ...compute.blocks import BLOCK
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import scratch
from ...physics.particle_buffer import ParticleBuffer, block_offsets
from . import layout as at
from .columns import LONG_CODE, SHORT_CODE, VELOCITY_BIAS, row
from .particles import is_alive

_RUN = 128  # Eight rows of this fill a scratch table.
_ONE = 127  # The exponent bits of a float32 1.0.
_LONG_ZERO = (_ONE + LONG_CODE[1]) * LONG_CODE[0]
_SHORT_ZERO = (_ONE + SHORT_CODE[1]) * SHORT_CODE[0]


def pack(
    particles: ParticleBuffer, origin: np.ndarray, lifetime: bool, radius: bool, lineage: bool
) -> np.ndarray:
    """The flags say which of the optional columns to store."""
    alive = is_alive(particles)
    starts = block_offsets(alive)
    points = np.empty(max(starts[-1], 2), row(lifetime, radius, lineage))
    words = points.view(np.uint16).reshape(len(points), points.itemsize // 2)
    # With under two rows these would count as contiguous, and the kernel be compiled again.
    parts = words[:, :12].view(np.int32), words[:, 12:]
    broken = np.zeros(1, bool)
    args = (particles.table, alive, starts, origin, lifetime, radius, lineage, *parts, broken)
    parallel(_pack, len(starts) - 1, *args, grain=1)
    if broken[0]:
        raise ProcAnimError(
            "the particles' motion is no longer a finite number. Raise substeps or set it to 0, "
            "or bring extreme forces, masses and positions back toward their defaults."
        )
    return points[: starts[-1]]


@bare_helper
def _long_code(value: int) -> int:
    """From a float32's bits, which rise with it. A negative number's are under zero."""
    return min(max(((value + (1 << 11)) >> 12) - _LONG_ZERO, 0), 65535)


@bare_kernel
def _pack(
    start: int,
    stop: int,
    state: np.ndarray,
    alive: np.ndarray,
    starts: np.ndarray,
    origin: np.ndarray,
    lifetime: bool,
    radius: bool,
    lineage: bool,
    heads: np.ndarray,
    tails: np.ndarray,
    broken: np.ndarray,
) -> None:
    raw = state.view(np.int32)
    # Each column is coded by a loop that vectorises, two words at a time, and then dealt out.
    floats = scratch().reshape(8, _RUN)
    pairs, worst = floats.view(np.int32), 0
    for piece in range(start, stop):
        out = np.uint64(starts[piece])
        for first in range(piece * BLOCK, min((piece + 1) * BLOCK, len(alive)), _RUN):
            last = min(first + _RUN, len(alive))
            for axis in range(3):
                source, target, shift = state[axis, first:last], floats[axis], origin[axis]
                for i in range(len(source)):
                    target[i] = source[i] + shift
            _code(state, raw, first, last, pairs)
            living = alive[first:last]
            for i in range(len(living)):
                if not living[i]:
                    continue
                for pair in range(6):
                    heads[out, pair] = pairs[pair, i]
                tails[out, 0], worst, column = pairs[6, i], max(worst, pairs[7, i]), 1
                if lifetime:
                    tails[out, column], column = _long_code(raw[at.LIFETIME, first + i]), column + 1
                if radius:
                    tails[out, column], column = _long_code(raw[at.RADIUS, first + i]), column + 1
                if lineage:
                    both = np.int32(state[at.LINEAGE, first + i])
                    tails[out, column] = (both >> 8) | (both & 255) << 8
                out += np.uint64(1)
    if worst == 255:
        broken[0] = True


@bare_helper
def _exponent(value: np.int32) -> np.int32:
    return np.int32((value >> 23) & 255)


@bare_helper
def _short(value: np.float32) -> np.int32:
    return np.int32(np.int32(min(np.rint(value), np.float32(32767))) & 65535)


@bare_helper
def _code(state: np.ndarray, raw: np.ndarray, first: int, last: int, pairs: np.ndarray) -> None:
    """Rows 3 to 6 of `pairs`; and in row 7, 255 for what is not finite."""
    vx, vy = state[at.VELOCITY, first:last], state[at.VELOCITY + 1, first:last]
    vz, ids = state[at.VELOCITY + 2, first:last], raw[at.ID, first:last]
    ages, flights = raw[at.AGE, first:last], raw[at.FLIGHT, first:last]
    for i in range(last - first):
        exponent = max(
            _exponent(np.float32(vx[i]).view(np.int32)),
            _exponent(np.float32(vy[i]).view(np.int32)),
            _exponent(np.float32(vz[i]).view(np.int32)),
            np.int32(64),
        )
        scale = np.int32((VELOCITY_BIAS + _ONE - exponent) << 23).view(np.float32)
        flight = min(max((flights[i] >> 19) - _SHORT_ZERO, 0), 255)
        pairs[3, i] = _short(vx[i] * scale) | _short(vy[i] * scale) << 16
        pairs[4, i] = _short(vz[i] * scale) | ids[i] << 16
        pairs[5, i] = (ids[i] >> 16) & 65535 | _long_code(ages[i]) << 16
        pairs[6, i] = exponent | flight << 8
        place = max(_exponent(pairs[0, i]), _exponent(pairs[1, i]), _exponent(pairs[2, i]))
        pairs[7, i] = max(exponent, place)
