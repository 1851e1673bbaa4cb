"""A table of named tuples of one type, which a bare kernel can index at run time.

Numba would compile a copy of a kernel for each length of a tuple of tuples, and its typed lists
count references. The table holds bare pointers, so the caller must keep the items alive.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import bare_kernel


def pack(items: Sequence[Any]) -> np.ndarray:
    """Return a table of `items`, for `item_of`."""
    table = np.empty((len(items), _words(items[0])), np.int64)
    for index, item in enumerate(items):
        _put(table, index, items[0], item)
    return table


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, like = signature.args[0], signature.args[2]
    array = context.make_array(kind)(context, builder, args[0])
    row = cgutils.get_item_pointer(context, builder, kind, array, [args[1], cgutils.intp_t(0)])
    return builder.bitcast(row, context.get_value_type(like).as_pointer())


@intrinsic
def item_of(_: Any, table: Any, index: Any, like: Any) -> Any:
    """Return an item of a table. `like` is any of its items, and only gives their type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return like(table, types.intp, like), generate


@intrinsic
def _store(_: Any, table: Any, index: Any, like: Any, item: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args))
        return context.get_dummy_value()

    return (types.none(table, types.intp, like, item), generate) if item == like else None


@intrinsic
def _size(_: Any, item: Any) -> Any:
    def generate(context: Any, *_: Any) -> Any:
        return cgutils.intp_t(context.get_abi_sizeof(context.get_value_type(item)))

    return types.intp(item), generate


@bare_kernel
def _words(item: Any) -> int:
    return (_size(item) + 7) // 8


@bare_kernel
def _put(table: np.ndarray, index: int, like: Any, item: Any) -> None:
    _store(table, index, like, item)
