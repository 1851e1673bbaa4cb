"""Rebuilds typed curves as their keys are edited. A file without any has no handler at all."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy
from bpy.app import handlers

from ..base import compat, events, key_arrays
from . import channel as channels
from . import convert, edits, renames

#: By an action's session_uid, then by (slot, path, index): each curve's `_state` when last seen.
_seen: dict[int, dict[tuple[int, str, int], tuple[int, int]]] = {}
#: Records edited in a drag, which get a full rebuild after it: session_uid and name.
_dragged: set[tuple[int, str]] = set()


def refresh(quickly: bool = False) -> None:
    """Rebuild every edited channel.

    `quickly` halves the search: once a companion is found edited, generated curves that still
    have as many keys wait for the next call.
    """
    for action in bpy.data.actions:
        if not action.library and channels.records(action):
            _refresh_action(action, _is_dragging(), quickly)


def _refresh_action(action: bpy.types.Action, dragging: bool, quickly: bool) -> None:
    curves = {
        (slot, curve.data_path, curve.array_index): curve
        for slot, siblings in compat.curves_by_slot(action).items()
        for curve in siblings
    }
    before = _seen.get(action.session_uid, {})
    now = {
        location: _state(curve)
        for location, curve in curves.items()
        if channels.is_companion(curve)
    }
    if quickly and any(state != before.get(location) for location, state in now.items()):
        for record in channels.records(action).values():
            location = record["slot"], record["path"], record["index"]
            if (
                record["companion"]
                and location in before
                and location in curves
                and before[location][0] == len(curves[location].keyframe_points)
            ):
                now[location] = before[location]
    now |= {location: _state(curve) for location, curve in curves.items() if location not in now}
    _seen[action.session_uid] = now
    everything = before.keys() != now.keys()  # Channels came, went or were renamed.
    edited = (
        curves[location] for location in now if everything or now[location] != before[location]
    )
    changed = list({c.curve.as_pointer(): c for c in map(channels.of_curve, edited)}.values())
    records = channels.records(action)
    lost = [r for r in records.values() if not channels.of_record(action, r)] if everything else []
    renames.relink(action, changed, lost)
    names = list(records.keys()) if everything else [c.record.name for c in changed if c.record]
    names += [name for uid, name in _dragged if uid == action.session_uid and not dragging]
    for name in dict.fromkeys(names):
        if record := channels.records(action).get(name):
            _refresh_record(action, record, dragging)


def _state(curve: bpy.types.FCurve) -> tuple[int, int]:
    return len(curve.keyframe_points), key_arrays.checksum(curve)


def _refresh_record(action: bpy.types.Action, record: Any, dragging: bool) -> None:
    key = action.session_uid, record.name
    channel = channels.of_record(action, record)
    if channel is None:
        channels.forget(action, record)
    elif channel.record["companion"] and not (
        channel.companion and channel.companion.keyframe_points
    ):
        channels.forget(action, channel.record)  # Without its points it is an ordinary curve.
    elif edits.was_edited(channel) or channel.record["problem"] or key in _dragged:
        convert.refresh(replace(channel, dragged=key in _dragged), in_place=dragging)
        if channel.record["problem"]:  # Look again next time: unlocking, for one, changes no key.
            _seen.pop(action.session_uid, None)
        _dragged.discard(key)
        if dragging:
            if channel.companion and channel.companion.select:
                channel.curve.select = True  # Unselected, it is drawn too faintly to shape.
            _dragged.add(key)
            events.start_timer(_after_drag, first_interval=0.05)


def _is_dragging() -> bool:
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)
    return any(
        op.bl_idname.startswith(("TRANSFORM_", "GRAPH_", "ACTION_", "POSE_"))
        for op in running
        if op
    )


def _after_drag() -> float | None:
    if _is_dragging():
        return 0.05
    refresh()
    _dragged.clear()
    events.redraw()
    return None


def _before_update(*_: Any) -> None:
    """Rebuild before the update, so that the scene is evaluated once, with the right curve."""
    depsgraph = bpy.context.view_layer.depsgraph
    if not depsgraph or any(map(depsgraph.id_type_updated, ("ACTION", "ARMATURE"))):
        refresh(quickly=True)


def _before_frame(scene: bpy.types.Scene, *_: Any) -> None:
    """Rebuild, since a script may edit a key and go to a frame with no update in between."""
    if scene == bpy.context.scene:
        refresh()


def _before_save(*_: Any) -> None:
    refresh()


def _listen(wanted: bool) -> None:
    pairs = [(handlers.depsgraph_update_pre, _before_update), (handlers.save_pre, _before_save)]
    if bpy.app.background:
        pairs.append((handlers.frame_change_pre, _before_frame))
    for listeners, listener in pairs:
        if wanted and listener not in listeners:
            listeners.append(listener)
        elif not wanted and listener in listeners:
            listeners.remove(listener)


@handlers.persistent
def watch(*_: Any) -> None:
    """Listen for edits if, and only if, the file has typed curves."""
    _seen.clear()
    _listen(any(channels.RECORDS in action for action in bpy.data.actions))


def stop() -> None:
    _listen(False)
    events.stop_timers(_after_drag)
