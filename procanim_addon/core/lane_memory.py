"""Stores and hints for tables of lanes (see `lanes`), where LLVM's own choice is slow."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import VEC, WIDTH, addresses_of, component_of

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


@intrinsic
def store_where(_: Any, array: Any, row: Any, column: Any, mask: Any, value: Any) -> Any:
    """As `store`, in the lanes of `mask` only."""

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
    """Gives back its argument, at no cost, but is not looked through."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.arithmetic.fence.v{WIDTH}f32"
    )


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start loading array[row, column], which need not exist.

    A processor follows only so many rows at once by itself.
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
