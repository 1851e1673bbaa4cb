"""An armature's motion constraints: their rows, their empties, and what they ask of the solver."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import bpy
import numpy as np

from ....core.base.errors import InputError, unknown
from ....core.base.settings import Setting, Values
from ....core.characters.skeleton import Skeleton
from ....core.solvers.motion.request import Constraint
from ...base import units
from ...scene import simulation
from . import store

Row: TypeAlias = bpy.types.PropertyGroup

_TARGET = Setting("target", "object", None, "")
_NAME = Setting("name", "text", "", "")
#: Marks the empties that were made here, which go when their constraint does.
_MADE = "procanim_constraint"


def rows(obj: bpy.types.Object) -> Any:
    return store.stored(obj).constraints


def has_target(row: Row) -> bool:
    return row.kind != "pose"


def targets(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [row.target for row in rows(obj) if row.use and has_target(row) and row.target]


def checked(obj: bpy.types.Object, given: Values, row: Row | None = None) -> Values:
    """Return values fit to store in `row`, or in a new one."""
    values: Values = {}
    for name, value in given.items():
        if name in store.CONSTRAINT:
            values[name] = store.CONSTRAINT[name].checked(value)
        elif name == "target":
            values[name] = simulation.checked_value(_TARGET, value)
        elif name == "clip":
            values[name] = None if value is None else store.clip_named(obj, value)
        elif name == "name":
            values[name] = _NAME.checked(value)
        else:
            raise unknown("constraint setting", name, [*store.CONSTRAINT, "target", "clip", "name"])
    if values.get("target") == obj:
        raise InputError("it cannot be its own constraint's target. Choose another object.")
    if "name" in values and values["name"] in ("", *(r.name for r in rows(obj) if r != row)):
        raise InputError(f"a constraint cannot be named '{values['name']}'. Give it its own name.")
    return values


def add(obj: bpy.types.Object, values: Values) -> Row:
    """Add a constraint with a name of its own. `values` have been checked."""
    title, taken = values["kind"].title(), rows(obj).keys()
    names = (f"{title} {number}" for number in itertools.count(1))
    row = rows(obj).add()
    change(row, {"name": next(name for name in names if name not in taken)} | values)
    return row


def change(row: Row, values: Values) -> None:
    for name, value in values.items():
        setattr(row, name, value)
    row.id_data.update_tag()


def give_empty(row: Row, location: Sequence[float], heading: float) -> None:
    """Add an empty as the constraint's target. `heading` is in radians from +X."""
    obj = row.id_data
    empty = bpy.data.objects.new(f"{obj.name} {row.name}", None)
    empty[_MADE], empty.location, empty.show_name = True, location, True
    if row.kind == "limb":
        empty.empty_display_type, empty.empty_display_size = "SPHERE", 0.08
    else:  # The arrow is its Z axis, laid on the floor.
        empty.empty_display_type = "SINGLE_ARROW" if row.kind != "position" else "PLAIN_AXES"
        empty.empty_display_size = 1.0 if row.kind != "position" else 0.4
    empty.empty_display_size /= units.of(obj)
    empty.rotation_euler = (math.pi / 2, 0, heading + math.pi / 2)
    simulation.collection_of(obj).objects.link(empty)
    row.target = empty


def present(obj: bpy.types.Object, skeleton: Skeleton, kind: str) -> tuple[Sequence[float], float]:
    """Return the character's present position and heading, for a new constraint of this kind."""
    role = store.CONSTRAINT["limb"].default if kind == "limb" else "root"
    left, right, position = (
        obj.matrix_world @ obj.pose.bones[skeleton.names[skeleton.roles.get(name, 0)]].head
        for name in ("left_hip", "right_hip", role)
    )
    if kind != "limb":
        position.z = obj.matrix_world.translation.z
    return position, math.atan2(right.x - left.x, left.y - right.y)


def remove(obj: bpy.types.Object, index: int) -> None:
    """Remove a constraint, and the empty that was made for it unless that has another use."""
    empty = rows(obj)[index].target
    rows(obj).remove(index)
    obj.update_tag()
    if empty and _MADE in empty and not empty.animation_data and not empty.library:
        users = bpy.data.user_map(subset=[empty])[empty]
        if all(isinstance(user, bpy.types.Collection | bpy.types.Scene) for user in users):
            bpy.data.objects.remove(empty)


def fault(row: Row) -> str:
    """Return why a constraint cannot be baked, or "" if it can."""
    asker = f"the constraint '{row.name}'"
    if has_target(row):
        gone = row.target is None or not row.target.users_collection
        return f"{asker} has no target, or that was deleted. Choose one, or remove it." * gone
    try:
        store.require_clip(row.id_data, row.clip, asker)
        store.require_frames(row.clip, asker, row.clip_frame)
    except InputError as error:
        return str(error)
    return ""


def describe(obj: bpy.types.Object) -> list[Any]:
    """Return plain values for the fingerprint, which has the targets from the adapter's inputs."""
    described, order = [], targets(obj)
    for row in (row for row in rows(obj) if row.use):
        if has_target(row):
            what = fault(row) != "" or order.index(row.target), row.kind == "limb" and row.limb
        else:
            what = row.clip and row.clip.name, row.clip_frame
        described.append((row.kind, row.frame, what))
    return described


def asked(row: Row, matrix: np.ndarray | None, origin: np.ndarray) -> Constraint:
    """Return a row as the solver's constraint. `matrix` is that of its target at its frame."""
    if matrix is None:
        return Constraint(
            row.name, row.kind, row.frame, clip=row.clip.name, clip_frame=row.clip_frame
        )
    if not np.isfinite(matrix).all():
        raise InputError(
            f"the place of '{row.target.name}' is not a finite number at frame {row.frame}. "
            "Check its keys, drivers and constraints."
        )
    x, y, z = (matrix[:3, 3] - origin).tolist()
    return Constraint(row.name, row.kind, row.frame, (x, y, z), heading_of(matrix), limb=row.limb)


def heading_of(matrix: np.ndarray) -> float:
    """Return the heading of the Z axis if that is level, as a Single Arrow shows; else of -Y."""
    arrow = matrix[:3, 2]
    x, y, _ = arrow if math.hypot(*arrow[:2]) > abs(arrow[2]) else -matrix[:3, 1]
    return math.atan2(y, x)
