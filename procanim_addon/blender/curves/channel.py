"""An F-curve together with ProcAnim's record of it, which is kept on the action."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...core.base.errors import InputError
from ...core.base.formats import is_newer, require_supported
from ...core.curves.splines import Style
from ..base import compat

FORMAT = 1
RECORDS = "procanim_curves"
#: Starts the name of the custom property that a companion animates.
_COMPANION = "Points: "


def records(action: bpy.types.Action) -> Any:
    """Return an action's records by name; none if a newer ProcAnim wrote them."""
    stored = action.get(RECORDS)
    return stored["channels"] if stored and not is_newer(stored["format"], FORMAT) else {}


def is_companion(curve: bpy.types.FCurve) -> bool:
    """Return whether an F-curve holds the control points of another."""
    return f'["{_COMPANION}' in curve.data_path


@dataclass(frozen=True)
class Channel:
    """An F-curve of an action, through which its record and its companion are found."""

    curve: bpy.types.FCurve
    slot: int
    siblings: Any  # The collection of F-curves that it is in.
    owner: bpy.types.ID | None = None  # What it animates, where the caller knows.
    dragged: bool = False  # Its last edit was a drag, as opposed to inserting keys.

    @property
    def action(self) -> bpy.types.Action:
        return self.curve.id_data

    @property
    def name(self) -> str:
        return f"{self.curve.data_path}[{self.curve.array_index}]"

    @functools.cached_property
    def _record_names(self) -> list[str]:
        """The name of its record, and the name in a file from before slots."""
        # A property's name is limited to 63 bytes, and a data path is not.
        names = (f"{slot} {self.name}".encode() for slot in (self.slot, 0))
        return [hashlib.sha256(name).hexdigest()[:16] for name in names]

    @property
    def record(self) -> Any:
        """What the action stores of its type; None while it has Blender's own interpolation."""
        found = records(self.action)
        return found.get(self._record_names[0]) or found.get(self._record_names[1])

    @property
    def style(self) -> Style | None:
        record = self.record
        return record and Style(record["kind"], record["tension"], record["period"] or None)

    @property
    def companion(self) -> bpy.types.FCurve | None:
        record = self.record
        return self.siblings.find(record["companion"]) if record and record["companion"] else None

    @property
    def controls_curve(self) -> bpy.types.FCurve:
        """The F-curve whose keys are the control points."""
        return self.companion or self.curve

    def new_record(self, fields: dict[str, Any]) -> Any:
        if RECORDS not in self.action:
            self.action[RECORDS] = {"format": FORMAT, "channels": {}}
        location = {
            "slot": self.slot,
            "path": self.curve.data_path,
            "index": self.curve.array_index,
        }
        records(self.action)[self._record_names[0]] = fields | location
        return self.record

    def group(self) -> list[Channel]:
        """Return the channels that change together: a quaternion's four, or else this one."""
        path = self.curve.data_path
        if not path.endswith("rotation_quaternion"):
            return [self]
        curves = (self.siblings.find(path, index=index) for index in range(4))
        return [replace(self, curve=curve) for curve in curves if curve]

    def require_editable(self) -> None:
        curve, stored = self.curve, self.action.get(RECORDS)
        if self.action.library or self.action.override_library:
            raise InputError("its action is linked from another file. Make the action local.")
        if stored:
            require_supported(stored["format"], FORMAT, "its action's curve data")
        if any(c.lock or (c.group and c.group.lock) for c in (curve, self.controls_curve)):
            raise InputError("the channel is locked. Unlock it in the Graph Editor.")
        if not curve.keyframe_points:
            raise InputError("the channel has no keys. Insert some first.")

    def is_switch(self) -> bool:
        """Return whether it animates a checkbox or a choice, which Blender never interpolates."""
        if self.curve.keyframe_points[0].interpolation != "CONSTANT":
            return False
        for user in [self.owner] if self.owner else _users(self.action, self.slot):
            with contextlib.suppress(ValueError):
                value = user.path_resolve(self.curve.data_path)
                is_array = hasattr(value, "__len__") and not isinstance(value, str | set)
                return isinstance(value[0] if is_array else value, bool | str | set)
        return False

    def add_companion(self) -> bpy.types.FCurve:
        """Add an F-curve for the control points, on a custom property that nothing reads.

        A bone's goes on the bone, so that the Graph Editor shows and hides the two together.
        """
        path, bone = self.curve.data_path, ""
        if path.startswith('pose.bones["'):
            bone = path[: path.index('"]') + 2]
        tail = path[len(bone) :].lstrip(".").replace('"', "").replace("\\", "")
        stem = f"{tail}[{self.curve.array_index}]".encode()[-48:].decode(errors="ignore")
        name, number = _COMPANION + stem, 1
        while self.siblings.find(f'{bone}["{name}"]'):
            name, number = f"{_COMPANION}{stem} {number}", number + 1
        companion = self.siblings.new(f'{bone}["{name}"]')
        companion.color_mode, companion.color = "CUSTOM", (0.6, 0.6, 0.6)
        if self.curve.group:
            companion.group = self.curve.group
        for holder in _holders(self.action, self.slot, companion.data_path, self.owner):
            holder[name] = 0.0
        return companion


def _users(action: bpy.types.Action, slot: int) -> Iterator[bpy.types.ID]:
    """Yield the data-blocks that an action's slot animates."""
    for user in bpy.data.user_map(subset=[action])[action]:
        for block in (user, getattr(user, "node_tree", None)):
            animation = getattr(block, "animation_data", None)
            if (
                animation
                and animation.action == action
                and slot in (0, compat.slot_handle(animation))
            ):
                yield block


def _holders(
    action: bpy.types.Action, slot: int, path: str, owner: bpy.types.ID | None
) -> Iterator[Any]:
    """Yield whatever has, or is to have, the custom property at a companion's path."""
    bone = path[: path.rindex(f'["{_COMPANION}')]
    for user in [owner] if owner and action.users == 1 else _users(action, slot):
        try:
            if not user.library:
                yield user.path_resolve(bone) if bone else user
        except ValueError:  # The action animates a bone that this rig lacks.
            continue


def remove_companion(
    action: bpy.types.Action, record: Any, owner: bpy.types.ID | None = None
) -> None:
    """Remove a record's companion and, unless another action uses it, its custom property."""
    path, siblings = record["companion"], _siblings(action, record["slot"])[1]
    if not path:
        return
    if companion := siblings and siblings.find(path):
        siblings.remove(companion)
    # Another action may have a companion on the same property.
    others = (r for other in bpy.data.actions if other != action for r in records(other).values())
    if not any(other["companion"] == path for other in others):
        for holder in _holders(action, record["slot"], path, owner):
            holder.pop(path[path.rindex(f'["{_COMPANION}') + 2 : -2], None)
    record["companion"] = ""


def forget(action: bpy.types.Action, record: Any, owner: bpy.types.ID | None = None) -> None:
    """Delete a record and its companion, and leave the channel's keys as they are."""
    remove_companion(action, record, owner)
    del records(action)[record.name]
    if not records(action):
        del action[RECORDS]


def _siblings(action: bpy.types.Action, slot: int) -> tuple[int, Any]:
    by_slot = compat.curves_by_slot(action)
    slot = slot or next(iter(by_slot), 0)
    return slot, by_slot.get(slot)


def of_curve(curve: bpy.types.FCurve) -> Channel:
    """Return the channel of an F-curve; for a companion, the channel whose points it holds."""
    action = curve.id_data
    by_slot = compat.curves_by_slot(action) if isinstance(action, bpy.types.Action) else {}
    for slot, siblings in by_slot.items():
        if siblings.find(curve.data_path, index=curve.array_index) != curve:
            continue
        for record in records(action).values() if is_companion(curve) else ():
            if record["companion"] == curve.data_path and record["slot"] in (0, slot):
                real = siblings.find(record["path"], index=record["index"])
                return Channel(real or curve, slot, siblings)
        return Channel(curve, slot, siblings)
    raise InputError("Only the channels of an action can have a curve type, not drivers or strips.")


def of_property(target: Any, data_path: str, index: int | None) -> list[Channel]:
    """Return the channels that animate a property of a data-block, or of a part such as a bone."""
    candidates = []
    if isinstance(target, bpy.types.ID):
        candidates.append((target, data_path))
    try:
        prop = target.path_resolve(data_path, False)
        candidates.append((prop.id_data, prop.path_from_id()))
    except (ValueError, AttributeError):
        if not candidates:
            raise InputError(f"{target!r} has no property '{data_path}'. Check the name.") from None
    for block, path in candidates:
        animation = getattr(block, "animation_data", None)
        slot = compat.slot_handle(animation) if animation else 0
        siblings = (
            animation and animation.action and compat.curves_by_slot(animation.action).get(slot)
        )
        if not siblings:
            continue
        if index is None:
            curves = [curve for curve in siblings if curve.data_path == path]
        else:
            curves = [curve for curve in [siblings.find(path, index=index)] if curve]
        if curves:
            return [Channel(curve, slot, siblings, block) for curve in curves]
    which = data_path if index is None else f"{data_path}[{index}]"
    raise InputError(f"'{target.id_data.name}' has no keys on {which}. Insert some first.")


def of_record(action: bpy.types.Action, record: Any) -> Channel | None:
    """Return the channel that a record describes, or None if its F-curve is gone."""
    slot, siblings = _siblings(action, record["slot"])
    curve = siblings and siblings.find(record["path"], index=record["index"])
    return Channel(curve, slot, siblings) if curve else None
