"""Keeps the grains' large arrays from step to step, since new pages cost more than filling them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...compute.jit import aligned


class Storage:
    """Hands out aligned arrays by name. One holds zeros at first, and then what was left in it."""

    def __init__(self) -> None:
        self._kept: dict[str, np.ndarray] = {}

    def __call__(
        self, name: str, count: int, *row: int, dtype: Any = np.float32, keep: bool = False
    ) -> np.ndarray:
        """Return so many rows of 4-byte values. A name always has the same `row` and `dtype`.

        An array that must grow holds zeros again, unless told to `keep`.
        """
        kept = self._kept.get(name)
        if kept is None or len(kept) < count:
            old, kept = kept, aligned(count + count // 2, *row).view(dtype)
            self._kept[name] = kept
            if keep and old is not None:
                kept[: len(old)] = old
        return kept[:count]
