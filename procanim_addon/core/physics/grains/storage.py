"""Keeps the grains' large arrays from step to step, since new pages cost more than filling them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...compute.jit import aligned


class Storage:
    """Hands out aligned arrays by name. One holds zeros at first, and then what was left in it."""

    def __init__(self) -> None:
        self._kept: dict[str, np.ndarray] = {}

    def __call__(
        self, name: str, *shape: int, dtype: Any = np.float32, keep: bool = False
    ) -> np.ndarray:
        """Return an array. One that must grow holds zeros again, unless told to `keep`."""
        size = math.prod(shape) * np.dtype(dtype).itemsize // 4
        if name not in self._kept or len(self._kept[name]) < size:
            old, self._kept[name] = self._kept.get(name), aligned(size + size // 4)
            if keep and old is not None:
                self._kept[name][: len(old)] = old
        return self._kept[name][:size].view(dtype).reshape(shape)
