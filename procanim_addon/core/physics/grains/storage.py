"""Keeps the grains' large arrays from step to step, since new pages cost more than filling them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...compute.jit import aligned
from .layout import Ledger


class Storage:
    """Hands out aligned arrays by name. One holds zeros at first, and then what was left in it."""

    def __init__(self) -> None:
        self._kept: dict[str, np.ndarray] = {}

    def __call__(self, name: str, *shape: int, dtype: Any = np.float32) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize // 4
        if name not in self._kept or len(self._kept[name]) < size:
            self._kept.pop(name, None)
            self._kept[name] = aligned(size + size // 4)
        return self._kept[name][:size].view(dtype).reshape(shape)


def empty_ledger(width: int) -> Ledger:
    return Ledger(np.zeros((0, 2), np.int32), np.zeros((0, width), np.float32))


def compacted(ledger: Ledger) -> Ledger:
    """Return a copy of a ledger without the gaps between its blocks."""
    counts = ledger.spans[:, 1] - ledger.spans[:, 0]
    ends = np.cumsum(counts, dtype=np.int32)
    rows = np.repeat(ledger.spans[:, 1] - ends, counts)
    rows += np.arange(len(rows), dtype=np.int32)
    return Ledger(np.column_stack([ends - counts, ends]), ledger.entries.take(rows, axis=0))
