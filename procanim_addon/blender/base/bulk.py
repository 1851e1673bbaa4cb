"""Reads one property of all of a collection's items at once."""

from __future__ import annotations

from typing import Any

import numpy as np


def column(items: Any, name: str, dtype: str | type, width: int = 1) -> np.ndarray:
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values
