"""Digests of plain values, arrays and keys. Files keep them, so their values must not change."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from . import key_arrays
from .bulk import column

Channels = set[tuple[str, int]]

_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM", "STRING")
_COSMETIC = (
    "name",
    "show_",
    "is_",
    "active",
    "select",
    "use_pin",
    "open_",
    "action_slot",
    "last_slot",
)


def digest(parts: Any) -> str:
    """Return a short hash of plain values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stored_values(
    struct: Any, animated: Channels, names: Iterable[str] | None = None, skip: tuple[str, ...] = ()
) -> Iterator[Any]:
    """Yield (name, index, value) for a struct's stored values, except the animated ones.

    Zeros are left out, so that an option which a later Blender adds, switched off, changes nothing.
    Its stated defaults would not do for that: they differ between versions.
    """
    properties = struct.bl_rna.properties
    for prop in properties if names is None else (properties[n] for n in names if n in properties):
        name = prop.identifier
        if prop.type not in _PLAIN or prop.is_readonly or name.startswith(_COSMETIC + skip):
            continue
        path = struct.path_from_id(name) if animated else ""
        value = getattr(struct, name)
        for index, item in enumerate(
            sorted(value) if type(value) is set else np.ravel(value).tolist()
        ):
            if item and (path, index) not in animated:
                yield name, index, item


def bulk(items: Any, name: str, width: int, dtype: type = np.float32) -> str:
    """Return a hash of one property of all of a collection's items."""
    return hashed(column(items, name, dtype, width))


def hashed(values: np.ndarray) -> str:
    """Return a hash of an array's bytes."""
    return hashlib.sha256(values.tobytes()).hexdigest()


def plain_keys(curve: bpy.types.FCurve) -> list[Any]:
    """Return what defines a curve, except Back and Elastic settings and an Envelope's points."""
    return [
        *(curve.data_path, curve.array_index, curve.mute, curve.extrapolation),
        *(hashed(key_arrays.read(curve, name)) for name in ("co", "handle_left", "handle_right")),
        *(hashed(key_arrays.read(curve, n).astype(np.int32)) for n in ("interpolation", "easing")),
        bulk(curve.sampled_points, "co", 2),
        *((modifier.type, *stored_values(modifier, set())) for modifier in curve.modifiers),
    ]


def keys_digest(curve: bpy.types.FCurve) -> list[Any]:
    """Return everything that decides a curve's values. For most curves that is `plain_keys`."""
    found = plain_keys(curve)
    eased = [key_arrays.code("interpolation", name) for name in ("BACK", "ELASTIC")]
    if any(code in key_arrays.read(curve, "interpolation") for code in eased):
        found.append(hashed(key_arrays.value_properties(curve)))
    for modifier in curve.modifiers:
        found += [(p.frame, p.min, p.max) for p in getattr(modifier, "control_points", ())]
    return found
