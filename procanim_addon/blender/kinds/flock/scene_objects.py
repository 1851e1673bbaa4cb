"""The objects that ProcAnim makes for a flock: leaders, predators, perches and boxes."""

from __future__ import annotations

import itertools
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ....core.solvers.flock.leader_file import LeaderPath
from ...assets import keys, solids, surfaces
from ...base import dependencies, units
from ...base.prop_scaling import from_metres
from ...base.scenes import scene_of
from ...scene import simulation
from . import fitting, materials
from .leader import new_leader

_NEAR = 8.0  # Metres within which a preset's birds land on what the scene already has.


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Turn a list of predators into a collection and a size into a box, and choose `model`."""
    values = dict(settings)
    fitting.release(obj, values)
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


def _new_perch(obj: bpy.types.Object, layout: Values) -> bpy.types.Collection:
    """Return a collection of new wires on a row of posts, and of the still meshes near them."""
    scene, reach = scene_of(obj), _NEAR / units.of(obj)
    near = [
        other
        for other in scene.objects
        if other.type == "MESH"
        and not (other.hide_render or simulation.is_simulation(other))
        and not dependencies.can_move(other)
        and (other.matrix_world.translation - obj.location).length
        < reach + other.dimensions.length / 2
    ]
    perch, ends = simulation.new_collection(obj, "Perch", near), np.array(layout["posts"], float)
    along, top = np.linspace(0, 1, 17), max(layout["wires"]) + 0.12
    sag = 0.4 * along * (1 - along)
    wires = [
        solids.tube(np.column_stack([one + np.outer(along, other - one), z - sag]), 0.007, 6)
        for one, other in itertools.pairwise(ends)
        for z in layout["wires"]
    ]
    posts = [solids.moved(solids.lathe([(0.05, 0), (0.045, top)], 12), (*end, 0)) for end in ends]
    with from_metres(scene, obj.location):
        timber = surfaces.mottled("Posts", ["#2e241c", "#6b5640"], (12, 12, 1))
        solids.add(perch, f"{obj.name} Wires", timber, *wires, *posts).location = obj.location
    return perch


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Add the leader, predators, perch, keys and material that a preset's scene table asks for."""
    flock, blender_scene = simulation.stored(obj), scene_of(obj)
    unit = units.of(obj)
    anchor = np.array(obj.location) * unit

    def on_loop(name: str, rows: list[list[float]]) -> bpy.types.Object:
        table = np.array(rows, float)
        path = LeaderPath(table[:, 0], table[:, 1:] + anchor, None, ())
        empty = new_leader(path, 1, blender_scene, f"{obj.name} {name}", endless=True)
        empty.empty_display_size = max(flock.range / 2, 1 / unit)
        return empty

    loop = None
    if "leader" in scene and "leader" not in given:
        flock.leader = on_loop("Leader", scene["leader"])
        loop = np.add(scene["leader"], (0, *anchor)).tolist()
    if "predators" in scene and "predators" not in given and "leader" not in given:
        hunters = [on_loop("Predator", rows) for rows in scene["predators"]]
        flock.predators = simulation.new_collection(obj, "Predators", hunters)
        for hunter in hunters:
            blender_scene.collection.objects.unlink(hunter)
    if "perch" in scene and not given.keys() & {"perch", "ground"}:
        flock.perch = _new_perch(obj, scene["perch"])
    if "landing" in scene and "landing" not in given:
        seconds, shares = np.array(scene["landing"], float).T
        path = simulation.data_path(obj, simulation.kind_of(obj).setting("landing"))
        keys.insert(blender_scene, obj, path, seconds, shares[None], "LINEAR")
    if "material" in scene and "material" not in given:
        simulation.store_values(obj, {"material": materials.boid(**scene["material"])})
    fitting.remember(obj, given, loop)
    fitting.fit(obj)
