"""The four explicit integrators, as Butcher tableaux. This imports no Numba."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

NAMES = ("euler", "symplectic", "midpoint", "rk4")

#: An explicit Runge-Kutta method. Each stage finds the derivatives at `when` (the Butcher tableau's
#: c, a fraction of the step), reached by those of the stage before it. The step takes their sum by
#: `weight` (the tableau's b).
METHOD = np.dtype(
    [("stages", "i4"), ("symplectic", "i4"), ("when", "f4", 4), ("weight", "f4", 4)], align=True
)
_TABLEAUX: dict[str, tuple[list[float], list[float]]] = {
    "euler": ([0], [1]),
    "symplectic": ([0], [1]),  # But it moves by the new velocity.
    "midpoint": ([0, 1 / 2], [0, 1]),
    "rk4": ([0, 1 / 2, 1 / 2, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]),
}


def stages(name: str) -> int:
    """Return how many times an integrator evaluates the forces in a step."""
    return len(_TABLEAUX[name][0])


def method(name: str) -> Any:
    """Return an integrator as a `METHOD` record, for kernels."""
    record = np.zeros(1, METHOD)[0]
    record["stages"], record["symplectic"] = stages(name), name == "symplectic"
    record["when"][: stages(name)], record["weight"][: stages(name)] = _TABLEAUX[name]
    return record


def steps_per_frame(rate: float, fps: float) -> int:
    """Return the steps in a frame that make at least `rate` a second. 23.976 fps counts as 24."""
    return max(math.ceil(rate / fps - 0.01), 1)
