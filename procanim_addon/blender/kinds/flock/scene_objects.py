"""The objects that ProcAnim makes for a flock: leaders, predators and boxes."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ....core.solvers.flock.leader_file import LeaderPath
from ...base import units
from ...base.scenes import scene_of
from ...base.scratch import world_position
from ...scene import simulation
from . import materials
from .leader import new_leader


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Turn a list of predators into a collection and a size into a box, and choose `model`."""
    values = dict(settings)
    predators = values.get("predators")
    members = predators if isinstance(predators, list | tuple) else [predators]
    if all(isinstance(member, bpy.types.Object) for member in members):
        values["predators"] = simulation.new_collection(obj, "Predators", members)
    if not isinstance(values.get("bounds"), bpy.types.ID | str | None):
        values["bounds"] = _new_box(obj, values["bounds"])
    for source in ("object", "collection"):
        if values.get(f"model_{source}"):
            values.setdefault("model", source)
    return values


def add_predator(obj: bpy.types.Object, location: Any) -> None:
    flock = simulation.stored(obj)
    predator = bpy.data.objects.new(f"{obj.name} Predator", None)
    predator.empty_display_type, predator.location = "SPHERE", location
    predator.empty_display_size /= units.of(obj)
    flock.predators = flock.predators or simulation.new_collection(obj, "Predators")
    flock.predators.objects.link(predator)


def _new_box(obj: bpy.types.Object, value: Any) -> bpy.types.Object:
    """Add a cube empty, from a size about the flock or from two corners, in metres."""
    try:
        numbers = np.array(value, float) / units.of(obj)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape in ((), (3,)):
        numbers = np.array(obj.location) + np.outer([-0.5, 0.5], np.broadcast_to(numbers, 3))
    if numbers.shape != (2, 3) or not np.all(np.isfinite(numbers) & (numbers[1] > numbers[0])):
        raise InputError(
            f"bounds cannot be {value!r}. Give an object, a size (x, y, z) above zero, "
            "or the lowest and highest corner."
        )
    box = bpy.data.objects.new(f"{obj.name} Bounds", None)
    box.empty_display_type = "CUBE"
    box.location, box.scale = numbers.mean(axis=0), (numbers[1] - numbers[0]) / 2
    scene_of(obj).collection.objects.link(box)
    return box


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Add the leader, predators and material that a preset's scene table asks for."""
    flock, blender_scene = simulation.stored(obj), scene_of(obj)
    unit = units.of(obj)
    anchor = np.array(obj.location) * unit

    def on_loop(name: str, keys: list[list[float]]) -> bpy.types.Object:
        table = np.array(keys, float)
        path = LeaderPath(table[:, 0], table[:, 1:] + anchor, None, ())
        empty = new_leader(path, 1, blender_scene, f"{obj.name} {name}", endless=True)
        empty.empty_display_size = max(flock.range / 2, 1 / unit)
        return empty

    if "leader" in scene and "leader" not in given:
        flock.leader = on_loop("Leader", scene["leader"])
    if "predators" in scene and "predators" not in given and "leader" not in given:
        hunters = [on_loop("Predator", keys) for keys in scene["predators"]]
        flock.predators = simulation.new_collection(obj, "Predators", hunters)
        for hunter in hunters:
            blender_scene.collection.objects.unlink(hunter)
    if "material" in scene and "material" not in given:
        simulation.store_values(obj, {"material": materials.boid(**scene["material"])})


def place(obj: bpy.types.Object) -> None:
    """Move the flock to where its leader is at the first simulated frame."""
    flock, scene = simulation.stored(obj), scene_of(obj)
    if flock.leader:
        first = simulation.frame_range(obj)[0] - round(flock.preroll * simulation.frame_rate(scene))
        obj.location = world_position(flock.leader, scene, first)
