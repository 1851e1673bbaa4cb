"""The Blender side of character motion."""

from __future__ import annotations

from typing import Any

import bpy

from ....core.base.errors import unknown
from ....core.base.job import Arrays
from ....core.base.settings import Values
from ...base.scenes import scene_of
from ...characters import library
from ...sampling import ground_arrays
from ...sampling.input_walk import InputWalk
from ...sampling.samples import Request, Samples
from ...scene import simulation
from ..adapters import Adapter
from . import (
    constraints,
    object_transform,
    paths,
    preset_objects,
    requests,
    result,
    store,
    transplants,
)
from .result import MotionResult


class MotionAdapter(Adapter):
    result = MotionResult()

    add_helpers = staticmethod(preset_objects.add_helpers)

    def register(self) -> None:
        library.register()
        store.register()

    def unregister(self) -> None:
        store.unregister()
        library.unregister()

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        declared = simulation.kind_of(obj).settings
        if path := simulation.checked_value(declared["path"], settings.get("path")):
            paths.require_curve(path)
        for name, bone in settings.items():
            if declared[name].names_bone and bone and obj.data.bones and bone not in obj.data.bones:
                raise unknown("bone", bone, obj.data.bones.keys())
        return settings

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [*requests.inputs(obj), *object_transform.carriers(obj)]

    def further_request(self, obj: bpy.types.Object) -> Request:
        return ground_arrays.request(obj)

    def describe(self, obj: bpy.types.Object) -> Any:
        settings = simulation.stored(obj)
        gone = bool(simulation.deleted_target(obj, simulation.kind_of(obj).settings["path"]))
        walk = InputWalk(scene_of(obj), but=obj)
        object_transform.describe(obj, walk)
        if settings.path and not gone:
            paths.describe(settings.path, walk)
        return [
            *requests.describe_clips(obj),
            (gone, walk.digest()),
            constraints.describe(obj),
            list(map(transplants.of, transplants.rows(obj))),
        ]

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        return requests.static(obj) | ground_arrays.static(obj, samples)

    def notices(self, obj: bpy.types.Object) -> list[str]:
        settings = simulation.stored(obj)
        sentences = paths.notices(settings.path) if settings.path else []
        if settings.substeps:
            sentences.append("Substeps has no effect on character motion.")
        return sentences + ground_arrays.notices(obj) + result.notices(obj)


ADAPTER = MotionAdapter()
