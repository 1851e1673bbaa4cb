"""The prims that Play from USD reads: the cache's own columns, the same for every kind."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np

from ....core.cache import ply
from ....core.cache.outputs import SURFACE
from ...bake import usd_readers
from ...usd import meshes
from ...usd.attributes import primvar, set_array
from ...usd.library import pxr
from ...usd.source import FrameWriter, Source


def define(source: Source) -> list[FrameWriter]:
    """Define the prims for `usd_readers`, under a class prim so that other programs skip them."""
    source.stage.CreateClassPrim(usd_readers.ROOT)

    def define_prim(name: str) -> Any:
        create = meshes.define if name == SURFACE else pxr.UsdGeom.Points.Define
        return create(source.stage, f"{usd_readers.ROOT}/{name}")

    def write(prim: Any, stem: str, frame: int) -> None:
        for attribute in _set_from_ply(prim, source.bake.frame_path(stem, frame), frame):
            for side in (-2, 2):  # USD blends towards a sample, but not towards a block.
                attribute.Set(pxr.Sdf.ValueBlock(), frame + side * usd_readers.HOLD)

    for name in source.manifest.statics():
        _set_from_ply(define_prim(name), source.bake.static_path(name), None)
    prims = {stem: define_prim(stem) for stem in usd_readers.series_of(source.manifest)}
    baked = (stem for stem in prims if stem in source.manifest.outputs)
    return [functools.partial(write, prims[stem], stem) for stem in baked]


def _set_from_ply(prim: Any, path: Path, time: int | None) -> list[Any]:
    """Write what the Import PLY node would make of a file, and return the attributes set."""
    elements = ply.read_elements(path)
    rows = elements["vertex"]
    values = [(prim.CreatePointsAttr(), np.column_stack([rows[axis] for axis in "xyz"]))]
    values += [
        (primvar(prim, name, "float[]"), rows[name]) for name in (rows.dtype.names or ())[3:]
    ]
    if "face" in elements:
        quads = np.column_stack([elements["face"][corner] for corner in "abcd"])
        values.append((prim.CreateFaceVertexCountsAttr(), elements["face"]["count"]))
        values.append((prim.CreateFaceVertexIndicesAttr(), quads.ravel()))
    for attribute, value in values:
        set_array(attribute, value, time)
    return [attribute for attribute, _ in values]
