"""Fast reads and writes of an F-curve's keys, as arrays.

`foreach_get` calls a getter for every key, which makes a thousand-key channel ten times slower than
its arithmetic, and live edits of large actions too slow. So the keys are viewed in Blender's own
memory, once that view has been checked against `foreach_get` in this Blender. Until then, or if the
check fails, `foreach_get` is used.
"""

from __future__ import annotations

import ctypes
import functools

import bpy
import numpy as np

#: Blender's BezTriple: the offset and type of each property in use.
_FIELDS = {
    "handle_left": (0, "2f4"),
    "co": (12, "2f4"),
    "handle_right": (24, "2f4"),
    "interpolation": (48, "u1"),
    "handle_left_type": (49, "u1"),
    "handle_right_type": (50, "u1"),
    "type": (54, "u1"),
    "easing": (55, "u1"),
    "back": (56, "f4"),
    "amplitude": (60, "f4"),
    "period": (64, "f4"),
}
_KEY = np.dtype(
    {
        "names": list(_FIELDS),
        "offsets": [offset for offset, _ in _FIELDS.values()],
        # NumPy copies a pair of floats several times faster as one complex number.
        "formats": [kind.replace("2f4", "c8") for _, kind in _FIELDS.values()],
        "itemsize": 72,
    }
)

#: What decides a curve's values. Handle types do so only through the handles' positions.
_VALUE_PROPERTIES = np.dtype([(name, _KEY[name]) for name in _FIELDS if not name.endswith("type")])

#: Whether the view is right; None until a curve with two keys has been seen.
layout_holds: bool | None = None


def _view(curve: bpy.types.FCurve) -> np.ndarray | None:
    """Return the keys in Blender's memory, or None. Adding or removing a key invalidates it."""
    global layout_holds
    keys = curve.keyframe_points
    count = len(keys)
    if layout_holds is None and count > 1:
        layout_holds = keys[1].as_pointer() - keys[0].as_pointer() == _KEY.itemsize
        layout_holds = layout_holds and all(
            read(curve, name).tobytes() == _read_by_key(curve, name).tobytes() for name in _FIELDS
        )
    if not layout_holds or not count:
        return None
    memory = (ctypes.c_char * (count * _KEY.itemsize)).from_address(keys[0].as_pointer())
    return np.frombuffer(memoryview(memory), _KEY)


def _is_float(name: str) -> bool:
    return name in _FIELDS and _FIELDS[name][1] != "u1"


def _is_pair(name: str) -> bool:
    return name in _FIELDS and _FIELDS[name][1] == "2f4"


def _read_by_key(curve: bpy.types.FCurve, name: str) -> np.ndarray:
    count = len(curve.keyframe_points)
    values: np.ndarray = np.empty(
        (count, 2) if _is_pair(name) else count, np.float32 if _is_float(name) else np.int32
    )
    curve.keyframe_points.foreach_get(name, values.ravel())
    return values if _is_float(name) else values.astype(np.uint8)


def read(curve: bpy.types.FCurve, name: str) -> np.ndarray:
    """Return a copy of one property: float32, (n, 2) for a point or handle, uint8 for an enum."""
    view = _view(curve) if name in _FIELDS else None
    if view is None:
        return _read_by_key(curve, name)
    values = view[name].copy()
    return values.view(np.float32).reshape(-1, 2) if _is_pair(name) else values


def value_properties(curve: bpy.types.FCurve) -> np.ndarray:
    """Return a copy of the properties that decide the curve's values, with one row for each key."""
    names, view = list(_VALUE_PROPERTIES.names or ()), _view(curve)
    if view is not None:
        return view[names].astype(_VALUE_PROPERTIES)
    rows = np.empty(len(curve.keyframe_points), _VALUE_PROPERTIES)
    for name in names:
        rows[name] = read(curve, name).ravel().view(_VALUE_PROPERTIES[name])
    return rows


def write(curve: bpy.types.FCurve, **columns: np.ndarray | str) -> None:
    """Set properties of all keys, each to an array of one value per key or to an enum's name."""
    view, keys = _view(curve), curve.keyframe_points
    for name, given in columns.items():
        values = np.full(len(keys), code(name, given)) if isinstance(given, str) else given
        if view is None or name not in _FIELDS:
            keys.foreach_set(
                name, values.astype(np.float32 if _is_float(name) else np.int32).ravel()
            )
        elif _is_pair(name):
            view[name] = np.ascontiguousarray(values, np.float32).view(np.complex64)[:, 0]
        else:
            view[name] = values


@functools.cache
def code(name: str, choice: str) -> int:
    """Return the number of a choice of one of a keyframe's enums."""
    return bpy.types.Keyframe.bl_rna.properties[name].enum_items[choice].value


@functools.lru_cache(8)
def _weights(count: int) -> np.ndarray:
    return np.arange(1, 2 * count, 2, dtype=np.uint64)


def checksum(curve: bpy.types.FCurve) -> int:
    """Return a checksum of the keys, fast enough to take of every curve at every update."""
    view = _view(curve)
    if view is None:
        return hash(tuple(read(curve, name).tobytes() for name in _FIELDS))
    words = view.view(np.uint64)
    return int(words.dot(_weights(1 << len(words).bit_length())[: len(words)]))
