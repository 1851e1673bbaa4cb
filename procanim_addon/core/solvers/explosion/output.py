"""Turns the living particles into the rows of a cache file (see `columns`)."""

from __future__ import annotations

import numpy as np

from ...base.errors import ProcAnimError
from ...base.settings import Values
from ...compute.blocks import BLOCK
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, floor, load, load_vec, minimum, scratch, store, vec, where
from ...compute.vectors import Lanes, Vec, clamp, triple
from ...physics.gas.domain import Domain
from ...physics.particle_buffer import block_offsets
from . import columns
from . import layout as at

_ZERO, _ONE = np.float32(0), np.float32(1)
#: The share of its life over which soot fades.
_FADING = np.float32(0.6)

NOT_FINITE = (
    "the gas is no longer a finite number. Set substeps to 0, or bring extreme strengths, "
    "constants and positions back toward their defaults."
)


def fades(domain: Domain, fade: float, upres: int) -> list[np.ndarray]:
    """For each axis and voxel, from 1 to 0 over the last share of the way to an open side."""
    result = []
    for count, (low, high) in zip(domain.shape, domain.open, strict=True):
        way = np.linspace(0, 1, count * upres)
        near = np.minimum(way if low else 1, 1 - way if high else np.ones_like(way))
        share = np.minimum(near / fade, 1) if fade else np.ones_like(way)
        result.append((share * share * (3 - 2 * share)).astype(np.float32))
    return result


def opacities(particles: np.ndarray, count: int, life: float, domain: Domain) -> np.ndarray:
    """By age, from 1 to 0; and -1 for a hole, or for fuel that waits behind a closed side."""
    result = np.empty(count, np.float32)
    parallel(_opacities, count, particles, np.float32(life), result, grain=200_000)
    held = particles[at.STATE, :count] >= at.HELD
    for axis, side in np.argwhere(~domain.open) if held.any() else ():
        places = particles[axis, :count]
        result[held & (places > domain.size[axis] if side else places < 0)] = -1
    return result


@bare_kernel
def _opacities(
    start: int, stop: int, particles: np.ndarray, life: np.float32, result: np.ndarray
) -> None:
    states, ages = particles[at.STATE, start:stop], particles[at.AGE, start:stop]
    out, per_fading = result[start:stop], _ONE / (life * _FADING)
    for n in range(len(out)):
        share = min(max((life - ages[n]) * per_fading, _ZERO), _ONE)
        eased = share * share * (np.float32(3) - np.float32(2) * share)
        out[n] = eased if states[n] == at.SOOT else -_ONE if states[n] == at.GONE else _ONE


def pack(
    particles: np.ndarray, opacity: np.ndarray, domain: Domain, settings: Values
) -> np.ndarray:
    starts = block_offsets(~(opacity < 0))
    points, sums = np.empty(starts[-1], columns.ROW), np.zeros(len(starts) - 1)
    # For each side and axis: how far through its fade a point is, at the origin and per metre.
    fading = domain.open.T & (settings["fade"] > 0)
    slopes = fading * np.array([[1], [-1]]) / (max(settings["fade"], 1e-9) * domain.size)
    offsets = np.where(fading, -slopes * [[0], [1]] * domain.size, 1)
    edges = np.array([offsets, slopes], np.float32, order="C")
    matrix = domain.to_world.astype(np.float32, order="C")
    ambient = float(settings["ambient_temperature"])
    args = particles, opacity, edges, starts, matrix, ambient, points, sums
    parallel(_pack, len(sums), *args, grain=2)
    if not np.isfinite(sums).all():
        raise ProcAnimError(NOT_FINITE)
    return points


@bare_helper
def _turned(matrix: np.ndarray, value: Vec) -> Vec:
    x, y, z = triple(matrix[0]), triple(matrix[1]), triple(matrix[2])
    return vec(dot(x, value), dot(y, value), dot(z, value))


@bare_helper
def _faded(edges: np.ndarray, position: Vec) -> Lanes:
    """As `fades`, for all three axes."""
    low = triple(edges[0, 0]) + triple(edges[1, 0]) * position
    share = clamp(minimum(low, triple(edges[0, 1]) + triple(edges[1, 1]) * position), 0.0, 1.0)
    eased = share * share * (3.0 - share * 2.0)
    return eased.x * eased.y * eased.z


@bare_kernel
def _pack(
    start: int,
    stop: int,
    particles: np.ndarray,
    opacity: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    matrix: np.ndarray,
    ambient: float,
    points: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`sums` are not finite if anything is not."""
    ids, own = particles.view(np.uint32)[at.ID], scratch()
    for piece in range(start, stop):
        out, total = np.uint64(starts[piece]), np.float32(0)
        for first in range(piece * BLOCK, min((piece + 1) * BLOCK, len(opacity)), WIDTH):
            position = load_vec(particles, at.POSITION, first)
            place = _turned(matrix, position) + vec(matrix[0, 3], matrix[1, 3], matrix[2, 3])
            speed = _turned(matrix, load_vec(particles, at.VELOCITY, first)) * columns.SPEED_UNIT
            kelvin = load(particles, at.HEAT, first) + ambient
            soot = load(particles, at.STATE, first) == at.SOOT
            store(own, 0, 0, place)
            store(own, 3, 0, floor(clamp(speed, -32767.0, 32767.0) + 0.5))
            store(own, 6, 0, clamp(kelvin + 0.5, 0.0, 65535.0))
            store(own, 7, 0, where(soot, columns.SOOT, columns.FUEL))
            store(own, 8, 0, _faded(edges, position) * 255.0)
            store(own, 9, 0, (place.x + place.y + place.z + kelvin) * 0.0)
            for lane in range(np.uint64(min(WIDTH, len(opacity) - first))):
                n = np.uint64(first) + lane
                if opacity[n] < 0:
                    continue
                row = points[out]
                row.x, row.y, row.z = own[0, lane], own[1, lane], own[2, lane]
                row.vx, row.vy, row.vz = own[3, lane], own[4, lane], own[5, lane]
                row.id_low, row.id_high = ids[n] & 65535, ids[n] >> 16
                row.temperature, row.kind = own[6, lane], own[7, lane]
                row.opacity = own[8, lane] * opacity[n] + np.float32(0.5)
                total += own[9, lane]
                out += np.uint64(1)
        sums[piece] = total
