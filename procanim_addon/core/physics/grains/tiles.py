"""Finds things in the tables of `layout`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute.jit import THREADS, bare_helper, parallel
from ...compute.lanes import WIDTH, lane_numbers, load, minimum, reduce_max
from ...compute.vectors import Mask, Vec, max_component
from ...geometry.bvh import Box
from .layout import LEAF_ROWS, MEASURE_ROWS, PLANE_ROWS, PLANES, Sorted


def block_count(grains: Sorted) -> int:
    return len(grains.measures) // MEASURE_ROWS


def on_blocks(kernel: Any, grains: Sorted, *args: Any) -> None:
    """Call `kernel(first block, end block, grains, *args)` on all cores."""
    count = block_count(grains)
    grain = max(2048 >> grains.block_bits, count // (3 * THREADS), 1)
    parallel(kernel, count, grains, *args, grain=grain)


@intrinsic
def tiled(_: Any, table: Any) -> Any:
    """Tell the compiler a tiled table's width, so its rows share a register. For bare code only."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(table)(context, builder, args[0])
        array.shape = builder.insert_value(array.shape, cgutils.intp_t(WIDTH), 1)
        return array._getvalue()

    return table(table), generate


@bare_helper
def leaves_of(grains: Sorted, block: int) -> tuple[int, int]:
    """Return a block's first leaf, and one past its last."""
    size = (1 << grains.block_bits) // WIDTH
    return block * size, min((block + 1) * size, (grains.total + WIDTH - 1) // WIDTH)


@bare_helper
def real_lanes(grains: Sorted, leaf: int) -> Mask:
    """Return the lanes of a leaf that are grains. The last leaf is padded with copies."""
    return lane_numbers() < min(grains.total - leaf * WIDTH, WIDTH)


@bare_helper
def value_of(leaves: np.ndarray, row: int, grain: int) -> float:
    return leaves[np.uint64((grain >> 4) * LEAF_ROWS + row), np.uint64(grain & 15)]


@bare_helper
def layer_count(grains: Sorted, leaf: int) -> int:
    return int(reduce_max(load(grains.leaves, leaf * LEAF_ROWS + PLANES, 0)))


@bare_helper
def layer_row(grains: Sorted, leaf: int, layer: int) -> int:
    """Return the first row of one of a leaf's layers of planes."""
    return (layer * ((grains.total + WIDTH - 1) // WIDTH) + leaf) * PLANE_ROWS


@bare_helper
def around(point: Vec, reach: Vec) -> Box:
    return Box(point - reach, point + reach)


@bare_helper
def may_meet(a: Box, a_later: Box, b: Box, b_later: Box) -> Mask:
    """Return False where one moving box starts and ends beyond the same side of another."""
    under = minimum(b.low - a.high, b_later.low - a_later.high)
    above = minimum(a.low - b.high, a_later.low - b_later.high)
    return (max_component(under) <= 0.0) & (max_component(above) <= 0.0)
