"""What a scene stores of its wedge."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews
from bpy.props import CollectionProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ...blender.base import compat
from ..base import declare


@declare(
    # Not pointers, which would keep a deleted object in the file.
    owner=StringProperty(description="The name of its object or collection"),
    setting=StringProperty(),
    tried=StringProperty(
        name="Values", description="Values to try, separated by commas. Separate vectors with ;"
    ),
)
class ProcAnimWedgeRow(bpy.types.PropertyGroup):
    pass


@declare(
    format=IntProperty(description="Version of what is stored; 0 until a row is added"),
    rows=CollectionProperty(type=ProcAnimWedgeRow),
    output=StringProperty(
        name="Folder",
        description="Folder for the wedge. If empty, one beside the .blend is used",
        subtype="DIR_PATH",
        options=compat.RELATIVE_PATH_OPTIONS,
    ),
    quality=EnumProperty(
        name="Quality",
        items=[
            ("draft", "Draft", "Cycles on the CPU, with few samples"),
            ("final", "Final", "The scene's own engine and samples"),
        ],
        options=set(),
    ),
    size=IntProperty(
        name="Size",
        description="The longer side of each variant's picture",
        subtype="PIXEL",
        default=480,
        min=16,
        soft_max=960,
        max=16384,
        options=set(),
    ),
    page=IntProperty(name="Page", default=1, min=1, options=set()),
)
class ProcAnimWedge(bpy.types.PropertyGroup):
    pass


def folder_of(scene: bpy.types.Scene) -> str:
    """Return the folder of a scene's wedge, or an empty string if it has none yet."""
    chosen = scene.procanim_wedge.output
    if not bpy.data.filepath:
        return "" if chosen.startswith("//") else chosen
    which = f"_{bpy.path.clean_name(scene.name)}" if len(bpy.data.scenes) > 1 else ""
    return chosen or f"//{Path(bpy.data.filepath).stem}{which}_wedge"


def target_of(row: Any) -> str:
    return f"{row.owner}.{row.setting}"


def register() -> None:
    bpy.types.Scene.procanim_wedge = PointerProperty(type=ProcAnimWedge)


def unregister() -> None:
    del bpy.types.Scene.procanim_wedge


CLASSES = (ProcAnimWedgeRow, ProcAnimWedge)
