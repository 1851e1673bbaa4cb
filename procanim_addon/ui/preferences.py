"""The add-on's page in Blender's preferences."""

from __future__ import annotations

import os
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ..blender.bake import baking
from ..blender.base import compat, preferences, preparing
from ..blender.base.cache_location import Location
from ..core.base import resources
from .base import declare, labelled_column, manual_button


def _threads_changed(_: Any, context: bpy.types.Context) -> None:
    baking.share_threads()


def _prepare_changed(_: Any, context: bpy.types.Context) -> None:
    preparing.unregister()
    preparing.register()


@declare(
    threads=IntProperty(
        name="Threads",
        description="The most threads that bakes use between them. 0 is one for each core. "
        "Results do not depend on it",
        min=0,
        soft_max=resources.cores(),
        update=_threads_changed,
    ),
    cache_folder=StringProperty(
        name="Cache Folder",
        description="Where files that have no cache yet put their bakes, each in a subfolder. "
        "If empty, beside each file",
        subtype="DIR_PATH",
        options=compat.RELATIVE_PATH_OPTIONS,
    ),
    prepare=BoolProperty(
        name="Prepare Solvers in the Background",
        description="Compile the solvers after installing or updating, so that no bake waits",
        default=True,
        update=_prepare_changed,
    ),
)
class ProcAnimPreferences(bpy.types.AddonPreferences):
    bl_idname = preferences.PACKAGE

    def draw(self, _: bpy.types.Context) -> None:
        column = labelled_column(self.layout)
        column.prop(self, "threads")
        if resources.threads_from_environment():
            _note(column, f"NUMBA_NUM_THREADS overrides this with {resources.threads()}.", "INFO")
        elif not self.threads:
            _note(column, f"Bakes use all {resources.cores()} cores.")
        column.prop(self, "cache_folder", placeholder="Beside each file")
        if Location(preferences.cache_folder()).is_missing(""):
            _note(column, "This folder is missing. Choose one that exists.", "ERROR")
        else:
            _note(column, "For new files. Others change it in their Cache panel.")
        column.prop(self, "prepare")
        if os.environ.get(preparing.VARIABLE) == "0":
            _note(column, f"{preparing.VARIABLE}=0 turns this off.", "INFO")
        manual_button(self.layout, "baking#preferences", "Manual")


def _note(layout: bpy.types.UILayout, text: str, icon: str = "NONE") -> None:
    """Draw a remark under the value of the property above."""
    split = layout.split(factor=0.4)
    split.active, split.alert = icon != "NONE", icon == "ERROR"
    split.label(text="")
    split.label(text=text, icon=icon)


CLASSES = (ProcAnimPreferences,)


def register() -> None:
    resources.preferred_threads = preferences.threads


def unregister() -> None:
    resources.preferred_threads = None
