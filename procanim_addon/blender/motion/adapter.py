"""Character motion's side of `adapters.Adapter`."""

from __future__ import annotations

from typing import Any

import bpy

from ...core.errors import unknown
from ...core.job import Arrays
from ...core.settings import Setting, Values
from .. import simulation
from ..samples import Channel, Samples
from . import briefs, constraints, helpers, paths, result, standing, transplants


def ensure_playback(obj: bpy.types.Object) -> None:
    """Keys play by themselves."""


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    """It has no Look."""


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    declared = simulation.kind_of(obj).settings
    if path := simulation.checked_value(declared["path"], settings.get("path")):
        paths.require_curve(path)
    for name, bone in settings.items():
        if declared[name].names_bone and bone and obj.data.bones and bone not in obj.data.bones:
            raise unknown("bone", bone, obj.data.bones.keys())
    return settings


def suggest(obj: bpy.types.Object, settings: Values) -> Values:
    return {}


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    helpers.add_helpers(obj, scene, given)


def place(obj: bpy.types.Object) -> None:
    """It stays at the cursor."""


def inputs(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [*briefs.inputs(obj), *standing.carriers(obj)]


def meshes(obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
    return {}


def channels(obj: bpy.types.Object) -> list[Channel]:
    return []


def describe(obj: bpy.types.Object) -> Any:
    settings = simulation.stored(obj)
    gone = bool(simulation.deleted_target(obj, simulation.kind_of(obj).settings["path"]))
    return [
        *briefs.describe_clips(obj),
        *standing.describe(obj),
        gone or (settings.path and list(paths.describe(settings.path, but=obj))),
        constraints.describe(obj),
        list(map(transplants.of, transplants.rows(obj))),
    ]


def static(obj: bpy.types.Object, samples: Samples) -> Arrays:
    return briefs.static(obj)


def animated(obj: bpy.types.Object, samples: Samples) -> Arrays:
    return {}


def notices(obj: bpy.types.Object) -> list[str]:
    settings = simulation.stored(obj)
    sentences = paths.notices(settings.path) if settings.path else []
    if settings.substeps:
        sentences.append("Substeps has no effect on character motion.")
    return sentences + result.notices(obj)
