"""The sources of smoke and fire."""

from __future__ import annotations

from typing import Any

import bpy

from ..blender.scene import sources as store
from ..blender.scene.lookup import Target, object_of
from ..core.base.errors import InputError, about


def _gas(target: Target) -> bpy.types.Object:
    obj = object_of(target)
    if not store.takes_sources(obj):
        raise InputError(
            f"'{obj.name}': it is not smoke or an explosion. Give one, or add one first."
        )
    return obj


def _source(target: Target) -> bpy.types.Object:
    obj = object_of(target)
    if not store.is_marked(obj) and not store.users(obj):
        raise InputError(f"'{obj.name}': it is not a source. Call add_source with it first.")
    return obj


def add_source(gas: Target, obj: Target, **settings: Any) -> bpy.types.Object:
    """Make `obj` a source of smoke or an explosion, and return it.

    By default it gives warm smoke. Given `fuel` it burns, and makes no other smoke unless `smoke`
    is given too. Given `sink` it gives nothing that is not named.
    """
    owner, source = _gas(gas), object_of(obj)
    with about(owner.name):
        store.require_editable(owner)
    with about(source.name):
        store.add(owner, source, settings)
    return source


def update_source(obj: Target, **settings: Any) -> None:
    """Change a source's settings. If one is refused, none is changed."""
    source = _source(obj)
    with about(source.name):
        store.mark(source, store.values(source) | settings)


def source_settings(obj: Target) -> dict[str, Any]:
    """Return the present value of each of a source's settings, by name."""
    return store.values(_source(obj))


def sources(gas: Target) -> list[bpy.types.Object]:
    """Return the sources of smoke or an explosion."""
    return store.of(_gas(gas))


def remove_source(obj: Target) -> None:
    """Undo `add_source`, for every gas. The object itself stays."""
    source = _source(obj)
    with about(source.name):
        store.remove(source)
