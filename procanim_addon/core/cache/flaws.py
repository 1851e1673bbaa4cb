"""What a solver did not achieve: marks on a frame's points, and their summary in the manifest.

A frame has a flaw's column only if some point has that flaw, so a clean bake is no larger.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ..base.job import Arrays

CROSSED, STRETCHED = NAMES = ("crossed", "stretched")

#: By flaw: `frames`, as sorted ranges [first, last]; and `worst`, as [frame, number of points].
Summary: TypeAlias = dict[str, dict[str, Any]]


def marked(points: np.ndarray, marks: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return structured points with a column for each flaw in `marks`, which has a bool a point."""
    if not marks:
        return points
    rows = np.empty(len(points), [*points.dtype.descr, *((name, "|u1") for name in marks)])
    for name in rows.dtype.names or ():
        rows[name] = marks[name] if name in marks else points[name]
    return rows


def decoded(columns: Arrays) -> Arrays:
    """Return a bool a point for every flaw, given the columns that a frame has."""
    clean = np.zeros(len(columns["position"]), np.uint8)
    return {name: columns.get(name, clean) > 0 for name in NAMES}


def record(summary: Summary, frame: int, points: Any) -> None:
    """Add a frame's flaws to a summary. Frames may come in any order, and again."""
    for name in NAMES:
        if name in (points.dtype.names or ()):
            count = int(np.count_nonzero(points[name]))
            entry = summary.setdefault(name, {"frames": [], "worst": [frame, count]})
            entry["frames"] = _merged([*entry["frames"], [frame, frame]])
            entry["worst"] = min(entry["worst"], [frame, count], key=lambda w: (-w[1], w[0]))


def _merged(ranges: list[list[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    return merged


def is_valid_summary(summary: Summary) -> bool:
    """Return whether what a manifest holds has the form of a summary."""

    def is_pair(value: Any) -> bool:
        return isinstance(value, list) and [type(item) for item in value] == [int, int]

    return all(
        isinstance(entry, dict)
        and isinstance(entry.get("frames"), list)
        and len(entry["frames"]) > 0
        and all(map(is_pair, [entry.get("worst"), *entry["frames"]]))
        for entry in summary.values()
    )
