"""Lets all threads run a kernel on arguments that were unboxed once. Only for the shipped Numba.

A kernel whose parameters begin as in `_FORMS` gets a thunk: a C function of a frame and the piece's
two integers, which returns 0 if the kernel returned False. Python passes a `ticket` for the first
integer. The kernel's entry then puts its arguments in a frame on its stack, and calls
`lead(job, thunk, frame)`, which must not return while any thread is in the thunk. No signature
changes, and a call without a ticket is as in plain Numba.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import callconv, callwrapper, cgutils

#: How a kernel's parameters begin, and which of them differ from piece to piece.
_FORMS: dict[tuple[str, ...], tuple[int, ...]] = {
    ("start", "stop"): (0, 1),
    ("barrier", "first_task"): (1,),
    ("barrier", "first_block"): (1,),
}
#: A ticket is a job's address plus this, and so far below any index.
_TICKETS = -(1 << 62)
#: The fields of a frame: the first failure's code and exception, and then the arguments.
_CODE, _EXCEPTION, _ARGUMENTS = range(3)
_INT = ir.IntType(64)


def ticket(job: int) -> int:
    """Return the ticket of the job at an address. Its first int64 is the address of `lead`."""
    return _TICKETS + job


def address_of(lead: Any) -> int:
    """Return where the code of a kernel of three int64 begins, past its entry from Python."""
    compiled = lead.overloads[(types.int64,) * 3]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def ticket_place(kernel: Any) -> int | None:
    """Return which argument of a Numba function may be a ticket, or None if it has no thunk."""
    has_thunks = getattr(kernel._compiler.pipeline_class, "makes_thunks", False)
    places = _FORMS.get(tuple(inspect.signature(kernel.py_func).parameters)[:2])
    return places[0] if places and has_thunks and kernel.targetoptions.get("nogil") else None


def create_entry(
    context: Any, library: Any, fndesc: Any, env: Any, call_helper: Any, release_gil: bool = False
) -> None:
    """Stand in for `create_cpython_wrapper` of Numba's context."""
    module = context.create_module("wrapper")
    shape = context.call_conv.get_function_type(fndesc.restype, fndesc.argtypes)
    kernel = ir.Function(module, shape, fndesc.llvm_func_name)
    places = _FORMS.get(tuple(fndesc.args[:2]))
    if places and all(fndesc.argtypes[place] == types.int64 for place in places):
        context = _EntryContext(context, places)
    callwrapper.PyCallWrapper(
        context, module, kernel, fndesc, env, call_helper, release_gil
    ).build()
    library.add_ir_module(module)


class _EntryContext:
    """Numba's context, as seen by an entry that takes tickets."""

    def __init__(self, context: Any, places: tuple[int, ...]) -> None:
        self._context, self.call_conv = context, _EntryConvention(context, places)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class _EntryConvention(callconv.CPUCallConv):
    def __init__(self, context: Any, places: tuple[int, ...]) -> None:
        super().__init__(context)
        self._places = places

    def call_function(
        self, builder: Any, callee: Any, resty: Any, argtys: Any, args: Any, attrs: Any = None
    ) -> Any:
        """Call the kernel, or have all threads call it if there is a ticket among the arguments."""
        fields = [callconv.errcode_t, callconv.excinfo_ptr_t]
        fields += [ir.LiteralStructType([]) if arg is None else arg.type for arg in args]
        frame = cgutils.alloca_once(builder, ir.LiteralStructType(fields))
        code, exception = (_field(builder, frame, field) for field in (_CODE, _EXCEPTION))
        first = args[self._places[0]]
        has_ticket = builder.icmp_signed("<", first, _INT(_TICKETS // 2))
        with builder.if_else(has_ticket) as (shared, alone):
            with shared:
                for index, arg in enumerate(args):
                    if arg is not None:  # Else it was left to its default.
                        builder.store(arg, _field(builder, frame, _ARGUMENTS + index))
                builder.store(callconv.RETCODE_OK, code)
                thunk = self._thunk(frame.type, callee, resty, argtys)
                self._lead(builder, builder.sub(first, _INT(_TICKETS)), thunk, frame)
                is_ok = builder.icmp_signed("==", builder.load(code), callconv.RETCODE_OK)
                with builder.if_then(is_ok):
                    builder.store(callconv.RETCODE_NONE, code)
            with alone:
                status, value = super().call_function(builder, callee, resty, argtys, args, attrs)
                builder.store(status.code, code)
                builder.store(status.excinfoptr, exception)
                result = cgutils.alloca_once(builder, value.type)
                builder.store(value, result)
        status = self._get_return_status(builder, builder.load(code), builder.load(exception))
        return status, builder.load(result)

    def _lead(self, builder: Any, job: Any, thunk: Any, frame: Any) -> None:
        kinds = (types.int64,) * 3
        shape = self.get_function_type(types.none, kinds)
        lead = builder.load(builder.inttoptr(job, shape.as_pointer().as_pointer()))
        values = job, builder.ptrtoint(thunk, _INT), builder.ptrtoint(frame, _INT)
        super().call_function(builder, lead, types.none, kinds, values)

    def _thunk(self, frame_type: Any, kernel: Any, resty: Any, argtys: Sequence[Any]) -> Any:
        shape = ir.FunctionType(_INT, [frame_type, _INT, _INT])
        thunk = ir.Function(kernel.module, shape, f"thunk.{kernel.name}")
        thunk.linkage = "internal"
        builder, (frame, *integers) = ir.IRBuilder(thunk.append_basic_block()), thunk.args
        args = [builder.load(_field(builder, frame, _ARGUMENTS + i)) for i in range(len(argtys))]
        if self.context.enable_nrt:
            args = [self._borrowed(builder, *pair) for pair in zip(argtys, args, strict=True)]
        for place, integer in zip(self._places, integers, strict=False):
            args[place] = integer
        status, value = super().call_function(builder, kernel, resty, argtys, args, ("noinline",))
        with cgutils.if_unlikely(builder, status.is_error):
            code = _field(builder, frame, _CODE)
            outcome = builder.cmpxchg(code, callconv.RETCODE_OK, status.code, "monotonic")
            with builder.if_then(builder.extract_value(outcome, 1)):
                builder.store(status.excinfoptr, _field(builder, frame, _EXCEPTION))
            builder.ret(_INT(1))
        if self.context.enable_nrt:
            kind = resty.type if isinstance(resty, types.Optional) else resty
            self.context.nrt.decref(builder, kind, value)
        builder.ret(builder.zext(value, _INT) if resty == types.boolean else _INT(1))
        return thunk

    def _borrowed(self, builder: Any, kind: Any, value: Any) -> Any:
        """Return a value whose arrays count no references, or all threads would share one counter.

        The entry holds them until the last piece has ended.
        """
        model = self.context.data_model_manager[kind]
        if isinstance(kind, types.Array):
            field = model.get_field_position("meminfo")
            return builder.insert_value(value, value.type.elements[field](None), field)
        if isinstance(kind, types.BaseTuple) and model.contains_nrt_meminfo():
            for index, part in enumerate(kind):
                item = self._borrowed(builder, part, builder.extract_value(value, index))
                value = builder.insert_value(value, item, index)
        return value


def _field(builder: Any, frame: Any, index: int) -> Any:
    return cgutils.gep_inbounds(builder, frame, 0, index)
