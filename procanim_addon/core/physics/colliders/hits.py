"""What the sweeps against primitives and against triangles share."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper
from ...compute.lane_memory import store_where
from ...compute.lanes import load, maximum, where
from ...compute.vectors import Lanes, Mask, Record, Vec, max_component
from . import layout as at

#: Enough for a ball that only grazes, whose gap halves each time.
SEARCH_STEPS = 20


@bare_helper
def skin_of(collider: Record, start: Vec, end: Vec, radius: Lanes) -> Lanes:
    size = max_component(maximum(abs(start), abs(end))) + radius
    return (size + (collider.extent + np.float32(0.5))) * at.SKIN_SHARE


@bare_helper
def order_and_safe(share: Lanes, gap: Lanes, closing: Lanes, skin: Lanes) -> tuple[Lanes, Lanes]:
    """From where a search ended. Of overlaps at the very start, the deepest comes first."""
    back = (skin - gap) / maximum(closing, 1e-20)
    return where(share > 0.0, share, gap - skin), maximum(share - maximum(back, 0.0), 0.0)


@bare_helper
def put(table: np.ndarray, row: int, mask: Mask, value: Lanes | Vec) -> None:
    store_where(table, row, 0, mask, value)


@bare_helper
def note(
    table: np.ndarray,
    offset: int,
    hit: Mask,
    collider: Record,
    anchor: Lanes,
    order: Lanes,
    safe: Lanes,
    normal: Vec,
    carry: Vec,
    end_gap: Lanes,
    skin: Lanes,
) -> None:
    """Write hits into a sweep's answer, or `offset` rows lower, where they come first."""
    first = hit & (order < load(table, at.ORDER + offset, 0))
    put(table, at.ORDER + offset, first, order)
    put(table, at.SAFE + offset, first, safe)
    put(table, at.NORMAL + offset, first, normal)
    put(table, at.CARRY + offset, first, carry)
    put(table, at.HEIGHT + offset, first, end_gap - skin)
    put(table, at.SKIN + offset, first, skin)
    put(table, at.RESTITUTION + offset, first, collider.restitution)
    put(table, at.FRICTION + offset, first, collider.friction)
    put(table, at.FATE + offset, first, collider.fate)
    put(table, at.ANCHOR + offset, first, anchor)
