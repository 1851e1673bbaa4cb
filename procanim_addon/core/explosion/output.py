"""Turns the living particles into the rows of a cache file (see `columns`)."""

from __future__ import annotations

import numpy as np

from ..blocks import BLOCK
from ..errors import ProcAnimError
from ..gas.domain import Domain
from ..jit import bare_helper, bare_kernel, parallel
from ..settings import Values
from . import columns
from . import layout as at

_ZERO, _ONE = np.float32(0), np.float32(1)
#: The share of its life over which soot fades.
_FADING = np.float32(0.6)
_FADES_A_CELL = 4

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
    dead = opacity < 0
    counts = [np.count_nonzero(~dead[i : i + BLOCK]) for i in range(0, len(dead), BLOCK)]
    starts = np.cumsum([0, *counts])
    points, sums = np.empty(starts[-1], columns.ROW), np.zeros(len(counts))
    edges = tuple(fades(domain, settings["fade"], _FADES_A_CELL)), _FADES_A_CELL / domain.cell
    ambient = float(settings["ambient_temperature"])
    args = particles, opacity, *edges, starts, domain.to_world, ambient, points, sums
    parallel(_pack, len(counts), *args, grain=2)
    if not np.isfinite(sums).all():
        raise ProcAnimError(NOT_FINITE)
    return points


@bare_helper
def _turned(matrix: np.ndarray, axis: int, particles: np.ndarray, row: int, n: int) -> float:
    x, y, z = particles[row, n], particles[row + 1, n], particles[row + 2, n]
    return matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z


@bare_helper
def _speed(matrix: np.ndarray, axis: int, particles: np.ndarray, n: int) -> float:
    speed = _turned(matrix, axis, particles, at.VELOCITY, n) * columns.SPEED_UNIT
    return np.rint(min(max(speed, -32767.0), 32767.0))


@bare_kernel
def _pack(
    start: int,
    stop: int,
    particles: np.ndarray,
    opacity: np.ndarray,
    edges: tuple[np.ndarray, ...],
    per_edge: float,
    starts: np.ndarray,
    matrix: np.ndarray,
    ambient: float,
    points: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`sums` are not finite if anything is not."""
    ids = particles.view(np.uint32)[at.ID]
    for piece in range(start, stop):
        out, total = np.uint64(starts[piece]), 0.0
        for n in range(np.uint64(piece * BLOCK), np.uint64(min((piece + 1) * BLOCK, len(opacity)))):
            if opacity[n] < 0:
                continue
            row, kelvin = points[out], particles[at.HEAT, n] + ambient
            row.x = _turned(matrix, 0, particles, at.POSITION, n) + matrix[0, 3]
            row.y = _turned(matrix, 1, particles, at.POSITION, n) + matrix[1, 3]
            row.z = _turned(matrix, 2, particles, at.POSITION, n) + matrix[2, 3]
            row.vx, row.vy = _speed(matrix, 0, particles, n), _speed(matrix, 1, particles, n)
            row.vz = _speed(matrix, 2, particles, n)
            row.id_low, row.id_high = ids[n] & 65535, ids[n] >> 16
            row.temperature = min(max(kelvin + 0.5, 0.0), 65535.0)
            row.kind = columns.SOOT if particles[at.STATE, n] == at.SOOT else columns.FUEL
            shown = opacity[n]
            for axis in range(3):
                fade = edges[axis]
                shown *= fade[min(max(int(particles[axis, n] * per_edge), 0), len(fade) - 1)]
            row.opacity = shown * 255 + 0.5
            total += row.x + row.y + row.z + kelvin
            out += np.uint64(1)
        sums[piece] = total
