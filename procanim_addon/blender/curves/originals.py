"""Saves a channel's keys from before it had a type, and restores them when the type is removed."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.curves.splines import is_closed
from ..base import key_arrays
from . import keys
from .keys import NEW, Controls

#: The stored record of one key. Fields are named after the key's properties.
_KEY = np.dtype(
    [(name, "<f4", 2) for name in ("co", "handle_left", "handle_right")]
    + [(name, "<f4") for name in ("amplitude", "period", "back")]
    + [(name, "u1") for name in ("interpolation", "handle_left_type", "handle_right_type")]
)
#: Lost only when the keys move to a companion, so read only then.
_EXTRA = np.dtype([("type", "u1"), ("easing", "u1")])


def _read(curve: bpy.types.FCurve, dtype: np.dtype) -> np.ndarray:
    rows = np.empty(len(curve.keyframe_points), dtype)
    for name in dtype.names or ():
        rows[name] = key_arrays.read(curve, name)
    return rows


def save(curve: bpy.types.FCurve) -> tuple[bytes, Controls]:
    """Return the stored form of the keys, and the control points that they become."""
    rows = _read(curve, _KEY)
    return rows.tobytes(), Controls.plain(rows["co"], np.arange(len(rows)))


def save_extras(curve: bpy.types.FCurve, ids: np.ndarray, saved: bytes) -> bytes:
    """Return the stored form of the keys' `_EXTRA` fields. `ids` has one for each key."""
    rows = np.zeros(len(saved) // _KEY.itemsize, _EXTRA)
    known = (ids != NEW) & (ids < len(rows))
    rows[ids[known]] = _read(curve, _EXTRA)[known]
    return rows.tobytes()


def _rows(saved: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each key's saved row (zeros for a new or pasted key), and which keys have one."""
    known = (ids != NEW) & (ids < len(saved))
    rows = np.zeros(len(ids), saved.dtype)
    rows[known] = saved[ids[known]]
    return rows, known


def restore_extras(curve: bpy.types.FCurve, ids: np.ndarray, extras: bytes) -> None:
    rows, _ = _rows(np.frombuffer(extras, _EXTRA), ids)
    key_arrays.write(curve, type=rows["type"], easing=rows["easing"])


def unwrapped(controls: Controls, saved: bytes, period: float) -> Controls:
    """Give the last key, which Wrap tied to the first, its own value back unless it was edited."""
    if not is_closed(controls.points[:, 0], period):
        return controls
    rows, known = _rows(np.frombuffer(saved, _KEY), controls.ids[[0, -1]])
    signs = np.where(controls.negated[[0, -1]], -1, 1)
    if known.all() and controls.points[0, 1] == signs[0] * rows["co"][0, 1]:
        controls.points[-1, 1] = signs[1] * rows["co"][1, 1]
    return controls


def restore(curve: bpy.types.FCurve, controls: Controls, saved: bytes) -> None:
    """Make the control points ordinary keys. A key that was moved takes its handles along."""
    originals = np.frombuffer(saved, _KEY)
    rows, known = _rows(originals, controls.ids)
    for name in ("handle_left_type", "handle_right_type"):
        rows[name][~known] = key_arrays.code(name, "AUTO_CLAMPED")
    rows["interpolation"][~known] = key_arrays.code("interpolation", "BEZIER")
    for name, default in (("amplitude", 0.8), ("period", 4.1), ("back", 1.70158)):
        rows[name][~known] = default
    offsets = controls.negate(controls.negated).points - rows["co"]
    for name in ("co", "handle_left", "handle_right"):
        rows[name] = rows[name] + offsets
    keys.resize(curve, len(rows))
    key_arrays.write(curve, **{name: rows[name] for name in _KEY.names or ()})
    if offsets.any() or len(rows) != len(originals):
        curve.keyframe_points.handles_recalc()
