"""Counting bits in kernels."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic


@intrinsic
def trailing_zeros(_: Any, number: Any) -> Any:
    """Return the index of an integer's lowest set bit. Numba's own version is not public."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return number(number), generate


@intrinsic
def count_bits(_: Any, number: Any) -> Any:
    """Return the number of set bits in an integer."""
    return number(number), lambda context, builder, signature, args: builder.ctpop(args[0])
