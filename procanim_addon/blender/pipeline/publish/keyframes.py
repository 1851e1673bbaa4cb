"""Convert to Keyframes: replaces a small simulation by real objects with actions."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.progress import Notifier
from ....core.solvers.registry import KINDS
from ...bake.preview import live as previews
from ...base import timeline
from ...base.scenes import scene_of
from ...base.scratch import helpers, temporary_scene
from ...kinds import exporters
from ...scene import simulation
from . import checks

#: More objects than this make Blender slow, so they have to be asked for.
LIMIT = 500


def can_convert(obj: bpy.types.Object | None) -> bool:
    """Return whether the object is a simulation of a kind that can be converted."""
    kind = KINDS.get(obj.procanim.kind) if obj and simulation.is_simulation(obj) else None
    return kind is not None and exporters.keyframes_for(kind) is not None


def _conversion(obj: bpy.types.Object) -> exporters.KeyframeConversion:
    if conversion := exporters.keyframes_for(simulation.kind_of(obj)):
        return conversion
    kinds = " or ".join(name for name, kind in KINDS.items() if exporters.keyframes_for(kind))
    raise InputError(f"only a {kinds} can be converted to keyframes. Publish it as USD instead.")


def count_of(obj: bpy.types.Object) -> int:
    """Return how many objects the simulation would become. Raise if it cannot be converted."""
    _conversion(obj)
    simulation.require_editable(obj)
    _, manifest = checks.whole_bake(obj)
    return manifest.outputs["points"]["count"]


def convert(obj: bpy.types.Object, limit: int, notify: Notifier) -> list[bpy.types.Object]:
    """Make at most `limit` objects in a new collection, hide the simulation, and return them."""
    count, conversion, scene = count_of(obj), _conversion(obj), scene_of(obj)
    if count > limit:
        raise InputError(
            f"it has {count:,} {conversion.noun}, and more than {limit:,} objects would make "
            "Blender slow. Lower its count and bake again, raise the limit, or publish it as USD."
        )
    checks.say_if_stale(obj, "converting", notify)
    start, end = timeline.span(scene)
    with previews.withdrawn(), temporary_scene(scene) as scratch, helpers(scratch) as made:
        objects = conversion.make_objects(obj, np.arange(start, end + 1), made)
    collection = bpy.data.collections.new(f"{obj.name} Keyframes")
    for each in objects:
        collection.objects.link(each)
    scene.collection.children.link(collection)
    obj.hide_render = True
    for layer in scene.view_layers:
        layer.update()
        if obj.name in layer.objects:
            obj.hide_set(True, view_layer=layer)
    return objects
