"""Between lanes (see `lanes`) and tables with one row of four floats an item.

A spring touches two vertices anywhere in the mesh. Loading their whole rows and transposing those
in registers takes a third of the time of the processor's own gathers.

Tables are C-contiguous float32 (n, 4), and indices int32 (rows, m). Nothing is bounds-checked.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import LANES, VEC, WIDTH

_INT, _QUAD = ir.IntType(32), ir.VectorType(ir.FloatType(), 4)


def _shuffle(builder: Any, a: ir.Value, b: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(picks))(picks))


def _transposed(builder: Any, four: list[ir.Value]) -> list[ir.Value]:
    """Each quarter of four vectors, transposed as a 4 x 4 matrix."""

    def mixed(a: ir.Value, b: ir.Value, pattern: tuple[int, ...]) -> ir.Value:
        return _shuffle(builder, a, b, [start + i for start in range(0, WIDTH, 4) for i in pattern])

    low, high = (0, 16, 1, 17), (2, 18, 3, 19)
    pairs = [[mixed(four[i], four[i + 1], half) for i in (0, 2)] for half in (low, high)]
    return [
        mixed(pair[0], pair[1], half) for pair in pairs for half in ((0, 1, 16, 17), (2, 3, 18, 19))
    ]


def _addresses(context: Any, builder: Any, signature: Any, args: Any, listed: bool) -> list[Any]:
    """Of the sixteen rows, for (table, indices, row, column), (table, first) or (table, rows)."""
    kinds = signature.args
    if (kinds[0].dtype, kinds[0].ndim, kinds[0].layout) != (types.float32, 2, "C"):
        raise TypeError(f"quads need a C-contiguous 2D float32 array, not {kinds[0]}")
    builder.function.attributes.alignstack = 64
    builder.function.attributes.add("nounwind")
    data = context.make_array(kinds[0])(context, builder, args[0]).data
    rows = builder.bitcast(data, _QUAD.as_pointer())

    def whole(place: int) -> ir.Value:
        return context.cast(builder, args[place], kinds[place], types.intp)

    if kinds[1] == LANES:
        wholes = builder.fptosi(args[1], ir.VectorType(_INT, WIDTH))
        picked = (builder.extract_element(wholes, _INT(lane)) for lane in range(WIDTH))
        numbers = [builder.zext(number, cgutils.intp_t) for number in picked]
    elif not listed:
        numbers = [builder.add(whole(1), cgutils.intp_t(lane)) for lane in range(WIDTH)]
    else:
        indices = context.make_array(kinds[1])(context, builder, args[1])
        first = cgutils.get_item_pointer(context, builder, kinds[1], indices, [whole(2), whole(3)])
        loaded = (builder.load(builder.gep(first, [_INT(lane)])) for lane in range(WIDTH))
        numbers = [builder.zext(number, cgutils.intp_t) for number in loaded]
    return [builder.gep(rows, [number]) for number in numbers]


def _reader(listed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, listed)
        quads = [builder.load(address, align=4, typ=_QUAD) for address in addresses]
        four = []
        for a, b, c, d in (quads[first::4] for first in range(4)):
            halves = (_shuffle(builder, *pair, list(range(8))) for pair in ((a, b), (c, d)))
            four.append(_shuffle(builder, next(halves), next(halves), list(range(WIDTH))))
        x, y, z, w = _transposed(builder, four)
        triple = cgutils.pack_array(builder, [x, y, z])
        return context.make_tuple(builder, signature.return_type, [triple, w])

    return generate


def _writer(listed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, listed)
        columns = [builder.extract_value(args[-2], axis) for axis in range(3)]
        four = _transposed(builder, [*columns, args[-1]])
        for lane, address in enumerate(addresses):
            quarter, source = lane // 4, four[lane % 4]
            picks = list(range(4 * quarter, 4 * quarter + 4))
            builder.store(_shuffle(builder, source, source, picks), address, align=4)
        return context.get_dummy_value()

    return generate


_PAIR = types.Tuple([VEC, LANES])


@intrinsic
def gather(_: Any, table: Any, indices: Any, row: Any, column: Any) -> Any:
    """table[indices[row, column : column + 16]], as a vec and the fourth number."""
    return _PAIR(table, indices, row, column), _reader(True)


@intrinsic
def gather_at(_: Any, table: Any, rows: Any) -> Any:
    """As `gather`, for lanes that hold whole numbers."""
    return _PAIR(table, rows), _reader(False)


@intrinsic
def scatter(_: Any, table: Any, indices: Any, row: Any, column: Any, xyz: Any, w: Any) -> Any:
    """The reverse of `gather`."""
    return types.none(table, indices, row, column, xyz, w), _writer(True)


@intrinsic
def take(_: Any, table: Any, first: Any) -> Any:
    """table[first : first + 16], as `gather` gives it."""
    return _PAIR(table, first), _reader(False)


@intrinsic
def give(_: Any, table: Any, first: Any, xyz: Any, w: Any) -> Any:
    """The reverse of `take`."""
    return types.none(table, first, xyz, w), _writer(False)
