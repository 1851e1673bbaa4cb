"""The `annotations` text as rows of frames and words, for the sidebar to edit.

The rows are views of the text and store nothing, so the two cannot disagree.
"""

from __future__ import annotations

import re
from typing import Any

import bpy
from bpy import props

from ....core.base.errors import InputError
from ....core.base.settings import LAST_FRAME
from ....core.characters.words import demands
from ...scene import simulation

Row = tuple[int, int, str]

#: A longer demand is edited as text.
MAX_ROWS = 32
FIELDS = ("first", "last", "words")

_ROW = re.compile(r"\s*(-?\d{1,7})(?:-(-?\d{1,7}))?(?:\s+(.*))?")


def rows(obj: bpy.types.Object) -> list[Row] | None:
    """Return the demand's rows, or None if it cannot be shown as rows.

    A row with bad words is kept, so that it can be mended.
    """
    text = simulation.stored(obj).annotations
    if not fault(obj):
        text = demands.written(demands.parse(text))
    found = [_ROW.fullmatch(part) for part in text.split(";") if part.strip()]
    if len(found) > MAX_ROWS or not all(found):
        return None
    return [(int(row[1]), int(row[2] or row[1]), row[3] or "") for row in filter(None, found)]


def write(obj: bpy.types.Object, new: list[Row]) -> None:
    lines = (f"{first}-{last} {words}".strip() for first, last, words in new)
    simulation.stored(obj).annotations = "; ".join(lines)


def fault(obj: bpy.types.Object) -> str:
    """Return why the text cannot be parsed, or "" if it can."""
    try:
        demands.parse(simulation.stored(obj).annotations)
    except InputError as error:
        return str(error)
    return ""


def _view(index: int, field: str) -> Any:
    """Return a property that reads and writes one field of one row."""

    def read(self: bpy.types.PropertyGroup) -> Any:
        known = (rows(self.id_data) or []) if simulation.is_kind(self.id_data, "motion") else []
        return (known[index] if index < len(known) else (0, 0, ""))[FIELDS.index(field)]

    def change(self: bpy.types.PropertyGroup, value: Any) -> None:
        known = rows(self.id_data) or []
        if index < len(known):
            first, last, words = known[index]
            if field == "words":
                known[index] = first, last, value.replace(";", " ")
            elif field == "first":
                known[index] = value, max(value, last), words
            else:
                known[index] = min(first, value), value, words
            write(self.id_data, known)

    common = {"name": field.title(), "get": read, "set": change, "options": set()}
    if field == "words":
        return props.StringProperty(
            description="Words to perform. A minus forbids a word", **common
        )
    limits = {"min": -LAST_FRAME, "max": LAST_FRAME}
    return props.IntProperty(description="Frame of the scene", **limits, **common)


def views() -> dict[str, Any]:
    """Return the properties first_0, last_0, words_0 and so on."""
    return {
        f"{field}_{index}": _view(index, field) for index in range(MAX_ROWS) for field in FIELDS
    }
