"""Colliders. These take an object, a collection, or the name of either."""

from __future__ import annotations

from typing import Any

import bpy

from ..blender.scene import colliders as store
from ..blender.scene.lookup import require_registered
from ..core.base.errors import InputError, about, unknown


def _owner(target: store.Owner | str) -> store.Owner:
    require_registered()
    if isinstance(target, str):
        found = bpy.data.objects.get(target) or bpy.data.collections.get(target)
        if found is None:
            names = [*bpy.data.objects.keys(), *bpy.data.collections.keys()]
            raise unknown("object or collection", target, names)
        return found
    if not isinstance(target, bpy.types.Object | bpy.types.Collection):
        raise InputError(f"{target!r} is no object or collection. Give one, or its name.")
    try:
        return target.original
    except ReferenceError:
        raise InputError("That collider has been deleted. Choose another.") from None


def _source(owner: store.Owner) -> store.Owner:
    """Return the object or collection on which a collider's settings are stored."""
    if store.is_marked(owner):
        return owner
    if holder := store.holder_of(owner):
        return holder
    member = store.of_object(owner) if isinstance(owner, bpy.types.Object) else None
    if member is None:
        raise InputError("it is not a collider. Call add_collider on it first.")
    return member.owner


def add_collider(obj: store.Owner | str, shape: str | None = None, **settings: Any) -> store.Owner:
    """Make an object a collider, or all of a collection's, and return it.

    `shape` is "auto" at first. Calling this again changes only the settings that are given.
    The settings of something linked are kept on a hidden collection, "NAME Collider".
    """
    owner = _owner(obj)
    with about(owner.name):
        store.add(owner, settings if shape is None else settings | {"shape": shape})
    return owner


def remove_collider(obj: store.Owner | str) -> None:
    """Undo `add_collider`. The object or collection itself stays."""
    owner = _owner(obj)
    with about(owner.name):
        if (source := _source(owner)) not in (owner, store.holder_of(owner)):
            raise InputError(
                f"it is a collider through the collection '{source.name}'. "
                "Move it out, or remove that collider."
            )
        store.remove(source)


def colliders(scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    """Return the objects that are colliders in a scene, by default the current one."""
    require_registered()
    return [collider.obj for collider in store.in_scene(scene or bpy.context.scene)]


def collider_settings(obj: store.Owner | str) -> dict[str, Any]:
    """Return every setting's present value, be it the object's own or its collection's."""
    owner = _owner(obj)
    with about(owner.name):
        return store.values(_source(owner))
