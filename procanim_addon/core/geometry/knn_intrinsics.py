"""The inner loops of `knn` as LLVM vectors of eight: stream compaction and top-k selection.

They are narrower than `lanes` so that a sorted list for each of eight points fits the sixteen
registers of AVX2. Nothing is bounds-checked.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PACKET, SLOTS = 8, 8
#: A key is a squared distance whose last bits are replaced by an index into the list of candidates.
INDEX_BITS = 9
#: The key of an empty slot: infinity.
EMPTY = 0x7F800000

_INT, _BYTE = ir.IntType(32), ir.IntType(8)
_INTS, _BYTES = ir.VectorType(_INT, PACKET), ir.VectorType(_BYTE, PACKET)
_FLOATS = ir.VectorType(ir.FloatType(), PACKET)


def _broadcast(builder: Any, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, PACKET)(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _call(builder: Any, name: str, *args: ir.Value) -> ir.Value:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def _dot(builder: Any, a: list[ir.Value], b: list[ir.Value]) -> ir.Value:
    total = builder.fmul(a[0], b[0])
    for axis in (1, 2):
        total = _call(builder, f"fmuladd.v{PACKET}f32", a[axis], b[axis], total)
    return total


class _Arrays:
    """Addresses in an intrinsic's array arguments, which go by their positions."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self._kinds, self._args = signature.args, args

    def whole(self, argument: int) -> ir.Value:
        return self._context.cast(
            self._builder, self._args[argument], self._kinds[argument], types.intp
        )

    def at(self, argument: int, *index: Any, kind: ir.Type | None = None) -> ir.Value:
        context, builder, array_kind = self._context, self._builder, self._kinds[argument]
        array = context.make_array(array_kind)(context, builder, self._args[argument])
        wholes = [cgutils.intp_t(i) if isinstance(i, int) else i for i in index]
        address = cgutils.get_item_pointer(context, builder, array_kind, array, wholes)
        return builder.bitcast(address, kind.as_pointer()) if kind else address

    def floats(self, argument: int, *index: Any) -> ir.Value:
        return self._builder.load(self.at(argument, *index, kind=_FLOATS), align=4, typ=_FLOATS)


@intrinsic
def append_bits(_: Any, numbers: Any, count: Any, first: Any, mask: Any) -> Any:
    """Write `first + i` for each set bit i of sixteen, from numbers[count]; return the new count.

    There is no branch, so sixteen items of the int32 list may be overwritten whatever the mask.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        count, first, mask = (arrays.whole(argument) for argument in (1, 2, 3))
        set_bits = [[bit for bit in range(PACKET) if byte >> bit & 1] for byte in range(256)]
        rows = b"".join(bytes(row).ljust(PACKET, b"\0") for row in set_bits)
        table = context.insert_unique_const(
            builder.module, ".set_bits", cgutils.make_bytearray(rows)
        )
        table = builder.bitcast(table, _BYTES.as_pointer())
        for shift in (0, PACKET):
            byte = builder.and_(builder.lshr(mask, mask.type(shift)), mask.type(255))
            indices = builder.load(builder.gep(table, [byte]), align=1, typ=_BYTES)
            base = builder.trunc(builder.add(first, first.type(shift)), _INT)
            listed = builder.add(builder.zext(indices, _INTS), _broadcast(builder, base))
            builder.store(listed, arrays.at(0, count, kind=_INTS), align=4)
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.intp(numbers, count, first, mask), generate


def _selector(limited_view: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        # Inlined in a large kernel, the sorted lists would lose their registers.
        builder.function.attributes.discard("alwaysinline")  # A routine inherits it from a helper.
        builder.function.attributes.add("noinline")
        table, found, keys, view = 0, 2, 4, 6
        first, count, column = (arrays.whole(argument) for argument in (1, 3, 5))
        points = [arrays.floats(table, axis, first) for axis in range(3)]
        if limited_view:
            *heading, threshold = (arrays.floats(view, row, column) for row in range(4))
        empty = _INTS([EMPTY] * PACKET)
        slots = [cgutils.alloca_once_value(builder, empty) for _ in range(SLOTS)]

        def insert(index: ir.Value, own: bool) -> None:
            other = builder.zext(builder.load(arrays.at(found, index)), cgutils.intp_t)
            there = (builder.load(arrays.at(table, axis, other)) for axis in range(3))
            offset = [
                builder.fsub(_broadcast(builder, b), a) for a, b in zip(points, there, strict=True)
            ]
            square, indices = _dot(builder, offset, offset), builder.trunc(index, _INT)
            indices = _broadcast(builder, indices)
            key = builder.and_(builder.bitcast(square, _INTS), _INTS([-1 << INDEX_BITS] * PACKET))
            key = builder.or_(key, indices)
            if own:
                itself = builder.icmp_signed("==", indices, _INTS(list(range(PACKET))))
                key = builder.select(itself, empty, key)
            if limited_view:
                ahead = _dot(builder, offset, heading)
                ahead = builder.fmul(ahead, _call(builder, f"fabs.v{PACKET}f32", ahead))
                behind = builder.fcmp_ordered("<", ahead, builder.fmul(threshold, square))
                key = builder.select(behind, empty, key)
            # As integers, which processors compare at up to twice the rate of floats.
            for slot in slots:
                held = builder.load(slot)
                builder.store(_call(builder, f"umin.v{PACKET}i32", held, key), slot)
                key = _call(builder, f"umax.v{PACKET}i32", held, key)

        with cgutils.for_range(builder, count.type(PACKET)) as loop:
            insert(loop.index, own=True)
        with cgutils.for_range(builder, count, start=count.type(PACKET)) as loop:
            insert(loop.index, own=False)
        for row, slot in enumerate(slots):
            builder.store(builder.load(slot), arrays.at(keys, row, column, kind=_INTS), align=4)
        return context.get_dummy_value()

    return generate


@intrinsic
def select_nearest(
    _: Any, table: Any, first: Any, found: Any, count: Any, keys: Any, column: Any
) -> Any:
    """Fill keys[:SLOTS, column : column + 8] with the smallest keys of eight points, sorted.

    The points are table[:3, first : first + 8], and the candidates are the columns found[:count],
    which begin with those same eight. Call it from a small `routine`, which it keeps out of line.
    """
    return types.none(table, first, found, count, keys, column), _selector(False)


@intrinsic
def select_visible(
    _: Any, table: Any, first: Any, found: Any, count: Any, keys: Any, column: Any, view: Any
) -> Any:
    """Do as `select_nearest`, but only among the candidates in each point's field of view.

    The headings are in view[:3], and `neighbours.view_threshold` in view[3].
    """
    return types.none(table, first, found, count, keys, column, view), _selector(True)
