"""The flock's Blender side."""

from __future__ import annotations

import itertools
from typing import Any

import bpy
import numpy as np

from ....core.base.job import Arrays
from ....core.base.settings import Setting
from ...assets import models
from ...base import units
from ...base.bulk import column
from ...base.scenes import scene_of
from ...nodes import playback
from ...sampling import fields
from ...sampling.samples import Samples
from ...scene import gas_source, simulation
from ..adapters import Adapter
from . import materials, scene_objects
from .playback import WIRING, build


class FlockAdapter(Adapter):
    coerce = staticmethod(scene_objects.coerce)
    add_helpers = staticmethod(scene_objects.add_helpers)
    place = staticmethod(scene_objects.place)
    further_request = staticmethod(fields.request)

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        if modifier := simulation.add_playback(obj, WIRING, build):
            playback.set_inputs(modifier, {"Material": materials.plain()})
            self.changed(obj, None)

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        modifier, flock = playback.modifier_of(obj), simulation.stored(obj)
        if modifier is None:
            return
        radius = flock.spawn_radius * units.of(obj)
        radii = [radius, radius * flock.spawn_flatness]
        playback.set_inputs(
            modifier, {"Count": flock.count, "Spawn Radius": radii[0], "Spawn Height": radii[1]}
        )
        if setting is None or setting.is_look:
            models.show(modifier, flock, scene_of(obj))

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        flock = simulation.stored(obj)
        return [*filter(None, (flock.leader, flock.bounds)), *_predators(obj)]

    def describe(self, obj: bpy.types.Object) -> Any:
        flock = simulation.stored(obj)
        box = _local_corners(flock.bounds).tolist() if flock.bounds else None
        has_leader = bool(flock.leader and flock.leader.users_collection)
        return has_leader, box, len(_predators(obj)), *fields.describe(obj)

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        return {"origin": samples.matrices[obj][0, :3, 3]} | fields.static(obj)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        flock = simulation.stored(obj)
        predators = np.zeros((len(samples.matrices[obj]), len(_predators(obj)), 3))
        for index, predator in enumerate(_predators(obj)):
            predators[:, index] = samples.matrices[predator][:, :3, 3]
        arrays = {"predators": predators} | fields.animated(obj, samples)
        if flock.leader:
            arrays["leader"] = samples.matrices[flock.leader][:, :3, 3]
        if flock.bounds:
            matrix = samples.matrices[flock.bounds]
            corners = matrix[:, :3, :3] @ _local_corners(flock.bounds).T + matrix[:, :3, 3:]
            arrays["bounds"] = np.stack([corners.min(axis=2), corners.max(axis=2)], axis=1)
        return arrays

    def notices(self, obj: bpy.types.Object) -> list[str]:
        return fields.notices(obj, wind_flow=False) + gas_source.notices(obj)


def _predators(obj: bpy.types.Object) -> list[bpy.types.Object]:
    collection = simulation.stored(obj).predators
    return [other for other in collection.all_objects if other != obj] if collection else []


def _local_corners(box: bpy.types.Object) -> np.ndarray:
    if box.type == "EMPTY":
        points = np.outer([-1, 1], [box.empty_display_size] * 3)
    elif box.type == "MESH" and box.data.vertices:
        # From the mesh itself: `bound_box` is stale while the object is hidden.
        points = column(box.data.vertices, "co", "f4", 3)
    else:
        points = np.array(box.bound_box)
    extents = zip(points.min(axis=0), points.max(axis=0), strict=True)
    return np.array(list(itertools.product(*extents)), float)


ADAPTER = FlockAdapter()
