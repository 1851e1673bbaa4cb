"""Loads, stores and hints for tables of lanes (see `lanes`), where LLVM's own choice is slow."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import LANES, VEC, WIDTH, addresses_of, component_of

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


def _pick(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
    rows, kinds = 3 if signature.return_type == VEC else 1, signature.args
    if (kinds[2].dtype, kinds[2].ndim, kinds[2].layout) != (types.int32, 1, "C"):
        raise TypeError(f"columns must be a contiguous 1D int32 array, not {kinds[2]}")
    at_start = signature.replace(args=(*kinds[:2], types.intp)), (*args[:2], cgutils.intp_t(0))
    starts = addresses_of(context, builder, *at_start, rows)
    columns = context.make_array(kinds[2])(context, builder, args[2]).data
    found = [_FLOATS(None)] * rows
    for lane in map(cgutils.int32_t, range(WIDTH)):
        column = builder.zext(builder.load(builder.gep(columns, [lane])), cgutils.intp_t)
        for row, start in enumerate(starts):
            value = builder.load(builder.gep(start, [column]))
            found[row] = builder.insert_element(found[row], value, lane)
    return cgutils.pack_array(builder, found) if rows == 3 else found[0]


@intrinsic
def pick(_: Any, array: Any, row: Any, columns: Any) -> Any:
    """Gather array[row, columns], for a contiguous array of sixteen int32 columns.

    LLVM would turn a loop into AVX-512 gathers, which are slower than plain loads on AMD.
    """
    return LANES(array, types.intp, columns), _pick


@intrinsic
def pick_vec(_: Any, array: Any, row: Any, columns: Any) -> Any:
    """Gather array[row : row + 3, columns] as a vec."""
    return VEC(array, types.intp, columns), _pick


@intrinsic
def store_where(_: Any, array: Any, row: Any, column: Any, mask: Any, value: Any) -> Any:
    """Store `value` as `lanes.store` does, but only in the lanes set in `mask`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = addresses_of(context, builder, signature, args, 3 if value == VEC else 1)
        for axis, address in enumerate(addresses):
            lanes = builder.bitcast(address, _FLOATS.as_pointer())
            new = component_of(context, builder, args[4], value, axis)
            blend = builder.select(args[3], new, builder.load(lanes, align=4, typ=_FLOATS))
            # Else LLVM makes this AVX's masked store, which takes AMD's cores ten times as long.
            builder.store(builder.call(_fence(builder), [blend]), lanes, align=4)
        return context.get_dummy_value()

    return types.none(array, row, column, mask, value), generate


def _fence(builder: Any) -> ir.Function:
    """Return an identity function that costs nothing and that LLVM cannot optimise through."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.arithmetic.fence.v{WIDTH}f32"
    )


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start loading array[row, column], which need not exist.

    The hardware prefetcher follows only a few rows at once.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        address = builder.bitcast(
            addresses_of(context, builder, signature, args, 1)[0], cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep close, data.
        return context.get_dummy_value()

    return types.none(array, row, column), generate
