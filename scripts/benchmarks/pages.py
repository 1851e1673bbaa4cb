"""Puts a record's tables into Markdown pages, between `<!-- table NAME -->` and `<!-- end -->`."""

from __future__ import annotations

import math
import re
from pathlib import Path
from string import ascii_lowercase

from . import chart, typesetting
from .record import Record
from .tables import TABLES

ROOT = Path(__file__).resolve().parents[2]
FIGURES = Path("docs", "benchmarks.json")
_PAGES, _CHART = ("README.md", "docs/benchmarks.md"), "docs/images/benchmarks.svg"
_BLOCK = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_MACHINES, _UNMARKED = "machines", "headline"


def _letters(record: Record) -> dict[str, str]:
    return dict(zip(sorted(set(record.machines.values())), ascii_lowercase, strict=False))


def table(record: Record, name: str) -> str:
    """Return a table's measured rows, or "". With several machines, letters say which."""
    letters = _letters(record)
    if name == _MACHINES:
        if len(letters) == 1:
            return f"Measured with {next(iter(letters))}."
        return "\n".join(f"- <sup>{letter}</sup> {machine}" for machine, letter in letters.items())
    used: set[str] = set()

    def read(case: str, figure: str) -> float:
        if not math.isnan(value := record.figure(case, figure)):
            used.add(letters[record.machines[case]])
        return value

    rows, body = TABLES[name](read), []
    head = list(next(rows))
    for row in rows:
        if used:
            body.append((list(row), ",".join(sorted(used))))
        used.clear()
    if len(letters) > 1 and name != _UNMARKED:
        is_one = len({mark for _, mark in body}) == 1
        for cells, mark in [(head, body[0][1])] if is_one else body:
            cells[0] = f"{cells[0]} <sup>{mark}</sup>"
    return typesetting.markdown([head, *(cells for cells, _ in body)]) if body else ""


def report(record: Record) -> str:
    """Return all of a record's tables."""
    tables = (table(record, name) for name in (_MACHINES, *TABLES) if name != _UNMARKED)
    return "\n\n".join(filter(None, tables)) + "\n"


def manual(record: Record) -> dict[Path, str]:
    """Return the text that each of the manual's files has with these figures."""

    def fill(block: re.Match[str]) -> str:
        return f"{block[1]}\n{table(record, block[2]) or 'Not measured.'}\n\n{block[3]}"

    pages = {ROOT / page: (ROOT / page).read_text(encoding="utf-8") for page in _PAGES}
    filled = {path: _BLOCK.sub(fill, text) for path, text in pages.items()}
    return filled | {ROOT / _CHART: chart.svg(record)}
