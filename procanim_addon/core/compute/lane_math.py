"""Fused multiply-add, powers and arc cosines on lanes (see `lanes`).

Powers and angles are series good to six digits, since LLVM's own would call libm lane by lane.
"""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper
from .lanes import WIDTH, floor, sqrt, where
from .vectors import Lanes, clamp

_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA_BITS, _BIAS = 23, 127
_LN2 = math.log(2)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c for three lanes, in one instruction where the machine has it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return a(a, b, c), generate


@intrinsic
def _exponent(_: Any, lanes: Any) -> Any:
    """Return floor(log2(x)), for x above 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        biased = builder.lshr(builder.bitcast(args[0], _INTS), _INTS([_MANTISSA_BITS] * WIDTH))
        return builder.sitofp(builder.sub(biased, _INTS([_BIAS] * WIDTH)), args[0].type)

    return lanes(lanes), generate


@intrinsic
def _two_to(_: Any, lanes: Any) -> Any:
    """Return 2 ** n, for whole n from -126 to 127."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        biased = builder.add(builder.fptosi(args[0], _INTS), _INTS([_BIAS] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTS([_MANTISSA_BITS] * WIDTH)), args[0].type)

    return lanes(lanes), generate


@helper
def _log2(x: Lanes) -> Lanes:
    # What is left after the exponent lies within a factor of √2 of 1, where the series is short.
    whole = _exponent(x * math.sqrt(2))
    rest = x * _two_to(-whole)
    t = (rest - 1.0) / (rest + 1.0)
    square = t * t
    return whole + t * (2 / _LN2) * (1.0 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7))))


@helper
def _exp2(x: Lanes) -> Lanes:
    x = clamp(x, -125.0, 125.0)
    whole = floor(x + 0.5)
    t = (x - whole) * _LN2
    tail = 1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720)))
    return _two_to(whole) * (1.0 + t * (1.0 + t * (0.5 + t * tail)))


@helper
def power(base: Lanes, exponent: Any) -> Lanes:
    """Return base ** exponent for a base above 0, clamped between 2 ** -125 and 2 ** 125."""
    return _exp2(_log2(base) * exponent)


@helper
def arccos(cosine: Lanes) -> Lanes:
    """Return the arc cosine in radians, by formula 4.4.46 of Abramowitz and Stegun."""
    x = clamp(abs(cosine), 0.0, 1.0)
    tail = 0.0308918810 + x * (-0.0170881256 + x * (0.0066700901 - x * 0.0012624911))
    series = 1.5707963050 + x * (-0.2145988016 + x * (0.0889789874 + x * (x * tail - 0.0501743046)))
    acute = sqrt(1.0 - x) * series
    return where(cosine < 0.0, math.pi - acute, acute)
