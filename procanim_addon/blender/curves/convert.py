"""Gives channels a curve type, rebuilds them after edits, and removes the type again."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np

from ...core.base.errors import InputError, about
from ...core.curves.chain import CONTINUITIES, Chain
from ...core.curves.splines import SAME_FRAME, TYPES, Style, is_closed, short_way_signs, spline
from ..base import key_arrays
from . import channel as channels
from . import edits, keys, originals
from .channel import Channel
from .keys import Controls


def whole_groups(chosen: list[Channel]) -> list[list[Channel]]:
    """Return the group (see `Channel.group`) of each chosen channel, each group once."""
    groups = (channel.group() for channel in chosen)
    return list({group[0].curve.as_pointer(): group for group in groups}.values())


def set_style(chosen: list[Channel], style: Style) -> None:
    """Convert all the channels, or raise and leave them all as they were."""
    writes = [write for group in whole_groups(chosen) for write in _plan(group, style)]
    for write in writes:
        write()


def refresh(channel: Channel, in_place: bool = False) -> None:
    """Rebuild an edited channel. `in_place` is for the middle of a drag.

    Blender then holds pointers to the keys, so none may be added, removed or negated.
    """
    group = [channel] if in_place else [member for member in channel.group() if member.record]
    try:
        for write in _plan(group, None, in_place):
            write()
    except InputError as error:
        channel.record["problem"] = str(error)


def _plan(
    group: list[Channel], style: Style | None, in_place: bool = False
) -> list[Callable[[], None]]:
    """Compute a group's curves and return the functions that write them.

    All that can be refused happens here. Without a style, each channel keeps its own.
    """
    read = []
    for channel in group:
        with about(channel.name):
            channel.require_editable()
            if style:
                _require_convertible(channel, style)
            read.append(_read(channel, style))
    controls = [found for found, _ in read]
    lap_sign = (group[0].record or {}).get("lap_sign", 1) if in_place else 1
    if len(group) == 4:
        controls, lap_sign = _shortest_path(controls)

    writes: list[Callable[[], None]] = []
    for channel, points, (_, saved) in zip(group, controls, read, strict=True):
        own = style or channel.style
        assert own is not None
        with about(channel.name):
            chain = spline(points.points, own, points.continuity, lap_sign)
        if not in_place or _fits_in_place(channel, chain):
            writes.append(functools.partial(_write, channel, own, points, chain, saved, lap_sign))
    return writes


def _read(channel: Channel, style: Style | None) -> tuple[Controls, bytes]:
    """Return a channel's current control points, and its saved original keys."""
    record = channel.record
    if record is None:
        saved, controls = originals.save(channel.curve)
        return controls.in_order(), saved
    controls = edits.controls(channel)
    if not len(controls.ids):
        raise InputError("the channel has no keys. Insert some first.")
    if record["period"] and style and style.period != record["period"]:
        controls = originals.unwrapped(controls, record["originals"], record["period"])
    return controls, record["originals"]


def _require_convertible(channel: Channel, style: Style) -> None:
    modifiers = channel.curve.modifiers
    if style.period and modifiers and modifiers[0].type != "CYCLES":
        raise InputError(
            "Wrap needs a Cycles modifier, which must come first. "
            "Remove the channel's modifiers, turn Wrap on, and add them again."
        )
    if (
        style.period
        and modifiers
        and {modifiers[0].mode_before, modifiers[0].mode_after} != {"REPEAT"}
    ):
        raise InputError(
            "its Cycles modifier does not simply repeat. Remove that, or leave Wrap off."
        )
    if channel.is_switch():
        raise InputError("it only switches on and off or between choices. Leave it as it is.")
    if channels.is_companion(channel.curve):
        raise InputError("it holds the points of a channel that is gone. Delete it.")


def _shortest_path(group: list[Controls]) -> tuple[list[Controls], int]:
    """Negate whole quaternions where that shortens the turn. Also return the sign after a wrap."""
    shared = functools.reduce(np.intersect1d, (controls.points[:, 0] for controls in group))
    if not shared.size:
        return group, 1
    quaternions = np.transpose([np.interp(shared, *controls.points.T) for controls in group])
    signs = short_way_signs(np.vstack([quaternions, quaternions[:1]]))
    # A key that only some of the four have goes with the whole quaternion before it.
    before = (np.searchsorted(shared, c.points[:, 0], "right").clip(1) - 1 for c in group)
    negated = [c.negate(signs[rows] < 0) for c, rows in zip(group, before, strict=True)]
    return negated, int(signs[-1])


def _fits_in_place(channel: Channel, chain: Chain) -> bool:
    """Return whether the chain can be written without adding, removing or sorting keys."""
    frames = key_arrays.read(channel.controls_curve, "co")[:, 0]
    if np.any(frames[1:] < frames[:-1]) or len(chain.points) != len(channel.curve.keyframe_points):
        return False
    if channel.companion:  # Edits to the generated curve are taken in once, after the drag.
        return keys.digest(key_arrays.read(channel.curve, "co")) == channel.record["digest"]
    return True


def _write(
    channel: Channel, style: Style, controls: Controls, chain: Chain, saved: bytes, lap_sign: int
) -> None:
    curve, record = channel.curve, channel.record
    fresh = record is None
    if fresh:
        fields = {"originals": saved, "extrapolation": curve.extrapolation}
        record = channel.new_record(fields | {"companion": "", "own_cycles": False})
        curve.extrapolation = "CONSTANT"
    _set_cycles(curve, record, bool(style.period))

    if TYPES[style.kind].on_curve:
        _write_on_curve(channel, controls, chain)
        seam = chain.points[[0, -1], 1]
    else:
        if style.period and is_closed(controls.points[:, 0], style.period):
            controls.points[-1, 1] = controls.points[0, 1] * lap_sign
        seam = controls.points[[0, -1], 1]
        _write_companion(channel, controls, fresh)
        keys.write_chain(curve, chain)
        key_arrays.write(
            curve,
            period=keys.generated_marks(len(chain.points)),
            amplitude=0 * chain.owners,
        )
        written = np.hstack([chain.points, chain.owners[:, None]], dtype="<f4", casting="unsafe")
        record.pop("written", None)  # Blender cuts bytes at a zero when it assigns over old ones.
        record["written"] = written.tobytes()
        record["points_digest"] = keys.digest(controls.points)
    record.update(
        {
            "kind": style.kind,
            "tension": style.tension,
            "period": float(style.period or 0),
            "lap_sign": lap_sign,
            "seam": seam.astype(np.float32).tolist(),
            "digest": keys.digest(chain.points),
            "handles_digest": keys.handles_digest(chain),
            "problem": "",
        }
    )
    _tag(channel)


def _write_on_curve(channel: Channel, controls: Controls, chain: Chain) -> None:
    curve, record = channel.curve, channel.record
    keys.write_chain(curve, chain)
    # Only the key that closes a wrap can be one too many.
    extra = len(chain.points) - len(controls.ids)
    marks = controls.marks()
    if extra:
        marks = {
            name: np.append(marks[name], keys.CLOSING_MARK if name == "period" else 0)
            for name in marks
        }
    key_arrays.write(curve, **marks)
    if record["companion"]:
        ids = np.append(controls.ids, [keys.NEW] * extra).astype(int)
        originals.restore_extras(curve, ids, record["extras"])
        channels.remove_companion(channel.action, record, channel.owner)
        del record["written"], record["extras"]


def _write_companion(channel: Channel, controls: Controls, fresh: bool) -> None:
    record, companion = channel.record, channel.companion
    if companion is None:
        count = len(channel.curve.keyframe_points)
        ids = np.arange(count) if fresh else Controls.of(channel.curve).ids
        record["extras"] = originals.save_extras(channel.curve, ids, record["originals"])
        companion = channel.add_companion()
        record["companion"] = companion.data_path
    keys.write_polyline(companion, controls.points)
    key_arrays.write(companion, **controls.marks())


def _set_cycles(curve: bpy.types.FCurve, record: dict, wanted: bool) -> None:
    present = bool(curve.modifiers) and curve.modifiers[0].type == "CYCLES"
    if wanted and not curve.modifiers:
        curve.modifiers.new("CYCLES")
        record["own_cycles"] = True
    elif not wanted and record["own_cycles"]:
        if present:
            curve.modifiers.remove(curve.modifiers[0])
        record["own_cycles"] = False


def _tag(channel: Channel) -> None:
    # Bulk writes tell nobody, so the scene would go on playing its copy of the old keys.
    channel.action.update_tag(refresh={"TIME"})


def _editable(chosen: list[Channel], typed: bool) -> list[Channel]:
    """Return the chosen channels' groups. Raise unless all are editable and, if asked, typed."""
    members = [channel for group in whole_groups(chosen) for channel in group]
    for channel in members:
        with about(channel.name):
            channel.require_editable()
            if typed and channel.record is None:
                raise InputError("it has no curve type. Give it one first.")
    return members


def restore(chosen: list[Channel]) -> None:
    """Give channels Blender's own interpolation again, with their original handles."""
    for channel in _editable(chosen, typed=False):
        if record := channel.record:
            controls, saved = _read(channel, Style("linear"))
            _set_cycles(channel.curve, record, False)
            channel.curve.extrapolation = record["extrapolation"]
            originals.restore(channel.curve, controls, saved)
            if record["companion"]:
                originals.restore_extras(channel.curve, controls.ids, record["extras"])
            channels.forget(channel.action, record, channel.owner)
            _tag(channel)


def set_continuity(chosen: list[Channel], frames: list[float], continuity: int) -> None:
    """Set the continuity of the control points at these frames."""
    members = _editable(chosen, typed=True)
    changed = []
    for channel in members:
        controls, kind = Controls.of(channel.controls_curve), TYPES[channel.record["kind"]]
        hits = np.abs(np.subtract.outer(controls.points[:, 0], frames)) <= SAME_FRAME
        with about(channel.name):
            if continuity > kind.smoothest:
                raise InputError(
                    f"a {kind.label} curve cannot be {CONTINUITIES[continuity].upper()}. "
                    "Choose a lower continuity, or the Natural or B-Spline type."
                )
            if not hits.any(axis=0).all() and channel.curve in [c.curve for c in chosen]:
                missing = frames[hits.any(axis=0).argmin()]
                raise InputError(f"it has no control point at frame {missing:g}. Name one's frame.")
        at = hits.any(axis=1)
        period = channel.record["period"]
        if period and is_closed(controls.points[:, 0], period):
            at[0] |= at[-1]  # The seam's two keys are one point.
        changed.append(replace(controls, continuity=np.where(at, continuity, controls.continuity)))
    for channel, controls in zip(members, changed, strict=True):
        key_arrays.write(channel.controls_curve, amplitude=controls.marks()["amplitude"])
    for channel in members:
        refresh(channel)


def sample_to_keys(chosen: list[Channel], sampler: Callable[[Chain], np.ndarray]) -> None:
    """Replace curves by plain linear keys, for good. A wrap goes on repeating."""
    members, polylines = _editable(chosen, typed=True), []
    for channel in members:
        if edits.was_edited(channel):
            refresh(channel)
        with about(channel.name):
            if channel.record["problem"]:
                raise InputError(channel.record["problem"])
            polylines.append(sampler(keys.read_chain(channel.curve)))
    for channel, points in zip(members, polylines, strict=True):
        channels.forget(channel.action, channel.record, channel.owner)
        channel.curve.keyframe_points.clear()
        keys.write_polyline(channel.curve, points)
        channel.curve.keyframe_points.handles_recalc()
        _tag(channel)
