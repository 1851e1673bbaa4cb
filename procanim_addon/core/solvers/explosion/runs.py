"""Lets a thread that owns a range of cells skip the particles that are nowhere near it.

Particles are sorted by place, so each run of them falls in a narrow range of cells.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute.jit import bare_helper
from ...compute.lanes import addresses_of

#: Particles that share one range.
RUN = 256


@intrinsic
def fetch_ahead(_: Any, table: Any, column: Any, rows: Any) -> Any:
    """Prefetch a tuple of rows for the next run. The hardware follows only a few by itself.

    A helper would be compiled again for each length of the tuple.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        one = signature.replace(args=(table, types.int64, types.int64))
        later = builder.add(args[1], args[1].type(RUN))
        for row in cgutils.unpack_tuple(builder, args[2]):
            [address] = addresses_of(context, builder, one, (args[0], row, later), 1)
            pointer = builder.bitcast(address, cgutils.voidptr_t)
            builder.call(hint, [pointer, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(table, types.int64, types.UniTuple(types.int64, len(rows))), generate


@bare_helper
def key_range(keys: np.ndarray) -> tuple[np.uint32, np.uint32]:
    """Return the least and the greatest of some uint32 keys, leaving out those that are 0."""
    below, above = np.uint32(2**32 - 2), np.uint32(0)
    for n in range(len(keys)):
        below, above = min(below, np.uint32(keys[n] - 1)), max(above, keys[n])
    return np.uint32(below + 1), above
