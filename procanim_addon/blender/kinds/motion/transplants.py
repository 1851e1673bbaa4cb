"""The transplants that an artist has asked for on an armature."""

from __future__ import annotations

from typing import Any, TypeAlias

import bpy

from ....core.base.errors import InputError
from ....core.solvers.motion.request import Transplant
from . import store

Row: TypeAlias = bpy.types.PropertyGroup


def rows(obj: bpy.types.Object) -> Any:
    return store.stored(obj).transplants


def of(row: Row) -> Transplant:
    """Return a row as a `Transplant`. A clip that has not been chosen has the name ""."""
    base, donor = (action.name if action else "" for action in (row.base, row.donor))
    return Transplant(base, donor, row.part, None if row.whole else (row.first, row.last))


def add(obj: bpy.types.Object, base: Any, donor: Any, part: Any, frames: Any) -> Row:
    """Add a transplant, or raise InputError and change nothing."""
    values = {"base": store.clip_named(obj, base), "donor": store.clip_named(obj, donor)}
    plain = {"part": part, "whole": frames is None}
    try:
        plain |= {} if frames is None else dict(zip(("first", "last"), frames, strict=True))
    except (TypeError, ValueError):
        raise InputError(f"frames cannot be {frames!r}. Give (first, last).") from None
    values |= {name: store.TRANSPLANT[name].checked(value) for name, value in plain.items()}
    row = rows(obj).add()
    for name, value in values.items():
        setattr(row, name, value)
    if why := fault(row):
        rows(obj).remove(len(rows(obj)) - 1)
        raise InputError(why)
    obj.update_tag()
    return row


def fault(row: Row) -> str:
    """Return why a transplant cannot be baked, or "" if it can."""
    asker = "a transplant"
    try:
        for action in (row.base, row.donor):
            store.require_clip(row.id_data, action, asker)
        store.require_frames(row.donor, asker, *(() if row.whole else (row.first, row.last)))
    except InputError as error:
        return str(error)
    if row.base == row.donor:
        return f"{asker} has '{row.base.name}' for both its base and its donor. Choose two clips."
    if not row.whole and row.last <= row.first:
        return f"{asker} takes frames {row.first} to {row.last}. Put the first before the last."
    return ""
