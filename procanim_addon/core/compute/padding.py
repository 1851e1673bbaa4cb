"""Pads counts to the SIMD width."""

from __future__ import annotations

from .lanes import WIDTH


def padded(count: int) -> int:
    """Return `count` rounded up to a multiple of the lane width."""
    return -(-count // WIDTH) * WIDTH
