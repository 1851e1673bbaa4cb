"""Trilinear interpolation in a grid of four floats to a node, at sixteen points.

Two nodes that are neighbours along Z are one load. Each point's four such pairs are blended as they
lie, which leaves a quarter as much to transpose as `float4.gather` of all eight corners would.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .float4 import _columns, _shuffle
from .jit import routine
from .lanes import LANES, VEC, WIDTH, floor
from .vectors import Lanes, Vec

_INT, _PAIR = ir.IntType(32), ir.VectorType(ir.FloatType(), 8)


@routine
def trilinear(values: np.ndarray, at: Vec) -> tuple[Vec, Lanes]:
    """Interpolate contiguous float32 [x, y, z, 4] at points that lie below its last layers."""
    whole = floor(at)
    t = at - whole
    s = 1.0 - t
    a, p, b, q = _blended(values, whole, (s.x * s.y, s.x * t.y, t.x * s.y, t.x * t.y))
    return a + (b - a) * t.z, p + (q - p) * t.z


def _prefetch(builder: Any, pointer: ir.Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [builder.bitcast(pointer, cgutils.voidptr_t), *map(_INT, (0, 3, 1))])


def _offsets(builder: Any, nodes: ir.Value, y: ir.Value, z: ir.Value) -> list[ir.Value]:
    """Return the offsets of sixteen nodes, in a grid of these lengths along Y and Z."""
    ints = ir.VectorType(_INT, WIDTH)
    offsets, *others = (builder.fptosi(builder.extract_value(nodes, n), ints) for n in range(3))
    for length, index in zip((y, z), others, strict=True):
        first = builder.insert_element(ints(None), builder.trunc(length, _INT), _INT(0))
        offsets = builder.mul(offsets, _shuffle(builder, first, first, [0] * WIDTH))
        offsets = builder.add(offsets, index)
    return [builder.zext(builder.extract_element(offsets, _INT(n)), z.type) for n in range(WIDTH)]


@intrinsic
def _blended(_: Any, values: Any, nodes: Any, weights: Any) -> Any:
    """Sum the four columns from `nodes` on, by their `weights`: at that Z, and at the next."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        array = context.make_array(values)(context, builder, args[0])
        _, y, z, _ = cgutils.unpack_tuple(builder, array.shape)
        first = builder.bitcast(array.data, ir.VectorType(ir.FloatType(), 4).as_pointer())
        slabs = first, builder.gep(first, [builder.mul(y, z)])
        columns = [builder.gep(slab, [step]) for slab in slabs for step in (z.type(0), z)]
        kind = ir.FunctionType(_PAIR, [_PAIR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f32")
        sums, shares = [], cgutils.unpack_tuple(builder, args[2])
        for lane, offset in enumerate(_offsets(builder, args[1], y, z)):
            total = _PAIR([-0.0] * 8)
            for column, share in zip(columns, shares, strict=True):
                address = builder.bitcast(builder.gep(column, [offset]), _PAIR.as_pointer())
                pair = builder.load(address, align=4, typ=_PAIR)
                total = builder.call(
                    fused, [pair, _shuffle(builder, share, share, [lane] * 8), total]
                )
            sums.append(total)
            # The next row of points will mostly want the next columns along Y.
            for column in columns[1::2] if lane % 3 == 0 else ():
                _prefetch(builder, builder.gep(column, [builder.add(offset, z)]))
        result = []
        for half in ([0, 1, 2, 3], [4, 5, 6, 7]):
            *three, fourth = _columns(builder, [_shuffle(builder, n, n, half) for n in sums])
            result += [cgutils.pack_array(builder, three), fourth]
        return context.make_tuple(builder, signature.return_type, result)

    return types.Tuple([VEC, LANES, VEC, LANES])(values, nodes, weights), generate
