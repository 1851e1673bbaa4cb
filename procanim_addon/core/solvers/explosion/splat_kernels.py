"""The kernels of `splat`.

A tile's sums are two rows of [x, y, 2 z], its planes, in which each voxel has two numbers side by
side. The first has the weight and the weighted heat, which is all that plain soot adds. The second
has how much more soot there is than weight, which for fuel is negative, and the flame.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute import atomics, float4
from ...compute.bits import count_bits
from ...compute.compaction import new_table as new_counts
from ...compute.compaction import store_set_bits
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import fma
from ...compute.lane_shuffles import duplicate_low_half, pairwise_add
from ...compute.lane_stores import HALF, stream
from ...compute.lanes import (
    LANES,
    WIDTH,
    addresses_of,
    bits,
    floor,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    splat,
    store,
    vec,
    where,
)
from ...compute.padding import padded
from ...compute.vectors import Lanes, Mask, Record, max_component, triple
from ...physics.fire.shading import MAX_VALUE, Shading
from ...physics.gas.interpolation import flat_offsets
from .coupling import has_fuel, soot_pending
from .particle_rows import FUEL, FUSE, GRAIN, HEAT, POSITION, PUFF, STATE, UNBURNT
from .runs import RUN, fetch_ahead

#: The voxels along Z that lanes hold. Each row of a tile has a margin of as many before it, which
#: is also the margin after the row before.
_LINE = WIDTH // 2
#: Most splats are no wider than this. They are added whole, for which a tile has margins of as many
#: rows.
_NARROW = _LINE // 2
#: Added and taken away, it rounds a centre so that its offsets are exact from any tile's corner.
_SNAP = 128.0
#: The rows of the table that describes a run's splats: four values, three widths and so on. The
#: weights along X and Y have a row for each voxel, and the first four along Z lie side by side.
_VALUES, _WIDTHS, _CORNER, _OFFSET_Z, _INV_RADIUS, _ALONG_Z, _ALONG_X, _ALONG_Y = (
    0, 4, 7, 8, 9, 10, 14, 46
)  # fmt: skip
#: For each plane, a row lists the splats of each kind: the least, other narrow ones, and wide ones.
_LISTS, _KINDS = 78, 3
#: An odd number of lanes, so that the rows fall in different cache sets.
_COLUMNS = RUN + WIDTH
#: The shape of a thread's work space.
TABLE = _LISTS + 2 * _KINDS, _COLUMNS


def plane_size(tiles: np.ndarray) -> int:
    """Return the length of a plane for any of the tiles (n, 2, 3), which are equally deep."""
    sides = tiles[:, 1, :2] - tiles[:, 0, :2] + 2 * _NARROW
    return int(sides.prod(axis=1).max()) * 2 * (_LINE + padded(int(tiles[0, 1, 2])))


@bare_kernel
def fill_tiles(
    start: int,
    stop: int,
    tiles: np.ndarray,
    origin: np.ndarray,
    is_taken: np.ndarray,
    tables: np.ndarray,
    sums: np.ndarray,
    particles: np.ndarray,
    opacity: np.ndarray,
    radii: np.ndarray,
    bounds: np.ndarray,
    inv_voxel: np.float32,
    step: Record,
    inv_area: np.float32,
    shading: Shading,
    thin: np.float32,
    fades: np.ndarray,
    result: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Fill the parts of the grids and their `marks` between the two corners of some tiles.

    The first voxel of `result` has the index `origin`. A thread borrows the first of the `tables`
    and `sums` that is not taken. The sums must be zero, and are left so.
    """
    own, pitch = 0, 2 * (_LINE + result.shape[3])
    while atomics.swap(is_taken, own, 1):
        own = (own + 1) % len(is_taken)
    splats = particles, opacity, radii, bounds, inv_voxel, step, inv_area
    for n in range(start, stop):
        tile = tiles[n]
        strides = (tile[1, 1] - tile[0, 1] + 2 * _NARROW) * pitch, pitch
        planes = _add_splats(splats, tile, origin, tables[own], sums[own], strides)
        _resolve(sums[own], strides, planes, shading, thin, fades, tile, result, marks)
    atomics.swap(is_taken, own, 0)


@bare_helper
def _profile(offsets: Lanes, inv_radius: Lanes) -> Lanes:
    """Return the quartic kernel along one axis. It sums to nearly 16/15 of the radius."""
    out = offsets * inv_radius
    weight = maximum(1.0 - out * out, 0.0)
    return weight * weight


@bare_helper
def _is_first() -> Mask:
    """Return which lanes hold the first number of a voxel."""
    return floor(lane_numbers() * 0.5) * 2.0 == lane_numbers()


@bare_helper
def _store_values(
    particles: np.ndarray,
    n: int,
    opacity: Lanes,
    radius: Lanes,
    step: Record,
    inv_area: np.float32,
    table: np.ndarray,
) -> int:
    """Store what sixteen particles add at their centres. Return those that are not plain soot."""
    state, puff = load(particles, STATE, n), load(particles, PUFF, n)
    fuel, weight, flame = state == FUEL, splat(1 / max(step.soot_count, 1)), splat(0.0)
    more = abs(puff) * inv_area - weight
    if has_fuel(state):
        fetch_ahead(particles, n, (UNBURNT, FUSE))
        unburnt, burning = load(particles, UNBURNT, n), fuel & (load(particles, FUSE, n) == 0.0)
        weight = where(fuel, soot_pending(step, unburnt) + unburnt, weight)
        flame = where(burning, step.burn_rate / load(particles, GRAIN, n), 0.0)
        more = where(fuel, -unburnt, more)
    scale = opacity * (15 / 16) ** 3 / (radius * radius * radius)
    heat = weight * load(particles, HEAT, n) * opacity
    store(table, _VALUES, n % RUN, vec(weight, heat, more) * scale)
    store(table, _VALUES + 3, n % RUN, flame * scale)
    return bits(fuel | ~(puff == 0.0))


@bare_helper
def _add_splats(
    splats: tuple,
    tile: np.ndarray,
    origin: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
    strides: tuple[int, int],
) -> int:
    """Add every particle, in order, to a tile's sums. Return how many planes that used."""
    particles, opacity, radii, bounds, inv_voxel, step, inv_area = splats
    low, high, planes = triple(tile[0]) + triple(origin), triple(tile[1]) + triple(origin), 1
    left, right = tile[0, 0] + origin[0], tile[1, 0] + origin[0]
    front, back = tile[0, 1] + origin[1], tile[1, 1] + origin[1]
    counts = new_counts(1, 6)[0]  # Of the lists.
    lists = table.view(np.int32)
    for run in range(bounds.shape[2]):
        if (bounds[1, 0, run] < left) | (bounds[0, 0, run] > right):
            continue
        if (bounds[1, 1, run] < front) | (bounds[0, 1, run] > back):
            continue
        for row in range(2 * _KINDS):
            counts[row] = 0
        for n in range(run * RUN, min((run + 1) * RUN, radii.shape[1]), WIDTH):
            fetch_ahead(particles, n, (0, 1, 2, HEAT, STATE, PUFF))
            fetch_ahead(radii, n, (0,))
            fetch_ahead(opacity, n, (0,))
            radius = load(radii, 0, n)
            centre = load_vec(particles, POSITION, n) * inv_voxel + (_SNAP - 0.5) - _SNAP
            first, last = floor(centre - radius) + 1.0, floor(centre + radius) + 1.0
            widths = minimum(last, high) - maximum(first, low)
            drawn = (radius > 0.0) & (max_component(-widths) < 0.0)
            if not bits(drawn):
                continue
            others = _store_values(particles, n, load(opacity, 0, n), radius, step, inv_area, table)
            spans, at = last - first, n % RUN
            is_narrow = max_component(spans) <= _NARROW
            corner = where(is_narrow, first, maximum(first, low))
            within = (corner - low) * vec(1.0, 1.0, 2.0) + vec(_NARROW, _NARROW, 2 * _LINE)
            offsets, inv_radius, widest = corner - centre, 1.0 / radius, _NARROW
            store(table, _CORNER, at, flat_offsets(0, strides[0], strides[1], within))
            narrow, wide = bits(drawn & is_narrow), bits(drawn & ~is_narrow)
            if wide:
                store(table, _WIDTHS, at, widths)
                store(table, _OFFSET_Z, at, offsets.z)
                store(table, _INV_RADIUS, at, inv_radius)
                widest = int(reduce_max(where(drawn, max_component(widths), 0.0)))
            for m in range(max(widest, _NARROW)):
                store(table, _ALONG_X + m, at, _profile(offsets.x + m, inv_radius))
                store(table, _ALONG_Y + m, at, _profile(offsets.y + m, inv_radius))
            three = _profile(vec(0.0, 1.0, 2.0) + offsets.z, inv_radius)
            float4.store_rows(
                table,
                (_ALONG_Z * _COLUMNS) // _NARROW + at,
                three,
                _profile(offsets.z + 3.0, inv_radius),
            )
            least = narrow & bits(maximum(spans.x, spans.y) < _NARROW)
            for row in range(0, 2 * _KINDS if others else _KINDS, _KINDS):
                lanes = others if row else -1
                _list(lists, counts, row, lanes & least, at)
                _list(lists, counts, row + 1, lanes & narrow & ~least, at)
                _list(lists, counts, row + 2, lanes & wide, at)
        if counts[_KINDS] + counts[_KINDS + 1] + counts[_KINDS + 2]:
            planes = 2
        for plane in range(planes):
            # The blocks are of fixed sizes, since one mispredicted end costs as much as a splat.
            words, row = table.view(np.uint32), _KINDS * plane
            for own in words[_LISTS + row, : counts[row]]:
                line = _narrow_line(table, plane, own)
                _add_block(sums, plane, words[_CORNER, own], strides, line, table, own, 3)
            for own in words[_LISTS + row + 1, : counts[row + 1]]:
                line = _narrow_line(table, plane, own)
                _add_block(sums, plane, words[_CORNER, own], strides, line, table, own, 4)
            _add_wide(sums, strides, table, plane, counts[row + 2])
    return planes


@bare_helper
def _list(lists: np.ndarray, counts: np.ndarray, row: int, lanes: int, first: int) -> None:
    store_set_bits(lists, _LISTS + row, counts[row], lanes, first)
    counts[row] += count_bits(lanes)


@bare_helper
def _value(table: np.ndarray, plane: int, own: np.uint32) -> Lanes:
    """Return the two numbers that a splat adds to a plane, in turn."""
    first = np.uint64(_VALUES + 2 * plane)
    return where(_is_first(), table[first, own], table[first + np.uint64(1), own])


@bare_helper
def _narrow_line(table: np.ndarray, plane: int, own: np.uint32) -> Lanes:
    return _value(table, plane, own) * duplicate_low_half(load(table, _ALONG_Z, _NARROW * own))


@intrinsic(prefer_literal=True)
def _add_block(
    _: Any, sums: Any, plane: Any, at: Any, step: Any, line: Any, table: Any, own: Any, side: Any
) -> Any:
    """Add the first half of a `line` to a square of rows, by a splat's weights along X and Y.

    LLVM would unroll only one of the two loops.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        half, picks = ir.VectorType(ir.FloatType(), HALF), ir.VectorType(cgutils.int32_t, HALF)
        kind = ir.FunctionType(half, [half] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{HALF}f32")
        [corner] = addresses_of(context, builder, signature, args, 1)
        column = builder.gep(
            context.make_array(table)(context, builder, args[5]).data,
            [builder.zext(args[6], cgutils.intp_t)],
        )

        def weight(row: int) -> ir.Value:
            value = builder.load(builder.gep(column, [cgutils.intp_t(row * _COLUMNS)]))
            first = builder.insert_element(half(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, picks(None))

        steps = list(map(cgutils.intp_t, range(side.literal_value)))
        x, y = cgutils.unpack_tuple(builder, args[3])
        values = builder.shuffle_vector(args[4], args[4], picks(list(range(HALF))))
        along_y = [weight(_ALONG_Y + b.constant) for b in steps]
        for a in steps:
            sheet = builder.fmul(values, weight(_ALONG_X + a.constant))
            for b, share in zip(steps, along_y, strict=True):
                offset = builder.add(builder.mul(a, x), builder.mul(b, y))
                address = builder.bitcast(builder.gep(corner, [offset]), half.as_pointer())
                old = builder.load(address, align=4, typ=half)
                builder.store(builder.call(fused, [sheet, share, old]), address, align=4)
        return context.get_dummy_value()

    return types.none(sums, plane, at, step, LANES, table, types.uint32, side), generate


@bare_helper
def _add_wide(
    sums: np.ndarray, strides: tuple[int, int], table: np.ndarray, plane: int, count: int
) -> None:
    """Add the parts of the listed wide splats that lie in the tile."""
    words = table.view(np.uint32)
    for own in words[_LISTS + _KINDS * plane + 2, :count]:
        across, deep = int(table[_WIDTHS, own]), int(table[_WIDTHS + 1, own])
        for m in range(0, int(table[_WIDTHS + 2, own]), _LINE):
            offsets = floor(lane_numbers() * 0.5) + np.float32(m) + table[_OFFSET_Z, own]
            line = _value(table, plane, own) * _profile(offsets, splat(table[_INV_RADIUS, own]))
            for a in range(across):
                at = words[_CORNER, own] + a * strides[0] + 2 * m
                sheet = line * table[np.uint64(_ALONG_X + a), own]
                for b in range(deep):
                    weight = splat(table[np.uint64(_ALONG_Y + b), own])
                    store(sums, plane, at, fma(sheet, weight, load(sums, plane, at)))
                    at += strides[1]


@bare_helper
def _parted(sums: np.ndarray, plane: int, at: int) -> tuple[Lanes, Lanes]:
    """Return the first numbers of sixteen voxels, and the second."""
    low, high, is_first = load(sums, plane, at), load(sums, plane, at + WIDTH), _is_first()
    firsts = pairwise_add(where(is_first, low, 0.0), where(is_first, high, 0.0))
    return firsts, pairwise_add(where(is_first, 0.0, low), where(is_first, 0.0, high))


@bare_helper
def _resolve(
    sums: np.ndarray,
    strides: tuple[int, int],
    planes: int,
    shading: Shading,
    thin: np.float32,
    fades: np.ndarray,
    tile: np.ndarray,
    result: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Turn a tile's sums into that part of the grids and their `marks`, and clear them."""
    z = result.shape[3]
    for a in range(tile[1, 0] - tile[0, 0] + 2 * _NARROW):
        for b in range(tile[1, 1] - tile[0, 1] + 2 * _NARROW):
            i, j = tile[0, 0] + a - _NARROW, tile[0, 1] + b - _NARROW
            is_own = tile[0, 0] <= i < tile[1, 0] and tile[0, 1] <= j < tile[1, 1]
            first = a * strides[0] + b * strides[1]
            for k in range(0, z if is_own else 0, WIDTH):
                weight, heat = _parted(sums, np.int64(0), first + 2 * (_LINE + k))
                more = flame = splat(0.0)
                if planes > 1:
                    more, flame = _parted(sums, np.int64(1), first + 2 * (_LINE + k))
                shown = load(fades, 2, k) * (fades[0, i] * fades[1, j])
                soot = (weight + more) * shading.density_scale * shown
                heat = heat * shown * weight / (weight * weight + thin * thin)
                flame = flame * shading.flame_scale * shown
                values = (
                    where(soot > shading.min_density, minimum(soot, MAX_VALUE), 0.0),
                    where(heat > shading.min_heat, minimum(heat + shading.ambient, MAX_VALUE), 0.0),
                    where(flame > shading.min_flame, minimum(flame, 1.0), 0.0),
                )
                for grid in range(3):
                    stream(result[grid, i], j, k, values[grid])
                    marks[grid, i, j, k // WIDTH] = bits(values[grid] > 0.0)
            for plane in range(planes):
                for at in range(first, first + strides[1], WIDTH):
                    store(sums, plane, at, splat(0.0))
