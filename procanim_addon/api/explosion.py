"""An explosion's charges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..blender.base import units
from ..blender.kinds.explosion import charges as store
from ..blender.kinds.explosion import sizes
from ..blender.pipeline import blast_fields
from ..blender.scene.lookup import Target, object_of
from ..core.base.errors import InputError, about
from ..core.base.settings import number, vector

_LOCATION = vector("location", (0, 0, 0), "Of the empty, in the world")
_RADIUS = number("radius", 1.0, "Of the empty", unit="m", minimum=1e-4, maximum=1e5)
_STRENGTH = number("strength", 1.0, "Of the force fields", maximum=1e6)


def _explosion(target: Target) -> bpy.types.Object:
    obj = object_of(target)
    if not store.is_explosion(obj):
        raise InputError(f"'{obj.name}': it is not an explosion. Give one, or add one first.")
    return obj


def _charge(target: Target) -> bpy.types.Object:
    obj = object_of(target)
    if not store.is_marked(obj) and not store.users(obj):
        raise InputError(f"'{obj.name}': it is not a charge. Call add_charge with it first.")
    return obj


def add_charge(
    explosion: Target,
    obj: Target | None = None,
    location: Sequence[float] | None = None,
    radius: float | None = None,
    **settings: Any,
) -> bpy.types.Object:
    """Give an explosion a charge, and return that: `obj`, or else a new empty.

    The empty is low in the domain and has an eighth of the explosion's `size` for its radius,
    unless `location` and `radius` say otherwise. That is in metres, and the place in Blender's
    units.
    """
    owner = _explosion(explosion)
    with about(owner.name):
        store.require_editable(owner)
        if obj is None:
            return store.new_empty(
                owner,
                sizes.default_location(owner) if location is None else _LOCATION.checked(location),
                sizes.default_radius(owner)
                if radius is None
                else _RADIUS.checked(radius) / units.of(owner),
                store.checked(settings, is_empty=True),
            )
    charge = object_of(obj)
    with about(charge.name):
        if location is not None or radius is not None:
            raise InputError("location and radius are for a new empty. Move or scale this object.")
        store.add(owner, charge, settings)
    return charge


def update_charge(obj: Target, **settings: Any) -> None:
    """Change a charge's settings. If one is refused, none is changed."""
    charge = _charge(obj)
    with about(charge.name):
        store.mark(charge, settings)


def charge_settings(obj: Target) -> dict[str, Any]:
    """Return the present value of each of a charge's settings, by name."""
    return store.values(_charge(obj))


def charges(explosion: Target) -> list[bpy.types.Object]:
    """Return the objects that go off in an explosion."""
    return store.of(_explosion(explosion))


def remove_charge(obj: Target) -> None:
    """Undo `add_charge`, for every explosion. The object itself stays."""
    charge = _charge(obj)
    with about(charge.name):
        store.remove(charge)


def add_blast_fields(explosion: Target, strength: float = 1.0) -> list[bpy.types.Object]:
    """Give Blender's rigid bodies a baked explosion's shock, and return the keyed force fields.

    Each body is pushed as its size, its mass and its shelter say, where the shock finds it. Calling
    this again brings them up to date.
    """
    owner = _explosion(explosion)
    with about(owner.name):
        return blast_fields.make(owner, store.of(owner), _STRENGTH.checked(strength))
