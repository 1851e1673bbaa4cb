"""What threads need to meet in compiled code: atomic slots of int64, and a pause to spin with.

`slots` is an array or its address. Every change both acquires and releases, so whoever sees it also
sees all that its thread wrote before, on ARM as on x86.
"""

from __future__ import annotations

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: The slots in a cache line of Apple's, or in the pair that x86 fetches together.
LINE = 16


def _address(context: Any, builder: Any, slots: Any, args: Any) -> Any:
    if isinstance(slots, types.Array):
        first = context.make_array(slots)(context, builder, args[0]).data
    else:
        first = builder.inttoptr(args[0], ir.IntType(64).as_pointer())
    return builder.gep(first, args[1:2])


def _atomic(operation: str) -> Any:
    """Return an intrinsic that applies `operation` to a slot atomically and gives its old value."""

    @intrinsic
    def change(_: Any, slots: Any, slot: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, slots, args)
            return builder.atomic_rmw(operation, address, args[2], "acq_rel")

        return types.int64(slots, types.intp, types.int64), generate

    return change


add, raise_to, swap = (_atomic(operation) for operation in ("add", "max", "xchg"))


@intrinsic
def read(_: Any, slots: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, slots, args), "acquire", 8)

    return types.int64(slots, types.intp), generate


@intrinsic
def pause(_: Any) -> Any:
    """Rest for some nanoseconds, which leaves the core to its other hyperthread and saves power."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # ARM's own hint, `yield`, takes no time at all. Flushing the pipeline does.
        is_x86 = binding.get_process_triple().startswith("x86")
        name = "llvm.x86.sse2.pause" if is_x86 else "llvm.aarch64.isb"
        values = [] if is_x86 else [ir.IntType(32)(15)]
        shape = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return types.void(), generate
