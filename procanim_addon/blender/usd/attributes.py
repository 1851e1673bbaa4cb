"""Fills USD attributes from NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from .library import pxr

#: By USD's name for a type of array: its class in `Vt`, and the NumPy type that fills it.
_ARRAYS = {
    **dict.fromkeys(("point3f[]", "vector3f[]", "normal3f[]"), ("Vec3f", "f4")),
    **dict.fromkeys(("float3[]", "color3f[]"), ("Vec3f", "f4")),
    "texCoord2f[]": ("Vec2f", "f4"),
    "half3[]": ("Vec3h", "f2"),
    "float[]": ("Float", "f4"),
    "int[]": ("Int", "i4"),
    "int64[]": ("Int64", "i8"),
    "bool[]": ("Bool", "?"),
    "quatf[]": ("Quatf", "f4"),
    "quath[]": ("Quath", "f2"),
    "matrix4d[]": ("Matrix4d", "f8"),
}


def set_array(attribute: Any, values: Any, time: float | None = None) -> None:
    """Set an array attribute, for all time or for one. Quaternions are given as w, x, y, z."""
    name, dtype = _ARRAYS[str(attribute.GetTypeName())]
    rows = np.roll(values, -1, axis=1) if name.startswith("Quat") else values
    array_type = getattr(pxr.Vt, f"{name}Array")
    array = (
        array_type.FromNumpy(np.require(rows, dtype, ["C", "ALIGNED"]))
        if len(rows)
        else array_type()
    )
    attribute.Set(array, pxr.Usd.TimeCode.Default() if time is None else time)


def primvar(prim: Any, name: str, type_name: str, interpolation: str = "vertex") -> Any:
    """Return a primvar's attribute, creating it if need be."""
    value_type = pxr.Sdf.ValueTypeNames.Find(type_name)
    return pxr.UsdGeom.PrimvarsAPI(prim).CreatePrimvar(name, value_type, interpolation).GetAttr()


def set_extent(prim: Any, positions: np.ndarray, margin: float, time: float | None = None) -> None:
    """Set a prim's bounding box to that of the positions, grown by `margin`."""
    columns = positions.T if len(positions) else np.zeros((3, 1))  # By column is ten times quicker.
    corners = [[c.min() - margin for c in columns], [c.max() + margin for c in columns]]
    set_array(prim.CreateExtentAttr(), corners, time)


def identifiers(names: list[str]) -> list[str]:
    """Return distinct versions of these names that USD accepts for prims and joints."""
    taken: list[str] = []
    for name in names:
        valid = pxr.Tf.MakeValidIdentifier(f"_{name}" if name[:1].isdigit() else name)
        while valid in taken:
            valid += "_"
        taken.append(valid)
    return taken
