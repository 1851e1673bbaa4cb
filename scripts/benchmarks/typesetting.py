"""Figures as text, and rows of them as Markdown. NaN is a figure that was not measured."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Cell: TypeAlias = str | float
Rows: TypeAlias = Iterator[Sequence[Cell]]

NONE = "–"  # noqa: RUF001


def number(value: Cell) -> str:
    """Format a figure with no more digits than a timing supports."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return NONE
    if 0 < value < 0.0995:
        return f"{value:.2g}"
    text = f"{value:,.{0 if value >= 99.95 else 1 if value >= 1.995 else 2}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def bold(value: float) -> str:
    return NONE if math.isnan(value) else f"**{number(value)}**"


def pair(*values: Cell) -> str:
    texts = list(map(number, values))
    return NONE if set(texts) == {NONE} else " / ".join(texts)


def markdown(rows: Sequence[Sequence[Cell]]) -> str:
    """Return a table whose first row is its head."""
    lines = [f"| {' | '.join(map(number, cells))} |" for cells in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    return "\n".join(lines)
