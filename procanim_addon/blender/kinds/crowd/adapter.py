"""The crowd's Blender side."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.base.job import Arrays
from ....core.base.settings import Setting
from ....core.cache.manifest import Manifest
from ....core.solvers.crowd import layout, words
from ...nodes import playback
from ...results.geometry import Points
from ...sampling import ground_arrays
from ...sampling.samples import Request, Samples, joined
from ...scene import gas_source, simulation
from ..adapters import Adapter
from . import areas, characters, dead_ends, hidden, poses, promotion, scene_objects, stand_ins
from .playback import WIRING, build

#: Poses of this many vertices in all take about 2 GB.
_HEAVY = 80_000_000


class Figures(Points):
    """Points that are drawn as poses, which the file holds in hidden data-blocks."""

    def follow(self, obj: bpy.types.Object, folder: str) -> None:
        if not folder:  # Else `follow_bake` has seen to it.
            _show(obj)

    def remarks(self, obj: bpy.types.Object) -> list[str]:
        return dead_ends.remarks(obj) + promotion.notices(obj)

    def remove_orphans(self) -> None:
        poses.forget()  # It is called as the file is opened, saved, undone or appended to.
        hidden.remove_orphans()


class CrowdAdapter(Adapter):
    result = Figures()

    register = staticmethod(poses.register)
    unregister = staticmethod(poses.unregister)
    coerce = staticmethod(scene_objects.coerce)
    add_helpers = staticmethod(scene_objects.add_helpers)

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        simulation.add_playback(obj, WIRING, build)

    def follow_bake(self, modifier: bpy.types.NodesModifier, manifest: Manifest) -> None:
        _show(modifier.id_data)

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        _show(obj, thorough=setting is None)

    def place(self, obj: bpy.types.Object) -> None:
        crowd = simulation.stored(obj)
        crowd.character = crowd.character or scene_objects.generated(obj, ["person"])

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        names = ("leader", "predators", "word_origin")
        return [each for name in names for each in simulation.objects_of(obj, name)]

    def further_request(self, obj: bpy.types.Object) -> Request:
        return joined([ground_arrays.request(obj), areas.request(obj)])

    def describe(self, obj: bpy.types.Object) -> Any:
        names = ("leader", "predators", "ground", "word_origin")
        return [
            *(len(simulation.objects_of(obj, name)) for name in names),
            characters.describe(obj),
            areas.describe(obj),
        ]

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = {layout.ORIGIN: samples.matrices[obj][0, :3, 3]}
        arrays |= characters.static(obj)
        arrays |= ground_arrays.static(obj, samples) | areas.static(obj, samples)
        return arrays

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = areas.animated(obj, samples)
        if leader := simulation.stored(obj).leader:
            arrays[layout.LEADER] = samples.matrices[leader][:, :3, 3]
        for origin in simulation.objects_of(obj, "word_origin"):
            arrays[words.ORIGIN] = samples.matrices[origin][:, :3, 3]
        if predators := simulation.objects_of(obj, "predators"):
            paths = [samples.matrices[predator][:, :3, 3] for predator in predators]
            arrays[layout.PREDATORS] = np.stack(paths, axis=1)
        return arrays

    def notices(self, obj: bpy.types.Object) -> list[str]:
        found = ground_arrays.notices(obj) + gas_source.notices(obj) + characters.notices(obj)
        found += promotion.notices(obj)
        if (vertices := poses.size(obj)) > _HEAVY:
            found.append(
                f"Its poses have {vertices // 10**6} million vertices, which take much memory. "
                "Use lighter meshes for its characters, or lower their Subdivision levels."
            )
        return found


def _show(obj: bpy.types.Object, thorough: bool = False) -> None:
    modifier = playback.modifier_of(obj)
    if playback.has_input(modifier, hidden.POSES) and not simulation.is_linked(obj):
        is_baked = playback.get_input(modifier, "Files")
        playback.set_inputs(modifier, stand_ins.inputs_of(obj, shown=not is_baked))
        poses.follow(obj, thorough)


ADAPTER = CrowdAdapter()
