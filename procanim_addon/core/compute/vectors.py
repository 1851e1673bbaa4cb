"""Small vector helpers on lanes (see `lanes`), for use inside kernels."""

from __future__ import annotations

from typing import Any, TypeAlias

from .jit import helper
from .lanes import dot, floor, maximum, minimum, sqrt, vec

# Numba types, which no type checker can see.
Lanes: TypeAlias = Any
Vec: TypeAlias = Any
Mask: TypeAlias = Any
Record: TypeAlias = Any

#: Keeps a division by a length finite, and is itself too short to matter.
TINY = 1e-12


@helper
def triple(values: Any) -> Vec:
    """Return three numbers, such as a field of a parameter record, as a vec."""
    return vec(values[0], values[1], values[2])


@helper
def cross(a: Vec, b: Vec) -> Vec:
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@helper
def max_component(v: Vec) -> Lanes:
    """Return the greatest of the three components."""
    return maximum(maximum(v.x, v.y), v.z)


@helper
def length(v: Vec) -> Lanes:
    return sqrt(dot(v, v))


@helper
def unit(v: Vec) -> Vec:
    """Return `v` normalised; zero stays zero."""
    return v * (1.0 / maximum(length(v), TINY))


@helper
def limit(v: Vec, max_length: Any) -> Vec:
    """Return `v` shortened to `max_length` if it is longer."""
    return v * minimum(max_length / maximum(length(v), TINY), 1.0)


@helper
def clamp(value: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(value, low), high)


@helper
def fraction(value: Any) -> Any:
    return value - floor(value)


@helper
def wave(phase: Any) -> Any:
    """Return a sine-like wave of period 1, made of parabolas since there is no vector sine."""
    x = 1.0 - 2.0 * fraction(phase)
    return 4.0 * x * (1.0 - abs(x))
