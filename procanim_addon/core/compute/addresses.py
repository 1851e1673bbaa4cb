"""Lets one kernel read any number of arrays, of any strides, by their addresses."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    """Return an address as a pointer to float32. The caller must keep its array alive."""
    kind = types.CPointer(types.float32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return kind(types.int64), generate
