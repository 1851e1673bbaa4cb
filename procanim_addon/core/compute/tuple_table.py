"""A table of named tuples of one type, which a bare kernel can index at run time.

Numba would compile a copy of a kernel for each length of a tuple of tuples, and its typed lists
count references. And a table is one argument: each thread that enters a kernel holds the GIL for
about a microsecond an array. It holds bare pointers, so the caller must keep the items alive.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import bare_kernel

#: The room for one item, of which an array takes about nine.
_WORDS = 512


def pack(items: Sequence[Any], like: Any) -> np.ndarray:
    """Return a table of `items`, for `reader_of(like)`. It refuses items of any other type."""
    table = np.empty((len(items), _WORDS), np.int64)
    for index, item in enumerate(items):
        _put(table, index, like, item)
    return table


def _address(context: Any, builder: Any, kind: Any, args: Any, item: Any) -> Any:
    layout = context.get_value_type(item)
    if context.get_abi_sizeof(layout) > 8 * _WORDS:
        raise TypeError(f"{item} is too large for a table")
    array = context.make_array(kind)(context, builder, args[0])
    row = cgutils.get_item_pointer(context, builder, kind, array, [args[1], cgutils.intp_t(0)])
    return builder.bitcast(row, layout.as_pointer())


def reader_of(like: Any) -> Any:
    """Return `item_of(table, index)` for kernels, whose items have the type of `like`."""

    @intrinsic
    def item_of(_: Any, table: Any, index: Any) -> Any:
        item = typeof(like)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, table, args, item))

        return item(table, types.intp), generate

    return item_of


@intrinsic
def _store(_: Any, table: Any, index: Any, like: Any, item: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, table, args, item))
        return context.get_dummy_value()

    return (types.none(table, types.intp, like, item), generate) if item == like else None


@bare_kernel
def _put(table: np.ndarray, index: int, like: Any, item: Any) -> None:
    _store(table, index, like, item)
