"""Writes a bake's grids as a USD Volume that refers to their OpenVDB files."""

from __future__ import annotations

from ...core.physics.fire.look import SOLID_GRID
from .library import pxr
from .source import FrameWriter, Source
from .stamps import volume_folder


def define(source: Source, name: str) -> FrameWriter:
    """Define a volume with a field for each grid. Publishing puts the files beside the USD."""
    volume, fields = pxr.UsdVol.Volume.Define(source.stage, source.path(name)), []
    for grid in source.manifest.outputs["volume"]["grids"]:
        if grid == SOLID_GRID:
            continue
        field = pxr.UsdVol.OpenVDBAsset.Define(source.stage, volume.GetPath().AppendChild(grid))
        field.CreateFieldNameAttr(grid)
        volume.CreateFieldRelationship(grid, field.GetPath())
        fields.append(field)
    folder = volume_folder(source.bake.folder.name)

    def write(frame: int) -> None:
        path = f"./{folder}/{source.bake.frame_path('volume', frame).name}"
        for field in fields:
            field.CreateFilePathAttr().Set(path, frame)

    return write
