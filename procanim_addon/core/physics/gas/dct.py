"""Discrete cosine and sine transforms (DCT, DST) across the rows of a table, 32 columns at a time.

SciPy's take five times as long here: they work on four lines at once, which they first copy out.
Two lanes of columns are the real and imaginary parts of one FFT, and what comes before and after it
is a weighted sum of two rows (Makhoul 1980). So all four kinds, in both directions, differ only in
their tables. The tests hold them against SciPy's, whose import they also spare.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lane_math import fma
from ...compute.lanes import WIDTH, load, splat, store
from ...compute.vectors import Lanes

Complex = tuple[Lanes, Lanes]

#: Columns of the work table for each row that is transformed. It needs two rows.
PITCH = 2 * WIDTH
#: Directions of a transform: to the modes, and back.
FORWARD, INVERSE = range(2)


class Plan(NamedTuple):
    """The tables of one transform."""

    indices: np.ndarray  # The rows that are summed, as [direction, before or after, row, term].
    weights: np.ndarray  # Of those terms.
    roots: np.ndarray  # Of unity.
    factors: np.ndarray  # Of the length.


class _Lines(NamedTuple):
    """Where the complex lines of a transform lie in a row of a table."""

    first: int | np.int64
    step: int | np.int64
    imaginary: int | np.int64  # From a line's real lanes to its imaginary ones.


def eigenvalues(count: int, low_open: int, high_open: int) -> np.ndarray:
    """Return each mode's eigenvalue of minus the second difference."""
    return 4 * np.sin(np.pi / 2 * (np.arange(count) + (low_open + high_open) / 2) / count) ** 2


@functools.lru_cache(64)  # Windows keep to a few lengths.
def make_plan(count: int, low_open: int, high_open: int) -> Plan:
    """Plan a transform to the orthonormal modes: zero at an open end, and flat at a closed one."""
    index, lowest, factors = np.arange(count), (low_open + high_open) / 2, _factors(count)
    folded = np.concatenate([index[::2], index[1::2][::-1]])
    inner = np.exp(-2j * np.pi * index * lowest / count) * (-1) ** (folded * high_open)
    turns, partner = index + lowest, (-index - low_open - high_open) % count
    outer = np.exp(-0.5j * np.pi * turns / count) * 1j**low_open
    outer /= np.sqrt(np.where(turns % count, 2, 4) * count)
    # Where the Fourier transform, which works in place, leaves each frequency.
    found, unfolded, none = index.reshape(factors).T.ravel(), np.argsort(folded), 0 * index
    indices = [
        [(folded, folded), (found, found[partner])],
        [(index, partner), (found[unfolded], found[unfolded])],
    ]
    weights = [
        [(inner, none), (outer, outer.conj())],
        [(outer, outer.conj()[partner]), (inner[unfolded], none)],
    ]
    return Plan(
        np.ascontiguousarray(np.swapaxes(indices, 2, 3), np.int64),
        np.ascontiguousarray(np.swapaxes(weights, 2, 3), np.complex64),
        np.exp(-2j * np.pi * index / count).astype(np.complex64),
        np.array(factors, np.int64),
    )


def _factors(count: int) -> list[int]:
    result = []
    for factor in (4, *range(3, count + 1, 2), 2):
        while count % factor == 0:
            result.append(factor)
            count //= factor
    return result


@bare_helper
def _load(work: np.ndarray, row: int, index: int) -> Complex:
    return load(work, row, index * PITCH), load(work, row, index * PITCH + WIDTH)


@bare_helper
def _store(work: np.ndarray, row: int, index: int, value: Complex) -> None:
    store(work, row, index * PITCH, value[0])
    store(work, row, index * PITCH + WIDTH, value[1])


@bare_helper
def _times(value: Complex, factor: complex) -> Complex:
    real, imaginary = splat(factor.real), splat(factor.imag)
    return (
        fma(value[0], real, -(value[1] * imaginary)),
        fma(value[1], real, value[0] * imaginary),
    )


@bare_helper
def _sum_and_difference(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@routine
def _combine_rows(
    source: np.ndarray,
    read: _Lines,
    target: np.ndarray,
    written: _Lines,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Set each line of `target` to a weighted sum of up to two lines of `source`."""
    for n in range(len(indices)):
        at, to = read.first + indices[n, 0] * read.step, written.first + n * written.step
        value = _times((load(source, 0, at), load(source, 0, at + read.imaginary)), weights[n, 0])
        if weights[n, 1]:
            at = read.first + indices[n, 1] * read.step
            other = _times(
                (load(source, 0, at), load(source, 0, at + read.imaginary)), weights[n, 1]
            )
            value = value[0] + other[0], value[1] + other[1]
        store(target, 0, to + written.imaginary, value[1])
        store(target, 0, to, value[0])


@bare_helper
def _odd_butterfly(
    work: np.ndarray, first: int, step: int, radix: int, roots: np.ndarray, twiddle: int
) -> None:
    half, unit = radix // 2, len(roots) // radix
    start = whole = _load(work, 0, first)
    for q in range(1, half + 1):
        early, late = _load(work, 0, first + q * step), _load(work, 0, first + (radix - q) * step)
        even_lanes, odd = _sum_and_difference(early, late)
        _store(work, 1, 2 * q - 2, even_lanes)
        _store(work, 1, 2 * q - 1, odd)
        whole = whole[0] + even_lanes[0], whole[1] + even_lanes[1]
    _store(work, 0, first, whole)
    for k in range(1, half + 1):
        cosines, sines, angle = start, (splat(0.0), splat(0.0)), 0
        for q in range(half):
            angle += k * unit
            angle -= len(roots) if angle >= len(roots) else 0
            root = roots[np.uint64(angle)]
            even_lanes, odd = _load(work, 1, 2 * q), _load(work, 1, 2 * q + 1)
            cosine, sine = splat(root.real), splat(root.imag)
            cosines = fma(even_lanes[0], cosine, cosines[0]), fma(even_lanes[1], cosine, cosines[1])
            sines = fma(odd[0], sine, sines[0]), fma(odd[1], sine, sines[1])
        early, late = _sum_and_difference(cosines, (-sines[1], sines[0]))
        _store(work, 0, first + k * step, _times(early, roots[twiddle * k]))
        _store(work, 0, first + (radix - k) * step, _times(late, roots[twiddle * (radix - k)]))


@routine
def _fft(work: np.ndarray, roots: np.ndarray, factors: np.ndarray) -> None:
    """Transform in place, by decimation in frequency. Radix 2 comes last, with no twiddles."""
    count = length = len(roots)
    for radix in factors:
        step, blocks = length // radix, count // length
        for offset in range(step):
            twiddle = offset * blocks
            for block in range(blocks):
                n = offset + block * length
                if radix == 4:
                    a, b = _sum_and_difference(_load(work, 0, n), _load(work, 0, n + 2 * step))
                    c, d = _sum_and_difference(
                        _load(work, 0, n + step), _load(work, 0, n + 3 * step)
                    )
                    a, c = _sum_and_difference(a, c)
                    _store(work, 0, n, a)
                    _store(work, 0, n + 2 * step, _times(c, roots[np.uint64(2 * twiddle)]))
                    b, d = _sum_and_difference(b, (d[1], -d[0]))
                    _store(work, 0, n + step, _times(b, roots[np.uint64(twiddle)]))
                    _store(work, 0, n + 3 * step, _times(d, roots[np.uint64(3 * twiddle)]))
                elif radix == 2:
                    a, b = _sum_and_difference(_load(work, 0, n), _load(work, 0, n + 1))
                    _store(work, 0, n, a)
                    _store(work, 0, n + 1, b)
                else:
                    _odd_butterfly(work, n, step, radix, roots, twiddle)
        length = step


@routine
def transform(
    values: np.ndarray,
    first: int,
    step: int,
    length: int,
    work: np.ndarray,
    plan: Plan,
    direction: int,
) -> None:
    """Transform, in place, lines of `length` that lie `step` apart in row 0 of `values`."""
    indices, weights = plan.indices, plan.weights
    own = _Lines(np.int64(0), np.int64(PITCH), np.int64(WIDTH))
    for k in range(0, length, PITCH):
        lines = _Lines(first + k, step, WIDTH if k + WIDTH < length else 0)
        _combine_rows(values, lines, work, own, indices[direction, 0], weights[direction, 0])
        _fft(work, plan.roots, plan.factors)
        _combine_rows(work, own, values, lines, indices[direction, 1], weights[direction, 1])
