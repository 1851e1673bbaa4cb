"""Reflection over Blender's structs: which properties count as input, and what they point to."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy

from . import ignored

_LAST_STEP = re.compile(r'(.*?)(?:\.?(\w+)|(\["(?:[^"\\]|\\.)*"\]))(?:\[\d+\])*')
_DTYPES = {"BOOLEAN": "?", "INT": "i4", "ENUM": "i4", "FLOAT": "f4"}
#: Options that a later Blender added with a default other than zero.
_LATER = {"parent_bone_head_tail_factor", "fill_solver", "fill_rule"}


@dataclass
class Layout:
    """The names of one type's properties that count as input, sorted so that versions agree."""

    title: str
    #: Each with the value that is left out: zero, so that an option which a later Blender adds,
    #: switched off, changes nothing. Stated defaults would not do, as they differ between versions.
    scalars: list[tuple[str, Any]] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    pointers: list[str] = field(default_factory=list)
    collections: list[str] = field(default_factory=list)
    #: If it has numbers alone, what `foreach_get` needs for each: its name, type and width.
    columns: list[tuple[str, str, int]] = field(default_factory=list)


_layouts: dict[type, Layout] = {}


def layout(struct: Any) -> Layout:
    """Return the cached `Layout` of a struct's type."""
    if (known := _layouts.get(type(struct))) is None:
        known = _layouts[type(struct)] = _layout(struct.bl_rna)
    return known


def _layout(kind: bpy.types.Struct) -> Layout:
    found = Layout(kind.identifier)
    counted = [prop for prop in kind.properties if not ignored.is_ignored(kind, prop)]
    for prop in sorted(counted, key=lambda prop: prop.identifier):
        name = prop.identifier
        if prop.type in ("POINTER", "COLLECTION"):
            (found.pointers if prop.type == "POINTER" else found.collections).append(name)
        elif prop.type == "STRING":
            (found.paths if prop.subtype in ("FILE_PATH", "DIR_PATH") else found.texts).append(name)
        elif getattr(prop, "is_array", False) or getattr(prop, "is_enum_flag", False):
            found.arrays.append(name)
        else:
            found.scalars.append((name, _blank(prop)))
    if all(prop.type in _DTYPES for prop in counted):
        found.columns = sorted(
            (p.identifier, _DTYPES[p.type], getattr(p, "array_length", 0) or 1) for p in counted
        )
    return found


def _blank(prop: bpy.types.Property) -> Any:
    if prop.identifier in _LATER:
        return prop.default
    choices = prop.enum_items_static if prop.type == "ENUM" else ()
    return next((choice.identifier for choice in choices if choice.value == 0), 0)


def numbers(value: Any) -> list[Any]:
    """Return any value of a property as a flat list."""
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
        return [value]
    items = list(value[:])
    if items and hasattr(items[0], "__len__"):
        return [number for item in items for number in numbers(item)]
    return items


@functools.lru_cache(1 << 14)
def _split(path: str) -> tuple[str, str]:
    steps = _LAST_STEP.fullmatch(path)
    return (steps[1], steps[2] or steps[3]) if steps else ("", "")


def resolve(block: bpy.types.ID, path: str) -> tuple[Any, str] | None:
    """Return the struct and property name at a data path, or None. A custom one is '["name"]'."""
    start, name = _split(path)
    try:
        owner = block.path_resolve(start) if start else block
    except ValueError:
        return None
    if isinstance(owner, bpy.types.bpy_struct):
        return (owner, name) if name else None
    return resolve(block, start) if owner is not None else None  # As in "location.x".


def parts(struct: Any) -> list[Any]:
    """Return a struct and those nested in it, such as a cloth's settings or a ramp's stops."""
    found, seen = [struct], {struct, None}
    for part in found:
        inner = [getattr(part, name) for name in layout(part).pointers]
        for name in layout(part).collections:
            items = getattr(part, name)
            inner += items if len(items) and not layout(items[0]).columns else ()
        for other in inner:
            if other not in seen and not isinstance(other, bpy.types.ID | bpy.types.Node):
                seen.add(other)
                found.append(other)
    return found


def named(struct: Any) -> Iterator[tuple[Any, bpy.types.ID]]:
    """Yield (part, data-block) for each data-block that one of a struct's `parts` points to."""
    for part in parts(struct):
        for name in layout(part).pointers:
            if isinstance(target := getattr(part, name), bpy.types.ID):
                yield part, target
