"""Text and values as people type them, with frame ranges and sizes among them."""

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
_LONGEST, _MOST_BRACKETS = 5000, 200
_MOST_ITEMS, _DEEPEST, _LARGEST = 50_000, 20, 10**100


def plain(text: str) -> str:
    """Without the dashes and spaces that word processors and web pages put in for plain ones."""
    for lookalike, meant in _LOOKALIKES.items():  # Far quicker than `translate` on a long text.
        text = text.replace(lookalike, meant)
    return text


def frame_range(text: str) -> tuple[int, int] | None:
    """From "1-72", "1:72", "1..72" or one frame. The ends may be the wrong way round."""
    match = re.fullmatch(r"(-?\d{1,18})(?:\s*(?:-|:|\.\.)\s*(-?\d{1,18}))?", plain(text).strip())
    return (int(match[1]), int(match[2] or match[1])) if match else None


def picture_size(text: str) -> tuple[int, int] | None:
    """From "1280x720"."""
    match = re.fullmatch(r"(\d{1,18})\s*[xX\u00d7]\s*(\d{1,18})", text.strip())
    return (int(match[1]), int(match[2])) if match else None


def require_modest(what: str, value: Any) -> None:
    """Refuse a value that no setting takes, and that could not be parsed or quoted in good time."""
    if excess := _excess(value):
        raise InputError(f"{what} {excess}. Check it for a mistake, and give a smaller value.")


def _excess(value: Any) -> str:
    waiting = [(value, 0)]
    for item, depth in waiting:
        if isinstance(item, str):
            if len(item) > _LONGEST:
                return f"has a text of over {_LONGEST:,} characters"
            if sum(map(item.count, "([{")) > _MOST_BRACKETS:
                return f"has a text with over {_MOST_BRACKETS} brackets"
        elif isinstance(item, int) and abs(item) >= _LARGEST:
            return "has a number of over 100 digits"
        elif isinstance(item, list | tuple | dict):
            if depth == _DEEPEST:
                return "is nested too deeply"
            if len(waiting) + len(item) > _MOST_ITEMS:
                return f"has over {_MOST_ITEMS:,} parts"
            parts = [*item, *item.values()] if isinstance(item, dict) else item
            waiting.extend((part, depth + 1) for part in parts)
    return ""
