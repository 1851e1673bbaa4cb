"""The crowd's Blender side."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.base.job import Arrays
from ....core.base.settings import Values
from ....core.solvers.crowd import layout, words
from ...sampling import ground_arrays
from ...sampling.samples import Request, Samples, joined
from ...scene import gas_source, simulation
from ..adapters import Adapter
from . import characters
from .playback import WIRING, build

#: The settings for which the API takes a list of objects, and what their collections are called.
_LISTS = {"character": "Characters", "spawn": "Start", "goal": "Goals", "predators": "Predators"}


class CrowdAdapter(Adapter):
    def ensure_playback(self, obj: bpy.types.Object) -> None:
        simulation.add_playback(obj, WIRING, build)

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        values = dict(settings)
        if isinstance(values.get("predators"), bpy.types.Object):
            values["predators"] = [values["predators"]]
        for name, title in _LISTS.items():
            members = values.get(name)
            if isinstance(members, list | tuple) and all(
                isinstance(member, bpy.types.Object) for member in members
            ):
                values[name] = simulation.new_collection(obj, title, members)
        return values

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        names = ("leader", "predators", "word_origin")
        return [each for name in names for each in simulation.objects_of(obj, name)]

    def further_request(self, obj: bpy.types.Object) -> Request:
        return joined([ground_arrays.request(obj)])

    def describe(self, obj: bpy.types.Object) -> Any:
        names = ("leader", "predators", "ground", "word_origin")
        return [
            *(len(simulation.objects_of(obj, name)) for name in names),
            characters.describe(obj),
        ]

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = {layout.ORIGIN: samples.matrices[obj][0, :3, 3]}
        arrays |= characters.static(obj)
        arrays |= ground_arrays.static(obj, samples)
        return arrays

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = {}
        if leader := simulation.stored(obj).leader:
            arrays[layout.LEADER] = samples.matrices[leader][:, :3, 3]
        for origin in simulation.objects_of(obj, "word_origin"):
            arrays[words.ORIGIN] = samples.matrices[origin][:, :3, 3]
        if predators := simulation.objects_of(obj, "predators"):
            paths = [samples.matrices[predator][:, :3, 3] for predator in predators]
            arrays[layout.PREDATORS] = np.stack(paths, axis=1)
        return arrays

    def notices(self, obj: bpy.types.Object) -> list[str]:
        return ground_arrays.notices(obj) + gas_source.notices(obj) + characters.notices(obj)


ADAPTER = CrowdAdapter()
