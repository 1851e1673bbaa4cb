"""Writes a bake's points as USD Points."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.base.job import Arrays
from ...core.cache.point_columns import unique_ids
from . import meshes
from .attributes import primvar, set_array
from .library import pxr
from .source import FrameWriter, Source

#: Of a frame's arrays, those that USD has attributes of its own for.
_NOT_PRIMVARS = ("position", "velocity", "id", "rotation", "radius")
_PRIMVAR_TYPES = {"f": "float[]", "b": "bool[]", "u": "int[]", "i": "int[]"}
#: The names and types by which other programs know these arrays.
_STANDARD = {"color": ("displayColor", "color3f[]"), "uv": ("st", "texCoord2f[]")}


def set_frame(prim: Any, points: Arrays, widths: np.ndarray, frame: int) -> None:
    """Write one frame of points, with a primvar for each array that USD has no attribute for."""
    meshes.set_points(prim, points["position"], frame, float(widths.max(initial=0)) / 2)
    set_array(prim.CreateIdsAttr(), unique_ids(points), frame)
    set_array(prim.CreateVelocitiesAttr(), points["velocity"], frame)
    set_array(prim.CreateWidthsAttr(), widths, frame)
    if "rotation" in points:
        set_array(primvar(prim, "orientations", "quatf[]"), points["rotation"], frame)
    for name, values in points.items():
        if name not in _NOT_PRIMVARS:
            own = name, "float3[]" if values.ndim > 1 else _PRIMVAR_TYPES[values.dtype.kind]
            set_array(primvar(prim, *_STANDARD.get(name, own)), values, frame)


def define_uniform(source: Source, name: str, width: float) -> FrameWriter:
    """Define the bake's points, all of one width in metres."""
    prim = pxr.UsdGeom.Points.Define(source.stage, source.path(name))
    prim.SetWidthsInterpolation("constant")
    return lambda frame: set_frame(prim, source.points(frame), np.array([width]), frame)
