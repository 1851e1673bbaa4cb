"""Parses and limits text that people type, such as frame ranges and picture sizes."""

from __future__ import annotations

import re
from typing import Any

from .errors import InputError

_LOOKALIKES = (
    dict.fromkeys("\u2212\u2013", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\ufeff\u200b\x1a", "")
)
#: Room for the longest path, and for a ramp with all its stops.
_MAX_LENGTH, _MAX_BRACKETS = 5000, 200
_MAX_ITEMS, _MAX_DEPTH, _MAX_VALUE = 50_000, 20, 10**100


def plain(text: str) -> str:
    """Replace the dashes and spaces of word processors and web pages with plain ones."""
    for lookalike, meant in _LOOKALIKES.items():  # Far quicker than `translate` on a long text.
        text = text.replace(lookalike, meant)
    return text


def frame_range(text: str) -> tuple[int, int] | None:
    """Parse "1-72", "1:72", "1..72" or one frame. The ends may be the wrong way round."""
    match = re.fullmatch(r"(-?\d{1,18})(?:\s*(?:-|:|\.\.)\s*(-?\d{1,18}))?", plain(text).strip())
    return (int(match[1]), int(match[2] or match[1])) if match else None


def picture_size(text: str) -> tuple[int, int] | None:
    """Parse "1280x720" as width and height."""
    match = re.fullmatch(r"(\d{1,18})\s*[xX\u00d7]\s*(\d{1,18})", text.strip())
    return (int(match[1]), int(match[2])) if match else None


def require_within_limits(what: str, value: Any) -> None:
    """Refuse a value that is too long or too deeply nested to parse or quote quickly."""
    if excess := _excess(value):
        raise InputError(f"{what} {excess}. Check it for a mistake, and give a smaller value.")


def _excess(value: Any) -> str:
    waiting = [(value, 0)]
    for item, depth in waiting:
        if isinstance(item, str):
            if len(item) > _MAX_LENGTH:
                return f"has a text of over {_MAX_LENGTH:,} characters"
            if sum(map(item.count, "([{")) > _MAX_BRACKETS:
                return f"has a text with over {_MAX_BRACKETS} brackets"
        elif isinstance(item, int) and abs(item) >= _MAX_VALUE:
            return "has a number of over 100 digits"
        elif isinstance(item, list | tuple | dict):
            if depth == _MAX_DEPTH:
                return "is nested too deeply"
            if len(waiting) + len(item) > _MAX_ITEMS:
                return f"has over {_MAX_ITEMS:,} parts"
            parts = [*item, *item.values()] if isinstance(item, dict) else item
            waiting.extend((part, depth + 1) for part in parts)
    return ""
