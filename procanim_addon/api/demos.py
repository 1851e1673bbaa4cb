"""The demo presets. This is the API's only way into `demos/`, which is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender.bake import setup
from ..blender.base import user_folders
from ..blender.kinds import adapters
from ..blender.kinds.motion import preset_objects, store
from ..blender.scene.lookup import require_registered
from ..core.base.errors import InputError
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, say
from ..core.pipeline import presets as preset_files
from ..core.solvers.registry import kind_named
from .clip_list import import_clips
from .setup import add


def add_demo(
    preset: str,
    clips: PathLike | Iterable[PathLike] | None = None,
    notify: Notifier = say,
    **settings: Any,
) -> bpy.types.Object:
    """Add a preset with its staged set, camera and light, which take over the current scene.

    `clips` is a folder or files for a motion preset to use in place of its generated clips.
    `notify` is told of those that are left out, and of how the rest were labelled.
    """
    from ..demos import sets

    require_registered()
    loaded = preset_files.load(preset, user_folders.presets())
    if loaded.kind != preset_files.CURVES:
        setup.checked(kind_named(loaded.kind), settings)
    character = None
    if clips is not None:
        if loaded.kind != store.KIND:
            raise InputError(
                f"The preset '{preset}' has no character to give clips to. Leave the clips out, "
                "or choose the preset walk_path."
            )
        character = import_clips(clips, notify=notify)
        character.name = loaded.name.replace("_", " ").title()
        character.location = bpy.context.scene.cursor.location
        notify(preset_objects.label_by_pace(character, loaded.scene))
    sets.set_up_scene(bpy.context.scene, loaded.scene)
    obj = add(loaded.kind, character, preset, **settings)
    sets.dress(obj, loaded.scene)
    adapters.named(loaded.kind).set_up_demo(bpy.context.scene)
    return obj


def add_curves(preset: str, name: str | None) -> bpy.types.Object:
    """Add the animated objects of a curve preset, for `add`."""
    from ..demos import curves

    layout = preset_files.load(preset, user_folders.presets(), preset_files.CURVES).scene
    return curves.add(name or preset.replace("_", " ").title(), layout)
