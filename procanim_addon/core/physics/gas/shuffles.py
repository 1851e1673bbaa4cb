"""Moves values between lanes: to another level of a multigrid, or to another axis."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...compute.lanes import LANES, WIDTH

#: Of a tile that is transposed.
SIDE = 8
_LINE, _PICKS = ir.VectorType(ir.FloatType(), SIDE), ir.VectorType(ir.IntType(32), SIDE)
#: For each round, how far apart the lines of a pair are, and what the first of them takes. Each is
#: one instruction of AVX.
_ROUNDS = (
    (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
    (2, [0, 8, 1, 9, 4, 12, 5, 13], 2),
    (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
)


def _picked(builder: Any, a: ir.Value, b: ir.Value, picks: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), WIDTH)(list(picks)))


@intrinsic
def doubled(_: Any, lanes: Any) -> Any:
    """Each of the first eight values twice."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return _picked(builder, args[0], args[0], (lane // 2 for lane in range(WIDTH)))

    return LANES(lanes), generate


@intrinsic
def pair_sums(_: Any, low: Any, high: Any) -> Any:
    """Of 32 values in a row: the first and second, the third and fourth, and so on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return builder.fadd(
            *(_picked(builder, args[0], args[1], range(n, 2 * WIDTH, 2)) for n in (0, 1))
        )

    return LANES(low, high), generate


@intrinsic
def transpose(_: Any, source: Any, lines: Any, target: Any, places: Any) -> Any:
    """Between flat float32 arrays. `lines` and `places` are each (first, step, last).

    The tile's line n starts at `first + step * min(n, last)`, so a short tile repeats its last.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        def addresses(index: int) -> list[ir.Value]:
            data = context.make_array(signature.args[index])(context, builder, args[index]).data
            first, step, last = (builder.extract_value(args[index + 1], n) for n in range(3))
            numbers = [last.type(n) for n in range(SIDE)]
            held = [builder.select(builder.icmp_signed("<", n, last), n, last) for n in numbers]
            starts = [builder.gep(data, [builder.add(first, builder.mul(step, n))]) for n in held]
            return [builder.bitcast(start, _LINE.as_pointer()) for start in starts]

        tile = [builder.load(address, align=4, typ=_LINE) for address in addresses(0)]
        for apart, picks, further in _ROUNDS:
            for n in (n for n in range(SIDE) if not n & apart):
                pair = tile[n], tile[n + apart]
                tile[n] = builder.shuffle_vector(*pair, _PICKS(picks))
                tile[n + apart] = builder.shuffle_vector(
                    *pair, _PICKS([p + further for p in picks])
                )
        for line, address in zip(tile, addresses(2), strict=True):
            builder.store(line, address, align=4)
        return context.get_dummy_value()

    numbers = types.UniTuple(types.int64, 3)
    return types.none(source, numbers, target, numbers), generate
