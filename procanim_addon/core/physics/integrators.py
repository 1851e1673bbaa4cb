"""The four explicit integrators, as tables. Reading them imports no Numba."""

from __future__ import annotations

from typing import Any

import numpy as np

NAMES = ("euler", "symplectic", "midpoint", "rk4")

#: Each stage finds the rates at `when` (a share of the step), reached by the rates of the stage
#: before it. The step takes their sum by `weight`.
METHOD = np.dtype(
    [("stages", "i4"), ("symplectic", "i4"), ("when", "f4", 4), ("weight", "f4", 4)], align=True
)
_TABLES: dict[str, tuple[list[float], list[float]]] = {
    "euler": ([0], [1]),
    "symplectic": ([0], [1]),  # But it moves by the new velocity.
    "midpoint": ([0, 1 / 2], [0, 1]),
    "rk4": ([0, 1 / 2, 1 / 2, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]),
}


def stages(name: str) -> int:
    return len(_TABLES[name][0])


def method(name: str) -> Any:
    record = np.zeros(1, METHOD)[0]
    record["stages"], record["symplectic"] = stages(name), name == "symplectic"
    record["when"][: stages(name)], record["weight"][: stages(name)] = _TABLES[name]
    return record
