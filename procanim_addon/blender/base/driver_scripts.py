"""Finds what a driver's Python may read besides its variables, from its text alone."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_WORD = re.compile(r"[^\W\d]\w*")
_CALLED = re.compile(r"(?<![.\w])([^\W\d]\w*)\s*[(.\[]")
#: For a collection with more items than this, such as vertices, the whole data-block counts.
_MANY = 500


@functools.lru_cache(64)
def _quoted(code: str) -> frozenset[str]:
    return frozenset(text for _, text in _QUOTED.findall(code))


@functools.lru_cache(64)
def _words(code: str) -> frozenset[str]:
    return frozenset(_WORD.findall(code))


def sources(driver: bpy.types.Driver) -> list[str]:
    """Return a driver's expression and the text blocks it uses, or [] if it needs no Python."""
    if driver.type != "SCRIPTED" or driver.is_simple_expression:
        return []
    waiting = {text.name: text.as_string() for text in bpy.data.texts}
    own = {"bpy", "self", *(variable.name for variable in driver.variables)}
    found, called = [driver.expression], set(_CALLED.findall(driver.expression)) - own
    for code in found:
        quoted = _quoted(code)
        for name, text in list(waiting.items()):
            offers = "driver_namespace" in text and called & _words(text)
            if offers or name in quoted or f"import {name.removesuffix('.py')}" in code:
                found.append(waiting.pop(name))
    return found


def reads(code: str, given: Iterable[Any], scene: bpy.types.Scene) -> Iterator[tuple[Any, str]]:
    """Yield each (struct, property name) that the code may read, from Blender's data or `given`.

    The name is empty where the struct counts as a whole.
    """
    words, quoted = _words(code), _quoted(code)
    roots = [bpy.data] * ("data" in words) + [scene] * bool(words & {"scene", "depsgraph"})
    found = dict.fromkeys([*given, *roots])
    waiting = list(found)
    for struct in waiting:
        properties, inner = struct.bl_rna.properties, []
        inner += [struct.id_data] if "id_data" in words and struct.id_data else []
        for name in sorted(words.intersection(properties.keys())):
            if properties[name].type == "POINTER":
                is_stored = not properties[name].is_runtime or struct.is_property_set(name)
                inner += [getattr(struct, name)] if is_stored else []
            elif properties[name].type == "COLLECTION":
                items = getattr(struct, name)
                chosen = [items[key] for key in sorted(quoted) if key in items]
                if not chosen and len(items) > _MANY and struct.id_data:
                    yield struct.id_data, ""
                else:
                    inner += chosen or items
            elif struct.id_data:
                yield struct, name
        if isinstance(struct, bpy.types.ID | bpy.types.PoseBone | bpy.types.Bone):
            for key in sorted(quoted.intersection(struct.keys())):
                yield struct, f'["{bpy.utils.escape_identifier(key)}"]'
        for part in inner:
            if part is not None and part not in found:
                found[part] = None
                waiting.append(part)
