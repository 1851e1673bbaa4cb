"""The transform channels of an object or a pose bone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import bpy

AT_REST = {
    "location": (0.0, 0.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
}


def rotation_name(owner: bpy.types.Object | bpy.types.PoseBone) -> str:
    mode = owner.rotation_mode
    return f"rotation_{mode.lower() if len(mode) > 3 else 'euler'}"


def values_of(owner: bpy.types.Object | bpy.types.PoseBone) -> dict[str, tuple[float, ...]]:
    return {name: getattr(owner, name)[:] for name in AT_REST}


def put(owner: bpy.types.Object | bpy.types.PoseBone, values: Mapping[str, Any]) -> None:
    """Set these channels, leaving alone any that already has its value."""
    for name, value in values.items():
        if getattr(owner, name)[:] != tuple(value):
            setattr(owner, name, value)
