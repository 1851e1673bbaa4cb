"""Puts the ledgers into a checkpoint, without their gaps and the pairs that bore nothing."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...compute.int_scans import EQUAL_RUN
from ...compute.lanes import WIDTH
from .layout import NORMAL, PairLedger, PlaneLedger

#: What there is to remember before the first step.
EMPTY: Arrays = {
    "grains.plane_counts": np.zeros(0, np.int32),
    "grains.planes": np.zeros((0, NORMAL + 3), np.float32),
    "grains.pair_counts": np.zeros(0, np.int32),
    "grains.partners": np.zeros(0, np.int32),
    "grains.pairs": np.zeros((2, 0, 4), np.float32),
}


def _rows(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lengths of some spans, and all the rows in them."""
    counts = spans[:, 1] - spans[:, 0]
    rows = np.repeat(spans[:, 1] - np.cumsum(counts, dtype=np.int32), counts)
    return counts, rows + np.arange(len(rows), dtype=np.int32)


def _spans(counts: np.ndarray) -> np.ndarray:
    ends = np.cumsum(counts, dtype=np.int32)
    return np.column_stack([ends - counts, ends])


def saved(planes: PlaneLedger, pairs: PairLedger) -> Arrays:
    plane_counts, plane_rows = _rows(planes.spans)
    counts, rows = _rows(pairs.spans)
    bears = pairs.states[:, WIDTH:].any(axis=(0, 2))[pairs.places[rows]]
    before = np.r_[np.int32(0), np.cumsum(bears, dtype=np.int32)][_spans(counts)]
    rows = rows[bears]
    return {
        "grains.plane_counts": plane_counts,
        "grains.planes": planes.entries[plane_rows],
        "grains.pair_counts": before[:, 1] - before[:, 0],
        "grains.partners": pairs.seconds[rows],
        "grains.pairs": pairs.states.take(pairs.places[rows] + WIDTH, axis=1),
    }


def restored(state: Arrays) -> tuple[PlaneLedger, PairLedger]:
    partners = np.pad(state["grains.partners"], (0, EQUAL_RUN))
    states = np.pad(state["grains.pairs"], ((0, 0), (WIDTH, 0), (0, 0)))
    places = np.arange(len(partners), dtype=np.int32)
    return (
        PlaneLedger(_spans(state["grains.plane_counts"]), state["grains.planes"].copy()),
        PairLedger(_spans(state["grains.pair_counts"]), partners, places, states),
    )
