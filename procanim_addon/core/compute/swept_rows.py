"""Finds where rows of float4 tables (see `float4`) start and end a straight path, as whole rows.

Boxes round several vertices are then made before anything is transposed into lanes.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .float4 import _FLOAT4, _INT, _first_row, _index_reader, _shuffle
from .lanes import LANES, WIDTH


@intrinsic
def sweep_two(
    _: Any, positions: Any, displacements: Any, times: Any, indices: Any, row: Any, column: Any
) -> Any:
    """Return four float4s as lanes: each of indices[row, column : column + 2] at two `times`.

    A vertex is at `positions + time * displacements`, with its displacement's fourth number.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        tables = [_first_row(context, builder, signature.args[i], args[i]) for i in (0, 1)]
        index, both = _index_reader(context, builder, indices, *args[3:]), _FLOAT4(None)
        for end in range(2):
            both = builder.insert_element(both, builder.extract_value(args[2], end), _INT(end))
        both, paths = _shuffle(builder, both, both, [0] * 4 + [1] * 4), []
        for number in map(index, range(2)):
            rows = (builder.load(builder.gep(t, [number]), align=4, typ=_FLOAT4) for t in tables)
            now, move = (_shuffle(builder, each, each, [0, 1, 2, 3] * 2) for each in rows)
            moved = builder.fadd(now, builder.fmul(move, both))
            paths.append(_shuffle(builder, moved, move, [0, 1, 2, 11, 4, 5, 6, 15]))
        return _shuffle(builder, paths[0], paths[1], list(range(WIDTH)))

    pair = types.UniTuple(types.float32, 2)
    return LANES(positions, displacements, pair, indices, types.intp, types.intp), generate
