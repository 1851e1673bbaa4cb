"""Explicit SIMD for Numba kernels: sixteen float32 values that act as one number.

LLVM does not vectorise tree searches or branchy steering by itself. With these types a kernel
reads as scalar code about one boid and runs on sixteen. They compile to LLVM's generic vectors,
which become AVX-512, AVX2, SSE or NEON as the machine allows, and exist inside kernels only.

- *lanes*: sixteen floats, with + - * / and comparisons; plain numbers mix in freely.
- *mask*: sixteen booleans, from comparisons, with & | ~. `where` takes the place of `if`.
- *vec*: sixteen 3D vectors, with + - * / and `.x`, `.y`, `.z`; lanes and numbers mix in.

Arrays are C-contiguous float32 of shape (rows, n). Nothing is bounds-checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

WIDTH = 16
SCRATCH_ROWS = 64

_AXES = {"x": 0, "y": 1, "z": 2}
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_LAYOUTS = {
    "lanes": _FLOATS,
    "mask": ir.VectorType(ir.IntType(1), WIDTH),
    "vec": ir.ArrayType(_FLOATS, 3),
}


class _Simd(types.Type):
    """The Numba type of lanes, masks and vecs; the name tells them apart."""


@register_model(_Simd)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Simd) -> None:
        super().__init__(manager, numba_type, _LAYOUTS[numba_type.name])


LANES, MASK, VEC = _Simd("lanes"), _Simd("mask"), _Simd("vec")

Emit = Callable[..., ir.Value]


def _broadcast(builder: Any, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


def _pack(builder: Any, components: list[ir.Value]) -> ir.Value:
    return cgutils.pack_array(builder, components)


def component_of(context: Any, builder: Any, value: ir.Value, kind: Any, axis: int) -> ir.Value:
    """Return one axis of an operand as an LLVM vector."""
    if kind == VEC:
        return builder.extract_value(value, axis)
    if isinstance(kind, _Simd):
        return value
    return _broadcast(builder, context.cast(builder, value, kind, types.float32))


def _elementwise(emit: Emit) -> Emit:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        # Else lanes that do not fit the registers are spilled across two cache lines.
        builder.function.attributes.alignstack = 64
        builder.function.attributes.add("nounwind")  # llvmlite writes that only beside another.

        def along(axis: int) -> ir.Value:
            pairs = zip(args, signature.args, strict=True)
            return emit(builder, *(component_of(context, builder, v, t, axis) for v, t in pairs))

        if signature.return_type == VEC:
            return _pack(builder, [along(axis) for axis in range(3)])
        return along(0)

    return generate


def _widest(*kinds: Any) -> _Simd:
    return VEC if VEC in kinds else LANES


def _llvm(name: str, returns: ir.Type = _FLOATS) -> Emit:
    def emit(builder: Any, *args: ir.Value) -> ir.Value:
        kind = ir.FunctionType(returns, [arg.type for arg in args])
        declared = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(declared, args)

    return emit


def _binary(op: Any, emit: Emit, result: _Simd | None = None) -> None:
    def typer(a: Any, b: Any) -> _Simd | None:
        if isinstance(a, _Simd) or isinstance(b, _Simd):
            return result or _widest(a, b)
        return None

    type_callable(op)(lambda context: typer)
    for pair in ((_Simd, _Simd), (_Simd, types.Number), (types.Number, _Simd)):
        lower_builtin(op, *pair)(_elementwise(emit))


def _unary(op: Any, emit: Emit) -> None:
    type_callable(op)(lambda context: lambda a: a if isinstance(a, _Simd) else None)
    lower_builtin(op, _Simd)(_elementwise(emit))


def _comparison(symbol: str) -> Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _method in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _prefix in ("", "i"):
        _binary(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _method))
for _name, _symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _binary(getattr(operator, _name), _comparison(_symbol), MASK)
for _and, _or in ((operator.and_, operator.or_), (operator.iand, operator.ior)):
    _binary(_and, ir.IRBuilder.and_, MASK)
    _binary(_or, ir.IRBuilder.or_, MASK)
_unary(operator.invert, ir.IRBuilder.not_)
_unary(operator.neg, ir.IRBuilder.fneg)
_unary(abs, _llvm("fabs"))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return lanes that all hold `number`."""
    return LANES(number), _elementwise(lambda builder, a: a)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """Return the lanes 0, 1, ... 15."""
    return LANES(), lambda *_: _FLOATS([float(lane) for lane in range(WIDTH)])


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes set in `mask`, and `b` in the others."""
    return _widest(a, b)(mask, a, b), _elementwise(ir.IRBuilder.select)


def _pick(symbol: str) -> Emit:
    # A compare and select is one instruction on x86; llvm.minnum's NaN rules take three.
    return _elementwise(lambda ops, a, b: ops.select(ops.fcmp_ordered(symbol, a, b), a, b))


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _widest(a, b)(a, b), _pick("<")


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _widest(a, b)(a, b), _pick(">")


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return a(a), _elementwise(_llvm("sqrt"))


@intrinsic
def floor(_: Any, a: Any) -> Any:
    return a(a), _elementwise(_llvm("floor"))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a mask as an integer with one bit a lane; non-zero if any lane is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def reduce_max(_: Any, lanes: Any) -> Any:
    """Return the largest of the sixteen values."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        value, stride = args[0], WIDTH // 2
        while stride:
            swap = ir.VectorType(_INT, WIDTH)([lane ^ stride for lane in range(WIDTH)])
            other = builder.shuffle_vector(value, value, swap)
            value = builder.select(builder.fcmp_ordered(">", value, other), value, other)
            stride //= 2
        return builder.extract_element(value, _INT(0))

    return types.float32(lanes), generate


@intrinsic
def vec(_: Any, x: Any, y: Any, z: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        pairs = zip(args, signature.args, strict=True)
        return _pack(builder, [component_of(context, builder, v, t, 0) for v, t in pairs])

    return VEC(x, y, z), generate


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        left, right = ([builder.extract_value(arg, axis) for axis in range(3)] for arg in args)
        total = builder.fmul(left[0], right[0])
        for axis in (1, 2):
            total = _llvm("fmuladd")(builder, left[axis], right[axis], total)
        return total

    return LANES(a, b), generate


@infer_getattr
class _Axes(AttributeTemplate):
    """Types `.x`, `.y` and `.z`. As overloads, they would be compiled anew at each use."""

    key = VEC

    def generic_resolve(self, _: Any, name: str) -> _Simd | None:
        return LANES if name in _AXES else None


@lower_getattr_generic(_Simd)
def _axis(context: Any, builder: Any, kind: Any, value: ir.Value, name: str) -> ir.Value:
    return builder.extract_value(value, _AXES[name])


def addresses_of(
    context: Any, builder: Any, signature: Any, args: Any, rows: int
) -> list[ir.Value]:
    """Return pointers to array[row, column] and the rows under it, for arguments in that order."""
    kind = signature.args[0]
    if (kind.dtype, kind.ndim, kind.layout) != (types.float32, 2, "C"):
        raise TypeError(f"lanes need a C-contiguous 2D float32 array, not {kind}")
    array = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    indices = ([builder.add(row, row.type(below)), column] for below in range(rows))
    return [cgutils.get_item_pointer(context, builder, kind, array, index) for index in indices]


def _as_lanes(builder: Any, address: ir.Value) -> ir.Value:
    return builder.bitcast(address, _FLOATS.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
    rows = 3 if signature.return_type == VEC else 1
    addresses = addresses_of(context, builder, signature, args, rows)
    values = [builder.load(_as_lanes(builder, at), align=4, typ=_FLOATS) for at in addresses]
    return _pack(builder, values) if rows == 3 else values[0]


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Load array[row, column : column + 16] as lanes."""
    return LANES(array, row, column), _load


@intrinsic
def load_vec(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Load array[row : row + 3, column : column + 16] as a vec."""
    return VEC(array, row, column), _load


@intrinsic
def splat_vec(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Load the vector array[row : row + 3, column] into every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = addresses_of(context, builder, signature, args, 3)
        return _pack(builder, [_broadcast(builder, builder.load(at)) for at in addresses])

    return VEC(array, row, column), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Store lanes where `load` reads, or a vec where `load_vec` reads."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = addresses_of(context, builder, signature, args, 3 if value == VEC else 1)
        for axis, address in enumerate(addresses):
            lanes = component_of(context, builder, args[3], value, axis)
            builder.store(lanes, _as_lanes(builder, address), align=4)
        return context.get_dummy_value()

    return types.none(array, row, column, value), generate


@intrinsic
def scratch(_: Any) -> Any:
    """Allocate an uninitialised (SCRATCH_ROWS, 16) table on the stack. Never return it."""
    kind = types.Array(types.float32, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        memory = cgutils.alloca_once(builder, _FLOATS, SCRATCH_ROWS)
        memory.align = 64
        array = context.make_array(kind)(context, builder)
        shape, strides = (SCRATCH_ROWS, WIDTH), (4 * WIDTH, 4)
        context.populate_array(
            array,
            data=builder.bitcast(memory, ir.FloatType().as_pointer()),
            shape=[cgutils.intp_t(size) for size in shape],
            strides=[cgutils.intp_t(stride) for stride in strides],
            itemsize=4,
            meminfo=None,
        )
        return array._getvalue()

    return kind(), generate
