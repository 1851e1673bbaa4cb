"""Scans a run of integers in one SIMD instruction, where a loop's branch would be mispredicted.

Arrays are contiguous and 1D. Nothing is bounds-checked, so they need room after the last run.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

#: The lengths of the two kinds of run.
EQUAL_RUN, BIT_RUN = 16, 64


def _scan(kind: Any, length: int, test: Any) -> Any:
    @intrinsic
    def scan(_: Any, array: Any, start: Any, value: Any) -> Any:
        if (array.dtype, array.ndim, array.layout) != (kind, 1, "C"):
            raise TypeError(f"the scan needs a contiguous 1D array of {kind}, not {array}")

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
            run = ir.VectorType(ir.IntType(kind.bitwidth), length)
            first = builder.gep(
                context.make_array(array)(context, builder, args[0]).data, args[1:2]
            )
            values = builder.load(builder.bitcast(first, run.as_pointer()), align=1, typ=run)
            one = builder.insert_element(run(None), args[2], ir.IntType(32)(0))
            each = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), length)(None))
            found = builder.bitcast(test(builder, values, each), ir.IntType(length))
            return builder.zext(found, ir.IntType(64))

        return types.int64(array, types.intp, kind), generate

    return scan


#: equal_to(int32 array, start, value): a bit for each of EQUAL_RUN entries that is the value.
equal_to = _scan(types.int32, EQUAL_RUN, lambda ops, a, b: ops.icmp_signed("==", a, b))
#: having_bit(uint16 array, start, bit): a bit for each of BIT_RUN entries in which that one is set.
having_bit = _scan(
    types.uint16, BIT_RUN, lambda ops, a, b: ops.icmp_signed("==", ops.and_(a, b), b)
)
