"""Tolerances and hit records shared by the sweeps against primitives and against triangles."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper
from ...compute.lane_memory import store_where
from ...compute.lanes import load, maximum, where
from ...compute.vectors import Lanes, Mask, Record, Vec, max_component
from .sweep_rows import (
    ANCHOR,
    DISPLACEMENT,
    FRICTION,
    HEIGHT,
    NORMAL,
    ORDER,
    RESPONSE,
    RESTITUTION,
    SAFE,
    SKIN,
)

#: Enough for a sphere that only grazes, whose gap halves each time.
MAX_ITERATIONS = 20
#: A sphere has hit once its gap is under this fraction of the skin; searches aim at half of that.
CONTACT_GAP = 0.5
#: The skin, as a fraction of the coordinates at hand: some thirty float32 roundings.
_RELATIVE_SKIN = 4e-6


@bare_helper
def skin_width(collider: Record, start: Vec, end: Vec, radius: Lanes) -> Lanes:
    """Return the gap in metres that spheres on these paths keep, to stay clear of rounding."""
    size = max_component(maximum(abs(start), abs(end))) + radius
    return (size + (collider.extent + np.float32(0.5))) * _RELATIVE_SKIN


@bare_helper
def order_and_safe(fraction: Lanes, gap: Lanes, closing: Lanes, skin: Lanes) -> tuple[Lanes, Lanes]:
    """Return a hit's `sweep_rows.ORDER` and `SAFE`, from the fraction at which its search ended.

    Of overlaps at the very start, the deepest comes first.
    """
    back = (skin - gap) / maximum(closing, 1e-20)
    return where(fraction > 0.0, fraction, gap - skin), maximum(fraction - maximum(back, 0.0), 0.0)


@bare_helper
def store_lanes(table: np.ndarray, row: int, mask: Mask, value: Lanes | Vec) -> None:
    store_where(table, row, 0, mask, value)


@bare_helper
def record_hit(
    table: np.ndarray,
    hit: Mask,
    collider: Record,
    anchor: Lanes,
    order: Lanes,
    safe: Lanes,
    normal: Vec,
    displacement: Vec,
    end_gap: Lanes,
    skin: Lanes,
) -> None:
    """Write hits into a sweep's output, where they come first."""
    first = hit & (order < load(table, ORDER, 0))
    store_lanes(table, ORDER, first, order)
    store_lanes(table, SAFE, first, safe)
    store_lanes(table, NORMAL, first, normal)
    store_lanes(table, DISPLACEMENT, first, displacement)
    store_lanes(table, HEIGHT, first, end_gap - skin)
    store_lanes(table, SKIN, first, skin)
    store_lanes(table, RESTITUTION, first, collider.restitution)
    store_lanes(table, FRICTION, first, collider.friction)
    store_lanes(table, RESPONSE, first, collider.response)
    store_lanes(table, ANCHOR, first, anchor)
