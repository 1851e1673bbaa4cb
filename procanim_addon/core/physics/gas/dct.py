"""Sine and cosine transforms across the rows of a table, 32 columns at a time.

SciPy's take five times as long here: they work on four lines at once, which they first copy out.
Two lanes of columns are the real and imaginary parts of one Fourier transform, and what comes
before and after it is a weighted sum of two rows (Makhoul 1980). So all four kinds, both ways,
differ only in their tables.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lane_math import fma
from ...compute.lanes import WIDTH, load, splat, store
from ...compute.vectors import Lanes

#: The rows that are summed and their weights, as [way, before or after, row, term]; the roots of
#: unity; and the factors of the length.
Plan = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
Complex = tuple[Lanes, Lanes]

#: Columns of the work table for each row that is transformed. It needs two rows.
PITCH = 2 * WIDTH


def stiffness(count: int, low_open: int, high_open: int) -> np.ndarray:
    """Of each mode: the eigenvalues of minus the second difference."""
    return 4 * np.sin(np.pi / 2 * (np.arange(count) + (low_open + high_open) / 2) / count) ** 2


def plan(count: int, low_open: int, high_open: int) -> Plan:
    """For the orthonormal modes that are zero at an open end and level at a closed one."""
    index, lowest, factors = np.arange(count), (low_open + high_open) / 2, _factors(count)
    folded = np.concatenate([index[::2], index[1::2][::-1]])
    inner = np.exp(-2j * np.pi * index * lowest / count) * (-1) ** (folded * high_open)
    turns, partner = index + lowest, (-index - low_open - high_open) % count
    outer = np.exp(-0.5j * np.pi * turns / count) * 1j**low_open
    outer /= np.sqrt(np.where(turns % count, 2, 4) * count)
    # Where the Fourier transform, which works in place, leaves each frequency.
    found, unfolded, none = index.reshape(factors).T.ravel(), np.argsort(folded), 0 * index
    picks = [
        [(folded, folded), (found, found[partner])],
        [(index, partner), (found[unfolded], found[unfolded])],
    ]
    weights = [
        [(inner, none), (outer, outer.conj())],
        [(outer, outer.conj()[partner]), (inner[unfolded], none)],
    ]
    return (
        np.ascontiguousarray(np.swapaxes(picks, 2, 3), np.int64),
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
def _get(work: np.ndarray, row: int, index: int) -> Complex:
    return load(work, row, index * PITCH), load(work, row, index * PITCH + WIDTH)


@bare_helper
def _put(work: np.ndarray, row: int, index: int, value: Complex) -> None:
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
def _mix(
    source: np.ndarray,
    rows: tuple[int, int, int],
    target: np.ndarray,
    places: tuple[int, int, int],
    picks: np.ndarray,
    weights: np.ndarray,
) -> None:
    """`rows` and `places` are each the first column, the step, and the way to the second lanes."""
    for n in range(len(picks)):
        at, to = rows[0] + picks[n, 0] * rows[1], places[0] + n * places[1]
        value = _times((load(source, 0, at), load(source, 0, at + rows[2])), weights[n, 0])
        if weights[n, 1]:
            at = rows[0] + picks[n, 1] * rows[1]
            other = _times((load(source, 0, at), load(source, 0, at + rows[2])), weights[n, 1])
            value = value[0] + other[0], value[1] + other[1]
        store(target, 0, to + places[2], value[1])
        store(target, 0, to, value[0])


@bare_helper
def _odd_butterfly(
    work: np.ndarray, first: int, step: int, radix: int, roots: np.ndarray, turn: int
) -> None:
    half, unit = radix // 2, len(roots) // radix
    start = whole = _get(work, 0, first)
    for q in range(1, half + 1):
        early, late = _get(work, 0, first + q * step), _get(work, 0, first + (radix - q) * step)
        even, odd = _sum_and_difference(early, late)
        _put(work, 1, 2 * q - 2, even)
        _put(work, 1, 2 * q - 1, odd)
        whole = whole[0] + even[0], whole[1] + even[1]
    _put(work, 0, first, whole)
    for k in range(1, half + 1):
        cosines, sines, angle = start, (splat(0.0), splat(0.0)), 0
        for q in range(half):
            angle += k * unit
            angle -= len(roots) if angle >= len(roots) else 0
            root = roots[np.uint64(angle)]
            even, odd = _get(work, 1, 2 * q), _get(work, 1, 2 * q + 1)
            cosine, sine = splat(root.real), splat(root.imag)
            cosines = fma(even[0], cosine, cosines[0]), fma(even[1], cosine, cosines[1])
            sines = fma(odd[0], sine, sines[0]), fma(odd[1], sine, sines[1])
        early, late = _sum_and_difference(cosines, (-sines[1], sines[0]))
        _put(work, 0, first + k * step, _times(early, roots[turn * k]))
        _put(work, 0, first + (radix - k) * step, _times(late, roots[turn * (radix - k)]))


@routine
def _fourier(work: np.ndarray, roots: np.ndarray, factors: np.ndarray) -> None:
    """By decimation in frequency. A factor of 2 comes last, where nothing is turned."""
    count = length = len(roots)
    for radix in factors:
        step, blocks = length // radix, count // length
        for offset in range(step):
            turn = offset * blocks
            for block in range(blocks):
                n = offset + block * length
                if radix == 4:
                    a, b = _sum_and_difference(_get(work, 0, n), _get(work, 0, n + 2 * step))
                    c, d = _sum_and_difference(_get(work, 0, n + step), _get(work, 0, n + 3 * step))
                    a, c = _sum_and_difference(a, c)
                    _put(work, 0, n, a)
                    _put(work, 0, n + 2 * step, _times(c, roots[np.uint64(2 * turn)]))
                    b, d = _sum_and_difference(b, (d[1], -d[0]))
                    _put(work, 0, n + step, _times(b, roots[np.uint64(turn)]))
                    _put(work, 0, n + 3 * step, _times(d, roots[np.uint64(3 * turn)]))
                elif radix == 2:
                    a, b = _sum_and_difference(_get(work, 0, n), _get(work, 0, n + 1))
                    _put(work, 0, n, a)
                    _put(work, 0, n + 1, b)
                else:
                    _odd_butterfly(work, n, step, radix, roots, turn)
        length = step


@routine
def transform(
    values: np.ndarray, first: int, step: int, length: int, work: np.ndarray, plan: Plan, way: int
) -> None:
    """In place, on lines of `length` that lie `step` apart in the first row of `values`.

    `way` is 0 to the modes and 1 back.
    """
    picks, weights, roots, factors = plan
    own = np.int64(0), np.int64(PITCH), np.int64(WIDTH)
    for k in range(0, length, PITCH):
        lines = first + k, step, WIDTH if k + WIDTH < length else 0
        _mix(values, lines, work, own, picks[way, 0], weights[way, 0])
        _fourier(work, roots, factors)
        _mix(work, own, values, lines, picks[way, 1], weights[way, 1])
