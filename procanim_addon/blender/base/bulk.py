"""Fast reads of one property from all items of a Blender collection."""

from __future__ import annotations

from typing import Any

import numpy as np


def column(items: Any, name: str, dtype: str | type, width: int = 1) -> np.ndarray:
    """Return a property of every item, with shape (n,), or (n, width) if `width` is over 1."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values
