"""The speed to expect on more cores, beside what one and two cores really give."""

from __future__ import annotations

import hashlib
import os
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from .. import measures
from ..measures import Case, Figures
from .model import CORES

#: The floats in each array of the loop that is bound by memory: far more than any cache holds.
_STREAM = 32_000_000
_LOOP_ROUNDS = 5


def _arithmetic() -> Callable[[], Any]:
    return partial(hashlib.pbkdf2_hmac, "sha256", b"", b"", 200_000)


def _memory() -> Callable[[], Any]:
    import numpy as np

    a, b = np.ones((2, _STREAM), np.float32)
    return lambda: [np.add(a, b, out=a) for _ in range(4)]


def _gain(make_loop: Callable[[], Callable[[], Any]]) -> float:
    """Return how many times as much of a loop two threads get through as one. It frees the GIL."""
    first, second = make_loop(), make_loop()
    with ThreadPoolExecutor(1) as other:

        def both() -> None:
            beside = other.submit(second)
            first()
            beside.result()

        return statistics.median(
            2 * measures.timed(first)[0] / measures.timed(both)[0] for _ in range(_LOOP_ROUNDS)
        )


def _project(obj: Any, frames: int) -> Figures:
    from .recording import record

    return {"frames": frames} | record(obj, max(CORES)).figures()


def _check(timed: Callable[[Any, int], Figures], obj: Any, frames: int) -> Figures:
    from .recording import record

    allowed, figures = sorted(os.sched_getaffinity(0)), {}
    for cores in (1, 2):
        os.sched_setaffinity(0, allowed[:cores])  # The worker inherits it.
        figures[f"measured_{cores}_s"] = timed(obj, frames)["bake_s"]
    figures |= {"arithmetic_gain": _gain(_arithmetic), "memory_gain": _gain(_memory)}
    work = record(obj, 2)
    return figures | {"projected_1_s": work.total, "projected_2_s": work.projected(2)}


def projected(bake: Case, frames: int, folder: Path) -> Figures:
    """Project the scene of a case onto more cores."""
    if sys.platform != "linux":
        return {}
    measures.method = _project
    return bake(frames, folder)


def checked(bake: Case, frames: int, folder: Path) -> Figures:
    """Time the scene of a case on one core and on two, and project it onto those."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        return {}
    measures.method = partial(_check, measures.method)
    return bake(frames, folder)
