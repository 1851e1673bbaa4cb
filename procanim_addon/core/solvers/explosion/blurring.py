"""Blurs a grid by binomial weights, which is what so many passes of 1, 2, 1 give."""

from __future__ import annotations

import functools
import math

import numpy as np

from ...compute.jit import bare_helper, kernel, parallel
from ...compute.lane_math import fma
from ...compute.lanes import WIDTH, load, splat, store

#: The most lines that are blurred side by side.
_BUNDLE = 8 * WIDTH
#: The fewest values that are worth a thread.
_GRAIN = 5_000


def blur(
    values: np.ndarray, passes: int, result: np.ndarray | None = None, first_axis: int = 0
) -> None:
    """Blur contiguous float32 along three axes, in place or into `result`."""
    result = values if result is None else result
    source, target, weights = values.reshape(-1), result.reshape(-1), _weights(passes)
    lines, stride = math.prod(values.shape[:first_axis]), math.prod(values.shape[first_axis:])
    for length in values.shape[first_axis : first_axis + 3]:
        stride //= length
        args, bundle = (source, length, stride, weights, target), length * min(stride, _BUNDLE)
        parallel(_blur_lines, lines * -(-stride // _BUNDLE), *args, grain=_GRAIN // bundle + 1)
        source, lines = target, lines * length


@functools.cache
def _weights(passes: int) -> np.ndarray:
    return np.array([math.comb(2 * passes, n) / 4**passes for n in range(2 * passes + 1)], "f4")


@bare_helper
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    for n in range(np.uint64(count)):
        target[np.uint64(at) + n] = source[np.uint64(start) + n]


@kernel
def _blur_lines(
    start: int,
    stop: int,
    source: np.ndarray,
    length: int,
    stride: int,
    weights: np.ndarray,
    target: np.ndarray,
) -> None:
    """Blur some bundles of lines of values `stride` apart. Each is mirrored at its ends."""
    bundles, reach = -(-stride // _BUNDLE), len(weights) // 2
    mirrored = np.empty(length + 2 * reach, np.int64)
    for n in range(len(mirrored)):
        turn = (n - reach) % (2 * length)
        mirrored[n] = min(turn, 2 * length - 1 - turn)
    work = np.empty((1, len(mirrored) * min(stride, _BUNDLE) + WIDTH), np.float32)
    store(work, 0, work.shape[1] - WIDTH, splat(0.0))
    own = work[0]
    for bundle in range(start, stop):
        skipped = bundle % bundles * _BUNDLE
        first, width = bundle // bundles * length * stride + skipped, min(stride - skipped, _BUNDLE)
        rows = length if width == stride else 1  # Those that are copied in one go.
        n = 0
        while n < len(mirrored):
            count = rows if n == reach else 1
            _copy(source, first + mirrored[n] * stride, own, n * width, count * width)
            n += count
        for at in range(0, length * width, WIDTH):
            total = splat(0.0)
            for n in range(len(weights)):
                total = fma(load(work, 0, at + n * width), splat(weights[n]), total)
            store(work, 0, at, total)
        for n in range(0, length, rows):
            _copy(own, n * width, target, first + n * stride, rows * width)
