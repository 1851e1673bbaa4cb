"""Two more ways to store lanes (see `lanes`): past the caches, and only half of them."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import LANES, WIDTH, addresses_of

HALF = WIDTH // 2


@intrinsic
def store_half(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Store the first eight lanes. LLVM then drops all work on the others, loads included."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        [address] = addresses_of(context, builder, signature, args, 1)
        picks = ir.VectorType(ir.IntType(32), HALF)(list(range(HALF)))
        half = builder.shuffle_vector(args[3], args[3], picks)
        builder.store(half, builder.bitcast(address, half.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(array, row, column, LANES), generate


@intrinsic
def stream(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Store a whole cache line straight to memory, for tables that are too large for the caches.

    A plain store first reads the line that it replaces. Other threads may see this one only after
    the next lock is taken, as it is when a kernel returns to Python.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        [address] = addresses_of(context, builder, signature, args, 1)
        line = builder.bitcast(address, args[3].type.as_pointer())
        hint = builder.module.add_metadata([ir.IntType(32)(1)])
        builder.store(args[3], line, align=64).set_metadata("nontemporal", hint)
        return context.get_dummy_value()

    return types.none(array, row, column, LANES), generate
