"""The inner loops of `knn` as LLVM vectors of eight: tests, compaction and top-k selection.

They are narrower than `lanes` so that a sorted list for each of eight points fits the sixteen
registers of AVX2, where sixteen lanes are also slow to turn into bits. A *box* is six numbers in
the order of a BVH's rows, and a *mask* is a uint16 with a bit for each column. Nothing is
bounds-checked.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..compute.lanes import LANES, WIDTH

PACKET, SLOTS = 8, 8
#: A key is a squared distance whose last bits are replaced by an index into the list of candidates.
INDEX_BITS = 9
#: The least key of an empty slot: infinity. Its index is that of the lane's own point.
EMPTY = 0x7F800000

#: Candidates are ranked so many at a time, which takes 38 comparisons. One at a time would take 60.
_BATCH = 4
#: Sorting networks, as the pairs to put in order: for a batch, and for a bitonic list of SLOTS.
_SORT_BATCH = ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2))
_SORT_BITONIC = tuple((i, i + gap) for gap in (4, 2, 1) for i in range(SLOTS) if not i & gap)

_INT, _BYTE = ir.IntType(32), ir.IntType(8)
_INTS, _BYTES = ir.VectorType(_INT, PACKET), ir.VectorType(_BYTE, PACKET)
_FLOATS = ir.VectorType(ir.FloatType(), PACKET)


def _broadcast(builder: Any, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, PACKET)(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _call(builder: Any, name: str, *args: ir.Value) -> ir.Value:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def _either(builder: Any, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    """Return the lesser floats for "<", or the greater for ">"."""
    return builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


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


def _marker(test: Callable[[Any, list[ir.Value], list[ir.Value]], ir.Value], rows: int) -> Any:
    """Generate a mask from `test(builder, rows of the table, numbers)` on each eight columns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        numbers = [*cgutils.unpack_tuple(builder, args[4]), *args[5:]]
        numbers = [_broadcast(builder, number) for number in numbers]
        mask = arrays.at(0, arrays.whole(1), kind=_BYTE)
        for half in range(2):
            column = builder.add(arrays.whole(3), cgutils.intp_t(half * PACKET))
            passed = test(builder, [arrays.floats(2, row, column) for row in range(rows)], numbers)
            # A plain store in the end, but one that LLVM does not join to the other.
            byte = builder.gep(mask, [_INT(half)])
            builder.store_atomic(builder.bitcast(passed, _BYTE), byte, "monotonic", 1)
        return context.get_dummy_value()

    return generate


@intrinsic
def mark_overlapping(_: Any, masks: Any, item: Any, boxes: Any, column: Any, box: Any) -> Any:
    """Set masks[item] to those of sixteen boxes from `column` on that touch `box`."""

    def test(builder: Any, theirs: list[ir.Value], own: list[ir.Value]) -> ir.Value:
        pairs = zip(theirs[:3] + own[:3], own[3:] + theirs[3:], strict=True)
        return functools.reduce(builder.and_, (builder.fcmp_ordered("<=", *two) for two in pairs))

    return types.none(masks, item, boxes, column, box), _marker(test, 6)


@intrinsic
def mark_near(_: Any, masks: Any, item: Any, table: Any, column: Any, box: Any, square: Any) -> Any:
    """Set masks[item] to those of sixteen points from `column` on within √square of `box`."""

    def test(builder: Any, point: list[ir.Value], numbers: list[ir.Value]) -> ir.Value:
        outside = [
            builder.fsub(_either(builder, "<", high, _either(builder, ">", low, x)), x)
            for x, low, high in zip(point, numbers[:3], numbers[3:6], strict=True)
        ]
        return builder.fcmp_ordered("<", _dot(builder, outside, outside), numbers[6])

    return types.none(masks, item, table, column, box, types.float32), _marker(test, 3)


@intrinsic
def append_marked(_: Any, numbers: Any, count: Any, first: Any, masks: Any, item: Any) -> Any:
    """Write `first + i` for each bit i of masks[item], from numbers[count]; return the new count.

    There is no branch, so sixteen items of the int32 list may be overwritten whatever the mask.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        count, mask = arrays.whole(1), arrays.at(3, arrays.whole(4), kind=_BYTE)
        set_bits = [[bit for bit in range(PACKET) if byte >> bit & 1] for byte in range(256)]
        rows = b"".join(bytes(row).ljust(PACKET, b"\0") for row in set_bits)
        table = context.insert_unique_const(
            builder.module, ".set_bits", cgutils.make_bytearray(rows)
        )
        table, base = builder.bitcast(table, _BYTES.as_pointer()), _broadcast(builder, args[2])
        for half in range(2):
            byte = builder.zext(builder.load(builder.gep(mask, [_INT(half)])), count.type)
            indices = builder.load(builder.gep(table, [byte]), align=1, typ=_BYTES)
            listed = builder.add(builder.zext(indices, _INTS), base)
            builder.store(listed, arrays.at(0, count, kind=_INTS), align=4)
            count = builder.add(count, builder.ctpop(byte))
            base = builder.add(base, _INTS([PACKET] * PACKET))
        return count

    return types.intp(numbers, count, types.int32, masks, item), generate


@intrinsic
def extent(_: Any, table: Any, row: Any, first: Any) -> Any:
    """Return the least and the greatest of table[row, first : first + 8]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays, ends = _Arrays(context, builder, signature, args), []
        for symbol in "<>":
            value = arrays.floats(0, arrays.whole(1), arrays.whole(2))
            for stride in (4, 2, 1):
                swap = _INTS([lane ^ stride for lane in range(PACKET)])
                value = _either(builder, symbol, value, builder.shuffle_vector(value, value, swap))
            ends.append(builder.extract_element(value, _INT(0)))
        return context.make_tuple(builder, signature.return_type, ends)

    return types.UniTuple(types.float32, 2)(table, row, first), generate


def _sort(builder: Any, keys: list[ir.Value], network: tuple[tuple[int, int], ...]) -> None:
    # As integers, which processors compare at up to twice the rate of floats.
    for i, j in network:
        pair = keys[i], keys[j]
        keys[i], keys[j] = (_call(builder, f"u{end}.v{PACKET}i32", *pair) for end in ("min", "max"))


def _merge(builder: Any, slots: list[ir.Value], batch: list[ir.Value]) -> None:
    """Leave in the variables `slots`, sorted, the smallest of their keys and of a batch."""
    _sort(builder, batch, _SORT_BATCH)
    kept = [builder.load(slot) for slot in slots]
    for last, key in enumerate(batch, 1):
        kept[-last] = _call(builder, f"umin.v{PACKET}i32", kept[-last], key)
    _sort(builder, kept, _SORT_BITONIC)
    for key, slot in zip(kept, slots, strict=True):
        builder.store(key, slot)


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
        empty = _INTS([EMPTY | lane for lane in range(PACKET)])
        slots = [cgutils.alloca_once_value(builder, empty) for _ in range(SLOTS)]

        # Loading an index into every lane is free, and moving it there from a register is not.
        counting = ir.ArrayType(_INT, 1 << INDEX_BITS)(list(range(1 << INDEX_BITS)))
        counting = context.insert_unique_const(builder.module, ".counting", counting)
        # The packet itself and the odd few come first, and leave whole batches.
        head = builder.add(builder.urem(count, count.type(_BATCH)), count.type(PACKET))
        past_head = _broadcast(builder, builder.trunc(head, _INT))

        def key_of(index: ir.Value, in_head: bool) -> ir.Value:
            other = builder.zext(builder.load(arrays.at(found, index)), cgutils.intp_t)
            there = (builder.load(arrays.at(table, axis, other)) for axis in range(3))
            offset = [
                builder.fsub(_broadcast(builder, b), a) for a, b in zip(points, there, strict=True)
            ]
            square = _dot(builder, offset, offset)
            indices = _broadcast(builder, builder.load(builder.gep(counting, [_INT(0), index])))
            key = builder.and_(builder.bitcast(square, _INTS), _INTS([-1 << INDEX_BITS] * PACKET))
            key = builder.or_(key, indices)
            if in_head:
                itself = builder.icmp_signed("==", indices, _INTS(list(range(PACKET))))
                later = builder.icmp_signed(">=", indices, past_head)
                key = builder.select(builder.or_(itself, later), empty, key)
            if limited_view:
                ahead = _dot(builder, offset, heading)
                ahead = builder.fmul(ahead, _call(builder, f"fabs.v{PACKET}f32", ahead))
                behind = builder.fcmp_ordered("<", ahead, builder.fmul(threshold, square))
                key = builder.select(behind, empty, key)
            return key

        whole = cgutils.intp_t
        for span, in_head in (((whole(0), whole(PACKET + _BATCH)), True), ((head, count), False)):
            with cgutils.for_range_slice(builder, *span, whole(_BATCH)) as (start, _):
                indices = (builder.add(start, whole(i)) for i in range(_BATCH))
                _merge(builder, slots, [key_of(index, in_head) for index in indices])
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
    which begin with those same eight. found[:12] must be columns, however few they are. Call it
    from a small `routine`, which it keeps out of line.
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


@intrinsic
def last_key(_: Any, keys: Any, k: Any, column: Any) -> Any:
    """Return the greatest k-th key of eight points, or -1 if one is too like the next to tell."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        rows = builder.sub(arrays.whole(1), cgutils.intp_t(1)), arrays.whole(1)
        addresses = (arrays.at(0, row, arrays.whole(2), kind=_INTS) for row in rows)
        key, after = (builder.load(address, align=4, typ=_INTS) for address in addresses)
        alike = builder.icmp_signed("<", builder.xor(key, after), _INTS([1 << INDEX_BITS] * PACKET))
        tied = builder.and_(alike, builder.icmp_signed("<", key, _INTS([EMPTY] * PACKET)))
        kind, name = ir.FunctionType(_INT, [_INTS]), f"llvm.vector.reduce.umax.v{PACKET}i32"
        greatest = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(greatest, [builder.or_(key, builder.sext(tied, _INTS))])

    return types.int32(keys, k, column), generate


@intrinsic
def pick_rows(_: Any, table: Any, rows: Any, nearest: Any, slot: Any) -> Any:
    """Return the lanes table[row, nearest[slot]] for each of a tuple of rows.

    With a `lane_memory.pick` for each, the sixteen columns would wait on the stack in between.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        arrays = _Arrays(context, builder, signature, args)
        starts = [arrays.at(0, row, 0) for row in cgutils.unpack_tuple(builder, args[1])]
        picked = [ir.VectorType(ir.FloatType(), WIDTH)(None)] * len(starts)
        for lane in range(WIDTH):
            # Plain loads in the end, but ones that LLVM keeps in this order.
            column = builder.load_atomic(arrays.at(2, arrays.whole(3), lane), "monotonic", 4)
            for row, start in enumerate(starts):
                value = builder.load(builder.gep(start, [builder.zext(column, cgutils.intp_t)]))
                picked[row] = builder.insert_element(picked[row], value, _INT(lane))
        return context.make_tuple(builder, signature.return_type, picked)

    rows = types.UniTuple(types.intp, len(rows))
    return types.UniTuple(LANES, len(rows))(table, rows, nearest, slot), generate
