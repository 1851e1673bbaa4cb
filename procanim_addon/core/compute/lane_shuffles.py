"""SIMD shuffles: restriction and prolongation along the lanes, and an 8 by 8 transpose."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import LANES, WIDTH

#: The side of the square tile that `transpose_tile` takes.
TILE = 8
_LINE, _MASK = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.IntType(32), TILE)
#: Each round of the transpose: the distance between a pair's lines, the shuffle mask of the first,
#: and the offset that gives the second's. Each shuffle is one AVX instruction.
_ROUNDS = (
    (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
    (2, [0, 8, 1, 9, 4, 12, 5, 13], 2),
    (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
)


def _shuffle(builder: Any, a: ir.Value, b: ir.Value, mask: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), WIDTH)(list(mask)))


@intrinsic
def duplicate_low_half(_: Any, lanes: Any) -> Any:
    """Return each of the first eight lanes twice: a, a, b, b, ..."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return _shuffle(builder, args[0], args[0], (lane // 2 for lane in range(WIDTH)))

    return LANES(lanes), generate


@intrinsic
def pairwise_add(_: Any, low: Any, high: Any) -> Any:
    """Add adjacent pairs of the 32 values in `low` and `high`: 0 + 1, 2 + 3, ..."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return builder.fadd(
            *(_shuffle(builder, args[0], args[1], range(n, 2 * WIDTH, 2)) for n in (0, 1))
        )

    return LANES(low, high), generate


@intrinsic
def transpose_tile(_: Any, source: Any, lines: Any, target: Any, targets: Any) -> Any:
    """Transpose an 8 by 8 tile from one flat float32 array into another.

    `lines` and `targets` are each (first, step, last). The tile's line n starts at `first + step *
    min(n, last)`, so a short tile repeats its last line.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        def addresses(index: int) -> list[ir.Value]:
            data = context.make_array(signature.args[index])(context, builder, args[index]).data
            first, step, last = (builder.extract_value(args[index + 1], n) for n in range(3))
            numbers = [last.type(n) for n in range(TILE)]
            clamped = [builder.select(builder.icmp_signed("<", n, last), n, last) for n in numbers]
            starts = [
                builder.gep(data, [builder.add(first, builder.mul(step, n))]) for n in clamped
            ]
            return [builder.bitcast(start, _LINE.as_pointer()) for start in starts]

        tile = [builder.load(address, align=4, typ=_LINE) for address in addresses(0)]
        for apart, mask, offset in _ROUNDS:
            for n in (n for n in range(TILE) if not n & apart):
                pair = tile[n], tile[n + apart]
                tile[n] = builder.shuffle_vector(*pair, _MASK(mask))
                tile[n + apart] = builder.shuffle_vector(*pair, _MASK([p + offset for p in mask]))
        for line, address in zip(tile, addresses(2), strict=True):
            builder.store(line, address, align=4)
        return context.get_dummy_value()

    numbers = types.UniTuple(types.int64, 3)
    return types.none(source, numbers, target, numbers), generate
