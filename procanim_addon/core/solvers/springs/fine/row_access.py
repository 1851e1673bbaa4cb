"""Reads float4 tables (see `float4`) without transposing them: lanes here hold four whole rows."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ....compute.lanes import LANES, WIDTH

_INT, _FLOAT4 = ir.IntType(32), ir.VectorType(ir.FloatType(), 4)
_BYTES = ir.IntType(8).as_pointer()


def _shuffle(builder: Any, a: ir.Value, b: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(picks))(picks))


def _addresses(context: Any, builder: Any, signature: Any, args: Any, lanes: range) -> list[Any]:
    """Return the addresses of table[indices[0, column + lanes]], for arguments in that order."""
    table, indices = (
        context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
    )
    rows, first = builder.bitcast(table, _FLOAT4.as_pointer()), builder.gep(indices, [args[2]])
    numbers = (builder.load(builder.gep(first, [_INT(lane)])) for lane in lanes)
    return [builder.gep(rows, [builder.zext(number, cgutils.intp_t)]) for number in numbers]


@intrinsic
def gather_four(_: Any, table: Any, indices: Any, column: Any) -> Any:
    """Load the rows that every fourth of sixteen indices names, from indices[0, column] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature, args, range(0, WIDTH, 4))
        a, b, c, d = (builder.load(address, align=4, typ=_FLOAT4) for address in addresses)
        low, high = (_shuffle(builder, *pair, list(range(8))) for pair in ((a, b), (c, d)))
        return _shuffle(builder, low, high, list(range(WIDTH)))

    return LANES(table, indices, types.intp), generate


@intrinsic(prefer_literal=True)
def spread_in_fours(_: Any, lanes: Any, which: Any) -> Any:
    """Fill each four lanes with one of them. `which` is a literal from 0 to 3."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        picks = [lane // 4 * 4 + which.literal_value for lane in range(WIDTH)]
        return _shuffle(builder, args[0], args[0], picks)

    return (LANES(lanes, which), generate) if isinstance(which, types.IntegerLiteral) else None


@intrinsic
def prefetch_rows(_: Any, table: Any, indices: Any, column: Any) -> Any:
    """Start to fetch every second of the rows that sixteen indices name: neighbours share lines."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        for address in _addresses(context, builder, signature, args, range(0, WIDTH, 2)):
            builder.call(prefetch, [builder.bitcast(address, _BYTES), _INT(0), _INT(3), _INT(1)])
        return context.get_dummy_value()

    return types.none(table, indices, types.intp), generate
