"""Small vector helpers on lanes (see `lanes`), for use inside kernels."""

from __future__ import annotations

from typing import Any, TypeAlias

from .jit import helper
from .lanes import dot, floor, least, most, sqrt, vec

# Numba types, which no type checker can see.
Lanes: TypeAlias = Any
Vec: TypeAlias = Any
Mask: TypeAlias = Any
Record: TypeAlias = Any

#: Keeps a division by a length finite, and is itself too short to matter.
TINY = 1e-12


@helper
def triple(values: Any) -> Vec:
    """Three numbers, such as a field of a parameter record, as a vec."""
    return vec(values[0], values[1], values[2])


@helper
def cross(a: Vec, b: Vec) -> Vec:
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@helper
def largest(v: Vec) -> Lanes:
    """The greatest of the three components."""
    return most(most(v.x, v.y), v.z)


@helper
def length(v: Vec) -> Lanes:
    return sqrt(dot(v, v))


@helper
def unit(v: Vec) -> Vec:
    """`v` at length 1; zero stays zero."""
    return v * (1.0 / most(length(v), TINY))


@helper
def limit(v: Vec, longest: Any) -> Vec:
    """`v` shortened to `longest` if it is longer."""
    return v * least(longest / most(length(v), TINY), 1.0)


@helper
def clamp(value: Any, low: Any, high: Any) -> Any:
    return least(most(value, low), high)


@helper
def fraction(value: Any) -> Any:
    return value - floor(value)


@helper
def wave(turns: Any) -> Any:
    """A sine-like wave of period 1 made of parabolas, since there is no vector sine."""
    x = 1.0 - 2.0 * fraction(turns)
    return 4.0 * x * (1.0 - abs(x))
