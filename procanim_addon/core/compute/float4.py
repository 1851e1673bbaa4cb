"""Float4 gather and scatter: moves data between lanes (see `lanes`) and tables of (n, 4).

A spring touches two vertices anywhere in the mesh. Loading their whole rows and transposing those
in registers takes a third of the time of the processor's own gathers.

Tables are C-contiguous float32 (n, 4), and indices int32 (rows, m). Nothing is bounds-checked.
For `scatter_add` and `gather_edges`, tables must be `jit.aligned`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import LANES, VEC, WIDTH

_INT, _FLOAT4 = ir.IntType(32), ir.VectorType(ir.FloatType(), 4)


def _shuffle(builder: Any, a: ir.Value, b: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(picks))(picks))


def _transposed(builder: Any, four: list[ir.Value]) -> list[ir.Value]:
    """Transpose each quarter of four vectors as a 4 x 4 matrix."""

    def mixed(a: ir.Value, b: ir.Value, pattern: tuple[int, ...]) -> ir.Value:
        return _shuffle(builder, a, b, [start + i for start in range(0, WIDTH, 4) for i in pattern])

    low, high = (0, 16, 1, 17), (2, 18, 3, 19)
    pairs = [[mixed(four[i], four[i + 1], half) for i in (0, 2)] for half in (low, high)]
    return [
        mixed(pair[0], pair[1], half) for pair in pairs for half in ((0, 1, 16, 17), (2, 3, 18, 19))
    ]


def _first_row(context: Any, builder: Any, kind: Any, table: ir.Value) -> ir.Value:
    if (kind.dtype, kind.ndim, kind.layout) != (types.float32, 2, "C"):
        raise TypeError(f"float4 access needs a C-contiguous 2D float32 array, not {kind}")
    builder.function.attributes.alignstack = 64
    builder.function.attributes.add("nounwind")
    data = context.make_array(kind)(context, builder, table).data
    return builder.bitcast(data, _FLOAT4.as_pointer())


def _index_reader(
    context: Any, builder: Any, kind: Any, indices: ir.Value, *start: ir.Value
) -> Any:
    """Return a function that reads one lane's index, from a row and a column on."""
    array = context.make_array(kind)(context, builder, indices)
    first = cgutils.get_item_pointer(context, builder, kind, array, start)

    def index(lane: int) -> ir.Value:
        # A plain load in the end, but one that LLVM repeats. Else it keeps the addresses for their
        # next use, on the stack.
        number = builder.load_atomic(builder.gep(first, [_INT(lane)]), "monotonic", 4)
        return builder.zext(number, cgutils.intp_t)

    return index


def _addresses(
    context: Any, builder: Any, signature: Any, args: Any, indexed: bool
) -> Iterator[Any]:
    """Return sixteen row addresses.

    The arguments are (table, indices, row, column), (table, first) or (table, rows).
    """
    kinds = signature.args
    rows = _first_row(context, builder, kinds[0], args[0])

    def whole(argument: int) -> ir.Value:
        return context.cast(builder, args[argument], kinds[argument], types.intp)

    numbers: Iterable[ir.Value]
    if kinds[1] == LANES:
        wholes = builder.fptosi(args[1], ir.VectorType(_INT, WIDTH))
        picked = (builder.extract_element(wholes, _INT(lane)) for lane in range(WIDTH))
        numbers = [builder.zext(number, cgutils.intp_t) for number in picked]
    elif not indexed:
        numbers = [builder.add(whole(1), cgutils.intp_t(lane)) for lane in range(WIDTH)]
    else:
        numbers = map(
            _index_reader(context, builder, kinds[1], args[1], whole(2), whole(3)), range(WIDTH)
        )
    return (builder.gep(rows, [number]) for number in numbers)


def _columns(builder: Any, float4s: list[ir.Value]) -> list[ir.Value]:
    """Transpose sixteen rows into four lanes."""
    four = []
    for a, b, c, d in (float4s[first::4] for first in range(4)):
        halves = (_shuffle(builder, *pair, list(range(8))) for pair in ((a, b), (c, d)))
        four.append(_shuffle(builder, next(halves), next(halves), list(range(WIDTH))))
    return _transposed(builder, four)


def _rows(builder: Any, xyz: ir.Value, w: ir.Value) -> list[ir.Value]:
    """Transpose four lanes into sixteen rows."""
    four = _transposed(builder, [*(builder.extract_value(xyz, axis) for axis in range(3)), w])
    return [
        _shuffle(builder, source, source, list(range(first, first + 4)))
        for first in range(0, WIDTH, 4)
        for source in four
    ]


def _reader(indexed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, indexed)
        float4s = [builder.load(address, align=4, typ=_FLOAT4) for address in addresses]
        x, y, z, w = _columns(builder, float4s)
        triple = cgutils.pack_array(builder, [x, y, z])
        return context.make_tuple(builder, signature.return_type, [triple, w])

    return generate


def _writer(indexed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, indexed)
        for float4, address in zip(_rows(builder, *args[-2:]), addresses, strict=True):
            builder.store(float4, address, align=4)
        return context.get_dummy_value()

    return generate


_PAIR = types.Tuple([VEC, LANES])


@intrinsic
def gather(_: Any, table: Any, indices: Any, row: Any, column: Any) -> Any:
    """Load table[indices[row, column : column + 16]] as (xyz vec, w lanes)."""
    return _PAIR(table, indices, row, column), _reader(True)


@intrinsic
def gather_at(_: Any, table: Any, rows: Any) -> Any:
    """Load table[rows] as (xyz vec, w lanes). `rows` is lanes that hold whole numbers."""
    return _PAIR(table, rows), _reader(False)


@intrinsic
def scatter(_: Any, table: Any, indices: Any, row: Any, column: Any, xyz: Any, w: Any) -> Any:
    """Store (xyz, w) in the rows that `gather` reads."""
    return types.none(table, indices, row, column, xyz, w), _writer(True)


@intrinsic
def scatter_add(_: Any, table: Any, indices: Any, row: Any, column: Any, xyz: Any) -> Any:
    """Add a vec to the rows that `gather` reads. A row may be listed more than once."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, True)
        float4s = _rows(builder, args[-1], args[-1].type.element(None))
        for half in (float4s[:8], float4s[8:]):
            # A load may have to wait for the addresses of all earlier stores, so those come first.
            for float4, address in list(zip(half, addresses, strict=False)):
                old = builder.load(address, align=16, typ=_FLOAT4)
                builder.store(builder.fadd(old, float4), address, align=16)
        return context.get_dummy_value()

    return types.none(table, indices, row, column, xyz), generate


@intrinsic
def gather_edges(
    _: Any, positions: Any, displacements: Any, ahead: Any, indices: Any, row: Any, column: Any
) -> Any:
    """Return the vectors from the vertices in indices[0] to those in indices[row].

    A vertex is at `positions + ahead * displacements`.
    Subtracting whole rows leaves one table to transpose, of the four that are read.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        tables = [_first_row(context, builder, signature.args[i], args[i]) for i in (0, 1)]
        times = builder.insert_element(_FLOAT4(None), args[2], _INT(0))
        times = _shuffle(builder, times, times, [0] * 4)
        ends = [
            _index_reader(context, builder, indices, args[3], end, args[5])
            for end in (cgutils.intp_t(0), args[4])
        ]
        kind = ir.FunctionType(_FLOAT4, [_FLOAT4] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v4f32")
        float4s = []
        for lane in range(WIDTH):
            numbers = [end(lane) for end in ends]
            a, b, u, v = (
                builder.load(builder.gep(table, [number]), align=16, typ=_FLOAT4)
                for table in tables
                for number in numbers
            )
            float4s.append(builder.call(fused, [builder.fsub(v, u), times, builder.fsub(b, a)]))
        return cgutils.pack_array(builder, _columns(builder, float4s)[:3])

    return VEC(positions, displacements, types.float32, indices, types.intp, types.intp), generate


@intrinsic
def load_rows(_: Any, table: Any, first: Any) -> Any:
    """Load table[first : first + 16] as (xyz vec, w lanes)."""
    return _PAIR(table, first), _reader(False)


@intrinsic
def store_rows(_: Any, table: Any, first: Any, xyz: Any, w: Any) -> Any:
    """Store (xyz, w) in table[first : first + 16]."""
    return types.none(table, first, xyz, w), _writer(False)
