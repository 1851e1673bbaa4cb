"""Remembers answers about the scene for as long as one question takes.

The state of one object in a group depends on all the others, so each would be walked many times.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_tables: dict[str, dict[Any, Any]] | None = None


@contextmanager
def unchanging() -> Iterator[None]:
    """Keep `table`s until the outermost of these ends. Nothing inside may edit a simulation."""
    global _tables
    outer = _tables
    _tables = {} if outer is None else outer
    try:
        yield
    finally:
        _tables = outer


def table(name: str) -> dict[Any, Any]:
    """Return the answers so far to one type of question. Outside `unchanging` there are none."""
    return {} if _tables is None else _tables.setdefault(name, {})
