"""Blender's own USD library, and the stamp by which ProcAnim knows a file that it published."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.formats import require_supported
from ....core.cache import vdb
from ....core.cache.bake_folder import is_bake_name
from ...base import compat

FORMAT = 1
MISSING = "This Blender was built without USD. To publish, use one from blender.org."
#: Writes one frame of one prim.
FrameWriter = Callable[[int], None]

_STAMP = "procanim"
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


@functools.cache
def available() -> bool:
    compat.expose_bundled_modules()
    return bpy.app.build_options.usd and importlib.util.find_spec("pxr") is not None


def require() -> None:
    if not available():
        raise InputError(MISSING)


class _Library:
    """`pxr`, whose modules load on first use: they are slow to, and some builds have none."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        require()
        return importlib.import_module(f"pxr.{name}")


pxr = _Library()


def put(attribute: Any, values: Any, time: float | None = None) -> None:
    """Give an array attribute a value, for all time or for one. Quaternions come as w, x, y, z."""
    name, dtype = _ARRAYS[str(attribute.GetTypeName())]
    rows = np.roll(values, -1, axis=1) if name.startswith("Quat") else values
    array_type = getattr(pxr.Vt, f"{name}Array")
    array = array_type.FromNumpy(np.ascontiguousarray(rows, dtype)) if len(rows) else array_type()
    attribute.Set(array, pxr.Usd.TimeCode.Default() if time is None else time)


def primvar(prim: Any, name: str, type_name: str, interpolation: str = "vertex") -> Any:
    """The attribute of a primvar, which is made if need be."""
    value_type = pxr.Sdf.ValueTypeNames.Find(type_name)
    return pxr.UsdGeom.PrimvarsAPI(prim).CreatePrimvar(name, value_type, interpolation).GetAttr()


def put_extent(prim: Any, places: np.ndarray, margin: float, time: float | None = None) -> None:
    columns = places.T if len(places) else np.zeros((3, 1))  # By column is ten times quicker.
    corners = [[c.min() - margin for c in columns], [c.max() + margin for c in columns]]
    put(prim.CreateExtentAttr(), corners, time)


def identifiers(names: list[str]) -> list[str]:
    """Names that USD accepts for prims and joints, all different."""
    taken: list[str] = []
    for name in names:
        valid = pxr.Tf.MakeValidIdentifier(f"_{name}" if name[:1].isdigit() else name)
        while valid in taken:
            valid += "_"
        taken.append(valid)
    return taken


@dataclass(frozen=True)
class Stamp:
    """A file's `customLayerData`."""

    bake: str
    kind: str
    first: int
    last: int
    has_volume: bool
    playable: bool  # Whether it has the prims that `readers` plays.
    format: int = FORMAT

    def write(self, layer: Any) -> None:
        layer.customLayerData = {_STAMP: asdict(self)}

    def volumes(self, file: Path) -> list[Path]:
        """The OpenVDB files that the USD `file` refers to."""
        frames = range(self.first, self.last + 1) if self.has_volume else ()
        return [file.parent / volume_folder(self.bake) / f"volume_{n}.vdb" for n in frames]


def volume_folder(bake_name: str) -> str:
    """New for each bake, so that the USD and its volumes are replaced by one renaming."""
    return f"{bake_name}_volume"


def make_openable(file: Path) -> None:
    """On Windows, USD cannot open a path that is not ASCII until the C runtime is set to UTF-8."""
    if not os.path.realpath(file).isascii():
        vdb.read_paths_as_utf8()


def stamp_of(file: Path) -> Stamp | None:
    """None for a file that is missing, damaged or not ProcAnim's."""
    make_openable(file)
    if not file.is_file():
        return None
    try:
        # Anonymous, or USD would answer for the file that was here when Blender opened it.
        layer = pxr.Sdf.Layer.OpenAsAnonymous(str(file), metadataOnly=True)
        stored = layer.customLayerData[_STAMP]
        require_supported(stored["format"], FORMAT, str(file))
        return Stamp(**stored) if is_bake_name(stored["bake"]) else None
    except (pxr.Tf.ErrorException, AttributeError, KeyError, TypeError):
        return None
